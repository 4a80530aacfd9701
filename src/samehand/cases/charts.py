"""The comparison chart of a case file, and its columns."""

import threading
from collections.abc import Callable
from dataclasses import replace

from pydantic import ValidationError

from samehand.cases.case_file import CaseContents, CaseFile
from samehand.cases.records import Chart, Exhibit
from samehand.charts.columns import ChartExhibit, Column
from samehand.charts.content import ChartContent
from samehand.errors import FileError

CHART_ID = "chart"

_creation_lock = threading.Lock()


def read_chart(contents: CaseContents) -> ChartContent | None:
    """None if no chart was ever made."""
    charts = (_parse_chart(chart) for chart in contents.charts if chart.id == CHART_ID)
    return next(charts, None)


def update_chart(case_file: CaseFile, transform: Callable[[ChartContent], ChartContent]) -> None:
    """Atomically replace the chart, which is empty at first, by its `transform`."""
    with _creation_lock:
        if read_chart(case_file.read_contents()) is None:
            content = transform(ChartContent()).model_dump()
            return case_file.add_records(Chart(id=CHART_ID, content=content))
    case_file.update_record(
        Chart, CHART_ID, lambda chart: {"content": transform(_parse_chart(chart)).model_dump()}
    )
    return None


def _parse_chart(chart: Chart) -> ChartContent:
    try:
        return ChartContent.model_validate(chart.content)
    except ValidationError as error:
        raise FileError("charts.chart.damaged") from error


def read_chart_columns(case_file: CaseFile, contents: CaseContents) -> dict[str, Column]:
    """By side id: the questioned items, then the subjects, of those that have an exhibit."""

    def read_exhibit(exhibit: Exhibit) -> ChartExhibit:
        text = exhibit.text.strip() or contents.settings.text.strip() or None
        file = replace(case_file.read_source(exhibit), text=text)
        words = tuple((word.text, word.to_region()) for word in exhibit.words)
        return ChartExhibit(exhibit.id, exhibit.number or exhibit.name, file, words)

    return {
        side.id: Column(side.name, side.role == "questioned", tuple(map(read_exhibit, exhibits)))
        for side in (*contents.questioned_items, *contents.subjects)
        if (exhibits := contents.get_side_exhibits(side))
    }
