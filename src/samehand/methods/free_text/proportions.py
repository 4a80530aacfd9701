"""Detect a page at half its height, such as a fax that has lost its resolution tag."""

import numpy as np

from samehand.imaging.ink import Ink
from samehand.methods.free_text.scoring import (
    embed_in_cohort,
    extract_page_features,
    load_reference_population,
)
from samehand.scoring.cohort import CohortStat
from samehand.scoring.quality import get_measure

MIN_FLATNESS = 0.3
"""Of the flatness probe, which is about 0 for ordinary writing and 1 at half its height."""
MAX_PEN_ASPECT = 0.75
"""Naturally flat writing keeps a round pen, near 1; halving a page's height leaves about 0.55."""
MIN_TOTAL_EVIDENCE = 1.2
"""The flatness less log2 of the pen aspect. Flat calibration wills in a steel pen reach 1.06."""
SAMPLE_PIXELS = 400_000
RUN_RANK_DIVISORS = (10, 2)
"""The stroke thickness is the mean of the run lengths from 1/10 to 1/2 of their sort order."""


def measure_flatness(ink: Ink) -> float:
    statistics = load_reference_population().statistics
    embedding = embed_in_cohort(extract_page_features([ink]), statistics)
    return float(get_measure(embedding, CohortStat.FLATNESS)[0])


def measure_pen_aspect(mask: np.ndarray) -> float:
    """The thickness of the horizontal strokes of the bool `mask` over that of the vertical ones."""
    thicknesses = []
    stride = 1 + mask.size // SAMPLE_PIXELS
    for rows in (mask.T[::stride], mask[::stride]):
        edges = np.flatnonzero(np.diff(rows, prepend=False, append=False))
        lengths = np.sort(edges[1::2] - edges[::2])
        if not len(lengths):
            return 1.0
        start, stop = (len(lengths) // divisor for divisor in RUN_RANK_DIVISORS)
        thicknesses.append(lengths[start : stop + 1].mean())
    return float(thicknesses[0] / thicknesses[1])


def is_half_height(ink: Ink) -> bool:
    """Whether both the letters and the pen are flattened, along the page's vertical axis."""
    dx, dy = np.abs(ink.to_page[:, 0])
    if dx < dy or (aspect := measure_pen_aspect(ink.mask)) > MAX_PEN_ASPECT:
        return False
    return bool(measure_flatness(ink) > max(MIN_FLATNESS, MIN_TOTAL_EVIDENCE + np.log2(aspect)))
