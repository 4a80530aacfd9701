"""Slant, proportions and spacing, as document examiners measure them.

They appear in reports and enter no score. A scan's stated resolution is unreliable, so every length
is in body heights (x-heights).
"""

from dataclasses import dataclass

import cv2
import numpy as np

from samehand.imaging.components import compute_weighted_quantile

PADDING_PX = 4
MIN_BODY_PX = 2.0
EXTENSION_QUANTILE = 0.85
EDGE_SIGMA_PX = 1.5
MIN_EDGE_LEVEL = 48
MAX_EDGE_LEVEL = 208
SLANT_BANDWIDTH_DEG = 10
MAX_STROKES_PER_BODY = 5
MAX_STROKE_PITCH_BODIES = 2
WORD_GAP_QUANTILE = 0.6
STRIP_COUNT = 4


@dataclass(frozen=True)
class Measure:
    """One column of what `measure_handwriting` returns."""

    name: str
    label: str
    meaning: str
    unit: str = ""
    needs_running_text: bool = False


# Population files store these columns in this order: add new ones at the end.
MEASURES = (
    Measure("slant_deg", "Slant", "lean of upright strokes; right is positive", "°"),
    Measure("slant_spread_deg", "Slant variation", "how widely upright strokes differ", "°"),
    Measure("extension", "Tall strokes", "their height against the letter bodies"),
    Measure("letter_width", "Letter width", "from one upright stroke to the next"),
    Measure("joined_length", "Joining", "width of an unbroken run of ink"),
    Measure("word_gap", "Word spacing", "the gap between words", needs_running_text=True),
    Measure("line_pitch", "Line spacing", "from one line to the next", needs_running_text=True),
)

MIN_INK_PIXELS = 30
# Strokes further than this from the vertical are joins and crossbars, not uprights.
MAX_SLANT_DEG = 55
# Wider gaps are margins and the ends of lines.
MAX_GAP_BODIES = 8
MIN_GAPS = 6
# Single lines and scattered words stay under this autocorrelation; paragraphs are well above.
MIN_LINE_AUTOCORRELATION = 0.1


def measure_handwriting(mask: np.ndarray) -> np.ndarray:
    """One float32 for each of `MEASURES` from a bool mask; NaN where there is too little ink."""
    if np.count_nonzero(mask) < MIN_INK_PIXELS:
        return np.full(len(MEASURES), np.nan, np.float32)
    ink = mask.astype(np.uint8)
    left, top, width, height = cv2.boundingRect(ink)
    ink = np.pad(ink[top : top + height, left : left + width], PADDING_PX)

    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
    lefts, _, widths, heights, areas = stats[1:].T
    points = np.flatnonzero(ink.view(bool))
    rows = (points // ink.shape[1])[np.argsort(labels.ravel()[points], kind="stable")]
    starts = np.cumsum(areas) - areas
    upper, middle, lower = (rows[starts + areas * quarter // 4] for quarter in (1, 2, 3))
    # A component's interquartile row range is half the body height, regardless of its loops.
    body_px = max(2 * compute_weighted_quantile(lower - upper, areas, 0.5), MIN_BODY_PX)

    is_letter = heights >= body_px / 2
    lengths = (
        compute_weighted_quantile(heights, areas, EXTENSION_QUANTILE),
        _measure_stroke_pitch(ink, body_px),
        compute_weighted_quantile(widths, areas, 0.5),
        _measure_word_gap(ink, middle[is_letter], (lefts + widths)[is_letter], body_px),
        _measure_line_pitch(ink, body_px),
    )
    return np.array([*_measure_slant(ink), *(length / body_px for length in lengths)], np.float32)


def _measure_slant(ink: np.ndarray) -> tuple[float, float]:
    """Return the mode of the edge angles in degrees, and the RMS deviation from it."""
    smooth = cv2.GaussianBlur(ink * np.uint8(255), (0, 0), EDGE_SIGMA_PX)
    edge = np.flatnonzero((smooth > MIN_EDGE_LEVEL) & (smooth < MAX_EDGE_LEVEL))
    gradient_x, gradient_y = (
        gradient.ravel()[edge].astype(np.float32) for gradient in cv2.spatialGradient(smooth)
    )
    edge_angles = (np.degrees(np.arctan2(gradient_y, gradient_x)) + 90) % 180 - 90
    magnitudes = np.hypot(gradient_x, gradient_y)
    counts, edges = np.histogram(edge_angles, bins=180, range=(-90, 90), weights=magnitudes)
    angles = edges[:-1] + 0.5
    counts = counts * (np.abs(angles) < MAX_SLANT_DEG)
    if counts.sum() == 0:
        return np.nan, np.nan
    # Weight by height, not length, so that long shallow ligatures do not determine the mode.
    counts *= np.cos(np.radians(angles)) ** 2
    offsets = angles[:, None] - angles
    slant = angles[np.argmax(np.exp(-0.5 * (offsets / SLANT_BANDWIDTH_DEG) ** 2) @ counts)]
    return float(slant), float(np.sqrt(np.average((angles - slant) ** 2, weights=counts)))


def _measure_stroke_pitch(ink: np.ndarray, body_px: float) -> float:
    steps = np.diff(np.flatnonzero(ink[::2, 1:] > ink[::2, :-1]))
    steps = steps[
        (steps > body_px / MAX_STROKES_PER_BODY) & (steps < MAX_STROKE_PITCH_BODIES * body_px)
    ]
    return float(steps.mean()) if len(steps) >= MIN_GAPS else np.nan


def _measure_word_gap(ink: np.ndarray, rows: np.ndarray, ends: np.ndarray, body_px: float) -> float:
    """A quantile of the gaps right of components, weighted by length so that word gaps dominate."""
    band = cv2.dilate(ink, np.ones((round(body_px / 2) * 2 + 1, 1), np.uint8))
    columns = np.minimum(
        ends[:, None] + np.arange(round(MAX_GAP_BODIES * body_px)), ink.shape[1] - 1
    )
    gaps = band[rows[:, None], columns].argmax(axis=1)
    gaps = gaps[gaps > 0]
    return (
        compute_weighted_quantile(gaps, gaps, WORD_GAP_QUANTILE)
        if len(gaps) >= MIN_GAPS
        else np.nan
    )


def _measure_line_pitch(ink: np.ndarray, body_px: float) -> float:
    """The first peak of the row autocorrelation, computed in strips to tolerate curved lines."""
    height = len(ink)
    profiles = np.array(
        [strip.sum(axis=1) for strip in np.array_split(ink, STRIP_COUNT, axis=1)], float
    )
    profiles -= profiles.mean(axis=1, keepdims=True)
    power = (np.abs(np.fft.rfft(profiles, 2 * height)) ** 2).sum(axis=0)
    autocorrelation = np.fft.irfft(power)[:height]
    radius = max(round(body_px), 1)
    local_maxima = cv2.dilate(autocorrelation[:, None], np.ones((2 * radius + 1, 1), np.uint8))[
        :, 0
    ]
    peaks = np.flatnonzero(
        (autocorrelation == local_maxima)
        & (autocorrelation > MIN_LINE_AUTOCORRELATION * autocorrelation[0])
    )
    peaks = peaks[(peaks > body_px) & (peaks < height - body_px)]
    return float(peaks[0]) if len(peaks) else np.nan
