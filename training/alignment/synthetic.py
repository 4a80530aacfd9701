"""Synthetic words in handwriting fonts, normalized as real lines are."""

import string
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from samehand.imaging.ink import Ink
from samehand.segmentation.strips import render_strips
from training.typesetting import (
    TRAINING_HANDWRITING_FONTS,
    choose_one,
    find_fonts,
    generate_phrase,
)

_FONTS = f"{TRAINING_HANDWRITING_FONTS} ComicNeue-[LRI]* Z003* URWGothic-Book* Dustismo.*"
_EM_PX = 40
_WORDS_PER_LINE = 16
_CAPITALS_FRACTION = 0.15
_RARE_LETTERS = list(string.ascii_lowercase + "jkqvwxz" + "äöüéèàçñ")


def _generate_words(rng: np.random.Generator) -> list[str]:
    """Dictionary words, numbers, and random strings that make the rare letters frequent."""
    words = generate_phrase(rng, _WORDS_PER_LINE - 5).split()
    words += ["".join(rng.choice(_RARE_LETTERS, rng.integers(1, 6))) for _ in range(2)]
    words = [word.capitalize() if rng.random() < 0.15 else word for word in words]
    words.append(str(rng.integers(10 ** rng.integers(1, 6))))
    return [word.upper() for word in words] if rng.random() < _CAPITALS_FRACTION else words


def _render_line(rng: np.random.Generator, font: Path) -> list[tuple[np.ndarray, str]]:
    face, words = ImageFont.truetype(font, _EM_PX), _generate_words(rng)
    tracking_px = max(0, rng.normal(0, 0.08 * _EM_PX))
    tiles = []
    for word in words:
        advances = np.cumsum([_EM_PX, *(face.getlength(letter) + tracking_px for letter in word)])
        tile = Image.new("L", (int(advances[-1]) + _EM_PX, 3 * _EM_PX))
        for letter, left in zip(word, advances, strict=False):
            ImageDraw.Draw(tile).text((left, _EM_PX / 2 + rng.normal(0, 0.7)), letter, 255, face)
        left, _, width, _ = cv2.boundingRect(np.array(tile))
        margin_px = int(_EM_PX * rng.uniform(0.15, 0.4) + tracking_px)
        tiles.append(np.pad(np.array(tile)[:, left : left + width], ((0, 0), (margin_px,) * 2)))
    ink = Ink(np.hstack(tiles) > 70)
    (strip,) = render_strips(ink, [ink])
    ends = np.cumsum([tile.shape[1] for tile in tiles])
    indices = np.searchsorted(ends, np.nonzero(ink.mask)[1], "right")
    cuts = [
        int(strip.x[indices < index].max() + strip.x[indices >= index].min() + 2) // 2
        for index in range(1, len(words))
    ]
    images = np.split(strip.image, cuts, axis=1)
    stretch = rng.lognormal(0, 0.12)
    return [
        (cv2.resize(image, (max(2, int(image.shape[1] * stretch)), len(image))), word)
        for image, word in zip(images, words, strict=True)
        if image.size
    ]


def generate_font_pages(count: int) -> Iterator[list[tuple[np.ndarray, str]]]:
    """Word images with their texts, each list in one font."""
    rng, fonts = np.random.default_rng(0), find_fonts(_FONTS)
    for _ in range(count):
        yield _render_line(rng, choose_one(rng, fonts))
