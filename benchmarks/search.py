"""Retrieval and open-set identification: each page is searched for among all the others."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.tables import Row
from samehand.calibration.search_verdict import (
    CANDIDATE,
    PROBABLY_NONE,
    UNDECIDED,
)
from samehand.evaluation.population_loading import open_population
from samehand.evaluation.samples import Sample
from samehand.methods.free_text.collection_cohort import (
    MIN_RERANKED,
    CollectionCohort,
    compute_cohort_verdict,
    normalize_scores,
    order_matches,
)
from samehand.methods.free_text.method import METHOD
from samehand.methods.free_text.scoring import embed_in_cohort
from samehand.scoring.cohort import pool_samples

TOP = 10


def measure_search(samples: Sequence[Sample], writers: Sequence[str]) -> Iterator[Row]:
    """Ranked as `search` does for its default `top`. A refused page is a miss."""
    population, page_counts = open_population(None, METHOD), Counter(writers)
    labels = np.array([w for w, s in zip(writers, samples, strict=True) if not s.refusal])
    features = [sample.features for sample in samples if not sample.refusal]
    scores = METHOD.score_pairs(features, features, population.statistics)
    ratios = population.compute_log10_lr(scores)
    embeddings = embed_in_cohort(pool_samples(features), population.statistics)
    offsets = CollectionCohort.sample(embeddings, population).compute_offsets(embeddings)
    top1_count, precision_sum = 0, 0.0
    verdicts: dict[str, Counter[str]] = {"present": Counter(), "absent": Counter()}
    for row, writer in enumerate(labels):
        order = np.argsort(-scores.values[row])[: np.isfinite(scores.values[row]).sum()]
        order = order[order != row]
        normalized, leading = normalize_scores(scores.values[row], offsets), order[:MIN_RERANKED]
        order[:MIN_RERANKED] = leading[np.argsort(-normalized[leading], kind="stable")]
        top = order[:TOP]
        order[:TOP] = top[order_matches(ratios.log10_lr[row, top], normalized[top])]
        is_target = labels[order] == writer
        ranks = np.flatnonzero(is_target) + 1
        top1_count += is_target[:1].sum()
        precision_sum += (np.arange(1, len(ranks) + 1) / ranks).sum() / (page_counts[writer] - 1)
        for counts, columns in zip(verdicts.values(), (order, order[~is_target]), strict=True):
            if len(columns):
                row_ratios = ratios.log10_lr[row, columns], ratios.unbounded[row, columns]
                pair_offsets = np.maximum(offsets[row], offsets[columns])
                counts[
                    compute_cohort_verdict(*row_ratios, np.ones(len(columns)), pair_offsets)[1]
                ] += 1
    count = len(samples)
    yield f"Search of {count:,} pages: top-1", f"{top1_count / count:.1%}", "at least 99%"
    yield "mAP", f"{precision_sum / count:.1%}", "at least 95%"
    targets = ("candidate at least 90%", "candidate at most 5%")
    for (name, counts), target in zip(verdicts.items(), targets, strict=True):
        shares = (f"{v} {counts[v] / count:.1%}" for v in (CANDIDATE, UNDECIDED, PROBABLY_NONE))
        yield f"Verdicts with the writer {name}", ", ".join(shares), target
