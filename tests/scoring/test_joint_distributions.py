from itertools import combinations, product

import numpy as np
import pytest
from scipy.optimize import minimize

from samehand.scoring.joint_distributions import (
    compute_bahadur_expansion,
    compute_correlation_coefficients,
    compute_correlation_index,
    compute_marginal_rates,
    count_set_bits,
    enumerate_vote_patterns,
    estimate_joint_distribution,
    fit_maximum_entropy,
    make_equal_coefficients,
)


def enumerate_expansion(rates, get_coefficient, order):
    """Equation 5 written out term by term, for each pattern in the tables' order."""
    words, distribution = len(rates), []
    for pattern in product((0, 1), repeat=words):
        votes = np.array(pattern[::-1])
        z = (votes - rates) / np.sqrt(rates * (1 - rates))
        terms = [
            get_coefficient(subset) * z[list(subset)].prod()
            for size in range(2, order + 1)
            for subset in combinations(range(words), size)
        ]
        distribution.append((rates**votes * (1 - rates) ** (1 - votes)).prod() * (1 + sum(terms)))
    return np.array(distribution)


def compute_series(rate, correlation, words=5):
    coefficients = make_equal_coefficients(words, correlation)
    return compute_bahadur_expansion(np.full(words, rate), coefficients, 2)


def compute_majority_probability(distribution):
    return distribution[count_set_bits(5) >= 3].sum()


@pytest.mark.parametrize(
    ("rate", "correlation", "exact"),
    [
        (0.1, 0.0, 0.00856),
        (0.1, 0.1, 0.028),
        (0.1, 0.2, 0.04744),
        (0.1, 0.3, 0.06688),
        (0.05, 0.0, 0.001158125),
        (0.05, 0.1, 0.00725),
        (0.05, 0.2, 0.013341875),
        (0.05, 0.3, 0.01943375),
    ],
)
def test_bahadur_expansion_matches_paper_table_2(rate, correlation, exact):
    enumerated = enumerate_expansion(np.full(5, rate), lambda _: correlation, 2)
    assert compute_majority_probability(enumerated) == pytest.approx(exact, abs=1e-12)
    assert compute_series(rate, correlation) == pytest.approx(enumerated, abs=1e-12)
    assert compute_majority_probability(compute_series(1 - rate, correlation)) == pytest.approx(
        1 - exact, abs=1e-12
    )


@pytest.mark.parametrize(("correlation", "printed"), [(0.1, 0.0060), (0.2, 0.0109), (0.3, 0.0158)])
def test_paper_second_column_matches_at_four_fifths_correlation(correlation, printed):
    assert (
        round(compute_majority_probability(compute_series(0.05, 0.8 * correlation)), 4) == printed
    )


def test_second_order_expansion_can_be_negative():
    distribution = compute_series(0.05, 0.3)
    assert distribution[distribution < 0].sum() == pytest.approx(-0.021434375)
    assert set(count_set_bits(5)[distribution < 0]) == {1}


def test_bahadur_expansion_preserves_exact_zero():
    assert compute_series(0.1, 0.3).min() == 0


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_bahadur_expansion_matches_enumeration_at_every_order(order):
    distribution = np.random.default_rng(order).dirichlet(np.ones(16))
    votes = enumerate_vote_patterns(4)
    rates = distribution @ votes
    z = (votes - rates) / np.sqrt(rates * (1 - rates))
    expected = enumerate_expansion(
        rates, lambda subset: distribution @ z[:, subset].prod(axis=1), order
    )
    actual = compute_bahadur_expansion(rates, compute_correlation_coefficients(distribution), order)
    assert actual == pytest.approx(expected)
    assert np.allclose(actual, distribution) == (order == 4)


def test_coefficients_equal_pearson_correlations():
    rng = np.random.default_rng(0)
    votes = rng.normal(size=(500, 1)) + rng.normal(size=(500, 3)) > [0, 0.5, 1]
    distribution = estimate_joint_distribution(votes, np.ones(500), smoothing=0)
    coefficients, pearson = compute_correlation_coefficients(distribution), np.corrcoef(votes.T)
    assert compute_marginal_rates(distribution) == pytest.approx(votes.mean(axis=0))
    assert coefficients[[0b011, 0b101, 0b110]] == pytest.approx(pearson[np.triu_indices(3, 1)])
    assert compute_correlation_index(coefficients) == pytest.approx((pearson.sum() - 3) / 6)


@pytest.mark.parametrize(
    ("words", "rate", "correlation"), [(5, 0.05, 0.3), (12, 0.1, 0.3), (6, 0.999, 0.95)]
)
def test_maximum_entropy_is_positive_and_matches_moments(words, rate, correlation):
    assert compute_series(rate, correlation, words).min() < 0
    coefficients = make_equal_coefficients(words, correlation)
    distribution = fit_maximum_entropy(np.full(words, rate), coefficients, 2)
    assert distribution.min() > 0
    assert distribution.sum() == pytest.approx(1)
    assert compute_marginal_rates(distribution) == pytest.approx(rate)
    assert compute_correlation_index(
        compute_correlation_coefficients(distribution)
    ) == pytest.approx(correlation)


def test_maximum_entropy_matches_scipy_optimizer():
    rates, votes = np.array([0.2, 0.3, 0.5]), enumerate_vote_patterns(3)
    z = (votes - rates) / np.sqrt(rates * (1 - rates))
    moments = np.column_stack([np.ones(8), votes, (z * np.roll(z, 1, axis=1)).mean(axis=1)])
    optimum = minimize(
        lambda distribution: distribution @ np.log(distribution),
        np.full(8, 1 / 8),
        bounds=[(1e-9, 1)] * 8,
        constraints={
            "type": "eq",
            "fun": lambda distribution: distribution @ moments - [1, *rates, 0.25],
        },
        tol=1e-13,
    )
    actual = fit_maximum_entropy(rates, make_equal_coefficients(3, 0.25), 2)
    assert actual == pytest.approx(optimum.x, abs=1e-5)


def test_maximum_entropy_rejects_infeasible_correlation():
    with pytest.raises(ValueError, match="no distribution"):
        fit_maximum_entropy(np.full(5, 0.1), make_equal_coefficients(5, -0.5), 2)


def test_smoothing_gives_unobserved_patterns_positive_probability():
    distribution = estimate_joint_distribution(np.ones((9, 2), bool), np.ones(9), smoothing=0.3)
    assert distribution == pytest.approx([0.1, 0.05, 0.05, 0.8])
