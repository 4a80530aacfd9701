"""Run the page network, which predicts the class and orientation of each cell of a mask."""

from dataclasses import dataclass

import cv2
import numpy as np

from samehand.imaging.geometry import resize_image
from samehand.runtime.onnx_session import load_onnx_session

NETWORK_FILE = "page.onnx"
CELL_CLASSES = HANDWRITING, HANDWRITING_FONT, PRINT, OTHER = (0, 1, 2, 3)
LETTER_PX = 11
CELL_PX = 8
WORD_SIGMA_CELLS = (3, 0.7)
"""The Gaussian sigmas (x, y) that cover about one word."""
FULL_COVERAGE_LEVEL = 40
"""The mean grey level of a cell that one stroke crosses."""
EPSILON = 1e-6


@dataclass(frozen=True, eq=False)
class CellPredictions:
    """The page network's output, per cell of `CELL_PX` pixels.

    Attributes:
        coverage: (rows, columns) ink coverage from 0 to 1, saturating at one stroke.
        classes: (rows, columns, classes) probabilities.
        orientations: (rows, columns, orientations) probabilities.
    """

    coverage: np.ndarray
    classes: np.ndarray
    orientations: np.ndarray

    @property
    def handwriting_probability(self) -> np.ndarray:
        """The probability of handwriting, or of a font that imitates it."""
        return self.classes[..., HANDWRITING] + self.classes[..., HANDWRITING_FONT]

    @property
    def handwriting_weights(self) -> np.ndarray:
        """The coverage of each cell, weighted by the squared handwriting probability."""
        return self.coverage * self.handwriting_probability**2

    def average_by_word(self, values: np.ndarray) -> np.ndarray:
        """The coverage-weighted mean of `values` over about one word; 0 on background."""
        return blur_cells(self.coverage * values, *WORD_SIGMA_CELLS) / (
            blur_cells(self.coverage, *WORD_SIGMA_CELLS) + EPSILON
        )

    def compute_upright_probability(self) -> float:
        weights = self.handwriting_weights
        return float((weights * self.orientations[..., 0]).sum() / (weights.sum() + EPSILON))


def blur_cells(cells: np.ndarray, sigma_x: float, sigma_y: float) -> np.ndarray:
    return cv2.GaussianBlur(cells, (0, 0), sigma_x, sigmaY=sigma_y, borderType=cv2.BORDER_CONSTANT)


def compute_softmax(logits: np.ndarray) -> np.ndarray:
    """Over the first axis, which becomes the last. Importing SciPy would slow every start."""
    exponentials = np.exp(logits - logits.max(axis=0))
    return np.moveaxis(exponentials / exponentials.sum(axis=0), 0, -1)


def resize_for_network(mask: np.ndarray, size_px: float) -> np.ndarray:
    """`mask` resized from letters of `size_px` to `LETTER_PX`, and to a multiple of `CELL_PX`."""
    resized = resize_image(mask, LETTER_PX / size_px)
    height, width = (max(1, round(side / CELL_PX)) * CELL_PX for side in resized.shape)
    return cv2.resize(resized, (width, height))


def compute_cell_coverage(network_input: np.ndarray) -> np.ndarray:
    return np.minimum(resize_image(network_input, 1 / CELL_PX) / np.float32(FULL_COVERAGE_LEVEL), 1)


def classify_cells(network_input: np.ndarray) -> CellPredictions:
    """Run the network on the output of `resize_for_network`."""
    batch = network_input[None, None] / np.float32(255)
    logits = load_onnx_session(NETWORK_FILE).run(None, {"ink": batch})[0][0]
    return CellPredictions(
        compute_cell_coverage(network_input),
        compute_softmax(logits[: len(CELL_CLASSES)]),
        compute_softmax(logits[len(CELL_CLASSES) :]),
    )
