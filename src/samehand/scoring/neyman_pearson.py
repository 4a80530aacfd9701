"""The randomised Neyman-Pearson rule (Zois and Anastassopoulos, equations 3 and 4)."""

from dataclasses import dataclass

import numpy as np

from samehand.calibration.threshold import check_false_accept_rate

_TIE_DECIMALS = 9
"""Logarithms of T(U) that agree to this many places differ by rounding alone."""


@dataclass(frozen=True, eq=False)
class OperatingCurve:
    """The fused test's operating points, from the strictest threshold to the most lenient.

    Attributes:
        thresholds: (points,) the values that the statistic takes, descending.
        false_accepts, detections: (points,) the probability, for non-target and for target
            trials, that the statistic reaches each threshold. The first are the paper's λ.
        steps: (patterns,) the point at which each pattern of votes is first accepted.
    """

    thresholds: np.ndarray
    false_accepts: np.ndarray
    detections: np.ndarray
    steps: np.ndarray

    def compute_detection(self, false_accept: float, *, ties: bool = True) -> float:
        """The randomised rule's detection rate; with `ties=False`, ties are rejected."""
        rule = self.compute_rule(false_accept)
        previous_rate = self.detections[rule.step - 1] if rule.step else 0.0
        tie_probability = rule.constant if ties or rule.constant == 1 else 0.0
        return float(previous_rate + tie_probability * (self.detections[rule.step] - previous_rate))

    def compute_false_accept(self, detection: float) -> float:
        """The minimum false-accept rate at which the rule reaches `detection`."""
        return float(np.interp(detection, [0, *self.detections], [0, *self.false_accepts]))

    def compute_rule(self, false_accept: float) -> RandomizedRule:
        """The threshold t and constant η that attain exactly `false_accept`."""
        check_false_accept_rate(false_accept, allow_one=True)
        step = int(np.searchsorted(self.false_accepts, false_accept, side="right"))
        if step == len(self.thresholds):
            return RandomizedRule(step - 1, -np.inf, 1.0, np.ones(len(self.steps)))
        previous_rate = self.false_accepts[step - 1] if step else 0.0
        constant = float(
            (false_accept - previous_rate) / (self.false_accepts[step] - previous_rate)
        )
        acceptance = (self.steps < step) + constant * (self.steps == step)
        return RandomizedRule(step, float(self.thresholds[step]), constant, acceptance)


@dataclass(frozen=True, eq=False)
class RandomizedRule:
    """Accept above the threshold, reject below it, and accept a tie with probability `constant`.

    Attributes:
        step: the operating point whose patterns tie.
        acceptance: (patterns,) the paper's θ(U), the probability of accepting each pattern.
    """

    step: int
    threshold: float
    constant: float
    acceptance: np.ndarray


def compute_operating_curve(
    statistic: np.ndarray, target_distribution: np.ndarray, nontarget_distribution: np.ndarray
) -> OperatingCurve:
    """The ROC of a test on `statistic`. Each argument has one value per vote pattern."""
    negated_thresholds, steps = np.unique(-np.round(statistic, _TIE_DECIMALS), return_inverse=True)
    false_accepts, detections = (
        np.cumsum(np.bincount(steps, distribution))
        for distribution in (nontarget_distribution, target_distribution)
    )
    return OperatingCurve(
        -negated_thresholds, false_accepts / false_accepts[-1], detections / detections[-1], steps
    )


def draw_decisions(acceptance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Break ties at random. For simulation and evaluation only, never for a real case."""
    return rng.random(acceptance.shape) < acceptance
