"""The papers' methods on synthetic vectors, where the truth about each writer is known."""

import json
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from samehand.errors import Refusal, UsageError
from samehand.evaluation.decision_study import study_decisions
from samehand.features.vectors import Features, LabelledFeatures
from samehand.methods.decision_fusion.batches import compute_vote_batches
from samehand.methods.decision_fusion.method import METHOD as FUSION
from samehand.methods.negative_samples.method import BASELINE
from samehand.methods.negative_samples.method import METHOD as NEGATIVES
from samehand.methods.units.draws import draw_trials
from samehand.methods.units.pairing import check_unpaired_units
from samehand.metrics.error_measures import compute_eer
from samehand.plain_text.decisions import format_decision
from samehand.plain_text.metrics import format_decision_rates

parametrize_methods = pytest.mark.parametrize(
    "method", [NEGATIVES, BASELINE, FUSION], ids=lambda method: method.name
)


def make_dataset(writers, seed, units="abcde", documents=7, difference=0.7):
    """Half of a writer's habit runs through all units, which correlates them."""
    rng = np.random.default_rng(seed)
    shape = writers, documents, len(units), 12
    writer_offsets = rng.normal(size=(writers, 1, 1, 12)) + rng.normal(
        size=(writers, 1, *shape[2:])
    )
    vectors = (difference * writer_offsets / np.sqrt(2) + rng.normal(size=shape)).reshape(-1, 12)
    labels = product([f"{seed}-{n}" for n in range(writers)], map(str, range(documents)), units)
    names, pages, unit_labels = map(np.array, zip(*labels, strict=True))
    features = Features(
        vectors.astype(np.float32), unit_labels, np.ones(len(unit_labels), np.float32)
    )
    return LabelledFeatures(features, names, pages, np.zeros(len(unit_labels), bool))


POPULATION, TEST_DATASET = make_dataset(45, seed=0), make_dataset(30, seed=1)
(DRAW,) = draw_trials(TEST_DATASET, references=5, repeats=1)


@cache
def fit_statistics(method):
    return method.fit_statistics(POPULATION)


def select_units(sample, units):
    return sample.take(np.isin(sample.units, list(units)))


def measure_eer(method, units, references):
    draws = list(draw_trials(TEST_DATASET, references=references, units=units, repeats=4))
    values = [
        method.score_pairs(d.questioned, d.known, fit_statistics(method)).values for d in draws
    ]
    return compute_eer(np.ravel(values), np.ravel([draw.same for draw in draws]))


@parametrize_methods
def test_eer_decreases_with_unit_and_reference_counts(method):
    assert (
        measure_eer(method, 5, 5)
        < 0.6 * measure_eer(method, 1, 5)
        < 0.6 * measure_eer(method, 1, 1)
    )


def test_negative_samples_outperform_plain_distance():
    assert measure_eer(NEGATIVES, 5, 1) < measure_eer(BASELINE, 5, 1)


@parametrize_methods
def test_score_is_batch_independent(method):
    questioned = [DRAW.questioned[0], select_units(DRAW.questioned[3], "ab"), DRAW.known[4]]
    known = [DRAW.known[0], select_units(DRAW.known[1], "bcd"), DRAW.questioned[9]]
    batch = method.score_pairs(questioned, known, fit_statistics(method))
    for row, column in np.ndindex(3, 3):
        single = method.score_pairs([questioned[row]], [known[column]], fit_statistics(method))
        assert single.values.item() == pytest.approx(batch.values[row, column])
    assert np.exp(batch.quality_measures[..., 0]).round().tolist() == [
        [5, 3, 5],
        [2, 1, 2],
        [5, 3, 5],
    ]
    assert np.exp(batch.quality_measures[0, :, 1]) == pytest.approx([5, 5, 1])


@parametrize_methods
def test_score_is_invariant_to_unit_order_and_repetition(method):
    sample = DRAW.questioned[0]
    samples = [
        sample,
        Features.concatenate([sample.take(slice(None, None, -1)), select_units(sample, "a")]),
    ]
    scores = method.score_pairs(samples, DRAW.known, fit_statistics(method))
    assert scores.values[1] == pytest.approx(scores.values[0])
    assert (scores.quality_measures[1] == scores.quality_measures[0]).all()


@parametrize_methods
def test_pair_without_shared_unit_is_refused(method):
    sides = select_units(DRAW.questioned[0], "ab"), select_units(DRAW.known[0], "cd")
    scores = method.score_pairs([sides[0]], [sides[1]], fit_statistics(method))
    assert np.isnan(scores.values).all()
    assert list(scores.reasons) == [(0, 0)]
    assert scores.reasons[0, 0].code == "sample.no_shared_unit"
    (warning,) = check_unpaired_units(*sides)
    assert (warning.code, warning.parameters) == ("sample.unpaired_units", {"units": ["a", "b"]})


def test_check_unpaired_units_truncates_long_list():
    sample = make_dataset(1, 2, units="abcdefghijklmno", documents=1).features
    (warning,) = check_unpaired_units(sample, select_units(sample, "a"))
    assert warning.endswith("l, m and 2 more.")


@parametrize_methods
def test_uncovered_units_warn_or_refuse_with_calibrate_remedy(method):
    uncovered = make_dataset(1, 2, units="az", documents=1).features
    (warning,) = method.check_sample([], uncovered, fit_statistics(method))
    assert (warning.code, warning.parameters["units"]) == ("sample.uncovered_units", ["z"])
    with pytest.raises(Refusal, match=f"`calibrate` with the method `{method.name}`") as caught:
        method.check_sample([], select_units(uncovered, "z"), fit_statistics(method))
    assert caught.value.code == "sample.no_covered_unit"


@parametrize_methods
def test_fit_statistics_requires_minimum_writer_count(method):
    fitted = method.fit_statistics(make_dataset(4, 3, documents=2))
    assert np.isfinite(method.score_pairs(DRAW.questioned, DRAW.known, fitted).values).all()
    for too_small in (make_dataset(3, 3), make_dataset(20, 3, documents=1)):
        with pytest.raises(Refusal) as caught:
            method.fit_statistics(too_small)
        assert caught.value.code == "calibration.too_few_unit_writers"


@parametrize_methods
def test_fit_statistics_supports_units_with_disjoint_writers(method):
    mixed = POPULATION.take(
        (POPULATION.features.units < "c") == (np.strings.str_len(POPULATION.writers) == 3)
    )
    scores = method.score_pairs(DRAW.questioned, DRAW.known, method.fit_statistics(mixed))
    assert compute_eer(scores.values.ravel(), DRAW.same.ravel()) < 0.25


def shift_vectors(sample, shift):
    return replace(sample, vectors=sample.vectors + shift)


@parametrize_methods
def test_out_of_domain_sample_is_refused(method):
    for sample in DRAW.questioned:
        assert method.check_sample([], sample, fit_statistics(method)) == []
    with pytest.raises(Refusal) as caught:
        method.check_sample([], shift_vectors(DRAW.questioned[0], 3), fit_statistics(method))
    assert caught.value.code == "sample.units_out_of_domain"


@parametrize_methods
def test_atypical_pair_gets_lr_ceiling(method):
    sides = DRAW.questioned[0], DRAW.known[5]
    questioned, known = ([side, shift_vectors(side, 2)] for side in sides)
    ceiling = method.score_pairs(questioned, known, fit_statistics(method)).ceiling
    assert ceiling.tolist() == [[np.inf, np.inf], [np.inf, 1]]


def test_atypical_pair_is_inconclusive():
    sides = shift_vectors(DRAW.questioned[0], 2), shift_vectors(DRAW.known[5], 2)
    decision = FUSION.decide_pair(*sides, fit_statistics(FUSION), 0.05)
    assert decision.statistic > decision.threshold
    assert decision.verdict == "inconclusive"
    assert "both sides are unusual" in "\n".join(format_decision(decision))


def test_sum_rule_equals_mean_over_characters():
    samples = [DRAW.questioned[0], *(select_units(DRAW.questioned[0], unit) for unit in "abcde")]
    values = NEGATIVES.score_pairs(samples, DRAW.known, fit_statistics(NEGATIVES)).values
    assert values[0] == pytest.approx(values[1:].mean(axis=0))
    assert fit_statistics(NEGATIVES)["centre_counts"].tolist() == [40] * 5


def decide_sample(sample, rate):
    return FUSION.decide_pair(sample, DRAW.known[0], fit_statistics(FUSION), rate)


def test_tie_is_always_inconclusive_and_reports_constant():
    sample = next(
        s for s in DRAW.questioned if sum(w.agrees for w in decide_sample(s, 1).words) == 3
    )
    result = decide_sample(sample, 0.01)
    index = [point.threshold for point in result.operating_curve].index(
        pytest.approx(result.statistic)
    )
    before, after = (result.operating_curve[step].false_accept for step in (index - 1, index))
    ties = [decide_sample(sample, before + 0.7 * (after - before)) for _ in range(5)]
    assert {tie.verdict for tie in ties} == {"inconclusive"}
    assert (ties[0].threshold, ties[0].constant) == pytest.approx((result.statistic, 0.7))
    assert "with chance 0.7" in "\n".join(format_decision(ties[0]))
    assert decide_sample(sample, after * 1.001).verdict == "accept"
    assert decide_sample(sample, before * 0.999).verdict == "reject"


def test_decision_contains_full_curve_and_matches_score():
    decision = json.loads(
        json.dumps(decide_sample(DRAW.questioned[0], 0.05).to_dict(), allow_nan=False)
    )
    assert len(decision["operating_curve"]) == 2**5
    assert decision["operating_curve"][-1]["false_accept"] == pytest.approx(1)
    scores = FUSION.score_pairs(DRAW.questioned[:1], DRAW.known[:1], fit_statistics(FUSION))
    assert np.log10(decision["statistic"]) == pytest.approx(scores.values.item())


def test_decision_compares_detection_with_best_word():
    strict = decide_sample(DRAW.questioned[0], 0.001)
    assert not strict.detects_as_well
    assert "fusion detects less" in "\n".join(format_decision(strict))
    sufficient = decide_sample(DRAW.questioned[0], strict.least_sufficient_false_accept)
    assert sufficient.detects_as_well
    assert sufficient.detection == pytest.approx(max(word.detection for word in sufficient.words))


def test_unattainable_false_accept_rate_accepts_no_pair():
    assert "accept" not in {decide_sample(sample, 1e-6).verdict for sample in DRAW.questioned[:4]}


def test_accept_with_statistic_below_one_is_flagged():
    decision = decide_sample(DRAW.questioned[-1], 1)
    assert (decision.verdict, decision.threshold) == ("accept", 0)
    assert "more common for other writers" in "\n".join(format_decision(decision))


def test_word_at_known_mean_is_rejected_as_tracing():
    traced = select_units(DRAW.known[0], "a")
    traced = replace(traced.take([0]), vectors=traced.vectors.mean(axis=0, keepdims=True))
    (word,) = decide_sample(traced, 0.05).words
    assert word.distance < word.thresholds[0]
    assert not word.agrees


def test_order_changes_ratio_and_is_validated():
    independent = replace(FUSION, order=1).fit_statistics(POPULATION)
    first, second = (
        FUSION.score_pairs(DRAW.questioned, DRAW.known, fitted).values.max()
        for fitted in (independent, fit_statistics(FUSION))
    )
    assert first > second
    with pytest.raises(UsageError) as caught:
        replace(FUSION, order=0)
    assert caught.value.code == "method.order_out_of_range"


def test_long_sentence_is_truncated_with_warning():
    long_dataset = make_dataset(8, 4, units="abcdefghijklmnopqr", documents=2)
    fitted, sample = FUSION.fit_statistics(long_dataset), long_dataset.features.take(slice(18))
    assert FUSION.check_sample([], sample, fitted)[0].code == "method.words_omitted"
    scores = FUSION.score_pairs([sample], [long_dataset.features.take(slice(18, 36))], fitted)
    assert np.exp(scores.quality_measures[0, 0, 0]) == pytest.approx(16)


def run_study(dataset, rate):
    draws = draw_trials(dataset, references=5, units=4, repeats=6)
    return study_decisions([(draw, fit_statistics(FUSION)) for draw in draws], rate)


def test_requested_false_accept_rate_holds_for_unseen_writers():
    result = run_study(TEST_DATASET, 0.1)
    assert result.met
    assert 0.06 < result.false_accept < 0.12
    assert result.detects_as_well
    assert len(result.writers) == 30
    assert np.mean([row.detection for row in result.writers]) == pytest.approx(result.detection)
    assert result.to_dict() == run_study(TEST_DATASET, 0.1).to_dict()
    assert len(format_decision_rates(result)) > 30


def test_study_reports_unmet_rate_for_similar_writers():
    similar_dataset = make_dataset(30, 5, difference=0.1)
    similar_dataset.features.vectors[:] += 1
    result = run_study(similar_dataset, 0.05)
    assert not result.met
    assert "NOT met" in format_decision_rates(result)[0]


def test_study_correlation_index_matches_votes():
    result = study_decisions([(DRAW, fit_statistics(FUSION))], 0.05)
    (batch,) = compute_vote_batches(DRAW.questioned, DRAW.known, fit_statistics(FUSION))
    votes = batch.votes[~DRAW.same[batch.pairs]]
    index = np.corrcoef(votes.T)[np.triu_indices(5, 1)].mean()
    assert result.correlation_index["different"] == pytest.approx(index)
    assert [word["false_accept"] for word in result.words] == pytest.approx(votes.mean(axis=0))
