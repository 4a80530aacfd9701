"""Versioned SQLite files that may come from anyone, and the conversion of their errors.

They keep a rollback journal, so each is one file whenever nobody is writing to it.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from samehand.collection.database import MemoryCollection, format_file_uri
from samehand.errors import FileError

type Location = Path | MemoryCollection
"""A file, or a database in memory."""

BUSY_TIMEOUT_S = 30

_SCHEMA_QUERY = "SELECT type, name, sql FROM sqlite_schema ORDER BY name"
_DIAGNOSTIC_CODES = {
    sqlite3.SQLITE_BUSY: "workspace.storage.locked",
    sqlite3.SQLITE_CANTOPEN: "workspace.storage.cannot_open",
    sqlite3.SQLITE_FULL: "workspace.storage.disk_full",
    sqlite3.SQLITE_IOERR: "workspace.storage.cannot_open",
    sqlite3.SQLITE_NOTADB: "workspace.storage.wrong_format",
    sqlite3.SQLITE_READONLY: "workspace.storage.read_only",
}


@dataclass(frozen=True)
class DatabaseFormat:
    """`magic` is the four bytes of SQLite's application id; `label` names it in messages."""

    label: str
    magic: bytes
    version: int
    schema: str

    @cached_property
    def schema_rows(self) -> list[tuple[str, ...]]:
        with closing(sqlite3.connect(":memory:")) as db:
            db.executescript(self.schema)
            return db.execute(_SCHEMA_QUERY).fetchall()

    def create_database(self, location: Location) -> None:
        with connect_database(location, self.label, create=True) as db:
            db.executescript(
                f"BEGIN; PRAGMA application_id = {int.from_bytes(self.magic)};"
                f"PRAGMA user_version = {self.version}; {self.schema}; COMMIT"
            )

    @contextmanager
    def open_transaction(
        self, location: Location, *, write: bool = False, name: str | None = None
    ) -> Iterator[sqlite3.Connection]:
        """One atomic transaction, durable once the block ends. `name` is for messages."""
        name = name or str(location)
        with connect_database(location, self.label, name) as db, db:
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if db.execute("PRAGMA application_id").fetchone()[0] != int.from_bytes(self.magic):
                raise FileError("workspace.storage.wrong_format", name=name, label=self.label)
            if db.execute("PRAGMA user_version").fetchone()[0] > self.version:
                raise FileError("workspace.storage.newer_format", name=name)
            # Rejects triggers and views, which would run a stranger's SQL.
            if db.execute(_SCHEMA_QUERY).fetchall() != self.schema_rows:
                raise FileError("workspace.storage.damaged", name=name)
            yield db

    def check_database(self, location: Location, name: str) -> None:
        """Raise `FileError` unless `location` is intact and of this format. Reads all of it."""
        with self.open_transaction(location, name=name) as db:
            if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise FileError("workspace.storage.damaged", name=name)


@contextmanager
def connect_database(
    location: Location, label: str, name: str | None = None, *, create: bool = False
) -> Iterator[sqlite3.Connection]:
    """A connection in autocommit mode. A database error within becomes a `FileError`."""
    if isinstance(location, MemoryCollection):
        uri = location.address
    else:
        uri = f"{format_file_uri(location.absolute())}?mode={'rwc' if create else 'rw'}"
    try:
        with closing(
            sqlite3.connect(uri, timeout=BUSY_TIMEOUT_S, isolation_level=None, uri=True)
        ) as db:
            for pragma in (
                "trusted_schema = OFF",
                "cell_size_check = ON",
                "foreign_keys = ON",
                "secure_delete = ON",
                "temp_store = MEMORY",
                "synchronous = EXTRA",
            ):
                db.execute(f"PRAGMA {pragma}")
            yield db
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        code = _DIAGNOSTIC_CODES.get(primary_code, "workspace.storage.damaged")
        raise FileError(code, name=name or str(location), label=label) from error
