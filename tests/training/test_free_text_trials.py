import numpy as np
import pytest

from training.free_text.trials import carry_over_sessions


def test_carry_over_lowers_only_targets_towards_nontarget_level():
    same = np.eye(4, dtype=bool)
    cosines = np.where(same, 0.9, 0.7)
    shifted = carry_over_sessions(cosines, same, np.array([0.5]), np.random.default_rng(0))
    assert shifted == pytest.approx(np.where(same, 0.8, 0.7))
