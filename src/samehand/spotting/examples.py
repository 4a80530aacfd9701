"""Locate the example of a query: in a marked region, or by a word of a transcription."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from samehand.errors import Refusal, UsageError
from samehand.io.source import Region, Source
from samehand.preprocessing.cleaning import format_page_title
from samehand.segmentation.phrases import compute_page_box
from samehand.segmentation.text import tokenize_text
from samehand.segmentation.units import segment_files
from samehand.spotting.frames import PageFrames, Span
from samehand.spotting.reading import SpottingPage

MAX_EXAMPLE_FRAMES = 400
"""About 120 letters: more than a full line."""


def fold_word(text: str) -> str:
    """`text` without case and outer punctuation; words are joined by one space."""
    return " ".join(token.unit for token in tokenize_text(text) if token.unit).casefold()


def has_word(text: str | None, word: str) -> bool:
    return fold_word(word) in fold_word(text or "").split()


def locate_word(file: Source, word: str) -> Iterator[Region]:
    """Each instance of `word` that the alignment of `file` to its text is sure of.

    Raises:
        Refusal: the writing does not match the text.
    """
    for page, segmentation in segment_files([file]):
        if segmentation.mismatch:
            title = format_page_title(page)
            raise Refusal("text.mismatch", title=title, mismatch=segmentation.mismatch)
        for unit in segmentation.units:
            if fold_word(unit.unit) == fold_word(word):
                yield Region(*compute_page_box([unit]), page.number)


def locate_region(
    pages: Sequence[SpottingPage], region: Region, name: str
) -> tuple[PageFrames, Span]:
    """The frames of the page that `region` is on, and its span. `name` is the file's."""
    page = next((page for page in pages if region.is_on_page(page.number)), None)
    box = str(replace(region, polygon=()))
    if page and (region.left >= page.size_px[0] or region.top >= page.size_px[1]):
        width_px, height_px = page.size_px
        raise UsageError(
            "charts.spotting.region_outside",
            box=box,
            name=name,
            width_px=width_px,
            height_px=height_px,
        )
    if page and page.refusal:
        raise Refusal(page.refusal)
    if not page or not page.frames or (span := page.frames.find_span(region)) is None:
        raise Refusal("charts.spotting.blank_region", box=box, name=name)
    if len(span) > MAX_EXAMPLE_FRAMES:
        raise UsageError("charts.spotting.long_example", box=box, name=name)
    return page.frames, span
