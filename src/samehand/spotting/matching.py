"""Find a short sequence of frames within a page, by subsequence dynamic time warping."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from samehand.spotting.frames import FRAME_PX, PageFrames, Span
from samehand.spotting.shapes import compute_shape

WARP_PENALTY = 0.08
"""For each step that pairs one frame with two."""
BLANK_FRAME_WEIGHT = 0.3
FULL_WEIGHT_LENGTH_PX = 3.0
MAX_OVERLAP = 0.3
"""The share of its frames that a match may have in common with a better one."""
RESCORED_COUNT = 30
SHAPE_WEIGHTS = {8: 0.4, 14: 0.15}
"""By the query's frame count, interpolated: the shape helps characters, and hardly long words."""
MAX_SHAPE_GAIN = 0.08
"""A path that is further below the minimum score is not worth scoring again."""
_IMPOSSIBLE = np.float32(-1e6)


@dataclass(frozen=True, eq=False)
class Query:
    """(frames, size) descriptors, the (frames,) weight of each, and the shape of the whole."""

    descriptors: np.ndarray
    weights: np.ndarray
    shape: np.ndarray


def _compute_span_shape(frames: PageFrames, span: Span) -> np.ndarray | None:
    points = frames.select_points(span)
    return compute_shape(points @ np.linalg.inv(frames.axes).T) if len(points) else None


def build_query(frames: PageFrames, span: Span) -> Query:
    """`span` must have ink."""
    shape = _compute_span_shape(frames, span)
    assert shape is not None
    lengths_px = frames.core_profile.reshape(-1, FRAME_PX)[span.start : span.stop].sum(axis=1)
    weights = np.clip(lengths_px / FULL_WEIGHT_LENGTH_PX, BLANK_FRAME_WEIGHT, 1).astype(np.float32)
    return Query(frames.descriptors[span.start : span.stop], weights, shape)


def _shift_right(values: np.ndarray, count: int, fill: float) -> np.ndarray:
    shifted = np.full_like(values, fill)
    shifted[count:] = values[: max(len(values) - count, 0)]
    return shifted


def compute_path_scores(
    similarities: np.ndarray, weights: np.ndarray, line_numbers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each frame of the page, the mean similarity and the start of the best path to it.

    Args:
        similarities: (query frames, page frames). Paths have slopes from 1/2 to 2, and stay on
            one line.
    """
    frame_count = similarities.shape[1]
    barriers = [
        np.where(line_numbers == _shift_right(line_numbers, count, -1), 0, _IMPOSSIBLE)
        for count in (1, 2)
    ]
    gains = similarities * weights[:, None]
    totals, starts = gains[0], np.arange(frame_count)
    # Before the first row, a path may begin anywhere at no cost.
    earlier_totals, earlier_starts = np.zeros_like(totals), starts
    for previous_gains, row_gains, weight in zip(gains, gains[1:], weights[1:], strict=False):
        penalty = WARP_PENALTY * weight
        stepped, stepped_starts = (
            _shift_right(totals, 1, 0) + barriers[0],
            _shift_right(starts, 1, 0),
        )
        compressed = earlier_totals + previous_gains - penalty
        stretched = _shift_right(totals, 2, 0) + barriers[1] - penalty
        stretched += (_shift_right(row_gains, 1, 0) - row_gains) / 2
        starts = np.where(stretched > stepped, _shift_right(starts, 2, 0), stepped_starts)
        totals = np.maximum(stepped, stretched)
        starts = np.where(compressed > totals, earlier_starts, starts)
        totals = np.maximum(totals, compressed) + row_gains
        earlier_totals, earlier_starts = stepped, stepped_starts
    return totals / weights.sum(), starts


def select_spans(
    scores: np.ndarray, starts: np.ndarray, min_score: float
) -> Iterator[tuple[float, Span]]:
    """The paths above `min_score`, best first, without those that overlap a better one."""
    is_taken = np.zeros(len(scores), bool)
    ends = np.flatnonzero(scores > min_score)
    for end in ends[np.argsort(-scores[ends], kind="stable")].tolist():
        span = Span(int(starts[end]), end + 1)
        if np.count_nonzero(is_taken[span.start : span.stop]) <= MAX_OVERLAP * len(span):
            is_taken[span.start : span.stop] = True
            yield float(scores[end]), span


def find_spans(
    queries: Sequence[Query], frames: PageFrames, min_score: float = 0.0, count: int = 0
) -> list[tuple[float, Span]]:
    """The matches of any of `queries` in one page, best first. A copy scores 1.

    The best paths, at least `count` if there are that many, are scored again with their shapes.
    """
    paths = [
        compute_path_scores(q.descriptors @ frames.descriptors.T, q.weights, frames.line_numbers)
        for q in queries
    ]
    scores, starts = (np.array(values) for values in zip(*paths, strict=True))
    best = scores.argmax(axis=0), np.arange(scores.shape[1])
    candidates = select_spans(scores[best], starts[best], min_score - MAX_SHAPE_GAIN)
    matches = []
    for path_score, span in islice(candidates, max(count, RESCORED_COUNT)):
        if (shape := _compute_span_shape(frames, span)) is not None:
            query = queries[best[0][span.stop - 1]]
            weight = np.interp(len(query.weights), *zip(*SHAPE_WEIGHTS.items(), strict=True))
            score = float((1 - weight) * path_score + weight * shape @ query.shape)
            matches += [(score, span)] if score > min_score else []
    return sorted(matches, key=lambda match: -match[0])
