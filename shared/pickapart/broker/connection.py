"""A Redis server, reached in as few round trips as may be, whose errors are fit to show."""

import contextlib
import os
import re
import socket
import time
from collections.abc import Container, Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

import hiredis
import redis
from redis.exceptions import NoScriptError

from pickapart.broker.scripts import SOURCES
from pickapart.records.errors import PickapartError, UsageError

PASSWORD_VARIABLE = "PICKAPART_REDIS_PASSWORD"
READ_BYTES = 256 * 1024
"""Of one read from the socket. redis-py's 32 KB would take 13 reads for one video frame."""
SEND_BYTES = 1024 * 1024
"""Of one write. The socket's timeout is for a whole write, so a large frame in one would never cross a slow link."""
BULKY_BYTES = 8192
"""An argument of this size is worth keeping from being copied, or hashed by Lua, which it does byte by byte."""
STALE_S = 2.0
"""A connection that has been idle this long is made again: the server or a firewall may have closed it."""

Command = tuple[Any, ...]


class BrokerError(PickapartError):
    """Redis cannot serve just now. Every call to it may be made again."""


class LoginError(BrokerError):
    """Redis refuses the password, or wants one."""


class _LocalConnection(redis.UnixDomainSocketConnection):
    def _connect(self) -> socket.socket:
        """Unlike TCP's, this buffer does not grow, and a frame that overfills it crosses in several turns."""
        connected = super()._connect()
        with contextlib.suppress(OSError):
            connected.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BYTES)
        return connected


class Server:
    """Threads may share one."""

    def __init__(self, pool: redis.ConnectionPool) -> None:
        self._pool = pool
        self._idle: list[tuple[Any, float]] = []
        options = pool.connection_kwargs
        self.socket: str = options.get("path", "")
        """Empty for one that is reached over TCP."""
        self.address: str = self.socket or f"{options.get('host', 'localhost')}:{options.get('port', 6379)}"

    def call(self, *command: Any) -> Any:
        return self.send(command)[0]

    def send(self, *commands: Command, may_fail: Container[int] = ()) -> list[Any]:
        """The replies to commands sent together. Those numbered in `may_fail` give their errors as replies."""
        replies = self._exchange(commands)
        if unknown := [number for number, reply in enumerate(replies) if isinstance(reply, NoScriptError)]:
            self.send(*[("SCRIPT", "LOAD", source) for source in SOURCES])
            again = range(len(commands)) if commands[0] == ("MULTI",) else unknown
            for number, reply in zip(again, self._exchange([commands[number] for number in again]), strict=True):
                replies[number] = reply
        for number, reply in enumerate(replies):
            if isinstance(reply, redis.RedisError) and number not in may_fail:
                raise self._explain(reply)
        return replies

    def _exchange(self, commands: Sequence[Command]) -> list[Any]:
        """redis-py's pool and encoder cost more than Redis does, so only its connections are used."""
        connection = self._idle_connection()
        try:
            packed = memoryview(b"".join(_packed(commands)))
            connection.send_packed_command([packed[at : at + SEND_BYTES] for at in range(0, len(packed), SEND_BYTES)])
            replies = [_reply(connection) for _ in commands]
        except (redis.RedisError, OSError) as error:
            self.close()  # the idle ones have most likely gone the same way
            connection.disconnect()
            raise self._explain(error) from None
        self._idle.append((connection, time.monotonic()))
        return replies

    def _idle_connection(self) -> Any:
        try:
            connection, used_at = self._idle.pop()
        except IndexError:
            return self._pool.connection_class(**self._pool.connection_kwargs)
        if time.monotonic() > used_at + STALE_S:
            connection.disconnect()
        return connection

    def _explain(self, error: Exception) -> BrokerError:
        if isinstance(error, redis.AuthenticationError):
            advice = f"give the right one in the URL or in {PASSWORD_VARIABLE}"
            return LoginError(f"Redis at {self.address} wants another password: {advice}")
        if isinstance(error, redis.OutOfMemoryError):
            return BrokerError(f"Redis at {self.address} is full: raise its maxmemory, or lower `window_mb`")
        verb = "refuses a command" if isinstance(error, redis.ResponseError) else "cannot be reached"
        password = self._pool.connection_kwargs.get("password")
        cause = str(error).replace(password, "…") if password else str(error)
        return BrokerError(f"Redis at {self.address} {verb}: {cause}")

    def check(self) -> None:
        """Raises UsageError for a wrong password or too old a server, and BrokerError if there is no answer."""
        try:
            version = self.call("EVAL", "return redis.REDIS_VERSION_NUM", 0)
        except LoginError as error:
            raise UsageError(str(error)) from None
        if version is None:
            raise UsageError(f"Redis at {self.address} is too old: version 7 or later is needed")

    def eviction_policy(self) -> str | None:
        """None if it evicts no key, or will not say."""
        (memory,) = self.send(("INFO", "memory"), may_fail=[0])
        policy = isinstance(memory, bytes) and re.search(r"maxmemory_policy:(\S+)", memory.decode())
        return policy[1] if policy and policy[1] != "noeviction" else None

    def close(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop()[0].disconnect()


def connect(url: str) -> Server:
    """Nothing is sent yet. A password in the URL comes before the one in the environment."""
    try:
        parts = urlsplit(url)
        if parts.fragment or (
            parts.scheme != "unix" and ("@" in parts.query or not re.fullmatch(r"/?\d*/?", parts.path))
        ):
            raise ValueError("redis-py would take a piece of the password for the host, or ignore the path")
        pool = redis.ConnectionPool.from_url(
            url,
            password=os.environ.get(PASSWORD_VARIABLE) or None,
            protocol=2,
            socket_read_size=READ_BYTES,
        )
        if parts.scheme == "unix":
            pool.connection_class = _LocalConnection
        pool.connection_class(**pool.connection_kwargs)  # refuses an unknown option
    except (ValueError, TypeError, redis.RedisError):
        # The cause may quote a piece of the password.
        raise UsageError(
            "the Redis URL must look like redis://:PASSWORD@HOST:6379/0, rediss://… or unix:///PATH,"
            f" and a password with / ? or # in it must be percent-encoded or given in {PASSWORD_VARIABLE}"
        ) from None
    return Server(pool)


def _packed(commands: Sequence[Command]) -> Iterator[bytes]:
    """hiredis copies each argument twice, which a bulky last one is spared."""
    for command in commands:
        if isinstance(last := command[-1], bytes) and len(last) >= BULKY_BYTES:
            hollow: Command = *command[:-1], b""
            head = hiredis.pack_command(hollow).removesuffix(b"0\r\n\r\n")
            yield from (head, b"%d\r\n" % len(last), last, b"\r\n")
        else:
            yield hiredis.pack_command(command)


def _reply(connection: Any) -> Any:
    """The next reply or error. A transaction whose last command failed gives that error."""
    try:
        reply = connection.read_response()
    except redis.ResponseError as error:
        return error
    return reply[-1] if isinstance(reply, list) and reply and isinstance(reply[-1], redis.RedisError) else reply
