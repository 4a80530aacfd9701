"""Fit the score's weights, the mismatch corrections, the calibrator and the bounds to trials."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from samehand.calibration.bounds import compute_elub
from samehand.calibration.calibrator import Calibrator, fit_calibrator
from samehand.calibration.error_counts import Condition
from samehand.features.writer_model import SCRIPTS
from samehand.methods.free_text.scoring import DEGRADED, MODERATE_LOG10_LR_LIMIT
from samehand.metrics.summary import BOOTSTRAP_RESAMPLES
from samehand.metrics.trials import ScoredTrials, balance_weights, count_independent_trials
from samehand.scoring.mismatch import CALIBRATED_MISMATCHES, name_script_pair
from samehand.scoring.score_model import BOUND_LETTERS, NO_LIMIT, ScoreModel
from training.free_text.trials import Trials

_MISMATCH_RIDGE = 0.5
"""Against the number of writers who have both scripts; a few writers cannot claim much."""
_MAX_FITTED_TRIALS = 300_000
OUTLIER_RATES = (0.01, 0.0003)
"""Targets that look like non-targets (a change from cursive to print), and the reverse.

The bounds clip the ratios of such trials, so they must not flatten the slope for all others.
"""
_REWEIGHTINGS = 3
_MIN_SUPPORT_LOG10_LR = 0.3


def _fit_logistic(
    design: np.ndarray, same: np.ndarray, weights: np.ndarray, ridge: float
) -> np.ndarray:
    """Coefficients that give log10 ratios."""
    step = len(design) // _MAX_FITTED_TRIALS + 1
    design, same, weights = design[::step], same[::step], weights[::step]
    regression = LogisticRegression(alpha=ridge, fit_intercept=False, solver="newton-cholesky")
    return regression.fit(design, same, balance_weights(same, weights)).coef_[0] / np.log(10)


def _compute_influences(log10_lrs: np.ndarray, same: np.ndarray) -> np.ndarray:
    """The probability that each trial is no outlier, given its ratio."""
    misleading = 10 ** np.where(same, -log10_lrs, log10_lrs).clip(-9, 9)
    return 1 / (1 + np.where(same, *OUTLIER_RATES) * misleading)


def _make_design(trials: Trials) -> np.ndarray:
    out_of_domain = trials.out_of_domain_scores[:, None]
    terms = np.column_stack([trials.trials.scores, np.ones(len(out_of_domain))])
    # AS-norm means nothing out of the cohort's domain.
    return np.hstack([(1 - out_of_domain) * terms, out_of_domain * terms * (0, 1, 1, 1)])


def _select_mismatch(trials: Trials, index: int) -> np.ndarray:
    """The trials whose labels are one of `CALIBRATED_MISMATCHES`, in either order."""
    first, second = (np.isin(trials.scripts, side) for side in CALIBRATED_MISMATCHES[index])
    return first.any(axis=1) & second.any(axis=1) & ~trials.is_degraded


def _count_target_writers(trials: ScoredTrials) -> int:
    return len(np.unique(trials.known_writers[trials.same]))


def _fit_correction(trials: ScoredTrials, weights: np.ndarray) -> np.ndarray:
    """The gain less 1, and the offset, that calibrate the scores of one mismatch."""
    if not trials.same.any():
        return np.zeros(2)
    centre = np.average(trials.scores, weights=balance_weights(trials.same, weights))
    design = np.column_stack([trials.scores - centre, np.ones(len(trials))])
    ridge = _MISMATCH_RIDGE / _count_target_writers(trials)
    gain, offset = _fit_logistic(design, trials.same, weights, ridge)
    return np.array([gain - 1, offset - gain * centre])


def _compute_bounds(
    trials: ScoredTrials, weights: np.ndarray, calibrator: Calibrator
) -> np.ndarray:
    """The magnitudes of the ELUB of some trials."""
    if not trials.same.any():  # Without target trials, nothing supports a ratio under 1.
        return np.array([0, MODERATE_LOG10_LR_LIMIT])
    log10_lrs = calibrator.compute_unbounded_log10_lr(trials.scores, trials.quality_measures)
    counts = count_independent_trials(trials.same, trials.origins)
    return np.abs(compute_elub(log10_lrs, trials.same, weights, counts))


def _group_by_condition(trials: Trials) -> dict[Condition, np.ndarray]:
    """A script that has trials across real sessions is represented by those alone."""
    pairs, index = np.unique(np.char.add(*np.char.add(trials.scripts, "|").T), return_inverse=True)
    labels = np.array([name_script_pair(*pair.split("|")[:2]) for pair in pairs])[index]
    labels = np.where(trials.is_held_out, SCRIPTS[-1], labels)
    labels = np.where(trials.is_degraded, DEGRADED, labels)
    conditions = {}
    for label in np.unique(labels).tolist():
        members = labels == label
        if label != SCRIPTS[-1] and (members & trials.has_sessions).any():
            conditions[Condition(label, "different")] = members & trials.has_sessions
        else:
            conditions[Condition(label, "simulated")] = members
    return conditions


def fit_score_model(
    trials: Trials, resamples: int = BOOTSTRAP_RESAMPLES
) -> tuple[ScoreModel, Calibrator]:
    design, weights = _make_design(trials), trials.weights
    is_matched = (trials.scripts[:, 0] == trials.scripts[:, 1]) & ~trials.is_degraded
    same = trials.trials.same
    influences = np.ones(len(same))
    for _ in range(_REWEIGHTINGS):
        coefficients = _fit_logistic(design, same, weights * influences * is_matched, 1e-5)
        influences = _compute_influences(design @ coefficients, same)
    scored = replace(trials.trials, scores=design @ coefficients)

    mismatches = [_select_mismatch(trials, index) for index in range(len(CALIBRATED_MISMATCHES))]
    corrections = [_fit_correction(scored.take(rows), weights[rows]) for rows in mismatches]
    arrays = (coefficients.reshape(2, -1), corrections, (), ())
    model = ScoreModel(*(np.array(array, np.float32) for array in arrays))
    scored = replace(scored, scores=model.correct_scores(scored.scores, trials.shares.T))
    influences = _compute_influences(scored.scores, same)
    influences[trials.is_degraded] = 1
    calibrator = fit_calibrator(
        scored,
        weights,
        influences=influences,
        conditions=_group_by_condition(trials),
        resamples=resamples,
    )

    mismatch_bounds = [
        _compute_bounds(scored.take(rows), weights[rows], calibrator) for rows in mismatches
    ]
    for bounds in mismatch_bounds:  # So weak a ratio would only seem to speak against the writer.
        bounds[0] *= bounds[0] >= _MIN_SUPPORT_LOG10_LR
    nearest = np.abs(np.log(scored.letter_counts[:, None] / BOUND_LETTERS)).argmin(axis=1)
    amount_bounds = [
        _compute_bounds(scored.take(nearest == index), weights[nearest == index], calibrator)
        for index in range(len(BOUND_LETTERS) - 1)
    ]
    amount_bounds.append(np.full(2, NO_LIMIT))
    return replace(
        model, mismatch_bounds=np.array(mismatch_bounds), amount_bounds=np.array(amount_bounds)
    ), calibrator
