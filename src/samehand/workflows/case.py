"""Running one case: questioned writing against the known writing of one person."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from samehand.calibration.threshold import (
    ThresholdDecision,
    compute_decision_threshold,
    select_decision_log10_lr,
)
from samehand.calibration.verbal_scale import UNRELATED
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.diagnostics.display import displayable
from samehand.errors import Refusal
from samehand.evaluation.known_consistency import check_known_consistency
from samehand.evaluation.known_samples import merge_known_samples, read_known_sample
from samehand.evaluation.leave_out import UNSCORED, LeaveOutScorer, find_copy_refusals
from samehand.evaluation.passage_filter import (
    PassageFilter,
    SampleIndex,
    TrimmedPair,
    add_keypoints,
)
from samehand.evaluation.samples import Sample, check_sample, merge_samples, read_sample
from samehand.evaluation.worksheet_pairs import recover_case_samples
from samehand.features.vectors import Features
from samehand.imaging.ink_serialization import InkList
from samehand.methods.protocol import DecidingMethod, Decision, Method
from samehand.methods.units.pairing import check_unpaired_units
from samehand.population.model import DECIMALS, Population
from samehand.runtime.parallel import map_in_threads
from samehand.runtime.progress import track_progress
from samehand.scoring.scores import Scores, Statistics
from samehand.workflows.request import Request
from samehand.workflows.result import Result
from samehand.workflows.sample_cache import SampleCache

logger = logging.getLogger(__name__)


@displayable(lambda case: case.result.lines())
@dataclass(frozen=True, eq=False)
class Case:
    """A result with its intermediate values, so that a report recomputes nothing.

    Attributes:
        known: each known sample, less any shared passage. One with a refusal was skipped.
        pooled: the known writing as it was scored, with copies left out.
        statistics: the population's statistics, refitted without the pair's writers if needed.
        scores: (1, 1); None if the case was refused before it was scored.
        parts: the signature's and the sentence's own cases, where the two are fused. The other
            attributes are then the signature's.
    """

    request: Request
    result: Result
    method: Method
    population: Population
    questioned: Sample
    known: tuple[Sample, ...]
    pooled: Sample
    statistics: Statistics
    scores: Scores | None = None
    parts: tuple[Case, ...] = ()

    def compute_part_log10_lrs(self, features: Features) -> np.ndarray:
        """The log10 LR of each row of `features` against the known writing; NaN if refused."""
        parts = [features.take(slice(row, row + 1)) for row in range(len(features))]
        if not parts:
            return np.zeros(0)
        scores = self.method.score_pairs(parts, [self.pooled.features], self.statistics)
        return self.population.compute_log10_lr(scores).log10_lr[:, 0]


def run_case(
    request: Request, method: Method, population: Population, cache: SampleCache | None = None
) -> Case:
    read = cache.read_sample if cache else read_sample
    readers = [partial(read, request.questioned, method)]
    readers += [
        partial(read_known_sample, each, method, population, read) for each in request.known
    ]
    samples = map_in_threads(lambda reader: add_keypoints(reader(), method), readers)
    unchecked_questioned, *known = track_progress(samples, "Reading the samples", len(readers))
    questioned = check_sample(merge_samples([unchecked_questioned]), method, population)
    questioned, known = recover_case_samples(questioned, known, method, population)
    pooled = merge_known_samples(known)
    case = Case(
        request,
        Result(
            method.name,
            population.bounds,
            alternative=population.alternative,
            false_accept=request.false_accept,
        ),
        method,
        population,
        questioned,
        tuple(known),
        pooled,
        population.statistics,
    )
    leave_out_scorer = LeaveOutScorer(method, population)
    try:
        _raise_refusals([questioned, pooled])
        usable = [sample for sample in known if not sample.refusal]
        pair = (
            PassageFilter(method, population).trim_pairs(questioned, SampleIndex([pooled])).get(0)
        )
        if pair is None or pair.is_copy:
            for reason in find_copy_refusals([questioned], usable).values():
                raise Refusal(reason)
        consistency_warnings = check_known_consistency(usable, pooled, leave_out_scorer)
        pooled = replace(pooled, warnings=(*pooled.warnings, *consistency_warnings))
        case = replace(case, pooled=check_sample(pooled, method, population))
        _raise_refusals([case.pooled])
        if pair is not None:
            case = _use_trimmed_pair(case, pair)
            if pair.refusal:
                raise Refusal(pair.refusal)
        case = _score_case(case, leave_out_scorer)
    except Refusal as refusal:
        case = replace(case, result=replace(case.result, reason=refusal.diagnostic))
        logger.info("The case was refused: %s", refusal.code)
    warnings = [*case.questioned.warnings, *case.pooled.warnings, *case.result.warnings]
    warnings = list(dict.fromkeys([*warnings, *population.notes]))
    return replace(case, result=replace(case.result, warnings=tuple(warnings)))


def _use_trimmed_pair(case: Case, pair: TrimmedPair) -> Case:
    rows = {provenance: row for row, provenance in enumerate(pair.known.provenance)}
    known = []
    for sample in case.known:
        pages = zip(sample.provenance, sample.inks, strict=True)
        inks = InkList(pair.known.inks[rows[page]] if page in rows else ink for page, ink in pages)
        known.append(replace(sample, inks=inks))
    pooled = replace(pair.known, warnings=(*case.pooled.warnings, *pair.known.warnings))
    return replace(case, questioned=pair.questioned, known=tuple(known), pooled=pooled)


def _raise_refusals(samples: Sequence[Sample]) -> None:
    for sample in samples:
        if sample.refusal:
            raise Refusal(sample.refusal)


def _score_case(case: Case, leave_out_scorer: LeaveOutScorer) -> Case:
    questioned, known, population = case.questioned, case.pooled, case.population
    statistics = leave_out_scorer.fit_statistics_without(
        leave_out_scorer.find_excluded_writers(questioned)
        | leave_out_scorer.find_excluded_writers(known)
    )
    scores = leave_out_scorer.score_pairs([questioned], [known])
    if np.isnan(scores.values[0, 0]):
        raise Refusal(scores.reasons.get((0, 0), UNSCORED))
    case = replace(case, statistics=statistics, scores=scores)
    ratios = population.compute_log10_lr(scores)
    log10_lr, unbounded = float(ratios.log10_lr[0, 0]), float(ratios.unbounded[0, 0])
    bounds, warnings = _narrow_bounds(scores, unbounded, population.bounds)
    logger.debug("log10 LR %s, unbounded %s, bounds %s", log10_lr, unbounded, bounds)
    low, high = population.calibrator.compute_interval(
        scores.get_values_against(population.alternative)[0, 0], scores.quality_measures[0, 0]
    )
    low, high = np.clip([low, high], *bounds).round(DECIMALS).tolist()
    warnings += check_unpaired_units(questioned.features, known.features)
    warnings += leave_out_scorer.check_independence([questioned, *case.known])
    unrelated_ratios = (
        population.compute_log10_lr(scores, UNRELATED)
        if population.alternative != UNRELATED
        else None
    )
    result = replace(
        case.result,
        score=float(scores.values.astype(np.float64).round(DECIMALS)[0, 0]),
        log10_lr=log10_lr,
        unbounded_log10_lr=unbounded,
        interval=(low, high),
        bounds=bounds,
        log10_lr_unrelated=float(unrelated_ratios.log10_lr[0, 0]) if unrelated_ratios else None,
        misleading_rate=population.validation.compute_misleading_rate(log10_lr),
        warnings=tuple(warnings),
        rule_decision=_decide_case(
            case, float(select_decision_log10_lr(log10_lr, unbounded, population.bounds))
        ),
    )
    return replace(case, result=result)


def _narrow_bounds(
    scores: Scores, unbounded: float, bounds: tuple[float, float]
) -> tuple[tuple[float, float], list[Diagnostic]]:
    """`bounds` narrowed by the floor and ceiling of `scores`, with a warning if one applies."""
    low, high = bounds
    warnings = []
    if scores.floor is not None and scores.floor[0, 0] > low:
        low = round(float(scores.floor[0, 0]), DECIMALS)
        warnings += [scores.floor_warning] if scores.floor_warning and unbounded < low else []
    if scores.ceiling is not None and scores.ceiling[0, 0] < high:
        high = round(float(scores.ceiling[0, 0]), DECIMALS)
        warnings += [scores.ceiling_warning] if scores.ceiling_warning and unbounded > high else []
    return (low, high), warnings


def _decide_case(case: Case, unbounded: float) -> Decision | None:
    rate = case.request.false_accept
    if rate is None:
        return None
    if isinstance(case.method, DecidingMethod):
        sides = case.questioned.features, case.pooled.features
        return case.method.decide_pair(*sides, case.statistics, rate)
    return ThresholdDecision(
        unbounded, compute_decision_threshold(case.population.validation, rate), rate
    )
