"""Error measures of weighted trials. `same` is the bool target mask; classes have equal weight.

Cllr and its minimum are those of Brümmer and du Preez (2006).
"""

import numpy as np

from samehand.metrics.trials import balance_weights

_LN_10 = np.log(10)


def compute_cllr(
    log10_lr: np.ndarray, same: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The mean cost of the ratios in bits: 0 is perfect, and a constant ratio of 1 costs 1."""
    weights = balance_weights(same, weights)
    costs = np.logaddexp(0, np.where(same, -log10_lr, log10_lr)[weights > 0] * _LN_10)
    return float(weights[weights > 0] @ costs / (2 * np.log(2)))


def compute_cllr_floor(bounds: tuple[float, float]) -> float:
    """The Cllr of an error-free system whose ratios are clamped to `bounds`."""
    return compute_cllr(np.array(bounds), np.array([False, True]))


def compute_cllr_min(
    values: np.ndarray, same: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The Cllr that the best calibration of these values would reach."""
    return compute_cllr(compute_pav_log10_lr(values, same, weights), same, weights)


def compute_pav_log10_lr(
    values: np.ndarray, same: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Each pair's log10 ratio after pooling adjacent violators; infinite beyond the overlap."""
    from scipy.optimize import isotonic_regression

    distinct, value_indices = np.unique(values, return_inverse=True)
    weights = balance_weights(same, weights)
    total = np.bincount(value_indices, weights, len(distinct))
    nonzero = total > 0
    posterior = np.full(len(distinct), 0.5)
    posterior[nonzero] = isotonic_regression(
        np.bincount(value_indices, weights * same, len(distinct))[nonzero] / total[nonzero],
        weights=total[nonzero],
    ).x.clip(0, 1)
    with np.errstate(divide="ignore"):
        return (np.log10(posterior) - np.log10(1 - posterior))[value_indices]


def compute_error_rates(
    values: np.ndarray, same: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """False rejects (rising) and false accepts (falling) as the threshold passes each value."""
    value_indices = np.unique(values, return_inverse=True)[1]
    weights = balance_weights(same, weights)
    false_rejects = np.cumsum(np.bincount(value_indices, weights * same))
    false_accepts = np.cumsum(np.bincount(value_indices, weights * ~same)[::-1])[::-1]
    return np.append(0, false_rejects), np.append(false_accepts, 0)


def rank_refusals_as_errors(values: np.ndarray, same: np.ndarray) -> np.ndarray:
    """`values` with each NaN (a refusal) replaced by the infinity that is always an error."""
    return np.where(np.isnan(values), np.where(same, -np.inf, np.inf), values)


def compute_eer(values: np.ndarray, same: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The rate at which the two errors cross. A NaN is a refused pair, and always an error."""
    false_rejects, false_accepts = compute_error_rates(
        rank_refusals_as_errors(values, same), same, weights
    )
    return float(np.interp(0, false_rejects - false_accepts, false_rejects))


def compute_convex_hull_eer(
    values: np.ndarray, same: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The EER on the ROC convex hull, as in llreval; never above `compute_eer`."""
    return compute_eer(
        compute_pav_log10_lr(rank_refusals_as_errors(values, same), same, weights), same, weights
    )


def compute_weighted_fraction(
    selected: np.ndarray, subset: np.ndarray, weights: np.ndarray
) -> float:
    """The weighted fraction of the trials in mask `subset` that are also in mask `selected`."""
    return float(weights[selected & subset].sum() / weights[subset].sum())
