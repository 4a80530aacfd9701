"""Synthetic forms, stamps and photographs around a signature, for measurement only.

They share no code, font or compositing model with `training.forms`. A scene is drawn opaquely at
twice the resolution. Its style comes from `rng`, so one seed gives one form for several signatures.
"""

import io

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from training.typesetting import HELD_OUT_FONTS, find_fonts

CAPTIONS = ("Signature of applicant", "Handtekening", "AUTHORISED SIGNATORY", "Signed (tenant):")
STAMP_TEXTS = ("RECEIVED", "PAID", "Certified copy", "APPROVED", "Notary Public")
STAMP_COLOURS = ((190, 40, 50), (50, 60, 170), (110, 50, 150), (30, 120, 90))


class Scene:
    """A signature with margins, under an overlay whose coordinates are half pixels."""

    def __init__(self, grey: np.ndarray, rng: np.random.Generator) -> None:
        paper = int(np.median(grey))
        self.rng, self.grey = rng, np.pad(grey, ((50, 80), (60, 60)), constant_values=paper)
        rows, columns = 2 * np.argwhere(self.grey < 0.85 * paper).T
        self.left, self.right = np.quantile(columns, [0.001, 0.999])
        self.top, self.baseline, self.bottom = np.quantile(rows, [0.001, 0.96, 0.999])
        self.overlay = Image.new("L", (2 * self.grey.shape[1], 2 * self.grey.shape[0]))
        self.draw = ImageDraw.Draw(self.overlay)
        self.font_path = rng.choice(find_fonts(HELD_OUT_FONTS["Latin"]))

    def load_font(self, size: float) -> ImageFont.FreeTypeFont:
        return ImageFont.truetype(self.font_path, round(size))

    def render(self, colour=(25, 25, 25), opacity: float | np.ndarray = 1.0) -> np.ndarray:
        """RGB, saved once as JPEG. The signature shows through in proportion to its darkness."""
        alpha = (np.asarray(self.overlay.reduce(2)) / 255 * opacity)[..., None]
        below = self.grey[..., None]
        pixels = (1 - alpha) * below + alpha * np.minimum(
            below * 0.5 + np.array(colour) * 0.5, colour
        )
        return compress_image(pixels, 92)


def compress_image(pixels: np.ndarray, quality: int) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def add_caption(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A caption above the signature, or below it and its line, where descenders may cross it."""
    scene = Scene(grey, rng)
    font, text = scene.load_font(rng.uniform(36, 64)), str(rng.choice(CAPTIONS))
    layout, y = rng.integers(4), rng.choice([scene.baseline, scene.bottom]) + 8
    if layout == 0:
        scene.draw.text((30, scene.top - 6), text, 255, font, anchor="ld")
        return scene.render()
    if layout == 1:
        scene.draw.line((40, y, scene.overlay.width - 40, y + rng.uniform(-8, 8)), 255, 4)
    if layout == 2:
        scene.draw.text((40, y), "." * 90, 255, font, anchor="ls")
    scene.draw.text((scene.overlay.width / 2, y + 10), text, 255, font, anchor="ma")
    return scene.render()


def add_box(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A box that the signature may overrun, alone or as a cell of a table."""
    scene = Scene(grey, rng)
    left, top, right, bottom = np.array(
        [scene.left, scene.top, scene.right, scene.bottom]
    ) + rng.uniform((-90, -70, -10, -40), (-10, 20, 90, 70))
    pen = int(rng.integers(3, 8))
    if rng.random() < 0.35:
        for y in (top, bottom):
            scene.draw.line((0, y, scene.overlay.width, y), 255, pen)
        for x in (left, right):
            scene.draw.line((x, 0, x, scene.overlay.height), 255, pen)
    else:
        scene.draw.rounded_rectangle(
            (left, top, right, bottom), rng.choice([0, 30]), None, 255, pen
        )
    if rng.random() < 0.4:
        scene.draw.text((left + 14, top + 8), "Sign here", 255, scene.load_font(32))
    return scene.render()


def add_stamp(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A coloured seal or office stamp across the signature, with speckled wear."""
    scene, side = Scene(grey, rng), int(rng.uniform(380, 620))
    stamp, text = Image.new("L", (side, side)), str(rng.choice(STAMP_TEXTS))
    draw, middle, pen = ImageDraw.Draw(stamp), side / 2, int(rng.integers(5, 11))
    if rng.random() < 0.5:
        for radius in (0.48, 0.32):
            draw.circle((middle, middle), radius * side, None, 255, pen)
        for index, letter in enumerate("CITY REGISTRY * OFFICE 12 *"):
            glyph = Image.new("L", stamp.size)
            font = scene.load_font(side / 9)
            ImageDraw.Draw(glyph).text((middle, 0.1 * side), letter, 255, font, anchor="mm")
            stamp.paste(255, mask=glyph.rotate(-13.3 * index))
        draw.text((middle, middle), text, 255, scene.load_font(side / 11), anchor="mm")
    else:
        draw.rounded_rectangle((20, 0.3 * side, side - 20, 0.7 * side), 24, None, 255, pen)
        draw.text((middle, 0.44 * side), text, 255, scene.load_font(side / 7), anchor="mm")
        draw.text((middle, 0.6 * side), "14 MAR 2019", 255, scene.load_font(side / 11), anchor="mm")
    x = scene.left + rng.uniform(0.15, 0.85) * (scene.right - scene.left)
    y = scene.top + rng.uniform(0.3, 0.9) * (scene.bottom - scene.top)
    stamp = stamp.rotate(rng.uniform(-30, 30), Image.Resampling.BICUBIC)
    scene.overlay.paste(stamp, (int(x - middle), int(y - middle)))
    colour, opacity = STAMP_COLOURS[rng.integers(len(STAMP_COLOURS))], rng.uniform(0.55, 0.95)
    wear = cv2.GaussianBlur((rng.random(scene.grey.shape) > 0.15).astype(np.float32), (0, 0), 0.8)
    return scene.render(colour, opacity * wear)


def add_grey_stamp(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return cv2.cvtColor(add_stamp(grey, rng), cv2.COLOR_RGB2GRAY)


def photograph_signature(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A pinhole camera up to 30 degrees off each axis, in warm light, with a shadow's edge."""
    height, width = grey.shape
    rotation = cv2.Rodrigues(np.radians(rng.uniform(-1, 1, 3) * (30, 30, 15)))[0]
    distance, size = width * rng.uniform(1.5, 3), (int(1.3 * width), int(height + 0.4 * width))
    focal = distance * rng.uniform(0.7, 1.1)
    camera = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
    pose = np.column_stack(
        [rotation[:, :2], rotation @ (-width / 2, -height / 2, 0) + (0, 0, distance)]
    )
    image = cv2.warpPerspective(grey, camera @ pose, size, borderValue=(float(np.median(grey)),))
    y, x = np.indices(image.shape) / width
    shadow = 0.8 + 0.15 * np.tanh(12 * (x + rng.normal() * y - rng.uniform(0.3, 1)))
    image = cv2.blur(image, (2, 2)) * shadow + rng.normal(0, 2.5, image.shape)
    return compress_image(image[..., None] * (1, 0.95, 0.85), 80)


def crop_signature(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Up to 20% of the ink's width is cut off each side and 12% of its height, then resized."""
    left, top, width, height = cv2.boundingRect((grey < 0.8 * np.median(grey)).view(np.uint8))
    cuts = rng.random(4) * (0.2, 0.12, -0.2, -0.12)
    box = (left, top, left + width, top + height) + cuts * (width, height, width, height)
    crop = Image.fromarray(grey).crop(tuple(box))
    return compress_image(
        np.asarray(crop.resize((np.array(crop.size) * rng.uniform(0.7, 1.4)).astype(int).tolist())),
        85,
    )
