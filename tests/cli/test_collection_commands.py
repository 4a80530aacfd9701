import csv
import json
import shutil
import sys

import pytest
from markupsafe import escape

import samehand
from samehand.cli.main import main
from samehand.population.archive import BUNDLED_DIRECTORY

EXAMPLE = BUNDLED_DIRECTORY / "example"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    path = tmp_path_factory.mktemp("commands") / "letters.db"
    samehand.index(path, [EXAMPLE / "known-1.png", EXAMPLE / "known-2.png"], writer=MARKUP)
    samehand.index(path, EXAMPLE / "other.png")
    return path


@pytest.fixture
def run_cli(capsys):
    def run_command(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run_command


def has_images_and_escaped_markup(report):
    html = report.read_text("utf-8")
    return 'src="data:image/png' in html and MARKUP not in html and str(escape(MARKUP)) in html


def test_index_continues_after_unreadable_file_and_exits_2(run_cli, collection, tmp_path):
    collection_copy, report = shutil.copy(collection, tmp_path), tmp_path / "added.html"
    files = (tmp_path / "gone.png", EXAMPLE / "questioned.png")
    status, out, err = run_cli(
        "index", collection_copy, "--writer", MARKUP, *files, "--report", report
    )
    assert status == 2 and "gone.png" in err and "1 page added" in out
    assert has_images_and_escaped_markup(report)
    assert run_cli("index", collection_copy, "--remove", EXAMPLE / "other.png")[:2] == (
        0,
        "1 page erased from the collection.\n",
    )
    assert len(json.loads(run_cli("index", collection_copy, "--list", "--json")[1])["pages"]) == 3


def test_search_json_equals_python_result(run_cli, collection, tmp_path):
    questioned, report = EXAMPLE / "questioned.png", tmp_path / "search.html"
    status, out, _ = run_cli(
        "search", collection, questioned, "--top", 2, "--json", "--report", report
    )
    assert (status, json.loads(out)) == (
        0,
        samehand.search(collection, questioned, top=2).to_dict(),
    )
    assert [
        {"path", "score", "log10_lr"} <= set(match) for match in json.loads(out)["matches"]
    ] == [True] * 2
    assert has_images_and_escaped_markup(report)
    assert run_cli("search", collection, questioned, "--region", "0,0,40,40")[0] == 3


def test_group_writes_csv(run_cli, collection, tmp_path):
    table, report = tmp_path / "groups.csv", tmp_path / "groups.html"
    assert run_cli("group", collection, "--csv", table, "--report", report)[0] == 0
    rows = list(csv.reader(table.read_text("utf-8").splitlines()))
    assert rows[0][2:] == ["writer"] and rows[1][2]
    assert [row[:2] for row in rows] == [
        ["path", "group"],
        [str(EXAMPLE / "known-1.png"), "1"],
        [str(EXAMPLE / "known-2.png"), "1"],
        [str(EXAMPLE / "other.png"), "2"],
    ]
    assert has_images_and_escaped_markup(report)
    assert json.loads(run_cli("group", collection, "--threshold", 99, "--json")[1])["groups"] == 3


@pytest.mark.skipif(sys.platform == "win32", reason="file names cannot contain markup")
def test_hands_prints_segments(run_cli, tmp_path):
    markup_path = shutil.copy(EXAMPLE / "other.png", tmp_path / f"{MARKUP}.png")
    files, report = (EXAMPLE / "known-1.png", markup_path), tmp_path / "hands.html"
    status, out, _ = run_cli("hands", *files, "--json", "--report", report)
    segments = json.loads(out)["segments"]
    assert (status, [(segment["page"], segment["hand"]) for segment in segments]) == (
        0,
        [(1, 1), (2, 2)],
    )
    assert " ".join(segments[0]) == "page top bottom hand left right path file_page log10_lr"
    assert all(0 <= segment["top"] < segment["bottom"] for segment in segments)
    assert has_images_and_escaped_markup(report)


def test_outputs_never_overwrite_collection_or_indexed_scan(run_cli, collection, tmp_path):
    collection_copy, scan = (
        shutil.copy(collection, tmp_path),
        shutil.copy(EXAMPLE / "other.png", tmp_path),
    )
    samehand.remove_pages(collection_copy, EXAMPLE / "other.png")
    samehand.index(collection_copy, scan)
    for target in (collection_copy, scan):
        assert run_cli("group", collection_copy, "--csv", target)[0] == 2
    assert run_cli("index", tmp_path / "new.db", scan, "--report", tmp_path / "new.db")[0] == 2
    assert len(samehand.list_pages(collection_copy)) == 3
    assert (tmp_path / "other.png").read_bytes() == (EXAMPLE / "other.png").read_bytes()
