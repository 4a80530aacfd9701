"""Cluster the lines of one page by writer, from the page's cached feature map."""

from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from samehand.features.feature_map import CELL_PX, FeatureMap
from samehand.features.vectors import Features
from samehand.features.writer_model import WRITER_EMBEDDING
from samehand.imaging.components import compute_weighted_quantile
from samehand.imaging.ink import Ink
from samehand.imaging.skeleton import STANDARD_SIZE_PX
from samehand.methods.free_text.explanation import assign_cells_to_lines
from samehand.methods.free_text.scoring import embed_in_cohort, get_feature_map, score_embeddings
from samehand.population.model import Population
from samehand.scoring.cohort import CohortEmbeddings, pool_samples
from samehand.scoring.linkage import split_row_blocks
from samehand.scoring.writer_changes import SeparationThresholds, cluster_lines
from samehand.segmentation.lines import get_crop_offset, segment_lines
from samehand.segmentation.phrases import compute_page_box, segment_columns

MIN_COLUMN_GAIN = 1.3
"""A river of word spaces can pass for a gutter, so a tie goes to whole lines."""
WORD_CELLS = (7, 3)
MIN_DENSITY = 0.65
"""Of the page's median density in `WORD_CELLS`: excludes the borders of calibration wills."""


@dataclass(frozen=True, eq=False)
class LineClusters:
    """A page's lines in reading order, with the letter count and writer label of each."""

    ink: Ink
    lines: list[Ink]
    letter_counts: np.ndarray
    writer_labels: np.ndarray
    writer_features: Features

    def select_ink(self, selected: np.ndarray) -> Ink:
        """The page with only the lines in the bool mask `selected`."""
        mask = np.zeros_like(self.ink.mask)
        for line in (self.lines[index] for index in np.flatnonzero(selected)):
            left, top = get_crop_offset(line, self.ink)
            mask[top : top + line.mask.shape[0], left : left + line.mask.shape[1]] |= line.mask
        return replace(self.ink, mask=mask)

    def compute_box(self, selected: np.ndarray) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of the `selected` lines, in pixels of the displayed page."""
        return compute_page_box([self.lines[index] for index in np.flatnonzero(selected)])

    def split_runs(self) -> list[np.ndarray]:
        """A bool mask over the lines for each run of consecutive lines by one writer."""
        run_labels = np.r_[0, np.diff(self.writer_labels) != 0].cumsum()
        return [run_labels == index for index in range(run_labels[-1] + 1)]


def compute_clustering_log10_lr(
    first: CohortEmbeddings, second: CohortEmbeddings, population: Population, refused: float = 0
) -> np.ndarray:
    """(first, second) log10 ratios for clustering; they are never shown as evidence.

    They ignore the calibration's bounds, which would tie the clearest pairs. The method's floor and
    ceiling apply, so that a change of script or to capitals is no change of writer. A refused pair
    gets the value `refused`.
    """
    scores = score_embeddings(first, second)
    ratios = population.calibrator.compute_unbounded_log10_lr(
        scores.values, scores.quality_measures
    )
    return np.nan_to_num(np.clip(ratios, scores.floor, scores.ceiling), nan=refused)


def compute_log10_lr_matrix(
    rows: Features, population: Population, refused: float = 0
) -> np.ndarray:
    embeddings = embed_in_cohort(rows, population.statistics)
    blocks = split_row_blocks(np.arange(len(rows)), len(rows))
    return np.vstack(
        [
            compute_clustering_log10_lr(embeddings.take(block), embeddings, population, refused)
            for block in blocks
        ]
    )


def find_text_cells(feature_map: FeatureMap) -> np.ndarray:
    """A mask of the cells within text. A flourish or drawing would resemble another writer."""
    positions = (feature_map.centres - feature_map.centres.min(axis=0)) / feature_map.size_px
    x, y = np.rint(positions * STANDARD_SIZE_PX / CELL_PX).astype(int).T
    letter_counts = np.zeros((y.max() + 1, x.max() + 1), np.float32)
    letter_counts[y, x] = feature_map.letter_counts
    density = cv2.blur(letter_counts, WORD_CELLS, borderType=cv2.BORDER_CONSTANT)[y, x]
    return density > MIN_DENSITY * compute_weighted_quantile(
        density, feature_map.letter_counts, 0.5
    )


def cluster_page_lines(
    ink: Ink, population: Population, thresholds: SeparationThresholds
) -> LineClusters:
    """By whole lines, or column by column where that separates the writers better."""
    layouts = [segment_lines(ink)]
    if len(columns := segment_columns(ink)) > 1:
        layouts.append([line for column in columns for line in segment_lines(column)])
    (by_rows, row_scatter), *others = (
        _cluster_layout(ink, lines, population, thresholds) for lines in layouts
    )
    return next(
        (clusters for clusters, scatter in others if scatter > MIN_COLUMN_GAIN * row_scatter),
        by_rows,
    )


def _cluster_layout(
    ink: Ink, lines: list[Ink], population: Population, thresholds: SeparationThresholds
) -> tuple[LineClusters, float]:
    """The clusters of `lines`, and the scatter of the embeddings between them."""
    feature_map = get_feature_map(ink)
    cells, is_text = assign_cells_to_lines(ink, lines, feature_map), find_text_cells(feature_map)
    features = feature_map.pool([line[is_text[line]] for line in cells])
    labels = cluster_lines(
        features,
        partial(compute_log10_lr_matrix, population=population, refused=np.inf),
        thresholds,
    )
    writers = pool_samples([features.take(labels == label) for label in range(labels.max() + 1)])
    embeddings, weights = writers.vectors[:, WRITER_EMBEDDING], writers.letter_counts
    deviations = embeddings - np.average(embeddings, axis=0, weights=weights)
    scatter = float(weights @ np.square(deviations).sum(axis=1)) if labels.any() else 0.0
    letter_counts = np.array([feature_map.letter_counts[line].sum() for line in cells])
    return LineClusters(ink, lines, letter_counts, labels, writers), scatter
