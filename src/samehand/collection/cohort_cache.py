"""A cache of each page's cohort embedding and AS-norm statistics, for search and grouping.

It is stored in blocks of page ids, so that a million pages load in a few thousand reads. Triggers
empty a block whenever one of its vectors changes.
"""

import hashlib
import sqlite3
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import batched

import numpy as np

from samehand import __version__
from samehand.collection.database import DamagedCollectionError, get_revision, write_transaction
from samehand.collection.pages import STORED_FLOAT, count_stored_pages, load_features
from samehand.collection.schema import PAGES_PER_BLOCK
from samehand.methods.free_text.collection_cohort import CollectionCohort, select_cohort_rows
from samehand.methods.free_text.scoring import compute_scores, embed_in_cohort
from samehand.population.model import Population
from samehand.runtime.progress import track_progress
from samehand.scoring.cohort import CohortEmbeddings

_BLOCKS_PER_TRANSACTION = 8
_ROWS_PER_PRODUCT, _ROWS_PER_SCORE = 256, 2**15
_STORED_ID, _STORED_COMPONENT = np.dtype("<i8"), np.dtype("<i2")
_COMPONENT_STEP = np.float32(2**-11)
"""`normalize_embeddings` rounds to this step, so 16 bits store a component exactly."""


@dataclass(frozen=True, eq=False)
class CollectionEmbeddings:
    """Every page that has a vector, by ascending id.

    Attributes:
        components: the unit vectors in steps of `_COMPONENT_STEP`, which halves their memory.
        terms: as in `CohortEmbeddings`.
    """

    ids: np.ndarray
    components: np.ndarray
    terms: np.ndarray
    population: Population

    def take(self, rows: np.ndarray) -> CohortEmbeddings:
        return CohortEmbeddings(self.components[rows] * _COMPONENT_STEP, self.terms[rows])

    @cached_property
    def cohort(self) -> CollectionCohort:
        pages = self.take(select_cohort_rows(len(self.ids)))
        return CollectionCohort.sample(pages, self.population)

    def compute_scores(self, questioned: CohortEmbeddings) -> np.ndarray:
        """The score of one sample against each page, in blocks that fit the processor's cache."""
        cosines = np.empty(len(self.ids), np.float32)
        vector = questioned.vectors[0] * _COMPONENT_STEP
        for start in range(0, len(cosines), _ROWS_PER_PRODUCT):
            part = slice(start, start + _ROWS_PER_PRODUCT)
            cosines[part] = self.components[part].astype(np.float32) @ vector
        # A score depends on the vectors only through their product, so one dimension suffices.
        unit = CohortEmbeddings(np.ones((1, 1), np.float32), questioned.terms)
        pages = CohortEmbeddings(cosines[:, None], self.terms)
        starts = range(0, len(cosines), _ROWS_PER_SCORE)
        blocks = (pages.take(slice(start, start + _ROWS_PER_SCORE)) for start in starts)
        return np.hstack([compute_scores(unit, block)[0] for block in blocks])


_embeddings_cache: dict[tuple[str, str], CollectionEmbeddings] = {}
_cache_lock = threading.Lock()


@lru_cache(maxsize=4)
def _compute_population_key(population: Population) -> str:
    return hashlib.sha256(f"{__version__} {population.statistics_sha256}".encode()).hexdigest()[:16]


def _compute_block(
    db: sqlite3.Connection, block: int, population: Population
) -> tuple[bytes, bytes, bytes]:
    """The ids, vectors and terms of the block's pages, as they are stored."""
    query = "SELECT page FROM vectors WHERE page >= ? AND page < ? ORDER BY page"
    bounds = block * PAGES_PER_BLOCK, (block + 1) * PAGES_PER_BLOCK
    if not (ids := [page for (page,) in db.execute(query, bounds)]):
        return b"", b"", b""
    embeddings = embed_in_cohort(load_features(db, ids), population.statistics)
    return (
        np.array(ids, _STORED_ID).tobytes(),
        np.rint(embeddings.vectors / _COMPONENT_STEP).astype(_STORED_COMPONENT).tobytes(),
        embeddings.terms.astype(STORED_FLOAT).tobytes(),
    )


def _compute_checksum(columns: Sequence[bytes]) -> int:
    """The sum of the 32-bit words: CRC-32 would take twice as long as reading them."""
    words = (np.frombuffer(column, "<u4", len(column) // 4) for column in columns)
    return sum(int(each.sum(dtype=np.uint32)) for each in words)


def refresh_cohort_stats(db: sqlite3.Connection, population: Population) -> None:
    """Recompute the blocks that were emptied, or stored for another population."""
    key = _compute_population_key(population)
    rows = db.execute("SELECT block FROM placements WHERE population IS NOT ?", (key,))
    batches = list(batched((block for (block,) in rows), _BLOCKS_PER_TRANSACTION, strict=False))
    for blocks in track_progress(batches, "Placing pages among the population", len(batches)):
        with write_transaction(db):
            for block in blocks:
                columns = _compute_block(db, block, population)
                row = (block, key, _compute_checksum(columns), *columns)
                db.execute("INSERT OR REPLACE INTO placements VALUES (?, ?, ?, ?, ?, ?)", row)


def load_cohort_stats(db: sqlite3.Connection, population: Population) -> CollectionEmbeddings:
    """Call within a read transaction. The last result is cached until the revision changes."""
    cache_key = (get_revision(db), _compute_population_key(population))
    with _cache_lock:
        if cache_key not in _embeddings_cache:
            _embeddings_cache.clear()
            _embeddings_cache[cache_key] = _load_embeddings(db, population)
        return _embeddings_cache[cache_key]


def _load_embeddings(db: sqlite3.Connection, population: Population) -> CollectionEmbeddings:
    page_count, start = count_stored_pages(db)[0], 0
    ids = np.zeros(page_count, np.int64)
    components, all_terms = np.empty((0, 0), np.int16), np.empty((0, 0), np.float32)
    block_count = db.execute("SELECT count(*) FROM placements").fetchone()[0]
    rows = db.execute(
        "SELECT block, population = ?, checksum, ids, vectors, terms FROM placements ORDER BY 1",
        (_compute_population_key(population),),
    )
    for block, is_current, checksum, *columns in track_progress(
        rows, "Loading the collection", block_count
    ):
        is_readable = is_current and all(isinstance(column, bytes) for column in columns)
        if not is_readable or checksum != _compute_checksum(columns):
            columns = _compute_block(db, block, population)
        if not (count := len(columns[0]) // _STORED_ID.itemsize):
            continue
        vectors = np.frombuffer(columns[1], _STORED_COMPONENT).reshape(count, -1)
        terms = np.frombuffer(columns[2], STORED_FLOAT).reshape(count, -1)
        if start + count > page_count:
            raise DamagedCollectionError
        if not start:
            components = np.empty((page_count, vectors.shape[1]), np.int16)
            # Column-major, because ranking reads one term of all pages at a time.
            all_terms = np.empty((page_count, terms.shape[1]), np.float32, order="F")
        part, start = slice(start, start + count), start + count
        ids[part] = np.frombuffer(columns[0], _STORED_ID)
        components[part], all_terms[part] = vectors, terms
    if (np.diff(ids, prepend=0) <= 0).any():
        raise DamagedCollectionError
    return CollectionEmbeddings(ids, components, all_terms, population)
