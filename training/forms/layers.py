"""Synthetic form ink for training, as uint8 coverage: 255 where it covers the paper."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from training.typesetting import TRAINING_FONTS, choose_one, find_fonts, generate_phrase

SIDE_PX = 320
LATIN_FONTS = "Liberation* DejaVuS* Free* Nimbus* C059* URW* Lato-[RIB]* NotoSerif-* NotoSans-*"


def render_text(rng: np.random.Generator, em_px: float, word_count: int) -> np.ndarray:
    script = "Latin" if rng.random() < 0.9 else choose_one(rng, ("Cyrillic", "Chinese", "Arabic"))
    fonts = find_fonts(LATIN_FONTS if script == "Latin" else TRAINING_FONTS[script])
    font = ImageFont.truetype(choose_one(rng, fonts), round(em_px))
    text = generate_phrase(rng, word_count, script)
    if rng.random() < 0.12:
        text = choose_one(rng, "-/. ").join(map(str, rng.integers(2030, size=3)))
    text = choose_one(rng, (text.upper(), text.capitalize(), text.title(), text))
    image = Image.new("L", (int(font.getlength(text)) + 4, int(1.4 * em_px)))
    ImageDraw.Draw(image).text((2, 0), text, 255, font)
    return np.array(image)


def paste_layer(canvas: np.ndarray, layer: np.ndarray, left: float, top: float) -> None:
    shift = np.float32([[1, 0, int(left)], [0, 1, int(top)]])
    np.maximum(canvas, cv2.warpAffine(layer, shift, canvas.shape[::-1]), out=canvas)


def draw_form(rng: np.random.Generator) -> np.ndarray:
    """Solid, dashed and dotted rules, boxes, combs and captions."""
    canvas = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    pen = int(choose_one(rng, (1, 1, 2, 2, 2, 3, 3, 4, 5)))
    for _ in range(rng.integers(3)):
        rules = np.zeros_like(canvas)
        left, top = rng.integers(-80, 230, 2).tolist()
        right, bottom = left + int(rng.integers(170, 600)), top + int(rng.integers(60, 260))
        if rng.random() < 0.5:
            bottom = top = abs(top) + 40
        rules[max(top, 0) : max(bottom + pen, 0), max(left, 0) : right + pen] = 255
        if rng.random() < 0.2:
            rules = cv2.compare(cv2.GaussianBlur(rules, (0, 0), 6), 128, cv2.CMP_GT) | (
                rules * (top == bottom)
            )
        rules -= cv2.erode(rules, np.ones((2 * pen + 1, 2 * pen + 1), np.uint8))
        if rng.random() < 0.3:
            period = rng.integers(2 * pen + 2, 26)
            length = choose_one(rng, (pen + 1, 0.6 * period))
            rules[np.indices(rules.shape).sum(axis=0) % period >= length] = 0
        elif rng.random() < 0.15:
            for x in range(max(left, 0), right, rng.integers(25, 70)):
                rules[max(bottom - 18, 0) : max(bottom, 0), x : x + pen] = 255
        canvas |= rules
    for _ in range(rng.integers(not canvas.any(), 4)):
        text = render_text(rng, np.exp(rng.uniform(2.3, 3.8)), rng.integers(1, 6))
        paste_layer(canvas, text, rng.uniform(-60, 170), rng.uniform(0, 290))
    if rng.random() < 0.15:
        cross = np.zeros((40, 40), np.uint8)
        marker = choose_one(rng, (cv2.MARKER_TILTED_CROSS, cv2.MARKER_SQUARE))
        cv2.drawMarker(cross, (20, 20), 255, marker, int(rng.integers(12, 32)), pen)
        paste_layer(canvas, cross, *rng.uniform(0, 280, 2))
    return _rotate_layer(canvas, choose_one(rng, (0, 0, 1, 3)) * rng.normal())


def draw_rubber_stamp(rng: np.random.Generator) -> np.ndarray:
    """Round, oval, rectangular or borderless, and unevenly inked."""
    canvas = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    middle, radius, pen = SIDE_PX // 2, int(rng.integers(65, 156)), int(rng.integers(1, 7))
    is_round, em_px = rng.random() < 0.55, radius * rng.uniform(0.14, 0.3)
    half_width = int(radius * (0.55 if is_round else 1))
    lines = [
        render_text(rng, em_px * rng.uniform(0.8, 1.2 if is_round else 1.7), rng.integers(1, 3))
        for _ in range(rng.integers(1, 4))
    ]
    top = first_top = middle - sum(map(len, lines)) // 2
    for line in lines:
        line = line[:, : 2 * half_width - 10]
        paste_layer(canvas, line, middle - line.shape[1] // 2, top)
        top += len(line)
    gap = int(choose_one(rng, (0, 0, pen + 4)))
    if is_round:
        band = np.zeros((radius, 5 * radius), np.uint8)
        paste_layer(band, render_text(rng, em_px, rng.integers(3, 9)), 0, gap + pen)
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
        band = cv2.rotate(band, cv2.ROTATE_90_CLOCKWISE) * (rng.random() < 0.8)
        canvas |= cv2.warpPolar(band, canvas.shape, (middle, middle), radius, flags)
        inner = int(radius - gap - pen - 1.5 * em_px) if rng.random() < 0.7 else radius
        for ring in (radius, radius - gap, inner):
            cv2.circle(canvas, (middle, middle), ring, 255, pen, cv2.LINE_AA)
        squeeze = choose_one(rng, (1, 1, rng.uniform(0.55, 0.9)))
        oval = np.float32([[1, 0, 0], [0, squeeze, middle * (1 - squeeze)]])
        canvas = cv2.warpAffine(canvas, oval, canvas.shape)
    elif rng.random() < 0.8:
        for margin in (4, 4 + gap):
            corners = (middle - radius, first_top - margin), (middle + radius, top + margin)
            cv2.rectangle(canvas, *corners, 255, pen)
    cells = rng.integers(4, 60)
    inking = rng.normal(1, choose_one(rng, (0, 0.15, 0.3, 0.5)), (cells, cells))
    canvas = _rotate_layer(canvas, rng.normal(0, 18))
    return (canvas * cv2.resize(inking, canvas.shape).clip(0, 1)).astype(np.uint8)


def _rotate_layer(layer: np.ndarray, degrees: float) -> np.ndarray:
    rotation = cv2.getRotationMatrix2D((SIDE_PX / 2, SIDE_PX / 2), degrees, 1)
    return cv2.warpAffine(layer, rotation, layer.shape)
