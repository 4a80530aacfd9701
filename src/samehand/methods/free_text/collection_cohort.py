"""A collection as its own cohort, for hands that are more alike than the population's.

Strangers of one school get high ratios. So each page is compared with a sample of the collection's
other writers, and what it scores against them beyond the calibration is subtracted from its ratios.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from samehand.calibration.search_verdict import CANDIDATE, UNDECIDED, compute_search_verdict
from samehand.methods.free_text.scoring import score_embeddings
from samehand.population.model import Population
from samehand.scoring.cohort import CohortEmbeddings
from samehand.scoring.linkage import cluster_average_linkage, split_row_blocks

MAX_COHORT_PAGES = 256
MIN_COHORT_WRITERS = 6
COHORT_LINKAGE_LOG10_LR = 1.5
"""Pages that link above this count as one writer, so that a prolific writer is no school."""
NONTARGET_QUANTILE, EXPECTED_NONTARGET_LOG10_LR = 0.9, -0.5
"""That quantile of non-target ratios is under -0.7 in each modern calibration set, and 0.8 in the
wills. At -0.5 the modern sets keep their pairwise F1, and no two testators share a group."""
MIN_RERANKED = 50
"""A search normalizes at least this many of its best scores."""
_REFUSED_LOG10_LR = -6


def _compute_unbounded_log10_lrs(
    first: CohortEmbeddings, second: CohortEmbeddings, population: Population
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """(first, second) ratios, NaN where refused, and the method's floor and ceiling for them."""
    scores = score_embeddings(first, second)
    calibrator = population.calibrator
    ratios = calibrator.compute_unbounded_log10_lr(scores.values, scores.quality_measures)
    return ratios, scores.floor, scores.ceiling


def select_cohort_rows(page_count: int) -> np.ndarray:
    return np.linspace(0, page_count - 1, min(page_count, MAX_COHORT_PAGES)).astype(int)


@dataclass(frozen=True, eq=False)
class CollectionCohort:
    """A sample of a collection's pages. `weights` is (pages, writers), and averages by writer."""

    pages: CohortEmbeddings
    weights: np.ndarray
    population: Population

    @classmethod
    def sample(cls, pages: CohortEmbeddings, population: Population) -> Self:
        """From all `pages` of a collection. With too few writers, every offset is 0."""
        count = len(pages.vectors)
        pages = pages.take(select_cohort_rows(count))
        labels = np.zeros(len(pages.vectors), int)
        if count >= MIN_COHORT_WRITERS:
            ratios = _compute_unbounded_log10_lrs(pages, pages, population)[0]
            ratios = np.nan_to_num(ratios, nan=_REFUSED_LOG10_LR)
            labels = cluster_average_linkage(ratios, COHORT_LINKAGE_LOG10_LR)
        is_member = labels[:, None] == np.unique(labels)
        return cls(pages, is_member / is_member.sum(axis=0), population)

    def compute_offsets(self, samples: CohortEmbeddings) -> np.ndarray:
        """In log10, for each sample: how far it outscores the calibration against strangers."""
        offsets = np.zeros(len(samples.vectors))
        if self.weights.shape[1] < MIN_COHORT_WRITERS:
            return offsets
        for rows in split_row_blocks(np.arange(len(offsets)), 8 * MAX_COHORT_PAGES):
            ratios = _compute_unbounded_log10_lrs(samples.take(rows), self.pages, self.population)
            by_writer = np.nan_to_num(ratios[0], nan=_REFUSED_LOG10_LR) @ self.weights
            strangers = np.sort(by_writer, axis=1)[:, :-1]  # The best may be the sample's writer.
            offsets[rows] = np.quantile(strangers, NONTARGET_QUANTILE, axis=1, method="lower")
        return np.maximum(offsets - EXPECTED_NONTARGET_LOG10_LR, 0)


def normalize_scores(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For ranking. S-norm averages both sides' offsets, and the questioned one is constant."""
    return scores - offsets / 2


def order_matches(log10_lrs: np.ndarray, normalized_scores: np.ndarray) -> np.ndarray:
    """Indices by descending ratio, with NaN last. The scores break ties at a bound."""
    return np.lexsort([-normalized_scores, -log10_lrs])


def compute_cohort_verdict(
    log10_lrs: np.ndarray, unbounded: np.ndarray, weights: np.ndarray, offsets: np.ndarray
) -> tuple[float, str]:
    """As `compute_search_verdict`, but `CANDIDATE` must also hold with `offsets` subtracted."""
    collection_log10_lr, verdict = compute_search_verdict(log10_lrs, unbounded, weights)
    # An offset applies before the bound, which may have lowered the ratio enough already.
    lowered = np.minimum(log10_lrs, unbounded - offsets), unbounded - offsets
    if verdict == CANDIDATE and compute_search_verdict(*lowered, weights)[1] != CANDIDATE:
        verdict = UNDECIDED
    return collection_log10_lr, verdict


def compute_normalized_log10_lrs(
    pages: CohortEmbeddings,
    offsets: np.ndarray,
    population: Population,
    rows: np.ndarray,
    columns: np.ndarray,
) -> np.ndarray:
    """As `compute_clustering_log10_lr` of `rows` and `columns`, less each pair's larger offset."""
    ratios, floor, ceiling = _compute_unbounded_log10_lrs(
        pages.take(rows), pages.take(columns), population
    )
    ratios = ratios - np.maximum.outer(offsets[rows], offsets[columns])
    return np.nan_to_num(np.clip(ratios, floor, ceiling))
