"""A network link that can be cut: a relay on the loopback in front of a test's own server."""

import contextlib
import math
import socket
import threading
import time


class Link:
    """While `up` is clear, nothing passes and nothing is refused, as when a cable is out. `reset` drops all."""

    def __init__(self, port, bytes_a_second=math.inf, path=None):
        """With a `path` it listens on a unix socket."""
        self._bytes_a_second = bytes_a_second
        self._target = "127.0.0.1", port
        if path:
            self._listener, self.url = socket.create_server(str(path), family=socket.AF_UNIX), f"unix://{path}"
        else:
            self._listener = socket.create_server(("127.0.0.1", 0))
            self.port = self._listener.getsockname()[1]
            self.url = f"redis://127.0.0.1:{self.port}/0"
        self.up = threading.Event()
        self.up.set()
        self._sockets = set()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _shut(self._listener)
        self._listener.close()
        self.reset()
        self.up.set()

    def reset(self):
        for each in list(self._sockets):
            _shut(each)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, near):
        with contextlib.suppress(OSError), near, socket.create_connection(self._target) as far:
            for each in (each for each in (near, far) if each.family == socket.AF_INET):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._sockets |= {near, far}
            back = threading.Thread(target=self._copy, args=(far, near), daemon=True)
            back.start()
            self._copy(near, far)
            back.join()
            self._sockets -= {near, far}

    def _copy(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self.up.wait()
                sink.sendall(data)
                time.sleep(len(data) / self._bytes_a_second)
        _shut(source), _shut(sink)


def _shut(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
