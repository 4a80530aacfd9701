"""Divide a page at wide horizontal gaps: into columns, and each line into phrases."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from samehand.imaging.ink import Ink
from samehand.segmentation.lines import crop_ink, get_crop_offset, segment_lines

MIN_PHRASE_GAP_LETTERS = 4
MIN_PHRASE_WIDTH_LETTERS = 8
MIN_GUTTER_LETTERS = 2
MAX_GUTTER_DENSITY = 0.15
"""Of the page's median ink density by x: a heading or a few strokes may cross a gutter."""
MIN_COLUMN_WIDTH_LETTERS = 12
MIN_COLUMN_HEIGHT_LETTERS = 5
"""More than one line, where every word space would be a gutter."""
MIN_COLUMN_FRACTION = 0.1
MAX_GUTTER_POINTS = 10_000
GUTTER_SLOPES = np.tan(np.radians([0, -1.5, 1.5, -3, 3, -5, 5]))


def label_phrases(ink: Ink) -> np.ndarray:
    """An image like `ink.mask` with each ink pixel's phrase number, from 1; 0 elsewhere."""
    labels, count, size_px = np.zeros(ink.mask.shape, np.int32), 0, ink.skeleton.size_px
    for line in (line for column in segment_columns(ink) for line in segment_lines(column)):
        left, top = get_crop_offset(line, ink)
        rows, columns = np.nonzero(line.mask)
        occupied, starts = np.flatnonzero(line.mask.any(axis=0)), [0]
        for start in occupied[1:][np.diff(occupied) > MIN_PHRASE_GAP_LETTERS * size_px]:
            widths = start - starts[-1], occupied[-1] - start
            if min(widths) > MIN_PHRASE_WIDTH_LETTERS * size_px:
                starts.append(start)
        labels[rows + top, columns + left] = count + np.searchsorted(starts, columns, "right")
        count += len(starts)
    return labels


def assign_columns(ink: Ink, points: np.ndarray) -> np.ndarray:
    """The index of the column or facing page, from the left, of (n, 2) `points` in the mask."""
    skeleton = ink.skeleton
    size_px = max(skeleton.size_px, 1.0)
    slope, gutters = _find_gutters((skeleton.points + skeleton.corner) / size_px)
    return np.searchsorted(gutters, (points[:, 0] - slope * points[:, 1]) / size_px)


def _find_gutters(points: np.ndarray) -> tuple[float, list[float]]:
    """The gutters' common slope, and `x - slope * y` of each. `points` are in letter sizes."""
    points = points[:: 1 + len(points) // MAX_GUTTER_POINTS]
    best: tuple[float, list[float]] = (0.0, [])
    best_width = 0.0
    for slope in GUTTER_SLOPES:
        x, y = points[:, 0] - slope * points[:, 1], points[:, 1]
        profile = np.bincount((2 * (x - x.min())).astype(int))
        is_gap = profile <= MAX_GUTTER_DENSITY * np.median(profile[profile > 0])
        runs = np.flatnonzero(np.diff(np.r_[0, is_gap, 0])).reshape(-1, 2) / 2 + x.min()
        gutters: list[float] = []
        width = 0.0
        for start, end in sorted(runs.tolist(), key=lambda run: run[0] - run[1]):
            if end - start < MIN_GUTTER_LETTERS:
                break
            edges = sorted([-np.inf, *gutters, (start + end) / 2, np.inf])
            if all(_is_column(x, y, (x >= a) & (x < b)) for a, b in pairwise(edges)):
                gutters, width = edges[1:-1], width + end - start
        if width > best_width + 1 or (width and not best_width):
            best, best_width = (float(slope), gutters), width
    return best


def _is_column(x: np.ndarray, y: np.ndarray, selected: np.ndarray) -> bool:
    if selected.mean() < MIN_COLUMN_FRACTION:
        return False
    width, height = (np.ptp(np.percentile(axis[selected], [5, 95])) for axis in (x, y))
    return bool(width >= MIN_COLUMN_WIDTH_LETTERS and height >= MIN_COLUMN_HEIGHT_LETTERS)


def segment_columns(ink: Ink) -> list[Ink]:
    """The columns or facing pages from left to right, each cropped; `[ink]` if there is one."""
    rows, columns = np.divmod(np.flatnonzero(ink.mask), ink.mask.shape[1])
    labels = assign_columns(ink, np.column_stack([columns, rows]))
    if not labels.any():
        return [ink]
    return [
        crop_ink(ink, rows[labels == label], columns[labels == label])
        for label in np.unique(labels)
    ]


def compute_page_box(inks: Sequence[Ink]) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of `inks`, in pixels of the displayed page."""
    points = np.hstack([_compute_page_coordinates(ink) for ink in inks])
    left, top = np.rint(points.min(axis=1)).clip(0).astype(int).tolist()
    right, bottom = (np.rint(points.max(axis=1)).astype(int) + 1).tolist()
    return left, top, right, bottom


def _compute_page_coordinates(ink: Ink) -> np.ndarray:
    rows, columns = np.divmod(np.flatnonzero(ink.mask), ink.mask.shape[1])
    return ink.to_page @ np.array([columns, rows, np.ones_like(rows)])


def format_boxes(boxes: Iterable[tuple[int, int, int, int]]) -> str:
    """Each box in the syntax of a region."""
    return " and ".join(",".join(map(str, box)) for box in boxes)
