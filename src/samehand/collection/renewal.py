"""Renewing a collection of another model version. Vectors of two versions are never mixed."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from samehand.collection.cohort_cache import refresh_cohort_stats
from samehand.collection.database import (
    Collection,
    open_collection,
    read_transaction,
    update_or_copy,
)
from samehand.collection.pages import StoredPage, get_pages_by_id, load_packed_ink, load_scan
from samehand.collection.reading import (
    Batch,
    BatchReader,
    BatchResult,
    get_current_versions,
    read_batches_locally,
)
from samehand.collection.storing import (
    FILES_PER_BATCH,
    read_and_store,
    split_batch,
    split_by_page,
    store_results,
)
from samehand.errors import FileError
from samehand.io.source import format_regions
from samehand.population.model import Population
from samehand.runtime.progress import track_progress

logger = logging.getLogger(__name__)

_MAX_LOADED_SCAN_BYTES = 2**28
# Two ranges of the index, where "not equal" would read every page.
_SELECT_STALE = """SELECT id FROM pages WHERE model_version < ?1
    UNION ALL SELECT id FROM pages WHERE model_version > ?1
    UNION ALL SELECT id FROM pages WHERE model_version = ?1 AND cleaning_version < ?2
    UNION ALL SELECT id FROM pages WHERE model_version = ?1 AND cleaning_version > ?2"""


@contextmanager
def open_renewed_collection(
    collection: Collection, population: Population
) -> Iterator[sqlite3.Connection]:
    """Renew if necessary, then yield a snapshot in which all vectors are of the current model."""
    with open_collection(collection) as db:
        if _has_stale_pages(db):
            update_or_copy(db, collection, partial(renew_pages, population=population))
    with open_collection(collection) as db, read_transaction(db):
        if _has_stale_pages(db):
            raise FileError("collection.concurrent_version", name=collection)
        yield db


def _has_stale_pages(db: sqlite3.Connection) -> bool:
    return bool(db.execute(f"{_SELECT_STALE} LIMIT 1", get_current_versions()).fetchone())


def renew_pages(
    db: sqlite3.Connection, population: Population, reader: BatchReader = read_batches_locally
) -> int:
    """Re-extract stale pages from their unchanged scans, else from their stored inks.

    Pages are committed incrementally, so an interrupted run resumes. Returns their count.
    """
    stale = sorted(page for (page,) in db.execute(_SELECT_STALE, get_current_versions()))
    if stale:
        logger.info("Renewing %d pages", len(stale))
        for _ in track_progress(_renew_batches(db, stale, reader), "Renewing pages", len(stale)):
            pass
        refresh_cohort_stats(db, population)
    return len(stale)


def _renew_batches(db: sqlite3.Connection, stale: list[int], reader: BatchReader) -> Iterator[int]:
    for start in range(0, len(stale), FILES_PER_BATCH):
        for batches in _build_batches(db, stale[start : start + FILES_PER_BATCH]):
            for batch in read_and_store(db, batches, reader, partial(_store_batch, db)):
                yield from batch.numbers


def _build_batches(db: sqlite3.Connection, ids: list[int]) -> Iterator[list[Batch]]:
    """In lists that hold about `_MAX_LOADED_SCAN_BYTES` of stored scans at most."""
    parts: dict[tuple[str, str | None, bool], list[StoredPage]] = {}
    for page in sorted(get_pages_by_id(db, ids), key=lambda page: (page.path, page.page)):
        parts.setdefault((page.sha256, page.region, bool(page.hand)), []).append(page)
    batches, scans = list[Batch](), dict[str, bytes | None]()
    for first, *others in parts.values():
        if first.sha256 not in scans:
            if sum(len(scan or b"") for scan in scans.values()) > _MAX_LOADED_SCAN_BYTES:
                yield batches
                batches, scans = [], {}
            scans[first.sha256] = load_scan(db, first.sha256)
        stored = {page.page: load_packed_ink(db, page.id) for page in (first, *others)}
        file = first.path, first.sha256, first.page_count
        batches += split_batch(
            Batch(*file, tuple(stored), scans[first.sha256], stored, first.regions, not first.hand)
        )
    yield batches


def _store_batch(db: sqlite3.Connection, batch: Batch, result: BatchResult) -> None:
    if result.error:
        raise FileError(result.error)
    for hands in split_by_page(result):
        rows = db.execute(
            """SELECT pages.id FROM pages JOIN files ON files.id = file
            WHERE sha256 = ? AND number = ? AND region = ? AND (hand = 0) = ?""",
            (batch.sha256, hands[0].number, format_regions(batch.regions), batch.split_hands),
        )
        for (page_id,) in rows.fetchall():  # None if it has been removed meanwhile.
            store_results(db, page_id, hands)
