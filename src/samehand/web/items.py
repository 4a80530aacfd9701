"""The Workspace page, and the routes that are the same for stored items of every kind."""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import anyio.from_thread
from fastapi import APIRouter, Body, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import HTMLResponse, Response, StreamingResponse

from samehand.web.forms import InMemoryFormRoute
from samehand.web.limits import IMPORT_PATH
from samehand.web.pages import render_page
from samehand.web.responses import AsciiJSONResponse
from samehand.workspace.directory import Workspace
from samehand.workspace.items import Item

router = APIRouter(route_class=InMemoryFormRoute)


def get_workspace(request: Request) -> Workspace:
    return request.app.state.workspace


def serialize_item(item: Item) -> dict[str, Any]:
    """`modified_at` is in seconds since 1970; it and `size_bytes` are null in memory."""
    is_file = isinstance(item.location, Path) and item.location.is_file()
    status = Path(str(item.location)).stat() if is_file else None
    return {
        "id": item.id,
        "kind": item.kind.name,
        "label": item.kind.label,
        "name": item.name,
        "title": item.title,
        "url": item.url,
        "modified_at": status and status.st_mtime,
        "size_bytes": status and status.st_size,
    }


def build_download_headers(file_name: str) -> dict[str, str]:
    encoded = quote(file_name, safe="", errors="replace")
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{encoded}"}


@router.get("/workspace", include_in_schema=False)
def render_workspace_page(request: Request) -> HTMLResponse:
    return render_page("workspace.html", "/workspace", directory=get_workspace(request).directory)


@router.get("/api/items", summary="List the stored items, or the deleted ones")
def list_items(request: Request, kind: str | None = None, deleted: bool = False) -> Response:
    items = get_workspace(request).list_items(kind, deleted=deleted)
    return AsciiJSONResponse([serialize_item(item) for item in items])


@router.post("/api/items", summary="Create an item; without a name it stays in memory")
def create_item(
    request: Request, kind: Annotated[str, Body()], name: Annotated[str | None, Body()] = None
) -> Response:
    return AsciiJSONResponse(serialize_item(get_workspace(request).create_item(kind, name)))


@router.post(IMPORT_PATH, summary="Store the exported file that is the request's body")
async def import_item(request: Request, file_name: str) -> Response:
    chunks = _iterate_in_worker_thread(request.stream())
    item = await run_in_threadpool(get_workspace(request).import_item, file_name, chunks)
    return AsciiJSONResponse(serialize_item(item))


def _iterate_in_worker_thread(chunks: AsyncIterator[bytes]) -> Iterator[bytes]:
    async def receive_chunk() -> bytes | None:
        return await anext(chunks, None)

    while (chunk := anyio.from_thread.run(receive_chunk)) is not None:
        yield chunk


@router.get("/api/items/{item_id}", summary="Describe an item")
def get_item(request: Request, item_id: str) -> Response:
    return AsciiJSONResponse(serialize_item(get_workspace(request).get_item(item_id)))


@router.get("/api/items/{item_id}/export", summary="Download an item as one file")
def export_item(request: Request, item_id: str) -> Response:
    item = get_workspace(request).get_item(item_id)
    return StreamingResponse(
        get_workspace(request).export_item(item_id),
        headers=build_download_headers(item.title + item.kind.suffix),
        media_type="application/octet-stream",
    )


@router.patch("/api/items/{item_id}", summary="Name an item, which stores it, or rename it")
def rename_item(request: Request, item_id: str, name: Annotated[str, Body(embed=True)]) -> Response:
    return AsciiJSONResponse(serialize_item(get_workspace(request).rename_item(item_id, name)))


@router.delete("/api/items/{item_id}", summary="Delete an item, reversibly, and cancel its jobs")
def delete_item(request: Request, item_id: str) -> Response:
    get_workspace(request).get_item(item_id)
    request.app.state.jobs.cancel_jobs(lambda job: item_id in job.key)
    get_workspace(request).delete_item(item_id)
    return AsciiJSONResponse({})


@router.post("/api/items/{item_id}/restore", summary="Undo a deletion")
def restore_item(request: Request, item_id: str) -> Response:
    return AsciiJSONResponse(serialize_item(get_workspace(request).restore_item(item_id)))


@router.post("/api/items/{item_id}/erase", summary="Remove a deleted item irreversibly")
def erase_item(request: Request, item_id: str) -> Response:
    get_workspace(request).erase_item(item_id)
    return AsciiJSONResponse({})
