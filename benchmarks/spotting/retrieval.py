"""How often `spot` has a marked word among its best matches on another page."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.spotting.pages import LabelledPage, align_page
from benchmarks.tables import Row
from samehand.errors import Refusal
from samehand.io.source import Region
from samehand.spotting.search import Match, spot

MIN_INTERSECTION_OVER_UNION = 0.5
TOP_COUNT = 3

type Trial = tuple[LabelledPage, Sequence[LabelledPage]]
"""The page of the examples, and the pages that are searched."""


def compute_intersection_over_union(first: Region | Match, second: Region | Match) -> float:
    width = min(first.right, second.right) - max(first.left, second.left)
    height = min(first.bottom, second.bottom) - max(first.top, second.top)
    intersection = max(width, 0) * max(height, 0)
    areas = ((box.right - box.left) * (box.bottom - box.top) for box in (first, second))
    return intersection / (sum(areas) - intersection)


def _rank_word(
    word: str, region: Region, example: LabelledPage, targets: Sequence[LabelledPage]
) -> int:
    """From 0; `TOP_COUNT` for a miss or a refusal."""
    with suppress(Refusal):
        files = [target.file for target in targets]
        for rank, match in enumerate(
            spot(example.file, files, region=region, top=TOP_COUNT).matches
        ):
            page = next(t for t in targets if match.path == (t.file.name or str(t.file.picture)))
            boxes = (box for label, box in page.words if label == word)
            overlaps = (compute_intersection_over_union(match, box) for box in boxes)
            if max(overlaps, default=0) >= MIN_INTERSECTION_OVER_UNION:
                return rank
    return TOP_COUNT


def measure_retrieval(
    label: str, trials: Iterable[Trial], target: str = "", min_length: int = 4
) -> Row:
    """Each word that has a box on both sides is a query, and each trial weighs the same."""
    ranks = []
    for example, targets in trials:
        present = {word for page in targets for word, _ in page.words if len(word) >= min_length}
        words = [(word, region) for word, region in example.words if word in present]
        if words:
            ranks.append(np.array([_rank_word(*word, example, targets) for word in words]))
    top_1, top_3 = (np.mean([np.mean(each < count) for each in ranks]) for count in (1, TOP_COUNT))
    counts = f"{sum(map(len, ranks)):,} queries, {len(ranks)} pairs of pages"
    return label, f"{top_3:.1%} (first: {top_1:.1%}; {counts})", target


def measure_speed(paths: Sequence[Path], text: str) -> Row:
    """Processor time. `paths` must not have been read yet; the first has the examples."""
    words = [region for word, region in align_page(paths[0], text).words if len(word) >= 4]
    spot(paths[0], paths[:1], region=words[0])  # Loads the networks.
    durations_s = []
    for region in words[:21]:
        start_s = time.process_time()
        spot(paths[0], paths[1:], region=region)
        durations_s.append(time.process_time() - start_s)
    reading_s, query_s = durations_s[0], float(np.median(durations_s[1:]))
    value = f"{query_s * 1000:.0f} ms, {query_s / reading_s:.1%} of {reading_s:.1f} s"
    return f"One query over {len(paths) - 1} pages that are already read", value, "under 10%"
