"""Synthetic pages on which the box of every word is known."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from samehand.io.source import Region, Source
from tests.synthetic_words import WRITER_STYLES
from training.example import generate_word_paths

SIZE_PX, LINE_PITCH_PX, WORD_GAP_PX, WIDTH_PX = 20, 90, 34, 1000
QUESTIONED_TEXT = "please water the lemon tree and keep the garden shutters closed when it rains"
KNOWN_TEXT = "our garden wall fell down and my brother brought a lemon for the cold water pot"


@dataclass(frozen=True, eq=False)
class LabelledPage:
    pixels: np.ndarray
    words: list[tuple[str, Region]]

    @property
    def png(self):
        return cv2.imencode(".png", self.pixels)[1].tobytes()

    def to_source(self, name, **fields):
        return Source(self.png, name=name, **fields)

    def get_region(self, word):
        return next(region for label, region in self.words if label == word)

    def get_word(self, box):
        """The word whose box has an intersection over union of more than 0.6 with `box`."""
        for label, region in self.words:
            width = min(box.right, region.right) - max(box.left, region.left)
            height = min(box.bottom, region.bottom) - max(box.top, region.top)
            areas = sum(
                (each.right - each.left) * (each.bottom - each.top) for each in (box, region)
            )
            if width > 0 and width * height > 0.6 * (areas - width * height):
                return label
        return None


@cache
def generate_labelled_page(text, style="first", seed=0):
    rng, pixels = np.random.default_rng(seed), np.full((440, WIDTH_PX), 250, np.uint8)
    words, origin = [], 50 + 100j
    for word in text.split():
        paths = [p.conj() * SIZE_PX for p in generate_word_paths(word, WRITER_STYLES[style], rng)]
        points = np.concatenate(paths)
        if origin.real + np.ptp(points.real) > WIDTH_PX - 50:
            origin = 50 + 1j * (origin.imag + LINE_PITCH_PX)
        shift = origin - points.real.min()
        curves = [np.c_[(p + shift).real, (p + shift).imag].round().astype(np.int32) for p in paths]
        cv2.polylines(pixels, curves, False, 40, 2, cv2.LINE_AA)
        left, top, width, height = cv2.boundingRect(np.concatenate(curves))
        words.append((word, Region(left - 2, top - 2, left + width + 2, top + height + 2, 1)))
        origin += width + WORD_GAP_PX
    return LabelledPage(pixels, words)
