"""Extracting the ink and features of a batch of pages: the parallel part of indexing."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from samehand.collection.pages import BLANK, unpack_stored_ink
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal, SamehandError
from samehand.features.vectors import Features
from samehand.imaging.ink import Ink
from samehand.imaging.ink_serialization import pack_ink
from samehand.io.pages import Page, read_pages
from samehand.io.source import Region, Source, clip_regions
from samehand.methods.free_text.line_clustering import cluster_page_lines
from samehand.methods.free_text.method import METHOD
from samehand.methods.free_text.preprocessing import preprocess_page
from samehand.methods.free_text.scoring import load_reference_population
from samehand.methods.free_text.single_writer import SEPARATION_THRESHOLDS
from samehand.preprocessing.version import PREPROCESSING_VERSION
from samehand.runtime.parallel import map_in_parallel, map_in_threads


def get_current_versions() -> tuple[str, int]:
    """The model version and the preprocessing version."""
    return METHOD.model_version, PREPROCESSING_VERSION


@dataclass(frozen=True, eq=False)
class Batch:
    """Pages of one file that are to be read.

    Attributes:
        content: the file's bytes, where it is not to be read from its path.
        stored: for pages that are being renewed, their packed ink or `None`, by number.
        regions: the part of each page; empty for all of it.
        split_hands: whether a page in several hands gives a result for each, or a refusal.
    """

    path: str
    sha256: str
    page_count: int
    numbers: tuple[int, ...]
    content: bytes | None = field(default=None, repr=False)
    stored: Mapping[int, bytes | None] = field(default_factory=dict, repr=False)
    regions: tuple[Region, ...] = ()
    split_hands: bool = True


@dataclass(frozen=True, eq=False)
class PageResult:
    """A page with features, or with the reason why it has none.

    Attributes:
        ink: packed; `None` where the page has none, or where the stored ink is to stay.
        hand, regions: where the page was split by hand, its number from 1 and its part.
    """

    number: int
    features: Features | None = None
    refusal: Diagnostic | None = None
    ink: bytes | None = None
    hand: int = 0
    regions: tuple[Region, ...] = ()


@dataclass(frozen=True, eq=False)
class BatchResult:
    pages: Sequence[PageResult] = ()
    error: Diagnostic | None = None
    versions: tuple[str, int] = field(default_factory=get_current_versions)


type BatchReader = Callable[[Sequence[Batch]], Iterator[BatchResult]]
"""Runs `read_batch` locally or on a cluster, and yields the results in order."""


def read_batches_locally(batches: Sequence[Batch]) -> Iterator[BatchResult]:
    in_memory = any(batch.content is not None for batch in batches)
    return (map_in_threads if in_memory else map_in_parallel)(read_batch, batches)


def read_batch(batch: Batch) -> BatchResult:
    """Every page that can be read. Renewal falls back on the stored ink for the others."""
    results: dict[int, list[PageResult]] = {}
    error = None
    pending_numbers = list(batch.numbers) if _has_source(batch) else []
    while pending_numbers:
        image = batch.path if batch.content is None else batch.content
        try:
            for page in read_pages(Source(image, tuple(pending_numbers), name=batch.path)):
                if page.sha256 != batch.sha256:
                    error = Diagnostic("collection.file_changed", path=batch.path)
                    pending_numbers.clear()
                    break
                results[page.number] = _process_page(page, batch.regions, batch.split_hands)
                pending_numbers.pop(0)
        except Exception as failure:  # One failing page must not abort every run.
            error = error or _describe_failure(failure, batch.path)
            del pending_numbers[:1]
    for number, packed in batch.stored.items():
        if number not in results:
            result = _process_ink(unpack_stored_ink(packed)) if packed else PageResult(number)
            results[number] = [result]
    pages = [result for number in sorted(results) for result in results[number]]
    return BatchResult(pages, None if batch.stored else error)


def compute_content_sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _has_source(batch: Batch) -> bool:
    return batch.content is not None or Path(batch.path).is_absolute()


def _describe_failure(failure: Exception, path: str) -> Diagnostic:
    if isinstance(failure, SamehandError):
        return failure.diagnostic
    return Diagnostic("collection.read_failed", path=path, error=repr(failure))


def _process_page(page: Page, regions: Sequence[Region], split_hands: bool) -> list[PageResult]:
    result = preprocess_page(page, regions)
    if (ink := result.ink) is not None:
        page_result = _process_ink(ink)
        return [replace(page_result, ink=pack_ink(ink)) if page_result.features else page_result]
    if split_hands and result.handwriting is not None:
        # Each hand is read again from its regions, so that `verify` of those gives the same ink.
        hands = [
            replace(_process_page(page, part, split_hands=False)[0], hand=hand, regions=part)
            for hand, part in enumerate(_find_hand_regions(result.handwriting, regions), 1)
        ]
        if len(hands) > 1 and any(hand.features for hand in hands):
            return hands
    return [PageResult(page.number, refusal=BLANK if result.cleaned.is_blank else result.refusal)]


def _find_hand_regions(ink: Ink, regions: Sequence[Region]) -> list[tuple[Region, ...]]:
    """For each hand in order of appearance, the boxes of its runs of lines within `regions`."""
    clusters = cluster_page_lines(ink, load_reference_population(), SEPARATION_THRESHOLDS)
    boxes: dict[int, list[Region]] = {}
    for run in clusters.split_runs():
        label = int(clusters.writer_labels[run][0])
        boxes.setdefault(label, []).append(Region(*clusters.compute_box(run)))
    return [part for each in boxes.values() if (part := clip_regions(regions, each))]


def _process_ink(ink: Ink) -> PageResult:
    features = METHOD.extract_features([ink])
    try:
        METHOD.check_sample([ink], features, load_reference_population().statistics)
    except Refusal as refusal:
        return PageResult(ink.page, refusal=refusal.diagnostic)
    return PageResult(ink.page, features)
