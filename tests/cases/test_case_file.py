import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from samehand.cases.case_file import CaseFile
from samehand.cases.merging import merge_text
from samehand.cases.records import Exhibit, Side
from samehand.cases.running import find_current_entry, verify_case_file
from samehand.errors import FileError, UsageError

FIXTURE = Path(__file__).parents[1] / "fixtures" / "case_format_1" / "case.samehand"


@pytest.fixture
def case_file(tmp_path):
    return CaseFile(Path(shutil.copy(FIXTURE, tmp_path)))


def execute_sql(case_file, script):
    with closing(sqlite3.connect(case_file.location)) as db:
        db.executescript(script)


def test_format_1_opens_whole_and_logs_a_new_run(case_file):
    case_file.check_integrity()
    contents = case_file.read_contents()
    assert (contents.details.number, contents.details.opinion) == ("2031/17", "An opinion.")
    assert [side.name for side in contents.sides] == ["Note", "Ann", "Bo"]
    note, ann, bo = contents.exhibits
    assert (note.number, note.date, note.regions[0].left) == ("Q1", "2031-05-17", 20)
    assert (ann.origin, bo.origin, bo.words[0].text) == ("requested", "collected", "We")
    assert contents.charts[0].content == {}
    (entry,) = contents.log
    assert [each.log10_lr > 0 for each in entry.comparisons] == [True, False]

    table = verify_case_file(case_file.location)
    assert [each.result.log10_lr > 0 for each in table.subjects] == [True, False]
    first, second = case_file.read_contents().log
    assert first == entry and second.input_digest == entry.input_digest
    assert second.comparisons[0].log10_lr == table.subjects[0].result.log10_lr


def test_failed_run_stays_in_the_log(case_file, monkeypatch):
    def interrupt_run(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("samehand.cases.running.run_comparisons", interrupt_run)
    with pytest.raises(KeyboardInterrupt):
        verify_case_file(case_file.location)
    assert [entry.state for entry in case_file.read_contents().log] == ["finished", "started"]


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("PRAGMA user_version = 2", "newer_format"),
        ("PRAGMA application_id = 7", "wrong_format"),
        ("CREATE TRIGGER t AFTER INSERT ON records BEGIN DELETE FROM files; END", "damaged"),
        ("UPDATE files SET content = CAST(content || 'x' AS BLOB)", "damaged"),
        ("UPDATE records SET json = '{\"time\": []}' WHERE kind = 'log'", "damaged"),
        ("DELETE FROM records WHERE kind = 'side'", "damaged"),
        ("DELETE FROM records WHERE kind = 'settings'", "damaged"),
    ],
)
def test_check_integrity_rejects_altered_file(case_file, script, code):
    execute_sql(case_file, script)
    with pytest.raises(FileError) as caught:
        case_file.check_integrity()
    assert caught.value.code == f"workspace.storage.{code}"


def test_check_integrity_rejects_truncated_file(case_file):
    case_file.location.write_bytes(FIXTURE.read_bytes()[:20_000])
    with pytest.raises(FileError):
        case_file.check_integrity()


@pytest.mark.parametrize(
    ("kind", "field", "value"),
    [("log", "comparisons", []), ("exhibit", "sha256", "0" * 64), ("exhibit", "pages", [0])],
)
def test_edit_field_rejects_fixed_fields_and_invalid_values(case_file, kind, field, value):
    before = case_file.read_contents()
    record = before.log[0] if kind == "log" else before.exhibits[0]
    with pytest.raises(UsageError):
        case_file.edit_field(kind, record.id, field, getattr(record, field), value)
    assert case_file.read_contents() == before


def test_concurrent_edits_from_one_base_are_all_kept(case_file):
    exhibit = case_file.read_contents().exhibits[1]

    def edit_case(index):
        box = {"left": index, "top": 0, "right": 99, "bottom": 99, "page": 1}
        case_file.edit_field("exhibit", exhibit.id, "regions", [], [box])
        case_file.edit_field("details", "details", "notes", "", f"note {index}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(edit_case, range(8)))
    contents = case_file.read_contents()
    assert sorted(box.left for box in contents.exhibits[1].regions) == list(range(8))
    assert sorted(contents.details.notes.split("\n")) == [f"note {index}" for index in range(8)]


def test_conflicting_edit_of_one_line_is_refused(case_file):
    case_file.edit_field("details", "details", "examiner", "", "Okoye")
    with pytest.raises(UsageError) as caught:
        case_file.edit_field("details", "details", "examiner", "", "Li")
    assert caught.value.diagnostic.parameters == {"current": "Okoye"}


@pytest.mark.parametrize(
    ("current", "edited", "expected"),
    [
        ("A\nb\nc", "a\nb\nC", "A\nb\nC"),
        ("a\nb\nc\nd", "b\nc", "b\nc\nd"),
        ("a\nb1\nc", "a\nb2\nc", "a\nb1\nb2\nc"),
        ("", "a\nB\nc", "\nB"),
    ],
)
def test_merge_text_keeps_both_edits(current, edited, expected):
    assert merge_text("a\nb\nc", current, edited) == expected


def test_erased_exhibit_leaves_no_bytes_and_keeps_its_number_reserved(case_file):
    contents = case_file.read_contents()
    exhibit = contents.exhibits[2]
    content = case_file.read_file(exhibit).picture
    with pytest.raises(UsageError):
        case_file.delete_record(Side, exhibit.side_id)
    assert content[-200:-100] in case_file.location.read_bytes()
    case_file.delete_record(Exhibit, exhibit.id)
    assert content[-200:-100] not in case_file.location.read_bytes()
    assert case_file.read_contents().log == contents.log
    assert case_file.add_exhibit(exhibit.side_id, "again.png", content).number == "K3"


def test_only_edits_that_can_change_a_ratio_outdate_the_result(case_file):
    exhibit = case_file.read_contents().exhibits[0]
    for field in ("notes", "number", "text"):
        case_file.edit_field("exhibit", exhibit.id, field, getattr(exhibit, field), "edited")
    assert find_current_entry(case_file.read_contents()) is not None
    case_file.edit_field("exhibit", exhibit.id, "regions", exhibit.regions, [])
    assert find_current_entry(case_file.read_contents()) is None
