"""The pages of a case, read again and rendered with the ink that was used."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError
from samehand.evaluation.samples import Sample
from samehand.imaging.ink import Ink
from samehand.io.pages import count_pages, expand_source, read_pages
from samehand.io.source import Source, get_page_regions, get_source_name
from samehand.runtime.parallel import map_in_threads
from samehand.visualization.page_view import render_page_view
from samehand.workflows.case import Case

# Limits for each of the questioned and the known side.
MAX_PAGES = 12
MAX_UNIT_IMAGES = 30
# 250 dpi where a page is printed at half the width of A4.
MAX_SIDE_PX = 1200


@dataclass(frozen=True, eq=False)
class Exhibit:
    """One rendered page.

    Attributes:
        page: None for a single-page file.
        notes: the page's diagnostics that the case's result does not already have.
    """

    role: str
    name: str
    page: int | None
    image: np.ndarray
    notes: tuple[Diagnostic, ...]


class _PageReference(NamedTuple):
    role: str
    file: Source
    is_multipage: bool
    used_ink: Ink | None


def render_exhibits(case: Case) -> tuple[list[Exhibit], int]:
    """The first pages of each side, and the count of those omitted.

    Raises `FileError` if a file has changed since the comparison.
    """
    max_count = MAX_UNIT_IMAGES if case.method.capabilities.compares_units else MAX_PAGES
    references, total_count = [], 0
    for role, samples in (("Questioned", [case.questioned]), ("Known", case.known)):
        side_references = list(_iterate_pages(role, samples, max_count))
        references += side_references[:max_count]
        total_count += len(side_references)
    hashes = {sha256 for sample in (case.questioned, *case.known) for _, sha256 in sample.files}
    reported = (*case.result.warnings, case.result.reason)

    def render_exhibit(reference: _PageReference) -> Exhibit:
        page = next(read_pages(reference.file))
        if page.sha256 not in hashes:
            raise FileError("request.file_changed", name=page.name)
        view = render_page_view(reference.file, page, case.method, MAX_SIDE_PX, reference.used_ink)
        notes = tuple(note for note in (view.reason, *view.notes) if note and note not in reported)
        number = page.number if reference.is_multipage else None
        return Exhibit(reference.role, page.name, number, view.image, notes)

    return list(map_in_threads(render_exhibit, references)), total_count - len(references)


def _iterate_pages(
    role: str, samples: Sequence[Sample], max_count: int
) -> Iterator[_PageReference]:
    """Each page that was read, as its own source; a sample's first `max_count` with their ink."""
    for sample in samples:
        rows = zip(sample.provenance, sample.inks[:max_count], strict=False)
        inks = {(row.file_name, row.page, row.regions): ink for row, ink in rows}
        for file in expand_source(sample.source):
            name, page_count = get_source_name(file), count_pages(replace(file, pages=()))
            for number in file.pages or range(1, page_count + 1):
                regions = get_page_regions(file, number)
                if regions or not file.regions:
                    used_ink = inks.get((name, number, regions))
                    source = replace(file, pages=(number,))
                    yield _PageReference(role, source, page_count > 1, used_ink)
