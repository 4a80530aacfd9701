"""A result in plain language, the same at the head of a report and in the web app."""

from dataclasses import dataclass

from samehand.calibration.verbal_scale import (
    CAUTION,
    PROPOSITION_LABELS,
    format_lr_with_support,
    format_verbal_support,
)
from samehand.diagnostics.terms import Terms
from samehand.plain_text.decisions import format_decision
from samehand.report.terms import REPORT_TERMS
from samehand.workflows.result import Result


@dataclass(frozen=True)
class Finding:
    """`direction` is a CSS class from `get_support_direction`."""

    headline: str
    direction: str
    sentences: list[str]
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, object]:
        return {
            "headline": self.headline,
            "leaning": self.direction,
            "sentences": self.sentences,
            "warnings": list(self.warnings),
        }


def get_support_direction(log10_lr: float | None) -> str:
    """The CSS class "same" or "different"; "guide" where the verbal scale is neutral."""
    if log10_lr is None or format_verbal_support(log10_lr) == format_verbal_support(0):
        return "guide"
    return "same" if log10_lr > 0 else "different"


def _reword_reason(result: Result, terms: Terms) -> str:
    return result.reason.reword(terms) if result.reason else ""


def build_finding(result: Result, terms: Terms = REPORT_TERMS) -> Finding:
    warnings = tuple(warning.reword(terms) for warning in result.warnings)
    if result.log10_lr is None:
        sentences = [
            _reword_reason(result, terms),
            "A refusal is no evidence for either proposition.",
        ]
        return Finding("Refused: no likelihood ratio is given", "guide", sentences, warnings)
    sentences = [f"{result.statement} {CAUTION}"]
    if result.log10_lr_unrelated is not None:
        sentences.append(
            "Against an unrelated writer who is not imitating, and assuming no disguise, the ratio "
            f"is {format_lr_with_support(result.log10_lr_unrelated)}."
        )
    for name, part in zip(("signature", "sentence"), result.parts, strict=False):
        if part.log10_lr is None:
            sentences.append(f"The {name} was refused. {_reword_reason(part, terms)}")
        else:
            support, nontarget_label = (
                format_lr_with_support(part.log10_lr, part.alternative),
                PROPOSITION_LABELS[part.alternative][1],
            )
            sentences.append(
                f"The {name} alone, weighed against {nontarget_label}, gives {support}."
            )
    if result.rule_decision:
        sentences.append(format_decision(result.rule_decision)[0])
    headline = f"Likelihood ratio {format_lr_with_support(result.log10_lr, result.alternative)}"
    return Finding(headline, get_support_direction(result.log10_lr), sentences, warnings)
