"""The faded background and the alpha blend of the page overlays."""

import cv2
import numpy as np

from samehand.imaging.binarization import convert_to_grey, is_light_on_dark
from samehand.imaging.geometry import resize_image

BACKGROUND_CONTRAST = 0.25
BACKGROUND_BLACK_LEVEL = 191
OPAQUE_COVERAGE = 190
"""Of 255. Below full coverage, so that thin strokes keep their colour after resampling."""


def render_faded_page(pixels: np.ndarray, scale: float) -> np.ndarray:
    """`pixels` resized by `scale`, as low-contrast dark-on-light RGB."""
    grey = resize_image(convert_to_grey(pixels), scale)
    if is_light_on_dark(grey):
        grey = cv2.bitwise_not(grey)
    faded = cv2.convertScaleAbs(grey, alpha=BACKGROUND_CONTRAST, beta=BACKGROUND_BLACK_LEVEL)
    return cv2.cvtColor(faded, cv2.COLOR_GRAY2RGB)


def blend_mask(
    image: np.ndarray, mask: np.ndarray, to_image: np.ndarray, colour: tuple[int, ...]
) -> None:
    """Blend `colour` into `image` in place, under the uint8 `mask` warped by `to_image` (2, 3)."""
    coverage = cv2.warpAffine(mask, to_image, image.shape[1::-1])
    indices = np.nonzero(coverage)
    alpha = np.minimum(coverage[indices] / OPAQUE_COVERAGE, 1)[:, None]
    image[indices] = image[indices] * (1 - alpha) + np.array(colour) * alpha
