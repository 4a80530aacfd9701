"""Synthetic ruled, printed and photographed pages. All are uint8 RGB."""

from pathlib import Path

import cv2
import numpy as np

from samehand.imaging.geometry import resize_image
from training.typesetting import DRAWINGS, choose_one, draw_stamp, generate_drawing, typeset_text

RULINGS = ("ruled", "squared")
PENS = ((25, 25, 30), (30, 45, 140), (20, 30, 90), (60, 60, 65), (110, 110, 115))
RULING_INKS = ((165, 195, 230), (130, 160, 215), (175, 175, 175), (110, 110, 110), (40, 40, 40))
PAPERS = ((250, 250, 250), (250, 246, 228), (238, 242, 250), (245, 236, 190))


def make_blank_page(shape: tuple[int, int], colour: tuple[int, int, int] = PAPERS[0]) -> np.ndarray:
    return cv2.merge([np.full(shape, value, np.uint8) for value in colour])


def paste_ink(
    page: np.ndarray, ink: np.ndarray, colour: tuple, top: int = 0, left: int = 0
) -> None:
    """Blend `ink` into `page` in place, multiplicatively."""
    area = page[top : top + ink.shape[0], left : left + ink.shape[1]]
    ink = ink[: area.shape[0], : area.shape[1]]
    transmittance = [cv2.convertScaleAbs(ink, alpha=value / 255 - 1, beta=255) for value in colour]
    area[:] = cv2.multiply(area, cv2.merge(transmittance), scale=1 / 255)


def draw_ruling(rng: np.random.Generator, shape: tuple[int, int], kind: str) -> np.ndarray:
    """Lines 7 to 9 mm apart with a margin, or squares of 4 to 6 mm, at 300 dpi."""
    lines = np.zeros(shape, np.uint8)
    step = rng.uniform(47, 71) if kind == "squared" else rng.uniform(83, 106)
    width = int(rng.integers(2, 5))
    for top in np.arange(rng.uniform(0, step), shape[0], step).astype(int):
        lines[top : top + width] = 255
    lefts = np.arange(rng.uniform(0, step), shape[1], step) if kind == "squared" else [150]
    for left in np.array(lefts, int):
        lines[:, left : left + width] = 255
    return lines


def add_printed_header(
    rng: np.random.Generator, ink: np.ndarray, font: Path, kind: str
) -> np.ndarray:
    """Writing at 300 dpi on ruled or squared paper, below some printed lines."""
    header = typeset_text(
        rng, font, rng.uniform(38, 56), (int(rng.integers(180, 420)), ink.shape[1])
    )
    shape = (header.shape[0] + ink.shape[0] + 260, ink.shape[1] + 160)
    page = make_blank_page(shape, choose_one(rng, PAPERS))
    paste_ink(page, draw_ruling(rng, shape, kind), choose_one(rng, RULING_INKS))
    paste_ink(page, header, (20, 20, 20), 70, 80)
    paste_ink(page, ink, choose_one(rng, PENS), header.shape[0] + 130, 80)
    return page


FORM_WRITING_TOP = 1010


def draw_form(rng: np.random.Generator, font: Path) -> np.ndarray:
    """An empty form at 300 dpi: title, small print, fields, tick boxes, a stamp and a ruled box."""
    page = make_blank_page((2100, 2750))
    black = (15, 15, 15)
    paste_ink(page, typeset_text(rng, font, 84, (120, 1700)), black, 70, 120)
    paste_ink(page, typeset_text(rng, font, 40, (330, 1900)), black, 230, 120)
    paste_ink(page, draw_stamp(rng, font, 440), (110, 60, 160), 90, 2150)
    for top in (620, 730, 840):
        paste_ink(page, typeset_text(rng, font, 46, (64, 560)), black, top, 120)
        cv2.line(page, (700, top + 55), (1500, top + 55), black, 3)
        for left in range(1600, 2500, 130):
            cv2.rectangle(page, (left, top), (left + 55, top + 55), black, 3)
    cv2.rectangle(page, (70, 970), (2690, 1900), black, 4)
    for top in range(1075, 1890, 100):
        cv2.line(page, (70, top), (2690, top), (70, 70, 70), 2)
    paste_ink(page, typeset_text(rng, font, 32, (130, 2500)), black, 1930, 120)
    return page


def fill_form(empty_form: np.ndarray, ink: np.ndarray) -> np.ndarray:
    page = empty_form.copy()
    paste_ink(page, ink[:880], PENS[0], FORM_WRITING_TOP, 100)
    return page


def encode_jpeg(page: np.ndarray, quality: int) -> bytes:
    bgr = cv2.cvtColor(page, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1].tobytes()


def _generate_illumination(rng: np.random.Generator, width: int, height: int) -> np.ndarray:
    """Return non-uniform illumination with an elliptical shadow."""
    illumination = cv2.resize(
        rng.uniform(0.72, 1.0, (3, 3)), (160, 160), interpolation=cv2.INTER_CUBIC
    )
    shadow = np.ones_like(illumination)
    centre, axes = rng.integers(0, 160, 2).tolist(), rng.integers(30, 90, 2).tolist()
    cv2.ellipse(shadow, centre, axes, rng.uniform(0, 180), 0, 360, rng.uniform(0.45, 0.8), -1)
    illumination *= cv2.GaussianBlur(shadow, (0, 0), rng.uniform(0.7, 6))
    return cv2.resize(cv2.convertScaleAbs(illumination, alpha=255), (width, height))


def simulate_photograph(rng: np.random.Generator, page: np.ndarray) -> bytes:
    """A JPEG of the page on a table: tilted, in perspective, shadowed, blurred and noisy."""
    page = resize_image(page, rng.uniform(0.55, 0.85))
    height, width = page.shape[:2]
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], float)
    rotation = cv2.getRotationMatrix2D((0, 0), rng.uniform(-8, 8), 1)[:, :2]
    projected_corners = (
        corners + rng.uniform(-0.025, 0.025, (4, 2)) * (width, height)
    ) @ rotation.T
    projected_corners -= projected_corners.min(axis=0) - rng.uniform(10, 80, 2)
    size = (projected_corners.max(axis=0) + rng.uniform(10, 80, 2)).astype(int).tolist()
    texture = cv2.resize(rng.integers(200, 256, (size[1] // 6, 12), np.uint8), size)
    background_colour = choose_one(rng, [(0.6, 0.42, 0.27), (0.2, 0.2, 0.22), (0.8, 0.75, 0.68)])
    photo = cv2.merge([cv2.convertScaleAbs(texture, alpha=value) for value in background_colour])
    homography = cv2.getPerspectiveTransform(np.float32(corners), np.float32(projected_corners))
    cv2.warpPerspective(page, homography, size, photo, borderMode=cv2.BORDER_TRANSPARENT)
    photo = cv2.multiply(photo, cv2.merge([_generate_illumination(rng, *size)] * 3), scale=1 / 255)
    photo = cv2.GaussianBlur(photo, (7, 7), rng.uniform(0.6, 1.4))
    noise = rng.normal(16, rng.uniform(1, 4), (211, 199, 1)).clip(0).astype(np.uint8)
    noise = np.tile(noise, (size[1] // 211 + 1, size[0] // 199 + 1, 3))[: size[1], : size[0]]
    photo = cv2.addWeighted(photo, 1, np.ascontiguousarray(noise), 1, -16)
    return encode_jpeg(photo, rng.integers(50, 90))


WITHOUT_HANDWRITING = (
    "blank",
    "ruling",
    "print",
    "print on ruling",
    "print in another script",
    "form",
    "handwriting font",
    "handwriting font on ruling",
    "drawing",
    "photo",
)


def generate_page_without_handwriting(
    rng: np.random.Generator,
    kind: str,
    fonts: dict[str, list[Path]],
    handwriting_fonts: list[Path],
    photos: list[Path],
) -> bytes:
    """A JPEG, scanned or photographed, of a page of one of the kinds above."""
    if kind == "photo":
        photo = cv2.imread(str(choose_one(rng, photos)), cv2.IMREAD_REDUCED_COLOR_2)[..., ::-1]
        top, left = (rng.integers(side // 3) for side in photo.shape[:2])
        return encode_jpeg(np.ascontiguousarray(photo[top:, left:]), 85)
    shape = (int(rng.integers(900, 2000)), 2100)
    page = make_blank_page(shape, choose_one(rng, PAPERS))
    area = (shape[0] - 200, shape[1] - 200)
    if kind == "form":
        page = draw_form(rng, choose_one(rng, fonts["Latin"]))
    if kind.endswith("ruling"):
        paste_ink(
            page, draw_ruling(rng, shape, choose_one(rng, RULINGS)), choose_one(rng, RULING_INKS)
        )
    if kind.startswith("print"):
        script = choose_one(rng, list(fonts)[1:]) if kind.endswith("script") else "Latin"
        text = typeset_text(rng, choose_one(rng, fonts[script]), rng.uniform(36, 72), area, script)
        paste_ink(page, text, (20, 20, 20), 100, 100)
    if kind.startswith("handwriting font"):
        text = typeset_text(rng, choose_one(rng, handwriting_fonts), rng.uniform(54, 90), area)
        paste_ink(page, text, choose_one(rng, PENS), 100, 100)
    if kind == "drawing":
        paste_ink(
            page,
            generate_drawing(rng, choose_one(rng, DRAWINGS), area),
            choose_one(rng, PENS),
            100,
            100,
        )
    if rng.random() < 0.5:
        return simulate_photograph(rng, page)
    return encode_jpeg(
        cv2.GaussianBlur(resize_image(page, rng.uniform(0.5, 1)), (3, 3), 0.6), rng.integers(30, 95)
    )
