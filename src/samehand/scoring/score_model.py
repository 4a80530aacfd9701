"""The fitted parameters of the free-text score, and the limits on its ratio."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache

import numpy as np

from samehand.features.writer_model import read_bundled_arrays
from samehand.scoring.cohort import CohortEmbeddings, CohortStat, compute_similarity
from samehand.scoring.mismatch import compute_calibrated_shares
from samehand.scoring.quality import (
    compute_degradation,
    compute_sample_coverage,
    compute_script_coverage,
    get_measure,
)

BOUND_LETTERS = (25, 70, 200)
"""Short samples have bounds of their own, which are interpolated and lifted at the last."""
TURN_DIFFERENCE_RANGE = (0.35, 0.65)
"""Of the sides' turn probes: upright pages stay under the first, opposite ones pass the second."""
NO_LIMIT = 6.0
"""In log10, beyond every bound."""
DEGRADED_BOUNDS = np.array([0.95, 3.0])
BOTH_DEGRADED_CEILING = 0.95
"""Of calibration non-targets that are degraded alike, up to 35% pass a ratio of 1 and 3% pass 100,
which supports no more than weak evidence."""
_SUSPECTED_SHARE, _CERTAIN_SHARE, _CERTAIN_DEGRADATION = 0.5, 0.6, 0.35


def _relax_limit(limit: np.ndarray | float, certainty: np.ndarray) -> np.ndarray:
    """`limit` where `certainty` is 1, rising smoothly out of reach as it falls to 0."""
    return limit + NO_LIMIT * (1 - np.minimum(certainty, 1)) ** 2


@dataclass(frozen=True, eq=False)
class ScoreModel:
    """Bounds are the magnitudes of the lowest and the highest `log10_lr`.

    Attributes:
        score_weights: (2, 4), as `compute_similarity` takes them.
        mismatch_corrections: (`CALIBRATED_MISMATCHES`, 2), a gain and an offset added to the score.
        mismatch_bounds: (`CALIBRATED_MISMATCHES`, 2).
        amount_bounds: (`BOUND_LETTERS`, 2).
    """

    score_weights: np.ndarray
    mismatch_corrections: np.ndarray
    mismatch_bounds: np.ndarray
    amount_bounds: np.ndarray

    def correct_scores(self, scores: np.ndarray, shares: Sequence[np.ndarray]) -> np.ndarray:
        pairs = zip(shares, self.mismatch_corrections, strict=True)
        return scores + sum(share * (gain * scores + offset) for share, (gain, offset) in pairs)

    def compute_scores(self, questioned: CohortEmbeddings, known: CohortEmbeddings) -> np.ndarray:
        scores = compute_similarity(questioned, known, self.score_weights)
        return self.correct_scores(scores, compute_calibrated_shares(questioned, known))

    def compute_amount_bounds(self, letters: np.ndarray) -> np.ndarray:
        """(2, ...) for the letter counts of the trials' shorter sides."""
        logs = np.log(np.maximum(letters, 1)), np.log(BOUND_LETTERS)
        return np.array([np.interp(*logs, bounds) for bounds in self.amount_bounds.T])

    def compute_script_bounds(
        self, questioned: CohortEmbeddings, known: CohortEmbeddings
    ) -> np.ndarray:
        """(2, questioned, known); they shrink to 0 for a pair of scripts without a calibration."""
        # A mismatch lowers scores, so a suspicion of one already rules out a ratio under 1.
        doubt = 1 - compute_script_coverage(questioned, known)
        limits = _relax_limit(0, np.array([doubt / _SUSPECTED_SHARE, doubt]))
        shares = compute_calibrated_shares(questioned, known)
        for share, bounds in zip(shares, self.mismatch_bounds, strict=True):
            limits = np.minimum(limits, _relax_limit(bounds[:, None, None], share / _CERTAIN_SHARE))
        return limits


def compute_degradation_certainty(samples: CohortEmbeddings) -> np.ndarray:
    """(samples,): 0 for clean writing, and 1 or more where `DEGRADED_BOUNDS` apply in full."""
    nuisance_fractions = samples.terms[:, CohortStat.NUISANCE_FRACTION]
    return np.maximum(compute_degradation(samples), nuisance_fractions) / _CERTAIN_DEGRADATION


def compute_quality_bounds(questioned: CohortEmbeddings, known: CohortEmbeddings) -> np.ndarray:
    """(2, questioned, known); they shrink to 0 as a side's quality leaves the calibration."""
    upper = _relax_limit(0, 1 - compute_sample_coverage(questioned, known))
    # One page upside down makes a writer look like two, but never two writers look like one.
    turns = (get_measure(side, CohortStat.TURN) for side in (questioned, known))
    certainty = np.interp(np.abs(np.subtract.outer(*turns)), TURN_DIFFERENCE_RANGE, (0, 1))
    lower = np.minimum(upper, _relax_limit(0, certainty))
    # The probes find a degradation more surely than they grade it, so it never gives strong ratios.
    sides = [compute_degradation_certainty(side) for side in (questioned, known)]
    either, both = np.maximum.outer(*sides), np.minimum.outer(*sides)
    limits = _relax_limit(DEGRADED_BOUNDS[:, None, None], either)
    upper = np.minimum(upper, _relax_limit(BOTH_DEGRADED_CEILING, both))
    return np.minimum([lower, upper], limits)


@cache
def load_score_model() -> ScoreModel:
    return ScoreModel(*read_bundled_arrays(*(column.name for column in fields(ScoreModel))))
