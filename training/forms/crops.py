"""Training crops: real handwriting under synthetic form ink. The two layers give the labels."""

import cv2
import numpy as np

from samehand.imaging.binarization import convert_to_grey, normalize_background
from samehand.io.manifest import read_manifest
from samehand.preprocessing.forms.network import compute_input_channels
from samehand.preprocessing.unit_ink import binarize_unit
from training.datasets import CACHE_DIRECTORY, get_manifest_path, save_arrays
from training.forms.layers import draw_form, draw_rubber_stamp
from training.typesetting import choose_one

CROP_PX = 96
IMAGE_COUNTS = {
    "cedar_signatures": 360,
    "dutch_signatures": 360,
    "arabic_words": 70,
    "crossmedia_signatures": 70,
    "cedar_and": 40,
}
LAYER_COUNT = 700
# The share of red, green and blue that each ink absorbs.
BLACK, BLUE, VIOLET = (1, 1, 1), (1, 0.85, 0.35), (0.65, 1, 0.35)
RED, GREEN = (0.2, 1, 0.95), (1, 0.5, 0.8)

type Layers = dict[str, list[np.ndarray]]


def _read_handwriting(rng: np.random.Generator) -> list[np.ndarray]:
    """(height, width, 2) uint8 for each image of a train writer: darkness and mask."""
    images = []
    for dataset, count in IMAGE_COUNTS.items():
        entries = read_manifest(get_manifest_path(dataset), ["train"])
        for index in rng.permutation(len(entries))[:count]:
            grey = cv2.imread(str(entries[index].path), cv2.IMREAD_GRAYSCALE)
            mask = binarize_unit(grey)[0] * np.uint8(255)
            mask = cv2.resize(mask, grey.shape[::-1], interpolation=cv2.INTER_AREA)
            image = np.dstack([normalize_background(grey, max(grey.shape) / 5)[0], mask])
            # These words were cut out with parts of their boxes.
            images.append(image[10:-10, 10:-10] if dataset == "arabic_words" else image)
    return [image for image in images if image[..., 1].any()]


def load_layers() -> Layers:
    path, rng = CACHE_DIRECTORY / "form-layers.npz", np.random.default_rng(0)
    if not path.exists():
        arrays = {f"hand_{index}": image for index, image in enumerate(_read_handwriting(rng))}
        for index in range(LAYER_COUNT):
            arrays |= {f"form_{index}": draw_form(rng), f"stamp_{index}": draw_rubber_stamp(rng)}
        save_arrays(path, arrays)
    with np.load(path) as stored:
        return {
            kind: [stored[name] for name in stored if name.startswith(kind)]
            for kind in ("hand", "form", "stamp")
        }


def _crop_layer(
    rng: np.random.Generator, layer: np.ndarray, degrees: float, scale: float
) -> np.ndarray:
    """Float32 from 0 to 1, near a random ink pixel."""
    coarse = np.atleast_3d(layer)[::5, ::5, -1]
    inked = np.argwhere(coarse >= coarse.max() // 2)
    centre = 5 * choose_one(rng, inked)[::-1] + rng.normal(0, 18, 2)
    transform = cv2.getRotationMatrix2D(centre.tolist(), degrees, scale)
    transform[:, 2] += CROP_PX / 2 - centre
    return cv2.warpAffine(layer, transform, (CROP_PX, CROP_PX)) / np.float32(255)


def draw_crop(rng: np.random.Generator, layers: Layers) -> tuple[np.ndarray, np.ndarray]:
    """The network's input, and (2, height, width) labels: handwriting and form ink."""
    scale = np.exp(rng.uniform(-0.75, 0.1))
    hand, mask = cv2.split(
        _crop_layer(rng, choose_one(rng, layers["hand"]), rng.normal(0, 7), scale)
    )
    if rng.random() < 0.15:  # A felt pen or a stylus has no texture.
        hand = cv2.GaussianBlur(mask, (3, 3), 0.6) * rng.uniform(0.5, 1)
    elif rng.random() < 0.5:
        hand = np.minimum(hand * rng.uniform(0.7, 1.9), 1)
    inks = [(hand, choose_one(rng, (BLACK, BLACK, BLUE, BLUE, VIOLET)))]
    form = np.zeros_like(mask)
    for kind, colours in (
        ("form", (BLACK,) * 6 + (BLUE, RED, GREEN)),
        ("stamp", (BLACK, BLUE, VIOLET, RED, RED, GREEN)),
    ):
        if rng.random() < 0.52:
            layer = _crop_layer(rng, choose_one(rng, layers[kind]), 0, rng.uniform(0.6, 1.05))
            layer = cv2.GaussianBlur(layer, (5, 5), rng.uniform(0.2, 0.75))
            form = np.maximum(form, layer > 0.25 * max(layer.max(), 0.4))
            grain = 1 - rng.random(layer.shape, np.float32) * choose_one(rng, (0, 0, 0.15, 0.4))
            strength = rng.uniform(0.55, 1.1) if kind == "form" else rng.uniform(0.3, 1)
            inks.append((layer * grain * min(strength, 1), choose_one(rng, colours)))
    blend = np.multiply if rng.random() < 0.7 else np.minimum
    light = np.ones((3, CROP_PX, CROP_PX), np.float32)
    for coverage, colour in inks:
        absorbed = (colour + rng.normal(0, 0.05, 3)).clip(0, 1).astype(np.float32)
        blend(light, 1 - absorbed[:, None, None] * coverage, out=light)
    light += rng.standard_normal(mask.shape, np.float32) * choose_one(rng, (0, 0.005, 0.02))
    pixels = cv2.merge(list((light * 245).clip(0, 255).astype(np.uint8)))
    if rng.random() < 0.3:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))]
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR)
    darkness = cv2.subtract(np.full(mask.shape, 245, np.uint8), convert_to_grey(pixels))
    if (mode := rng.random()) < 0.08:  # A 1-bit scan.
        darkness = ((mask > 0.5) | (form > 0) & (darkness > 70)) * np.uint8(255)
        form *= darkness > 0
    darkness = cv2.GaussianBlur(darkness, (3, 3), rng.uniform(0.3, 0.6))
    channels = compute_input_channels(darkness if mode < 0.55 else pixels, darkness)
    return channels, np.stack([mask, form])
