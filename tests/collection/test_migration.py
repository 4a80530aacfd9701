import shutil
import sqlite3
from contextlib import closing

import pytest

import samehand
from samehand.collection import database, schema
from samehand.collection.listing import set_labels
from samehand.errors import FileError
from tests.formats.commands import FORMAT_1

PAGES = """SELECT pages.id, path, sha256, page_count, number, writer, manifest, refusal,
    model_version, amount, vector, ink FROM pages JOIN files ON files.id = file
    LEFT JOIN vectors ON vectors.page = pages.id LEFT JOIN inks ON inks.page = pages.id
    ORDER BY 1"""
TABLES = "SELECT type, name FROM sqlite_master WHERE name NOT LIKE 'sqlite%' ORDER BY name"


@pytest.fixture
def format_1(tmp_path):
    return shutil.copy(FORMAT_1 / "collection.db", tmp_path / "old.db")


def test_migration_keeps_every_row_and_matches_new_schema(format_1, shared_collection, sql):
    sql(format_1, "UPDATE sqlite_sequence SET seq = 50")
    expected = sql(format_1, PAGES)
    assert len(samehand.list_pages(format_1)) == len(expected) == 8
    assert sql(format_1, PAGES) == expected
    assert sql(format_1, "SELECT * FROM sqlite_sequence") == [("pages", 50)]
    for query in (TABLES, "PRAGMA user_version", "PRAGMA foreign_key_list(pages)"):
        assert sql(format_1, query) == sql(shared_collection, query)
    assert samehand.remove_pages(format_1, writer="Ben") == 3
    assert sql(format_1, "PRAGMA foreign_key_check") == []


def test_failed_migration_leaves_format_1_intact(format_1, monkeypatch):
    def dump_file():
        with closing(sqlite3.connect(format_1)) as db:
            return db.execute("PRAGMA user_version").fetchall(), list(db.iterdump())

    expected, statements = dump_file(), schema.MIGRATIONS[1]
    for count in range(1, len(statements) + 1):
        monkeypatch.setitem(schema.MIGRATIONS, 1, (*statements[:count], "SELECT no_such_column"))
        with pytest.raises(FileError):
            samehand.list_pages(format_1)
        assert dump_file() == expected


def test_read_only_format_1_is_listed_and_grouped_unchanged(format_1, monkeypatch):
    build_uri, original = database._build_uri, format_1.read_bytes()
    # File permissions do not bind the superuser.
    monkeypatch.setattr(database, "_build_uri", lambda *a: build_uri(*a).replace("=rw", "=ro"))
    pages = samehand.list_pages(format_1)
    assert [page.writer for page in pages].count("Ben") == 3
    assert len(samehand.group(format_1).pages) == 5
    with pytest.raises(FileError, match="read-only"):
        set_labels(format_1, [pages[0].id], "Ann")
    assert format_1.read_bytes() == original
