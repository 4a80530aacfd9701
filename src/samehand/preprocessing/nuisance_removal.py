"""Rebuild a page's ink without the nuisance that the network finds.

Sparse nuisance is erased pixel by pixel, and the strokes under it are restored. Where it is dense,
whole words are excluded.
"""

from dataclasses import replace

import cv2
import numpy as np

from samehand.imaging.components import label_components
from samehand.imaging.geometry import make_square_kernel, resize_to_match
from samehand.preprocessing.binarized_page import BinarizedPage, binarize_page
from samehand.preprocessing.cell_classification import blur_cells
from samehand.preprocessing.coarse_size import MIN_GRAINY_SHARE, estimate_coarse_letter_size
from samehand.preprocessing.component_classification import MAX_SHOW_THROUGH_DARKNESS_RATIO
from samehand.preprocessing.layout import Layout, estimate_ink_darkness
from samehand.preprocessing.nuisance_detection import (
    PERVASIVE_SHARE,
    NuisanceClass,
    NuisancePredictions,
    detect_nuisance_regions,
    make_edge_mask,
    predict_nuisance,
)

MIN_CANDIDATE_DARKNESS = 0.3
"""Of the main ink's darkness. Paler components are left to `classify_components`."""
WORD_SIGMA_CELLS = (1.5, 0.6)
PASSAGE_SIGMA_CELLS = (6, 2)
LEVELS_PER_LOGIT = 64
KEEP_MARGIN = 0.7
"""In log odds. Erasing the page's own ink takes this much more evidence than adding ink."""
MAX_HAIRLINE_DARKNESS = 0.45
"""Of the main ink's darkness."""
MAX_HAIRLINE_SIZE = 2.0
"""In letter sizes."""
MIN_GRAIN_PROBABILITY = 0.3
GRAIN_BLUR_LETTERS = 0.045
"""A Gaussian sigma of about a third of a stroke's width."""
MAX_OBSCURED_PROBABILITY = 0.4
MAX_DELETION_PROBABILITY = 0.55
MAX_DOODLE_PROBABILITY = (0.5, 0.08)
DOODLE_PAGE_SHARES = (0.15, 0.5)
"""The limit for a word falls from its first to its second value between these shares of doodles."""
REDUCTIONS = (1.4, 1.9)
MAX_REDUCED_SHARE_RATIO = 0.55
"""Tall calibration writing falls to 0.35 or less; synthetic doodles keep 0.9 or more."""
MAX_EXCLUDED_SHARE = 0.4
"""A component with more of its area in excluded cells is dropped whole."""
MAX_PASSAGE_EXCLUDED_SHARE = 0.75
"""Where more of a passage is excluded, the rest is taken for nuisance that was missed."""
MIN_TOUCHING_SHARE = 0.1
"""Of the area of show-through: at least this much touches darker ink."""
MIN_FRAGMENT_SIZE = 1.2
"""In letter sizes. Shorter fragments that stick out of excluded cells are dropped."""


def _interpolate_grid(grid: np.ndarray, like: np.ndarray) -> np.ndarray:
    """The non-negative `grid` in the shape of `like`, as uint8 with 255 for 1 or more."""
    return resize_to_match(cv2.convertScaleAbs(grid.astype(np.float32), alpha=255), like)


def _threshold_grid(grid: np.ndarray, like: np.ndarray) -> np.ndarray:
    """255 where `grid`, interpolated to the shape of `like`, is over one half."""
    return cv2.compare(_interpolate_grid(grid, like), 127, cv2.CMP_GT)


def _quantize_logits(logits: np.ndarray) -> np.ndarray:
    """As uint8: 127.5 for 0, and `LEVELS_PER_LOGIT` more for each unit."""
    return cv2.addWeighted(logits, LEVELS_PER_LOGIT, logits, 0, 127.5, dtype=cv2.CV_8U)


def _average_over_ink(
    values: np.ndarray, cell_ink: np.ndarray, sigma_cells: tuple[float, float] = WORD_SIGMA_CELLS
) -> np.ndarray:
    return blur_cells(values * cell_ink, *sigma_cells) / (blur_cells(cell_ink, *sigma_cells) + 1e-3)


def _estimate_level(page: BinarizedPage) -> float:
    """The darkness of the page's main ink."""
    return estimate_ink_darkness(page.components, page.peak_darkness, page.components.area > 0)


def _restore_strokes(
    original: np.ndarray, predictions: NuisancePredictions, regions: np.ndarray
) -> np.ndarray:
    """`original`, with the network's strokes in its place on and beside nuisance and grain."""
    neighbourhood = cv2.dilate(regions.astype(np.uint8), make_square_kernel(3)) > 0
    writing, nuisance = map(_quantize_logits, predictions.predict_pixel_logits(neighbourhood))
    grainy = _average_over_ink(predictions.grainy, predictions.cell_ink, PASSAGE_SIGMA_CELLS)
    affected = cv2.max(
        cv2.dilate(nuisance, make_square_kernel(3)),
        _interpolate_grid(grainy / (2 * MIN_GRAIN_PROBABILITY), nuisance),
    )
    affected = resize_to_match(affected & _threshold_grid(regions, nuisance), original)
    margins = original & np.uint8(round(KEEP_MARGIN * LEVELS_PER_LOGIT))
    strokes = cv2.compare(cv2.add(resize_to_match(writing, original), margins), 127, cv2.CMP_GT)
    return cv2.copyTo(strokes, cv2.compare(affected, 127, cv2.CMP_GT), original.copy())


def _find_hairlines(page: BinarizedPage, erased: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """A mask of the short, pale pieces of `erased` that join two parts of `kept`.

    They are the upstrokes of a flexible nib, which the network mistakes for ruling or show-through.
    """
    pieces = label_components(erased)
    if not pieces.count:
        return erased
    touching = erased & cv2.dilate(kept, make_square_kernel(3))
    contact_labels = np.zeros_like(pieces.label)
    contact_labels[pieces.sample_image(touching) > 0] = label_components(touching).label + 1
    first = -pieces.reduce_max(np.where(contact_labels > 0, -contact_labels, -(2**30)))
    return pieces.draw_mask(
        (first < pieces.reduce_max(contact_labels))
        & (pieces.average_image(page.darkness) < MAX_HAIRLINE_DARKNESS * _estimate_level(page))
        & (np.maximum(pieces.width, pieces.height) < MAX_HAIRLINE_SIZE * page.size_px)
    )


def _score_exclusion(predictions: NuisancePredictions) -> np.ndarray:
    """A grid that is over one half in the cells where no writing can be recovered."""
    cell_ink = predictions.cell_ink
    doodle = predictions.compute_class_probability(NuisanceClass.DOODLE)
    deletion = predictions.compute_class_probability(NuisanceClass.DELETION)
    doodle_share = (doodle * cell_ink).sum() / max(cell_ink.sum(), 1)
    limits = (
        (predictions.obscured, MAX_OBSCURED_PROBABILITY),
        (doodle, np.interp(doodle_share, DOODLE_PAGE_SHARES, MAX_DOODLE_PROBABILITY)),
        (doodle + deletion, MAX_DELETION_PROBABILITY),
    )
    scores = [_average_over_ink(values, cell_ink) / (2 * limit) for values, limit in limits]
    return np.maximum.reduce([predictions.obscured, *scores]).astype(np.float32)


def _drop_excluded_ink(
    mask: np.ndarray, scores: np.ndarray, cell_ink: np.ndarray, size_px: float
) -> np.ndarray:
    """`mask` without the cells whose `scores` are over one half, or the fragments around them."""
    excluded = _threshold_grid(scores, mask)
    if not excluded.any():
        return mask
    components = label_components(mask)
    excluded_share = components.reduce_mean(components.sample_image(excluded) > 0)
    # A long component may be a whole word of which only the end is scribbled out.
    is_short = np.maximum(components.width, components.height) < 4 * size_px
    mask = components.draw_mask(~(is_short & (excluded_share > MAX_EXCLUDED_SHARE))) & ~excluded

    components = label_components(mask)
    border = cv2.dilate(excluded, make_square_kernel(5))
    is_cut = components.reduce_max(components.sample_image(border)) > 0
    is_small = np.maximum(components.width, components.height) < MIN_FRAGMENT_SIZE * size_px
    passage_share = _average_over_ink(scores > 0.5, cell_ink, PASSAGE_SIGMA_CELLS)
    is_missed = components.average_image(passage_share) > MAX_PASSAGE_EXCLUDED_SHARE
    return components.draw_mask(~(is_cut & is_small) & ~is_missed)


def _classify_pixels(predictions: NuisancePredictions, shape: tuple[int, ...]) -> np.ndarray:
    """The `NuisanceClass` that each pixel has if it is removed, by a vote of nearby cells."""
    weights = predictions.harmful * predictions.cell_ink
    votes = [blur_cells(each * weights, *WORD_SIGMA_CELLS) for each in predictions.classes]
    classes = (np.argmax(votes, axis=0) + 1).astype(np.uint8)
    classes[make_edge_mask(classes.shape)] = NuisanceClass.STAMP
    return cv2.resize(classes, shape[::-1], interpolation=cv2.INTER_NEAREST)


def _find_pale_writing(page: BinarizedPage, removed_classes: np.ndarray) -> np.ndarray:
    """For each component, whether it is too pale for the network to judge.

    Show-through runs into the writing of the front. Pale ink that keeps clear of the dark ink is
    more probably pencil beside print, and `classify_components` decides on it.
    """
    components = page.components
    share = components.reduce_mean(
        components.sample_image(removed_classes) == NuisanceClass.SHOW_THROUGH
    )
    peaks, area = page.peak_darkness / _estimate_level(page), share * components.area
    is_pale = peaks < MAX_SHOW_THROUGH_DARKNESS_RATIO
    is_apart = area[~is_pale].sum() < MIN_TOUCHING_SHARE * area.sum()
    return (peaks <= MIN_CANDIDATE_DARKNESS) | (is_pale & (share > 0) & is_apart)


def _remove_nuisance(
    page: BinarizedPage, predictions: NuisancePredictions, regions: np.ndarray
) -> BinarizedPage:
    original = page.components.draw_mask(page.components.area > 0)
    mask = _restore_strokes(original, predictions, regions)
    mask |= _find_hairlines(page, original & ~mask, mask)
    scores = _score_exclusion(predictions) * regions
    mask = _drop_excluded_ink(mask, scores, predictions.cell_ink, page.size_px)
    classes = _classify_pixels(predictions, mask.shape)
    mask |= page.components.draw_mask(_find_pale_writing(page, classes & ~mask))

    removed = original & ~cv2.dilate(mask, make_square_kernel(3))
    darkness = page.darkness & ~(cv2.dilate(removed, make_square_kernel(3)) & ~mask)
    # A mended stroke takes the darkness of the ink around it, also where ruling removal cut it.
    darkness = cv2.max(
        darkness, cv2.dilate(page.ruled_darkness, make_square_kernel(5)) & mask & ~original
    )
    components = label_components(mask)
    return replace(
        page,
        components=components,
        peak_darkness=components.reduce_max(components.sample_image(darkness)),
        darkness=darkness,
        nuisance=classes & removed,
        nuisance_share=predictions.compute_harmful_share(),
    )


def _predict_page(page: BinarizedPage) -> NuisancePredictions:
    candidates = page.components.draw_mask(
        page.peak_darkness / _estimate_level(page) > MIN_CANDIDATE_DARKNESS
    )
    return predict_nuisance(page.ruled_darkness, candidates, page.size_px)


def _is_large_writing(page: BinarizedPage, predictions: NuisancePredictions) -> bool:
    """Whether the apparent doodles vanish when the page is reduced, as true doodles do not.

    Tall, narrow writing in a fine pen measures too small, and then resembles zigzags and loops.
    """
    share = predictions.compute_harmful_share()
    doodle = predictions.compute_class_probability(NuisanceClass.DOODLE)
    if not share or np.average(doodle, weights=predictions.cell_ink) < share / 2:
        return False
    reduced = (_predict_page(replace(page, size_px=page.size_px * each)) for each in REDUCTIONS)
    return any(each.compute_harmful_share() < MAX_REDUCED_SHARE_RATIO * share for each in reduced)


def _mend_grain(grey: np.ndarray, layout: Layout) -> BinarizedPage:
    """For strokes that grain has broken up: a blur closes pinholes, and the network joins gaps."""
    page = binarize_page(
        cv2.GaussianBlur(grey, (0, 0), GRAIN_BLUR_LETTERS * layout.size_px), layout
    )
    if not page.components.count:
        return page
    predictions = _predict_page(page)
    return _remove_nuisance(page, predictions, detect_nuisance_regions(predictions))


def binarize_without_nuisance(
    grey: np.ndarray, layout: Layout, is_size_known: bool = False
) -> BinarizedPage:
    """As `binarize_page`, which gives the same result for a clean page.

    Unless `is_size_known`, `layout.size_px` is corrected where nuisance has misled it.
    """
    page = binarize_page(grey, layout)
    if not page.components.count:
        return page
    predictions = _predict_page(page)
    regions = detect_nuisance_regions(predictions)
    if not regions.any() or _is_large_writing(page, predictions):
        return page
    share = predictions.compute_harmful_share()
    if is_size_known or share < PERVASIVE_SHARE:
        return _remove_nuisance(page, predictions, regions)
    grainy_share = float(np.average(predictions.grainy, weights=predictions.cell_ink))
    size_px = estimate_coarse_letter_size(grey, layout, page, grainy_share)
    if size_px is None:
        return _remove_nuisance(page, predictions, regions)
    layout = replace(layout, size_px=size_px)
    if grainy_share > MIN_GRAINY_SHARE:
        return replace(_mend_grain(grey, layout), nuisance_share=share)
    return binarize_without_nuisance(grey, layout, is_size_known=True)
