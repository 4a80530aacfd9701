"""A descriptor for matching copies of one ink under scaling, rotation and cropping.

Points are complex numbers, x + iy, so that scaling and rotation are one multiplication.
"""

import zlib
from dataclasses import dataclass

import cv2
import numpy as np

from samehand.imaging.ink import Ink

LETTER_PX = 16
"""The x-height in a fingerprint's pixels."""
MARGIN_PX = LETTER_PX
RADIUS_LETTERS = (5, 10)
"""A single word is upscaled to this radius, which tightens the match tolerance.

Denser ink is upscaled more, because there any stroke lies near another.
"""
KEY_RADIUS_LETTERS = 4
MAX_AREA_PX = 16_000_000
HARMONICS = 8
RING_COUNT = 12
DOWNSAMPLING = 4
"""Keypoints are detected on an image downsampled by this factor."""
MIN_PAGE_LENGTH_PX = 100 * LETTER_PX
MAX_MULTISCALE_LENGTH_PX = 250 * LETTER_PX
KEY_SCALES = (1.0, 0.84, 1.19, 0.71, 1.41)
"""A short skeleton's letter height is uncertain, so its keys are computed at several scales."""
MAX_KEYPOINTS = 600
NEIGHBOUR_COUNT = 4
MIN_PAIR_DISTANCE_LETTERS = 3.0
"""Between the two keypoints of a key; closer ones would determine the angle poorly."""
# Probe positions, with the first keypoint at 0 and the second at 1. The short key retrieves
# candidates by sorting; the long pattern rejects chance matches. Chosen on calibration pages.
KEY_PROBES = (np.linspace(-0.25, 1.25, 6) + 1j * np.linspace(-0.33, 0.33, 4)[:, None]).ravel()
PATTERN_PROBES = (np.linspace(-0.9, 1.9, 16) + 1j * np.linspace(-0.7, 0.7, 8)[:, None]).ravel()
RADIUS_PER_COMPLEXITY = 0.5
MAX_RING_POINTS = 6000
RINGS_PER_RADIUS = 6
DENSITY_SIGMA_LETTERS = 0.4
PEAK_WINDOW_PX = (9, 9)
MIN_PEAK_FRACTION = 0.2
ROW_MEAN_SIGMA_Y_PX = 0.1
PROBE_THRESHOLD_FRACTION = 0.01
MIN_KEY_BITS = 4
MIN_PATTERN_BITS = 16


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """One ink's skeleton, and two descriptors that propose its alignment to another.

    Attributes:
        skeleton_bytes: the skeleton as compressed bits, in an image of `shape`.
        length: its pixel count.
        centre, radius: its centroid and radius of gyration.
        rings: (rings, harmonics) circular harmonics around `centre`, of unit norm.
        keys: (keys,) sorted 24-bit descriptors of the ink between a pair of keypoints.
        patterns: (2, keys) 128-bit descriptors of the wider neighbourhood of that pair.
        keypoints: (keys, 2) that pair.
    """

    unit: str
    skeleton_bytes: bytes
    shape: tuple[int, int]
    length: int
    centre: complex
    radius: float
    rings: np.ndarray
    keys: np.ndarray
    patterns: np.ndarray
    keypoints: np.ndarray

    def decode_skeleton(self) -> np.ndarray:
        bits = np.frombuffer(zlib.decompress(self.skeleton_bytes), np.uint8)
        return np.unpackbits(bits, count=self.shape[0] * self.shape[1]).reshape(self.shape)


def compute_fingerprint(ink: Ink) -> Fingerprint:
    """Uses only `ink.mask`, which must not be empty, and `ink.unit`."""
    skeleton = ink.skeleton
    points = skeleton.points[:, 0] + 1j * skeleton.points[:, 1]
    width, height = skeleton.points.max(axis=0) + 1
    std_px = max(1.0, float(points.std()))
    min_radius = np.clip(
        RADIUS_PER_COMPLEXITY * skeleton.lengths_px.sum() / std_px, *RADIUS_LETTERS
    )
    size_px = skeleton.size_px
    letter_px = min(size_px, std_px / min_radius)
    scale = min(LETTER_PX / max(letter_px, 2), np.sqrt(MAX_AREA_PX / (width * height)))
    points = points * np.float32(scale) + np.complex64(MARGIN_PX * (1 + 1j))
    shape = int(height * scale) + 2 * MARGIN_PX, int(width * scale) + 2 * MARGIN_PX
    image = _rasterize_skeleton(points, skeleton.points, shape, scale)
    weights = skeleton.lengths_px
    centre = np.average(points, weights=weights)
    radius = max(1.0, float(np.sqrt(np.average(np.abs(points - centre) ** 2, weights=weights))))
    length = int(np.count_nonzero(image))
    # Keys must span whole letters: those of single strokes would match everywhere.
    base_scale = letter_px / min(size_px, std_px / KEY_RADIUS_LETTERS)
    key_scales = [
        base_scale * key_scale
        for key_scale in (KEY_SCALES if base_scale * length < MAX_MULTISCALE_LENGTH_PX else (1,))
    ]
    keys, patterns, keypoints = zip(
        *(_compute_keys(points, weights, key_scale) for key_scale in key_scales), strict=True
    )
    unique, first_indices = np.unique(np.concatenate(keys), return_index=True)
    return Fingerprint(
        ink.unit,
        zlib.compress(np.packbits(image).tobytes(), 1),
        shape,
        length,
        complex(centre),
        radius,
        compute_ring_harmonics((points - centre) / radius, weights),
        unique,
        np.concatenate(patterns)[first_indices].T.copy(),
        np.concatenate(keypoints)[first_indices],
    )


def _rasterize_skeleton(
    points: np.ndarray, source: np.ndarray, shape: tuple[int, int], scale: float
) -> np.ndarray:
    image = np.zeros(shape, np.uint8)
    image[np.rint(points.imag).astype(int), np.rint(points.real).astype(int)] = 1
    if scale > 1:  # Reconnect neighbouring pixels that upscaling separated.
        codes = source[:, 1].astype(np.int64) << 20 | source[:, 0].astype(np.int64)
        for step in (1, (1 << 20) - 1, 1 << 20, (1 << 20) + 1):
            _, first, second = np.intersect1d(codes + step, codes, True, return_indices=True)
            fractions = np.linspace(0, 1, int(scale) + 2)[1:-1, None]
            interpolated = points[first] + fractions * (points[second] - points[first])
            image[
                np.rint(interpolated.imag).astype(int), np.rint(interpolated.real).astype(int)
            ] = 1
    return image


def compute_ring_harmonics(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Circular harmonics of `RING_COUNT` rings. Rotation changes only their phases."""
    stride = 1 + len(points) // MAX_RING_POINTS
    points, weights = points[::stride], weights[::stride]
    distances = np.abs(points)
    memberships = (
        1
        - np.abs(
            distances * RINGS_PER_RADIUS - np.arange(1, RING_COUNT + 1, dtype=np.float32)[:, None]
        )
    ).clip(0)
    harmonics = np.vander(points / np.maximum(distances, 1e-6), HARMONICS + 1, increasing=True)
    rings = (memberships * weights) @ harmonics[:, 1:] + 1e-6
    return (rings / np.linalg.norm(rings)).astype(np.complex64)


def _compute_density(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    height, width = (int(side.max() + MARGIN_PX) // 2 for side in (points.imag, points.real))
    cells = (points.imag / 2).astype(int) * width + (points.real / 2).astype(int)
    fine = np.zeros(height * width, np.float32)
    np.add.at(fine, cells, weights)
    smooth = cv2.blur(fine.reshape(height, width), (3, 3))
    coarse = cv2.resize(
        smooth, None, fx=2 / DOWNSAMPLING, fy=2 / DOWNSAMPLING, interpolation=cv2.INTER_AREA
    )
    return cv2.GaussianBlur(coarse, (0, 0), DENSITY_SIGMA_LETTERS * LETTER_PX / DOWNSAMPLING)


def _detect_keypoints(density: np.ndarray) -> np.ndarray:
    """Return the local maxima of `density`, with subpixel precision."""
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, PEAK_WINDOW_PX)
    peaks = (density == cv2.dilate(density, kernel)) & (density > MIN_PEAK_FRACTION * density.max())
    rows, columns = np.nonzero(peaks[1:-1, 1:-1])
    strongest = np.argsort(-density[rows + 1, columns + 1], kind="stable")[:MAX_KEYPOINTS]
    rows, columns = rows[strongest] + 1, columns[strongest] + 1

    def compute_subpixel_offset(dy: int, dx: int) -> np.ndarray:
        before, after = density[rows - dy, columns - dx], density[rows + dy, columns + dx]
        return (after - before) / (2 * (2 * density[rows, columns] - before - after) + 1e-9)

    return (
        columns + compute_subpixel_offset(0, 1) + 1j * (rows + compute_subpixel_offset(1, 0))
    ).astype(np.complex64)


def _compute_keys(
    points: np.ndarray, weights: np.ndarray, key_scale: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    density = _compute_density(points * np.float32(key_scale), weights)
    keypoints = _detect_keypoints(density)
    distances = np.abs(keypoints[:, None] - keypoints)
    distances[distances < MIN_PAIR_DISTANCE_LETTERS * LETTER_PX / DOWNSAMPLING] = np.inf
    if len(keypoints) > NEIGHBOUR_COUNT:
        distances[
            distances > np.partition(distances, NEIGHBOUR_COUNT - 1)[:, NEIGHBOUR_COUNT - 1, None]
        ] = np.inf
    pairs = keypoints[
        np.column_stack(np.divmod(np.flatnonzero(distances < np.inf), len(keypoints)))
    ]
    if not len(pairs):
        return np.zeros(0, np.uint32), np.zeros((0, 2), np.uint64), pairs

    # Subtract the row mean: text lines are common to all pages, and carry no information.
    row_mean = cv2.GaussianBlur(
        density, (0, 0), LETTER_PX / DOWNSAMPLING, sigmaY=ROW_MEAN_SIGMA_Y_PX
    )
    probes = np.concatenate([KEY_PROBES, PATTERN_PROBES]).astype(np.complex64)
    positions = pairs[:, :1] + np.diff(pairs) * probes
    values = cv2.remap(
        density - row_mean, positions.real.copy(), positions.imag.copy(), cv2.INTER_LINEAR
    )
    key_bits, pattern_bits = np.split(
        values > PROBE_THRESHOLD_FRACTION * density.max(), [len(KEY_PROBES)], axis=1
    )
    is_informative = (key_bits.sum(axis=1) >= MIN_KEY_BITS) & (
        pattern_bits.sum(axis=1) >= MIN_PATTERN_BITS
    )
    return (
        key_bits[is_informative] @ 2 ** np.arange(len(KEY_PROBES), dtype=np.uint32),
        np.packbits(pattern_bits[is_informative], axis=1).view(np.uint64),
        ((pairs[is_informative] + (0.5 + 0.5j)) * DOWNSAMPLING - (0.5 + 0.5j)) / key_scale,
    )
