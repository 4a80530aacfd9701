"""Host, origin and size checks on requests, and security headers on responses.

Any site that the user visits can send requests to a loopback port, and can point its own name
there (DNS rebinding). So a request must both be addressed to loopback and come from our pages.
"""

import re

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.web.errors import serialize_error
from samehand.web.limits import IMPORT_PATH
from samehand.web.middleware.access import is_sign_in

LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
RESPONSE_HEADERS = {
    # Reports are shown in a frame, which inherits this policy: hence inline styles and data images.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data: blob:; "
        "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    # Keeps scans out of the browser's disk cache.
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guards:
    """ASGI middleware that refuses a request before any of its body is read."""

    def __init__(self, app: ASGIApp, max_upload_bytes: int, token: str) -> None:
        self.app = app
        self.token = token
        self.max_upload_bytes = max_upload_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        if scope["type"] != "http":
            await self.app(scope, receive, send)
        elif rejection := self._check_headers(Request(scope)):
            status, diagnostic = rejection
            await JSONResponse(serialize_error(diagnostic), status)(
                scope, receive, send_with_headers
            )
        else:
            await self.app(scope, receive, send_with_headers)

    def _check_headers(self, request: Request) -> tuple[int, Diagnostic] | None:
        headers = request.headers
        host = headers.get("host", "")
        if not LOOPBACK_HOST.fullmatch(host):
            return 400, Diagnostic("request.foreign_host")
        expected_origin = f"http://{host}"
        fetch_site = headers.get("sec-fetch-site", "none")
        is_own_origin = headers.get("origin", expected_origin) == expected_origin
        is_own_site = fetch_site in ("none", "same-origin") or is_sign_in(request, self.token)
        if not (is_own_origin and is_own_site):
            return 403, Diagnostic("request.foreign_origin")
        length = "" if request.scope["path"] == IMPORT_PATH else headers.get("content-length", "")
        if length.isdecimal() and int(length) > self.max_upload_bytes:
            max_size_mib = self.max_upload_bytes / 2**20
            return 413, Diagnostic("request.too_large", max_size_mib=max_size_mib)
        return None
