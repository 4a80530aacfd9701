"""The routes that compare uploads, and store nothing."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import JSONResponse, StreamingResponse

from samehand.calibration.threshold import parse_rate
from samehand.evaluation.population_loading import open_population
from samehand.io.source import Source
from samehand.methods.registry import DEFAULT_METHOD, METHODS, get_method
from samehand.population.archive import load_population
from samehand.population.model import Population
from samehand.report.case import render_case_report
from samehand.report.details import CaseDetails
from samehand.report.finding import build_finding
from samehand.runtime.progress import use_progress_listener
from samehand.web.forms import InMemoryFormRoute
from samehand.web.jobs import NDJSON_MEDIA_TYPE, EmitEvent, run_job, stream_job
from samehand.web.populations import BUNDLED_POPULATION, get_population, list_populations
from samehand.web.terms import WEB_TERMS
from samehand.web.uploads import SELECTION, read_uploads
from samehand.workflows.case import Case
from samehand.workflows.verify import examine

router = APIRouter(route_class=InMemoryFormRoute)
Selections = Annotated[list[str], Field(description=f"One for each file, or none. {SELECTION}")]


class CaseForm(BaseModel):
    """The parameters of `verify`, with uploads instead of paths."""

    model_config = ConfigDict(extra="forbid")

    questioned: list[UploadFile] = Field(description="Several files count as one sample.")
    known: list[UploadFile]
    questioned_selections: Selections = []
    known_selections: Selections = []
    method: str = Field(DEFAULT_METHOD, description=f"One of {', '.join(METHODS)}.")
    population: str = Field(
        BUNDLED_POPULATION, description="Or the name of one that `serve` was given."
    )
    population_file: UploadFile | None = Field(None, description="A file from `calibrate`.")
    text: str = Field("", description="What the images say, for comparing like with like.")
    false_accept: str = Field("", description="Also decide, at this rate: `0.01` or `1%`.")
    sentence: list[UploadFile] = Field([], description="Writing that backs a signature.")
    known_sentence: list[UploadFile] = []
    sentence_selections: Selections = []
    known_sentence_selections: Selections = []


class ReportForm(CaseForm):
    case_number: str = ""
    examiner: str = ""
    notes: str = ""


class Result(BaseModel):
    """The JSON result of `verify`. A refusal has no score, ratio or wording."""

    model_config = ConfigDict(extra="allow")

    outcome: Literal["compared", "refused"]
    reason: str | None
    reason_code: str | None
    score: float | None = Field(description="Higher is more alike. It is not evidence itself.")
    log10_lr: float | None = Field(description="The likelihood ratio, as its logarithm.")
    verbal: str | None = Field(description="The ratio on the ENFSI verbal scale.")
    interval: tuple[float, float] | None = Field(description="95% interval of `log10_lr`.")
    bounds: tuple[float, float] = Field(description="The minimum and maximum `log10_lr` possible.")
    warnings: list[str]
    diagnostics: list[dict[str, Any]] = Field(description="The codes of the reason and warnings.")
    decision: str | None = Field(None, description="Where `false_accept` was given.")


class MethodDescription(BaseModel):
    name: str
    description: str
    takes_text: bool
    takes_sentence: bool
    populations: list[str] = Field(description="Those that need no upload.")


@router.get("/api/methods", summary="List the methods and their populations")
def list_methods(request: Request) -> list[MethodDescription]:
    return [
        MethodDescription(
            name=name,
            description=f"{summary[0].upper()}{summary[1:]}.",
            takes_text=get_method(name).capabilities.needs_text,
            takes_sentence=get_method(name).capabilities.compares_signatures,
            populations=list_populations(request, name),
        )
        for name, summary in METHODS.items()
    ]


@router.post("/api/verify", summary="Compare one case", responses={200: {"model": Result}})
async def verify_case(
    request: Request, form: Annotated[CaseForm, Form(media_type="multipart/form-data")]
) -> JSONResponse:
    """A refusal is a result like any other, with the status 200."""
    return JSONResponse(await run_job(lambda: _examine_form(form, request).result.to_dict()))


@router.post(
    "/api/report",
    summary="Compare one case, with progress and a report",
    response_class=StreamingResponse,
    responses={200: {"content": {NDJSON_MEDIA_TYPE: {"schema": {"type": "string"}}}}},
)
async def stream_case_report(
    request: Request, form: Annotated[ReportForm, Form(media_type="multipart/form-data")]
) -> StreamingResponse:
    """One JSON object a line: any number of `{"progress"}`, one `{"result", "finding"}`, and last
    `{"report"}`, a whole HTML file. An `{"error"}` ends the answer early.
    """
    return stream_job(partial(_emit_case_report, form, request))


def _emit_case_report(form: ReportForm, request: Request, emit_event: EmitEvent) -> None:
    with use_progress_listener(
        lambda task, done, total: emit_event(progress=task, done=done, total=total)
    ):
        case = _examine_form(form, request)
    emit_event(
        result=case.result.to_dict(), finding=build_finding(case.result, WEB_TERMS).to_dict()
    )
    emit_event(progress="Writing the report")
    details = CaseDetails(form.case_number, form.examiner, form.notes)
    emit_event(report=render_case_report(case, details))


def _examine_form(form: CaseForm, request: Request) -> Case:
    options: dict[str, Any] = {}
    if form.sentence or form.known_sentence:
        sentence = read_uploads(form.sentence, form.sentence_selections)
        options["sentence"] = combine_sources(sentence, "sentence") if sentence else None
        options["known_sentence"] = read_uploads(
            form.known_sentence, form.known_sentence_selections
        )
    return examine(
        combine_sources(read_uploads(form.questioned, form.questioned_selections), "questioned"),
        read_uploads(form.known, form.known_selections),
        method=form.method,
        population=_resolve_population(form, request),
        text=form.text or None,
        false_accept=parse_rate(form.false_accept) if form.false_accept.strip() else None,
        **options,
    )


def combine_sources(files: list[Source], directory: str) -> Source:
    """Combine several `files` into one source, named as if they were in `directory`."""
    if len(files) == 1:
        return files[0]
    return Source(
        tuple(replace(file, name=f"{directory}/{file.name}") for file in files), name=directory
    )


def _resolve_population(form: CaseForm, request: Request) -> Population | None:
    if form.population_file:
        upload = form.population_file
        population = load_population(upload.file.read(), upload.filename or "population")
        # A request must never make the server open a path, and a population stores its scans'.
        return open_population(population, get_method(form.method), open_scans=False)
    return get_population(request, form.population)
