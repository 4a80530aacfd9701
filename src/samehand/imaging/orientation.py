"""The eight orientations of an image: four rotations, each with and without mirroring."""

import numpy as np

ORIENTATION_COUNT = 8
FIRST_MIRRORED = 4
"""Orientation k is an upright image, flipped horizontally if k >= `FIRST_MIRRORED`, then rotated
counter-clockwise by 90 degrees k % 4 times."""


def apply_orientation(image: np.ndarray, orientation: int) -> np.ndarray:
    return np.rot90(image[:, ::-1] if orientation >= FIRST_MIRRORED else image, orientation % 4)


def undo_orientation(image: np.ndarray, orientation: int) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `apply_orientation`, and the (3, 3) transform from its result to `image`."""
    to_image = np.eye(3)
    for _ in range(orientation % 4):
        to_image = to_image @ [[0, 1, 0], [-1, 0, image.shape[0] - 1], [0, 0, 1]]
        image = np.rot90(image, -1)
    if orientation >= FIRST_MIRRORED:
        to_image = to_image @ [[-1, 0, image.shape[1] - 1], [0, 1, 0], [0, 0, 1]]
        image = image[:, ::-1]
    return np.ascontiguousarray(image), to_image
