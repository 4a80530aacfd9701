import numpy as np
import pytest
from scipy.stats import multivariate_normal

from samehand.scoring.correlated_fusion import (
    compute_effective_sample_size,
    compute_mean_correlation,
    fuse_with_sentence,
)


@pytest.mark.parametrize("correlation", [0, 0.15, 0.6])
def test_effective_sample_size_gives_exact_lr_of_correlated_normals(correlation):
    scores = np.random.default_rng(0).normal(size=15)
    covariance = np.full((15, 15), correlation) + (1 - correlation) * np.eye(15)
    same, other = (multivariate_normal(np.full(15, mean), covariance) for mean in (1, -1))
    unit_log_lrs = 2 * scores
    assert unit_log_lrs.mean() * compute_effective_sample_size(15, correlation) == pytest.approx(
        same.logpdf(scores) - other.logpdf(scores)
    )


def test_mean_correlation_excludes_between_class_variance():
    rng = np.random.default_rng(0)
    same = np.arange(8000) % 2 == 0
    scores = rng.normal(size=(8000, 1)) + np.sqrt(3) * rng.normal(size=(8000, 4))
    assert compute_mean_correlation(scores + 50 * same[:, None], same) == pytest.approx(
        0.25, abs=0.02
    )


def test_fuse_with_sentence_discounts_and_caps_sentence_lr():
    assert fuse_with_sentence(1.5, 1.5) == pytest.approx(2)
    assert fuse_with_sentence(-2, 6) == pytest.approx(0)
    assert fuse_with_sentence(1, -4) == pytest.approx(-2)
