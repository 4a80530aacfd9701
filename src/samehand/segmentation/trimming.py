"""Remove underlines and detached punctuation from an aligned word."""

import cv2
import numpy as np

from samehand.segmentation.gaps import LineComponent
from samehand.segmentation.text import Token

MIN_UNDERLINE_LETTERS = 2.5
MAX_UNDERLINE_HEIGHT_LETTERS = 0.3
MAX_PUNCTUATION_LETTERS = 1.5
MAX_DOT_LETTERS = 0.35


def is_underline(component: LineComponent, size_px: float) -> bool:
    return bool(
        np.ptp(component.columns) > MIN_UNDERLINE_LETTERS * size_px
        and component.height_px < MAX_UNDERLINE_HEIGHT_LETTERS * size_px
    )


def trim_word(word: LineComponent, token: Token, previous: Token, size_px: float) -> LineComponent:
    """Punctuation is sought only where the text has it: a comma may be nearer the next word."""
    components = _split_components(word)
    components = [part for part in components if not is_underline(part, size_px)] or components
    leading_count = token.leading_punctuation_count + previous.trailing_punctuation_count
    centre_row = np.median(word.rows)
    for side, count in ((-1, leading_count), (1, token.trailing_punctuation_count)):
        # A colon or a quotation mark has two components.
        for _ in range(2 * count):
            *rest, last = sorted(components, key=lambda part: side * part.x.mean())
            if not rest or side * last.x.mean() <= max(side * part.x.mean() for part in rest):
                break
            extent = max(last.height_px, np.ptp(last.columns)) / size_px
            is_detached = side * last.x.mean() > max((side * part.x).max() for part in rest)
            is_low, is_high = last.rows.min() > centre_row, last.rows.max() < centre_row
            is_dot = extent < MAX_DOT_LETTERS
            if extent < MAX_PUNCTUATION_LETTERS and (
                (is_low and (is_detached or np.ptp(last.columns) < size_px / 2))
                or (is_detached and (is_dot or is_high))
            ):
                components = rest
    return LineComponent.concatenate(components)


def _split_components(word: LineComponent) -> list[LineComponent]:
    rows, columns = word.rows - word.rows.min(), word.columns - word.columns.min()
    mask = np.zeros((rows.max() + 1, columns.max() + 1), np.uint8)
    mask[rows, columns] = 1
    count, labels = cv2.connectedComponents(mask)
    labels = labels[rows, columns]
    selections = (labels == label for label in range(1, count))
    return [LineComponent(word.line, word.rows[s], word.columns[s], word.x[s]) for s in selections]
