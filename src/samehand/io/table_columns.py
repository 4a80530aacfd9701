"""Detecting header names that were probably meant as a known column."""

import re
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher

# Accepts `forged` for `forgery` (0.77), and rejects `test` for `text` (0.75).
MIN_SIMILARITY = 0.76
_QUALIFIERS = {"id", "no", "nr", "num", "number", "range", "list", "is", "question", "questioned"}
_ABBREVIATIONS = {"doc": "document", "pg": "page", "pp": "page"}


def find_near_miss(name: str, columns: Iterable[str], header: Collection[str]) -> str | None:
    """The one of `columns` that the unrecognised header `name` resembles, if any.

    A column that `header` already has is matched only by a numbered variant: `known_2` beside
    `known` would be lost, while `writer_id` beside `writer` is a separate column.
    """
    is_numbered = name[-1:].isdecimal()
    for column in columns:
        if column in header:
            if is_numbered and name.rstrip("0123456789_.") in (column, column.removesuffix("s")):
                return column
        elif _extract_terms(name) == _extract_terms(column) or _is_misspelling(name, column):
            return column
    return None


def _extract_terms(name: str) -> set[str]:
    """Singular words in any order, without digits and qualifiers: `page_no` gives {`page`}."""
    words = (
        word.removesuffix("s") if len(word) > 2 else word
        for word in re.findall(r"[^\W\d_]{2,}", name)
    )
    return {_ABBREVIATIONS.get(word, word) for word in words} - _QUALIFIERS


def _is_misspelling(name: str, column: str) -> bool:
    """The initial and the length must agree too, or `age` and `religion` would match."""
    name, column = (re.sub(r"[\W_]", "", text) for text in (name, column))
    return (
        name[:1] == column[:1]
        and abs(len(name) - len(column)) <= 1
        and SequenceMatcher(None, name, column).ratio() >= MIN_SIMILARITY
    )
