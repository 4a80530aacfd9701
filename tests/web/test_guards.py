import mimetypes
import socket
import tempfile
from importlib import import_module

import httpx
import pytest
from starlette.formparsers import MultiPartParser

from samehand.errors import UsageError
from samehand.web.app import create_app
from samehand.web.features import FEATURE_MODULES
from samehand.web.forms import InMemoryFormRoute
from samehand.web.server import create_listener
from tests.web.conftest import create_client


def test_listener_binds_loopback_only():
    with create_listener(0) as listener:
        assert listener.family == socket.AF_INET
        assert listener.getsockname()[0] == "127.0.0.1"


def test_create_listener_rejects_port_in_use():
    with create_listener(0) as listener, pytest.raises(UsageError) as caught:
        create_listener(listener.getsockname()[1])
    assert caught.value.code == "command.port_unavailable"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost:8420", "LOCALHOST", "[::1]:80"])
def test_loopback_host_headers_are_accepted(client, host):
    assert client.get("/api/methods", headers={"host": host}).status_code == 200


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.other.example", "127.0.0.1.other.example:80", ""]
)
def test_foreign_host_headers_are_refused(client, host):
    for address in ("/", "/api/methods", "/static/app.css"):
        assert client.get(address, headers={"host": host}).status_code == 400


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_cross_site_requests_are_refused(client, headers):
    for response in (client.post("/api/verify", headers=headers), client.get("/", headers=headers)):
        assert response.status_code == 403
        assert response.json()["code"] == "request.foreign_origin"
        assert "access-control-allow-origin" not in response.headers


def test_same_origin_response_has_no_store_and_csp(client, server):
    response = client.get("/", headers={"origin": server[:-1], "sec-fetch-site": "same-origin"})
    assert response.status_code == 200
    assert response.headers["cache-control"] == "no-store"
    assert "default-src 'none'" in response.headers["content-security-policy"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("api.js", "text/javascript"), ("app.css", "text/css"), ("icon.svg", "image/svg+xml")],
)
def test_content_type_ignores_system_mapping(client, monkeypatch, name, expected):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, name[name.index(".") :], "text/plain")
    assert mimetypes.guess_file_type(name)[0] == "text/plain"
    assert client.get(f"/static/{name}").headers["content-type"].startswith(expected)


def test_status_codes_match_the_manual(client):
    too_many = client.post("/api/hands", files=[("files", ("a.png", b""))] * 1001)
    assert too_many.status_code == 400 and "1000" in too_many.json()["error"]
    assert client.post("/api/hands", data={"unknown": "1"}).status_code == 400
    assert client.post("/api/group", data={"threshold": "1"}).status_code == 422


def test_oversized_upload_returns_413_with_or_without_content_length(serve_app):
    with (
        serve_app(create_app(max_upload_bytes=2**20)) as address,
        httpx.Client(base_url=address, trust_env=False) as client,
    ):
        request = client.build_request("POST", "/api/inspect", files={"file": bytes(2**20 + 1)})
        headers = {"content-type": request.headers["content-type"]}
        chunked = client.post("/api/inspect", content=iter([request.read()]), headers=headers)
        with_length = client.send(request)
    assert chunked.status_code == with_length.status_code == 413
    assert "more than 1 MiB" in with_length.json()["error"]


def test_large_upload_creates_no_temporary_file(client, example, monkeypatch):
    created_files = []
    monkeypatch.setattr(tempfile, "_get_candidate_names", lambda: created_files.append("named"))
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: created_files.append("unnamed"))
    padded = (example / "questioned.png").read_bytes() + bytes(5 * 2**20)
    assert client.post("/api/inspect", files={"file": ("a.png", padded)}).status_code == 200
    assert not created_files


def test_all_routers_parse_forms_in_memory_without_patching_starlette():
    assert MultiPartParser.spool_max_size == 2**20
    for module in map(import_module, FEATURE_MODULES):
        assert {type(route) for route in module.router.routes} == {InMemoryFormRoute}


def test_request_fields_are_never_opened_as_paths(client, example):
    path = str(example / "questioned.png")
    as_text = client.post("/api/verify", data={"questioned": path, "known": path})
    as_name = client.post("/api/inspect", files={"file": (path, b"")})
    assert as_text.status_code == as_name.status_code == 400
    assert "is empty" in as_name.json()["error"]


def test_import_is_exempt_from_the_upload_limit(serve_app):
    with serve_app(create_app(max_upload_bytes=2**10)) as address, create_client(address) as client:
        case_id = client.post("/api/cases").json()["item"]["id"]
        content = client.get(f"/api/items/{case_id}/export").content
        response = client.post("/api/items/import?file_name=a.samehand", content=content)
    assert len(content) > 2**10 and response.json()["name"] == "a"
