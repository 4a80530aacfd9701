"""Detect small print, which the page network cannot resolve at the handwriting's scale."""

import cv2
import numpy as np

from samehand.imaging.components import ConnectedComponents
from samehand.imaging.orientation import apply_orientation, undo_orientation
from samehand.preprocessing.cell_classification import PRINT, classify_cells, resize_for_network
from samehand.preprocessing.layout import estimate_letter_size

MAX_CANDIDATE_PROBABILITY = 0.6
"""Words with a lower handwriting probability form the candidate regions."""
MAX_GAP_CELLS = 21
MIN_COMPONENTS = 12
MAX_SIZE_RATIO = 0.85
"""Of the handwriting's letter size. The first pass resolves larger print."""
MAX_MAGNIFICATION = 3
MIN_REGION_PROBABILITY = 0.55
"""Mean print probability. Neat calibration handwriting reaches 0.44; small print is above 0.7."""
MIN_ISOLATED_PROBABILITY = 0.9
"""Of a component in a region below that mean."""


def detect_small_print(
    components: ConnectedComponents,
    is_used: np.ndarray,
    word_probabilities: np.ndarray,
    orientation: int,
    size_px: float,
) -> np.ndarray:
    """For each component, whether it `is_used` but is print at its region's letter size.

    `word_probabilities` is the upright cell grid of handwriting probabilities, averaged per word.
    """
    is_print = np.zeros(components.count, bool)
    is_candidate = word_probabilities < MAX_CANDIDATE_PROBABILITY
    dilated = cv2.dilate(is_candidate.astype(np.uint8), np.ones((1, MAX_GAP_CELLS), np.uint8))
    if not dilated.any():
        return is_print
    cell_labels = apply_orientation(cv2.connectedComponents(dilated)[1], orientation)
    pixel_labels = components.sample_image(cell_labels)
    is_in_region = is_used & (components.reduce_mean(pixel_labels > 0) > 0.5)
    labels = components.reduce_max(pixel_labels) * is_in_region
    for label in np.flatnonzero(np.bincount(labels)[1:] >= MIN_COMPONENTS) + 1:
        selected = labels == label
        local_px = max(estimate_letter_size(components, selected), size_px / MAX_MAGNIFICATION)
        if local_px < MAX_SIZE_RATIO * size_px:
            cropped = components.crop_components(selected, round(local_px))
            probabilities = _compute_print_probabilities(cropped, local_px, orientation)
            is_printed = np.average(probabilities, weights=cropped.area) > MIN_REGION_PROBABILITY
            is_print[selected] = probabilities > (0.5 if is_printed else MIN_ISOLATED_PROBABILITY)
    return is_print


def _compute_print_probabilities(
    components: ConnectedComponents, size_px: float, orientation: int
) -> np.ndarray:
    network_input = resize_for_network(components.draw_mask(components.area > 0), size_px)
    predictions = classify_cells(undo_orientation(network_input, orientation)[0])
    probabilities = predictions.average_by_word(predictions.classes[..., PRINT])
    return components.average_image(apply_orientation(probabilities, orientation))
