"""Fill a row: find the instances of its examples in every column."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from samehand.charts.columns import ChartExhibit, Column
from samehand.charts.content import MAX_CUTS_PER_ROW, Cut, Row
from samehand.charts.matches import Example, ExhibitPage, PageMatch, find_matches
from samehand.errors import FileError, Refusal, UsageError
from samehand.io.source import Region
from samehand.spotting.examples import fold_word, has_word, locate_region, locate_word
from samehand.spotting.reading import SpottingPage, read_files

MARKED_MIN_MARGIN = -0.08
"""Lenient, because the examiner who chose the example also rejects its wrong matches."""
MAX_CUTS_PER_COLUMN = 24
EXTRA_CUT_COUNT = 3
"""What one search for more instances adds to a column, whatever their scores."""
MAX_EXAMPLE_COUNT = 8


class ChartPages:
    """The writing of every column, as a comparison uses it: without a second writer's passages."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        exhibits = [exhibit for column in columns for exhibit in column.exhibits]
        results = read_files([exhibit.file for exhibit in exhibits], single_writer=True)
        self._pages: dict[str, list[SpottingPage]] = {}
        for exhibit, pages in zip(exhibits, results, strict=True):
            if isinstance(pages, FileError):
                raise pages
            self._pages[exhibit.id] = pages
        self._written_pages = [
            ExhibitPage(exhibit, page, page.frames)
            for exhibit in exhibits
            for page in self._pages[exhibit.id]
            if page.frames
        ]

    def list_pages(self, exhibits: Sequence[ChartExhibit]) -> list[ExhibitPage]:
        return [page for page in self._written_pages if page.exhibit in exhibits]

    def mark_example(self, exhibit: ChartExhibit, region: Region) -> tuple[Cut, Example]:
        """Raises `Refusal` if `region` holds no handwriting."""
        frames, span = locate_region(self._pages[exhibit.id], region, exhibit.label)
        page = next(page for page in self.list_pages([exhibit]) if page.frames is frames)
        return page.build_cut(region), Example(page, span)

    def fill_row(
        self, row: Row, examples: Sequence[Example], min_margin: float, skipped: Sequence[str] = ()
    ) -> Row:
        """`row` with the matches in each column, except in the `skipped` exhibits."""
        count = min(MAX_CUTS_PER_COLUMN, (MAX_CUTS_PER_ROW - len(row.cuts)) // len(self.columns))
        for column in self.columns:
            pages = self.list_pages([each for each in column.exhibits if each.id not in skipped])
            matches = find_matches(examples, pages, min_margin)
            row = row.add_cuts([match.build_cut() for match in matches[:count]])
        return row

    def build_marked_row(self, exhibit: ChartExhibit, region: Region) -> Row:
        cut, example = self.mark_example(exhibit, region)
        return self.fill_row(Row(cuts=[cut]), [example], MARKED_MIN_MARGIN)

    def build_typed_row(self, word: str) -> Row:
        """Instances come from the transcriptions, and from spotting in the other exhibits."""
        marks, transcribed_ids = [], []
        for exhibit in (exhibit for column in self.columns for exhibit in column.exhibits):
            with suppress(Refusal):  # The writing does not match its transcription.
                regions = _locate_exhibit_word(exhibit, word)
                marks += [self.mark_example(exhibit, region) for region in regions]
                transcribed_ids += [exhibit.id] if regions else []
        if not marks:
            raise UsageError("charts.chart.word_not_found", word=word)
        cuts, examples = zip(*marks, strict=True)
        row = Row(cuts=[], label=word).add_cuts(list(cuts))
        return self.fill_row(row, examples[:MAX_EXAMPLE_COUNT], MARKED_MIN_MARGIN, transcribed_ids)

    def find_more_cuts(self, row: Row, column: Column) -> list[Cut]:
        """The next best matches in `column` of the examples of `row`."""
        exhibits = {each.id: each for other in self.columns for each in other.exhibits}
        kept = [cut for cut in row.cuts if not cut.is_rejected and cut.exhibit_id in exhibits]
        examples = []
        for cut in ([cut for cut in kept if cut.score is None] or kept)[:MAX_EXAMPLE_COUNT]:
            with suppress(Refusal):  # The exhibit's selection has changed since.
                examples.append(self.mark_example(exhibits[cut.exhibit_id], cut.region)[1])
        if not examples:
            raise UsageError("charts.chart.no_example")
        cuts = map(
            PageMatch.build_cut, find_matches(examples, self.list_pages(column.exhibits), -1)
        )
        new_cuts = (cut for cut in cuts if not any(map(cut.is_same_instance, row.cuts)))
        return list(islice(new_cuts, EXTRA_CUT_COUNT))


def _locate_exhibit_word(exhibit: ChartExhibit, word: str) -> list[Region]:
    if exhibit.words:
        return [region for text, region in exhibit.words if fold_word(text) == fold_word(word)]
    return list(locate_word(exhibit.file, word)) if has_word(exhibit.file.text, word) else []
