"""Fusion of correlated evidence, so that one writer's habit is not counted repeatedly."""

import numpy as np

SENTENCE_CORRELATION = 0.5
"""Between a signature's and a sentence's log ratios; set above the value for names on screens."""
MAX_SENTENCE_LOG10_LR = 2.0
"""A sentence is calibrated on unrelated writers, but a forger may have practised it too."""


def compute_effective_sample_size(count: np.ndarray | float, correlation: float) -> np.ndarray:
    """The count of independent observations equivalent to `count` equicorrelated ones.

    For normal scores, this times their mean log ratio is exactly their joint log ratio.
    """
    return np.asarray(count / (1 + (count - 1) * correlation))


def compute_mean_correlation(scores: np.ndarray, same: np.ndarray) -> float:
    """The correlation among the columns of (pairs, units) scores, within the two classes."""
    correlations = []
    for class_mask in (same, ~same):
        matrix = np.corrcoef(scores[class_mask].T)
        correlations.append(matrix[~np.eye(len(matrix), dtype=bool)].mean())
    return float(np.mean(correlations))


def fuse_with_sentence(signature: np.ndarray | float, sentence: np.ndarray | float) -> np.ndarray:
    """The log10 ratio of a signature and a sentence together, from their own."""
    total = signature + np.minimum(sentence, MAX_SENTENCE_LOG10_LR)
    return total / 2 * compute_effective_sample_size(2, SENTENCE_CORRELATION)
