"""Detect fonts by duplicate patches: no writer repeats a pair of letters exactly."""

from dataclasses import dataclass

import cv2
import numpy as np

from samehand.imaging.geometry import make_square_kernel, resize_image

LETTER_PX = 13
MAX_SCALE = 2
INK_BLUR = (7, 7), 1.0
DENSITY_BLUR = (11, 11), 1.8
"""Gaussian kernel sizes and sigmas, in pixels."""
PEAK_WINDOW_PX = 5
MIN_PEAK_DENSITY = 20
EPSILON = 1e-3

BATCH_SIZE = 1000
"""Matches are searched among about this many consecutive keypoints, whatever the page size."""
MIN_KEYPOINTS = 12
MAX_KEYPOINTS = 30_000
MIN_PATCH_COVERAGE = 0.28
"""The minimum ink fraction of a patch. Any writer repeats a dot or a single stroke."""
MAX_DUPLICATE_DISTANCE = 0.04
MIN_REFINEMENT_SIMILARITY = 0.9
"""Matches above this correlation are refined by subpixel offsets."""

PAGE_PART_COUNT = 3
PAGE_QUANTILE = 0.1
MIN_PAGE_KEYPOINTS = 90
SMALL_SAMPLE_QUANTILE = 0.25
"""Used below `MIN_PAGE_KEYPOINTS`, where `PAGE_QUANTILE` could be low by chance."""

LINE_WINDOW_CELLS = (41, 3)
MIN_LINE_DUPLICATES = 8
MIN_LINE_DUPLICATE_FRACTION = 0.25

# A copied passage: many matches with one displacement.
MIN_COPY_DUPLICATE_FRACTION = 0.2
MIN_COPY_SIMILARITY = 0.8
DISPLACEMENT_BIN_PX = 4
MIN_COPY_MATCHES = 25
MIN_PASSAGE_KEYPOINTS = 120

_AXIS_OFFSETS = np.linspace(-LETTER_PX, LETTER_PX, 14, dtype=np.float32)
_GRID_OFFSETS = np.dstack(np.meshgrid(_AXIS_OFFSETS, _AXIS_OFFSETS)).reshape(-1, 2)
_PATCH_OFFSETS = _GRID_OFFSETS[np.hypot(*_GRID_OFFSETS.T) <= LETTER_PX]
_SUBPIXEL_OFFSETS = 0.6 * np.array(
    [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y], np.float32
)


@dataclass(frozen=True, eq=False)
class PatchMatches:
    """The nearest-neighbour distance of each patch, which is two letters wide.

    Attributes:
        keypoints: (n, 2) patch centres (x, y) in an image of `shape`.
        distances: (n,) one minus the correlation with the best match.
    """

    shape: tuple[int, ...]
    keypoints: np.ndarray
    distances: np.ndarray

    def compute_page_distance(self) -> float:
        """The median, over parts of the page, of the `PAGE_QUANTILE` of `distances`."""
        if not len(self.keypoints):
            return 1.0
        if len(self.keypoints) < MIN_PAGE_KEYPOINTS:
            return float(np.quantile(self.distances, SMALL_SAMPLE_QUANTILE))
        parts = np.array_split(self.distances, PAGE_PART_COUNT)
        return float(np.median([np.quantile(part, PAGE_QUANTILE) for part in parts]))

    def find_typeset_cells(self, is_sideways: bool) -> np.ndarray:
        """A bool grid over the image, true along text lines with many duplicate patches."""
        cells = np.zeros((2, *(side // LETTER_PX + 1 for side in self.shape)), np.float32)
        x, y = (self.keypoints // LETTER_PX).astype(int).T
        np.add.at(cells[0], (y, x), self.distances < MAX_DUPLICATE_DISTANCE)
        np.add.at(cells[1], (y, x), 1)
        window = LINE_WINDOW_CELLS[::-1] if is_sideways else LINE_WINDOW_CELLS
        duplicates, totals = (cv2.boxFilter(grid, -1, window, normalize=False) for grid in cells)
        is_frequent = duplicates > MIN_LINE_DUPLICATE_FRACTION * totals
        return (duplicates >= MIN_LINE_DUPLICATES) & is_frequent


def _detect_keypoints(ink: np.ndarray) -> np.ndarray:
    """The (n, 2) subpixel local maxima (x, y) of ink density, in row order."""
    density = cv2.GaussianBlur(ink.astype(np.float32), *DENSITY_BLUR)
    local_max = cv2.dilate(density, make_square_kernel(PEAK_WINDOW_PX))
    is_peak = (density == local_max) & (density > MIN_PEAK_DENSITY)
    y, x = np.divmod(np.flatnonzero(is_peak), ink.shape[1])
    is_interior = (y > 0) & (x > 0) & (y < ink.shape[0] - 1) & (x < ink.shape[1] - 1)
    y, x = y[is_interior], x[is_interior]

    def interpolate_peak(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return (after - before) / (2 * (2 * density[y, x] - before - after) + EPSILON)

    subpixel_x = x + interpolate_peak(density[y, x - 1], density[y, x + 1])
    subpixel_y = y + interpolate_peak(density[y - 1, x], density[y + 1, x])
    return np.stack([subpixel_x, subpixel_y], axis=1).astype(np.float32)


def _extract_patches(ink: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    """One zero-mean, L2-normalized row per keypoint."""
    x, y = (keypoints[:, axis, None] + _PATCH_OFFSETS[:, axis] for axis in (0, 1))
    patches = cv2.remap(ink, x, y, cv2.INTER_LINEAR).astype(np.float32)
    patches -= patches.mean(axis=1, keepdims=True)
    return patches / (np.linalg.norm(patches, axis=1, keepdims=True) + EPSILON)


def _suppress_copied_passages(similarity: np.ndarray, keypoints: np.ndarray) -> None:
    """Zero the `similarity` of matches that share one displacement, as on a carbon copy.

    A font still has duplicates within the passage.
    """
    first, second = np.nonzero(similarity > MIN_COPY_SIMILARITY)
    displacements = np.round((keypoints[first] - keypoints[second]) / DISPLACEMENT_BIN_PX)
    keys = displacements.astype(int) @ (1, 2**20)
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    is_copy = counts[inverse] >= MIN_COPY_MATCHES
    copy_count = 1 + np.count_nonzero(is_copy) / len(similarity)
    if len(similarity) / copy_count >= MIN_PASSAGE_KEYPOINTS:
        similarity[first[is_copy], second[is_copy]] = 0


def _compute_match_distances(
    ink: np.ndarray, keypoints: np.ndarray, extra_keypoints: np.ndarray
) -> np.ndarray:
    """For each of `keypoints`, the distance to the nearest other patch of either set."""
    candidates = np.vstack([keypoints, extra_keypoints])
    patches = _extract_patches(ink, candidates)
    similarity = patches[: len(keypoints)] @ patches.T
    np.fill_diagonal(similarity, 0)
    if np.mean(similarity.max(axis=1) > 1 - MAX_DUPLICATE_DISTANCE) > MIN_COPY_DUPLICATE_FRACTION:
        _suppress_copied_passages(similarity, candidates)
    matches = candidates[similarity.argmax(axis=1)]
    best = similarity.max(axis=1)
    # A match within `LETTER_PX` overlaps its own patch: a straight stroke, or a flat peak.
    best[np.abs(keypoints - matches).sum(axis=1) < LETTER_PX] = 0
    rows = np.flatnonzero(best > MIN_REFINEMENT_SIMILARITY)
    for offset in _SUBPIXEL_OFFSETS if len(rows) else ():
        shifted = _extract_patches(ink, matches[rows] + offset)
        best[rows] = np.maximum(best[rows], np.einsum("ij,ij->i", patches[rows], shifted))
    return 1 - best


def _select_keypoints(mask: np.ndarray, size_px: float) -> tuple[np.ndarray, np.ndarray]:
    """`mask` resized and blurred, and its keypoints that reach `MIN_PATCH_COVERAGE`."""
    ink = cv2.GaussianBlur(resize_image(mask, min(MAX_SCALE, LETTER_PX / size_px)), *INK_BLUR)
    keypoints = _detect_keypoints(ink)[:MAX_KEYPOINTS]
    if len(keypoints):
        coverage = (_extract_patches(ink, keypoints) > 0).mean(axis=1)
        keypoints = keypoints[coverage >= MIN_PATCH_COVERAGE]
    return ink, keypoints


def match_patches(
    mask: np.ndarray, size_px: float, extra_mask: np.ndarray | None = None
) -> PatchMatches:
    """Match the patches of the uint8 `mask` against each other and those of `extra_mask`."""
    ink, keypoints = _select_keypoints(mask, size_px)
    extra_keypoints = keypoints[:0]
    if len(keypoints) < MIN_KEYPOINTS:
        return PatchMatches(ink.shape, keypoints, np.ones(len(keypoints)))
    if extra_mask is not None:
        extra_ink, extra_keypoints = _select_keypoints(extra_mask, size_px)
        ink, extra_keypoints = cv2.add(ink, extra_ink), extra_keypoints[:BATCH_SIZE]
    batches = np.array_split(keypoints, max(1, round(len(keypoints) / BATCH_SIZE)))
    distances = [_compute_match_distances(ink, batch, extra_keypoints) for batch in batches]
    return PatchMatches(ink.shape, keypoints, np.concatenate(distances))
