"""Listing, opening, labelling and removing the pages of a collection."""

import io
import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from PIL import Image

from samehand.collection.database import (
    Collection,
    check_integrity,
    encode_sql_text,
    open_collection,
    read_transaction,
    write_transaction,
)
from samehand.collection.pages import (
    BLANK,
    StoredPage,
    get_pages_by_id,
    iterate_pages,
    load_all_pages,
    load_packed_ink,
    load_scan,
    unpack_stored_ink,
)
from samehand.collection.scans import normalize_scan_path
from samehand.errors import FileError, UsageError
from samehand.io.manifest import normalize_label
from samehand.io.output import PathName
from samehand.io.pages import compute_file_sha256
from samehand.io.source import Source


@dataclass(frozen=True)
class OpenedPage:
    """A stored page as a sample.

    Attributes:
        source: with the page's number and regions; without `regions` it is the whole page.
        is_ink_only: the scan is lost or changed, so `source` is an image of the stored ink.
    """

    page: StoredPage
    source: Source
    is_ink_only: bool = False


def list_pages(collection: Collection) -> list[StoredPage]:
    """All pages, including refused ones, ordered by path."""
    with open_collection(collection) as db, read_transaction(db):
        return load_all_pages(db)


def list_page_batch(
    collection: Collection,
    offset: int = 0,
    limit: int = -1,
    *,
    query: str = "",
    writer: str | None = None,
    refused_only: bool = False,
) -> tuple[int, list[StoredPage]]:
    """The count of matching pages, and up to `limit` of them from `offset` on.

    Args:
        query: a part of the path, the label or the metadata, in any letter case.
    """
    conditions = ["refusal IS NOT NULL" if refused_only else "1"]
    parameters: list[bytes | None] = []
    if query:
        text = "path || ' ' || coalesce(writer, '') || ' ' || coalesce(metadata, '')"
        conditions.append(f"contains_text(CAST({text} AS BLOB), ?)")
        parameters.append(encode_sql_text(normalize_label(query).casefold()))
    if writer:
        conditions.append("writer = CAST(? AS TEXT)")
        parameters.append(encode_sql_text(normalize_label(writer)))
    condition = " AND ".join(conditions)
    with open_collection(collection) as db, read_transaction(db):
        db.create_function("contains_text", 2, _contains_text)
        count = f"SELECT count(*) FROM files JOIN pages ON files.id = file WHERE {condition}"
        (total,) = db.execute(count, parameters).fetchone()
        return total, list(iterate_pages(db, offset, limit, condition, parameters))


def _contains_text(text: bytes, part: bytes) -> bool:
    """SQLite's own functions fold the case of ASCII letters only."""
    folded = normalize_label(text.decode(errors="replace")).casefold()
    return part.decode(errors="replace") in folded


def list_writers(collection: Collection) -> list[tuple[str, int]]:
    """Each label with its page count."""
    with open_collection(collection) as db:
        query = "SELECT writer, count(*) FROM pages WHERE writer IS NOT NULL GROUP BY 1 ORDER BY 1"
        return db.execute(query).fetchall()


def open_page(collection: Collection, page_id: int, *, allow_paths: bool = True) -> OpenedPage:
    """From the stored scan, else from the unchanged file if `allow_paths`, else from the ink."""
    with open_collection(collection) as db, read_transaction(db):
        (page,) = require_pages(db, [page_id])
        picture: bytes | str | None = load_scan(db, page.sha256)
        packed_ink = load_packed_ink(db, page.id)
    if picture is None and allow_paths and os.path.isabs(page.path):  # noqa: PTH117
        with suppress(FileError):
            picture = page.path if compute_file_sha256(page.path) == page.sha256 else None
    if picture is not None:
        return OpenedPage(page, Source(picture, (page.page,), page.regions, name=page.path))
    if packed_ink is None:
        raise FileError("collection.scan_missing", name=page.name)
    Image.fromarray(~unpack_stored_ink(packed_ink).mask).save(image := io.BytesIO(), "PNG")
    return OpenedPage(page, Source(image.getvalue(), name=page.name), is_ink_only=True)


def require_pages(db: sqlite3.Connection, page_ids: Iterable[int]) -> list[StoredPage]:
    """As `get_pages_by_id`, each once, but a missing page is an error."""
    ids = list(dict.fromkeys(page_ids))
    if len(pages := get_pages_by_id(db, ids)) != len(ids):
        raise UsageError("collection.pages_not_found")
    return pages


def set_labels(collection: Collection, page_ids: Iterable[int], writer: str | None) -> int:
    """Label pages, or clear their labels with `None`, and return their count.

    Indexing never changes these labels. The pages join the writer of that name, if there is one.
    """
    label = encode_sql_text(normalize_label(writer or "") or None)
    with open_collection(collection) as db, write_transaction(db):
        pages = require_pages(db, page_ids)
        query = "SELECT DISTINCT manifest FROM pages WHERE writer = CAST(? AS TEXT)"
        manifests = db.execute(query, (label,)).fetchall()
        manifest = encode_sql_text(manifests[0][0]) if len(manifests) == 1 else None
        db.executemany(
            """UPDATE pages SET writer = CAST(? AS TEXT), manifest = CAST(? AS TEXT),
            is_label_edited = 1 WHERE id = ?""",
            [(label, manifest, page.id) for page in pages],
        )
    return len(pages)


def remove_pages(
    collection: Collection,
    paths: PathName | Sequence[PathName] = (),
    *,
    pages: Sequence[int] = (),
    writer: str | None = None,
) -> int:
    """Erase pages, with their ink and vectors, and return their count. Scans are unchanged.

    Args:
        paths: files, or directories, which match all files indexed under them.
        pages: only these pages of each file.
        writer: every page with this label, as well.
    """
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not paths and not writer:
        raise UsageError("collection.nothing_to_remove")
    with open_collection(collection) as db:
        with write_transaction(db):
            check_integrity(db)  # A damaged index would hide pages that must be erased.
            query = "SELECT id, number FROM pages WHERE file = ?"
            rows = [
                row
                for path in paths
                for file_id in _find_files_by_path(db, path)
                for row in db.execute(query, (file_id,))
            ]
            rows += _find_pages_by_writer(db, normalize_label(writer)) if writer else []
            ids = {page_id for page_id, number in rows if not pages or number in pages}
            removed_count = _delete_pages(db, ids)
            if pages and not removed_count:
                raise UsageError("collection.pages_not_found")
        _compact_file(db)
    return removed_count


def remove_page_by_hash(collection: Collection, sha256: str, page_number: int) -> int:
    """Erase every part of one page of the file with this SHA-256, and return their count."""
    with open_collection(collection) as db:
        pages = iterate_pages(db, 0, -1, "sha256 = ? AND number = ?", (sha256, page_number))
        ids = [page.id for page in pages]
    return remove_pages_by_id(collection, ids)


def remove_pages_by_id(collection: Collection, page_ids: Iterable[int]) -> int:
    """Erase those of the pages that are stored, and return their count."""
    with open_collection(collection) as db:
        with write_transaction(db):
            removed_count = _delete_pages(db, page_ids)
        if removed_count:
            _compact_file(db)
    return removed_count


def _compact_file(db: sqlite3.Connection) -> None:
    """Deleted rows are overwritten, but SQLite may have left copies when it moved them earlier."""
    db.execute("VACUUM")


def _find_files_by_path(db: sqlite3.Connection, path: PathName) -> list[int]:
    if not os.fspath(path):
        raise UsageError("collection.empty_path")
    # An upload is stored under its name, not a path.
    rows = db.execute(
        "SELECT id FROM files WHERE path = CAST(? AS TEXT)", (encode_sql_text(str(path)),)
    )
    if file_ids := [file_id for (file_id,) in rows]:
        return file_ids
    normalized_path = normalize_scan_path(path).rstrip(os.sep)
    path_bounds = (
        normalized_path,
        normalized_path + os.sep,
        normalized_path + chr(ord(os.sep) + 1),
    )
    rows = db.execute(
        """SELECT id FROM files WHERE path = CAST(? AS TEXT)
        OR path > CAST(? AS TEXT) AND path < CAST(? AS TEXT)""",
        [encode_sql_text(text) for text in path_bounds],
    )
    if file_ids := [file_id for (file_id,) in rows]:
        return file_ids
    raise UsageError("collection.path_not_found", path=path)


def _find_pages_by_writer(db: sqlite3.Connection, writer: str) -> list[tuple[int, int]]:
    """The id and the number of each page."""
    query = "SELECT id, number, manifest FROM pages WHERE writer = CAST(? AS TEXT)"
    if not (rows := db.execute(query, (encode_sql_text(writer),)).fetchall()):
        raise UsageError("collection.writer_not_found", writer=writer)
    if len({manifest for *_, manifest in rows}) > 1:
        raise UsageError("collection.ambiguous_writer", writer=writer)
    return [(page_id, number) for page_id, number, _ in rows]


def _delete_pages(db: sqlite3.Connection, page_ids: Iterable[int]) -> int:
    """A file goes with its last page. Its stored scan goes once it shows any erased page."""
    statement = "DELETE FROM pages WHERE id = ? RETURNING file, number, refusal"
    rows = [row for page_id in page_ids for row in db.execute(statement, (page_id,)).fetchall()]
    db.executemany(
        """DELETE FROM scans WHERE file = ?1
        AND NOT EXISTS (SELECT 1 FROM pages WHERE file = ?1 AND number = ?2)""",
        [(file_id, number) for file_id, number, refusal in rows if refusal != BLANK],
    )
    db.executemany(
        "DELETE FROM files WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM pages WHERE file = ?1)",
        {row[:1] for row in rows},
    )
    return len(rows)
