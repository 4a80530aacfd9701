"""`search`: rank a collection's pages, and its labelled writers, against questioned writing."""

import logging
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from samehand.calibration.search_verdict import (
    compute_search_penalty,
    is_any_lr_capped,
)
from samehand.collection.cohort_cache import CollectionEmbeddings, load_cohort_stats
from samehand.collection.database import Collection, DamagedCollectionError, open_collection
from samehand.collection.pages import (
    StoredPage,
    count_writers,
    get_pages_by_id,
    get_pages_by_writer,
    load_features,
    load_ink,
)
from samehand.collection.passages import PassageScorer
from samehand.collection.renewal import open_renewed_collection
from samehand.collection.search_result import Match, SearchResult
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.duplicates.detection import find_copies
from samehand.duplicates.fingerprint import compute_fingerprint
from samehand.errors import Refusal, UsageError
from samehand.evaluation.leave_out import UNSCORED, LeaveOutScorer
from samehand.evaluation.population_loading import PopulationInput, open_population
from samehand.evaluation.samples import Sample, prepare_sample
from samehand.io.selection import SampleInput, coerce_single_source
from samehand.io.source import Source
from samehand.methods.free_text.collection_cohort import (
    MIN_RERANKED,
    compute_cohort_verdict,
    normalize_scores,
    order_matches,
)
from samehand.methods.free_text.method import METHOD
from samehand.methods.free_text.scoring import embed_in_cohort, score_evidence
from samehand.methods.free_text.single_writer import check_page_consistency
from samehand.population.model import DECIMALS, Population, compute_content_hashes
from samehand.scoring.cohort import CohortEmbeddings, pool_samples

logger = logging.getLogger(__name__)

SHORTLIST = 1000
"""The number of top-scoring pages that get an LR; a subsample represents the others."""
MAX_POOLED = 100
"""The page limit per writer. More pages would not change the LR."""
COPY_LOG10_LR = 1.0
"""A copy has the same writer, so after rank 0 only pages above this get the copy test."""
MIN_WARNING_OFFSET = 0.5
"""In log10: a best match with this cohort offset gets a warning."""
# Pages fetched per requested match, to allow for copies and writers with many pages.
_LOOKUPS_PER_MATCH = 30


@dataclass(frozen=True, eq=False)
class _Ranking:
    """Scored pages in rank order. Each represents `weights` pages of the collection.

    Attributes:
        page_offsets: the cohort offsets of the leading pages, by id.
    """

    ids: np.ndarray
    log10_lrs: np.ndarray
    unbounded: np.ndarray
    weights: np.ndarray
    refusal: Diagnostic | None
    questioned_offset: float
    page_offsets: Mapping[int, float]

    def get_pair_offset(self, page_id: int) -> float:
        return max(self.questioned_offset, self.page_offsets.get(page_id, 0.0))


def search(
    collection: Collection,
    questioned: SampleInput,
    *,
    top: int = 10,
    population: PopulationInput = None,
) -> SearchResult:
    """The `top` best-scoring pages, each with the LR that `verify` gives, and the best writers.

    A file or a directory is one questioned sample, as in `verify`. A refusal is a result.
    """
    if top < 1:
        raise UsageError("collection.invalid_top")
    source = coerce_single_source(questioned, "questioned image")
    resolved_population = open_population(population, METHOD)
    with open_collection(collection):  # Report an invalid collection before reading the sample.
        sample = prepare_sample(source, METHOD, resolved_population)
    return search_sample(collection, sample, top, resolved_population)


def search_sample(
    collection: Collection, sample: Sample, top: int, population: Population
) -> SearchResult:
    """Like `search`, for a prepared `sample`."""
    leave_out_scorer = LeaveOutScorer(METHOD, population)
    warnings = (*sample.warnings, *leave_out_scorer.check_independence([sample]), *population.notes)
    result = SearchResult(collection, sample, population, reason=sample.refusal, warnings=warnings)
    if result.reason:
        return result
    with open_renewed_collection(collection, population) as db:
        collection_embeddings = load_cohort_stats(db, population)
        if not len(collection_embeddings.ids):
            reason = Diagnostic("collection.empty", name=collection)
            return replace(result, reason=reason)
        logger.debug("Ranking %d pages", len(collection_embeddings.ids))
        scorer = PassageScorer(db, sample, population)
        ranking = _rank_pages(sample, collection_embeddings, top, scorer)
        return _build_result(db, result, ranking, len(collection_embeddings.ids), top, scorer)


def _rank_pages(
    sample: Sample, collection_embeddings: CollectionEmbeddings, top: int, scorer: PassageScorer
) -> _Ranking:
    population, shortlist_size = scorer.population, max(SHORTLIST, 2 * top)
    embeddings = embed_in_cohort(pool_samples([sample.features]), population.statistics)
    rows, weights = _select_shortlist(embeddings, collection_embeddings, shortlist_size)
    scores = score_evidence(embeddings, collection_embeddings.take(rows))
    scores = scorer.rescore_ranking(scores, collection_embeddings.ids[rows], top)
    ratios = population.compute_log10_lr(scores)
    order = np.argsort(-scores.values[0], kind="stable")[: np.isfinite(scores.values).sum()]
    leading, cohort = order[: max(MIN_RERANKED, 2 * top)], collection_embeddings.cohort
    offsets = cohort.compute_offsets(collection_embeddings.take(rows[leading]))
    page_ids = collection_embeddings.ids[rows[leading]].tolist()
    normalized = normalize_scores(scores.values[0, leading], offsets)
    order[: len(leading)] = leading[np.argsort(-normalized, kind="stable")]
    columns = (collection_embeddings.ids[rows], ratios.log10_lr[0], ratios.unbounded[0], weights)
    ids, log10_lrs, unbounded, weights = (column[order] for column in columns)
    return _Ranking(
        ids,
        log10_lrs,
        unbounded,
        weights,
        next(iter(scores.reasons.values()), None),
        float(cohort.compute_offsets(embeddings)[0]),
        dict(zip(page_ids, offsets.tolist(), strict=True)),
    )


def _select_shortlist(
    questioned: CohortEmbeddings, pages: CollectionEmbeddings, shortlist_size: int
) -> tuple[np.ndarray, np.ndarray]:
    page_count = len(pages.ids)
    if page_count <= 2 * shortlist_size:
        return np.arange(page_count), np.ones(page_count)
    scores = pages.compute_scores(questioned)
    top_rows = np.sort(np.argpartition(scores, -shortlist_size)[-shortlist_size:])
    sampled_rows = np.setdiff1d(
        np.linspace(0, page_count - 1, 2 * shortlist_size).astype(int), top_rows
    )
    weights = np.r_[
        np.ones(shortlist_size),
        np.full(len(sampled_rows), (page_count - shortlist_size) / len(sampled_rows)),
    ]
    return np.r_[top_rows, sampled_rows], weights


def _build_result(
    db: sqlite3.Connection,
    result: SearchResult,
    ranking: _Ranking,
    page_count: int,
    top: int,
    leave_out_scorer: PassageScorer,
) -> SearchResult:
    shortlist = get_pages_by_id(db, ranking.ids[: _LOOKUPS_PER_MATCH * top])
    if len(shortlist) != len(ranking.ids[: _LOOKUPS_PER_MATCH * top]):
        raise DamagedCollectionError
    copies = _find_questioned_copies(
        db, result.questioned, shortlist, ranking.log10_lrs, top, leave_out_scorer
    )
    is_candidate = ~np.isin(ranking.ids, [page.id for page in copies])
    warnings = [Diagnostic("collection.questioned_copy", name=page.name) for page in copies]
    warnings += leave_out_scorer.get_notes(shortlist[: top + len(copies)])
    result = replace(result, copies=tuple(copies), warnings=(*result.warnings, *warnings))
    shortlist = [page for page in shortlist if page not in copies]
    searched_count = round(ranking.weights[is_candidate].sum())
    matches = _score_candidates(
        db,
        result.questioned,
        [[page] for page in shortlist[:top]],
        searched_count,
        leave_out_scorer,
        ranking,
    )
    if not matches or matches[0].reason:
        only_copies = Diagnostic("collection.only_copies")
        return replace(
            result, reason=matches[0].reason if matches else ranking.refusal or only_copies
        )
    if ranking.refusal:
        unsearched = Diagnostic(
            "collection.pages_not_searched",
            page_count=page_count - len(copies) - searched_count,
            cause=ranking.refusal,
        )
        result = replace(result, warnings=(*result.warnings, unsearched))

    ratios = ranking.log10_lrs[is_candidate], ranking.unbounded[is_candidate]
    offsets = np.array([ranking.get_pair_offset(each) for each in ranking.ids.tolist()])
    collection_log10_lr, verdict = compute_cohort_verdict(
        *ratios, ranking.weights[is_candidate], offsets[is_candidate]
    )
    best = matches[0]
    if best.log10_cohort_offset >= MIN_WARNING_OFFSET and (best.log10_lr or 0) > 0:
        alike = Diagnostic("collection.alike_hands", factor=round(10**best.log10_cohort_offset))
        result = replace(result, warnings=(*result.warnings, alike))
    writer_count = count_writers(db) if any(page.writer for page in shortlist) else 0
    writers = _rank_writers(db, result, shortlist, top, writer_count, leave_out_scorer, ranking)
    return replace(
        result,
        matches=tuple(match for match in matches if not match.reason),
        writers=tuple(writers),
        searched=searched_count,
        searched_writers=writer_count,
        collection_log10_lr=round(collection_log10_lr, DECIMALS),
        verdict=verdict,
        held_down=is_any_lr_capped(*ratios),
    )


def _find_questioned_copies(
    db: sqlite3.Connection,
    questioned: Sample,
    pages: Sequence[StoredPage],
    log10_lrs: np.ndarray,
    top: int,
    scorer: PassageScorer,
) -> list[StoredPage]:
    """The copies of `questioned` among the pages that would be returned."""
    copies: list[StoredPage] = []
    for rank, (page, log10_lr) in enumerate(zip(pages, log10_lrs, strict=False)):
        if rank >= top + len(copies):
            break
        if (rank == 0 or log10_lr > COPY_LOG10_LR) and not scorer.get_pair([page]):
            fingerprint = compute_fingerprint(load_ink(db, page))
            if find_copies([questioned.copy_fingerprints], [[fingerprint]]):
                copies.append(page)
    return copies


def _rank_writers(
    db: sqlite3.Connection,
    result: SearchResult,
    shortlist: Sequence[StoredPage],
    top: int,
    searched_count: int,
    leave_out_scorer: PassageScorer,
    ranking: _Ranking,
) -> list[Match]:
    """The writers of the best-scoring pages, re-ranked with each writer's pages pooled."""
    best_pages: dict[tuple[str, str | None], StoredPage] = {}
    for page in shortlist:
        if page.writer and len(best_pages) < 2 * top:
            best_pages.setdefault((page.writer, page.manifest), page)
    samples = []
    for label, best_page in best_pages.items():
        other_pages = [
            page
            for page in get_pages_by_writer(db, *label)
            if page != best_page and page not in result.copies
        ]
        samples.append([best_page, *other_pages[: MAX_POOLED - 1]])
    return _score_candidates(
        db, result.questioned, samples, searched_count, leave_out_scorer, ranking
    )[:top]


def _score_candidates(
    db: sqlite3.Connection,
    questioned: Sample,
    candidates: Sequence[Sequence[StoredPage]],
    searched_count: int,
    leave_out_scorer: PassageScorer,
    ranking: _Ranking,
) -> list[Match]:
    """Score each candidate's pages as one known sample, and sort by descending ratio."""
    if not candidates:
        return []
    known = [_load_known_sample(db, pages, leave_out_scorer.population) for pages in candidates]
    scores = leave_out_scorer.score_pairs([questioned], known)
    scores = leave_out_scorer.rescore_candidates(scores, candidates)
    log10_lrs = leave_out_scorer.population.compute_log10_lr(scores).log10_lr[0]
    values = scores.values[0].astype(np.float64).round(DECIMALS)
    penalty = round(compute_search_penalty(searched_count), DECIMALS)
    matches = []
    offsets = np.array([ranking.page_offsets.get(pages[0].id, 0.0) for pages in candidates])
    is_refused = [sample.refusal is not None for sample in known]
    order = order_matches(
        np.where(is_refused, np.nan, log10_lrs), normalize_scores(values, offsets)
    )
    for index in order.tolist():
        pages = candidates[index]
        match = Match(pages[0], float(values[index]), float(log10_lrs[index]), penalty, len(pages))
        offset = round(ranking.get_pair_offset(pages[0].id), DECIMALS)
        match = replace(match, log10_cohort_offset=offset)
        reason = scores.reasons.get((0, index), UNSCORED) if np.isnan(values[index]) else None
        if reason := reason or known[index].refusal:
            match = replace(match, score=None, log10_lr=None, reason=reason)
        matches.append(match)
    return matches


def _load_known_sample(
    db: sqlite3.Connection, pages: Sequence[StoredPage], population: Population
) -> Sample:
    features = load_features(db, [page.id for page in pages])
    sample = Sample(Source(pages[0].path), features=features)
    if population.source_inks is not None:  # A user's population may contain these scans.
        content_hashes = [compute_content_hashes(load_ink(db, page)) for page in pages]
        sample = replace(sample, content_hashes=np.array(content_hashes, np.uint64))
    try:
        check_page_consistency(features, [page.name for page in pages])
    except Refusal:
        reason = Diagnostic("collection.inconsistent_label")
        return replace(sample, refusal=reason)
    return sample
