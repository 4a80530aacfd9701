"""Metrics, and the measured rates of decision rules, as tables of plain text."""

from samehand.calibration.threshold import DecisionRates
from samehand.calibration.verbal_scale import NONTARGET_LABELS, UNRELATED, format_lr_range
from samehand.diagnostics.phrases import format_percent
from samehand.evaluation.decision_study import DecisionStudy
from samehand.metrics.summary import Metrics


def format_metrics(metrics: Metrics, alternative: str = UNRELATED) -> list[str]:
    """A fixed-width table of `metrics` with their confidence intervals."""
    nontarget_label = NONTARGET_LABELS[alternative]
    labels = {
        "eer": "Equal error rate",
        "cllr": "Cllr",
        "cllr_min": "Minimum Cllr",
        "misleading_same": "Same-writer pairs under 1",
        "strongly_misleading_same": "  at 1/100 or less",
        "misleading_different": f"{nontarget_label.capitalize()} pairs over 1",
        "strongly_misleading_different": "  at 100 or more",
    }
    lines = [f"  {'':<31}{'':>7}  95% interval, resampling writers"]
    values = metrics.to_dict()
    for name, label in labels.items():
        format_value = "{:.3f}".format if name.startswith("cllr") else format_percent
        interval = " to ".join(map(format_value, metrics.intervals.get(name, ())))
        lines.append(f"  {label:<31}{format_value(values[name]):>7}  {interval}")
    return [
        *lines,
        f"  {'Pairs refused':<31}{format_percent(metrics.refused):>7}",
        f"  Ratios are bounded by {format_lr_range(metrics.bounds).replace(' to ', ' and ')}, "
        f"which puts a floor of {metrics.cllr_floor:.3f} under Cllr.",
        f"  {metrics.writers:,} writers, {metrics.same_pairs:,} same-writer pairs, "
        f"{metrics.different_pairs:,} {nontarget_label} pairs.",
    ]


def format_decision_rates(rates: DecisionRates | DecisionStudy) -> list[str]:
    if isinstance(rates, DecisionStudy):
        return _format_decision_study(rates)
    return _format_threshold_rates(rates)


def _format_threshold_rates(decisions: DecisionRates) -> list[str]:
    lines = [f"Decisions for at most {format_percent(decisions.asked)} false accepts:"]
    for name, (low, high) in decisions.intervals.items():
        rates = map(format_percent, (decisions.to_dict()[name], low, high))
        lines.append("  {}s: {} ({} to {})".format(name.replace("_", " "), *rates))
    return lines


def _format_decision_study(study: DecisionStudy) -> list[str]:
    intervals = {name: f"{low:.2%} to {high:.2%}" for name, (low, high) in study.intervals.items()}
    target_correlation, nontarget_correlation = (
        _format_cell(index, ".2f") for index in study.correlation_index.values()
    )
    return [
        f"Neyman-Pearson rule, asked for {100 * study.asked:g}% false accepts: "
        + ("met." if study.met else "NOT met; the population does not fit this writing."),
        f"  False accepts {study.false_accept:.2%} ({intervals['false_accept']}), "
        f"detection {study.detection:.2%} ({intervals['detection']}).",
        f"  The best single word detects {study.best_word_detection:.2%}, so fusion detects "
        + ("at least as well." if study.detects_as_well else "less at this rate."),
        f"  Ties, broken by lot here and inconclusive in verify: {study.ties['same']:.1%} of "
        f"same-writer pairs, {study.ties['different']:.1%} of others.",
        f"  Correlation index: {target_correlation} for the same writer, "
        f"{nontarget_correlation} for others.",
        "  asked  false accepts  detection",
        *(
            f"  {point['asked']:5.1%}  {point['false_accept']:13.2%}  {point['detection']:9.1%}"
            for point in study.curve
        ),
        "  least word Pfa  best word Pd  overall Pfa  overall Pd  writer",
        *(
            f"  {_format_cell(row.least_word_false_accept):>14}"
            f"  {_format_cell(row.best_word_detection):>12}"
            f"  {_format_cell(row.false_accept):>11}"
            f"  {_format_cell(row.detection):>10}  {row.writer}"
            for row in study.writers
        ),
    ]


def _format_cell(value: float | None, format_spec: str = ".3f") -> str:
    return "-" if value is None else format(value, format_spec)
