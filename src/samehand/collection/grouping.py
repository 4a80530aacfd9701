"""`group`: cluster a collection's pages by writer, with an unknown number of writers."""

import logging
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from samehand.collection.cohort_cache import CollectionEmbeddings, load_cohort_stats
from samehand.collection.database import (
    Collection,
    DamagedCollectionError,
    open_collection,
    read_transaction,
)
from samehand.collection.exports import Table, build_table, find_replaceable_headers
from samehand.collection.pages import (
    StoredPage,
    get_pages_by_id,
    is_blank,
    load_all_pages,
    load_features,
    load_ink,
)
from samehand.collection.passages import load_samples, trim_group
from samehand.collection.renewal import open_renewed_collection
from samehand.diagnostics.display import displayable
from samehand.diagnostics.phrases import format_count
from samehand.diagnostics.terms import API_TERMS, Terms
from samehand.duplicates.detection import find_copies
from samehand.duplicates.fingerprint import compute_fingerprint
from samehand.errors import Refusal, UsageError
from samehand.evaluation.population_loading import PopulationInput, open_population
from samehand.evaluation.samples import Sample
from samehand.io.output import PathName, write_csv
from samehand.methods.free_text.collection_cohort import (
    CollectionCohort,
    compute_normalized_log10_lrs,
)
from samehand.methods.free_text.line_clustering import compute_clustering_log10_lr
from samehand.methods.free_text.method import METHOD
from samehand.methods.free_text.scoring import compute_scores, embed_in_cohort
from samehand.population.model import DECIMALS, Population
from samehand.runtime.progress import track_progress
from samehand.scoring.cohort import CohortEmbeddings
from samehand.scoring.linkage import (
    MAX_EXACT_SAMPLES,
    MIN_THRESHOLD,
    apply_constraints,
    cluster_neighbour_graph,
    compute_edge_log10_lrs,
    estimate_linkage_threshold,
    find_approximate_neighbours,
    find_nearest_neighbours,
    relabel_by_first_occurrence,
    split_row_blocks,
)
from samehand.scoring.writer_changes import compute_contrast_matrix

logger = logging.getLogger(__name__)


COPY_CONTRAST = 1.0
"""The copy test runs only at or below this contrast, which different texts do not reach."""
_MAX_PRINTED = 20
_MAX_PASSAGE_BATCH = 256
"""Pages of one group that are checked against each other for shared passages."""


def format_caution(terms: Terms = API_TERMS) -> str:
    return (
        "Groups are leads, not findings: among many pages, some strangers write alike. To weigh a "
        f"pair, give it to {terms.format_command('verify')}."
    )


@displayable()
@dataclass(frozen=True, eq=False)
class GroupingResult:
    """Every page that is not refused, by path, with one entry each in `groups` and `log10_lrs`.

    Attributes:
        groups: numbered from 1, the largest first. An unmatched page is a singleton.
        log10_lrs: against the nearest page of its group; NaN for a singleton or a copy.
        copies: by page id, the page of which it is a copy.
        threshold: the mean log10 ratio between two groups above which they were joined, after
            the offsets of `CollectionCohort`.
        refused: the pages that have no group, except blank ones.
        names: by number, the groups that the user has named.
    """

    collection: Collection
    pages: Sequence[StoredPage]
    groups: np.ndarray
    log10_lrs: np.ndarray
    copies: Mapping[int, StoredPage]
    threshold: float
    refused: Sequence[StoredPage]
    population: Population
    names: Mapping[int, str] = field(default_factory=dict)

    def members(self) -> list[list[int]]:
        """The page indices of each group."""
        order = np.argsort(self.groups, kind="stable")
        return [part.tolist() for part in np.split(order, np.bincount(self.groups)[1:-1].cumsum())]

    @property
    def summary(self) -> str:
        sizes = np.bincount(self.groups)[1:].tolist()
        singleton_count = sizes.count(1)
        return (
            f"{format_count(len(self.pages), 'page')} in {format_count(len(sizes), 'hand')}: "
            f"{format_count(len(sizes) - singleton_count, 'group')} of two or more, and "
            f"{format_count(singleton_count, 'page')} like no other."
        )

    def table(self, *, include_refused: bool = False) -> Table:
        """The header and rows: `path`, `group`, and each further column that has a value."""
        pairs = zip(self.pages, self.groups.tolist(), strict=True)
        groups = {page.id: (number, self.names.get(number)) for page, number in pairs}
        return build_table([*self.pages, *(self.refused if include_refused else ())], groups)

    def write_csv(self, path: PathName, *, include_refused: bool = False) -> None:
        header, rows = self.table(include_refused=include_refused)
        headers = find_replaceable_headers(path, self.collection)
        write_csv(path, header, rows, self.inputs, headers=headers)

    @property
    def inputs(self) -> list[object]:
        """The inputs that an output must not overwrite."""
        paths = {page.path for page in (*self.pages, *self.refused)}
        return [self.collection, self.population.name, *paths]

    def to_dict(self) -> dict[str, Any]:
        rows = zip(self.pages, self.groups.tolist(), self.log10_lrs.tolist(), strict=True)
        return {
            "groups": int(self.groups.max()),
            "threshold_log10_lr": self.threshold,
            "pages": [
                {
                    **page.to_dict(),
                    "group": number,
                    "group_name": self.names.get(number),
                    "log10_lr": None if np.isnan(log10_lr) else log10_lr,
                    "copy_of": self.copies[page.id].to_dict() if page.id in self.copies else None,
                }
                for page, number, log10_lr in rows
            ],
            "refused": [
                {**page.to_dict(), "reason": page.refusal, "reason_code": page.refusal.code}
                for page in self.refused
                if page.refusal
            ],
        }

    def lines(self, terms: Terms = API_TERMS) -> list[str]:
        lines = [self.summary]
        multipage_groups = [members for members in self.members() if len(members) > 1]
        for number, members in enumerate(multipage_groups[:_MAX_PRINTED], 1):
            name = f" ({self.names[number]})" if number in self.names else ""
            lines += ["", f"Group {number}{name}: {format_count(len(members), 'page')}"]
            lines += [
                f"  {self.pages[index].format_line(terms)}" for index in members[:_MAX_PRINTED]
            ]
            lines += ["  ..."] * (len(members) > _MAX_PRINTED)
        if len(multipage_groups) > _MAX_PRINTED:
            lines += [
                "",
                f"And {len(multipage_groups) - _MAX_PRINTED:,} more groups: "
                "the CSV table lists them all.",
            ]
        if self.copies:
            lines += [
                "",
                f"Copies, rescans or crops of another: {format_count(len(self.copies), 'page')}.",
            ]
        if self.refused:
            refused = format_count(len(self.refused), "refused page")
            lines += ["", f"Left out: {refused}, which {terms.format_command('list_pages')} shows."]
        return [*lines, "", format_caution(terms)]


def group(
    collection: Collection,
    *,
    threshold: float | None = None,
    population: PopulationInput = None,
) -> GroupingResult:
    """Cluster the pages by writer. Settled groups are kept; writer labels are not used.

    Args:
        threshold: a log10 ratio; a higher one makes smaller, surer groups. By default it follows
            from how rare shared writers are in the collection.
    """
    if threshold is not None and not np.isfinite(threshold):
        raise UsageError("collection.invalid_threshold")
    resolved_population = open_population(population, METHOD)
    with open_renewed_collection(collection, resolved_population) as db:
        collection_embeddings = load_cohort_stats(db, resolved_population)
        stored = load_all_pages(db)
        pages = [page for page in stored if page.refusal is None]
        if sorted(page.id for page in pages) != collection_embeddings.ids.tolist():
            raise DamagedCollectionError
        decisions = db.execute(
            "SELECT page, id, name FROM memberships JOIN groups ON id = group_id WHERE is_decided"
        ).fetchall()
    if not pages:
        raise Refusal("collection.empty", name=collection)
    settled_ids = {page_id: group_id for page_id, group_id, _ in decisions}
    settled = np.array([settled_ids.get(each, 0) for each in collection_embeddings.ids.tolist()])
    groups, nearest_rows, log10_lrs, threshold = _cluster_pages(
        collection, collection_embeddings, settled, resolved_population, threshold
    )
    logger.info("Clustered %d pages at a log10 LR threshold of %s", len(pages), threshold)
    pairs = np.column_stack([collection_embeddings.ids, collection_embeddings.ids[nearest_rows]])[
        np.isfinite(log10_lrs)
    ]
    with open_collection(collection) as db:
        copies = _find_page_copies(db, pairs)
    log10_lrs[np.isin(collection_embeddings.ids, list(copies))] = np.nan
    rows = np.searchsorted(collection_embeddings.ids, [page.id for page in pages])
    labels = relabel_by_first_occurrence(groups[rows])
    ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    refused = [page for page in stored if page.refusal and not is_blank(page.refusal)]
    numbers = ranks[labels] + 1
    numbers_by_id = dict(zip((page.id for page in pages), numbers.tolist(), strict=True))
    return GroupingResult(
        collection,
        pages,
        numbers,
        log10_lrs[rows],
        copies,
        threshold,
        refused,
        resolved_population,
        {numbers_by_id[page_id]: name for page_id, _, name in decisions if name},
    )


def _cluster_pages(
    collection: Collection,
    stored: CollectionEmbeddings,
    settled: np.ndarray,
    population: Population,
    threshold: float | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """As `_cluster_embeddings`, repeated until no group's pages share a photocopied passage.

    A page with too little writing besides such passages is a singleton.
    """
    all_rows = np.arange(len(stored.ids))
    embeddings, trimmed = stored.take(all_rows), dict[int, Sample]()
    checked: set[tuple[int, ...]] = set()
    while True:
        rows = np.setdiff1d(all_rows, [row for row, sample in trimmed.items() if sample.refusal])
        groups, nearest, log10_lrs = (
            np.where(settled, -settled, all_rows),
            all_rows.copy(),
            np.full(len(all_rows), np.nan),
        )
        labels, neighbours, log10_lrs[rows], used_threshold = _cluster_embeddings(
            embeddings.take(rows), settled[rows], population, threshold
        )
        groups[rows], nearest[rows] = (
            np.where(labels < 0, labels, rows[labels.clip(0)]),
            rows[neighbours],
        )
        batches = [batch for batch in _split_groups(rows, groups[rows]) if batch not in checked]
        for batch in track_progress(batches, "Looking for shared passages", len(batches)):
            with open_collection(collection) as db:
                pages = [
                    page
                    for page in get_pages_by_id(db, stored.ids[list(batch)])
                    if not page.refusal
                ]
                samples = load_samples(db, [[page] for page in pages])
            members = stored.ids.searchsorted([page.id for page in pages]).tolist()
            samples = [
                trimmed.get(row, sample) for row, sample in zip(members, samples, strict=True)
            ]
            if not (changes := trim_group(samples, population)):
                checked.add(batch)
            for index, sample in changes.items():
                row, embedding = (
                    members[index],
                    embed_in_cohort(sample.features, population.statistics),
                )
                trimmed[row] = sample
                embeddings.vectors[row], embeddings.terms[row] = (
                    embedding.vectors[0],
                    embedding.terms[0],
                )
        if checked.issuperset(batches):
            return groups, nearest, log10_lrs, used_threshold


def _split_groups(rows: np.ndarray, groups: np.ndarray) -> list[tuple[int, ...]]:
    """The rows of each group of two or more, in batches of at most `_MAX_PASSAGE_BATCH`."""
    order = np.argsort(groups, kind="stable")
    return [
        tuple(batch.tolist())
        for members in np.split(rows[order], np.flatnonzero(np.diff(groups[order])) + 1)
        if len(members) > 1
        for batch in np.array_split(members, -(-len(members) // _MAX_PASSAGE_BATCH))
    ]


def _cluster_embeddings(
    embeddings: CohortEmbeddings,
    settled: np.ndarray,
    population: Population,
    threshold: float | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Each row's cluster, its nearest row within it and their log10 LR; and the threshold."""
    page_count = len(embeddings.vectors)
    if page_count < 2:
        rows = np.arange(page_count)
        return rows - settled, rows, np.full(page_count, np.nan), threshold or MIN_THRESHOLD
    offsets = CollectionCohort.sample(embeddings, population).compute_offsets(embeddings)
    compute_log10_lrs = partial(compute_normalized_log10_lrs, embeddings, offsets, population)
    neighbours = _find_neighbours(embeddings)
    ratios = compute_edge_log10_lrs(neighbours, compute_log10_lrs)
    if threshold is None:
        threshold = round(estimate_linkage_threshold(ratios), 2)
    groups = cluster_neighbour_graph(neighbours, ratios, threshold, compute_log10_lrs)
    groups = apply_constraints(groups, settled, compute_log10_lrs)
    ratios[groups[neighbours] != groups[:, None]] = -np.inf
    best = np.arange(page_count), ratios.argmax(axis=1)
    log10_lrs = compute_edge_log10_lrs(
        neighbours[best][:, None],
        lambda rows, columns: compute_clustering_log10_lr(
            embeddings.take(rows), embeddings.take(columns), population
        ),
    )
    bounded = np.where(np.isfinite(ratios[best]), log10_lrs[:, 0].clip(*population.bounds), np.nan)
    return groups, neighbours[best], bounded.round(DECIMALS), threshold


def _find_neighbours(embeddings: CohortEmbeddings) -> np.ndarray:
    if (page_count := len(embeddings.vectors)) > MAX_EXACT_SAMPLES:
        return find_approximate_neighbours(embeddings.vectors)
    return np.vstack(
        [
            find_nearest_neighbours(compute_scores(embeddings.take(rows), embeddings), rows)
            for rows in split_row_blocks(np.arange(page_count), page_count)
        ]
    )


def _find_page_copies(db: sqlite3.Connection, pairs: np.ndarray) -> dict[int, StoredPage]:
    """The copies among (pairs, 2) page ids: each id maps to the other page."""
    copies: dict[int, StoredPage] = {}
    unique_pairs = np.unique(np.sort(pairs, axis=1), axis=0).tolist()
    for ids in track_progress(unique_pairs, "Looking for copies", len(unique_pairs)):
        with read_transaction(db):
            pages = [page for page in get_pages_by_id(db, ids) if not page.refusal]
            if (
                len(pages) < 2
                or compute_contrast_matrix(load_features(db, ids)).min() > COPY_CONTRAST
            ):
                continue
            first, second = ([[compute_fingerprint(load_ink(db, page))]] for page in pages)
        if find_copies(first, second):
            copies.update(zip(ids, pages[::-1], strict=True))
    return copies
