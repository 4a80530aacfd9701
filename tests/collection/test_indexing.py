import os
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE

import pytest
from PIL import Image

import samehand
from samehand.collection import database, reading
from samehand.collection.database import MemoryCollection
from samehand.collection.reading import Batch, BatchResult
from samehand.collection.storing import split_batch
from samehand.errors import FileError, UsageError

# Blocks inside the transaction of page 3, after its rows are written and before they are committed.
BLOCK_ON_PAGE_3 = """
import sys, samehand
from samehand.collection import storing

def update_and_block(db, page_id, page, update_page=storing.update_page):
    update_page(db, page_id, page)
    if page.number == 3:
        print("blocked", flush=True)
        sys.stdin.read()

storing.update_page, storing._COMMIT_INTERVAL_S = update_and_block, -1
samehand.index(*sys.argv[1:])
"""


def list_page_names(collection):
    return [(Path(page.path).name, page.page) for page in samehand.list_pages(collection)]


@pytest.fixture
def no_reading(monkeypatch):
    monkeypatch.setattr(reading, "read_batch", lambda batch: pytest.fail(f"read {batch.path}"))


def test_index_skips_stored_files(collection, scans, no_reading):
    before = collection.read_bytes()
    run = samehand.index(collection, scans)
    assert (run.added, run.skipped, run.pages) == ([], 3, 3)
    assert collection.read_bytes() == before


def test_index_reports_duplicate_and_relocates_moved_file(collection, scans, no_reading):
    shutil.copy(scans / "other.png", scans / "twin.png")
    (scans / "known-1.png").rename(scans / "moved.png")
    run = samehand.index(collection, scans)
    assert run.duplicates == [(str(scans / "twin.png"), str(scans / "other.png"))]
    assert list_page_names(collection) == [("known-2.png", 1), ("moved.png", 1), ("other.png", 1)]


def test_index_rereads_replaced_file_with_same_mtime(collection, scans, example):
    status = (scans / "other.png").stat()
    shutil.copy(example / "questioned.png", scans / "other.png")
    os.utime(scans / "other.png", ns=(status.st_atime_ns, status.st_mtime_ns))
    run = samehand.index(collection, scans)
    assert (len(run.added), run.replaced, run.pages) == (1, [str(scans / "other.png")], 3)
    assert samehand.group(collection).groups.tolist() == [1, 1, 1]


def test_index_relocates_swapped_files(collection, scans):
    first, second = scans / "known-1.png", scans / "other.png"
    contents = first.read_bytes(), second.read_bytes()
    first.write_bytes(contents[1])
    second.write_bytes(contents[0])
    samehand.index(collection, scans)
    assert samehand.group(collection).groups.tolist() == [2, 1, 1]


def test_index_continues_after_unreadable_files(collection, scans, example):
    (scans / "a-cut.png").write_bytes((example / "questioned.png").read_bytes()[:9000])
    (scans / "b-empty.jpg").touch()
    pages = [Image.new("L", (900, 600), 255), Image.open(example / "questioned.png").convert("L")]
    pages[0].save(scans / "c.tif", save_all=True, append_images=pages[1:])
    run = samehand.index(collection, [scans, scans / "missing.png"])
    for name in ("a-cut.png", "b-empty.jpg", "missing.png"):
        assert sum(name in error for error in run.problems) == 1
    assert (len(run.added), run.blank, run.pages) == (1, 1, 4)
    assert list_page_names(collection)[:2] == [("c.tif", 1), ("c.tif", 2)]
    assert samehand.group(collection).table()[0] == ["path", "group", "page"]


def test_index_ignores_collection_file_in_scan_directory(collection, scans, no_reading):
    inside = shutil.copy(collection, scans / "inside.db")
    assert samehand.index(inside, scans).problems == []


def test_index_reads_optional_labels_from_manifest(collection, scans, no_reading):
    manifest = scans / "list.csv"
    manifest.write_text(
        "\ufeffPath;Writer;Forgery\nknown-1.png;Zoë;\nknown-2.png;;\nother.png;Zoë;1"
    )
    samehand.index(collection, manifest)
    samehand.index(collection, scans)
    assert [page.writer for page in samehand.list_pages(collection)] == ["Zoë", None, None]


def test_index_reads_labels_from_directories(collection, scans, no_reading):
    (scans / "Ann").mkdir()
    (scans / "other.png").rename(scans / "Ann" / "other.png")
    samehand.index(collection, scans, writer_folders=True, writer="'); DROP TABLE files; --")
    writers = [page.writer for page in samehand.list_pages(collection)]
    assert writers == ["Ann", *["'); DROP TABLE files; --"] * 2]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_index_preserves_undecodable_file_name(collection, scans, no_reading):
    undecodable = scans / os.fsdecode(b"caf\xe9?#%41.png")
    (scans / "other.png").rename(undecodable)
    samehand.index(collection, scans)
    assert str(undecodable) in [page.path for page in samehand.list_pages(collection)]
    assert samehand.remove_pages(collection, undecodable) == 1


def test_uploads_with_same_name_are_both_stored(example, tmp_path):
    memory_collection = MemoryCollection()
    for name in ("known-1.png", "other.png"):
        samehand.index(
            memory_collection, samehand.Source((example / name).read_bytes(), name="image.jpg")
        )
    (tmp_path / "saved.db").write_bytes(memory_collection.to_bytes())
    assert len({page.path for page in samehand.list_pages(tmp_path / "saved.db")}) == 2


def test_index_rejects_non_collection_files(scans, tmp_path, sql):
    foreign = tmp_path / "foreign.db"
    sql(foreign, "CREATE TABLE grades (name)")
    for path in (scans / "other.png", foreign):
        before = path.read_bytes()
        with pytest.raises(FileError, match="not a samehand collection"):
            samehand.index(path, scans)
        assert path.read_bytes() == before
    with pytest.raises(FileError, match="no collection"):
        samehand.list_pages(tmp_path / "typo.db")
    assert not (tmp_path / "typo.db").exists()


def test_newer_or_damaged_collection_raises_file_error(collection, tmp_path, sql):
    truncated = tmp_path / "cut.db"
    truncated.write_bytes(collection.read_bytes()[:40_000])
    with pytest.raises(FileError, match="damaged"):
        samehand.group(truncated)
    sql(collection, "PRAGMA user_version = 3")
    with pytest.raises(FileError, match="newer samehand"):
        samehand.list_pages(collection)


def test_full_disk_preserves_committed_pages(
    scans, tmp_path, monkeypatch, shared_collection, vectors_in
):
    path = tmp_path / "new.db"
    samehand.index(path, scans / "known-1.png")
    connect = sqlite3.connect

    def connect_with_full_disk(*args, **options):
        db = connect(*args, **options)
        db.execute("PRAGMA max_page_count = 1")  # SQLite takes this as the present size.
        return db

    with monkeypatch.context() as patched:
        patched.setattr(database.sqlite3, "connect", connect_with_full_disk)
        with pytest.raises(FileError, match="disk is full"):
            samehand.index(path, scans)
    assert ("known-1.png", 1) in list_page_names(path)
    samehand.index(path, scans)
    assert vectors_in(path) == vectors_in(shared_collection)


def test_killed_index_resumes_within_file(example, tmp_path, shared_collection, vectors_in):
    pages = [Image.open(example / f"known-{n}.png").convert("L") for n in (1, 2, 1, 2, 1, 2)]
    book, path = tmp_path / "book.tif", tmp_path / "killed.db"
    pages[0].save(book, save_all=True, append_images=pages[1:])
    command = [sys.executable, "-c", BLOCK_ON_PAGE_3, path, book]
    environment = {**os.environ, "SAMEHAND_WORKERS": "1"}
    with subprocess.Popen(command, env=environment, stdin=PIPE, stdout=PIPE) as run:
        line = run.stdout.readline()
        run.kill()
    assert line.strip() == b"blocked" and run.returncode != 0
    assert len(samehand.list_pages(path)) == 2
    assert len(samehand.index(path, book).added) == 4
    assert list_page_names(path) == [("book.tif", number) for number in range(1, 7)]
    assert set(vectors_in(path).values()) < set(vectors_in(shared_collection).values())


def test_concurrent_indexers_and_reader_are_consistent(
    scans, tmp_path, shared_collection, vectors_in
):
    path = tmp_path / "shared.db"
    path.touch()
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(samehand.index, path, scans) for _ in range(2)]
        counts = []
        while not all(run.done() for run in runs):
            counts.append(len(samehand.list_pages(path)))
            time.sleep(0.02)
    assert counts == sorted(counts)
    assert sum(len(run.result().added) for run in runs) == 3
    assert vectors_in(path) == vectors_in(shared_collection)


def test_index_rejects_worker_with_other_model_version(example, collection, monkeypatch):
    monkeypatch.setattr(reading, "read_batch", lambda _: BatchResult(versions=("other", 1)))
    with pytest.raises(UsageError, match="never mixed"):
        samehand.index(collection, example / "questioned.png")


def test_split_batch_covers_each_page_once():
    numbers = tuple(range(1, 501))
    runs = [run.numbers for run in split_batch(Batch("a.pdf", "", 500, numbers))]
    assert sum(runs, ()) == numbers
    assert 32 <= len(runs) <= 48
