"""Within-writer covariance, and the linear maps that whiten it."""

import numpy as np


def compute_group_means(vectors: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each group in sorted order, and each row's index among them."""
    _, index, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    ordered = vectors[np.argsort(index, kind="stable")].astype(np.float64)
    return np.add.reduceat(ordered, np.cumsum(sizes) - sizes) / sizes[:, None], index


def compute_within_scatter(vectors: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, int]:
    """The sum of outer products about each group's mean, and its degrees of freedom."""
    means, index = compute_group_means(vectors, groups)
    deviations = vectors - means[index]
    return deviations.T @ deviations, len(vectors) - len(means)


def regularize_covariance(covariance: np.ndarray, shrinkage: float) -> np.ndarray:
    """`covariance` with `shrinkage` times its mean variance added to the diagonal."""
    return covariance + shrinkage * np.trace(covariance) / len(covariance) * np.eye(len(covariance))


def compute_whitening(covariance: np.ndarray) -> np.ndarray:
    """The matrix that maps rows with `covariance` to identity covariance."""
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def fit_lda_projection(within: np.ndarray, total: np.ndarray, axis_count: int) -> np.ndarray:
    """The `axis_count` whitened axes with the highest ratio of `total` to `within` variance."""
    whitening = compute_whitening(within)
    return whitening @ np.linalg.eigh(whitening.T @ total @ whitening)[1][:, ::-1][:, :axis_count]
