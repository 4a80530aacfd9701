"""Recover neat handwritten words that the page network is inclined to classify as print."""

import cv2
import numpy as np

from samehand.preprocessing.cell_classification import OTHER, PRINT, CellPredictions

MAX_CERTAIN_PRINT_PROBABILITY = 0.05
"""Of handwriting. No word of the neatest calibration writers is below it; most printed ones are."""
MIN_RUN_PROBABILITY = 0.1
MIN_CELL_COVERAGE = 0.3
WORD_GAP_KERNEL = np.ones((1, 7), np.uint8)


def recover_neat_writing(predictions: CellPredictions, accepted: np.ndarray) -> np.ndarray:
    """The 0/1 grid `accepted`, with the runs of uncertain print that continue its text lines.

    Nothing is recovered on a page that has certain print, where such a run may be a form's caption.
    """
    coverage = predictions.coverage
    is_inked = coverage > MIN_CELL_COVERAGE
    probability = predictions.average_by_word(predictions.handwriting_probability)
    is_rejected = (coverage > 0) & (accepted == 0)
    if (is_inked & (probability < MAX_CERTAIN_PRINT_PROBABILITY)).any():
        return accepted
    labels = cv2.connectedComponents(cv2.dilate(is_rejected.astype(np.uint8), WORD_GAP_KERNEL))[1]

    def sum_per_run(values: np.ndarray) -> np.ndarray:
        return np.bincount(labels.ravel(), (values * coverage).ravel())

    print_margin = predictions.classes[..., PRINT] - predictions.classes[..., OTHER]
    is_recovered = (
        (sum_per_run(accepted * is_inked) >= 2)
        & (sum_per_run(is_rejected * (probability - MIN_RUN_PROBABILITY)) > 0)
        & (sum_per_run(is_rejected * print_margin) > 0)
    )
    return np.maximum(accepted, is_recovered[labels] & is_rejected)
