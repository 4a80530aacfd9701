"""Propose alignments between fingerprints, from shared keys and from ring harmonics."""

from collections.abc import Sequence

import numpy as np

from samehand.duplicates.fingerprint import HARMONICS, MIN_PAGE_LENGTH_PX, Fingerprint

type AlignmentHypothesis = tuple[complex, complex, complex]
"""A point of the first ink, its position in the second, and the scale and rotation."""

# Chosen on calibration writers so that few unrelated pairs pass, and nearly all copies do.
MIN_PATTERN_OVERLAP = 0.58
MIN_RING_CORRELATION = 0.94
MIN_PAGE_RING_CORRELATION = 0.985
"""Higher, because paragraphs have similar outlines, and their keys retrieve them anyway."""
MIN_PAGE_SUPPORT = 0.22
"""The summed excess over `BASELINE_OVERLAP`. Unrelated pages can share a common word's key."""
MAX_KEY_HYPOTHESES = 3
MIN_CLOSE_OVERLAP = 0.75
MIN_CLOSE_KEYS = 20
"""A close key's patterns overlap by `MIN_CLOSE_OVERLAP`. Fewer such keys could be chance."""
ANGLES = np.radians(np.arange(0, 360, 2))
ROTATION_PHASES = np.exp(-1j * np.outer(np.arange(1, HARMONICS + 1), ANGLES)).astype(np.complex64)
BASELINE_OVERLAP = 0.5
ROUNDING_MARGIN = 1e-3


def is_page(fingerprint: Fingerprint) -> bool:
    """A few words may be a practised signature, whichever method has read them."""
    return not fingerprint.unit and fingerprint.length >= MIN_PAGE_LENGTH_PX


def compute_keypoint_coverage(first: Fingerprint, second: Fingerprint) -> float:
    """The fraction of keypoints that belong to a close key, in the ink where it is larger."""
    first_indices, second_indices, overlap = _match_keys(first, second)
    close = overlap >= MIN_CLOSE_OVERLAP
    if close.sum() < MIN_CLOSE_KEYS:
        return 0.0
    return max(
        len(np.unique(fingerprint.keypoints[indices[close]]))
        / len(np.unique(fingerprint.keypoints))
        for fingerprint, indices in ((first, first_indices), (second, second_indices))
    )


def _match_keys(
    first: Fingerprint, second: Fingerprint
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each shared key: its index in `first` and in `second`, and the patterns' overlap."""
    _, first_indices, second_indices = np.intersect1d(
        first.keys, second.keys, True, return_indices=True
    )
    return (
        first_indices,
        second_indices,
        _compute_pattern_overlap(
            first.patterns[:, first_indices], second.patterns[:, second_indices]
        ),
    )


def propose_alignments(first: Fingerprint, second: Fingerprint) -> list[AlignmentHypothesis]:
    first_indices, second_indices, overlap = _match_keys(first, second)
    best = np.argsort(-overlap, kind="stable")[:MAX_KEY_HYPOTHESES]
    best = best[overlap[best] >= MIN_PATTERN_OVERLAP]
    support = (overlap[overlap >= MIN_PATTERN_OVERLAP] - BASELINE_OVERLAP).sum()
    if is_page(first) and is_page(second) and support < MIN_PAGE_SUPPORT:
        best = best[:0]
    pairs = zip(
        first.keypoints[first_indices[best]], second.keypoints[second_indices[best]], strict=True
    )
    hypotheses = [((a + b) / 2, (c + d) / 2, (d - c) / (b - a)) for (a, b), (c, d) in pairs]

    correlation = _correlate_rings(first.rings, second.rings)
    if correlation.max() >= max(_get_min_correlation(first), _get_min_correlation(second)):
        transform = np.exp(1j * ANGLES[correlation.argmax()]) * second.radius / first.radius
        hypotheses.append((first.centre, second.centre, transform))
    return hypotheses


class CandidateIndex:
    """An index that retrieves the fingerprints for which `propose_alignments` is not empty."""

    def __init__(self, fingerprints: Sequence[Fingerprint]) -> None:
        keys = np.concatenate([fingerprint.keys for fingerprint in fingerprints])
        order = np.argsort(keys)
        self._keys = keys[order]
        self._fingerprint_indices = np.repeat(
            np.arange(len(fingerprints)), [len(fingerprint.keys) for fingerprint in fingerprints]
        )[order]
        self._patterns = np.concatenate(
            [fingerprint.patterns for fingerprint in fingerprints], axis=1
        ).take(order, axis=1)
        self._rings = np.array([fingerprint.rings for fingerprint in fingerprints])
        self._ring_magnitudes = np.abs(self._rings).reshape(len(fingerprints), -1)
        self._is_page = np.array([is_page(fingerprint) for fingerprint in fingerprints])
        self._min_correlations = np.array(
            [_get_min_correlation(fingerprint) for fingerprint in fingerprints]
        )

    def find_candidates(self, fingerprint: Fingerprint) -> list[int]:
        starts, ends = (
            self._keys.searchsorted(fingerprint.keys),
            self._keys.searchsorted(fingerprint.keys, "right"),
        )
        counts = ends - starts
        hits = np.arange(counts.sum()) + np.repeat(ends - np.cumsum(counts), counts)
        overlap = _compute_pattern_overlap(
            fingerprint.patterns.repeat(counts, axis=1), self._patterns.take(hits, axis=1)
        )
        is_match = overlap >= MIN_PATTERN_OVERLAP
        support = np.bincount(
            self._fingerprint_indices[hits[is_match]],
            overlap[is_match] - BASELINE_OVERLAP,
            len(self._is_page),
        )
        # The margins cover rounding, which varies with the size of the batch.
        by_keys = np.flatnonzero(
            support
            > np.where(self._is_page & is_page(fingerprint), MIN_PAGE_SUPPORT - ROUNDING_MARGIN, 0)
        )
        min_correlations = (
            np.maximum(self._min_correlations, _get_min_correlation(fingerprint)) - ROUNDING_MARGIN
        )
        # The dot product of the magnitudes is an upper bound on the correlation at any angle.
        within_bound = np.flatnonzero(
            self._ring_magnitudes @ np.abs(fingerprint.rings).ravel() >= min_correlations
        )
        by_rings = within_bound[
            _correlate_rings(fingerprint.rings, self._rings[within_bound]).max(axis=1)
            >= min_correlations[within_bound]
        ]
        return sorted({*by_keys.tolist(), *by_rings.tolist()})


def _compute_pattern_overlap(patterns: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the Jaccard index of two bit patterns."""
    intersection, union = np.bitwise_count(patterns & others), np.bitwise_count(patterns | others)
    return np.divide(intersection[0] + intersection[1], union[0] + union[1], dtype=np.float32)


def _correlate_rings(rings: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(..., angles) the correlation of `rings` with `others` at each rotation in `ANGLES`."""
    return ((rings.conj() * others).sum(axis=-2) @ ROTATION_PHASES).real


def _get_min_correlation(fingerprint: Fingerprint) -> float:
    return MIN_PAGE_RING_CORRELATION if is_page(fingerprint) else MIN_RING_CORRELATION
