"""Hinge features: the directions of two legs along a contour from one point.

After Bulacu and Schomaker (2007), but computed on the skeleton, for invariance to stroke width.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from samehand.imaging.skeleton import Skeleton

STEP = 0.0875
"""The sampling interval along a contour, in multiples of `size_px`."""
LEGS = (2, 4, 8)
"""Leg lengths, in steps."""
DIRECTIONS = 20
BINS = len(LEGS) * DIRECTIONS**2


@dataclass(frozen=True, eq=False)
class Hinges:
    """(n, 2) positions in skeleton coordinates, and (n, legs) histogram bins."""

    points: np.ndarray
    bins: np.ndarray


def find_hinges(skeleton: Skeleton, size_px: float) -> Hinges:
    """Sample every contour of `skeleton` at equal arc lengths."""
    x, y = skeleton.points.astype(np.int64).T
    image = np.zeros((y.max() + 1, x.max() + 1), np.uint8)
    image[y, x] = 1
    contours = cv2.findContours(image, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    # Close each contour with its first point, and concatenate all into one path.
    path = np.concatenate(
        [part for contour in contours for part in (contour, contour[:1])]
    ).reshape(-1, 2)
    ends = np.cumsum([len(contour) + 1 for contour in contours])
    arc_lengths = np.r_[0, np.cumsum(np.hypot(*np.diff(path, axis=0).T))]
    starts, stops = arc_lengths[np.r_[0, ends[:-1]]], arc_lengths[ends - 1]
    is_long = stops - starts > size_px / 2
    starts, lengths = starts[is_long], (stops - starts)[is_long]
    counts = np.rint(lengths / (STEP * size_px)).astype(np.int32)
    count, contour_starts = (
        counts.repeat(counts),
        (np.cumsum(counts, dtype=np.int32) - counts).repeat(counts),
    )
    sample_indices = np.arange(len(count), dtype=np.int32) - contour_starts
    sample_lengths = starts.repeat(counts) + sample_indices * (lengths / counts).repeat(counts)
    samples = np.interp(sample_lengths, arc_lengths, path[:, 0] + 1j * path[:, 1]).astype(
        np.complex64
    )
    bins = []
    for index, steps in enumerate(LEGS):
        leg_ends = contour_starts + (sample_indices + steps) % count
        angles = np.angle(samples[leg_ends] - samples) * np.float32(DIRECTIONS / (2 * np.pi))
        outgoing = np.rint(angles).astype(np.int32) % DIRECTIONS
        incoming = np.empty_like(outgoing)
        incoming[leg_ends] = outgoing
        bins.append((index * DIRECTIONS + incoming) * DIRECTIONS + outgoing)
    return Hinges(np.stack([samples.real, samples.imag], axis=1), np.stack(bins, axis=1))
