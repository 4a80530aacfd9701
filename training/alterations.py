"""Augmentations that simulate a change of pen, size or scan."""

import cv2
import numpy as np

from training.simulated_pages import add_printed_header, simulate_photograph
from training.typesetting import choose_one, find_fonts


def thicken_and_shrink(grey: np.ndarray) -> np.ndarray:
    """Thicken dark strokes by one pixel on each side, then downscale to 66%."""
    thickened = cv2.erode(grey, np.ones((3, 3), np.uint8))
    return cv2.resize(thickened, None, fx=0.66, fy=0.66, interpolation=cv2.INTER_AREA)


def simulate_other_pen(
    mask: np.ndarray, size_px: float, rng: np.random.Generator, coarse: bool
) -> np.ndarray:
    """Simulate a wider stroke, or if `coarse`, a low-resolution scan of uneven ink."""
    scale = (rng.uniform(5.5, 10) if coarse else rng.uniform(13, 20)) / size_px
    ink = mask.astype(np.uint8) * 255
    if not coarse:
        kernel_size = max(2, round(size_px * rng.uniform(0.06, 0.15)) + 1)
        ink = cv2.dilate(
            ink, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (kernel_size, kernel_size))
        )
    ink = cv2.resize(ink, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if not coarse:
        return ink > 110
    upscale = 20 / (size_px * scale)
    pressure = rng.normal(1, rng.uniform(0.05, 0.25), np.add(ink.shape, 2) // 3).astype(np.float32)
    modulated = ink * cv2.resize(pressure, ink.shape[::-1])
    upscaled = cv2.resize(modulated, None, fx=upscale, fy=upscale, interpolation=cv2.INTER_CUBIC)
    return upscaled > rng.uniform(0.35, 0.55) * np.percentile(modulated[ink > 0], 85)


def simulate_drift(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Perturb slant and width, to simulate within-writer variation between sessions."""
    height, width = grey.shape
    shear, stretch = rng.normal(0, 0.04), np.exp(rng.normal(0, 0.04))
    affine = np.array([[stretch, shear, max(0, -shear * height)], [0, 1, 0]])
    size = (int(stretch * width + abs(shear) * height), height)
    return cv2.warpAffine(grey, affine, size, borderValue=int(np.median(grey[::8, ::8])))


def simulate_coarse_scan(grey: np.ndarray, size_px: float, rng: np.random.Generator) -> bytes:
    """Return a JPEG with the x-height reduced from `size_px` to between 7 and 11 pixels."""
    scale = rng.uniform(7, 11) / size_px
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes()


def simulate_photographed_form(grey: np.ndarray, rng: np.random.Generator, fonts: str) -> bytes:
    """The writing on ruled or squared paper under print in one of `fonts`, photographed."""
    font, paper = choose_one(rng, find_fonts(fonts)), choose_one(rng, ("ruled", "squared"))
    return simulate_photograph(rng, add_printed_header(rng, 255 - grey, font, paper))
