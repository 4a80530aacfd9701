"""Distance terms of a questioned signature to the known ones and to the negatives."""

from collections.abc import Mapping

import numpy as np

from samehand.features.signature import BLOCKS, SHAPE_SIZE
from samehand.scoring.distance_terms import (
    compute_centred_terms,
    compute_negative_terms,
    stack_log_terms,
)
from samehand.scoring.whitening import (
    compute_group_means,
    compute_whitening,
    compute_within_scatter,
    regularize_covariance,
)

SHRINKAGE = 0.7
PRIOR_REPEATS = 300
PRIOR_WRITERS = 10
"""The prior's weight against a user's signatures: degrees of freedom, and writers."""


def fit_signature_space(
    vectors: np.ndarray, writers: np.ndarray, prior: Mapping[str, np.ndarray] | None = None
) -> dict[str, np.ndarray]:
    """From genuine signatures: each writer's mean as a negative, and each block's covariance."""
    vectors = vectors[:, :SHAPE_SIZE]
    negatives = compute_group_means(vectors, writers)[0]
    space = {"centre": negatives.mean(axis=0), "negatives": negatives}
    if prior:
        prior_weight = PRIOR_WRITERS / (PRIOR_WRITERS + len(negatives))
        space["centre"] += prior_weight * (prior["centre"] - space["centre"])
        space["negatives"] = np.vstack([negatives, prior["negatives"]])
    for name, block in BLOCKS.items():
        scatter, degrees_of_freedom = compute_within_scatter(vectors[:, block], writers)
        if prior:
            scatter, degrees_of_freedom = (
                scatter + PRIOR_REPEATS * prior[name],
                degrees_of_freedom + PRIOR_REPEATS,
            )
        space[name] = scatter / degrees_of_freedom
    return {name: values.astype(np.float32) for name, values in space.items()}


def compute_signature_terms(
    questioned: np.ndarray, known: np.ndarray, counts: np.ndarray, space: Mapping[str, np.ndarray]
) -> np.ndarray:
    """(questioned rows, known samples, 22): each block's terms, then those of the negatives."""
    rows = [
        side[:, :SHAPE_SIZE] - space["centre"] for side in (questioned, known, space["negatives"])
    ]
    terms, blocks = [], []
    for name, block in BLOCKS.items():
        whitening = compute_whitening(
            regularize_covariance(space[name].astype(np.float64), SHRINKAGE)
        )
        blocks.append([side[:, block] @ whitening for side in rows])
        terms += compute_centred_terms(blocks[-1][0], blocks[-1][1], counts)
    questioned_whitened, known_whitened, negatives = map(np.hstack, zip(*blocks, strict=True))
    return stack_log_terms(
        terms + compute_negative_terms(questioned_whitened, known_whitened, counts, negatives)
    )
