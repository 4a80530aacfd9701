"""Training words for the letter network, from pages that an earlier network aligned."""

from collections.abc import Sequence

import numpy as np

from samehand.segmentation.lattice import Lattice, align_tokens
from samehand.segmentation.letters import encode_letters
from samehand.segmentation.strips import FRAME_WIDTH_PX, LineStrip
from samehand.segmentation.text import Token

Word = tuple[np.ndarray, list[int]]
"""Columns of a strip with their blank margins, and the letter classes."""

# Lenient, so that words which the network cannot read yet are labelled by their position.
_SUBSTITUTION_ODDS = 0.05
_MIN_POSTERIOR = 0.9
_MIN_LOG_RATIO = -5.0
_MAX_MARGIN_PX = 12


def label_words(
    lattice: Lattice, strips: Sequence[LineStrip], tokens: Sequence[Token]
) -> list[Word]:
    """The strip columns of each aligned word, up to the middle of the gaps beside it."""
    alignment = align_tokens(lattice, _SUBSTITUTION_ODDS)
    pieces, words = lattice.pieces, []

    def find_cut(index: int, neighbour: int) -> float:
        side = neighbour - index
        edge = side * (side * pieces[index].x).max()
        if 0 <= neighbour < len(pieces) and pieces[neighbour].line == pieces[index].line:
            gap = (side * (pieces[neighbour].x - edge)).min()
            return edge + side * np.clip(gap / 2, -2, _MAX_MARGIN_PX)
        return edge + side * FRAME_WIDTH_PX

    is_kept = (alignment.posteriors > _MIN_POSTERIOR) & (
        alignment.token_log_ratios > _MIN_LOG_RATIO
    )
    for index in np.flatnonzero(is_kept):
        start, end = alignment.spans[index]
        left, right = round(find_cut(start, start - 1)), round(find_cut(end - 1, end))
        if right - left > 1:
            image = strips[pieces[start].line].image[:, max(0, left) : right + 1]
            words.append((image, encode_letters(tokens[index].unit)))
    return words
