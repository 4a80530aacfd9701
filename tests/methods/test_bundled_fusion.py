import numpy as np
import pytest
from PIL import Image

from benchmarks.enrolment import fill_form
from samehand.errors import Refusal
from samehand.evaluation.population_loading import open_population
from samehand.features.vectors import Features
from samehand.io.source import Source
from samehand.methods.decision_fusion.batches import compute_vote_batches
from samehand.methods.decision_fusion.method import METHOD
from samehand.population.archive import get_bundled_path
from samehand.segmentation.text import tokenize_text
from samehand.segmentation.units import read_units
from samehand.workflows.verify import verify
from training.alignment.texts import TEXTS

SENTENCE = TEXTS["PHR"]
SENTENCE_WORDS = [token.unit for token in tokenize_text(SENTENCE)]


@pytest.fixture(scope="module")
def statistics():
    return open_population(None, METHOD).statistics


def make_sample(statistics, units, seed=0):
    mean = statistics["unit_means"].mean(axis=0)
    vectors = mean + np.random.default_rng(seed).normal(0, 0.015, (len(units), len(mean)))
    return Features(vectors.astype(np.float32), np.array(units), np.ones(len(units), np.float32))


def get_voting_words(statistics, questioned_units, known_units):
    sides = [make_sample(statistics, questioned_units)], [make_sample(statistics, known_units, 1)]
    (batch,) = compute_vote_batches(*sides, statistics)
    return batch.words


def read_sentences(data, writer, session):
    paths = sorted((data / "csafe").glob(f"{writer}_s0{session}_pPHR_*"))
    return [np.array(Image.open(path).convert("L")) for path in paths]


def test_bundled_population_is_small_and_holds_the_sentence(statistics):
    assert get_bundled_path(METHOD.name).stat().st_size < 1_500_000
    assert set(statistics["units"]) == set(SENTENCE_WORDS)


def test_words_missing_on_either_side_cast_no_vote(statistics):
    words = get_voting_words(statistics, ["early", "bird", "may"], ["bird", "may", "worm"])
    assert words == ["bird", "may"]


def test_other_words_vote_by_pooled_statistics_longest_first(statistics):
    units = ["the", "a", "roof", "money", "天", "behind"]
    assert get_voting_words(statistics, units, units) == ["behind", "money", "roof", "the"]
    warnings = METHOD.check_sample([], make_sample(statistics, units), statistics)
    assert [each.code for each in warnings] == ["text.pooled_words", "sample.uncovered_units"]


def test_sentence_keeps_its_own_statistics_beside_other_words(statistics):
    units = [*SENTENCE_WORDS, "sincerely"]
    assert set(get_voting_words(statistics, units, units)) == set(SENTENCE_WORDS)


def test_pooled_score_is_independent_of_batch(statistics):
    texts = ["roof", "money", "the"], ["the", "bird"], SENTENCE_WORDS[:4]
    samples = [make_sample(statistics, units, seed) for seed, units in enumerate(texts)]
    known = [make_sample(statistics, ["roof", "money", "the", "bird", "early"], 9)]
    together = METHOD.score_pairs(samples, known, statistics).values.ravel()
    alone = [METHOD.score_pairs([each], known, statistics).values.item() for each in samples]
    assert together == pytest.approx(alone)


def test_other_scripts_are_refused(statistics):
    with pytest.raises(Refusal) as caught:
        METHOD.check_sample([], make_sample(statistics, ["غزال", "天"]), statistics)
    assert caught.value.code == "sample.no_covered_unit"


def test_empty_form_is_refused_although_it_prints_the_sentence():
    with pytest.raises(Refusal):
        read_units(Source(fill_form([]), text=SENTENCE))


def test_filled_form_gives_every_handwritten_word_and_no_print(data):
    units = read_units(Source(fill_form(read_sentences(data, "w0001", 2)), text=SENTENCE))
    assert [ink.unit for ink in units] == SENTENCE_WORDS * 3


def test_verify_needs_no_population_and_favours_true_writer(data):
    known = Source(fill_form(read_sentences(data, "w0001", 2)), text=SENTENCE)
    samples = (Source(read_sentences(data, w, 1)[0], text=SENTENCE) for w in ("w0001", "w0004"))
    same, other = (verify(each, [known], method=METHOD.name, false_accept=0.05) for each in samples)
    assert same.log10_lr > 0 > other.log10_lr
    assert (same.decision, other.decision) == ("accept", "reject")
