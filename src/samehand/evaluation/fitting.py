"""Fitting and calibrating a population on a labelled dataset."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from samehand.calibration.calibrator import Calibrator, fit_calibrator
from samehand.calibration.verbal_scale import UNRELATED
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal
from samehand.evaluation.cross_validation import score_calibration_trials
from samehand.evaluation.dataset import LabelledDataset, count_repeating_writers
from samehand.evaluation.trials import Trials, encode_documents
from samehand.features.examiner_measures import measure_handwriting
from samehand.features.vectors import LabelledFeatures
from samehand.methods.parameters import get_parameter_values
from samehand.methods.protocol import Method
from samehand.population.cache import load_bundled_population
from samehand.population.model import Population, SourceInks
from samehand.preprocessing.version import PREPROCESSING_VERSION
from samehand.runtime.progress import track_progress

logger = logging.getLogger(__name__)

MIN_WRITERS = 10
"""With two documents each. Cross-validation then fits to six, the methods' minimum."""
ADVISED_WRITERS = 30
_MIN_IMITATED_WRITERS = 5
_MAX_MEASURED_SAMPLES = 400


class FittedPopulation(NamedTuple):
    """`problems` has one entry for each file that could not be read."""

    population: Population
    warnings: tuple[Diagnostic, ...]
    problems: tuple[Diagnostic, ...]


def check_writer_count(writers: Sequence[str], documents: Sequence[str]) -> int:
    writer_count = count_repeating_writers(writers, documents)
    if writer_count < MIN_WRITERS:
        raise Refusal(
            "population.too_few_writers",
            writer_count=writer_count,
            min_writer_count=MIN_WRITERS,
            advised_writer_count=ADVISED_WRITERS,
        )
    return writer_count


def fit_population(
    dataset: LabelledDataset, method: Method, order: int | None, seed: int = 0
) -> FittedPopulation:
    """Fit statistics and calibrators. The bundled calibration, if any, is the prior."""
    dataset = dataset.take(dataset.usable)
    members = dataset.labelled
    genuine = members.take(~members.forgeries)
    writer_count = check_writer_count(genuine.writers.tolist(), genuine.documents.tolist())
    warnings = list(dataset.warnings)
    if dataset.refusals:
        warnings.append(Diagnostic("population.refused_scans", refusals=dataset.refusals))
    if writer_count < ADVISED_WRITERS:
        warnings.append(
            Diagnostic(
                "population.few_writers",
                writer_count=writer_count,
                advised_writer_count=ADVISED_WRITERS,
            )
        )
    trials = score_calibration_trials(method, members, dataset.sets, seed)
    logger.info("Calibrating %s on %d trials of %d writers", method.name, len(trials), writer_count)
    calibrators, notes = _fit_calibrators(method, trials)
    sets = {
        name: _count_writers_and_documents(members.take(dataset.sets == name))
        for name in dict.fromkeys(dataset.sets)
    }
    population = Population(
        method.name,
        method.model_version,
        method.fit_statistics(members),
        calibrators,
        *_count_writers_and_documents(members),
        sets={str(name): size for name, size in sets.items()},
        preprocessing_version=str(PREPROCESSING_VERSION),
        members=members,
        source_inks=SourceInks(
            dataset.inks.to_packed(),
            np.array([str(Path(path).absolute()) for path in dataset.paths]),
            dataset.texts,
            dataset.sets,
            dataset.content_hashes,
        ),
        measures=_compute_examiner_measures(dataset),
        order=order,
        parameters=get_parameter_values(method),
        notes=notes,
    )
    return FittedPopulation(population, (*warnings, *notes), dataset.problems)


def _count_writers_and_documents(members: LabelledFeatures) -> tuple[int, int]:
    return len(np.unique(members.writers)), int(encode_documents(members).max()) + 1


def _fit_calibrators(
    method: Method, trials: Trials
) -> tuple[dict[str, Calibrator], tuple[Diagnostic, ...]]:
    bundled = load_bundled_population(method.name)
    calibrators, notes = {}, []
    for alternative in method.capabilities.alternatives:
        pairs = trials.pairs(alternative)
        prior = bundled.calibrators[alternative] if bundled else None
        nontarget_writer_count = len(np.unique(pairs.known_writers[~pairs.same]))
        if prior and alternative != UNRELATED and nontarget_writer_count < _MIN_IMITATED_WRITERS:
            calibrators[alternative] = prior
            notes.append(
                Diagnostic("population.few_forgeries", min_writer_count=_MIN_IMITATED_WRITERS)
            )
        else:
            prior_calibration = prior.calibration if prior else None
            calibrators[alternative] = fit_calibrator(pairs, prior=prior_calibration)
    return calibrators, tuple(notes)


def _compute_examiner_measures(dataset: LabelledDataset) -> np.ndarray:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~dataset.labelled.forgeries))
    rows = rows[:_MAX_MEASURED_SAMPLES]
    return np.array(
        [
            measure_handwriting(dataset.inks[row].mask)
            for row in track_progress(rows, "Measuring", len(rows))
        ]
    )
