"""Logistic calibration whose slope and offset are linear in the quality measures."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from samehand.metrics.trials import balance_weights

_LN_10 = np.log(10)

# Standard deviations of the ridge, in natural logarithms for standardized terms.
# The first keeps separable data finite, yet hardly moves a fit to a hundred target trials.
_MAIN_STD = 4.0
_QUALITY_STD = 1.0
# A prior may be scaled and shifted freely. Any other change of it is strongly penalized.
_PRIOR_SCALE_STD = 0.5
_PRIOR_RESIDUAL_STD = 0.1
_MAX_SPREAD_RATIO = 10
"""The score's within-class deviation is at least its overall deviation divided by this."""
_MIN_SPREAD = 1e-9
"""A term with a smaller deviation is constant, and is not scaled."""
_MAX_NEWTON_STEPS = 100
_NEWTON_TOLERANCE = 1e-9
_MIN_STEP = 1e-12


@dataclass(frozen=True, eq=False)
class Calibration:
    """log10_lr = slope(quality_measures) * score + offset(quality_measures), both linear.

    Attributes:
        coefficients: (2, 1 + c), the slope's and the offset's, on standardised terms.
        centres, spreads: (1 + c,), which standardise the score and each quality measure.
        lowest, highest: (c,), the training range, to which quality measures are clamped.
    """

    coefficients: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray

    def compute_log10_lr(self, scores: np.ndarray, quality_measures: np.ndarray) -> np.ndarray:
        """Unbounded ratios of scores (...) with quality measures (..., c). NaN stays NaN."""
        standardized = (np.asarray(scores, np.float64) - self.centres[0]) / self.spreads[0]
        slope = np.full(standardized.shape, self.coefficients[0, 0])
        offset = np.full(standardized.shape, self.coefficients[1, 0])
        for index in range(1, len(self.centres)):
            term = self._standardize_quality_measure(quality_measures, index)
            slope += self.coefficients[0, index] * term
            offset += self.coefficients[1, index] * term
        # A non-positive slope would invert the score, so it gives a ratio of 1.
        return np.where(slope > 0, slope * standardized + offset, 0 * standardized)

    def _standardize_quality_measure(self, quality_measures: np.ndarray, index: int) -> np.ndarray:
        values = np.asarray(quality_measures[..., index - 1], np.float64)
        values = values.clip(self.lowest[index - 1], self.highest[index - 1])
        return (values - self.centres[index]) / self.spreads[index]

    def build_design_matrix(self, scores: np.ndarray, quality_measures: np.ndarray) -> np.ndarray:
        """(pairs, 2 + 2c), what the flattened coefficients multiply."""
        terms = [
            self._standardize_quality_measure(quality_measures, index)
            for index in range(1, len(self.centres))
        ]
        offset = np.column_stack([np.ones(len(scores)), *terms])
        standardized = (scores - self.centres[0]) / self.spreads[0]
        return np.hstack([offset * standardized[:, None], offset])


def fit_calibration(
    scores: np.ndarray,
    quality_measures: np.ndarray,
    same: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    prior: Calibration | None = None,
    effective_size: float | None = None,
) -> Calibration:
    """Fit to finite scores (trials,) and quality measures (trials, c), with balanced classes.

    Args:
        prior: the fit is this calibration scaled and shifted, and departs from its dependence on
            the quality measures only as far as the trials require.
        effective_size: the count of independent trials, which sets the strength of the ridge. By
            default, the size of the smaller class.
    """
    return fit_calibrations(
        scores,
        quality_measures,
        same,
        balance_weights(same, weights),
        (),
        prior=prior,
        effective_size=effective_size,
    )[0]


def fit_calibrations(
    scores: np.ndarray,
    quality_measures: np.ndarray,
    same: np.ndarray,
    weights: np.ndarray,
    reweightings: Iterable[np.ndarray],
    *,
    prior: Calibration | None = None,
    effective_size: float | None = None,
) -> list[Calibration]:
    """The fit under `weights`, then under each of `reweightings`, all standardised alike."""
    weights = balance_weights(same, weights)
    initial = _initialize_calibration(scores, quality_measures, same, weights, prior)
    design = initial.build_design_matrix(scores, quality_measures)
    mean = initial.coefficients.ravel() * _LN_10
    precision = np.linalg.inv(_compute_ridge_covariance(mean, prior is not None))
    precision /= effective_size or min(same.sum(), (~same).sum())
    optimum = _fit_logistic_newton(design, same, weights, mean, precision, mean)
    refits = (
        _fit_logistic_newton(design, same, balance_weights(same, w), mean, precision, optimum)
        for w in reweightings
    )
    return [
        replace(initial, coefficients=fit.reshape(2, -1) / _LN_10) for fit in (optimum, *refits)
    ]


def _initialize_calibration(
    scores: np.ndarray,
    quality_measures: np.ndarray,
    same: np.ndarray,
    weights: np.ndarray,
    prior: Calibration | None,
) -> Calibration:
    lowest, highest = quality_measures.min(axis=0), quality_measures.max(axis=0)
    if prior is not None:
        lowest, highest = np.minimum(lowest, prior.lowest), np.maximum(highest, prior.highest)
        return replace(prior, lowest=lowest, highest=highest)
    terms = np.column_stack([scores, quality_measures]).astype(np.float64)
    centres = weights @ terms / 2
    deviations = terms - centres
    overall = np.sqrt(weights @ deviations**2 / 2)
    for class_mask in (same, ~same):  # Scale the score by its within-class deviation.
        deviations[class_mask, 0] -= weights[class_mask] @ deviations[class_mask, 0]
    spreads = np.maximum(np.sqrt(weights @ deviations**2 / 2), overall / _MAX_SPREAD_RATIO)
    spreads[spreads < _MIN_SPREAD] = 1
    return Calibration(np.zeros((2, len(centres))), centres, spreads, lowest, highest)


def _compute_ridge_covariance(mean: np.ndarray, from_prior: bool) -> np.ndarray:
    spreads = np.full((2, len(mean) // 2), _PRIOR_RESIDUAL_STD if from_prior else _QUALITY_STD)
    spreads[:, 0] = _PRIOR_RESIDUAL_STD if from_prior else _MAIN_STD, _MAIN_STD
    return np.diag(spreads.ravel() ** 2) + _PRIOR_SCALE_STD**2 * np.outer(mean, mean)


def _fit_logistic_newton(
    design: np.ndarray,
    same: np.ndarray,
    weights: np.ndarray,
    mean: np.ndarray,
    precision: np.ndarray,
    fit: np.ndarray,
) -> np.ndarray:
    """Weighted logistic regression under a Gaussian prior, which no library here offers."""
    nonzero = weights > 0
    design, weights = design[nonzero] * np.where(same[nonzero], 1, -1)[:, None], weights[nonzero]

    def compute_cost(candidate: np.ndarray) -> tuple[float, np.ndarray]:
        losses = np.logaddexp(0, -design @ candidate)
        return weights @ losses + (candidate - mean) @ precision @ (candidate - mean) / 2, losses

    cost, losses = compute_cost(fit)
    for _ in range(_MAX_NEWTON_STEPS):
        error_probabilities = -np.expm1(-losses)
        gradient = precision @ (fit - mean) - (weights * error_probabilities) @ design
        hessian = (
            design.T * (weights * error_probabilities * (1 - error_probabilities))
        ) @ design + precision
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < _NEWTON_TOLERANCE:
            return fit - step
        while (evaluation := compute_cost(fit - step))[0] > cost and np.abs(step).max() > _MIN_STEP:
            step /= 2
        fit, (cost, losses) = fit - step, evaluation
    return fit
