"""The index page of the reports for a list of cases."""

from collections.abc import Sequence
from typing import NamedTuple

from samehand.report.finding import get_support_direction
from samehand.report.templating import render_template
from samehand.workflows.result import Result


class IndexRow(NamedTuple):
    """A case's result or error. `report` is a file name, as is the link of each of `leads`."""

    label: str
    result: Result | str
    report: str | None = None
    leads: Sequence[tuple[str, str | None]] = ()


def count_listed_cases(html: str) -> int:
    """The row count of a page from `render_case_list`; 0 for any other page."""
    is_case_list = "<title>Handwriting comparisons: summary</title>" in html
    return html.count("<tr>") - 1 if is_case_list else 0


def render_case_list(rows: Sequence[IndexRow], paragraphs: Sequence[str] = ()) -> str:
    """`paragraphs`, then the rows in order, each linked to its report in the same directory."""
    results = [row.result for row in rows if isinstance(row.result, Result)]
    compared_count = sum(result.log10_lr is not None for result in results)
    return render_template(
        "case_list.html",
        rows=rows,
        paragraphs=paragraphs,
        get_support_direction=get_support_direction,
        counts={
            "compared": compared_count,
            "under a ratio of 1": sum((result.log10_lr or 0) < 0 for result in results),
            "refused": len(results) - compared_count,
            "could not be run": len(rows) - len(results),
        },
    )
