"""Three-way merge of one field that two editors changed from the same value."""

from itertools import takewhile
from typing import Any

from samehand.errors import UsageError

_TEXT_FIELDS = frozenset({"notes", "opinion"})
_SET_FIELDS = frozenset({"regions", "words"})


def merge_field(field: str, base: Any, current: Any, edited: Any) -> Any:
    """Apply the change from `base` to `edited` to `current`. All three are JSON values.

    Raises:
        UsageError: both changed a value that cannot hold both changes.
    """
    if current in (base, edited):
        return edited
    if edited == base:
        return current
    value_types = {type(base), type(current), type(edited)}
    if field in _TEXT_FIELDS and value_types == {str}:
        return merge_text(base, current, edited)
    if field in _SET_FIELDS and value_types == {list}:
        kept = [item for item in edited if item in current or item not in base]
        return kept + [item for item in current if item not in base and item not in edited]
    raise UsageError("workspace.case.edit_conflict", current=current)


def merge_text(base: str, current: str, edited: str) -> str:
    """Both edits of `base`. Where they overlap, both versions of those lines are kept."""
    base_lines, *versions = (text.split("\n") for text in (base, current, edited))
    first, second = sorted(
        (_find_replacement(base_lines, lines) for lines in versions), key=lambda edit: edit[:2]
    )
    unchanged = base_lines[first[1] : second[0]]
    end = max(first[1], second[1])
    return "\n".join(
        [*base_lines[: first[0]], *first[2], *unchanged, *second[2], *base_lines[end:]]
    )


def _find_replacement(base: list[str], edited: list[str]) -> tuple[int, int, list[str]]:
    """The smallest slice of `base`, as start and end, and the lines that replace it."""
    start = _count_equal_lines(base, edited)
    suffix_length = _count_equal_lines(base[start:][::-1], edited[start:][::-1])
    return start, len(base) - suffix_length, edited[start : len(edited) - suffix_length]


def _count_equal_lines(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second, strict=False)))
