"""Estimate the orientation of a page. It is corrected only at a large log-odds margin."""

import logging

import cv2
import numpy as np

from samehand.imaging.orientation import FIRST_MIRRORED, ORIENTATION_COUNT, undo_orientation
from samehand.preprocessing.cell_classification import CELL_PX, CellPredictions, classify_cells
from samehand.runtime.onnx_session import load_onnx_session

logger = logging.getLogger(__name__)

ORIENTATION_NETWORK_FILE = "upright.onnx"
CONFIDENT_UPRIGHT_PROBABILITY = 0.85
"""From this value the orientation network is skipped. Flipped calibration pages stay below 0.8."""
MIN_MARGIN_OVER_DEFAULT = 2.2
MIN_MARGIN_OVER_SECOND = 1.6
SUFFICIENT_MARGIN_OVER_DEFAULT = 3.5
"""In log odds: a correction needs the first two margins, or else the third. With Hebrew excluded
from training, no wrong orientation of a Hebrew page passed; in the training scripts, no wrong
orientation has a margin above 0.4."""
UNCERTAIN_MARGIN = 1.0
UNCERTAIN_MIRRORED_MARGIN = 2.0
"""Mirror images are rare, and an upright line of a backhand calibration writer reaches 1.6."""
MIN_SIDEWAYS_VOTE_FRACTION = 0.15
MIN_SIDEWAYS_MARGIN = 0.15
MIN_CELLS = 25
FULL_WEIGHT_CELLS = 150
"""About one text line. The log odds of fewer cells are shrunk towards 0."""
WINDOW_CELLS = 56
SCREENING_WINDOW_CELLS, SCREENING_MARGIN = 30, 1.5
"""A page that is upright by this margin in this smaller window needs no larger one."""

ORIENTATION_CODES = frozenset(
    {"page.mirrored", "page.sideways", "page.upside_down", "page.orientation_uncertain"}
)


def get_orientation_code(to_page: np.ndarray) -> str | None:
    """The diagnostic code for the orientation that `to_page` applies; None if it is upright."""
    if np.linalg.det(to_page[:2, :2]) < 0:
        return "page.mirrored"
    dx, dy = to_page[:2, 0]
    return "page.sideways" if abs(dy) > abs(dx) else "page.upside_down" if dx < 0 else None


def _crop_densest_window(
    network_input: np.ndarray, predictions: CellPredictions, side_cells: int
) -> tuple[np.ndarray, np.ndarray]:
    """The pixels and weights of the window with the most handwriting, which bounds the cost."""
    max_side = side_cells**2 // min(side_cells, *predictions.coverage.shape)
    height, width = (min(side, max_side) for side in predictions.coverage.shape)
    integral = cv2.integral(predictions.handwriting_weights)
    sums = integral[height:, width:] - integral[:-height, width:] - integral[height:, :-width]
    sums += integral[:-height, :-width]
    top, left = np.unravel_index(sums.argmax(), sums.shape)
    cells = slice(top, top + height), slice(left, left + width)
    pixels = tuple(slice(each.start * CELL_PX, each.stop * CELL_PX) for each in cells)
    return network_input[pixels], predictions.handwriting_weights[cells]


def _is_sideways(window: np.ndarray, predictions: CellPredictions) -> bool:
    """Whether the text lines are vertical, which is detectable in any script."""
    votes = np.tensordot(predictions.handwriting_weights, predictions.orientations, 2)
    if votes[1::2].sum() < MIN_SIDEWAYS_VOTE_FRACTION * votes.sum():
        return False
    probabilities = np.array(
        [
            classify_cells(undo_orientation(window, orientation)[0]).compute_upright_probability()
            for orientation in range(ORIENTATION_COUNT)
        ]
    )
    # The axes are mirroring, rotation by 180 degrees and rotation by 90 degrees.
    horizontal, vertical = probabilities.reshape(2, 2, 2).mean(axis=1).max(axis=0)
    return bool(vertical > horizontal + MIN_SIDEWAYS_MARGIN)


def _compute_upright_log_odds(window: np.ndarray, weights: np.ndarray, orientation: int) -> float:
    batch = undo_orientation(window, orientation)[0][None, None] / np.float32(255)
    logits = load_onnx_session(ORIENTATION_NETWORK_FILE).run(None, {"ink": batch})[0][0, 0]
    weights = undo_orientation(weights, orientation)[0]
    divisor = max(weights.sum(), np.sqrt(FULL_WEIGHT_CELLS * weights.sum()))
    return float((logits * weights).sum() / divisor)


def estimate_orientation(
    network_input: np.ndarray, predictions: CellPredictions
) -> tuple[int, str | None, bool]:
    """The orientation, the code of a note on it or None, and whether it is confidently 0."""
    if (
        predictions.compute_upright_probability() >= CONFIDENT_UPRIGHT_PROBABILITY
        or predictions.handwriting_weights.sum() < MIN_CELLS
    ):
        return 0, None, True
    window, weights = _crop_densest_window(network_input, predictions, WINDOW_CELLS)
    is_sideways = _is_sideways(window, predictions)
    if not is_sideways and weights.size > 2 * SCREENING_WINDOW_CELLS**2:
        sample = _crop_densest_window(network_input, predictions, SCREENING_WINDOW_CELLS)
        upright, *flipped = (
            _compute_upright_log_odds(*sample, each) for each in range(0, ORIENTATION_COUNT, 2)
        )
        if upright - max(flipped) >= SCREENING_MARGIN:
            return 0, None, True
    log_odds = {
        orientation: _compute_upright_log_odds(window, weights, orientation)
        for orientation in range(is_sideways, ORIENTATION_COUNT, 2)
    }
    logger.debug("upright log odds by orientation: %s", log_odds)
    orientation = 0 if not is_sideways else 1 if log_odds[1] >= log_odds[3] else 3
    best, second = sorted(log_odds, key=log_odds.__getitem__, reverse=True)[:2]
    margin = log_odds[best] - log_odds[orientation]
    margin_over_second = log_odds[best] - log_odds[second]
    if margin >= MIN_MARGIN_OVER_DEFAULT and margin_over_second >= MIN_MARGIN_OVER_SECOND:
        orientation = best
    elif margin >= SUFFICIENT_MARGIN_OVER_DEFAULT:
        # Of two orientations with similar log odds, the mirrored one has the lower prior.
        orientation = min(
            best,
            second,
            key=lambda each: (each == orientation, each >= FIRST_MIRRORED, -log_odds[each]),
        )
    elif (
        margin >= UNCERTAIN_MIRRORED_MARGIN
        or log_odds[(orientation + 2) % FIRST_MIRRORED] - log_odds[orientation] >= UNCERTAIN_MARGIN
    ):
        return orientation, "page.orientation_uncertain", False
    is_upright = orientation == best == 0 and margin_over_second >= UNCERTAIN_MARGIN / 2
    return orientation, get_orientation_code(undo_orientation(window, orientation)[1]), is_upright
