"""Writing the report of a case, an evaluation or a job on a collection to a file."""

from typing import overload

from samehand.cases.table import CaseTable
from samehand.errors import UsageError
from samehand.io.output import PathName, check_output_path, write_file
from samehand.report.details import CaseDetails
from samehand.workflows.case import Case
from samehand.workflows.evaluation_result import Evaluation


@overload
def write_report(
    subject: object, path: PathName, *, case_number: str = "", examiner: str = "", notes: str = ""
) -> None: ...
@overload
def write_report(
    subject: Case | CaseTable,
    path: PathName,
    *,
    case_number: str = "",
    examiner: str = "",
    notes: str = "",
    summary: bool,
) -> None: ...
def write_report(
    subject: object,
    path: PathName,
    *,
    case_number: str = "",
    examiner: str = "",
    notes: str = "",
    summary: bool = False,
) -> None:
    """Write a result as one HTML file.

    Args:
        subject: what `examine`, `verify_subjects`, `verify_case_file`, `evaluate`, `search`,
            `group` or `hands` returned.
        summary: write the summary for lay readers instead. Only the first three have one.
    """
    details = CaseDetails(case_number, examiner, notes)
    if isinstance(subject, CaseTable) or (summary and isinstance(subject, Case)):
        from samehand.report import case_table

        table = case_table.build_single_table(subject) if isinstance(subject, Case) else subject
        requests = [each.case.request for each in (*table.subjects, *table.questioned_pairs)]
        inputs = [each for request in requests for each in (*request.sources, request.population)]
        # A table does not hold the path of its case file, so `kind` is what protects that.
        check_output_path(path, inputs, kind="report")
        render = case_table.render_table_summary if summary else case_table.render_table_report
        write_file(path, render(table, details), inputs)
    elif summary:
        raise UsageError("request.unsupported_report", type_name=type(subject).__name__)
    elif isinstance(subject, Case):
        from samehand.report.case import render_case_report

        html = render_case_report(subject, details)
        write_file(path, html, [*subject.request.sources, subject.request.population])
    elif isinstance(subject, Evaluation):
        from samehand.report.validation import render_validation_report

        write_file(path, render_validation_report(subject), subject.inputs)
    else:
        from samehand.report.collections import RENDERERS

        if type(subject) not in RENDERERS:
            raise UsageError("request.unsupported_report", type_name=type(subject).__name__)
        write_file(path, RENDERERS[type(subject)](subject), getattr(subject, "inputs", ()))
