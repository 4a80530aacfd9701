import numpy as np
import pytest

from samehand.metrics.folds import assign_writer_folds, partition_writers


def test_partition_writers_assigns_round_robin_in_given_order():
    assert partition_writers(np.array([3, 0, 4, 1, 2]), 3).tolist() == [1, 0, 1, 0, 2]


@pytest.mark.parametrize("writer_count", [6, 7, 8])
def test_partition_writers_contiguous_matches_array_split(writer_count):
    order = np.random.default_rng(0).permutation(writer_count)
    folds = partition_writers(order, 3, contiguous=True)
    for fold, expected in enumerate(np.array_split(order, 3)):
        assert np.flatnonzero(folds == fold).tolist() == sorted(expected)


def test_assign_writer_folds_keeps_rows_of_writer_together():
    assert assign_writer_folds(np.array(list("fabcdeaf"))).tolist() == [0, 0, 1, 2, 3, 4, 0, 0]
