"""Pages spliced from real paragraphs in blocks of three lines or more, all redrawn with one pen."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from samehand.errors import Refusal
from samehand.imaging.ink import Ink
from samehand.imaging.skeleton import skeletonize_mask
from samehand.io.manifest import read_manifest
from samehand.io.source import Source
from samehand.methods.free_text.preprocessing import read_page_inks
from samehand.segmentation.lines import segment_lines
from training.datasets import get_manifest_path

MIN_LINES = 3
MAX_LINE_LENGTH_RATIO = 10
PEN_KERNEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (4, 4))
MARGIN_PX = 80
MULTI_WRITER_PATTERNS = ((0, 1), (0, 1, 0), (0, 1, 2))
"""The writer index of each block. In the second pattern writer 0 recurs, with another text."""
SINGLE_WRITER_PATTERNS = ((0, 0),)


@dataclass(frozen=True, eq=False)
class Splice:
    """A grey page, with the median y coordinate and the writer index of each line."""

    pixels: np.ndarray
    line_centres_px: np.ndarray
    writers: np.ndarray


@cache
def extract_lines(path: Path) -> list[np.ndarray]:
    """Each line's skeleton points as (x, y) on its page. Lines with few points are dropped."""
    try:
        ink = next(iter(read_page_inks(Source(path))))
    except Refusal:
        return []
    lines = []
    for line in segment_lines(Ink(ink.mask)):
        skeleton = skeletonize_mask(line.mask)
        lines.append(
            (skeleton.points + skeleton.corner + line.to_page[:, 2]) * compute_line_scale(ink)
        )
    max_point_count = max(map(len, lines))
    return [points for points in lines if len(points) > max_point_count / MAX_LINE_LENGTH_RATIO]


def compute_line_scale(ink: Ink) -> float:
    return min(1.0, float(np.hypot(*ink.to_page[0, :2])))


def splice_page(
    paragraphs: list[Path], pattern: tuple[int, ...], rng: np.random.Generator
) -> Splice:
    line_points, writers, top = [], [], MARGIN_PX
    for path, writer in zip(paragraphs, pattern, strict=True):
        lines = extract_lines(path)
        count = rng.integers(MIN_LINES, len(lines) + 1)
        block = lines[rng.integers(len(lines) - count + 1) :][:count]
        corner = np.vstack(block).min(axis=0)
        line_points += [points - corner + (MARGIN_PX, top) for points in block]
        writers += [writer] * count
        top = max(points[:, 1].max() for points in line_points)
    x, y = np.rint(np.vstack(line_points)).astype(int).T
    ink = np.zeros((y.max() + MARGIN_PX, x.max() + MARGIN_PX), np.uint8)
    ink[y, x] = 255
    line_centres_px = np.array([np.median(points[:, 1]) for points in line_points])
    return Splice(~cv2.dilate(ink, PEN_KERNEL), line_centres_px, np.array(writers))


def generate_splices(
    split: str, patterns: tuple[tuple[int, ...], ...], count: int
) -> Iterator[Splice]:
    """From `icdar2013`; a page is all in one language, which is English two times in three."""
    paragraphs: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for entry in read_manifest(get_manifest_path("icdar2013"), [split]):
        paragraphs[entry.writer, entry.text[:-1]].append(entry.path)
    writers = sorted({writer for writer, _ in paragraphs})
    rng = np.random.default_rng(len(patterns))
    page_count = 0
    while page_count < count:
        pattern = patterns[page_count % len(patterns)]
        language = rng.choice(["english", "english", "greek"])
        texts = [
            list(rng.permutation(paragraphs[writer, language]))
            for writer in rng.choice(writers, 3, replace=False)
        ]
        selected = [texts[writer].pop() for writer in pattern]
        if all(len(extract_lines(path)) >= MIN_LINES for path in selected):
            page_count += 1
            yield splice_page(selected, pattern, rng)


def _draw_lines(lines: list[np.ndarray], transform: complex = 1) -> np.ndarray:
    """A grey image of the skeleton points of `lines`, scaled and rotated by `transform`."""
    points = np.vstack(lines) @ (1, 1j) * transform
    x, y = (
        np.rint(axis - axis.min()).astype(int) + MARGIN_PX // 4
        for axis in (points.real, points.imag)
    )
    ink = np.zeros((y.max() + MARGIN_PX // 4, x.max() + MARGIN_PX // 4), np.uint8)
    ink[y, x] = 255
    return ~cv2.dilate(ink, PEN_KERNEL)


def join_images(images: list[np.ndarray], axis: int) -> np.ndarray:
    """Grey `images` one below (`axis` 0) or beside (1) another, padded with white."""
    size = max(image.shape[1 - axis] for image in images)
    padded = [
        np.pad(
            image, [(0, 0), (0, size - image.shape[1 - axis])][:: 1 - 2 * axis], constant_values=255
        )
        for image in images
    ]
    return np.pad(np.concatenate(padded, axis), MARGIN_PX, constant_values=255)


def _draw_paragraphs(split: str, count: int) -> Iterator[tuple[list[np.ndarray], ...]]:
    """The lines of three writers' first English paragraph, then of the first one's second."""
    entries = read_manifest(get_manifest_path("icdar2013"), [split])
    paths = {(entry.writer, entry.text): entry.path for entry in entries}
    writers, rng = sorted({writer for writer, _ in paths}), np.random.default_rng(0)
    while count:
        first, *others = rng.choice(writers, 3, replace=False)
        keys = [*((writer, "english1") for writer in (first, *others)), (first, "english2")]
        paragraphs = tuple(extract_lines(paths[key]) for key in keys)
        if min(map(len, paragraphs)) >= MIN_LINES:
            count -= 1
            yield paragraphs


def generate_spreads(split: str, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Two paragraphs side by side: by two writers, and by one."""
    for paragraphs in _draw_paragraphs(split, count):
        first, other, _, second = map(_draw_lines, paragraphs)
        gutter = np.full((1, MARGIN_PX), 255, np.uint8)
        yield join_images([second, gutter, other], 1), join_images([second, gutter, first], 1)


def generate_worksheets(split: str, count: int) -> Iterator[list[np.ndarray]]:
    """Three answers with one question line: by a writer, by a stranger, and by the writer again.

    Each has the question at its own scale and slope, above or below the answer.
    """
    rng = np.random.default_rng(0)
    for first, other, teacher, second in _draw_paragraphs(split, count):
        sheets = []
        for answer in (first, other, second):
            transform = rng.uniform(0.8, 1.15) * np.exp(1j * np.radians(rng.uniform(-2, 2)))
            parts = [_draw_lines(teacher[:1], transform), _draw_lines(answer)]
            sheets.append(join_images(parts[:: rng.choice([1, -1])], 0))
        yield sheets
