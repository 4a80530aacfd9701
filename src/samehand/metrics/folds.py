"""Folds of writers for cross-validation."""

import numpy as np

FOLD_COUNT = 5


def partition_writers(
    writer_order: np.ndarray, fold_count: int = FOLD_COUNT, *, contiguous: bool = False
) -> np.ndarray:
    """The fold of each writer index. Fold sizes differ by at most 1.

    Args:
        writer_order: a permutation of the writer indices, which are assigned round-robin.
        contiguous: assign consecutive runs of `writer_order` instead.
    """
    folds = np.arange(len(writer_order)) % fold_count
    return (np.sort(folds) if contiguous else folds)[np.argsort(writer_order)]


def assign_writer_folds(writers: np.ndarray) -> np.ndarray:
    """The fold of each row's writer, with the writers in sorted order."""
    labels, writer_indices = np.unique(writers, return_inverse=True)
    return partition_writers(np.arange(len(labels)))[writer_indices]
