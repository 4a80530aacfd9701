"""Rings and box corners that are too exact for a hand, and the branches of a skeleton."""

from dataclasses import dataclass

import cv2
import numpy as np

from samehand.imaging.components import label_components
from samehand.imaging.geometry import make_square_kernel
from samehand.imaging.skeleton import skeletonize_mask

MIN_ARC_PX = 45
RING_RADIUS_RANGE_PX = (35, 800)
RING_TOLERANCES_PX = (4, 2.5, 1.2)
MIN_RING_COVERAGE = 0.7
"""Of the part of the circle that lies in the image, which must be at least half of it."""
SECTOR_COUNT = 180
MIN_SIDE_PX = (100, 50)
"""The horizontal and the vertical side of a corner, each within one row or column of pixels."""


@dataclass(frozen=True, eq=False)
class Branches:
    """Bool images of a skeleton: its `junctions`, and its `segments` between them."""

    junctions: np.ndarray
    segments: np.ndarray


def dilate_mask(mask: np.ndarray, side_px: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), make_square_kernel(side_px)) > 0


def split_branches(ink: np.ndarray) -> Branches:
    skeleton, image = skeletonize_mask(ink), np.zeros(ink.shape, np.uint8)
    x, y = (skeleton.points + skeleton.corner).astype(int).T
    image[y, x] = 1
    junctions = (image > 0) & (cv2.boxFilter(image, -1, (3, 3), normalize=False) > 3)
    return Branches(junctions, (image > 0) & ~dilate_mask(junctions, 3))


def find_exact_shapes(segments: np.ndarray) -> np.ndarray:
    """The pixels of `segments` that lie on a circle, or on both sides of an axis-aligned corner."""
    components = label_components(segments.view(np.uint8))
    points, label = components.x + 1j * components.y, components.label
    is_exact = np.zeros(len(points), bool)
    for arc in np.flatnonzero(components.area >= MIN_ARC_PX):
        is_exact |= _fit_ring(points, label == arc, segments.shape)
    on_sides = []
    for along, min_side_px in zip((components.y, components.x), MIN_SIDE_PX, strict=True):
        _, run, lengths = np.unique(label << 16 | along, return_inverse=True, return_counts=True)
        on_sides.append(lengths[run] >= min_side_px)
    is_corner = np.logical_and(*(components.reduce_max(side) for side in on_sides))
    is_exact |= is_corner[label] & np.logical_or(*on_sides)
    shapes = np.zeros_like(segments)
    shapes[components.y[is_exact], components.x[is_exact]] = True
    return shapes


def _fit_ring(points: np.ndarray, inliers: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Which `points` lie on the ring that continues the arc `inliers`; none if there is no ring."""
    for tolerance_px in RING_TOLERANCES_PX:
        arc = points[inliers]
        design = np.column_stack([2 * arc.real, 2 * arc.imag, np.ones(len(arc))])
        centre = complex(*np.linalg.lstsq(design, np.abs(arc) ** 2)[0][:2])
        radius = np.abs(arc - centre).mean()
        inliers = np.abs(np.abs(points - centre) - radius) < tolerance_px
        if not RING_RADIUS_RANGE_PX[0] < radius < RING_RADIUS_RANGE_PX[1] or inliers.sum() < radius:
            return np.zeros_like(inliers)
    circle = centre + radius * np.exp(2j * np.pi * np.arange(SECTOR_COUNT) / SECTOR_COUNT)
    x, y = circle.real, circle.imag
    visible_count = np.sum((x >= 0) & (x < shape[1]) & (y >= 0) & (y < shape[0]))
    sectors = np.unique(np.angle(points[inliers] - centre) * SECTOR_COUNT // (2 * np.pi))
    return inliers & (len(sectors) >= MIN_RING_COVERAGE * max(visible_count, SECTOR_COUNT // 2))
