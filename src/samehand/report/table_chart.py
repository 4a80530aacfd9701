"""The comparison chart of a `CaseTable`, from the files that its comparisons hold."""

from dataclasses import replace
from hashlib import sha256

from samehand.cases.case_file import CaseContents, CaseFile
from samehand.cases.charts import read_chart, read_chart_columns
from samehand.cases.records import Exhibit
from samehand.cases.table import CaseTable, Comparison
from samehand.charts.columns import Column, build_columns
from samehand.io.pages import list_source_files
from samehand.io.source import Source
from samehand.report.comparison_chart import PrintedChart, build_printed_chart


class _ComparedFiles(CaseFile):
    """Reads exhibits from the requests of `comparisons`, as the database may since have changed."""

    def __init__(self, comparisons: list[Comparison]) -> None:
        self.content_by_sha256 = {
            sha256(file.picture).hexdigest(): file.picture
            for comparison in comparisons
            for source in comparison.case.request.sources
            for file in list_source_files(source)
            if isinstance(file.picture, bytes)
        }

    def read_file(self, exhibit: Exhibit) -> Source:
        return Source(self.content_by_sha256[exhibit.sha256], name=exhibit.name)


def build_table_chart(table: CaseTable) -> PrintedChart | None:
    """The stored chart; else a proposal, unless signatures are compared or all was refused."""
    comparisons = [*table.subjects, *table.questioned_pairs]
    stored = read_chart(table.contents) if table.contents else None
    if stored is None and (
        comparisons[0].case.method.capabilities.compares_signatures
        or all(each.result.log10_lr is None for each in comparisons)
    ):
        return None
    if table.contents:
        return build_printed_chart(_read_exhibit_columns(table.contents, comparisons), stored)
    questioned = {each.questioned: [each.case.request.questioned] for each in table.subjects}
    # A known sample with a refusal may be unreadable, and had no part in the ratio.
    subjects = {
        each.name: [sample.source for sample in each.case.known if not sample.refusal]
        for each in table.subjects
    }
    return build_printed_chart(build_columns(questioned, subjects))


def _read_exhibit_columns(contents: CaseContents, comparisons: list[Comparison]) -> list[Column]:
    files = _ComparedFiles(comparisons)
    exhibits = [each for each in contents.exhibits if each.sha256 in files.content_by_sha256]
    return list(read_chart_columns(files, replace(contents, exhibits=exhibits)).values())
