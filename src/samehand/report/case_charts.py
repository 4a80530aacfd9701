"""The charts of a case report."""

import numpy as np

from samehand.calibration.validation import Validation
from samehand.calibration.verbal_scale import format_lr
from samehand.report.chart import FULL_WIDTH_PX, Axis, Chart, make_linear_axis, make_lr_axis
from samehand.report.finding import get_support_direction

_KDE_BIN_COUNT = 200
_MIN_BANDWIDTH_BINS = 1.5
# Margins of an axis, as fractions of the range of its data.
_SCORE_MARGIN = 0.06
_MEASURE_MARGIN = 0.05
_MEASURE_RANGE_PERCENTILES = (0.5, 99.5)
# Heights, as fractions of a chart.
_DENSITY_PEAK_HEIGHT = 0.74
_LR_BAR_HEIGHT = 0.36


def draw_lr_chart(
    log10_lr: float,
    interval: tuple[float, float],
    bounds: tuple[float, float],
    proposition_labels: tuple[str, str],
) -> Chart:
    """The ratio and its `interval`, on a scale that is shaded within `bounds`."""
    max_log10_lr = max(-bounds[0], bounds[1])
    axis = make_lr_axis(-max_log10_lr, max_log10_lr, max_tick_count=7)
    chart = Chart(
        f"The ratio {format_lr(log10_lr)} on its scale", axis, width=FULL_WIDTH_PX, height=92
    )
    chart.draw_area([bounds[0], 0], 0, _LR_BAR_HEIGHT, "different")
    chart.draw_area([0, bounds[1]], 0, _LR_BAR_HEIGHT, "same")
    chart.draw_label(axis.low, 0.84, f"← supports {proposition_labels[1]}", "different", "start")
    chart.draw_label(axis.high, 0.84, f"supports {proposition_labels[0]} →", "same", "end")
    chart.draw_line(interval, _LR_BAR_HEIGHT / 2)
    for end in interval:
        chart.draw_line(end, [0.1, 0.26])
    chart.draw_dots([log10_lr], _LR_BAR_HEIGHT / 2)
    chart.draw_label(log10_lr, 0.46, format_lr(log10_lr))
    return chart


def draw_score_chart(pairs: Validation, score: float, nontarget_label: str) -> Chart:
    """The densities of target and non-target scores, with the case's `score` marked."""
    low, high = min(pairs.scores.min(), score), max(pairs.scores.max(), score)
    margin = _SCORE_MARGIN * (high - low)
    axis = make_linear_axis(low - margin, high + margin, "Score: higher is more alike")
    chart = Chart("This score among validation scores", axis, width=FULL_WIDTH_PX, height=190)
    for members, css_class, name in (
        (~pairs.same, "different", nontarget_label.capitalize()),
        (pairs.same, "same", "Same writer"),
    ):
        positions, heights = _estimate_density(pairs.scores[members], pairs.weights[members], axis)
        chart.draw_area(positions, 0, _DENSITY_PEAK_HEIGHT * heights, css_class)
        chart.draw_line(positions, _DENSITY_PEAK_HEIGHT * heights, css_class)
        anchor = "end" if css_class == "same" else "start"
        chart.draw_label(
            axis.high if css_class == "same" else axis.low, 0.79, name, css_class, anchor
        )
    chart.draw_line(score, [0, 0.9])
    chart.draw_dots([score], 0)
    chart.draw_label(score, 0.94, "This case")
    return chart


def draw_part_chart(log10_lr: float, bounds: tuple[float, float]) -> Chart:
    """One bar of the column of ratios for lines or units."""
    max_log10_lr = max(-bounds[0], bounds[1], 1)
    chart = Chart(
        f"Ratio {format_lr(log10_lr)}", Axis(-max_log10_lr, max_log10_lr), width=150, height=30
    )
    chart.draw_line([-max_log10_lr, max_log10_lr], 0.5, "guide")
    chart.draw_line(0, [0, 1], "guide")
    chart.draw_area([0, log10_lr], 0.15, 0.85, get_support_direction(log10_lr))
    chart.draw_dots([log10_lr], 0.5, get_support_direction(log10_lr))
    return chart


def draw_measure_chart(population: np.ndarray, questioned: float, known: np.ndarray) -> Chart:
    """A measure's density in `population`, with the values of both sides marked."""
    sample_values = np.append(known, questioned)
    extremes = np.append(
        np.percentile(population, _MEASURE_RANGE_PERCENTILES),
        sample_values[np.isfinite(sample_values)],
    )
    margin = _MEASURE_MARGIN * np.ptp(extremes)
    axis = make_linear_axis(extremes.min() - margin, extremes.max() + margin)
    chart = Chart("The samples' values in the population", axis, width=250, height=52)
    positions, heights = _estimate_density(population, np.ones(len(population)), axis)
    chart.draw_area(positions, 0, heights, "guide")
    chart.draw_dots(known, 0.2, hollow=True)
    chart.draw_dots([questioned], 0.62)
    return chart


def _estimate_density(
    values: np.ndarray, weights: np.ndarray, axis: Axis
) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian kernel density with a peak of 1, at the width of Silverman's rule."""
    counts, edges = np.histogram(values, _KDE_BIN_COUNT, (axis.low, axis.high), weights=weights)
    positions = (edges[1:] + edges[:-1]) / 2
    standard_deviation = np.sqrt(np.cov(values, aweights=weights, ddof=0))
    effective_sample_size = weights.sum() ** 2 / (weights**2).sum()
    bandwidth = max(
        0.9 * standard_deviation * effective_sample_size**-0.2,
        _MIN_BANDWIDTH_BINS * (edges[1] - edges[0]),
    )
    density = np.exp(-0.5 * ((positions[:, None] - positions) / bandwidth) ** 2) @ counts
    return positions, density / density.max()
