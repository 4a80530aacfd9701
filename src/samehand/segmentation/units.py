"""Read the words or characters of a sample, from named images or from transcribed lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

import cv2
import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal, UsageError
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
from samehand.preprocessing.cleaning import clean_page, format_page_title, get_region_boxes
from samehand.preprocessing.component_classification import ComponentClass
from samehand.preprocessing.unit_ink import extract_unit_ink
from samehand.segmentation.text import is_character, normalize_text, parse_unit_name, tokenize_text
from samehand.segmentation.words import Segmentation, segment_words

DEVICE_NAME = re.compile(
    r"(img|dscn?|pxl|scan|screenshot|untitled)([\W_]*\d.*)?|(image|photo|page|doc)[\W_]*\d{3}.*",
    re.IGNORECASE,
)
"""Default names from cameras and scanners, such as `IMG_0001`, which identify no unit."""
# One unit has at most `base + per_letter * len(unit)` components; fewer if the ink is elongated.
MAX_COMPONENTS_BASE, MAX_COMPONENTS_PER_LETTER = 15, 3
MAX_ELONGATED_COMPONENTS_BASE, MAX_ELONGATED_COMPONENTS_PER_LETTER = 2, 2
ELONGATED_ASPECT_BASE = 3
MAX_PRINT_FRACTION = 0.05
MAX_RETRIED_CHARACTERS = 40
SPECK_AREA_FRACTION = 0.2
UNUSABLE_IMAGE_CODES = frozenset(
    {"page.blank", "page.no_handwriting", "page.only_print", "page.printed_unit"}
    | {"page.isolated_marks", "text.blank_regions", "text.inseparable"}
)
"""Refusals of one image, which leave the other images of a sample usable."""


def read_units(sample: Source | ImageInput) -> list[Ink]:
    """Return every unit of `sample`. Raise `Refusal` if a transcription does not match."""
    units: list[Ink] = []
    for page, segmentation in read_segmentations(sample):
        if segmentation.mismatch:
            raise Refusal(
                "text.mismatch", title=format_page_title(page), mismatch=segmentation.mismatch
            )
        units += segmentation.units
    return units


def read_segmentations(sample: Source | ImageInput) -> Iterator[tuple[Page, Segmentation]]:
    """Yield each page with its segmentation, which may be a mismatch."""
    files = expand_source(coerce_source(sample))
    # One text may be given for a whole case, some of whose samples are named images.
    if any(_is_named_in_text(file) for file in files):
        files = [replace(file, text=None) for file in files]
    return segment_files(files)


def segment_files(
    files: Iterable[Source], fixed_unit: str = ""
) -> Iterator[tuple[Page, Segmentation]]:
    """Yield each page of `files` with its segmentation.

    A file without usable handwriting is skipped, and named in the notes of the last units. With
    `fixed_unit`, every page is read as that one unit, and a file's text only relabels it.

    Raises:
        Refusal: no file is usable, or one is refused for another cause.
    """
    skipped: list[Diagnostic] = []
    previous: tuple[Page, Segmentation] | None = None
    for file in files:
        try:
            for current in _segment_file(file, fixed_unit, skipped):
                if previous is not None:
                    yield previous
                previous = current
        except Refusal as refusal:
            if refusal.code not in UNUSABLE_IMAGE_CODES:
                raise
            skipped.append(refusal.diagnostic)
    if previous is None:
        if skipped:
            raise Refusal(skipped[0])
        return
    page, segmentation = previous
    notes = [Diagnostic("text.image_skipped", reason=reason) for reason in skipped]
    units = [replace(ink, notes=(*ink.notes, *notes)) for ink in segmentation.units]
    yield page, replace(segmentation, units=units)


def _segment_file(
    file: Source, fixed_unit: str, skipped: list[Diagnostic]
) -> Iterator[tuple[Page, Segmentation]]:
    """Yield the usable pages, and append to `skipped` why others, unless blank, are not."""
    check_regions(file)
    units = [token.unit for token in tokenize_text(fixed_unit or file.text or "") if token.unit]
    if file.text and not units:
        raise UsageError("text.no_words", text=file.text, name=get_source_name(file))
    reasons, has_page = [], False
    for page in read_pages(file):
        regions = get_page_regions(file, page.number)
        if file.regions and not regions:
            continue
        try:
            if file.text and len(units) > 1:
                segmentation = _segment_transcribed_lines(page, regions, file.text)
            else:
                unit = units[0] if units else _get_unit_from_name(file)
                segmentation = _extract_single_unit(page, regions, unit)
        except Refusal as refusal:
            reasons.append(refusal.diagnostic)
            continue
        has_page = True
        inks = [replace(ink, regions=regions) for ink in segmentation.units]
        if fixed_unit and file.text:
            inks = [replace(ink, unit=normalize_text(file.text)) for ink in inks]
        yield page, replace(segmentation, units=inks)
    not_blank = [reason for reason in reasons if reason.code != "page.blank"]
    if not has_page:
        raise Refusal((not_blank or reasons)[0])
    skipped += not_blank


def _is_named_in_text(file: Source) -> bool:
    name = parse_unit_name(get_source_name(file)) if _has_file_name(file) else ""
    units = {token.unit for token in tokenize_text(file.text or "")}
    is_marked_unit = bool(file.regions) and len(units) == 1
    return bool(name) and not is_marked_unit and (is_character(name) or name in units)


def _has_file_name(file: Source) -> bool:
    return bool(file.name) or get_source_name(file) != get_source_name(Source(b""))


def _get_unit_from_name(file: Source) -> str:
    name = get_source_name(file)
    unit = parse_unit_name(name) if _has_file_name(file) else ""
    if not unit or DEVICE_NAME.fullmatch(normalize_text(PurePath(name).stem)):
        raise Refusal("text.missing", name=name)
    return unit


def _extract_single_unit(page: Page, regions: Sequence[Region], unit: str) -> Segmentation:
    # A character may itself be a box or a rule, as 口 and 一 are.
    ink = _extract_region_ink(page, regions, may_be_on_form=not is_character(unit))
    ink = replace(ink, unit=unit)
    labels = cv2.connectedComponents(ink.mask.astype(np.uint8))[1]
    areas = np.sort(np.bincount(labels[ink.mask])[1:])
    # Do not count the smallest components: specks, dots and fragments of broken strokes.
    component_count = np.count_nonzero(np.cumsum(areas) > SPECK_AREA_FRACTION * areas.sum())
    _, _, width, height = cv2.boundingRect(ink.mask.astype(np.uint8))
    letter_count = len(unit)
    if width > (ELONGATED_ASPECT_BASE + letter_count) * height:
        max_count = (
            MAX_ELONGATED_COMPONENTS_BASE + MAX_ELONGATED_COMPONENTS_PER_LETTER * letter_count
        )
    else:
        max_count = MAX_COMPONENTS_BASE + MAX_COMPONENTS_PER_LETTER * letter_count
    if component_count > max_count:
        return Segmentation([], [replace(ink, unit="")], Diagnostic("text.excess_ink", unit=unit))
    return Segmentation([ink], [])


def _segment_transcribed_lines(page: Page, regions: Sequence[Region], text: str) -> Segmentation:
    """Align the cleaned page. Plain binarization, which keeps a lone 一, is a second try."""
    cleaned = clean_page(page, regions)
    if cleaned.refusal and cleaned.refusal.code not in ("page.blank", "page.isolated_marks"):
        raise Refusal(cleaned.refusal)
    segmentation = None if cleaned.ink is None else segment_words(cleaned.ink, text)
    # Binarization keeps print, and a form's printed prompt would match the text.
    print_fraction = np.mean(cleaned.classes == ComponentClass.PRINT) if cleaned.ink else 0
    is_short_chinese = any(map(is_character, text)) and len(text) <= MAX_RETRIED_CHARACTERS
    if segmentation is None or (
        print_fraction < MAX_PRINT_FRACTION
        and (segmentation.mismatch or (is_short_chinese and segmentation.omitted_units))
    ):
        second = segment_words(_extract_region_ink(page, regions), text)
        if segmentation is None or len(second.units) > len(segmentation.units):
            segmentation = second
    notes = []
    if not segmentation.is_read:
        notes.append(Diagnostic("text.segmented_by_spacing", name=page.name))
    if omitted_units := list(segmentation.omitted_units):
        notes.append(Diagnostic("text.uncertain_units", name=page.name, units=omitted_units))
    return replace(
        segmentation, units=[replace(ink, notes=(*ink.notes, *notes)) for ink in segmentation.units]
    )


def _extract_region_ink(
    page: Page, regions: Sequence[Region], *, may_be_on_form: bool = False
) -> Ink:
    """Binarize the page or its `regions`, without rotation."""
    if not regions:
        return extract_unit_ink(page, may_be_on_form=may_be_on_form)
    boxes = np.array(get_region_boxes(page, regions))
    corner, (right, bottom) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    crop = replace(page, pixels=page.pixels[corner[1] : bottom, corner[0] : right])
    ink = extract_unit_ink(crop, may_be_on_form=may_be_on_form)
    inside = np.zeros_like(ink.mask)
    scale = ink.mask.shape[1] / (right - corner[0])
    for left, top, right, bottom in ((boxes - np.tile(corner, 2)) * scale).round().astype(int):
        inside[top:bottom, left:right] = True
    if not (ink.mask & inside).any():
        raise Refusal("text.blank_regions", name=page.name)
    shift = np.column_stack([np.zeros((2, 2)), corner / page.scale])
    return replace(ink, mask=ink.mask & inside, to_page=ink.to_page + shift)
