"""Render a page with one colour for each `ComponentClass`."""

from collections.abc import Sequence

import cv2
import numpy as np

from samehand.imaging.geometry import make_scale_transform, resize_image
from samehand.io.pages import Page
from samehand.io.source import Region
from samehand.preprocessing.cleaning import CLASS_LABELS, CleanedPage, clean_page, get_region_boxes
from samehand.preprocessing.component_classification import ComponentClass
from samehand.visualization.blending import blend_mask, render_faded_page

# From the palette of Okabe and Ito, which is distinguishable with colour blindness.
COLOURS = {
    ComponentClass.USED: (0, 70, 160),
    ComponentClass.RULING: (240, 200, 70),
    ComponentClass.PRINT: (213, 94, 0),
    ComponentClass.CLUTTER: (204, 121, 167),
    ComponentClass.FAINT: (150, 150, 150),
    ComponentClass.OTHER_INK: (0, 158, 115),
    ComponentClass.DELETED: (86, 180, 233),
}
LEGEND = tuple(
    (CLASS_LABELS[component_class], colour) for component_class, colour in COLOURS.items()
)
"""Each label with its RGB colour."""
REGION_COLOUR = (0, 0, 0)
REGION_OUTLINE_PX = 2


def render_page_overlay(
    page: Page,
    regions: Sequence[Region] = (),
    longest_side_px: int = 2000,
    cleaned: CleanedPage | None = None,
) -> np.ndarray:
    """An RGB image of `page`, even if it is refused. `cleaned` avoids a second `clean_page`."""
    scale = min(1.0, longest_side_px / max(page.pixels.shape[:2]))
    image = render_faded_page(page.pixels, scale)
    if regions and not get_region_boxes(page, regions):
        return image
    cleaned = cleaned or clean_page(page, regions)
    binarized = cleaned.binarized
    to_image = make_scale_transform(scale) @ binarized.to_page
    layer_scale = min(1.0, float(np.hypot(*to_image[0, :2])))
    for component_class in reversed(ComponentClass):
        layer = cleaned.compute_class_mask(component_class) * np.uint8(255)
        if not layer.any():
            continue
        transform = to_image @ np.linalg.inv(make_scale_transform(layer_scale))
        blend_mask(image, resize_image(layer, layer_scale), transform[:2], COLOURS[component_class])
    height, width = image.shape[:2]
    for region in regions:
        if region.is_on_page(page.number):
            vertices = np.multiply(region.vertices, page.scale * scale).clip(0, (width, height))
            outline = np.rint(vertices).astype(np.int32)
            cv2.polylines(image, [outline], True, REGION_COLOUR, REGION_OUTLINE_PX)
    return image
