"""Resampling, structuring elements, and the corresponding affine transforms."""

import cv2
import numpy as np


def make_square_kernel(side_px: float) -> np.ndarray:
    """A structuring element with an odd side of at least 3, so that its anchor is centred."""
    side = max(3, int(side_px) | 1)
    return np.ones((side, side), np.uint8)


def resize_image(image: np.ndarray, scale: float) -> np.ndarray:
    """Resample so that the pixel centre x maps to (x + 0.5) * scale - 0.5."""
    # Halving has a fast path in OpenCV; `INTER_AREA` at other scales is ten times slower.
    while scale <= 0.5 and min(image.shape[:2]) >= 2:
        height, width = image.shape[0] // 2, image.shape[1] // 2
        image = cv2.resize(
            image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA
        )
        scale *= 2
    if scale == 1 or min(image.shape[:2]) * scale < 1:
        return image
    interpolation = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_LINEAR
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=interpolation)


def resize_to_match(image: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """`image` resized bilinearly to the shape of `reference`."""
    return cv2.resize(image, reference.shape[1::-1], interpolation=cv2.INTER_LINEAR)


def make_scale_transform(scale: float, left: float = 0, top: float = 0) -> np.ndarray:
    """The (3, 3) transform of cropping at (`left`, `top`) and then calling `resize_image`."""
    shift = (scale - 1) / 2
    return np.array(
        [[scale, 0, shift - left * scale], [0, scale, shift - top * scale], [0, 0, 1]], float
    )
