import numpy as np
import pytest
from scipy.spatial.distance import cdist

from samehand.scoring.mahalanobis import (
    choose_thresholds,
    compute_cohort_distance,
    compute_mahalanobis_distances,
    compute_votes,
    fit_pooled_whitening,
)


@pytest.mark.parametrize("samples", [1, 2, 5, 40])
def test_mahalanobis_distance_uses_regularized_covariance(samples):
    rng = np.random.default_rng(samples)
    known, points = rng.normal(size=(samples, 12)) * np.arange(1, 13), rng.normal(size=(7, 12))
    deviations = known - known.mean(axis=0)
    covariance = (20 * np.eye(12) + deviations.T @ deviations) / (20 + samples - 1)
    expected = cdist(points, [known.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(covariance))
    assert compute_mahalanobis_distances(points, known) == pytest.approx(expected[:, 0])


def test_pooled_whitening_ignores_between_writer_variance():
    rng = np.random.default_rng(0)
    writers = np.repeat(np.arange(100), 1000)
    within = rng.normal(size=(len(writers), 2)) @ [[1, 0.5], [0, 1]]
    whitening = fit_pooled_whitening(within + 50 * writers[:, None], writers)
    assert np.cov((within @ whitening).T) == pytest.approx(np.eye(2), abs=0.03)


def test_pooled_whitening_is_well_conditioned_for_few_samples():
    vectors = np.random.default_rng(0).normal(size=(5, 200))
    whitening = fit_pooled_whitening(vectors, np.array([0, 0, 1, 1, 2]))
    assert np.linalg.cond(whitening) < 1.1


def test_cohort_distance_is_geometric_mean():
    known, cohort = np.zeros((1, 1)), np.array([[2.0], [8.0]])
    assert compute_cohort_distance(cohort, 20, known) == pytest.approx(4)


def test_thresholds_equalize_errors_and_reject_tracings():
    values = np.array([0.4, 0.5, 0.6, 0.9, 0.7, 1.0, 1.1, 1.2])
    thresholds = choose_thresholds(values, np.arange(8) < 4, np.ones(8))
    assert thresholds == pytest.approx([0.2, 0.8])
    votes = compute_votes(np.array([0.1, 0.3, 0.79, 0.81]), thresholds)
    assert votes.tolist() == [False, True, True, False]
