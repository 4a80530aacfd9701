"""Every benchmark prints Markdown tables."""

from collections.abc import Iterable, Sequence
from itertools import chain

Row = tuple[str, str, str]


def print_table(rows: Iterable[Sequence[object]], *header: str) -> None:
    """Each row is printed as it comes. By default it is a measure, its value and its target."""
    header = header or ("Measure", "Value", "Target")
    for cells in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print()
