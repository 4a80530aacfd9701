import shutil

import pytest

import samehand
from samehand.population.archive import BUNDLED_DIRECTORY

NAMES = ("known-1.png", "known-2.png", "other.png")


@pytest.fixture(scope="session")
def example():
    """Synthetic pages: `other.png` is by one writer, and the rest are by another."""
    return BUNDLED_DIRECTORY / "example"


@pytest.fixture(scope="session")
def shared_collection(example, tmp_path_factory):
    """The example pages except the questioned one. Tests must not modify it."""
    path = tmp_path_factory.mktemp("collection") / "example.db"
    samehand.index(path, [example / name for name in NAMES])
    return path


@pytest.fixture
def scans(example, tmp_path):
    directory = tmp_path / "scans"
    directory.mkdir()
    for name in NAMES:
        shutil.copy(example / name, directory)
    return directory


@pytest.fixture
def collection(shared_collection, scans, tmp_path, sql):
    """A test's own collection of `scans`, made without reading them again."""
    path = shutil.copy(shared_collection, tmp_path / "own.db")
    for name in NAMES:
        sql(path, "UPDATE files SET path = ? WHERE path LIKE ?", str(scans / name), f"%{name}")
    return path


@pytest.fixture(scope="session")
def sql():
    """Runs one statement as another program would."""
    import sqlite3
    from contextlib import closing

    def execute_statement(path, statement, *values):
        with closing(sqlite3.connect(path)) as db, db:
            rows = db.execute(statement, values).fetchall()
            if db.total_changes:
                db.execute("UPDATE revision SET token = hex(randomblob(8))")
            return rows

    return execute_statement


@pytest.fixture(scope="session")
def vectors_in(sql):
    """Each page's vector as bytes, by its file's hash and its number."""
    query = """SELECT sha256, number, vector FROM vectors
        JOIN pages ON pages.id = page JOIN files ON files.id = file"""
    return lambda path: {(sha256, number): vector for sha256, number, vector in sql(path, query)}
