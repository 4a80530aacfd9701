import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering

from samehand.scoring import linkage
from samehand.scoring.linkage import (
    MIN_THRESHOLD,
    THRESHOLD_SHIFT,
    apply_constraints,
    cluster_across_pages,
    cluster_neighbour_graph,
    compute_edge_log10_lrs,
    estimate_linkage_threshold,
    find_approximate_neighbours,
    find_nearest_neighbours,
    relabel_by_first_occurrence,
)


def make_lr_matrix(writers, seed=0):
    rng = np.random.default_rng(seed)
    noise = rng.normal(0, 1, (len(writers),) * 2)
    return np.where(writers == writers[:, None], 4.0, -2.0) + noise + noise.T


def cluster_matrix(ratios, threshold):
    neighbours = find_nearest_neighbours(ratios.copy(), np.arange(len(ratios)))
    neighbour_ratios = np.take_along_axis(ratios, neighbours, 1)
    return cluster_neighbour_graph(
        neighbours, neighbour_ratios, threshold, lambda a, b: ratios[np.ix_(a, b)]
    )


@pytest.mark.parametrize("seed", range(4))
def test_cluster_neighbour_graph_matches_scikit_learn(seed):
    writers = np.random.default_rng(seed).zipf(1.4, 200) % 50
    ratios = make_lr_matrix(writers, seed)
    oracle = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=20 - 2
    ).fit_predict(20 - ratios)
    assert (
        relabel_by_first_occurrence(cluster_matrix(ratios, 2))
        == relabel_by_first_occurrence(oracle)
    ).all()


def test_oversized_component_splits_at_weakest_edges(monkeypatch):
    writers = np.repeat(np.arange(6), 10)
    ratios = np.where(writers == writers[:, None], 5.0, -3.0)
    for row in range(9, 59, 10):
        ratios[row, row + 1] = ratios[row + 1, row] = 2
    ratios += np.add.outer(*[np.linspace(0, 0.01, 60)] * 2)
    monkeypatch.setattr(linkage, "MAX_LINKED", 25)
    assert relabel_by_first_occurrence(cluster_matrix(ratios, 1)).tolist() == writers.tolist()


def test_approximate_neighbours_find_each_writers_other_page():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(300, 64)).repeat(2, axis=0) + 0.5 * rng.normal(size=(600, 64))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    neighbours, rows = find_approximate_neighbours(vectors), np.arange(600)
    assert (neighbours[:, 0] == rows ^ 1).mean() > 0.99 and (neighbours != rows[:, None]).all()
    assert np.array_equal(neighbours, find_approximate_neighbours(vectors))
    ratios = compute_edge_log10_lrs(neighbours, lambda a, b: 1000 * a[:, None] + b)
    assert np.array_equal(ratios, 1000 * rows[:, None] + neighbours)


def test_constraints_split_cluster_and_assign_open_samples_to_nearest_side():
    ratios = make_lr_matrix(np.array([0, 0, 1, 1, 2, 3]))
    clusters, settled = np.array([0, 0, 0, 0, 4, 5]), np.array([7, 0, 0, 9, 7, 0])
    labels = apply_constraints(clusters, settled, lambda a, b: ratios[np.ix_(a, b)])
    assert labels.tolist() == [-7, -7, -9, -9, -7, 5]


def test_linkage_threshold_rises_as_target_prior_falls():
    def estimate_threshold(page_count, target_count):
        ratios = np.full((page_count, 9), -9.0)
        ratios[:, :target_count] = 9
        return linkage._estimate_even_odds_threshold(ratios)

    assert estimate_threshold(1001, 1) == pytest.approx(3 + THRESHOLD_SHIFT, abs=0.01)
    assert estimate_threshold(1001, 0) > 4.4
    assert estimate_threshold(10, 9) == MIN_THRESHOLD


def test_large_collection_keeps_clear_pairs_and_links_no_strangers():
    # The 24 highest of 100,000 strangers' ratios, with an exponential tail.
    ranks = np.random.default_rng(0).exponential(size=(100_000, 24)).cumsum(axis=1)
    ratios = 1 - 0.85 * np.log10(ranks)
    assert (ratios > estimate_linkage_threshold(ratios)).sum() == 0
    ratios[:, 0] = 3.5
    assert 2 <= estimate_linkage_threshold(ratios) < 3.5


def test_cluster_across_pages_separates_same_page_samples_only():
    pages = np.array([0, 1, 2, 2, 3, 4, 4])
    ratios = np.full((7, 7), 3.0)
    ratios[[3, 6], :] = ratios[:, [3, 6]] = 1
    ratios[3, 4] = ratios[4, 3] = 3.5
    labels = relabel_by_first_occurrence(cluster_across_pages(ratios, pages, 0))
    assert labels.tolist() == [0, 0, 0, 1, 0, 0, 1]
