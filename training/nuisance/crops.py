"""Training crops for the nuisance network: clean writing, synthetic nuisance, and exact labels."""

from enum import IntFlag

import cv2
import numpy as np

from samehand.imaging.binarization import binarize_adaptive, normalize_background
from samehand.preprocessing.nuisance_detection import INK_LEVEL, NETWORK_SIZE_PX, NuisanceClass
from training.nuisance import curves, layers
from training.nuisance.curves import sample_log_uniform

type Sheets = dict[str, list[np.ndarray]]

SHEET_SIZE_PX = 27
CROP_PX = 192
RENDER_PX = round(CROP_PX * SHEET_SIZE_PX / NETWORK_SIZE_PX)
SOURCE_WEIGHTS = {
    "icdar2013": 18,
    "csafe": 24,
    "icfhr2012_arabic": 7,
    "khatt_lines": 4,
    "hebrew": 6,
    "cerug": 8,
    "chinese_sheets": 2,
    "german_words": 4,
    "dutch_signatures": 3,
    "cedar_signatures": 4,
    "crossmedia_signatures": 2,
    "imitation": 13,
    "print": 5,
}
NUISANCE_WEIGHTS = {
    "none": 20,
    "scribbles": 14,
    "strikes": 15,
    "doodles": 16,
    "ruling": 10,
    "show_through": 11,
    "stamps": 3,
    "pencil": 8,
}
OBSCURED_COVERAGE = 0.38
"""Writing cannot be recovered where nuisance covers this share of a letter's area."""
CLASS_MASK = 7


class LabelFlag(IntFlag):
    """The bits of a label above `CLASS_MASK`, whose bits hold a `NuisanceClass`."""

    OBSCURED = 8
    GRAINY = 16
    HARMLESS = 32
    """Nuisance that cleaning removes without the network: solid ruling, faint show-through."""
    BORDERLINE = 64
    """Neither clearly grainy nor clearly whole."""


def _sample_key(rng: np.random.Generator, weights: dict[str, int]) -> str:
    values = np.array(list(weights.values()))
    return str(rng.choice(list(weights), p=values / values.sum()))


def _crowd_lines(writing: np.ndarray, overlap_px: int) -> np.ndarray:
    """Move each text line up by `overlap_px` more than the line above it."""
    profile = cv2.GaussianBlur(writing.sum(axis=1, keepdims=True), (0, 0), 8)[:, 0]
    cuts = np.flatnonzero((profile[1:-1] < profile[:-2]) & (profile[1:-1] <= profile[2:]))
    crowded, top = np.zeros_like(writing), 0
    for strip in np.split(writing, cuts):
        np.maximum(crowded[top : top + len(strip)], strip, out=crowded[top : top + len(strip)])
        top += max(len(strip) - overlap_px, len(strip) // 2)
    return crowded


def _sample_writing(rng: np.random.Generator, sheets: Sheets, scale: float) -> np.ndarray:
    """The coverage of a window of clean writing, with a random slant, proportion and pen."""
    candidates = sheets[_sample_key(rng, SOURCE_WEIGHTS)]
    sheet = candidates[rng.integers(len(candidates))]
    points = (rng.uniform(0.15, 0.85, (100, 2)) * sheet.shape).astype(int)
    y, x = points[sheet[points[:, 0], points[:, 1]].argmax()]
    warp = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 2), scale)[:, :2]
    warp = warp @ [[2 ** rng.normal(-0.03, 0.22), rng.normal(0, 0.22)], [0, 1]]
    warp = np.column_stack([warp, rng.uniform(0.35, 0.65, 2) * RENDER_PX - warp @ (x, y)])
    writing = cv2.warpAffine(sheet, warp, (RENDER_PX, RENDER_PX)) / np.float32(255)
    pen = rng.random()
    if pen < 0.22:
        side = max(2, round(scale * rng.uniform(1.5, 4)))
        nibs = (np.ones((side, side)), np.eye(side + 1)[::-1], np.ones((1, side + 1)))
        writing = cv2.dilate(writing, nibs[rng.integers(3)].astype(np.uint8), borderValue=0)
    elif pen < 0.34 and layers.estimate_stroke_width(writing, SHEET_SIZE_PX * scale) > 3.5:
        writing = cv2.erode(writing, np.ones((2, 2), np.uint8))
    if rng.random() < 0.15:
        writing = _crowd_lines(writing, round(SHEET_SIZE_PX * scale * rng.uniform(0.3, 1)))
    return writing


def _sample_area(rng: np.random.Generator) -> np.ndarray:
    """A bool mask of the crop on one side of a level or an upright edge."""
    area = np.zeros((RENDER_PX, RENDER_PX), bool)
    area[: int(RENDER_PX * rng.uniform(0.25, 0.8))] = True
    return np.ascontiguousarray(np.rot90(area, rng.choice([0, 0, 0, 2, 2, 2, 1, 3])))


def _make_room(rng: np.random.Generator, writing: np.ndarray, doodles: np.ndarray, size_px: float):
    """Delete connected components of both in place, so that they mostly lie side by side."""
    layout = rng.random()
    if layout < 0.3:
        writing[:] = 0
        return
    area = _sample_area(rng)
    count, labels = cv2.connectedComponents((doodles > 0.05).astype(np.uint8))
    inside = np.bincount(labels[area], minlength=count) > 0.5 * np.bincount(labels.ravel())
    doodles *= inside[labels]
    if layout < 0.85:
        reach = int(size_px * rng.uniform(0.1, 1)) + 1
        near = cv2.dilate((doodles > 0.3).astype(np.uint8), np.ones((reach, reach), np.uint8)) > 0
        count, labels = cv2.connectedComponents((writing > 0.1).astype(np.uint8))
        covered = np.bincount(labels[near | area], minlength=count)
        writing *= (covered < 0.15 * np.bincount(labels.ravel()))[labels]


def _find_obscured(layer: np.ndarray, size_px: float) -> np.ndarray:
    strokes = cv2.resize((layer > 0.4).astype(np.float32), None, fx=0.5, fy=0.5)
    # Strokes count as wider than they are, so that their number matters more than the pen.
    widened = np.minimum(2.2 * cv2.GaussianBlur(strokes, (0, 0), 0.03 * size_px), 1)
    coverage = cv2.GaussianBlur(widened, (0, 0), 0.28 * size_px, sigmaY=0.25 * size_px)
    side = int(0.3 * size_px) | 1
    core = (coverage > OBSCURED_COVERAGE).astype(np.uint8)
    obscured = cv2.dilate(core, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))
    return cv2.resize(obscured, layer.shape, interpolation=cv2.INTER_NEAREST) > 0


def _draw_underlines(rng: np.random.Generator, writing: np.ndarray, size_px: float) -> np.ndarray:
    """Lines under some words. They are the writer's, and stay."""
    paths = [
        curves.rotate_path(path, slope) + centre + (0, size_px * rng.uniform(0.7, 1.1))
        for centre, width, slope in layers.find_words(rng, writing, size_px)
        if rng.random() < 0.3
        for path in curves.make_level_strikes(rng, width, 0, size_px / 2)[:1]
    ]
    return layers.draw_paths(rng, paths, writing, size_px)


def _scan_images(
    rng: np.random.Generator, composite: np.ndarray, clean: np.ndarray, is_binary: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Both through one lens and sensor; `composite` also through noise, and JPEG or a threshold."""
    pair = np.dstack([composite, clean])
    if rng.random() < 0.2:
        side = int(RENDER_PX * rng.uniform(0.33, 0.8))
        pair = cv2.resize(cv2.GaussianBlur(pair, (0, 0), 0.35 * RENDER_PX / side), (side, side))
    elif rng.random() < 0.5:
        pair = cv2.GaussianBlur(pair, (0, 0), sample_log_uniform(rng, 0.4, 1.5))
    composite = pair[..., 0] / max(float(pair[..., 1].max()), 0.5)
    if rng.random() < 0.6:
        for scale_px in (rng.uniform(1, 2.5), sample_log_uniform(rng, 3, 40)):
            noise = layers.sample_noise(rng, composite.shape, scale_px)
            composite += sample_log_uniform(rng, 0.004, 0.05) * (noise + 0.5)
    if is_binary:
        composite = (composite > rng.uniform(0.28, 0.5)).astype(np.float32)
    elif rng.random() < 0.4:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 90))]
        encoded = cv2.imencode(".jpg", cv2.convertScaleAbs(composite.clip(0), alpha=150), quality)[
            1
        ]
        composite = cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE) / np.float32(150)
    shape = (RENDER_PX, RENDER_PX)
    return (
        cv2.resize(composite, shape, interpolation=cv2.INTER_CUBIC).clip(0),
        cv2.resize(pair[..., 1], shape, interpolation=cv2.INTER_CUBIC).clip(0),
    )


def _binarize(darkness: np.ndarray) -> np.ndarray:
    return binarize_adaptive(cv2.convertScaleAbs(darkness, alpha=200), 25, SHEET_SIZE_PX)


def make_crop(rng: np.random.Generator, sheets: Sheets) -> np.ndarray:
    """(3, `CROP_PX`, `CROP_PX`) uint8: the network's input, the clean ink, and the labels."""
    # Nuisance misleads the first estimate of the letter size, mostly towards a larger image.
    scale = 2 ** np.clip(rng.normal(0.1, 0.33), -0.6, 1.1)
    size_px = SHEET_SIZE_PX * scale
    writing = _sample_writing(rng, sheets, scale)
    if rng.random() < 0.06:
        writing = np.maximum(writing, _draw_underlines(rng, writing, size_px))
    names = {_sample_key(rng, NUISANCE_WEIGHTS) for _ in range(1 + (rng.random() < 0.15))}
    is_binary = rng.random() < 0.3

    overlays: list[tuple[np.ndarray, float, int]] = []
    pen_opacity = 1.0 if rng.random() < 0.6 else sample_log_uniform(rng, 0.55, 2.2)
    if "doodles" in names:
        doodles = layers.draw_doodles(rng, writing, size_px)
        _make_room(rng, writing, doodles, size_px)
        overlays.append((doodles, pen_opacity, NuisanceClass.DOODLE))
    for name, draw in (("scribbles", layers.draw_scribbles), ("strikes", layers.draw_strikes)):
        if name in names:
            overlays.append((draw(rng, writing, size_px), pen_opacity, NuisanceClass.DELETION))
    if "stamps" in names:
        stamps = layers.draw_stamps(rng, writing, size_px)
        overlays.append((stamps, rng.uniform(0.5, 1.3), NuisanceClass.STAMP))
    labels = np.zeros(writing.shape, np.uint8)
    if overlays:
        cover = np.maximum.reduce([layer for layer, _, _ in overlays])
        labels[_find_obscured(cover, size_px)] = LabelFlag.OBSCURED
    if "show_through" in names:
        strength = rng.uniform(0.35, 0.8) if is_binary else rng.uniform(0.12, 0.9)
        verso = _sample_writing(rng, sheets, scale * 2 ** rng.normal(0, 0.15))
        if rng.random() < 0.3:
            writing *= cv2.GaussianBlur(_sample_area(rng).astype(np.float32), (5, 5), 0)
        label = NuisanceClass.SHOW_THROUGH | (LabelFlag.HARMLESS if strength < 0.3 else 0)
        overlays.append((layers.draw_show_through(rng, verso, size_px), strength, label))
    if "ruling" in names:
        ruling = layers.draw_ruling(rng, writing, size_px)
        overlays.append((ruling, rng.uniform(0.4, 1.4), NuisanceClass.RULING))
    elif rng.random() < 0.2:
        ruling = layers.draw_ruling(rng, writing, size_px, is_broken=False)
        opacity = rng.uniform(0.8, 1.3) if is_binary else sample_log_uniform(rng, 0.12, 1.2)
        overlays.append((ruling, opacity, NuisanceClass.RULING | LabelFlag.HARMLESS))

    inked = writing
    if rng.random() < 0.3:
        inked = inked * (1 + 0.12 * layers.sample_noise(rng, inked.shape, rng.uniform(5, 120)))
    if "pencil" in names:
        inked = layers.apply_pencil_grain(rng, inked, size_px)
        whole = _binarize(writing) > 0
        lost_share = np.count_nonzero(whole & (_binarize(inked) == 0)) / (whole.sum() + 1)
        if lost_share > 0.04:
            labels |= np.uint8(LabelFlag.GRAINY if lost_share > 0.12 else LabelFlag.BORDERLINE)
    # Inks multiply: the paler the writing, the darker a crossing is against it.
    ink_opacity = min(rng.choice([1, rng.uniform(0.4, 1)]), 1 / pen_opacity)
    transmitted = 1 - np.float32(ink_opacity) * inked.clip(0, 1)
    for layer, opacity, label in reversed(overlays):
        labels[layer > 0.3] = labels[layer > 0.3] & ~np.uint8(
            CLASS_MASK | LabelFlag.HARMLESS
        ) | int(label)
        if label in (NuisanceClass.DOODLE, NuisanceClass.DELETION) and rng.random() < 0.1:
            layer = layers.apply_pencil_grain(rng, layer, size_px)
        transmitted *= 1 - np.float32(min(1, opacity * ink_opacity)) * layer
    composite = (1 - transmitted) / np.float32(ink_opacity)
    composite, clean = _scan_images(rng, composite, writing, is_binary)

    # As in cleaning, background normalization hollows out anything wider than a letter.
    grey = 255 - cv2.convertScaleAbs(composite, alpha=min(200, 250 / (composite.max() + 1e-6)))
    gain = (composite.max() + 1e-6) / max(255 - int(grey.min()), 1)
    composite = normalize_background(grey, 1.4 * SHEET_SIZE_PX)[0] * np.float32(gain)
    level = np.quantile(composite[composite > 0.2], 0.9) if composite.max() > 0.2 else 1
    if "show_through" in names:
        level = max(level, 0.9)
    darkness = cv2.convertScaleAbs(composite, alpha=INK_LEVEL / level * 2 ** rng.normal(0, 0.2))
    shape = (CROP_PX, CROP_PX)
    crop = np.stack(
        [
            cv2.resize(darkness, shape, interpolation=cv2.INTER_AREA),
            cv2.resize(_binarize(clean), shape, interpolation=cv2.INTER_AREA),
            cv2.resize(labels, shape, interpolation=cv2.INTER_NEAREST_EXACT),
        ]
    )
    # The page's orientation is not known yet when the network runs.
    if rng.random() < (0.01 if "show_through" in names else 0.04):
        crop = crop[..., ::-1]
    return np.ascontiguousarray(np.rot90(crop, rng.choice(4, p=(0.89, 0.03, 0.05, 0.03)), (1, 2)))
