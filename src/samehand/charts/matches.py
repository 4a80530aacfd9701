"""Decide which matches of an example are sure enough to show in a chart.

The thresholds were chosen on `csafe` calibration writers; `benchmarks.spotting` measures them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from samehand.charts.columns import ChartExhibit
from samehand.charts.content import Cut
from samehand.imaging.orientation import ORIENTATION_COUNT, undo_orientation
from samehand.io.source import Region
from samehand.spotting.frames import PageFrames, Span
from samehand.spotting.matching import Query, build_query, find_spans
from samehand.spotting.pieces import find_words
from samehand.spotting.reading import SpottingPage

MIN_SCORE_BY_FRAME_COUNT = {6: 0.8, 8: 0.79, 10: 0.725, 14: 0.725, 24: 0.69}
"""Interpolated, for a whole word on both sides."""
PARTIAL_WORD_PENALTY = 0.08
"""Any part of a word has many more chances to match than a whole word has."""
MAX_WORD_EDGE_ERROR_FRAMES = 1
TYPICAL_BASELINE, MAX_BASELINE_SHIFT = 0.745, 0.05
"""All letters are more alike in one hand than in two. The threshold follows that baseline."""
_BASELINE_STRIDE = 4


@dataclass(frozen=True, eq=False)
class ExhibitPage:
    """A page that has handwriting."""

    exhibit: ChartExhibit
    page: SpottingPage
    frames: PageFrames
    _baseline_shifts: dict[int, float] = field(default_factory=dict)

    @cached_property
    def words(self) -> list[Span]:
        return find_words(self.frames)

    def find_word(self, span: Span) -> Span | None:
        """The word that `span` covers exactly, if any."""
        errors = ((max(abs(w.start - span.start), abs(w.stop - span.stop)), w) for w in self.words)
        return next((word for error, word in errors if error <= MAX_WORD_EDGE_ERROR_FRAMES), None)

    def compute_baseline_shift(self, other: ExhibitPage) -> float:
        """From the median similarity of a frame here to its nearest frame in `other`."""
        if id(other) not in self._baseline_shifts:
            similarities = self.frames.descriptors[::_BASELINE_STRIDE] @ other.frames.descriptors.T
            shift = np.median(similarities.max(axis=1)) - TYPICAL_BASELINE
            self._baseline_shifts[id(other)] = np.clip(
                shift, -MAX_BASELINE_SHIFT, MAX_BASELINE_SHIFT
            )
        return self._baseline_shifts[id(other)]

    def build_cut(self, region: Region, score: float | None = None) -> Cut:
        transforms = (undo_orientation(np.zeros((1, 1)), k)[1] for k in range(ORIENTATION_COUNT))
        agreements = [(transform[:2, :2] * self.frames.axes).sum() for transform in transforms]
        width_px, height_px = self.page.size_px
        return Cut(
            exhibit_id=self.exhibit.id,
            page=self.page.number,
            left=region.left,
            top=region.top,
            right=min(region.right, width_px),
            bottom=min(region.bottom, height_px),
            size_px=round(self.frames.size_px, 2),
            orientation=int(np.argmax(agreements)),
            score=score and round(score, 3),
        )


@dataclass(frozen=True, eq=False)
class Example:
    """`span` must have ink."""

    page: ExhibitPage
    span: Span

    @cached_property
    def query(self) -> Query:
        return build_query(self.page.frames, self.span)

    @cached_property
    def is_word(self) -> bool:
        return self.page.find_word(self.span) is not None


@dataclass(frozen=True, eq=False)
class PageMatch:
    """`margin` is how far `score` exceeds the threshold for a proposed row."""

    page: ExhibitPage
    span: Span
    score: float
    margin: float

    def build_cut(self) -> Cut:
        region = self.page.frames.compute_region(self.span)
        assert region is not None
        return self.page.build_cut(region, self.score)


def compute_min_score(frame_count: int) -> float:
    return float(np.interp(frame_count, *zip(*MIN_SCORE_BY_FRAME_COUNT.items(), strict=True)))


def find_matches(
    examples: Sequence[Example], pages: Sequence[ExhibitPage], min_margin: float
) -> list[PageMatch]:
    """The matches of any of `examples`, surest first. The first example sets the threshold."""
    example, matches = examples[0], []
    queries = [each.query for each in examples]
    penalty = 0 if example.is_word else PARTIAL_WORD_PENALTY
    for page in pages:
        threshold = compute_min_score(len(example.span)) + example.page.compute_baseline_shift(page)
        for score, span in find_spans(queries, page.frames, threshold + penalty + min_margin):
            word = page.find_word(span) if example.is_word else None
            margin = score - threshold - (0 if word else PARTIAL_WORD_PENALTY)
            if margin > min_margin and len(page.frames.select_points(word or span)):
                matches.append(PageMatch(page, word or span, score, margin))
    return sorted(matches, key=lambda match: -match.margin)
