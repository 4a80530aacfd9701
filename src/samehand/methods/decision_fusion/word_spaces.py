"""The space in which each word's distance is measured: its own, or one pooled over words."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from samehand.features.vectors import Features, LabelledFeatures
from samehand.methods.units.pairing import group_rows_by_unit, iterate_shared_units
from samehand.scoring.mahalanobis import (
    POOLED_SAMPLES,
    compute_cohort_distance,
    compute_mahalanobis_distances,
    fit_pooled_whitening,
)
from samehand.scoring.scores import Statistics
from samehand.scoring.whitening import compute_group_means

MAX_POOLED_WORDS = 12
MIN_POOLED_LETTERS = 2
_MAX_COHORT_SAMPLES = 200
"""Cohort samples stored per word, which normalize the distance from a known writer."""


@dataclass(frozen=True, eq=False)
class WordSpace:
    """`estimate_scale` gives other writers' typical distance from whitened known samples."""

    whitening: np.ndarray
    estimate_scale: Callable[[np.ndarray], float]
    pooled_samples: float = POOLED_SAMPLES


def fit_discriminant_whitening(
    vectors: np.ndarray, writers: np.ndarray, units: np.ndarray, axis_count: int | None
) -> np.ndarray:
    """The within-writer whitening, on the `axis_count` axes where writers differ most."""
    whitening = fit_pooled_whitening(vectors, np.strings.add(writers, "|" + units))
    if axis_count is None:
        return whitening
    means, indices = compute_group_means(vectors, units)
    deviations = (vectors - means[indices]) @ whitening
    return whitening @ np.linalg.eigh(deviations.T @ deviations)[1][:, -axis_count:]


def fit_word_spaces(population: LabelledFeatures, axis_count: int | None) -> dict[str, np.ndarray]:
    """The statistics from which `get_word_spaces` makes each word's own space."""
    by_unit, whitenings, cohorts = group_rows_by_unit(population.features), [], []
    for rows in by_unit.values():
        features, writers = population.features.take(rows), population.writers[rows]
        whitening = fit_discriminant_whitening(
            features.vectors, writers, features.units, axis_count
        )
        # Take equally many samples per writer, then subsample evenly to the maximum.
        _, writer_indices, counts = np.unique(writers, return_inverse=True, return_counts=True)
        offsets = np.arange(max(1, _MAX_COHORT_SAMPLES // len(counts)))
        indices = (np.cumsum(counts) - counts)[:, None] + offsets % counts[:, None]
        cohort_rows = np.argsort(writer_indices, kind="stable")[indices.ravel()]
        cohort_rows = cohort_rows[:: -(-len(cohort_rows) // _MAX_COHORT_SAMPLES)]
        whitenings.append(whitening)
        cohorts.append(features.vectors[cohort_rows] @ whitening)
    return {
        "units": np.array(list(by_unit)),
        "whitenings": np.array(whitenings, np.float32),
        "others": np.concatenate(cohorts).astype(np.float16),
        "other_counts": np.array([len(cohort) for cohort in cohorts]),
    }


def get_word_spaces(statistics: Statistics) -> dict[str, WordSpace]:
    pooled_samples = float(statistics.get("pooled_samples", POOLED_SAMPLES))
    cohorts = np.split(statistics["others"].astype(float), np.cumsum(statistics["other_counts"]))
    return {
        unit: WordSpace(
            whitening, partial(compute_cohort_distance, cohort, pooled_samples), pooled_samples
        )
        for unit, whitening, cohort in zip(
            statistics["units"].tolist(), statistics["whitenings"], cohorts, strict=False
        )
    }


def is_poolable(unit: str) -> bool:
    """Whether `unit` is like the words behind the pooled statistics: Latin letters, or a number."""
    names = [unicodedata.name(letter, "") for letter in unit if letter.isalnum()]
    return len(names) >= MIN_POOLED_LETTERS and all(n.startswith(("LATIN", "DIGIT")) for n in names)


def compute_scale_predictors(unit: str, known: np.ndarray) -> np.ndarray:
    """What the log of other writers' distance is regressed on, where there is no cohort."""
    mean = known.mean(axis=0)
    return np.r_[mean, np.log(mean @ mean), 1 / len(unit), 1 / len(known), len(known) ** -0.5, 1]


def get_pooled_spaces(statistics: Statistics, units: Iterable[str]) -> dict[str, WordSpace]:
    """A space for each of `units` that the pooled statistics, if there are any, apply to."""

    def estimate_scale(unit: str, known: np.ndarray) -> float:
        return float(np.exp(compute_scale_predictors(unit, known) @ statistics["pooled_scale"]))

    return {
        unit: WordSpace(statistics["pooled_whitening"], partial(estimate_scale, unit))
        for unit in units
        if "pooled_whitening" in statistics and is_poolable(unit)
    }


def compute_word_distances(
    questioned: Sequence[Features], known: Sequence[Features], spaces: Mapping[str, WordSpace]
) -> tuple[np.ndarray, np.ndarray]:
    """Relative distances (questioned, known, spaces), and known sample counts (known, spaces).

    A distance is NaN where a side lacks the word. A word that the questioned writing repeats
    has the mean of its distances, and so still casts one vote.
    """
    values = np.full((len(questioned), len(known), len(spaces)), np.nan, np.float32)
    references = np.zeros((len(known), len(spaces)), int)
    for unit, questioned_stack, known_stack, cells in iterate_shared_units(
        questioned, known, spaces
    ):
        space, word = spaces[unit], list(spaces).index(unit)
        whitening = space.whitening.astype(np.float64)
        points = questioned_stack.vectors @ whitening
        distances = [
            compute_mahalanobis_distances(points, samples, space.pooled_samples)
            / space.estimate_scale(samples)
            for samples in known_stack.split_by_sample(known_stack.vectors @ whitening)
        ]
        values[:, :, word][cells] = questioned_stack.average_by_sample(np.column_stack(distances))
        references[known_stack.samples, word] = known_stack.counts
    return values, references
