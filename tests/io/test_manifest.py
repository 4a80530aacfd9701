import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.collection.scans import find_scans
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError, SamehandError, UsageError
from samehand.io.manifest import ManifestEntry, read_manifest
from tests.io.assertions import assert_raises_code

VALID_MANIFEST = (
    "path,writer,document,text,forgery,split\n"
    "scans/1.png,007,a,天,0,train\n"
    "scans/2.png,Zoë,b,and,1,test\n"
)


@pytest.fixture
def manifest_reader(tmp_path):
    def read_content(content, *splits):
        (tmp_path / "m.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_manifest(tmp_path / "m.csv", splits)

    return read_content


@pytest.mark.parametrize(
    "content",
    [
        VALID_MANIFEST,
        "\ufeff" + VALID_MANIFEST.replace("\n", "\r\n"),
        VALID_MANIFEST.replace("\n", "\r"),
        VALID_MANIFEST.replace(",", ";"),
        "sep=;\n" + VALID_MANIFEST.replace(",", ";"),
        VALID_MANIFEST.replace(",", "\t"),
        VALID_MANIFEST.replace(",", " , "),
        VALID_MANIFEST.replace("path,writer", '"Path", WRITER').replace("train", "Train"),
        "Scans of May,,,\n\n" + VALID_MANIFEST.replace("\n", "\n,,,,,\n\n"),
        VALID_MANIFEST.replace("/", "\\"),
        VALID_MANIFEST.replace("\n", ',"a note, of\ntwo lines"\n'),
        VALID_MANIFEST.replace(",0,", ",FALSE,").replace(",1,", ",1.0,"),
        unicodedata.normalize("NFD", VALID_MANIFEST),
        VALID_MANIFEST + VALID_MANIFEST,
    ],
    ids=range(14),
)
def test_read_manifest_accepts_spreadsheet_dialects(manifest_reader, tmp_path, content):
    assert manifest_reader(content) == [
        ManifestEntry(tmp_path / "scans" / "1.png", "007", "a", "天", False, "train"),
        ManifestEntry(tmp_path / "scans" / "2.png", "Zoë", "b", "and", True, "test"),
    ]


def test_document_defaults_to_file_path(manifest_reader):
    assert [entry.document for entry in manifest_reader("writer,path\nA,1.png\nA,2.png")] == [
        "1.png",
        "2.png",
    ]


def test_read_manifest_resolves_nfd_file_name(manifest_reader, tmp_path):
    (tmp_path / unicodedata.normalize("NFD", "é.png")).touch()
    assert manifest_reader("path,writer\né.png,A")[0].path.exists()


def test_read_manifest_filters_by_split(manifest_reader):
    assert [entry.writer for entry in manifest_reader(VALID_MANIFEST, "TEST")] == ["Zoë"]
    with assert_raises_code(UsageError, "table.unknown_split", available_splits=["test", "train"]):
        manifest_reader(VALID_MANIFEST, "tset")


@pytest.mark.parametrize(
    ("content", "code", "parameters"),
    [
        ("", "table.missing_column", {"missing": "path or writer"}),
        (VALID_MANIFEST.replace("writer", "author"), "table.missing_column", {"missing": "writer"}),
        (VALID_MANIFEST.replace("text", "Writer"), "table.duplicate_column", {"column": "writer"}),
        (VALID_MANIFEST.splitlines()[0], "table.no_rows", {}),
        (VALID_MANIFEST.replace("007", ""), "table.empty_cell", {"line": 2, "column": "writer"}),
        (VALID_MANIFEST.replace("Zoë", "Doe, Jane"), "table.too_many_cells", {"line": 3}),
        (
            VALID_MANIFEST.replace(",1,", ",maybe,"),
            "table.invalid_forgery",
            {"line": 3, "value": "maybe"},
        ),
        (VALID_MANIFEST.replace("and", '"and'), "table.invalid_csv", {"line": 3}),
        (
            VALID_MANIFEST.replace("2.png", "1.png"),
            "table.conflicting_labels",
            {"first_line": 2, "line": 3},
        ),
        (VALID_MANIFEST.replace("007", "Zoë"), "table.writer_in_two_splits", {}),
        (VALID_MANIFEST.replace("007", "zoë"), "table.ambiguous_writer", {}),
        (VALID_MANIFEST.replace("Zoë", "7.0"), "table.ambiguous_writer", {}),
        (VALID_MANIFEST.encode("utf-16"), "table.not_utf8", {}),
        (VALID_MANIFEST.encode("cp1252", "replace"), "table.not_utf8", {}),
    ],
    ids=range(14),
)
def test_read_manifest_rejects_invalid_table(manifest_reader, content, code, parameters):
    with assert_raises_code(FileError, code, **parameters):
        manifest_reader(content)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        *(
            (name, Diagnostic("table.use_whole_files"))
            for name in ("region", "Pages", "page", "Page No.", "regoin")
        ),
        *(
            (name, Diagnostic("table.rename_column", column="forgery"))
            for name in ("forged", "is_forgery")
        ),
        *(
            (name, Diagnostic("table.rename_column", column="document"))
            for name in ("Documents", "doc id")
        ),
        ("path2", Diagnostic("table.merge_columns", column="path")),
        ("forgery", None),
    ],
)
def test_ignored_or_invalid_value_is_an_error_in_every_command(
    manifest_reader, tmp_path, column, expected
):
    with pytest.raises(FileError) as raised:
        manifest_reader(f"path,writer,{column}\n1.png,A,2")
    diagnostics = [raised.value.diagnostic]
    if expected != Diagnostic("table.use_whole_files"):  # `index` takes pages and regions.
        scans, errors = find_scans([tmp_path / "m.csv"])
        assert not scans and len(errors) == 1
        diagnostics += errors
    for diagnostic in diagnostics:
        assert diagnostic.code == ("table.ignored_value" if expected else "table.invalid_forgery")
        assert diagnostic.parameters.get("remedy") == expected


def test_unrelated_and_empty_columns_are_ignored(manifest_reader):
    names = ["shelfmark", "date", "name", "age", "religion", "test", "writer_id", "page_count"]
    assert manifest_reader(
        f"path,writer,region,{','.join(names)}\n1.png,A,{',x' * len(names)}"
    ) == manifest_reader("path,writer\n1.png,A")


def test_directory_labels_are_normalized_like_table_cells(tmp_path):
    directory = tmp_path / unicodedata.normalize("NFD", " Zoë")
    directory.mkdir()
    (directory / "1.png").touch()
    (scan,), _ = find_scans([tmp_path], writer_folders=True)
    assert scan.writer == read_manifest(tmp_path)[0].writer == "Zoë"


def test_read_manifest_labels_files_by_directory(tmp_path):
    for name in ("ann/1.png", "ann/letter/1.png", "ann/letter/2.png", "bo/1.png", "bo/.DS_Store"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [(entry.writer, entry.document) for entry in read_manifest(tmp_path)] == [
        ("ann", "1.png"),
        ("ann", "letter"),
        ("ann", "letter"),
        ("bo", "1.png"),
    ]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.integers(0, len(VALID_MANIFEST)), st.binary() | st.text('",;\n\\/ a\0').map(str.encode))
def test_fuzzed_manifest_yields_entries_or_samehand_error(tmp_path_factory, offset, noise):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(VALID_MANIFEST[:offset].encode() + noise + VALID_MANIFEST[offset:].encode())
    try:
        entries = read_manifest(path)
    except SamehandError as error:
        assert "\n" not in str(error)
    else:
        assert entries and all(entry.writer and entry.document for entry in entries)
