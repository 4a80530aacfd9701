import numpy as np
import pytest

from samehand.scoring.joint_distributions import (
    count_set_bits,
    fit_maximum_entropy,
    make_equal_coefficients,
)
from samehand.scoring.vote_fusion import (
    MAXIMUM_ENTROPY,
    SERIES,
    Hypothesis,
    estimate_hypothesis,
    fuse_hypotheses,
)


def make_hypothesis(rate, correlation, words=5):
    rates, coefficients = np.full(words, rate), make_equal_coefficients(words, correlation)
    return Hypothesis(fit_maximum_entropy(rates, coefficients, 2), rates, coefficients)


def test_first_order_fusion_multiplies_ratios():
    fusion = fuse_hypotheses(make_hypothesis(0.9, 0.2), make_hypothesis(0.1, 0.2), order=1)
    assert fusion.log10_t == pytest.approx((2 * count_set_bits(5) - 5) * np.log10(9))


@pytest.mark.parametrize(
    ("rate", "correlation", "law"),
    [(0.1, 0.1, SERIES), (0.1, 0.299, MAXIMUM_ENTROPY), (0.05, 0.3, MAXIMUM_ENTROPY)],
)
def test_statistic_increases_with_agreeing_word_count(rate, correlation, law):
    fusion = fuse_hypotheses(
        make_hypothesis(1 - rate, correlation), make_hypothesis(rate, correlation), order=2
    )
    assert fusion.law == law
    assert (np.diff(fusion.log10_t[[0, 1, 3, 7, 15, 31]]) > 0).all()


@pytest.mark.parametrize("order", [2, 3, 8])
def test_error_free_votes_give_finite_ratio(order):
    votes = np.ones((40, 8), bool)
    fusion = fuse_hypotheses(
        estimate_hypothesis(votes, np.ones(40)), estimate_hypothesis(~votes, np.ones(40)), order
    )
    assert np.isfinite(fusion.log10_t).all()
    assert fusion.log10_t[0] < 0 < fusion.log10_t[-1]


def test_curve_false_accepts_are_at_least_measured_rates():
    impostor = make_hypothesis(0.1, 0.2)
    fusion = fuse_hypotheses(make_hypothesis(0.9, 0.2), impostor, order=1)
    assert fusion.nontarget_distribution[-1] == pytest.approx(1e-5)
    assert fusion.compute_curve(10**9).false_accepts[0] == pytest.approx(
        impostor.observed[-1], rel=1e-4
    )
    assert fusion.compute_curve(writer_pairs=19).false_accepts[0] > 1 / 20


def test_get_correlation_matrix_returns_pairwise_coefficients():
    assert make_hypothesis(0.1, 0.2, 3).get_correlation_matrix() == pytest.approx(
        0.2 + 0.8 * np.eye(3)
    )
