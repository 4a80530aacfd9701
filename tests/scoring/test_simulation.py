import numpy as np
import pytest

import samehand
from samehand.errors import UsageError
from samehand.scoring.vote_fusion import MAXIMUM_ENTROPY, SERIES

TRIALS = 200_000


def is_within_sampling_error(simulated, exact):
    return abs(simulated - exact) < 4 * np.sqrt(exact * (1 - exact) / TRIALS)


@pytest.mark.parametrize(
    ("rate", "exact"), [(0.1, [0.0086, 0.0280, 0.0474, 0.0669]), (0.05, [0.0012, 0.00725, 0.0133])]
)
def test_simulate_matches_paper_table_2(rate, exact):
    simulation = samehand.simulate(
        5, word_false_accept=rate, word_detection=1 - rate, trials=TRIALS
    )
    rows = [row for row in simulation.sentences if row.law == SERIES]
    for row, value in zip(rows, exact, strict=True):
        assert (row.false_accept, row.miss) == pytest.approx((value, value), abs=5e-5)
        assert is_within_sampling_error(row.simulated_false_accept, value)
        assert is_within_sampling_error(row.simulated_miss, value)


def test_simulate_skips_negative_series():
    (row,) = samehand.simulate(
        5, 0.3, word_false_accept=0.05, word_detection=0.95, trials=TRIALS
    ).sentences
    assert row.law == MAXIMUM_ENTROPY
    assert row.false_accept == pytest.approx(0.0234, abs=5e-5)
    assert is_within_sampling_error(row.simulated_false_accept, row.false_accept)


def test_randomized_rule_attains_rate_and_miss_falls_with_word_count():
    rows = samehand.simulate([1, 3, 5, 7, 9], 0.3, false_accept=0.05, trials=TRIALS).sentences
    for row in rows:
        assert row.false_accept == pytest.approx(0.05)
        assert is_within_sampling_error(row.simulated_false_accept, 0.05)
        assert is_within_sampling_error(row.simulated_miss, row.miss)
    assert (rows[0].threshold, rows[0].constant, rows[0].miss) == pytest.approx((1, 0.5, 0.55))
    misses = [row.miss for row in rows if row.law == MAXIMUM_ENTROPY]
    assert misses == sorted(misses, reverse=True)


def test_majority_vote_accepts_tie_with_probability_half():
    (row,) = samehand.simulate(2, 0.0).sentences
    assert (row.threshold, row.constant, row.false_accept) == pytest.approx((1, 0.5, 0.1))


def test_find_min_word_counts_uses_worse_distribution():
    simulation = samehand.simulate(range(1, 12), [0.0, 0.1, 0.3], trials=1)
    assert simulation.find_min_word_counts(0.02) == {0.0: 5, 0.1: 9, 0.3: None}


def test_simulate_is_deterministic_per_seed():
    assert samehand.simulate(seed=3) == samehand.simulate(seed=3) != samehand.simulate(seed=4)


@pytest.mark.parametrize(
    "options",
    [
        {"words": 17},
        {"words": 2.5},
        {"correlation": -0.1},
        {"correlation": float("nan")},
        {"word_detection": 90},
        {"word_false_accept": 0.95},
        {"false_accept": 0},
        {"trials": 0},
        {"seed": -1},
    ],
)
def test_simulate_error_names_invalid_option(options):
    with pytest.raises(UsageError, match=f"`{next(iter(options))}`") as caught:
        samehand.simulate(**options)
    assert caught.value.code.startswith(("simulation.", "rate."))
