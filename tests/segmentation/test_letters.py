from itertools import groupby, product

import cv2
import numpy as np
import pytest

from samehand.imaging.ink import Ink
from samehand.segmentation.letters import ANY_LETTER, compute_ctc_probabilities, encode_letters
from samehand.segmentation.lines import get_crop_offset
from samehand.segmentation.words import segment_words
from training.example import SECOND_STYLE, generate_word_paths

WORDS = ["Please", "bring", "seven", "candles", "when", "your", "mother", "visits", "today"]
LETTER_PX = 24
TEXT = " ".join(WORDS)


@pytest.fixture(scope="module")
def word_masks():
    masks, rng = [], np.random.default_rng(0)
    for word in WORDS:
        image = np.zeros((130, 400), np.uint8)
        for path in generate_word_paths(word, SECOND_STYLE, rng):
            points = (
                np.c_[20 + LETTER_PX * path.real, 80 - LETTER_PX * path.imag]
                .round()
                .astype(np.int32)
            )
            cv2.polylines(image, [points], False, 1, 3)
        left, _, width, _ = cv2.boundingRect(image)
        masks.append(image[:, left : left + width] > 0)
    return masks


def join_words(masks, gaps_px=30):
    gaps_px = np.broadcast_to(gaps_px, len(masks))
    padded = [np.pad(mask, ((0, 0), (0, gap))) for mask, gap in zip(masks, gaps_px, strict=True)]
    return Ink(np.hstack(padded)), np.cumsum([0, *(mask.shape[1] for mask in padded[:-1])])


def assert_positions(segmentation, page, lefts, expected_words, tolerance_px=2):
    assert [ink.unit for ink in segmentation.units] == expected_words
    positions = [get_crop_offset(ink, page)[0] for ink in segmentation.units]
    assert positions == pytest.approx(
        [lefts[WORDS.index(word)] for word in expected_words], abs=tolerance_px
    )


def test_ctc_probabilities_equal_sum_over_enumerated_paths():
    emissions = np.random.default_rng(0).dirichlet(np.ones(3), 6)
    spellings, ranges = [(1,), (1, 1), (2, 1, 2), ()], np.array([[0, 6], [1, 3], [1, 5], [5, 6]])
    expected = np.zeros((len(spellings), len(ranges)))
    for column, (start, end) in enumerate(ranges):
        for path in product(range(3), repeat=end - start):
            spelling = tuple(label for label, _ in groupby(path) if label)
            if spelling in spellings:
                probability = emissions[range(start, end), path].prod()
                expected[spellings.index(spelling), column] += probability
    actual = compute_ctc_probabilities(emissions, ranges, spellings)
    assert actual == pytest.approx(expected, rel=1e-4, abs=1e-20)


def test_encode_letters_ignores_case_accents_and_punctuation():
    assert encode_letters("Été's") == encode_letters("etes")
    assert encode_letters("ø") == [ANY_LETTER]


def test_touching_words_are_split(word_masks):
    page, lefts = join_words(word_masks, [30, 30, 0, 30, 30, 0, 30, 30, 30])
    assert_positions(segment_words(page, TEXT), page, lefts, WORDS, tolerance_px=LETTER_PX)


def test_word_with_wide_inner_gap_is_merged(word_masks):
    mask = word_masks[3]
    middle = mask.shape[1] // 3
    cut = middle + mask.sum(axis=0)[middle : 2 * middle].argmin()
    broken = np.insert(mask, [cut] * 30, False, axis=1)
    page, lefts = join_words([*word_masks[:3], broken, *word_masks[4:]])
    segmentation = segment_words(page, TEXT)
    assert_positions(segmentation, page, lefts, WORDS)
    assert segmentation.units[3].mask.sum() == mask.sum()


@pytest.mark.parametrize(
    ("old", "new", "omitted_units"),
    [("seven ", "", []), ("seven", "seven yellow", ["yellow"]), ("seven", "fifty", ["fifty"])],
)
def test_transcription_error_affects_only_its_word(word_masks, old, new, omitted_units):
    page, lefts = join_words(word_masks)
    text = TEXT.replace(old, new)
    segmentation = segment_words(page, text)
    assert_positions(segmentation, page, lefts, [word for word in text.split() if word in WORDS])
    assert segmentation.omitted_units == omitted_units


def test_other_words_of_equal_lengths_are_refused(word_masks):
    text = "Thirty small boats drifted past that quarry during night"
    assert segment_words(join_words(word_masks)[0], text).mismatch.code == "text.few_matches"


def test_text_of_small_part_of_page_is_refused(word_masks):
    segmentation = segment_words(join_words(word_masks)[0], "Please bring")
    assert segmentation.mismatch.code == "text.untranscribed"


def test_repeated_text_gives_every_repetition(word_masks):
    page = Ink(np.vstack([join_words(word_masks[:5])[0].mask] * 3))
    segmentation = segment_words(page, " ".join(WORDS[:5]))
    assert segmentation.token_indices == [0, 1, 2, 3, 4] * 3


@pytest.mark.parametrize("offset_px", [8, 30, 52])
def test_detached_comma_belongs_to_neither_word(word_masks, offset_px):
    page, lefts = join_words(word_masks, 65)
    top = np.flatnonzero(word_masks[2].any(axis=1))[-1] - 5
    left = lefts[2] + word_masks[2].shape[1] + offset_px
    page.mask[top : top + 16, left : left + 4] = True
    units = segment_words(page, TEXT.replace("seven", "seven,")).units
    assert [ink.mask.sum() for ink in units] == [mask.sum() for mask in word_masks]
