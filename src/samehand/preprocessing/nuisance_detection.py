"""Detect scribbles, strikes, doodles, broken ruling, show-through, stamps and pencil grain.

One small U-Net gives probabilities for each cell and for each pixel of a page. They count only in
regions of cells where it is sure of nuisance, so the ink of a clean page does not change at all.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np

from samehand.imaging.geometry import make_square_kernel, resize_image
from samehand.preprocessing.cell_classification import compute_softmax
from samehand.runtime.onnx_session import load_onnx_session

CELL_NETWORK_FILE = "nuisance-cells.onnx"
PIXEL_NETWORK_FILE = "nuisance-pixels.onnx"
"""The U-Net's last layers, which a clean page does not need."""
FEATURE_NAMES = ("half", "quarter", "eighth")
NETWORK_SIZE_PX = 13.5
"""The letter size at which the network sees a page; it allows for an error of a factor of 1.5."""
INK_LEVEL = 170
"""The uint8 value to which the darkness of the page's main ink is scaled for the network."""
CELL_PX = 8
NETWORK_STRIDE_PX = 16
TILE_ROWS = 24
HALO_CELLS = 1
"""The pixel network runs on tiles of at most `TILE_ROWS` cells in height, with this margin."""
BACKGROUND_LOGIT = -4.0
EDGE_CELLS = 2
"""Ink this near the edge of a large image may be a scanner's border, and triggers nothing."""
FULL_CELL_COVERAGE = 0.12
"""The share of a cell that one stroke through it covers."""

SEED_PROBABILITY = 0.7
GROWTH_PROBABILITY = 0.25
MIN_SEED_CELLS = 4
MIN_PAGE_SHARE = 0.04
"""Nuisance in a smaller share of the inked cells, such as one struck word a page, is ignored."""
PERVASIVE_SHARE = 0.1
"""From this harmful share on, the whole page is one region."""


class NuisanceClass(IntEnum):
    """The kinds of ink that are not clean writing."""

    NONE = 0
    DELETION = 1
    DOODLE = 2
    RULING = 3
    SHOW_THROUGH = 4
    STAMP = 5


@dataclass(frozen=True, eq=False)
class NuisancePredictions:
    """The network's outputs. Every grid spans the whole page, at its own resolution.

    Attributes:
        features: the input of `predict_pixel_logits`, by `FEATURE_NAMES`.
        pixel_shape: the page's rows and columns as the network sees it.
        cell_ink: by cell, from 0 for paper to 1 for a stroke or more.
        harmful: by cell, the probability of nuisance or grain that would pass for writing.
        obscured: by cell, the probability of nuisance too dense to recover the writing under it.
        grainy: by cell, the probability that the strokes are broken by grain.
        classes: (classes, rows, columns), the probability of each `NuisanceClass` but `NONE`,
            given that the cell holds nuisance.
    """

    features: dict[str, np.ndarray]
    pixel_shape: tuple[int, ...]
    cell_ink: np.ndarray
    harmful: np.ndarray
    obscured: np.ndarray
    grainy: np.ndarray
    classes: np.ndarray

    def predict_pixel_logits(self, regions: np.ndarray) -> np.ndarray:
        """(2, rows, columns): for writing, also under a line or in a gap, and for nuisance.

        Away from the cells in the bool grid `regions`, both are `BACKGROUND_LOGIT`.
        """
        rows, columns = next(reversed(self.features.values())).shape[2:]
        logits = np.full((2, rows * CELL_PX, columns * CELL_PX), BACKGROUND_LOGIT, np.float32)

        def crop(array: np.ndarray, box: np.ndarray) -> np.ndarray:
            left, top, right, bottom = box * (array.shape[-1] // columns)
            return array[..., top:bottom, left:right]

        for box in _find_tiles(regions):
            padded = np.clip(box + HALO_CELLS * np.array([-1, -1, 1, 1]), 0, [columns, rows] * 2)
            inputs = {name: crop(each, padded) for name, each in self.features.items()}
            tile = load_onnx_session(PIXEL_NETWORK_FILE).run(None, inputs)[0][0]
            left, top, right, bottom = (box - np.tile(padded[:2], 2)) * CELL_PX
            crop(logits, box)[:] = tile[:, top:bottom, left:right]
        return logits[:, : self.pixel_shape[0], : self.pixel_shape[1]]

    def compute_harmful_share(self) -> float:
        """The share of the inked cells that probably hold nuisance or grain."""
        return float(self.cell_ink[self.harmful > 0.5].sum() / max(self.cell_ink.sum(), 1))

    def compute_class_probability(self, nuisance_class: NuisanceClass) -> np.ndarray:
        """By cell, the probability of harmful nuisance of `nuisance_class`."""
        return self.harmful * (1 - self.grainy) * self.classes[nuisance_class - 1]


def _find_tiles(regions: np.ndarray) -> Iterator[np.ndarray]:
    """Disjoint boxes (left, top, right, bottom) that cover the bool grid `regions`."""
    for top in range(0, len(regions), TILE_ROWS):
        band = regions[top : top + TILE_ROWS]
        columns = np.flatnonzero(band.any(axis=0))
        for run in np.split(columns, np.flatnonzero(np.diff(columns) > 2 * HALO_CELLS) + 1):
            if len(run):
                rows = top + np.flatnonzero(band[:, run].any(axis=1))
                yield np.array([run[0], rows[0], run[-1] + 1, rows[-1] + 1])


def make_edge_mask(shape: tuple[int, ...]) -> np.ndarray:
    """A bool grid of the cells within `EDGE_CELLS` of the edge, along each axis that has room."""
    top, left = (EDGE_CELLS if side > 10 * EDGE_CELLS else 0 for side in shape)
    is_edge = np.ones(shape, bool)
    is_edge[top : shape[0] - top, left : shape[1] - left] = False
    return is_edge


def predict_nuisance(darkness: np.ndarray, mask: np.ndarray, size_px: float) -> NuisancePredictions:
    """Run the network on uint8 `darkness`. `mask` is 255 on the ink that may be writing."""
    scale = min(NETWORK_SIZE_PX / size_px, 1)
    small = resize_image(darkness, scale)
    values = darkness[::2, ::3][mask[::2, ::3] > 0]
    level = max(float(np.quantile(values, 0.9)), 1) if len(values) else 255
    padded = np.pad(small, [(0, -side % NETWORK_STRIDE_PX) for side in small.shape])
    image = cv2.convertScaleAbs(padded, alpha=INK_LEVEL / level) / np.float32(INK_LEVEL)
    cells, *features = load_onnx_session(CELL_NETWORK_FILE).run(
        None, {"darkness": image[None, None]}
    )
    rows, columns = (max(1, round(side / CELL_PX)) for side in small.shape)
    cells = cells[0, :, :rows, :columns]
    coverage = cv2.resize(resize_image(mask, 0.25), (columns, rows), interpolation=cv2.INTER_AREA)
    cell_ink = np.minimum(coverage / np.float32(255 * FULL_CELL_COVERAGE), 1)
    cell_ink[make_edge_mask(cell_ink.shape)] = 0
    harmful, obscured, grainy = np.exp(-np.logaddexp(0, -cells[:3]))
    return NuisancePredictions(
        dict(zip(FEATURE_NAMES, features, strict=True)),
        small.shape,
        cell_ink,
        harmful,
        obscured,
        grainy,
        np.moveaxis(compute_softmax(cells[3:]), -1, 0),
    )


def detect_nuisance_regions(predictions: NuisancePredictions) -> np.ndarray:
    """A bool grid of the cells in and beside nuisance; all false for a clean page."""
    cell_ink, harmful = predictions.cell_ink, predictions.harmful
    if predictions.compute_harmful_share() >= PERVASIVE_SHARE:
        return np.ones(harmful.shape, bool)
    # Hysteresis: a region of possible cells counts if it holds enough probable ones.
    possible = (harmful > GROWTH_PROBABILITY) & (cell_ink > 0.1)
    joined = cv2.dilate(possible.astype(np.uint8), make_square_kernel(3))
    labels: np.ndarray = cv2.connectedComponents(joined)[1]
    seeds = np.bincount(
        labels.ravel(), (cell_ink * possible * (harmful > SEED_PROBABILITY)).ravel()
    )
    regions = (seeds >= MIN_SEED_CELLS)[labels]
    return regions & (cell_ink[regions & possible].sum() >= MIN_PAGE_SHARE * cell_ink.sum())
