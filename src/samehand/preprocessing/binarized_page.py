"""Resample a page to the working size, deskew it, remove its ruling and binarize it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from samehand.imaging.binarization import binarize_adaptive, normalize_background
from samehand.imaging.components import ConnectedComponents, label_components
from samehand.imaging.geometry import make_scale_transform, make_square_kernel, resize_image
from samehand.preprocessing.layout import Layout, deskew_image
from samehand.preprocessing.ruling import BACKGROUND_KERNEL_LETTERS, remove_ruling_lines

WORKING_SIZE_PX = 27
"""At this letter size, loops stay open and thin strokes stay connected."""
MAX_UNSCALED_SIZE_PX = 60
MAX_UNSCALED_PIXELS = 2_500_000
"""Within both limits, letters above the working size are not downscaled."""
MAX_UPSCALED_PIXELS = 7_000_000
MAX_PIXELS = 16_000_000
"""These bound time and memory where texture or small print sets the letter size."""
MAX_SCALE = 4
MIN_SIZE_PX = 8
PINHOLE_BLUR = (3, 3), 0.55
"""Gaussian kernel size and sigma, in pixels."""
RULING_ATTENUATION = 3
"""A pixel is ruling if line removal divided its darkness by more than this."""


@dataclass(frozen=True, eq=False)
class BinarizedPage:
    """A page at the working size.

    Attributes:
        components: the connected components of the foreground, without ruled lines.
        peak_darkness: the maximum darkness of each component.
        darkness: uint8, without the ruling.
        ruled_darkness: uint8, with the ruling.
        noise_floor: the upper bound of the darkness of background noise.
        size_px: the letter size in these pixels.
        to_page: (3, 3) transform from these pixels to those of the input.
        nuisance: uint8, the `NuisanceClass` of each pixel that was removed; None on a clean page.
        nuisance_share: of the inked cells, before the removal; 0 on a clean page.
    """

    components: ConnectedComponents
    peak_darkness: np.ndarray
    darkness: np.ndarray
    ruled_darkness: np.ndarray
    noise_floor: int
    size_px: float
    to_page: np.ndarray
    nuisance: np.ndarray | None = None
    nuisance_share: float = 0.0

    @property
    def scale(self) -> float:
        """Working pixels per input pixel."""
        return float(1 / np.hypot(*self.to_page[0, :2]))

    def compute_ruling_mask(self) -> np.ndarray:
        """A bool mask of the lines that were removed."""
        is_removed = self.darkness < self.ruled_darkness // RULING_ATTENUATION
        is_ruling = (self.ruled_darkness > self.noise_floor) & is_removed
        if self.nuisance is None:
            return is_ruling
        return is_ruling & (cv2.dilate(self.nuisance, make_square_kernel(5)) == 0)

    @cached_property
    def _nuisance_areas(self) -> np.ndarray:
        if self.nuisance is None:
            return np.zeros(256, int)
        return np.bincount(self.nuisance[self.nuisance > 0], minlength=256)

    def count_nuisance_pixels(self, *classes: int) -> int:
        """The area that was removed as any `NuisanceClass` in `classes`."""
        return int(self._nuisance_areas[list(classes)].sum())

    def compute_nuisance_mask(self, *classes: int) -> np.ndarray:
        """A bool mask of the pixels that were removed as any `NuisanceClass` in `classes`."""
        if self.nuisance is None:
            return np.zeros(self.darkness.shape, bool)
        table = np.isin(np.arange(256), classes).view(np.uint8)
        return cv2.LUT(self.nuisance, table).view(bool)


def compute_working_scale(size_px: float, pixel_count: int) -> float:
    """Quantized to powers of sqrt(2), so that noise in `size_px` seldom changes it."""
    scale = 2 ** (round(2 * np.log2(WORKING_SIZE_PX / size_px)) / 2)
    if scale < 1 and size_px <= MAX_UNSCALED_SIZE_PX and pixel_count <= MAX_UNSCALED_PIXELS:
        return 1.0
    max_scale = max(
        np.sqrt(MAX_UPSCALED_PIXELS / pixel_count), min(1, np.sqrt(MAX_PIXELS / pixel_count))
    )
    return float(min(scale, MAX_SCALE, max_scale))


def binarize_page(grey: np.ndarray, layout: Layout) -> BinarizedPage:
    left, top, right, bottom = layout.box
    grey = grey[top:bottom, left:right]
    scale = compute_working_scale(layout.size_px, grey.size)
    size_px = max(layout.size_px * scale, MIN_SIZE_PX)
    ruled, noise_floor = normalize_background(
        resize_image(grey, scale), BACKGROUND_KERNEL_LETTERS * size_px
    )
    ruled, to_deskewed = deskew_image(ruled, layout.skew_degrees, layout.vertical_skew_degrees)
    darkness, noise_floor = remove_ruling_lines(ruled, noise_floor, size_px)
    if scale <= 1:
        # Closes the pinholes of pencil and dithering, which thinning would turn into loops.
        darkness = cv2.GaussianBlur(darkness, *PINHOLE_BLUR)
    components = label_components(binarize_adaptive(darkness, noise_floor, size_px))
    to_page = np.linalg.inv(to_deskewed @ make_scale_transform(scale, left, top))
    peak = components.reduce_max(components.sample_image(darkness))
    return BinarizedPage(components, peak, darkness, ruled, noise_floor, size_px, to_page)
