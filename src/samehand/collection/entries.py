"""The rows for one selection of one page: whether they are stored, their labels, and overlaps."""

import json
import sqlite3
from collections.abc import Collection, Sequence

import numpy as np

from samehand.collection.database import encode_sql_text
from samehand.collection.pages import unpack_stored_ink
from samehand.collection.reading import PageResult, get_current_versions
from samehand.collection.scans import Scan
from samehand.collection.storing import PAGE_WRITER_COLUMN, encode_metadata

type SelectionKey = tuple[int, int, str]
"""The file's id, the page number, and the regions as text; empty for the whole page."""

MIN_SHARED_INK = 0.5
"""Two selections that share this fraction of each one's ink are the same sample."""
_CELL_PX = 32
# A whole page stands for whichever parts of it are stored.
_MATCHES_KEY = "file = ?1 AND number = ?2 AND ?3 IN (selection, '')"


def is_page_stored(db: sqlite3.Connection, file_id: int, number: int, selection: str) -> bool:
    query = f"SELECT 1 FROM pages WHERE {_MATCHES_KEY}"
    return bool(db.execute(query, (file_id, number, selection)).fetchone())


def insert_page(db: sqlite3.Connection, key: SelectionKey, superseded_ids: Sequence[int]) -> int:
    """The id of a row for `key`. The first superseded row is reused, with its label and group."""
    if superseded_ids:
        first, *others = superseded_ids
        db.executemany("DELETE FROM pages WHERE id = ?", [(page_id,) for page_id in others])
        statement = "UPDATE pages SET selection = ?1, region = ?1, hand = 0 WHERE id = ?2"
        db.execute(statement, (key[2], first))
        return first
    cursor = db.execute(
        """INSERT INTO pages (file, number, selection, region, model_version, cleaning_version)
        VALUES (?1, ?2, ?3, ?3, ?4, ?5)""",
        (*key, *get_current_versions()),
    )
    return cursor.lastrowid or 0


def find_superseded_pages(
    db: sqlite3.Connection, key: SelectionKey, hands: Sequence[PageResult], kept: Collection[str]
) -> list[int]:
    """The stored rows with the same writing as one of the new `hands`, so none is held twice.

    A whole page that was refused is superseded too. Rows with a selection in `kept` never are.
    """
    rows = db.execute(
        """SELECT id, selection, ink FROM pages LEFT JOIN inks ON id = page
        WHERE file = ? AND number = ? ORDER BY id""",
        key[:2],
    ).fetchall()
    rows = [row for row in rows if row[1] not in kept]
    new_cells = [_compute_ink_cells(hand.ink) for hand in hands if rows and hand.ink]

    def is_superseded(selection: str, ink: bytes | None) -> bool:
        if ink is None:
            return not selection
        stored = _compute_ink_cells(ink)
        return any(
            len(cells & stored) > MIN_SHARED_INK * max(len(cells), len(stored))
            for cells in new_cells
        )

    return [page_id for page_id, *row in rows if new_cells and is_superseded(*row)]


def _compute_ink_cells(packed_ink: bytes) -> set[complex]:
    """The cells of a grid on the page that contain ink, each as `x + yj`."""
    ink = unpack_stored_ink(packed_ink)
    rows, columns = np.nonzero(ink.mask)
    x, y = ink.to_page @ np.array([columns, rows, np.ones_like(rows)]) // _CELL_PX
    return set(np.unique(x + 1j * y).tolist())


def update_stored_labels(
    db: sqlite3.Connection, key: SelectionKey, scan: Scan, relabel: bool
) -> tuple[list[int], list[int]]:
    """Give the rows of `key` the metadata of `scan` and, with `relabel`, its label.

    Returns the ids of the rows that lost another label, and of those that did not take this one.
    """
    relabelled, conflicts = list[int](), list[int]()
    if not scan.writer and not scan.metadata:
        return relabelled, conflicts
    rows = db.execute(
        f"""SELECT id, writer, manifest, is_label_edited, hand, selection, metadata FROM pages
        WHERE {_MATCHES_KEY}""",
        key,
    ).fetchall()
    rows = [row for row in rows if row[5] == key[2]] or rows
    for page_id, writer, manifest, is_label_edited, hand, selection, stored_metadata in rows:
        metadata = json.loads(stored_metadata or "{}") | dict(scan.metadata)
        if scan.writer and (hand or (selection != key[2] and len(rows) > 1)):
            metadata |= {PAGE_WRITER_COLUMN: scan.writer} if relabel else {}
        elif scan.writer and (not relabel or is_label_edited):
            conflicts += [page_id] if writer != scan.writer else []
        elif scan.writer and (writer, manifest) != (scan.writer, scan.manifest):
            relabelled += [page_id] if writer not in (None, scan.writer) else []
            db.execute(
                """UPDATE pages SET writer = CAST(? AS TEXT), manifest = CAST(? AS TEXT)
                WHERE id = ?""",
                (encode_sql_text(scan.writer), encode_sql_text(scan.manifest), page_id),
            )
        if (text := encode_metadata(metadata)) != stored_metadata:
            db.execute("UPDATE pages SET metadata = ? WHERE id = ?", (text, page_id))
    return relabelled, conflicts
