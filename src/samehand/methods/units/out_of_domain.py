"""Whether a case is in the domain of a population of the same text.

Both paper methods normalize a distance by the distance to other writers. Two writers who share a
style that the population lacks are both far from it, and would score as one writer.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal
from samehand.features.vectors import Features, LabelledFeatures
from samehand.methods.units.pairing import group_rows_by_unit, iterate_shared_units
from samehand.scoring.scores import Scores, Statistics

# In standard deviations of the population's own writers. No sample of a calibration writer passed
# the first, and about 1 in 50 the second; five wrongly named units nearly always did.
_REFUSAL_Z_SCORE = 4.0
_ATYPICAL_Z_SCORE = 2.5
_ATYPICAL_MAX_LOG10_LR = 1.0
_MIN_VARIANCE = 0.01
_LOG_EPSILON = 1e-9


def fit_domain_statistics(population: LabelledFeatures, units: np.ndarray) -> dict[str, np.ndarray]:
    """Each unit's mean, and the distribution of leave-one-writer-out log distances from it."""
    population = population.take(~population.forgeries.astype(bool))
    means, mean_distances, residuals, writers = [], [], [], []
    by_unit = group_rows_by_unit(population.features)
    for rows in (by_unit[unit] for unit in units.tolist()):
        vectors = population.features.vectors[rows].astype(np.float64)
        writer_labels, writer_indices = np.unique(population.writers[rows], return_inverse=True)
        writer_means = np.array(
            [vectors[writer_indices == writer].mean(axis=0) for writer in range(len(writer_labels))]
        )
        leave_one_out_means = (writer_means.sum(axis=0) - writer_means) / (len(writer_means) - 1)
        distances = _compute_log_distances(vectors, leave_one_out_means[writer_indices])
        means.append(writer_means.mean(axis=0))
        mean_distances.append(distances.mean())
        residuals.append(distances - mean_distances[-1])
        writers.append(population.writers[rows])
    values = np.concatenate(residuals)
    _, writer_indices, counts = np.unique(
        np.concatenate(writers), return_inverse=True, return_counts=True
    )
    by_writer = np.bincount(writer_indices, values) / counts
    variances = [by_writer.var(ddof=1), (values - by_writer[writer_indices]).var()]
    return {
        "unit_means": np.array(means, np.float32),
        "unit_distances": np.array(mean_distances),
        "strangeness_variances": np.maximum(variances, _MIN_VARIANCE),
    }


def check_in_domain(features: Features, statistics: Statistics) -> None:
    """Refuse one side of a case that is unlike every writer of the population."""
    if _compute_z_scores([features], [features], statistics).item() > _REFUSAL_Z_SCORE:
        raise Refusal("sample.units_out_of_domain")


def find_atypical_pairs(
    questioned: Sequence[Features], known: Sequence[Features], statistics: Statistics
) -> np.ndarray:
    """(questioned, known) bool, true where both sides are atypical of the population."""
    return _compute_z_scores(questioned, known, statistics) > _ATYPICAL_Z_SCORE


def apply_llr_cap(scores: Scores, atypical: np.ndarray) -> Scores:
    """`scores` with a ceiling on the ratio of each `atypical` pair."""
    ceiling = np.where(atypical, _ATYPICAL_MAX_LOG10_LR, np.inf)
    return replace(scores, ceiling=ceiling, ceiling_warning=Diagnostic("sample.atypical_ceiling"))


def _compute_z_scores(
    questioned: Sequence[Features], known: Sequence[Features], statistics: Statistics
) -> np.ndarray:
    """(questioned, known): the lower of the two sides' z-scores, over the shared units."""
    index = {unit: position for position, unit in enumerate(statistics["units"].tolist())}
    questioned_totals, known_totals, shared_counts = np.zeros((3, len(questioned), len(known)))
    for unit, questioned_stack, known_stack, cells in iterate_shared_units(
        questioned, known, index
    ):
        mean, mean_distance = (
            statistics[name][index[unit]] for name in ("unit_means", "unit_distances")
        )
        questioned_totals[cells] += (
            questioned_stack.average_by_sample(
                _compute_log_distances(questioned_stack.vectors, mean)
            )[:, None]
            - mean_distance
        )
        known_totals[cells] += (
            known_stack.average_by_sample(_compute_log_distances(known_stack.vectors, mean))
            - mean_distance
        )
        shared_counts[cells] += 1
    between, within = statistics["strangeness_variances"]
    units = shared_counts.clip(1)
    return np.minimum(questioned_totals, known_totals) / units / np.sqrt(between + within / units)


def _compute_log_distances(vectors: np.ndarray, means: np.ndarray) -> np.ndarray:
    return np.log(((vectors - means) ** 2).sum(axis=1) + _LOG_EPSILON)
