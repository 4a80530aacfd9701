"""Render one line of text straight, at a constant letter size and stroke width."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from samehand.imaging.skeleton import MARGIN_PX, STANDARD_SIZE_PX, Skeleton, render_skeleton

CENTRE_LINE_SIGMA_PX = 35
MAX_GAP_PX = 20
"""Wider gaps are shortened to this."""
_REWEIGHTING_COUNT = 3
_OVERSHOOT_PX = 4
"""Ink beyond the image is clamped this far outside it, where the pen's blur does not reach."""


def straighten_line(
    points: np.ndarray, lengths_px: np.ndarray, scale: float, height_px: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Render skeleton `points` with their local mean height on the middle row.

    Returns:
        The light-on-dark uint8 image, and each point's column and distance below the middle.
    """
    x, y = ((points - points.min(axis=0)) * scale).T
    columns, weights = x.astype(int), np.ones(len(points))
    for _ in range(_REWEIGHTING_COUNT):  # Discounts ascenders and descenders.
        total, count = (
            gaussian_filter1d(np.bincount(columns, values), CENTRE_LINE_SIGMA_PX, mode="constant")
            for values in (weights * y, weights)
        )
        offsets_px = y - total[columns] / count[columns]
        weights = 1 / (1 + (offsets_px / STANDARD_SIZE_PX) ** 2)
    rows = np.clip(offsets_px + height_px // 2, -_OVERSHOOT_PX, height_px + _OVERSHOOT_PX)
    skeleton = Skeleton(np.column_stack([x, rows]) / scale, lengths_px, np.zeros(2))
    image = np.pad(render_skeleton(skeleton, scale)[MARGIN_PX:], ((0, height_px), (0, 0)))
    is_kept = maximum_filter1d(image[:height_px].max(axis=0), MAX_GAP_PX) > 0
    kept_columns = np.maximum(np.cumsum(is_kept) - 1, 0)
    return image[:height_px, is_kept], kept_columns[columns + MARGIN_PX], offsets_px
