"""Detect components whose hue differs from the dominant ink's, such as a teacher's corrections."""

import cv2
import numpy as np

from samehand.imaging.components import compute_weighted_quantile
from samehand.imaging.geometry import make_square_kernel
from samehand.preprocessing.binarized_page import BinarizedPage

MIN_HUE_DISTANCE = 0.28
"""Blue is about 0.5 from black; one pen varies by 0.15 within a photograph."""
MIN_DISTANCE_TO_SPREAD_RATIO = 5
SPREAD_QUANTILE = 0.4
MIN_BACKGROUND_LEVEL = 40
MIN_ABSORPTION = 0.25
"""Lower bound of the mean absorption by which hue is normalized."""
PEAK_CAP_QUANTILE = 0.3
"""Peaks are capped, or a black dot that touches a pale letter would be its only core."""
MIN_CORE_TO_PEAK_RATIO = 0.6
SAMPLE_PIXELS = 40_000
MIN_WHOLE_COMPONENT_FRACTION = 0.6
MIN_PARTIAL_COMPONENT_FRACTION = 0.25
"""Outlier fractions above which a whole component, or only its outlier pixels, are another ink."""
EPSILON = 1e-6


def _compute_absorption(
    pixels: np.ndarray, x: np.ndarray, y: np.ndarray, size_px: float
) -> np.ndarray:
    """(n, 3): one minus the RGB value at (`x`, `y`) over that of the local background."""
    stride = max(1, round(size_px / 2))
    background = cv2.dilate(np.ascontiguousarray(pixels[::stride, ::stride]), make_square_kernel(3))
    divisor = np.maximum(background[y // stride, x // stride], MIN_BACKGROUND_LEVEL)
    return 1 - pixels[y, x] / divisor.astype(np.float32)


def detect_other_ink(
    pixels: np.ndarray, binarized: BinarizedPage, selected: np.ndarray
) -> np.ndarray:
    """For each component pixel, whether its hue is an outlier among the `selected` components.

    `pixels` is RGB, dark on light. Hue is averaged over cells, because JPEG subsamples chroma.
    """
    components = binarized.components
    is_selected = selected[components.label]
    peak = np.minimum(
        binarized.peak_darkness, np.quantile(binarized.peak_darkness[selected], PEAK_CAP_QUANTILE)
    )
    darkness = components.sample_image(binarized.darkness)
    is_core = is_selected & (darkness > MIN_CORE_TO_PEAK_RATIO * peak[components.label])
    sample = np.flatnonzero(is_core)
    sample = sample[:: max(1, len(sample) // SAMPLE_PIXELS)]
    sample_x, sample_y = components.x[sample], components.y[sample]
    to_pixels = binarized.to_page
    points = to_pixels[:2, :2] @ np.stack([sample_x, sample_y]) + to_pixels[:2, 2:]
    x, y = np.clip(points.round().astype(int).T, 0, np.array(pixels.shape[1::-1]) - 1).T
    red, green, blue = _compute_absorption(pixels, x, y, binarized.size_px / binarized.scale).T

    rows, columns = (max(1, int(side / binarized.size_px * 2)) for side in components.shape)
    cell = sample_y * rows // components.shape[0] * columns
    cell += sample_x * columns // components.shape[1]
    channels = (red - green, blue - green, (red + green + blue) / 3, None)
    sums = np.dstack([np.bincount(cell, c, rows * columns).reshape(rows, -1) for c in channels])
    blurred = cv2.blur(sums, (3, 3))
    absorption = np.maximum(blurred[..., 2:3], MIN_ABSORPTION * blurred[..., 3:] + EPSILON)
    hue = blurred[..., :2] / absorption
    has_ink = sums[..., 3] > 0
    weights = sums[..., 3][has_ink]
    median_hue = [compute_weighted_quantile(values, weights, 0.5) for values in hue[has_ink].T]
    distance = np.linalg.norm(hue - median_hue, axis=2) * (blurred[..., 3] > EPSILON)
    spread = compute_weighted_quantile(distance[has_ink], weights, SPREAD_QUANTILE)
    threshold = max(MIN_HUE_DISTANCE, MIN_DISTANCE_TO_SPREAD_RATIO * spread)
    is_outlier = components.sample_image(distance > threshold)

    # A component has one ink, unless a stroke of the other ink crosses it.
    fraction = components.reduce_mean(is_outlier)[components.label]
    is_crossing = is_outlier & (fraction > MIN_PARTIAL_COMPONENT_FRACTION)
    return is_selected & ((fraction > MIN_WHOLE_COMPONENT_FRACTION) | is_crossing)
