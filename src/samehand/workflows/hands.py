"""`hands`: writer change detection between and within pages, and clustering of the segments."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from samehand.calibration.verbal_scale import format_lr
from samehand.diagnostics.diagnostic import Diagnostic, serialize_diagnostics
from samehand.diagnostics.display import displayable
from samehand.diagnostics.phrases import format_count
from samehand.diagnostics.terms import API_TERMS, Terms
from samehand.errors import FileError, Refusal, UsageError
from samehand.evaluation.population_loading import PopulationInput, open_population
from samehand.features.vectors import Features
from samehand.imaging.ink_serialization import InkList, pack_ink
from samehand.io.output import PathName
from samehand.io.pages import Page, count_pages, expand_batch, read_pages
from samehand.io.selection import SampleInput, coerce_sources
from samehand.io.source import Region, Source, check_regions
from samehand.methods.free_text.line_clustering import cluster_page_lines, compute_log10_lr_matrix
from samehand.methods.free_text.method import METHOD
from samehand.methods.free_text.preprocessing import preprocess_page
from samehand.population.model import Population
from samehand.runtime.parallel import map_in_threads
from samehand.runtime.progress import track_progress
from samehand.scoring.consistency import DOUBTFUL_LOG10_LR
from samehand.scoring.linkage import cluster_across_pages, relabel_by_first_occurrence
from samehand.scoring.writer_changes import SeparationThresholds
from samehand.workflows.result import COMPARED, REFUSED, format_refusal, format_warnings

logger = logging.getLogger(__name__)

WITHIN_PAGE_THRESHOLDS = SeparationThresholds(2.2, 0.5)
"""Splits 44 of 46 calibration splices and spreads, and none of 214 real single-writer pages."""
_PAGES_PER_BATCH = 8


def format_caution(terms: Terms = API_TERMS) -> str:
    return (
        "These are leads, not findings: the most different stretches were picked out from many. To "
        f"weigh one, give its pages or region to {terms.format_command('verify')}."
    )


@dataclass(frozen=True)
class Segment:
    """Consecutive lines of one page by one writer. The edges are in displayed page pixels.

    Attributes:
        page: 1-based across all files; `file_page` is its number in `path`.
        hand: the 1-based writer label, in order of first occurrence.
        log10_lr: against the segment before it; None for the first, or where that is refused.
    """

    page: int
    top: int
    bottom: int
    hand: int
    left: int
    right: int
    path: str
    file_page: int
    log10_lr: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "page": self.page,
            "top": self.top,
            "bottom": self.bottom,
            "hand": self.hand,
            "left": self.left,
            "right": self.right,
            "path": self.path,
            "file_page": self.file_page,
            "log10_lr": self.log10_lr,
        }


@displayable()
@dataclass(frozen=True, eq=False)
class HandsResult:
    """The segments in reading order, with the ink of each.

    Attributes:
        warnings: also the pages that were refused, which have no segment.
        problems: one error for each file that could not be read.
        page_sizes: the displayed (width, height) of each page with a segment, by its `page`.
    """

    segments: tuple[Segment, ...]
    inks: InkList
    sources: tuple[Source, ...]
    files: tuple[tuple[str, str], ...]
    population: Population
    warnings: tuple[Diagnostic, ...] = ()
    problems: tuple[Diagnostic, ...] = ()
    page_sizes: Mapping[int, tuple[int, int]] = field(default_factory=dict)

    @property
    def inputs(self) -> list[object]:
        """The inputs that an output must not overwrite."""
        return [*self.sources, self.population.name]

    @property
    def count(self) -> int:
        return max((segment.hand for segment in self.segments), default=0)

    @property
    def changes(self) -> list[Segment]:
        """The segments whose writer differs from that of the previous segment."""
        pairs = pairwise(self.segments)
        return [segment for previous, segment in pairs if segment.hand != previous.hand]

    @property
    def reason(self) -> Diagnostic | None:
        if self.segments:
            return None
        return next(iter((*self.warnings, *self.problems)), Diagnostic("case.all_blank"))

    @property
    def summary(self) -> str:
        if self.reason:
            return format_refusal(self.reason, API_TERMS)
        pages = format_count(len({segment.page for segment in self.segments}), "page")
        if not self.changes:
            return f"No change of hand was found in {pages}."
        changes = format_count(len(self.changes), "change")
        first = self.changes[0]
        is_within_page = self.segments[self.segments.index(first) - 1].page == first.page
        return (
            f"{self.count} hands were found in {pages}, with {changes}. The hand first changes "
            f"{'within' if is_within_page else 'at the start of'} page {first.page}."
        )

    def write_layouts(self, directory: PathName, layout_format: str = "page") -> list[Path]:
        """Write a `page` (PAGE XML) or `alto` file for each page, and return their paths.

        Each segment is a zone of the type `Hand1`, `Hand2` and so on. No file is replaced.
        """
        from samehand.workflows.hands_layout import write_layout_files

        pages = []
        for number, group in groupby(self.segments, lambda segment: segment.page):
            segments = list(group)
            zones = [(s.hand, Region(s.left, s.top, s.right, s.bottom)) for s in segments]
            pages.append((segments[0].path, segments[0].file_page, self.page_sizes[number], zones))
        return write_layout_files(pages, self.sources, directory, layout_format)

    def to_dict(self) -> dict[str, Any]:
        return {
            "outcome": REFUSED if self.reason else COMPARED,
            "reason": self.reason,
            "reason_code": self.reason.code if self.reason else None,
            "hands": self.count,
            "segments": [segment.to_dict() for segment in self.segments],
            "warnings": list(self.warnings),
            "problems": list(self.problems),
            "diagnostics": serialize_diagnostics(self.reason, self.warnings, self.problems),
        }

    def lines(self, terms: Terms = API_TERMS) -> list[str]:
        lines = [format_refusal(self.reason, terms) if self.reason else self.summary]
        if self.segments:
            lines += ["", "Page    Top  Bottom  Hand  Ratio to last  File"]
        for segment in self.segments:
            ratio = "" if segment.log10_lr is None else format_lr(segment.log10_lr)
            lines.append(
                f"{segment.page:>4} {segment.top:>6} {segment.bottom:>7} {segment.hand:>5} "
                f"{ratio:>14}  {segment.path}"
            )
        lines += ["", format_caution(terms)] if self.changes else []
        return lines + format_warnings(
            (warning for warning in self.warnings if warning != self.reason), terms
        )


@dataclass(frozen=True, eq=False)
class _SegmentedPage:
    """Segments with 0-based, page-local writer labels; packed inks; features by writer."""

    segments: Sequence[Segment] = ()
    inks: Sequence[bytes] = ()
    features: Sequence[Features] = ()
    notes: Sequence[Diagnostic] = ()
    size: tuple[int, int] = (0, 0)


def hands(
    paths: SampleInput | Iterable[SampleInput], *, population: PopulationInput = None
) -> HandsResult:
    """Detect the writer changes in `paths`, which are read in order as one document.

    An unreadable file is reported in the result's `problems`, and the others are processed.
    """
    resolved_population = open_population(population, METHOD)
    sources = coerce_sources(paths, "image")
    if not sources:
        raise UsageError("case.no_files")
    expanded, notes, problems = expand_batch(sources)
    files: dict[str, str] = {}
    batches = _split_page_batches(expanded, problems)
    segmented_pages: list[_SegmentedPage] = []
    for pages, error in track_progress(
        map_in_threads(partial(_read_batch, population=resolved_population, files=files), batches),
        "Reading",
        len(batches),
    ):
        segmented_pages += pages
        problems += [error] if error else []
    if (problems or notes) and not segmented_pages:
        raise FileError((problems or notes)[0])
    return HandsResult(
        _cluster_segments([page for page in segmented_pages if page.segments], resolved_population),
        InkList(ink for page in segmented_pages for ink in page.inks),
        sources,
        tuple(sorted(files.items())),
        resolved_population,
        tuple(
            dict.fromkeys(
                [
                    *(note for page in segmented_pages for note in page.notes),
                    *notes,
                    *resolved_population.notes,
                ]
            )
        ),
        tuple(dict.fromkeys(problems)),
        {page.segments[0].page: page.size for page in segmented_pages if page.segments},
    )


def _split_page_batches(
    files: Sequence[Source], problems: list[Diagnostic]
) -> list[tuple[Source, int]]:
    """Batches of pages of one file, each with the page count of the preceding files."""
    batches, page_offset = [], 0
    for file in files:
        try:
            page_count = count_pages(replace(file, pages=(), regions=()))
        except FileError as error:
            problems.append(error.diagnostic)
            continue
        count_pages(file)  # Raises if a selected page or region does not exist.
        check_regions(file)
        region_pages = {region.page for region in file.regions}
        numbers = [
            number
            for number in sorted(set(file.pages)) or range(1, page_count + 1)
            if not region_pages or not region_pages.isdisjoint((None, number))
        ]
        for start in range(0, len(numbers), _PAGES_PER_BATCH):
            batches.append(
                (replace(file, pages=tuple(numbers[start:][:_PAGES_PER_BATCH])), page_offset)
            )
        page_offset += page_count
    return batches


def _read_batch(
    batch: tuple[Source, int], population: Population, files: dict[str, str]
) -> tuple[list[_SegmentedPage], Diagnostic | None]:
    source, page_offset = batch
    pages = []
    try:
        for page in read_pages(source):
            files[page.name] = page.sha256
            height, width = (round(side / page.scale) for side in page.pixels.shape[:2])
            segmented = _segment_page(page, source, page_offset, population)
            pages.append(replace(segmented, size=(width, height)))
    except FileError as error:
        return pages, error.diagnostic
    return pages, None


def _segment_page(
    page: Page, source: Source, page_offset: int, population: Population
) -> _SegmentedPage:
    result = preprocess_page(page, source.regions, single_writer=False)
    if (ink := result.ink) is None:
        return _SegmentedPage(
            notes=[result.refusal] if result.refusal and not result.cleaned.is_blank else []
        )
    page_features = METHOD.extract_features([ink])
    try:
        METHOD.check_sample([ink], page_features, population.statistics)
    except Refusal as refusal:
        return _SegmentedPage(
            notes=[
                Diagnostic(
                    "case.page_excluded", page=page.number, name=page.name, cause=refusal.diagnostic
                )
            ]
        )
    clustering = cluster_page_lines(ink, population, WITHIN_PAGE_THRESHOLDS)
    logger.debug(
        "Page %d of %s has %d writers", page.number, page.name, clustering.writer_labels.max() + 1
    )
    segments, inks = [], []
    for run in clustering.split_runs():
        left, top, right, bottom = clustering.compute_box(run)
        writer = int(clustering.writer_labels[run][0])
        segments.append(
            Segment(
                page_offset + page.number, top, bottom, writer, left, right, page.name, page.number
            )
        )
        inks.append(pack_ink(clustering.select_ink(run)))
    if not clustering.writer_labels.any():
        return _SegmentedPage(segments, inks, [page_features], ink.notes)
    # Extract features per writer, because scale normalization applies to the whole input.
    parts = (
        clustering.select_ink(clustering.writer_labels == writer)
        for writer in range(clustering.writer_labels.max() + 1)
    )
    return _SegmentedPage(
        segments, inks, [METHOD.extract_features([part]) for part in parts], ink.notes
    )


def _cluster_segments(
    pages: Sequence[_SegmentedPage], population: Population
) -> tuple[Segment, ...]:
    """The segments, with writer labels clustered across all pages."""
    if not pages:
        return ()
    features = [rows for page in pages for rows in page.features]
    page_indices = np.repeat(range(len(pages)), [len(page.features) for page in pages])
    ratios = compute_log10_lr_matrix(Features.concatenate(features), population)
    rows = [
        int(np.searchsorted(page_indices, index)) + segment.hand
        for index, page in enumerate(pages)
        for segment in page.segments
    ]
    writer_labels = (
        relabel_by_first_occurrence(
            cluster_across_pages(ratios, page_indices, DOUBTFUL_LOG10_LR)[rows]
        )
        + 1
    )
    segments = (segment for page in pages for segment in page.segments)
    adjacent_log10_lrs = (
        None,
        *_compute_adjacent_log10_lrs([features[row] for row in rows], population),
    )
    return tuple(
        replace(segment, hand=writer, log10_lr=log10_lr)
        for segment, writer, log10_lr in zip(
            segments, writer_labels.tolist(), adjacent_log10_lrs, strict=True
        )
    )


def _compute_adjacent_log10_lrs(
    features: Sequence[Features], population: Population
) -> Iterator[float | None]:
    for previous, rows in pairwise(features):
        scores = METHOD.score_pairs([rows], [previous], population.statistics)
        log10_lr = float(population.compute_log10_lr(scores).log10_lr[0, 0])
        yield None if np.isnan(log10_lr) else log10_lr
