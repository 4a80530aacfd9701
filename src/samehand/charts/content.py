"""A chart as it is stored in a case. Its cuts cite exhibits, which give them their columns."""

import secrets
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from samehand.errors import UsageError
from samehand.imaging.orientation import ORIENTATION_COUNT
from samehand.io.limits import MAX_PAGES
from samehand.io.source import Region

MAX_ROWS = 200
MAX_CUTS_PER_ROW = 400

type Identifier = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,64}$")]
type Coordinate = Annotated[int, Field(ge=0, lt=10**6)]
type Label = Annotated[str, Field(max_length=200)]
type Note = Annotated[str, Field(max_length=2000)]
type Finding = Literal["", "agreement", "difference"]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Entry(Model):
    id: Identifier = Field(default_factory=lambda: secrets.token_hex(6))


class Cut(Entry):
    """One instance, in pixels of the displayed page.

    Attributes:
        size_px: the letter size of its page, which brings all cuts to one scale.
        orientation: of its page, as in `imaging.orientation`.
        score: its similarity to the row's example; None if it is an example itself.
    """

    exhibit_id: Identifier
    page: Annotated[int, Field(ge=1, le=MAX_PAGES)]
    left: Coordinate
    top: Coordinate
    right: Coordinate
    bottom: Coordinate
    size_px: Annotated[float, Field(ge=0.1, le=10**5)]
    orientation: Annotated[int, Field(ge=0, lt=ORIENTATION_COUNT)] = 0
    score: Annotated[float, Field(ge=-2, le=2)] | None = None
    is_rejected: bool = False
    note: Note = ""

    @model_validator(mode="after")
    def check_edges(self) -> Self:
        if self.right <= self.left or self.bottom <= self.top:
            raise ValueError("right and bottom must exceed left and top")
        return self

    @property
    def region(self) -> Region:
        return Region(self.left, self.top, self.right, self.bottom, self.page)

    def is_same_instance(self, other: Cut) -> bool:
        """Whether the two share over half of the smaller's area."""
        if (self.exhibit_id, self.page) != (other.exhibit_id, other.page):
            return False
        width = min(self.right, other.right) - max(self.left, other.left)
        height = min(self.bottom, other.bottom) - max(self.top, other.top)
        areas = ((cut.right - cut.left) * (cut.bottom - cut.top) for cut in (self, other))
        return width > 0 and 2 * width * height > min(areas)


class Row(Entry):
    """The instances of one word or group of letters.

    Attributes:
        is_proposed: it was chosen automatically, and not by the examiner.
        finding: the examiner's reading of it.
    """

    cuts: Annotated[list[Cut], Field(max_length=MAX_CUTS_PER_ROW)]
    label: Label = ""
    note: Note = ""
    finding: Finding = ""
    is_proposed: bool = False
    is_removed: bool = False

    def add_cuts(self, cuts: list[Cut]) -> Row:
        """A cut of an instance that the row has replaces it, if the examiner marked it."""
        kept = list(self.cuts)
        for cut in cuts:
            if cut.score is None:
                kept = [other for other in kept if not cut.is_same_instance(other)]
            if not any(map(cut.is_same_instance, kept)):
                kept.append(cut)
        if len(kept) > MAX_CUTS_PER_ROW:
            raise UsageError("charts.chart.too_many_cuts", max_count=MAX_CUTS_PER_ROW)
        return self.model_copy(update={"cuts": kept})

    def update_cut(self, cut_id: str, changes: Mapping[str, Any]) -> Row:
        index = _find_index(self.cuts, cut_id)
        cuts = [*self.cuts[:index], self.cuts[index].model_copy(update=changes)]
        return self.model_copy(update={"cuts": [*cuts, *self.cuts[index + 1 :]]})


class ChartContent(Model):
    rows: Annotated[list[Row], Field(max_length=MAX_ROWS)] = []

    def get_row(self, row_id: str) -> Row:
        return self.rows[_find_index(self.rows, row_id)]

    def add_rows(self, rows: list[Row]) -> ChartContent:
        """Removed rows are kept for undoing, until their room is needed."""
        all_rows = [*self.rows, *rows]
        if len(all_rows) > MAX_ROWS:
            all_rows = [row for row in all_rows if not row.is_removed]
        if len(all_rows) > MAX_ROWS:
            raise UsageError("charts.chart.too_many_rows", max_count=MAX_ROWS)
        return ChartContent(rows=all_rows)

    def update_row(self, row_id: str, transform: Callable[[Row], Row]) -> ChartContent:
        index = _find_index(self.rows, row_id)
        row = transform(self.rows[index])
        return ChartContent(rows=[*self.rows[:index], row, *self.rows[index + 1 :]])

    def swap_rows(self, row_id: str, other_id: str) -> ChartContent:
        rows = list(self.rows)
        index, other_index = _find_index(rows, row_id), _find_index(rows, other_id)
        rows[index], rows[other_index] = rows[other_index], rows[index]
        return ChartContent(rows=rows)


def _find_index(entries: list[Row] | list[Cut], entry_id: str) -> int:
    for index, entry in enumerate(entries):
        if entry.id == entry_id:
            return index
    raise UsageError("charts.chart.unknown_entry")
