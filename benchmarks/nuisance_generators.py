"""Synthetic nuisances for `benchmarks.nuisance`, held out: never train or tune on them.

They share no code with `training`. An ink image is float32 at 300 dpi: 0 is paper and 1 is ink.
Each generator returns a scan, whose `info` has the resolution tag to save, if any.
"""

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from benchmarks import nuisance_generators_strokes as strokes
from benchmarks.nuisance_generators_layout import (
    Word,
    crop_lines,
    estimate_stroke_width,
    find_words,
    split_lines,
)

DPI = 300
MAX_COVERED_FRACTION = 0.45
"""Of the ink, in scribbled or struck words: more than half of the text stays readable."""
STAMP_TEXTS = (
    ("RECEIVED", "14 MAR 2019", "ACCOUNTS OFFICE"),
    ("COUNTY ARCHIVE", "No. 20871", "DO NOT REMOVE"),
    ("CERTIFIED", "TRUE COPY", "Notary Public"),
    ("EXHIBIT", "C-17", "District Court"),
    ("EXAMINATIONS", "CHECKED", "Second marker"),
)


def _blur_image(image: np.ndarray, sigma_px: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma_px)


def _generate_texture(rng: Generator, shape: tuple[int, ...], scale_px: float) -> np.ndarray:
    """Noise of about unit variance, correlated over `scale_px`."""
    coarse = rng.standard_normal([int(side / scale_px) + 2 for side in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _overlay_ink(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first + second - first * second


def _create_scan(pixels: np.ndarray) -> Image.Image:
    image = Image.fromarray(pixels)
    image.info["dpi"] = DPI, DPI
    return image


def scan_grey(rng: Generator, ink: np.ndarray) -> Image.Image:
    """A grey scan with optical blur and sensor noise. Applied alone, it is the clean control."""
    paper, contrast = rng.uniform(228, 250), rng.uniform(0.72, 0.92)
    grey = paper * (1 - contrast * _blur_image(ink, rng.uniform(0.5, 0.9)))
    grey += rng.uniform(1, 3) * _generate_texture(rng, ink.shape, 2)
    return _create_scan(grey.clip(0, 255).astype(np.uint8))


def _threshold_ink(rng: Generator, ink: np.ndarray, threshold: float = 0.5) -> np.ndarray:
    """True for paper, with the ragged edges of a 1-bit scanner."""
    return ink + 0.05 * _generate_texture(rng, ink.shape, 2) < threshold


def _add_paths(rng: Generator, ink: np.ndarray, paths: strokes.Paths, pen_px: float) -> np.ndarray:
    marks = np.zeros(ink.shape, np.uint8)
    strokes.draw_paths(rng, marks, paths, pen_px)
    return _overlay_ink(ink, marks / np.float32(255))


def choose_words(rng: Generator, words: list[Word], fraction: float) -> list[Word]:
    """Runs of one to four consecutive words that hold at most `fraction` of the ink."""
    boundaries = np.cumsum(rng.integers(1, 5, len(words)))
    runs = np.split(np.arange(len(words)), boundaries[boundaries < len(words)])
    selected = []
    for run_index in rng.permutation(len(runs)):
        for word in (words[index] for index in runs[run_index]):
            if word.ink_fraction <= fraction and word.right - word.left > 20:
                selected.append(word)
                fraction -= word.ink_fraction
    return selected


def _cover_words(rng: Generator, ink: np.ndarray, patterns: tuple) -> Image.Image:
    """One of `patterns` for the page, drawn with the writer's pen or a thicker one."""
    pattern, paths = rng.choice(patterns), []
    for word in choose_words(rng, find_words(ink), rng.uniform(0.15, MAX_COVERED_FRACTION)):
        centre = [(word.left + word.right) / 2, word.centre_y]
        size = word.right - word.left, np.clip(word.height * 1.1, 20, 80)
        paths += [path + centre for path in pattern(rng, *size)]
    pen_px = estimate_stroke_width(ink) * rng.choice([1, 1, 1, 1.5])
    return scan_grey(rng, _add_paths(rng, ink, paths, pen_px))


def scribble_words(rng: Generator, ink: np.ndarray) -> Image.Image:
    return _cover_words(rng, ink, strokes.SCRIBBLES)


def strike_words(rng: Generator, ink: np.ndarray) -> Image.Image:
    return _cover_words(rng, ink, strokes.STRIKES)


def _generate_doodle_paths(rng: Generator, style: str, width: int, height: int) -> strokes.Paths:
    if style == "figures":
        return strokes.generate_figures(rng, width, height)
    patterns = {
        "loops": [strokes.generate_loops],
        "hatching": [strokes.generate_hatching, strokes.generate_zigzag],
        "squiggles": [strokes.generate_tangle, strokes.generate_wave],
    }
    return strokes.generate_rows(rng, rng.choice(patterns[style]), width, height)


DOODLE_STYLES = ("loops", "hatching", "figures", "squiggles")


def add_doodles(rng: Generator, ink: np.ndarray) -> Image.Image:
    """A block of doodles above, below or beside the writing. It may have more ink than the text."""
    side = rng.choice(["above", "below", "left", "right"], p=[0.35, 0.35, 0.15, 0.15])
    is_vertical, extent = side in ("above", "below"), int(rng.integers(220, 520))
    height, width = (extent, ink.shape[1]) if is_vertical else (len(ink), extent)
    style = rng.choice(DOODLE_STYLES) if is_vertical else "figures"
    paths = _generate_doodle_paths(rng, style, width, height)
    block = np.zeros((height, width), np.float32)
    block = _add_paths(rng, block, paths, estimate_stroke_width(ink))
    parts = [block, ink] if side in ("above", "left") else [ink, block]
    return scan_grey(rng, np.concatenate(parts, axis=0 if is_vertical else 1))


def generate_page_without_writing(rng: Generator, style: str) -> Image.Image:
    """`style` is one of `DOODLE_STYLES`."""
    height, width = int(rng.integers(360, 560)), int(rng.integers(1200, 1900))
    paths = _generate_doodle_paths(rng, style, width, height)
    page = np.zeros((height, width), np.float32)
    return scan_grey(rng, _add_paths(rng, page, paths, rng.uniform(3, 7)))


def add_broken_ruling(rng: Generator, ink: np.ndarray) -> Image.Image:
    """Dashed or dotted lines or squares, slightly skewed against the writing, scanned at 1 bit."""
    is_grid, thickness = rng.random() < 0.5, rng.uniform(2, 4)
    pitch = rng.uniform(47, 95) if is_grid else rng.uniform(70, 120)
    dash = thickness + 1 if rng.random() < 0.5 else rng.uniform(8, 30)
    period = dash + rng.uniform(5, 16)
    y, x = (axis.astype(np.float32) for axis in np.ogrid[: len(ink), : ink.shape[1]])
    slope = rng.uniform(-0.015, 0.015)
    u, v = x + slope * y + rng.uniform(0, pitch), y - slope * x + rng.uniform(0, pitch)

    def mask_periodic(position: np.ndarray, interval: float, length: float) -> np.ndarray:
        cycles = position / interval
        return cycles - np.floor(cycles) < length / interval

    ruling = mask_periodic(v, pitch, thickness) & mask_periodic(u, period, dash)
    if is_grid:
        ruling |= mask_periodic(u, pitch, thickness) & mask_periodic(v, period, dash)
    density = (0.9 + 0.1 * _generate_texture(rng, ink.shape, 120)).clip(0, 1)
    page = _blur_image(_overlay_ink(ink, ruling * density), 0.7)
    return _create_scan(_threshold_ink(rng, page, 0.45))


def add_show_through(rng: Generator, ink: np.ndarray, reverse_ink: np.ndarray) -> Image.Image:
    """`reverse_ink` mirrored, diffused and mottled, at 20% to 60% of the front's density."""
    rows = np.arange(len(ink)) + rng.integers(len(reverse_ink))
    columns = np.arange(ink.shape[1]) + rng.integers(-60, 60)
    reverse = reverse_ink[:, ::-1].take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")
    reverse = _blur_image(reverse, rng.uniform(0.8, 2.2))
    mottle = 1 + 0.15 * _generate_texture(rng, ink.shape, rng.uniform(6, 60))
    reverse *= rng.uniform(0.2, 0.6) / reverse.max() * mottle
    return scan_grey(rng, _overlay_ink(ink, reverse.clip(0, 1)))


def simulate_pencil(rng: Generator, ink: np.ndarray) -> Image.Image:
    """Graphite adheres where the pressure exceeds the depth of the paper's grain."""
    stroke_profile = _blur_image(ink, rng.uniform(0.8, 1.3))
    pressure = stroke_profile * (1 + 0.15 * _generate_texture(rng, ink.shape, 45))
    grain = _generate_texture(rng, ink.shape, rng.uniform(2, 4))
    deposit = 1.2 * pressure - rng.uniform(0.3, 0.9) + rng.uniform(0.35, 0.6) * grain
    graphite = deposit.clip(0, 1) * (3 * stroke_profile).clip(0, 1)
    smudge = 0.04 * _blur_image(ink, 4)
    return scan_grey(rng, rng.uniform(0.5, 0.85) * graphite + smudge)


def _draw_stamp(rng: Generator) -> np.ndarray:
    width, shape = int(rng.integers(420, 680)), rng.choice(["rectangle", "oval", "circle"])
    height = width if shape == "circle" else int(width * rng.uniform(0.5, 0.65))
    image = Image.new("L", (width, height))
    draw = ImageDraw.Draw(image)
    draw_frame = draw.rectangle if shape == "rectangle" else draw.ellipse
    for inset in (2, 20)[: rng.integers(1, 3)]:
        box = inset, inset, width - inset, height - inset
        draw_frame(box, outline=255, width=int(rng.integers(4, 10)))
    for row, text in enumerate(STAMP_TEXTS[rng.integers(len(STAMP_TEXTS))]):
        font = ImageFont.load_default(width * min(0.13, 1.05 / len(text)))
        position = width / 2, height / 2 + (row - 1) * width * 0.135
        draw.text(position, text, 255, font, anchor="mm", stroke_width=1)
    rotated = image.rotate(rng.uniform(-35, 35), Image.Resampling.BILINEAR, expand=True)
    stamp = np.asarray(rotated, np.float32) / 255
    inking = 0.8 + 0.25 * _generate_texture(rng, stamp.shape, 110)
    inking += 0.2 * _generate_texture(rng, stamp.shape, 3)
    return stamp * inking.clip(0, 1) * rng.uniform(0.6, 1)


def add_stamps(rng: Generator, ink: np.ndarray) -> Image.Image:
    """One to three unevenly inked stamps over the writing, in grey, so colour cannot help."""
    page = np.pad(ink, ((100, 100), (0, 0)))
    for _ in range(rng.integers(1, 4)):
        stamp = _draw_stamp(rng)
        centre = rng.uniform([0.12, 0.3], [0.88, 0.7]) * page.shape[::-1]
        translation = np.c_[np.eye(2), centre - np.array(stamp.shape[::-1]) / 2]
        page = _overlay_ink(page, cv2.warpAffine(stamp, translation, page.shape[::-1]))
    return scan_grey(rng, page)


def simulate_fax(rng: Generator, ink: np.ndarray) -> Image.Image:
    """Standard fax resolution, 204 by 98 dpi, at 1 bit and with no resolution tag."""
    size = round(ink.shape[1] * 204 / DPI), round(len(ink) * 98 / DPI)
    page = cv2.resize(_blur_image(ink, 0.7), size, interpolation=cv2.INTER_AREA)
    page[rng.random(page.shape, np.float32) < rng.uniform(0, 2e-4)] = 1
    return Image.fromarray(_threshold_ink(rng, page, rng.uniform(0.3, 0.5)))


def add_photocopied_question(
    rng: Generator, ink: np.ndarray, question_ink: np.ndarray
) -> Image.Image:
    """The first line of `question_ink`, photocopied, over two or more lines of `ink`; rescanned."""
    width = max(ink.shape[1], question_ink.shape[1])
    question = _blur_image(crop_lines(split_lines(question_ink)[:1], width), 1)
    toner = ~_threshold_ink(rng, question, rng.uniform(0.35, 0.55))
    answer = crop_lines(split_lines(ink)[: rng.integers(2, 6)], width)
    gap = np.zeros((rng.integers(0, 80), width), np.float32)
    page = np.pad(np.concatenate([toner, gap, answer]), 70)
    centre = page.shape[1] / 2, len(page) / 2
    transform = cv2.getRotationMatrix2D(centre, rng.uniform(-1.5, 1.5), rng.uniform(0.96, 1.02))
    return scan_grey(rng, cv2.warpAffine(page, transform, page.shape[::-1]))
