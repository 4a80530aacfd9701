"""Nuisance as layers: float32 images of ink coverage from 0 to 1, in the shape of the writing.

Every `draw_*` function takes an rng, the coverage of the clean writing and its letter size.
"""

import string
from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from training.nuisance import curves
from training.nuisance.curves import Paths, rotate_path, sample_log_uniform

_SUBPIXEL_BITS = 3


@cache
def _get_white_noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((1024, 1024), np.float32)


def sample_noise(
    rng: np.random.Generator, shape: tuple[int, ...], scale_px: float, aspect: float = 1
) -> np.ndarray:
    """Noise with a standard deviation near 1 and a correlation length of `scale_px`."""
    rows, columns = int(shape[0] / scale_px) + 2, int(shape[1] / scale_px / aspect) + 2
    top, left = rng.integers(1024, size=2)
    knots = _get_white_noise().take(np.arange(top, top + rows), axis=0, mode="wrap")
    knots = knots.take(np.arange(left, left + columns), axis=1, mode="wrap")
    return cv2.resize(knots, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def estimate_stroke_width(writing: np.ndarray, size_px: float) -> float:
    mask = writing > 0.4
    edge_count = np.count_nonzero(np.diff(mask, axis=0)) + np.count_nonzero(np.diff(mask, axis=1))
    return 2.5 * np.count_nonzero(mask) / edge_count if edge_count else 0.13 * size_px


def draw_paths(
    rng: np.random.Generator, paths: Paths, writing: np.ndarray, size_px: float
) -> np.ndarray:
    """The paths in the writer's own pen or in another, from a fine liner to a marker."""
    if rng.random() < 0.6:
        width_px = estimate_stroke_width(writing, size_px) * rng.uniform(0.65, 1.15)
    else:
        width_px = size_px * sample_log_uniform(rng, 0.05, rng.choice([0.18, 0.4]))
    # Drawn at twice the resolution, because OpenCV has only odd line widths.
    canvas = np.zeros(np.multiply(writing.shape, 2), np.uint8)
    variation = rng.choice([0, 0.15])
    for path in paths:
        thickness = max(1, round(2 * width_px * rng.normal(1, variation) - 1))
        points = (path * 2 ** (_SUBPIXEL_BITS + 1)).astype(np.int32)
        cv2.polylines(canvas, [points], False, 255, thickness, cv2.LINE_8, _SUBPIXEL_BITS)
    layer = cv2.resize(canvas, writing.shape[::-1], interpolation=cv2.INTER_AREA) / np.float32(255)
    if rng.random() < 0.5:
        # Uneven pressure changes the stroke's width and roughens its edges.
        pressure = sample_noise(rng, layer.shape, size_px * sample_log_uniform(rng, 0.08, 1.5))
        layer = cv2.GaussianBlur(layer, (0, 0), 0.3 * width_px + 0.3)
        layer = np.clip(layer * (2.6 + rng.uniform(0.1, 0.5) * pressure) - 0.5, 0, 1)
    return layer


def find_words(
    rng: np.random.Generator, writing: np.ndarray, size_px: float
) -> Iterator[tuple[np.ndarray, float, float]]:
    """The centre, width and slope in radians of words, or of longer runs of words."""
    step = size_px / 6
    small = cv2.resize(writing, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    density = cv2.GaussianBlur(small, (0, 0), rng.choice([2.5, 3.5, 7]), sigmaY=1.8)
    ridge = cv2.dilate(density, np.ones((11, 3), np.uint8))
    bands = (density > 0.72 * ridge) & (density > 0.22 * density.max())
    count, labels, stats, _ = cv2.connectedComponentsWithStats(bands.astype(np.uint8))
    for label in range(1, count):
        left, top, width, height = stats[label, :4]
        if width < 8:
            continue
        y, x = np.nonzero(labels[top : top + height, left : left + width] == label)
        slope = np.clip(np.cov(x, y)[0, 1] / (x.var() + 30), -0.2, 0.2)
        yield np.array([left + width / 2, top + y.mean() + 0.5]) * step, width * step, slope


def _draw_over_words(
    rng: np.random.Generator,
    writing: np.ndarray,
    size_px: float,
    makers: tuple[curves.PathMaker, ...],
    share: float,
    max_passes: int,
) -> np.ndarray:
    styles = [makers[index] for index in rng.integers(len(makers), size=rng.choice([1, 1, 3]))]
    pass_count, height = rng.choice([1, 1, max_passes]), size_px * rng.uniform(0.9, 2.4)
    paths: Paths = []
    if rng.random() < 0.18:
        # A passage is deleted as a whole.
        page = np.array(writing.shape[::-1])
        width_share = rng.uniform(share, 1)
        box = page * (width_share, share / width_share)
        centre = box / 2 + rng.random(2) * (page - box)
        for _ in range(pass_count):
            scale_px = size_px * rng.uniform(1, 3)
            paths += [path + centre for path in styles[0](rng, box[0], box[1], scale_px)]
    else:
        words = list(find_words(rng, writing, size_px))
        count = int(np.ceil(share * len(words)))
        indices = rng.permutation(len(words))
        if rng.random() < 0.3:
            indices = np.roll(np.arange(len(words)), rng.integers(len(words) + 1))
        for centre, width, slope in (words[index] for index in indices[:count]):
            make_paths = styles[rng.integers(len(styles))]
            for _ in range(pass_count):
                box = width + size_px * rng.uniform(-0.3, 1), height * rng.uniform(0.8, 1.2)
                shifted = centre + rng.normal(0, 0.1 * size_px, 2)
                paths += [rotate_path(p, slope) + shifted for p in make_paths(rng, *box, size_px)]
    return draw_paths(rng, paths, writing, size_px)


def draw_scribbles(
    rng: np.random.Generator, writing: np.ndarray, size_px: float, share: float | None = None
) -> np.ndarray:
    """Scribbles over `share` of the words; by default 5% to 60%."""
    share = share or rng.uniform(0.05, 0.6)
    return _draw_over_words(rng, writing, size_px, curves.SCRIBBLE_MAKERS, share, max_passes=2)


def draw_strikes(
    rng: np.random.Generator, writing: np.ndarray, size_px: float, share: float | None = None
) -> np.ndarray:
    """Level, wavy or diagonal lines through `share` of the words; by default 5% to all."""
    share = share or rng.uniform(0.05, 1)
    return _draw_over_words(rng, writing, size_px, curves.STRIKE_MAKERS, share, max_passes=1)


def _make_doodle_rows(rng: np.random.Generator, shape: tuple[int, ...], size_px: float) -> Paths:
    """Rows of one pattern, unbroken or in runs as long as words."""
    make_paths = curves.ROW_MAKERS[rng.integers(len(curves.ROW_MAKERS))]
    height = size_px * sample_log_uniform(rng, 0.8, 3.5)
    is_broken, style_seed = rng.random() < 0.55, rng.integers(2**32) * (rng.random() < 0.3)
    paths = []
    for y in np.arange(rng.uniform(0, height), shape[0], height * rng.uniform(1.2, 2.8)):
        x = rng.uniform(-2, 2) * height
        while x < shape[1]:
            width = height * rng.uniform(2.5, 8) if is_broken else shape[1] * rng.uniform(0.8, 1.2)
            style_rng = np.random.default_rng(style_seed) if style_seed else rng
            run = make_paths(style_rng, width, height * rng.uniform(0.85, 1.15), size_px)
            centre = np.array([x + width / 2, y])
            paths += [rotate_path(p, rng.normal(0, 0.015)) + centre for p in run]
            x += width + height * rng.uniform(0.8, 2)
    return paths


def _make_doodle_figures(rng: np.random.Generator, shape: tuple[int, ...], size_px: float) -> Paths:
    indices = rng.integers(len(curves.FIGURE_MAKERS), size=rng.choice([1, 4]))
    height = size_px * sample_log_uniform(rng, 1.6, 8)
    spacing = height * rng.uniform(1.1, 2.2)
    paths = []
    for y in np.arange(rng.uniform(0, spacing / 2), shape[0], spacing):
        for x in np.arange(rng.uniform(0, spacing / 2), shape[1], spacing):
            box = height * rng.uniform(0.7, 1.3) * np.array([rng.uniform(0.8, 1.5), 1])
            figure = curves.FIGURE_MAKERS[rng.choice(indices)](rng, *box, size_px)
            centre, angle = rng.normal((x, y), spacing / 8), rng.normal(0, 0.4)
            paths += [rotate_path(path, angle) + centre for path in figure]
    return paths


def draw_doodles(rng: np.random.Generator, writing: np.ndarray, size_px: float) -> np.ndarray:
    """Loops, zigzags, hatching, spirals, stars and shapes over the whole image."""
    make_paths = _make_doodle_rows if rng.random() < 0.55 else _make_doodle_figures
    return draw_paths(rng, make_paths(rng, writing.shape, size_px), writing, size_px)


def draw_ruling(
    rng: np.random.Generator, writing: np.ndarray, size_px: float, is_broken: bool = True
) -> np.ndarray:
    """Lines or a grid. Broken ruling is dashed, dotted, or faded at random as by a threshold."""
    margin = int(0.03 * max(writing.shape)) + 2
    shape = (writing.shape[0] + 2 * margin, writing.shape[1] + 2 * margin)
    is_grid, style = rng.random() < 0.6, rng.choice(["dashed", "dashed", "dotted", "faded"])
    spacing = size_px * (sample_log_uniform(rng, 0.9, 4) if is_grid else rng.uniform(1.3, 4.5))
    width = max(1.0, size_px * sample_log_uniform(rng, 0.035, 0.17))
    dash = width * rng.uniform(1, 1.6) if style == "dotted" else size_px * rng.uniform(0.12, 1.1)
    period = dash + size_px * sample_log_uniform(rng, 0.08, 0.7)
    if style == "dotted" and is_grid and rng.random() < 0.2:
        period = spacing
    is_aligned, jitter = rng.random() < 0.5, rng.choice([0, 0, 0.3])
    layer = np.zeros(shape, np.float32)
    for view in (layer, layer.T)[: 1 + is_grid]:
        along = np.arange(view.shape[1], dtype=np.float32)
        for top in np.arange(rng.uniform(0, spacing), len(view) - width - 2, spacing):
            profile = np.ones_like(along)
            if is_broken and style == "faded":
                noise = sample_noise(rng, (1, len(along)), dash / 2)[0]
                profile = np.clip(3 * noise + 3 * (dash / period - 0.4), 0, 1)
            elif is_broken:
                phase = along + (0 if is_aligned else rng.uniform(0, period))
                phase += jitter * period * sample_noise(rng, (1, len(along)), 2 * period)[0]
                profile = np.clip(dash - phase % period, 0, 1)
            rows = np.arange(int(top), int(top + width) + 1)
            cover = np.minimum(rows + 1, top + width) - np.maximum(rows, top)
            view[rows] = np.maximum(view[rows], cover[:, None] * profile)
    degrees = rng.normal(0, 0.8) * (rng.random() < 0.7)
    warp = cv2.getRotationMatrix2D((shape[1] / 2, shape[0] / 2), degrees, 1) - [0, 0, margin]
    return cv2.warpAffine(layer, warp, writing.shape[::-1])


def draw_show_through(rng: np.random.Generator, verso: np.ndarray, size_px: float) -> np.ndarray:
    """`verso`, the coverage of the back of the sheet, mirrored and diffused by the paper."""
    shift = (rng.uniform(0.2, 0.8, 2) * verso.shape).astype(int)
    layer = np.roll(verso[:, ::-1], shift, axis=(0, 1))
    layer = cv2.GaussianBlur(layer, (0, 0), size_px * sample_log_uniform(rng, 0.015, 0.1))
    layer /= max(float(np.quantile(layer[::3, ::3], 0.99)), 0.3)
    if rng.random() < 0.6:
        absorption = sample_noise(rng, layer.shape, size_px * sample_log_uniform(rng, 0.06, 2))
        layer *= 1 + rng.uniform(0.05, 0.3) * absorption
    return layer.clip(0, 1)


def _draw_stamp_text(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    image = Image.new("L", (width, height))
    text = "".join(
        rng.choice(list(string.ascii_uppercase + "0123456789     "), 3 * width // height)
    )
    font = ImageFont.load_default(height)
    ImageDraw.Draw(image).text(
        (0, -height // 8), text, 255, font, stroke_width=int(rng.integers(2))
    )
    return np.array(image)


def draw_stamps(rng: np.random.Generator, writing: np.ndarray, size_px: float) -> np.ndarray:
    """Round, oval and rectangular rubber stamps, unevenly inked."""
    layer = np.zeros_like(writing)
    for _ in range(rng.integers(1, 2 + min(3, int(writing.size / (20 * size_px) ** 2)))):
        stamp, pen = np.zeros((240, 240), np.uint8), int(rng.integers(2, 7))
        if rng.random() < 0.6:
            band = np.zeros((120, 600), np.uint8)
            band[14:42] = _draw_stamp_text(rng, 28, 600)
            flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
            band = cv2.rotate(band, cv2.ROTATE_90_CLOCKWISE)
            stamp = cv2.warpPolar(band, stamp.shape, (120, 120), 120, flags)
            stamp[105:135, 60:180] = _draw_stamp_text(rng, 30, 120)
            for radius in (114, 72, 108)[: rng.integers(1, 4)]:
                cv2.circle(stamp, (120, 120), radius, 255, pen, cv2.LINE_AA)
        else:
            line_height = int(rng.integers(20, 45))
            tops = range(70, 175 - line_height, line_height + 4)
            for top in tops:
                stamp[top : top + line_height, 18:222] = _draw_stamp_text(rng, line_height, 204)
            cv2.rectangle(stamp, (8, 60), (232, tops[-1] + line_height + 8), 255, pen)
        warp = cv2.getRotationMatrix2D(
            (120, 120), rng.normal(0, 20), size_px * rng.uniform(6, 15) / 240
        )
        warp[1] *= rng.choice([1, 1, 0.7])
        warp[:, 2] += rng.uniform(0.15, 0.85, 2) * writing.shape[::-1] - warp @ (120, 120, 1)
        layer = np.maximum(layer, cv2.warpAffine(stamp, warp, layer.shape[::-1]) / np.float32(255))
    inking = sample_noise(rng, layer.shape, size_px * sample_log_uniform(rng, 0.1, 3))
    return layer * np.clip(0.9 + rng.uniform(0, 0.35) * inking, 0, 1)


def apply_pencil_grain(rng: np.random.Generator, writing: np.ndarray, size_px: float) -> np.ndarray:
    """The writing as pencil, crayon or a dry pen leaves it on rough paper."""
    scale_px = max(1.0, size_px * sample_log_uniform(rng, 0.025, 0.14))
    tooth = sample_noise(rng, writing.shape, scale_px, rng.choice([1, 1, 1, 0.6, 2]))
    if rng.random() < 0.5:
        tooth += rng.uniform(0, 0.6) * sample_noise(
            rng, writing.shape, size_px * rng.uniform(0.3, 3)
        )
    if rng.random() < 0.4:
        writing = np.minimum(1.3 * cv2.GaussianBlur(writing, (0, 0), 0.04 * size_px), 1)
    contrast = sample_log_uniform(rng, 0.25, 4)
    deposit = 0.5 + contrast * (tooth + rng.uniform(-0.3, 0.9))
    return writing * np.clip(deposit, rng.choice([0, 0, 0.12, 0.25]), 1).astype(np.float32)
