from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import samehand
from samehand.evaluation.population_loading import open_population
from samehand.features.unit_network import SHAPE_FEATURES
from samehand.features.vectors import Features, LabelledFeatures
from samehand.io.manifest import read_manifest
from samehand.io.source import Source
from samehand.methods.same_text.method import METHOD
from samehand.methods.units.draws import draw_trials
from samehand.metrics.error_measures import compute_eer
from tests.synthetic_words import render_word
from training.alignment.texts import TEXTS
from training.unit_data import HELD_OUT_UNITS

WORDS = ("river", "candle", "mother", "blue", "garden", "whisper")
UNCOVERED_FRACTION_COLUMN = 2


def make_sample(writer, seed, words=WORDS, **options):
    images = (
        Source(render_word(text, writer, seed, **options), name=f"{text}.png") for text in words
    )
    return Source(tuple(images), name=f"{writer} {seed}")


def verify_same_text(questioned, *known):
    return samehand.verify(questioned, known, method="same-text")


@cache
def extract_features(writer, seed):
    return METHOD.extract_features(METHOD.preprocess_source(make_sample(writer, seed)))


@pytest.fixture(scope="module")
def statistics():
    return open_population(None, METHOD).statistics


def test_verify_separates_writers_on_unseen_words():
    known = make_sample("first", 1), make_sample("first", 2)
    assert verify_same_text(make_sample("first", 0), *known).log10_lr > 1
    assert verify_same_text(make_sample("second", 0), *known).log10_lr < -1


def test_sentence_is_decided_across_sessions_without_population(data):
    entries = [e for e in read_manifest(data / "csafe", ["test"]) if e.text == "PHR"]
    first, second = sorted({entry.writer for entry in entries})[:2]
    paths = {(entry.writer, entry.document): entry.path for entry in entries}
    options = {"method": "same-text", "text": TEXTS["PHR"], "false_accept": 0.01}
    verdicts = [
        samehand.verify(
            paths[writer, "s02_PHR_r01"], paths[first, "s01_PHR_r01"], **options
        ).decision
        for writer in (first, second)
    ]
    assert verdicts == ["accept", "reject"]


def test_three_units_or_fewer_get_lr_ceiling(statistics):
    three, four = (
        verify_same_text(*(make_sample("first", n, WORDS[:count]) for n in (0, 1)))
        for count in (3, 4)
    )
    assert three.log10_lr <= three.bounds[1] < 2 < four.bounds[1]
    scores = METHOD.score_pairs(
        [extract_features("first", 0)], [extract_features("first", 1)], statistics
    )
    assert scores.ceiling_warning.code == "sample.forgeable_ceiling"


def test_stroke_width_mismatch_raises_lower_bound():
    same_pen, other_pen = (
        verify_same_text(make_sample("second", 0, pen_px=pen_px), make_sample("first", 1))
        for pen_px in (4.0, 9.0)
    )
    assert same_pen.bounds[0] < other_pen.bounds[0] == -1.5
    assert -1.5 <= other_pen.log10_lr < 0


def test_pair_without_shared_word_is_refused():
    result = verify_same_text(
        make_sample("first", 0, WORDS[:2]), make_sample("first", 1, WORDS[2:4])
    )
    assert result.reason.code == "sample.no_shared_unit"


def test_fused_score_lies_between_mean_and_sum(statistics):
    def score_rows(rows):
        sides = ([extract_features("first", seed).take(rows)] for seed in (0, 1))
        return METHOD.score_pairs(*sides, statistics).values[0, 0]

    unit_scores = [score_rows([row]) for row in range(len(WORDS))]
    assert np.mean(unit_scores) < score_rows(slice(None)) < 0.8 * np.sum(unit_scores)


def test_repeated_questioned_word_counts_once(statistics):
    once = extract_features("first", 0)
    values = METHOD.score_pairs(
        [once, Features.concatenate([once, once])], [extract_features("first", 1)], statistics
    )
    assert values.values[0] == pytest.approx(values.values[1])


def test_score_is_batch_independent(statistics):
    samples = [
        extract_features("first", 0),
        extract_features("second", 0).take([1, 4]),
        extract_features("first", 1),
    ]
    known = [Features.concatenate(samples[1:]), extract_features("first", 2)]
    batched = METHOD.score_pairs(samples[:2], known, statistics).values
    singles = [
        [METHOD.score_pairs([q], [k], statistics).values[0, 0] for k in known] for q in samples[:2]
    ]
    assert batched == pytest.approx(np.array(singles), abs=1e-9)


def test_out_of_domain_unit_is_scored_without_unit_model(statistics):
    sides = [extract_features(writer, 0).take([0]) for writer in ("first", "second")]
    mislabelled = [replace(side, units=np.array(["c01"])) for side in sides]
    expected, actual = (
        METHOD.score_pairs(pair[:1], pair[1:], statistics) for pair in (sides, mislabelled)
    )
    assert actual.values == expected.values
    assert actual.quality_measures[0, 0, UNCOVERED_FRACTION_COLUMN] == 1


def test_bundled_population_includes_spelled_units_and_excludes_held_out(statistics):
    units = set(statistics["units"].tolist())
    assert {"and", "The", "cheese", "零", "c01", "غزال"} <= units
    assert units.isdisjoint(
        ["二", *(unit for held_out_units in HELD_OUT_UNITS.values() for unit in held_out_units)]
    )


def test_unit_model_requires_minimum_writer_count(statistics):
    rng = np.random.default_rng(0)
    for writers, learned in ((7, False), (8, True)):
        vectors = rng.normal(size=(writers, SHAPE_FEATURES.stop + 1)).astype(np.float32)
        rows = Features(vectors, np.full(writers, "river"), np.ones(writers, np.float32))
        labels = np.arange(writers).astype(str)
        fitted = METHOD.fit_statistics(
            LabelledFeatures(rows, labels, labels, np.zeros(writers, bool))
        )
        assert ("river" in fitted["units"]) == learned
        assert "and" in fitted["units"]


def test_population_with_same_text_lowers_eer(data, statistics):
    def read_split(split):
        entries = read_manifest(data / "arabic_words", [split])
        entries = [e for e in entries if e.text == "mehras" and int(e.document) <= 6]
        inks = [
            ink for e in entries for ink in METHOD.preprocess_source(Source(e.path, text=e.text))
        ]
        labels = zip(*((e.writer, e.document, e.forgery) for e in entries), strict=True)
        return LabelledFeatures(METHOD.extract_features(inks), *map(np.array, labels))

    draws = list(draw_trials(read_split("calibration"), references=2, repeats=10))

    def measure_eer(fitted):
        values = [METHOD.score_pairs(draw.questioned, draw.known, fitted).values for draw in draws]
        return compute_eer(np.ravel(values), np.ravel([draw.same for draw in draws]))

    assert measure_eer(METHOD.fit_statistics(read_split("train"))) < measure_eer(statistics) < 0.25
