"""The supporting data of a compared case: validation rates, per-part ratios and measures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from samehand.calibration.comparable_trials import select_comparable_trials
from samehand.calibration.error_counts import Stratum, select_stratum
from samehand.calibration.validation import Validation
from samehand.features.examiner_measures import MEASURES, Measure, measure_handwriting
from samehand.imaging.ink import Ink
from samehand.methods.free_text.explanation import MAX_PAGES
from samehand.methods.protocol import ClassifyingMethod, PieceMatch
from samehand.workflows.case import Case

# Of each side. With `MAX_PAGES`, this bounds the analysis of a whole notebook.
MAX_UNITS = 300
# Percentiles of fewer samples are unreliable.
MIN_POPULATION_SAMPLES = 10


@dataclass(frozen=True, eq=False)
class MeasureComparison:
    """One examiner measure. Pairs are (questioned, known).

    Attributes:
        medians: over the pages or units of each side.
        known_values: of each known page; only their median where the units differ.
        fractions_below: of `population_values`; None if the population has too few.
    """

    measure: Measure
    medians: tuple[float, float]
    known_values: np.ndarray
    population_values: np.ndarray
    fractions_below: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class CaseAnalysis:
    """The data behind one likelihood ratio. A signature fused with a sentence has two.

    Attributes:
        letter_counts: of the questioned and of the known side.
        comparable_trials: the validation trials with a similar letter count.
        stratum: the validation's counts for cases like this one.
        parts, part_log10_lrs: each questioned line or unit, and its ratio alone, within the case's
            bounds; NaN if too short.
        matches: by descending similarity.
        is_complete: whether `parts`, `matches` and `measures` cover all of the ink.
    """

    case: Case
    letter_counts: tuple[float, float]
    comparable_trials: Validation
    stratum: Stratum
    parts: Sequence[Ink]
    part_log10_lrs: np.ndarray
    matches: Sequence[PieceMatch]
    measures: list[MeasureComparison]
    is_complete: bool


def find_case_stratum(case: Case) -> Stratum:
    """The validation pairs that are most like a compared case, in script and amount of writing."""
    sides = case.questioned.features, case.pooled.features
    script = ""
    if isinstance(case.method, ClassifyingMethod):
        script = case.method.classify_case(*sides, case.statistics)
    letter_count = min(float(side.letter_counts.sum()) for side in sides)
    return select_stratum(case.population.validation.strata, script, letter_count)


def analyze_case(case: Case) -> CaseAnalysis:
    """Analyze a case that was compared."""
    validation = case.population.validation
    compares_units = case.method.capabilities.compares_units
    letter_counts = (
        float(case.questioned.features.letter_counts.sum()),
        float(case.pooled.features.letter_counts.sum()),
    )
    comparable_trials = select_comparable_trials(validation, min(letter_counts))
    max_count = MAX_UNITS if compares_units else MAX_PAGES
    questioned, known = case.questioned.inks[:max_count], case.pooled.inks[:max_count]
    explanation = case.method.explain_case(questioned, known, case.statistics)
    part_log10_lrs = case.compute_part_log10_lrs(explanation.features).clip(*case.result.bounds)
    if not compares_units:
        # The calibrator would clamp a shorter line to the minimum letter count of its trials.
        is_too_short = explanation.features.letter_counts < validation.letter_counts.min()
        part_log10_lrs = np.where(is_too_short, np.nan, part_log10_lrs)
    return CaseAnalysis(
        case,
        letter_counts,
        comparable_trials,
        find_case_stratum(case),
        explanation.parts,
        part_log10_lrs,
        explanation.matches,
        _compare_measures(case, questioned, known),
        is_complete=max(len(case.questioned.inks), len(case.pooled.inks)) <= max_count,
    )


def _compare_measures(
    case: Case, questioned_inks: Sequence[Ink], known_inks: Sequence[Ink]
) -> list[MeasureComparison]:
    """The measures that are defined on both sides, over the units that both sides have."""
    shared_units = {ink.unit for ink in questioned_inks} & {ink.unit for ink in known_inks}
    if not shared_units:
        return []
    tables = [
        np.array([measure_handwriting(ink.mask) for ink in inks if ink.unit in shared_units])
        for inks in (questioned_inks, known_inks)
    ]
    comparisons = []
    for column, measure in enumerate(MEASURES):
        if case.method.capabilities.compares_units and measure.needs_running_text:
            continue
        questioned, known = (_select_finite(table[:, column]) for table in tables)
        if not (len(questioned) and len(known)):
            continue
        medians = float(np.median(questioned)), float(np.median(known))
        values = _select_finite(case.population.measures[:, column : column + 1])
        fractions = None
        if len(values) >= MIN_POPULATION_SAMPLES:
            fractions = float(np.mean(values < medians[0])), float(np.mean(values < medians[1]))
        known_values = known if len(shared_units) == 1 else np.array(medians[1:])
        comparisons.append(MeasureComparison(measure, medians, known_values, values, fractions))
    return comparisons


def _select_finite(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)].astype(np.float64)
