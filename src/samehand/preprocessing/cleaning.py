"""Extract the handwriting of one page, and record the class of every other component."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import UsageError
from samehand.imaging.binarization import (
    convert_to_grey,
    is_light_on_dark,
    remove_dither,
    subsample_for_polarity,
)
from samehand.imaging.geometry import make_scale_transform, resize_to_match
from samehand.imaging.ink import Ink
from samehand.imaging.orientation import undo_orientation
from samehand.io.pages import Page
from samehand.io.source import Region
from samehand.preprocessing.binarized_page import BinarizedPage, binarize_page
from samehand.preprocessing.component_classification import (
    MAX_FAINT_DARKNESS_RATIO,
    ComponentClass,
    ComponentClassification,
    classify_components,
)
from samehand.preprocessing.ink_colour import detect_other_ink
from samehand.preprocessing.layout import deskew_image, estimate_layout, estimate_skew
from samehand.preprocessing.nuisance_detection import PERVASIVE_SHARE, NuisanceClass
from samehand.preprocessing.nuisance_removal import binarize_without_nuisance
from samehand.preprocessing.page_refusal import MIN_LETTER_SIZE_PX, diagnose_missing_handwriting

logger = logging.getLogger(__name__)

MAX_OTHER_INK_FRACTION = 0.3
"""Ink of another colour is removed if it is less than this fraction of the handwriting."""
MAX_EXCLUDED_FRACTION = 0.9
"""Above this, the remaining ink is more probably missed nuisance than writing."""
MARGIN_PX = 12
PAPER_STRIDE_PX = 8
PAPER_KERNEL_SAMPLES = 21
SIZE_RATIO_RANGE = (0.6, 1.8)
"""Handwriting size over layout size, outside which the page is binarized again."""

CLASS_LABELS = {
    ComponentClass.USED: "handwriting used",
    ComponentClass.RULING: "ruling and boxes",
    ComponentClass.PRINT: "print",
    ComponentClass.CLUTTER: "stamps, edges and drawings",
    ComponentClass.FAINT: "faint marks and show-through",
    ComponentClass.OTHER_INK: "marks in another ink",
    ComponentClass.DELETED: "scribbles and strikes",
}
_NUISANCE_CLASSES = {
    ComponentClass.RULING: (NuisanceClass.RULING,),
    ComponentClass.CLUTTER: (NuisanceClass.DOODLE, NuisanceClass.STAMP),
    ComponentClass.FAINT: (NuisanceClass.SHOW_THROUGH,),
    ComponentClass.DELETED: (NuisanceClass.DELETION,),
}


@dataclass(frozen=True, eq=False)
class CleanedPage:
    """The result of `clean_page`.

    Attributes:
        ink: the handwriting, or None if none is usable.
        refusal: why `ink` is None.
        binarized: all components; its `to_page` maps to the pixels of the `Page`.
        classes: the `ComponentClass` of each pixel of `binarized.components`.
    """

    ink: Ink | None
    refusal: Diagnostic | None
    binarized: BinarizedPage
    classes: np.ndarray

    @property
    def is_blank(self) -> bool:
        """Whether the page has only background and ruling."""
        return self.refusal is not None and self.refusal.code == "page.blank"

    @property
    def removed_labels(self) -> tuple[str, ...]:
        """The label of each unused class whose area exceeds the squared letter size."""
        binarized = self.binarized
        areas = np.bincount(self.classes, minlength=len(ComponentClass))
        areas[ComponentClass.RULING] += np.count_nonzero(binarized.compute_ruling_mask())
        for component_class, nuisance_classes in _NUISANCE_CLASSES.items():
            areas[component_class] += binarized.count_nuisance_pixels(*nuisance_classes)
        return tuple(
            CLASS_LABELS[each]
            for each in list(ComponentClass)[1:]
            if areas[each] > binarized.size_px**2
        )

    def compute_class_mask(self, component_class: ComponentClass) -> np.ndarray:
        """A bool mask of `component_class` in the pixels of `binarized`, with its removed ink."""
        binarized = self.binarized
        mask = binarized.compute_nuisance_mask(*_NUISANCE_CLASSES.get(component_class, ()))
        if component_class == ComponentClass.RULING:
            mask |= binarized.compute_ruling_mask()
        is_in_class = self.classes == component_class
        mask[binarized.components.y[is_in_class], binarized.components.x[is_in_class]] = True
        return mask


def format_page_title(page: Page) -> str:
    name = page.name or "the page"
    return name if page.number == 1 else f"page {page.number} of {name}"


def get_region_boxes(page: Page, regions: Sequence[Region]) -> list[tuple[int, int, int, int]]:
    """The `regions` that apply to `page`, as (left, top, right, bottom) in `page.pixels`."""
    height, width = page.pixels.shape[:2]
    boxes = []
    for region in regions:
        if not region.is_on_page(page.number):
            continue
        edges = np.array([region.left, region.top, region.right, region.bottom])
        left, top, right, bottom = np.clip(edges * page.scale, 0, [width, height] * 2).astype(int)
        if right <= left or bottom <= top:
            raise UsageError(
                "page.region_outside",
                left=region.left,
                top=region.top,
                right=region.right,
                bottom=region.bottom,
                title=format_page_title(page),
                width_px=round(width / page.scale),
                height_px=round(height / page.scale),
            )
        boxes.append((left, top, right, bottom))
    return boxes


def _fill_outside_polygons(grey: np.ndarray, polygons: Sequence[np.ndarray]) -> np.ndarray:
    """`grey` with the local paper shade outside `polygons`, so that they leave no edge."""
    inside = np.zeros_like(grey)
    for vertices in polygons:  # One call for all would leave their overlaps unfilled.
        cv2.fillPoly(inside, [np.rint(vertices).astype(np.int32)], 1)
    sample = np.ascontiguousarray(grey[::PAPER_STRIDE_PX, ::PAPER_STRIDE_PX])
    paper = resize_to_match(cv2.medianBlur(sample, PAPER_KERNEL_SAMPLES), grey)
    return cv2.copyTo(grey, inside, paper)


def _crop_to_regions(
    page: Page, regions: Sequence[Region]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The dark-on-light crop in colour and in greyscale, and its (3, 3) transform to `page`."""
    height, width = page.pixels.shape[:2]
    boxes = np.array(get_region_boxes(page, regions) or [(0, 0, width, height)])
    (left, top), (right, bottom) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    pixels = page.pixels[top:bottom, left:right]
    grey = convert_to_grey(pixels)
    if is_light_on_dark(subsample_for_polarity(grey)):
        pixels, grey = cv2.bitwise_not(pixels), cv2.bitwise_not(grey)
    page_regions = [region for region in regions if region.is_on_page(page.number)]
    if any(region.polygon for region in page_regions):
        outlines = [np.multiply(each.vertices, page.scale) - (left, top) for each in page_regions]
        grey = _fill_outside_polygons(grey, outlines)
    elif len(boxes) > 1:
        masked = np.full_like(grey, 255)
        for x, y, x_end, y_end in boxes - (left, top, left, top):
            masked[y:y_end, x:x_end] = grey[y:y_end, x:x_end]
        grey = masked
    return pixels, remove_dither(grey), make_scale_transform(1, -left, -top)


def _binarize_and_classify(grey: np.ndarray) -> tuple[BinarizedPage, ComponentClassification]:
    """The connected components of `grey` and their classes.

    The layout's letter size is that of the dominant content. If that is small print or background
    texture, a second pass uses the size of the handwriting.
    """
    layout = estimate_layout(grey)
    binarized = binarize_without_nuisance(grey, layout)
    classification = classify_components(binarized)
    min_ratio, max_ratio = SIZE_RATIO_RANGE
    if binarized.nuisance_share >= PERVASIVE_SHARE:
        # Any nuisance that remains makes the letters measure too small.
        min_ratio = 0
    if not min_ratio < classification.size_px / binarized.size_px < max_ratio:
        layout = replace(layout, size_px=classification.size_px / binarized.scale)
        if binarized.nuisance is None:
            # At the size of larger handwriting, small print would resemble scribbles.
            binarized = binarize_page(grey, layout)
        else:
            binarized = binarize_without_nuisance(grey, layout, is_size_known=True)
        classification = classify_components(binarized)
    logger.debug("%s, working scale %.2f", layout, binarized.scale)
    return binarized, classification


def _compute_excluded_fraction(binarized: BinarizedPage, is_used: np.ndarray) -> float:
    """As `Ink.excluded_fraction`. Removed ink that is too faint to pass for writing is ignored."""
    if binarized.nuisance is None:
        return 0.0
    removed = binarized.compute_nuisance_mask(
        NuisanceClass.DELETION, NuisanceClass.DOODLE, NuisanceClass.SHOW_THROUGH
    )
    used_darkness = binarized.components.sample_image(binarized.darkness)[is_used]
    min_darkness = MAX_FAINT_DARKNESS_RATIO * np.quantile(used_darkness, 0.9)
    area = int(np.count_nonzero(binarized.ruled_darkness[removed] > min_darkness))
    return area / (area + len(used_darkness))


def _extract_upright_mask(
    binarized: BinarizedPage, is_used: np.ndarray, orientation: int, size_px: float
) -> tuple[np.ndarray, np.ndarray]:
    """The `is_used` pixels, cropped, deskewed and upright, and the transform to `binarized`."""
    x, y = binarized.components.x[is_used], binarized.components.y[is_used]
    left, top = x.min() - MARGIN_PX, y.min() - MARGIN_PX
    mask = np.zeros((y.max() - top + MARGIN_PX + 1, x.max() - left + MARGIN_PX + 1), np.uint8)
    mask[y - top, x - left] = 255
    # The page was deskewed by its ruling and print; the handwriting may have a different skew.
    mask, to_deskewed = deskew_image(mask, estimate_skew(x, y, size_px))
    mask, from_upright = undo_orientation(mask, orientation)
    return mask, np.linalg.inv(to_deskewed @ make_scale_transform(1, left, top)) @ from_upright


def clean_page(page: Page, regions: Sequence[Region] = (), height_scale: int = 1) -> CleanedPage:
    """Extract the handwriting of `page`, within those `regions` that apply to it.

    The page's height is first multiplied by `height_scale`; transforms still lead to `page`.
    """
    title = format_page_title(page)
    pixels, grey, to_page = _crop_to_regions(page, regions)
    if height_scale != 1:
        pixels, grey = (cv2.resize(each, None, fx=1, fy=height_scale) for each in (pixels, grey))
        to_page[1] = to_page[1] + (1 / height_scale - 1) * np.array([0, 1, 0.5])
    binarized, classification = _binarize_and_classify(grey)
    classes = classification.classes[binarized.components.label]
    selected = classification.classes == ComponentClass.USED
    logger.debug(
        "%s: %d of %d components are handwriting, orientation %d, noise floor %d",
        title,
        np.count_nonzero(selected),
        len(selected),
        classification.orientation,
        binarized.noise_floor,
    )
    code = classification.orientation_code
    notes = [Diagnostic(code, title=title)] if code else []
    if pixels.ndim == 3 and selected.any():
        is_other_ink = detect_other_ink(pixels, binarized, selected)
        other_area = np.count_nonzero(is_other_ink)
        if other_area >= MAX_OTHER_INK_FRACTION * np.count_nonzero(classes == ComponentClass.USED):
            notes.append(Diagnostic("page.multiple_inks", title=title))
        elif other_area > binarized.size_px**2 / 2:
            classes[is_other_ink] = ComponentClass.OTHER_INK
            notes.append(Diagnostic("page.other_ink_removed", title=title))
    binarized = replace(binarized, to_page=to_page @ binarized.to_page)

    is_used = classes == ComponentClass.USED
    if not is_used.any():
        refusal = diagnose_missing_handwriting(title, binarized, classification)
        return CleanedPage(None, refusal, binarized, classes)
    if classification.size_px / binarized.scale < MIN_LETTER_SIZE_PX:
        classes = np.where(is_used, ComponentClass.FAINT, classes)
        return CleanedPage(None, Diagnostic("page.low_resolution", title=title), binarized, classes)
    excluded_fraction = _compute_excluded_fraction(binarized, is_used)
    if excluded_fraction > MAX_EXCLUDED_FRACTION:
        classes = np.where(is_used, ComponentClass.CLUTTER, classes)
        return CleanedPage(None, Diagnostic("page.only_scribbles", title=title), binarized, classes)
    mask, to_binarized = _extract_upright_mask(
        binarized, is_used, classification.orientation, classification.size_px
    )
    to_viewer = make_scale_transform(1 / page.scale) @ binarized.to_page @ to_binarized
    ink = Ink(
        mask > 127,
        to_viewer[:2],
        page.name,
        page.sha256,
        page.number,
        notes=(*page.notes, *notes),
        uncertain_orientation=None if classification.is_upright else classification.orientation,
        excluded_fraction=excluded_fraction,
        nuisance_fraction=binarized.nuisance_share,
    )
    return CleanedPage(ink, None, binarized, classes)
