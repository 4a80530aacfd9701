"""Each copy of a fixed text as one strip: its lines straightened and joined end to end.

Only `train` writers are read. `english2`, `sheet4` and all of `arabic_words` are left out, so that
the benchmark has words and characters that the network has never seen.
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from samehand.imaging.ink import Ink
from samehand.imaging.skeleton import STANDARD_SIZE_PX
from samehand.spotting.frames import label_points
from samehand.spotting.straightening import straighten_line
from training.free_text.documents import load_documents
from training.spotting.strip_file import STRIP_HEIGHT_PX, save_strips
from training.typesetting import (
    HELD_OUT_HANDWRITING_FONTS,
    TRAINING_FONTS,
    TRAINING_HANDWRITING_FONTS,
    find_fonts,
    generate_phrase,
)

TEXTS = {
    "csafe": ("LND", "WOZ", "PHR"),
    "icdar2013": ("english1", "greek1", "greek2"),
    "icfhr2012_arabic": ("arabic1", "arabic2", "arabic3"),
    "cerug": ("chinese1",),
    "chinese_sheets": ("sheet1", "sheet2", "sheet3"),
}
MAX_COPIES_PER_WRITER = {"PHR": 1}
SHEET_CELL_PX = 128
_PLAIN_FONTS = "ComicNeue-Light* Lato-Light* URWGothic-Book.* Z003*"
_IRREGULAR_FONTS = ("BecauseWe", "Junkyard", "MarkedFool", "It_wasn", "Joscelyn", "Humor", "femke")
_EM_PX = 44


def join_lines(ink: Ink, line_numbers: np.ndarray) -> np.ndarray:
    """The strip of `ink`, whose skeleton points are on the lines `line_numbers`."""
    points, lengths_px = ink.skeleton.points, ink.skeleton.lengths_px
    scale = STANDARD_SIZE_PX / ink.skeleton.size_px
    selections = (line_numbers == number for number in np.unique(line_numbers))
    return np.hstack(
        [straighten_line(points[s], lengths_px[s], scale, STRIP_HEIGHT_PX)[0] for s in selections]
    )


def _number_rows(ink: Ink, pitch_px: int) -> np.ndarray:
    return (ink.skeleton.points[:, 1] + ink.skeleton.corner[1]) // pitch_px


def generate_handwritten_strips() -> Iterator[tuple[str, np.ndarray]]:
    for dataset, texts in TEXTS.items():
        writers: list[tuple[str, str]] = []
        for document in load_documents(dataset, "train"):
            key = (document.writer, document.text)
            if document.text not in texts or document.script == "capitals":
                continue
            if writers.count(key) >= MAX_COPIES_PER_WRITER.get(document.text, 2):
                continue
            writers.append(key)
            ink = Ink(document.ink.mask)
            if dataset == "chinese_sheets":
                numbers = _number_rows(ink, SHEET_CELL_PX)
            else:
                numbers = label_points(ink)[0]
            # From right to left, a line continues at the right end of the next.
            yield document.text, join_lines(ink, -numbers if "arabic" in dataset else numbers)


def _typeset_strip(font: Path, words: Sequence[str]) -> np.ndarray:
    lines, pitch_px = list(batched(words, 12, strict=False)), 2 * _EM_PX
    face = ImageFont.truetype(font, _EM_PX)
    width_px = int(max(face.getlength(" ".join(line)) for line in lines)) + 2 * _EM_PX
    image = Image.new("L", (width_px, pitch_px * len(lines)))
    for number, line in enumerate(lines):
        position = (_EM_PX, (number + 0.65) * pitch_px)
        ImageDraw.Draw(image).text(position, " ".join(line), 255, face, anchor="ls")
    ink = Ink(cv2.dilate(np.array(image), np.ones((2, 2), np.uint8)) > 100)
    return join_lines(ink, _number_rows(ink, pitch_px))


def generate_typeset_strips() -> Iterator[tuple[str, np.ndarray]]:
    """Random words in handwriting fonts, for the letter groups that the fixed texts lack."""
    rng = np.random.default_rng(0)
    fonts = find_fonts(f"{TRAINING_HANDWRITING_FONTS} {HELD_OUT_HANDWRITING_FONTS} {_PLAIN_FONTS}")
    two_case_fonts = [font for font in fonts if not font.name.startswith(_IRREGULAR_FONTS)]
    for text in ("typeset1", "typeset2", "typeset3", "capitals"):
        phrase = generate_phrase(rng, 130)
        words = (phrase.upper() if text == "capitals" else phrase).split()
        for font in fonts if text == "capitals" else two_case_fonts:
            yield (
                text,
                _typeset_strip(font, words),
            )
    words = generate_phrase(rng, 100, "Cyrillic").split()
    for font in find_fonts(TRAINING_FONTS["Cyrillic"]):
        if "Bold" not in font.name and "Mono" not in font.name:
            yield "cyrillic", _typeset_strip(font, words)


if __name__ == "__main__":
    save_strips(Path(sys.argv[1]), [*generate_typeset_strips(), *generate_handwritten_strips()])
