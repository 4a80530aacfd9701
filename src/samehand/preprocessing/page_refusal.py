"""Name what a page shows when none of its ink is usable handwriting."""

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.imaging.components import ConnectedComponents
from samehand.preprocessing.binarized_page import BinarizedPage
from samehand.preprocessing.component_classification import ComponentClass, ComponentClassification
from samehand.preprocessing.nuisance_detection import NuisanceClass

MIN_LETTER_SIZE_PX = 6.0
"""Typical handwriting measures about 10 at 72 dpi; below this, downscaled calibration pages no
longer match their writers."""
MIN_PRINT_SIZE_PX = 1.2 * MIN_LETTER_SIZE_PX
"""Smaller print may be misclassified handwriting, and is refused for its resolution."""

# Border strips, texture and dust are thinner or paler than content, and leave a page blank.
MIN_CONTENT_SIDE_LETTERS = 0.5
MIN_CONTENT_DARKNESS = 60
MIN_CONTENT_COMPONENTS = 4
MIN_PRINT_TO_CLUTTER_RATIO = 0.3

MAX_ISOLATED_SQUARE_LETTERS = 60
"""Ink area. Nearly all calibration signatures have less."""
MIN_DRAWN_SQUARE_LETTERS = 1
MAX_STROKE_FILL = 0.55
MIN_STROKE_CENTRAL_FRACTION = 0.25


def _detect_pen_strokes(components: ConnectedComponents) -> np.ndarray:
    """For each component, whether it is thin and crosses the middle of its bounding box.

    Punch holes are solid, and page edges and frames stay at the border of their box.
    """
    is_central = np.ones(len(components.label), bool)
    for positions, side in ((components.x, components.width), (components.y, components.height)):
        offset = components.reduce_max(positions)[components.label] - positions
        is_central &= np.abs(offset / side[components.label] - 0.5) < 0.35
    is_thin = components.area < MAX_STROKE_FILL * components.width * components.height
    return is_thin & (components.reduce_mean(is_central) > MIN_STROKE_CENTRAL_FRACTION)


def diagnose_missing_handwriting(
    title: str, binarized: BinarizedPage, classification: ComponentClassification
) -> Diagnostic:
    """The refusal of a page on which no component is handwriting."""
    letter_area = binarized.size_px**2
    drawn_area = binarized.count_nuisance_pixels(NuisanceClass.DELETION, NuisanceClass.DOODLE)
    if drawn_area > max(MIN_DRAWN_SQUARE_LETTERS * letter_area, binarized.components.area.sum()):
        return Diagnostic("page.only_scribbles", title=title)
    if classification.is_font:
        return Diagnostic("page.font", title=title)
    components, classes = binarized.components, classification.classes
    is_print = classes == ComponentClass.PRINT
    is_content = (
        np.minimum(components.width, components.height)
        > MIN_CONTENT_SIDE_LETTERS * binarized.size_px
    ) & (binarized.peak_darkness > MIN_CONTENT_DARKNESS)
    is_clutter = (classes == ComponentClass.CLUTTER) & is_content
    is_content &= is_clutter | is_print
    is_sparse = np.count_nonzero(is_content) < MIN_CONTENT_COMPONENTS
    if is_sparse and not (is_content & _detect_pen_strokes(components)).any():
        return Diagnostic("page.blank", title=title)
    clutter_area = components.area[is_clutter].sum()
    if is_sparse or components.area[is_print].sum() < MIN_PRINT_TO_CLUTTER_RATIO * clutter_area:
        is_small = components.area[is_content].sum() < MAX_ISOLATED_SQUARE_LETTERS * letter_area
        code = "page.isolated_marks" if is_sparse or is_small else "page.no_handwriting"
        return Diagnostic(code, title=title)
    if classification.size_px / binarized.scale < MIN_PRINT_SIZE_PX:
        return Diagnostic("page.low_resolution", title=title)
    return Diagnostic("page.only_print", title=title)
