"""From the distance terms of signatures to their scores against each alternative."""

import numpy as np

from samehand.features.signature import FORM_OVERLAP
from samehand.methods.signature.local_matching import compute_local_terms, match_signatures
from samehand.methods.units.pairing import UnitStack
from samehand.scoring.distance_terms import apply_linear_rule
from samehand.scoring.scores import Statistics
from samehand.scoring.signature_terms import compute_signature_terms

MIN_MATCHED_SCORE = -2
"""Pairs with a lower score against an unrelated writer skip the local matching, which is slow."""


def shrink_scores(scores: np.ndarray, overlaps: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Move `scores` toward 0 by the error that removing a form can cause at these `overlaps`.

    `slopes` are for negative scores, then for positive ones: damage mostly lowers a score.
    """
    return (scores + slopes[0] * overlaps).clip(max=0) + (scores - slopes[1] * overlaps).clip(0)


def score_stacks(
    questioned: UnitStack, known: UnitStack, statistics: Statistics
) -> tuple[np.ndarray, np.ndarray]:
    """(questioned rows, known samples) against imitation, and against an unrelated writer."""
    terms = compute_signature_terms(questioned.vectors, known.vectors, known.counts, statistics)
    imitation, unrelated = (
        apply_linear_rule(terms, known.counts, statistics[rule])
        for rule in ("histogram_rule", "unrelated_rule")
    )
    for column, vectors in enumerate(known.split_by_sample(known.vectors)):
        if len(rows := np.flatnonzero(unrelated[:, column] > MIN_MATCHED_SCORE)):
            local_terms = compute_local_terms(
                match_signatures(questioned.vectors[rows], vectors),
                match_signatures(vectors, vectors),
            )
            matched_scores = apply_linear_rule(
                np.hstack([terms[rows, column], local_terms]),
                known.counts[column],
                statistics["imitation_rule"],
            )
            # A careful forger copies local shapes well, so their match may only lower a score.
            imitation[rows, column] = np.minimum(imitation[rows, column], matched_scores)
    overlaps = questioned.vectors[:, [FORM_OVERLAP]] + known.average_by_sample(
        known.vectors[:, FORM_OVERLAP]
    )
    slopes = statistics["overlap_slopes"]
    return shrink_scores(imitation, overlaps, slopes), shrink_scores(unrelated, overlaps, slopes)
