"""Whole signatures under synthetic forms, on which the allowance for overlap is calibrated."""

import cv2
import numpy as np

from training.forms.layers import LATIN_FONTS, draw_form, draw_rubber_stamp, paste_layer
from training.typesetting import choose_one, draw_stamp, find_fonts

PADDING_PX = 40
STAMP_COLOURS = ((1, 1, 1), (1, 1, 1), (1, 0.85, 0.35), (0.65, 1, 0.35), (0.2, 1, 0.95))
"""The share of red, green and blue that the ink absorbs."""


def overlay_form(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`grey` as RGB, under a form or a stamp. The form network never saw a third of the layers."""
    grey = np.pad(grey, PADDING_PX, constant_values=int(np.median(grey)))
    kind, colour = rng.integers(3), choose_one(rng, STAMP_COLOURS)
    if kind == 0:
        layer, colour = draw_form(rng), STAMP_COLOURS[0]
    elif kind == 1:
        layer = draw_rubber_stamp(rng)
    else:
        layer = draw_stamp(rng, choose_one(rng, find_fonts(LATIN_FONTS)), rng.integers(150, 280))
    scale = rng.uniform(0.9, 1.3)
    layer, coverage = cv2.resize(layer, None, None, scale, scale), np.zeros_like(grey)
    top, left = rng.uniform(0.25, 0.75, 2) * grey.shape - len(layer) / 2
    paste_layer(coverage, layer, left, top)
    absorbed = cv2.GaussianBlur(coverage, (0, 0), 0.6)[..., None] * (rng.uniform(0.5, 0.95) / 255)
    return (grey[..., None] * (1 - absorbed * colour)).astype(np.uint8)
