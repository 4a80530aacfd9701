"""Synthetic embeddings: strangers share a direction, as the pupils of one school do."""

import shutil

import numpy as np
import pytest

import samehand
from benchmarks.collections import compute_pairwise_f1
from benchmarks.collections_speed import fill_collection
from samehand.collection import grouping
from samehand.collection.database import open_collection
from samehand.collection.pages import load_features
from samehand.features.writer_model import WRITER_EMBEDDING
from samehand.methods.free_text import collection_cohort
from samehand.methods.free_text.line_clustering import compute_log10_lr_matrix
from samehand.methods.free_text.scoring import load_reference_population

WRITERS = np.arange(80) // 4


@pytest.fixture(scope="module")
def school(shared_collection, tmp_path_factory, sql):
    """20 writers of 4 pages, each partly like `known-1`, whose own writer is absent."""
    path = shutil.copy(shared_collection, tmp_path_factory.mktemp("school"))
    real_pages = samehand.list_pages(path)
    fill_collection(path, len(real_pages) + len(WRITERS))
    ids = [page.id for page in samehand.list_pages(path)[len(real_pages) :]]
    with open_collection(path) as db:
        common = load_features(db, [real_pages[0].id]).vectors[0, WRITER_EMBEDDING]
        features = load_features(db, ids).take(np.arange(len(ids)))
    # Move all towards one hand until the median stranger has a ratio of 6.
    for _ in range(100):
        embeddings = features.vectors[:, WRITER_EMBEDDING]
        embeddings += 0.03 * (common - embeddings)
        if np.median(compute_log10_lr_matrix(features, load_reference_population())) > 0.8:
            break
    for page_id, vector in zip(ids, features.vectors, strict=True):
        sql(path, "UPDATE vectors SET vector = ? WHERE page = ?", vector.tobytes(), page_id)
    samehand.remove_pages(path, [page.path for page in real_pages])
    return path


def test_group_separates_alike_writers(school, monkeypatch):
    f1 = compute_pairwise_f1(samehand.group(school).groups, WRITERS)
    monkeypatch.setattr(collection_cohort, "EXPECTED_NONTARGET_LOG10_LR", np.inf)
    assert f1 > compute_pairwise_f1(samehand.group(school).groups, WRITERS) + 0.3


def test_search_warns_of_alike_writers_and_ranks_by_ratio(school, example):
    result = samehand.search(school, example / "known-2.png", top=12)
    log10_lrs = [match.log10_lr for match in result.matches]
    assert log10_lrs == sorted(log10_lrs, reverse=True) and len(set(log10_lrs)) > 1
    assert result.matches[0].log10_lr > 0 and result.verdict != "candidate"
    assert "collection.alike_hands" in [warning.code for warning in result.warnings]


def test_approximate_grouping_equals_exact_grouping(collection, monkeypatch):
    fill_collection(collection, 203)
    expected = samehand.group(collection).groups
    monkeypatch.setattr(grouping, "MAX_EXACT_SAMPLES", 100)
    assert compute_pairwise_f1(samehand.group(collection).groups, expected) > 0.98
    assert 40 < expected.max() < 100


def test_damaged_or_emptied_block_is_recomputed(collection, sql):
    expected = samehand.group(collection).to_dict()
    for change in ("vectors = zeroblob(length(vectors))", "population = NULL, ids = NULL"):
        sql(collection, f"UPDATE placements SET {change}")
        assert samehand.group(collection).to_dict() == expected
