import shutil
from itertools import permutations
from pathlib import Path

import pytest

import samehand
from samehand.collection import indexing

LABELS = ("Ann", "Ben", "Cy")


@pytest.fixture
def numbered_scans(collection, scans):
    """1.png to 3.png, indexed with one label each. Returns their contents."""
    for number, (path, label) in enumerate(zip(sorted(scans.iterdir()), LABELS, strict=True), 1):
        samehand.index(collection, path.rename(scans / f"{number}.png"), writer=label)
    return [path.read_bytes() for path in sorted(scans.iterdir())]


def renumber_scans(directory, contents, numbers):
    for path in directory.iterdir():
        path.unlink()
    for number, content in zip(numbers, contents, strict=True):
        (directory / f"{number}.png").write_bytes(content)


def get_labels(collection):
    return {int(Path(page.path).stem): page.writer for page in samehand.list_pages(collection)}


@pytest.mark.parametrize("run_per_file", [False, True])
def test_any_renumbering_keeps_labels(collection, scans, numbered_scans, monkeypatch, run_per_file):
    monkeypatch.setattr(indexing, "FILES_PER_BATCH", 1)
    original = collection.read_bytes()
    for numbers in permutations(range(1, 5), 3):
        collection.write_bytes(original)
        renumber_scans(scans, numbered_scans, numbers)
        for path in sorted(scans.iterdir()) if run_per_file else [scans]:
            run = samehand.index(collection, path)
            assert (run.added, run.replaced, run.pages) == ([], [], 3)
        assert get_labels(collection) == dict(zip(numbers, LABELS, strict=True))


def test_interrupted_run_keeps_labels(collection, scans, numbered_scans, example, monkeypatch):
    def raise_interrupt(batches):
        raise KeyboardInterrupt

    renumber_scans(scans, numbered_scans, (2, 3, 4))
    shutil.copy(example / "questioned.png", scans / "1.png")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(indexing, "FILES_PER_BATCH", 1)
        patch.setattr(indexing, "read_batches_locally", raise_interrupt)
        samehand.index(collection, scans)
    assert len(samehand.index(collection, scans).added) == 1
    assert get_labels(collection) == {1: None, 2: "Ann", 3: "Ben", 4: "Cy"}


def test_copy_sorted_before_its_original_keeps_the_page(collection, scans, numbered_scans):
    shutil.copy(scans / "3.png", scans / "0.png")
    run = samehand.index(collection, scans)
    assert run.duplicates == [(str(scans / "0.png"), str(scans / "3.png"))]
    assert get_labels(collection) == {1: "Ann", 2: "Ben", 3: "Cy"}


def test_overwritten_scan_is_dropped(collection, scans, numbered_scans):
    (scans / "1.png").replace(scans / "2.png")
    assert samehand.index(collection, scans).replaced == [str(scans / "2.png")]
    assert get_labels(collection) == {2: "Ann", 3: "Cy"}
