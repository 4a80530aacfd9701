"""Fit the map from a summary to a vector (whitening, script scores, probes) and the cohort."""

from dataclasses import dataclass

import numpy as np

from samehand.features import hinges, writer_model
from samehand.features.vectors import Features
from samehand.features.writer_model import (
    PROJECTED,
    SCRIPT_SCORES,
    SCRIPTS,
    WRITER_EMBEDDING,
    WriterModel,
)
from samehand.scoring.cohort import normalize_embeddings
from samehand.scoring.whitening import compute_whitening, regularize_covariance
from training.free_text.summaries import Summaries
from training.free_text.synthetic import NON_WRITING, OTHER_SCRIPT
from training.free_text.variants import FLATTENED, PEN, RESIDUAL, TURNED

# The network's and the hinges' parts of a summary are whitened apart, which beat doing it jointly.
NETWORK_DIMENSIONS = 220
HINGE_WEIGHT = 0.5
SHRINKAGE = 0.15
EIGENVALUE_POWER = 0.25
"""Each axis is divided by its variance to this power, so that a few do not dominate."""
SET_WEIGHTS = {"csafe": 3.0, "icdar2013": 3.0, "cerug": 3.0}
"""These sets show one writer across sessions or scripts; the others have a weight of 1."""
RESIDUAL_WEIGHT = 0.2
PROBE_RIDGE = 0.05
_FULL_WEIGHT_LETTERS = 150


@dataclass(frozen=True, eq=False)
class Projection:
    """A model without its scoring parameters, and the (pages, d) unit vectors of its cohort."""

    model: WriterModel
    cohort: np.ndarray

    def extract_features(self, rows: Summaries) -> Features:
        parts = [(s, b[b.any(axis=1)]) for s, b in zip(rows.summaries, rows.blocks, strict=True)]
        vectors = self.model.project(parts, rows.letter_counts)
        vectors[:, writer_model.NUISANCE_FRACTION] = rows.nuisance_fractions
        return Features(vectors, np.full(len(vectors), ""), rows.letter_counts)


def _fit_embedding_axes(rows: Summaries, columns: slice, count: int) -> np.ndarray:
    """Whiten the variance within writers, then keep the `count` axes of most total variance."""
    weights = np.array([SET_WEIGHTS.get(name, 1.0) for name in rows.datasets], np.float32)
    weights *= np.minimum(rows.letter_counts / _FULL_WEIGHT_LETTERS, 1)
    weights[np.char.startswith(rows.alterations, RESIDUAL)] *= RESIDUAL_WEIGHT
    membership = (np.unique(rows.writers)[:, None] == rows.writers) * weights
    totals = membership.sum(axis=1, keepdims=True)
    values = rows.summaries[:, columns]
    means = membership @ values / totals
    scale = np.sqrt(weights)[:, None]
    within = (values - means[membership.argmax(axis=0)]) * scale
    covariance = within.T @ within
    whitening = compute_whitening(regularize_covariance(covariance.astype(float), SHRINKAGE))
    whitened = (values - means.mean(axis=0)) @ whitening.astype(np.float32) * scale
    variances, axes = np.linalg.eigh(whitened.T @ whitened)
    axes = axes[:, -count:] / variances[-count:] ** EIGENVALUE_POWER
    return whitening @ axes / np.sqrt(np.square(whitened @ axes).sum() / weights.sum())


def _fit_ridge(
    values: np.ndarray, targets: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Axes and offsets for (rows, k) `targets`. Each of the `groups` has the same weight."""
    _, index, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    weights = (1 / sizes[index] / len(sizes)).astype(np.float32)
    centre, mean = weights @ values, weights @ targets
    weighted = (values - centre) * np.sqrt(weights)[:, None]
    covariance = regularize_covariance((weighted.T @ weighted).astype(float), PROBE_RIDGE)
    axes = np.linalg.solve(covariance, weighted.T @ ((targets - mean) * np.sqrt(weights)[:, None]))
    return axes, mean - centre @ axes


def _fit_probes(rows: Summaries) -> tuple[np.ndarray, np.ndarray]:
    """The columns from `SCRIPT_SCORES` to `NON_WRITING`."""
    is_turned, is_doodle = rows.alterations == TURNED, rows.alterations == NON_WRITING
    is_damaged, is_flat = (
        np.char.startswith(rows.alterations, RESIDUAL),
        rows.alterations == FLATTENED,
    )
    scripts = np.where(rows.scripts == OTHER_SCRIPT, SCRIPTS[-1], rows.scripts)
    has_script = ~is_doodle & ~is_turned
    labels = scripts[has_script]
    script_axes, script_offsets = _fit_ridge(
        rows.summaries[has_script], labels[:, None] == np.array(SCRIPTS), labels
    )
    targets = np.column_stack([is_damaged, is_flat, is_turned, is_doodle])
    groups = np.where(targets.any(axis=1), targets.argmax(axis=1).astype(str), scripts)
    probe_axes, probe_offsets = _fit_ridge(rows.summaries, targets, groups)
    return np.hstack([script_axes, probe_axes]), np.r_[script_offsets, probe_offsets]


def fit_projection(rows: Summaries, network_file: str) -> Projection:
    """`rows` are of writers who will not be scored, and of synthetic pages, which have none."""
    is_written = (rows.writers != "") & ~np.isin(rows.alterations, (FLATTENED, TURNED))
    samples, pages = rows.take(is_written), rows.take(is_written & rows.is_whole)
    split = rows.summaries.shape[1] - hinges.BINS
    axes, offset = np.zeros((split + hinges.BINS, PROJECTED.stop)), np.zeros(PROJECTED.stop)
    axes[:split, :NETWORK_DIMENSIONS] = _fit_embedding_axes(
        samples, slice(split), NETWORK_DIMENSIONS
    )
    axes[split:, NETWORK_DIMENSIONS : WRITER_EMBEDDING.stop] = HINGE_WEIGHT * _fit_embedding_axes(
        samples, slice(split, None), WRITER_EMBEDDING.stop - NETWORK_DIMENSIONS
    )
    axes[:, SCRIPT_SCORES.start :], offset[SCRIPT_SCORES.start :] = _fit_probes(rows)
    axes = axes.astype(np.float16).astype(np.float32)  # As they are stored.
    _, index, sizes = np.unique(pages.writers, return_inverse=True, return_counts=True)
    centre = np.average(pages.summaries, axis=0, weights=1 / sizes[index])
    offset[WRITER_EMBEDDING] = -centre @ axes[:, WRITER_EMBEDDING]
    # Degraded pages join the cohort, so that AS-norm discounts what two degraded samples share.
    is_member = (pages.alterations != PEN) & (pages.texts != "PHR")
    cohort = normalize_embeddings(pages.summaries[is_member] @ axes + offset)
    entropies = writer_model.compute_descriptor_entropy(pages.summaries[pages.alterations == ""])
    min_entropy = float(np.percentile(entropies, 1))
    model = WriterModel(network_file, axes, offset.astype(np.float32), min_entropy)
    return Projection(model, cohort.astype(np.float16))
