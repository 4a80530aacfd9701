"""Cluster samples by writer from their likelihood ratios, for an unknown writer count."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from samehand.runtime.progress import track_progress

type ComputeLrBlock = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From two arrays of sample indices to the unbounded log10 ratios of all pairs between them."""

NEIGHBOUR_COUNT = 24
"""Nearest neighbours per sample. Only their edges can connect it to a cluster."""
MIN_THRESHOLD = 0.5
"""In log10: a merge needs some evidence, however high the prior of a target pair."""
THRESHOLD_SHIFT = -0.6
"""Ratios are calibrated across days, pens and scans, and so understate pages that share them.
Pairwise F1 on the calibration sets is level from -1.2 to -0.6, and falls above that."""
MAX_FDR, MIN_DISCOVERY_LOG10_LR, _MIN_DISCOVERY_EDGES = 0.1, 2.0, 20
"""The false discovery rate of edges. Below that ratio or count the extrapolation is unreliable."""
MAX_LINKED = 6000
"""Samples in one dense matrix of ratios: about 0.5 GiB."""
MAX_EXACT_SAMPLES = 4000
"""Up to this count, scoring all pairs is about as fast as an approximate search."""
_HNSW_INDEX, _HNSW_BUILD_BREADTH, _HNSW_SEARCH_BREADTH = "HNSW16,SQ8", 48, 48
_QUERIES_PER_BATCH = 4096
_PAIRS_PER_EDGE_BATCH = 4000
"""Balances the overhead of a call against the unused pairs of its block."""
_PAIRS_PER_BATCH = 2_000_000
_MIN_BLOCK_ROWS = 32
_MAX_ABS_LOG10_LR = 30
_EM_ITERATIONS = 30
_THRESHOLD_STEP = 0.25
"""In log10: raises the threshold until a component is within `MAX_LINKED`."""


def find_nearest_neighbours(similarities: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(rows, neighbours) sample indices, from some rows of the matrix of all similarities."""
    count = min(NEIGHBOUR_COUNT, similarities.shape[1] - 1)
    similarities[np.arange(len(rows)), rows] = -np.inf
    return np.argpartition(similarities, -count, axis=1)[:, -count:]


def find_approximate_neighbours(vectors: np.ndarray) -> np.ndarray:
    """(samples, `NEIGHBOUR_COUNT`) indices of the nearest unit `vectors`, from an HNSW graph."""
    import faiss

    index: Any = faiss.index_factory(vectors.shape[1], _HNSW_INDEX, faiss.METRIC_INNER_PRODUCT)
    index.hnsw.efConstruction, index.hnsw.efSearch = _HNSW_BUILD_BREADTH, _HNSW_SEARCH_BREADTH
    index.train(vectors)
    blocks = np.array_split(np.arange(len(vectors)), -(-len(vectors) // _QUERIES_PER_BATCH))
    thread_count = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)  # The graph depends on the order of insertion.
    try:
        for rows in track_progress(blocks, "Linking pages", len(blocks)):
            index.add(vectors[rows])
    finally:
        faiss.omp_set_num_threads(thread_count)
    neighbours = np.empty((len(vectors), NEIGHBOUR_COUNT), int)
    for rows in track_progress(blocks, "Finding neighbours", len(blocks)):
        found = index.search(vectors[rows], NEIGHBOUR_COUNT + 1)[1]
        order = np.argsort(found == rows[:, None], axis=1, kind="stable")[:, :-1]
        found = np.take_along_axis(found, order, axis=1)
        # A query with too few results is padded with -1; any other sample can stand in.
        neighbours[rows] = np.where(found < 0, (rows[:, None] + 1) % len(vectors), found)
    return neighbours


def compute_edge_log10_lrs(neighbours: np.ndarray, compute_log10_lrs: ComputeLrBlock) -> np.ndarray:
    """The ratio of each sample with each in its row of `neighbours`."""
    ratios = np.empty(neighbours.shape)
    starts = range(0, len(neighbours), round(math.sqrt(_PAIRS_PER_EDGE_BATCH / ratios.shape[1])))
    for start in track_progress(starts, "Comparing pages", len(starts)):
        rows = np.arange(start, min(start + starts.step, len(neighbours)))
        columns, indices = np.unique(neighbours[rows], return_inverse=True)
        block = compute_log10_lrs(rows, columns)
        ratios[rows] = np.take_along_axis(block, indices.reshape(len(rows), -1), axis=1)
    return ratios


def split_row_blocks(rows: np.ndarray, column_count: int) -> list[np.ndarray]:
    """Blocks of `rows` whose matrices fit in memory, but are large enough to multiply fast."""
    step = max(_MIN_BLOCK_ROWS, _PAIRS_PER_BATCH // column_count)
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def estimate_linkage_threshold(log10_lrs: np.ndarray) -> float:
    """The lower of two thresholds for the (samples, neighbours) ratios `log10_lrs`."""
    return min(_estimate_even_odds_threshold(log10_lrs), _estimate_discovery_threshold(log10_lrs))


def _estimate_discovery_threshold(log10_lrs: np.ndarray) -> float:
    """The lowest ratio above which edges outnumber those of strangers by `1 / MAX_FDR`.

    The ratios are conservative, so in a large collection no pair reaches even odds, although many
    stand far above every stranger. A typical sample's farthest neighbour is a stranger, and from
    its ratio the count of strangers falls about tenfold for each factor of 10.
    """
    edges = np.sort(log10_lrs[log10_lrs > MIN_DISCOVERY_LOG10_LR])[::-1]
    expected = log10_lrs.size * 10.0 ** (np.median(log10_lrs.min(axis=1)) - edges)
    counts = np.arange(1, len(edges) + 1)
    is_safe = (expected <= MAX_FDR * counts) & (counts >= _MIN_DISCOVERY_EDGES)
    if not is_safe.any():
        return math.inf
    # Where the expected count meets the limit, which is at most the last safe edge.
    last = np.flatnonzero(is_safe)[-1]
    margin = np.log10(expected[last] / (MAX_FDR * counts[last]))
    return max(MIN_DISCOVERY_LOG10_LR, float(edges[last] + margin))


def _estimate_even_odds_threshold(log10_lrs: np.ndarray) -> float:
    """The log10 ratio at which a pair in this collection has even posterior odds.

    The prior of a target pair is estimated by
    expectation-maximisation with add-one smoothing; pairs that are not neighbours are non-targets.
    """
    pair_count = len(log10_lrs) * (len(log10_lrs) - 1)
    ratios = 10.0 ** log10_lrs.clip(-_MAX_ABS_LOG10_LR, _MAX_ABS_LOG10_LR).astype(np.float64)
    odds = 1 / len(log10_lrs)
    for _ in range(_EM_ITERATIONS):
        target_count = (odds * ratios / (1 + odds * ratios)).sum()
        odds = (target_count + 2) / (pair_count - target_count + 2)
    return max(MIN_THRESHOLD, THRESHOLD_SHIFT - float(np.log10(odds)))


def cluster_neighbour_graph(
    neighbours: np.ndarray,
    log10_lrs: np.ndarray,
    threshold: float,
    compute_log10_lrs: ComputeLrBlock,
) -> np.ndarray:
    """A cluster label for each sample, by average linkage of the log10 ratios.

    Two clusters merge while their mean ratio exceeds `threshold`. That requires one pair above it,
    so each connected component is clustered separately.
    """
    groups = np.arange(len(neighbours))
    for components in _batch_components(_iterate_components(neighbours, log10_lrs, threshold)):
        batch, start = np.concatenate(components), 0
        ratios = np.vstack(
            [compute_log10_lrs(rows, batch) for rows in split_row_blocks(batch, len(batch))]
        )
        for members in components:
            part, start = slice(start, start + len(members)), start + len(members)
            groups[members] = members[cluster_average_linkage(ratios[part, part], threshold)]
    return groups


def apply_constraints(
    clusters: np.ndarray, settled: np.ndarray, compute_log10_lrs: ComputeLrBlock
) -> np.ndarray:
    """`clusters` under must-link and cannot-link constraints.

    Samples with one non-zero value of `settled` get its negative as their label. Any other sample
    of a cluster that has some follows those with which its mean ratio is highest.
    """
    labels = np.where(settled, -settled, clusters)
    is_open = (settled == 0) & np.isin(clusters, clusters[settled != 0])
    for cluster in np.unique(clusters[is_open]):
        members = np.flatnonzero(clusters == cluster)
        anchors = members[settled[members] != 0]
        candidates, indices = np.unique(settled[anchors], return_inverse=True)
        weights = np.eye(len(candidates))[indices] / np.bincount(indices)
        for rows in split_row_blocks(members[is_open[members]], len(anchors)):
            labels[rows] = -candidates[(compute_log10_lrs(rows, anchors) @ weights).argmax(axis=1)]
    return labels


def cluster_average_linkage(log10_lrs: np.ndarray, threshold: float) -> np.ndarray:
    """For each sample, the first index of its cluster, from the square matrix `log10_lrs`."""
    if not np.triu(log10_lrs <= threshold, 1).any():
        return np.zeros(len(log10_lrs), int)  # The usual case, which then needs no SciPy.
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    condensed = squareform(log10_lrs, checks=False)
    maximum = max(float(condensed.max()), threshold)
    labels = fcluster(linkage(maximum - condensed, "average"), maximum - threshold, "distance")
    _, first_indices, label_indices = np.unique(labels, return_index=True, return_inverse=True)
    return first_indices[label_indices]


def cluster_across_pages(log10_lrs: np.ndarray, pages: np.ndarray, threshold: float) -> np.ndarray:
    """As `cluster_average_linkage`, with a cannot-link constraint on samples of the same page.

    Where two of a page share a cluster, the one with lower affinity is clustered again with the
    other rejects. Enforcing the constraint from the start would let one segmentation error split a
    whole document.
    """
    groups = np.arange(len(pages))
    pending = groups.copy()
    while len(pending):
        ratios = log10_lrs[np.ix_(pending, pending)]
        labels = cluster_average_linkage(ratios, threshold)
        on_other_page = pages[pending] != pages[pending, None]
        affinity = (ratios * ((labels == labels[:, None]) & on_other_page)).sum(axis=1)
        order = np.argsort(-affinity, kind="stable")
        cluster_pages = np.column_stack([labels, pages[pending]])[order]
        assigned = order[np.unique(cluster_pages, axis=0, return_index=True)[1]]
        groups[pending[assigned]] = groups.max() + 1 + labels[assigned]
        pending = np.delete(pending, assigned)
    return groups


def relabel_by_first_occurrence(groups: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 0 as they first appear."""
    _, first_indices, label_indices = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_indices))[label_indices]


def _batch_components(components: Iterator[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """Small components together, within `_PAIRS_PER_EDGE_BATCH`; a large one alone."""
    batch, size = list[np.ndarray](), 0
    for members in components:
        if batch and (size + len(members)) ** 2 > _PAIRS_PER_EDGE_BATCH:
            yield batch
            batch, size = [], 0
        batch.append(members)
        size += len(members)
    if batch:
        yield batch


def _iterate_components(
    neighbours: np.ndarray, log10_lrs: np.ndarray, threshold: float
) -> Iterator[np.ndarray]:
    """Connected components of two or more samples. An oversized one loses its weakest edges."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(neighbours)
    pending = np.ones(count, bool)
    while pending.any():
        rows, columns = np.nonzero((log10_lrs > threshold) & pending[:, None] & pending[neighbours])
        edges = (np.ones(len(rows), bool), (rows, neighbours[rows, columns]))
        components = connected_components(coo_array(edges, (count, count)), directed=False)[1]
        sizes = np.bincount(components)[components]
        ready = np.flatnonzero((sizes > 1) & (sizes <= MAX_LINKED))
        ready = ready[np.argsort(components[ready], kind="stable")]
        if len(ready):
            yield from np.split(ready, np.flatnonzero(np.diff(components[ready])) + 1)
        pending = sizes > MAX_LINKED
        threshold += _THRESHOLD_STEP
