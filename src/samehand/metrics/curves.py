"""Validation curves of a likelihood-ratio system (Meuwly, Ramos and Haraksim 2017).

Each takes weighted trials: `same` is the bool target mask, and a refusal has a `log10_lr` of 0.
"""

import numpy as np

from samehand.metrics.trials import balance_weights

# An error rate from fewer target trials than this is dominated by sampling noise.
MIN_BAND_PAIRS = 10


def compute_tippett_curve(
    log10_lr: np.ndarray, weights: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    """The weighted fraction of trials whose `log10_lr` is at least each threshold."""
    order = np.argsort(log10_lr)
    exceedance = np.append(np.cumsum(weights[order][::-1])[::-1], 0) / weights.sum()
    return exceedance[np.searchsorted(log10_lr[order], thresholds)]


def compute_cross_entropy(
    log10_lr: np.ndarray, same: np.ndarray, weights: np.ndarray, log10_prior_odds: np.ndarray
) -> np.ndarray:
    """The empirical cross-entropy in bits at each prior; at even odds it is Cllr."""
    weights = balance_weights(same, weights)
    nonzero = weights > 0
    log10_lr, same, weights = log10_lr[nonzero], same[nonzero], weights[nonzero]
    log10_posterior = np.add.outer(log10_prior_odds, log10_lr)
    costs = np.logaddexp2(0, np.where(same, -log10_posterior, log10_posterior) * np.log2(10))
    prior = 1 / (1 + 10.0 ** -log10_prior_odds[:, None])
    return (np.where(same, prior, 1 - prior) * costs) @ weights


def split_by_letter_count(
    letter_counts: np.ndarray, same: np.ndarray, max_bands: int = 6
) -> list[np.ndarray]:
    """Masks of up to `max_bands` letter-count bands, with about equal counts of target trials."""
    if not same.any():
        return []
    band_count = int(np.clip(same.sum() // MIN_BAND_PAIRS, 1, max_bands))
    edges = np.quantile(letter_counts[same], np.arange(1, band_count) / band_count, method="lower")
    band_indices = np.searchsorted(np.unique(edges), letter_counts)
    bands = (band_indices == band for band in np.unique(band_indices))
    return [band for band in bands if same[band].any() and not same[band].all()]
