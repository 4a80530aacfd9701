"""The check that known samples are consistent with a single writer before pooling."""

from collections.abc import Sequence

import numpy as np

from samehand.calibration.verbal_scale import UNRELATED
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal
from samehand.evaluation.leave_out import LeaveOutScorer
from samehand.evaluation.samples import Sample
from samehand.scoring.consistency import (
    DOUBTFUL_LOG10_LR,
    INCONSISTENT_LOG10_LR,
    INCONSISTENT_PAGES_LOG10_LR,
    describe_outliers,
)


def check_known_consistency(
    known: Sequence[Sample], pooled: Sample, leave_out_scorer: LeaveOutScorer
) -> list[Diagnostic]:
    """Refuse if the samples clearly have several writers; warn where that is doubtful."""
    names = [sample.name for sample in known]
    compares_units = leave_out_scorer.method.capabilities.compares_units
    if compares_units and len(set(pooled.features.units.tolist())) == 1:
        # One sample can contain several signatures, which were written independently.
        names = list(pooled.titles)
        known = [pooled.take([row]) for row in range(len(names))] if len(names) > 1 else []
    if len(known) < 2:
        return []
    scores = leave_out_scorer.score_pairs(known, known)
    log10_lrs = leave_out_scorer.population.compute_log10_lr(scores, UNRELATED).unbounded
    if scores.floor is not None:  # A script or style mismatch is not an inconsistency.
        log10_lrs = np.maximum(log10_lrs, scores.floor)
    log10_lrs = np.nan_to_num(log10_lrs + log10_lrs.T) / 2
    threshold = INCONSISTENT_LOG10_LR if compares_units else INCONSISTENT_PAGES_LOG10_LR
    if outliers := describe_outliers(log10_lrs, names, threshold):
        raise Refusal("case.inconsistent_known", outliers=outliers)
    outliers = describe_outliers(log10_lrs, names, DOUBTFUL_LOG10_LR)
    return [Diagnostic("case.doubtful_known", outliers=outliers)] if outliers else []
