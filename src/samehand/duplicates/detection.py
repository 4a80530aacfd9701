"""Detect copies: rescanned, cropped, rotated, resized or re-encoded images of the same writing.

Genuine repetitions never follow the same path, so a copy is ink whose skeleton coincides with the
other's. Three cheap screens propose alignments, and only those are verified by chamfer matching.
Pages that match at many keypoints skip that expensive step. Each decision depends on the pair
alone, never on the rest of the batch.
"""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from samehand.duplicates.chamfer import compute_chamfer_overlap, compute_projective_overlap
from samehand.duplicates.fingerprint import LETTER_PX, Fingerprint
from samehand.duplicates.screening import (
    CandidateIndex,
    compute_keypoint_coverage,
    is_page,
    propose_alignments,
)
from samehand.duplicates.views import ViewIndex, has_views, propose_homographies

MIN_PAGE_OVERLAP = 0.3
MIN_UNIT_OVERLAP = 0.85
"""On calibration writers, genuine repetitions stay under 0.05 (pages) and 0.6 (signatures)."""
MIN_KEYPOINT_COVERAGE = 0.4
"""Pages that reach it need no alignment. On calibration writers, rescans reach about 0.75."""
MIN_COMPLEXITY = 7.0
"""Length over radius. Genuine repetitions of a stroke, a cross or a ring can coincide."""
MIN_PROJECTIVE_OVERLAP_BY_COMPLEXITY = (7, 10, 18), (0.96, 0.9, 0.78)
"""On train and calibration writers, genuine repetitions reach 0.77 at 10, and 0.6 above 15."""
MIN_PROJECTIVE_COMPLEXITY = 5.0
MAX_DUPLICATE_LENGTH_RATIO = 1.2
MIN_TEXT_LINE_LENGTH_LETTERS = 40


def is_copy(first: Fingerprint, second: Fingerprint) -> bool:
    """Whether the two show the same writing. Symmetric in its arguments."""
    if first.unit != second.unit:
        return False
    if (first.skeleton_bytes, first.shape) == (second.skeleton_bytes, second.shape):
        return True
    return (
        _is_similarity_copy(first, second)
        or _is_projective_copy(first, second)
        or _is_projective_copy(second, first)
    )


def _is_similarity_copy(first: Fingerprint, second: Fingerprint) -> bool:
    """Whether the two coincide from an initial rotation, scale and translation."""
    if _has_low_complexity(first) or _has_low_complexity(second):
        return False
    first, second = sorted((first, second), key=lambda fingerprint: fingerprint.skeleton_bytes)
    both_pages = is_page(first) and is_page(second)
    if both_pages and compute_keypoint_coverage(first, second) >= MIN_KEYPOINT_COVERAGE:
        return True
    min_overlap = MIN_PAGE_OVERLAP if both_pages else MIN_UNIT_OVERLAP
    for first_point, second_point, transform in propose_alignments(first, second):
        if first.length * abs(transform) <= second.length:
            overlap = compute_chamfer_overlap(
                first, second, first_point, second_point, transform, min_overlap
            )
        else:
            overlap = compute_chamfer_overlap(
                second, first, second_point, first_point, 1 / transform, min_overlap
            )
        if overlap >= min_overlap:
            return True
    return False


def _is_projective_copy(copy: Fingerprint, original: Fingerprint) -> bool:
    """Whether `copy` is a photograph or a crop of the signature `original`."""
    complexity = copy.length / copy.radius
    if complexity < MIN_PROJECTIVE_COMPLEXITY or not (has_views(copy) and has_views(original)):
        return False
    min_overlap = np.interp(complexity, *MIN_PROJECTIVE_OVERLAP_BY_COMPLEXITY)
    return any(
        compute_projective_overlap(copy, original, homography) >= min_overlap
        for homography in propose_homographies(copy, original)
    )


def _build_candidate_finder(
    fingerprints: Sequence[Fingerprint],
) -> Callable[[Fingerprint], list[int]]:
    """A function that returns the sorted indices of the `fingerprints` that pass any screen."""
    by_keys, by_views = CandidateIndex(fingerprints), ViewIndex(fingerprints)
    return lambda query: sorted({*by_keys.find_candidates(query), *by_views.find_candidates(query)})


def _has_low_complexity(fingerprint: Fingerprint) -> bool:
    """Whether length over radius is under `MIN_COMPLEXITY`. A line of words is exempt."""
    is_text_line = (
        not fingerprint.unit and fingerprint.length > MIN_TEXT_LINE_LENGTH_LETTERS * LETTER_PX
    )
    return not is_text_line and fingerprint.length < MIN_COMPLEXITY * fingerprint.radius


def find_copies(
    questioned: Sequence[Sequence[Fingerprint]], known: Sequence[Sequence[Fingerprint]]
) -> dict[tuple[int, int], tuple[int, int]]:
    """Map each pair of samples that share writing to the indices of two matching inks.

    If `questioned is known`, a sample is not compared with itself.
    """
    known_indices = [
        (j, known_ink_index)
        for j, sample in enumerate(known)
        for known_ink_index in range(len(sample))
    ]
    if not known_indices:
        return {}
    find_candidates, is_symmetric = (
        _build_candidate_finder(list(chain(*known))),
        questioned is known,
    )
    copies: dict[tuple[int, int], tuple[int, int]] = {}
    for i, sample in enumerate(questioned):
        for questioned_ink_index, fingerprint in enumerate(sample):
            for j, known_ink_index in (
                known_indices[other] for other in find_candidates(fingerprint)
            ):
                if (
                    (i, j) in copies
                    or (is_symmetric and i >= j)
                    or not is_copy(fingerprint, known[j][known_ink_index])
                ):
                    continue
                copies[i, j] = questioned_ink_index, known_ink_index
                if is_symmetric:
                    copies[j, i] = known_ink_index, questioned_ink_index
    return copies


def find_duplicates_within(fingerprints: Sequence[Fingerprint]) -> dict[int, int]:
    """Map each duplicate's index to the one to keep: a page before its crop, else the first.

    A duplicate is compared no further, so cost is linear in the number of scans of one page.
    """
    duplicates: dict[int, int] = {}
    if len(fingerprints) < 2:
        return duplicates
    find_candidates = _build_candidate_finder(fingerprints)
    for index, fingerprint in enumerate(fingerprints):
        if index in duplicates:
            continue
        others = [other for other in find_candidates(fingerprint) if other != index]
        matches = [
            other
            for other in others
            if other not in duplicates and is_copy(fingerprint, fingerprints[other])
        ]
        if all(
            fingerprints[match].length <= MAX_DUPLICATE_LENGTH_RATIO * fingerprint.length
            for match in matches
        ):
            duplicates.update(dict.fromkeys(matches, index))
    return duplicates
