"""Fit and calibrate the `signature` population.

Every trial is scored with a space, keypoint axes and rules fitted without its writers, so all
train and calibration writers can be used for calibration.
"""

from collections.abc import Sequence

import numpy as np

from samehand.calibration.calibrator import fit_calibrator
from samehand.calibration.verbal_scale import IMITATION
from samehand.methods.signature.method import METHOD
from samehand.metrics.folds import FOLD_COUNT
from samehand.population.model import Population
from training.populations import make_population
from training.signatures.axes import fit_keypoint_axes
from training.signatures.data import read_signatures
from training.signatures.overlap import fit_overlap_slopes, score_form_pairs
from training.signatures.trials import (
    apply_rules,
    build_fold_trials,
    concatenate_trials,
    fit_rules,
    fit_space,
)
from training.unit_data import SIGNATURE_SETS, count_set_sizes

DESCRIPTION = "Signatures in Latin letters from the United States and the Netherlands."


def train_population(
    datasets: Sequence[str] = SIGNATURE_SETS, resamples: int = 300
) -> tuple[Population, np.ndarray]:
    """The population, and the keypoint axes that it is meant for."""
    signatures = read_signatures(datasets)
    writers = np.unique(signatures.writers)
    folds = [build_fold_trials(signatures, writers[fold::FOLD_COUNT]) for fold in range(FOLD_COUNT)]
    held_out = [
        apply_rules(trials, fit_rules(concatenate_trials(folds[:fold] + folds[fold + 1 :])))
        for fold, trials in enumerate(folds)
    ]
    calibrators = {
        alternative: fit_calibrator(trials, resamples=resamples)
        for alternative, trials in concatenate_trials(held_out).items()
    }
    statistics = fit_space(signatures, writers) | fit_rules(concatenate_trials(folds))
    axes = fit_keypoint_axes(signatures, writers)
    statistics["overlap_slopes"] = fit_overlap_slopes(
        *score_form_pairs(signatures, axes, statistics), calibrators[IMITATION].bounds
    )
    sizes = count_set_sizes(datasets)
    return make_population(METHOD, statistics, calibrators, description=DESCRIPTION, **sizes), axes
