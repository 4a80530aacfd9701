"""Render text lines at a standard slant, height, letter width and stroke width."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from samehand.imaging.ink import Ink
from samehand.segmentation.gaps import estimate_slant
from samehand.segmentation.lines import MIN_LETTER_SIZE_PX, get_crop_offset

STRIP_HEIGHT_PX = 32
FRAME_WIDTH_PX = 4
"""The letter network gives one output for this many columns."""
MARGIN_PX = 8
MEAN_DEVIATION_PX = 3.8
"""The normalized mean distance of the skeleton from the centre line."""
STROKE_PITCH_PX = 5.5
"""The normalized distance between successive strokes, which gives three frames to a letter."""
STROKE_PITCH_RANGE_LETTERS = (0.25, 2.5)
SIZE_RANGE_LETTERS = (0.3, 1.5)
CENTRE_SIGMA_LETTERS = 4
CENTRE_ITERATIONS = 3
MIN_TREND_WIDTH_LETTERS = 8
PEN_INTENSITY = 220


@dataclass(frozen=True, eq=False)
class LineStrip:
    """One normalized line.

    Attributes:
        image: (`STRIP_HEIGHT_PX`, width) uint8, bright on the skeleton; whole frames wide.
        x, y: the strip coordinates of each ink pixel, in the order of `np.nonzero(line.mask)`.
            `y` is relative to the centre line.
    """

    image: np.ndarray
    x: np.ndarray
    y: np.ndarray


def render_strips(ink: Ink, lines: Sequence[Ink]) -> list[LineStrip]:
    """Normalize `lines`, which are crops of `ink`, by one slant and scale for all."""
    skeleton = ink.skeleton
    size_px = max(skeleton.size_px, MIN_LETTER_SIZE_PX)
    lengths_px = np.zeros(ink.mask.shape, np.float32)
    lengths_px[*(skeleton.points + skeleton.corner).astype(int).T[::-1]] = skeleton.lengths_px
    pixels, weights = [], []
    for line in lines:
        left, top = get_crop_offset(line, ink)
        rows, columns = np.nonzero(line.mask)
        weights.append(lengths_px[rows + top, columns + left])
        pixels.append((rows - _fit_centre_line(rows, columns, size_px), columns))
    points = [(y[w > 0], x[w > 0]) for (y, x), w in zip(pixels, weights, strict=True)]
    slant = estimate_slant([(y, x) for y, x in points if len(y)])
    deviation_px = np.abs(np.concatenate([y for y, _ in points])).mean()
    size_range_px = np.multiply(SIZE_RANGE_LETTERS, size_px)
    scale_y = MEAN_DEVIATION_PX / np.clip(deviation_px, *size_range_px)
    scale_x = STROKE_PITCH_PX / _estimate_stroke_pitch_px(points, size_px)
    strips = []
    for (y, columns), weight in zip(pixels, weights, strict=True):
        x = (columns + slant * y) * scale_x
        x, y = x - x.min() + MARGIN_PX, y * scale_y
        intensities = weight * PEN_INTENSITY * np.sqrt(scale_x * scale_y)
        strips.append(LineStrip(_splat_points(x, y, intensities), x, y))
    return strips


def _fit_centre_line(rows: np.ndarray, columns: np.ndarray, size_px: float) -> np.ndarray:
    """The centre's row at each pixel: a linear trend plus a robust moving average."""
    centre = np.full(len(rows), rows.mean())
    if np.ptp(columns) > MIN_TREND_WIDTH_LETTERS * size_px:
        offsets = columns - columns.mean()
        centre += offsets * (offsets @ rows) / (offsets @ offsets)
    bins = (columns / size_px).astype(int)
    for _ in range(CENTRE_ITERATIONS):
        residuals = rows - centre
        weights = 1 / (1 + np.square(residuals / size_px))
        sums = np.stack([np.bincount(bins, weights * residuals), np.bincount(bins, weights)])
        shifts, totals = gaussian_filter1d(sums, CENTRE_SIGMA_LETTERS, mode="constant")
        centre += np.interp(columns / size_px - 0.5, range(len(shifts)), shifts / totals.clip(1e-9))
    return centre


def _estimate_stroke_pitch_px(
    points: Sequence[tuple[np.ndarray, np.ndarray]], size_px: float
) -> float:
    """The geometric mean gap between row-major skeleton points (y, x) near the centre line."""
    gaps = np.concatenate([np.diff(x[np.abs(y) < size_px / 2]) for y, x in points]) / size_px
    gaps = gaps[(gaps > STROKE_PITCH_RANGE_LETTERS[0]) & (gaps < STROKE_PITCH_RANGE_LETTERS[1])]
    return float(size_px * np.exp(np.log(gaps).sum() / (len(gaps) + 1)))


def _splat_points(x: np.ndarray, y: np.ndarray, intensities: np.ndarray) -> np.ndarray:
    """Distribute each intensity bilinearly over four pixels."""
    width = -(-int(x.max() + MARGIN_PX) // FRAME_WIDTH_PX) * FRAME_WIDTH_PX
    y = y + STRIP_HEIGHT_PX / 2
    visible = (intensities > 0) & (y >= 0) & (y < STRIP_HEIGHT_PX - 1)
    (dx, columns), (dy, rows) = np.modf(x[visible]), np.modf(y[visible])
    indices = (rows * width + columns).astype(int)
    shares = np.stack([(1 - dx) * (1 - dy), dx * (1 - dy), (1 - dx) * dy, dx * dy])
    image = np.bincount(
        np.add.outer([0, 1, width, width + 1], indices).ravel(),
        (shares * intensities[visible]).ravel(),
        STRIP_HEIGHT_PX * width,
    )
    return image.clip(0, 255).astype(np.uint8).reshape(STRIP_HEIGHT_PX, width)
