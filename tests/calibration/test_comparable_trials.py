from types import SimpleNamespace

import numpy as np
import pytest

from samehand.calibration.comparable_trials import (
    select_comparable_trials,
)
from samehand.calibration.validation import Validation


def make_validation(letter_counts, log10_lr=0.0):
    same = np.arange(len(letter_counts)) % 2 == 0
    ratios = np.resize(log10_lr, len(letter_counts))
    metrics = SimpleNamespace(bounds=(-2.0, 2.0))
    return Validation(
        ratios, ratios, same, np.ones(len(letter_counts)), np.array(letter_counts), metrics
    )


@pytest.mark.parametrize(
    ("letter_count", "expected"), [(12, {10}), (1, {10}), (5000, {400}), (100, {100, 400})]
)
def test_select_comparable_trials_widens_band_to_minimum_count(letter_count, expected):
    trials = select_comparable_trials(
        make_validation([10] * 100 + [100] * 10 + [400] * 100), letter_count
    )
    assert set(trials.letter_counts) == expected
    assert trials.weights[trials.same].sum() == pytest.approx(1)
