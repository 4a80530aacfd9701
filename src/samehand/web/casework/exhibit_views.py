"""The routes that show a case's exhibits: as scanned, and as the case's method reads them."""

from base64 import b64decode
from dataclasses import replace
from typing import Any

import numpy as np
from fastapi import APIRouter, Request
from starlette.responses import Response

from samehand.cases.records import Exhibit, Settings
from samehand.cases.sources import build_exhibit_source, get_exhibit_method, get_exhibit_text
from samehand.errors import Refusal, UsageError
from samehand.io.pages import Page, expand_source
from samehand.io.source import Source, get_page_regions
from samehand.methods.protocol import Method
from samehand.report.data_uris import encode_image_uri
from samehand.segmentation.phrases import compute_page_box
from samehand.segmentation.text import tokenize_text
from samehand.segmentation.units import read_segmentations
from samehand.visualization.page_view import PageView, render_page_view
from samehand.web.casework.opening import hold_case
from samehand.web.forms import InMemoryFormRoute
from samehand.web.jobs import run_job
from samehand.web.responses import AsciiJSONResponse
from samehand.web.terms import WEB_TERMS
from samehand.web.viewing import (
    MAX_SIDE_PX,
    PageScan,
    build_page_preview,
    build_page_scan,
    read_page,
)

THUMBNAIL_SIDE_PX = 320
WORD_MARGIN_PX = 3

router = APIRouter(
    prefix="/api/cases/{case_id}/exhibits/{exhibit_id}", route_class=InMemoryFormRoute
)


def _read_file(request: Request, case_id: str, exhibit_id: str) -> Source:
    with hold_case(request, case_id) as case_file:
        return case_file.read_file(case_file.read_record(Exhibit, exhibit_id))


def _read_selection(
    request: Request, case_id: str, exhibit_id: str
) -> tuple[Source, Exhibit, Settings]:
    with hold_case(request, case_id) as case_file:
        exhibit = case_file.read_record(Exhibit, exhibit_id)
        return case_file.read_source(exhibit), exhibit, case_file.read_record(Settings, "settings")


@router.get("/scan", summary="Show one page of an exhibit as it was scanned")
async def show_scan(request: Request, case_id: str, exhibit_id: str, page: int = 1) -> PageScan:
    return await run_job(lambda: build_page_scan(_read_file(request, case_id, exhibit_id), page))


@router.get("/thumbnail", summary="Get one page of an exhibit as a small JPEG")
async def get_thumbnail(request: Request, case_id: str, exhibit_id: str, page: int = 1) -> Response:
    def encode_thumbnail() -> bytes:
        pixels = read_page(_read_file(request, case_id, exhibit_id), page).pixels
        return b64decode(encode_image_uri(pixels, THUMBNAIL_SIDE_PX).partition(",")[2])

    return Response(await run_job(encode_thumbnail), media_type="image/jpeg")


@router.get("/status", summary="Read an exhibit ahead of its comparison, and say if it is usable")
async def get_status(request: Request, case_id: str, exhibit_id: str) -> Response:
    def read_exhibit() -> dict[str, Any]:
        file, exhibit, settings = _read_selection(request, case_id, exhibit_id)
        sample = request.app.state.sample_cache.read_sample(
            build_exhibit_source(file, exhibit, settings), get_exhibit_method(exhibit, settings)
        )
        return {"reason": sample.refusal and sample.refusal.reword(WEB_TERMS)}

    return AsciiJSONResponse(await run_job(read_exhibit))


@router.get("/ink", summary="Show the ink used on one page of an exhibit, and its word cuts")
async def show_ink(request: Request, case_id: str, exhibit_id: str, page: int = 1) -> Response:
    """As `/api/inspect`, with the automatic cut in `words`, and the transcription in `tokens`."""

    def build_preview() -> dict[str, Any]:
        file, exhibit, settings = _read_selection(request, case_id, exhibit_id)
        method, text = get_exhibit_method(exhibit, settings), get_exhibit_text(exhibit, settings)
        source, decoded = build_exhibit_source(file, exhibit, settings), read_page(file, page)
        tokens = [token.unit for token in tokenize_text(text or "") if token.unit]
        is_mended = isinstance(source.picture, tuple)
        view = _render_view(source, decoded, method)
        preview = build_page_preview(file, decoded, method, view).model_dump(exclude={"scan"})
        words = _find_words(source, page, tokens) if text and not is_mended else []
        return {**preview, "tokens": tokens, "words": words}

    return AsciiJSONResponse(await run_job(build_preview))


def _render_view(source: Source, page: Page, method: Method) -> PageView:
    """The view of one file, or the views of its mended words on `page` in one image."""
    members = expand_source(source)
    members = [each for each in members if get_page_regions(each, page.number)] or members[:1]
    view = render_page_view(members[0], page, method, MAX_SIDE_PX)
    for member in members[1:]:
        other = render_page_view(member, page, method, MAX_SIDE_PX)
        view = PageView(np.minimum(view.image, other.image), view.reason or other.reason)
    return view


def _find_words(file: Source, page_number: int, tokens: list[str]) -> list[dict[str, Any]]:
    """The automatic cut. Where it does not match the text, `tokens` label its pieces in order."""
    try:
        _, segmentation = next(read_segmentations(replace(file, pages=(page_number,))))
    except Refusal, StopIteration, UsageError:
        return []
    words = []
    for index, ink in enumerate((*segmentation.units, *segmentation.uncertain_units)):
        box = np.add(compute_page_box([ink]), np.array([-1, -1, 1, 1]) * WORD_MARGIN_PX).clip(0)
        edges = dict(zip(("left", "top", "right", "bottom"), box.tolist(), strict=True))
        text = ink.unit or next(iter(tokens[index:]), None)
        words += [{**edges, "page": page_number, "text": text}] if text else []
    return words
