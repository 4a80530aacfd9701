"""A class in one file: its scans, their pairing with its corrections, and the last check."""

import hashlib
import json
import posixpath
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Any, Literal

from samehand.case_lists.names import get_natural_sort_key
from samehand.cases.database import DatabaseFormat
from samehand.errors import FileError, UsageError
from samehand.io.manifest import normalize_label
from samehand.io.pages import count_pages
from samehand.io.selection import apply_selection
from samehand.io.source import Source, format_regions, get_source_name

CLASS_FORMAT = DatabaseFormat(
    "class check",
    b"SaHk",
    1,
    """
    CREATE TABLE files (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        role TEXT NOT NULL CHECK (role IN ('script', 'known', 'table')),
        name TEXT NOT NULL,
        sha256 TEXT NOT NULL,
        page_count INTEGER NOT NULL,
        is_corrected INTEGER NOT NULL,
        UNIQUE (role, name)
    ) STRICT;
    CREATE TABLE contents (
        file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE,
        content BLOB NOT NULL
    ) STRICT;
    CREATE TABLE parts (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
        student TEXT NOT NULL,
        pages TEXT NOT NULL,
        regions TEXT NOT NULL
    ) STRICT;
    CREATE INDEX parts_by_file ON parts (file);
    CREATE TABLE properties (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
    CREATE TABLE outputs (name TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT
    """,
)

type Role = Literal["script", "known", "table"]


@dataclass(frozen=True)
class StoredFile:
    """`is_corrected`: the user has edited its parts, so that pairing again leaves them."""

    id: int
    role: Role
    name: str
    sha256: str
    page_count: int
    is_corrected: bool


@dataclass(frozen=True)
class Part:
    """The `selection` of pages and regions of a file that belongs to one student."""

    id: int
    file: StoredFile
    student: str
    selection: Source

    @property
    def page_numbers(self) -> tuple[int, ...]:
        return self.selection.pages or tuple(range(1, self.file.page_count + 1))


@dataclass(frozen=True)
class Settings:
    """A page count of 0 pairs that side by name. An empty `population` is the default one."""

    pages_per_script: int = 0
    pages_per_known: int = 0
    population: str = ""
    examiner: str = ""


@contextmanager
def open_class_file(path: Path, name: str, *, write: bool = False) -> Iterator[ClassFile]:
    """One transaction. `name` is for messages."""
    with CLASS_FORMAT.open_transaction(path, write=write, name=name) as db:
        yield ClassFile(db, name)


class ClassFile:
    def __init__(self, db: sqlite3.Connection, name: str) -> None:
        self._db, self._name = db, name

    def list_files(self) -> list[StoredFile]:
        return [StoredFile(*row) for row in self._db.execute("SELECT * FROM files ORDER BY id")]

    def list_parts(self) -> list[Part]:
        """In the order of their files' names and their pages."""
        files = {file.id: file for file in self.list_files()}
        parts = [
            Part(part_id, file, student, apply_selection(Source(b"", name=file.name), *selection))
            for part_id, file_id, student, *selection in self._db.execute("SELECT * FROM parts")
            if (file := files.get(file_id))
        ]
        return sorted(
            parts, key=lambda part: (get_natural_sort_key(part.file.name), part.selection.pages)
        )

    def get_part(self, part_id: int) -> Part:
        for part in self.list_parts():
            if part.id == part_id:
                return part
        raise UsageError("classes.stored.unknown_part")

    def read_content(self, file: StoredFile) -> bytes:
        row = self._db.execute("SELECT content FROM contents WHERE file = ?", (file.id,)).fetchone()
        if row is None or hashlib.sha256(row[0]).hexdigest() != file.sha256:
            raise FileError("workspace.storage.damaged", name=self._name)
        return row[0]

    def read_source(self, part: Part) -> Source:
        return replace(part.selection, picture=self.read_content(part.file))

    def add_file(self, role: Role, source: Source) -> None:
        """Store the bytes of `source`, unless they are stored under its name. There is one table.

        Raises:
            FileError: a scan cannot be opened.
        """
        assert isinstance(source.picture, bytes)
        name, sha256 = get_source_name(source), hashlib.sha256(source.picture).hexdigest()
        page_count = 0 if role == "table" else count_pages(source)
        if role == "table":
            self._db.execute("DELETE FROM files WHERE role = 'table'")
        hashes = dict(self._db.execute("SELECT name, sha256 FROM files WHERE role = ?", (role,)))
        stem, suffix = posixpath.splitext(name)
        names = chain([name], (f"{stem} ({number}){suffix}" for number in count(2)))
        name = next(name for name in names if hashes.get(name, sha256) == sha256)
        if name not in hashes:
            values = role, name, sha256, page_count
            file_id = self._db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, 0)", values)
            self._db.execute(
                "INSERT INTO contents VALUES (?, ?)", (file_id.lastrowid, source.picture)
            )

    def remove_files(self, role: Role) -> None:
        self._db.execute("DELETE FROM files WHERE role = ?", (role,))

    def replace_parts(self, assignments: Iterable[tuple[StoredFile, str, Source]]) -> None:
        """Set each (file, student, selection), for the files that are not corrected."""
        existing: dict[tuple[object, ...], int] = {}
        query = "SELECT parts.* FROM parts JOIN files ON files.id = file WHERE NOT is_corrected"
        for part_id, *values in self._db.execute(query).fetchall():
            existing[tuple(values)] = part_id
        rows = dict.fromkeys(
            _build_part_row(*each) for each in assignments if not each[0].is_corrected
        )
        # An unchanged part keeps its id, which another tab may hold.
        stale_ids = [(part_id,) for row, part_id in existing.items() if row not in rows]
        self._db.executemany("DELETE FROM parts WHERE id = ?", stale_ids)
        self._db.executemany(
            "INSERT INTO parts VALUES (NULL, ?, ?, ?, ?)",
            [row for row in rows if row not in existing],
        )

    def update_part(self, part: Part, student: str, selection: Source) -> None:
        if any(page > part.file.page_count for page in selection.pages):
            raise UsageError(
                "classes.stored.page_out_of_range",
                name=part.file.name,
                page_count=part.file.page_count,
            )
        if not (student := normalize_label(student)):
            raise UsageError("classes.stored.empty_name")
        self._db.execute(
            "REPLACE INTO parts VALUES (?, ?, ?, ?, ?)",
            (part.id or None, *_build_part_row(part.file, student, selection)),
        )
        self._mark_corrected(part.file)

    def move_pages(self, part: Part, student: str, pages: Sequence[int]) -> None:
        """Give `pages` of the part's file to `student`, and take them from anyone else."""
        moved = set(pages or part.page_numbers)
        if moved == set(part.page_numbers):
            self.update_part(part, student, part.selection)
            return
        self.update_part(replace(part, id=0), student, Source(b"", tuple(sorted(moved))))
        *others, _ = sorted(self.list_parts(), key=lambda other: other.id)
        for other in others:
            if other.file.id == part.file.id and not moved.isdisjoint(other.page_numbers):
                if remaining := tuple(page for page in other.page_numbers if page not in moved):
                    self.update_part(
                        other, other.student, replace(other.selection, pages=remaining)
                    )
                else:
                    self.remove_part(other)

    def rename_student(self, student: str, name: str) -> None:
        """Renaming to another student's name merges the two."""
        for part in self.list_parts():
            if part.student == student:
                self.update_part(part, name, part.selection)

    def remove_part(self, part: Part) -> None:
        """A file goes with its last part."""
        self._db.execute("DELETE FROM parts WHERE id = ?", (part.id,))
        self._mark_corrected(part.file)
        self._db.execute(
            "DELETE FROM files WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM parts WHERE file = ?1)",
            (part.file.id,),
        )

    def clear_corrections(self) -> None:
        self._db.execute("UPDATE files SET is_corrected = 0")

    def _mark_corrected(self, file: StoredFile) -> None:
        self._db.execute("UPDATE files SET is_corrected = 1 WHERE id = ?", (file.id,))

    def get_property(self, name: str) -> Any:
        row = self._db.execute("SELECT value FROM properties WHERE name = ?", (name,)).fetchone()
        try:
            return row and json.loads(row[0])
        except ValueError as error:
            raise FileError("workspace.storage.damaged", name=self._name) from error

    def set_property(self, name: str, value: object) -> None:
        self._db.execute("REPLACE INTO properties VALUES (?, ?)", (name, json.dumps(value)))

    def get_settings(self) -> Settings:
        defaults = asdict(Settings())
        values = {name: self.get_property(name) or default for name, default in defaults.items()}
        if any(type(values[name]) is not type(default) for name, default in defaults.items()):
            raise FileError("workspace.storage.damaged", name=self._name)
        return Settings(**values)

    def compute_input_digest(self) -> str:
        """Changes with anything that could change the result of a check."""
        rows = [
            (
                part.file.role,
                part.file.sha256,
                *_build_part_row(part.file, part.student, part.selection),
            )
            for part in self.list_parts()
        ]
        text = json.dumps([sorted(rows), self.get_settings().population])
        return hashlib.sha256(text.encode()).hexdigest()

    def replace_outputs(self, paths: Iterable[Path]) -> None:
        self._db.execute("DELETE FROM outputs")
        rows = ((path.name, path.read_bytes()) for path in paths)
        self._db.executemany("INSERT INTO outputs VALUES (?, ?)", rows)

    def list_outputs(self) -> list[str]:
        """Without a name that has a directory part, as an imported file's might."""
        names = (name for (name,) in self._db.execute("SELECT name FROM outputs ORDER BY name"))
        return [name for name in names if not set(name) & set("/\\:")]

    def read_output(self, name: str) -> bytes:
        row = self._db.execute("SELECT content FROM outputs WHERE name = ?", (name,)).fetchone()
        if row is None:
            raise UsageError("classes.stored.unknown_output")
        return row[0]


def _build_part_row(file: StoredFile, student: str, selection: Source) -> tuple[object, ...]:
    is_whole = set(selection.pages) == set(range(1, file.page_count + 1))
    pages = "" if is_whole else ",".join(map(str, selection.pages))
    return file.id, student, pages, format_regions(selection.regions)
