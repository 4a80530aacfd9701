"""The collection file: connections, transactions, and the conversion of database errors.

It keeps a rollback journal rather than a write-ahead log. So it is one file whenever nobody is
writing, it opens on read-only media, and nothing removed lingers in a log beside it.
"""

import logging
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from samehand.collection.schema import APPLICATION_ID, FORMAT_VERSION, MIGRATIONS, SCHEMA
from samehand.errors import FileError, SamehandError
from samehand.io.output import PathName
from samehand.runtime.progress import get_progress_listener

BUSY_TIMEOUT_S = 120
_BUSY_NOTICE_S = 2
# SQLite's own wait cannot be interrupted, so Ctrl+C takes effect after at most this long.
_BUSY_POLL_S = 0.2

logger = logging.getLogger(__name__)

_DIAGNOSTIC_CODES = {
    sqlite3.SQLITE_FULL: "collection.disk_full",
    sqlite3.SQLITE_IOERR: "collection.io_error",
    sqlite3.SQLITE_BUSY: "collection.locked",
    sqlite3.SQLITE_READONLY: "collection.read_only",
    sqlite3.SQLITE_CANTOPEN: "collection.cannot_open",
    sqlite3.SQLITE_NOTADB: "collection.wrong_format",
}


class DamagedCollectionError(Exception):
    """Stored values are inconsistent. `open_collection` converts this to a `FileError`."""


class _RetryingConnection(sqlite3.Connection):
    """Waits for a lock in Python, where the wait can be reported and interrupted."""

    collection_name = ""

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        start_time, is_reported = time.monotonic(), False
        while True:
            try:
                return super().execute(sql, parameters)
            except sqlite3.OperationalError as error:
                elapsed_s = time.monotonic() - start_time
                if _get_error_code(error) != sqlite3.SQLITE_BUSY or elapsed_s > BUSY_TIMEOUT_S:
                    raise
            if elapsed_s > _BUSY_NOTICE_S:
                message = f"{self.collection_name} is locked by another program: waiting"
                if not is_reported:
                    logger.warning("%s up to %s s", message, BUSY_TIMEOUT_S)
                    is_reported = True
                if listener := get_progress_listener():
                    listener(message, 0, None)


class MemoryCollection:
    """An in-memory collection with the lifetime of this object."""

    def __init__(self, name: str = "the unsaved collection") -> None:
        self.name = name
        self.address = f"file:/{os.urandom(12).hex()}?vfs=memdb"
        connection = sqlite3.connect(self.address, uri=True, check_same_thread=False)
        weakref.finalize(self, connection.close)

    def __str__(self) -> str:
        return self.name

    def to_bytes(self) -> bytes:
        """The content of the equivalent collection file."""
        with open_collection(self) as db, read_transaction(db):
            get_revision(db)  # Takes the read lock.
            return db.serialize()


type Collection = PathName | MemoryCollection


_private_copies: dict[tuple[object, ...], tuple[sqlite3.Connection, threading.RLock]] = {}
"""The last read-only file that had to be migrated or renewed, by `_get_file_state`."""


@contextmanager
def open_collection(
    collection: Collection, *, create: bool = False
) -> Iterator[sqlite3.Connection]:
    """An open collection in the current format. Any database error within becomes a `FileError`."""
    uri = _build_uri(collection, create)
    try:
        with closing(_connect(uri, collection)) as db, _detect_damage(db):
            _check_schema(db, collection)
            if _get_file_state(collection) not in _private_copies:
                update_or_copy(db, collection, _migrate)
            logger.debug("Opened collection %s", collection)
            if copy := _private_copies.get(_get_file_state(collection)):
                with copy[1]:
                    yield copy[0]
            else:
                yield db
    except DamagedCollectionError as error:
        raise FileError("collection.damaged", name=collection) from error
    except sqlite3.DatabaseError as error:
        code = _get_error_code(error)
        if code is None:
            raise
        if code == sqlite3.SQLITE_FULL and isinstance(collection, MemoryCollection):
            raise FileError("collection.memory_limit", name=collection) from error
        raise FileError(
            _DIAGNOSTIC_CODES.get(code, "collection.damaged"), name=collection
        ) from error


def _connect(uri: str, collection: Collection) -> sqlite3.Connection:
    db = sqlite3.connect(
        uri,
        timeout=_BUSY_POLL_S,
        isolation_level=None,
        check_same_thread=False,
        uri=True,
        factory=_RetryingConnection,
    )
    db.collection_name = str(collection)
    db.text_factory = lambda text: text.decode(errors="surrogateescape")
    db.execute("PRAGMA cell_size_check = ON")
    db.execute("PRAGMA foreign_keys = ON")
    db.execute("PRAGMA secure_delete = ON")
    if isinstance(collection, MemoryCollection):
        db.execute("PRAGMA temp_store = MEMORY")
    return db


def update_or_copy(
    db: sqlite3.Connection, collection: Collection, update: Callable[[sqlite3.Connection], object]
) -> None:
    """Apply `update`, which reading requires. If the file is read-only, apply it to a copy.

    `open_collection` then yields that copy, read-only like its original. It is SQLite's unnamed
    temporary database, which ends with the process.
    """
    try:
        update(db)
    except sqlite3.OperationalError as error:
        if _get_error_code(error) not in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            raise
        state, copy = _get_file_state(collection), _connect("", collection)
        db.backup(copy)
        update(copy)
        copy.execute("PRAGMA query_only = ON")
        weakref.finalize(lock := threading.RLock(), copy.close)
        _private_copies.clear()
        _private_copies[state] = copy, lock


def _get_file_state(collection: Collection) -> tuple[object, ...]:
    """Changes with the file's content or permissions."""
    if isinstance(collection, MemoryCollection):
        return ()
    status = Path(collection).stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _get_error_code(error: sqlite3.Error) -> int | None:
    """SQLite's primary result code; `None` for an error raised by the Python module."""
    code = getattr(error, "sqlite_errorcode", None)
    return None if code is None else code & 0xFF


@contextmanager
def _detect_damage(db: sqlite3.Connection) -> Iterator[None]:
    """Attribute an unexpected exception to the file if that fails SQLite's integrity checks."""
    try:
        yield
    except SamehandError:
        raise
    except UnicodeDecodeError as error:  # SQLite's message quotes a damaged schema.
        raise DamagedCollectionError from error
    except AttributeError, LookupError, TypeError, ValueError:
        check_integrity(db)
        raise


def check_integrity(db: sqlite3.Connection) -> None:
    """Run SQLite's checks of structure, indexes and foreign keys, which read the whole file."""
    is_intact = db.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
    if not is_intact or db.execute("PRAGMA foreign_key_check").fetchone():
        raise DamagedCollectionError


def format_file_uri(path: PurePath) -> str:
    """The URI of an absolute path. SQLite rejects an authority, so a UNC host stays in the path."""
    text = path.as_posix()
    return "file://" + quote(os.fsencode(text if text.startswith("/") else f"/{text}"), safe="/:")


def _build_uri(collection: Collection, create: bool) -> str:
    if isinstance(collection, MemoryCollection):
        return collection.address
    if os.path.isdir(collection):  # noqa: PTH112 (Path.is_dir raises where access is denied)
        raise FileError("collection.is_directory", name=collection)
    path = Path(collection).absolute()
    if create:
        return f"{format_file_uri(path)}?mode=rwc"
    if not os.path.isfile(path):  # noqa: PTH113
        raise FileError("collection.not_found", name=collection)
    # A run that is killed at startup leaves an empty file, which is an empty collection.
    return f"{format_file_uri(path)}?mode=rw" if path.stat().st_size else "file::memory:"


@contextmanager
def read_transaction(db: sqlite3.Connection) -> Iterator[None]:
    """A transaction whose reads see one consistent snapshot."""
    db.execute("BEGIN")
    try:
        yield
    finally:
        db.rollback()


@contextmanager
def write_transaction(db: sqlite3.Connection) -> Iterator[None]:
    """An atomic, exclusive write transaction. Changes the revision if any row changed."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        initial_changes = db.total_changes
        yield
        if db.total_changes != initial_changes:
            db.execute("UPDATE revision SET token = ?", (os.urandom(12).hex(),))
        db.execute("COMMIT")  # Unlike `commit`, this retries while readers hold the lock.


def get_revision(db: sqlite3.Connection) -> str:
    match db.execute("SELECT token FROM revision").fetchone():
        case (str(token),):
            return token
    raise DamagedCollectionError


def encode_sql_text(text: str | None) -> bytes | None:
    """The value for `CAST(? AS TEXT)`, which preserves undecodable file names."""
    return None if text is None else text.encode(errors="surrogateescape")


def _check_schema(db: sqlite3.Connection, collection: Collection) -> None:
    if _is_empty(db):
        db.execute("PRAGMA page_size = 16384")
        with write_transaction(db):
            if _is_empty(db):
                for statement in SCHEMA:
                    db.execute(statement)
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise FileError("collection.wrong_format", name=collection)
    if _get_format_version(db) > FORMAT_VERSION:
        raise FileError("collection.newer_format", name=collection)


def _get_format_version(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def _migrate(db: sqlite3.Connection) -> None:
    """In one transaction, so that an interrupted migration leaves the earlier format intact."""
    if _get_format_version(db) == FORMAT_VERSION:
        return
    logger.info("Migrating the collection to format %d", FORMAT_VERSION)
    db.execute("PRAGMA foreign_keys = OFF")  # Otherwise dropping a rebuilt table would cascade.
    with write_transaction(db):
        check_integrity(db)
        for version in range(_get_format_version(db), FORMAT_VERSION):
            for statement in MIGRATIONS[version]:
                db.execute(statement)
    db.execute("PRAGMA foreign_keys = ON")


def _is_empty(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] == 0
