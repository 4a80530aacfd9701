"""The columns of a chart: each questioned item and each subject, with its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from samehand.errors import UsageError
from samehand.io.pages import expand_source
from samehand.io.source import Region, Source, get_source_name


@dataclass(frozen=True, eq=False)
class ChartExhibit:
    """Attributes:
    label: names it under each of its cuts.
    file: one file, with its pages, regions and transcription.
    words: the regions that the examiner has labelled, which take the transcription's place.
    """

    id: str
    label: str
    file: Source
    words: tuple[tuple[str, Region], ...] = ()


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    is_questioned: bool
    exhibits: tuple[ChartExhibit, ...]


def build_columns(
    questioned: Mapping[str, Sequence[Source]], subjects: Mapping[str, Sequence[Source]]
) -> list[Column]:
    """The columns of sources that are not in a case file. Each file is labelled by its name."""
    numbers = count(1)
    return [
        Column(
            name,
            is_questioned,
            tuple(
                ChartExhibit(str(next(numbers)), get_source_name(file), file)
                for source in sources
                for file in expand_source(source)
            ),
        )
        for is_questioned, sides in ((True, questioned), (False, subjects))
        for name, sources in sides.items()
    ]


def get_exhibit(columns: Sequence[Column], exhibit_id: str) -> ChartExhibit:
    for column in columns:
        for exhibit in column.exhibits:
            if exhibit.id == exhibit_id:
                return exhibit
    raise UsageError("charts.chart.unknown_entry")
