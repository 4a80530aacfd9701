"""Divide a line's ink at candidate boundaries, splitting only components that span one."""

import cv2
import numpy as np

from samehand.imaging.ink import Ink
from samehand.segmentation.gaps import LineComponent

CORE_RADIUS_EXTENTS = 2 / 3


def cut_line(
    line: Ink,
    line_index: int,
    x: np.ndarray,
    y: np.ndarray,
    cuts: np.ndarray,
    min_part_extent: float,
) -> tuple[list[LineComponent], np.ndarray]:
    """Return the non-empty pieces between ascending `cuts`, and the interval index of each.

    The part of a component in one interval stays there if, near the centre line, it is
    `min_part_extent` wide or tall. A smaller part, such as an overhanging crossbar,
    joins the nearest part that stays, or the largest.

    Args:
        x, y: for each pixel of `np.nonzero(line.mask)`, in the units of `cuts`. `y` is relative to
            the centre line.
    """
    rows, columns = np.nonzero(line.mask)
    labels = cv2.connectedComponents(line.mask.astype(np.uint8))[1][rows, columns].astype(int)
    interval_count = len(cuts) + 1
    keys = labels * interval_count + np.searchsorted(cuts, x)
    areas = np.bincount(keys, minlength=(labels.max() + 1) * interval_count)
    is_core, extents = np.abs(y) < CORE_RADIUS_EXTENTS * min_part_extent, np.zeros(len(areas))
    for values in (x[is_core].astype(float), y[is_core].astype(float)):
        lows, highs = np.full(len(areas), np.inf), np.full(len(areas), -np.inf)
        np.minimum.at(lows, keys[is_core], values)
        np.maximum.at(highs, keys[is_core], values)
        extents = np.maximum(extents, highs - lows)
    is_kept = (extents >= min_part_extent).reshape(-1, interval_count)
    is_kept[range(len(is_kept)), areas.reshape(is_kept.shape).argmax(axis=1)] = True
    parts = np.flatnonzero(areas)
    components, intervals = np.divmod(parts, interval_count)
    distances = np.abs(np.arange(interval_count) - intervals[:, None])
    targets = np.zeros(len(areas), np.int16)
    targets[parts] = np.where(is_kept[components], distances, interval_count).argmin(axis=1)
    counts = np.bincount(targets[keys])
    groups = np.split(np.argsort(targets[keys], kind="stable"), counts.cumsum()[:-1])
    pieces = [LineComponent(line_index, rows[g], columns[g], x[g]) for g in groups if len(g)]
    return pieces, np.flatnonzero(counts)
