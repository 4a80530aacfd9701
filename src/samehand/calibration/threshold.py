"""Accept or reject by a threshold on the ratio, set for a rate of false accepts."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from samehand.calibration.validation import Validation
from samehand.errors import UsageError
from samehand.metrics.error_measures import compute_weighted_fraction
from samehand.metrics.summary import BOOTSTRAP_RESAMPLES, INTERVAL_PERCENTILES
from samehand.metrics.trials import compute_writer_weights, resample_writers

# With no false accept in n pairs, a rate of 3/n is still within the 95% interval.
_MIN_EXPECTED_ACCEPTS = 3
_SUGGESTED_RATE_MARGIN = 1.05
"""Keeps the suggested minimum rate valid after rounding to two significant figures."""
_BOUND_TOLERANCE = 1e-6


@dataclass(frozen=True)
class ThresholdDecision:
    """`unbounded_log10_lr` is the case's, and `threshold` is on the same scale."""

    unbounded_log10_lr: float
    threshold: float
    false_accept: float

    @property
    def verdict(self) -> str:
        return "accept" if self.unbounded_log10_lr > self.threshold else "reject"

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "false_accept": self.false_accept,
            "threshold": self.threshold,
        }


@dataclass(frozen=True)
class DecisionRates:
    """A threshold's error rates on labelled trials, with 95% intervals. A refusal is a reject."""

    asked: float
    threshold: float
    false_accept: float
    false_reject: float
    intervals: dict[str, list[float]]

    def to_dict(self) -> dict[str, Any]:
        return {
            "asked": self.asked,
            "threshold": self.threshold,
            "false_accept": self.false_accept,
            "false_reject": self.false_reject,
            "intervals": dict(self.intervals),
        }


def select_decision_log10_lr(
    log10_lr: Any, unbounded: Any, bounds: tuple[float, float]
) -> np.ndarray:
    """The unbounded ratio at the calibration's upper bound; a method's lower ceiling applies."""
    return np.where(log10_lr < bounds[1] - _BOUND_TOLERANCE, log10_lr, unbounded)


def compute_decision_rates(
    threshold: float,
    requested_rate: float,
    unbounded: np.ndarray,
    same: np.ndarray,
    questioned_writers: np.ndarray,
    known_writers: np.ndarray,
) -> DecisionRates:
    accepted = unbounded > threshold
    weights = compute_writer_weights(same, questioned_writers, known_writers)
    bootstrap_weights = resample_writers(
        same, questioned_writers, known_writers, weights, BOOTSTRAP_RESAMPLES
    )
    rates = np.array(
        [
            (
                compute_weighted_fraction(accepted, ~same, trial_weights),
                compute_weighted_fraction(~accepted, same, trial_weights),
            )
            for trial_weights in chain([weights], bootstrap_weights)
        ]
    )
    false_accept_interval, false_reject_interval = np.percentile(
        rates, INTERVAL_PERCENTILES, axis=0
    ).T.tolist()
    intervals = {"false_accept": false_accept_interval, "false_reject": false_reject_interval}
    return DecisionRates(
        requested_rate, threshold, float(rates[0, 0]), float(rates[0, 1]), intervals
    )


def parse_rate(text: str) -> float:
    """A rate as people type it: 0.01 or 1%."""
    text = text.strip()
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise UsageError("rate.malformed", text=text) from None


def check_false_accept_rate(false_accept: float, *, allow_one: bool = False) -> None:
    """Require a rate in (0, 1), or with `allow_one` in (0, 1], as a randomized rule permits."""
    if not isinstance(false_accept, str) and (
        0 < false_accept < 1 or (allow_one and false_accept == 1)
    ):
        return
    if allow_one:
        raise UsageError("rate.out_of_inclusive_range", value=str(false_accept))
    raise UsageError("rate.out_of_range")


def compute_decision_threshold(validation: Validation, false_accept: float) -> float:
    """Never under a ratio of 1: evidence for the alternative is not accepted at any rate."""
    check_false_accept_rate(false_accept)
    nontarget_count = validation.figures.different_pairs
    if false_accept * nontarget_count < _MIN_EXPECTED_ACCEPTS:
        raise UsageError(
            "rate.too_few_trials",
            trial_count=nontarget_count,
            false_accept=false_accept,
            min_false_accept=_SUGGESTED_RATE_MARGIN * _MIN_EXPECTED_ACCEPTS / nontarget_count,
        )
    return max(validation.compute_threshold(false_accept), 0.0)
