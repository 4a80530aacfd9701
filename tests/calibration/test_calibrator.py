import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from samehand.calibration.calibrator import fit_calibrator
from samehand.calibration.logistic import fit_calibration
from samehand.calibration.verbal_scale import UNRELATED
from samehand.errors import Refusal
from samehand.metrics.trials import ScoredTrials
from samehand.population.model import Population
from samehand.scoring.scores import Scores


def make_gaussian_trials(count, writers=40, separations=(1, 4), seed=0):
    """Scores ±d/2 with unit noise, where d is the quality measure: the true ln LR is d × score."""
    rng = np.random.default_rng(seed)
    same = np.arange(count) % 3 == 0
    separation = rng.uniform(*separations, count)
    questioned = rng.integers(writers, size=count)
    known = np.where(same, questioned, (questioned + rng.integers(1, writers, count)) % writers)
    scores = rng.normal(np.where(same, 0.5, -0.5) * separation)
    return ScoredTrials(
        scores, separation[:, None], same, questioned, known, np.arange(count), separation
    )


def fit_trials(trials, **options):
    return fit_calibration(trials.scores, trials.quality_measures, trials.same, **options)


def compute_log10_lr(calibration, score, quality_measure):
    return float(calibration.compute_log10_lr(np.array(score), np.array([quality_measure])))


def test_fit_calibration_recovers_true_lr_per_quality_measure():
    calibration = fit_trials(make_gaussian_trials(30_000))
    for score, separation in [(1, 1), (1, 4), (-2, 2.5), (0, 3)]:
        expected = score * separation / np.log(10)
        assert compute_log10_lr(calibration, score, separation) == pytest.approx(expected, abs=0.08)


def test_fit_calibration_without_ridge_matches_logistic_regression():
    trials = make_gaussian_trials(900)
    no_measures = np.zeros((900, 0))
    calibration = fit_calibration(trials.scores, no_measures, trials.same, effective_size=1e9)
    scores = trials.scores[:, None]
    oracle = LogisticRegression(alpha=1e-9, class_weight="balanced", tol=1e-9).fit(
        scores, trials.same
    )
    expected = oracle.decision_function(scores) / np.log(10)
    assert calibration.compute_log10_lr(trials.scores, no_measures) == pytest.approx(
        expected, abs=1e-4
    )


def test_calibration_clamps_quality_measures_to_training_range():
    calibration = fit_trials(make_gaussian_trials(3000))
    assert compute_log10_lr(calibration, 1, 400) == pytest.approx(
        compute_log10_lr(calibration, 1, 4), abs=0.01
    )


def test_calibration_with_negative_slope_returns_neutral_lr():
    trials = make_gaussian_trials(3000, separations=(-3, 3))
    calibration = fit_trials(trials)
    assert compute_log10_lr(calibration, -3, -2) == compute_log10_lr(calibration, 3, -2) == 0
    assert np.isnan(compute_log10_lr(calibration, np.nan, -2))


def test_prior_preserves_dependence_on_unobserved_quality_range():
    prior = fit_trials(make_gaussian_trials(20_000))
    trials = make_gaussian_trials(3000, separations=(3.9, 4), seed=1)
    shifted = fit_calibration(trials.scores + 1, trials.quality_measures, trials.same, prior=prior)
    assert compute_log10_lr(shifted, 2, 4) == pytest.approx(4 / np.log(10), abs=0.2)
    low_quality_slope = compute_log10_lr(shifted, 1, 1) - compute_log10_lr(shifted, 0, 1)
    assert low_quality_slope == pytest.approx(1 / np.log(10), abs=0.12)


def test_duplicated_trials_do_not_widen_bounds():
    trials = make_gaussian_trials(300, separations=(9, 10))
    original = fit_calibrator(trials, resamples=0)
    duplicated = fit_calibrator(ScoredTrials.concatenate([trials] * 10), resamples=0)
    assert duplicated.bounds == original.bounds
    assert original.bounds == pytest.approx((-2, np.log10(200)), abs=0.03)
    population = Population("toy", "1", {}, {UNRELATED: original}, writers=0, documents=0)
    extremes = population.compute_log10_lr(Scores(np.array([-50, 50]), np.full((2, 1), 9)))
    assert extremes.log10_lr.tolist() == list(original.bounds)


def test_interval_contains_lr_and_narrows_with_writer_count():
    widths = []
    for writers in (12, 200):
        calibrator = fit_calibrator(make_gaussian_trials(writers * 20, writers), resamples=40)
        low, high = calibrator.compute_interval(0.5, np.array([2.0]))
        assert low < calibrator.compute_unbounded_log10_lr(np.array(0.5), np.array([2.0])) < high
        widths.append(high - low)
    assert widths[1] < widths[0] / 2


def test_validation_threshold_attains_false_accept_rate():
    calibrator = fit_calibrator(make_gaussian_trials(30_000), resamples=0)
    test_trials = make_gaussian_trials(30_000, seed=9)
    nontarget_log10_lrs = calibrator.compute_unbounded_log10_lr(
        test_trials.scores, test_trials.quality_measures
    )[~test_trials.same]
    threshold = calibrator.validation.compute_threshold(0.02)
    assert np.mean(nontarget_log10_lrs > threshold) == pytest.approx(0.02, abs=0.004)
    assert calibrator.validation.compute_misleading_rate(threshold) == pytest.approx(
        0.02, abs=0.001
    )


def test_fit_calibrator_refuses_single_class():
    trials = make_gaussian_trials(30)
    with pytest.raises(Refusal) as caught:
        fit_calibrator(trials.take(~trials.same))
    assert caught.value.code == "calibration.single_class"
