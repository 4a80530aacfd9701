"""Hand-crafted features of a batch of `SkeletonPoints`, scaled to similar magnitudes."""

import numpy as np

from samehand.features.skeleton_points import (
    STROKE_WIDTH_DEVIATION_RANGE,
    SkeletonPoints,
    compute_axis_spreads,
    splat_on_grid,
    split_centroid_offsets,
)

WIDTH_LEVELS = 8
GRID = (4, 8)
BLUR_CELLS = 0.55
"""In cells. Finer grids did no better on calibration writers."""
HISTOGRAM_PSEUDOCOUNT = 0.1
DIRECTION_BINS = 6
OFFSET_BINS = 4
CURVATURE_GRID = (3, 6)
DENSITY_GRID = (6, 12)
CURVATURE_WEIGHT = 0.6
CURVATURE_GAIN = 3
GLOBAL_DIRECTION_BINS = 24
MOMENT_WEIGHT = 0.6
WIDTH_DIRECTION_BINS = 3
STROKE_TYPE_BINS = 8
DENSITY_PSEUDOCOUNT = 0.3
STROKE_TYPE_WEIGHT = 0.35
STROKE_TYPE_PSEUDOCOUNT = 3
WIDTH_LEVEL_WEIGHT = 0.25


def assign_soft_bins(turns: np.ndarray, bins: int) -> np.ndarray:
    """Interpolate each angle, in turns, between its two nearest bins on a new last axis."""
    distances = (turns[..., None] * bins - np.arange(bins, dtype=np.float32) + bins / 2) % bins
    return np.maximum(1 - np.abs(distances - bins / 2), 0)


def _bin_directions(vectors: np.ndarray, bins: int) -> np.ndarray:
    return assign_soft_bins(np.angle(vectors) / (2 * np.pi), bins) * np.abs(vectors)[..., None]


def _normalize_histograms(histograms: np.ndarray) -> np.ndarray:
    flat = histograms.reshape(len(histograms), -1)
    return np.sqrt(
        flat / (flat.sum(axis=1, keepdims=True) + 1e-6) + HISTOGRAM_PSEUDOCOUNT / flat.shape[1]
    )


def compute_direction_histograms(batch: SkeletonPoints) -> np.ndarray:
    """(batch, 192): spatial histograms of tangent direction."""
    return _normalize_histograms(
        splat_on_grid(
            batch.points, _bin_directions(batch.tangents**2, DIRECTION_BINS), GRID, BLUR_CELLS
        )
    )


def compute_curvature_histograms(batch: SkeletonPoints) -> np.ndarray:
    """(batch, 216): spatial histograms of bends, endpoints and ink density."""
    offset_bins = np.concatenate(
        [
            _bin_directions(centroid_offsets, OFFSET_BINS)
            for centroid_offsets in split_centroid_offsets(batch)
        ],
        axis=-1,
    )
    ones = np.ones((*batch.points.shape, 1), np.float32)
    coarse = splat_on_grid(batch.points, offset_bins, CURVATURE_GRID, BLUR_CELLS)
    fine = splat_on_grid(batch.points, ones, DENSITY_GRID, BLUR_CELLS)
    return CURVATURE_WEIGHT * np.hstack(
        [_normalize_histograms(coarse), _normalize_histograms(fine)]
    )


def compute_global_shape_features(batch: SkeletonPoints) -> np.ndarray:
    """(batch, 56): slant and curvature histograms, proportions and moments."""
    bends, _ = split_centroid_offsets(batch)
    curvature = np.minimum(np.abs(bends) * CURVATURE_GAIN, 1)[..., None]
    straight = (_bin_directions(batch.tangents**2, GLOBAL_DIRECTION_BINS) * (1 - curvature)).sum(
        axis=1
    )
    curved = (
        assign_soft_bins(np.angle(bends) / (2 * np.pi), GLOBAL_DIRECTION_BINS) * curvature
    ).sum(axis=1)
    std_x, std_y = compute_axis_spreads(batch.points)
    x, y = batch.points.real / std_x, batch.points.imag / std_y
    moments = [x * y, x**3 / 2, y**3 / 2, x * x * y, x * y * y, (x * y) ** 2]
    proportions = [np.log(std_x / std_y)[:, 0], np.log(batch.length + 1)]
    shape = np.stack([*proportions, *(moment.mean(axis=1) / 2 for moment in moments)], axis=1)
    return np.hstack([_normalize_histograms(np.hstack([straight, curved])), shape * MOMENT_WEIGHT])


def compute_stroke_width_histograms(batch: SkeletonPoints) -> np.ndarray:
    """(batch, 124): stroke width deviation by position and by stroke type."""
    bends, ends = split_centroid_offsets(batch)
    stroke_width_deviations = batch.stroke_width_deviations[..., None]
    direction_bins = _bin_directions(batch.tangents**2, WIDTH_DIRECTION_BINS)
    weighted_deviations, ink_density = (
        splat_on_grid(batch.points, values, GRID, BLUR_CELLS).reshape(len(direction_bins), -1)
        for values in (direction_bins * stroke_width_deviations, direction_bins)
    )
    total_density = ink_density.sum(axis=1, keepdims=True) + 1e-3
    type_bins = [
        _bin_directions(batch.tangents**2, STROKE_TYPE_BINS),
        _bin_directions(ends, STROKE_TYPE_BINS),
        _bin_directions(bends, OFFSET_BINS),
    ]
    stroke_types = np.concatenate(type_bins, axis=-1)
    levels = assign_soft_bins(
        (batch.stroke_width_deviations - STROKE_WIDTH_DEVIATION_RANGE[0])
        / (STROKE_WIDTH_DEVIATION_RANGE[1] - STROKE_WIDTH_DEVIATION_RANGE[0])
        * (WIDTH_LEVELS - 1)
        / WIDTH_LEVELS,
        WIDTH_LEVELS,
    ).mean(axis=1)
    return np.hstack(
        [
            weighted_deviations
            / np.sqrt(
                (ink_density + DENSITY_PSEUDOCOUNT * total_density / ink_density.shape[1])
                * total_density
            ),
            STROKE_TYPE_WEIGHT
            * (stroke_types * stroke_width_deviations).sum(axis=1)
            / (stroke_types.sum(axis=1) + STROKE_TYPE_PSEUDOCOUNT),
            WIDTH_LEVEL_WEIGHT * _normalize_histograms(levels),
        ]
    )
