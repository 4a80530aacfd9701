"""How often the rows of an automatic chart show the same letters on both sides."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from benchmarks.spotting.pages import LabelledPage
from benchmarks.tables import Row
from samehand.charts.columns import build_columns
from samehand.charts.content import Cut
from samehand.charts.instances import ChartPages
from samehand.charts.proposal import propose_rows
from samehand.segmentation.text import tokenize_text

EDGE_TOLERANCE_LETTERS = 0.8
"""Letter boundaries are only estimated, from a word's box and typical letter widths."""


def list_readings(cut: Cut, page: LabelledPage) -> set[str] | None:
    """The letters that `cut` may show. None if it is not on a word that has a box."""
    x, y = (cut.left + cut.right) / 2, (cut.top + cut.bottom) / 2
    hits = [(w, b) for w, b in page.words if b.left <= x <= b.right and b.top <= y <= b.bottom]
    if not hits:
        return None
    word, box = min(hits, key=lambda hit: abs(hit[1].top + hit[1].bottom - 2 * y))
    widths = np.array([tokenize_text(letter)[0].width for letter in word])
    letter_px = (box.right - box.left) / widths.sum()
    edges = box.left + np.r_[0, widths.cumsum()] * letter_px
    starts, stops = (abs(edges - edge) / letter_px for edge in (cut.left, cut.right))
    if max(starts[0], stops[-1]) < EDGE_TOLERANCE_LETTERS / 2:
        return {word}
    return {
        word[start:stop]
        for start, stop in combinations(range(len(edges)), 2)
        if max(starts[start], stops[stop]) < EDGE_TOLERANCE_LETTERS
    }


def judge_chart(questioned: LabelledPage, known: LabelledPage) -> Iterator[list[bool | None]]:
    """For each row, whether each known instance has the example's letters; None if unknown."""
    columns = build_columns({"questioned": [questioned.file]}, {"known": [known.file]})
    for row in propose_rows(ChartPages(columns)):
        example = list_readings(row.cuts[0], questioned)
        cuts = (cut for cut in row.cuts if cut.exhibit_id == columns[1].exhibits[0].id)
        readings = (list_readings(cut, known) for cut in cuts)
        yield [None if None in (example, each) else bool(example & each) for each in readings]


def measure_charts(label: str, pairs: Iterable[tuple[LabelledPage, LabelledPage]]) -> Row:
    """A row is right if its example and its first known instance show the same letters."""
    charts = [list(judge_chart(*pair)) for pair in pairs if all(page.words for page in pair)]
    rows = [row for chart in charts for row in chart]
    first = [row[0] for row in rows if row[0] is not None]
    instances = [verdict for row in rows for verdict in row if verdict is not None]
    value = (
        f"{np.mean(first):.1%} of {len(first)} rows (all instances: {np.mean(instances):.1%}; "
        f"{len(rows) / len(charts):.1f} rows a chart; {len(rows) - len(first)} more had no box)"
    )
    return label, value, "at least 90%"
