"""Routes that edit a case's chart. Each applies one change, so that two tabs lose nothing."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Body, Request
from pydantic import Field
from starlette.responses import Response

from samehand.cases.charts import read_chart, read_chart_columns, update_chart
from samehand.cases.records import Box, Identifier
from samehand.charts.columns import Column, get_exhibit
from samehand.charts.content import ChartContent, Finding, Label, Model, Note
from samehand.charts.images import render_cuts
from samehand.charts.instances import ChartPages
from samehand.charts.proposal import propose_rows
from samehand.errors import Refusal, UsageError
from samehand.web.background import start_job
from samehand.web.casework.opening import hold_case
from samehand.web.forms import InMemoryFormRoute
from samehand.web.jobs import run_job
from samehand.web.responses import AsciiJSONResponse

router = APIRouter(prefix="/api/cases/{case_id}/chart", route_class=InMemoryFormRoute)

type Change = Callable[[ChartContent], ChartContent]
type Search = Callable[[ChartContent, dict[str, Column], ChartPages], Change]


class Mark(Box):
    exhibit_id: Identifier


class TypedWord(Model):
    word: Annotated[str, Field(min_length=1, max_length=200)]


class RowChanges(Model):
    label: Label = ""
    note: Note = ""
    finding: Finding = ""
    is_removed: bool = False


class CutChanges(Model):
    note: Note = ""
    is_rejected: bool = False


def _read_chart(request: Request, case_id: str) -> tuple[ChartContent, dict[str, Column]]:
    with hold_case(request, case_id) as case_file:
        contents = case_file.read_contents()
        return read_chart(contents) or ChartContent(), read_chart_columns(case_file, contents)


def _apply_change(request: Request, case_id: str, change: Change) -> Response:
    with hold_case(request, case_id) as case_file:
        update_chart(case_file, change)
    return AsciiJSONResponse({})


def _start_search(request: Request, case_id: str, search: Search) -> Response:
    """Read the pages and run `search` as a job, without holding the case meanwhile."""

    def run_search() -> None:
        chart, columns = _read_chart(request, case_id)
        _apply_change(request, case_id, search(chart, columns, ChartPages([*columns.values()])))

    key, url = f"case/{case_id}/chart", f"/cases/{case_id}"
    return start_job(request, key, run_search, title="Finding instances", url=url)


@router.get("", summary="Get the chart")
def get_chart(request: Request, case_id: str) -> ChartContent:
    with hold_case(request, case_id) as case_file:
        return read_chart(case_file.read_contents()) or ChartContent()


@router.post("/images", summary="Get the original pixels of some cuts")
async def render_images(
    request: Request, case_id: str, cut_ids: Annotated[set[str], Body(embed=True)]
) -> Response:
    def render_requested_cuts() -> dict[str, object]:
        chart, columns = _read_chart(request, case_id)
        cuts = (cut for row in chart.rows for cut in row.cuts if cut.id in cut_ids)
        images = render_cuts(cuts, [*columns.values()])
        return {cut_id: asdict(image) for cut_id, image in images.items()}

    return AsciiJSONResponse(await run_job(render_requested_cuts))


@router.post("/proposal", summary="Add rows of what recurs on both sides")
def add_proposed_rows(request: Request, case_id: str) -> Response:
    def search(chart: ChartContent, _: dict[str, Column], pages: ChartPages) -> Change:
        if not (rows := propose_rows(pages, chart.rows)):
            raise Refusal("charts.chart.nothing_recurs")
        return lambda current: current.add_rows(rows)

    return _start_search(request, case_id, search)


@router.post("/rows", summary="Add a row of the instances of a marked or typed example")
def add_row(request: Request, case_id: str, example: Mark | TypedWord) -> Response:
    def search(_chart: ChartContent, _columns: dict[str, Column], pages: ChartPages) -> Change:
        if isinstance(example, TypedWord):
            row = pages.build_typed_row(example.word.strip())
        else:
            exhibit = get_exhibit(pages.columns, example.exhibit_id)
            row = pages.build_marked_row(exhibit, example.to_region())
        return lambda current: current.add_rows([row])

    return _start_search(request, case_id, search)


@router.post("/rows/{row_id}/cuts", summary="Add a marked instance to a row")
def add_cut(request: Request, case_id: str, row_id: str, mark: Mark) -> Response:
    def search(_chart: ChartContent, _columns: dict[str, Column], pages: ChartPages) -> Change:
        cut, _ = pages.mark_example(get_exhibit(pages.columns, mark.exhibit_id), mark.to_region())
        return lambda current: current.update_row(row_id, lambda row: row.add_cuts([cut]))

    return _start_search(request, case_id, search)


@router.post("/rows/{row_id}/more", summary="Add a side's next best matches to a row")
def add_more_cuts(
    request: Request, case_id: str, row_id: str, side_id: Annotated[str, Body(embed=True)]
) -> Response:
    def search(chart: ChartContent, columns: dict[str, Column], pages: ChartPages) -> Change:
        if side_id not in columns:
            raise UsageError("charts.chart.unknown_entry")
        if not (cuts := pages.find_more_cuts(chart.get_row(row_id), columns[side_id])):
            raise Refusal("charts.chart.no_more_instances", name=columns[side_id].name)
        return lambda current: current.update_row(row_id, lambda row: row.add_cuts(cuts))

    return _start_search(request, case_id, search)


@router.patch("/rows/{row_id}", summary="Annotate, remove or restore a row")
def update_row(request: Request, case_id: str, row_id: str, changes: RowChanges) -> Response:
    fields = changes.model_dump(exclude_unset=True)
    return _apply_change(
        request,
        case_id,
        lambda chart: chart.update_row(row_id, lambda row: row.model_copy(update=fields)),
    )


@router.post("/rows/{row_id}/swap", summary="Exchange the positions of two rows")
def swap_rows(
    request: Request, case_id: str, row_id: str, other_id: Annotated[str, Body(embed=True)]
) -> Response:
    return _apply_change(request, case_id, lambda chart: chart.swap_rows(row_id, other_id))


@router.patch("/rows/{row_id}/cuts/{cut_id}", summary="Annotate, reject or restore an instance")
def update_cut(
    request: Request, case_id: str, row_id: str, cut_id: str, changes: CutChanges
) -> Response:
    fields = changes.model_dump(exclude_unset=True)
    return _apply_change(
        request,
        case_id,
        lambda chart: chart.update_row(row_id, lambda row: row.update_cut(cut_id, fields)),
    )
