"""What stands between a browser and the page: a check of the Host header, and a content security policy."""

import ipaddress
import socket
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
REFUSAL = "The page is not served under this name. Use its IP address, or add the name to `host_names` in [page].\n"


class Guard:
    """Serves only requests for an IP address or a known name.

    Another site can point its own name at 127.0.0.1 (DNS rebinding) and so read a page on loopback. Its requests
    still carry that name.
    """

    def __init__(self, app: ASGIApp, names: Iterable[str]) -> None:
        self._app = app
        self._names = {name.lower().rstrip(".") for name in ("localhost", socket.gethostname(), *names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        welcome = scope["type"] == "http" and self._knows(Headers(scope=scope).get("host", ""))
        await (self._app if welcome else PlainTextResponse(REFUSAL, 421))(scope, receive, send_with_headers)

    def _knows(self, host: str) -> bool:
        try:
            name = (urlsplit(f"//{host}").hostname or "").rstrip(".")
            return name in self._names or ipaddress.ip_address(name) is not None
        except ValueError:
            return False
