"""The case screen, and the routes that read, edit and compare a case."""

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Form, Request, UploadFile
from pydantic import BaseModel, Field
from starlette.responses import HTMLResponse, Response

from samehand.cases.case_file import CaseContents, validate_record
from samehand.cases.creation import add_source
from samehand.cases.records import Details, Exhibit, Settings, Side
from samehand.cases.running import run_case_file
from samehand.cases.table import CaseTable
from samehand.errors import FileError, SamehandError
from samehand.io.pages import pair_layouts
from samehand.io.source import Source
from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.report.case_table import render_table_report
from samehand.web.background import start_job
from samehand.web.cases import list_methods
from samehand.web.casework.opening import CASE_KIND, create_case, hold_case
from samehand.web.casework.presentation import serialize_contents, word_comparison
from samehand.web.forms import InMemoryFormRoute
from samehand.web.items import get_workspace, serialize_item
from samehand.web.pages import render_page
from samehand.web.populations import BUNDLED_POPULATION, get_population, list_populations
from samehand.web.responses import AsciiJSONResponse
from samehand.web.terms import WEB_TERMS
from samehand.web.uploads import read_upload

ITEM_KINDS = (CASE_KIND,)
INITIAL_SIDES = (
    Side(id="questioned", role="questioned", name="Item 1"),
    Side(id="known", role="subject", name="Subject 1"),
)

router = APIRouter(route_class=InMemoryFormRoute)


class Edit(BaseModel):
    kind: Literal["details", "settings", "side", "exhibit"]
    id: str
    field: str
    base: Any = Field(description="The value that was edited. Later changes to it are merged.")
    value: Any


class ExhibitsForm(BaseModel):
    side_id: str
    files: list[UploadFile]


@router.get("/", include_in_schema=False)
@router.get("/cases/{case_id}", include_in_schema=False)
def render_case_page(request: Request) -> HTMLResponse:
    blank = CaseContents(0, Details(), _get_default_settings(request), [*INITIAL_SIDES], [], [], [])
    page_data = {
        "caseId": request.path_params.get("case_id"),
        "blank": serialize_contents(blank),
        "methods": [method.model_dump() for method in list_methods(request)],
        "bundledPopulation": BUNDLED_POPULATION,
    }
    return render_page("case.html", "/", page_data=page_data)


def _get_default_settings(request: Request) -> Settings:
    population = list_populations(request, Settings().method)[0]
    return Settings(population="" if population == BUNDLED_POPULATION else population)


@router.post("/api/cases", summary="Create a case in memory, with one empty side of each role")
def create_blank_case(request: Request) -> Response:
    population = _get_default_settings(request).population
    item = create_case(request, {}, {}, population=population)
    with hold_case(request, item.id) as case_file:
        case_file.add_records(*INITIAL_SIDES)
    return get_case(request, item.id)


@router.post("/api/cases/example", summary="Create a case in memory from the synthetic example")
def create_example_case(request: Request) -> Response:
    def load_sources(*names: str) -> list[Source]:
        return [Source(BUNDLED_DIRECTORY / "example" / name, name=name) for name in names]

    item = create_case(
        request,
        {"The note": load_sources("questioned.png")},
        {"Ann": load_sources("known-1.png", "known-2.png"), "Bo": load_sources("other.png")},
        notes="This example is synthetic: no person wrote it.",
    )
    return get_case(request, item.id)


@router.get("/api/cases/{case_id}", summary="Get a case; no `contents` if still at `revision`")
def get_case(request: Request, case_id: str, revision: int | None = None) -> Response:
    return AsciiJSONResponse(_serialize_case(request, case_id, revision))


def _serialize_case(request: Request, case_id: str, revision: int | None = None) -> dict[str, Any]:
    with hold_case(request, case_id) as case_file:
        is_unchanged = case_file.read_revision() == revision
        return {
            "item": serialize_item(get_workspace(request).get_item(case_id)),
            "contents": None if is_unchanged else serialize_contents(case_file.read_contents()),
        }


@router.post("/api/cases/{case_id}/edits", summary="Change one field of one record")
def edit_case(request: Request, case_id: str, edit: Edit) -> Response:
    with hold_case(request, case_id) as case_file:
        case_file.edit_field(edit.kind, edit.id, edit.field, edit.base, edit.value)
    return get_case(request, case_id)


@router.post("/api/cases/{case_id}/sides", summary="Add a questioned item or a subject")
def add_side(
    request: Request, case_id: str, role: Annotated[str, Body()], name: Annotated[str, Body()]
) -> Response:
    with hold_case(request, case_id) as case_file:
        case_file.add_records(validate_record(Side, {"role": role, "name": name}))
    return get_case(request, case_id)


@router.post("/api/cases/{case_id}/exhibits", summary="Add files to a side")
def add_exhibits(
    request: Request,
    case_id: str,
    form: Annotated[ExhibitsForm, Form(media_type="multipart/form-data")],
) -> Response:
    """`problems` names the files that could not be added."""
    layout_errors: list[FileError] = []
    files = pair_layouts([read_upload(upload) for upload in form.files], layout_errors)
    errors: list[SamehandError] = [*layout_errors]
    with hold_case(request, case_id) as case_file:
        for file in files:
            try:
                add_source(case_file, form.side_id, file)
            except SamehandError as error:
                errors.append(error)
    problems = [error.diagnostic.reword(WEB_TERMS) for error in errors]
    return AsciiJSONResponse({**_serialize_case(request, case_id), "problems": problems})


@router.delete("/api/cases/{case_id}/{kind}/{record_id}", summary="Erase a side or an exhibit")
def erase_record(
    request: Request, case_id: str, kind: Literal["sides", "exhibits"], record_id: str
) -> Response:
    with hold_case(request, case_id) as case_file:
        case_file.delete_record(Side if kind == "sides" else Exhibit, record_id)
    return get_case(request, case_id)


@router.post("/api/cases/{case_id}/compare", summary="Start a job that compares and logs the run")
def start_comparison(request: Request, case_id: str) -> Response:
    url = get_workspace(request).get_item(case_id, CASE_KIND.name).url
    return start_job(
        request,
        f"case/{case_id}/compare",
        lambda: _run_case(request, case_id, is_repeat=False).to_dict(),
        title="Comparing",
        url=url,
    )


@router.post("/api/cases/{case_id}/report", summary="Start a job whose result is the HTML report")
def start_report(request: Request, case_id: str) -> Response:
    url = get_workspace(request).get_item(case_id, CASE_KIND.name).url
    return start_job(
        request,
        f"case/{case_id}/report",
        lambda: render_table_report(_run_case(request, case_id, is_repeat=True)),
        title="Writing the report",
        url=url,
    )


def _run_case(request: Request, case_id: str, *, is_repeat: bool) -> CaseTable:
    return run_case_file(
        partial(hold_case, request, case_id),
        lambda name: get_population(request, name or BUNDLED_POPULATION),
        request.app.state.sample_cache,
        word_comparison,
        is_repeat=is_repeat,
    )
