import shutil

import pytest

import samehand
from samehand.collection import renewal
from samehand.errors import FileError


@pytest.fixture
def outdated(collection, sql):
    """As a model with shorter vectors would have left it."""
    sql(collection, "UPDATE pages SET model_version = 'earlier'")
    sql(collection, "UPDATE vectors SET vector = zeroblob(64)")
    return collection


def test_renewal_uses_stored_ink_for_missing_and_changed_scans(
    outdated, scans, example, shared_collection, vectors_in
):
    (scans / "known-1.png").unlink()
    shutil.copy(example / "questioned.png", scans / "other.png")
    assert samehand.group(outdated).groups.tolist() == [1, 1, 2]
    assert vectors_in(outdated) == vectors_in(shared_collection)


def test_renewal_preprocesses_existing_scans_again(collection, scans, sql):
    sql(collection, "UPDATE pages SET cleaning_version = 0")
    sql(collection, "UPDATE inks SET cleaning_version = 0")
    (scans / "known-1.png").unlink()
    assert samehand.index(collection).renewed == 3
    assert sql(collection, "SELECT count(*) FROM inks WHERE cleaning_version = 0") == [(1,)]
    assert samehand.index(collection).renewed == 0


def test_mixed_model_versions_raise_file_error(outdated, monkeypatch):
    monkeypatch.setattr(renewal, "renew_pages", lambda *_, **__: 0)
    with pytest.raises(FileError, match="another version"):
        samehand.group(outdated)
