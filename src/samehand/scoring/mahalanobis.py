"""The word-level test (Zois and Anastassopoulos, equations 1 and 2), for few known samples."""

import numpy as np

# Both were chosen on held-out training writers, and the error is flat around them.
_SPHERE_SAMPLES = 2000
"""The pooled covariance is shrunk toward a sphere that counts as this many samples."""
POOLED_SAMPLES = 20
"""A writer's sample covariance is shrunk toward the pooled one, which counts as this many."""
TRACING_FRACTION = 0.5
"""Below this fraction of the minimum target distance, a word is treated as a tracing."""
_LOG_EPSILON = 1e-9
_THRESHOLD_MARGIN = 1.01
"""Puts the highest candidate threshold above the maximum distance."""


def fit_pooled_whitening(vectors: np.ndarray, writers: np.ndarray) -> np.ndarray:
    """(values, values) matrix after which a writer's repetitions have about unit covariance.

    Each writer who has two samples or more has equal weight.
    """
    _, writer_indices, counts = np.unique(writers, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), vectors.shape[1]))
    np.add.at(sums, writer_indices, vectors)
    degrees_of_freedom = np.maximum(counts - 1, 1)[writer_indices, None]
    deviations = (vectors - (sums / counts[:, None])[writer_indices]) / np.sqrt(degrees_of_freedom)
    pooled = deviations.T @ deviations / max((counts > 1).sum(), 1)
    shrinkage = _SPHERE_SAMPLES / (_SPHERE_SAMPLES + (counts - 1).sum())
    sphere = (np.trace(pooled) / len(pooled) or 1.0) * np.eye(len(pooled))
    return np.linalg.cholesky(np.linalg.inv((1 - shrinkage) * pooled + shrinkage * sphere))


def compute_mahalanobis_distances(
    points: np.ndarray, known: np.ndarray, pooled_samples: float = POOLED_SAMPLES
) -> np.ndarray:
    """(points,) Mahalanobis distances from one writer's (samples, values), all whitened.

    With p = `pooled_samples`, the covariance is (p I + scatter) / (p + samples - 1): the pooled
    one for a single known sample, the writer's own for very many. Woodbury's identity inverts it.
    """
    mean = known.mean(axis=0)
    deviations, offsets = known - mean, points - mean
    projections = offsets @ deviations.T
    gram = deviations @ deviations.T + pooled_samples * np.eye(len(known))
    squares = np.einsum("ij,ij->i", offsets, offsets)
    squares -= np.einsum("ij,ij->i", projections @ np.linalg.inv(gram), projections)
    return np.sqrt(squares.clip(0) * (pooled_samples + len(known) - 1) / pooled_samples)


def compute_cohort_distance(cohort: np.ndarray, pooled_samples: float, known: np.ndarray) -> float:
    """The geometric mean of `compute_mahalanobis_distances` over `cohort`.

    A threshold on distances relative to it is a writer-specific threshold.
    """
    distances = compute_mahalanobis_distances(cohort, known, pooled_samples)
    return float(np.exp(np.log(distances + _LOG_EPSILON).mean()))


def choose_thresholds(
    values: np.ndarray,
    same: np.ndarray,
    weights: np.ndarray,
    tracing_fraction: float = TRACING_FRACTION,
) -> np.ndarray:
    """y1 and y2 from labelled distances. y2 is the word's equal-error threshold."""
    from samehand.metrics.error_measures import compute_error_rates

    false_rejects, false_accepts = compute_error_rates(-values, same, weights)
    descending = np.unique(values)[::-1]
    candidates = np.concatenate(
        [
            descending[:1] * _THRESHOLD_MARGIN,
            (descending[1:] + descending[:-1]) / 2,
            descending[-1:],
        ]
    )
    upper = candidates[np.argmin(np.abs(false_rejects - false_accepts))]
    return np.array([tracing_fraction * min(values[same].min(), upper), upper])


def compute_votes(values: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The local decision u: yes where y1 < y < y2. `thresholds` is (..., 2)."""
    return (thresholds[..., 0] < values) & (values < thresholds[..., 1])
