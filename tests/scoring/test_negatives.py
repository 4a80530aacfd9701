import numpy as np
import pytest
from scipy.spatial.distance import cdist

from samehand.scoring.negatives import (
    apply_sigmoid,
    cluster_negatives,
    compute_centre_weights,
    compute_distance_ratios,
    compute_squared_distances,
    fit_sigmoid,
)


def test_distance_ratio_equals_dt_over_df():
    # Both centres are as far from the known mean, and from the questioned sample: DF = 25.
    centres = np.array([[0.0, 4.0], [0.0, -4.0]])
    values = compute_distance_ratios(np.array([[3.0, 0]]), np.array([[1.0, 0]]), centres, 17)
    assert values.item() == pytest.approx(4 / 25)


def test_centre_weights_are_normalized_and_decrease_with_known_distance():
    weights = compute_centre_weights(np.ones((1, 3)), np.array([0.0, 1.0, 2.0]), mean_distance=1)[0]
    assert weights.sum() == pytest.approx(1)
    assert weights[0] > weights[1] > weights[2] > 0


def test_weighted_distance_does_not_reduce_to_centroid_distance():
    rng = np.random.default_rng(0)
    centres, points, known = (rng.normal(size=(rows, 6)) for rows in (40, 30, 1))
    to_mean = cdist(points, [centres.mean(axis=0)], "sqeuclidean")[:, 0]
    assert np.ptp(compute_squared_distances(points, centres).mean(axis=1) - to_mean) < 1e-9
    ratios = compute_distance_ratios(points, known, centres, mean_distance=12)
    combined = cdist(points, known, "sqeuclidean") / ratios
    assert np.ptp(combined[:, 0] - to_mean) > 1


def test_distance_ratio_is_lower_for_rare_writing():
    centres = np.random.default_rng(0).normal(size=(40, 6))
    known = np.array([np.zeros(6), np.full(6, 2.0)])
    common, rare = compute_distance_ratios(known + 0.3, known, centres, mean_distance=12).diagonal()
    assert rare < common / 2


@pytest.mark.parametrize(("samples", "centres"), [(12, 12), (300, 40)])
def test_cluster_negatives_returns_at_most_40_centres(samples, centres):
    vectors = np.random.default_rng(0).normal(size=(samples, 5))
    assert cluster_negatives(vectors, np.ones(samples)).shape == (centres, 5)


def test_apply_sigmoid_matches_paper_value():
    assert apply_sigmoid(np.array(1.0), 0.7734, -0.06889) == pytest.approx(0.33081, abs=1e-5)


def test_fit_sigmoid_recovers_gaussian_parameters():
    same = np.arange(60_000) < 20_000
    values = np.random.default_rng(0).normal(np.where(same, 0.5, 1.5), 0.5)
    assert fit_sigmoid(values, same, np.ones(len(same))) == pytest.approx((4, -4), 0.03)
