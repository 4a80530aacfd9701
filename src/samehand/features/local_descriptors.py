"""What a signature's centre line looks like around each of its keypoints."""

import cv2
import numpy as np

from samehand.features.centre_line import CentreLine, select_keypoints

POSITION, WIDTH, DESCRIPTOR = slice(0, 2), 2, slice(3, None)
"""The values of one keypoint."""
DIRECTION_COUNT = 8
CELL_PX = 4
_MARGIN_PX, _MARGIN_CELLS = 6, 12
_TENSOR_SIGMA_PX, _TENSOR_WINDOW_PX = 1.3, (5, 5)
_WIDTH_WINDOW_PX = (9, 9)
_MIN_WIDTH_DEVIATION = 0.02
_JUNCTION_GAIN, _WIDTH_GAIN, _COARSE_GAIN = 2, 3, 1.5
_FINE_BLUR, _COARSE_BLUR = ((5, 5), 0.9), ((9, 9), 1.8)
"""Gaussian kernel size and sigma, in cells."""
_FINE_OFFSETS = np.array([(0, 0), (2, 0), (-2, 0), (0, 2), (0, -2)])
_COARSE_OFFSETS = np.array([(5, 0), (-5, 0), (0, 5), (0, -5), (4, 4), (-4, 4), (4, -4), (-4, -4)])
"""(x, y) in cells, from a keypoint to where the blurred channels are sampled."""


def _draw_values(line: CentreLine, values: np.ndarray | float) -> tuple[np.ndarray, tuple]:
    """An image with `values` on the points of `line`, and the index of those points."""
    x, y = line.skeleton.points.astype(int).T + _MARGIN_PX
    image = np.zeros((y.max() + _MARGIN_PX + 1, x.max() + _MARGIN_PX + 1), np.float32)
    image[y, x] = values
    return image, (y, x)


def _compute_channels(line: CentreLine) -> np.ndarray:
    """(points, channels): directions, then junction strength, thickening and thinning."""
    image, index = _draw_values(line, 1)
    image = cv2.GaussianBlur(image, (0, 0), _TENSOR_SIGMA_PX)
    x, y = cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)
    sine, cosine, trace = (
        cv2.blur(product, _TENSOR_WINDOW_PX)[index]
        for product in (2 * x * y, x * x - y * y, x * x + y * y)
    )
    bin_angles = np.arange(DIRECTION_COUNT) * 2 * np.pi / DIRECTION_COUNT
    directions = np.cos(np.arctan2(sine, cosine)[:, None] - bin_angles).clip(0) ** 3
    junctions = _JUNCTION_GAIN * (1 - np.hypot(sine, cosine) / (trace + 1e-6)) ** 2
    widths = _WIDTH_GAIN * line.log_widths
    return np.column_stack([directions, junctions, widths.clip(0), (-widths).clip(0)])


def _sample_histograms(line: CentreLine, keypoints: np.ndarray) -> np.ndarray:
    channels = _compute_channels(line)
    cells = np.rint(line.skeleton.points / CELL_PX).astype(int) + _MARGIN_CELLS
    (width, height), count = cells.max(axis=0) + _MARGIN_CELLS, channels.shape[1]
    bins = (cells[:, 1:] * width + cells[:, :1]) * count + np.arange(count)
    grid = np.bincount(bins.ravel(), channels.ravel(), height * width * count).astype(np.float32)
    fine = cv2.GaussianBlur(grid.reshape(height, width, count), *_FINE_BLUR)
    coarse = _COARSE_GAIN * cv2.GaussianBlur(fine, *_COARSE_BLUR)
    samples = []
    for image, offsets in ((fine, _FINE_OFFSETS), (coarse, _COARSE_OFFSETS)):
        locations = cells[keypoints, None] + offsets
        samples.append(image[locations[..., 1], locations[..., 0]].reshape(len(keypoints), -1))
    histograms = np.sqrt(np.hstack(samples))
    return histograms / (np.linalg.norm(histograms, axis=1, keepdims=True) + 1e-6)


def describe_keypoints(line: CentreLine) -> np.ndarray:
    """(keypoints, values): x and y in radii, the standardized stroke width, then histograms."""
    keypoints = select_keypoints(line.skeleton.points)
    positions = line.skeleton.points[keypoints] - line.skeleton.points[keypoints].mean(axis=0)
    positions /= max(1, np.sqrt(2 * np.square(positions).mean()))
    totals, counts = (
        cv2.blur(image, _WIDTH_WINDOW_PX)[index][keypoints]
        for image, index in (_draw_values(line, values) for values in (line.log_widths, 1))
    )
    widths = totals / counts
    widths = (widths - widths.mean()) / (widths.std() + _MIN_WIDTH_DEVIATION)
    return np.column_stack([positions, widths, _sample_histograms(line, keypoints)])
