"""Training crops for the page networks, sampled from sheets of handwriting, print and clutter.

Real handwriting comes from train writers only. Scripts that no dataset covers are synthesized by
skeletonizing and warping a font, so that the network does not classify unseen scripts as print.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from samehand.imaging.binarization import binarize_adaptive, convert_to_grey
from samehand.imaging.components import label_components
from samehand.imaging.geometry import resize_image
from samehand.imaging.orientation import ORIENTATION_COUNT, apply_orientation
from samehand.imaging.skeleton import skeletonize_mask
from samehand.io.manifest import read_manifest
from samehand.io.pages import read_pages
from samehand.io.source import Source
from samehand.preprocessing.binarized_page import binarize_page
from samehand.preprocessing.cell_classification import (
    CELL_CLASSES,
    CELL_PX,
    HANDWRITING,
    HANDWRITING_FONT,
    LETTER_PX,
    OTHER,
    PRINT,
    compute_cell_coverage,
)
from samehand.preprocessing.layout import Layout, estimate_layout, estimate_letter_size
from samehand.preprocessing.unit_ink import binarize_unit
from training.datasets import CACHE_DIRECTORY, get_manifest_path, save_arrays
from training.simulated_pages import make_blank_page, paste_ink, simulate_photograph
from training.typesetting import (
    DRAWINGS,
    TRAINING_FONTS,
    TRAINING_HANDWRITING_FONTS,
    TRAINING_PHOTOS,
    choose_one,
    draw_stamp,
    find_fonts,
    find_photos,
    generate_drawing,
    typeset_text,
)

CROP_PX = 96
SHEET_SIZE_PX = 2 * LETTER_PX
SHEET_SHAPE = (520, 640)

# Dataset: script and image count.
PAGES = {
    "icdar2013": ("Latin", 240),
    "csafe": ("Latin", 150),
    "icfhr2012_arabic": ("Arabic", 140),
    "khatt_lines": ("Arabic", 200),
    "hebrew": ("Hebrew", 220),
}
UNITS = {
    "german_words": ("Words", 1100),
    "dutch_signatures": ("Words", 150),
    "cedar_signatures": ("Words", 200),
    "crossmedia_signatures": ("Chinese", 700),
}
SCRIPT_WEIGHTS = {
    "hand": {"Latin": 8, "Words": 2, "Greek": 2, "Arabic": 4, "Hebrew": 2.5, "Chinese": 1.5},
    "imitation": {"Cyrillic": 3, "Devanagari": 3, "Latin": 2},
    "print": {"Latin": 25, "Arabic": 3, "Cyrillic": 2, "Hebrew": 2},
    "other": {"photo": 8, "texture": 5, "stamp": 3, "shapes": 3, "music": 3, "table": 3},
}
"""Sampling weights of the scripts within each kind; the default is 1."""

Sheet = tuple[tuple[str, str], np.ndarray]


def _resize_to_sheet_scale(mask: np.ndarray) -> np.ndarray:
    components = label_components((mask > 100).astype(np.uint8))
    size_px = estimate_letter_size(components, components.area >= min(12, components.area.max()))
    return resize_image(mask, np.clip(SHEET_SIZE_PX / size_px, 0.2, 2))


def _sample_entries(rng: np.random.Generator, dataset: str, count: int) -> list:
    entries = read_manifest(get_manifest_path(dataset), ["train"])
    return [entries[index] for index in rng.permutation(len(entries))[:count]]


def _binarize_to_sheet(image: Path | bytes | np.ndarray) -> np.ndarray:
    """Return a page's darker components, binarized and scaled as in preprocessing."""
    grey = convert_to_grey(next(read_pages(Source(image))).pixels)
    binarized = binarize_page(grey, estimate_layout(grey))
    dark = (
        binarized.peak_darkness > 0.4 * np.quantile(binarized.peak_darkness, 0.9)
        if binarized.components.count
        else []
    )
    return resize_image(
        binarized.components.draw_mask(np.array(dark, bool)), SHEET_SIZE_PX / binarized.size_px
    )


def _generate_page_sheets(rng: np.random.Generator) -> Iterator[Sheet]:
    for dataset, (script, count) in PAGES.items():
        for entry in _sample_entries(rng, dataset, count):
            yield (
                ("hand", "Greek" if "greek" in entry.text else script),
                _binarize_to_sheet(entry.path),
            )


def _generate_word_sheets(rng: np.random.Generator) -> Iterator[Sheet]:
    """Pack isolated words and names into lines."""
    for dataset, (script, count) in UNITS.items():
        sheet, left, top, row_height = np.zeros(SHEET_SHAPE, np.uint8), 0, 0, 0
        for entry in _sample_entries(rng, dataset, count):
            mask = binarize_unit(next(read_pages(entry.path)).pixels)[0] * np.uint8(255)
            x, y, width, height = cv2.boundingRect(mask)
            if not width:
                continue
            word = mask[y : y + height, x : x + width]
            word = (
                resize_image(word, 64 / height)
                if script == "Chinese"
                else _resize_to_sheet_scale(word)
            )
            word = word[:150, : SHEET_SHAPE[1]]
            if left + word.shape[1] > SHEET_SHAPE[1]:
                left, top, row_height = 0, top + row_height + 4, 0
            if top + word.shape[0] > SHEET_SHAPE[0]:
                yield ("hand", script), sheet
                sheet, left, top, row_height = np.zeros(SHEET_SHAPE, np.uint8), 0, 0, 0
            sheet[top : top + word.shape[0], left : left + word.shape[1]] = word
            left, row_height = left + word.shape[1] + 14, max(row_height, word.shape[0])


def synthesize_handwriting(rng: np.random.Generator, text: np.ndarray) -> np.ndarray:
    """Skeletonize print at 64 pixels per em, and warp it elastically at letter scale."""
    points = skeletonize_mask(text > 110).points.astype(int)
    line = np.zeros_like(text)
    line[points[:, 1], points[:, 0]] = 255
    line = cv2.GaussianBlur(cv2.dilate(line, np.ones((3, 3), np.uint8)), (3, 3), 0)
    height, width = text.shape
    coordinates = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    for spacing, sigma_px in ((16, 1.3), (36, 4.2), (110, 6.0)):
        keypoints = rng.normal(0, sigma_px, (height // spacing + 2, width // spacing + 2, 2))
        coordinates += cv2.resize(keypoints.astype(np.float32), (width, height), interpolation=2)
    return cv2.remap(line, coordinates, None, cv2.INTER_LINEAR)


def _generate_print_sheets(rng: np.random.Generator) -> Iterator[Sheet]:
    for script, patterns in TRAINING_FONTS.items():
        fonts = find_fonts(patterns)
        for font in fonts * max(1, 6 // len(fonts)):
            text = typeset_text(rng, font, 40, SHEET_SHAPE, script)
            yield ("print", script), _resize_to_sheet_scale(text)
        for _ in range(8):
            text = typeset_text(rng, choose_one(rng, fonts), 64, (800, 900), script)
            yield ("imitation", script), _resize_to_sheet_scale(synthesize_handwriting(rng, text))
    for font in find_fonts(TRAINING_HANDWRITING_FONTS) * 3:
        yield (
            ("hand font", "Latin"),
            _resize_to_sheet_scale(typeset_text(rng, font, 48, SHEET_SHAPE)),
        )


def _generate_clutter_sheets(rng: np.random.Generator) -> Iterator[Sheet]:
    for kind in DRAWINGS * 20:
        yield ("other", kind), generate_drawing(rng, kind, SHEET_SHAPE)
    fonts = find_fonts(TRAINING_FONTS["Latin"])
    for _ in range(60):
        yield ("other", "stamp"), draw_stamp(rng, choose_one(rng, fonts), rng.integers(140, 300))
    for path in find_photos(TRAINING_PHOTOS):
        photo = cv2.imread(str(path))
        for _ in range(16):
            grey = resize_image(photo[..., rng.integers(3)], 2 ** rng.uniform(-2.5, -0.5))
            grey = cv2.convertScaleAbs(grey, alpha=rng.uniform(0.8, 2))
            grey = grey if rng.random() < 0.6 else 255 - grey
            top, left = (rng.integers(max(1, side - 500)) for side in grey.shape)
            layout = Layout(rng.uniform(14, 28), 0, (left, top, left + 500, top + 500))
            binarized = binarize_page(grey, layout)
            if len(binarized.components.x) > 2000:
                selected = binarized.peak_darkness >= np.quantile(
                    binarized.peak_darkness, rng.uniform(0, 0.8)
                )
                yield ("other", "photo"), binarized.components.draw_mask(selected)


def _generate_texture_sheets(rng: np.random.Generator) -> Iterator[Sheet]:
    """Wood, cloth and sensor noise through JPEG, which line removal splits into small shapes."""
    for _ in range(120):
        grey = np.full(SHEET_SHAPE, rng.uniform(30, 200))
        for coarseness in (2 ** rng.uniform(1, 7, 2), 2 ** rng.uniform(0, 2.5, 2)):
            noise = rng.normal(0, rng.uniform(2, 12), (SHEET_SHAPE / coarseness).astype(int) + 1)
            grey += cv2.resize(noise, SHEET_SHAPE[::-1], interpolation=cv2.INTER_CUBIC)
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 95))]
        grey = cv2.imdecode(cv2.imencode(".jpg", cv2.convertScaleAbs(grey), quality)[1], 0)
        binarized = binarize_page(grey, Layout(rng.uniform(10, 28), 0, (0, 0, 400, 400)))
        if len(binarized.components.x) > 2000:
            selected = binarized.peak_darkness >= np.quantile(
                binarized.peak_darkness, rng.uniform(0, 0.9)
            )
            yield ("other", "texture"), binarized.components.draw_mask(selected)


def _generate_non_text_sheets(rng: np.random.Generator) -> Iterator[Sheet]:
    """Drawings and empty tables, which resemble letters most after line removal."""
    for kind in (*DRAWINGS, "music", "music", *["table"] * 4) * 14:
        page = make_blank_page((1000, 1400))
        if kind != "table":
            paste_ink(page, generate_drawing(rng, kind, (1000, 1400)), (20, 20, 20))
        photographed = kind == "table" or rng.random() < 0.4
        sheet = _binarize_to_sheet(simulate_photograph(rng, page) if photographed else page)
        if np.count_nonzero(sheet) > 2000:
            yield ("other", kind), sheet


def load_sheets() -> list[Sheet]:
    """Return every sheet with its kind and script, cached in `CACHE_DIRECTORY`."""
    sheets = []
    generators = {
        "real_pages": _generate_page_sheets,
        "real_words": _generate_word_sheets,
        "typeset": _generate_print_sheets,
        "clutter": _generate_clutter_sheets,
        "textures": _generate_texture_sheets,
        "empty_pages": _generate_non_text_sheets,
    }
    for cache_name, generate_sheets in generators.items():
        path = CACHE_DIRECTORY / f"page-sheets_{cache_name}.npz"
        if not path.exists():
            generated = enumerate(generate_sheets(np.random.default_rng(0)))
            arrays = {"|".join([str(index), *key]): sheet for index, (key, sheet) in generated}
            save_arrays(path, arrays)
        with np.load(path) as stored:
            sheets += [(tuple(name.split("|")[1:]), stored[name]) for name in stored.files]
    return sheets


def _sample_patch(rng: np.random.Generator, sheet: np.ndarray, kind: str) -> np.ndarray:
    """Return a randomly warped square around ink, at twice the network's resolution."""
    side = 2 * CROP_PX
    centres = (rng.random((200, 2)) * sheet.shape).astype(int)
    y, x = centres[sheet[centres[:, 0], centres[:, 1]].argmax()]
    if kind != "other":
        y = np.clip(y, min(60, len(sheet) // 2), max(len(sheet) - 60, len(sheet) // 2))
    is_handwriting = kind in ("hand", "imitation")
    scale = 2 ** np.clip(
        rng.normal(0 if is_handwriting else -0.2, 0.33 if is_handwriting else 0.5), -1.6, 1.4
    )
    degrees = rng.normal(0, 3 if is_handwriting else 1.5) + (
        rng.normal(0, 12) if rng.random() < 0.1 else 0
    )
    warp = cv2.getRotationMatrix2D((0, 0), degrees, scale)[:, :2]
    shear = rng.normal(-0.05, 0.22) if is_handwriting else rng.normal(0, 0.03)
    warp = warp @ [[2 ** rng.normal(0, 0.18 if is_handwriting else 0.1), shear], [0, 1]]
    shift = rng.uniform(0.3, 0.7, 2) * side - warp @ (x, y)
    return cv2.warpAffine(sheet, np.column_stack([warp, shift]), (side, side))


def _simulate_scan(rng: np.random.Generator, ink: np.ndarray, kind: str) -> np.ndarray:
    """Apply random dilation, blur and ink density, then binarize."""
    if rng.random() < (0.35 if kind in ("hand", "imitation") else 0.12):
        kernel = choose_one(
            rng, [np.ones((2, 2)), np.ones((3, 3)), np.eye(3), np.ones((1, 3)), np.eye(4)]
        )
        ink = cv2.dilate(ink, kernel.astype(np.uint8))
    ink = cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.4, 1.0) * choose_one(rng, [1, 1, 2]))
    if rng.random() < 0.5:
        noise = cv2.resize(rng.integers(0, 256, (80, 80), np.uint8), ink.shape)
        depth = rng.uniform(0, 0.7)
        ink_density = cv2.convertScaleAbs(noise, alpha=depth, beta=255 * (1 - depth))
        ink = cv2.multiply(ink, ink_density, scale=1 / 255)
    if rng.random() < 0.3:
        return cv2.compare(ink, float(ink.max()) * rng.uniform(0.2, 0.6), cv2.CMP_GT)
    return binarize_adaptive(ink, 20, SHEET_SIZE_PX)


def _sample_layer(
    rng: np.random.Generator, sheets: dict, kind: str, script: str = ""
) -> np.ndarray:
    scripts = list(sheets[kind])
    weights = np.array([SCRIPT_WEIGHTS.get(kind, {}).get(name, 1) for name in scripts], float)
    script = script or scripts[rng.choice(len(scripts), p=weights / weights.sum())]
    return _simulate_scan(
        rng, _sample_patch(rng, choose_one(rng, sheets[kind][script]), kind), kind
    )


_CLASSES = {
    "hand": HANDWRITING,
    "imitation": HANDWRITING,
    "hand font": HANDWRITING_FONT,
    "print": PRINT,
    "other": OTHER,
}
_CLASS_FREQUENCIES = (0.5, 0.11, 0.04, 0.2, 0.15)
_ORIENTATION_FREQUENCIES = (0.5, 0.025, 0.14, 0.025, 0.16, 0.025, 0.1, 0.025)
"""A small network learns one orientation well or eight poorly. Inference tries each."""


def sample_crop(rng: np.random.Generator, sheets: dict) -> tuple[np.ndarray, np.ndarray]:
    """Sample a uint8 crop, and each cell's weight for every class and orientation."""
    kind, second = (str(name) for name in rng.choice(list(_CLASSES), 2, p=_CLASS_FREQUENCIES))
    layers = defaultdict(int, {kind: _sample_layer(rng, sheets, kind)})
    mixing = rng.random()
    if mixing < 0.3:
        inside = np.zeros_like(layers[kind])
        top, left = rng.integers(-40, 130), rng.integers(-200, 100)
        inside[max(0, top) : top + rng.integers(45, 150), max(0, left) :] = 255
        layers[kind] &= inside if rng.random() < 0.5 else ~inside
        if mixing < 0.22:
            second = second if second != kind else "print" if kind == "hand" else "hand"
            free_area = ~cv2.dilate(layers[kind], np.ones((rng.integers(5, 17), 31), np.uint8))
            layers[second] = _sample_layer(rng, sheets, second) & free_area
    elif mixing < 0.4 and kind != "other":
        overlay_kind = choose_one(rng, ["specks", "dashes", "dashes", "doodle"])
        layers["other"] = _sample_layer(rng, sheets, "other", overlay_kind) & ~layers[kind]

    orientation = int(rng.choice(ORIENTATION_COUNT, p=_ORIENTATION_FREQUENCIES))
    cells = CROP_PX // CELL_PX
    crop = np.zeros((CROP_PX, CROP_PX), np.uint8)
    target = np.zeros((len(CELL_CLASSES) + ORIENTATION_COUNT, cells, cells), np.float32)
    for name, layer in layers.items():
        # Rotate print and clutter too, or rotation alone would predict handwriting.
        small = np.ascontiguousarray(apply_orientation(resize_image(layer, 0.5), orientation))
        crop = cv2.add(crop, small)
        weight = compute_cell_coverage(small)
        target[_CLASSES[name]] += weight
        if _CLASSES[name] in (HANDWRITING, HANDWRITING_FONT):
            target[len(CELL_CLASSES) + orientation] += weight
    return crop, target


def sample_upright_line(rng: np.random.Generator, sheets: dict) -> np.ndarray:
    """Sample a dense uint8 strip of handwriting, with left and right slant equally likely.

    Otherwise the network would detect mirroring by slant, and flip left-slanted writing.
    """
    while True:
        layer = _sample_layer(rng, sheets, "hand" if rng.random() < 0.85 else "imitation")
        shear = rng.normal(0.15, 0.17)
        warp = np.array([[1, shear, -shear * CROP_PX], [0, 1, -CROP_PX / 2]])
        strip = resize_image(cv2.warpAffine(layer, warp, (2 * CROP_PX, CROP_PX)), 0.5)
        if compute_cell_coverage(strip).mean() > 0.3:
            return strip
