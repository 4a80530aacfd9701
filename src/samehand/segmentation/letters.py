"""The lattice of a text in Latin letters, from a network that scores letters and boundaries."""

import string
import unicodedata
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from scipy.special import softmax

from samehand.imaging.ink import Ink
from samehand.runtime.onnx_session import load_onnx_session
from samehand.segmentation.cuts import cut_line
from samehand.segmentation.gaps import LineComponent
from samehand.segmentation.lattice import (
    LINE_END_LOG_ODDS,
    Lattice,
    compute_span_weights,
    enumerate_spans,
)
from samehand.segmentation.strips import FRAME_WIDTH_PX, LineStrip
from samehand.segmentation.text import Token

NETWORK_FILE = "letters.onnx"
ALPHABET = string.ascii_lowercase + string.digits
"""Classes from 1, without case or accents. Class 0 is the CTC blank, which covers punctuation."""
ANY_LETTER = len(ALPHABET) + 1
"""The class of a letter outside `ALPHABET`, such as ø."""
MAX_UNKNOWN_LETTER_FRACTION = 0.25

# Chosen on calibration writers, with their true texts and with words added, dropped and changed.
BOUNDARY_LOG_ODDS_RANGE = (-6.0, 4.0)
"""A peak below the minimum is no candidate."""
MAX_PIECES_PER_WORD = 10
MIN_SPAN_WEIGHT = 1e-6
MIN_PART_EXTENT_PX = 6
LETTER_LOG_PRIOR = -2.6
"""The network's output is a posterior: dividing by this prior per letter gives a ratio."""
MAX_PRIOR_LETTERS = 14
LOG_RATIO_SCALE = 0.6
"""Tempers the network, whose frames are not independent."""
MIN_EMISSION = 1e-5
MIN_PATH_PROBABILITY = 1e-28
"""With `MIN_EMISSION`, keeps float32 products out of the slow subnormal range."""
MAX_FRAMES_PER_WORD = 150


def encode_letters(unit: str) -> list[int]:
    letters = filter(str.isalnum, unicodedata.normalize("NFKD", unit.casefold()))
    return [ALPHABET.find(letter) + 1 or ANY_LETTER for letter in letters]


def is_latin(tokens: Sequence[Token]) -> bool:
    classes = [index for token in tokens for index in encode_letters(token.unit)]
    return classes.count(ANY_LETTER) < MAX_UNKNOWN_LETTER_FRACTION * len(classes)


def compute_frame_logits(image: np.ndarray) -> np.ndarray:
    """(frames, classes + 1) for a strip's image; the last is the logit of a word boundary."""
    return load_onnx_session(NETWORK_FILE).run(None, {"strip": image[None, None]})[0][0]


def build_letter_lattice(
    lines: Sequence[Ink],
    strips: Sequence[LineStrip],
    tokens: Sequence[Token],
    compute_logits: Callable[[np.ndarray], np.ndarray] = compute_frame_logits,
) -> Lattice:
    """Cut at the peaks of the boundary logit, and score each span as each token by CTC."""
    pieces: list[LineComponent] = []
    log_odds, nodes, emissions = [], [0], []
    for line_index, (line, strip) in enumerate(zip(lines, strips, strict=True)):
        logits = compute_logits(strip.image)
        boundary = logits[:, -1]
        is_peak = (boundary[1:-1] >= boundary[:-2]) & (boundary[1:-1] > boundary[2:])
        peaks = np.flatnonzero(is_peak & (boundary[1:-1] > BOUNDARY_LOG_ODDS_RANGE[0])) + 1
        positions = peaks + softmax(boundary[peaks[:, None] + [-1, 0, 1]], axis=1) @ [
            -0.5,
            0.5,
            1.5,
        ]
        line_pieces, intervals = cut_line(
            line,
            line_index,
            strip.x,
            strip.y,
            positions * FRAME_WIDTH_PX,
            MIN_PART_EXTENT_PX,
        )
        cuts = [a + boundary[peaks[a:b]].argmax() for a, b in pairwise(intervals)]
        pieces += line_pieces
        log_odds += [*boundary[peaks[cuts]].clip(*BOUNDARY_LOG_ODDS_RANGE), LINE_END_LOG_ODDS]
        nodes += (nodes[-1] + np.r_[positions[cuts].round(), len(logits)].astype(int)).tolist()
        emissions.append(softmax(logits[:, :-1], axis=1))
    spans = enumerate_spans(pieces, MAX_PIECES_PER_WORD)
    weights = compute_span_weights(spans, np.array(log_odds, float))
    is_plausible = weights > MIN_SPAN_WEIGHT
    spans, weights = spans[is_plausible], weights[is_plausible]
    spellings = [tuple(encode_letters(token.unit)) for token in tokens]
    indices = {spelling: index for index, spelling in enumerate(dict.fromkeys(spellings))}
    probabilities = compute_ctc_probabilities(
        np.concatenate(emissions), np.array(nodes)[spans], list(indices)
    )
    letter_counts = np.array([min(len(spelling), MAX_PRIOR_LETTERS) for spelling in indices])
    ratios = (probabilities * np.exp(-LETTER_LOG_PRIOR * letter_counts)[:, None]) ** LOG_RATIO_SCALE
    return Lattice(pieces, spans, weights, ratios[[indices[spelling] for spelling in spellings]])


def compute_ctc_probabilities(
    emissions: np.ndarray, ranges: np.ndarray, spellings: Sequence[Sequence[int]]
) -> np.ndarray:
    """(spellings, ranges) the probability that the frames of a range spell exactly that.

    Args:
        emissions: (frames, classes) probabilities.
        ranges: (ranges, 2) first and exclusive last frame.
    """
    emissions = np.column_stack([emissions, 1 - emissions[:, 0]]).clip(MIN_EMISSION)
    # A spelling's states alternate blanks and letters, after one state that cannot be entered.
    states = [[-1, 0, *(state for letter in word for state in (letter, 0))] for word in spellings]
    classes, lasts = np.concatenate(states), np.cumsum([*map(len, states)]) - 1
    can_skip = ((classes[2:] > 0) & (classes[2:] != classes[:-2])).astype(np.float32)
    emissions = (emissions[:, classes] * (classes >= 0)).astype(np.float32)
    lengths = np.ptp(ranges, axis=1)
    starts, start_indices = np.unique(ranges[:, 0], return_inverse=True)
    max_lengths = np.zeros(len(starts), int)
    np.maximum.at(max_lengths, start_indices, lengths)
    # With the longest first, the starts that still need frames are a prefix.
    order = np.argsort(-max_lengths)
    starts, rows = starts[order], np.argsort(order)[start_indices]
    forward = np.tile(np.roll(classes < 0, 1).astype(np.float32), (len(starts), 1))
    probabilities = np.zeros((len(ranges), len(spellings)))
    for step in range(min(lengths.max(), MAX_FRAMES_PER_WORD)):
        previous = forward[: np.count_nonzero(max_lengths > step)]
        forward = previous + np.float32(MIN_PATH_PROBABILITY)
        forward[:, 1:] += previous[:, :-1]
        forward[:, 2:] += previous[:, :-2] * can_skip
        forward *= emissions[starts[: len(forward)] + step]
        ending = np.flatnonzero(lengths == step + 1)
        probabilities[ending] = forward[rows[ending, None], lasts]
        probabilities[ending] += forward[rows[ending, None], lasts - 1]
    return probabilities.T
