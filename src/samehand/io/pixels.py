"""Any decoded image as 8-bit grey or RGB, in display orientation."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import ExifTags, Image

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import UsageError
from samehand.io.limits import check_image_size, compute_reduction_factor

STRIP_ROWS = 48
"""Pages are converted in strips, which stay in the cache, and a large page is never held twice."""
MAX_INK_LEVEL = 215
"""A transparent image with no darker pixel on white has light ink, and is composited on black."""
PLAUSIBLE_DPI_RANGE = (50, 2500)
PLAUSIBLE_STRETCH_RANGE = (1.02, 3.1)
"""Faxes have 204 × 98 or 204 × 196 dpi and scanners 600 × 300. Other ratios are wrong tags."""
BIT_DEPTHS = (8, 10, 12, 14, 16, 32)
FLOAT_OVERSHOOT = 1.25
"""Resampling can leave float values up to this multiple of the white level."""
TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)

# EXIF orientation: whether to swap the axes, then the steps along rows and along columns.
ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


@dataclass(frozen=True, eq=False)
class DecodedPage:
    """The `pixels`, `scale` and `notes` of a `samehand.io.pages.Page`."""

    pixels: np.ndarray
    scale: float = 1.0
    notes: tuple[Diagnostic, ...] = ()


def decode_page(image: Image.Image, name: str, scale: float = 1.0) -> DecodedPage:
    """Composite, downsample, correct the pixel aspect ratio and apply the EXIF orientation."""
    check_image_size(*image.size, name)
    # Pillow orients a TIFF as it loads, but leaves the two resolutions in their stored order.
    is_transposed_on_load = (
        image.format == "TIFF" and _read_orientation(image) in TRANSPOSED_ORIENTATIONS
    )
    image.load()
    x_scale, y_scale = _compute_aspect_scales(image)
    if is_transposed_on_load:
        x_scale, y_scale = y_scale, x_scale
    check_image_size(round(image.width * x_scale), round(image.height * y_scale), name)
    factor = compute_reduction_factor(image.width * x_scale, image.height * y_scale)

    pixels = _flatten_image(image, factor, "white")
    if image.has_transparency_data and pixels.min() > MAX_INK_LEVEL:
        pixels = _flatten_image(image, factor, "black")
    pixels = collapse_grey_channels(pixels)
    notes: tuple[Diagnostic, ...] = ()
    if x_scale != y_scale:
        pixels = cv2.resize(pixels, None, fx=x_scale, fy=y_scale, interpolation=cv2.INTER_LINEAR)
        notes = (Diagnostic("file.stretched", factor=x_scale * y_scale),)
    if transform := ORIENTATIONS.get(_read_orientation(image)):
        is_transposed, row_step, column_step = transform
        pixels = (cv2.transpose(pixels) if is_transposed else pixels)[::row_step, ::column_step]
    return DecodedPage(np.ascontiguousarray(pixels), scale / factor, notes)


def convert_array_to_image(array: np.ndarray, name: str) -> Image.Image:
    """An array of grey, grey and alpha, RGB or RGBA values, of any number type, as an image."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    has_valid_shape = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (2, 3, 4))
    if not has_valid_shape or array.size == 0 or array.dtype.kind not in "buif":
        raise UsageError("file.invalid_array", name=name, dtype=array.dtype, shape=str(array.shape))
    check_image_size(array.shape[1], array.shape[0], name)
    return Image.fromarray(_convert_to_uint8(array, _estimate_white_level(array)))


def collapse_grey_channels(pixels: np.ndarray) -> np.ndarray:
    """Return one channel if all three are equal, so that both encodings give the same result."""
    if pixels.ndim == 2:
        return pixels
    grey = np.empty(pixels.shape[:2], np.uint8)
    for top in range(0, len(pixels), STRIP_ROWS):
        red, *others = cv2.split(pixels[top : top + STRIP_ROWS])
        if any(cv2.norm(red, other, cv2.NORM_INF) for other in others):
            return pixels
        grey[top : top + STRIP_ROWS] = red
    return grey


def _read_orientation(image: Image.Image) -> int:
    """The EXIF orientation. Malformed EXIF means 1 (upright), as it does to a viewer."""
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Pillow's EXIF parser raises nearly any type on bad bytes.
        return 1


def _compute_aspect_scales(image: Image.Image) -> tuple[float, float]:
    """The scale factors for the width and the height that make the pixels square."""
    try:
        dpi = [float(value) for value in image.info.get("dpi", (0, 0))]
    except TypeError, ValueError:  # A resolution tag of the wrong type.
        return 1, 1
    if not all(PLAUSIBLE_DPI_RANGE[0] <= value <= PLAUSIBLE_DPI_RANGE[1] for value in dpi):
        return 1, 1
    if not PLAUSIBLE_STRETCH_RANGE[0] <= max(dpi) / min(dpi) <= PLAUSIBLE_STRETCH_RANGE[1]:
        return 1, 1
    return max(dpi) / dpi[0], max(dpi) / dpi[1]


def _flatten_image(image: Image.Image, factor: int, background: str) -> np.ndarray:
    step = STRIP_ROWS * factor
    tops = range(0, image.height, step)
    boxes = [(0, top, image.width, min(top + step, image.height)) for top in tops]
    is_high_bit_depth = image.mode[0] in "IF"
    white_level = (
        max(_estimate_white_level(np.asarray(image.crop(box))) for box in boxes)
        if is_high_bit_depth
        else 255
    )
    mode = "L" if Image.getmodebase(image.mode) == "L" else "RGB"
    shape = -(-image.height // factor), -(-image.width // factor)
    pixels = np.empty(shape if mode == "L" else (*shape, 3), np.uint8)
    for box in boxes:
        strip = image.crop(box)
        if is_high_bit_depth:
            strip = Image.fromarray(_convert_to_uint8(np.asarray(strip), white_level))
        elif image.has_transparency_data:
            foreground, strip = strip.convert("RGBA"), Image.new("RGB", strip.size, background)
            strip.paste(foreground, mask=foreground)
        if strip.mode != mode:
            strip = strip.convert(mode)
        if factor > 1:
            strip = strip.reduce(factor)
        rows = pixels[box[1] // factor :][:STRIP_ROWS]
        if mode == "L":
            rows[:] = np.asarray(strip)
        else:  # Pillow stores four bytes a pixel, and drops the fourth more slowly than OpenCV.
            padded = np.frombuffer(strip.tobytes("raw", "RGBX"), np.uint8)
            cv2.cvtColor(padded.reshape(-1, shape[1], 4), cv2.COLOR_RGBA2RGB, rows)
    return pixels


def _estimate_white_level(values: np.ndarray) -> int:
    """Inferred from the maximum: scanners store 10 to 14 bits in 16; floats reach 1 or 255."""
    max_value = float(np.max(values, initial=0, where=np.isfinite(values)))
    if max_value < 2:
        return 1
    tolerance = FLOAT_OVERSHOOT if values.dtype.kind == "f" else 1
    levels = (2**bits - 1 for bits in BIT_DEPTHS)
    return next((level for level in levels if max_value <= level * tolerance), int(max_value))


def _convert_to_uint8(values: np.ndarray, white_level: int) -> np.ndarray:
    if values.dtype == np.uint8 and white_level == 255:
        return values
    scaled = np.nan_to_num(
        np.multiply(values, 255 / white_level, dtype=np.float32), nan=255, copy=False
    )
    return scaled.round(out=scaled).clip(0, 255, out=scaled).astype(np.uint8)
