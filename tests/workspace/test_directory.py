import os

import pytest

from samehand.cases.case_file import CaseFile
from samehand.errors import SamehandError, UsageError
from samehand.web.casework.opening import CASE_KIND
from samehand.workspace import directory
from samehand.workspace.directory import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace", [CASE_KIND])


def list_names(workspace, **options):
    return [item.name for item in Workspace(workspace.directory, [CASE_KIND]).list_items(**options)]


def test_unnamed_item_stays_in_memory_until_named(workspace):
    item = workspace.create_item("case")
    CaseFile(item.location).edit_field("details", "details", "notes", "", "kept")
    assert b"kept" in b"".join(workspace.export_item(item.id))
    assert not workspace.directory.exists()

    named = workspace.rename_item(item.id, "../a/b")
    assert named.id == item.id and list_names(workspace) == ["../a/b"]
    assert CaseFile(named.location).read_contents().details.notes == "kept"
    if os.name == "posix":
        paths = [workspace.directory, *workspace.directory.rglob("*")]
        assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_held_item_cannot_be_moved(workspace, monkeypatch):
    monkeypatch.setattr(directory, "HOLD_TIMEOUT_S", 0)
    item = workspace.create_item("case")
    with workspace.hold_item(item.id), pytest.raises(UsageError) as caught:
        workspace.rename_item(item.id, "a")
    assert caught.value.code == "workspace.storage.busy"
    assert workspace.rename_item(item.id, "a").name == "a"


def test_export_import_delete_restore_and_erase(workspace):
    item = workspace.create_item("case", "a")
    CaseFile(item.location).edit_field("details", "details", "notes", "", "kept")
    copy = workspace.import_item("a.unknown", workspace.export_item(item.id))
    assert list_names(workspace) == ["a", "a (2)"]
    assert CaseFile(copy.location).read_contents() == CaseFile(item.location).read_contents()

    workspace.delete_item(item.id)
    assert (list_names(workspace), list_names(workspace, deleted=True)) == (["a (2)"], ["a"])
    workspace.rename_item(copy.id, "a")
    assert workspace.restore_item(item.id).name == "a (2)"

    with pytest.raises(UsageError):
        workspace.erase_item(item.id)
    for each in (item, copy):
        workspace.delete_item(each.id)
        workspace.erase_item(each.id)
    assert [path for path in workspace.directory.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("a.samehand", b"", "wrong_format"),
        ("a.samehand", b"text" * 100, "wrong_format"),
        ("a.docx", b"PK", "unknown_kind"),
    ],
)
def test_rejected_import_leaves_no_file(workspace, name, content, code):
    with pytest.raises(SamehandError) as caught:
        workspace.import_item(name, [content])
    assert caught.value.code == f"workspace.storage.{code}"
    assert [path for path in workspace.directory.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("item_id", ["", ".", "..", "../case"])
def test_id_is_never_a_path(workspace, item_id):
    workspace.create_item("case", "a")
    with pytest.raises(UsageError):
        workspace.get_item(item_id)


def test_only_own_stale_partial_directories_are_removed(workspace):
    paths = [workspace.create_private_directory("partial", name) for name in ("0" * 24, "thesis")]
    for path in paths:
        os.utime(path, (0, 0))
    Workspace(workspace.directory, [CASE_KIND])
    assert [path.exists() for path in paths] == [False, True]
