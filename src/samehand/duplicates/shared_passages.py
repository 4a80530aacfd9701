"""Find the passages that two pages share by photocopy, at any position, scale or slope.

Hashed SIFT descriptors of the skeletons propose alignments, and a passage counts only where the
skeletons then coincide, which no genuine repetition does. Results are whole phrases, so one page
has few distinct results against many others. Each depends on the pair alone.

Points are complex numbers, x + iy, in units of the page's letter size.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from samehand.imaging.ink import Ink
from samehand.imaging.skeleton import MARGIN_PX, render_skeleton
from samehand.segmentation.phrases import label_phrases

KEYPOINT_LETTER_PX = 3.5
MAX_KEYPOINT_SIZE_PX = 6
"""A larger keypoint's descriptor is dominated by the neighbouring lines, which are not shared."""
MAX_KEYPOINTS = 4000
MAX_AREA_LETTERS = 150_000
MIN_LETTER_SIZE_PX = 6.0
KEY_BITS = 18
MAX_HAMMING_DISTANCE = 26
MAX_ROTATION_RADIANS = 0.5
VOTE_CELL_LETTERS = 16
VOTE_BIN_LETTERS = 4
MIN_VOTES = 4
"""On calibration pages, this screen passes shared lines and about 1% of unrelated pairs."""
MIN_MATCHES = 6
MAX_ALIGNMENTS = 8
ALIGNMENT_TOLERANCE = 0.25
SHEAR_PENALTY = 5.0
RANSAC_ITERATIONS = 1000
MAX_SCALE = 3
SAMPLES_PER_LETTER = 4
GRID_LETTER_PX = 16
TOLERANCE_PX = 2
PATCH_LETTERS = 4
MIN_PATCH_INLIER_FRACTION = 0.88
MIN_PASSAGE_LENGTH = 40
"""One calibration writer's repeats of a sentence reach 23; half a shared line, 40 or more."""
MIN_PHRASE_LENGTH = 20
"""Coinciding skeleton length, of which a letter has about 3.6."""
MIN_PHRASE_FRACTION = 0.4


def _build_projections() -> np.ndarray:
    """Random hyperplanes, centred over SIFT's 16 cells and 8 orientations to balance the bits."""
    planes = np.random.RandomState(0).normal(size=(16, 8, 128))
    for axis in (0, 1):
        planes -= planes.mean(axis=axis, keepdims=True)
    return np.rint(64 * planes).reshape(128, 128).astype(np.float32)


_PROJECTIONS = _build_projections()

type Matches = tuple[np.ndarray, np.ndarray]
"""Corresponding points of two pages."""


@dataclass(frozen=True, eq=False)
class Keypoints:
    """`points` and their `frames` (size and angle as one complex number); (n, 2) `descriptors`."""

    points: np.ndarray
    frames: np.ndarray
    descriptors: np.ndarray

    def compute_keys(self) -> np.ndarray:
        """(n, 4) locality-sensitive hashes, each tagged with its column."""
        words = self.descriptors.view(np.uint32) >> (32 - KEY_BITS)
        return words << 2 | np.arange(4, dtype=np.uint32)


def _get_letter_size_px(ink: Ink) -> float:
    """Bounded from below, which bounds the area of the rendered images."""
    area_px = float(np.prod(ink.skeleton.points.max(axis=0) + 1))
    return max(ink.skeleton.size_px, MIN_LETTER_SIZE_PX, (area_px / MAX_AREA_LETTERS) ** 0.5)


def detect_keypoints(ink: Ink) -> Keypoints:
    image = render_skeleton(ink.skeleton, KEYPOINT_LETTER_PX / _get_letter_size_px(ink))
    found, descriptors = cv2.SIFT.create(MAX_KEYPOINTS).detectAndCompute(image, None)
    x, y, sizes, angles = np.reshape([(*k.pt, k.size, k.angle) for k in found], (-1, 4)).T
    is_small = sizes < MAX_KEYPOINT_SIZE_PX
    roots = np.rint(np.sqrt(descriptors if found else np.zeros((0, 128), np.float32)))
    # Integer products are exact, so the bits do not depend on the BLAS library.
    bits = roots[is_small] @ _PROJECTIONS > 0
    return Keypoints(
        ((x + 1j * y - MARGIN_PX * (1 + 1j)) / KEYPOINT_LETTER_PX)[is_small].astype(np.complex64),
        (sizes * np.exp(1j * np.radians(angles)))[is_small].astype(np.complex64),
        np.packbits(bits, axis=1).view(np.uint64),
    )


class KeypointIndex:
    """Retrieves the pages that may share a passage with another page, and their matches."""

    def __init__(self, pages: Sequence[Keypoints]) -> None:
        self._keypoints = Keypoints(
            np.concatenate([page.points for page in pages]),
            np.concatenate([page.frames for page in pages]),
            np.concatenate([page.descriptors for page in pages]),
        )
        self._pages = np.repeat(np.arange(len(pages)), [len(page.points) for page in pages])
        keys = self._keypoints.compute_keys().ravel()
        order = np.argsort(keys, kind="stable")
        self._keys, self._rows = keys[order], (order // 4).astype(np.int32)

    def find_matches(self, page: Keypoints, first_page: int = 0) -> Iterator[tuple[int, Matches]]:
        """Each candidate's index, from `first_page` on, and its matches with `page`."""
        keys, indexed = page.compute_keys().ravel(), self._keypoints
        ends = self._keys.searchsorted(keys, "right")
        counts = ends - self._keys.searchsorted(keys)
        rows = np.repeat(np.arange(len(keys)) // 4, counts)
        hits = self._rows[np.arange(len(rows)) + np.repeat(ends - counts.cumsum(), counts)]
        is_selected = hits >= self._pages.searchsorted(first_page)
        rows, hits = rows[is_selected], hits[is_selected]
        bits = np.bitwise_count(page.descriptors.take(rows, 0) ^ indexed.descriptors.take(hits, 0))
        is_close = bits[:, 0] + bits[:, 1] <= MAX_HAMMING_DISTANCE
        rows, hits = rows[is_close], hits[is_close]
        is_upright = (
            np.abs(np.angle(indexed.frames[hits] / page.frames[rows])) < MAX_ROTATION_RADIANS
        )
        hits, rows = np.divmod(np.unique((hits.astype(np.int64) << 32 | rows)[is_upright]), 1 << 32)
        first, second, pages = page.points[rows], indexed.points[hits], self._pages[hits]
        scales = np.abs(indexed.frames[hits] / page.frames[rows])
        for index in np.union1d(
            _vote(first, second, scales, pages), _vote(second, first, 1 / scales, pages)
        ).tolist():
            span = slice(*pages.searchsorted([index, index + 1]))
            yield index, (first[span], second[span])


def _vote(
    first: np.ndarray, second: np.ndarray, scales: np.ndarray, pages: np.ndarray
) -> np.ndarray:
    """The `pages` where `MIN_VOTES` matches in one cell agree on the position of its centre."""
    cells = np.round(first / VOTE_CELL_LETTERS)
    bins = np.round((second + scales * (cells * VOTE_CELL_LETTERS - first)) / VOTE_BIN_LETTERS)
    codes = pages.astype(np.int64)
    for coordinate in (cells.real, cells.imag, bins.real, bins.imag):
        codes = codes << 10 | coordinate.astype(np.int64) & 1023
    unique, counts = np.unique(codes, return_counts=True)
    return unique[counts >= MIN_VOTES] >> 40


@dataclass(frozen=True, eq=False)
class PhraseMap:
    """A page's skeleton, divided into phrases and those into word-sized patches.

    Attributes:
        points, patches: skeleton samples, and the patch index of each.
        patch_phrases, patch_lengths: each patch's phrase index and skeleton length.
        near_ink: bit-packed rows, set within `TOLERANCE_PX` of the skeleton.
    """

    points: np.ndarray
    patches: np.ndarray
    patch_phrases: np.ndarray
    patch_lengths: np.ndarray
    near_ink: np.ndarray

    def compute_length_fraction(self, phrases: frozenset[int]) -> float:
        is_selected = np.isin(self.patch_phrases, list(phrases))
        return float(self.patch_lengths[is_selected].sum() / self.patch_lengths.sum())

    def is_near_ink(self, points: np.ndarray) -> np.ndarray:
        height, byte_count = self.near_ink.shape
        x, y = (
            (axis * GRID_LETTER_PX + (GRID_LETTER_PX + 0.5)).clip(0, size - 1).astype(np.int32)
            for axis, size in ((points.real, 8 * byte_count), (points.imag, height))
        )
        return self.near_ink[y, x >> 3] >> (7 - (x & 7)) & 1


def build_phrase_map(ink: Ink) -> PhraseMap:
    skeleton, size_px = ink.skeleton, _get_letter_size_px(ink)
    points = (skeleton.points[:, 0] + 1j * skeleton.points[:, 1]) / np.float32(size_px)
    x, y = np.rint((skeleton.points / size_px + 1) * GRID_LETTER_PX).astype(int).T
    image = np.zeros((y.max() + GRID_LETTER_PX, x.max() + GRID_LETTER_PX), np.uint8)
    image[y, x] = 1
    disc = np.hypot(*np.mgrid[-3:4, -3:4]) <= TOLERANCE_PX
    x, y = (skeleton.points + skeleton.corner).astype(int).T
    codes = label_phrases(ink)[y, x].astype(np.int64) << 20 | (points.real // PATCH_LETTERS).astype(
        int
    )
    codes, patches = np.unique(codes, return_inverse=True)
    samples = np.argsort(patches, kind="stable")[:: max(1, int(size_px / SAMPLES_PER_LETTER))]
    return PhraseMap(
        points[samples],
        patches[samples].astype(np.int32),
        codes >> 20,
        np.bincount(patches, skeleton.lengths_px) / size_px,
        np.packbits(cv2.dilate(image, disc.astype(np.uint8)), axis=1),
    )


def estimate_alignments(matches: Matches) -> list[Matches]:
    """The inliers of each similarity transform that sequential RANSAC finds. Symmetric."""
    first, second = matches
    if is_swapped := np.sort(first).tobytes() > np.sort(second).tobytes():
        first, second = second, first
    order = np.lexsort((second, first))
    first, second = first[order], second[order]
    alignments: list[np.ndarray] = []
    while len(first) >= MIN_MATCHES and len(alignments) < MAX_ALIGNMENTS:
        transform, inliers = cv2.estimateAffinePartial2D(
            first.view(np.float32).reshape(-1, 2),
            second.view(np.float32).reshape(-1, 2),
            ransacReprojThreshold=ALIGNMENT_TOLERANCE,
            maxIters=RANSAC_ITERATIONS,
            refineIters=0,
        )
        is_inlier = inliers.ravel() > 0
        if transform is None or is_inlier.sum() < MIN_MATCHES:
            break
        if 1 / MAX_SCALE < np.hypot(*transform[0, :2]) < MAX_SCALE:
            pair = first[is_inlier], second[is_inlier]
            alignments.append(pair[::-1] if is_swapped else pair)
        first, second = first[~is_inlier], second[~is_inlier]
    return alignments


def find_shared_phrases(
    first: PhraseMap, second: PhraseMap, alignments: Sequence[Matches]
) -> tuple[frozenset[int], frozenset[int]]:
    """The indices of the phrases of each page that coincide with the other, wholly or in part."""
    pages = first, second
    shared = [np.zeros(len(page.patch_lengths), bool) for page in pages]
    for points in alignments:
        found = [
            _find_coinciding_patches(first, second, *points),
            _find_coinciding_patches(second, first, *points[::-1]),
        ]
        if (
            min(
                page.patch_lengths[patches].sum()
                for page, patches in zip(pages, found, strict=True)
            )
            >= MIN_PASSAGE_LENGTH
        ):
            shared = [old | new for old, new in zip(shared, found, strict=True)]
    return _select_phrases(first, shared[0]), _select_phrases(second, shared[1])


def _find_coinciding_patches(
    moving: PhraseMap, fixed: PhraseMap, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """A mask of the patches of `moving`, under the affine fit of `sources` to `targets`."""
    centred = sources - sources.mean()
    basis = np.array([centred, centred.conj()])
    # The penalty keeps the fit near a similarity where the points lie on one line.
    normal = basis.conj() @ basis.T + np.diag([0, SHEAR_PENALTY])
    scale, shear = np.linalg.solve(normal, basis.conj() @ (targets - targets.mean())).tolist()
    points = moving.points - sources.mean()
    is_inlier = fixed.is_near_ink(targets.mean() + scale * points + shear * points.conj())
    counts = np.bincount(moving.patches, minlength=len(moving.patch_lengths))
    return np.bincount(moving.patches, is_inlier, len(counts)) > MIN_PATCH_INLIER_FRACTION * counts


def _select_phrases(page: PhraseMap, is_shared: np.ndarray) -> frozenset[int]:
    total, shared = (
        np.bincount(page.patch_phrases, page.patch_lengths * weights) for weights in (1, is_shared)
    )
    is_selected = shared > np.minimum(MIN_PHRASE_LENGTH, MIN_PHRASE_FRACTION * total)
    return frozenset(np.flatnonzero(is_selected).tolist())
