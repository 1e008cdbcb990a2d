"""A line of text a pick, to every client that is connected."""

import logging
import socket
import time
from contextlib import suppress

from pickapart.publishing.orders import line_of
from pickapart.records.errors import UsageError
from pickapart.records.picking import PickOrder

MAX_CLIENTS = 32
BACKLOG_BYTES = 65_536  # some hundreds of picks: a client that is further behind is of no use to a robot

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(f"cannot listen on {host}:{port}: {str(error.strerror).partition(' (')[0]}") from error


class TcpPublisher:
    """Picks are not kept for clients that connect later: by then the parts have moved on."""

    name = "tcp"

    def __init__(self, host: str, port: int) -> None:
        self._server = listen(host, port)
        self._server.setblocking(False)
        self._clients: list[socket.socket] = []

    def send(self, order: PickOrder) -> bool:
        self.subscribers()
        line = line_of(order, time.time())
        for client in list(self._clients):
            with suppress(OSError):
                if client.send(line) == len(line):
                    continue
            log.warning("a TCP client that does not read its picks is disconnected")
            self._drop(client)
        return bool(self._clients)

    def subscribers(self) -> int:
        with suppress(OSError):  # which is how accept says that nobody else waits
            for _ in range(MAX_CLIENTS):
                self._admit(self._server.accept()[0])
        for client in list(self._clients):
            try:
                client.recv(BACKLOG_BYTES)  # and ignore it; a client may close its sending side and still read
            except BlockingIOError:
                pass
            except OSError:
                self._drop(client)
        return len(self._clients)

    def close(self) -> None:
        for connection in (*self._clients, self._server):
            connection.close()

    def _admit(self, client: socket.socket) -> None:
        if len(self._clients) >= MAX_CLIENTS:  # a PLC that restarts leaves dead connections behind
            self._drop(self._clients[0])
        self._clients.append(client)
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BACKLOG_BYTES)

    def _drop(self, client: socket.socket) -> None:
        self._clients.remove(client)
        client.close()
