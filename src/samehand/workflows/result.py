"""The result of one case."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from samehand.calibration.verbal_scale import (
    ALTERNATIVE_PHRASES,
    CAUTION,
    NONTARGET_LABELS,
    PROPOSITION_LABELS,
    PROPOSITIONS,
    UNRELATED,
    format_lr_range,
    format_lr_with_support,
    format_statement,
    format_verbal_support,
)
from samehand.diagnostics.diagnostic import Diagnostic, serialize_diagnostics
from samehand.diagnostics.display import displayable
from samehand.diagnostics.phrases import format_percent
from samehand.diagnostics.terms import API_TERMS, Terms
from samehand.plain_text.decisions import format_decision

if TYPE_CHECKING:
    from samehand.methods.protocol import Decision


COMPARED = "compared"
REFUSED = "refused"


def format_refusal(reason: Diagnostic | None, terms: Terms) -> str:
    return f"Refused: {reason.reword(terms)}" if reason else "Refused."


def format_warnings(warnings: Iterable[Diagnostic], terms: Terms) -> list[str]:
    return [f"Warning: {warning.reword(terms)}" for warning in warnings]


@displayable()
@dataclass(frozen=True)
class Result:
    """A likelihood ratio with its limits, or the reason why there is none.

    Attributes:
        bounds: the lowest and highest `log10_lr` that this pair could get.
        reason: why the case is refused, with the remedy; None if it was compared.
        score: higher is more similar. Only `log10_lr` is evidence.
        interval: 95% of the `log10_lr` that other calibration writers would have given.
        unbounded_log10_lr: before the bounds; for ranking only.
        alternative: what "same writer" is weighed against. "skilled imitation" covers disguise
            too: see `propositions`.
        log10_lr_unrelated: against an unrelated writer, where the alternative is imitation.
        misleading_rate: the validation rate of misleading evidence at least this strong.
        false_accept, rule_decision: the requested false-accept rate, and the decision at it.
        parts: the signature's and the sentence's own results, where the two are fused.
    """

    method: str
    bounds: tuple[float, float]
    reason: Diagnostic | None = None
    score: float | None = None
    log10_lr: float | None = None
    interval: tuple[float, float] | None = None
    unbounded_log10_lr: float | None = None
    alternative: str = UNRELATED
    log10_lr_unrelated: float | None = None
    misleading_rate: float | None = None
    warnings: tuple[Diagnostic, ...] = ()
    false_accept: float | None = None
    rule_decision: Decision | None = None
    parts: tuple[Result, ...] = ()

    @property
    def outcome(self) -> str:
        return REFUSED if self.log10_lr is None else COMPARED

    @property
    def verbal(self) -> str | None:
        """The ratio on the ENFSI verbal scale."""
        return (
            None
            if self.log10_lr is None
            else format_verbal_support(self.log10_lr, self.alternative)
        )

    @property
    def statement(self) -> str | None:
        """What the ratio means, in one plain sentence."""
        return None if self.log10_lr is None else format_statement(self.log10_lr, self.alternative)

    @property
    def propositions(self) -> tuple[str, str]:
        """The propositions of the likelihood ratio's numerator and denominator."""
        return PROPOSITIONS[self.alternative]

    @property
    def decision(self) -> str | None:
        """Accept, reject or inconclusive, where a rate of false accepts was given."""
        return self.rule_decision.verdict if self.rule_decision else None

    def to_dict(self) -> dict[str, Any]:
        """The JSON representation."""
        values: dict[str, Any] = {
            "outcome": self.outcome,
            "reason": self.reason,
            "reason_code": self.reason.code if self.reason else None,
            "score": self.score,
            "log10_lr": self.log10_lr,
            "verbal": self.verbal,
            "statement": self.statement,
            "interval": list(self.interval) if self.interval else None,
            "bounds": list(self.bounds),
            "misleading_rate": self.misleading_rate,
            "method": self.method,
            "alternative": self.alternative,
            "warnings": list(self.warnings),
            "diagnostics": serialize_diagnostics(self.reason, self.warnings),
        }
        if self.alternative != UNRELATED:
            values["log10_lr_unrelated"] = self.log10_lr_unrelated
            values["propositions"] = list(self.propositions)
        if self.false_accept is not None:
            values["decision"] = self.decision
            values["decision_rule"] = self.rule_decision.to_dict() if self.rule_decision else None
        if self.parts:
            values["parts"] = [part.to_dict() for part in self.parts]
        return values

    def lines(self, terms: Terms = API_TERMS) -> list[str]:
        """The result as plain text: the likelihood ratio, its interpretation, then its limits."""
        if self.log10_lr is None:
            lines = [format_refusal(self.reason, terms)]
        else:
            lines = [
                f"Likelihood ratio {format_lr_with_support(self.log10_lr, self.alternative)}.",
                f"{self.statement}",
                CAUTION,
                "",
                *(f"  {name:<20}{value}" for name, value in self._format_details()),
            ]
        if self.rule_decision:
            lines += ["", *format_decision(self.rule_decision)]
        return lines + format_warnings(self.warnings, terms)

    def _format_details(self) -> list[tuple[str, str]]:
        alternative_phrase = (
            ALTERNATIVE_PHRASES[UNRELATED]
            if self.alternative == UNRELATED
            else PROPOSITION_LABELS[self.alternative][1]
        )
        details = [("Weighed against", alternative_phrase)]
        if self.log10_lr_unrelated is not None:
            support = format_lr_with_support(self.log10_lr_unrelated)
            details.append(("Against a stranger", f"{support}, assuming no disguise"))
        for name, part in zip(("Signature alone", "Sentence alone"), self.parts, strict=False):
            part_log10_lr = part.log10_lr
            details.append(
                (
                    name,
                    REFUSED
                    if part_log10_lr is None
                    else format_lr_with_support(part_log10_lr, part.alternative),
                )
            )
        if self.interval:
            is_beyond_bound = self.interval[0] == self.interval[1] and self.log10_lr in self.bounds
            interval_text = (
                "wholly beyond the bound" if is_beyond_bound else format_lr_range(self.interval)
            )
            details.append(("95% interval", interval_text))
        bound_suffix = " (the ratio is at a bound)" if self.log10_lr in self.bounds else ""
        details.append(("Bounds", format_lr_range(self.bounds) + bound_suffix))
        if self.misleading_rate is not None and self.log10_lr:
            trial_label = NONTARGET_LABELS[self.alternative] if self.log10_lr > 0 else "same-writer"
            rate = format_percent(self.misleading_rate) if self.misleading_rate else "none"
            details.append(
                ("In validation", f"{rate} of the {trial_label} pairs misled this strongly")
            )
        score = "" if self.score is None else f", score {self.score:.3f}"
        return [*details, ("Method", f"{self.method}{score}, log10 ratio {self.log10_lr:.2f}")]
