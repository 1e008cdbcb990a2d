"""A line of text a pick, to every client that is connected."""

import logging
import math
import socket
import time
from contextlib import suppress

from pickapart.publishing.orders import line_of
from pickapart.publishing.publisher import Publisher
from pickapart.records.errors import UsageError
from pickapart.records.picking import PickOrder

MAX_CLIENTS = 32
BACKLOG_BYTES = 65_536  # some hundreds of picks: a client that is further behind is of no use to a robot
PROBE_S = 2  # between the probes of an idle client, which show that its cable is out

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(f"cannot listen on {host}:{port}: {str(error.strerror).partition(' (')[0]}") from error


class TcpPublisher(Publisher):
    """Picks are not kept for clients that connect later: by then the parts have moved on."""

    name = "tcp"

    def __init__(self, host: str, port: int, expire_s: float) -> None:
        super().__init__()
        self._expire_s = expire_s
        self._server = listen(host, port)
        self._server.setblocking(False)
        self._clients: list[socket.socket] = []

    def send(self, order: PickOrder, deadline: float) -> None:
        listening = self._listening()
        if time.monotonic() > deadline:
            self.fates["expired"] += 1
            return
        line = line_of(order, time.time())
        for client in list(self._clients):
            with suppress(OSError):
                if client.send(line) == len(line):
                    continue
            if client in listening:
                log.warning("a TCP client that does not read its picks is disconnected")
            self._drop(client)
        self.fates["sent" if listening.intersection(self._clients) else "unheard"] += 1

    def subscribers(self) -> int:
        return len(self._listening())

    def close(self) -> None:
        for connection in (*self._clients, self._server):
            connection.close()

    def _listening(self) -> set[socket.socket]:
        """A client that has closed its sending side may still read, so it gets lines. It may as well be gone."""
        with suppress(OSError):  # which is how accept says that nobody else waits
            for _ in range(MAX_CLIENTS):
                self._admit(self._server.accept()[0])
        listening = set()
        for client in list(self._clients):
            try:
                # What it sent is ignored. The second read finds an end that lies behind it.
                if client.recv(BACKLOG_BYTES) and client.recv(BACKLOG_BYTES):
                    listening.add(client)
            except BlockingIOError:
                listening.add(client)
            except OSError:
                self._drop(client)
        return listening

    def _admit(self, client: socket.socket) -> None:
        if len(self._clients) >= MAX_CLIENTS:  # a PLC that restarts leaves dead connections behind
            self._drop(self._clients[0])
        self._clients.append(client)
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BACKLOG_BYTES)
        # Otherwise the system would keep a line through an outage of many minutes, and then deliver it.
        limits = {"TCP_USER_TIMEOUT": self._expire_s * 1e3, "TCP_KEEPIDLE": PROBE_S, "TCP_KEEPINTVL": PROBE_S}
        for name in limits.keys() & vars(socket).keys():
            client.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), math.ceil(limits[name]))

    def _drop(self, client: socket.socket) -> None:
        self._clients.remove(client)
        client.close()
