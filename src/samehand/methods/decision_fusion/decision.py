"""The Neyman-Pearson decision of one case, with everything that it rests on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from samehand.methods.decision_fusion.batches import VoteBatch
from samehand.scoring.joint_distributions import encode_vote_patterns

_DETECTION_TOLERANCE = 1e-9


@dataclass(frozen=True)
class WordVote:
    """One word's local decision and operating point.

    Attributes:
        distance: Mahalanobis, relative to the cohort's geometric mean distance from the known mean.
        thresholds: y1 and y2, between which the word votes for the known writer.
    """

    word: str
    distance: float
    thresholds: tuple[float, float]
    agrees: bool
    false_accept: float
    detection: float

    def to_dict(self) -> dict[str, Any]:
        return {
            "word": self.word,
            "distance": self.distance,
            "thresholds": self.thresholds,
            "agrees": self.agrees,
            "false_accept": self.false_accept,
            "detection": self.detection,
        }


@dataclass(frozen=True)
class OperatingPoint:
    """The false-accept and detection rates of accepting every T(U) of at least `threshold`."""

    threshold: float
    false_accept: float
    detection: float

    def to_dict(self) -> dict[str, Any]:
        return {
            "threshold": self.threshold,
            "false_accept": self.false_accept,
            "detection": self.detection,
        }


@dataclass(frozen=True)
class FusedDecision:
    """Rates are fractions, estimated from the population.

    Attributes:
        verdict: accept, reject, or inconclusive where T(U) equals the threshold.
        unusual: both sides are atypical of the population, so its rates do not hold. An accept
            is then inconclusive too.
        false_accept: the requested rate, β.
        statistic, threshold, constant: T(U), t, and the probability η of accepting a tie.
        detection: of the randomised rule, which attains β exactly.
        detection_without_ties: where no tie is accepted, as in this verdict.
        best_word_detection: the highest detection of one word, at that word's own false accepts.
        detects_as_well: whether `detection` reaches it, which is the paper's criterion.
        least_sufficient_false_accept: the lowest β at which it does.
        law: the model of P1(U) and P0(U), with correlations up to `order`.
        correlation_index, correlations: the mean and the matrix of second-order coefficients,
            for the `same` writer and for `different` writers.
    """

    verdict: str
    unusual: bool
    false_accept: float
    statistic: float
    threshold: float
    constant: float
    detection: float
    detection_without_ties: float
    best_word_detection: float
    detects_as_well: bool
    least_sufficient_false_accept: float
    law: str
    order: int
    correlation_index: dict[str, float]
    correlations: dict[str, list[list[float]]]
    words: list[WordVote]
    operating_curve: list[OperatingPoint]

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "unusual": self.unusual,
            "false_accept": self.false_accept,
            "statistic": self.statistic,
            "threshold": self.threshold,
            "constant": self.constant,
            "detection": self.detection,
            "detection_without_ties": self.detection_without_ties,
            "best_word_detection": self.best_word_detection,
            "detects_as_well": self.detects_as_well,
            "least_sufficient_false_accept": self.least_sufficient_false_accept,
            "law": self.law,
            "order": self.order,
            "correlation_index": dict(self.correlation_index),
            "correlations": dict(self.correlations),
            "words": [vote.to_dict() for vote in self.words],
            "operating_curve": [point.to_dict() for point in self.operating_curve],
        }


def make_fused_decision(
    batch: VoteBatch, order: int, false_accept: float, is_atypical: bool
) -> FusedDecision:
    """Decide the only pair of `batch`."""
    test, (distances,), (votes,) = batch.test, batch.distances, batch.votes
    fusion = test.fusion
    curve = fusion.compute_curve(test.writer_pairs)
    rule = curve.compute_rule(false_accept)
    pattern = encode_vote_patterns(votes)
    if rule.acceptance[pattern] == 1:
        verdict = "inconclusive" if is_atypical else "accept"
    else:
        verdict = "inconclusive" if curve.steps[pattern] == rule.step else "reject"
    detection, best_word_detection = (
        curve.compute_detection(false_accept),
        float(fusion.target.rates.max()),
    )
    hypotheses = {"same": fusion.target, "different": fusion.nontarget}
    words = zip(
        batch.words,
        distances.tolist(),
        map(tuple, test.thresholds.tolist()),
        votes.tolist(),
        fusion.nontarget.rates.tolist(),
        fusion.target.rates.tolist(),
        strict=True,
    )
    points = np.column_stack([10**curve.thresholds, curve.false_accepts, curve.detections])
    return FusedDecision(
        verdict=verdict,
        unusual=is_atypical,
        false_accept=false_accept,
        statistic=float(points[curve.steps[pattern], 0]),
        threshold=float(points[rule.step, 0]) if false_accept < 1 else 0.0,
        constant=rule.constant,
        detection=detection,
        detection_without_ties=curve.compute_detection(false_accept, ties=False),
        best_word_detection=best_word_detection,
        detects_as_well=detection >= best_word_detection - _DETECTION_TOLERANCE,
        least_sufficient_false_accept=curve.compute_false_accept(best_word_detection),
        law=fusion.law,
        order=order,
        correlation_index={
            name: hypothesis.correlation_index for name, hypothesis in hypotheses.items()
        },
        correlations={
            name: hypothesis.get_correlation_matrix().tolist()
            for name, hypothesis in hypotheses.items()
        },
        words=[WordVote(*word) for word in words],
        operating_curve=[OperatingPoint(*point) for point in points.tolist()],
    )
