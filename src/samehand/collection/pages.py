"""The stored page record, and the queries that read pages, features and inks."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from samehand.collection.database import DamagedCollectionError, encode_sql_text
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.diagnostics.terms import API_TERMS, Terms
from samehand.errors import FileError, UsageError
from samehand.features.vectors import Features
from samehand.imaging.ink import Ink
from samehand.imaging.ink_serialization import unpack_ink
from samehand.io.selection import parse_regions
from samehand.io.source import Region, format_regions

STORED_FLOAT = np.dtype("<f4")
BLANK = Diagnostic("stored.refusal", text="blank")
"""The refusal of a blank page. Its text is part of the file format."""

_SELECT_PAGES = """SELECT pages.id, path, number, page_count, sha256, writer, manifest, refusal,
    region, hand, metadata FROM files JOIN pages ON files.id = file"""
PAGE_ORDER = "path, number, selection, hand"
"""Independent of the indexing order."""
# Vectors have no checksum, but none has four consecutive zeros.
_ZERO_RUN = bytes(4 * STORED_FLOAT.itemsize)
_JSON_VALUES = "(SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class StoredPage:
    """One page of a collection, or one part of a page.

    Attributes:
        id: its row id, local to the collection.
        page: counted from 1, of the file's `page_count`.
        sha256: of its file.
        writer: its label, if it has one; `manifest` is where that came from.
        refusal: why it is excluded from searches and groups, or None.
        regions: the part of the page; empty for all of it.
        hand: counted from 1 where several hands were found and stored apart; otherwise 0.
        metadata: the other columns of its manifest row.
    """

    id: int
    path: str
    page: int
    page_count: int
    sha256: str
    writer: str | None
    manifest: str | None
    refusal: Diagnostic | None
    regions: tuple[Region, ...] = ()
    hand: int = 0
    metadata: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def name(self) -> str:
        return format_page_name(self.path, self.page, self.page_count, self.regions)

    @property
    def region(self) -> str | None:
        """`regions` in the syntax of a manifest's column."""
        return format_regions(self.regions) or None

    def format_metadata(self) -> str:
        return "; ".join(f"{column}: {value}" for column, value in self.metadata.items())

    def format_line(self, terms: Terms = API_TERMS) -> str:
        """The page's line in a listing."""
        label = f" ({self.writer})" if self.writer else ""
        metadata = f" [{self.format_metadata()}]" if self.metadata else ""
        refusal = f": not used: {self.refusal.reword(terms)}" if self.refusal else ""
        return self.name + label + metadata + refusal

    def to_dict(self) -> dict[str, object]:
        return {
            "path": self.path,
            "page": self.page,
            "writer": self.writer,
            "sha256": self.sha256,
            "region": self.region,
            "metadata": dict(self.metadata),
        }


def format_page_name(path: str, number: int, page_count: int, regions: Sequence[Region]) -> str:
    """Regions are named by their bounding box."""
    name = path if page_count == 1 else f"{path}, page {number}"
    if not regions:
        return name
    box = Region.from_polygon([vertex for region in regions for vertex in region.vertices])
    return f"{name}, region {replace(box, polygon=())}"


def is_blank(refusal: Diagnostic) -> bool:
    return (refusal.code, refusal.parameters) == (BLANK.code, BLANK.parameters)


def _parse_page(row: tuple[Any, ...]) -> StoredPage:
    *columns, refusal, region, hand, metadata = row
    match columns:
        case (int(page_id), str(path), int(number), int(count), str(sha256), writer, manifest) if (
            "\0" not in sha256
        ):
            try:
                regions = parse_regions(region) if region else ()
                values = dict(json.loads(metadata)) if metadata else {}
            except (TypeError, ValueError, UsageError) as error:
                raise DamagedCollectionError from error
            reason = None if refusal is None else Diagnostic("stored.refusal", text=refusal)
            return StoredPage(
                page_id,
                path,
                number,
                count,
                sha256,
                writer,
                manifest,
                reason,
                regions,
                hand,
                values,
            )
    raise DamagedCollectionError


def load_all_pages(db: sqlite3.Connection) -> list[StoredPage]:
    """Call within a read transaction. Fails if a damaged row would be omitted."""
    pages = list(iterate_pages(db))
    if len(pages) != sum(count_stored_pages(db)):
        raise DamagedCollectionError
    return pages


def iterate_pages(
    db: sqlite3.Connection,
    offset: int = 0,
    limit: int = -1,
    condition: str = "1",
    parameters: Sequence[object] = (),
) -> Iterator[StoredPage]:
    """The pages that meet the SQL `condition`, in `PAGE_ORDER`."""
    query = f"{_SELECT_PAGES} WHERE {condition} ORDER BY {PAGE_ORDER} LIMIT ? OFFSET ?"
    return map(_parse_page, db.execute(query, (*parameters, limit, offset)))


def get_pages_by_id(db: sqlite3.Connection, ids: Iterable[int]) -> list[StoredPage]:
    """The pages in the order of `ids`, without those that have been removed."""
    page_ids = [int(page_id) for page_id in ids]
    rows = db.execute(f"{_SELECT_PAGES} WHERE pages.id IN {_JSON_VALUES}", (json.dumps(page_ids),))
    rows_by_id = {row[0]: _parse_page(row) for row in rows}
    return [rows_by_id[page_id] for page_id in page_ids if page_id in rows_by_id]


def get_pages_by_writer(
    db: sqlite3.Connection, writer: str, manifest: str | None
) -> list[StoredPage]:
    """The pages with one label that have a vector."""
    condition = "writer = CAST(? AS TEXT) AND manifest IS CAST(? AS TEXT) AND +refusal IS NULL"
    label = encode_sql_text(writer), encode_sql_text(manifest)
    return list(iterate_pages(db, condition=condition, parameters=label))


def count_writers(db: sqlite3.Connection) -> int:
    labels = "SELECT DISTINCT writer, manifest FROM pages WHERE writer IS NOT NULL"
    return db.execute(f"SELECT count(*) FROM ({labels})").fetchone()[0]


def count_stored_pages(db: sqlite3.Connection) -> tuple[int, int]:
    """The counts of pages with a vector and of refused pages."""
    (total,) = db.execute("SELECT count(*) FROM pages").fetchone()
    (refused,) = db.execute("SELECT count(*) FROM pages WHERE refusal IS NOT NULL").fetchone()
    return total - refused, refused


def load_features(db: sqlite3.Connection, ids: Sequence[int]) -> Features:
    """One feature row for each of `ids`, in order. `ids` must not be empty."""
    query = f"SELECT page, amount, vector FROM vectors WHERE page IN {_JSON_VALUES}"
    rows_by_id = {page: rest for page, *rest in db.execute(query, (json.dumps(list(ids)),))}
    if any(page_id not in rows_by_id or not rows_by_id[page_id][0] for page_id in ids):
        raise DamagedCollectionError
    letter_counts, vectors = zip(*(rows_by_id[page_id] for page_id in ids), strict=True)
    return Features(
        decode_matrix(vectors), np.full(len(ids), ""), np.array(letter_counts, np.float32)
    )


def decode_matrix(rows: Sequence[bytes]) -> np.ndarray:
    if not all(isinstance(row, bytes) and len(row) == len(rows[0]) for row in rows):
        raise DamagedCollectionError
    if not rows[0] or len(rows[0]) % STORED_FLOAT.itemsize or _ZERO_RUN in (data := b"".join(rows)):
        raise DamagedCollectionError
    return np.frombuffer(data, STORED_FLOAT).reshape(len(rows), -1)


def load_packed_ink(db: sqlite3.Connection, page_id: int) -> bytes | None:
    row = db.execute("SELECT ink FROM inks WHERE page = ?", (page_id,)).fetchone()
    return row and row[0]


def load_scan(db: sqlite3.Connection, sha256: str) -> bytes | None:
    """The file's bytes, if the collection stores them."""
    query = "SELECT content FROM scans JOIN files ON files.id = file WHERE sha256 = ?"
    row = db.execute(query, (sha256,)).fetchone()
    return row and row[0]


def load_ink(db: sqlite3.Connection, page: StoredPage) -> Ink:
    """The ink of a page that has a vector, under the page's present path."""
    return replace(unpack_stored_ink(load_packed_ink(db, page.id) or b""), name=page.path)


def unpack_stored_ink(packed: bytes) -> Ink:
    try:
        return unpack_ink(packed)
    except (zlib.error, KeyError, TypeError, ValueError) as error:
        raise FileError("collection.damaged", name="the collection") from error
