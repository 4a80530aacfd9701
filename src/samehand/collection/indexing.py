"""`index`: add pages to a collection, reading only those that are not stored yet."""

import logging
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from samehand.collection.cohort_cache import refresh_cohort_stats
from samehand.collection.database import (
    Collection,
    MemoryCollection,
    encode_sql_text,
    open_collection,
    write_transaction,
)
from samehand.collection.entries import (
    SelectionKey,
    find_superseded_pages,
    insert_page,
    is_page_stored,
    update_stored_labels,
)
from samehand.collection.pages import count_stored_pages, format_page_name, is_blank
from samehand.collection.reading import (
    Batch,
    BatchReader,
    BatchResult,
    compute_content_sha256,
    read_batches_locally,
)
from samehand.collection.relocation import delete_replaced, relocate_files
from samehand.collection.renewal import renew_pages
from samehand.collection.scans import Scan, find_scans, normalize_scan_path
from samehand.collection.storing import (
    FILES_PER_BATCH,
    read_and_store,
    split_batch,
    split_by_page,
    store_results,
)
from samehand.diagnostics.diagnostic import Diagnostic, serialize_diagnostics
from samehand.diagnostics.display import displayable
from samehand.diagnostics.phrases import format_count
from samehand.diagnostics.terms import API_TERMS, Terms
from samehand.errors import FileError, SamehandError
from samehand.evaluation.population_loading import PopulationInput, open_population
from samehand.io.manifest import normalize_label
from samehand.io.output import PathName
from samehand.io.pages import NO_ZONE_CODES, compute_file_sha256, count_pages
from samehand.io.source import Region, Source, format_regions
from samehand.methods.free_text.method import METHOD
from samehand.runtime.parallel import map_in_threads
from samehand.runtime.progress import track_progress

logger = logging.getLogger(__name__)

MAX_STORED_SCAN_BYTES = 900 * 2**20
"""SQLite limits a value to 10^9 bytes."""


@displayable(lambda result: [result.summary, *result.format_remarks(), *result.problems])
@dataclass(eq=False)
class IndexingResult:
    """The result of one `index` call.

    Attributes:
        added: the ids of the new pages that can be searched.
        skipped: files whose pages were all stored already, under any name.
        renewed: pages whose features were re-extracted with the current model.
        replaced: paths whose content had changed; their earlier pages are gone.
        duplicates: each file that was skipped for another with the same bytes, and that other.
        refused: each page that was refused, with the reason; `blank` ones are only counted.
        split: each page that was stored as several hands, with their count.
        relabelled: the ids of stored pages whose label was replaced by another.
        label_conflicts: the ids of stored pages that did not take the label given for them.
        problems: one error for each file that could not be read.
        pages: the number of searchable pages in the collection.
        inputs: the inputs that an output must not overwrite.
    """

    collection: Collection
    added: list[int] = field(default_factory=list)
    skipped: int = 0
    renewed: int = 0
    blank: int = 0
    replaced: list[str] = field(default_factory=list)
    duplicates: list[tuple[str, str]] = field(default_factory=list)
    refused: list[tuple[str, Diagnostic]] = field(default_factory=list)
    split: list[tuple[str, int]] = field(default_factory=list)
    relabelled: list[int] = field(default_factory=list)
    label_conflicts: list[int] = field(default_factory=list)
    problems: list[Diagnostic] = field(default_factory=list)
    pages: int = 0
    inputs: list[object] = field(default_factory=list, repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "collection": str(self.collection),
            "added": len(self.added),
            "skipped": self.skipped,
            "renewed": self.renewed,
            "blank": self.blank,
            "replaced": list(self.replaced),
            "duplicates": [{"path": path, "same_as": other} for path, other in self.duplicates],
            "refused": [
                {"name": name, "reason": reason, "reason_code": reason.code}
                for name, reason in self.refused
            ],
            "split": [{"name": name, "hands": count} for name, count in self.split],
            "relabelled": len(self.relabelled),
            "labels_kept": len(self.label_conflicts),
            "problems": list(self.problems),
            "pages": self.pages,
            "diagnostics": serialize_diagnostics(problems=self.problems),
        }

    @property
    def summary(self) -> str:
        counts = (
            (self.skipped, "file", "held already"),
            (self.renewed, "page", "renewed"),
            (len(self.relabelled), "page", "relabelled"),
            (len(self.label_conflicts), "label", "left unchanged"),
            (self.blank, "page", "blank"),
            (len(self.refused), "page", "refused"),
            (len(self.problems), "file", "not read"),
        )
        parts = "".join(
            f", {format_count(count, noun)} {status}" for count, noun, status in counts if count
        )
        return (
            f"{format_count(len(self.added), 'page')} added{parts}. "
            f"The collection holds {format_count(self.pages, 'page')} to search."
        )

    def format_remarks(self, terms: Terms = API_TERMS) -> list[str]:
        return [
            *(f"{path} has changed, and was read again." for path in self.replaced),
            *(
                f"{path} is the same file as {other}, and is held once."
                for path, other in self.duplicates
            ),
            *(f"{name} has {count} hands, which are held apart." for name, count in self.split),
            *(f"Refused {name}: {reason.reword(terms)}" for name, reason in self.refused),
        ]

    def lines(self, terms: Terms = API_TERMS) -> list[str]:
        return [*self.format_remarks(terms), self.summary]


def index(
    collection: Collection,
    paths: PathName | Source | Iterable[PathName | Source] = (),
    *,
    writer: str | None = None,
    writer_folders: bool = False,
    split: Sequence[str] = (),
    population: PopulationInput = None,
    scheduler: str | None = None,
    zones: Sequence[str] = (),
    relabel: bool = True,
    store_scans: bool = False,
) -> IndexingResult:
    """Add every page of some files, directories and manifests. Creates `collection` if absent.

    An unreadable file is reported in the result's `problems`. Pages are committed as they are
    read, so repeating the call resumes an interrupted run.

    Args:
        writer: the label for every file that no manifest labels.
        writer_folders: label each file with the name of its first subdirectory in the one given.
        split: take only these rows of the manifests.
        population: the one whose cohort statistics are cached, which speeds up its searches.
        scheduler: the address of a Dask scheduler, whose workers then read the pages.
        zones: the zone types to use of PAGE XML and ALTO files.
        relabel: whether stored pages take the labels given, unless `set_labels` edited them.
        store_scans: keep the bytes of files that are given as bytes, for `open_page` and renewal.
    """
    inputs = [paths] if isinstance(paths, str | os.PathLike | Source) else list(paths)
    splits = [split] if isinstance(split, str) else split
    resolved_population = open_population(population, METHOD)
    scans, problems = find_scans(inputs, splits=splits, writer_folders=writer_folders, zones=zones)
    label = normalize_label(writer or "")
    collection_paths = _get_collection_paths(collection)
    scans = [
        replace(scan, writer=label) if label and not scan.writer else scan
        for scan in scans
        if scan.path not in collection_paths
    ]
    result = IndexingResult(collection, inputs=[collection, resolved_population.name, *inputs])
    for problem in problems:
        if problem.code in NO_ZONE_CODES and scans:
            result.refused.append((problem.parameters["name"], problem))
        else:
            result.problems.append(problem)
    result.inputs += [scan.path for scan in scans]
    if scheduler is None:
        reader_context: Any = nullcontext(read_batches_locally)
    else:
        from samehand.collection.cluster import open_cluster_reader

        reader_context = open_cluster_reader(scheduler)
    with reader_context as reader, open_collection(collection, create=bool(inputs)) as db:
        result.renewed = renew_pages(db, resolved_population, reader)
        hashed_scans = _hash_scans(scans, result)
        disk_hashes = {scan.path: sha256 for scan, sha256 in hashed_scans if scan.content is None}
        result.replaced = relocate_files(db, disk_hashes)
        indexer = _Indexer(db, result, relabel, store_scans)
        for _ in track_progress(
            indexer.add_files(hashed_scans, reader), "Indexing files", len(hashed_scans)
        ):
            pass
        refresh_cohort_stats(db, resolved_population)
        result.pages = count_stored_pages(db)[0]
    logger.info("Added %d pages; skipped %d files", len(result.added), result.skipped)
    result.problems = list(dict.fromkeys(result.problems))
    return result


def _get_collection_paths(collection: Collection) -> set[str]:
    if isinstance(collection, MemoryCollection):
        return set()
    paths = (normalize_scan_path(collection), os.path.realpath(collection))
    return {path + suffix for path in paths for suffix in ("", "-journal")}


def _hash_scan(scan: Scan) -> str | FileError:
    try:
        return (
            compute_file_sha256(scan.path)
            if scan.content is None
            else compute_content_sha256(scan.content)
        )
    except FileError as error:
        return error


def _hash_scans(scans: Sequence[Scan], result: IndexingResult) -> list[tuple[Scan, str]]:
    """Each readable scan with its SHA-256. The others are added to `result.problems`."""
    files = {scan.file_key: scan for scan in scans}
    jobs = map_in_threads(_hash_scan, list(files.values()))
    hashes = dict(zip(files, track_progress(jobs, "Hashing files", len(files)), strict=True))
    result.problems += [each.diagnostic for each in hashes.values() if isinstance(each, FileError)]
    return [(scan, each) for scan in scans if isinstance(each := hashes[scan.file_key], str)]


@dataclass(eq=False)
class _Indexer:
    """The state of one run.

    Attributes:
        files: the first scan and the page count of each file, by SHA-256.
        selections: the regions that this run asks of each page, as text, by SHA-256 and number.
    """

    db: sqlite3.Connection
    result: IndexingResult
    relabel: bool
    store_scans: bool
    files: dict[str, tuple[Scan, int]] = field(default_factory=dict)
    selections: dict[tuple[str, int], list[str]] = field(default_factory=dict)
    scans_by_batch: dict[Batch, Scan] = field(default_factory=dict)

    def add_files(self, scans: Sequence[tuple[Scan, str]], reader: BatchReader) -> Iterator[None]:
        """Read and store the missing pages. Yields once per completed scan."""
        for start in range(0, len(scans), FILES_PER_BATCH):
            with write_transaction(self.db):
                plans = [self._plan_scan(*each) for each in scans[start : start + FILES_PER_BATCH]]
            yield from [None] * plans.count([])
            last_batches = {plan[-1] for plan in plans if plan}
            batches = [batch for plan in plans for batch in plan]
            for batch in read_and_store(self.db, batches, reader, self._store_batch):
                if batch in last_batches:
                    yield None
            self.scans_by_batch.clear()

    def _plan_scan(self, scan: Scan, sha256: str) -> list[Batch]:
        try:
            batches = self._find_missing_pages(scan, sha256)
        except SamehandError as error:
            self.result.problems.append(error.diagnostic)
            return []
        self.result.skipped += not batches
        self.scans_by_batch.update(dict.fromkeys(batches, scan))
        return batches

    def _find_missing_pages(self, scan: Scan, sha256: str) -> list[Batch]:
        if self.store_scans and len(scan.content or b"") > MAX_STORED_SCAN_BYTES:
            max_mib = MAX_STORED_SCAN_BYTES // 2**20
            raise FileError("collection.scan_too_large", name=scan.path, max_mib=max_mib)
        row = self.db.execute("SELECT id, path, page_count FROM files WHERE sha256 = ?", (sha256,))
        first_scan, page_count = self.files.get(sha256, (scan, 0))
        file_id, path, page_count = row.fetchone() or (None, first_scan.path, page_count)
        if path != scan.path:
            self.result.duplicates.append((scan.path, path))
            self._delete_replaced_file(scan, sha256)
        if file_id is not None:
            self._store_scan(file_id, scan)
        page_count = page_count or count_pages(Source(scan.content or scan.path, name=scan.path))
        self.files.setdefault(sha256, (scan, page_count))
        missing: dict[tuple[Region, ...], list[int]] = {}
        for number, regions in scan.select_pages(page_count):
            selection = format_regions(regions)
            planned = self.selections.setdefault((sha256, number), [])
            is_stored = file_id is not None and is_page_stored(self.db, file_id, number, selection)
            if path != scan.path and is_stored:
                continue  # A duplicate file labels no stored page.
            if selection in planned or (planned and not selection):
                continue
            planned.append(selection)
            if file_id is not None and is_stored:
                self._update_labels((file_id, number, selection), scan, self.relabel)
            else:
                missing.setdefault(regions, []).append(number)
        return [
            batch
            for regions, numbers in missing.items()
            for batch in split_batch(
                Batch(scan.path, sha256, page_count, tuple(numbers), scan.content, regions=regions)
            )
        ]

    def _update_labels(self, key: SelectionKey, scan: Scan, relabel: bool) -> None:
        relabelled, conflicts = update_stored_labels(self.db, key, scan, relabel)
        self.result.relabelled += relabelled
        self.result.label_conflicts += conflicts

    def _delete_replaced_file(self, scan: Scan, sha256: str) -> None:
        """Delete the pages stored under the path of `scan` if its content has changed."""
        if scan.content is None and delete_replaced(self.db, scan.path, sha256):
            self.result.replaced.append(scan.path)

    def _store_scan(self, file_id: int, scan: Scan) -> None:
        if self.store_scans and scan.content is not None:
            self.db.execute("INSERT OR IGNORE INTO scans VALUES (?, ?)", (file_id, scan.content))

    def _store_batch(self, batch: Batch, batch_result: BatchResult) -> None:
        db, result, scan = self.db, self.result, self.scans_by_batch[batch]
        result.problems += [batch_result.error] if batch_result.error else []
        for hands in split_by_page(batch_result):
            number = hands[0].number
            key = self._get_or_insert_file(batch), number, format_regions(batch.regions)
            if is_page_stored(db, *key):  # By a concurrent indexer.
                continue
            kept = self.selections[batch.sha256, number]
            superseded_ids = find_superseded_pages(db, key, hands, kept)
            page_id = insert_page(db, key, superseded_ids)
            self._update_labels(key, scan, self.relabel or not superseded_ids)
            name = format_page_name(batch.path, number, batch.page_count, batch.regions)
            result.split += [(name, len(hands))] if len(hands) > 1 else []
            for row_id, page in zip(store_results(db, page_id, hands), hands, strict=True):
                regions = page.regions or batch.regions
                if page.refusal is None:
                    result.added.append(row_id)
                elif is_blank(page.refusal):
                    result.blank += 1
                else:
                    name = format_page_name(batch.path, number, batch.page_count, regions)
                    result.refused.append((name, page.refusal))

    def _get_or_insert_file(self, batch: Batch) -> int:
        """Its row id. An earlier file at its path is deleted only now, after a page was read."""
        db, scan = self.db, self.files[batch.sha256][0]
        if row := db.execute("SELECT id FROM files WHERE sha256 = ?", (batch.sha256,)).fetchone():
            return row[0]
        path = scan.path
        self._delete_replaced_file(scan, batch.sha256)
        query = "SELECT 1 FROM files WHERE path = CAST(? AS TEXT)"
        if db.execute(query, (encode_sql_text(path),)).fetchone():
            path = f"{path} ({batch.sha256[:8]})"  # Phones name every upload "image.jpg".
        cursor = db.execute(
            "INSERT INTO files VALUES (NULL, CAST(? AS TEXT), ?, ?)",
            (encode_sql_text(path), batch.sha256, batch.page_count),
        )
        self._store_scan(cursor.lastrowid or 0, scan)
        return cursor.lastrowid or 0
