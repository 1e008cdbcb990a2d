"""The recorder's HTTP side: `/metrics`, `/healthz` and the live page."""

import contextlib
import os
import socket
import threading
from collections.abc import Callable, Iterator

import uvicorn
from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import ASGIApp

from pickapart.publishing.sockets import listen

SOCKET_VARIABLE = "PICKAPART_SOCKET"
"""The supervisor listens, and hands each recorder the socket: the port then stays the same through restarts."""


def page_socket(host: str, port: int) -> socket.socket:
    if SOCKET_VARIABLE in os.environ:
        return socket.socket(fileno=int(os.environ[SOCKET_VARIABLE]))
    return listen(host, port, "set another `port` or `host`")


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}"


def build_app(registry: CollectorRegistry, problems: Callable[[], list[str]], page: ASGIApp | None) -> Starlette:
    def metrics(request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(registry), headers={"content-type": content_type})

    def health(_: Request) -> Response:
        found = problems()
        return JSONResponse({"healthy": not found, "problems": found}, 503 if found else 200)

    routes: list[BaseRoute] = [Route("/metrics", metrics), Route("/healthz", health)]
    return Starlette(routes=routes + ([Mount("/", page)] if page else []))


@contextlib.contextmanager
def serving(app: ASGIApp, listener: socket.socket) -> Iterator[None]:
    settings = uvicorn.Config(
        app, log_config=None, log_level="error", access_log=False, lifespan="off", timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(settings)
    thread = threading.Thread(target=server.run, args=([listener.dup()],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        if server.server_state.connections:  # it takes up to 0.2 s to end, even with no one to answer
            thread.join(5)
