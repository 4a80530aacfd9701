"""Fit the linear rule that `apply_linear_rule` applies."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from samehand.metrics.trials import ScoredTrials, compute_writer_weights
from samehand.scoring.distance_terms import REFERENCE_LEVELS, get_reference_level

L2_PENALTY = 3e-4
QUANTILE_STRIDE = 3
CLIP_QUANTILES = [0.001, 0.999]


def compute_group_weights(trials: ScoredTrials, groups: np.ndarray) -> np.ndarray:
    """Give equal total weight to each group, and to each writer within a group."""
    weights = np.zeros(len(trials))
    names = np.unique(groups)
    for name in names:
        in_group = groups == name
        writers = trials.questioned_writers[in_group], trials.known_writers[in_group]
        weights[in_group] = compute_writer_weights(trials.same[in_group], *writers) / len(names)
    return weights


def fit_rule(
    trials: ScoredTrials, level_count: int = len(REFERENCE_LEVELS), groups: np.ndarray | None = None
) -> np.ndarray:
    """Fit a logistic regression for each reference level.

    `trials.quality_measures` holds the terms, followed by the number of known samples.
    """
    groups = np.zeros(len(trials)) if groups is None else groups
    rule = []
    for level in range(level_count):
        rows = get_reference_level(trials.quality_measures[:, -1], level_count) == level
        level_trials = trials.take(rows)
        terms = level_trials.quality_measures[:, :-1].astype(np.float64)
        model = LogisticRegression(alpha=L2_PENALTY, solver="newton-cholesky")
        model.fit(terms, level_trials.same, compute_group_weights(level_trials, groups[rows]))
        ranges = np.pad(
            np.quantile(terms[::QUANTILE_STRIDE], CLIP_QUANTILES, axis=0), ((0, 0), (0, 1))
        )
        rule.append([np.append(model.coef_, model.intercept_), *ranges])
    return np.array(rule, np.float32)
