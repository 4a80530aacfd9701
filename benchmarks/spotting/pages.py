"""Pages whose words have known boxes: aligned to their text, or composed of single images."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import batched, product
from pathlib import Path

import cv2
import numpy as np

from samehand.io.manifest import read_manifest
from samehand.io.pages import read_pages
from samehand.io.source import Region, Source
from samehand.preprocessing.cleaning import clean_page
from samehand.segmentation.phrases import compute_page_box
from samehand.segmentation.words import segment_words
from training.alignment.texts import TEXTS
from training.datasets import get_manifest_path

SHEET_CELL_PX = 128
SHEET_SIDE_CELLS = 10
ARABIC_WORDS_PER_LINE = 4
INK_THRESHOLD = 150
BORDER_PX = 4
"""Many images of `arabic_words` have traces of the form there, which would widen their boxes."""
BENCHMARK_TEXTS = TEXTS | {
    "test english1": "If we desire to avoid insult, we must be able to repel it. If we desire to "
    "secure peace one of the most powerful instruments of our rising prosperity it must be known "
    "that we are at all times ready for war.",
    "test english2": "The willingness with which our young people are likely to serve in any war "
    "no matter how justified shall be directly proportional to how they perceive veterans of early "
    "wars were treated and appreciated by our nation.",
}
"""The test writers of `icdar2013` copied other texts than the rest; model-labelled."""


@dataclass(frozen=True, eq=False)
class LabelledPage:
    file: Source
    words: list[tuple[str, Region]]


def list_writers(dataset: str, split: str) -> list[dict[str, list[Path]]]:
    """For each writer, the paths of each text in the order of their documents."""
    writers: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    entries = read_manifest(get_manifest_path(dataset), [split])
    for entry in sorted(entries, key=lambda entry: (entry.writer, entry.document)):
        writers[entry.writer][entry.text].append(entry.path)
    return [dict(texts) for texts in writers.values()]


@cache
def align_page(path: Path, text: str) -> LabelledPage:
    """The words that the alignment is sure of. It shares no network with spotting."""
    ink = clean_page(next(read_pages(path))).ink
    segmentation = segment_words(ink, BENCHMARK_TEXTS[text]) if ink else None
    units = segmentation.units if segmentation and not segmentation.mismatch else []
    words = [(unit.unit.casefold(), Region(*compute_page_box([unit]), 1)) for unit in units]
    return LabelledPage(Source(path), words)


def _compose_page(
    lines: Sequence[Sequence[tuple[str, np.ndarray]]], gap_px: int, name: str
) -> LabelledPage:
    """Paste labelled grey images in `lines`, each centred on its line."""
    pitch_px = max(len(image) for line in lines for _, image in line) + gap_px
    width_px = max(sum(image.shape[1] + gap_px for _, image in line) for line in lines)
    page, words = np.full(((len(lines) + 1) * pitch_px, width_px + pitch_px), 255, np.uint8), []
    for number, line in enumerate(lines, 1):
        left = pitch_px // 2
        for label, image in line:
            top = number * pitch_px - len(image) // 2
            page[top : top + len(image), left : left + image.shape[1]] = image
            x, y, width, height = cv2.boundingRect((image < INK_THRESHOLD).view(np.uint8))
            if width:
                words.append((label, Region(left + x, top + y, left + x + width, top + y + height)))
            left += image.shape[1] + gap_px
    return LabelledPage(Source(cv2.imencode(".png", page)[1].tobytes(), name=name), words)


def compose_chinese_page(path: Path, rng: np.random.Generator) -> LabelledPage:
    """The sheet with its cells shuffled, so that no neighbour gives a character away."""
    sheet, starts = cv2.imread(path, cv2.IMREAD_GRAYSCALE), range(SHEET_SIDE_CELLS)
    cells = [
        (f"{row},{column}", sheet[row * SHEET_CELL_PX :, column * SHEET_CELL_PX :])
        for row, column in rng.permutation(list(product(starts, starts)))
    ]
    cells = [(label, image[:SHEET_CELL_PX, :SHEET_CELL_PX]) for label, image in cells]
    return _compose_page(list(batched(cells, SHEET_SIDE_CELLS, strict=True)), 0, path.name)


def compose_arabic_page(
    texts: dict[str, list[Path]], repetition: int, rng: np.random.Generator
) -> LabelledPage:
    """One writer's ten words, once each and in a random order."""
    words = []
    for text in rng.permutation(list(texts)):
        image = cv2.imread(texts[text][repetition], cv2.IMREAD_GRAYSCALE)
        image = image[BORDER_PX:-BORDER_PX, BORDER_PX:-BORDER_PX]
        x, y, width, height = cv2.boundingRect((image < INK_THRESHOLD).view(np.uint8))
        words.append((str(text), image[y : y + height, x : x + width]))
    gap_px = int(np.median([len(image) for _, image in words])) // 2
    lines = list(batched(words, ARABIC_WORDS_PER_LINE, strict=False))
    return _compose_page(lines, gap_px, "composed page")
