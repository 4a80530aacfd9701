"""Lines and words of a clean paragraph, for positioning synthetic marks.

Independent of `samehand.segmentation`, so that the benchmark's pages do not change with it.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

MIN_LINE_PITCH_PX = 45
MIN_WORD_GAP_PX = 18


@dataclass(frozen=True)
class Word:
    """`centre_y` and `height` describe the word's body, without most ascenders and descenders."""

    left: int
    right: int
    centre_y: float
    height: float
    ink_fraction: float


def estimate_stroke_width(ink: np.ndarray) -> float:
    """Twice the area over the perimeter, in pixels."""
    mask = (ink > 0.5).astype(np.uint8)
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return 2 * int(mask.sum()) / sum(cv2.arcLength(contour, True) for contour in contours)


def split_lines(ink: np.ndarray) -> list[np.ndarray]:
    """The (x, y) ink coordinates of each line, from the top. Components are never cut."""
    mask = (ink > 0.5).astype(np.uint8)
    _, labels, _, centroids = cv2.connectedComponentsWithStats(mask)
    points = cv2.findNonZero(mask).reshape(-1, 2)
    x, y = points.T
    offset = ink.shape[1] // 10

    def compute_profile(slope: float) -> np.ndarray:
        counts = np.bincount((y - slope * x + offset).astype(int))
        return gaussian_filter1d(np.pad(counts, (0, offset)).astype(float), 8)

    slope = max(np.linspace(-0.05, 0.05, 21), key=lambda s: (compute_profile(s) ** 2).sum())
    profile = compute_profile(slope)
    peaks = find_peaks(profile, distance=MIN_LINE_PITCH_PX, prominence=0.08 * profile.max())[0]
    component_rows = centroids[:, 1] - slope * centroids[:, 0] + offset
    line_indices = np.abs(component_rows[:, None] - peaks).argmin(axis=1)[labels[y, x]]
    return [points[line_indices == index] for index in np.unique(line_indices)]


def find_words(ink: np.ndarray) -> list[Word]:
    """Words in reading order."""
    lines = split_lines(ink)
    total_count = sum(map(len, lines))
    words = []
    for line in lines:
        line = line[np.argsort(line[:, 0], kind="stable")]
        for points in np.split(line, np.flatnonzero(np.diff(line[:, 0]) > MIN_WORD_GAP_PX) + 1):
            top, bottom = np.percentile(points[:, 1], [7, 93])
            left, right = int(points[0, 0]), int(points[-1, 0])
            words.append(
                Word(left, right, (top + bottom) / 2, bottom - top, len(points) / total_count)
            )
    return words


def crop_lines(lines: list[np.ndarray], width: int, margin_px: int = 20) -> np.ndarray:
    """An ink image of `width` columns that holds only `lines`."""
    x, y = np.concatenate(lines).T
    ink = np.zeros((np.ptp(y) + 2 * margin_px, width), np.float32)
    ink[y - y.min() + margin_px, x] = 1
    return ink
