"""The records of a case file. Each is validated whenever it is read or written."""

import secrets
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from samehand.io.limits import MAX_PAGES
from samehand.io.source import Region, parse_region
from samehand.methods.registry import DEFAULT_METHOD

type Identifier = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,64}$")]
type Line = Annotated[str, Field(max_length=2000)]
type Paragraphs = Annotated[str, Field(max_length=200_000)]
type PageNumber = Annotated[int, Field(ge=1, le=MAX_PAGES)]
type Coordinate = Annotated[int, Field(ge=0, lt=10**9)]
type Log10Lr = Annotated[FiniteFloat, Field(ge=-100, le=100)]
type Alternative = Literal["unrelated writer", "skilled imitation"]


def generate_id() -> str:
    return secrets.token_hex(8)


def format_current_time() -> str:
    """ISO 8601, with the local offset from UTC."""
    return datetime.now(UTC).astimezone().isoformat(timespec="seconds")


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Record(Model):
    """One row of a case file. `editable_fields` are those that a user may change."""

    kind: ClassVar[str]
    editable_fields: ClassVar[frozenset[str]] = frozenset()
    id: Identifier = Field(default_factory=generate_id)


class Details(Record):
    """What the examiner states. None of it affects a ratio."""

    kind = "details"
    editable_fields = frozenset({"number", "examiner", "reviewer", "notes", "opinion"})
    id: Identifier = "details"
    number: Line = ""
    examiner: Line = ""
    reviewer: Line = ""
    notes: Paragraphs = ""
    opinion: Paragraphs = ""


class Settings(Record):
    """The options of `verify`, as typed. An empty `population` is the bundled one."""

    kind = "settings"
    editable_fields = frozenset({"method", "population", "text", "false_accept"})
    id: Identifier = "settings"
    method: Line = DEFAULT_METHOD
    population: Line = ""
    text: Line = ""
    false_accept: Line = ""


class Side(Record):
    """A questioned item or a subject. Its exhibits are pooled as one writer's."""

    kind = "side"
    editable_fields = frozenset({"name"})
    role: Literal["questioned", "subject"]
    name: Annotated[str, Field(min_length=1, max_length=2000)]


class Box(Model):
    """A `Region` on one page. The edges bound `polygon`, if there is one."""

    left: Coordinate
    top: Coordinate
    right: Coordinate
    bottom: Coordinate
    page: PageNumber
    polygon: Annotated[list[tuple[Coordinate, Coordinate]], Field(max_length=10_000)] = []

    def to_region(self) -> Region:
        """Raises `UsageError` if the box is empty."""
        edges = f"{self.left},{self.top},{self.right},{self.bottom}"
        return parse_region(f"{self.page}:{' '.join(f'{x},{y}' for x, y in self.polygon) or edges}")


class Word(Box):
    text: Annotated[str, Field(min_length=1, max_length=200)]


class Exhibit(Record):
    """One file of a case.

    Attributes:
        side_id: the questioned item or the subject that it belongs to.
        sha256: of the file, whose content is stored under this key.
        number, date: the exhibit number, and when it was written, as the examiner states them.
        origin: whether known writing was requested or collected; empty if not stated.
        pages: the selected pages; empty selects all.
        text: its transcription, if that differs from the case's.
        words: a segmentation corrected by hand, which replaces the automatic one.
        is_sentence: it backs a signature, instead of being one.
        is_removed: it is not compared, and can be restored until it is erased.
    """

    kind = "exhibit"
    editable_fields = frozenset(
        {"side_id", "number", "date", "origin", "notes", "pages", "regions", "text", "words"}
        | {"is_sentence", "is_removed"}
    )
    side_id: Identifier
    name: Line
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    page_count: PageNumber
    added_at: Line = Field(default_factory=format_current_time)
    number: Line = ""
    date: Line = ""
    origin: Literal["", "requested", "collected"] = ""
    notes: Paragraphs = ""
    pages: Annotated[list[PageNumber], Field(max_length=MAX_PAGES)] = []
    regions: Annotated[list[Box], Field(max_length=1000)] = []
    text: Paragraphs = ""
    words: Annotated[list[Word], Field(max_length=1000)] = []
    is_sentence: bool = False
    is_removed: bool = False


class Chart(Record):
    """A comparison chart. Its reader validates `content`."""

    kind = "chart"
    content: dict[str, Any] = {}


class Wording(Model):
    """A result as it was shown."""

    headline: str
    leaning: Literal["same", "different", "guide"]
    sentences: list[str]
    warnings: list[str]


class LoggedComparison(Model):
    """One ratio of a run. `log10_lr` is None for a refusal.

    Attributes:
        other, other_id: a subject, or a second questioned item.
        log10_lr_against_others: this subject against the other subjects, where that is given.
    """

    questioned_id: Identifier
    questioned: Line
    other_id: Identifier
    other: Line
    log10_lr: Log10Lr | None
    alternative: Alternative
    reason_code: Line | None = None
    log10_lr_against_others: Log10Lr | None = None
    against_others_reason: Line | None = None
    wording: Wording | None = None


class LogEntry(Record):
    """One run. It is stored before the run starts, so that stopping a run leaves a trace.

    Attributes:
        state: "started" remains if the run was stopped or failed.
        input_digest: equal for runs on the same exhibits, selections and settings.
        exhibits: those that were compared, as they were then.
        comparisons: each questioned item against each subject.
        questioned_pairs: the questioned items against each other.
    """

    kind = "log"
    time: Line = Field(default_factory=format_current_time)
    state: Literal["started", "finished"] = "started"
    examiner: Line = ""
    samehand_version: Line
    settings: Settings
    population_sha256: Line
    input_digest: Line
    exhibits: list[Exhibit]
    comparisons: list[LoggedComparison] = []
    questioned_pairs: list[LoggedComparison] = []


RECORD_TYPES: dict[str, type[Record]] = {
    record_type.kind: record_type
    for record_type in (Details, Settings, Side, Exhibit, Chart, LogEntry)
}
