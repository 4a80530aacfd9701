"""Cluster the lines of a page by writer.

Two runs of lines have different writers only if two tests agree. Their distance must exceed the
variance due to the text, which is estimated from each run and so holds in any script; and their
likelihood ratio must be low, which excludes within-writer variation.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from samehand.features.vectors import Features
from samehand.features.writer_model import TEXT_VARIANCE, WRITER_EMBEDDING
from samehand.scoring.cohort import pool_samples
from samehand.scoring.linkage import relabel_by_first_occurrence

type ComputeLrMatrix = Callable[[Features], np.ndarray]
"""From a row for each sample to the square matrix of their log10 ratios."""

MIN_RUN_LETTERS = 45
"""About one full line, or three short ones."""
CHANGE_POINT_CONTRAST = 1.5
"""The penalty per change point: most single-writer pages stay under it at every line."""
_EPSILON = 1e-9


@dataclass(frozen=True)
class SeparationThresholds:
    """The conditions for assigning two runs of lines to different writers.

    Attributes:
        contrast: at least this squared distance, in units of the variance due to the text.
        log10_lr: and at most this ratio.
    """

    contrast: float
    log10_lr: float


def cluster_lines(
    lines: Features, compute_log10_lrs: ComputeLrMatrix, thresholds: SeparationThresholds
) -> np.ndarray:
    """Each line's writer label, numbered from 0 in order of first occurrence.

    The page is over-segmented, and then the closest clusters are merged, adjacent or not, until all
    pairs meet `thresholds`. So the runs of a recurring writer pool their evidence.
    """
    labels = _segment_runs(lines)
    while (cluster_count := labels.max() + 1) > 1:
        pooled = pool_samples([lines.take(labels == label) for label in range(cluster_count)])
        contrasts = compute_contrast_matrix(pooled)
        if contrasts.min() >= thresholds.contrast:
            contrasts[compute_log10_lrs(pooled) <= thresholds.log10_lr] = np.inf
        if np.isinf(contrasts.min()):
            break
        first, second = np.unravel_index(contrasts.argmin(), contrasts.shape)
        labels = relabel_by_first_occurrence(np.where(labels == second, first, labels))
    return labels


def compute_contrast_matrix(rows: Features) -> np.ndarray:
    """(rows, rows); about 1 between two texts of one writer, and infinite on the diagonal."""
    variances = rows.vectors[:, TEXT_VARIANCE] / rows.letter_counts + _EPSILON
    contrasts = _compute_pairwise_squared_distances(rows.vectors[:, WRITER_EMBEDDING]) / (
        variances + variances[:, None]
    )
    np.fill_diagonal(contrasts, np.inf)
    return contrasts


def _compute_pairwise_squared_distances(points: np.ndarray) -> np.ndarray:
    products = points @ points.T
    return products.diagonal() + products.diagonal()[:, None] - 2 * products


def _segment_runs(lines: Features) -> np.ndarray:
    """The penalized least-squares segmentation into runs, by dynamic programming."""
    letter_counts = lines.letter_counts.astype(np.float64)
    cumulative_letters = np.r_[0, letter_counts.cumsum()]
    sums = np.pad(
        lines.vectors[:, WRITER_EMBEDDING] * letter_counts[:, None], ((1, 0), (0, 0))
    ).cumsum(axis=0)
    sizes = cumulative_letters - cumulative_letters[:, None]
    penalty = CHANGE_POINT_CONTRAST * np.average(
        lines.vectors[:, TEXT_VARIANCE], weights=letter_counts + _EPSILON
    )
    gains = _compute_pairwise_squared_distances(sums) / sizes.clip(1) - penalty
    gains[sizes < MIN_RUN_LETTERS] = -np.inf
    best, starts = np.zeros(len(cumulative_letters)), np.zeros(len(cumulative_letters), int)
    for end in range(1, len(cumulative_letters)):
        totals = best[:end] + gains[:end, end]
        starts[end], best[end] = totals.argmax(), totals.max()
    change_points, end = np.zeros(len(lines), int), len(lines)
    while end := starts[end]:
        change_points[end] = 1
    return change_points.cumsum()
