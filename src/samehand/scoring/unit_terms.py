"""Distance terms of a questioned character or word, with or without population samples."""

from dataclasses import dataclass

import numpy as np

from samehand.features.unit_network import (
    LOG_VARIANCE,
    SHAPE_FEATURES,
    UNIT_EMBEDDING,
    WRITER_EMBEDDING,
)
from samehand.scoring.distance_terms import (
    compute_centred_terms,
    compute_known_means,
    compute_known_terms,
    compute_negative_terms,
    stack_log_terms,
)
from samehand.scoring.whitening import (
    compute_group_means,
    compute_within_scatter,
    fit_lda_projection,
    regularize_covariance,
)

LDA_AXIS_COUNT = 112
SHRINKAGE = 0.2
PRIOR_REPEATS = 800
"""The weight, in degrees of freedom, of the covariance pooled over all units."""
MAX_NEGATIVES = 200
IN_DOMAIN_QUANTILE = 0.97
"""The quantile of a unit's population images that defines `UnitModel.max_squared_distance`."""
_SCALE_PRIOR_WEIGHT = 10
"""Degrees of freedom that shrink the prior covariance's scale toward 1."""
_MIN_BETWEEN_FRACTION = 0.05
_COSINE_SCALE = 3


@dataclass(frozen=True, eq=False)
class UnitModel:
    """The population's model of one character or word.

    Attributes:
        centre: the mean of the writer means.
        axes: (shape features, LDA_AXIS_COUNT), the weighted LDA projection.
        negatives: (writers, LDA_AXIS_COUNT), the projected writer means.
        max_squared_distance: from `centre` in the shape features; beyond it is out of domain.
    """

    centre: np.ndarray
    axes: np.ndarray
    negatives: np.ndarray
    max_squared_distance: float

    def is_in_domain(self, vectors: np.ndarray) -> np.ndarray:
        return (
            np.square(vectors[:, SHAPE_FEATURES] - self.centre[SHAPE_FEATURES]).sum(axis=1)
            <= self.max_squared_distance
        )


def estimate_covariances(
    vectors: np.ndarray, writers: np.ndarray, units: np.ndarray, prior: np.ndarray, weight: float
) -> np.ndarray:
    """(2, shape values, shape values): the covariance within a writer's text, and within a text.

    The `prior` is scaled to these vectors, and counts for `weight` of them.
    """
    shapes = vectors[:, SHAPE_FEATURES]
    groups = (np.char.add(np.char.add(writers, "\n"), units), units)
    scatters, counts = zip(
        *(compute_within_scatter(shapes, group) for group in groups), strict=True
    )
    scale = (np.trace(scatters[0]) / np.trace(prior[0]) + _SCALE_PRIOR_WEIGHT) / (
        counts[0] + _SCALE_PRIOR_WEIGHT
    )
    return (np.array(scatters) + weight * scale * prior) / (np.array(counts) + weight)[
        :, None, None
    ]


def fit_unit_model(
    vectors: np.ndarray, writers: np.ndarray, pooled_covariances: np.ndarray
) -> UnitModel:
    """`pooled_covariances` is the result of `estimate_covariances` over many units."""
    means = compute_group_means(vectors[:, : SHAPE_FEATURES.stop], writers)[0]
    centre = means.mean(axis=0)
    shapes = vectors[:, SHAPE_FEATURES] - centre[SHAPE_FEATURES]
    within, total = estimate_covariances(
        vectors, writers, np.full(len(writers), ""), pooled_covariances, PRIOR_REPEATS
    )
    axes = fit_lda_projection(regularize_covariance(within, SHRINKAGE), total, LDA_AXIS_COUNT)
    # Weight each axis by its fraction of between-writer variance.
    between_fractions = 1 - (axes * (within @ axes)).sum(axis=0) / (axes * (total @ axes)).sum(
        axis=0
    )
    axes *= np.sqrt(between_fractions.clip(_MIN_BETWEEN_FRACTION))
    # A new writer lies further from the centre than the writers that it was estimated from.
    inflation = (len(means) + 1) / (len(means) - 1)
    max_squared_distance = (
        np.quantile(np.square(shapes).sum(axis=1), IN_DOMAIN_QUANTILE) * inflation
    )
    negatives = (means - centre)[:: -(-len(means) // MAX_NEGATIVES), SHAPE_FEATURES] @ axes
    return UnitModel(centre, axes, negatives, float(max_squared_distance))


def compute_unseen_terms(
    questioned: np.ndarray, known: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """(questioned rows, known samples, terms) that need no population."""
    unit_terms = compute_known_terms(
        questioned[:, UNIT_EMBEDDING], known[:, UNIT_EMBEDDING], counts
    )
    variances = (
        np.exp(questioned[:, LOG_VARIANCE, None])
        + compute_known_means(np.exp(known[:, [LOG_VARIANCE]]), counts).T
    )
    writer_terms = compute_centred_terms(
        questioned[:, WRITER_EMBEDDING], known[:, WRITER_EMBEDDING], counts
    )
    shapes = compute_centred_terms(questioned[:, SHAPE_FEATURES], known[:, SHAPE_FEATURES], counts)
    # The network was trained on this quotient, and not on its logarithm.
    quotient = unit_terms[0] / variances / UNIT_EMBEDDING.stop
    return np.dstack([stack_log_terms([*unit_terms, variances, *writer_terms, *shapes]), quotient])


def compute_seen_terms(
    questioned: np.ndarray, known: np.ndarray, counts: np.ndarray, model: UnitModel
) -> np.ndarray:
    """The additional terms that the population's `model` of the unit provides."""
    questioned_vectors, known_vectors = (
        side[:, : SHAPE_FEATURES.stop] - model.centre for side in (questioned, known)
    )
    unit_terms = compute_negative_terms(
        questioned_vectors[:, UNIT_EMBEDDING],
        known_vectors[:, UNIT_EMBEDDING],
        counts,
        np.zeros((1, UNIT_EMBEDDING.stop)),
    )
    questioned_vectors, known_vectors = (
        side[:, SHAPE_FEATURES] @ model.axes for side in (questioned_vectors, known_vectors)
    )
    shapes = compute_centred_terms(questioned_vectors, known_vectors, counts)
    cosine = (shapes[3] + shapes[4] - shapes[0]) / (2 * np.sqrt(shapes[3] * shapes[4]))
    negative_terms = compute_negative_terms(
        questioned_vectors, known_vectors, counts, model.negatives
    )
    between_variance = np.square(model.negatives).sum(axis=1).mean(keepdims=True)
    return np.dstack(
        [
            stack_log_terms([*unit_terms, *shapes, *negative_terms, between_variance]),
            _COSINE_SCALE * cosine,
        ]
    )
