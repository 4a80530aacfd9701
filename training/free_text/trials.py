"""Calibration trials among one set's documents, all as if written on different days."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import combinations
from zlib import crc32

import numpy as np

from samehand.methods.free_text.method import MIN_LETTERS
from samehand.metrics.trials import ScoredTrials, compute_writer_weights, encode_document_pairs
from samehand.scoring import mismatch, quality
from samehand.scoring.cohort import (
    compute_cohort_stats,
    compute_out_of_domain_score,
    compute_score_terms,
    normalize_embeddings,
    pool_samples,
)
from training.free_text.projection import Projection
from training.free_text.summaries import Summaries
from training.free_text.variants import PEN, RECAPTURES, TURNED
from training.nuisance.pages import DEGRADATIONS

MAX_NONTARGET_TRIALS = 150_000
WHOLE_WEIGHT = 3.0
"""Of a whole document against an excerpt, on either side: most cases bring whole pages."""
DEGRADED_WEIGHT = 0.2
"""Of a side with nuisance that the cleaning left in, which is rare among real cases."""
ALIKE_WEIGHT = 8.0
"""Of a trial with one degradation on both sides, since few such trials exist."""


@dataclass(frozen=True, eq=False)
class Trials:
    """One entry for each trial that the method would not refuse.

    Attributes:
        trials: their `scores` are (trials, 3), the terms of `compute_score_terms`.
        shares: (trials, k), of each of `CALIBRATED_MISMATCHES`.
        is_degraded: whether a side carries synthetic nuisance or distortion.
        scripts: (trials, 2), the labels of both sides.
        has_sessions: whether the set was written on several days.
        is_held_out: whether the projection and the cohort lack the script.
    """

    trials: ScoredTrials
    weights: np.ndarray
    out_of_domain_scores: np.ndarray
    shares: np.ndarray
    is_degraded: np.ndarray
    scripts: np.ndarray
    has_sessions: np.ndarray
    is_held_out: np.ndarray

    @classmethod
    def concatenate(cls, parts: Sequence[Trials]) -> Trials:
        arrays = (np.concatenate([getattr(p, c.name) for p in parts]) for c in fields(cls)[1:])
        return cls(ScoredTrials.concatenate([part.trials for part in parts]), *arrays)


def measure_retentions(rows: Summaries, projection: Projection) -> np.ndarray:
    """Cosines between a writer's two page texts across sessions, over their mean within one."""
    rows = rows.take(rows.is_whole & (rows.alterations == "") & (rows.scripts == "Latin"))
    vectors = normalize_embeddings(rows.summaries @ projection.model.axes + projection.model.offset)
    retentions = []
    for writer in np.unique(rows.writers):
        first, second = ((rows.writers == writer) & (rows.texts == t) for t in ("LND", "WOZ"))
        cosines = vectors[first] @ vectors[second].T
        is_one_day = rows.sessions[first, None] == rows.sessions[second]
        if is_one_day.any():
            retentions += list(cosines[~is_one_day] / cosines[is_one_day].mean())
    return np.array(retentions)


def _list_pooled_samples(rows: Summaries) -> Iterator[list[int]]:
    """Row indexes of known samples of several pages: of one day, and of different days."""
    rng = np.random.default_rng(0)
    is_page = rows.is_whole & (rows.alterations == "") & (rows.texts != "PHR")
    for writer in np.unique(rows.writers):
        own = np.flatnonzero(is_page & (rows.writers == writer))
        for size in range(2, min(len(own), 5)):
            samples = [
                list(sample)
                for sample in combinations(own, size)
                if len(set(rows.scripts[list(sample)])) == 1
                and len(set(rows.sessions[list(sample)])) < 3
            ]
            yield from (samples[index] for index in rng.permutation(len(samples))[: 2 - size // 3])


def _find_shared(labels: np.ndarray, samples: Sequence[Sequence[int]]) -> np.ndarray:
    """(rows, samples): whether a row's label is that of any row in a sample."""
    return np.column_stack([np.isin(labels, labels[sample]) for sample in samples])


def carry_over_sessions(
    cosines: np.ndarray, same: np.ndarray, retentions: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Target cosines keep a measured share of their lead over the same samples' non-targets."""
    baseline = sum(
        np.sum(cosines * ~same, axis, keepdims=True) / np.sum(~same, axis, keepdims=True) / 2
        for axis in (0, 1)
    )
    retained = baseline + rng.choice(retentions, same.shape) * (cosines - baseline)
    return np.where(same, retained, cosines)


def make_trials(
    rows: Summaries,
    projection: Projection,
    retentions: np.ndarray,
    weight: float = 1.0,
    is_held_out: bool = False,
) -> Trials:
    """Any row against any unaltered or pooled sample, and against rows that are degraded alike."""
    rng = np.random.default_rng(0)
    rows = rows.take((rows.letter_counts >= MIN_LETTERS) & (rows.alterations != TURNED))
    features = projection.extract_features(rows)
    samples = [[row] for row in np.flatnonzero(~np.isin(rows.alterations, (PEN, *RECAPTURES)))]
    samples += _list_pooled_samples(rows)
    firsts = np.array([sample[0] for sample in samples])
    pooled = pool_samples([features.take(sample) for sample in samples])
    sides = [compute_cohort_stats(side, projection.cohort) for side in (features, pooled)]

    same = rows.writers[:, None] == rows.writers[firsts]
    cosines = sides[0].vectors @ sides[1].vectors.T
    has_sessions = bool(rows.sessions[0])
    if not has_sessions:
        cosines = carry_over_sessions(cosines, same, retentions, rng)
    is_target = same & ~_find_shared(rows.sessions if has_sessions else rows.names, samples)
    is_target &= rows.datasets[0] != "wills"  # The pages of one will may be by several writers.
    is_degraded = ~np.isin(rows.alterations, ("", PEN, *RECAPTURES))
    is_alike = is_degraded[firsts] & (rows.alterations[:, None] == rows.alterations[firsts])
    is_sampled = rng.random(same.shape) < MAX_NONTARGET_TRIALS / same.size
    shares = mismatch.compute_calibrated_shares(*sides)
    selected = (is_target | ~same & is_sampled) & (is_alike | ~is_degraded[firsts])
    selected &= (
        quality.compute_script_coverage(*sides) * quality.compute_sample_coverage(*sides) > 0
    )

    cells = np.nonzero(selected)
    questioned, known, same = cells[0], firsts[cells[1]], same[cells]
    # A pooled sample counts as its first document, so that it adds no independent trial.
    labels = zip(rows.writers, rows.names, strict=True)
    documents = np.array([crc32((writer + name).encode()) >> 1 for writer, name in labels])
    trials = ScoredTrials(
        np.stack([term[cells] for term in compute_score_terms(*sides, cosines)], axis=1),
        quality.compute_quality_measures(*sides)[cells],
        same,
        rows.writers[questioned],
        rows.writers[known],
        encode_document_pairs(documents[questioned], documents[known]),
        np.minimum(features.letter_counts[questioned], pooled.letter_counts[cells[1]]),
    )
    weights = compute_writer_weights(same, trials.questioned_writers, trials.known_writers)
    weights *= WHOLE_WEIGHT ** (1 * rows.is_whole[questioned] + rows.is_whole[known])
    weights *= (
        DEGRADED_WEIGHT
        ** (is_degraded & ~np.isin(rows.alterations, list(DEGRADATIONS)))[questioned]
    )
    weights *= ALIKE_WEIGHT ** is_alike[cells]
    for members in (same, ~same):
        if members.any():
            weights[members] *= len(set(trials.known_writers[members])) / weights[members].sum()
    return Trials(
        trials,
        weight * weights,
        compute_out_of_domain_score(*sides)[cells],
        np.stack([share[cells] for share in shares], axis=1),
        is_degraded[questioned],
        np.column_stack([rows.scripts[questioned], rows.scripts[known]]),
        np.full(len(same), has_sessions),
        np.full(len(same), is_held_out),
    )
