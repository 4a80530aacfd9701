"""The start-up token, which keeps other accounts on this computer from the user's writing.

Every route needs it, except `PUBLIC_PATHS`, which neither read nor change anything held or stored.
"""

import secrets
from html import escape

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.web.errors import serialize_error
from samehand.web.pages import render_page

PUBLIC_PATHS = frozenset(
    {"/api/hands", "/api/inspect", "/api/methods", "/api/report", "/api/scan"}
    | {"/api/verify", "/openapi.json"}
)


def generate_token() -> str:
    return secrets.token_hex(24)


def format_redirect_page(url: str) -> str:
    return (
        f'<!doctype html><meta http-equiv="refresh" content="0; url={escape(url)}">'
        f'<link rel="icon" href="data:,"><title>samehand</title>'
        f'<a href="{escape(url)}">Open samehand</a>'
    )


def is_sign_in(request: Request, token: str) -> bool:
    """Whether `request` is for a page, at an address that has the token."""
    return (
        request.method == "GET"
        and not request.scope["path"].startswith(("/api/", "/openapi.json"))
        and _is_token(request.query_params.get("token", ""), token)
    )


def _is_token(candidate: str, token: str) -> bool:
    return secrets.compare_digest(candidate.encode(errors="replace"), token.encode())


class TokenCheck:
    """ASGI middleware. Sets `request.state.has_token`, and exchanges the address for a cookie."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app = app
        self.token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = self._check_request(Request(scope)) if scope["type"] == "http" else None
        await (response or self.app)(scope, receive, send)

    def _check_request(self, request: Request) -> Response | None:
        # Browsers share cookies between ports, and several apps may run at once.
        cookie_name, path = f"samehand-token-{request.url.port}", request.scope["path"]
        if is_sign_in(request, self.token):
            # An HTTP redirect would still count as coming from the site that opened the address.
            target = request.url.remove_query_params("token")
            response = HTMLResponse(format_redirect_page(str(target)))
            response.set_cookie(cookie_name, self.token, httponly=True, samesite="strict")
            return response
        candidates = (
            request.cookies.get(cookie_name, ""),
            request.headers.get("authorization", "").rpartition(" ")[2],
            request.query_params.get("token", ""),
        )
        request.state.has_token = any(_is_token(each, self.token) for each in candidates)
        if request.state.has_token or path in PUBLIC_PATHS or path.startswith("/static/"):
            return None
        if request.method == "GET" and not path.startswith("/api/"):
            return render_page("sign_in.html", "")
        return JSONResponse(serialize_error(Diagnostic("workspace.app.token_required")), 403)
