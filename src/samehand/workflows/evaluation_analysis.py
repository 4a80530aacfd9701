"""The supporting data of an evaluation: trials to plot, error by amount, and the worst trials."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from samehand.evaluation.runner import AlternativeResult
from samehand.metrics.curves import split_by_letter_count
from samehand.metrics.error_measures import compute_cllr, compute_eer, rank_refusals_as_errors
from samehand.metrics.summary import Metrics
from samehand.metrics.trials import subsample_trials
from samehand.workflows.evaluate import compute_metrics_by_amount
from samehand.workflows.evaluation_result import Evaluation

# Of each class. More would not move a curve by a pixel.
MAX_PLOTTED_TRIALS = 10_000
WORST_TRIAL_COUNT = 4
MAX_UNITS_PER_SAMPLE = 5
# Enough to reach other writers past one whose trials are all bad.
_MAX_CANDIDATE_TRIALS = 2000


@dataclass(frozen=True, eq=False)
class WeightedTrials:
    """Trials as the metrics count them.

    Attributes:
        log10_lr: bounded; 0 where the trial was refused.
        ranks: unbounded; a refused trial lies beyond all others on the wrong side.
    """

    log10_lr: np.ndarray
    ranks: np.ndarray
    is_target: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class AmountBin:
    """The trials with about one amount of writing: a unit count, or a range of letter counts."""

    unit_count: int | None
    letter_count_range: tuple[float, float] | None
    target_count: int
    nontarget_count: int
    eer: float
    cllr: float


@dataclass(frozen=True, eq=False)
class TrialSample:
    """`path` is the first scan's directory and name; `omitted_count` images are not in `masks`."""

    writer: str
    path: str
    masks: list[np.ndarray]
    omitted_count: int


@dataclass(frozen=True)
class WorstTrial:
    questioned: TrialSample
    known: TrialSample
    log10_lr: float


@dataclass(frozen=True)
class AlternativeAnalysis:
    """The data for one alternative proposition."""

    alternative: str
    figures: Metrics
    plotted_trials: WeightedTrials
    bins: list[AmountBin]
    worst_targets: list[WorstTrial]
    worst_nontargets: list[WorstTrial]


def analyze_evaluation(evaluation: Evaluation) -> tuple[str, list[AlternativeAnalysis]]:
    """The label of the amount that the bins count, and each alternative's analysis.

    For a method that compares units, this runs the trials again at each unit count.
    """
    amount_label, curves = compute_metrics_by_amount(evaluation)
    return amount_label or "Letters on the shorter side", [
        _analyze_alternative(evaluation, alternative, curves.get(alternative, {}))
        for alternative in evaluation.findings
    ]


def _analyze_alternative(
    evaluation: Evaluation, alternative: str, metrics_by_count: Mapping[int, Metrics]
) -> AlternativeAnalysis:
    """Without `metrics_by_count`, which is by unit count, trials are binned by letter count."""
    finding = evaluation.findings[alternative]
    is_target = evaluation.trials.same[finding.pairs]
    ranks = rank_refusals_as_errors(finding.unbounded, is_target)
    log10_lr = np.where(np.isnan(finding.log10_lr), 0.0, finding.log10_lr)
    rows, weights = subsample_trials(ranks, is_target, finding.weights, MAX_PLOTTED_TRIALS)
    bins = [
        AmountBin(
            count, None, metrics.same_pairs, metrics.different_pairs, metrics.eer, metrics.cllr
        )
        for count, metrics in metrics_by_count.items()
    ] or _bin_by_letter_count(
        WeightedTrials(log10_lr, ranks, is_target, finding.weights),
        evaluation.trials.letter_counts[finding.pairs],
    )
    return AlternativeAnalysis(
        alternative,
        finding.figures,
        WeightedTrials(log10_lr[rows], ranks[rows], is_target[rows], weights),
        bins,
        find_worst_trials(evaluation, finding, is_target=True),
        find_worst_trials(evaluation, finding, is_target=False),
    )


def _bin_by_letter_count(weighted: WeightedTrials, letter_counts: np.ndarray) -> list[AmountBin]:
    """Only compared trials are binned: a refused scan has no letter count."""
    compared = np.flatnonzero(np.isfinite(weighted.ranks))
    bins = []
    for members in split_by_letter_count(letter_counts[compared], weighted.is_target[compared]):
        rows = compared[members]
        is_target, weights = weighted.is_target[rows], weighted.weights[rows]
        bins.append(
            AmountBin(
                None,
                (float(letter_counts[rows].min()), float(letter_counts[rows].max())),
                int(is_target.sum()),
                int((~is_target).sum()),
                compute_eer(weighted.ranks[rows], is_target, weights),
                compute_cllr(weighted.log10_lr[rows], is_target, weights),
            )
        )
    return bins


def find_worst_trials(
    evaluation: Evaluation, finding: AlternativeResult, is_target: bool
) -> list[WorstTrial]:
    """The lowest target or the highest non-target trials, at most one for each pair of writers."""
    trials, trial_indices = evaluation.trials, np.flatnonzero(finding.pairs)
    is_candidate = (trials.same[trial_indices] == is_target) & np.isfinite(finding.unbounded)
    candidates = np.flatnonzero(is_candidate)
    sign = 1 if is_target else -1
    order = candidates[np.argsort(finding.unbounded[candidates] * sign, kind="stable")]
    worst: dict[frozenset[int], WorstTrial] = {}
    for index in order[:_MAX_CANDIDATE_TRIALS]:
        trial = trial_indices[index]
        writer_pair = frozenset((trials.questioned_writers[trial], trials.known_writers[trial]))
        if writer_pair not in worst and len(worst) < WORST_TRIAL_COUNT:
            questioned, known = (
                _collect_sample(evaluation, trials.samples[side[trial]])
                for side in (trials.questioned, trials.known)
            )
            worst[writer_pair] = WorstTrial(questioned, known, float(finding.log10_lr[index]))
    return list(worst.values())


def _collect_sample(evaluation: Evaluation, rows: np.ndarray) -> TrialSample:
    dataset = evaluation.writing
    rows = rows[np.isin(rows, dataset.usable)]
    units = dataset.labelled.features.units[rows]
    # One image of each unit, in the same order on both sides.
    selected_rows = rows[np.unique(units, return_index=True)[1]][:MAX_UNITS_PER_SAMPLE]
    return TrialSample(
        str(dataset.labelled.writers[rows[0]]),
        "/".join(Path(dataset.paths[selected_rows[0]]).parts[-2:]),
        [dataset.inks[row].mask for row in selected_rows],
        len(rows) - len(selected_rows),
    )
