"""The JSON API for collections: index, list, remove, search, group and hands.

A request names a collection only by choosing among those that `serve` was given. The screens,
which also reach the workspace's collections, are in `samehand.web.tasks`.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import Response

from samehand.collection.database import (
    Collection,
    MemoryCollection,
    open_collection,
    read_transaction,
)
from samehand.collection.grouping import GroupingResult, group
from samehand.collection.indexing import index
from samehand.collection.listing import remove_page_by_hash
from samehand.collection.pages import count_stored_pages, get_pages_by_id, iterate_pages
from samehand.collection.searching import search
from samehand.errors import UsageError
from samehand.report.collections import RENDERERS
from samehand.runtime.progress import use_progress_listener
from samehand.web.cases import Selections, combine_sources
from samehand.web.forms import InMemoryFormRoute
from samehand.web.jobs import EmitEvent, run_job, stream_job
from samehand.web.populations import BUNDLED_POPULATION, get_population
from samehand.web.responses import AsciiJSONResponse
from samehand.web.tasks.display import format_csv
from samehand.web.terms import WEB_TERMS
from samehand.web.uploads import read_sample_uploads, read_uploads
from samehand.workflows.hands import hands
from samehand.workflows.result import format_refusal

UNSAVED_COLLECTION = "Unsaved collection"
PAGES_PER_BATCH = 50

router = APIRouter(route_class=InMemoryFormRoute)
_MULTIPART: Any = Form(media_type="multipart/form-data")
type Job = Callable[[], Any]


class JobForm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    population: str = Field(
        BUNDLED_POPULATION, description="Or the name of one that `serve` was given."
    )
    report: bool = Field(
        False,
        description="Without it the answer is the command's result as JSON. With it, one "
        'JSON object a line: any `{"progress"}`, then `{"result", "summary", "problems", '
        '"report"}` with a whole HTML file, or an `{"error"}`.',
    )


class CollectionForm(JobForm):
    collection: str = Field(UNSAVED_COLLECTION, description="One of `/api/collections`.")


class IndexForm(CollectionForm):
    files: list[UploadFile]
    writer: str = Field("", description="The label for the new pages of these files.")
    relabel: bool = Field(False, description="Give `writer` to the pages held already, too.")


class SearchForm(CollectionForm):
    questioned: list[UploadFile] = Field(description="Several files count as one sample.")
    questioned_selections: Selections = []
    top: int = Field(10, ge=1, le=1000)


class GroupForm(CollectionForm):
    threshold: float | None = Field(None, description="A log10 ratio; higher makes surer groups.")


class HandsForm(JobForm):
    files: list[UploadFile] = Field(description="One document, in this order.")
    files_selections: Selections = []


class RemoveForm(BaseModel):
    collection: str = UNSAVED_COLLECTION
    sha256: str | None = Field(None, description="With `page`, as `/api/pages` gives them.")
    page: int | None = Field(None, ge=1, lt=2**63)
    id: int | None = Field(
        None,
        ge=0,
        lt=2**63,
        description="Instead of `sha256` and `page`, as `/api/pages` gives it. It identifies "
        "another page once the collection has been recreated, as the unsaved one is at each start.",
    )


def open_served_collections(files: Sequence[str]) -> dict[str, Collection]:
    """By name: each of `files`, created if missing, and last an in-memory collection."""
    for file in files:
        with open_collection(file, create=True):
            pass
    return {**{str(file): file for file in files}, UNSAVED_COLLECTION: MemoryCollection()}


def _get_collection(request: Request, name: str) -> Collection:
    if name not in request.app.state.collections:
        raise UsageError("request.unknown_collection", name=name)
    return request.app.state.collections[name]


@router.get("/api/collections", summary="List the collections")
def list_collections(request: Request) -> list[str]:
    return list(request.app.state.collections)


@router.get("/api/pages", summary=f"List up to {PAGES_PER_BATCH} pages of a collection")
def list_page_batch(
    request: Request,
    collection: str = UNSAVED_COLLECTION,
    first: Annotated[int, Query(ge=0, lt=2**63)] = 0,
) -> Response:
    with open_collection(_get_collection(request, collection)) as db, read_transaction(db):
        page_rows = [
            {
                **stored.to_dict(),
                "id": stored.id,
                "name": stored.name,
                "refusal": stored.refusal.reword(WEB_TERMS) if stored.refusal else None,
            }
            for stored in iterate_pages(db, first, PAGES_PER_BATCH)
        ]
        return AsciiJSONResponse(
            {"total": sum(count_stored_pages(db)), "step": PAGES_PER_BATCH, "pages": page_rows}
        )


@router.get("/api/unsaved", summary="Download the unsaved collection as a collection file")
def download_unsaved_collection(request: Request) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="collection.db"'}
    content = request.app.state.collections[UNSAVED_COLLECTION].to_bytes()
    return Response(content, headers=headers, media_type="application/vnd.sqlite3")


@router.post("/api/remove", summary="Erase one page from a collection")
def remove_page(request: Request, form: Annotated[RemoveForm, _MULTIPART]) -> dict[str, int]:
    collection = _get_collection(request, form.collection)
    if form.sha256 is not None and form.page is not None:
        return {"removed": remove_page_by_hash(collection, form.sha256, form.page)}
    if form.id is None or form.sha256 is not None or form.page is not None:
        raise UsageError("request.unidentified_page")
    with open_collection(collection) as db:
        matching_pages = get_pages_by_id(db, [form.id])
    return {
        "removed": sum(
            remove_page_by_hash(collection, page.sha256, page.page) for page in matching_pages
        )
    }


@router.post("/api/index", summary="Add pages to a collection")
async def index_files(request: Request, form: Annotated[IndexForm, _MULTIPART]) -> Response:
    collection, population = (
        _get_collection(request, form.collection),
        get_population(request, form.population),
    )
    return await _respond_with_job(
        form,
        lambda: index(
            collection,
            read_uploads(form.files),
            writer=form.writer,
            relabel=form.relabel,
            store_scans=not isinstance(collection, MemoryCollection),
            population=population,
        ),
    )


@router.post("/api/search", summary="Rank a collection against questioned writing")
async def search_pages(request: Request, form: Annotated[SearchForm, _MULTIPART]) -> Response:
    collection, population = (
        _get_collection(request, form.collection),
        get_population(request, form.population),
    )

    def run_search() -> Any:
        questioned = combine_sources(
            read_sample_uploads(form.questioned, form.questioned_selections), "questioned"
        )
        return search(collection, questioned, top=form.top, population=population)

    return await _respond_with_job(form, run_search)


@router.post("/api/group", summary="Sort a collection's pages by hand")
async def group_pages(request: Request, form: Annotated[GroupForm, _MULTIPART]) -> Response:
    collection, population = (
        _get_collection(request, form.collection),
        get_population(request, form.population),
    )
    job = partial(group, collection, threshold=form.threshold, population=population)
    return await _respond_with_job(form, job)


@router.post("/api/hands", summary="Find where the hand changes")
async def detect_writer_changes(
    request: Request, form: Annotated[HandsForm, _MULTIPART]
) -> Response:
    population = get_population(request, form.population)
    return await _respond_with_job(
        form,
        lambda: hands(
            read_sample_uploads(form.files, form.files_selections), population=population
        ),
    )


async def _respond_with_job(form: JobForm, job: Job) -> Response:
    if form.report:
        return stream_job(partial(_emit_job_report, job))
    return AsciiJSONResponse(await run_job(lambda: job().to_dict()))


def _emit_job_report(job: Job, emit_event: EmitEvent) -> None:
    with use_progress_listener(
        lambda task, done, total: emit_event(progress=task, done=done, total=total)
    ):
        result = job()
    emit_event(progress="Writing the report")
    table = {"csv": format_csv(*result.table())} if isinstance(result, GroupingResult) else {}
    report = RENDERERS[type(result)](result)
    problems = [problem.reword(WEB_TERMS) for problem in getattr(result, "problems", ())]
    reason = getattr(result, "reason", None)
    summary = format_refusal(reason, WEB_TERMS) if reason else result.summary
    emit_event(result=result.to_dict(), summary=summary, problems=problems, report=report, **table)
