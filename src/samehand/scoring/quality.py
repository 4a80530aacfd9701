"""The quality measures of a trial, and how far the calibration covers it."""

import numpy as np

from samehand.scoring.cohort import (
    CohortEmbeddings,
    CohortStat,
    broadcast_stat,
    compute_out_of_domain_score,
)
from samehand.scoring.mismatch import compute_calibrated_shares, compute_total_share

# For each probe: where degradation starts; where it is full and the calibration's coverage starts
# to fade; and where that ends. 99% of clean calibration pages stay under the second value.
MEASURE_RANGES = {
    CohortStat.NON_WRITING: (0.2, 0.45, 0.65),
    CohortStat.DAMAGE: (0.22, 0.8, 1.2),
    CohortStat.FLATNESS: (0.4, 0.65, 0.95),
}
UNCALIBRATED_SHARE_RANGE = (0.05, 0.65)
"""Of script pairs without a calibration: where coverage starts to fade, and where it ends."""
_PROBE_HALF_LETTERS = 15
"""The probes are noisy for a few words, and count half at this length."""


def _ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return ((values - low) / (high - low)).clip(0, 1)


def get_measure(samples: CohortEmbeddings, stat: CohortStat) -> np.ndarray:
    letters = samples.terms[:, CohortStat.LETTER_COUNT]
    return samples.terms[:, stat] * letters / (letters + _PROBE_HALF_LETTERS)


def compute_severities(samples: CohortEmbeddings) -> np.ndarray:
    """(samples, `MEASURE_RANGES`): 0 where the calibration covers a measure, 1 where it ends."""
    ranges = MEASURE_RANGES.items()
    return np.column_stack([_ramp(get_measure(samples, s), *ends[1:]) for s, ends in ranges])


def compute_degradation(samples: CohortEmbeddings) -> np.ndarray:
    """(samples,), the worst probe: 0 for clean writing, 1 where the coverage starts to fade."""
    ranges = MEASURE_RANGES.items()
    return np.max([_ramp(get_measure(samples, stat), *ends[:2]) for stat, ends in ranges], axis=0)


def compute_script_coverage(questioned: CohortEmbeddings, known: CohortEmbeddings) -> np.ndarray:
    """(questioned, known), from 1 down to 0 for a pair of scripts that has no calibration."""
    calibrated = sum(compute_calibrated_shares(questioned, known))
    return 1 - _ramp(compute_total_share(questioned, known) - calibrated, *UNCALIBRATED_SHARE_RANGE)


def compute_sample_coverage(questioned: CohortEmbeddings, known: CohortEmbeddings) -> np.ndarray:
    """(questioned, known), from 1 down to 0 where a side's quality is outside the calibration."""
    severities = (compute_severities(side).max(axis=1) for side in (questioned, known))
    return 1 - np.maximum.outer(*severities)


def compute_quality_measures(questioned: CohortEmbeddings, known: CohortEmbeddings) -> np.ndarray:
    """(questioned, known, 9), symmetric in the sides: what the calibrator conditions on."""
    noise = [side**-0.5 for side in broadcast_stat(questioned, known, CohortStat.LETTER_COUNT)]
    degradations = compute_degradation(questioned)[:, None], compute_degradation(known)
    columns = (
        np.maximum(*noise),
        np.minimum(*noise),
        compute_out_of_domain_score(questioned, known),
        compute_total_share(questioned, known),
        np.maximum(*degradations),
        np.minimum(*degradations),
        np.maximum(*broadcast_stat(questioned, known, CohortStat.NUISANCE_FRACTION)),
        np.maximum(*broadcast_stat(questioned, known, CohortStat.POOLED_SHARE)),
        np.sqrt(np.maximum(*broadcast_stat(questioned, known, CohortStat.PAGE_VARIANCE))),
    )
    return np.stack(columns, axis=-1)
