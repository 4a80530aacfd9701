import io
import os
import shutil
import threading
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import httpx
import pytest
from PIL import Image

from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.web.app import create_app
from samehand.web.server import create_listener, create_server, get_listener_url

TOKEN = "0123456789abcdef" * 3


@pytest.fixture(scope="session", autouse=True)
def isolate_apps(tmp_path_factory):
    """Each app in this process has the token `TOKEN`, and by default a workspace of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("samehand.web.app.generate_token", lambda: TOKEN)
        patch.setattr(
            "samehand.web.app.get_default_directory", lambda: tmp_path_factory.mktemp("workspace")
        )
        yield


def create_client(address, token=TOKEN):
    headers = {"Authorization": f"token {token}"} if token else {}
    return httpx.Client(base_url=address, headers=headers, timeout=120, trust_env=False)


@contextmanager
def _serve_app(app, port=0):
    with create_listener(port) as listener:
        uvicorn_server = create_server(app)
        thread = threading.Thread(target=uvicorn_server.run, args=([listener],))
        thread.start()
        try:
            yield get_listener_url(listener)
        finally:
            uvicorn_server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def serve_app():
    """`with serve_app(app) as address:` runs an app on a free loopback port, or on `port`."""
    return _serve_app


class RestartableServer(ExitStack):
    """Each start is a new app on the same port and workspace."""

    def __init__(self, serve_app, directory):
        super().__init__()
        self.serve_app, self.directory, self.address = serve_app, directory, ""

    def start(self):
        self.close()
        app, port = create_app(workspace_directory=self.directory), urlsplit(self.address).port
        self.address = self.enter_context(self.serve_app(app, port or 0))


@pytest.fixture
def restartable(serve_app, tmp_path):
    with RestartableServer(serve_app, tmp_path / "workspace") as server:
        server.start()
        yield server


@pytest.fixture(scope="session")
def server(isolate_apps):
    """The address of the app with its default settings."""
    with _serve_app(create_app()) as address:
        yield address


@pytest.fixture
def client(server):
    with create_client(server) as http_client:
        yield http_client


@pytest.fixture(scope="session")
def example():
    """The directory of the synthetic example."""
    return BUNDLED_DIRECTORY / "example"


@pytest.fixture(scope="session")
def two_writer_pdf(example):
    """Page 1 is by the example's other writer, and page 2 by its known writer."""
    pages = [Image.open(example / name).convert("L") for name in ("other.png", "questioned.png")]
    buffer = io.BytesIO()
    pages[0].save(buffer, "PDF", save_all=True, append_images=pages[1:], resolution=300)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def browser():
    """Chromium from PATH. CI must have it, so that these tests are never silently skipped."""
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        abort_test = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        abort_test("needs Chromium on PATH: install it, as with `apt-get install chromium`")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """A tab in which a script error, a pop-up or a request to another host fails the test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    violations = []
    allowed_prefixes = ("http://127.0.0.1:", "blob:", "data:", "file:", "about:")
    with browser.new_context(viewport={"width": 1200, "height": 900}) as context:
        context.set_default_timeout(60_000)
        context.set_extra_http_headers({"Authorization": f"token {TOKEN}"})
        context.on(
            "request",
            lambda request: (
                request.url.startswith(allowed_prefixes) or violations.append(request.url)
            ),
        )
        tab = context.new_page()
        tab.on("pageerror", lambda error: violations.append(error.message))

        def handle_dialog(dialog):
            if dialog.type != "beforeunload":
                violations.append(dialog.message)
            dialog.accept()

        tab.on("dialog", handle_dialog)
        tab.on(
            "console",
            lambda message: "Content Security" in message.text and violations.append(message.text),
        )
        yield tab
    assert not violations
