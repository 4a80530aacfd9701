"""Exact counts of the validation pairs that reached a ratio, for each kind of case."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samehand.metrics.summary import Metrics, compute_metrics
from samehand.metrics.trials import ScoredTrials, encode_document_pairs

CONFIDENCE_LEVEL = 0.95
MIN_PAIRS = 30
"""Of each class in a stratum."""
_STEPS_PER_DECADE = 100
_LETTER_EDGES = (0, 3, 9, 32, 100, 250, np.inf)
_RESAMPLES = 100


class Condition(NamedTuple):
    """What the pairs of a stratum have in common. An empty field is not recorded.

    Attributes:
        script: as the method's `classify_case` names it.
        sessions: "different" days, the "same" day, or "simulated": one day's scores, shifted as
            measured across days in another set.
    """

    script: str = ""
    sessions: str = ""


class Exceedance(NamedTuple):
    """The pairs of one class whose ratio was at least as strong as some ratio, in its direction.

    Attributes:
        exceeding_count, pair_count: those pairs, and all pairs.
        writer_count: the known writers of those pairs.
        upper_limit: of their rate, one-sided at `CONFIDENCE_LEVEL`.
    """

    exceeding_count: int
    pair_count: int
    writer_count: int
    upper_limit: float


@dataclass(frozen=True, eq=False)
class Stratum:
    """The validation trials of one condition and one range of amounts of writing.

    Attributes:
        letter_range: the least and the greatest letter count of a trial's shorter side.
        figures: of all its trials, with equal weight for each writer.
        independent_counts: the distinct pairs of writers among its targets, and its non-targets.
        counts: (class, pairs or writers, thresholds) int, with targets first. Thresholds run
            between the bounds; those under 1 count ratios at or below them, others at or above.
    """

    condition: Condition
    letter_range: tuple[float, float]
    figures: Metrics
    independent_counts: tuple[int, int]
    counts: np.ndarray

    def count_exceedances(self, log10_lr: float) -> tuple[Exceedance, Exceedance]:
        """Among targets, and among non-targets. `log10_lr` is rounded towards 0, by under 0.01.

        The limit is Clopper and Pearson's for as many trials as there are pairs of writers, since
        the pairs of documents of the same writers are not independent.
        """
        from scipy.special import betaincinv

        steps = _list_threshold_steps(self.figures.bounds)
        step = int(np.trunc(round(log10_lr * _STEPS_PER_DECADE, 6)))
        column = np.clip(step - (log10_lr < 0 and step == 0), steps[0], steps[-1]) - steps[0]
        totals = self.figures.same_pairs, self.figures.different_pairs
        exceedances = []
        for (count, writer_count), total, size in zip(
            self.counts[:, :, column].tolist(), totals, self.independent_counts, strict=True
        ):
            errors = size * count / total
            limit = betaincinv(errors + 1, size - errors, CONFIDENCE_LEVEL) if count < total else 1
            exceedances.append(Exceedance(count, total, writer_count, float(limit)))
        return exceedances[0], exceedances[1]


def _list_threshold_steps(bounds: tuple[float, float]) -> np.ndarray:
    lowest, highest = (round(bound * _STEPS_PER_DECADE) for bound in bounds)
    return np.arange(min(lowest, -1), highest + 1)


def _count_at_thresholds(values: np.ndarray, writers: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """(2, thresholds): pairs, and their writers. The step -1 counts every ratio under 1."""
    counts = []
    for sign, thresholds in ((-1, steps[steps < 0]), (1, steps[steps >= 0])):
        order = np.argsort(-sign * values, kind="stable")
        limits = np.where(thresholds == -1, 1e-9, sign * thresholds / _STEPS_PER_DECADE - 1e-9)
        pair_counts = np.searchsorted(-sign * values[order], -limits, "right")
        first_ranks = np.sort(np.unique(writers[order], return_index=True)[1])
        counts.append([pair_counts, np.searchsorted(first_ranks, pair_counts)])
    return np.hstack(counts).astype(np.int32)


def _build_stratum(
    condition: Condition,
    trials: ScoredTrials,
    weights: np.ndarray,
    bounds: tuple[float, float],
    resamples: int,
) -> Stratum:
    """A pair of documents with several trials is counted by one of them, drawn at random."""
    writers = trials.questioned_writers, trials.known_writers
    figures = compute_metrics(
        trials.scores,
        trials.same,
        *writers,
        bounds,
        origins=trials.origins,
        weights=weights,
        resamples=min(resamples, _RESAMPLES),
    )
    counts, sizes, rng = [], [], np.random.default_rng(0)
    for members in (trials.same, ~trials.same):
        rows = rng.permutation(np.flatnonzero(members))
        rows = rows[np.unique(trials.origins[rows], return_index=True)[1]]
        log10_lrs, steps = trials.scores[rows].clip(*bounds), _list_threshold_steps(bounds)
        counts.append(_count_at_thresholds(log10_lrs, writers[1][rows], steps))
        sizes.append(len(np.unique(encode_document_pairs(*(side[rows] for side in writers)))))
    letter_range = float(trials.letter_counts.min()), float(trials.letter_counts.max())
    return Stratum(condition, letter_range, figures, (sizes[0], sizes[1]), np.array(counts))


def _split_by_amount(trials: ScoredTrials, members: np.ndarray) -> Iterator[np.ndarray]:
    """Masks of the ranges of `_LETTER_EDGES`. One with too few pairs joins a neighbour."""

    def has_enough_pairs(mask: np.ndarray) -> bool:
        classes = mask & trials.same, mask & ~trials.same
        return min(len(np.unique(trials.origins[rows])) for rows in classes) >= MIN_PAIRS

    for edge in _LETTER_EDGES[1:]:
        shorter = members & (trials.letter_counts < edge)
        if has_enough_pairs(shorter) and (edge == np.inf or has_enough_pairs(members & ~shorter)):
            yield shorter
            members = members & ~shorter


def build_strata(
    trials: ScoredTrials,
    weights: np.ndarray,
    bounds: tuple[float, float],
    conditions: Mapping[Condition, np.ndarray],
    resamples: int,
) -> tuple[Stratum, ...]:
    """The stratum of all trials, then one for each condition and amount that has enough pairs.

    Args:
        trials: with finite, unbounded log10 ratios as their `scores`, and writers as indices.
        conditions: a mask of the trials for each.
    """
    everything = Condition(), np.ones(len(trials), bool)
    masks = [
        (condition, mask)
        for condition, members in conditions.items() or [everything]
        for mask in _split_by_amount(trials, members)
        if condition != Condition() or not mask.all()
    ]
    return tuple(
        _build_stratum(condition, trials.take(mask), weights[mask], bounds, resamples)
        for condition, mask in (everything, *masks)
    )


def select_stratum(strata: Sequence[Stratum], script: str, letter_count: float) -> Stratum:
    """The one most like a case: of its script, with its amount of writing or else the next lower.

    Without a stratum of that script it is the first, which holds all trials.
    """
    candidates = [each for each in strata[1:] if each.condition.script in (script, "")]
    candidates = candidates or [strata[0]]
    shorter = [each for each in candidates if each.letter_range[0] <= letter_count]
    return shorter[-1] if shorter else candidates[0]
