"""Calibrate how far a score shrinks where a form or a stamp overlapped the signature."""

import numpy as np

from samehand.features.signature import FORM_OVERLAP, assemble_vectors
from samehand.methods.signature.rules import score_stacks, shrink_scores
from samehand.methods.units.pairing import UnitStack
from samehand.scoring.scores import Statistics
from training.signatures.data import ON_FORM, Signatures

KNOWN_COUNT = 5
TOLERANCE = 0.5 * np.log(10)
"""Scores are about the natural log of the ratio."""
MAX_OVERSTATED_SHARES = (0.02, 0)
"""Of all pairs: toward imitation or disguise, and toward natural signing."""
SLOPES = np.arange(100)


def score_form_pairs(
    signatures: Signatures, axes: np.ndarray, statistics: Statistics
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each signature on a form: its bare score, its unshrunk score and its overlap."""

    def build_stack(rows: np.ndarray) -> UnitStack:
        vectors = assemble_vectors(signatures.values[rows], signatures.keypoints[rows], axes)
        return UnitStack(np.zeros(1, int), np.array([len(rows)]), vectors.astype(np.float64))

    rows, rng, scores = np.flatnonzero(signatures.versions == ON_FORM), np.random.default_rng(0), []
    for row in rows:
        original = signatures.originals[row]
        references = signatures.is_reference & (signatures.writers == signatures.writers[row])
        known = rng.permutation(np.setdiff1d(np.flatnonzero(references), original))[:KNOWN_COUNT]
        stacks = build_stack(np.array([original, row])), build_stack(known)
        scores.append(score_stacks(*stacks, {**statistics, "overlap_slopes": np.zeros(2)})[0][:, 0])
    bare, on_form = np.array(scores).T
    return bare, on_form, signatures.values[rows, FORM_OVERLAP]


def fit_overlap_slopes(
    bare: np.ndarray, on_form: np.ndarray, overlaps: np.ndarray, bounds: tuple[float, float]
) -> np.ndarray:
    """For each sign, the least slope at which few scores overstate the bare one's support."""
    limits = np.log(10) * np.array(bounds)
    shrunk = shrink_scores(on_form, overlaps, np.stack([SLOPES, SLOPES])[..., None]).clip(*limits)
    slopes = []
    for sign, max_share in zip((-1, 1), MAX_OVERSTATED_SHARES, strict=True):
        excess = sign * shrunk - (sign * bare.clip(*limits)).clip(0)
        is_enough = (excess > TOLERANCE).mean(axis=1) <= max_share
        slopes.append(SLOPES[is_enough].min(initial=SLOPES[-1]))
    return np.array(slopes, np.float32)
