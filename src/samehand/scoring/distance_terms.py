"""Logarithms of squared distances, and the learned rule that makes one score of them.

A ratio of distances, as in the negative-samples paper, is a difference of these terms. The rule
learns which ratios matter: to the known samples' variance, and to the negative samples.

`known` always holds the samples' rows consecutively, `counts` of each. Every term broadcasts to
(questioned rows, known samples).
"""

import numpy as np

from samehand.scoring.negatives import compute_squared_distances

REFERENCE_LEVELS = (1, 2, 3, 5, 8, 12)
"""The numbers of known samples that may have separate weights."""
NEAREST_NEGATIVE_COUNT = 5
_LOG_EPSILON = 1e-3


def compute_known_means(known: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.add.reduceat(known, np.cumsum(counts) - counts) / counts[:, None]


def compute_known_terms(
    questioned: np.ndarray, known: np.ndarray, counts: np.ndarray
) -> list[np.ndarray]:
    """Squared distances: questioned to known mean, to nearest known; the known variance."""
    starts, means = np.cumsum(counts) - counts, compute_known_means(known, counts)
    squared_deviations = np.square(known - means.repeat(counts, axis=0)).sum(axis=1)
    return [
        compute_squared_distances(questioned, means),
        np.minimum.reduceat(compute_squared_distances(questioned, known), starts, axis=1),
        np.add.reduceat(squared_deviations, starts) / np.maximum(counts - 1, 1),
    ]


def compute_negative_terms(
    questioned: np.ndarray, known: np.ndarray, counts: np.ndarray, negatives: np.ndarray
) -> list[np.ndarray]:
    """Mean squared distances of the known mean, and the questioned, to the nearest negatives."""
    from_means, from_questioned = (
        np.sort(compute_squared_distances(side, negatives))[:, :NEAREST_NEGATIVE_COUNT].mean(axis=1)
        for side in (compute_known_means(known, counts), questioned)
    )
    return [from_means, from_questioned[:, None]]


def compute_centred_terms(
    questioned: np.ndarray, known: np.ndarray, counts: np.ndarray
) -> list[np.ndarray]:
    """`compute_known_terms`, then `compute_negative_terms` of the population mean, the origin."""
    origin = np.zeros((1, known.shape[1]))
    return compute_known_terms(questioned, known, counts) + compute_negative_terms(
        questioned, known, counts, origin
    )


def stack_log_terms(terms: list[np.ndarray]) -> np.ndarray:
    """(questioned rows, known samples, terms)."""
    return np.stack(np.broadcast_arrays(*(np.log(term + _LOG_EPSILON) for term in terms)), axis=-1)


def get_reference_level(counts: np.ndarray, levels: int = len(REFERENCE_LEVELS)) -> np.ndarray:
    """The index of each count of known samples in the first `levels` of `REFERENCE_LEVELS`."""
    return np.searchsorted(REFERENCE_LEVELS[:levels], counts, side="right") - 1


def apply_linear_rule(terms: np.ndarray, counts: np.ndarray, rule: np.ndarray) -> np.ndarray:
    """About the natural log of a ratio, for (..., terms) that rest on (...) known samples.

    `rule` is (levels, 3, terms + 1): the weights and the offset, then the lowest and the highest
    of each term in training, so that out-of-domain terms are clamped, not extrapolated.
    """
    weights, minima, maxima = np.moveaxis(rule[get_reference_level(counts, len(rule))], -2, 0)
    clamped = terms.clip(minima[..., :-1], maxima[..., :-1])
    return (clamped * weights[..., :-1]).sum(axis=-1) + weights[..., -1]
