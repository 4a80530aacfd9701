"""Propose rows from the words and letter groups that recur on both sides.

Rows are ranked by how often they recur and by their length, and never by how alike the instances
look, so that a chart shows differences as readily as agreements.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from samehand.charts.content import Cut, Row
from samehand.charts.instances import ChartPages
from samehand.charts.matches import Example, ExhibitPage, compute_min_score, find_matches
from samehand.runtime.progress import track_progress
from samehand.spotting.frames import PageFrames, Span
from samehand.spotting.pieces import WORD_FRAMES, find_letter_groups

DEFAULT_ROW_COUNT = 10
MIN_GROUP_ROW_COUNT = 3
"""Of the rows, where there are that many groups of letters."""
INSTANCE_MIN_MARGIN = -0.03
"""Once one sure match has chosen a row, its other instances may be less sure."""
MAX_COUNTED_INSTANCES = 3
MAX_PAGES_PER_COLUMN = 4
MAX_CANDIDATES_PER_PAGE = 60
"""These two limit the choice of rows. A chosen row is then searched for on every page."""


@dataclass(frozen=True, eq=False)
class _Candidate:
    """`rank` is the number of subjects that have it, of their instances, and of its frames."""

    example: Example
    rank: tuple[int, int, int]


def propose_rows(
    pages: ChartPages, existing: Sequence[Row] = (), row_count: int = DEFAULT_ROW_COUNT
) -> list[Row]:
    """Up to `row_count` rows, none of which shows a questioned instance of an `existing` row."""
    questioned, subjects = [], []
    for column in pages.columns:
        column_pages = pages.list_pages(column.exhibits)[:MAX_PAGES_PER_COLUMN]
        if column.is_questioned:
            questioned += column_pages
        elif column_pages:
            subjects.append(column_pages)
    if not subjects:
        return []
    words, groups = [], []
    for page in track_progress(questioned, "Choosing words", len(questioned)):
        bounds = _compute_similarity_bounds(page.frames, subjects)
        whole = [span for span in page.words if WORD_FRAMES[0] <= len(span) <= WORD_FRAMES[1]]
        words += _rank_spans(page, whole, bounds, subjects)
        groups += _rank_spans(page, find_letter_groups(page.frames, page.words), bounds, subjects)
    used = [cut for row in existing for cut in row.cuts]
    word_rows, group_rows = (_generate_rows(pages, each, used) for each in (words, groups))
    rows = list(islice(word_rows, max(row_count - MIN_GROUP_ROW_COUNT, 1)))
    last_rows = list(islice(group_rows, row_count - len(rows)))
    return [*rows, *islice(word_rows, row_count - len(rows) - len(last_rows)), *last_rows]


def _compute_similarity_bounds(frames: PageFrames, subjects: list[list[ExhibitPage]]) -> np.ndarray:
    """Each frame's similarity to its nearest known frame, which no path can exceed."""
    known = (page.frames.descriptors for subject in subjects for page in subject)
    return np.max([(frames.descriptors @ other.T).max(axis=1) for other in known], axis=0)


def _rank_spans(
    page: ExhibitPage, spans: list[Span], bounds: np.ndarray, subjects: list[list[ExhibitPage]]
) -> list[_Candidate]:
    def compute_slack(span: Span) -> float:
        return bounds[span.start : span.stop].mean() - compute_min_score(len(span))

    candidates = []
    for span in sorted(spans, key=compute_slack, reverse=True)[:MAX_CANDIDATES_PER_PAGE]:
        if not len(page.frames.select_points(span)):
            continue
        example = Example(page, span)
        matches = [find_matches([example], subject, INSTANCE_MIN_MARGIN) for subject in subjects]
        if any(each and each[0].margin > 0 for each in matches):
            counts = [min(len(each), MAX_COUNTED_INSTANCES) for each in matches]
            candidates.append(_Candidate(example, (sum(map(bool, counts)), sum(counts), len(span))))
    return candidates


def _generate_rows(
    pages: ChartPages, candidates: list[_Candidate], used: list[Cut]
) -> Iterator[Row]:
    """Rows by rank. Each adds its cuts to `used`, and an example there is not shown again."""
    for candidate in sorted(candidates, key=lambda each: each.rank, reverse=True):
        example = candidate.example
        region = example.page.frames.compute_region(example.span)
        if region and not any(map((cut := example.page.build_cut(region)).is_same_instance, used)):
            row = pages.fill_row(Row(cuts=[cut], is_proposed=True), [example], INSTANCE_MIN_MARGIN)
            used += row.cuts
            yield row
