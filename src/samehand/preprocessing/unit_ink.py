"""Extract the ink of an image of one character, word or signature."""

import cv2
import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal
from samehand.imaging.binarization import (
    binarize_adaptive,
    convert_to_grey,
    is_light_on_dark,
    normalize_background,
)
from samehand.imaging.components import compute_weighted_quantile, label_components
from samehand.imaging.geometry import make_scale_transform, resize_image
from samehand.imaging.ink import Ink
from samehand.io.pages import Page
from samehand.preprocessing.cell_classification import (
    PRINT,
)
from samehand.preprocessing.cleaning import format_page_title
from samehand.preprocessing.forms.geometry import dilate_mask
from samehand.preprocessing.forms.removal import MAX_AMBIGUOUS_FRACTION, detect_form
from samehand.preprocessing.forms.small_writing import classify_mask

UNIT_SIDE_PX = 256
"""Smaller images are upscaled by an integer factor to about this size before binarization."""
MAX_UNIT_SIDE_PX = 1600
MIN_PRINT_PROBABILITY = 0.75
"""Calibration words and signatures stay under 0.35; 90% of typed words exceed this."""
MIN_PRINT_CELLS = 14
BACKGROUND_KERNELS_PER_SIDE = 5
PINHOLE_BLUR = (3, 3), 0.6
"""Gaussian kernel size and sigma, in pixels."""
MIN_SIZE_PX = 24
INPUT_SIZE_PX = 10
"""The letter size assumed before upscaling."""
MIN_DARKNESS_RATIO = 0.3
"""A component's peak over that of the dominant ink."""
MIN_PEAK_TO_NOISE_RATIO = 1.5
MIN_AREA_PX = 6
MIN_INPUT_AREA_PX = 1.5
"""Minimum component areas, after and before upscaling."""
EDGE_SIGMAS_PX = (1.5, 5)
MAX_SHADOW_DETAIL = 0.15
"""A difference of Gaussians over the peak darkness. A sharp edge gives at least 0.25."""


def binarize_unit(pixels: np.ndarray) -> tuple[np.ndarray, float]:
    """The uncropped bool mask of one unit, and its scale relative to `pixels`.

    There is no deskewing and no line removal: a unit may be one straight stroke.
    """
    _, darkness, noise_floor, scale = _compute_darkness(pixels)
    return _threshold_darkness(darkness, noise_floor, scale), scale


def _compute_darkness(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, int, float]:
    """Dark-on-light `pixels`, their rescaled darkness, its noise floor, and its scale."""
    grey = convert_to_grey(pixels)
    side = max(grey.shape)
    scale = (
        max(1.0, round(UNIT_SIDE_PX / side))
        if side <= MAX_UNIT_SIDE_PX
        else MAX_UNIT_SIDE_PX / side
    )
    if is_light_on_dark(grey):
        pixels, grey = cv2.bitwise_not(pixels), cv2.bitwise_not(grey)
    grey = resize_image(grey, scale)
    darkness, noise_floor = normalize_background(
        grey, max(grey.shape) / BACKGROUND_KERNELS_PER_SIDE
    )
    return pixels, cv2.GaussianBlur(darkness, *PINHOLE_BLUR), noise_floor, scale


def _threshold_darkness(darkness: np.ndarray, noise_floor: int, scale: float) -> np.ndarray:
    size_px = max(MIN_SIZE_PX, INPUT_SIZE_PX * scale)
    components = label_components(binarize_adaptive(darkness, noise_floor, size_px))
    if not components.count:
        return np.zeros(darkness.shape, bool)
    peak = components.reduce_max(components.sample_image(darkness))
    ink_darkness = compute_weighted_quantile(peak, components.area * peak**2, 0.5)
    min_peak = max(MIN_DARKNESS_RATIO * ink_darkness, MIN_PEAK_TO_NOISE_RATIO * noise_floor)
    min_area = max(MIN_AREA_PX, MIN_INPUT_AREA_PX * scale**2)
    return components.draw_mask((peak > min_peak) & (components.area >= min_area)) > 0


def _find_shadows(darkness: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The components of `mask` that touch the border and have no sharp edge.

    Background normalization takes a shadow for ink where the border cuts it to a narrow wedge.
    """
    components = label_components(mask.view(np.uint8))
    (height, width), x, y = mask.shape, components.x, components.y
    on_border = (x == 0) | (y == 0) | (x == width - 1) | (y == height - 1)
    if not on_border.any():
        return np.zeros_like(mask)
    detail = cv2.absdiff(*(cv2.GaussianBlur(darkness, (0, 0), s) for s in EDGE_SIGMAS_PX))
    peak_detail, peak = (
        components.reduce_max(components.sample_image(image)) for image in (detail, darkness)
    )
    is_soft = peak_detail < MAX_SHADOW_DETAIL * peak
    return components.draw_mask(is_soft & (components.reduce_max(on_border) > 0)) > 0


def _is_print(mask: np.ndarray) -> bool:
    predictions = classify_mask(mask)
    ink_cells = predictions.coverage.sum()
    print_cells = (predictions.coverage * predictions.classes[..., PRINT]).sum()
    return bool(ink_cells >= MIN_PRINT_CELLS and print_cells > MIN_PRINT_PROBABILITY * ink_cells)


def extract_unit_ink(page: Page, *, may_be_on_form: bool = False) -> Ink:
    """The ink of one character, word or signature. Refuses a blank or printed `page`.

    With `may_be_on_form`, print, rules, boxes, stamps and shadows are removed; `page` is refused
    if they cover too much writing. An image without them gives the same ink either way,
    and so does one small enough to be upscaled, which has no room for them.
    The ink's `nuisance_fraction` is the expected share of it that the removal assigned wrongly.
    """
    title, notes = format_page_title(page), page.notes
    ambiguous_fraction = 0.0
    pixels, darkness, noise_floor, scale = _compute_darkness(page.pixels)
    mask = _threshold_darkness(darkness, noise_floor, scale)
    may_be_on_form &= scale <= 1
    if may_be_on_form and (shadows := _find_shadows(darkness, mask)).any():
        darkness[dilate_mask(shadows, MIN_SIZE_PX) & (shadows | ~mask)] = 0
        mask = _threshold_darkness(darkness, noise_floor, scale)
    if not mask.any():
        raise Refusal("page.blank", title=title)
    if may_be_on_form and (form := detect_form(pixels, darkness, mask)):
        mask = form.remove_remnants(_threshold_darkness(form.erase(darkness), noise_floor, scale))
        ambiguous_fraction = form.compute_ambiguous_fraction(mask) if mask.any() else 0.0
        if ambiguous_fraction > MAX_AMBIGUOUS_FRACTION:
            raise Refusal("text.inseparable", title=title)
        notes += (Diagnostic("text.form_removed", title=title),)
    if not mask.any() or _is_print(mask):
        raise Refusal("page.printed_unit", title=title)
    to_page = np.linalg.inv(make_scale_transform(scale * page.scale))[:2]
    return Ink(
        mask,
        to_page,
        page.name,
        page.sha256,
        page.number,
        notes=notes,
        nuisance_fraction=ambiguous_fraction,
    )
