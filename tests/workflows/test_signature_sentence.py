import json

import pytest

import samehand
from samehand.calibration.verbal_scale import IMITATION
from samehand.errors import UsageError
from samehand.io.source import Source
from tests.synthetic_words import render_word
from training.example import EXAMPLE_DIRECTORY

NAME = "Marianne"


def render_sentence(writer, seed):
    texts = ("river", "candle", "mother", "garden")
    return Source(
        tuple(Source(render_word(text, writer, seed), name=f"{text}.png") for text in texts)
    )


def verify_signature(sentence, known_sentence, **options):
    return samehand.verify(
        render_word(NAME),
        [render_word(NAME, seed=seed) for seed in (1, 2, 3)],
        method="signature",
        sentence=sentence,
        known_sentence=[known_sentence],
        **options,
    )


def test_same_writer_sentence_adds_less_than_its_own_lr():
    result = verify_signature(
        render_sentence("first", 0), render_sentence("first", 1), false_accept=0.05
    )
    signature, sentence = result.parts
    assert (result.alternative, sentence.method) == (IMITATION, "same-text")
    assert 0 < result.log10_lr < signature.log10_lr + sentence.log10_lr
    assert result.bounds[0] <= result.interval[0] <= result.log10_lr <= result.interval[1]
    assert result.interval[1] <= result.bounds[1] <= signature.bounds[1]
    assert result.decision == "accept"
    assert len(json.loads(json.dumps(result.to_dict()))["parts"]) == 2


def test_different_writer_sentence_lowers_fused_lr():
    result = verify_signature(
        render_sentence("second", 1), render_sentence("first", 2), false_accept=0.01
    )
    assert result.log10_lr < result.parts[0].log10_lr
    assert result.decision == "reject"
    assert any(warning.code == "case.conflicting_parts" for warning in result.warnings)


def test_sentence_without_text_uses_free_text_method():
    result = verify_signature(
        EXAMPLE_DIRECTORY / "questioned.png", EXAMPLE_DIRECTORY / "known-1.png"
    )
    assert (result.outcome, result.parts[1].method) == ("compared", "free-text")


def test_refused_sentence_refuses_fused_result():
    result = verify_signature(render_sentence("first", 1), render_sentence("first", 1))
    assert result.log10_lr is None
    assert result.reason.code == "case.sentence_refused"


def test_sentence_that_copies_signature_is_refused():
    assert (
        verify_signature(render_word(NAME), render_word(NAME, seed=4), text=NAME).reason.code
        == "case.signature_in_sentence"
    )


def test_fused_decision_rejects_unsupported_false_accept_rate():
    with pytest.raises(UsageError, match="too few"):
        verify_signature(
            render_sentence("first", 0), render_sentence("first", 1), false_accept=1e-5
        )
