"""The lattices of a text in Chinese characters, written in rows or in columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from samehand.imaging.ink import Ink
from samehand.segmentation.character_shapes import (
    compute_shape_features,
    extract_stroke_points,
    load_character_templates,
)
from samehand.segmentation.cuts import cut_line
from samehand.segmentation.gaps import LineComponent
from samehand.segmentation.lattice import (
    LINE_END_LOG_ODDS,
    Lattice,
    compute_span_weights,
    enumerate_spans,
)
from samehand.segmentation.lines import crop_ink, segment_lines
from samehand.segmentation.spacing import compute_width_likelihood
from samehand.segmentation.text import Token

# Lengths are in cells. The constants were chosen on calibration writers.
CELL_HEIGHT_QUANTILE = 0.75
MIN_CELL_PX = 8.0
PROFILE_SIGMA = 0.05
MIN_PART_WIDTH = 0.25
GAP_LOG_ODDS_SLOPE = 10
GAP_LOG_ODDS_RANGE = (-1.5, 3.0)
MAX_PIECES_PER_TOKEN = 12
MAX_CHARACTER_WIDTH = 1.7
CHARACTER_WIDTH, CHARACTER_WIDTH_SIGMA = 0.85, 0.3
WIDTH_LIKELIHOOD_FLOOR = 0.02
NON_CHARACTER_WIDTH_SIGMA = 0.35
PUNCTUATION_EXTENT, PUNCTUATION_EXTENT_SIGMA = 0.22, 0.45
MIN_CHARACTER_EXTENT = 0.4
NEUTRAL_COSINE, COSINE_LOG_RATIO_SLOPE = 0.33, 18
"""A character's log likelihood ratio is linear in the cosine with its template."""
UNKNOWN_CHARACTER_COSINE = 0.27
"""Lets a character without a template hold its position, but never be confident."""


def build_character_lattices(
    ink: Ink, rows: Sequence[Ink], tokens: Sequence[Token]
) -> Iterator[tuple[Sequence[Ink], Lattice]]:
    """Lines and their lattice for each layout: `rows`, then columns from either side."""
    whole = crop_ink(ink, *np.nonzero(ink.mask))
    # A few large characters can resemble lines of small ones; two lines never have this aspect.
    height, width = whole.mask.shape
    min_single_line_aspect = sum(token.width for token in tokens) / 2
    if height < min_single_line_aspect * width:
        rows = [whole] if width > min_single_line_aspect * height else rows
        yield rows, _build_lattice(rows, tokens, is_vertical=False)
    if height >= min_single_line_aspect * width:
        yield [whole], _build_lattice([whole], tokens, is_vertical=True)
    elif width <= min_single_line_aspect * height:
        columns = [*map(_transpose_ink, segment_lines(_transpose_ink(ink)))]
        for lines in (columns[::-1], columns):
            yield lines, _build_lattice(lines, tokens, is_vertical=True)


def _transpose_ink(ink: Ink) -> Ink:
    return replace(ink, mask=np.ascontiguousarray(ink.mask.T), to_page=ink.to_page[:, [1, 0, 2]])


def _estimate_cell_size_px(masks: Sequence[np.ndarray]) -> float:
    """Estimate a full character's height from windows along horizontal lines."""
    heights = []
    for mask in masks:
        step = max(1, len(mask) // 2)
        for left in range(0, mask.shape[1], step):
            ink_rows = np.flatnonzero(mask[:, left : left + step].any(axis=1))
            heights += [np.ptp(ink_rows) + 1] if len(ink_rows) else []
    return max(MIN_CELL_PX, float(np.quantile(heights, CELL_HEIGHT_QUANTILE)))


def _cut_at_minima(
    line: Ink, line_index: int, cell_px: float, is_vertical: bool
) -> tuple[list[LineComponent], list[np.ndarray]]:
    """The pieces between the minima of the projection profile, and their stroke points."""
    x = np.nonzero(line.mask)[0 if is_vertical else 1]
    profile = gaussian_filter1d(np.bincount(x).astype(float), PROFILE_SIGMA * cell_px)
    cuts = np.flatnonzero((profile[1:-1] < profile[:-2]) & (profile[1:-1] <= profile[2:])) + 1
    y = np.zeros(len(x))  # Only a part's width counts.
    pieces, _ = cut_line(line, line_index, x / cell_px, y, cuts / cell_px, MIN_PART_WIDTH)
    labels = np.zeros(line.mask.shape, np.int16)
    for index, piece in enumerate(pieces):
        labels[piece.rows, piece.columns] = index
    points = extract_stroke_points(line)
    point_labels = labels[points[:, 1].astype(int), points[:, 0].astype(int)]
    return pieces, [points[point_labels == index] for index in range(len(pieces))]


def _build_lattice(lines: Sequence[Ink], tokens: Sequence[Token], is_vertical: bool) -> Lattice:
    cell_px = _estimate_cell_size_px([line.mask.T if is_vertical else line.mask for line in lines])
    pieces, points = [], []
    for line_index, line in enumerate(lines):
        line_pieces, line_points = _cut_at_minima(line, line_index, cell_px, is_vertical)
        pieces += line_pieces
        points += line_points
    lefts, rights = np.array([(piece.x.min(), piece.x.max() + 1 / cell_px) for piece in pieces]).T
    log_odds = (GAP_LOG_ODDS_SLOPE * (np.roll(lefts, -1) - rights) - 1).clip(*GAP_LOG_ODDS_RANGE)
    log_odds[np.diff([piece.line for piece in pieces], append=-1) != 0] = LINE_END_LOG_ODDS
    spans = enumerate_spans(pieces, MAX_PIECES_PER_TOKEN)
    widths = np.array([rights[start:end].max() - lefts[start:end].min() for start, end in spans])
    max_width = MAX_CHARACTER_WIDTH * max(1, *(token.width for token in tokens))
    is_plausible = (widths < max_width) | (np.ptp(spans, axis=1) == 1)
    spans, widths = spans[is_plausible], widths[is_plausible]

    templates = load_character_templates()
    extents = widths.copy()
    features = np.zeros((len(spans), len(templates.mean)), np.float32)
    for index in np.flatnonzero(widths < MAX_CHARACTER_WIDTH):
        span_points = np.concatenate(points[slice(*spans[index])])
        if len(span_points):
            extents[index] = (np.ptp(span_points[:, :2], axis=0).max() + 1) / cell_px
            features[index] = compute_shape_features(span_points)
    is_character = features.any(axis=1) & (extents > MIN_CHARACTER_EXTENT)
    vectors = templates.project_features(features) * is_character[:, None]
    background = WIDTH_LIKELIHOOD_FLOOR + compute_width_likelihood(
        # 一 in a column is as thin as a comma.
        np.where(widths < MIN_CHARACTER_EXTENT, extents, widths),
        CHARACTER_WIDTH,
        CHARACTER_WIDTH_SIGMA,
    )

    def compute_ratios(token: Token) -> np.ndarray:
        if token.is_character and not token.unit:
            return is_character.astype(float)
        if not token.unit:
            sizes = extents, PUNCTUATION_EXTENT, PUNCTUATION_EXTENT_SIGMA
            return compute_width_likelihood(*sizes) / background
        if not token.is_character:
            sizes = widths, CHARACTER_WIDTH * token.width, NON_CHARACTER_WIDTH_SIGMA
            return compute_width_likelihood(*sizes) / background
        cosines = UNKNOWN_CHARACTER_COSINE * is_character
        if token.unit in templates.indices:
            cosines = vectors @ templates.templates[templates.indices[token.unit]]
        return np.exp(COSINE_LOG_RATIO_SLOPE * (cosines - NEUTRAL_COSINE))

    weights = compute_span_weights(spans, log_odds) * background
    return Lattice(pieces, spans, weights, np.array([*map(compute_ratios, tokens)]))
