"""Trials between sessions, and the pooling of trials from several datasets."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from samehand.evaluation.trials import TrialBlock
from samehand.features.vectors import LabelledFeatures
from samehand.metrics.trials import ScoredTrials

WRITER_ID_STRIDE = 1000
ORIGIN_ID_SHIFT = 24
MAX_REFERENCES = 6


def draw_session_block(
    labelled: LabelledFeatures,
    sessions: np.ndarray,
    questioned_session: str,
    references: int,
    rng: np.random.Generator,
    *,
    units: Collection[str] | None = None,
    unit_count: int | None = None,
) -> TrialBlock:
    """Each document of `questioned_session`, against `references` documents of other sessions.

    A writer's known documents come from as few sessions as possible. A questioned document is
    limited to `units`, and to `unit_count` of them, drawn at random.
    """
    questioned, known = [], []
    all_units = labelled.features.units
    is_selected = (
        np.ones(len(all_units), bool) if units is None else np.isin(all_units, list(units))
    )
    session_order = rng.permutation(np.unique(sessions)).tolist()
    for writer in np.unique(labelled.writers):
        writer_rows = np.flatnonzero((labelled.writers == writer) & is_selected)
        documents = labelled.documents[writer_rows]
        candidates = []
        for document in rng.permutation(np.unique(documents)):
            rows = writer_rows[documents == document]
            if sessions[rows[0]] != questioned_session:
                candidates.append(rows)
                continue
            drawn = rng.permutation(np.unique(all_units[rows]))[:unit_count]
            questioned.append(rows[np.isin(all_units[rows], drawn)])
        candidates.sort(key=lambda rows: session_order.index(sessions[rows[0]]))
        if len(candidates) >= references:
            known.append(np.concatenate(candidates[:references]))
    return TrialBlock(questioned, known)


def generate_session_blocks(
    labelled: LabelledFeatures,
    sessions: np.ndarray,
    questioned_sessions: Sequence[str],
    max_references: int,
    count: int = 24,
) -> Iterator[TrialBlock]:
    """Calibration blocks whose counts of units and of known documents are log-uniform."""
    rng = np.random.default_rng(0)
    max_unit_count = len(np.unique(labelled.features.units))
    exponents = np.linspace(0, 1, count)
    for index, reference_exponent in enumerate(rng.permutation(exponents)):
        yield draw_session_block(
            labelled,
            sessions,
            questioned_sessions[index % len(questioned_sessions)],
            round(max_references**reference_exponent),
            rng,
            unit_count=round(max_unit_count ** exponents[index]),
        )


def subsample_nontargets(
    trials: ScoredTrials, rng: np.random.Generator, max_ratio: int
) -> ScoredTrials:
    keep_probability = max_ratio * trials.same.sum() / (~trials.same).sum()
    return trials.take(trials.same | (rng.random(len(trials)) < keep_probability))


def pool_trials(parts: Sequence[tuple[str, ScoredTrials]]) -> tuple[ScoredTrials, np.ndarray]:
    """All trials and their part indices. The parts of one dataset share writer and origin ids."""
    datasets = [dataset for dataset, _ in parts]
    relabelled = [
        replace(
            part,
            questioned_writers=part.questioned_writers + WRITER_ID_STRIDE * datasets.index(dataset),
            known_writers=part.known_writers + WRITER_ID_STRIDE * datasets.index(dataset),
            origins=part.origins + (datasets.index(dataset) << ORIGIN_ID_SHIFT),
        )
        for dataset, part in parts
    ]
    groups = np.repeat(np.arange(len(parts)), [len(part) for part in relabelled])
    return ScoredTrials.concatenate(relabelled), groups
