"""One page with the ink that a method uses, for `inspect`, reports and the web app's viewer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal
from samehand.imaging.ink import Ink
from samehand.io.pages import Page
from samehand.io.source import Source, get_page_regions
from samehand.methods.free_text.preprocessing import preprocess_page
from samehand.methods.protocol import Method
from samehand.preprocessing.cleaning import get_region_boxes
from samehand.segmentation.units import read_segmentations
from samehand.visualization.blending import BACKGROUND_BLACK_LEVEL, blend_mask, render_faded_page
from samehand.visualization.page_overlay import LEGEND, render_page_overlay
from samehand.visualization.segmentation_overlay import UNUSED_COLOURS, USED_COLOURS

MIN_SIDE_PX = 320
"""Smaller images, such as a 64-pixel character, are upscaled to this to avoid aliasing."""
OTHER_WRITER_LEGEND_ENTRY = ("another hand, or a passage on both sides", (150, 20, 40))


@dataclass(frozen=True)
class PageView:
    """The result of `render_page_view`.

    Attributes:
        image: RGB, with the aspect ratio of the page.
        reason: why no ink of the page is used, or None.
        inks: the inks that are used.
    """

    image: np.ndarray
    reason: Diagnostic | None = None
    notes: tuple[Diagnostic, ...] = ()
    inks: Sequence[Ink] = ()


def get_css_legend(method: Method) -> list[tuple[str, str]]:
    """The legend of the page views of `method`, as labels and CSS colours."""
    return [(label, f"rgb{colour}") for label, colour in get_legend_colours(method)]


def get_legend_colours(method: Method) -> list[tuple[str, tuple[int, ...]]]:
    if not method.capabilities.compares_units:
        return [*LEGEND, OTHER_WRITER_LEGEND_ENTRY]
    segment_entries = [
        ("its neighbour in a line", USED_COLOURS[1]),
        ("unsure cut", UNUSED_COLOURS[0]),
    ]
    return [
        ("ink used", USED_COLOURS[0]),
        *segment_entries * method.capabilities.needs_text,
        ("not used", (BACKGROUND_BLACK_LEVEL,) * 3),
    ]


def render_page_view(
    file: Source, page: Page, method: Method, longest_side_px: int, used_ink: Ink | None = None
) -> PageView:
    """Render `page` of the single file `file`, as `method` preprocesses it.

    `used_ink` is the free-text ink that a case used, which skips the single-writer filter.
    """
    if file.regions and not get_region_boxes(page, file.regions):
        image = render_page_overlay(page, file.regions, longest_side_px)
        return PageView(image, Diagnostic("page.no_region"))
    if method.capabilities.compares_units:
        selection = replace(file, pages=(page.number,), regions=get_page_regions(file, page.number))
        return _render_unit_view(selection, page, method, longest_side_px)
    result = preprocess_page(page, file.regions, single_writer=used_ink is None)
    cleaned, handwriting, ink = result.cleaned, result.handwriting, used_ink or result.ink
    image = render_page_overlay(page, file.regions, longest_side_px, cleaned)
    labels = "; ".join(cleaned.removed_labels)
    notes = [Diagnostic("page.components_removed", labels=labels)] if labels else []
    if handwriting is None or ink is None:
        return PageView(
            image, result.refusal, (*notes, *(handwriting.notes if handwriting else ()))
        )
    if not np.array_equal(ink.mask, handwriting.mask):
        scale = image.shape[1] / page.pixels.shape[1] * page.scale
        _draw_ink(image, handwriting, scale, OTHER_WRITER_LEGEND_ENTRY[1])
        _draw_ink(image, ink, scale, LEGEND[0][1])
    return PageView(image, None, (*notes, *ink.notes), [ink])


def _render_unit_view(file: Source, page: Page, method: Method, longest_side_px: int) -> PageView:
    used_inks: Sequence[Ink] = []
    uncertain_inks: Sequence[Ink] = []
    reason = None
    try:
        if method.capabilities.needs_text:
            _, segmentation = next(read_segmentations(file))
            used_inks, uncertain_inks = segmentation.units, segmentation.uncertain_units
            if segmentation.mismatch:
                reason = Diagnostic("page.text_mismatch", mismatch=segmentation.mismatch)
        else:
            used_inks = list(method.preprocess_source(file))
    except Refusal as refusal:
        reason = refusal.diagnostic

    side = max(page.pixels.shape[:2])
    scale = min(max(side, MIN_SIDE_PX), longest_side_px) / side
    image = render_faded_page(page.pixels, scale)
    for inks, colours in ((used_inks, USED_COLOURS), (uncertain_inks, UNUSED_COLOURS)):
        for index, ink in enumerate(inks):
            _draw_ink(image, ink, scale * page.scale, colours[index % 2])
    units = [ink.unit for ink in used_inks] if method.capabilities.needs_text and file.text else []
    notes = (Diagnostic("page.segmented_units", units=units),) if units else ()
    return PageView(image, reason, notes, used_inks)


def _draw_ink(image: np.ndarray, ink: Ink, scale: float, colour: tuple[int, ...]) -> None:
    to_image = ink.to_page * scale + [0, 0, (scale - 1) / 2]
    # Anti-aliasing keeps thin strokes connected where `image` is smaller than the mask.
    kernel_px = max(round(1 / np.hypot(*to_image[0, :2])), 1)
    blurred = cv2.blur(ink.mask.astype(np.uint8) * 255, (kernel_px, kernel_px))
    blend_mask(image, blurred, to_image, colour)
