"""The report and the summary of a `CaseTable`."""

from dataclasses import asdict

from samehand.cases.table import (
    CLOSED_SET_ASSUMPTION,
    CaseTable,
    Comparison,
    format_subject_support,
)
from samehand.report.case import build_case_context
from samehand.report.details import CaseDetails
from samehand.report.finding import build_finding
from samehand.report.repeat_command import format_pages
from samehand.report.table_chart import build_table_chart
from samehand.report.templating import render_template
from samehand.workflows.case import Case
from samehand.workflows.case_analysis import find_case_stratum


def build_single_table(case: Case) -> CaseTable:
    """`case` as a table with one unnamed item and one unnamed subject."""
    return CaseTable([Comparison("questioned", "", "known", "", case)], [])


def render_table_report(table: CaseTable, details: CaseDetails | None = None) -> str:
    """One self-contained HTML page. The non-empty fields of `details` override the case file's."""
    context = _build_table_context(table, details)
    shown_page_keys: set[object] = set()
    return render_template(
        "case.html",
        **context,
        views=[
            build_case_context(each.case, shown_page_keys)
            for each in (*table.subjects, *table.questioned_pairs)
        ],
        chart=build_table_chart(table),
        format_pages=format_pages,
    )


def render_table_summary(table: CaseTable, details: CaseDetails | None = None) -> str:
    """The findings for a lay reader, without images. No file is read."""
    return render_template(
        "case_summary.html",
        **_build_table_context(table, details),
        find_case_stratum=find_case_stratum,
    )


def _build_table_context(table: CaseTable, details: CaseDetails | None) -> dict[str, object]:
    stored = table.contents.details.model_dump(exclude={"id"}) if table.contents else {}
    given = {name: value for name, value in asdict(details or CaseDetails()).items() if value}
    details = CaseDetails(**stored | given)
    return {
        "table": table,
        "comparisons": [*table.subjects, *table.questioned_pairs],
        "contents": table.contents,
        "details": details,
        "reference": details.number,
        "build_finding": build_finding,
        "format_subject_support": format_subject_support,
        "closed_set_assumption": CLOSED_SET_ASSUMPTION,
    }
