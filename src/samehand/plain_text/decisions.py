"""The decision of one case as lines of plain text."""

import numpy as np

from samehand.calibration.threshold import ThresholdDecision
from samehand.calibration.verbal_scale import format_lr
from samehand.diagnostics.phrases import format_percent
from samehand.methods.decision_fusion.decision import FusedDecision
from samehand.methods.protocol import Decision

_MAX_PRINTED_POINTS = 32


def format_decision(decision: Decision) -> list[str]:
    """The lines of `decision`; the first states the verdict."""
    if isinstance(decision, FusedDecision):
        return _format_fused_decision(decision)
    assert isinstance(decision, ThresholdDecision)
    return _format_threshold_decision(decision)


def _format_threshold_decision(decision: ThresholdDecision) -> list[str]:
    return [
        f"Decision: {decision.verdict}. For at most {format_percent(decision.false_accept)} false "
        f"accepts, the ratio before its bounds must be above {format_lr(decision.threshold)}."
    ]


def _format_fused_decision(decision: FusedDecision) -> list[str]:
    agreeing_count = sum(word.agrees for word in decision.words)
    lines = [
        f"Decision at {_format_rate(decision.false_accept)} false accepts: {decision.verdict} "
        f"({agreeing_count} of {len(decision.words)} words agree).",
        f"T(U) = {decision.statistic:.4g}, threshold t = {decision.threshold:.4g}, "
        f"constant η = {decision.constant:.3g}.",
    ]
    if decision.verdict == "inconclusive" and decision.statistic > decision.threshold:
        lines.append(
            "The rule would accept, but both sides are unusual for the population, so its "
            "false-accept rate does not hold for them."
        )
    elif decision.verdict == "inconclusive":
        lines.append(
            f"This is a tie. The rule would accept it by lot, with chance {decision.constant:.3g}; "
            "no lot is drawn in a real case."
        )
    if decision.verdict == "accept" and decision.statistic < 1:
        lines.append(
            "These votes are more common for other writers than for the same one. They pass "
            "only because the rate asked for is so lenient: go by the likelihood ratio."
        )
    lines.append(
        f"The rule detects {_format_rate(decision.detection)} of same-writer cases "
        f"({_format_rate(decision.detection_without_ties)} without ties); the best single word "
        f"detects {_format_rate(decision.best_word_detection)}."
    )
    if not decision.detects_as_well:
        lines.append(
            "At this rate fusion detects less than that word. It catches up at "
            f"{_format_rate(decision.least_sufficient_false_accept)} false accepts; more words or "
            "known samples would lower that."
        )
    lines.append(
        f"Law: {decision.law}, order {decision.order}. Correlation index: "
        f"{decision.correlation_index['same']:.2f} for the same writer, "
        f"{decision.correlation_index['different']:.2f} for others."
    )
    return [*lines, *_format_word_votes(decision), *_format_operating_curve(decision)]


def _format_word_votes(decision: FusedDecision) -> list[str]:
    return [
        "  vote  distance  agrees between  false accepts  detection  word",
        *(
            f"  {'yes' if word.agrees else 'no':4}  {word.distance:8.2f}  "
            f"{word.thresholds[0]:7.2f}, {word.thresholds[1]:5.2f}  "
            f"{word.false_accept:13.1%}  {word.detection:9.1%}  {word.word}"
            for word in decision.words
        ),
    ]


def _format_operating_curve(decision: FusedDecision) -> list[str]:
    points, title = decision.operating_curve, "Operating curve:"
    if len(points) > _MAX_PRINTED_POINTS:
        rates = [point.false_accept for point in points]
        indices = np.searchsorted(rates, np.geomspace(rates[0], 1, _MAX_PRINTED_POINTS // 2))
        title = f"Operating curve (the JSON output has all {len(points)} points):"
        points = [points[index] for index in np.unique(indices.clip(0, len(points) - 1))]
    return [
        title,
        "   threshold  false accepts  detection",
        *(
            f"  {point.threshold:10.4g}  {point.false_accept:13.2%}  {point.detection:9.1%}"
            for point in points
        ),
    ]


def _format_rate(rate: float) -> str:
    return f"{100 * rate:.3g}%"
