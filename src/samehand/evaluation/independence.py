"""Excluding the test writers from the population that scores them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from samehand.calibration.calibrator import fit_trial_calibration
from samehand.errors import FileError, Refusal
from samehand.evaluation.cross_validation import compute_held_out_masks, score_calibration_trials
from samehand.evaluation.dataset import LabelledDataset
from samehand.io.manifest import ManifestEntry
from samehand.methods.protocol import Method
from samehand.population.cache import load_bundled_population
from samehand.population.model import Population, compute_file_content_hash
from samehand.runtime.progress import track_progress


@dataclass(frozen=True, eq=False)
class Fold:
    """A mask of test rows, and a population that contains none of their writers."""

    rows: np.ndarray
    population: Population


def find_seen_writers(dataset: LabelledDataset, population: Population) -> list[str]:
    """The writers with a scan among the population's training scans, by content hash."""
    seen = np.isin(dataset.content_hashes, population.seen).any(axis=1)
    return np.unique(dataset.labelled.writers[seen]).tolist()


def refuse_seen_files(entries: Sequence[ManifestEntry], population: Population) -> None:
    """Raise the refusal of `build_independent_folds` before any scan is decoded."""
    seen, writers = set(population.seen.tolist()), set()
    for entry in entries if seen else ():
        with suppress(FileError):
            if entry.writer not in writers and compute_file_content_hash(entry.path) in seen:
                writers.add(entry.writer)
    _refuse_training_writers(sorted(writers))


def _refuse_training_writers(writers: Sequence[str]) -> None:
    if writers:
        raise Refusal("dataset.training_writers", writer_count=len(writers), writers=writers)


def build_independent_folds(
    dataset: LabelledDataset, method: Method, population: Population
) -> list[Fold]:
    """One fold if `population` has no test writer, else refitted folds. Refuses training scans."""
    _refuse_training_writers(find_seen_writers(dataset, population))
    if not population.find_member_writers(dataset.content_hashes):
        return [Fold(np.ones(len(dataset.paths), bool), population)]
    return list(_generate_folds(dataset, method, population))


def _generate_folds(
    dataset: LabelledDataset, method: Method, population: Population
) -> Iterator[Fold]:
    """Refit the statistics and the calibration for each fold. The bounds are unchanged."""
    members, source_inks = population.members, population.source_inks
    assert members is not None and source_inks is not None
    trials = score_calibration_trials(method, members, source_inks.sets)
    bundled = load_bundled_population(method.name)
    labels = np.unique(members.writers)
    masks = compute_held_out_masks(dataset.labelled.writers)
    for rows in track_progress(masks, "Fitting without the writers", len(masks)):
        held_out_writers = list(population.find_member_writers(dataset.content_hashes[rows]))
        statistics = method.fit_statistics(
            members.take(~np.isin(members.writers, held_out_writers))
        )
        is_training_writer = ~np.isin(labels, held_out_writers)
        calibrators = dict(population.calibrators)
        for alternative, calibrator in population.calibrators.items():
            pairs = trials.pairs(alternative)
            pairs = pairs.take(
                is_training_writer[pairs.questioned_writers]
                & is_training_writer[pairs.known_writers]
            )
            prior = bundled.calibrators[alternative].calibration if bundled else None
            is_bundled_calibration = prior and np.array_equal(
                prior.coefficients, calibrator.calibration.coefficients
            )
            if not is_bundled_calibration:
                calibration = fit_trial_calibration(pairs, prior)
                calibrators[alternative] = replace(calibrator, calibration=calibration)
        yield Fold(rows, replace(population, statistics=statistics, calibrators=calibrators))
