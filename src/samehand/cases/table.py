"""The ratios of several questioned items against several subjects, and against each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from samehand.calibration.verbal_scale import CAUTION, UNRELATED, format_lr_with_support
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.diagnostics.display import displayable
from samehand.diagnostics.terms import API_TERMS, Terms
from samehand.population.model import DECIMALS
from samehand.workflows.case import Case
from samehand.workflows.result import Result, format_refusal, format_warnings

if TYPE_CHECKING:
    from samehand.cases.case_file import CaseContents

MIN_CLOSED_SET_LOG10_LR = 1
"""Moderate support. Without it for some subject, the writer is too likely to be someone else."""
CLOSED_SET_ASSUMPTION = (
    "A ratio against the other subjects assumes that one of the subjects wrote it, and weighs the "
    "others equally."
)


@displayable(lambda each: [f"{each.questioned} against {each.name}", *each.result.lines()])
@dataclass(frozen=True, eq=False)
class Comparison:
    """One questioned item against one subject, or against a second questioned item.

    Attributes:
        questioned, name: the names of the item, and of the subject or second item.
        questioned_id, id: their identifiers, which are unique even where names are not.
        log10_lr_against_others: this subject wrote it, against one of the other subjects did.
        against_others_reason: why that is not given although there are other subjects.
    """

    questioned_id: str
    questioned: str
    id: str
    name: str
    case: Case
    log10_lr_against_others: float | None = None
    against_others_reason: Diagnostic | None = None

    @property
    def result(self) -> Result:
        return self.case.result

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "questioned": self.questioned, **self.result.to_dict()}


@displayable()
@dataclass(frozen=True, eq=False)
class CaseTable:
    """What `verify_subjects` and `verify_case_file` return.

    Attributes:
        subjects: for each questioned item in turn, its comparison with each subject.
        questioned_pairs: each pair of questioned items, which tests whether they share a writer.
        contents: the records of the case file, with this run in its log; None without a file.
    """

    subjects: list[Comparison]
    questioned_pairs: list[Comparison]
    contents: CaseContents | None = None

    @property
    def reason(self) -> Diagnostic | None:
        """The first refusal, if no subject was compared."""
        reasons = [comparison.result.reason for comparison in self.subjects]
        return reasons[0] if reasons and all(reasons) else None

    def to_dict(self) -> dict[str, Any]:
        """The JSON representation."""
        return {
            "subjects": [
                {
                    **comparison.to_dict(),
                    "log10_lr_against_others": comparison.log10_lr_against_others,
                    "against_others_reason": comparison.against_others_reason,
                }
                for comparison in self.subjects
            ],
            "questioned_pairs": [comparison.to_dict() for comparison in self.questioned_pairs],
        }

    def lines(self, terms: Terms = API_TERMS) -> list[str]:
        """The result as plain text."""
        lines: list[str] = []
        for item_id in dict.fromkeys(each.questioned_id for each in self.subjects):
            row = [each for each in self.subjects if each.questioned_id == item_id]
            lines.append(f"Questioned: {row[0].questioned}")
            for comparison in row:
                lines += _format_comparison(comparison.name, comparison, terms)
            reason = row[0].against_others_reason
            lines += [*([f"  {reason.reword(terms)}"] if reason else []), ""]
        if self.questioned_pairs:
            lines.append("Do the questioned items share a writer?")
            for pair in self.questioned_pairs:
                lines += _format_comparison(f"{pair.questioned} and {pair.name}", pair, terms)
            lines.append("")
        has_closed_set = any(each.log10_lr_against_others is not None for each in self.subjects)
        return [*lines, CAUTION, *[CLOSED_SET_ASSUMPTION] * has_closed_set]


def _format_comparison(title: str, comparison: Comparison, terms: Terms) -> list[str]:
    result = comparison.result
    if result.log10_lr is None:
        details = [format_refusal(result.reason, terms)]
    else:
        details = [
            f"Likelihood ratio {format_lr_with_support(result.log10_lr, result.alternative)}"
        ]
    if comparison.log10_lr_against_others is not None:
        support = format_subject_support(comparison.log10_lr_against_others)
        details.append(f"Against the other subjects {support}")
    details += [f"Decision: {result.decision}"] if result.decision else []
    details += format_warnings(result.warnings, terms)
    return [f"  {title}", *(f"    {detail}" for detail in details)]


def format_subject_support(log10_lr: float) -> str:
    """A ratio against the other subjects, followed by its verbal equivalent."""
    text = format_lr_with_support(log10_lr).replace("the same writer", "this subject")
    return text.replace("different writers", "another subject")


def check_closed_set(results: Sequence[Result]) -> Diagnostic | None:
    """Why the subjects of `results` cannot be weighed against each other, if they cannot."""
    log10_lrs = [result.log10_lr for result in results if result.log10_lr is not None]
    if any(result.alternative != UNRELATED for result in results):
        return Diagnostic("workspace.case.others_imitation")
    if len(log10_lrs) < len(results):
        return Diagnostic("workspace.case.others_refused")
    if max(log10_lrs) < MIN_CLOSED_SET_LOG10_LR:
        return Diagnostic("workspace.case.others_unsupported")
    return None


def compute_log10_lrs_against_others(results: Sequence[Result]) -> list[float]:
    """Each subject's ratio over the mean of the others' ratios, within that subject's bounds."""
    ratios = 10 ** np.array([result.log10_lr for result in results], float)
    return [
        round(
            float(np.log10(ratios[index] / np.delete(ratios, index).mean()).clip(*result.bounds)),
            DECIMALS,
        )
        for index, result in enumerate(results)
    ]
