"""Score running text against a cohort of other writers, as far as the cohort covers it.

In the cohort's domain, a cosine counts by its AS-norm score. Out of it, all writing is far from
the cohort in the same direction and looks alike. There only the distance between the two samples
counts, against the variance within each.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from samehand.features import writer_model
from samehand.features.vectors import Features
from samehand.features.writer_model import SCRIPT_SCORES, TEXT_VARIANCE, WRITER_EMBEDDING

AS_NORM_COHORT_SIZE = 200
"""The nearest cohort pages that normalize a cosine; 100 to 300 did alike on calibration writers."""
DOMAIN_NEIGHBOUR_COUNT = 10
IN_DOMAIN_COSINE_RANGE = (0.26, 0.34)
"""Cosine to the nearest cohort pages: typical of a held-out script, and high for a known one."""
ATYPICAL_ENERGY_RANGE = (1.1, 1.6)
"""Of an embedding's squared length less its text variance. Few calibration pages pass the first.
Hands of a school that the cohort lacks do, all in one direction, although their script is known."""
_MEMBER_COSINE_GAIN = 0.1
"""Where a user's members are this much nearer than the cohort, they cover an atypical hand."""
SESSION_VARIANCE = 0.25
"""Variance between one writer's pages that more text does not average away."""
SCRIPT_SHARPNESS = 10
"""Scales script scores to logits, for a long sample."""
MIN_KNOWN_SCRIPT_COSINE, _OTHER_SCRIPT_GAIN = 0.30, 14
"""A lower domain cosine adds to the score of "other". Pages of a held-out script stay under it,
and 95% of the pages of a known script are over it."""
_SCRIPT_HALF_LETTERS = 20
_OTHER_SCRIPT_DAMAGE = 0.3
"""What the damage probe reads too high on clean pages of a held-out script."""


class CohortStat(IntEnum):
    """The columns of `CohortEmbeddings.terms`: what is known of a sample before it is paired."""

    LETTER_COUNT = 0
    NORM = 1
    VARIANCE = 2
    NEAREST_MEAN = 3
    NEAREST_STD = 4
    DOMAIN_COSINE = 5
    OUT_OF_DOMAIN_SCORE = 6
    DAMAGE = 7
    FLATNESS = 8
    TURN = 9
    NON_WRITING = 10
    NUISANCE_FRACTION = 11
    POOLED_SHARE = 12
    PAGE_VARIANCE = 13
    SCRIPT_PROBABILITIES = 14
    """The first of one column for each of `SCRIPTS`."""


_COPIED_COLUMNS = [
    writer_model.DAMAGE,
    writer_model.FLATNESS,
    writer_model.TURN,
    writer_model.NON_WRITING,
    writer_model.NUISANCE_FRACTION,
    writer_model.POOLED_SHARE,
    writer_model.PAGE_VARIANCE,
]


@dataclass(frozen=True, eq=False)
class CohortEmbeddings:
    """Samples with their cohort statistics: (n, d) unit vectors and (n, terms), all float32."""

    vectors: np.ndarray
    terms: np.ndarray

    def take(self, rows: np.ndarray | Sequence[int] | slice) -> CohortEmbeddings:
        return CohortEmbeddings(self.vectors[rows], self.terms[rows])


def pool_samples(samples: Sequence[Features]) -> Features:
    """One row for each sample: the mean of its rows by letter count, with their spread."""
    rows = Features.concatenate(samples)
    sizes = [len(sample) for sample in samples]
    starts = np.cumsum([0, *sizes[:-1]])
    letters = np.maximum(rows.letter_counts, 1e-3).astype(np.float64)
    letter_counts = np.add.reduceat(letters, starts)
    weights = letters / letter_counts.repeat(sizes)
    vectors = np.add.reduceat(rows.vectors * weights[:, None], starts)
    deviations = (rows.vectors - vectors.repeat(sizes, axis=0))[:, WRITER_EMBEDDING]
    explained = (1 - weights) * rows.vectors[:, TEXT_VARIANCE] / letters
    excess = np.add.reduceat(weights * (np.square(deviations).sum(axis=1) - explained), starts)
    vectors[:, writer_model.PAGE_VARIANCE] += np.maximum(excess, 0)
    vectors[:, writer_model.POOLED_SHARE] += 1 - np.add.reduceat(weights**2, starts)
    return Features(
        vectors.astype(np.float32), rows.units[starts], letter_counts.astype(np.float32)
    )


def normalize_embeddings(vectors: np.ndarray) -> np.ndarray:
    """The writer embedding of each vector, at unit length.

    In steps of 2^-11, float32 products and their sums are exact in any order, so that a pair's
    score is the same to the last digit in any batch.
    """
    embeddings = vectors[:, WRITER_EMBEDDING]
    return np.round(2048 * embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)) / 2048


def _compute_script_probabilities(features: Features, domain_cosine: np.ndarray) -> np.ndarray:
    """(rows, scripts). Softer for a short sample, whose scores depend on which letters occur."""
    certainty = features.letter_counts / (features.letter_counts + _SCRIPT_HALF_LETTERS)
    logits = features.vectors[:, SCRIPT_SCORES].astype(np.float64)
    logits[:, -1] += (
        _OTHER_SCRIPT_GAIN * certainty**2 * (MIN_KNOWN_SCRIPT_COSINE - domain_cosine).clip(0)
    )
    logits *= certainty[:, None]
    odds = np.exp(SCRIPT_SHARPNESS * (logits - logits.max(axis=1, keepdims=True)))
    return odds / odds.sum(axis=1, keepdims=True)


def compute_atypicality(lengths: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """From 0 to 1: how far embeddings lie outside the spread of the cohort's writers."""
    return np.interp(lengths**2 - variances, ATYPICAL_ENERGY_RANGE, (0, 1))


def _select_nearest(cosines: np.ndarray) -> np.ndarray:
    return np.sort(cosines, axis=1)[:, -AS_NORM_COHORT_SIZE:]


def compute_cohort_stats(
    features: Features, cohort: np.ndarray, members: np.ndarray | None = None
) -> CohortEmbeddings:
    """Each row as a sample of its own, against (pages, d) unit vectors.

    A user's `members` join the model's own `cohort`, but do not make a script known to the model.
    """
    vectors = normalize_embeddings(features.vectors)
    nearest = nearest_own = _select_nearest(vectors @ cohort.astype(np.float32, copy=False).T)
    if members is not None:
        nearest = _select_nearest(np.hstack([nearest_own, vectors @ members.T]))
    length = np.linalg.norm(features.vectors[:, WRITER_EMBEDDING], axis=1)
    variance = features.vectors[:, TEXT_VARIANCE] / np.maximum(features.letter_counts, 1e-3)
    # Text noise lowers a short sample's cosine to every page, which says nothing of its script.
    reliability = np.sqrt(np.maximum(1 - variance / length**2, 0.25))
    domain_cosine, own_domain_cosine = (
        cosines[:, -DOMAIN_NEIGHBOUR_COUNT:].mean(axis=1) / reliability
        for cosines in (nearest, nearest_own)
    )
    probabilities = _compute_script_probabilities(features, own_domain_cosine)
    uncovered = np.interp(domain_cosine - own_domain_cosine, (0, _MEMBER_COSINE_GAIN), (1, 0))
    out_of_domain_score = np.maximum(
        np.interp(domain_cosine, IN_DOMAIN_COSINE_RANGE, (1, 0)),
        uncovered * compute_atypicality(length, variance),
    )
    measures = features.vectors[:, _COPIED_COLUMNS]
    measures[:, 0] -= _OTHER_SCRIPT_DAMAGE * probabilities[:, -1]
    columns = (
        *(features.letter_counts, length, variance, nearest.mean(axis=1), nearest.std(axis=1)),
        *(domain_cosine, out_of_domain_score),
        measures,
        probabilities,
    )
    return CohortEmbeddings(vectors, np.column_stack(columns).astype(np.float32))


def broadcast_stat(
    questioned: CohortEmbeddings, known: CohortEmbeddings, term: int
) -> tuple[np.ndarray, np.ndarray]:
    """One term of each side, shaped to broadcast to (questioned, known)."""
    return questioned.terms[:, term, None], known.terms[None, :, term]


def compute_out_of_domain_score(
    questioned: CohortEmbeddings, known: CohortEmbeddings
) -> np.ndarray:
    """From 0, where the cohort covers both sides, to 1, where it covers neither."""
    return np.add(*broadcast_stat(questioned, known, CohortStat.OUT_OF_DOMAIN_SCORE)) * np.float32(
        0.5
    )


def compute_score_terms(
    questioned: CohortEmbeddings, known: CohortEmbeddings, cosines: np.ndarray
) -> list[np.ndarray]:
    """The AS-norm score, the log squared distance and the log variance within the samples."""
    means = broadcast_stat(questioned, known, CohortStat.NEAREST_MEAN)
    spreads = broadcast_stat(questioned, known, CohortStat.NEAREST_STD)
    first, second = broadcast_stat(questioned, known, CohortStat.NORM)
    as_norm_score = (cosines - means[0]) / spreads[0] + (cosines - means[1]) / spreads[1]
    variance = np.add(*broadcast_stat(questioned, known, CohortStat.VARIANCE))
    variance += np.float32(SESSION_VARIANCE)
    distance = first**2 + second**2 - 2 * first * second * cosines
    # Clamp `distance` to `variance / 4`: same-writer pairs are never closer.
    return [as_norm_score, np.log(np.maximum(distance, variance / 4)), np.log(variance)]


def compute_similarity(
    questioned: CohortEmbeddings, known: CohortEmbeddings, weights: np.ndarray
) -> np.ndarray:
    """(questioned, known) scores. `weights` is (2, terms + 1): in domain, then out of domain."""
    terms = compute_score_terms(questioned, known, questioned.vectors @ known.vectors.T)
    in_domain, out_of_domain = (
        sum((weight * term for weight, term in zip(row, terms, strict=False) if weight), row[-1])
        for row in weights
    )
    return in_domain + compute_out_of_domain_score(questioned, known) * (out_of_domain - in_domain)
