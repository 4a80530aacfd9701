import asyncio
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from samehand.web import limits
from samehand.web.middleware.upload_budget import UploadBudget


@contextmanager
def start_stalled_upload(server):
    with closing(HTTPConnection(urlsplit(server).netloc, timeout=60)) as connection:
        headers = {
            "Content-Type": "multipart/form-data; boundary=x",
            "Content-Length": str(limits.DEFAULT_UPLOAD_MIB * 2**20),
        }
        connection.request("POST", "/api/inspect", b"--x\r\n", headers)
        yield connection


def test_stalled_uploads_do_not_block_other_requests(server, client, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_IDLE_TIMEOUT_S", 3600)
    with ExitStack() as stack:
        for _ in range(12):
            stack.enter_context(start_stalled_upload(server))
        response = client.post("/api/inspect", files={"file": ("a.png", b"")})
    assert "is empty" in response.json()["error"]


def test_stalled_upload_times_out(server, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_IDLE_TIMEOUT_S", 0.05)
    with start_stalled_upload(server) as connection:
        assert connection.getresponse().status == 408


def test_concurrent_uploads_finish_within_the_budget():
    request_count, chunk_count, max_bytes = 20, 50, 200
    buffered, totals = {}, []

    async def read_body(scope, receive, send):
        for count in range(1, chunk_count + 1):
            await receive()
            buffered[scope["index"]] = count
            totals.append(sum(buffered.values()))
        del buffered[scope["index"]]

    async def receive_byte():
        await asyncio.sleep(0)
        return {"type": "http.request", "body": b"x", "more_body": True}

    async def run_requests():
        app = UploadBudget(read_body, max_bytes)
        scopes = [{"type": "http", "method": "POST", "index": n} for n in range(request_count)]
        requests = asyncio.gather(*(app(scope, receive_byte, None) for scope in scopes))
        await asyncio.wait_for(requests, 60)

    asyncio.run(run_requests())
    assert len(totals) == request_count * chunk_count
    assert max(totals) <= max_bytes + chunk_count + request_count
