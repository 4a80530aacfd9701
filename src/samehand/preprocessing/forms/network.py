"""The network that tells pen strokes from a form's print, rules, boxes and stamps, per pixel."""

import numpy as np

from samehand.imaging.geometry import resize_image, resize_to_match
from samehand.runtime.onnx_session import load_onnx_session

NETWORK_FILE = "form.onnx"
STRIDE_PX = 16
MAX_AREA_PX = 150_000
"""Larger images are downscaled: the network is trained on strokes of 1 to 6 pixels."""


def compute_input_channels(pixels: np.ndarray, darkness: np.ndarray) -> np.ndarray:
    """(3, height, width) float32: `darkness`, then red and blue less green, with paper at 0."""
    channels = np.zeros((3, *darkness.shape), np.float32)
    channels[0] = darkness / np.float32(100)
    if pixels.ndim == 3:
        median: np.ndarray = np.median(pixels[::8, ::8], axis=(0, 1))
        paper: np.ndarray = np.maximum(median, 40).astype(np.float32)
        colour: np.ndarray = resize_to_match(pixels, darkness) * (4 / paper)
        red, green, blue = colour[..., 0], colour[..., 1], colour[..., 2]
        channels[1], channels[2] = red - green, blue - green
    return channels


def segment_form(pixels: np.ndarray, darkness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities of handwriting and of form ink, in the shape of `darkness`.

    They are independent: both are high where a stroke crosses print.
    """
    area_px = min(MAX_AREA_PX, pixels.shape[0] * pixels.shape[1])
    small = resize_image(darkness, min(1, np.sqrt(area_px / darkness.size)))
    height, width = small.shape
    padding = (0, 0), (0, -height % STRIDE_PX), (0, -width % STRIDE_PX)
    channels = np.pad(compute_input_channels(pixels, small), padding)
    logits = load_onnx_session(NETWORK_FILE).run(None, {"image": channels[None]})[0][0]
    handwriting, form = 0.5 + 0.5 * np.tanh(logits[:, :height, :width] / 2)
    return resize_to_match(handwriting, darkness), resize_to_match(form, darkness)
