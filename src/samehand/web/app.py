"""The ASGI application: routes, middleware and error handling."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import PurePath

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from samehand import __version__
from samehand.errors import SamehandError
from samehand.population.model import Population
from samehand.web.background import JobQueue
from samehand.web.collection import open_served_collections
from samehand.web.errors import ErrorBody, classify_error, serialize_error
from samehand.web.features import FEATURE_MODULES
from samehand.web.limits import DEFAULT_UPLOAD_MIB, IMPORT_PATH, UPLOAD_BUDGET_FACTOR
from samehand.web.middleware.access import TokenCheck, generate_token
from samehand.web.middleware.guards import Guards
from samehand.web.middleware.upload_budget import UploadBudget
from samehand.web.populations import POPULATION_KIND
from samehand.web.responses import AsciiJSONResponse
from samehand.workflows.sample_cache import SampleCache
from samehand.workspace.directory import Workspace, get_default_directory
from samehand.workspace.items import ItemKind

CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".txt": "text/plain; charset=utf-8",
}


class _TypedStaticFiles(StaticFiles):
    """Overrides `mimetypes`, which on Windows takes its types from the registry."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Content-Type"] = CONTENT_TYPES[PurePath(path).suffix.lower()]
        return response


def create_app(
    populations: Sequence[Population] = (),
    max_upload_bytes: int = DEFAULT_UPLOAD_MIB * 2**20,
    collection_files: Sequence[str] = (),
    workspace_directory: str | os.PathLike[str] | None = None,
) -> FastAPI:
    """An ASGI app that offers `populations` beside the bundled ones.

    It stores the items that a user names in `workspace_directory`, by default the user's data
    directory, and pages in `collection_files`. Those routes need `app.state.token`.
    """
    app = FastAPI(
        title="samehand",
        version=__version__,
        lifespan=_cancel_jobs_on_exit,
        summary="Likelihood ratios for scanned handwriting, on this computer only.",
        # FastAPI's documentation pages load scripts from other sites, and its telemetry would
        # use any exporter that the environment configures.
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False, "logs": False, "metrics": False, "tracing": False},
        responses={"4XX": {"model": ErrorBody, "description": "A bad file, option or origin."}},
    )
    app.state.populations = {population.name: population for population in populations}
    app.state.collections = open_served_collections(collection_files)
    app.state.token, app.state.jobs = generate_token(), JobQueue()
    app.state.sample_cache = SampleCache()
    kinds: list[ItemKind] = []
    for module in map(import_module, FEATURE_MODULES):
        app.include_router(module.router)
        kinds += getattr(module, "ITEM_KINDS", ())
    app.state.workspace = Workspace(
        workspace_directory or get_default_directory(), [*kinds, POPULATION_KIND]
    )
    app.mount("/static", _TypedStaticFiles(packages=[("samehand.web", "static")]))
    app.add_middleware(_limit_uploads, max_upload_bytes=max_upload_bytes)
    app.add_middleware(TokenCheck, token=app.state.token)
    app.add_middleware(Guards, max_upload_bytes=max_upload_bytes, token=app.state.token)
    for error_type in (SamehandError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(error_type, _handle_error)
    return app


def _limit_uploads(app: ASGIApp, max_upload_bytes: int) -> ASGIApp:
    # `Guards` checks Content-Length first. This limits a body that has no such header.
    limited = RequestBodyLimitMiddleware(app, max_body_size=max_upload_bytes)
    budgeted = UploadBudget(limited, max_bytes=UPLOAD_BUDGET_FACTOR * max_upload_bytes)

    async def dispatch_request(scope: Scope, receive: Receive, send: Send) -> None:
        await (app if scope.get("path") == IMPORT_PATH else budgeted)(scope, receive, send)

    return dispatch_request


@asynccontextmanager
async def _cancel_jobs_on_exit(app: FastAPI) -> AsyncIterator[None]:
    yield
    app.state.jobs.cancel_jobs(lambda _: True)


def _handle_error(_: Request, error: Exception) -> Response:
    status_code, diagnostic = classify_error(error)
    return AsciiJSONResponse(serialize_error(diagnostic), status_code)
