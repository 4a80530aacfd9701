import numpy as np
import pytest

from samehand.features.vectors import Features
from samehand.features.writer_model import (
    PAGE_VARIANCE,
    POOLED_SHARE,
    TEXT_VARIANCE,
    WRITER_EMBEDDING,
)
from samehand.scoring.cohort import (
    CohortStat,
    compute_cohort_stats,
    compute_similarity,
    normalize_embeddings,
    pool_samples,
)
from samehand.scoring.score_model import load_score_model


def make_features(writer_vectors, letter_counts=None):
    vectors = np.zeros((len(writer_vectors), TEXT_VARIANCE + 1), np.float32)
    vectors[:, WRITER_EMBEDDING], vectors[:, TEXT_VARIANCE] = writer_vectors, 20
    letter_counts = np.float32(letter_counts or [200] * len(writer_vectors))
    return Features(vectors, np.full(len(writer_vectors), ""), letter_counts)


@pytest.fixture
def writer_vectors():
    """Writer embeddings that vary in 12 directions only."""
    vectors = np.zeros((410, WRITER_EMBEDDING.stop), np.float32)
    vectors[:, :12] = np.random.default_rng(0).normal(0, 0.2, (410, 12))
    return vectors


def test_pool_samples_weights_rows_by_letter_count():
    pooled = pool_samples([make_features([[1], [5]], [30, 10]), make_features([[7]], [4])])
    assert pooled.vectors[:, 0].tolist() == [2, 7]
    assert pooled.letter_counts.tolist() == [40, 4]


def test_pool_samples_measures_page_count_and_spread_beyond_text_variance():
    alike, unlike, single = [[0], [0.001]], [[0], [0.1]], [[1]]
    vectors = pool_samples([make_features(pages) for pages in (alike, unlike, single)]).vectors
    assert vectors[:, POOLED_SHARE].tolist() == [0.5, 0.5, 0]
    # 360 values that deviate by 0.05, less half of a text variance of 20 / 200.
    assert vectors[:, PAGE_VARIANCE] == pytest.approx([0, 360 * 0.05**2 - 0.05, 0], abs=1e-5)


def test_members_lower_out_of_domain_score_but_keep_script_probabilities(writer_vectors):
    cohort = normalize_embeddings(writer_vectors[110:])
    writer_vectors[:, 100] = 5
    features = make_features(writer_vectors[:10])
    alone = compute_cohort_stats(features, cohort).terms
    joined = compute_cohort_stats(
        features, cohort, normalize_embeddings(writer_vectors[10:110])
    ).terms
    assert alone[:, CohortStat.OUT_OF_DOMAIN_SCORE].all()
    assert not joined[:, CohortStat.OUT_OF_DOMAIN_SCORE].any()
    scripts = slice(CohortStat.SCRIPT_PROBABILITIES, None)
    assert np.array_equal(alone[:, scripts], joined[:, scripts])


def test_similarity_is_symmetric_and_batch_independent(writer_vectors):
    cohort, weights = normalize_embeddings(writer_vectors[10:]), load_score_model().score_weights
    embeddings = compute_cohort_stats(make_features(writer_vectors[:10]), cohort)
    scores = compute_similarity(embeddings, embeddings, weights)
    singles = [compute_cohort_stats(make_features(writer_vectors[[row]]), cohort) for row in (2, 7)]
    assert np.allclose(scores, scores.T, atol=1e-4)
    assert compute_similarity(*singles, weights)[0, 0] == pytest.approx(scores[2, 7], abs=1e-4)


def test_shared_out_of_domain_offset_does_not_raise_similarity(writer_vectors):
    cohort, weights = normalize_embeddings(writer_vectors[10:]), load_score_model().score_weights
    scores = []
    for offset in (3, 5):
        shifted = writer_vectors[:10].copy()
        shifted[:, 100] = offset
        embeddings = compute_cohort_stats(make_features(shifted), cohort)
        assert (embeddings.terms[:, CohortStat.OUT_OF_DOMAIN_SCORE] == 1).all()
        scores.append(compute_similarity(embeddings, embeddings, weights))
    assert np.abs(np.subtract(*scores)).max() < 0.1 * scores[0].std()
    assert (
        not compute_cohort_stats(make_features(writer_vectors[:10]), cohort)
        .terms[:, CohortStat.OUT_OF_DOMAIN_SCORE]
        .any()
    )


def test_atypical_embedding_is_out_of_domain_although_its_direction_is_known(writer_vectors):
    directions = normalize_embeddings(writer_vectors)
    features = make_features(directions[:1] * np.array([[0.8], [1.6]], np.float32))
    terms = compute_cohort_stats(features, directions[10:]).terms
    assert terms[:, CohortStat.OUT_OF_DOMAIN_SCORE].tolist() == [0, 1]
