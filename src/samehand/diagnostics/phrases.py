"""Small pieces of the sentences that results and reports share."""

import math
from collections.abc import Sequence


def format_count(count: float, noun: str) -> str:
    """As `1 page` or `1,200 pages`."""
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def format_names(names: Sequence[str], most: int = 3) -> str:
    """A list short enough for a message."""
    more = len(names) - most
    return "; ".join(names[:most]) + (f"; and {more:,} more" if more > 0 else "")


def format_expected_count(expected: float) -> str:
    """An expected count, as `about 0.3` or `about 120`."""
    if expected < 0.01:
        return "fewer than 0.01"
    return f"about {expected:,.0f}" if expected >= 10 else f"about {expected:.2g}"


def format_percent(share: float) -> str:
    """To two figures, so that a small rate never reads as none: "12%", "0.034%"."""
    decimals = max(1 - math.floor(math.log10(100 * share)), 0) if share > 1e-9 else 0
    return f"{100 * share:.{decimals}f}%"
