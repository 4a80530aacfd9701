"""Estimate the letter size, skew and bounding box of a page's content."""

from dataclasses import dataclass

import cv2
import numpy as np

from samehand.imaging.binarization import binarize_adaptive, normalize_background
from samehand.imaging.components import (
    ConnectedComponents,
    compute_weighted_quantile,
    label_components,
)
from samehand.imaging.geometry import make_scale_transform, resize_image
from samehand.preprocessing.ruling import remove_ruling_lines

LAYOUT_PIXELS = 900_000
INITIAL_SIZE_PX = 10.0
BACKGROUND_KERNEL_LETTERS = 2.5
MIN_INK_PIXELS = 20
SKEW_DARKNESS_QUANTILE = 0.4
MIN_COMPONENT_SIDE_PX = 3
MIN_PEAK_TO_NOISE_RATIO = 1.3
MIN_DOMINANT_DARKNESS_RATIO = 0.5
MIN_RELIABLE_SIZE_PX = 7
"""Below this letter size, the estimate is repeated at twice the resolution."""
BOX_MARGIN_LETTERS = 2
BOX_PIXEL_STRIDE = 7
BOX_ALIGNMENT_PX = 16
"""The box starts on this grid, so that noise does not change which pixels are averaged."""

SPACINGS_PER_LETTER = 1.7
"""The x-height over the typical stroke spacing, in Latin script."""
MAX_SPACINGS_PER_LETTER = 8
MIN_SPACING_COUNT = 20
SPACING_RANK_DIVISORS = (8, 2)
"""The typical spacing is the mean from 1/8 to 1/2 of the sort order."""
MAX_WEIGHTED_AREA_PX = 400
MIN_SIZE_TO_SIDE_RATIO = 0.4
"""Of the median component's shorter side: gaps within a pencil or chalk stroke are no spacing."""
_SCANLINE_STRIDE = 2**20

PROFILE_POINT_COUNT = 3000
PROFILE_BINS_PER_LETTER = 3
PROFILE_PADDING_BINS = 16
PROFILE_FINE_BLUR = (5, 1), 1
PROFILE_COARSE_BLUR = (31, 1), 6
"""Kernel sizes and sigmas of the difference of Gaussians, in bins."""
MIN_SKEW_EXTENT_LETTERS = 15
MIN_SKEW_ENERGY_RATIO = 1.25
"""The best angle's profile energy over that of the axes."""
SKEW_REFINEMENT_DEGREES = np.linspace(-1, 1, 11)
DESKEW_RAMP_DEGREES = (1.5, 3.0)
"""Skew below the first is the writer's and is preserved; from the second it is fully corrected."""
MIN_DESKEW_DEGREES = 0.05

RULING_BLUR = (5, 5), 1
MIN_GRADIENT_TO_NOISE_RATIO = 6
MIN_GRADIENT_ANISOTROPY = 2.5
MIN_RULING_EDGE_PIXELS = 20
"""Per pixel of line length: about six lines. A single margin line or fold has fewer."""


@dataclass(frozen=True)
class Layout:
    """The content of a page, in page pixels.

    Attributes:
        size_px: the letter size, about the x-height.
        skew_degrees: the clockwise angle of the text lines, from -45 to 45.
        box: left, top, right, bottom.
        vertical_skew_degrees: on squared paper, the clockwise angle of the vertical ruling.
    """

    size_px: float
    skew_degrees: float
    box: tuple[int, int, int, int]
    vertical_skew_degrees: float | None = None


def estimate_letter_size(components: ConnectedComponents, selected: np.ndarray) -> float:
    """In pixels, from the stroke spacing, which is invariant to cursive joins and rotation."""
    axis_spacings = []
    for starts, scanlines, offsets in (
        (components.row_run_starts, components.y, components.x),
        (components.column_run_starts, components.x, components.y),
    ):
        starts = starts[selected[components.label[starts]] & (scanlines[starts] & 1 == 0)]
        axis_spacings.append(
            np.diff(np.sort(scanlines[starts] * _SCANLINE_STRIDE + offsets[starts]))
        )
    spacings = np.concatenate(axis_spacings)
    spacings = np.sort(spacings[spacings < _SCANLINE_STRIDE // 2])
    min_sides = np.minimum(components.width, components.height)[selected]
    weights = np.sqrt(np.minimum(components.area[selected], MAX_WEIGHTED_AREA_PX))
    median_side = compute_weighted_quantile(min_sides, weights, 0.5)
    if len(spacings) < MIN_SPACING_COUNT:
        return max(median_side, 1.0)
    start, stop = (len(spacings) // divisor for divisor in SPACING_RANK_DIVISORS)
    spacing = float(spacings[start:stop].mean())
    bounds = SPACINGS_PER_LETTER * spacing, MAX_SPACINGS_PER_LETTER * spacing
    return float(np.clip(MIN_SIZE_TO_SIDE_RATIO * median_side, *bounds))


def _compute_profile_energy(
    x: np.ndarray, y: np.ndarray, degrees: np.ndarray, bin_px: float
) -> np.ndarray:
    """For each of `degrees`, the band-pass energy of the points' projection profile."""
    stride = max(1, len(x) // PROFILE_POINT_COUNT)
    radians = np.radians(degrees).astype(np.float32)[:, None]
    x, y = ((values[::stride] / bin_px).astype(np.float32) for values in (x, y))
    projected = y * np.cos(radians) - x * np.sin(radians)
    bins = (projected - projected.min(axis=1, keepdims=True)).astype(np.int32)
    bins += PROFILE_PADDING_BINS
    length = int(bins.max()) + PROFILE_PADDING_BINS
    bins += np.arange(len(degrees), dtype=np.int32)[:, None] * length
    counts = np.bincount(bins.ravel(), minlength=len(degrees) * length)
    profiles = counts.astype(np.float32).reshape(len(degrees), length)
    fine = cv2.GaussianBlur(profiles, *PROFILE_FINE_BLUR)
    return np.square(fine - cv2.GaussianBlur(profiles, *PROFILE_COARSE_BLUR)).sum(axis=1)


def estimate_skew(x: np.ndarray, y: np.ndarray, size_px: float) -> float:
    """The angle in degrees, modulo 90, of the text lines that the points (`x`, `y`) form."""
    if np.hypot(np.ptp(x), np.ptp(y)) < MIN_SKEW_EXTENT_LETTERS * size_px:
        return 0.0
    degrees, bin_px = np.arange(-45.0, 135.0), size_px / PROFILE_BINS_PER_LETTER
    energy = _compute_profile_energy(x, y, degrees, bin_px)
    if energy.max() < MIN_SKEW_ENERGY_RATIO * energy[np.abs((degrees + 45) % 90 - 45) <= 1].max():
        return 0.0
    degrees = degrees[energy.argmax()] + SKEW_REFINEMENT_DEGREES
    best = degrees[_compute_profile_energy(x, y, degrees, bin_px).argmax()]
    return float((best + 45) % 90 - 45)


def _estimate_ruling_angles(
    ruled: np.ndarray, unruled: np.ndarray, noise_floor: int
) -> list[float | None]:
    """The clockwise degrees of the horizontal and of the vertical ruling; None if it is sparse."""
    blurred = cv2.GaussianBlur(ruled, *RULING_BLUR)
    gradients = [cv2.Scharr(blurred, cv2.CV_16S, *order).ravel() for order in ((1, 0), (0, 1))]
    is_background = cv2.dilate(unruled, np.ones(RULING_BLUR[0], np.uint8)).ravel() <= noise_floor
    magnitude = np.abs(gradients[0]) + np.abs(gradients[1])
    edges = np.flatnonzero(is_background & (magnitude > MIN_GRADIENT_TO_NOISE_RATIO * noise_floor))
    dx, dy = (gradient[edges].astype(np.float32) for gradient in gradients)
    angles: list[float | None] = []
    for normal, tangent, length in ((dy, -dx, ruled.shape[1]), (dx, dy, ruled.shape[0])):
        is_aligned = np.abs(normal) > MIN_GRADIENT_ANISOTROPY * np.abs(tangent)
        if np.count_nonzero(is_aligned) < MIN_RULING_EDGE_PIXELS * length:
            angles.append(None)
            continue
        normal, tangent = normal[is_aligned], tangent[is_aligned]
        angles.append(float(np.degrees(np.arctan(normal @ tangent / (normal @ normal)))))
    return angles


def deskew_image(
    image: np.ndarray, skew_degrees: float, vertical_skew_degrees: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The deskewed image, and the (3, 3) transform from `image` to it.

    `vertical_skew_degrees` also corrects the shear of perspective, which changes the slant.
    """
    if vertical_skew_degrees is None:
        skew_degrees *= np.interp(abs(skew_degrees), DESKEW_RAMP_DEGREES, (0, 1))
        vertical_skew_degrees = skew_degrees
    if max(abs(skew_degrees), abs(vertical_skew_degrees)) < MIN_DESKEW_DEGREES:
        return image, np.eye(3)
    x_angle, y_angle = np.radians([skew_degrees, vertical_skew_degrees])
    transform = np.eye(3)
    transform[:2, :2] = np.linalg.inv(
        [[np.cos(x_angle), -np.sin(y_angle)], [np.sin(x_angle), np.cos(y_angle)]]
    )
    height, width = image.shape
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) @ transform[:2, :2].T
    transform[:2, 2] = -corners.min(axis=0)
    size = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    return cv2.warpAffine(image, transform[:2], size, flags=cv2.INTER_LINEAR), transform


def estimate_ink_darkness(
    components: ConnectedComponents, peak: np.ndarray, selected: np.ndarray
) -> float:
    """The median `peak` of the `selected` components, weighted against faint show-through."""
    weights = np.sqrt(components.area[selected]) * peak[selected] ** 2
    return compute_weighted_quantile(peak[selected], weights, 0.5)


def compute_bounding_box(
    components: ConnectedComponents, selected: np.ndarray, to_page: np.ndarray, margin_px: float
) -> tuple[int, int, int, int]:
    is_selected = selected[components.label]
    x, y = (values[is_selected][::BOX_PIXEL_STRIDE] for values in (components.x, components.y))
    points = to_page[:2, :2] @ np.stack([x, y]) + to_page[:2, 2:]
    left, top = (
        int(edge) // BOX_ALIGNMENT_PX * BOX_ALIGNMENT_PX
        for edge in np.maximum(points.min(axis=1) - margin_px, 0)
    )
    right, bottom = points.max(axis=1) + margin_px
    return left, top, int(right) + 1, int(bottom) + 1


def estimate_layout(grey: np.ndarray, scale: float | None = None) -> Layout:
    """The layout of all foreground in `grey`, measured at `scale` or within `LAYOUT_PIXELS`."""
    if scale is None:
        halving_count = np.ceil(np.log2(grey.size / LAYOUT_PIXELS) / 2)
        scale = 0.5 ** float(np.clip(halving_count, 0, np.log2(min(grey.shape)) // 1))
    default_layout = Layout(INITIAL_SIZE_PX / scale, 0.0, (0, 0, grey.shape[1], grey.shape[0]))
    darkness, noise_floor = normalize_background(
        resize_image(grey, scale), BACKGROUND_KERNEL_LETTERS * INITIAL_SIZE_PX
    )
    mask = binarize_adaptive(darkness, noise_floor, INITIAL_SIZE_PX)
    y, x = np.divmod(np.flatnonzero(mask > 0), mask.shape[1])
    if len(y) < MIN_INK_PIXELS:
        return default_layout
    is_dark = darkness[y, x] >= np.quantile(darkness[y, x], SKEW_DARKNESS_QUANTILE)
    skew = estimate_skew(x[is_dark], y[is_dark], INITIAL_SIZE_PX)
    ruled, to_deskewed = deskew_image(darkness, skew)
    darkness, noise_floor = remove_ruling_lines(ruled, noise_floor, INITIAL_SIZE_PX)
    vertical_skew = None
    horizontal_angle, vertical_angle = _estimate_ruling_angles(ruled, darkness, noise_floor)
    if horizontal_angle is not None and vertical_angle is not None:
        rotation = float(np.degrees(np.arctan2(to_deskewed[0, 1], to_deskewed[0, 0])))
        if abs(horizontal_angle - vertical_angle) > DESKEW_RAMP_DEGREES[0]:
            skew, vertical_skew = rotation + horizontal_angle, rotation + vertical_angle
    components = label_components(binarize_adaptive(darkness, noise_floor, INITIAL_SIZE_PX))
    peak = components.reduce_max(components.sample_image(darkness))
    is_content = np.minimum(components.width, components.height) >= MIN_COMPONENT_SIDE_PX
    is_content &= peak > MIN_PEAK_TO_NOISE_RATIO * noise_floor
    if not is_content.any():
        return default_layout
    min_peak = MIN_DOMINANT_DARKNESS_RATIO * estimate_ink_darkness(components, peak, is_content)
    size_px = estimate_letter_size(components, is_content & (peak >= min_peak))
    if size_px < MIN_RELIABLE_SIZE_PX and scale < 1 and grey.size * scale**2 <= LAYOUT_PIXELS:
        return estimate_layout(grey, 2 * scale)
    to_page = np.linalg.inv(to_deskewed @ make_scale_transform(scale))
    margin_px = BOX_MARGIN_LETTERS * size_px / scale
    box = compute_bounding_box(components, is_content, to_page, margin_px)
    return Layout(size_px / scale, skew, box, vertical_skew)
