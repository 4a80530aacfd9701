"""Images as data URIs, so that a report is one file."""

from base64 import b64encode

import cv2
import numpy as np

# Writing stays legible in print, and a photographed page takes about 150 kB.
JPEG_QUALITY = 82


def shrink_image(pixels: np.ndarray, longest_side_px: int) -> np.ndarray:
    """Downscale uint8 `pixels` to at most `longest_side_px`; never upscale."""
    height, width = pixels.shape[:2]
    scale = longest_side_px / max(height, width)
    if scale >= 1:
        return pixels
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def encode_image_uri(pixels: np.ndarray, longest_side_px: int = 1400) -> str:
    """A grey or RGB uint8 image, as JPEG."""
    pixels = shrink_image(pixels, longest_side_px)
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return _encode_uri("jpeg", pixels, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))


def encode_mask_uri(mask: np.ndarray, longest_side_px: int = 1000, *, trim: bool = True) -> str:
    """A bool mask as black ink on white, as PNG; without its blank margins unless `trim` is off."""
    ink = mask.astype(np.uint8) * np.uint8(255)
    if trim and ink.any():
        left, top, width, height = cv2.boundingRect(ink)
        ink = np.pad(ink[top : top + height, left : left + width], 3)
    return _encode_uri("png", ~shrink_image(ink, longest_side_px), ())


def _encode_uri(image_format: str, pixels: np.ndarray, options: tuple[int, ...]) -> str:
    _, encoded = cv2.imencode(f".{image_format}", pixels, options)
    return f"data:image/{image_format};base64,{b64encode(encoded.tobytes()).decode()}"
