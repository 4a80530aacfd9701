"""Read files into frames. The latest stay in memory, so a second query decodes no page."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError, Refusal
from samehand.imaging.ink import Ink
from samehand.imaging.orientation import apply_orientation, undo_orientation
from samehand.io.pages import Page, compute_file_sha256, read_pages
from samehand.io.source import Region, Source, check_regions, get_page_regions, get_source_name
from samehand.methods.free_text.preprocessing import preprocess_page
from samehand.preprocessing.unit_ink import extract_unit_ink
from samehand.runtime.parallel import map_in_parallel
from samehand.runtime.progress import track_progress
from samehand.spotting.frames import PageFrames, compute_frames

MAX_CACHE_BYTES = 128 * 2**20
"""About 130 full pages."""
MAX_UNIT_SIDE_PX = 640
"""An image up to this size may be one word or character, which page cleaning refuses."""
MIN_GRID_LINES = 5
MAX_GAP_DENSITY = 0.2
MIN_GAP_SHARE = 0.15
"""A grid has this share of gaps along both axes, each under that share of the mean density."""


@dataclass(frozen=True, eq=False)
class SpottingPage:
    """Attributes:
    number: within its file, counted from 1.
    size_px: the displayed page's (width, height).
    frames: None if the page has no usable handwriting.
    refusal: why `frames` is None.
    """

    number: int
    size_px: tuple[int, int]
    frames: PageFrames | None
    refusal: Diagnostic | None = None


class _PageCache:
    """The pages of the most recently used files, by content and selection."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[list[SpottingPage], int]] = OrderedDict()
        self._lock = threading.Lock()

    def get_pages(self, key: Hashable) -> list[SpottingPage] | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def store_pages(self, key: Hashable, pages: list[SpottingPage]) -> None:
        size_bytes = sum(page.frames.size_bytes for page in pages if page.frames)
        with self._lock:
            self._entries[key] = pages, size_bytes
            while sum(size for _, size in self._entries.values()) > MAX_CACHE_BYTES:
                self._entries.popitem(last=False)


_cache = _PageCache()


def read_files(
    files: Sequence[Source], *, single_writer: bool = False
) -> list[list[SpottingPage] | FileError]:
    """The selected pages of each single file, or its error.

    With `single_writer`, passages by a second writer are left out, as in a comparison.
    """
    results: dict[int, list[SpottingPage] | FileError] = {}
    missing: dict[int, Hashable] = {}
    for index, file in enumerate(files):
        check_regions(file)
        try:
            selection = tuple(file.pages), tuple(file.regions), single_writer
            key = _compute_sha256(file), get_source_name(file), selection
        except FileError as error:
            results[index] = error
            continue
        if (pages := _cache.get_pages(key)) is None:
            missing[index] = key
        else:
            results[index] = pages
    read_file = partial(_read_file, single_writer=single_writer)
    outcomes = map_in_parallel(read_file, [files[index] for index in missing])
    for index, outcome in zip(
        missing, track_progress(outcomes, "Reading files", len(missing)), strict=True
    ):
        if isinstance(outcome, Diagnostic):
            results[index] = FileError(outcome)
        else:
            results[index] = outcome
            _cache.store_pages(missing[index], outcome)
    return [results[index] for index in range(len(files))]


def _compute_sha256(file: Source) -> str:
    if isinstance(file.picture, str | PathLike):
        return compute_file_sha256(file.picture)
    if isinstance(file.picture, bytes):
        return hashlib.sha256(file.picture).hexdigest()
    return next(read_pages(replace(file, pages=()))).sha256


def _read_file(file: Source, single_writer: bool) -> list[SpottingPage] | Diagnostic:
    pages = []
    try:
        for page in track_progress(read_pages(file), "Reading pages"):
            regions = get_page_regions(file, page.number)
            if regions or not file.regions:
                ink, refusal = _extract_ink(page, regions, single_writer)
                height, width = (round(side / page.scale) for side in page.pixels.shape[:2])
                frames = compute_frames(ink) if ink else None
                pages.append(SpottingPage(page.number, (width, height), frames, refusal))
    except FileError as error:
        return error.diagnostic
    return pages


def _extract_ink(
    page: Page, regions: Sequence[Region], single_writer: bool
) -> tuple[Ink | None, Diagnostic | None]:
    result = preprocess_page(page, regions, single_writer=single_writer)
    if result.handwriting is None and not regions and max(page.pixels.shape) <= MAX_UNIT_SIDE_PX:
        with suppress(Refusal):
            return extract_unit_ink(page), None
    return result.ink and _keep_grid_upright(result.ink), result.refusal


def _keep_grid_upright(ink: Ink) -> Ink:
    """Revert an uncertain quarter turn of characters in a grid, which form lines either way."""
    if not (ink.uncertain_orientation or 0) % 2:
        return ink
    for axis in (0, 1):
        profile = np.trim_zeros(ink.mask.sum(axis=axis))
        is_gap = profile < MAX_GAP_DENSITY * profile.mean()
        if np.count_nonzero(np.diff(is_gap)) < 2 * MIN_GRID_LINES or is_gap.mean() < MIN_GAP_SHARE:
            return ink
    mask = apply_orientation(ink.mask, ink.uncertain_orientation or 0)
    to_displayed = undo_orientation(mask, ink.uncertain_orientation or 0)[1]
    to_page = ink.to_page @ np.linalg.inv(to_displayed)
    return replace(ink, mask=np.ascontiguousarray(mask), to_page=to_page)
