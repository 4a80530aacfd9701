"""A unit as points sampled on its skeleton, normalized for stroke width and size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from samehand.imaging.form_lines import remove_frame
from samehand.imaging.skeleton import skeletonize_mask

THINNING_WIDTH_PX = 4.0
THINNING_RADIUS_PX = 45.0
"""For speed, ink is downscaled before thinning until stroke width or radius reaches these."""
SMOOTHING_STROKE_WIDTHS = 0.32
"""Chosen on names written both on paper and on screens."""
MIN_STD_RATIO = 0.25
"""The minimum ratio of one axis's standard deviation to the other's, for a single dash."""
TANGENT_SIGMA_FACTOR = 1.3
"""The tangent window's sigma, in multiples of the ink's area over its length."""
OFFSET_SIGMA_FACTOR = 2.2
"""The centroid offset window's sigma, in multiples of the tangent window's."""
CANVAS_RADIUS_STDS = 2.1
"""A canvas extends this many standard deviations from the centroid."""
STROKE_WIDTH_DEVIATION_RANGE = (-0.5, 0.3)
"""Deviations outside this range are specks or blots."""
CHANNELS = 11
POINT_COUNT = 384
_BATCH_SIZE = 32
STROKE_WIDTH_FACTOR = 2.5
"""Stroke width is about this multiple of area over the count of edge transitions."""
PADDING_PX = 4
THRESHOLD_FRACTION = 0.4
SAMPLING_BLOCK_PX = 6
MIN_TANGENT_SIGMA_PX = 1.3
NEIGHBOURS_PER_POINT = 4
MIN_EXPONENT = -30
TENSOR_REGULARIZATION = 0.05
KERNEL_RADIUS_SQUARED = 7
"""In multiples of `blur_cells**2`."""
BEND_CHANNEL_GAIN = 2
WIDTH_CHANNEL_GAIN = 3
CANVAS_BLUR_CELLS = 0.6


@dataclass(frozen=True, eq=False)
class SkeletonPoints:
    """Points on a skeleton. Positions are complex, x + iy; a leading axis makes a batch.

    Attributes:
        points: evenly spaced, centred, with a root mean square radius of 1.
        tangents: of either sign; of magnitude 1 on a clean line and 0 at a dot.
        centroid_offsets: to the local centroid: normal at a bend, tangential at an endpoint.
        stroke_width_deviations: relative to this ink's median.
        length: of the whole skeleton, in radii.
    """

    points: np.ndarray
    tangents: np.ndarray
    centroid_offsets: np.ndarray
    stroke_width_deviations: np.ndarray
    length: np.ndarray


def compute_axis_spreads(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the regularized x and y standard deviations along the last axis."""
    variance_x, variance_y = (
        points.real.var(axis=-1, keepdims=True),
        points.imag.var(axis=-1, keepdims=True),
    )
    min_ratio = MIN_STD_RATIO**2
    return np.sqrt(variance_x + min_ratio * variance_y + 1e-6), np.sqrt(
        variance_y + min_ratio * variance_x + 1e-6
    )


def _estimate_stroke_width_and_radius_px(ink: np.ndarray) -> tuple[float, float]:
    moments = cv2.moments(ink, binaryImage=True)
    radius_px = np.sqrt((moments["mu20"] + moments["mu02"]) / moments["m00"]) + 1
    edges = np.count_nonzero(ink[1:] != ink[:-1]) + np.count_nonzero(ink[:, 1:] != ink[:, :-1])
    return STROKE_WIDTH_FACTOR * moments["m00"] / max(int(edges), 1), radius_px


def crop_to_ink(mask: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Return the padded crop as 0 and 1, its stroke width and its radius in pixels."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    ink = np.pad(mask[top : top + height, left : left + width], PADDING_PX).view(np.uint8)
    return ink, *_estimate_stroke_width_and_radius_px(ink)


def resize_ink(ink: np.ndarray, scale: float) -> np.ndarray:
    """Resize a 0/1 image by `scale` to a uint8 greyscale image."""
    size = [max(1, round(side * scale)) for side in ink.shape[::-1]]
    interpolation = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
    return cv2.resize(ink * 255, size, interpolation=interpolation)


def _extract_skeleton(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Skeletonize a downscaled copy: complex positions, lengths and relative intensities."""
    ink, stroke_width_px, radius_px = crop_to_ink(mask)
    scale = min(1, max(THINNING_WIDTH_PX / stroke_width_px, THINNING_RADIUS_PX / radius_px))
    # Blur first, or the aliasing of a low-resolution scan would produce spurs.
    grey = cv2.GaussianBlur(
        resize_ink(ink, scale), (0, 0), SMOOTHING_STROKE_WIDTHS * stroke_width_px * scale
    )
    skeleton = skeletonize_mask(grey >= THRESHOLD_FRACTION * grey.max())
    x, y = (skeleton.points + skeleton.corner).T
    intensities = cv2.GaussianBlur(grey, (0, 0), stroke_width_px * scale / 2)[
        y.astype(int), x.astype(int)
    ]
    return x + 1j * y, skeleton.lengths_px, intensities / np.median(intensities)


def sample_skeleton_points(mask: np.ndarray, count: int = POINT_COUNT) -> SkeletonPoints:
    """Sample `count` points on the skeleton of a non-empty bool `mask`."""
    positions, lengths, intensities = _extract_skeleton(remove_frame(mask))
    # Sort by block, so that systematic sampling is uniform along both axes.
    order = np.lexsort(
        (
            positions.imag,
            positions.real,
            positions.imag // SAMPLING_BLOCK_PX,
            positions.real // SAMPLING_BLOCK_PX,
        )
    )
    positions, lengths = positions[order], lengths[order]
    positions -= np.average(positions, weights=lengths)
    total = float(lengths.sum())
    indices = np.searchsorted(np.cumsum(lengths), (np.arange(count) + 0.5) * total / count)
    indices, inverse = np.unique(indices, return_inverse=True)
    points = positions[indices]
    std_x, std_y = compute_axis_spreads(positions)
    sigma_px = max(MIN_TANGENT_SIGMA_PX, TANGENT_SIGMA_FACTOR * float(std_x[0] * std_y[0]) / total)

    step = 1 + len(positions) // (NEIGHBOURS_PER_POINT * count)
    positions, lengths = positions[::step], lengths[::step]
    x, y = positions.real, positions.imag
    squared_distances = np.square(points.real[:, None] - x) + np.square(points.imag[:, None] - y)
    terms = (np.stack([np.ones_like(x), x, y, x * x, y * y, x * y]) * lengths).T.astype(np.float64)

    def compute_local_moments(sigma: float) -> np.ndarray:
        sums = (
            np.exp(np.maximum(squared_distances * np.float32(-0.5 / sigma**2), MIN_EXPONENT))
            @ terms
        )
        return (sums[:, 1:] / sums[:, :1]).T

    mean_x, mean_y, xx, yy, xy = compute_local_moments(sigma_px)
    xx, yy, xy = xx - mean_x**2, yy - mean_y**2, xy - mean_x * mean_y
    tangents = np.sqrt((xx - yy + 2j * xy) / (xx + yy + TENSOR_REGULARIZATION * sigma_px**2))
    centres = mean_x + 1j * mean_y
    wide_x, wide_y = compute_local_moments(OFFSET_SIGMA_FACTOR * sigma_px)[:2]
    centroid_offsets = (wide_x + 1j * wide_y - centres) / sigma_px
    radius = max(1.0, float(np.sqrt(np.mean(np.abs(positions) ** 2))))
    return SkeletonPoints(
        ((points + centres) / (2 * radius))[inverse].astype(np.complex64),
        tangents[inverse].astype(np.complex64),
        centroid_offsets[inverse].astype(np.complex64),
        np.clip(intensities[order[indices[inverse]]] - 1, *STROKE_WIDTH_DEVIATION_RANGE).astype(
            np.float32
        ),
        np.array(total / radius, np.float32),
    )


def compute_log_relative_stroke_width(mask: np.ndarray) -> float:
    """Return log(stroke width / radius), which indicates a change of pen or scan."""
    stroke_width_px, radius_px = _estimate_stroke_width_and_radius_px(mask.view(np.uint8))
    return float(np.log(stroke_width_px / radius_px))


def stack_skeleton_points(samples: list[SkeletonPoints]) -> SkeletonPoints:
    return SkeletonPoints(
        *map(np.stack, zip(*(vars(sample).values() for sample in samples), strict=True))
    )


def batch_skeleton_points(masks: Sequence[np.ndarray]) -> Iterator[SkeletonPoints]:
    """Yield batches small enough for their grids to fit in the CPU cache."""
    for start in range(0, len(masks), _BATCH_SIZE):
        yield stack_skeleton_points(
            [sample_skeleton_points(mask) for mask in masks[start : start + _BATCH_SIZE]]
        )


def split_centroid_offsets(batch: SkeletonPoints) -> tuple[np.ndarray, np.ndarray]:
    """Return the normal components (bends) and the tangential components (endpoints)."""
    tangential = (batch.centroid_offsets * batch.tangents.conj()).real * batch.tangents
    return batch.centroid_offsets - tangential, tangential


def splat_on_grid(
    points: np.ndarray, values: np.ndarray, shape: tuple[int, int], blur_cells: float
) -> np.ndarray:
    """Accumulate (batch, points, channels) `values` in (batch, rows, columns, channels) cells.

    The grid is scaled per axis, so corresponding parts of one text fall in the same cells.
    """
    centred = points - points.mean(axis=1, keepdims=True)
    std_x, std_y = compute_axis_spreads(centred)

    def compute_cell_weights(standardized: np.ndarray, cells: int) -> np.ndarray:
        coordinates = (
            np.clip(standardized / CANVAS_RADIUS_STDS, -1, 1) * (cells / 2) + (cells - 1) / 2
        )
        distances = coordinates[:, None, :] - np.arange(cells, dtype=np.float32)[:, None]
        # The biweight kernel: close to a Gaussian, but faster and with compact support.
        kernel = np.maximum(
            1 - distances * distances * np.float32(1 / (KERNEL_RADIUS_SQUARED * blur_cells**2)), 0
        )
        return kernel * kernel

    rows, columns = (
        compute_cell_weights(centred.imag / std_y, shape[0]),
        compute_cell_weights(centred.real / std_x, shape[1]),
    )
    by_row = rows[:, :, None, :] * np.ascontiguousarray(values.transpose(0, 2, 1))[:, None]
    # In float32, the last bits would depend on how many threads BLAS uses.
    column_weights = columns.transpose(0, 2, 1).astype(np.float64)
    cells = (by_row.reshape(len(points), -1, points.shape[1]) @ column_weights).astype(np.float32)
    return cells.reshape(len(points), shape[0], -1, shape[1]).transpose(0, 1, 3, 2)


def render_canvas(batch: SkeletonPoints, shape: tuple[int, int]) -> np.ndarray:
    """Return the network's input: (batch, rows, columns, CHANNELS) float32.

    The layout is stretched to fill the canvas, while the channels keep the true directions.
    """
    doubled = batch.tangents**2
    bends, ends = split_centroid_offsets(batch)
    std_x, std_y = compute_axis_spreads(batch.points)
    ones = np.ones(batch.points.shape, np.float32)
    vectors = (doubled, doubled**2, BEND_CHANNEL_GAIN * bends, ends)
    parts = [part for vector in vectors for part in (vector.real, vector.imag)]
    values = np.stack(
        [
            ones,
            WIDTH_CHANNEL_GAIN * batch.stroke_width_deviations,
            ones * np.log(std_x / std_y),
            *parts,
        ],
        axis=-1,
    )
    cells_per_radius = np.sqrt(shape[0] * shape[1] / (std_x * std_y)) / (2 * CANVAS_RADIUS_STDS)
    values *= (batch.length[:, None] * cells_per_radius / ones[0].size)[..., None] / 2
    return splat_on_grid(batch.points, values, shape, CANVAS_BLUR_CELLS)
