"""Connected components of text lines in reading order, and the gaps between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from samehand.imaging.ink import Ink

SLANTS = sorted(np.arange(-0.6, 1.01, 0.1), key=abs)
GAP_CONTEXT = 6
"""A gap is measured between this many components on each side of it."""
EUCLIDEAN_GAP_WEIGHT = 0.5
"""The share of the Euclidean gap that counts where the projection gap is 0."""


@dataclass(frozen=True, eq=False)
class LineComponent:
    """A component or a group of them: pixel indices in its line's mask, and their deslanted `x`."""

    line: int
    rows: np.ndarray
    columns: np.ndarray
    x: np.ndarray

    @property
    def height_px(self) -> float:
        return float(np.ptp(self.rows) + 1)

    @property
    def extent_px(self) -> float:
        return max(self.height_px, float(np.ptp(self.x) + 1))

    @staticmethod
    def concatenate(parts: Sequence[LineComponent]) -> LineComponent:
        arrays = zip(*((part.rows, part.columns, part.x) for part in parts), strict=True)
        return LineComponent(parts[0].line, *map(np.concatenate, arrays))


def estimate_slant(pixels: Sequence[tuple[np.ndarray, np.ndarray]]) -> float:
    """The shear that makes `columns + slant * rows` most upright, from each line's pixels."""

    def compute_profile_energy(slant: float) -> float:
        deslanted = (columns + slant * rows for rows, columns in pixels)
        counts = (np.bincount((xs - xs.min() + 0.5).astype(int)) for xs in deslanted)
        return sum(float(np.square(count).sum()) for count in counts)

    return max(SLANTS, key=compute_profile_energy)


def extract_line_components(lines: Sequence[Ink], *, right_to_left: bool) -> list[LineComponent]:
    """Return the components sorted by line, then in reading direction."""
    pixels = [np.nonzero(line.mask) for line in lines]
    slant = estimate_slant(pixels)
    components = []
    for line_index, (line, (rows, columns)) in enumerate(zip(lines, pixels, strict=True)):
        labels = cv2.connectedComponents(line.mask.astype(np.uint8))[1][rows, columns].astype(int)
        x = (columns + slant * rows) * (-1 if right_to_left else 1)
        groups = np.split(np.argsort(labels), np.bincount(labels).cumsum()[1:-1])
        components += [
            LineComponent(line_index, rows[group], columns[group], x[group]) for group in groups
        ]
    return sorted(components, key=lambda component: (component.line, component.x.mean()))


def measure_gaps(components: Sequence[LineComponent]) -> np.ndarray:
    """Return the gap after each component in pixels: negative at an overlap, inf at a line end.

    Blend the gap in the vertical projection with the Euclidean gap, so
    that a crossbar or descender that overhangs the next word does not hide the space.
    """
    gaps = np.full(len(components), np.inf)
    for index in range(len(components) - 1):
        line = components[index].line
        if components[index + 1].line == line:
            before = [
                component
                for component in components[max(0, index - GAP_CONTEXT + 1) : index + 1]
                if component.line == line
            ]
            after = [
                component
                for component in components[index + 1 : index + 1 + GAP_CONTEXT]
                if component.line == line
            ]
            ends, starts = _get_side_profile(before, 1), _get_side_profile(after, -1)
            projection_gap = starts[:, 0].min() - ends[:, 0].max()
            euclidean_gap = np.linalg.norm(ends[:, None] - starts, axis=2).min()
            gaps[index] = (
                projection_gap
                + min(euclidean_gap, 2 * abs(projection_gap) + EUCLIDEAN_GAP_WEIGHT * euclidean_gap)
            ) / 2
    return gaps


def _get_side_profile(components: Sequence[LineComponent], side: int) -> np.ndarray:
    """(x, row) of the outermost pixel in each row; `side` is 1 for the end, -1 for the start."""
    rows = np.concatenate([component.rows for component in components])
    outermost = np.full(rows.max() + 1, -np.inf)
    np.maximum.at(outermost, rows, side * np.concatenate([component.x for component in components]))
    ink_rows = np.flatnonzero(np.isfinite(outermost))
    return np.column_stack([side * outermost[ink_rows], ink_rows])
