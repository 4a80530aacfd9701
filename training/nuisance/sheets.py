"""Clean writing for the nuisance network, as uint8 darkness images at one letter size.

Real handwriting comes from train writers only. Scripts that no data set has are imitated from
fonts, so that a headline (Devanagari) or a row of round letters (Myanmar) is not nuisance.
"""

from collections import defaultdict
from collections.abc import Iterator

import cv2
import numpy as np

from samehand.imaging.binarization import convert_to_grey
from samehand.imaging.components import label_components
from samehand.imaging.geometry import resize_image
from samehand.io.manifest import ManifestEntry, read_manifest
from samehand.io.pages import read_pages
from samehand.preprocessing.binarized_page import binarize_page
from samehand.preprocessing.layout import estimate_layout, estimate_letter_size
from samehand.preprocessing.unit_ink import binarize_unit
from training import typesetting
from training.datasets import CACHE_DIRECTORY, get_manifest_path, save_arrays
from training.nuisance.crops import SHEET_SIZE_PX
from training.page_crops import synthesize_handwriting
from training.typesetting import choose_one, find_fonts

SHEET_SHAPE = (640, 1024)
PAGE_COUNTS = {
    "icdar2013": 180,
    "csafe": 260,
    "icfhr2012_arabic": 80,
    "khatt_lines": 120,
    "hebrew": 110,
    "cerug": 68,
    "chinese_sheets": 16,
}
UNIT_COUNTS = {
    "german_words": 900,
    "dutch_signatures": 160,
    "cedar_signatures": 240,
    "crossmedia_signatures": 200,
}

type Sheet = tuple[str, np.ndarray]


def _sample_entries(rng: np.random.Generator, dataset: str, count: int) -> list[ManifestEntry]:
    entries = [e for e in read_manifest(get_manifest_path(dataset), ["train"]) if e.text != "PHR"]
    return [entries[index] for index in rng.permutation(len(entries))[:count]]


def _normalize_size(image: np.ndarray) -> np.ndarray:
    components = label_components((image > 100).astype(np.uint8))
    size_px = estimate_letter_size(components, components.area >= min(12, components.area.max()))
    return resize_image(image, np.clip(SHEET_SIZE_PX / size_px, 0.2, 2))


def _crop_randomly(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """The fullest of four random windows of `SHEET_SHAPE`."""
    corners = rng.integers(np.maximum(np.subtract(image.shape, SHEET_SHAPE), 1), size=(4, 2))
    windows = (image[y : y + SHEET_SHAPE[0], x : x + SHEET_SHAPE[1]] for y, x in corners)
    return max(windows, key=np.count_nonzero)


def _make_page_sheets(rng: np.random.Generator) -> Iterator[Sheet]:
    for dataset, count in PAGE_COUNTS.items():
        for entry in _sample_entries(rng, dataset, count):
            grey = convert_to_grey(next(read_pages(entry.path)).pixels)
            page = binarize_page(grey, estimate_layout(grey))
            mask = page.components.draw_mask(
                page.peak_darkness > 0.4 * np.quantile(page.peak_darkness, 0.9)
            )
            darkness = page.darkness & cv2.dilate(mask, np.ones((3, 3), np.uint8))
            darkness = cv2.convertScaleAbs(
                darkness, alpha=255 / np.quantile(darkness[mask > 0], 0.9)
            )
            yield dataset, _crop_randomly(rng, resize_image(darkness, SHEET_SIZE_PX / page.size_px))


def _make_unit_sheets(rng: np.random.Generator) -> Iterator[Sheet]:
    """Single words and signatures, set in lines."""
    for dataset, count in UNIT_COUNTS.items():
        sheet, left, top, line_height = np.zeros(SHEET_SHAPE, np.uint8), 0, 0, 0
        for entry in _sample_entries(rng, dataset, count):
            mask = binarize_unit(next(read_pages(entry.path)).pixels)[0] * np.uint8(255)
            x, y, width, height = cv2.boundingRect(mask)
            if not width:
                continue
            word = _normalize_size(mask[y : y + height, x : x + width])[:260, : SHEET_SHAPE[1]]
            height, width = word.shape
            if left + width > SHEET_SHAPE[1]:
                left, top, line_height = 0, top + line_height + 4, 0
            if top + height > SHEET_SHAPE[0]:
                yield dataset, sheet
                sheet, left, top, line_height = np.zeros_like(sheet), 0, 0, 0
            sheet[top : top + height, left : left + width] = word
            left, line_height = left + width + 24, max(line_height, height)


def _make_font_sheets(rng: np.random.Generator) -> Iterator[Sheet]:
    for script, patterns in typesetting.TRAINING_FONTS.items():
        fonts = find_fonts(patterns)
        for _ in range(30 if script == "Latin" else 1):
            text = typesetting.typeset_text(rng, choose_one(rng, fonts), 44, (500, 800), script)
            yield "print", _normalize_size(text)
        for _ in range(10 if script in ("Devanagari", "Bengali") else 4):
            text = typesetting.typeset_text(rng, choose_one(rng, fonts), 64, (640, 900), script)
            yield (
                "imitation",
                _crop_randomly(rng, _normalize_size(synthesize_handwriting(rng, text))),
            )
    for font in find_fonts(typesetting.TRAINING_HAND_FONTS):
        text = typesetting.typeset_text(rng, font, 80, (640, 1000))
        yield "imitation", _crop_randomly(rng, _normalize_size(synthesize_handwriting(rng, text)))


def load_sheets() -> dict[str, list[np.ndarray]]:
    """Sheets by source, made once and cached under `CACHE_DIRECTORY` as 16-level PNG images."""
    sheets = defaultdict(list)
    makers = {"pages": _make_page_sheets, "units": _make_unit_sheets, "fonts": _make_font_sheets}
    for name, make_sheets in makers.items():
        path = CACHE_DIRECTORY / f"nuisance-sheets-{name}.npz"
        if not path.exists():
            encoded = {
                f"{source}|{index}": cv2.imencode(
                    ".png", sheet // 16 * 17, [cv2.IMWRITE_PNG_COMPRESSION, 6]
                )[1]
                for index, (source, sheet) in enumerate(make_sheets(np.random.default_rng(0)))
            }
            save_arrays(path, encoded)
        with np.load(path) as stored:
            for key in stored.files:
                sheets[key.split("|")[0]].append(cv2.imdecode(stored[key], cv2.IMREAD_GRAYSCALE))
    return dict(sheets)
