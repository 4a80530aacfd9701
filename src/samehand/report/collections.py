"""The reports of `index`, `search`, `group` and `hands`, each of which shows the writing."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

import cv2
import numpy as np

from samehand.calibration.verbal_scale import format_verbal_support
from samehand.collection import grouping
from samehand.collection.database import Collection, open_collection
from samehand.collection.grouping import GroupingResult
from samehand.collection.indexing import IndexingResult
from samehand.collection.pages import (
    StoredPage,
    get_pages_by_id,
    load_packed_ink,
    unpack_stored_ink,
)
from samehand.collection.search_result import SearchResult
from samehand.methods.free_text.method import METHOD
from samehand.report.data_uris import encode_mask_uri
from samehand.report.templating import render_template
from samehand.report.terms import REPORT_TERMS
from samehand.report.versions import collect_versions
from samehand.workflows import hands
from samehand.workflows.hands import HandsResult

# A report stays under about 15 MB, whatever the size of the collection.
MAX_IMAGES = 240
MAX_IMAGES_PER_GROUP = 6
MAX_SINGLETON_IMAGES = 30
THUMBNAIL_WIDTH_PX = 640
EXCERPT_WIDTH_PX = 900
SEGMENT_WIDTH_PX = 1100
PAGE_SIDE_PX = 1200
# Penalizes an excerpt for the ink on its first and last rows, where it would cut a text line.
EXCERPT_EDGE_PENALTY = 0.15
MAX_LIST_ITEMS = 500
EXCERPT_ASPECT_RATIO = 0.3
"""Height over width: the first three or four lines of a page."""
# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
WRITER_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


def render_indexing(run: IndexingResult) -> str:
    with open_collection(run.collection) as db:
        pages = get_pages_by_id(db, run.added[:MAX_IMAGES])
    images = _encode_excerpts(run.collection, pages, THUMBNAIL_WIDTH_PX)
    return _render_page("index.html", run=run, pages=pages, images=images, max_items=MAX_LIST_ITEMS)


def render_search(search: SearchResult) -> str:
    inks = search.questioned.inks[:MAX_IMAGES_PER_GROUP]
    pages = [match.stored for match in (*search.matches, *search.writers)][:MAX_IMAGES]
    return _render_page(
        "search.html",
        search=search,
        questioned=[(ink, encode_mask_uri(ink.mask, PAGE_SIDE_PX)) for ink in inks],
        excerpt=_encode_excerpt(inks[0].mask, EXCERPT_WIDTH_PX) if inks else None,
        images=_encode_excerpts(search.collection, pages, EXCERPT_WIDTH_PX),
    )


def render_grouping(result: GroupingResult) -> str:
    members = result.members()
    clusters = [rows for rows in members if len(rows) > 1]
    singletons = [rows[0] for rows in members[len(clusters) :]]
    displayed_rows = [row for rows in clusters for row in rows[:MAX_IMAGES_PER_GROUP]][:MAX_IMAGES]
    pages = [result.pages[row] for row in (*displayed_rows, *singletons[:MAX_SINGLETON_IMAGES])]
    return _render_page(
        "group.html",
        result=result,
        clusters=clusters,
        singletons=singletons,
        images=_encode_excerpts(result.collection, pages, EXCERPT_WIDTH_PX),
        caution=grouping.format_caution(REPORT_TERMS),
        max_items=MAX_LIST_ITEMS,
    )


def render_hands(result: HandsResult) -> str:
    """Pages with a change of writer are shown in full, and take priority for `MAX_IMAGES`."""
    segments = result.segments
    change_pages = {segment.page for segment in result.changes}
    rows = sorted(range(len(segments)), key=lambda row: segments[row].page not in change_pages)
    images = {
        row: _encode_segment(result.inks[row].mask, is_uncropped=segments[row].page in change_pages)
        for row in rows[:MAX_IMAGES]
    }
    return _render_page(
        "hands.html",
        result=result,
        pages=[
            list(rows) for _, rows in groupby(range(len(segments)), lambda row: segments[row].page)
        ],
        images=images,
        colours=WRITER_COLOURS,
        caution=hands.format_caution(REPORT_TERMS),
    )


def _render_page(template: str, **context: object) -> str:
    context["format_verbal_support"] = format_verbal_support
    return render_template(f"collection_{template}", versions=collect_versions(METHOD), **context)


def _encode_excerpts(
    collection: Collection, pages: Iterable[StoredPage], width_px: int
) -> dict[int, str]:
    """Data URIs by page id. A page that has since been removed has none."""
    with open_collection(collection) as db:
        inks = ((page.id, load_packed_ink(db, page.id)) for page in dict.fromkeys(pages))
        return {
            page_id: _encode_excerpt(unpack_stored_ink(ink).mask, width_px)
            for page_id, ink in inks
            if ink
        }


def _encode_excerpt(mask: np.ndarray, width_px: int) -> str:
    """The window of rows with the most ink, which avoids a date or a heading at the top."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    mask = mask[top : top + height, left : left + width]
    rows = min(height, round(EXCERPT_ASPECT_RATIO * width) + 1)
    profile = np.count_nonzero(mask, axis=1)
    cumulative_ink = np.r_[0, profile.cumsum()]
    edge_ink = profile[: height - rows + 1] + profile[rows - 1 :]
    first_row = int(
        (
            cumulative_ink[rows:] - cumulative_ink[:-rows] - EXCERPT_EDGE_PENALTY * rows * edge_ink
        ).argmax()
    )
    return encode_mask_uri(mask[first_row : first_row + rows], width_px)


def _encode_segment(mask: np.ndarray, *, is_uncropped: bool) -> str:
    """A segment at the width of its page, so that all of one page keep one scale."""
    rows = np.flatnonzero(mask.any(axis=1))
    band = mask[rows[0] : rows[-1] + 1]
    if not is_uncropped:
        return _encode_excerpt(band, SEGMENT_WIDTH_PX)
    return encode_mask_uri(
        band, max(SEGMENT_WIDTH_PX, SEGMENT_WIDTH_PX * len(band) // band.shape[1]), trim=False
    )


RENDERERS: dict[type, Callable[[Any], str]] = {
    IndexingResult: render_indexing,
    SearchResult: render_search,
    GroupingResult: render_grouping,
    HandsResult: render_hands,
}
