"""The one pipeline from a page to one writer's clean, upright ink."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal
from samehand.imaging.ink import Ink
from samehand.io.pages import Page, expand_source, read_pages
from samehand.io.source import (
    ImageInput,
    Region,
    Source,
    check_regions,
    coerce_source,
    get_page_regions,
    get_source_name,
)
from samehand.methods.free_text.orientation import resolve_orientation
from samehand.methods.free_text.proportions import is_half_height
from samehand.methods.free_text.single_writer import filter_dominant_writer
from samehand.preprocessing.cleaning import CleanedPage, clean_page, format_page_title

MAX_FAX_SIDE_PX = 5000
RESTORED_NUISANCE_FRACTION = 0.5
"""The factor of 2 is inferred, so a stretched page counts as degraded in the calibration."""


@dataclass(frozen=True, eq=False)
class PreprocessedPage:
    """The result of each step for one page.

    Attributes:
        handwriting: the upright ink of all writers; None if the page has no usable handwriting.
        ink: the part of it that is compared; None if the page is refused.
        refusal: why `ink` is None.
    """

    cleaned: CleanedPage
    handwriting: Ink | None = None
    ink: Ink | None = None
    refusal: Diagnostic | None = None


def _restore_height(page: Page, regions: Sequence[Region]) -> tuple[CleanedPage, Ink] | None:
    """The page cleaned at twice its height, and its upright ink; None unless it is usable."""
    cleaned = clean_page(page, regions, height_scale=2)
    if cleaned.ink is None:
        return None
    ink = resolve_orientation(cleaned.ink)
    return cleaned, replace(
        ink,
        notes=(*ink.notes, Diagnostic("page.half_height", title=format_page_title(page))),
        nuisance_fraction=max(ink.nuisance_fraction, RESTORED_NUISANCE_FRACTION),
    )


def preprocess_page(
    page: Page, regions: Sequence[Region] = (), *, single_writer: bool = True
) -> PreprocessedPage:
    """Clean the page, resolve its orientation and, with `single_writer`, filter to one writer."""
    cleaned = clean_page(page, regions)
    if cleaned.ink is None:
        return PreprocessedPage(cleaned, refusal=cleaned.refusal)
    handwriting = resolve_orientation(cleaned.ink)
    if max(page.pixels.shape) <= MAX_FAX_SIDE_PX and is_half_height(handwriting):
        cleaned, handwriting = _restore_height(page, regions) or (cleaned, handwriting)
    page_regions = tuple(region for region in regions if region.is_on_page(page.number))
    handwriting = replace(handwriting, regions=page_regions)
    try:
        ink = filter_dominant_writer(handwriting) if single_writer else handwriting
    except Refusal as refusal:
        return PreprocessedPage(cleaned, handwriting, refusal=refusal.diagnostic)
    return PreprocessedPage(cleaned, handwriting, ink)


def read_page_inks(sample: Source | ImageInput, *, single_writer: bool = True) -> Iterator[Ink]:
    """The ink of each page that has any.

    Blank pages are skipped silently. Other pages without handwriting are named in the notes of a
    neighbouring page. Where a file has regions, a page that none applies to is not used.

    Raises:
        Refusal: no page has handwriting, or with `single_writer`, one has several writers.
    """
    source = coerce_source(sample)
    files = expand_source(source)
    for file in files:
        check_regions(file)
    previous_ink: Ink | None = None
    skipped: list[Diagnostic] = []
    refusal: Diagnostic | None = None
    for file in files:
        for page in read_pages(file):
            regions = get_page_regions(file, page.number)
            if file.regions and not regions:
                continue
            result = preprocess_page(page, regions, single_writer=single_writer)
            ink, is_blank, reason = result.ink, result.cleaned.is_blank, result.refusal
            if reason is not None and result.handwriting is not None:
                raise Refusal(reason)
            del result, page  # Frees their memory before the next page is decoded.
            if reason is not None:
                refusal = refusal if skipped or (is_blank and refusal) else reason
                if not is_blank:
                    skipped.append(reason)
            if ink is None:
                continue
            if previous_ink is not None:
                yield previous_ink
            previous_ink, skipped = _append_skipped_note(ink, skipped), []
    if previous_ink is None:
        raise Refusal(refusal or Diagnostic("page.none_selected", name=get_source_name(source)))
    yield _append_skipped_note(previous_ink, skipped)


def _append_skipped_note(ink: Ink, skipped: list[Diagnostic]) -> Ink:
    if not skipped:
        return ink
    if len(skipped) == 1:
        note = Diagnostic("page.one_skipped", reason=skipped[0])
    else:
        note = Diagnostic("page.several_skipped", page_count=len(skipped), reason=skipped[0])
    return replace(ink, notes=(*ink.notes, note))
