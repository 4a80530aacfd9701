"""A `BatchReader` that runs on the workers of a Dask cluster."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from samehand.collection.reading import Batch, BatchReader, BatchResult, read_batch
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError, UsageError
from samehand.io.limits import MAX_FILE_BYTES

CONNECT_TIMEOUT_S = 10
WORKER_TIMEOUT_S = 120
# Keeps every thread busy, and bounds the number of files in the cluster's memory.
_BATCHES_PER_THREAD = 3


@contextmanager
def open_cluster_reader(address: str) -> Iterator[BatchReader]:
    """Scans are sent as bytes, so the workers need samehand but no shared file system."""
    try:
        from dask import config
        from distributed import Client
    except ImportError as error:
        raise UsageError("collection.dask_missing") from error
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError("collection.scheduler_unreachable", address=address) from error
    with client, config.set({"distributed.admin.large-graph-warning-threshold": MAX_FILE_BYTES}):
        try:
            yield partial(_read_batches, client)
        except (OSError, CancelledError, ImportError) as error:
            raise FileError(
                "collection.cluster_failed", address=address, error=str(error)
            ) from error


def _read_batches(client: Any, batches: Sequence[Batch]) -> Iterator[BatchResult]:
    running: deque[tuple[Batch, Any]] = deque()
    max_running = 0
    sha256 = content = None
    for batch in batches:
        if not running or len(running) >= max_running:
            max_running = _BATCHES_PER_THREAD * _wait_for_threads(client)
        while len(running) >= max_running:
            yield _wait_for_result(client, *running.popleft())
        if batch.sha256 != sha256:
            # A task, not scattered data, so that the scheduler can send it again if a worker dies.
            sha256, content = (
                batch.sha256,
                client.submit(_return_content, _read_content(batch), pure=False),
            )
        job = client.submit(_read_batch_content, replace(batch, content=None), content, pure=False)
        running.append((batch, job))
    while running:
        yield _wait_for_result(client, *running.popleft())


def _read_content(batch: Batch) -> bytes | None:
    if batch.content is None and Path(batch.path).is_absolute():
        with suppress(OSError):  # The worker then names the cause, or falls back on stored ink.
            return Path(batch.path).read_bytes()
    return batch.content


def _return_content(content: bytes | None) -> bytes | None:
    return content


def _read_batch_content(batch: Batch, content: bytes | None) -> BatchResult:
    return read_batch(replace(batch, content=content))


def _wait_for_threads(client: Any) -> int:
    if not (thread_count := sum(client.nthreads().values())):
        client.wait_for_workers(1, WORKER_TIMEOUT_S)
    return max(thread_count, 1)


def _wait_for_result(client: Any, batch: Batch, future: Any) -> BatchResult:
    """The scheduler retries a dead worker's batch, up to its limit of worker deaths."""
    from distributed import KilledWorker

    while True:
        try:
            return future.result(CONNECT_TIMEOUT_S)
        except TimeoutError:
            _wait_for_threads(client)
        except KilledWorker:
            return BatchResult(error=Diagnostic("collection.workers_killed", path=batch.path))
