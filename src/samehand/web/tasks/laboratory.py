"""The Populations page: calibrating and validating on a laboratory's own writers.

Both read a directory, so the uploads wait in a private one in the workspace until the job ends.
"""

import json
import os
import re
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Form, Request, UploadFile
from markupsafe import escape
from pydantic import BaseModel, Field
from starlette.responses import HTMLResponse, Response

from samehand.calibration.verbal_scale import format_lr_with_support
from samehand.case_lists.scans import is_scan_name, iterate_unzipped
from samehand.diagnostics.phrases import format_count, format_percent
from samehand.errors import FileError, SamehandError, UsageError
from samehand.evaluation.fitting import ADVISED_WRITERS, MIN_WRITERS
from samehand.io.layout_pairing import is_layout_source
from samehand.io.output import write_file
from samehand.io.source import Source, get_source_name
from samehand.methods.registry import DEFAULT_METHOD, METHODS, get_method
from samehand.metrics.summary import Metrics
from samehand.population.cache import load_cached_population
from samehand.report.validation import render_validation_report
from samehand.web.background import start_job
from samehand.web.forms import InMemoryFormRoute
from samehand.web.items import get_workspace, serialize_item
from samehand.web.pages import render_page
from samehand.web.populations import POPULATION_KIND, get_population, list_populations
from samehand.web.responses import AsciiJSONResponse
from samehand.web.tasks import examples
from samehand.web.tasks.display import prepare_display
from samehand.web.tasks.own_writers import calibrate_uploads, find_dataset_root, validate_uploads
from samehand.web.terms import WEB_TERMS
from samehand.web.uploads import read_uploads
from samehand.workspace.directory import MAX_NAME_LENGTH

JOB_KEY = "populations"
_MANIFEST_NAME = "manifest.csv"
_VALIDATION_NAME = "validation.json"
_UNSAFE_CHARACTERS = re.compile(r'[\x00-\x1f<>:"|?*]')

router = APIRouter(route_class=InMemoryFormRoute)


class WritersForm(BaseModel):
    files: list[UploadFile] = Field(description="Scans, a manifest or zips, by relative path.")


class JobOptions(BaseModel):
    method: str = DEFAULT_METHOD
    name: str = Field("", max_length=MAX_NAME_LENGTH, description="Of the population to make.")
    population: str = Field("", description="Without `name`: the population to validate.")


@router.get("/populations", include_in_schema=False)
def render_populations_page(request: Request) -> HTMLResponse:
    return render_page(
        "populations.html",
        "/populations",
        methods=METHODS,
        min_writer_count=MIN_WRITERS,
        advised_writer_count=ADVISED_WRITERS,
    )


@router.get("/api/populations", summary="List the populations on offer for a method")
def list_method_populations(request: Request, method: str = DEFAULT_METHOD) -> Response:
    return AsciiJSONResponse(list_populations(request, method) if method in METHODS else [])


@router.get("/api/populations/{item_id}", summary="Describe a stored population")
def describe_population(request: Request, item_id: str) -> Response:
    with get_workspace(request).hold_item(item_id, POPULATION_KIND.name) as item:
        assert isinstance(item.location, Path)
        population = load_cached_population(item.location, item.title)
        path = item.location.with_name(_VALIDATION_NAME)
        # An imported population has only the figures of its calibration.
        validation = (
            json.loads(path.read_bytes())
            if path.is_file()
            else _describe_figures(population.validation.figures)
        )
    explanation = (
        f"Made from {format_count(population.documents, 'document')} for the method "
        f"“{population.method}”, and cross-validated by writer. To use it, choose it under "
        "Population in a case, a class check or a collection."
    )
    return AsciiJSONResponse(validation | {"name": item.title, "explanation": explanation})


def _describe_figures(figures: Metrics) -> dict[str, Any]:
    interval = " to ".join(map(format_percent, figures.intervals.get("eer", ())))
    low, high = map(format_lr_with_support, figures.bounds)
    return {
        "summary": f"An equal error rate of {format_percent(figures.eer)} on "
        + format_count(figures.writers, "writer")
        + (f" (95% interval {interval})." if interval else "."),
        "figures": [
            ("Cllr (0 is perfect, 1 is useless)", f"{figures.cllr:.3f}"),
            ("Same-writer pairs with a ratio under 1", format_percent(figures.misleading_same)),
            ("Other pairs with a ratio over 1", format_percent(figures.misleading_different)),
            ("Pairs refused", format_percent(figures.refused)),
            ("Lowest ratio that it can give", low),
            ("Highest ratio that it can give", high),
        ],
    }


@router.post("/api/writers", summary="Start an upload of labelled writing")
def create_upload(request: Request, example: Annotated[bool, Body(embed=True)] = False) -> Response:
    directory = get_workspace(request).create_private_directory("partial", secrets.token_hex(12))
    if example:
        _write_uploads(directory, examples.load_example(examples.CALIBRATION_PAGES))
    return AsciiJSONResponse({"id": directory.name})


def _get_upload_directory(request: Request, upload_id: str) -> Path:
    directory = get_workspace(request).directory / "partial" / upload_id
    if not re.fullmatch("[0-9a-f]{24}", upload_id) or not directory.is_dir():
        raise UsageError("classes.stored.unknown_upload")
    return directory


@router.post("/api/writers/{upload_id}/files", summary="Add files to an upload")
def add_files(
    request: Request,
    upload_id: str,
    form: Annotated[WritersForm, Form(media_type="multipart/form-data")],
) -> Response:
    directory = _get_upload_directory(request, upload_id)
    try:
        for upload in read_uploads(form.files):
            _write_uploads(directory, iterate_unzipped(upload, [_MANIFEST_NAME]))
    except SamehandError:
        shutil.rmtree(directory, ignore_errors=True)
        raise
    return AsciiJSONResponse({})


def _write_uploads(directory: Path, uploads: Iterable[Source]) -> None:
    """Skips what could reach outside `directory`: a name with `..`, and a layout file."""
    for upload in uploads:
        name = _UNSAFE_CHARACTERS.sub("_", get_source_name(upload)).replace("\\", "/").strip("/")
        if name and is_scan_name(name, [_MANIFEST_NAME]) and not is_layout_source(upload):
            assert isinstance(upload.picture, bytes)
            try:
                (path := directory / "files" / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(upload.picture)
            except OSError as error:
                raise FileError("output.unwritable", path=name, os_error=error.strerror) from error


@router.post("/api/writers/{upload_id}/jobs", summary="Start to calibrate, or only to validate")
def start_laboratory_job(request: Request, upload_id: str, options: JobOptions) -> Response:
    directory = _get_upload_directory(request, upload_id)

    def run_job() -> dict[str, Any]:
        try:
            return _calibrate_or_validate(request, directory, options)
        finally:
            shutil.rmtree(directory, ignore_errors=True)

    title = f"Calibrating {options.name}" if options.name else f"Validating {options.population}"
    return start_job(request, JOB_KEY, run_job, title=title, url="/populations")


def _calibrate_or_validate(
    request: Request, directory: Path, options: JobOptions
) -> dict[str, Any]:
    (files := directory / "files").mkdir(exist_ok=True)
    root, method, name = find_dataset_root(files), get_method(options.method), options.name.strip()

    def strip_root(text: str) -> str:
        """Cite the files as they were uploaded."""
        for prefix in (str(root), str(escape(root))):
            text = text.replace(prefix + os.sep, "").replace(prefix, "The upload")
        return text

    output = directory / "population"
    try:
        if name:
            evaluation = calibrate_uploads(root, method, output, name)
        else:
            evaluation = validate_uploads(root, method, get_population(request, options.population))
    except SamehandError as error:
        text = strip_root(error.diagnostic.reword(WEB_TERMS))
        raise type(error)("stored.refusal", text=text) from error
    remarks = prepare_display([*evaluation.problems, *evaluation.warnings])
    validation = _describe_figures(evaluation.figures) | {
        "remarks": [strip_root(remark) for remark in remarks],
        "report": strip_root(render_validation_report(evaluation)),
    }
    if not name:
        explanation = f"Measured on your writers. {evaluation.protocol}"
        return validation | {"name": options.population, "explanation": explanation}
    item = get_workspace(request).import_item(name + POPULATION_KIND.suffix, [output.read_bytes()])
    assert item.directory is not None
    write_file(item.directory / _VALIDATION_NAME, json.dumps(validation))
    return {"item": serialize_item(item)}
