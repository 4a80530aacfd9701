"""Ordered parallel maps. `SAMEHAND_WORKERS` overrides the worker count."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import cache
from pathlib import Path

from samehand.errors import UsageError
from samehand.runtime.process_settings import configure_process
from samehand.runtime.progress import get_progress_listener, use_progress_listener

logger = logging.getLogger(__name__)

# Starting a process costs about as much as reading ten pages.
_MIN_ITEMS_FOR_PROCESSES = 32
# Each thread holds a decoded page, so this bounds the memory of one case.
_MAX_THREADS = 2
_PARENT_POLL_INTERVAL_S = 0.2


def get_worker_count() -> int:
    """`SAMEHAND_WORKERS`, or else the number of cores available to this process."""
    if setting := os.environ.get("SAMEHAND_WORKERS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise UsageError("runtime.invalid_worker_count", value=setting)
        return int(setting)
    from joblib import cpu_count  # Unlike os.cpu_count, it respects a container's quota.

    return cpu_count()


def map_in_threads[Item, Value](
    function: Callable[[Item], Value], items: Sequence[Item]
) -> Iterator[Value]:
    """Results in order. For a few items, or for images that must not leave this process."""
    if len(items) < 2 or os.environ.get("SAMEHAND_WORKERS") == "1":
        yield from map(function, items)
        return
    listener, cancelled = get_progress_listener(), threading.Event()

    def relay_progress(task: str, done: int, total: int | None) -> None:
        if (
            cancelled.is_set()
        ):  # After Ctrl+C or another item's error, a long PDF stops at this page.
            raise CancelledError
        if listener:
            listener(task, done, total)

    def process_item(item: Item) -> Value:
        with use_progress_listener(relay_progress):
            return function(item)

    with ThreadPoolExecutor(_MAX_THREADS) as pool:
        try:
            yield from pool.map(process_item, items)
        finally:
            cancelled.set()


def map_in_parallel[Item, Value](
    function: Callable[[Item], Value], items: Sequence[Item]
) -> Iterator[Value]:
    """Results in order, lazily. `function`, `items` and the results must be picklable."""
    if len(items) < _MIN_ITEMS_FOR_PROCESSES or (worker_count := get_worker_count()) == 1:
        yield from map_in_threads(function, items)
        return
    from joblib import Parallel, delayed, parallel_config

    # Loky, unlike multiprocessing, does not run the caller's script again in each worker.
    with parallel_config("loky", inner_max_num_threads=1):
        parallel = Parallel(worker_count, return_as="generator", max_nbytes=None)
    logger.debug("Mapping %d items over %d worker processes", len(items), worker_count)
    directory = Path.cwd()
    yield from parallel(
        delayed(_run_in_worker)(function, item, directory, os.getpid()) for item in items
    )


def _run_in_worker[Item, Value](
    function: Callable[[Item], Value], item: Item, directory: Path, parent_pid: int
) -> Value:
    if os.getpid() != parent_pid:
        import cv2

        cv2.setNumThreads(1)
        configure_process()
        _start_parent_watchdog(parent_pid)
        os.chdir(directory)  # A reused worker may have a stale working directory.
    return function(item)


@cache
def _start_parent_watchdog(parent_pid: int) -> None:
    """Exit this worker when its parent is killed; otherwise it would idle for minutes."""

    def poll_parent() -> None:
        while os.getppid() == initial_parent_pid:
            time.sleep(_PARENT_POLL_INTERVAL_S)
        os._exit(1)

    # On Windows the direct parent may be a launcher, and `getppid` never changes.
    initial_parent_pid = parent_pid if os.name == "posix" else os.getppid()
    threading.Thread(target=poll_parent, daemon=True).start()
