import threading
from itertools import count

import pytest

from samehand.cli import terminal
from samehand.cli.terminal import show_progress_bars
from samehand.errors import FileError, UsageError
from samehand.runtime.parallel import get_worker_count, map_in_threads
from samehand.runtime.progress import track_progress, use_progress_listener
from tests.io.assertions import assert_raises_code


@pytest.fixture(autouse=True)
def default_worker_count(monkeypatch):
    monkeypatch.delenv("SAMEHAND_WORKERS", raising=False)


def test_map_in_threads_preserves_order_and_relays_progress():
    events = set()
    with use_progress_listener(lambda *event: events.add(event)):
        sums = list(
            map_in_threads(lambda size: sum(track_progress(range(size), "sum", size)), [3, 2])
        )
    assert sums == [3, 1]
    assert events == {("sum", done, size) for size in (3, 2) for done in range(size + 1)}


def test_map_in_threads_cancels_running_items_on_error():
    started = threading.Event()

    def process_item(item):
        if item == "bad":
            started.wait()
            raise FileError("file.damaged", name=item)
        for _ in track_progress(count(), "endless"):
            started.set()

    with pytest.raises(FileError):
        list(map_in_threads(process_item, ["bad", "endless"]))


def test_get_worker_count_rejects_non_integer(monkeypatch):
    monkeypatch.setenv("SAMEHAND_WORKERS", "many")
    with assert_raises_code(UsageError, "runtime.invalid_worker_count", value="many"):
        get_worker_count()


def test_progress_bar_is_drawn_only_on_terminal(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_PROGRESS_DELAY_S", -1)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    for is_terminal in (False, True):
        monkeypatch.setattr("sys.stderr.isatty", lambda is_terminal=is_terminal: is_terminal)
        with show_progress_bars():
            list(track_progress(range(3), "Reading [bold]", 3))
        output, errors = capsys.readouterr()
        assert output == "" and ("Reading [bold]" in errors) == is_terminal
