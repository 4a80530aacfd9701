"""Forced alignment of tokens to spans of ink, with posteriors.

A segmentation's weight is the product of its spans' priors and likelihood ratios. The sum over
segmentations also admits inserted, deleted and substituted words, so that an error in the
transcription does not shift every later word.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from samehand.segmentation.gaps import LineComponent

INDEL_ODDS = 0.018
"""Prior odds that a given word is missing from the transcription, or from the image."""
MIN_SPAN_IOU = 0.88
"""Spans with this intersection over union of ink differ by at most a comma."""
LINE_END_LOG_ODDS = 30.0
MIN_PROBABILITY = np.finfo(float).tiny


@dataclass(frozen=True, eq=False)
class Lattice:
    """Every way to divide a page into tokens.

    Attributes:
        pieces: the smallest groups of ink, in reading order.
        spans: (spans, 2) start and exclusive end of every run of pieces that could be a token.
        weights: (spans,) the prior weight of each span.
        likelihood_ratios: (tokens, spans) of that token against any token.
    """

    pieces: Sequence[LineComponent]
    spans: np.ndarray
    weights: np.ndarray
    likelihood_ratios: np.ndarray


@dataclass(frozen=True, eq=False)
class Alignment:
    """The most probable span of pieces for each token.

    Attributes:
        spans: (tokens, 2) start and exclusive end index.
        posteriors: (tokens,) the probability of that span.
        token_log_ratios: (tokens,) the natural log likelihood ratio of the token in that span.
        ink_fraction: the expected share of the ink that belongs to a token.
        log_weight: the natural log of the total weight of all alignments.
        exact_probability: the probability of no insertion or deletion.
        log_likelihood_ratio: of this transcription against an unknown one.
    """

    spans: np.ndarray
    posteriors: np.ndarray
    token_log_ratios: np.ndarray
    ink_fraction: float
    log_weight: float
    exact_probability: float
    log_likelihood_ratio: float


def align_tokens(lattice: Lattice, substitution_odds: float = 0.0) -> Alignment:
    """Run the forward-backward algorithm. `substitution_odds` is a floor under every ratio."""
    starts, ends = lattice.spans.T
    node_count = len(lattice.pieces) + 1
    token_weights = lattice.weights * (lattice.likelihood_ratios + substitution_odds)

    def sum_path_weights(weights: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The total weight of paths from each node to `targets`, through any unknown words."""
        steps = np.zeros((node_count, node_count))
        steps[starts, ends] = -weights
        return solve_triangular(steps, targets, unit_diagonal=True, check_finite=False)

    nodes = np.eye(node_count)
    insertions = sum_path_weights(INDEL_ODDS * lattice.weights, nodes)
    forward = _run_forward_pass(token_weights, starts, ends, 0, insertions, INDEL_ODDS)
    backward = _run_forward_pass(token_weights[::-1], ends, starts, -1, insertions.T, INDEL_ODDS)
    backward, log_total = backward[::-1], forward[-1, -1]
    log_exact = _run_forward_pass(token_weights, starts, ends, 0, None, 0)[-1, -1]
    log_weights = np.log(token_weights + MIN_PROBABILITY)
    posteriors = np.exp(
        (forward[:-1, starts] + log_weights + backward[1:, ends] - log_total).clip(max=0)
    )
    best = posteriors.argmax(axis=1)
    areas = np.cumsum([0, *(len(piece.rows) for piece in lattice.pieces)])[lattice.spans]
    intersection = np.minimum(areas[:, 1], areas[best, 1:]) - np.maximum(
        areas[:, 0], areas[best, :1]
    )
    union = np.ptp(areas, axis=1) + np.ptp(areas[best], axis=1, keepdims=True) - intersection
    return Alignment(
        lattice.spans[best],
        np.sum(posteriors, axis=1, where=intersection >= MIN_SPAN_IOU * union).clip(max=1),
        np.log(lattice.likelihood_ratios[range(len(best)), best] + MIN_PROBABILITY),
        float(posteriors.sum(axis=0) @ np.ptp(areas, axis=1) / areas.max()),
        float(log_total),
        float(np.exp(min(0, log_exact - log_total))),
        float(
            log_exact - np.log(sum_path_weights(lattice.weights, nodes[-1])[0] + MIN_PROBABILITY)
        ),
    )


def _run_forward_pass(
    token_weights: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    start_node: int,
    insertions: np.ndarray | None,
    deletion_odds: float,
) -> np.ndarray:
    """(tokens + 1, nodes) the log weight of all paths that reach a node with that many tokens."""
    node_count = max(sources.max(), targets.max()) + 1
    sums = np.eye(1, node_count, start_node % node_count)[0]
    sums = sums if insertions is None else sums @ insertions
    log_scale, log_sums = 0.0, [np.log(sums + MIN_PROBABILITY)]
    for weights in token_weights:
        sums = np.bincount(targets, sums[sources] * weights, node_count) + deletion_odds * sums
        sums = sums if insertions is None else sums @ insertions
        scale = sums.max() + MIN_PROBABILITY
        sums, log_scale = sums / scale, log_scale + np.log(scale)
        log_sums.append(np.log(sums + MIN_PROBABILITY) + log_scale)
    return np.array(log_sums)


def compute_span_weights(spans: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """The probability that a span has no boundary within it and one at its end.

    `log_odds` are those of a boundary after each piece.
    """
    starts, ends = spans.T
    log_normalizers = np.concatenate([[0], np.cumsum(np.logaddexp(0, log_odds))])
    return np.exp(log_odds[ends - 1] - log_normalizers[ends] + log_normalizers[starts])


def enumerate_spans(pieces: Sequence[LineComponent], max_piece_count: int) -> np.ndarray:
    """(spans, 2) every run of at most `max_piece_count` pieces within one line."""
    lines = [piece.line for piece in pieces]
    stops = np.searchsorted(lines, lines, "right")
    return np.array(
        [
            (start, end)
            for start, stop in enumerate(stops)
            for end in range(start + 1, min(stop, start + max_piece_count) + 1)
        ]
    )
