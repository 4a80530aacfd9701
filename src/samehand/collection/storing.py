"""Dispatching batches to a `BatchReader` and committing their results."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from samehand.collection.database import encode_sql_text, write_transaction
from samehand.collection.pages import STORED_FLOAT
from samehand.collection.reading import (
    Batch,
    BatchReader,
    BatchResult,
    PageResult,
    get_current_versions,
)
from samehand.errors import UsageError
from samehand.io.source import format_regions

type StoreBatch = Callable[[Batch, BatchResult], None]

FILES_PER_BATCH = 1000
PAGE_WRITER_COLUMN = "page_writer"
"""Keeps the label of a page that was split by hand, since nothing says which hand it names."""
# Each batch opens and hashes its whole file, so the number of batches per file is capped.
_MAX_BATCHES_PER_FILE = 48
# Commits are batched: one fsync per page cannot keep up with a cluster.
_COMMIT_INTERVAL_S = 0.1


def split_batch(batch: Batch) -> list[Batch]:
    """Split the pages of `batch` into smaller batches for parallel reading."""
    size = -(-batch.page_count // _MAX_BATCHES_PER_FILE)
    runs = (batch.numbers[start : start + size] for start in range(0, len(batch.numbers), size))
    return [
        replace(
            batch,
            numbers=run,
            stored={number: batch.stored[number] for number in run if number in batch.stored},
        )
        for run in runs
    ]


def read_and_store(
    db: sqlite3.Connection, batches: Sequence[Batch], reader: BatchReader, store_batch: StoreBatch
) -> Iterator[Batch]:
    """Yield each batch once it is read. `store_batch` is called within a transaction."""
    uncommitted: list[tuple[Batch, BatchResult]] = []
    last_commit_time = time.monotonic()
    for read_count, (batch, result) in enumerate(zip(batches, reader(batches), strict=True), 1):
        if result.versions != get_current_versions():
            raise UsageError("collection.worker_version")
        uncommitted.append((batch, result))
        if read_count == len(batches) or time.monotonic() - last_commit_time > _COMMIT_INTERVAL_S:
            with write_transaction(db):
                for pair in uncommitted:
                    store_batch(*pair)
            uncommitted.clear()
            last_commit_time = time.monotonic()
        yield batch


def store_results(db: sqlite3.Connection, page_id: int, results: Sequence[PageResult]) -> list[int]:
    """Store one page's `results` in the row `page_id`, and each further hand in a new row.

    Returns the row id of each result.
    """
    ids = [page_id]
    if len(results) > 1:
        query = "SELECT writer, metadata FROM pages WHERE id = ?"
        writer, metadata = db.execute(query, (page_id,)).fetchone()
        if writer:
            metadata = encode_metadata(json.loads(metadata or "{}") | {PAGE_WRITER_COLUMN: writer})
        db.execute(
            """UPDATE pages SET hand = 1, region = ?, metadata = ?, writer = NULL, manifest = NULL
            WHERE id = ?""",
            (format_regions(results[0].regions), metadata, page_id),
        )
        db.execute("DELETE FROM memberships WHERE page = ?", (page_id,))
    for result in results[1:]:
        columns = "file, number, selection, model_version, cleaning_version, metadata"
        cursor = db.execute(
            f"""INSERT INTO pages (hand, region, {columns})
            SELECT ?, ?, {columns} FROM pages WHERE id = ?""",
            (result.hand, format_regions(result.regions), page_id),
        )
        ids.append(cursor.lastrowid or 0)
    for row_id, result in zip(ids, results, strict=True):
        update_page(db, row_id, result)
    return ids


def encode_metadata(metadata: Mapping[str, str]) -> str | None:
    """JSON with letters unescaped, so that SQL can search it."""
    text = json.dumps(metadata, ensure_ascii=False).encode(errors="backslashreplace").decode()
    return text if metadata else None


def split_by_page(result: BatchResult) -> list[list[PageResult]]:
    return [list(hands) for _, hands in groupby(result.pages, lambda page: page.number)]


def update_page(db: sqlite3.Connection, page_id: int, page: PageResult) -> None:
    """Overwrite the stored page with `page`. The stored ink is replaced but never deleted."""
    model_version, preprocessing_version = get_current_versions()
    db.execute(
        """UPDATE pages SET model_version = ?, cleaning_version = ?,
        refusal = CASE WHEN ? THEN NULL ELSE coalesce(CAST(? AS TEXT), refusal) END WHERE id = ?""",
        (
            model_version,
            preprocessing_version,
            bool(page.features),
            encode_sql_text(page.refusal),
            page_id,
        ),
    )
    if page.ink is not None:
        row = (page_id, preprocessing_version, page.ink)
        db.execute("INSERT OR REPLACE INTO inks VALUES (?, ?, ?)", row)
    if page.features is None:
        db.execute("DELETE FROM vectors WHERE page = ?", (page_id,))
        db.execute("DELETE FROM memberships WHERE page = ?", (page_id,))
        return
    letter_count, vector = (
        float(page.features.letter_counts[0]),
        page.features.vectors.astype(STORED_FLOAT),
    )
    db.execute(
        "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", (page_id, letter_count, vector.data)
    )
