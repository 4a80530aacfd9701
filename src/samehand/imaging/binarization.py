"""Background normalization and adaptive binarization of greyscale images.

Darkness is a uint8 from 0 (the local background) to 255 (black).
"""

import cv2
import numpy as np

from samehand.imaging.geometry import make_square_kernel, resize_image, resize_to_match

MIN_INK_DARKNESS = 14
"""Lower bound of the noise floor. Faint pencil reaches about 30, JPEG ringing about 8."""
MAX_NOISE_FLOOR = 50
NOISE_FACTOR = 2.0
"""The noise floor over the peak noise in a background tile."""
MAX_BACKGROUND_OFFSET = 40
MIN_NOISE_TILE_PX = 8
NOISE_TILES_PER_KERNEL = 3
NOISE_TILE_COUNT = 1500
NOISE_RANK_DIVISOR = 5
"""The tile at 1/5 of the sort order is background, even on a full page or a textured table."""
MIN_BACKGROUND_LEVEL = 70
"""Lower bound of the divisor: sensor noise does not shrink with the illumination."""

POLARITY_SAMPLE_PIXELS = 300_000
POLARITY_MEDIAN_STRIDE = 4
LIGHT_BACKGROUND_LEVEL = 190
MIN_POLARITY_KERNEL_PX = 11
POLARITY_KERNELS_PER_SIDE = 25
MIN_POLARITY_RATIO = 2

MIN_NEGATIVE_SIDE_PX = 64
NEGATIVE_CENTRE_QUANTILE = 0.8
MAX_NEGATIVE_CENTRE_LEVEL = 128
MIN_NEGATIVE_BORDER_CONTRAST = 80
NEGATIVE_KERNEL_PX = 15
NEGATIVE_EDGE_GRADIENT = 60
MIN_NEGATIVE_POLARITY_RATIO = 4

DITHER_ROW_STRIDE = 16
DITHER_BLACK_LEVEL = 40
DITHER_WHITE_LEVEL = 215
MIN_DITHER_FRACTION = 0.003
DITHER_BLUR = (9, 9), 1.5
"""Gaussian kernel size and sigma, in pixels."""

PEAK_WINDOWS_PER_LETTER = 4.5
MEAN_WINDOWS_PER_LETTER = 2.5
MIN_THRESHOLD_TO_PEAK = 0.38
MAX_THRESHOLD_TO_PEAK = 0.72
THRESHOLD_TO_MEAN = 1.15
MIN_THRESHOLD_TO_REGIONAL_PEAK = 0.17
REGIONAL_DOWNSAMPLING = 4


def convert_to_grey(pixels: np.ndarray) -> np.ndarray:
    """Luminance, which JPEG does not subsample and which attenuates pale ruling and highlighter."""
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels


def compute_histogram(image: np.ndarray) -> np.ndarray:
    return cv2.calcHist([image], [0], None, [256], [0, 256]).ravel()


def subsample_for_polarity(grey: np.ndarray) -> np.ndarray:
    """A strided copy of `grey` with about `POLARITY_SAMPLE_PIXELS` pixels at most."""
    stride = max(1, round(np.sqrt(grey.size / POLARITY_SAMPLE_PIXELS)))
    return np.ascontiguousarray(grey[::stride, ::stride])


def is_light_on_dark(grey: np.ndarray) -> bool:
    """Whether thin strokes are lighter than the background. A step edge counts for both sides."""
    if _is_bordered_negative(grey):
        return True
    stride = POLARITY_MEDIAN_STRIDE
    if np.median(grey[::stride, ::stride]) > LIGHT_BACKGROUND_LEVEL:
        return False
    kernel_px = max(MIN_POLARITY_KERNEL_PX, max(grey.shape) / POLARITY_KERNELS_PER_SIDE)
    background = cv2.blur(grey, make_square_kernel(kernel_px).shape)
    return _has_light_foreground(grey, background, MIN_POLARITY_RATIO)


def _has_light_foreground(grey: np.ndarray, background: np.ndarray, min_ratio: float) -> bool:
    """Whether cubed deviations above `background` exceed `min_ratio` times those below it."""
    cubes = np.arange(256.0) ** 3
    lighter = compute_histogram(cv2.subtract(grey, background)) @ cubes
    darker = compute_histogram(cv2.subtract(background, grey)) @ cubes
    return bool(lighter > min_ratio * darker)


def _is_bordered_negative(grey: np.ndarray) -> bool:
    """Whether `grey` is a film negative: light strokes on a dark centre, with a clear border.

    The border's edge outweighs the strokes against a mean filter; a median filter preserves it.
    """
    sample = subsample_for_polarity(grey)
    height, width = sample.shape
    if min(height, width) < MIN_NEGATIVE_SIDE_PX:
        return False
    centre = sample[height // 3 : -height // 3, width // 3 : -width // 3]
    border_level = max(np.median(edge) for edge in (*sample[[1, -2]], *sample.T[[1, -2]]))
    max_level = min(MAX_NEGATIVE_CENTRE_LEVEL, border_level - MIN_NEGATIVE_BORDER_CONTRAST)
    if np.quantile(centre, NEGATIVE_CENTRE_QUANTILE) > max_level:
        return False
    background = cv2.medianBlur(sample, NEGATIVE_KERNEL_PX)
    # A median filter rounds corners, so pixels near an edge of the background are excluded.
    kernel = make_square_kernel(NEGATIVE_KERNEL_PX)
    is_edge = cv2.morphologyEx(background, cv2.MORPH_GRADIENT, kernel) > NEGATIVE_EDGE_GRADIENT
    without_edges = np.where(is_edge, background, sample)
    return _has_light_foreground(without_edges, background, MIN_NEGATIVE_POLARITY_RATIO)


def normalize_background(grey: np.ndarray, kernel_px: float) -> tuple[np.ndarray, int]:
    """The darkness of `grey`, and its noise floor.

    The background is the morphological closing by `kernel_px`, so anything wider, such as a
    shadow, a tint or the table around a page, has darkness 0.
    """
    background = cv2.morphologyEx(
        resize_image(grey, 0.5), cv2.MORPH_CLOSE, make_square_kernel(kernel_px / 2)
    )
    background = resize_to_match(cv2.erode(background, make_square_kernel(3)), grey)
    divisor = cv2.max(background, MIN_BACKGROUND_LEVEL)
    darkness = cv2.divide(cv2.subtract(background, grey), divisor, scale=255)
    offset, noise_floor = estimate_noise_floor(darkness, kernel_px)
    return cv2.subtract(darkness, np.array([float(offset)])) if offset else darkness, noise_floor


def estimate_noise_floor(darkness: np.ndarray, kernel_px: float) -> tuple[int, int]:
    """The median darkness of background tiles, and the noise floor relative to that offset."""
    side = int(min(max(MIN_NOISE_TILE_PX, kernel_px / NOISE_TILES_PER_KERNEL), *darkness.shape))
    rows, columns = darkness.shape[0] // side, darkness.shape[1] // side
    stride = max(1, round(np.sqrt(rows * columns / NOISE_TILE_COUNT)))
    grid = darkness[: rows * side, : columns * side].reshape(rows, side, columns, side)
    tiles = grid[::stride, :, ::stride].swapaxes(1, 2).reshape(-1, side * side)
    tiles = np.sort(tiles, kind="stable")[:, [side * side // 2, -1]]
    offset, peak = np.sort(tiles, axis=0)[len(tiles) // NOISE_RANK_DIVISOR].tolist()
    offset = min(offset, MAX_BACKGROUND_OFFSET)
    return offset, int(np.clip(NOISE_FACTOR * (peak - offset), MIN_INK_DARKNESS, MAX_NOISE_FLOOR))


def remove_dither(grey: np.ndarray) -> np.ndarray:
    """Blur `grey` if it has many isolated black pixels, as fax and copier halftones do."""
    if len(grey) < 3:
        return grey
    above, centre, below = (
        grey[start : len(grey) - 2 + start : DITHER_ROW_STRIDE] for start in range(3)
    )
    neighbour_min = np.minimum.reduce([above, below, np.roll(centre, 1, 1), np.roll(centre, -1, 1)])
    is_isolated = (centre < DITHER_BLACK_LEVEL) & (neighbour_min > DITHER_WHITE_LEVEL)
    if np.count_nonzero(is_isolated) > MIN_DITHER_FRACTION * centre.size:
        return cv2.GaussianBlur(grey, *DITHER_BLUR)
    return grey


def binarize_adaptive(darkness: np.ndarray, noise_floor: int, size_px: float) -> np.ndarray:
    """A uint8 mask, 255 on ink, for letters of `size_px`.

    The threshold follows the local peak, which preserves thin strokes beside thick ones. In dense
    ink it rises to the local mean, which keeps blurred loops open. Bilevel input is unchanged.
    """
    peak = cv2.dilate(darkness, make_square_kernel(size_px / PEAK_WINDOWS_PER_LETTER))
    mean = cv2.blur(darkness, make_square_kernel(size_px / MEAN_WINDOWS_PER_LETTER).shape)
    threshold = cv2.max(
        cv2.convertScaleAbs(peak, alpha=MIN_THRESHOLD_TO_PEAK),
        cv2.min(
            cv2.convertScaleAbs(mean, alpha=THRESHOLD_TO_MEAN),
            cv2.convertScaleAbs(peak, alpha=MAX_THRESHOLD_TO_PEAK),
        ),
    )
    regional_peak = cv2.dilate(
        resize_image(peak, 1 / REGIONAL_DOWNSAMPLING),
        make_square_kernel(size_px / REGIONAL_DOWNSAMPLING),
    )
    lower_bound = cv2.max(
        cv2.convertScaleAbs(regional_peak, alpha=MIN_THRESHOLD_TO_REGIONAL_PEAK), noise_floor
    )
    threshold = cv2.max(threshold, resize_to_match(lower_bound, darkness))
    return cv2.compare(darkness, threshold, cv2.CMP_GT)
