"""The terms of cross-validated signature trials, and the rules that score them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from samehand.calibration.verbal_scale import IMITATION, UNRELATED
from samehand.features.signature import assemble_vectors
from samehand.methods.signature.local_matching import compute_local_terms, match_signatures
from samehand.methods.signature.method import SIGNATURE
from samehand.methods.signature.rules import MIN_MATCHED_SCORE
from samehand.metrics.trials import ScoredTrials, encode_document_pairs
from samehand.scoring.distance_terms import REFERENCE_LEVELS, apply_linear_rule
from samehand.scoring.scores import Statistics
from samehand.scoring.signature_terms import compute_signature_terms, fit_signature_space
from training.signatures.axes import fit_keypoint_axes
from training.signatures.data import ALTERED, ON_FORM, SCANNED, Signatures
from training.term_rules import fit_rule

DRAW_VERSIONS = (SCANNED, SCANNED, SCANNED, ALTERED)
"""The questioned version in each draw of known signatures."""
POOL_SIZE = 14
"""Known signatures are drawn from this many of each writer's, whose matches are computed once."""

type TrialSets = dict[str, ScoredTrials]
"""By alternative. The quality measures are the terms, then the number of known signatures."""


def fit_space(signatures: Signatures, writers: np.ndarray) -> dict[str, np.ndarray]:
    rows = signatures.is_reference & np.isin(signatures.writers, writers)
    return fit_signature_space(signatures.values[rows], signatures.writers[rows])


def _build_trials(
    signatures: Signatures, rows: np.ndarray, writer: int, terms: np.ndarray, known_count: int
) -> ScoredTrials:
    """Redrawing the known signatures of `writer` makes no new origin."""
    count, writers = len(rows), signatures.writers[rows]
    return ScoredTrials(
        np.zeros(count),
        np.column_stack([terms, np.full(count, known_count)]),
        (writers == writer) & ~signatures.forgeries[rows],
        writers,
        np.full(count, writer),
        encode_document_pairs(signatures.originals[rows], len(signatures.writers) + writer),
        np.full(count, len(SIGNATURE), np.float32),
    )


def _iterate_trials(signatures: Signatures, writers: np.ndarray) -> Iterator[TrialSets]:
    others = np.setdiff1d(signatures.writers, writers)
    space, axes = fit_space(signatures, others), fit_keypoint_axes(signatures, others)
    rows = np.flatnonzero(np.isin(signatures.writers, writers) & (signatures.versions != ON_FORM))
    values, rng = signatures.values.astype(np.float64), np.random.default_rng(0)
    for writer in writers:
        own = rows[signatures.writers[rows] == writer]
        strangers = rows[(signatures.writers[rows] != writer) & ~signatures.forgeries[rows]]
        references = np.flatnonzero(signatures.is_reference[own])
        pool = rng.permutation(references)[:POOL_SIZE]
        vectors = assemble_vectors(values[own], signatures.keypoints[own], axes)
        matches = match_signatures(vectors, vectors[pool])
        draws = [
            (rng.permutation(len(pool))[:level], version)
            for level, version in product(REFERENCE_LEVELS, DRAW_VERSIONS)
            if level < len(references)
        ]
        known_rows = [own[pool[columns]] for columns, _ in draws]
        questioned = np.concatenate([own, strangers])
        counts = np.array([len(known) for known in known_rows])
        terms = compute_signature_terms(
            values[questioned], values[np.concatenate(known_rows)], counts, space
        )
        for index, ((columns, version), known) in enumerate(zip(draws, known_rows, strict=True)):
            is_used = signatures.versions[questioned] == version
            is_used &= ~np.isin(signatures.originals[questioned], known)
            matched = np.flatnonzero(is_used[: len(own)])
            genuine = np.flatnonzero(is_used & ~signatures.forgeries[questioned])
            local_terms = compute_local_terms(
                *(matches.take(side[:, None], columns) for side in (matched, pool[columns]))
            )
            all_terms = np.hstack([terms[matched, index], local_terms])
            yield {
                IMITATION: _build_trials(signatures, own[matched], writer, all_terms, len(known)),
                UNRELATED: _build_trials(
                    signatures, questioned[genuine], writer, terms[genuine, index], len(known)
                ),
            }


def concatenate_trials(parts: list[TrialSets]) -> TrialSets:
    return {name: ScoredTrials.concatenate([part[name] for part in parts]) for name in parts[0]}


def build_fold_trials(signatures: Signatures, writers: np.ndarray) -> TrialSets:
    """Trials among `writers`, with a space and keypoint axes fitted on all the others."""
    return concatenate_trials(list(_iterate_trials(signatures, writers)))


def fit_rules(trials: TrialSets) -> dict[str, np.ndarray]:
    forgeries, strangers = trials[IMITATION], trials[UNRELATED]
    columns = [*range(strangers.quality_measures.shape[1] - 1), -1]
    histogram_trials = replace(forgeries, quality_measures=forgeries.quality_measures[:, columns])
    return {
        "imitation_rule": fit_rule(forgeries),
        "histogram_rule": fit_rule(histogram_trials),
        "unrelated_rule": fit_rule(strangers),
    }


def apply_rules(trials: TrialSets, rules: Statistics) -> TrialSets:
    """Score `trials` as `score_stacks` scores signatures that are not on a form."""

    def apply_rule(alternative: str, name: str) -> np.ndarray:
        measures, rule = trials[alternative].quality_measures, rules[name]
        return apply_linear_rule(measures[:, : rule.shape[-1] - 1], measures[:, -1], rule)

    is_matched = apply_rule(IMITATION, "unrelated_rule") > MIN_MATCHED_SCORE
    scores = {
        IMITATION: np.minimum(
            apply_rule(IMITATION, "histogram_rule"),
            np.where(is_matched, apply_rule(IMITATION, "imitation_rule"), np.inf),
        ),
        UNRELATED: apply_rule(UNRELATED, "unrelated_rule"),
    }
    return {
        name: replace(
            pairs, scores=scores[name], quality_measures=np.log(pairs.quality_measures[:, -1:])
        )
        for name, pairs in trials.items()
    }
