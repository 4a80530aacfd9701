import numpy as np
import pytest

from samehand.spotting.frames import Span
from samehand.spotting.matching import WARP_PENALTY, compute_path_scores, select_spans


def enumerate_paths(similarities, weights, lines, row, column):
    """The total of every path that continues from an aligned (`row`, `column`), and its end."""
    gains = similarities * weights[:, None]
    row_count, column_count = gains.shape
    if row == row_count - 1:
        yield 0.0, column
        return
    for row_step, column_step in ((1, 1), (1, 2), (2, 1)):
        next_row, next_column = row + row_step, column + column_step
        if (
            next_row < row_count
            and next_column < column_count
            and lines[next_column] == lines[column]
        ):
            block = gains[row + 1 : next_row + 1, column + 1 : next_column + 1]
            gain = block.mean(axis=1).sum() - WARP_PENALTY * weights[next_row] * (block.size > 1)
            for total, end in enumerate_paths(similarities, weights, lines, next_row, next_column):
                yield gain + total, end


@pytest.mark.parametrize("seed", range(3))
def test_path_scores_equal_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    similarities, weights = rng.uniform(-1, 1, (5, 20)), rng.uniform(0.3, 1, 5)
    lines = np.repeat([0, 1], [9, 11])
    expected = {}
    for start in range(20):
        gains = similarities[:2, start] * weights[:2]
        for row, first in ((0, gains[0]), (1, gains.sum() - WARP_PENALTY * weights[1])):
            for total, end in enumerate_paths(similarities, weights, lines, row, start):
                candidate = (first + total) / weights.sum(), start
                expected[end] = max(expected.get(end, candidate), candidate)

    scores, starts = compute_path_scores(similarities, weights, lines)

    assert np.flatnonzero(scores > -10).tolist() == sorted(expected)
    for end, (score, start) in expected.items():
        assert (scores[end], starts[end]) == (pytest.approx(score), start)


def test_select_spans_suppresses_overlaps_and_low_scores():
    scores = np.array([0, 0, 0.8, 0.9, 0.7, 0, 0, 0.6, 0, 0, 0.2])
    starts = np.maximum(np.arange(11) - 2, 0)
    assert list(select_spans(scores, starts, 0.5)) == [(0.9, Span(1, 4)), (0.6, Span(5, 8))]
