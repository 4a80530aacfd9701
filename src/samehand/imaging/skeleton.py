"""Normalize stroke width and letter size: skeletonize a mask, then render the skeleton."""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

# The eight neighbours as (dy, dx), counter-clockwise from the right.
_NEIGHBOURS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))

STANDARD_SIZE_PX = 9.5
"""The normalized `Skeleton.size_px`, which gives an x-height of about 11 pixels."""
PEN_SIGMA_PX = 0.6
PEN_KERNEL_PX = (5, 5)
PEN_INTENSITY = 400
"""The sum of grey levels across a rendered stroke."""
MARGIN_PX = 8

SIZE_EXPONENTS = (0.5, 0.25, 0.25)
"""Of the band height, stroke height and stroke gap, in their weighted geometric mean."""
MAX_GAP_RATIO = 5
"""Gaps count if they are within this factor of the band height."""
HEIGHT_PERCENTILES = (20, 90)
# In stroke heights.
PROFILE_STRIP_WIDTH = 4
PROFILE_PADDING = 3
LAG_RANGE = 2
MIN_LAG_DIVISOR = 10
"""Lags below 1/10 of the stroke height measure single horizontal strokes, not the band."""
FFT_BLOCK_SIZE = 256
FFT_EXTRA_BLOCKS = 1.1


@dataclass(frozen=True, eq=False)
class Skeleton:
    """The one-pixel-wide centre line of a mask.

    Attributes:
        points: (n, 2) pixel positions (x, y) in row-major order, relative to `corner`.
        lengths_px: (n,) the arc length within each of those pixels.
        corner: (2,) the top-left corner (x, y) of the bounding box in the mask.
    """

    points: np.ndarray
    lengths_px: np.ndarray
    corner: np.ndarray

    @cached_property
    def size_px(self) -> float:
        """The letter size, about the x-height.

        The band height tracks rescaling best and is robust to broken strokes; the stroke height
        and the gaps between strokes reduce its variance between pages.
        """
        x, y = self.points.astype(np.int64).T
        height = _estimate_stroke_height_px(x, y)
        band = _estimate_band_height_px(self, height)
        gaps = np.diff(x)[np.diff(y) == 0]
        gaps = gaps[(gaps > max(1, band / MAX_GAP_RATIO)) & (gaps < MAX_GAP_RATIO * band)]
        gap = np.exp(np.log(gaps).mean()) if len(gaps) else band
        band_exponent, height_exponent, gap_exponent = SIZE_EXPONENTS
        return float(band**band_exponent * height**height_exponent * gap**gap_exponent)


@cache
def _build_deletion_tables() -> tuple[np.ndarray, np.ndarray]:
    """For both subiterations of Guo and Hall (1989), whether each neighbour code is deleted."""
    x = [(np.arange(256) >> bit & 1).astype(bool) for bit in (*range(8), 0)]
    crossings = sum((~x[i] & (x[i + 1] | x[i + 2])).astype(int) for i in (0, 2, 4, 6))
    neighbour_count = np.minimum(
        sum((x[i] | x[i + 1]).astype(int) for i in (0, 2, 4, 6)),
        sum((x[i + 1] | x[i + 2]).astype(int) for i in (0, 2, 4, 6)),
    )
    is_simple = (crossings == 1) & (neighbour_count >= 2) & (neighbour_count <= 3)
    return is_simple & ~((x[1] | x[2] | ~x[7]) & x[0]), is_simple & ~((x[5] | x[6] | ~x[3]) & x[4])


def skeletonize_mask(mask: np.ndarray) -> Skeleton:
    """Guo-Hall thinning of a non-empty `mask`. Only foreground pixels are visited."""
    padded = np.pad(mask.astype(bool, copy=False), 1)
    width = padded.shape[1]
    foreground = np.flatnonzero(padded)
    flat = padded.reshape(-1).view(np.uint8)
    offsets = [(dy + 1) * width + dx + 1 for dy, dx in _NEIGHBOURS]
    previous_count = -1
    while len(foreground) != previous_count:
        previous_count = len(foreground)
        for deletion_table in _build_deletion_tables():
            codes, corners = np.zeros(len(foreground), np.uint8), foreground - (width + 1)
            for offset in reversed(offsets):
                codes += codes
                codes += flat[offset:].take(corners)
            is_deleted = deletion_table.take(codes)
            flat[foreground[is_deleted]] = 0
            foreground = foreground[~is_deleted]
    straight = np.bitwise_count(codes & 0b01010101)
    diagonal = np.bitwise_count(codes & 0b10101010)
    lengths = np.clip((straight + np.sqrt(2) * diagonal) / 2, 1, np.sqrt(2))
    rows, columns = np.divmod(foreground, width)
    points = np.stack([columns, rows], axis=1).astype(np.float32) - 1
    corner = np.array([columns.min(), rows[0]], np.float32) - 1
    return Skeleton(points - corner, lengths.astype(np.float32), corner)


def _estimate_stroke_height_px(x: np.ndarray, y: np.ndarray) -> float:
    """The length-weighted geometric mean of component heights within `HEIGHT_PERCENTILES`."""
    image = np.zeros((y.max() + 1, x.max() + 1), np.uint8)
    image[y, x] = 1
    count, labels = cv2.connectedComponents(image)
    point_labels = labels[y, x]
    top, bottom = np.full(count, y.max()), np.zeros(count, y.dtype)
    np.minimum.at(top, point_labels, y)
    np.maximum.at(bottom, point_labels, y)
    heights = np.sort((bottom - top + 1)[point_labels])
    first, last = (len(x) * percentile // 100 for percentile in HEIGHT_PERCENTILES)
    return float(np.exp(np.log(heights[first : last + 1]).mean()))


def _estimate_band_height_px(skeleton: Skeleton, stroke_height_px: float) -> float:
    """The lag at which the autocorrelation of the row profiles of narrow strips halves."""
    x, y = skeleton.points.T
    columns = (x / (PROFILE_STRIP_WIDTH * stroke_height_px)).astype(np.int64)
    padded_height = y.max() + PROFILE_PADDING * stroke_height_px
    height = FFT_BLOCK_SIZE * int(padded_height / FFT_BLOCK_SIZE + FFT_EXTRA_BLOCKS)
    profiles = np.bincount(
        columns * height + y.astype(np.int64), skeleton.lengths_px, (columns.max() + 1) * height
    ).reshape(-1, height)
    autocorrelation = np.fft.irfft((np.abs(np.fft.rfft(profiles)) ** 2).sum(axis=0), height)
    min_lag = 1 + stroke_height_px / MIN_LAG_DIVISOR
    max_lag = min_lag + LAG_RANGE * stroke_height_px
    running_min = np.minimum.accumulate(autocorrelation[int(min_lag) : int(max_lag)])
    # Halfway to the minimum between text lines, which is shallow at a small line spacing.
    midpoint = (np.interp(min_lag, np.arange(height), autocorrelation) + running_min[-1]) / 2
    return float(int(min_lag) + np.interp(-midpoint, -running_min, np.arange(len(running_min))))


def render_skeleton(skeleton: Skeleton, scale: float) -> np.ndarray:
    """A light-on-dark uint8 image at constant stroke width, with its origin at `MARGIN_PX`."""
    points = skeleton.points * np.float32(scale) + MARGIN_PX
    corner = points.astype(np.int64)
    x, y = (points - corner).astype(np.float32).T
    width, height = corner.max(axis=0) + 1 + MARGIN_PX
    indices = corner[:, 1] * width + corner[:, 0]
    image = np.zeros(height * width, np.float32)
    weights = ((1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y)
    for offset, weight in zip((0, 1, width, width + 1), weights, strict=True):
        np.add.at(image, indices + offset, skeleton.lengths_px * weight)
    blurred = cv2.GaussianBlur(image.reshape(height, width), PEN_KERNEL_PX, PEN_SIGMA_PX)
    return cv2.convertScaleAbs(blurred, alpha=PEN_INTENSITY * scale)
