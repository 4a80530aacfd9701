"""The charts of a validation report."""

import numpy as np
from scipy.special import ndtri

from samehand.diagnostics.phrases import format_percent
from samehand.metrics.curves import compute_cross_entropy, compute_tippett_curve
from samehand.metrics.error_measures import compute_error_rates, compute_pav_log10_lr
from samehand.report.chart import FULL_WIDTH_PX, Axis, Chart, make_linear_axis, make_lr_axis
from samehand.workflows.evaluation_analysis import WeightedTrials

DET_RATES = (1e-4, 1e-3, 1e-2, 0.05, 0.2, 0.5)
MAX_DET_RATE = 0.65
LOG10_LR_MARGIN = 0.05
TIPPETT_POINT_COUNT = 600
MAX_LOG10_PRIOR_ODDS = 3
PRIOR_POINT_COUNT = 61
MIN_EER_AXIS_RANGE = 0.005


def draw_det_chart(weighted: WeightedTrials, eer: float, nontarget_label: str) -> Chart:
    """Both errors at every threshold, on normal-deviate axes."""
    ticks = [(ndtri(rate), f"{100 * rate:g}") for rate in DET_RATES]
    low, high = ndtri([DET_RATES[0] / 2, MAX_DET_RATE])
    chart = Chart(
        "DET curve",
        Axis(low, high, ticks, f"{nontarget_label.capitalize()} taken for the same (%)"),
        Axis(low, high, ticks, "Same writer missed (%)"),
    )
    false_reject_rates, false_accept_rates = compute_error_rates(
        weighted.ranks, weighted.is_target, weighted.weights
    )
    chart.draw_line([low, high], [low, high], "guide")
    chart.draw_line(ndtri(false_accept_rates.clip(0, 1)), ndtri(false_reject_rates.clip(0, 1)))
    eer_deviate = float(np.clip(ndtri(eer), low, high))
    chart.draw_dots([eer_deviate], eer_deviate)
    chart.draw_label(
        min(eer_deviate + 0.15, high - 1.1),
        min(eer_deviate + 0.05, high),
        f"EER {format_percent(eer)}",
        "",
        "start",
    )
    return chart


def draw_tippett_chart(
    weighted: WeightedTrials, bounds: tuple[float, float], nontarget_label: str
) -> Chart:
    axis = make_lr_axis(
        bounds[0] - LOG10_LR_MARGIN, bounds[1] + LOG10_LR_MARGIN, "Likelihood ratio"
    )
    fraction_axis = make_linear_axis(
        0, 1, "Pairs with at least this ratio", lambda fraction: f"{fraction:.0%}"
    )
    chart = Chart("Tippett plot", axis, Axis(0, 1.2, fraction_axis.ticks, fraction_axis.title))
    thresholds = np.linspace(axis.low, axis.high, TIPPETT_POINT_COUNT)
    chart.draw_line(0, [0, 1], "guide")
    for members, css_class in ((weighted.is_target, "same"), (~weighted.is_target, "different")):
        exceedance = compute_tippett_curve(
            weighted.log10_lr[members], weighted.weights[members], thresholds
        )
        chart.draw_line(thresholds, exceedance, css_class)
    chart.draw_legend(
        [("same", "Same writer"), ("different", nontarget_label.capitalize())], 0.03, 0.95
    )
    return chart


def draw_pav_chart(weighted: WeightedTrials, bounds: tuple[float, float]) -> Chart:
    """Reported against PAV-calibrated ratios. A step without errors is clipped to the axis."""
    axis = make_lr_axis(bounds[0] - LOG10_LR_MARGIN, bounds[1] + LOG10_LR_MARGIN, "Ratio reported")
    chart = Chart("PAV plot", axis, Axis(axis.low, axis.high, axis.ticks, "Ratio borne out (PAV)"))
    order = np.argsort(weighted.log10_lr)
    pav_log10_lr = compute_pav_log10_lr(weighted.log10_lr, weighted.is_target, weighted.weights)
    chart.draw_line([axis.low, axis.high], [axis.low, axis.high], "guide")
    chart.draw_line(weighted.log10_lr[order], pav_log10_lr[order])
    return chart


def draw_cross_entropy_chart(weighted: WeightedTrials) -> Chart:
    priors = np.linspace(-MAX_LOG10_PRIOR_ODDS, MAX_LOG10_PRIOR_ODDS, PRIOR_POINT_COUNT)
    pav_log10_lr = compute_pav_log10_lr(weighted.log10_lr, weighted.is_target, weighted.weights)
    curves = {
        css_class: compute_cross_entropy(log10_lrs, weighted.is_target, weighted.weights, priors)
        for css_class, log10_lrs in (
            ("guide", 0 * weighted.log10_lr),
            ("different", pav_log10_lr),
            ("", weighted.log10_lr),
        )
    }
    max_value = max(curve.max() for curve in curves.values())
    chart = Chart(
        "Empirical cross-entropy",
        make_lr_axis(-MAX_LOG10_PRIOR_ODDS, MAX_LOG10_PRIOR_ODDS, "Prior odds of the same writer"),
        make_linear_axis(0, 1.3 * max_value, "Cross-entropy (bits)"),
    )
    for css_class, curve in curves.items():
        chart.draw_line(priors, curve, css_class)
    names = [("", "As reported"), ("different", "Best calibration"), ("guide", "No evidence")]
    chart.draw_legend(names, 0.03, 0.94)
    return chart


def draw_amount_chart(labels: list[str], eers: list[float], title: str) -> Chart:
    """The equal error rate in bins of increasing amount of writing."""
    positions = np.arange(len(labels))
    max_value = 1.2 * max(*eers, MIN_EER_AXIS_RANGE)
    chart = Chart(
        "Equal error rate against the amount of writing",
        Axis(-0.5, len(labels) - 0.5, list(enumerate(labels)), title),
        make_linear_axis(0, max_value, "Equal error rate", lambda rate: f"{100 * rate:.3g}%"),
        width=FULL_WIDTH_PX,
        height=180,
    )
    chart.draw_line(positions, eers)
    chart.draw_dots(positions, eers)
    return chart
