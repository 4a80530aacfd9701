"""The class check's pages and routes."""

import io
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Form, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import HTMLResponse, Response

from samehand.case_lists.class_file import CLASS_FORMAT, ClassFile, Part, Role, open_class_file
from samehand.case_lists.class_result import ClassCheck
from samehand.case_lists.names import get_natural_sort_key
from samehand.case_lists.stored_class import (
    SUMMARY_NAME,
    add_uploads,
    check_stored_class,
    find_page_problems,
    update_pairing,
)
from samehand.errors import UsageError
from samehand.io.limits import MAX_PAGES
from samehand.io.source import Region, Source, parse_pages, parse_region
from samehand.methods.free_text.method import METHOD
from samehand.visualization.page_view import render_page_view
from samehand.web import viewing
from samehand.web.background import start_job
from samehand.web.casework.opening import create_case
from samehand.web.forms import InMemoryFormRoute
from samehand.web.items import build_download_headers, get_workspace, serialize_item
from samehand.web.jobs import run_job
from samehand.web.pages import render_page
from samehand.web.populations import get_population, list_populations
from samehand.web.responses import AsciiJSONResponse
from samehand.web.tasks import examples
from samehand.web.tasks.display import build_csv_response, prepare_display
from samehand.web.uploads import read_uploads
from samehand.workspace.items import ItemKind

CLASS_KIND = ItemKind(
    "class",
    CLASS_FORMAT.label,
    ".class-check",
    "/classes/{id}",
    CLASS_FORMAT.check_database,
    CLASS_FORMAT.create_database,
)
ITEM_KINDS = (CLASS_KIND,)

router = APIRouter(route_class=InMemoryFormRoute)


class FilesForm(BaseModel):
    role: Role
    files: list[UploadFile] = Field(description="Scans or zip archives, named by relative path.")


class SettingsChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    pages_per_script: int = Field(0, ge=0, le=MAX_PAGES)
    pages_per_known: int = Field(0, ge=0, le=MAX_PAGES)
    population: str = ""
    examiner: str = ""


class SelectionChange(BaseModel):
    pages: list[Annotated[int, Field(ge=1)]] = Field(max_length=MAX_PAGES)
    regions: list[Region] = Field(max_length=1000)


@contextmanager
def _hold_path(request: Request, class_id: str) -> Iterator[tuple[Path, str]]:
    with get_workspace(request).hold_item(class_id, CLASS_KIND.name) as item:
        if not isinstance(item.location, Path):
            raise UsageError("classes.stored.unnamed")
        yield item.location, item.title


@contextmanager
def _read_class(request: Request, class_id: str) -> Iterator[ClassFile]:
    with _hold_path(request, class_id) as held, open_class_file(*held) as class_file:
        yield class_file


def _edit_class(
    request: Request, class_id: str, edit: Callable[[ClassFile], Any], *, pair_again: bool = False
) -> Response:
    """Apply `edit` atomically. The response is the new state, with any `problems` it returned."""
    with (
        _hold_path(request, class_id) as (path, name),
        open_class_file(path, name, write=True) as class_file,
    ):
        problems = edit(class_file) or []
        if pair_again:
            problem = update_pairing(class_file, path.parent)
            class_file.set_property("pairing_problem", prepare_display(problem))
        state = _describe_class(request, class_id, class_file)
    return AsciiJSONResponse(state | {"problems": prepare_display(problems)})


def _choose_population(request: Request, class_file: ClassFile) -> str:
    return class_file.get_settings().population or list_populations(request, METHOD.name)[0]


def _describe_class(request: Request, class_id: str, class_file: ClassFile) -> dict[str, Any]:
    parts, files = class_file.list_parts(), class_file.list_files()
    students: dict[str, dict[str, Any]] = {}
    for part in sorted(parts, key=lambda part: get_natural_sort_key(part.student)):
        empty = {"name": part.student, "script": [], "known": [], "table": []}
        students.setdefault(part.student, empty)[part.file.role].append(_describe_part(part))
    has_table = any(file.role == "table" for file in files)
    is_paired = not has_table and all(
        each["script"] and each["known"] for each in students.values()
    )
    return {
        "item": serialize_item(get_workspace(request).get_item(class_id)),
        "settings": asdict(class_file.get_settings()),
        "population": _choose_population(request, class_file),
        "populations": list_populations(request, METHOD.name),
        "files": [asdict(file) for file in files],
        "students": list(students.values()),
        "pairing_problem": None if is_paired else class_file.get_property("pairing_problem"),
        "page_problems": prepare_display(find_page_problems(parts)),
        "result": class_file.get_property("result"),
        "is_current": class_file.get_property("result_digest") == class_file.compute_input_digest(),
    }


def _describe_part(part: Part) -> dict[str, Any]:
    return {
        "id": part.id,
        "name": part.file.name,
        "page_count": part.file.page_count,
        "pages": part.selection.pages,
        "regions": [asdict(region) for region in part.selection.regions],
    }


@router.get("/classes", include_in_schema=False)
def render_class_list() -> HTMLResponse:
    return render_page("classes.html", "/classes")


@router.get("/classes/{class_id}", include_in_schema=False)
def render_class_page(class_id: str) -> HTMLResponse:
    return render_page("class.html", "/classes", class_id=class_id)


@router.post("/api/classes/example", summary="Store and check a class of synthetic writers")
def create_example_class(request: Request) -> Response:
    def add_example(class_file: ClassFile) -> None:
        add_uploads(class_file, "script", examples.load_example(examples.CLASS_SCRIPTS))
        add_uploads(class_file, "known", examples.load_example(examples.CLASS_KNOWN))

    item = get_workspace(request).create_item(CLASS_KIND.name, "Example class")
    _edit_class(request, item.id, add_example, pair_again=True)
    start_check(request, item.id)
    return AsciiJSONResponse(serialize_item(item))


@router.get("/api/classes/{class_id}", summary="Get a class's pairing and last result")
def get_class(request: Request, class_id: str) -> Response:
    with _read_class(request, class_id) as class_file:
        return AsciiJSONResponse(_describe_class(request, class_id, class_file))


@router.patch("/api/classes/{class_id}", summary="Change the settings that are given")
def update_settings(request: Request, class_id: str, change: SettingsChange) -> Response:
    def set_properties(class_file: ClassFile) -> None:
        for name, value in change.model_dump(exclude_unset=True).items():
            class_file.set_property(name, value)

    is_split_changed = not change.model_fields_set.isdisjoint(
        ("pages_per_script", "pages_per_known")
    )
    return _edit_class(request, class_id, set_properties, pair_again=is_split_changed)


@router.post("/api/classes/{class_id}/files", summary="Add scripts, known writing or a table")
def add_files(
    request: Request,
    class_id: str,
    form: Annotated[FilesForm, Form(media_type="multipart/form-data")],
) -> Response:
    uploads = read_uploads(form.files)
    return _edit_class(
        request, class_id, lambda file: add_uploads(file, form.role, uploads), pair_again=True
    )


@router.delete("/api/classes/{class_id}/files", summary="Remove all files of one role")
def remove_files(request: Request, class_id: str, role: Role) -> Response:
    return _edit_class(request, class_id, lambda file: file.remove_files(role), pair_again=True)


@router.delete("/api/classes/{class_id}/corrections", summary="Pair every file again")
def clear_corrections(request: Request, class_id: str) -> Response:
    return _edit_class(request, class_id, ClassFile.clear_corrections, pair_again=True)


@router.post("/api/classes/{class_id}/rename", summary="Rename a student, or merge two")
def rename_student(
    request: Request, class_id: str, student: Annotated[str, Body()], name: Annotated[str, Body()]
) -> Response:
    return _edit_class(request, class_id, lambda file: file.rename_student(student, name))


@router.post("/api/classes/{class_id}/parts/{part_id}/move", summary="Give pages to a student")
def move_part(
    request: Request,
    class_id: str,
    part_id: int,
    student: Annotated[str, Body()],
    pages: Annotated[str, Body()] = "",
) -> Response:
    numbers = parse_pages(pages) if pages.strip() else ()
    return _edit_class(
        request, class_id, lambda file: file.move_pages(file.get_part(part_id), student, numbers)
    )


@router.put("/api/classes/{class_id}/parts/{part_id}", summary="Set a part's pages and regions")
def select_part(request: Request, class_id: str, part_id: int, change: SelectionChange) -> Response:
    regions = tuple(parse_region(str(region)) for region in change.regions)

    def update_part(class_file: ClassFile) -> None:
        part = class_file.get_part(part_id)
        selection = Source(b"", tuple(sorted(set(change.pages))), regions)
        class_file.update_part(part, part.student, selection)

    return _edit_class(request, class_id, update_part)


@router.delete("/api/classes/{class_id}/parts/{part_id}", summary="Remove a part")
def remove_part(request: Request, class_id: str, part_id: int) -> Response:
    with _read_class(request, class_id) as class_file:
        # Removing an absent student's known writing can resolve a mismatch of the counts.
        has_problem = bool(class_file.get_property("pairing_problem"))
    return _edit_class(
        request,
        class_id,
        lambda file: file.remove_part(file.get_part(part_id)),
        pair_again=has_problem,
    )


@router.get("/api/classes/{class_id}/parts/{part_id}/{view}", summary="Show a page of a part")
async def show_page(
    request: Request, class_id: str, part_id: int, view: Literal["scan", "ink"], page: int = 1
) -> Response:
    def build_view() -> BaseModel:
        with _read_class(request, class_id) as class_file:
            source = class_file.read_source(class_file.get_part(part_id))
        if view == "scan":
            return viewing.build_page_scan(source, page)
        decoded = viewing.read_page(source, page)
        page_view = render_page_view(source, decoded, METHOD, viewing.MAX_SIDE_PX)
        return viewing.build_page_preview(source, decoded, METHOD, page_view)

    return AsciiJSONResponse((await run_job(build_view)).model_dump())


@router.post("/api/classes/{class_id}/check", summary="Start the check; its result is stored")
def start_check(request: Request, class_id: str) -> Response:
    def run_check() -> None:
        with _read_class(request, class_id) as class_file:
            population_name = _choose_population(request, class_file)

        def serialize(result: ClassCheck) -> dict[str, Any]:
            texts = {"summary": result.summary, "explanation": result.explanation}
            origin = {"population": population_name, "checked_at": time.time()}
            return prepare_display(result.to_dict() | texts | origin)

        with _hold_path(request, class_id) as (path, name):
            check_stored_class(path, name, get_population(request, population_name), serialize)

    item = get_workspace(request).get_item(class_id, CLASS_KIND.name)
    return start_job(
        request, f"class/{class_id}", run_check, title=f"Checking {item.title}", url=item.url
    )


@router.get("/api/classes/{class_id}/reports/{name}", summary="Get one report, as a JSON string")
def get_report(request: Request, class_id: str, name: str) -> Response:
    """Never served as HTML: an imported file's report could hold a script."""
    with _read_class(request, class_id) as class_file:
        return AsciiJSONResponse(class_file.read_output(name).decode(errors="replace"))


@router.get("/api/classes/{class_id}/summary.csv", summary="Download the last check's table")
def download_summary(request: Request, class_id: str) -> Response:
    title = get_workspace(request).get_item(class_id).title
    with _read_class(request, class_id) as class_file:
        text = class_file.read_output(SUMMARY_NAME).decode(errors="replace")
    return build_csv_response(text, f"{title}.csv")


@router.get("/api/classes/{class_id}/reports.zip", summary="Download the index and all reports")
def download_reports(request: Request, class_id: str) -> Response:
    title, buffer = get_workspace(request).get_item(class_id).title, io.BytesIO()
    with _read_class(request, class_id) as class_file, zipfile.ZipFile(buffer, "w") as archive:
        for name in class_file.list_outputs():
            archive.writestr(name, class_file.read_output(name))
    headers = build_download_headers(f"{title} reports.zip")
    return Response(buffer.getbuffer(), headers=headers, media_type="application/zip")


@router.post("/api/classes/{class_id}/case", summary="Open a script as an unsaved case")
def open_case(
    request: Request,
    class_id: str,
    student: Annotated[str, Body()],
    other: Annotated[str | None, Body(description="Another student, as a second subject.")] = None,
    writing: Annotated[Literal["known", "script"], Body()] = "known",
    segments: Annotated[list[tuple[str, Region]], Body(description="Path and region.")] = [],  # noqa: B006
) -> Response:
    with _read_class(request, class_id) as class_file:
        parts, population = class_file.list_parts(), _choose_population(request, class_file)

        def read_side(name: str | None, role: Role) -> list[Source]:
            selected = (part for part in parts if (part.student, part.file.role) == (name, role))
            return [class_file.read_source(part) for part in selected]

        script = read_side(student, "script")
        other_name = f"{other}" if writing == "known" else f"{other}’s script"
        subjects = {student: read_side(student, "known"), other_name: read_side(other, writing)}
    if segments:
        script = [part for source in script if (part := _select_segments(source, segments))]
    if not script:
        raise UsageError("classes.stored.unknown_part")
    title = get_workspace(request).get_item(class_id).title
    item = create_case(
        request,
        {f"{student}’s script": script},
        {name: sources for name, sources in subjects.items() if sources},
        population=population,
        notes=f"Picked out by the class check “{title}”, which made many comparisons.",
    )
    return AsciiJSONResponse(serialize_item(item))


def _select_segments(source: Source, segments: list[tuple[str, Region]]) -> Source | None:
    regions = tuple(
        parse_region(str(region))
        for path, region in segments
        if path == source.name and (not source.pages or region.page in source.pages)
    )
    return replace(source, regions=regions) if regions else None
