"""Scored target and non-target trials, and the weights that equalize writers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class ScoredTrials:
    """One entry for each trial in every array.

    Attributes:
        scores: NaN where the pair was refused.
        quality_measures: (pairs, c), as the method gave them.
        same: bool. A forgery is not `same`, and has the imitated writer on both sides.
        questioned_writers, known_writers: labels or numbers.
        origins: int. Trials from the same two documents (augmented copies, repeated draws)
            share an id and count once in the bounds. See `encode_document_pairs`.
        letter_counts: the estimated letter count of the smaller side.
    """

    scores: np.ndarray
    quality_measures: np.ndarray
    same: np.ndarray
    questioned_writers: np.ndarray
    known_writers: np.ndarray
    origins: np.ndarray
    letter_counts: np.ndarray

    def __len__(self) -> int:
        return len(self.scores)

    def take(self, rows: np.ndarray) -> Self:
        """The trials at `rows`, an index array or a mask."""
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """All trials. Writer labels and origin ids must be consistent across `parts`."""
        columns = ([getattr(part, column.name) for part in parts] for column in fields(cls))
        return cls(*map(np.concatenate, columns))


def encode_document_pairs(
    questioned_documents: np.ndarray, known_documents: np.ndarray
) -> np.ndarray:
    """An int64 id for each unordered pair of zero-based document indices."""
    first, second = np.asarray(questioned_documents, np.int64), known_documents
    return np.minimum(first, second) << 32 | np.maximum(first, second)


def count_independent_trials(same: np.ndarray, origins: np.ndarray | None) -> tuple[int, int]:
    """The counts of target and non-target trials with distinct `origins`."""
    if origins is None:
        return int(same.sum()), int((~same).sum())
    return len(np.unique(origins[same])), len(np.unique(origins[~same]))


def encode_writers(questioned: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both sides' writer labels as consecutive indices from 0."""
    indices = np.unique(np.concatenate([questioned, known]), return_inverse=True)[1]
    return indices[: len(questioned)], indices[len(questioned) :]


def compute_writer_weights(
    same: np.ndarray, questioned: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """Weights that sum to 1 in each class, and are independent of a writer's trial count.

    A writer's weight is split evenly over their writer pairs, and then over each pair's trials.
    """
    questioned, known = encode_writers(questioned, known)
    weights = np.zeros(len(same))
    for class_mask in (same, ~same):
        if not class_mask.any():
            continue
        writer_pairs = encode_document_pairs(questioned[class_mask], known[class_mask])
        writer_pairs, pair_indices, trial_counts = np.unique(
            writer_pairs, return_inverse=True, return_counts=True
        )
        first, second = writer_pairs >> 32, writer_pairs & 0xFFFFFFFF
        degrees = np.bincount(np.concatenate([first, second]))
        pair_weights = 1 / degrees[first] + 1 / degrees[second]
        weights[class_mask] = (pair_weights / trial_counts)[pair_indices] / pair_weights.sum()
    return weights


def balance_weights(same: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The weights, or equal ones, scaled to sum to 1 in each class."""
    weights = np.ones(len(same)) if weights is None else weights
    return weights / np.where(same, weights[same].sum(), weights[~same].sum())


def resample_writers(
    same: np.ndarray, questioned: np.ndarray, known: np.ndarray, weights: np.ndarray, count: int
) -> Iterator[np.ndarray]:
    """The trial weights in up to `count` seeded bootstrap samples of the writers."""
    questioned, known = encode_writers(questioned, known)
    writer_count = max(questioned.max(), known.max()) + 1
    rng = np.random.default_rng(0)
    for _ in range(count):
        multiplicities = np.bincount(
            rng.integers(writer_count, size=writer_count), minlength=writer_count
        )
        resampled = (
            weights
            * multiplicities[questioned]
            * np.where(questioned == known, 1, multiplicities[known])
        )
        if resampled[same].any() and resampled[~same].any():
            yield resampled


def subsample_trials(
    values: np.ndarray, same: np.ndarray, weights: np.ndarray, max_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of at most `max_count` trials per class, and weights that represent all trials.

    The trials nearest to being errors are all kept. The rest are split into strata of equal weight
    along `values`, and the median trial of each stratum takes its weight.
    """
    rows, row_weights = [], []
    for class_mask, sign in ((same, 1), (~same, -1)):
        order = np.flatnonzero(class_mask)
        order = order[np.argsort(sign * values[order], kind="stable")]
        tail_count = len(order) if len(order) <= max_count else max_count // 2
        rows.append(order[:tail_count])
        row_weights.append(weights[order[:tail_count]])
        if len(remainder := order[tail_count:]):
            cumulative_weights, stratum_count = (
                np.cumsum(weights[remainder]),
                max_count - tail_count,
            )
            medians = np.searchsorted(
                cumulative_weights,
                (np.arange(stratum_count) + 0.5) / stratum_count * cumulative_weights[-1],
            )
            selected, multiplicities = np.unique(medians, return_counts=True)
            rows.append(remainder[selected])
            row_weights.append(multiplicities * cumulative_weights[-1] / stratum_count)
    return np.concatenate(rows), np.concatenate(row_weights)
