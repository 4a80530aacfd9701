import numpy as np
import pytest

from samehand.scoring.distance_terms import (
    apply_linear_rule,
    compute_centred_terms,
    get_reference_level,
)
from samehand.scoring.whitening import compute_within_scatter, fit_lda_projection


def test_centred_terms_match_analytic_values():
    known = np.array([[0.0, 0], [2, 0], [0, 5]])
    to_mean, to_nearest, variance, known_to_origin, questioned_to_origin = compute_centred_terms(
        np.array([[3.0, 4]]), known, np.array([2, 1])
    )
    assert to_mean.tolist() == [[20, 10]]
    assert to_nearest.tolist() == [[17, 10]]
    assert variance.tolist() == [2, 0]
    assert known_to_origin.tolist() == [1, 25]
    assert questioned_to_origin.tolist() == [[25]]


def test_get_reference_level_rounds_down():
    assert get_reference_level(np.array([1, 2, 4, 5, 11, 40])).tolist() == [0, 1, 2, 3, 4, 5]
    assert get_reference_level(np.array([40]), levels=4).tolist() == [3]


def test_apply_linear_rule_clamps_terms():
    rule = np.array([[[2.0, 1], [-1, 0], [3, 0]]])
    terms = np.array([[[0.5]], [[3]], [[90]]])
    assert apply_linear_rule(terms, np.array([7]), rule).ravel().tolist() == [2, 7, 7]


def test_lda_first_axis_maximizes_between_to_within_variance():
    rng = np.random.default_rng(0)
    writers = np.arange(200).repeat(5)
    vectors = rng.normal(size=(200, 2))[writers] * [4, 1] + rng.normal(size=(1000, 2)) * [5, 0.1]
    scatter, degrees_of_freedom = compute_within_scatter(vectors, writers)
    assert degrees_of_freedom == 800
    assert np.diag(scatter / degrees_of_freedom) == pytest.approx([25, 0.01], rel=0.15)
    (axis,) = fit_lda_projection(scatter / degrees_of_freedom, np.cov(vectors.T), 1).T
    assert np.abs(axis) == pytest.approx([0, 10], abs=0.7)
