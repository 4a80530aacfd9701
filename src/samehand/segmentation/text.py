"""Tokenize a transcription, or parse a unit from a file name."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath

CHARACTERS = "〇\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
"""Chinese characters and kana, which are written one to a cell with no spaces."""
ILLEGIBLE_CHARACTER = "□"
"""Stands for one character that is left out."""

# Approximate widths relative to an average lowercase letter.
NARROW_LETTER_WIDTHS = dict.fromkeys("iljIιίاأإآوינןוז1", 0.55) | dict.fromkeys(
    "tfrبتثنيئرزدذلة", 0.8
)
WIDE_LETTER_WIDTHS = dict.fromkeys("mwωώφψжшщюмسشصض", 1.4)
ARABIC_WIDE_FINALS = "بتثجحخسشصضعغفقكلنيى"
ARABIC_SUBWORD_PATTERN = "[^اأإآدذرزوؤءةژڈڑ]*[اأإآدذرزوؤءةژڈڑ]|.+"
"""Letters up to one that never joins the next."""
PUNCTUATION_WIDTH_CELLS = 0.3
PUNCTUATION_WIDTH = 0.7
ARABIC_FINAL_EXTRA_WIDTH = 0.6
CATEGORY_WIDTHS = {"Mn": 0.05, "Lu": 1.45}
INNER_PUNCTUATION_WIDTH = 0.4


@dataclass(frozen=True)
class Token:
    """The text between two spaces, or one character.

    Attributes:
        unit: the word or character without its punctuation; empty for punctuation alone.
        width: in lowercase letters, or in cells where `is_character`.
        leading_punctuation_count, trailing_punctuation_count: punctuation attached to the word.
        subword_count: the number of connected subwords in an Arabic word; 0 in other scripts.
    """

    unit: str
    width: float
    is_character: bool = False
    leading_punctuation_count: int = 0
    trailing_punctuation_count: int = 0
    subword_count: int = 0


def normalize_text(text: str) -> str:
    """Normalize to NFC, unify apostrophes and spaces, and remove format characters."""
    visible = "".join(c for c in text if unicodedata.category(c) not in ("Cf", "Cs") and c != "ـ")
    return unicodedata.normalize("NFC", " ".join(visible.replace("’", "'").split()))


def parse_unit_name(name: str) -> str:
    """`天` from `天.png`, `天_2.png` or `天 (2).png`."""
    stem = normalize_text(PurePath(name).stem)
    return re.sub(r"(?<=.)(_\d+)?( ?\(\d+\))?$", "", stem, count=1)


def is_character(unit: str) -> bool:
    return re.fullmatch(f"[{CHARACTERS}]", unit) is not None


def is_right_to_left(text: str) -> bool:
    """By the first letter that has a direction, as in Unicode's bidirectional algorithm."""
    bidi_classes = (unicodedata.bidirectional(letter) for letter in text)
    return next(
        (category != "L" for category in bidi_classes if category in ("L", "R", "AL")), False
    )


def tokenize_text(text: str) -> list[Token]:
    """Return the tokens in visual order, from the side where the line starts."""
    text = normalize_text(text)
    cells = CHARACTERS + ILLEGIBLE_CHARACTER
    substrings = re.findall(f"[{cells}]|[^ {cells}]+", text)
    in_cells = any(map(is_character, substrings))
    right_to_left = is_right_to_left(text)

    def has_opposite_direction(substring: str) -> bool:
        return any(map(str.isalpha, substring)) and is_right_to_left(substring) != right_to_left

    runs = (
        list(run)[:: -1 if is_opposite else 1]
        for is_opposite, run in groupby(substrings, has_opposite_direction)
    )
    return [_parse_token(substring, in_cells) for run in runs for substring in run]


def _parse_token(substring: str, in_cells: bool) -> Token:
    if substring == ILLEGIBLE_CHARACTER:
        return Token("", 1, is_character=in_cells)
    if is_character(substring):
        return Token(substring, 1, is_character=True)
    letter_indices = [
        index for index, c in enumerate(substring) if unicodedata.category(c)[0] != "P"
    ]
    if not letter_indices:
        return Token("", PUNCTUATION_WIDTH_CELLS if in_cells else PUNCTUATION_WIDTH)
    unit = substring[letter_indices[0] : letter_indices[-1] + 1]
    width = sum(map(_estimate_letter_width, unit)) + ARABIC_FINAL_EXTRA_WIDTH * (
        unit[-1] in ARABIC_WIDE_FINALS
    )
    arabic = "".join(c for c in unit if unicodedata.bidirectional(c) == "AL")
    return Token(
        unit,
        width / 2 if in_cells else width,
        leading_punctuation_count=letter_indices[0],
        trailing_punctuation_count=len(substring) - 1 - letter_indices[-1],
        subword_count=len(re.findall(ARABIC_SUBWORD_PATTERN, arabic)),
    )


def _estimate_letter_width(letter: str) -> float:
    category = unicodedata.category(letter)
    category_width = CATEGORY_WIDTHS.get(
        category, INNER_PUNCTUATION_WIDTH if category[0] == "P" else 1.0
    )
    return (
        NARROW_LETTER_WIDTHS.get(letter)
        or WIDE_LETTER_WIDTHS.get(letter.lower(), 1) * category_width
    )
