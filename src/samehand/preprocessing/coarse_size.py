"""A second estimate of the letter size, at resolutions where grain and hatching have merged."""

import cv2
import numpy as np

from samehand.imaging.binarization import binarize_adaptive, normalize_background
from samehand.imaging.components import label_components
from samehand.imaging.geometry import resize_image
from samehand.preprocessing.binarized_page import BinarizedPage
from samehand.preprocessing.cell_classification import classify_cells, resize_for_network
from samehand.preprocessing.layout import Layout, estimate_letter_size
from samehand.preprocessing.ruling import remove_ruling_lines

TRIAL_SIZES_PX = (5.0, 3.6, 2.6, 1.9)
GRAIN_TRIAL_SIZES_PX = (10.5, 7.2, *TRIAL_SIZES_PX)
"""The page is reduced until the first estimate of its letter size would be each of these."""
GRAIN_BLUR_PX = 0.7
MIN_GRAINY_SHARE = 0.35
CERTAIN_GRAINY_SHARE, MIN_GRAIN_RATIO = 0.7, 1.6
"""Above both, the new size over the first needs no gain in handwriting share."""
MIN_RESOLVED_SIZE_PX = 8
"""Letters that are too small to resolve measure about 7 pixels, whatever their size."""
MIN_HANDWRITING_SHARE = 0.6
MIN_SHARE_GAIN = 0.1
SHARE_TOLERANCE = 0.08
"""For grain, the finest trial within this of the best share counts: coarser ones overestimate."""


def _compute_handwriting_share(mask: np.ndarray, size_px: float) -> float:
    predictions = classify_cells(resize_for_network(mask, size_px))
    return float(
        (predictions.coverage * predictions.handwriting_probability).sum()
        / max(predictions.coverage.sum(), 1)
    )


def estimate_coarse_letter_size(
    grey: np.ndarray, layout: Layout, page: BinarizedPage, grainy_share: float
) -> float | None:
    """The letter size in `grey`, if its ink is clearly more like handwriting at a larger size.

    `layout.size_px`, at which `page` was binarized, comes from the distances between strokes. In
    grainy pencil, dense scribbles and dotted grids it measures the texture, and is up to five times
    too small. `grainy_share` is the share of the ink in which the network sees grain.
    """
    left, top, right, bottom = layout.box
    grey = grey[top:bottom, left:right]
    candidates, is_grainy = [], grainy_share > MIN_GRAINY_SHARE
    for trial_px in GRAIN_TRIAL_SIZES_PX if is_grainy else TRIAL_SIZES_PX:
        scale = trial_px / layout.size_px
        if scale >= 1 or min(grey.shape) * scale < 2 * MIN_RESOLVED_SIZE_PX:
            continue
        small = resize_image(grey, scale)
        if is_grainy:
            small = cv2.GaussianBlur(small, (0, 0), GRAIN_BLUR_PX)
        darkness, floor = normalize_background(small, 2.5 * MIN_RESOLVED_SIZE_PX)
        darkness, floor = remove_ruling_lines(darkness, floor, MIN_RESOLVED_SIZE_PX)
        mask = binarize_adaptive(darkness, floor, MIN_RESOLVED_SIZE_PX)
        components = label_components(mask)
        is_sizeable = np.minimum(components.width, components.height) >= 3
        if np.count_nonzero(is_sizeable) < 10:
            continue
        size_px = estimate_letter_size(components, is_sizeable)
        if size_px >= MIN_RESOLVED_SIZE_PX:
            candidates.append((_compute_handwriting_share(mask, size_px), size_px / scale))
    share, best_size_px = max(candidates, default=(0.0, 0.0))
    if share < MIN_HANDWRITING_SHARE:
        return None
    if is_grainy:
        best_size_px = next(size for each, size in candidates if each > share - SHARE_TOLERANCE)
    if grainy_share > CERTAIN_GRAINY_SHARE and best_size_px > MIN_GRAIN_RATIO * layout.size_px:
        return best_size_px
    first_share = _compute_handwriting_share(
        page.components.draw_mask(page.components.area > 0), page.size_px
    )
    return best_size_px if share > first_share + MIN_SHARE_GAIN else None
