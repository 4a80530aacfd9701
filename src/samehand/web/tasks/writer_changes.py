"""The Hands page and its job. Nothing is stored."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, UploadFile
from pydantic import BaseModel, Field
from starlette.responses import HTMLResponse, Response

from samehand.methods.registry import DEFAULT_METHOD
from samehand.report.collections import RENDERERS
from samehand.web.background import start_job
from samehand.web.forms import InMemoryFormRoute
from samehand.web.pages import render_page
from samehand.web.populations import BUNDLED_POPULATION, get_population, list_populations
from samehand.web.tasks.display import prepare_display
from samehand.web.uploads import read_sample_uploads
from samehand.workflows.hands import hands

router = APIRouter(route_class=InMemoryFormRoute)


class HandsJobForm(BaseModel):
    files: list[UploadFile] = Field(description="One document, in this order.")
    files_selections: list[str] = []
    population: str = BUNDLED_POPULATION


@router.get("/hands", include_in_schema=False)
def render_hands_page(request: Request) -> HTMLResponse:
    populations = list_populations(request, DEFAULT_METHOD)
    return render_page("hands.html", "/hands", populations=populations)


@router.post("/api/hands/jobs", summary="Start to find where the hand changes")
def start_hands(
    request: Request, form: Annotated[HandsJobForm, Form(media_type="multipart/form-data")]
) -> Response:
    sources = read_sample_uploads(form.files, form.files_selections)

    def run_hands() -> dict[str, Any]:
        result = hands(sources, population=get_population(request, form.population))
        return prepare_display(
            {
                "files": [source.name for source in sources],
                "summary": result.reason or result.summary,
                "changes": [segment.to_dict() for segment in result.changes],
                "warnings": [warning for warning in result.warnings if warning != result.reason],
                "problems": result.problems,
                "report": RENDERERS[type(result)](result),
            }
        )

    return start_job(request, "hands", run_hands, title="Finding the hands", url="/hands")
