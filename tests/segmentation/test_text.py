import unicodedata

import pytest

from samehand.segmentation.text import is_right_to_left, parse_unit_name, tokenize_text


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("known/天.png", "天"),
        ("天_2.png", "天"),
        ("天 (2).png", "天"),
        (unicodedata.normalize("NFD", "été_10.jpg"), "été"),
        ("\u200fغزال.png", "غزال"),
        ("c01_03.jpg", "c01"),
        ("1984.png", "1984"),
        ("7_1.png", "7"),
    ],
)
def test_parse_unit_name_strips_suffixes_and_normalizes(name, unit):
    assert parse_unit_name(name) == unit


@pytest.mark.parametrize(
    ("text", "units"),
    [
        ("“The world’s  a\nstage,” - he said.", ["The", "world's", "a", "stage", "", "he", "said"]),
        ("天地，玄 黄", ["天", "地", "", "玄", "黄"]),
        ("שלום New York שלי", ["שלום", "York", "New", "שלי"]),
        ("غـزال، صخر", ["غزال", "صخر"]),
    ],
)
def test_tokenize_text_returns_visual_order(text, units):
    assert [token.unit for token in tokenize_text(text)] == units


def test_is_right_to_left_uses_first_strong_character():
    assert is_right_to_left("12 غزال and")
    assert not is_right_to_left("12 and غزال")


def test_tokenize_text_counts_arabic_subwords():
    assert [token.subword_count for token in tokenize_text("قشطة غزال الزلزال and")] == [1, 3, 5, 0]
