import numpy as np
import pytest
from llreval.cllr import cross_entropy as oracle

from samehand.metrics.curves import (
    compute_cross_entropy,
    compute_tippett_curve,
    split_by_letter_count,
)


def test_tippett_curve_sums_weight_at_or_above_threshold():
    fractions = compute_tippett_curve(
        np.array([2.0, -1, 0]), np.array([2.0, 1, 1]), np.array([-2, -1, 0, 1, 2, 3])
    )
    assert fractions.tolist() == [1, 1, 0.75, 0.5, 0.5, 0]


@pytest.mark.parametrize("log10_odds", [-2.0, 0.0, 1.0])
def test_cross_entropy_matches_llreval(log10_odds):
    same = np.arange(300) < 100
    log10_lr = np.random.default_rng(0).normal(np.where(same, 1, -1))
    natural, prior = log10_lr * np.log(10), 1 / (1 + 10**-log10_odds)
    actual = compute_cross_entropy(log10_lr, same, np.ones(300), np.array([log10_odds]))
    assert actual[0] == pytest.approx(oracle(natural[same], natural[~same], prior))


def test_split_by_letter_count_partitions_trials_in_order():
    letter_counts, same = np.arange(120.0), np.arange(120) % 2 == 0
    bands = split_by_letter_count(letter_counts, same)
    assert [int((band & same).sum()) for band in bands] == [10] * 6
    assert (
        np.concatenate([letter_counts[band] for band in bands]).tolist() == letter_counts.tolist()
    )


def test_split_by_letter_count_returns_one_band_for_equal_counts():
    assert len(split_by_letter_count(np.ones(120), np.arange(120) % 2 == 0)) == 1
