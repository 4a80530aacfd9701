"""A second opinion from the page network: the form network takes small, neat writing for print."""

import cv2
import numpy as np

from samehand.imaging.components import label_components
from samehand.preprocessing.cell_classification import (
    CELL_PX,
    LETTER_PX,
    CellPredictions,
    classify_cells,
    resize_for_network,
)
from samehand.preprocessing.forms.geometry import dilate_mask
from samehand.preprocessing.layout import estimate_letter_size

MIN_LINE_PX = 60
PHRASE_KERNEL = np.ones((3, 21), np.uint8)
MAX_PHRASES = 5
MAX_LONE_PHRASE_HEIGHT_PX = 90
MIN_HANDWRITING_FRACTION = 0.15
"""Of the ink that is not a line. With less, the form network's decision stands."""
MIN_HANDWRITING_PROBABILITY = 0.6
MAX_PRINT_HANDWRITING_PROBABILITY = 0.2


def classify_mask(mask: np.ndarray) -> CellPredictions:
    """Run the page network on the bool `mask`, which must not be empty, at its own letter size."""
    image = mask * np.uint8(255)
    components = label_components(image)
    size_px = max(estimate_letter_size(components, components.area > 0), LETTER_PX)
    return classify_cells(np.pad(resize_for_network(image, size_px), 2 * CELL_PX))


def is_lone_phrase(ink: np.ndarray) -> bool:
    """Whether `ink` is one phrase, too low to hold a caption or a stamp as well."""
    phrases = label_components(cv2.dilate(ink.view(np.uint8), PHRASE_KERNEL))
    largest = phrases.area.argmax()
    is_alone = phrases.area[largest] > (1 - MIN_HANDWRITING_FRACTION) * phrases.area.sum()
    return bool(is_alone and phrases.height[largest] <= MAX_LONE_PHRASE_HEIGHT_PX)


def find_small_writing(ink: np.ndarray, is_form: np.ndarray) -> np.ndarray:
    """All `ink` but lines and print, if much of `is_form` is handwriting; otherwise nothing."""
    line = np.ones((1, MIN_LINE_PX), np.uint8)
    lines = (cv2.morphologyEx(ink.view(np.uint8), cv2.MORPH_OPEN, k) > 0 for k in (line, line.T))
    writing = ink & ~(dilate_mask(np.logical_or(*lines), 3) & is_form)
    suspect = writing & is_form
    labels = cv2.connectedComponents(cv2.dilate(suspect.view(np.uint8), PHRASE_KERNEL))[1]
    areas, min_area = np.bincount(labels[suspect]), MIN_HANDWRITING_FRACTION * writing.sum()
    largest, handwritten_area = np.argsort(-areas, kind="stable")[:MAX_PHRASES], 0
    if areas.sum() <= min_area:
        return np.zeros_like(ink)
    for label in largest[areas[largest] > 0]:
        phrase = suspect & (labels == label)
        left, top, width, height = cv2.boundingRect(phrase.view(np.uint8))
        cells = classify_mask(np.pad(phrase[top : top + height, left : left + width], CELL_PX))
        probability = np.average(cells.handwriting_probability, weights=cells.coverage + 1e-9)
        if probability > MIN_HANDWRITING_PROBABILITY:
            handwritten_area += areas[label]
        elif probability < MAX_PRINT_HANDWRITING_PROBABILITY:
            writing &= ~phrase
    return writing & (handwritten_area / areas[largest].sum() * areas.sum() > min_area)
