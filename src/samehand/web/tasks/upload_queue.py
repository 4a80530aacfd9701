"""Uploads that wait to be indexed, so that a job needs neither the tab nor much memory."""

import posixpath
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection

from samehand.cases.database import DatabaseFormat, Location, connect_database
from samehand.collection.database import Collection
from samehand.collection.indexing import IndexingResult, index
from samehand.evaluation.population_loading import PopulationInput
from samehand.io.source import Source
from samehand.runtime.progress import get_progress_listener, use_progress_listener

MAX_BATCH_FILES = 64
MAX_BATCH_BYTES = 128 * 2**20
_STAGE = "Indexing files"
_FORMAT = DatabaseFormat(
    "upload queue",
    b"SaHq",
    1,
    """CREATE TABLE uploads (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL,
        writer TEXT NOT NULL,
        writer_folders INTEGER NOT NULL,
        content BLOB NOT NULL
    )""",
)


class UploadQueue:
    """A file leaves the queue only after its pages are committed, so a kill loses neither."""

    def __init__(self, location: Location) -> None:
        self._location = location
        if not isinstance(location, Path):
            _FORMAT.create_database(location)
        elif not location.exists():
            partial = location.with_suffix(".partial")
            partial.unlink(missing_ok=True)
            _FORMAT.create_database(partial)
            partial.replace(location)

    def _open_transaction(self, *, write: bool = False) -> AbstractContextManager[Connection]:
        return _FORMAT.open_transaction(self._location, write=write, name="the uploaded files")

    def add_uploads(self, uploads: Sequence[Source], writer: str, writer_folders: bool) -> None:
        rows = [(upload.name, writer, writer_folders, upload.picture) for upload in uploads]
        with self._open_transaction(write=True) as db:
            db.executemany("INSERT INTO uploads VALUES (NULL, ?, ?, ?, ?)", rows)

    def count_uploads(self) -> int:
        with self._open_transaction() as db:
            return db.execute("SELECT count(*) FROM uploads").fetchone()[0]

    def discard_uploads(self) -> None:
        with self._open_transaction(write=True) as db:
            db.execute("DELETE FROM uploads")
        self._release_space()

    def index_uploads(
        self, collection: Collection, population: PopulationInput
    ) -> tuple[IndexingResult, dict[str, list[int]]]:
        """The summed result; and by each label typed, the ids of held pages that kept another."""
        total, conflicts = IndexingResult(collection), dict[str, list[int]]()
        listener, done_count, file_count = get_progress_listener(), 0, 0

        def report_progress(stage: str, done: int, _: int | None) -> None:
            if listener:
                listener(_STAGE, done_count + done * (stage == _STAGE), file_count)

        while batch := self._read_batch():
            uploads, writer, writer_folders = batch
            file_count = done_count + self.count_uploads()
            with use_progress_listener(report_progress):
                result = index(
                    collection,
                    uploads.values(),
                    writer=writer,
                    writer_folders=writer_folders,
                    relabel=False,
                    store_scans=True,
                    population=population,
                )
            with self._open_transaction(write=True) as db:
                db.executemany("DELETE FROM uploads WHERE id = ?", [(key,) for key in uploads])
            done_count += len(uploads)
            if writer and result.label_conflicts:
                conflicts.setdefault(writer, []).extend(result.label_conflicts)
            sums = {
                name: getattr(total, name) + value
                for name, value in vars(result).items()
                if name not in ("collection", "pages", "inputs")
            }
            total = replace(total, pages=result.pages, **sums)
        self._release_space()
        return total, conflicts

    def _read_batch(self) -> tuple[dict[int, Source], str, bool] | None:
        """The next uploads by id, with their labelling. A layout file stays with its image."""
        with self._open_transaction() as db:
            first = db.execute("SELECT writer, writer_folders FROM uploads ORDER BY id").fetchone()
            if first is None:
                return None
            query = """SELECT id, name, length(content) FROM uploads
                WHERE (writer, writer_folders) = (?, ?) ORDER BY id"""
            names: dict[int, str] = {}
            stems, byte_count = set(), 0
            for key, name, size in db.execute(query, first).fetchall():
                stem = posixpath.splitext(posixpath.basename(name))[0]
                is_full = len(names) >= MAX_BATCH_FILES or byte_count >= MAX_BATCH_BYTES
                if not is_full or (stem in stems and name.lower().endswith(".xml")):
                    names[key], byte_count = name, byte_count + size
                    stems.add(stem)
            query = "SELECT content FROM uploads WHERE id = ?"
            uploads = {
                key: Source(db.execute(query, (key,)).fetchone()[0], name=name)
                for key, name in names.items()
            }
        return uploads, first[0], bool(first[1])

    def _release_space(self) -> None:
        with connect_database(self._location, _FORMAT.label) as db:
            db.execute("VACUUM")
