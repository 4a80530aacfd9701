import numpy as np
import pytest

from samehand.calibration.bounds import compute_elub


@pytest.mark.parametrize(
    ("seed", "same_pairs", "different_pairs", "separation", "expected"),
    [
        (0, 100, 1000, 3, (-1.76, 2.51)),
        (1, 50, 50, 5, (-1.69, 1.68)),
        (2, 400, 4000, 2, (-1.78, 2.12)),
        (3, 1000, 300, 4, (-2.78, 2.35)),
    ],
)
def test_compute_elub_matches_lir(seed, same_pairs, different_pairs, separation, expected):
    """The expected values are what `compute_elub` of lir 1.3.1 gives for the same ratios."""
    same = np.arange(same_pairs + different_pairs) < same_pairs
    scores = np.random.default_rng(seed).normal(np.where(same, 0.5, -0.5) * separation)
    assert compute_elub(scores * separation / np.log(10), same) == pytest.approx(expected)


def test_compute_elub_is_zero_for_inverted_ratios():
    same = np.arange(200) < 100
    assert compute_elub(np.where(same, -3.0, 3.0), same) == (0, 0)
