"""Synthetic nuisance on whole pages: from a uint8 grey page and an rng to a degraded grey page."""

from collections.abc import Callable

import cv2
import numpy as np

from samehand.imaging.binarization import normalize_background
from samehand.preprocessing.layout import estimate_layout
from training.nuisance import layers

type Degradation = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _extract_writing(grey: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The writing's coverage, its letter size in pixels, and its ink's opacity from 0 to 1."""
    size_px = estimate_layout(grey).size_px
    darkness, floor = normalize_background(grey, 1.4 * size_px)
    inked = darkness > floor
    level = float(np.quantile(darkness[inked], 0.85)) if inked.any() else 255.0
    return np.minimum(darkness * inked / np.float32(level), 1), size_px, level / 255


def _overlay_layer(grey: np.ndarray, layer: np.ndarray, opacity: float) -> np.ndarray:
    return (grey * (1 - np.float32(opacity) * layer)).astype(np.uint8)


def _sample_opacity(rng: np.random.Generator, ink_opacity: float) -> float:
    return ink_opacity if rng.random() < 0.6 else rng.uniform(0.55, 1)


def _binarize_sometimes(grey: np.ndarray, rng: np.random.Generator, threshold: float) -> np.ndarray:
    """Four in ten pages as a 1-bit scan, cut at `threshold` of darkness from 0 to 1."""
    if rng.random() < 0.6:
        return grey
    return cv2.compare(grey, float(np.median(grey[::8, ::8])) * (1 - threshold), cv2.CMP_GT)


def add_scribbles(
    grey: np.ndarray, rng: np.random.Generator, share: float | None = None
) -> np.ndarray:
    writing, size_px, opacity = _extract_writing(grey)
    layer = layers.draw_scribbles(rng, writing, size_px, share)
    return _overlay_layer(grey, layer, _sample_opacity(rng, opacity))


def add_strikes(
    grey: np.ndarray, rng: np.random.Generator, share: float | None = None
) -> np.ndarray:
    writing, size_px, opacity = _extract_writing(grey)
    layer = layers.draw_strikes(rng, writing, size_px, share)
    return _overlay_layer(grey, layer, _sample_opacity(rng, opacity))


def add_doodles(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The page, extended above or below by 4 to 25 letter heights of doodles."""
    writing, size_px, opacity = _extract_writing(grey)
    height, is_above = int(size_px * rng.uniform(4, 25)), rng.random() < 0.5
    layer = layers.draw_doodles(rng, np.resize(writing, (height, grey.shape[1])), size_px)
    paper = np.full(layer.shape, np.median(grey[::8, ::8]), np.uint8)
    doodles = _overlay_layer(paper, layer, _sample_opacity(rng, opacity))
    return np.vstack([doodles, grey] if is_above else [grey, doodles])


def make_doodle_page(rng: np.random.Generator, shape: tuple[int, int] = (900, 1600)) -> np.ndarray:
    """A page of doodles without any writing."""
    layer = layers.draw_doodles(rng, np.zeros(shape, np.float32), rng.uniform(20, 40))
    return _overlay_layer(np.full(shape, 250, np.uint8), layer, rng.uniform(0.6, 1))


def add_broken_ruling(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    writing, size_px, opacity = _extract_writing(grey)
    layer = layers.draw_ruling(rng, writing, size_px)
    page = _overlay_layer(grey, layer, min(1, opacity * rng.uniform(0.5, 1.3)))
    return _binarize_sometimes(page, rng, 0.35 * opacity)


def add_show_through(
    grey: np.ndarray, rng: np.random.Generator, verso: np.ndarray | None = None
) -> np.ndarray:
    """`verso` is the grey page on the back of the sheet; by default `grey` itself, shifted."""
    writing, size_px, opacity = _extract_writing(grey)
    if verso is not None:
        tiles = np.ceil(np.divide(grey.shape, verso.shape)).astype(int)
        writing = np.tile(_extract_writing(verso)[0], tiles)[: len(grey), : grey.shape[1]]
    strength = rng.uniform(0.25, 0.85)
    layer = layers.draw_show_through(rng, writing, size_px)
    page = _overlay_layer(grey, layer, strength * opacity)
    return _binarize_sometimes(page, rng, opacity * min(0.55, strength * rng.uniform(0.6, 1)))


def add_stamps(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    writing, size_px, _ = _extract_writing(grey)
    return _overlay_layer(grey, layers.draw_stamps(rng, writing, size_px), rng.uniform(0.4, 0.95))


def redraw_in_pencil(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    writing, size_px, _ = _extract_writing(grey)
    opacity = rng.uniform(0.35, 0.85)
    paper = 240 + rng.uniform(0, 3) * layers.sample_noise(rng, grey.shape, 1.5).clip(-4, 4)
    page = _overlay_layer(paper, layers.apply_pencil_grain(rng, writing, size_px), opacity)
    return _binarize_sometimes(page, rng, opacity * rng.uniform(0.3, 0.5))


DEGRADATIONS: dict[str, Degradation] = {
    "scribbles": add_scribbles,
    "strikes": add_strikes,
    "doodles": add_doodles,
    "broken_ruling": add_broken_ruling,
    "show_through": add_show_through,
    "stamps": add_stamps,
    "pencil": redraw_in_pencil,
}
