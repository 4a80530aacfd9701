import numpy as np
import pytest
from llreval.quick_eval import scoreslabels_2_eer_cllr_mincllr

from samehand.metrics.error_measures import (
    compute_cllr,
    compute_cllr_floor,
    compute_cllr_min,
    compute_convex_hull_eer,
    compute_eer,
)
from samehand.metrics.summary import compute_metrics
from samehand.metrics.trials import compute_writer_weights, subsample_trials


def make_log10_lrs(seed, count=600, ties=False):
    rng = np.random.default_rng(seed)
    same = rng.random(count) < 0.3
    values = rng.normal(np.where(same, 1.0, -1.2), 1.1)
    return (values.round(1) if ties else values), same


@pytest.mark.parametrize("seed", range(4))
def test_error_measures_match_llreval(seed):
    values, same = make_log10_lrs(seed, ties=seed % 2)
    eer, cllr, cllr_min = scoreslabels_2_eer_cllr_mincllr(values * np.log(10), same.astype(int))
    assert compute_convex_hull_eer(values, same) == pytest.approx(eer, abs=1e-6)
    assert compute_cllr(values, same) == pytest.approx(cllr)
    assert compute_cllr_min(values, same) == pytest.approx(cllr_min)
    assert eer - 1e-6 <= compute_eer(values, same) <= eer + 0.015


@pytest.mark.parametrize("measure", [compute_eer, compute_cllr, compute_cllr_min])
def test_integer_weights_equal_repeated_trials(measure):
    values, same = make_log10_lrs(5)
    repeat_counts = np.random.default_rng(0).integers(0, 4, len(same))
    repeated = measure(np.repeat(values, repeat_counts), np.repeat(same, repeat_counts))
    assert measure(values, same, repeat_counts.astype(float)) == pytest.approx(repeated)


def test_error_measures_match_analytic_values():
    same = np.array([0, 0, 0, 1, 0, 1, 1, 1], bool)
    assert compute_eer(np.arange(8.0), same) == 0.25
    assert compute_eer(np.zeros(8), same) == 0.5
    assert compute_eer(same * 1.0, same) == 0
    assert compute_cllr(np.zeros(8), same) == pytest.approx(1)
    assert compute_cllr_min(np.arange(8.0), same) == pytest.approx(0.25)
    assert compute_cllr_floor((-1, 2)) == pytest.approx((np.log2(1.1) + np.log2(1.01)) / 2)


def test_refusal_counts_as_error_with_neutral_lr():
    same = np.arange(20) < 10
    values = np.where(same, 9.0, -9.0)
    values[[0, 10]] = np.nan
    writers = np.arange(20) % 10
    metrics = compute_metrics(values, same, writers, np.where(same, writers, writers + 10), (-9, 9))
    assert metrics.eer == pytest.approx(0.1)
    assert metrics.cllr == pytest.approx(0.1)
    assert metrics.refused == 0.1
    assert metrics.misleading_same == 0


def test_writer_weights_are_independent_of_sample_count():
    writers = np.repeat(np.arange(4), [27, 2, 2, 3])
    first, second = np.triu_indices(len(writers), 1)
    questioned, known = writers[first], writers[second]
    same = questioned == known
    weights = compute_writer_weights(same, questioned, known)
    for writer in range(4):
        involved = (questioned == writer) | (known == writer)
        assert weights[involved & same].sum() == pytest.approx(1 / 4)
        assert weights[involved & ~same].sum() == pytest.approx(2 / 4)


def test_writer_weights_are_independent_of_dataset_size():
    questioned, known = np.array([0, 2, 2, 2, 3, 3, 4]), np.array([1, 3, 4, 5, 4, 5, 5])
    weights = compute_writer_weights(np.zeros(7, bool), questioned, known)
    assert weights[0] == pytest.approx(2 / 6)


def test_intervals_resample_writers():
    # One writer of ten has all the errors, in a hundred identical trials.
    writers = np.repeat(np.arange(10), 200)
    same = np.tile(np.arange(200) < 100, 10)
    values = np.where(same & (writers > 0), 2.0, -2.0)
    metrics = compute_metrics(
        values, same, writers, np.where(same, writers, (writers + 1) % 10), (-2, 2)
    )
    assert metrics.misleading_same == pytest.approx(0.1)
    assert metrics.intervals["misleading_same"] == pytest.approx((0, 0.3), abs=0.051)
    assert metrics.intervals["misleading_different"] == pytest.approx((0, 3 / 1000), abs=1e-5)


def test_subsample_trials_preserves_error_measures():
    values, same = make_log10_lrs(1, 60_000)
    weights = np.random.default_rng(1).random(len(same))
    rows, subsample_weights = subsample_trials(values, same, weights, 2000)
    assert len(rows) <= 4000
    for measure in (compute_eer, compute_cllr):
        expected = measure(values, same, weights)
        assert measure(values[rows], same[rows], subsample_weights) == pytest.approx(
            expected, abs=1e-3
        )
