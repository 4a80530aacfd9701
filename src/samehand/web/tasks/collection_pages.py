"""A collection's screen, and the routes that add, list, show, label and erase its pages."""

import threading
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any, Literal
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from fastapi import APIRouter, Body, Form, Query, Request, UploadFile
from pydantic import BaseModel, Field
from starlette.responses import HTMLResponse, RedirectResponse, Response

from samehand.calibration.verbal_scale import format_lr_with_support
from samehand.case_lists.scans import is_scan_name
from samehand.collection.database import MemoryCollection, open_collection, read_transaction
from samehand.collection.exports import export_groups, export_pages
from samehand.collection.listing import (
    list_page_batch,
    list_writers,
    remove_pages_by_id,
    require_pages,
    set_labels,
)
from samehand.collection.pages import StoredPage, count_stored_pages, is_blank, load_ink
from samehand.io.layout_pairing import is_layout_source
from samehand.io.source import Source, get_source_name
from samehand.methods.registry import DEFAULT_METHOD
from samehand.report.data_uris import shrink_image
from samehand.web.background import start_job
from samehand.web.forms import InMemoryFormRoute
from samehand.web.items import get_workspace, serialize_item
from samehand.web.jobs import run_job
from samehand.web.pages import render_page
from samehand.web.populations import BUNDLED_POPULATION, get_population, list_populations
from samehand.web.responses import AsciiJSONResponse
from samehand.web.tasks import examples
from samehand.web.tasks.collection_access import (
    COLLECTION_KIND,
    hold_collection,
    list_served_collections,
)
from samehand.web.tasks.display import build_csv_response, format_csv, prepare_display
from samehand.web.tasks.upload_queue import UploadQueue
from samehand.web.terms import WEB_TERMS
from samehand.web.uploads import read_uploads
from samehand.web.viewing import build_page_scan

ITEM_KINDS = (COLLECTION_KIND,)
PAGES_PER_BATCH = 50
THUMBNAIL_WIDTH_PX = 480
_THUMBNAIL_ASPECT_RATIO = 2.5

type RowId = Annotated[int, Field(ge=0, lt=2**63)]

router = APIRouter(route_class=InMemoryFormRoute)
_queues: WeakKeyDictionary[object, dict[str, UploadQueue]] = WeakKeyDictionary()
"""By app, then by collection id."""
_queues_lock = threading.Lock()


class UploadForm(BaseModel):
    files: list[UploadFile] = Field(description="Named by their relative paths.")
    writer: str = Field("", description="The label of the new pages among these.")
    writer_folders: bool = Field(False, description="Label each by its first directory instead.")


def describe_page(page: StoredPage) -> dict[str, Any]:
    return {
        "id": page.id,
        "name": page.name,
        "writer": page.writer,
        "metadata": page.format_metadata(),
        "refusal": page.refusal and ("It is blank." if is_blank(page.refusal) else page.refusal),
    }


def _get_queue(request: Request, collection_id: str) -> UploadQueue:
    """On disk for a stored collection. The uploads for any other stay in memory."""
    with hold_collection(request, collection_id) as held, _queues_lock:
        queues = _queues.setdefault(request.app, {})
        queue = queues.get(collection_id)
        if held.item and held.item.directory and not (queue and queue.count_uploads()):
            return UploadQueue(held.item.directory / "uploads")
        return queue or queues.setdefault(collection_id, UploadQueue(MemoryCollection()))


@router.get("/collection", include_in_schema=False)
@router.get("/search", include_in_schema=False)
@router.get("/group", include_in_schema=False)
def redirect_to_collections() -> Response:
    return RedirectResponse("/collections")


@router.get("/collections", include_in_schema=False)
def render_collection_list(request: Request) -> HTMLResponse:
    *files, unsaved = list_served_collections(request).items()
    return render_page("collections.html", "/collections", files=files, unsaved_id=unsaved[0])


@router.get("/collections/{collection_id}", include_in_schema=False)
def render_collection_page(request: Request, collection_id: str) -> HTMLResponse:
    return render_page(
        "collection.html",
        "/collections",
        collection_id=collection_id,
        populations=list_populations(request, DEFAULT_METHOD),
        thresholds=[(power, format_lr_with_support(power)) for power in range(1, 5)],
    )


@router.post("/api/collections/example", summary="Start an unsaved collection of synthetic pages")
def create_example_collection(request: Request) -> Response:
    item = get_workspace(request).create_item(COLLECTION_KIND.name)
    uploads = examples.load_example(examples.COLLECTION_PAGES)
    _get_queue(request, item.id).add_uploads(uploads, "", writer_folders=False)
    start_indexing(request, item.id)
    return AsciiJSONResponse(serialize_item(item))


@router.get("/api/collections/{collection_id}", summary="Describe a collection")
def get_collection(request: Request, collection_id: str) -> Response:
    with hold_collection(request, collection_id) as held:
        with open_collection(held.location) as db:
            usable_count, refused_count = count_stored_pages(db)
        return AsciiJSONResponse(
            {
                "title": held.title,
                "item": held.item and serialize_item(held.item),
                "is_in_memory": isinstance(held.location, MemoryCollection),
                "usable": usable_count,
                "refused": refused_count,
                "waiting": _get_queue(request, collection_id).count_uploads(),
                "is_indexing": any(
                    job.is_active and job.key == _format_job_key(collection_id, "index")
                    for job in request.app.state.jobs.list_jobs()
                ),
                "writers": [name for name, _ in list_writers(held.location)],
            }
        )


@router.post("/api/collections/{collection_id}/uploads", summary="Queue files to be indexed")
def queue_uploads(
    request: Request,
    collection_id: str,
    form: Annotated[UploadForm, Form(media_type="multipart/form-data")],
) -> Response:
    uploads = [upload for upload in read_uploads(form.files) if _is_indexable(upload)]
    _get_queue(request, collection_id).add_uploads(uploads, form.writer, form.writer_folders)
    return AsciiJSONResponse({"queued": len(uploads)})


def _is_indexable(upload: Source) -> bool:
    return is_scan_name(get_source_name(upload)) or is_layout_source(upload)


@router.delete("/api/collections/{collection_id}/uploads", summary="Discard the queued files")
def discard_uploads(request: Request, collection_id: str) -> Response:
    _get_queue(request, collection_id).discard_uploads()
    return AsciiJSONResponse({})


@router.post("/api/collections/{collection_id}/index", summary="Start to index the queued files")
def start_indexing(
    request: Request,
    collection_id: str,
    population: Annotated[str, Body(embed=True)] = BUNDLED_POPULATION,
) -> Response:
    def run_indexing() -> dict[str, Any] | None:
        with hold_collection(request, collection_id) as held:
            queue, resolved_population = (
                _get_queue(request, collection_id),
                get_population(request, population),
            )
            if not queue.count_uploads():  # An earlier job took these files too.
                return None
            result, conflicts = queue.index_uploads(held.location, resolved_population)
        return {
            "summary": result.summary,
            "remarks": result.format_remarks(WEB_TERMS),
            "problems": prepare_display(result.problems),
            "conflicts": [{"writer": name, "ids": ids} for name, ids in conflicts.items()],
        }

    return start_collection_job(request, collection_id, "index", "Indexing", run_indexing)


def _format_job_key(collection_id: str, task: str) -> str:
    return f"collection/{collection_id}/{task}"


def start_collection_job(
    request: Request, collection_id: str, task: str, verb: str, function: Callable[[], Any]
) -> Response:
    with hold_collection(request, collection_id) as held:
        url, title = f"/collections/{collection_id}", f"{verb} {held.title}"
    return start_job(request, _format_job_key(collection_id, task), function, title=title, url=url)


@router.get("/api/collections/{collection_id}/pages", summary="List some of the pages")
def list_pages(
    request: Request,
    collection_id: str,
    offset: Annotated[int, Query(ge=0, lt=2**63)] = 0,
    query: str = "",
    refused_only: bool = False,
) -> Response:
    with hold_collection(request, collection_id) as held:
        total, pages = list_page_batch(
            held.location, offset, PAGES_PER_BATCH, query=query, refused_only=refused_only
        )
    rows = prepare_display([describe_page(page) for page in pages])
    return AsciiJSONResponse({"total": total, "step": PAGES_PER_BATCH, "rows": rows})


@router.get("/api/collections/{collection_id}/pages/{page_id}/scan", summary="Show a page whole")
async def show_page(request: Request, collection_id: str, page_id: RowId) -> Response:
    def build_view() -> dict[str, Any]:
        with hold_collection(request, collection_id) as held:
            opened = held.open_page(page_id)
        scan = build_page_scan(opened.source, min(opened.source.pages, default=1))
        regions = [asdict(region) for region in opened.source.regions]
        return scan.model_dump() | {"regions": regions, "is_ink_only": opened.is_ink_only}

    return AsciiJSONResponse(await run_job(build_view))


@router.get("/api/collections/{collection_id}/pages/{page_id}/ink", summary="Get a thumbnail")
def get_thumbnail(request: Request, collection_id: str, page_id: RowId) -> Response:
    with (
        hold_collection(request, collection_id) as held,
        open_collection(held.location) as db,
        read_transaction(db),
    ):
        ink = load_ink(db, *require_pages(db, [page_id]))
    image = ink.mask.astype(np.uint8) * np.uint8(255)
    left, top, width, _ = cv2.boundingRect(image)
    # The start of the first lines, large enough to recognize a hand.
    width = max(width // 2, min(width, THUMBNAIL_WIDTH_PX), 1)
    crop = image[top : top + max(round(width / _THUMBNAIL_ASPECT_RATIO), 1), left : left + width]
    _, png = cv2.imencode(".png", ~shrink_image(crop, THUMBNAIL_WIDTH_PX))
    return Response(png.tobytes(), media_type="image/png")


@router.post(
    "/api/collections/{collection_id}/labels", summary="Label pages, or clear their labels"
)
def label_pages(
    request: Request,
    collection_id: str,
    ids: Annotated[list[RowId], Body()],
    writer: Annotated[str | None, Body()] = None,
) -> Response:
    with hold_collection(request, collection_id) as held:
        return AsciiJSONResponse({"labelled": set_labels(held.location, ids, writer)})


@router.post("/api/collections/{collection_id}/erase", summary="Erase pages irreversibly")
def erase_pages(
    request: Request, collection_id: str, ids: Annotated[list[RowId], Body(embed=True)]
) -> Response:
    with hold_collection(request, collection_id) as held:
        return AsciiJSONResponse({"removed": remove_pages_by_id(held.location, ids)})


@router.get("/api/collections/{collection_id}/{table}.csv", summary="Download a table")
def download_table(
    request: Request, collection_id: str, table: Literal["pages", "groups"]
) -> Response:
    with hold_collection(request, collection_id) as held:
        header, rows = (export_pages if table == "pages" else export_groups)(held.location)
    return build_csv_response(format_csv(header, rows), f"{table}.csv")
