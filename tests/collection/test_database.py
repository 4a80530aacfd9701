import os
import random
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import pytest

import samehand
from samehand.cli.main import main
from samehand.collection import database
from samehand.collection.cohort_cache import _embeddings_cache
from samehand.collection.database import format_file_uri
from samehand.collection.searching import search_sample
from samehand.errors import FileError
from samehand.evaluation.population_loading import open_population
from samehand.evaluation.samples import prepare_sample
from samehand.methods.free_text.method import METHOD
from samehand.runtime.progress import use_progress_listener

ZEROED_BYTES = 1500
OFFSET_COUNT = int(os.environ.get("SAMEHAND_DAMAGE_OFFSETS", "15"))


@pytest.fixture
def lock(collection):
    with closing(sqlite3.connect(collection, isolation_level=None)) as db:
        db.execute("BEGIN EXCLUSIVE")
        yield db


def test_zeroed_bytes_give_intact_result_or_file_error(collection, scans, example):
    population = open_population(None, METHOD)
    sample = prepare_sample(samehand.Source(example / "questioned.png"), METHOD, population)
    commands = {
        "list": lambda: samehand.list_pages(collection),
        "group": lambda: samehand.group(collection).to_dict(),
        "search": lambda: search_sample(collection, sample, 3, population).to_dict(),
        "index": lambda: samehand.index(collection, scans).pages,
        "remove": lambda: samehand.remove_pages(collection, scans / "other.png"),
    }
    intact = collection.read_bytes()
    expected = {name: command() for name, command in commands.items()}
    # Most of a small file is padding, so each range is drawn to overlap a non-zero byte.
    used = [offset for offset, byte in enumerate(intact) if byte]
    blocks = sorted({offset // 256 for offset in used})
    generator, error_count = random.Random(0), 0
    for _ in range(OFFSET_COUNT):
        offset = max(0, generator.choice(blocks) * 256 + generator.randrange(-ZEROED_BYTES, 256))
        damaged = intact[:offset] + bytes(ZEROED_BYTES) + intact[offset + ZEROED_BYTES :]
        for name, command in commands.items():
            collection.write_bytes(damaged[: len(intact)])
            _embeddings_cache.clear()
            try:
                assert command() == expected[name], (name, offset)
            except FileError as error:
                assert error.code in ("collection.damaged", "collection.wrong_format"), (
                    name,
                    offset,
                )
                error_count += 1
    assert error_count


def test_locked_collection_reports_waiting_and_times_out(collection, lock, monkeypatch, capsys):
    monkeypatch.setattr(database, "_BUSY_NOTICE_S", 0)
    monkeypatch.setattr(database, "_BUSY_POLL_S", 0.01)
    monkeypatch.setattr(database, "BUSY_TIMEOUT_S", 1)
    assert main(["index", str(collection), "--list"]) == 2
    notice, error = capsys.readouterr().err.splitlines()
    assert "waiting" in notice and "still locked" in error


def test_work_resumes_when_the_lock_is_released(collection, lock, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_NOTICE_S", 0)
    with use_progress_listener(lambda *_: lock.rollback()):
        assert len(samehand.list_pages(collection)) == 3
        lock.execute("BEGIN")
        lock.execute("SELECT * FROM files").fetchall()  # A reader, which blocks the commit.
        assert samehand.remove_pages(collection, samehand.list_pages(collection)[0].path) == 1


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_sigint_interrupts_waiting(collection, lock):
    # A test runner in the background passes on an ignored SIGINT.
    code = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "from samehand.cli.main import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", code, "index", collection, "--list"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        assert b"waiting" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (PureWindowsPath(r"\\server\share\a b.db"), "file:////server/share/a%20b.db"),
        (PureWindowsPath(r"C:\exams\a#1.db"), "file:///C:/exams/a%231.db"),
        (PurePosixPath("/exams/50%?.db"), "file:///exams/50%25%3F.db"),
    ],
)
def test_file_uri_has_no_authority(path, expected):
    assert format_file_uri(path) == expected
