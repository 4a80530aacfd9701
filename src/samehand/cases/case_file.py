"""The case file: one SQLite database of records, and of the exhibits' files by their hashes."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from samehand.cases.database import DatabaseFormat, Location
from samehand.cases.merging import merge_field
from samehand.cases.records import (
    RECORD_TYPES,
    Chart,
    Details,
    Exhibit,
    LogEntry,
    Record,
    Settings,
    Side,
)
from samehand.errors import FileError, UsageError
from samehand.io.pages import count_pages
from samehand.io.source import Source

CASE_SUFFIX = ".samehand"
CASE_FORMAT = DatabaseFormat(
    "case",
    b"SaHc",
    1,
    """CREATE TABLE records (
        position INTEGER PRIMARY KEY,
        kind TEXT NOT NULL,
        id TEXT NOT NULL UNIQUE,
        json TEXT NOT NULL
    ) STRICT;
    CREATE TABLE files (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT;
    CREATE TABLE revision (number INTEGER NOT NULL) STRICT;
    INSERT INTO revision VALUES (0)""",
)


@dataclass(frozen=True)
class CaseContents:
    """Every record of a case, in the order of their creation. `revision` grows with each write."""

    revision: int
    details: Details
    settings: Settings
    sides: list[Side]
    exhibits: list[Exhibit]
    charts: list[Chart]
    log: list[LogEntry]

    @property
    def questioned_items(self) -> list[Side]:
        return [side for side in self.sides if side.role == "questioned"]

    @property
    def subjects(self) -> list[Side]:
        return [side for side in self.sides if side.role == "subject"]

    def get_side_exhibits(self, side: Side) -> list[Exhibit]:
        """The exhibits of `side` that are not removed."""
        return [each for each in self.exhibits if each.side_id == side.id and not each.is_removed]


class CaseFile:
    """Each method is one transaction, so threads and processes may share a case."""

    def __init__(self, location: Location, name: str | None = None) -> None:
        self.location = location
        self.name = name or str(location)

    @classmethod
    def create(cls, location: Location) -> CaseFile:
        """An empty case at `location`, which must not exist."""
        CASE_FORMAT.create_database(location)
        case_file = cls(location)
        case_file.add_records(Details(), Settings())
        return case_file

    def read_revision(self) -> int:
        with self._open_transaction() as db:
            return _read_revision(db)

    def read_contents(self) -> CaseContents:
        with self._open_transaction() as db:
            return self._read_contents(db)

    def read_record[Kind: Record](self, record_type: type[Kind], record_id: str) -> Kind:
        with self._open_transaction() as db:
            return self._read_record(db, record_type, record_id)

    def read_file(self, exhibit: Exhibit) -> Source:
        """The exhibit's whole file. Its hash is verified."""
        with self._open_transaction() as db:
            query = "SELECT content FROM files WHERE sha256 = ?"
            row = db.execute(query, (exhibit.sha256,)).fetchone()
        if row is None or hashlib.sha256(row[0]).hexdigest() != exhibit.sha256:
            raise FileError("workspace.storage.damaged", name=self.name)
        return Source(row[0], name=exhibit.name)

    def read_source(self, exhibit: Exhibit) -> Source:
        """The exhibit's file with its pages, regions and text."""
        return replace(
            self.read_file(exhibit),
            pages=tuple(exhibit.pages),
            regions=tuple(box.to_region() for box in exhibit.regions),
            text=exhibit.text.strip() or None,
        )

    def check_integrity(self) -> None:
        """Raise `FileError` unless the database, every record and every exhibit are intact."""
        CASE_FORMAT.check_database(self.location, self.name)
        for exhibit in self.read_contents().exhibits:
            self.read_file(exhibit)

    def add_records(self, *records: Record) -> None:
        with self._open_transaction(write=True) as db:
            for record in records:
                self._insert_record(db, record)

    def add_exhibit(self, side_id: str, name: str, content: bytes, **fields: Any) -> Exhibit:
        """Store a copy of a file. Raises `FileError` if it is not a readable image or PDF."""
        page_count = count_pages(Source(content, name=name))
        sha256 = hashlib.sha256(content).hexdigest()
        values = {"side_id": side_id, "name": name, "sha256": sha256, "page_count": page_count}
        with self._open_transaction(write=True) as db:
            side = self._read_record(db, Side, side_id)
            number = _choose_exhibit_number(side, self._read_contents(db))
            exhibit = validate_record(Exhibit, {"number": number, **values, **fields})
            db.execute("INSERT OR IGNORE INTO files VALUES (?, ?)", (sha256, content))
            self._insert_record(db, exhibit)
        return exhibit

    def update_record[Kind: Record](
        self, record_type: type[Kind], record_id: str, get_changes: Callable[[Kind], Mapping]
    ) -> Kind:
        """Atomically set the fields that `get_changes` returns for the current record."""
        with self._open_transaction(write=True) as db:
            current = self._read_record(db, record_type, record_id)
            record = validate_record(record_type, {**dict(current), **get_changes(current)})
            self._check_references(db, record)
            db.execute("UPDATE records SET json = ? WHERE id = ?", (_encode(record), record_id))
        return record

    def edit_field(self, kind: str, record_id: str, field: str, base: Any, value: Any) -> None:
        """A user's change from `base` to `value`, merged with any change made since `base`."""
        record_type = RECORD_TYPES.get(kind, Record)
        if field not in record_type.editable_fields:
            raise UsageError("workspace.case.invalid_value", field=field, detail="not editable")

        def merge_edit(record: Record) -> dict[str, Any]:
            versions = (
                validate_record(record_type, {**dict(record), field: each}).model_dump(mode="json")
                for each in (base, getattr(record, field), value)
            )
            return {field: merge_field(field, *(version[field] for version in versions))}

        self.update_record(record_type, record_id, merge_edit)

    def delete_record(self, record_type: type[Side | Exhibit | Chart], record_id: str) -> None:
        """Erase a record, with a side's exhibits and any file that no exhibit refers to."""
        with self._open_transaction(write=True) as db:
            if record_type is Side:
                contents = self._read_contents(db)
                side = self._read_record(db, Side, record_id)
                if contents.get_side_exhibits(side):
                    raise UsageError("workspace.case.side_not_empty", name=side.name)
                query = "DELETE FROM records WHERE kind = 'exhibit' AND json ->> 'side_id' = ?"
                db.execute(query, (record_id,))
            query = "DELETE FROM records WHERE kind = ? AND id = ?"
            db.execute(query, (record_type.kind, record_id))
            db.execute(
                "DELETE FROM files WHERE sha256 NOT IN "
                "(SELECT json ->> 'sha256' FROM records WHERE kind = 'exhibit')"
            )

    @contextmanager
    def _open_transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        with CASE_FORMAT.open_transaction(self.location, write=write, name=self.name) as db:
            yield db
            if write:
                db.execute("UPDATE revision SET number = number + 1")

    def _insert_record(self, db: sqlite3.Connection, record: Record) -> None:
        self._check_references(db, record)
        query = "INSERT INTO records (kind, id, json) VALUES (?, ?, ?)"
        db.execute(query, (record.kind, record.id, _encode(record)))

    def _check_references(self, db: sqlite3.Connection, record: Record) -> None:
        if isinstance(record, Exhibit):
            self._read_record(db, Side, record.side_id)

    def _read_record[Kind: Record](
        self, db: sqlite3.Connection, record_type: type[Kind], record_id: str
    ) -> Kind:
        for record in self._select_records(db, record_type, record_id):
            return record
        raise UsageError("workspace.case.unknown_record", kind=record_type.kind)

    def _select_records[Kind: Record](
        self, db: sqlite3.Connection, record_type: type[Kind], record_id: str | None = None
    ) -> list[Kind]:
        query = "SELECT json FROM records WHERE kind = ? AND id = ifnull(?, id) ORDER BY position"
        rows = db.execute(query, (record_type.kind, record_id)).fetchall()
        try:
            return [record_type.model_validate_json(text) for (text,) in rows]
        except ValidationError as error:
            raise FileError("workspace.storage.damaged", name=self.name) from error

    def _read_contents(self, db: sqlite3.Connection) -> CaseContents:
        details, settings = self._select_records(db, Details), self._select_records(db, Settings)
        sides, exhibits = self._select_records(db, Side), self._select_records(db, Exhibit)
        has_orphan = {exhibit.side_id for exhibit in exhibits} - {side.id for side in sides}
        if len(details) != 1 or len(settings) != 1 or has_orphan:
            raise FileError("workspace.storage.damaged", name=self.name)
        charts, log = self._select_records(db, Chart), self._select_records(db, LogEntry)
        return CaseContents(
            _read_revision(db), details[0], settings[0], sides, exhibits, charts, log
        )


def validate_record[Kind: Record](record_type: type[Kind], values: Mapping[str, Any]) -> Kind:
    """Raises `UsageError` for an invalid value."""
    try:
        return record_type.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise UsageError(
            "workspace.case.invalid_value", field=field, detail=first["msg"]
        ) from error


def _encode(record: Record) -> str:
    """Lone surrogates are replaced, since the record could not be read back with them."""
    text = json.dumps(record.model_dump(), allow_nan=False, ensure_ascii=False)
    return text.encode(errors="replace").decode()


def _read_revision(db: sqlite3.Connection) -> int:
    return db.execute("SELECT ifnull(max(number), 0) FROM revision").fetchone()[0]


def _choose_exhibit_number(side: Side, contents: CaseContents) -> str:
    """The first of Q1, Q2... or K1, K2... that neither the case nor its log has used."""
    logged = [exhibit for entry in contents.log for exhibit in entry.exhibits]
    used = {exhibit.number for exhibit in (*contents.exhibits, *logged)}
    prefix = "Q" if side.role == "questioned" else "K"
    numbers = (f"{prefix}{number}" for number in range(1, len(used) + 2))
    return next(number for number in numbers if number not in used)
