"""Classify each connected component as handwriting, ruling, print, clutter or noise.

Constants that end in `_LETTERS` are multiples of the letter size, and those that end in
`_DARKNESS_RATIO` are fractions of the dominant ink's darkness, unless stated.
"""

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np

from samehand.imaging.components import ConnectedComponents
from samehand.imaging.geometry import make_square_kernel
from samehand.imaging.orientation import FIRST_MIRRORED, apply_orientation, undo_orientation
from samehand.preprocessing.binarized_page import BinarizedPage
from samehand.preprocessing.cell_classification import (
    EPSILON,
    HANDWRITING_FONT,
    PRINT,
    WORD_SIGMA_CELLS,
    CellPredictions,
    blur_cells,
    classify_cells,
    resize_for_network,
)
from samehand.preprocessing.font_detection import match_patches
from samehand.preprocessing.layout import estimate_ink_darkness, estimate_letter_size
from samehand.preprocessing.neat_writing import recover_neat_writing
from samehand.preprocessing.nuisance_detection import NuisanceClass
from samehand.preprocessing.orientation import estimate_orientation
from samehand.preprocessing.ruling import detect_dotted_lines
from samehand.preprocessing.small_print import detect_small_print

COARSE_STRIDE_PX = 4
"""Of the subsampled maps that are dilated by more than a letter."""

# Noise and background texture.
TEXTURE_SAMPLES_PER_LETTER = 4
TEXTURE_TILE_SAMPLES = 8
TEXTURE_RANK = 21
"""The order statistic of a tile's 64 samples that measures its background."""
MAX_TEXTURE_DARKNESS = 50
MIN_INK_TO_TEXTURE_RATIO = 6
"""Texture peaks at about 4 times its background. Dense handwriting on squared paper raises its
background, so dark components need only exceed it by `MAX_TEXTURE_DARKNESS`."""
MAX_TEXTURE_DARKNESS_RATIO = 0.65
MIN_PEAK_TO_NEIGHBOUR_RATIO = 0.25
MIN_PEAK_TO_NOISE_RATIO = 1.4
SPECKS_PER_LETTER = 11
"""The letter size over the side of the largest speck."""
MAX_FRAGMENT_SIDE_LETTERS = 0.3
MAX_FRAGMENT_DARKNESS_RATIO = 0.3
MAX_DIACRITIC_SIDE_LETTERS = 0.45
DIACRITIC_WINDOW_CELLS_PER_PX = 0.7
"""The search window for a diacritic's letter, in coarse cells per pixel of letter size."""

# Show-through.
MAX_FAINT_DARKNESS_RATIO = 0.42
"""Show-through on the calibration wills stays below this."""
MAX_SHOW_THROUGH_DARKNESS_RATIO = 0.7
MIN_MIRRORED_PROBABILITY = 0.7

# Handwriting cells.
CONFIDENT_PROBABILITY = 0.85
MIN_HORIZONTAL_PROBABILITY = 0.98
MIN_WORD_COVERAGE = 0.2
CONTEXT_SIGMA_CELLS = (8, 2.5)
CONTEXT_WEIGHT = 0.27
CONTEXT_REGULARIZER = 0.01
MIN_CONTEXT_MARGIN = 0.02
MIN_CONTEXT_RATIO = 0.5
MIN_ADJUSTED_PROBABILITY = 0.55
MIN_CELL_COVERAGE = 0.1
REGION_KERNEL_CELLS = (3, 7)
MIN_CONFIDENT_CELLS = 5
"""Per connected region of handwriting cells."""
MIN_PAGE_PROBABILITY = 0.65
MAX_NEGATIVE_FRACTION = 0.02
"""Above that mean probability and below this fraction of confident negatives, a page needs no
confident region."""
MIN_HANDWRITING_OVERLAP = 0.4
MIN_SMALL_PRINT_COVERAGE = 0.3

# False positives among other content.
MIN_AREA_SQUARE_LETTERS = 6
"""About three words."""
MIN_HANDWRITING_TO_REJECTED_RATIO = 0.08
CLUTTER_AREA_FRACTIONS = (0.1, 0.5)
CLUTTER_MIN_PROBABILITIES = (0.93, 0.7)
"""Interpolation knots: handwriting's fraction of handwriting and clutter, and the probability that
it must reach in isolation."""

# Fonts.
FONT_PROBABILITIES = (0.15, 0.4)
MAX_FONT_DISTANCES = (0.043, 0.065)
"""Interpolation knots: the network's font probability, and the patch distance below which a page
is a font. The minimum over 600 training pages is 0.057; photographed fonts on squared paper reach
0.04."""
MIN_FONT_AREA_FRACTION = 0.8


class ComponentClass(IntEnum):
    """The class of a connected component. Only `USED` is compared."""

    USED = 0
    RULING = 1
    PRINT = 2
    CLUTTER = 3
    FAINT = 4
    OTHER_INK = 5
    DELETED = 6


@dataclass(frozen=True, eq=False)
class ComponentClassification:
    """The result of `classify_components`.

    Attributes:
        classes: the `ComponentClass` of each component.
        size_px: the letter size of the handwriting, or else of the print.
        orientation, orientation_code, is_upright: as `estimate_orientation` returns them.
        is_font: whether all apparent handwriting is a font.
    """

    classes: np.ndarray
    size_px: float
    orientation: int = 0
    orientation_code: str | None = None
    is_upright: bool = True
    is_font: bool = False


def _estimate_background_texture(binarized: BinarizedPage) -> np.ndarray:
    """A coarse map of the darkness between components: near 0 on paper, not on wood or cloth."""
    stride = max(1, round(binarized.size_px / TEXTURE_SAMPLES_PER_LETTER))
    sample = binarized.ruled_darkness[::stride, ::stride]
    side = TEXTURE_TILE_SAMPLES
    rows, columns = sample.shape[0] // side, sample.shape[1] // side
    if not rows * columns:
        return np.zeros((1, 1))
    grid = sample[: rows * side, : columns * side].reshape(rows, side, columns, side)
    tiles = grid.swapaxes(1, 2).reshape(rows, columns, side * side)
    texture = np.sort(tiles.astype(np.int32))[..., TEXTURE_RANK]
    return cv2.dilate(texture.astype(np.uint8), make_square_kernel(3))


def _classify_by_heuristics(binarized: BinarizedPage) -> np.ndarray:
    """Classes that need no network: texture, specks, dotted lines and faint components."""
    components, size_px, peak = binarized.components, binarized.size_px, binarized.peak_darkness
    classes = np.full(components.count, ComponentClass.USED, np.uint8)
    classes[detect_dotted_lines(components, size_px)] = ComponentClass.RULING
    stride = COARSE_STRIDE_PX
    pooled = cv2.dilate(binarized.darkness, make_square_kernel(stride))[::stride, ::stride]
    neighbour_peak = components.average_image(cv2.dilate(pooled, make_square_kernel(size_px / 2)))
    classes[peak < MIN_PEAK_TO_NEIGHBOUR_RATIO * neighbour_peak] = ComponentClass.FAINT
    classes[peak < MIN_PEAK_TO_NOISE_RATIO * binarized.noise_floor] = ComponentClass.FAINT
    classes[components.area < (size_px / SPECKS_PER_LETTER) ** 2] = ComponentClass.FAINT
    texture = components.average_image(_estimate_background_texture(binarized))
    is_texture = peak < np.minimum(
        MIN_INK_TO_TEXTURE_RATIO * texture, MAX_TEXTURE_DARKNESS + texture
    )
    if (is_ink := (classes == ComponentClass.USED) & ~is_texture).any():
        ink_darkness = estimate_ink_darkness(components, peak, is_ink)
        is_texture &= peak < max(MAX_TEXTURE_DARKNESS_RATIO * ink_darkness, MAX_TEXTURE_DARKNESS)
        # Pale letters may be pencil beside black print; pale fragments are paper texture.
        min_side = np.minimum(components.width, components.height)
        is_fragment = min_side < MAX_FRAGMENT_SIDE_LETTERS * size_px
        is_texture |= is_fragment & (peak < MAX_FRAGMENT_DARKNESS_RATIO * ink_darkness)
    classes[is_texture] = ComponentClass.FAINT
    return classes


def _detect_handwriting_cells(predictions: CellPredictions) -> np.ndarray:
    """A float32 grid, 1 in regions of handwriting and 0 elsewhere.

    Print and handwriting do not alternate per letter, so probabilities are averaged per word, and
    an uncertain word follows the confident words in its context.
    """
    coverage = predictions.coverage
    probability = predictions.average_by_word(predictions.handwriting_probability)
    # Small drawings can resemble letters, but not a horizontal text line.
    horizontal = predictions.average_by_word(predictions.orientations[..., ::2].sum(axis=2))
    is_dense = blur_cells(coverage, *WORD_SIGMA_CELLS) > MIN_WORD_COVERAGE
    is_horizontal = horizontal > MIN_HORIZONTAL_PROBABILITY
    positive = coverage * (probability > CONFIDENT_PROBABILITY) * is_dense * is_horizontal
    negative = coverage * (probability < 1 - CONFIDENT_PROBABILITY)
    positive_context = blur_cells(positive, *CONTEXT_SIGMA_CELLS)
    negative_context = blur_cells(negative, *CONTEXT_SIGMA_CELLS)
    if (
        negative.sum() < MAX_NEGATIVE_FRACTION * coverage.sum()
        and (coverage * probability).sum() > MIN_PAGE_PROBABILITY * coverage.sum()
    ):
        is_supported = positive_context > negative_context + MIN_CONTEXT_MARGIN
        threshold = np.where(is_supported, 1 - CONFIDENT_PROBABILITY, 0.5)
        return (probability > threshold).astype(np.float32)
    total_context = positive_context + negative_context + CONTEXT_REGULARIZER
    adjustment = CONTEXT_WEIGHT * (positive_context - negative_context) / total_context
    is_candidate = probability + adjustment > MIN_ADJUSTED_PROBABILITY
    regions = cv2.dilate(
        (is_candidate & (coverage > MIN_CELL_COVERAGE)).astype(np.uint8),
        np.ones(REGION_KERNEL_CELLS, np.uint8),
    )
    labels = cv2.connectedComponents(regions)[1].astype(int)
    positive *= positive_context > MIN_CONTEXT_RATIO * negative_context
    is_confident = np.bincount(labels.ravel(), positive.ravel()) >= MIN_CONFIDENT_CELLS
    is_confident[0] = False
    return (is_confident[labels] & is_candidate).astype(np.float32)


def _detect_isolated_specks(
    components: ConnectedComponents, is_used: np.ndarray, size_px: float
) -> np.ndarray:
    """For each component, whether it is small and too far from any letter to be its diacritic."""
    max_side = np.maximum(components.width, components.height)
    is_small = max_side < MAX_DIACRITIC_SIDE_LETTERS * size_px
    stride = COARSE_STRIDE_PX
    letters = np.zeros([-(-side // stride) for side in components.shape], np.uint8)
    is_letter = np.flatnonzero((is_used & ~is_small).take(components.label))
    letters[components.y[is_letter] // stride, components.x[is_letter] // stride] = 1
    dilated = cv2.dilate(letters, make_square_kernel(size_px * DIACRITIC_WINDOW_CELLS_PER_PX))
    return is_used & is_small & (components.average_image(dilated) == 0)


def _is_part_of_clutter(
    binarized: BinarizedPage, classes: np.ndarray, size_px: float, orientation: int
) -> bool:
    """Whether the handwriting is a false positive within clutter, which scores low in isolation."""
    components, is_used = binarized.components, classes == ComponentClass.USED
    total_area = components.area[is_used | (classes == ComponentClass.CLUTTER)].sum()
    total_area += binarized.count_nuisance_pixels(NuisanceClass.DOODLE)
    fraction = components.area[is_used].sum() / total_area
    if fraction >= CLUTTER_AREA_FRACTIONS[-1]:
        return False
    network_input = resize_for_network(components.draw_mask(is_used), size_px)
    predictions = classify_cells(undo_orientation(network_input, orientation)[0])
    min_probability = np.interp(fraction, CLUTTER_AREA_FRACTIONS, CLUTTER_MIN_PROBABILITIES)
    handwriting_sum = (predictions.coverage * predictions.handwriting_probability).sum()
    return bool(handwriting_sum < min_probability * predictions.coverage.sum())


def classify_components(binarized: BinarizedPage) -> ComponentClassification:
    components, peak = binarized.components, binarized.peak_darkness
    classes = _classify_by_heuristics(binarized)
    is_used = classes == ComponentClass.USED
    if not is_used.any():
        return ComponentClassification(classes, binarized.size_px)
    network_input = resize_for_network(components.draw_mask(is_used), binarized.size_px)
    predictions = classify_cells(network_input)
    orientation, orientation_code, is_upright = estimate_orientation(network_input, predictions)
    if orientation:
        predictions = classify_cells(undo_orientation(network_input, orientation)[0])

    def average_per_component(cells: np.ndarray) -> np.ndarray:
        return components.average_image(apply_orientation(cells, orientation))

    font = predictions.classes[..., PRINT] + predictions.classes[..., HANDWRITING_FONT]
    accepted = recover_neat_writing(predictions, _detect_handwriting_cells(predictions))
    overlap = average_per_component(accepted)
    is_rejected = is_used & (overlap < MIN_HANDWRITING_OVERLAP)
    if is_rejected.any():
        is_print = average_per_component(font)[is_rejected] > 0.5
        classes[is_rejected] = np.where(is_print, ComponentClass.PRINT, ComponentClass.CLUTTER)
    word_probabilities = np.where(
        predictions.coverage > MIN_SMALL_PRINT_COVERAGE,
        predictions.average_by_word(predictions.handwriting_probability),
        1,
    )
    is_small_print = detect_small_print(
        components, is_used & ~is_rejected, word_probabilities, orientation, binarized.size_px
    )
    classes[is_small_print] = ComponentClass.PRINT
    is_used = classes == ComponentClass.USED
    min_area = min(
        MIN_AREA_SQUARE_LETTERS * binarized.size_px**2,
        MIN_HANDWRITING_TO_REJECTED_RATIO * components.area[is_rejected].sum(),
    )
    if components.area[is_used].sum() < min_area:
        # So small an area may be a false positive, and those accumulate over many pages.
        classes[is_used], is_used = ComponentClass.CLUTTER, np.zeros_like(is_used)
    if not is_used.any():
        is_print = classes == ComponentClass.PRINT
        if not is_print.any():
            return ComponentClassification(classes, binarized.size_px)
        return ComponentClassification(classes, estimate_letter_size(components, is_print))

    ink_darkness = estimate_ink_darkness(components, peak, is_used)
    is_faint = peak < MAX_FAINT_DARKNESS_RATIO * ink_darkness
    is_pale = ~is_faint & (peak < MAX_SHOW_THROUGH_DARKNESS_RATIO * ink_darkness)
    if is_pale.any():
        # Show-through from the verso is mirrored.
        mirrored = average_per_component(predictions.orientations[..., FIRST_MIRRORED:].sum(axis=2))
        is_faint |= is_pale & (mirrored > MIN_MIRRORED_PROBABILITY)
    classes[is_used & is_faint] = ComponentClass.FAINT
    is_speck = _detect_isolated_specks(components, is_used & ~is_faint, binarized.size_px)
    classes[is_speck] = ComponentClass.CLUTTER
    is_used = classes == ComponentClass.USED
    if not is_used.any():
        return ComponentClassification(classes, binarized.size_px)

    size_px = estimate_letter_size(components, is_used)
    if _is_part_of_clutter(binarized, classes, size_px, orientation):
        classes[is_used] = ComponentClass.CLUTTER
        return ComponentClassification(classes, binarized.size_px)
    # If the network classified most of a font as print, the remainder has its duplicates there.
    is_print, used_area = classes == ComponentClass.PRINT, components.area[is_used].sum()
    print_mask = (
        components.draw_mask(is_print) if components.area[is_print].sum() > used_area else None
    )
    matches = match_patches(components.draw_mask(is_used), size_px, print_mask)
    weights = predictions.handwriting_weights
    font_probability = (weights * font).sum() / (weights.sum() + EPSILON)
    typeset_cells = matches.find_typeset_cells(is_sideways=orientation % 2 == 1)
    is_typeset = components.average_image(typeset_cells) > 0.5
    max_distance = np.interp(font_probability, FONT_PROBABILITIES, MAX_FONT_DISTANCES)
    is_font = bool(
        matches.compute_page_distance() < max_distance
        or components.area[is_used & is_typeset].sum() > MIN_FONT_AREA_FRACTION * used_area
    )
    classes[is_used & (is_typeset | is_font)] = ComponentClass.PRINT
    return ComponentClassification(
        classes, size_px, orientation, orientation_code, is_upright, is_font
    )
