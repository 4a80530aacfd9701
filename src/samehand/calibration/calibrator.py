"""A calibration with its bounds, its bootstrap uncertainty and its validation."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from samehand.calibration.bounds import compute_elub
from samehand.calibration.error_counts import Condition, build_strata
from samehand.calibration.logistic import Calibration, fit_calibration, fit_calibrations
from samehand.calibration.validation import Validation
from samehand.errors import Refusal
from samehand.metrics.folds import FOLD_COUNT, partition_writers
from samehand.metrics.summary import BOOTSTRAP_RESAMPLES, compute_metrics
from samehand.metrics.trials import (
    ScoredTrials,
    balance_weights,
    compute_writer_weights,
    count_independent_trials,
    encode_writers,
    resample_writers,
    subsample_trials,
)

logger = logging.getLogger(__name__)

_BOOTSTRAP_FITS = 100
_TAIL_DIVISOR = 40
"""Each tail outside a 95% interval holds 1/40 of the replicates."""
# Subsample sizes per class: in the fit, and in the stored validation.
_MAX_FITTED_TRIALS = 12_000
_MAX_STORED_TRIALS = 4_000


@dataclass(frozen=True, eq=False)
class Calibrator:
    """Maps scores (...) with quality measures (..., c) to ratios against one alternative.

    Attributes:
        replicates: (fits, 2, 1 + c), the coefficients in bootstrap samples of the writers.
    """

    calibration: Calibration
    replicates: np.ndarray
    validation: Validation

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and highest `log10_lr` that the calibration trials support."""
        return self.validation.figures.bounds

    def compute_unbounded_log10_lr(
        self, scores: np.ndarray, quality_measures: np.ndarray
    ) -> np.ndarray:
        return self.calibration.compute_log10_lr(scores, quality_measures)

    def compute_interval(self, score: float, quality_measures: np.ndarray) -> tuple[float, float]:
        """The 95% interval of one pair's `log10_lr` over bootstrap samples of the writers."""
        design = self.calibration.build_design_matrix(np.array([score]), quality_measures[None])[0]
        terms = design.reshape(2, -1)
        slopes = self.replicates[:, 0] @ terms[1]
        ratios = np.sort(np.where(slopes > 0, (self.replicates * terms).sum(axis=(1, 2)), 0))
        estimate = float(self.compute_unbounded_log10_lr(np.array(score), quality_measures))
        tail_count = len(ratios) // _TAIL_DIVISOR
        low, high = np.clip(
            [min(ratios[tail_count], estimate), max(ratios[-1 - tail_count], estimate)],
            *self.bounds,
        )
        return float(low), float(high)


def fit_calibrator(
    trials: ScoredTrials,
    weights: np.ndarray | None = None,
    *,
    prior: Calibration | None = None,
    influences: np.ndarray | None = None,
    conditions: Mapping[Condition, np.ndarray] | None = None,
    resamples: int = BOOTSTRAP_RESAMPLES,
) -> Calibrator:
    """Calibrate, cross-validate by writer, and compute the bounds.

    `weights` replace the default of equal weight per writer. `resamples=0` skips the bootstraps.
    `influences`, from 0 to 1, scale the weights in the fit, but not in the bounds or the metrics.
    `conditions` are masks of the trials whose errors are also counted apart.
    """
    questioned, known = encode_writers(trials.questioned_writers, trials.known_writers)
    trials = replace(trials, questioned_writers=questioned, known_writers=known)
    if weights is None:
        weights = compute_writer_weights(trials.same, questioned, known)
    scored = _find_scored_trials(trials)
    usable = trials.take(scored)
    balanced_weights = balance_weights(usable.same, weights[scored])
    fit_weights = balanced_weights if influences is None else balanced_weights * influences[scored]
    fits, held_out_log10_lr = _fit_and_cross_validate(
        usable, fit_weights, prior, min(resamples, _BOOTSTRAP_FITS)
    )
    bounds = compute_elub(
        held_out_log10_lr,
        usable.same,
        balanced_weights,
        count_independent_trials(usable.same, usable.origins),
    )
    logger.info("Calibrated on %d of %d trials: bounds=%s", len(usable), len(trials), bounds)
    unbounded = np.full(len(trials), np.nan)
    unbounded[scored] = held_out_log10_lr
    metrics = compute_metrics(
        unbounded,
        trials.same,
        questioned,
        known,
        bounds,
        origins=trials.origins,
        weights=weights,
        resamples=resamples,
    )
    rows, subsample_weights = subsample_trials(
        held_out_log10_lr, usable.same, balanced_weights, _MAX_STORED_TRIALS
    )
    validation = Validation(
        usable.scores[rows].astype(np.float32),
        held_out_log10_lr[rows].astype(np.float32),
        usable.same[rows],
        subsample_weights.astype(np.float32),
        usable.letter_counts[rows].astype(np.float32),
        metrics,
        build_strata(
            replace(usable, scores=held_out_log10_lr),
            balanced_weights,
            bounds,
            {condition: mask[scored] for condition, mask in (conditions or {}).items()},
            resamples,
        ),
    )
    return Calibrator(fits[0], np.array([fit.coefficients for fit in fits]), validation)


def fit_trial_calibration(trials: ScoredTrials, prior: Calibration | None = None) -> Calibration:
    """The calibration that `fit_calibrator` fits, without validation, bounds or replicates."""
    trials = trials.take(_find_scored_trials(trials))
    weights = compute_writer_weights(trials.same, trials.questioned_writers, trials.known_writers)
    rows, subsample_weights = subsample_trials(
        trials.scores, trials.same, weights, _MAX_FITTED_TRIALS
    )
    subsample = trials.take(rows)
    return fit_calibration(
        subsample.scores,
        subsample.quality_measures,
        subsample.same,
        subsample_weights,
        prior=prior,
        effective_size=_compute_ridge_sample_size(trials),
    )


def _find_scored_trials(trials: ScoredTrials) -> np.ndarray:
    scored = np.isfinite(trials.scores)
    if trials.same[scored].all() or not trials.same[scored].any():
        raise Refusal("calibration.single_class")
    return scored


def _compute_ridge_sample_size(trials: ScoredTrials) -> int:
    """The ridge's sample size counts writers, since one writer's trials are correlated."""
    return 2 * len(np.unique(trials.questioned_writers[trials.same]))


def _fit_and_cross_validate(
    trials: ScoredTrials, weights: np.ndarray, prior: Calibration | None, bootstrap_count: int
) -> tuple[list[Calibration], np.ndarray]:
    """The fit followed by its bootstrap replicates, and the trials' cross-validated ratios."""
    rows, subsample_weights = subsample_trials(
        trials.scores, trials.same, weights, _MAX_FITTED_TRIALS
    )
    subsample = trials.take(rows)
    folds = _assign_stratified_folds(trials)
    questioned_folds, known_folds = folds[trials.questioned_writers], folds[trials.known_writers]
    fold_pairs = np.minimum(questioned_folds, known_folds) * FOLD_COUNT + np.maximum(
        questioned_folds, known_folds
    )
    test_masks, training_weights = [], []
    for test_folds in combinations_with_replacement(range(FOLD_COUNT), 2):
        test_mask = fold_pairs == test_folds[0] * FOLD_COUNT + test_folds[1]
        remaining_weights = subsample_weights * ~(
            np.isin(questioned_folds[rows], test_folds) | np.isin(known_folds[rows], test_folds)
        )
        if (
            test_mask.any()
            and remaining_weights[subsample.same].any()
            and remaining_weights[~subsample.same].any()
        ):
            test_masks.append(test_mask)
            training_weights.append(remaining_weights)
    bootstrap_weights = resample_writers(
        subsample.same,
        subsample.questioned_writers,
        subsample.known_writers,
        subsample_weights,
        bootstrap_count,
    )
    fit, *refits = fit_calibrations(
        subsample.scores,
        subsample.quality_measures,
        subsample.same,
        subsample_weights,
        [*training_weights, *bootstrap_weights],
        prior=prior,
        effective_size=_compute_ridge_sample_size(trials),
    )
    # Trials whose training folds lack a class keep a ratio of 1.
    held_out_log10_lr = np.zeros(len(trials))
    for test_mask, fold_fit in zip(test_masks, refits, strict=False):
        held_out_log10_lr[test_mask] = fold_fit.compute_log10_lr(
            trials.scores[test_mask], trials.quality_measures[test_mask]
        )
    return [fit, *refits[len(test_masks) :]], held_out_log10_lr


def _assign_stratified_folds(trials: ScoredTrials) -> np.ndarray:
    """Each writer's fold. Writers with target trials come first, so that every fold has some."""
    writer_count = max(trials.questioned_writers.max(), trials.known_writers.max()) + 1
    has_targets = np.bincount(trials.questioned_writers[trials.same], minlength=writer_count) > 0
    return partition_writers(np.argsort(~has_targets, kind="stable"))
