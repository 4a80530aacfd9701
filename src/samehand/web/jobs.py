"""Runs slow jobs outside the event loop, and streams their progress."""

import asyncio
import json
import logging
import os
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor

from starlette.responses import StreamingResponse

from samehand.errors import SamehandError
from samehand.web.errors import classify_error, serialize_error

type EmitEvent = Callable[..., None]
"""Sends one event, given as keywords: `emit_event(progress="Reading a.png")`."""

NDJSON_MEDIA_TYPE = "application/x-ndjson"

# Each thread retains about one page's freed memory, so a small fixed pool bounds the total.
_MAX_WORKERS = 4
_executor = ThreadPoolExecutor(
    min(os.cpu_count() or 1, _MAX_WORKERS), thread_name_prefix="samehand"
)


class _ClientDisconnected(Exception):
    """Raised in a job whose response is no longer read."""


async def run_job[Value](job: Callable[[], Value]) -> Value:
    """Run `job` in the thread pool and return its result."""
    return await asyncio.wrap_future(_executor.submit(job))


def stream_job(job: Callable[[EmitEvent], None]) -> StreamingResponse:
    """One line of JSON for each event that `job` emits; a failure is a last `error` event.

    If the client disconnects, the job ends at its next event.
    """
    return StreamingResponse(_generate_events(job), media_type=NDJSON_MEDIA_TYPE)


async def _generate_events(job: Callable[[EmitEvent], None]) -> AsyncIterator[str]:
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[str | None] = asyncio.Queue()
    is_connected = True

    def enqueue_line(line: str | None) -> None:
        if is_connected:
            loop.call_soon_threadsafe(lines.put_nowait, line)

    def emit_event(**event: object) -> None:
        if not is_connected:
            raise _ClientDisconnected
        enqueue_line(json.dumps(event) + "\n")

    def execute_job() -> None:
        try:
            job(emit_event)
        except _ClientDisconnected:
            pass
        except Exception as error:
            if not isinstance(error, SamehandError):
                logging.getLogger("uvicorn.error").exception("A request failed")
            enqueue_line(json.dumps(serialize_error(classify_error(error)[1])) + "\n")
        finally:
            enqueue_line(None)

    future = _executor.submit(execute_job)
    try:
        while (line := await lines.get()) is not None:
            yield line
    finally:
        is_connected = False
        future.cancel()
