"""A comparison chart, laid out for `comparison_chart.html`."""

from collections.abc import Sequence
from dataclasses import dataclass

from samehand.charts.columns import Column
from samehand.charts.content import ChartContent, Cut, Row
from samehand.charts.images import render_cuts
from samehand.charts.instances import ChartPages
from samehand.charts.proposal import propose_rows

MAX_AUTOMATIC_CUTS = 4
"""In one cell of a chart that no examiner has seen. A stored chart is shown whole."""
MAX_COLUMNS_PER_TABLE = 4
TABLE_WIDTH_MM = 165
CELL_PADDING_MM = 5
MAX_LETTER_SIZE_MM = 3.2


@dataclass(frozen=True)
class PrintedCut:
    """`width_letters` is the image's width in letter sizes of its page."""

    uri: str
    width_letters: float
    source: str
    box: str
    note: str


@dataclass(frozen=True)
class PrintedCell:
    cuts: list[PrintedCut]
    omitted_count: int


@dataclass(frozen=True)
class PrintedRow:
    """`cells` has one entry for each column."""

    row: Row
    cells: list[PrintedCell]


@dataclass(frozen=True)
class PrintedChart:
    """Attributes:
    tables: the indices into `columns` of each table. Many subjects take several.
    letter_size_mm: the one scale of all cuts, at which the widest fits its column.
    is_automatic: no examiner has seen it.
    """

    columns: Sequence[Column]
    tables: list[list[int]]
    rows: list[PrintedRow]
    letter_size_mm: float
    is_automatic: bool
    rejected_count: int
    removed_count: int


def build_printed_chart(
    columns: Sequence[Column], chart: ChartContent | None = None
) -> PrintedChart | None:
    """The stored `chart`, or without one a proposal. None if there is no row to show."""
    all_rows = propose_rows(ChartPages(columns)) if chart is None else chart.rows
    rows = [row for row in all_rows if not row.is_removed]
    labels = {exhibit.id: exhibit.label for column in columns for exhibit in column.exhibits}
    limit = MAX_AUTOMATIC_CUTS if chart is None else None
    cells = [[_list_cell_cuts(row, column) for column in columns] for row in rows]
    images = render_cuts((cut for row in cells for cell in row for cut in cell[:limit]), columns)

    def print_cell(cuts: list[Cut]) -> PrintedCell:
        printed = [
            PrintedCut(
                images[cut.id].uri,
                images[cut.id].width_px / cut.size_px,
                f"{labels[cut.exhibit_id]}, p. {cut.page}",
                f"{cut.left},{cut.top},{cut.right},{cut.bottom}",
                cut.note,
            )
            for cut in cuts
            if cut.id in images
        ]
        return PrintedCell(printed, len(cuts) - len(printed))

    printed_rows = [
        PrintedRow(row, [print_cell(cuts) for cuts in row_cells])
        for row, row_cells in zip(rows, cells, strict=True)
        if any(row_cells)
    ]
    widths = [cut.width_letters for row in printed_rows for cell in row.cells for cut in cell.cuts]
    if not widths:
        return None
    tables = _divide_columns(columns)
    cell_width_mm = TABLE_WIDTH_MM / max(map(len, tables)) - CELL_PADDING_MM
    return PrintedChart(
        columns,
        tables,
        printed_rows,
        min(MAX_LETTER_SIZE_MM, cell_width_mm / max(widths)),
        chart is None,
        sum(cut.is_rejected for row in rows for cut in row.cuts),
        len(all_rows) - len(rows),
    )


def _list_cell_cuts(row: Row, column: Column) -> list[Cut]:
    exhibit_ids = {exhibit.id for exhibit in column.exhibits}
    return [cut for cut in row.cuts if cut.exhibit_id in exhibit_ids and not cut.is_rejected]


def _divide_columns(columns: Sequence[Column]) -> list[list[int]]:
    """Each table repeats the first column, which is questioned writing."""
    others, step = list(range(1, len(columns))), MAX_COLUMNS_PER_TABLE - 1
    return [[0, *others[start : start + step]] for start in range(0, len(others) or 1, step)]
