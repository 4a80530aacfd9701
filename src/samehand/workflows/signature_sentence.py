"""A signature backed by a handwritten sentence: two cases, fused into one result."""

from dataclasses import replace

import numpy as np

from samehand.calibration.threshold import ThresholdDecision, compute_decision_threshold
from samehand.calibration.verbal_scale import UNRELATED
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.duplicates.detection import find_copies
from samehand.population.model import DECIMALS, Population
from samehand.scoring.correlated_fusion import fuse_with_sentence
from samehand.workflows.case import Case
from samehand.workflows.request import Request
from samehand.workflows.result import Result

_CONFLICT_LOG10_LR = 1
"""The parts conflict if their log10 LRs reach this magnitude with opposite signs."""


def fuse_sentence_case(signature: Case, sentence: Case, request: Request) -> Case:
    """The signature's case, with the fused result of `signature` and `sentence`."""
    parts = signature.result, sentence.result
    result = Result(
        signature.result.method,
        # Only the signature's bounds were tested on forgeries, so they bound the fused LR.
        signature.population.bounds,
        _find_refusal(signature, sentence),
        alternative=signature.result.alternative,
        warnings=tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)),
        false_accept=request.false_accept,
        parts=parts,
    )
    if result.reason is None:
        result = _fuse_result(result, signature.population, sentence.population)
    return replace(signature, request=request, result=result, parts=(signature, sentence))


def compute_fused_threshold(
    signatures: Population, sentences: Population, false_accept: float
) -> float:
    """The conservative threshold: assumes the two parts' non-target LRs are comonotonic."""
    thresholds = []
    for population in (signatures, sentences):
        compute_decision_threshold(population.validation, false_accept)
        thresholds.append(population.validation.compute_threshold(false_accept))
    return max(float(fuse_with_sentence(*thresholds)), 0.0)


def _find_refusal(signature: Case, sentence: Case) -> Diagnostic | None:
    if signature.result.reason:
        return signature.result.reason
    if sentence.result.reason:
        return Diagnostic("case.sentence_refused", cause=sentence.result.reason)
    signature_fingerprints = signature.questioned.copy_fingerprints
    sentence_fingerprints = [
        replace(fingerprint, unit=signature_fingerprints[0].unit)
        for fingerprint in sentence.questioned.copy_fingerprints
    ]
    if find_copies([signature_fingerprints], [sentence_fingerprints]):
        return Diagnostic("case.signature_in_sentence")
    return None


def _fuse_result(result: Result, signatures: Population, sentences: Population) -> Result:
    def fuse_values(values: list, bounds: tuple[float, float]) -> np.ndarray:
        return fuse_with_sentence(*np.array(values, float)).clip(*bounds).round(DECIMALS)

    signature, sentence = result.parts
    low, high = fuse_values([signature.bounds, sentence.bounds], result.bounds).tolist()
    interval_low, interval_high = fuse_values(
        [signature.interval, sentence.interval], result.bounds
    ).tolist()
    unbounded_parts = [signature.unbounded_log10_lr, sentence.unbounded_log10_lr]
    unbounded = float(fuse_values(unbounded_parts, (-np.inf, np.inf)))
    unrelated = [signature.log10_lr_unrelated, sentence.log10_lr]
    lower, higher = np.sort(np.array([signature.log10_lr, sentence.log10_lr], float))
    has_conflict = bool(lower <= -_CONFLICT_LOG10_LR and higher >= _CONFLICT_LOG10_LR)
    rate, rule_decision = result.false_accept, None
    if rate is not None:
        rule_decision = ThresholdDecision(
            unbounded, compute_fused_threshold(signatures, sentences, rate), rate
        )
    return replace(
        result,
        score=unbounded,
        log10_lr=float(fuse_values([signature.log10_lr, sentence.log10_lr], result.bounds)),
        unbounded_log10_lr=unbounded,
        interval=(interval_low, interval_high),
        bounds=(low, high),
        log10_lr_unrelated=float(fuse_values(unrelated, signatures.calibrators[UNRELATED].bounds)),
        warnings=(
            *result.warnings,
            *[Diagnostic("case.conflicting_parts")] * has_conflict,
            Diagnostic("case.fusion_assumption"),
        ),
        rule_decision=rule_decision,
    )
