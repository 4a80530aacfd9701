"""A short `repr` and a notebook display for results, from the lines of their plain output."""

import html
from collections.abc import Callable, Sequence
from typing import Any

MAX_REPR_CHARACTERS = 200
MAX_DISPLAY_LINES = 60


def displayable[Class: type](
    get_lines: Callable[[Any], Sequence[str]] = lambda result: result.lines(),
) -> Callable[[Class], Class]:
    """Decorate a class, above `@dataclass`. Its `repr` has the first of `get_lines(instance)`."""

    def format_repr(result: object) -> str:
        headline = next(iter(get_lines(result)), "")
        if len(headline) > MAX_REPR_CHARACTERS:
            headline = headline[: MAX_REPR_CHARACTERS - 3] + "..."
        return f"<{type(result).__name__}: {_escape_unprintable(headline)}>"

    def format_html(result: object) -> str:
        lines = list(get_lines(result))
        if len(lines) > MAX_DISPLAY_LINES:  # Cautions and warnings come last.
            half = MAX_DISPLAY_LINES // 2
            lines[half:-half] = [f"... {len(lines) - 2 * half:,} more lines ..."]
        headline, *others = (html.escape(_escape_unprintable(line)) for line in lines or [""])
        text = "\n".join([f"<b>{headline}</b>", *others])
        return f'<pre style="white-space: pre-wrap">{text}</pre>'

    def decorate(cls: Class) -> Class:
        for name, method in {"__repr__": format_repr, "_repr_html_": format_html}.items():
            setattr(cls, name, method)
        return cls

    return decorate


def _escape_unprintable(text: str) -> str:
    """File names can hold control characters and undecodable bytes."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
