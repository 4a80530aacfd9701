import csv
import io
import os

import numpy as np
import pytest
from PIL import Image

from samehand.cli.main import main
from samehand.errors import FileError, UsageError
from samehand.io.output import (
    check_output_path,
    detect_output_kind,
    open_atomic,
    write_csv,
    write_file,
)
from samehand.io.source import Source
from samehand.population.archive import get_bundled_path
from samehand.report.templating import render_template
from samehand.workflows.inspect import Inspection
from tests.io.assertions import assert_raises_code

PNG = b"\x89PNG\r\n\x1a\n"
REPORT_WITHOUT_GENERATOR = b"""<!doctype html>
<html lang="en"><head><style></style></head><body>
<header class="masthead">
  <h1>Validation report</h1>
  <p>samehand 0.1.0<br>2027-01-01 00:00 UTC</p>
</header>"""


@pytest.fixture(scope="module")
def contents():
    scan = io.BytesIO()
    Image.new("L", (4, 4)).save(scan, "PNG")
    return {
        "picture": Inspection(np.zeros((4, 4, 3), np.uint8), ()).png(),
        "population": get_bundled_path("signature").read_bytes(),
        "report": render_template("base.html").encode(),
        "scan": scan.getvalue(),
        "collection": b"SQLite format 3\x00" + bytes(100),
        "manifest": b"path,writer\na.png,Ann\n",
        "annotated table": b"path,group,writer\na.png,1,Ann\n",
        "case list": b"questioned,known\na.png,b.png\n",
        "web page": b"<!doctype html><p>samehand is a program</p>",
    }


@pytest.mark.parametrize("kind", ["picture", "population", "report"])
def test_write_file_replaces_only_same_output_kind(tmp_path, contents, kind):
    path = tmp_path / "out"
    for name, content in contents.items():
        path.write_bytes(content)
        if name == kind:
            assert detect_output_kind(path) == kind
            write_file(check_output_path(path, kind=kind), content + b"new")
            assert path.read_bytes() == content + b"new"
            continue
        with assert_raises_code(UsageError, "output.kind_mismatch"):
            check_output_path(path, kind=kind)
        with assert_raises_code(UsageError, "output.kind_mismatch"):
            write_file(path, contents[kind])
        assert path.read_bytes() == content
    assert list(tmp_path.iterdir()) == [path]


def test_report_without_generator_tag_is_detected(tmp_path):
    (tmp_path / "old.html").write_bytes(REPORT_WITHOUT_GENERATOR)
    assert detect_output_kind(tmp_path / "old.html") == "report"
    assert detect_output_kind(tmp_path / "missing.html") is None


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        ("inspect missing.png -o", "picture"),
        ("evaluate missing.csv --report", "report"),
        ("group missing.db --report", "report"),
        ("group missing.db --csv", None),
        ("search missing.db missing.png --report", "report"),
        ("index missing.db missing.png --report", "report"),
        ("hands missing.png --report", "report"),
    ],
)
def test_command_checks_output_before_reading_input(
    tmp_path, monkeypatch, capsys, contents, arguments, kind
):
    monkeypatch.chdir(tmp_path)
    for name in contents.keys() - {kind}:
        (tmp_path / "out").write_bytes(contents[name])
        assert main([*arguments.split(), "out"]) == 2
        assert "not replaced" in capsys.readouterr().err
        assert (tmp_path / "out").read_bytes() == contents[name]


def test_open_atomic_preserves_existing_file_on_failure(tmp_path):
    write_file(tmp_path / "out", "earlier")
    with (
        assert_raises_code(FileError, "output.unwritable", os_error="No space left on device"),
        open_atomic(tmp_path / "out") as file,
    ):
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "earlier")]


def test_write_file_rejects_input_path_and_its_links(tmp_path):
    (scan := tmp_path / "scan.png").write_bytes(PNG)
    (tmp_path / "link.png").symlink_to(scan)
    (tmp_path / "twin.png").hardlink_to(scan)
    for name in ("scan.png", "link.png", "twin.png"):
        for source in (scan, Source(str(scan)), tmp_path):
            with assert_raises_code(UsageError, "output.is_input"):
                write_file(tmp_path / name, b"", [source])
    assert scan.read_bytes() == PNG


@pytest.mark.parametrize(
    ("name", "code"), [("no/out", "output.missing_directory"), (".", "output.is_directory")]
)
def test_write_file_rejects_invalid_path(tmp_path, name, code):
    with assert_raises_code((FileError, UsageError), code):
        write_file(tmp_path / name, b"")


def test_write_csv_escapes_formulas_but_not_numbers(tmp_path):
    write_csv(tmp_path / "t.csv", "abcdef", [["=1+1", " @x", -1.5, None, 'a,"b"\nc', "天"]])
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file))[1] == ["'=1+1", "' @x", "-1.5", "", 'a,"b"\nc', "天"]


def test_write_csv_replaces_only_empty_file_or_matching_header(tmp_path, contents):
    path = tmp_path / "out.csv"
    for content in contents.values():
        path.write_bytes(content)
        with assert_raises_code(UsageError, "output.header_mismatch"):
            write_csv(path, ["path", "group"], [])
        assert path.read_bytes() == content
    for content in (b"", b"path,group\r\na,1", b"\xef\xbb\xbfpath,group\n", b"path,group,page\n"):
        path.write_bytes(content)
        write_csv(path, ["path", "group"], [["b", 2]], headers=[["path", "group", "page"]])
        assert path.read_bytes() == b"path,group\r\nb,2\r\n"


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_write_file_appends_to_standard_output(capfd):
    os.write(1, b"before,")
    write_file("/dev/stdout", "table,")
    os.write(1, b"after")
    assert capfd.readouterr().out == "before,table,after"
