"""Terminal output: results on standard output; errors, logs and progress on standard error."""

import io
import json
import logging
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

from samehand.cli.terms import CLI_TERMS
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.diagnostics.terms import Terms
from samehand.errors import FileError, Refusal
from samehand.runtime.progress import use_progress_listener

_PROGRESS_DELAY_S = 1.5
"""Shorter work shows no progress bar, and so does not import `rich`."""
_MIN_INNER_STEPS = 3
"""An inner task of unknown length is named once it has completed this many steps."""
_CONTROL_ESCAPES = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))}


def configure_streams(*, verbose: bool) -> None:
    """Escape unencodable characters, and log warnings to standard error (with `verbose`, all)."""
    logger = logging.getLogger("samehand")
    logger.setLevel(logging.DEBUG if verbose else logging.NOTSET)
    _log_handler.setLevel(logging.DEBUG if verbose else logging.WARNING)
    logger.addHandler(_log_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def print_lines(lines: Iterable[str]) -> None:
    """Print `lines` with control characters escaped, since they contain users' text."""
    _progress_bar.close()
    for line in lines:
        print(line.translate(_CONTROL_ESCAPES))


def print_json(values: Any) -> None:
    _progress_bar.close()
    print(json.dumps(values, indent=2))


def print_error(diagnostic: Diagnostic) -> None:
    _progress_bar.close()
    _print_stderr(f"samehand: {diagnostic.reword(CLI_TERMS)}")


def _print_stderr(line: str) -> None:
    print(line.translate(_CONTROL_ESCAPES), file=sys.stderr)


class _LogHandler(logging.Handler):
    """Prints each record on one line: a warning like an error, others after the logger's name."""

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        for value in (record.msg, *(record.args or ())):
            if isinstance(value, Diagnostic):
                message = message.replace(value, value.reword(CLI_TERMS))
        _progress_bar.close()
        prefix = "samehand" if record.levelno >= logging.WARNING else record.name
        _print_stderr(f"{prefix}: {message}")


_log_handler = _LogHandler()


class PrintableResult(Protocol):
    def to_dict(self) -> dict[str, Any]: ...
    def lines(self, terms: Terms = ...) -> list[str]: ...


def print_result(
    result: PrintableResult,
    as_json: bool,
    output_paths: Mapping[str, str | None] | None = None,
    problems: Sequence[Diagnostic] = (),
    refusal: Diagnostic | None = None,
) -> int:
    """Print `result` and its `output_paths` by label, then `problems`. Return the exit status."""
    if as_json:
        print_json(result.to_dict())
    else:
        print_lines(result.lines(CLI_TERMS))
        print_lines(f"{label}: {path}" for label, path in (output_paths or {}).items() if path)
    sys.stdout.flush()
    for problem in problems:
        print_error(problem)
    return FileError.exit_code if problems else Refusal.exit_code if refusal else 0


class _ProgressBar:
    """Tracks the outermost task that has a `total`, and names long inner tasks."""

    def __init__(self) -> None:
        self._progress: Any = None
        self._outer_task: tuple[str, int, int | None] | None = None
        self._lock = threading.Lock()
        self.start_time = time.monotonic()

    def report_progress(self, task: str, done: int, total: int | None) -> None:
        with self._lock:
            if self._outer_task is None or self._outer_task[0] == task:
                if done == total:
                    return self.close()
                self._outer_task = None if total is None else (task, done, total)
            elif total is None and done >= _MIN_INNER_STEPS:
                task, done, total = f"{task}: {done} so far", *self._outer_task[1:]
            else:
                task, done, total = self._outer_task
            if time.monotonic() - self.start_time > _PROGRESS_DELAY_S:
                self._draw_bar(task.translate(_CONTROL_ESCAPES), done, total)

    def _draw_bar(self, task: str, done: int, total: int | None) -> None:
        if self._progress is None:
            from rich import progress
            from rich.console import Console

            self._progress = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._progress.add_task(task, total=total)
            self._progress.start()
        self._progress.update(
            self._progress.task_ids[0], description=task, completed=done, total=total
        )

    def close(self) -> None:
        if self._progress is not None:
            self._progress.stop()
        self._progress = self._outer_task = None


_progress_bar = _ProgressBar()


@contextmanager
def show_progress_bars() -> Iterator[None]:
    """Display the progress of long work, if standard error is a terminal."""
    _progress_bar.start_time = time.monotonic()
    try:
        with use_progress_listener(_progress_bar.report_progress if sys.stderr.isatty() else None):
            yield
    finally:
        _progress_bar.close()
