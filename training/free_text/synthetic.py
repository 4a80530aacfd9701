"""Synthetic pages for the probes: capitals, which no set has enough of, and non-writing."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.signal import lfilter

from samehand.imaging.ink import Ink
from samehand.imaging.ink_serialization import pack_ink
from training.free_text.documents import Document, get_script_family, load_cached_documents
from training.nuisance.pages import make_doodle_page
from training.typesetting import (
    TRAINING_FONTS,
    TRAINING_HANDWRITING_FONTS,
    choose_one,
    find_fonts,
    generate_phrase,
)

SYNTHETIC, NON_WRITING, OTHER_SCRIPT = "synthetic", "non-writing", "other script"
"""The `dataset` of these pages, and the `alteration` of those that are not in Latin letters."""
_PLAIN_FONTS = "ComicNeue-[LRI]* Lato-Light* URWGothic-Book* Dustismo.* DejaVuSans-Extra*"
_ONE_CASE_FONTS = ("BecauseWe", "Junkyard", "MarkedFool", "It_wasn", "Joscelyn")
_OTHER_SCRIPTS = (
    *("Japanese", "Korean", "Armenian", "Georgian", "Ethiopic", "Thai", "Khmer", "Myanmar"),
    *("Sinhala", "Devanagari", "Bengali", "Gurmukhi", "Gujarati", "Tamil", "Malayalam"),
)
_EM_PX = 52
_SHAPE = (420, 1300)


def _warp_randomly(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mask with a random slant and width, tremor within letters and wander between them."""
    y, x = np.indices(_SHAPE, np.float32)
    x = (x + rng.normal(0.1, 0.18) * (y - _SHAPE[0] / 2)) * rng.uniform(0.8, 1.4)
    for step_px in (16, 45):
        knots = rng.normal(0, step_px / 11, (*np.floor_divide(_SHAPE, step_px), 2))
        shift = cv2.resize(knots.astype(np.float32), _SHAPE[::-1], interpolation=cv2.INTER_CUBIC)
        x, y = x + shift[..., 0], y + shift[..., 1]
    return cv2.remap(image, x, y, cv2.INTER_LINEAR) > 90


def _typeset_page(rng: np.random.Generator, font: Path, script: str) -> np.ndarray:
    image, face = Image.new("L", _SHAPE[::-1]), ImageFont.truetype(font, _EM_PX)
    for top in np.arange(10, _SHAPE[0] - 80, rng.uniform(65, 95)):
        words = generate_phrase(rng, 9, get_script_family(script))
        words = words.upper() if script == "capitals" else words
        ImageDraw.Draw(image).text((0, top), words, 255, face)
    return _warp_randomly(np.array(image), rng)


def _draw_oscillations(rng: np.random.Generator) -> np.ndarray:
    """Rows of one repeated movement: loops, waves, zigzags, rings or hatching."""
    image, height_px = np.zeros(_SHAPE, np.uint8), rng.uniform(12, 35)
    advance, swing, phase = rng.uniform(0.08, 0.5), rng.uniform(0, 1.1), rng.uniform(0, 2 * np.pi)
    jitter, is_angular, drawn_share = rng.uniform(0, 0.3), rng.random() < 0.3, rng.uniform(0.3, 2)
    angles = np.arange(0, 600, np.pi if is_angular else 0.2)
    for top in np.arange(40, _SHAPE[0] - 30, height_px * rng.uniform(2.2, 4)):
        gain = np.interp(angles, np.arange(120) * 5, rng.lognormal(0, jitter, 120))
        x = advance * angles + swing * gain * np.cos(angles + phase)
        points = np.c_[x, gain * np.cos(angles)] * height_px + (0, top)
        period = 2 * np.pi * rng.choice((1, 1, 4, 7))
        drawn = angles % period < drawn_share * period
        for run in np.split(np.arange(len(angles)), np.flatnonzero(np.diff(angles // period)) + 1):
            cv2.polylines(image, [points[run[drawn[run]]].astype(np.int32)], False, 255, 3)
    return _warp_randomly(image, rng) if rng.random() < 0.5 else image > 0


def _draw_squiggles(rng: np.random.Generator) -> np.ndarray:
    """Rows of irregular movement without letters, in word-sized runs or whole lines."""
    image, height_px = np.zeros(_SHAPE, np.uint8), rng.uniform(8, 28)
    advance, swing = rng.uniform(0.15, 0.8), rng.uniform(0, 1.2)
    max_knots, is_walk = rng.choice((10, 25, 120)), rng.random() < 0.35
    interpolation = int(rng.choice((cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_LANCZOS4)))
    for top in np.arange(40, _SHAPE[0] - 30, height_px * rng.uniform(3, 5.5)):
        left = 0.0
        while left < _SHAPE[1]:
            knots = rng.normal(0, 1, (rng.integers(max_knots // 3, max_knots) + 2, 2))
            if is_walk:  # The heading wanders, and a spring holds the pen on its line.
                headings = np.cumsum(1.3 * knots[:, 0])
                steps = np.c_[np.cos(headings), np.sin(headings)]
                knots = lfilter([1], [1, -0.75], steps, axis=0)
            knots[:, 0] = swing * knots[:, 0] + advance * np.arange(len(knots))
            path = cv2.resize(knots, (2, 10 * len(knots)), interpolation=interpolation)
            path = path * height_px + (left, top)
            cv2.polylines(image, [path.astype(np.int32)], False, 255, 3)
            left = max(path[:, 0].max(), left) + height_px * rng.uniform(1, 2.5)
    return image > 0


def _generate_pages() -> Iterator[tuple[str, np.ndarray]]:
    """Both cases come in each font, so that the font says nothing about the case."""
    rng = np.random.default_rng(0)
    for font in find_fonts(f"{TRAINING_HANDWRITING_FONTS} {_PLAIN_FONTS}"):
        if not font.name.startswith(_ONE_CASE_FONTS):
            for script in ("capitals", "Latin") * 2:
                yield script, _typeset_page(rng, font, script)
    for script in _OTHER_SCRIPTS * 6:
        font = choose_one(rng, find_fonts(TRAINING_FONTS[script]))
        yield OTHER_SCRIPT, _typeset_page(rng, font, script)
    for _ in range(120):
        yield NON_WRITING, make_doodle_page(rng, _SHAPE) < 150
        yield NON_WRITING, _draw_oscillations(rng)
        yield NON_WRITING, _draw_squiggles(rng)


def load_synthetic_pages() -> list[Document]:
    """Each page's label is its `alteration`."""
    return load_cached_documents(
        SYNTHETIC,
        lambda: (
            Document(SYNTHETIC, "train", "", str(index), "", label, pack_ink(Ink(mask)))
            for index, (label, mask) in enumerate(_generate_pages())
            if mask.sum() > 2000
        ),
    )
