"""Jobs that outlive the request that starts them, with progress and explicit cancellation."""

import logging
import secrets
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fastapi import APIRouter, Request
from starlette.responses import Response

from samehand.errors import SamehandError, UsageError
from samehand.runtime.progress import use_progress_listener
from samehand.web.errors import classify_error, serialize_error
from samehand.web.forms import InMemoryFormRoute
from samehand.web.responses import AsciiJSONResponse

MAX_RUNNING_JOBS = 2
MAX_ENDED_JOBS = 32
"""Ended jobs keep their results in memory, so only the latest are retained."""

router = APIRouter(route_class=InMemoryFormRoute)


class JobCancelled(BaseException):
    """Raised in a cancelled job at its next progress report."""


@dataclass(eq=False)
class Job:
    """`state` is "queued", "running", "finished", "failed" or "cancelled"."""

    key: str
    title: str
    url: str
    function: Callable[[], Any] | None
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    state: str = "queued"
    progress: tuple[str, int, int | None] = ("", 0, None)
    result: Any = None
    error: dict[str, Any] | None = None
    is_cancelled: bool = False

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")

    def to_dict(self, *, with_result: bool = True) -> dict[str, Any]:
        state = self.state  # Read first, since a worker sets it last.
        stage, done, total = self.progress
        values = {"id": self.id, "key": self.key, "title": self.title, "url": self.url}
        values |= {"state": state, "stage": stage}
        result = self.result if with_result else None
        return {**values, "done": done, "total": total, "result": result, "error": self.error}

    def report_progress(self, stage: str, done: int, total: int | None) -> None:
        if self.is_cancelled:
            raise JobCancelled
        outer_stage, outer_done, outer_total = self.progress
        # An inner task does not replace the progress of the task that contains it.
        if stage == outer_stage or outer_total in (None, outer_done):
            self.progress = stage, done, total


class JobQueue:
    """Jobs with one key run in the order of their submission, one at a time."""

    def __init__(self) -> None:
        self._jobs: deque[Job] = deque()
        self._lock = threading.RLock()

    def submit_job(self, job: Job) -> Job:
        with self._lock:
            for ended in [each for each in self._jobs if not each.is_active][:-MAX_ENDED_JOBS]:
                self._jobs.remove(ended)
            self._jobs.append(job)
            self._start_ready_jobs()
        return job

    def list_jobs(self) -> list[Job]:
        with self._lock:
            return list(self._jobs)

    def get_job(self, job_id: str) -> Job:
        for job in self.list_jobs():
            if job.id == job_id:
                return job
        raise UsageError("workspace.app.unknown_job")

    def cancel_jobs(self, is_selected: Callable[[Job], bool]) -> None:
        with self._lock:
            for job in filter(is_selected, self._jobs):
                job.is_cancelled = True
                if job.state == "queued":
                    job.function, job.state = None, "cancelled"

    def _start_ready_jobs(self) -> None:
        running_keys = {job.key for job in self._jobs if job.state == "running"}
        for job in self._jobs:
            has_capacity = len(running_keys) < MAX_RUNNING_JOBS
            if job.state == "queued" and job.key not in running_keys and has_capacity:
                job.state = "running"
                running_keys.add(job.key)
                threading.Thread(target=self._execute_job, args=(job,), name="samehand-job").start()

    def _execute_job(self, job: Job) -> None:
        function, job.function, state = job.function, None, "failed"
        assert function is not None
        try:
            with use_progress_listener(job.report_progress):
                job.result, state = function(), "finished"
        except JobCancelled:
            state = "cancelled"
        except Exception as error:
            if not isinstance(error, SamehandError):
                logging.getLogger("uvicorn.error").exception("The job %r failed", job.key)
            job.error = serialize_error(classify_error(error)[1])
        finally:
            with self._lock:
                job.state = state
                self._start_ready_jobs()


def start_job(
    request: Request, key: str, function: Callable[[], Any], *, title: str, url: str = ""
) -> Response:
    """Queue `function`, which returns a JSON value, and respond with the job's state.

    Args:
        key: by which a reloaded page finds the job. For an item's job, it contains the item's id.
        title, url: of the link to the job in every page's header.
    """
    job = request.app.state.jobs.submit_job(Job(key, title, url, function))
    return AsciiJSONResponse(job.to_dict(), 202)


@router.get("/api/jobs", summary="List the jobs, oldest first, without their results")
def list_jobs(request: Request, key: str | None = None) -> Response:
    jobs = [job for job in request.app.state.jobs.list_jobs() if key in (None, job.key)]
    return AsciiJSONResponse([job.to_dict(with_result=False) for job in jobs])


@router.get("/api/jobs/{job_id}", summary="Get a job's progress or result")
def get_job(request: Request, job_id: str) -> Response:
    return AsciiJSONResponse(request.app.state.jobs.get_job(job_id).to_dict())


@router.delete("/api/jobs", summary="Cancel the jobs that have a key")
def cancel_jobs(request: Request, key: str) -> Response:
    request.app.state.jobs.cancel_jobs(lambda job: job.key == key)
    return AsciiJSONResponse({})
