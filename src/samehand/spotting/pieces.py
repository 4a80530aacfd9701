"""Divide a page's frames into words and into groups of letters, without a transcription."""

from itertools import combinations, pairwise

import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from samehand.spotting.frames import FRAME_PX, PageFrames, Span

WORD_GAP_RANGE_PX = (6, 14)
"""Limits on the threshold between the gaps within words and those between words."""
WORD_FRAMES = (5, 60)
GROUP_FRAMES = (6, 14)
"""Two to four letters, or one Chinese character."""
MAX_LIGATURE_LENGTH_PX = 1.3
"""The stroke length per pixel column, where at most one flat stroke joins two letters."""
MIN_LETTER_WIDTH_PX = 7


def _find_runs(is_set: np.ndarray) -> np.ndarray:
    """(runs, 2) starts and stops."""
    return np.flatnonzero(np.diff(np.r_[0, is_set, 0])).reshape(-1, 2)


def _choose_word_gap_px(gaps_px: np.ndarray) -> int:
    """Otsu's threshold."""

    def compute_separation(threshold: int) -> float:
        narrow, wide = gaps_px[gaps_px < threshold], gaps_px[gaps_px >= threshold]
        if not len(narrow) or not len(wide):
            return 0.0
        return len(narrow) * len(wide) * (np.log(wide).mean() - np.log(narrow).mean()) ** 2

    return max(range(*WORD_GAP_RANGE_PX), key=compute_separation)


def find_words(frames: PageFrames) -> list[Span]:
    """The spans between wide gaps, of any length."""
    inked = _find_runs(frames.core_profile > 0)
    if not len(inked):
        return []
    gaps_px = inked[1:, 0] - inked[:-1, 1]
    is_boundary = gaps_px >= _choose_word_gap_px(gaps_px)
    is_boundary |= np.diff(frames.line_numbers[inked[:, 0] // FRAME_PX]) > 0
    edges = [0, *(np.flatnonzero(is_boundary) + 1), len(inked)]
    return [
        Span(int(inked[first, 0] // FRAME_PX), int(-(-inked[stop - 1, 1] // FRAME_PX)))
        for first, stop in pairwise(edges)
    ]


def find_letter_groups(frames: PageFrames, words: list[Span]) -> list[Span]:
    """The parts of `words` that begin and end at a gap or a ligature."""
    profile = uniform_filter1d(frames.core_profile, 3)
    is_minimum = profile <= minimum_filter1d(profile, MIN_LETTER_WIDTH_PX) + 1e-3
    runs = _find_runs(is_minimum & (profile < MAX_LIGATURE_LENGTH_PX))
    cuts = np.unique(np.rint(runs.mean(axis=1) / FRAME_PX).astype(int))
    groups = []
    for word in words:
        inner = cuts[(cuts > word.start + 1) & (cuts < word.stop - 1)].tolist()
        groups += [
            Span(start, stop)
            for start, stop in combinations([word.start, *inner, word.stop], 2)
            if GROUP_FRAMES[0] <= stop - start <= min(GROUP_FRAMES[1], len(word) - 1)
        ]
    return groups
