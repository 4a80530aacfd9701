"""Directional element features of a character (Wang and Ding, section 2)."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

FRAME_PX = 64
SUB_BLOCKS = 32
"""The paper's N1: sub-blocks along each side."""
SUB_AREAS = 7
"""The paper's N2. A sub-area is 8 × 8 sub-blocks, and overlaps each neighbour by half."""
DIRECTIONS = ((0, 1), (1, 0), (-1, 1), (1, 1))
"""(dy, dx) of horizontal, vertical, rising and falling elements."""
FEATURE_COUNT = len(DIRECTIONS) * SUB_AREAS**2

# The frame extends this many standard deviations from the centroid. Unlike a bounding box, that is
# robust to one outlying dot.
_FRAME_RADIUS_STDS = 2.1
_BATCH_SIZE = 128


def extract_directional_elements(masks: Sequence[np.ndarray]) -> np.ndarray:
    """(masks, 196) float32, by direction, then row and column of the sub-area."""
    vectors = np.empty((len(masks), FEATURE_COUNT), np.float32)
    for start in range(0, len(masks), _BATCH_SIZE):
        frames = np.stack(
            [normalize_character(mask) for mask in masks[start : start + _BATCH_SIZE]]
        )
        blocks = count_sub_block_elements(extract_contour(frames)).reshape(-1, SUB_BLOCKS**2)
        vectors[start : start + _BATCH_SIZE] = (blocks @ _compute_sub_area_weights()).reshape(
            -1, FEATURE_COUNT
        )
    return vectors


def normalize_character(mask: np.ndarray) -> np.ndarray:
    """Gravity-centre linear normalisation of a mask that has ink, to a (64, 64) bool frame.

    The shorter axis is stretched only part of the way, so that a flat character stays flat.
    """
    ink = np.ascontiguousarray(mask, bool).view(np.uint8)
    left, top, width, height = cv2.boundingRect(ink)
    ink = ink[top : top + height, left : left + width]
    moments = cv2.moments(ink, binaryImage=True)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    radius = _FRAME_RADIUS_STDS * np.sqrt(
        np.array([moments["mu20"], moments["mu02"]]) / moments["m00"] + 1
    )
    frame_centre = (FRAME_PX - 1) / 2
    scale = frame_centre / np.sqrt(radius * radius.max())

    # Low-pass filter before sampling, and keep partly covered pixels, to preserve thin strokes.
    grey: np.ndarray = ink * np.uint8(255)
    kernel_size = np.ceil(1 / scale - 0.5).clip(1).astype(int) | 1
    if kernel_size.max() > 1:
        grey = cv2.blur(
            np.pad(grey, kernel_size.max()), tuple(kernel_size), borderType=cv2.BORDER_CONSTANT
        )
        centre += kernel_size.max()
    affine = np.column_stack([np.diag(scale), frame_centre - centre * scale])
    return cv2.warpAffine(grey, affine, (FRAME_PX, FRAME_PX)) > 127 / kernel_size.max()


def extract_contour(frames: np.ndarray) -> np.ndarray:
    """(frames, 64, 64) bool: the foreground pixels with a 4-connected background neighbour."""
    ink = np.pad(frames, ((0, 0), (1, 1), (1, 1)))
    return frames & ~(ink[:, :-2, 1:-1] & ink[:, 2:, 1:-1] & ink[:, 1:-1, :-2] & ink[:, 1:-1, 2:])


def count_sub_block_elements(contours: np.ndarray) -> np.ndarray:
    """(frames, 4, 32, 32) float32: each contour pixel counts its neighbours in each direction."""
    padded = np.pad(contours, ((0, 0), (1, 1), (1, 1))).view(np.uint8)

    def shift_contours(dy: int, dx: int) -> np.ndarray:
        return padded[:, 1 + dy : 1 + dy + FRAME_PX, 1 + dx : 1 + dx + FRAME_PX]

    elements = np.stack(
        [contours * (shift_contours(dy, dx) + shift_contours(-dy, -dx)) for dy, dx in DIRECTIONS],
        axis=1,
    )
    rows = elements[:, :, ::2] + elements[:, :, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]).astype(np.float32)


@cache
def _compute_sub_area_weights() -> np.ndarray:
    """(sub-blocks, sub-areas): rings weighted 1 at a sub-area's rim to 4 at its centre."""
    step = SUB_BLOCKS // (SUB_AREAS + 1)
    offsets = np.arange(SUB_BLOCKS)[:, None] - step * np.arange(SUB_AREAS)
    depth = np.minimum(offsets + 1, 2 * step - offsets).clip(0)
    rings = np.minimum(depth[:, None, :, None], depth[None, :, None, :])
    return rings.reshape(SUB_BLOCKS**2, SUB_AREAS**2).astype(np.float32)
