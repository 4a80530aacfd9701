"""Inferring students from file names, and matching the names of two lists."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import PurePosixPath

type Tokens = tuple[str, ...]

_MIN_CLASS_FILES = 6
# Not `\w`, which lacks the vowel signs of Indic scripts.
_TOKEN = re.compile(r"[0-9]+|(?:[a-z]|[^\x00-\x7f\u2000-\u206f])+")
_PAGE_SUFFIX = re.compile(r"(.*?)[\W_]*(?:(?<![^\W\d_])(page|pg|p)[\W_]*)?(\d{1,3})\W*", re.I)


def infer_student_names(paths: Sequence[PurePosixPath]) -> list[str]:
    """For each path: its first directory below the class's own, or its stem less a page number.

    A trailing number is a page number if it follows "page" or "p", or if it counts up from 0 or 1
    under each of several stems, as in `ann-1`, `ann-2`, `bo-1`. `A-17` and `scan 2` stay whole.
    """
    relative_parts = _strip_class_directories([path.parts for path in paths])
    stems = [PurePosixPath(parts[0]).stem for parts in relative_parts if len(parts) == 1]
    names = _strip_page_numbers(stems, has_directories=len(stems) < len(paths))
    return [
        unicodedata.normalize(
            "NFC", parts[0] if len(parts) > 1 else names[PurePosixPath(parts[0]).stem]
        ).removesuffix(".zip")
        for parts in relative_parts
    ]


def _strip_class_directories(paths: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Remove leading directories that hold all of the files, or all but a few late additions."""
    for name, count in Counter(parts[0] for parts in paths if len(parts) > 1).most_common(1):
        other_count = len(paths) - count
        if not other_count or (count >= _MIN_CLASS_FILES and count > 2 * other_count):
            return _strip_class_directories(
                [parts[1:] if len(parts) > 1 and parts[0] == name else parts for parts in paths]
            )
    return paths


def _strip_page_numbers(stems: Sequence[str], has_directories: bool) -> dict[str, str]:
    matches = {stem: match for stem in stems if (match := _PAGE_SUFFIX.fullmatch(stem))}
    numbers: dict[str, set[int]] = defaultdict(set)
    for match in matches.values():
        numbers[match[1]].add(int(match[3]))
    base_count = len(numbers.keys() | (set(stems) - matches.keys())) + has_directories
    names = {stem: stem for stem in stems}
    for stem, match in matches.items():
        base, values = match[1], numbers[match[1]]
        is_counter = max(values) <= len(values) + (base in stems) and base_count > 1
        is_code = len(base) == 1 and base.isalpha() and base.isascii()
        if base and (match[2] or (is_counter and not is_code)):
            names[stem] = base
    return names


def tokenize_name(name: str) -> Tokens:
    """Words and numbers, without case, accents, separators or leading zeros."""
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name).casefold())
    return tuple(token.lstrip("0") or "0" for token in _TOKEN.findall(plain))


def match_names(first: Sequence[str], second: Sequence[str]) -> dict[str, str]:
    """The names of `first` that match exactly one of `second`, and no other of `first` does.

    The order of words is ignored, and so are words that start or end every name of a list.
    """
    matches = {name: name for name in first if name in second}
    for first_keys in _generate_keys(first):
        for second_keys in _generate_keys(second):
            first_names, second_names = _invert_unique(first_keys), _invert_unique(second_keys)
            matched = set(matches.values())
            matches |= {
                name: second_names[key]
                for key, name in first_names.items()
                if key in second_names and name not in matches and second_names[key] not in matched
            }
    return matches


def _generate_keys(names: Sequence[str]) -> list[dict[str, Tokens]]:
    """Each name's key: whole, then without the common suffix, the common prefix, and both."""
    tokens = {name: tokenize_name(name) for name in names}
    prefix, suffix = (
        _count_common_prefix([name_tokens[::step] for name_tokens in tokens.values()])
        for step in (1, -1)
    )
    return [
        {name: _sort_words(value[start : len(value) - stop]) for name, value in tokens.items()}
        for start in dict.fromkeys((0, prefix))
        for stop in dict.fromkeys((0, suffix))
    ]


def _sort_words(tokens: Tokens) -> Tokens:
    """Numbers keep their order: `1-12` and `12-1` are two students."""
    return tuple(sorted(tokens, key=lambda token: "" if token.isdigit() else token))


def _invert_unique(keys: dict[str, Tokens]) -> dict[Tokens, str]:
    counts = Counter(keys.values())
    return {key: name for name, key in keys.items() if key and counts[key] == 1}


def _count_common_prefix(sequences: Sequence[Sequence[str]]) -> int:
    columns = zip(*sequences, strict=False)
    return len(list(takewhile(lambda column: len(set(column)) == 1, columns)))


def get_natural_sort_key(name: str) -> list[tuple[int, str]]:
    """Sorts `2` before `10`, and ignores case and accents."""
    return [(len(token) if token.isdigit() else 1000, token) for token in tokenize_name(name)]
