"""What an examiner may add to a report. None of it affects a result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CaseDetails:
    """Free text, displayed verbatim."""

    number: str = ""
    examiner: str = ""
    notes: str = ""
    reviewer: str = ""
    opinion: str = ""
