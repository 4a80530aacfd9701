"""`verify_subjects`: questioned items against the pooled known writing of each named subject."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

from samehand.cases.table import (
    CaseTable,
    Comparison,
    check_closed_set,
    compute_log10_lrs_against_others,
)
from samehand.errors import UsageError
from samehand.evaluation.population_loading import PopulationInput
from samehand.io.selection import SampleInput, coerce_single_source, coerce_sources
from samehand.io.source import Source, get_source_name
from samehand.methods.protocol import Method
from samehand.methods.registry import DEFAULT_METHOD
from samehand.runtime.progress import track_progress
from samehand.workflows.request import Request
from samehand.workflows.sample_cache import SampleCache
from samehand.workflows.verify import Verifier


@dataclass(frozen=True)
class SideSamples:
    """A subject, or a questioned item, which has one source and at most one sentence."""

    id: str
    name: str
    sources: Sequence[Source]
    sentences: Sequence[Source] = ()


def verify_subjects(
    questioned: SampleInput | Mapping[str, SampleInput],
    subjects: Mapping[str, SampleInput | Iterable[SampleInput]],
    *,
    method: str | Method = DEFAULT_METHOD,
    population: PopulationInput = None,
    text: str | None = None,
    false_accept: float | None = None,
) -> CaseTable:
    """`verify` for each questioned item and each subject. Every file is read once.

    Args:
        questioned: one sample, or several by name.
        subjects: each person's known samples, by name.
    """
    if not isinstance(subjects, Mapping):
        raise UsageError("workspace.case.invalid_subjects")
    verifier = Verifier.open(method, population, text, false_accept, SampleCache())
    needs_text = verifier.method.capabilities.needs_text and text is None
    if not isinstance(questioned, Mapping):
        source = coerce_single_source(questioned, "questioned image", needs_text)
        questioned = {get_source_name(source): source}
    items = [
        SideSamples(f"questioned-{index}", name, [coerce_single_source(sample, name, needs_text)])
        for index, (name, sample) in enumerate(questioned.items())
    ]
    known = [
        SideSamples(f"subject-{index}", name, coerce_sources(samples, name, needs_text))
        for index, (name, samples) in enumerate(subjects.items())
    ]
    return run_comparisons(verifier, plan_comparisons(verifier, items, known))


@dataclass(frozen=True)
class PlannedComparison:
    item: SideSamples
    other: SideSamples
    is_subject: bool
    request: Request


def plan_comparisons(
    verifier: Verifier, items: Sequence[SideSamples], subjects: Sequence[SideSamples]
) -> list[PlannedComparison]:
    """Validate every comparison before any is run. Several items need no subject."""
    if not items:
        raise UsageError("workspace.case.no_questioned")
    if not subjects and len(items) < 2:
        raise UsageError("workspace.case.no_subject")
    plan = []
    for item, subject in product(items, subjects):
        sentence = next(iter(item.sentences), None)
        request = verifier.build_request(
            item.sources[0], subject.sources, sentence, subject.sentences
        )
        plan.append(PlannedComparison(item, subject, True, request))
    for item, other in combinations(items, 2):
        request = verifier.build_request(item.sources[0], other.sources)
        plan.append(PlannedComparison(item, other, False, request))
    return plan


def run_comparisons(verifier: Verifier, plan: Sequence[PlannedComparison]) -> CaseTable:
    rows: dict[str, list[Comparison]] = {}
    pairs: list[Comparison] = []
    for step in track_progress(plan, "Comparing", len(plan)):
        case = verifier.run_request(step.request)
        comparison = Comparison(step.item.id, step.item.name, step.other.id, step.other.name, case)
        (rows.setdefault(step.item.id, []) if step.is_subject else pairs).append(comparison)
    return CaseTable([each for row in rows.values() for each in _weigh_subjects(row)], pairs)


def _weigh_subjects(row: list[Comparison]) -> list[Comparison]:
    if len(row) < 2:
        return row
    results = [comparison.result for comparison in row]
    if reason := check_closed_set(results):
        return [replace(comparison, against_others_reason=reason) for comparison in row]
    return [
        replace(comparison, log10_lr_against_others=log10_lr)
        for comparison, log10_lr in zip(row, compute_log10_lrs_against_others(results), strict=True)
    ]
