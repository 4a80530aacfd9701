"""The validation trials whose letter count is comparable to a case's."""

from dataclasses import replace

import numpy as np

from samehand.calibration.validation import Validation
from samehand.metrics.trials import balance_weights

# With fewer trials than this in either class, a curve is dominated by noise.
MIN_TRIALS = 40
# Maximum ratios of letter counts that count as comparable, in order of preference.
BAND_FACTORS = (1.5, 2, 3, 5, 10, np.inf)


def select_comparable_trials(validation: Validation, letter_count: float) -> Validation:
    """The narrowest band around `letter_count` with enough trials. `figures` are unchanged."""
    letter_counts = np.maximum(validation.letter_counts, 1)
    distance = np.abs(
        np.log(letter_counts / np.clip(letter_count, letter_counts.min(), letter_counts.max()))
    )
    for factor in BAND_FACTORS:
        in_band = distance <= np.log(factor)
        same = validation.same[in_band]
        if min(same.sum(), (~same).sum()) >= MIN_TRIALS:
            break
    return replace(
        validation,
        scores=validation.scores[in_band],
        unbounded=validation.unbounded[in_band],
        same=same,
        weights=balance_weights(same, validation.weights[in_band]),
        letter_counts=validation.letter_counts[in_band],
    )
