"""Cross-validation by writer inside a population, from which the paper methods set constants."""

from collections.abc import Iterator

import numpy as np

from samehand.errors import Refusal, UsageError
from samehand.features.vectors import LabelledFeatures
from samehand.methods.units.draws import Draw, draw_trials
from samehand.metrics.folds import partition_writers

REFERENCE_LEVELS = (1, 2, 3, 5, 9)
"""The numbers of known samples for which constants are kept."""
MIN_WRITERS = 4
"""For one unit: two folds of two. A calibration holds up to half of its writers out besides."""

_MAX_FOLDS = 3
_MAX_GROUP_WRITERS = 24
"""Held-out writers are paired within groups, so that trials grow linearly with writers."""


def select_usable_units(
    population: LabelledFeatures, method: str
) -> tuple[LabelledFeatures, list[str]]:
    """The genuine rows of the units that enough writers wrote in two documents, and those units."""
    population = population.take(~population.forgeries.astype(bool))
    documents: dict[str, dict[str, set[str]]] = {}
    for unit, writer, document in zip(
        population.features.units.tolist(),
        population.writers.tolist(),
        population.documents.tolist(),
        strict=True,
    ):
        documents.setdefault(unit, {}).setdefault(writer, set()).add(document)
    units = sorted(
        unit
        for unit, writers in documents.items()
        if sum(len(writer_documents) > 1 for writer_documents in writers.values()) >= MIN_WRITERS
    )
    if not units:
        raise build_too_few_writers_refusal(method)
    return population.take(np.isin(population.features.units, units)), units


def build_too_few_writers_refusal(method: str) -> Refusal:
    return Refusal("calibration.too_few_unit_writers", method=method)


def generate_fold_draws(
    population: LabelledFeatures, seed: int = 0
) -> Iterator[tuple[LabelledFeatures, list[tuple[int, Draw]]]]:
    """For each fold, the training rows, and held-out draws with their reference levels."""
    writers = np.unique(population.writers)
    order = np.random.default_rng(seed).permutation(len(writers))
    fold_count = min(_MAX_FOLDS, len(writers) // 2)
    folds = partition_writers(order, fold_count, contiguous=True)
    for fold in range(fold_count):
        held_out = writers[order[folds[order] == fold]]
        draws = []
        for group in np.array_split(held_out, -(-len(held_out) // _MAX_GROUP_WRITERS)):
            members = population.take(np.isin(population.writers, group))
            for level in REFERENCE_LEVELS:
                try:
                    (draw,) = draw_trials(members, references=level, repeats=1, seed=seed)
                except UsageError:  # These writers have too few samples for this level.
                    break
                draws.append((level, draw))
        yield population.take(~np.isin(population.writers, held_out)), draws


def get_level_index(levels: np.ndarray, references: np.ndarray) -> np.ndarray:
    """The index of the highest of the ascending `levels` that each of `references` reaches."""
    return (np.searchsorted(levels, references, side="right") - 1).clip(0)
