import re
from pathlib import Path
from urllib.request import url2pathname

import pytest

from samehand.population.archive import get_bundled_path
from samehand.web.app import create_app
from samehand.web.middleware.access import PUBLIC_PATHS
from samehand.web.server import open_browser
from tests.web.conftest import TOKEN, create_client

SECRET_NAME = "Confidential"


@pytest.mark.parametrize("token", [None, "f" * 48])
def test_no_route_serves_or_changes_stored_data_without_the_token(serve_app, token):
    app = create_app()
    with serve_app(app) as address, create_client(address) as owner:
        case = owner.post("/api/cases/example").json()
        case_id, exhibit_id = case["item"]["id"], case["contents"]["exhibits"][0]["id"]
        owner.patch(f"/api/items/{case_id}", json={"name": SECRET_NAME})
        population = get_bundled_path("signature").read_bytes()
        owner.post(f"/api/items/import?file_name={SECRET_NAME}.population", content=population)
        assert SECRET_NAME in owner.get("/api/methods").text
        thumbnail = owner.get(f"/api/cases/{case_id}/exhibits/{exhibit_id}/thumbnail")
        assert thumbnail.headers["content-type"] == "image/jpeg"
        items = owner.get("/api/items").json()

        with create_client(address, token) as stranger:
            routes = app.openapi()["paths"]
            assert len(routes) > 30
            for template, methods in routes.items():
                path = re.sub(r"\{.*?\}", case_id, template.replace("{exhibit_id}", exhibit_id))
                for method in methods:
                    response = stranger.request(method, path)
                    assert SECRET_NAME not in response.text
                    if template not in PUBLIC_PATHS:
                        assert response.json()["code"] == "workspace.app.token_required", path
            for path in ("/", "/workspace", f"/cases/{case_id}", "/collections", "/populations"):
                assert "start-up address" in stranger.get(path).text
        assert owner.get("/api/items").json() == items


def test_verify_needs_no_token(server, example):
    files = {"questioned": (example / "questioned.png").read_bytes(), "known": b"text"}
    with create_client(server, None) as client:
        assert client.post("/api/verify", files=files).json()["code"] == "file.unsupported_format"


def test_browser_is_opened_without_the_token_in_its_arguments(server, browser, monkeypatch):
    opened_urls = []
    monkeypatch.setattr("webbrowser.open", opened_urls.append)
    with open_browser(f"{server}workspace?token={TOKEN}"), browser.new_context() as context:
        (url,) = opened_urls
        path = Path(url2pathname(url, require_scheme=True))
        assert TOKEN not in url and not path.parent.stat().st_mode & 0o077
        tab = context.new_page()
        tab.goto(url)
        tab.get_by_role("heading", name="Your work").wait_for()
        assert tab.url == f"{server}workspace"
        assert tab.evaluate("document.cookie") == ""
    assert not path.exists()
