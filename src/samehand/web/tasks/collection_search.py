"""Searching a collection, and opening a hit as a case."""

import secrets
from collections import deque
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Body, Form, Request, UploadFile
from pydantic import BaseModel, Field
from starlette.responses import Response

from samehand.calibration.search_verdict import CANDIDATE
from samehand.collection.database import open_collection
from samehand.collection.listing import require_pages
from samehand.collection.pages import get_pages_by_writer
from samehand.collection.search_result import Match
from samehand.collection.searching import search
from samehand.diagnostics.phrases import format_count
from samehand.errors import UsageError
from samehand.io.source import Source
from samehand.report.collections import RENDERERS
from samehand.web.cases import combine_sources
from samehand.web.casework.opening import create_case
from samehand.web.forms import InMemoryFormRoute
from samehand.web.items import serialize_item
from samehand.web.populations import BUNDLED_POPULATION, get_population
from samehand.web.responses import AsciiJSONResponse
from samehand.web.tasks.collection_access import hold_collection
from samehand.web.tasks.collection_pages import RowId, describe_page, start_collection_job
from samehand.web.tasks.display import prepare_display
from samehand.web.uploads import read_sample_uploads

MAX_CASE_PAGES = 12
"""Of one writer or group. More pages would hardly change the ratio."""

router = APIRouter(route_class=InMemoryFormRoute)


class _HeldSearch(NamedTuple):
    id: str
    questioned: Sequence[Source]
    population: str
    searched: int


_searches: deque[_HeldSearch] = deque(maxlen=4)
"""The latest searches' questioned writing, from which a reloaded page can still open a case."""


class SearchForm(BaseModel):
    questioned: list[UploadFile] = Field(description="Several files count as one sample.")
    questioned_selections: list[str] = []
    top: int = Field(10, ge=1, le=1000)
    population: str = BUNDLED_POPULATION


@router.post("/api/collections/{collection_id}/search", summary="Start a search")
def start_search(
    request: Request,
    collection_id: str,
    form: Annotated[SearchForm, Form(media_type="multipart/form-data")],
) -> Response:
    sources = read_sample_uploads(form.questioned, form.questioned_selections)

    def run_search() -> dict[str, Any]:
        questioned = combine_sources(sources, "questioned")
        population = get_population(request, form.population)
        with hold_collection(request, collection_id) as held:
            result = search(held.location, questioned, top=form.top, population=population)
            report = RENDERERS[type(result)](result)
        held_search = _HeldSearch(secrets.token_hex(12), sources, form.population, result.searched)
        _searches.append(held_search)
        return prepare_display(
            {
                "search_id": held_search.id,
                "questioned": [source.name for source in sources],
                "summary": result.reason or result.summary,
                "explanation": result.explanation,
                "is_candidate": result.verdict == CANDIDATE,
                "warnings": result.warnings,
                "matches": [_describe_match(match) for match in result.matches],
                "writers": [_describe_match(match) for match in result.writers],
                "report": report,
            }
        )

    return start_collection_job(request, collection_id, "search", "Searching", run_search)


def _describe_match(match: Match) -> dict[str, Any]:
    return describe_page(match.stored) | {
        "log10_lr": match.log10_lr,
        "log10_lr_after_search": match.log10_lr_after_search,
        "page_count": match.pages,
        "reason": match.reason,
    }


@router.post("/api/collections/{collection_id}/search/case", summary="Open a hit as a case")
def open_hit(
    request: Request,
    collection_id: str,
    search_id: Annotated[str, Body()],
    page_id: Annotated[RowId, Body()],
    whole_writer: Annotated[bool, Body(description="Use every page with its label.")] = False,
) -> Response:
    held_search = next((each for each in list(_searches) if each.id == search_id), None)
    if held_search is None:
        raise UsageError("classes.stored.unknown_search")
    with hold_collection(request, collection_id) as held:
        with open_collection(held.location) as db:
            (hit,) = pages = require_pages(db, [page_id])
            if whole_writer and hit.writer:
                pages = get_pages_by_writer(db, hit.writer, hit.manifest)
        known = [held.open_page(page.id).source for page in pages[:MAX_CASE_PAGES]]
    searched = format_count(held_search.searched, "page")
    item = create_case(
        request,
        {"Questioned writing": held_search.questioned},
        {hit.writer or hit.name: known},
        population=held_search.population,
        notes=f"The known writing was picked out of {searched} by a search of “{held.title}”."
        + format_truncation_note(len(pages)),
    )
    return AsciiJSONResponse(serialize_item(item))


def format_truncation_note(page_count: int) -> str:
    note = f" Only the first {MAX_CASE_PAGES} of its {page_count:,} pages are used."
    return note if page_count > MAX_CASE_PAGES else ""
