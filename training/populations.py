"""A bundled population from a training script's statistics and calibration trials."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from samehand.calibration.calibrator import Calibrator, fit_calibrator
from samehand.calibration.verbal_scale import UNRELATED
from samehand.features.vectors import LabelledFeatures
from samehand.methods.protocol import Method
from samehand.metrics.trials import ScoredTrials
from samehand.population.model import Population, compute_file_content_hash
from samehand.scoring.scores import Statistics


def make_population(
    method: Method,
    statistics: Statistics,
    pairs: Mapping[str, ScoredTrials | Calibrator] | ScoredTrials | Calibrator,
    *,
    sets: Mapping[str, tuple[int, int]],
    seen: Iterable[Path] = (),
    members: LabelledFeatures | None = None,
    measures: np.ndarray | None = None,
    description: str = "",
) -> Population:
    """Build a population from precomputed `statistics` and calibration trials.

    Args:
        pairs: by alternative where the method has several. Their writers must not have gone into
            the network or into the statistics that scored them. A fitted calibrator will do too.
        sets: (writers, documents) by the name of each set that went in.
        seen: every scan of those sets, so that `evaluate` can refuse to test on them.
    """
    trials_by_alternative = pairs if isinstance(pairs, Mapping) else {UNRELATED: pairs}
    calibrators = {}
    for alternative in method.capabilities.alternatives:
        trials = trials_by_alternative[alternative]
        calibrators[alternative] = (
            fit_calibrator(trials) if isinstance(trials, ScoredTrials) else trials
        )
    return Population(
        method.name,
        method.model_version,
        statistics,
        calibrators,
        writers=sum(writers for writers, _ in sets.values()),
        documents=sum(documents for _, documents in sets.values()),
        sets=sets,
        description=description,
        members=members,
        seen=np.unique(np.array([compute_file_content_hash(path) for path in seen], np.uint64)),
        measures=np.zeros((0, 0), np.float32) if measures is None else measures,
    )
