"""The result of a class check, with its JSON, text and table representations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from samehand.calibration.search_verdict import compute_search_penalty
from samehand.calibration.verbal_scale import format_lr_with_support, format_verbal_support
from samehand.case_lists.doubt import FLAG_LOG10_LR, FlagCounts, count_flags, get_doubt_sort_key
from samehand.diagnostics.diagnostic import Diagnostic, serialize_diagnostics
from samehand.diagnostics.display import displayable
from samehand.diagnostics.phrases import format_count, format_expected_count, format_names
from samehand.diagnostics.terms import API_TERMS, Terms
from samehand.population.model import DECIMALS, Population
from samehand.workflows.hands import Segment
from samehand.workflows.result import Result

CSV_COLUMNS = (
    *("student", "outcome", "reason", "log10_lr", "verbal", "flagged", "hands", "matches"),
    *("warnings", "report"),
)
_WRITING_LABELS = {"known": "known writing", "script": "script"}

type Writing = Literal["known", "script"]


def _serialize_ratio(log10_lr: float | None) -> dict[str, Any]:
    verbal = None if log10_lr is None else format_verbal_support(log10_lr)
    return {"log10_lr": log10_lr, "verbal": verbal}


@dataclass(frozen=True)
class ScriptHand:
    """One of a script's several hands. `log10_lr` is against the student's known writing."""

    number: int
    segments: Sequence[Segment]
    log10_lr: float | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "hand": self.number,
            **_serialize_ratio(self.log10_lr),
            "segments": [segment.to_dict() for segment in self.segments],
        }


@dataclass(frozen=True)
class StudentMatch:
    """A script, or its hand number `hand`, that stands out against another student's writing.

    Attributes:
        log10_lr: of this comparison alone; None where one side is a copy of the other.
        comparison_count: the number of comparisons that it was selected from.
    """

    student: str
    writing: Writing
    hand: int | None
    log10_lr: float | None
    comparison_count: int

    @property
    def log10_lr_after_search(self) -> float | None:
        if self.log10_lr is None:
            return None
        penalty = compute_search_penalty(self.comparison_count)
        return max(round(self.log10_lr + penalty, DECIMALS), 0.0)

    @property
    def statement(self) -> str:
        subject = "The script" if self.hand is None else f"Hand {self.hand}"
        other = f"the {_WRITING_LABELS[self.writing]} of {self.student}"
        if self.log10_lr is None:
            return f"{subject} shares a scan or photocopy with {other}."
        return (
            f"{subject} matches {other} ({format_lr_with_support(self.log10_lr)}), picked out of "
            f"{format_count(self.comparison_count, 'comparison')}."
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "student": self.student,
            "writing": self.writing,
            "hand": self.hand,
            **_serialize_ratio(self.log10_lr),
            "comparisons": self.comparison_count,
            "log10_lr_after_search": self.log10_lr_after_search,
            "statement": self.statement,
        }


@dataclass(frozen=True)
class CheckedStudent:
    """One student's `result`, or the `problem` that prevented it.

    Attributes:
        hands: empty unless the hand changes within the script.
        change: where it first does, as a sentence.
        report, hands_report: file names in the report directory.
    """

    name: str
    result: Result | None = None
    problem: Diagnostic | None = None
    hands: Sequence[ScriptHand] = ()
    change: str | None = None
    matches: Sequence[StudentMatch] = ()
    report: str | None = None
    hands_report: str | None = None

    @property
    def log10_lr(self) -> float | None:
        return self.result.log10_lr if self.result else None

    @property
    def is_flagged(self) -> bool:
        """Whether the whole script's ratio is 1/10 or less."""
        return self.log10_lr is not None and self.log10_lr <= FLAG_LOG10_LR

    @property
    def lowest_log10_lr(self) -> float:
        """The script's ratio; for a script refused as several hands, the lowest of theirs."""
        if self.log10_lr is not None:
            return self.log10_lr
        return min((hand.log10_lr or 0.0 for hand in self.hands), default=0.0)

    @property
    def sort_key(self) -> tuple[bool, float, tuple[float, float]]:
        has_lead = self.is_flagged or self.hands or self.matches
        return not has_lead, self.lowest_log10_lr, get_doubt_sort_key(self.result)

    @property
    def hands_statement(self) -> str | None:
        ratios = [
            f"Hand {hand.number} against the known writing is "
            f"{format_lr_with_support(hand.log10_lr)}."
            for hand in self.hands
            if hand.log10_lr is not None
        ]
        return self.change and " ".join([self.change, *ratios])

    def to_dict(self) -> dict[str, Any]:
        unrun = {
            "outcome": "error",
            "reason": self.problem,
            "reason_code": self.problem and self.problem.code,
            **_serialize_ratio(None),
            "warnings": [],
            "diagnostics": serialize_diagnostics(problems=filter(None, [self.problem])),
        }
        return {
            "student": self.name,
            **(self.result.to_dict() if self.result else unrun),
            "flagged": self.is_flagged,
            "hands": [hand.to_dict() for hand in self.hands],
            "hands_statement": self.hands_statement,
            "matches": [match.to_dict() for match in self.matches],
            "report": self.report,
            "hands_report": self.hands_report,
        }

    def build_csv_row(self) -> list[object]:
        values = self.to_dict()
        values["hands"] = self.hands_statement
        values["matches"] = " ".join(match.statement for match in self.matches)
        values["warnings"] = " ".join(values["warnings"])
        return [values[name] for name in CSV_COLUMNS]


@displayable()
@dataclass(frozen=True, eq=False)
class ClassCheck:
    """One entry for each student: first those with a lead, and the lowest ratio first.

    Attributes:
        comparison_count: of scripts against other students' scripts and known writing.
    """

    students: Sequence[CheckedStudent]
    population: Population
    comparison_count: int

    @property
    def counts(self) -> FlagCounts:
        return count_flags((student.result for student in self.students), self.population)

    @property
    def problems(self) -> list[Diagnostic]:
        return [student.problem for student in self.students if student.problem]

    @property
    def summary(self) -> str:
        names = [
            student.name
            for student in self.students
            if student.is_flagged or student.hands or student.matches
        ]
        if names:
            total = format_count(len(self.students), "student")
            return f"To look into, {len(names):,} of {total}: {format_names(names)}."
        if not self.counts.compared:
            return "No script could be compared."
        return f"Nothing stands out among {format_count(self.counts.compared, 'script')} compared."

    @property
    def explanation(self) -> list[str]:
        counts = self.counts
        change_count = sum(bool(student.hands) for student in self.students)
        match_count = sum(bool(student.matches) for student in self.students)
        return [
            f"Compared with their own known writing: {counts.compared:,} of "
            f"{format_count(len(self.students), 'student')}. Flagged, with a ratio of 1/10 or "
            f"less: {counts.flagged:,}. If all were honest, chance alone would flag "
            f"{format_expected_count(counts.expected)}.",
            f"Scripts with a change of hand: {change_count:,}. Scripts that match another student, "
            f"allowing for {format_count(self.comparison_count, 'comparison')}: {match_count:,}.",
            "What is picked out of many is a lead, not a finding. Check the pairing, then take "
            "fresh known writing and compare again.",
        ]

    def to_dict(self) -> dict[str, Any]:
        counts = self.counts
        return {
            "statement": " ".join([self.summary, *self.explanation]),
            "compared": counts.compared,
            "flagged": counts.flagged,
            "flagged_by_chance": counts.expected,
            "comparisons": self.comparison_count,
            "students": [student.to_dict() for student in self.students],
            "problems": self.problems,
            "diagnostics": serialize_diagnostics(problems=self.problems),
        }

    def lines(self, terms: Terms = API_TERMS) -> list[str]:
        lines = [self.summary, ""]
        for student in self.students:
            if student.log10_lr is not None:
                lines.append(f"{student.name}: {format_lr_with_support(student.log10_lr)}.")
            elif reason := student.result.reason if student.result else student.problem:
                lines.append(f"{student.name}: no ratio. {reason.reword(terms)}")
            leads = (student.hands_statement, *(match.statement for match in student.matches))
            lines += [f"  {lead}" for lead in leads if lead]
        return [*lines, "", *self.explanation]
