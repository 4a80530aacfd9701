"""Directional features of a whole piece of writing, normalized by its moments.

Unlike the network's descriptors, they keep the layout of the strokes at any size and aspect ratio.
"""

import cv2
import numpy as np

BIN_PX = 5
BIN_COUNT = 8
EXTENT_SIGMAS = 4.0
"""The side of the normalized image, in standard deviations of the ink."""
PEN_SIGMA_PX = 1.0
POOLING_SIGMA_BINS = 0.8
MIN_SIGMA_LETTERS = 0.2


def compute_shape(points: np.ndarray) -> np.ndarray:
    """A unit vector of four orientations on a grid. `points` are upright, in letter sizes."""
    side_px = BIN_PX * BIN_COUNT
    sigmas = np.maximum(points.std(axis=0), MIN_SIGMA_LETTERS)
    positions = ((points - points.mean(axis=0)) / (EXTENT_SIGMAS * sigmas) + 0.5) * side_px
    x, y = positions.clip(0, side_px - 1).astype(int).T
    image = np.zeros((side_px, side_px), np.float32)
    image[y, x] = 1
    image = cv2.GaussianBlur(image, (5, 5), PEN_SIGMA_PX)
    dx, dy = (cv2.Sobel(image, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    responses = np.abs(cv2.merge([dx, dy, (dx + dy) * 0.5**0.5, (dx - dy) * 0.5**0.5]))
    mean = cv2.transform(responses, np.full((4, 4), 0.25, np.float32))
    dominant = np.maximum(responses - mean, 0)
    bins = cv2.resize(dominant, (BIN_COUNT, BIN_COUNT), interpolation=cv2.INTER_AREA)
    shape = np.sqrt(cv2.GaussianBlur(bins, (3, 3), POOLING_SIGMA_BINS)).ravel()
    shape -= shape.mean()
    return shape / (np.linalg.norm(shape) + 1e-6)
