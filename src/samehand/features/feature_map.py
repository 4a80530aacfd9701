"""Per-cell descriptors of a page, computed once and pooled over any subset of cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from samehand.features import hinges
from samehand.features.vectors import Features
from samehand.features.writer_model import WriterModel, load_bundled_model
from samehand.imaging.skeleton import MARGIN_PX, STANDARD_SIZE_PX, Skeleton, render_skeleton
from samehand.runtime.onnx_session import load_onnx_session

CELL_PX = 8
SKELETON_LENGTH_PER_LETTER = 3.6
"""In multiples of `size_px`: the median over English paragraphs."""
# Limits upscaling: dust and dashes have a very small estimated letter size.
_MIN_SIZE_PX = 6.0
# The receptive field extends three cells to each side. Tiles bound the network's memory.
_HALO_CELLS = 3
_TILE_CELLS = (64, 256)
_BLOCK_CELLS = (4, 5)
BLOCK_ID_COUNT = 32
_COVERAGE_GAIN = 8
_MIN_CELL_WEIGHT = 0.05
_BLOCK_ID_STRIDES = (7, 1)


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """The cells of a page that contain ink, each smaller than a letter.

    Attributes:
        size_px: the approximate x-height.
        centres: (cells, 2) as (x, y) in pixels of the mask, in row-major order.
        letter_counts: (cells,) in letters.
        descriptors: (cells, channels) from the network, weighted by the ink in each cell.
        hinge_cells, hinge_bins: each hinge's cell, and its (hinges, legs) histogram bins.
        block_ids: (cells,) the hash bucket of each cell's word-sized block of the page.
    """

    model: WriterModel
    size_px: float
    centres: np.ndarray
    letter_counts: np.ndarray
    descriptors: np.ndarray
    hinge_cells: np.ndarray
    hinge_bins: np.ndarray
    block_ids: np.ndarray

    def compute_summary(self, cells: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """Return the root-normalized descriptor and hinge sums, and each block id's residual.

        The squared residuals sum to the summary's variance over texts, by the delta method.
        """
        selected = np.zeros(len(self.block_ids), bool)
        selected[cells] = True
        rows = np.flatnonzero(selected)
        used_ids, positions = np.unique(self.block_ids[rows], return_inverse=True)
        pooled = np.zeros((len(used_ids), self.descriptors.shape[1]), np.float32)
        for position, block_sum in enumerate(pooled):
            self.descriptors[rows[positions == position]].sum(axis=0, out=block_sum)
        selected_hinges = selected[self.hinge_cells]
        bins = (
            self.hinge_bins[selected_hinges]
            + hinges.BINS * self.block_ids[self.hinge_cells[selected_hinges], None]
        )
        counts = np.bincount(bins.ravel(), minlength=BLOCK_ID_COUNT * hinges.BINS).reshape(
            BLOCK_ID_COUNT, -1
        )
        roots, residuals = [], []
        for totals in (pooled, counts[used_ids].astype(np.float32)):
            parts = totals / (totals.sum() + 1e-9)
            frequencies = parts.sum(axis=0)
            roots.append(np.sqrt(frequencies))
            expected = parts.sum(axis=1, keepdims=True) * frequencies
            residuals.append((parts - expected) / (2 * roots[-1] + 1e-6))
        return np.hstack(roots), np.hstack(residuals) * (1 + 1 / max(len(used_ids) - 1, 1)) ** 0.5

    def pool(self, groups: Sequence[np.ndarray | slice]) -> Features:
        """Return a row for each group of cells, selected by mask, index or slice."""
        letter_counts = np.array([self.letter_counts[cells].sum() for cells in groups], np.float32)
        vectors = self.model.project([self.compute_summary(c) for c in groups], letter_counts)
        return Features(vectors, np.full(len(groups), ""), letter_counts)


def compute_feature_map(skeleton: Skeleton, model: WriterModel | None = None) -> FeatureMap:
    """Render `skeleton` at the standard size, and compute each cell's descriptor."""
    model = model or load_bundled_model()
    size_px = max(skeleton.size_px, _MIN_SIZE_PX)
    page_hinges = hinges.find_hinges(skeleton, size_px)
    scale = STANDARD_SIZE_PX / size_px
    # Anchor the grid at the centroid, which is robust to an outlying pixel.
    centroid = np.average(skeleton.points, axis=0, weights=skeleton.lengths_px) * scale
    shift = (-centroid % CELL_PX / scale).astype(np.float32)
    skeleton = Skeleton(skeleton.points + shift, skeleton.lengths_px, skeleton.corner - shift)
    image = render_skeleton(skeleton, scale)
    ink = cv2.blur(image, (CELL_PX + 1,) * 2, borderType=cv2.BORDER_CONSTANT)
    weights = np.minimum(ink[::CELL_PX, ::CELL_PX] * np.float32(_COVERAGE_GAIN / 255), 1)
    has_ink = weights > _MIN_CELL_WEIGHT
    has_ink.flat[weights.argmax()] = True
    cell_indices = np.cumsum(has_ink).reshape(has_ink.shape) - 1

    def get_cell_indices(points: np.ndarray) -> np.ndarray:
        nearest = np.rint((points * scale + MARGIN_PX) / CELL_PX).astype(np.int64)
        x, y = np.minimum(nearest, np.array(has_ink.shape[::-1]) - 1).T
        return np.maximum(cell_indices[y, x], 0)

    centres = (np.argwhere(has_ink)[:, ::-1] * CELL_PX - MARGIN_PX) / scale + skeleton.corner
    lengths_px = np.bincount(get_cell_indices(skeleton.points), skeleton.lengths_px, len(centres))
    network = load_onnx_session(model.network_file)
    descriptors = np.empty((len(centres), network.get_outputs()[0].shape[1]), np.float32)
    for tile_box, context_box in _iterate_tiles(has_ink):
        selected = np.zeros_like(has_ink)
        selected[tile_box] = has_ink[tile_box]
        pixels = image[
            tuple(
                slice(axis_slice.start * CELL_PX, axis_slice.stop * CELL_PX)
                for axis_slice in context_box
            )
        ]
        inputs = {"drawing": pixels[None, None], "cells": np.flatnonzero(selected[context_box])}
        descriptors[cell_indices[selected]] = network.run(None, inputs)[0]
    descriptors *= weights[has_ink][:, None]
    letter_counts = (lengths_px / size_px / SKELETON_LENGTH_PER_LETTER).astype(np.float32)
    block_ids = (
        (np.argwhere(has_ink) + (-centroid[::-1] // CELL_PX).astype(int))
        // _BLOCK_CELLS
        @ _BLOCK_ID_STRIDES
        % BLOCK_ID_COUNT
    )
    return FeatureMap(
        model,
        size_px,
        centres,
        letter_counts,
        descriptors,
        get_cell_indices(page_hinges.points + shift),
        page_hinges.bins,
        block_ids,
    )


def _iterate_tiles(has_ink: np.ndarray) -> Iterator[tuple[tuple[slice, ...], tuple[slice, ...]]]:
    """Yield each tile's bounding box of ink, and that box expanded by `_HALO_CELLS`."""
    height, width = _TILE_CELLS
    for top in range(0, has_ink.shape[0], height):
        for left in range(0, has_ink.shape[1], width):
            tile = has_ink[top : top + height, left : left + width]
            x, y, box_width, box_height = cv2.boundingRect(tile.astype(np.uint8))
            if box_width:
                box = (slice(top + y, top + y + box_height), slice(left + x, left + x + box_width))
                halo = (
                    slice(max(0, axis_slice.start - _HALO_CELLS), axis_slice.stop + _HALO_CELLS)
                    for axis_slice in box
                )
                yield box, tuple(halo)
