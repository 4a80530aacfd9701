"""A case as the JSON that its screen shows, with every ratio in words."""

from typing import Any

from samehand.calibration.verbal_scale import CAUTION, format_lr, format_verbal_support
from samehand.cases.case_file import CaseContents
from samehand.cases.records import LogEntry, LoggedComparison, Wording
from samehand.cases.running import find_current_entry
from samehand.cases.table import CLOSED_SET_ASSUMPTION, Comparison, format_subject_support
from samehand.report.finding import build_finding, get_support_direction
from samehand.web.terms import WEB_TERMS


def word_comparison(comparison: Comparison) -> Wording:
    return Wording.model_validate(build_finding(comparison.result, WEB_TERMS).to_dict())


def serialize_contents(contents: CaseContents) -> dict[str, Any]:
    """`result` is the run on the present inputs, or null. Only it has each ratio's `wording`."""
    current = find_current_entry(contents)
    return {
        "revision": contents.revision,
        "details": contents.details.model_dump(),
        "settings": contents.settings.model_dump(),
        "sides": [side.model_dump() for side in contents.sides],
        "exhibits": [exhibit.model_dump() for exhibit in contents.exhibits],
        "charts": [chart.model_dump() for chart in contents.charts],
        "log": [_serialize_entry(entry, with_wording=False) for entry in contents.log],
        "result": current and _serialize_entry(current, with_wording=True),
        "caution": CAUTION,
        "closed_set_assumption": CLOSED_SET_ASSUMPTION,
    }


def _serialize_entry(entry: LogEntry, *, with_wording: bool) -> dict[str, Any]:
    values = entry.model_dump()
    for field in ("comparisons", "questioned_pairs"):
        for serialized, comparison in zip(values[field], getattr(entry, field), strict=True):
            serialized |= _format_ratios(comparison) | ({} if with_wording else {"wording": None})
    return values


def _format_ratios(comparison: LoggedComparison) -> dict[str, str | None]:
    log10_lr, against_others = comparison.log10_lr, comparison.log10_lr_against_others
    return {
        "ratio": "Refused" if log10_lr is None else format_lr(log10_lr),
        "verbal": (
            "no ratio is given"
            if log10_lr is None
            else format_verbal_support(log10_lr, comparison.alternative)
        ),
        "leaning": get_support_direction(log10_lr),
        "against_others": None
        if against_others is None
        else format_subject_support(against_others),
    }
