"""The HTTP server, bound to loopback only."""

import socket
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from starlette.types import ASGIApp

from samehand.errors import UsageError
from samehand.web.middleware.access import format_redirect_page

LOOPBACK = "127.0.0.1"


def create_listener(port: int) -> socket.socket:
    """A listening socket on `port`; 0 selects any free port."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise UsageError("command.port_unavailable", port=port) from error
    # Connections inherit this. Without it, each small response waits 40 ms for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def get_listener_url(listener: socket.socket) -> str:
    return f"http://{LOOPBACK}:{listener.getsockname()[1]}/"


@contextmanager
def open_browser(url: str) -> Iterator[None]:
    """Open `url` through a private file, since other accounts can read a process's arguments."""
    # Not hidden and not in /tmp, where browsers in a Snap sandbox cannot read it.
    parent = Path.home() if (Path.home() / "snap").is_dir() else None
    with TemporaryDirectory(prefix="samehand-", dir=parent) as directory:
        path = Path(directory, "open.html")
        path.write_text(format_redirect_page(url))
        webbrowser.open(path.as_uri())
        yield


def create_server(app: ASGIApp) -> uvicorn.Server:
    """Start it with `run([listener])`. It logs failures only, never a request."""
    return uvicorn.Server(
        uvicorn.Config(app, log_level="warning", proxy_headers=False, server_header=False)
    )
