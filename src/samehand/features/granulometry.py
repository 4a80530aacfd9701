"""Granulometric features of a word (Zois and Anastassopoulos, section 3).

Opening with a line removes the ink where no line of that length and direction fits. The ink
lost at each length, direction and position describes the word's line segments.
"""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from samehand.imaging.form_lines import remove_frame
from samehand.imaging.skeleton import skeletonize_mask

# Frame, lengths and grid did as well on held-out writers as finer ones, with fewer values.
FRAME_PX = (40, 96)
STROKE_WIDTH_PX = 3
LENGTHS_PX = (7, 13)
GRID = (3, 6)
DIRECTIONS = ("horizontal", "vertical", "rising", "falling")
FEATURE_COUNT = len(DIRECTIONS) * (len(LENGTHS_PX) + 1) * GRID[0] * GRID[1]

_FRAME_SIZE_STDS = 4.2
"""Standard deviations of the ink that fill the frame's height, and its width."""
_MIN_ASPECT_RATIO = 1 / 12
"""Limits the vertical scaling of a single dash."""


def extract_granulometry(masks: Sequence[np.ndarray]) -> np.ndarray:
    """(masks, 216) float32: fractions of ink removed, square-rooted to stabilize variance."""
    rows, columns = (_compute_cell_weights(*sizes) for sizes in zip(GRID, FRAME_PX, strict=True))
    vectors = np.empty((len(masks), FEATURE_COUNT), np.float32)
    for vector, mask in zip(vectors, masks, strict=True):
        cells = (
            rows @ compute_pattern_spectrum(render_word(mask)).astype(np.float32) @ columns.T
        ).ravel()
        vector[:] = np.sqrt(cells / cells.sum())
    return vectors


def render_word(mask: np.ndarray) -> np.ndarray:
    """Render the skeleton at `STROKE_WIDTH_PX` as 0 and 1, so that the pen has no effect."""
    frame = np.array(FRAME_PX[::-1])
    points = skeletonize_mask(remove_frame(mask)).points
    stds = points.std(axis=0) + 1
    scale = frame / (_FRAME_SIZE_STDS * np.maximum(stds, _MIN_ASPECT_RATIO * stds.max()))
    # Supersample each skeleton pixel, so that upscaling leaves no gaps.
    sample_counts = np.ceil(scale / (STROKE_WIDTH_PX - 1)).astype(int)
    subpixel_offsets = (np.indices(sample_counts).reshape(2, -1).T + 0.5) / sample_counts - 0.5
    positions = ((points - points.mean(axis=0))[:, None] + subpixel_offsets).reshape(
        -1, 2
    ) * scale + frame / 2
    x, y = positions[((positions >= 0) & (positions < frame)).all(axis=1)].astype(int).T
    image = np.zeros(FRAME_PX, np.uint8)
    image[y, x] = 1
    return cv2.dilate(image, np.ones((STROKE_WIDTH_PX, STROKE_WIDTH_PX), np.uint8))


def compute_pattern_spectrum(word: np.ndarray) -> np.ndarray:
    """(directions, lengths + 1, height, width): what each opening removes, then the residual."""
    spectrum = np.empty((len(DIRECTIONS), len(LENGTHS_PX) + 1, *word.shape), np.uint8)
    for steps, lines in zip(spectrum, _build_structuring_elements(), strict=True):
        residual = word
        for step, line in zip(steps, lines, strict=False):
            opened = cv2.morphologyEx(residual, cv2.MORPH_OPEN, line, borderValue=0)
            step[:], residual = residual - opened, opened
        steps[-1] = residual
    return spectrum


@cache
def _build_structuring_elements() -> list[list[np.ndarray]]:
    """Structuring elements by direction and length."""
    diagonals = [np.eye(int(length / np.sqrt(2)) | 1, dtype=np.uint8) for length in LENGTHS_PX]
    return [
        [np.ones((1, length), np.uint8) for length in LENGTHS_PX],
        [np.ones((length, 1), np.uint8) for length in LENGTHS_PX],
        [diagonal[::-1].copy() for diagonal in diagonals],
        diagonals,
    ]


def _compute_cell_weights(cells: int, size_px: int) -> np.ndarray:
    """(cells, size_px) Gaussian weights, so that a stroke near a border moves smoothly."""
    cell_px = size_px / cells
    centres = (np.arange(cells) + 0.5) * cell_px - 0.5
    return np.exp(-2 * ((np.arange(size_px) - centres[:, None]) / cell_px) ** 2).astype(np.float32)
