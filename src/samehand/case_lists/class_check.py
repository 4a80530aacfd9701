"""`check_class`: each script against its student's known writing, itself, and the others."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from samehand.case_lists.class_matches import PairScorer, StudentSample, find_matches
from samehand.case_lists.class_result import CSV_COLUMNS, CheckedStudent, ClassCheck, ScriptHand
from samehand.case_lists.outputs import HANDS_SUFFIX, ReportPaths, prepare_outputs
from samehand.case_lists.pairing import Student
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError, UsageError
from samehand.evaluation.population_loading import PopulationInput, open_population
from samehand.evaluation.samples import Sample, build_sample, check_sample, prepare_sample
from samehand.imaging.ink_serialization import InkList
from samehand.io.output import PathName, write_csv, write_file
from samehand.io.source import Source
from samehand.methods.free_text.method import METHOD
from samehand.population.model import Population
from samehand.report.output import write_report
from samehand.runtime.parallel import map_in_parallel
from samehand.runtime.progress import track_progress, use_progress_listener
from samehand.workflows.hands import HandsResult, hands
from samehand.workflows.verify import examine

logger = logging.getLogger(__name__)

MAX_STUDENTS = 2000
_SEVERAL_WRITERS_CODES = {
    "sample.multi_writer",
    "sample.multi_writer_page",
    "sample.outlier_lines_removed",
    "sample.possibly_multi_writer",
}


@dataclass(frozen=True)
class _Options:
    population: PopulationInput
    report_paths: ReportPaths | None
    examiner: str
    notes: str


def check_class(
    students: Iterable[Student],
    *,
    csv: PathName | None = None,
    report: PathName | None = None,
    population: PopulationInput = None,
    examiner: str = "",
    notes: str = "",
) -> ClassCheck:
    """Check the students from `pair_scripts`. A failed student is reported; the others still run.

    Each ratio is the one that `verify` gives. The comparisons between students reuse its features.
    Only a script in which it meets a second hand is read again, by `hands`.

    Args:
        csv: where to write the summary.
        report: a directory for the reports and their index, or the index's path, FILE.html.
    """
    students = list(students)
    names = [student.name for student in students]
    if not any(student.script for student in students):
        raise UsageError("classes.check.no_scripts")
    if len(students) > MAX_STUDENTS:
        raise UsageError("classes.check.too_many_students", max_count=MAX_STUDENTS)
    if repeated_names := [name for name, count in Counter(names).items() if count > 1]:
        raise UsageError("classes.check.repeated_student", names=repeated_names)
    resolved_population = open_population(population, METHOD)
    sources = (source for student in students for source in (*student.script, *student.known))
    inputs = [resolved_population.name, *sources]
    report_paths = prepare_outputs(names, csv, CSV_COLUMNS, report, inputs)
    logger.info("Checking %d students", len(students))
    check_student = partial(
        _check_student, options=_Options(population, report_paths, examiner, notes)
    )
    outcomes = map_in_parallel(check_student, list(enumerate(students, 1)))
    checked, samples = [], []
    for student, student_samples in track_progress(outcomes, "Checking scripts", len(students)):
        checked.append(student)
        samples += student_samples
    doubtful_names = {student.name for student in checked if student.lowest_log10_lr < 0}
    matches, comparison_count = find_matches(samples, doubtful_names, resolved_population)
    checked = [replace(student, matches=matches.get(student.name, ())) for student in checked]
    checked.sort(key=lambda student: student.sort_key)
    result = ClassCheck(checked, resolved_population, comparison_count)
    if csv is not None:
        write_csv(csv, CSV_COLUMNS, (student.build_csv_row() for student in checked), inputs)
    if report_paths is not None:
        write_file(report_paths.index, _render_index(result), inputs)
    return result


def _check_student(
    numbered_student: tuple[int, Student], options: _Options
) -> tuple[CheckedStudent, list[StudentSample]]:
    row_number, student = numbered_student
    try:
        with use_progress_listener(None):
            checked, samples = _examine_student(student, row_number, options)
    except (FileError, UsageError) as error:
        return CheckedStudent(student.name, problem=error.diagnostic), []
    usable = (entry for entry in samples if not entry.sample.refusal)
    return checked, [replace(entry, sample=_compact_sample(entry.sample)) for entry in usable]


def _examine_student(
    student: Student, row_number: int, options: _Options
) -> tuple[CheckedStudent, list[StudentSample]]:
    population, name = open_population(options.population, METHOD), student.name
    if not student.script:
        checked = CheckedStudent(name, problem=Diagnostic("classes.check.no_script"))
        if not student.known:
            return checked, []
        sample = prepare_sample(_combine_sources(student.known), METHOD, population)
        return checked, [StudentSample(name, "known", sample)]
    details = {"case_number": name, "examiner": options.examiner, "notes": options.notes}
    if student.known:
        case = examine(
            _combine_sources(student.script), student.known, population=options.population
        )
        checked, script = CheckedStudent(name, case.result), case.questioned
        # A case that is refused for its script leaves the known writing unchecked.
        known = check_sample(case.pooled, METHOD, population)
        if options.report_paths is not None:
            write_report(case, path := options.report_paths.get_path(row_number), **details)
            checked = replace(checked, report=path.name)
    else:
        checked = CheckedStudent(name, problem=Diagnostic("classes.check.no_known"))
        script = prepare_sample(_combine_sources(student.script), METHOD, population)
        known = Sample(Source(b""), refusal=checked.problem)
    samples = [StudentSample(name, "script", script), StudentSample(name, "known", known)]
    codes = {diagnostic.code for diagnostic in (script.refusal, *script.warnings) if diagnostic}
    if codes.isdisjoint(_SEVERAL_WRITERS_CODES):
        return checked, samples
    segmentation = hands(student.script, population=population)
    if not segmentation.changes:
        return checked, samples
    if options.report_paths is not None:
        path = options.report_paths.get_path(row_number, HANDS_SUFFIX)
        write_report(segmentation, path, **details)
        checked = replace(checked, hands_report=path.name)
    script_hands = []
    for number in range(1, segmentation.count + 1):
        hand, sample = _compare_hand(segmentation, number, known, population)
        script_hands.append(hand)
        samples.append(StudentSample(name, "script", sample, number))
    return replace(checked, hands=script_hands, change=segmentation.summary), samples


def _combine_sources(sources: Sequence[Source]) -> Source:
    return sources[0] if len(sources) == 1 else Source(tuple(sources))


def _compare_hand(
    segmentation: HandsResult, number: int, known: Sample, population: Population
) -> tuple[ScriptHand, Sample]:
    rows = [row for row, segment in enumerate(segmentation.segments) if segment.hand == number]
    source = Source(b"", name=f"hand {number}")
    sample = build_sample(segmentation.inks.take(rows), METHOD, source)
    sample = check_sample(sample, METHOD, population)
    log10_lr = np.nan
    if not sample.refusal and not known.refusal:
        log10_lr = PairScorer(population).score_pair(sample, known).log10_lr
    segments = [segmentation.segments[row] for row in rows]
    return ScriptHand(number, segments, None if np.isnan(log10_lr) else log10_lr), sample


def _compact_sample(sample: Sample) -> Sample:
    """Without what only the few matches need, which is most of a sample's memory."""
    inks, source = InkList(sample.inks.to_packed()), Source(b"", name=sample.name)
    return replace(sample, inks=inks, source=source, keypoints=())


def _render_index(result: ClassCheck) -> str:
    from samehand.report.case_list import IndexRow, render_case_list

    rows = []
    for student in result.students:
        leads = [(student.hands_statement, student.hands_report)] if student.hands_statement else []
        leads += [(match.statement, None) for match in student.matches]
        outcome = student.result or student.problem or ""
        rows.append(IndexRow(student.name, outcome, student.report, leads))
    return render_case_list(rows, [result.summary, *result.explanation])
