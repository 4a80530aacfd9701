"""Never pool writers silently: refuse a multi-writer sample, or remove a few outlier lines.

The bundled population decides, so that what counts as a sample's writing is the same everywhere.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal
from samehand.features.feature_map import FeatureMap
from samehand.features.vectors import Features
from samehand.features.writer_model import NON_WRITING
from samehand.imaging.ink import Ink
from samehand.methods.free_text.line_clustering import (
    LineClusters,
    cluster_page_lines,
    compute_log10_lr_matrix,
    find_text_cells,
)
from samehand.methods.free_text.scoring import (
    MAX_FORGEABLE_LETTERS,
    get_feature_map,
    load_reference_population,
)
from samehand.population.model import Population
from samehand.scoring.consistency import (
    DOUBTFUL_LOG10_LR,
    INCONSISTENT_PAGES_LOG10_LR,
    describe_outliers,
)
from samehand.scoring.writer_changes import MIN_RUN_LETTERS, SeparationThresholds, cluster_lines
from samehand.segmentation.phrases import assign_columns, format_boxes

logger = logging.getLogger(__name__)

SEPARATION_THRESHOLDS = SeparationThresholds(2.2, -0.5)
"""Splits none of 214 real calibration pages, 2 of 23 wills, and 41 of 46 splices and spreads."""
SCREENING_THRESHOLDS = SeparationThresholds(2.0, 0.5)
"""Looser, because a band that holds both writers resembles each of them."""
MAX_OUTLIER_FRACTION = 0.3
"""A second writer's lines are removed up to this fraction of the two largest writers' letters."""
MAX_NOTE_LETTERS, MAX_NOTE_FRACTION = 110, 0.4
"""The higher limit for about two lines: a heading, a question or a clerk's note."""
MIN_DOMINANT_FRACTION = 0.5
MAX_NON_WRITING = 0.2
"""99% of calibration pages stay under 0.12."""
_MAX_BANDS = 8


def filter_dominant_writer(ink: Ink) -> Ink:
    """`ink` without a few lines by other writers. Raises `Refusal` where they are many."""
    population = load_reference_population()
    if not _has_suspected_writer_change(ink, population):
        return ink
    clusters = cluster_page_lines(ink, population, SEPARATION_THRESHOLDS)
    letter_counts = np.bincount(clusters.writer_labels, clusters.letter_counts)
    logger.debug("%s: letter counts by writer: %s", ink.title, letter_counts)
    if len(letter_counts) == 1:
        return ink
    dominant = clusters.writer_labels == letter_counts.argmax()
    outlier_regions = _format_regions(clusters, ~dominant)
    # Never keep doodles as the page's writing while its text is removed as another writer's.
    non_writing = clusters.writer_features.vectors[:, NON_WRITING]
    is_doodle = non_writing[letter_counts.argmax()] > max(MAX_NON_WRITING, non_writing.min())
    if is_doodle or not _has_dominant_writer(letter_counts):
        raise Refusal(
            "sample.multi_writer_page",
            title=ink.title,
            outlier_regions=outlier_regions,
            dominant_regions=_format_regions(clusters, dominant),
        )
    note = Diagnostic(
        "sample.outlier_lines_removed", title=ink.title, outlier_regions=outlier_regions
    )
    return replace(clusters.select_ink(dominant), notes=(*ink.notes, note))


def _has_dominant_writer(letter_counts: np.ndarray) -> bool:
    """Whether the largest of two or more writers' `letter_counts` can stand for the page."""
    second, first = np.sort(letter_counts)[-2:]
    limit = MAX_NOTE_FRACTION if second <= MAX_NOTE_LETTERS else MAX_OUTLIER_FRACTION
    return bool(
        second <= limit * (first + second) and first >= MIN_DOMINANT_FRACTION * letter_counts.sum()
    )


def _has_suspected_writer_change(ink: Ink, population: Population) -> bool:
    """Screen horizontal bands of each column, which avoids line segmentation for most pages."""
    feature_map = get_feature_map(ink)
    if feature_map.letter_counts.sum() < 2 * MIN_RUN_LETTERS:
        return False
    cells = np.flatnonzero(find_text_cells(feature_map))
    columns = assign_columns(ink, feature_map.centres[cells])
    orders = [cells, cells[np.argsort(columns, kind="stable")]] if columns.any() else [cells]
    compute_log10_lrs = partial(compute_log10_lr_matrix, population=population, refused=np.inf)
    return any(
        cluster_lines(
            _pool_bands(feature_map, order), compute_log10_lrs, SCREENING_THRESHOLDS
        ).any()
        for order in orders
    )


def _pool_bands(feature_map: FeatureMap, cells: np.ndarray) -> Features:
    """Consecutive parts of `cells`, with equal letter counts."""
    cumulative_letters = feature_map.letter_counts[cells].cumsum()
    band_count = np.clip(int(cumulative_letters[-1] / MIN_RUN_LETTERS), 1, _MAX_BANDS)
    edges = np.searchsorted(
        cumulative_letters, np.linspace(0, cumulative_letters[-1], band_count + 1)
    )
    return feature_map.pool([cells[start:end] for start, end in pairwise(edges)])


def _format_regions(clusters: LineClusters, selected: np.ndarray) -> str:
    """The boxes of the `selected` runs, each in the syntax of a region."""
    boxes = [clusters.compute_box(run) for run in clusters.split_runs() if selected[run].all()]
    return format_boxes(boxes)


def check_page_consistency(features: Features, titles: Sequence[str]) -> list[Diagnostic]:
    """Refuse pages (one per row) that clearly have several writers; warn where doubtful."""
    if len(features) < 2:
        return []
    log10_lrs = compute_log10_lr_matrix(features, load_reference_population())
    # A page of a few words is no second writer beside longer ones, and has little weight.
    is_long = features.letter_counts > MAX_FORGEABLE_LETTERS
    rows = np.flatnonzero(is_long | (not is_long.any()))
    if outliers := describe_outliers(
        log10_lrs[np.ix_(rows, rows)],
        [titles[row] for row in rows],
        INCONSISTENT_PAGES_LOG10_LR,
        features.letter_counts[rows],
    ):
        if not is_long.any():
            raise Refusal("sample.isolated_words")
        raise Refusal("sample.multi_writer", outliers=outliers)
    possible_outliers = describe_outliers(
        log10_lrs, titles, DOUBTFUL_LOG10_LR, features.letter_counts
    )
    return (
        [Diagnostic("sample.possibly_multi_writer", outliers=possible_outliers)]
        if possible_outliers
        else []
    )
