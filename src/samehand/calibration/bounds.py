"""The empirical lower and upper bounds (ELUB) of Vergeer, van Es, de Jongh, Alberink and Stoel
(2016): the strongest ratios that the calibration trials support."""

import numpy as np

from samehand.metrics.trials import balance_weights

_STEPS_PER_DECADE = 100


def compute_elub(
    log10_lr: np.ndarray,
    same: np.ndarray,
    weights: np.ndarray | None = None,
    independent_counts: tuple[int, int] | None = None,
) -> tuple[float, float]:
    """The range of log10 thresholds, around 0, where the ratios outperform a constant 1.

    One misleading trial is added to each class. Its weight follows from `independent_counts`, the
    distinct target and non-target document pairs, so duplicated trials do not widen the bounds.
    """
    weights = balance_weights(same, weights)
    counts = independent_counts or (int(same.sum()), int((~same).sum()))
    upper = _compute_upper_bound(log10_lr, same, weights, counts)
    return 0.0 - _compute_upper_bound(-log10_lr, ~same, weights, counts[::-1]), upper


def _compute_upper_bound(
    log10_lr: np.ndarray, same: np.ndarray, weights: np.ndarray, counts: tuple[int, int]
) -> float:
    max_threshold = min(log10_lr.max(), np.log10(counts[1] + 1))
    thresholds = np.arange(1, int(max_threshold * _STEPS_PER_DECADE) + 1) / _STEPS_PER_DECADE
    order = np.argsort(log10_lr)
    below = np.searchsorted(log10_lr[order], thresholds, side="right")
    false_rejects = np.append(0, np.cumsum((weights * same)[order]))[below]
    false_accepts = 1 - np.append(0, np.cumsum((weights * ~same)[order]))[below]
    false_rejects = (false_rejects * counts[0] + 1) / (counts[0] + 1)
    false_accepts = (false_accepts * counts[1] + 1) / (counts[1] + 1)
    # Above a threshold of 1, the neutral system rejects everything, at a cost of 1.
    exceeds_neutral_cost = false_rejects + 10**thresholds * false_accepts > 1
    return (
        int(
            exceeds_neutral_cost.argmax()
            if exceeds_neutral_cost.any()
            else len(exceeds_neutral_cost)
        )
        / _STEPS_PER_DECADE
    )
