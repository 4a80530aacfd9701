"""One page of a file, as it was scanned and with the ink that would be used."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, Field

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.io.pages import Page, count_pages, read_pages
from samehand.io.source import Source
from samehand.methods.protocol import Method
from samehand.methods.registry import DEFAULT_METHOD, get_method
from samehand.report.data_uris import encode_image_uri
from samehand.visualization.page_view import PageView, get_css_legend, render_page_view
from samehand.web.forms import InMemoryFormRoute
from samehand.web.jobs import run_job
from samehand.web.terms import WEB_TERMS
from samehand.web.uploads import SELECTION, read_upload

MAX_SIDE_PX = 1600
MAX_SCAN_SIDE_PX = 4800
"""An A4 page at 400 dpi, so that zooming shows single strokes."""

router = APIRouter(route_class=InMemoryFormRoute)


class ScanForm(BaseModel):
    file: UploadFile
    page: int = Field(1, description="From 1.")


class PageForm(BaseModel):
    file: UploadFile
    selection: str = Field("{}", description=SELECTION)
    method: str = DEFAULT_METHOD
    page: int | None = Field(None, description="From 1. By default the first that is selected.")


class LegendEntry(BaseModel):
    label: str
    colour: str


class PageScan(BaseModel):
    page: int
    pages: int = Field(description="How many the file has.")
    width: int = Field(description="In the pixels that regions are given in.")
    height: int
    scan: str = Field(description="The page as a `data:` address.")


class PagePreview(PageScan):
    ink: str = Field(description="The same, with the ink used and left out in colours.")
    legend: list[LegendEntry]
    reason: str | None = Field(description="Why nothing on this page can be used.")
    reason_code: str | None
    notes: list[str]


@router.post("/api/scan", summary="Show one page as it was scanned")
async def show_scan(form: Annotated[ScanForm, Form(media_type="multipart/form-data")]) -> PageScan:
    return await run_job(lambda: build_page_scan(read_upload(form.file), form.page))


@router.post("/api/inspect", summary="Show the ink used on one page")
async def inspect_page(
    form: Annotated[PageForm, Form(media_type="multipart/form-data")],
) -> PagePreview:
    def build_preview() -> PagePreview:
        file, method = read_upload(form.file, form.selection), get_method(form.method)
        page = read_page(file, form.page)
        view = render_page_view(file, page, method, MAX_SIDE_PX)
        return build_page_preview(file, page, method, view)

    return await run_job(build_preview)


def read_page(file: Source, page_number: int | None = None) -> Page:
    """One page of `file`, selected or not; by default the first that is used."""
    if page_number is None:
        region_pages = [region.page or 1 for region in file.regions]
        page_number = min(set(file.pages) & set(region_pages) or file.pages or region_pages or [1])
    return next(read_pages(replace(file, pages=(page_number,))))


def build_page_scan(file: Source, page_number: int) -> PageScan:
    """Ignores the selection of `file`, so that a wrong one never hides the page."""
    file = replace(file, pages=(), regions=())
    return _describe_page(file, read_page(file, page_number), MAX_SCAN_SIDE_PX)


def build_page_preview(file: Source, page: Page, method: Method, view: PageView) -> PagePreview:
    is_excluded = file.pages and page.number not in file.pages
    reason = Diagnostic("request.page_not_selected") if is_excluded else view.reason
    return PagePreview(
        **dict(_describe_page(file, page, MAX_SIDE_PX)),
        ink=encode_image_uri(view.image, max(view.image.shape)),
        legend=[
            LegendEntry(label=label, colour=colour) for label, colour in get_css_legend(method)
        ],
        reason=reason.reword(WEB_TERMS) if reason else None,
        reason_code=reason.code if reason else None,
        notes=[note.reword(WEB_TERMS) for note in view.notes],
    )


def _describe_page(file: Source, page: Page, longest_side_px: int) -> PageScan:
    height, width = page.pixels.shape[:2]
    return PageScan(
        page=page.number,
        pages=count_pages(replace(file, pages=())),
        width=round(width / page.scale),
        height=round(height / page.scale),
        scan=encode_image_uri(page.pixels, longest_side_px),
    )
