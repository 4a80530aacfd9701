"""Scores against negative samples (Wang and Ding, sections 4.2, 5 and 6.2)."""

import warnings
from typing import NamedTuple

import numpy as np

CENTRE_COUNT = 40


class WeightExponents(NamedTuple):
    """Of `compute_centre_weights`; all 0 gives equal weights. The paper leaves the weights open.

    The defaults gave the lowest equal error rate on held-out training writers.
    """

    known: float = 2.0
    questioned: float = 1.0
    rarity_slope: float = 3.0


DEFAULT_EXPONENTS = WeightExponents()
_MAX_RARITY = 1.5
_MIN_SQUARED_DISTANCE = 1e-9
_DISTANCE_FLOOR_DIVISOR = 100


def cluster_negatives(
    vectors: np.ndarray, weights: np.ndarray, centre_count: int = CENTRE_COUNT
) -> np.ndarray:
    """The k-means centres of one character's negative samples; the samples, if no more."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    if len(vectors) <= centre_count:
        return vectors
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Repeated samples give equal centres.
        kmeans = KMeans(centre_count, init="random", n_init=1, random_state=0)
        return kmeans.fit(vectors, sample_weight=weights).cluster_centers_


def compute_squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(first, second) squared Euclidean distances: the paper's DT, and its DF_i."""
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1)
    return np.maximum(squares - 2 * first @ second.T, _MIN_SQUARED_DISTANCE)


def compute_centre_weights(
    from_questioned: np.ndarray,
    from_known: np.ndarray,
    mean_distance: float,
    exponents: WeightExponents = DEFAULT_EXPONENTS,
) -> np.ndarray:
    """(questioned, centres) weights w_i, positive and summing to 1, for one known mean.

    Equal weights would leave only the distance to the centres' mean, plus a constant. These
    favour the centres near the known writing, which are its hardest negatives. The rarer the known
    writing, the more they favour those far from the questioned writing, so that agreement on a
    rare form counts for more than agreement on a common one.

    Args:
        from_questioned: (questioned, centres), the DF_i.
        from_known: (centres,), the same from the known mean.
        mean_distance: the mean of such distances over the population.
    """
    rarity = np.clip(np.log(from_known.mean() / mean_distance), -_MAX_RARITY, _MAX_RARITY)
    exponent = exponents.questioned + exponents.rarity_slope * rarity
    # The floor keeps a centre that coincides with a sample from taking all the weight.
    floor = mean_distance / _DISTANCE_FLOOR_DIVISOR
    weights = (from_questioned + floor) ** exponent / (from_known + floor) ** exponents.known
    return weights / weights.sum(axis=1, keepdims=True)


def compute_distance_ratios(
    questioned: np.ndarray,
    known_means: np.ndarray,
    centres: np.ndarray,
    mean_distance: float,
    exponents: WeightExponents = DEFAULT_EXPONENTS,
) -> np.ndarray:
    """(questioned, known) values of V = DT / DF; lower is more similar."""
    from_questioned = compute_squared_distances(questioned, centres)
    combined = [
        np.vecdot(
            compute_centre_weights(from_questioned, from_known, mean_distance, exponents),
            from_questioned,
        )
        for from_known in compute_squared_distances(known_means, centres)
    ]
    return compute_squared_distances(questioned, known_means) / np.column_stack(combined)


def apply_sigmoid(values: np.ndarray, a: np.ndarray | float, b: np.ndarray | float) -> np.ndarray:
    """The paper's g(V) = 1 / (1 + exp(aV + b))."""
    return np.exp(-np.logaddexp(0, a * values + b))


def fit_sigmoid(values: np.ndarray, same: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """a and b of `apply_sigmoid`, by logistic regression with balanced classes."""
    from samehand.calibration.logistic import fit_calibration

    calibration = fit_calibration(-values, np.empty((len(values), 0)), same, weights)
    at_zero, at_one = calibration.compute_log10_lr(
        np.array([0.0, -1.0]), np.empty((2, 0))
    ) * np.log(10)
    return float(at_zero - at_one), float(-at_zero)
