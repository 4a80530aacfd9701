"""Score ink against templates of Chinese characters and kana, by the directions of its strokes."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from samehand.imaging.ink import Ink

TEMPLATES_FILE = "characters.npz"
DIRECTION_COUNT = 4
DIRECTION_RADIUS_PX = 3
GRID_CENTRES = np.linspace(-1.75, 1.75, 8, dtype=np.float32)
GRID_SIGMA = 0.3
"""Both are in standard deviations of the skeleton's coordinates."""
MIN_ASPECT = 0.4
"""Limits how far a thin character, such as 一, is stretched to a square."""
FEATURE_COUNT = DIRECTION_COUNT * len(GRID_CENTRES) ** 2


@dataclass(frozen=True, eq=False)
class CharacterTemplates:
    """`templates[indices[character]]` is a unit vector in the space of `project_features`."""

    indices: dict[str, int]
    templates: np.ndarray
    mean: np.ndarray
    projection: np.ndarray

    def project_features(self, features: np.ndarray) -> np.ndarray:
        return normalize_rows((features - self.mean) @ self.projection)


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


@cache
def load_character_templates() -> CharacterTemplates:
    with files("samehand").joinpath("bundled", TEMPLATES_FILE).open("rb") as file:
        arrays = dict(np.load(file))
    return CharacterTemplates(
        {chr(code): index for index, code in enumerate(arrays["code_points"].tolist())},
        normalize_rows(arrays["templates"].astype(np.float32)),
        arrays["mean"],
        arrays["projection"],
    )


def extract_stroke_points(ink: Ink) -> np.ndarray:
    """(points, 2 + `DIRECTION_COUNT`): x and y in the mask, and the length in each direction."""
    radius = DIRECTION_RADIUS_PX
    x, y = (ink.skeleton.points + ink.skeleton.corner).astype(int).T
    image = np.zeros(np.add(ink.mask.shape, 2 * radius), bool)
    image[y + radius, x + radius] = True
    dy, dx = np.indices((2 * radius + 1,) * 2).reshape(2, -1)
    moments = np.square(dx - radius + 1j * (dy - radius))
    angles = np.angle(image[y[:, None] + dy, x[:, None] + dx] @ moments) / (2 * np.pi)
    distances = np.abs(
        (angles[:, None] - np.arange(DIRECTION_COUNT) / DIRECTION_COUNT + 0.5) % 1 - 0.5
    )
    lengths = (1 - DIRECTION_COUNT * distances).clip(0) * ink.skeleton.lengths_px[:, None]
    return np.column_stack([x, y, lengths]).astype(np.float32)


def compute_shape_features(points: np.ndarray) -> np.ndarray:
    """(`FEATURE_COUNT`,) square roots of the shares of stroke length by cell and direction."""
    count = max(1, len(points))
    offsets = points[:, :2] - points[:, :2].sum(axis=0) / count
    variances = np.square(offsets).sum(axis=0) / count
    offsets /= np.sqrt(variances + MIN_ASPECT**2 * variances[::-1] + 1)
    exponents = np.square((offsets[:, :, None] - GRID_CENTRES) / GRID_SIGMA)
    weights = np.exp(-0.5 * exponents.clip(max=30))
    by_column = weights[:, 0, :, None] * points[:, None, 2:]
    lengths = weights[:, 1].T @ by_column.reshape(len(points), len(GRID_CENTRES) * DIRECTION_COUNT)
    return np.sqrt(lengths.ravel() / (lengths.sum() + 1e-9))
