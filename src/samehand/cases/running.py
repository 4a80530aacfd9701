"""Comparing a case file, which records the run in its log."""

import hashlib
import json
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from samehand import __version__
from samehand.calibration.threshold import parse_rate
from samehand.cases.case_file import CaseContents, CaseFile
from samehand.cases.records import LogEntry, LoggedComparison, Wording
from samehand.cases.sources import get_exhibit_text, read_side_samples
from samehand.cases.subjects import plan_comparisons, run_comparisons
from samehand.cases.table import CaseTable, Comparison
from samehand.errors import UsageError
from samehand.evaluation.population_loading import PopulationInput
from samehand.io.output import PathName
from samehand.methods.registry import METHODS
from samehand.workflows.sample_cache import SampleCache
from samehand.workflows.verify import Verifier

_INPUT_FIELDS = {"side_id", "name", "sha256", "pages", "regions", "text", "words", "is_sentence"}


def verify_case_file(path: PathName, *, population: PopulationInput = None) -> CaseTable:
    """Compare every questioned item of a case file with every subject, and log the run in it.

    Args:
        population: its file, if the case does not use the bundled one.
    """

    def get_population(name: str) -> PopulationInput:
        if name and population is None:
            raise UsageError("workspace.case.population_needed", name=name)
        if not name and population is not None:
            raise UsageError("workspace.case.population_unexpected")
        return population

    return run_case_file(lambda: nullcontext(CaseFile(Path(path))), get_population, SampleCache())


def run_case_file(
    hold_case: Callable[[], AbstractContextManager[CaseFile]],
    get_population: Callable[[str], PopulationInput],
    cache: SampleCache,
    word_comparison: Callable[[Comparison], Wording | None] = lambda _: None,
    *,
    is_repeat: bool = False,
) -> CaseTable:
    """Run the case that `hold_case` gives. It is not held while the comparisons run.

    Args:
        get_population: from the name in the case's settings.
        is_repeat: a logged run is recomputed, as for its report. It is logged only if it differs.
    """
    with hold_case() as case_file:
        contents = case_file.read_contents()
        items, subjects = (
            [
                each
                for side in sides
                if (each := read_side_samples(case_file, contents, side)).sources
            ]
            for sides in (contents.questioned_items, contents.subjects)
        )
    settings = contents.settings
    false_accept = parse_rate(settings.false_accept) if settings.false_accept.strip() else None
    population = get_population(settings.population)
    verifier = Verifier.open(settings.method, population, None, false_accept, cache)
    plan = plan_comparisons(verifier, items, subjects)
    entry = LogEntry(
        examiner=contents.details.examiner,
        samehand_version=__version__,
        settings=contents.settings,
        population_sha256=verifier.population.sha256,
        input_digest=compute_input_digest(contents),
        exhibits=[exhibit for exhibit in contents.exhibits if not exhibit.is_removed],
    )
    previous = find_current_entry(contents) if is_repeat else None
    if previous is None:
        with hold_case() as case_file:
            case_file.add_records(entry)

    table = run_comparisons(verifier, plan)
    outcome = {
        "state": "finished",
        "comparisons": [_log_comparison(each, word_comparison) for each in table.subjects],
        "questioned_pairs": [
            _log_comparison(each, word_comparison) for each in table.questioned_pairs
        ],
    }
    finished = entry.model_copy(update=outcome)
    with hold_case() as case_file:
        if previous is None:
            case_file.update_record(LogEntry, entry.id, lambda _: outcome)
        elif _get_ratios(previous) != _get_ratios(finished):
            case_file.add_records(finished)
        return replace(table, contents=replace(contents, log=case_file.read_contents().log))


def compute_input_digest(contents: CaseContents) -> str:
    """A hash of everything in a case that can change a ratio."""
    settings = contents.settings
    is_known_method = settings.method in METHODS  # A later samehand may have made the case.
    exhibits = [
        exhibit.model_dump(include=_INPUT_FIELDS)
        | ({} if is_known_method and get_exhibit_text(exhibit, settings) else {"text": ""})
        for exhibit in contents.exhibits
        if not exhibit.is_removed
    ]
    return hashlib.sha256(json.dumps([dict(settings), exhibits]).encode()).hexdigest()


def find_current_entry(contents: CaseContents) -> LogEntry | None:
    """The latest finished run on the case's present exhibits and settings."""
    digest = compute_input_digest(contents)
    entries = (entry for entry in reversed(contents.log) if entry.state == "finished")
    return next((entry for entry in entries if entry.input_digest == digest), None)


def _log_comparison(
    comparison: Comparison, word_comparison: Callable[[Comparison], Wording | None]
) -> LoggedComparison:
    result = comparison.result
    return LoggedComparison(
        questioned_id=comparison.questioned_id,
        questioned=comparison.questioned,
        other_id=comparison.id,
        other=comparison.name,
        log10_lr=result.log10_lr,
        alternative=result.alternative,  # type: ignore[arg-type]
        reason_code=result.reason.code if result.reason else None,
        log10_lr_against_others=comparison.log10_lr_against_others,
        against_others_reason=comparison.against_others_reason,
        wording=word_comparison(comparison),
    )


def _get_ratios(entry: LogEntry) -> list[float | None]:
    return [each.log10_lr for each in (*entry.comparisons, *entry.questioned_pairs)]
