"""One loader for every kind of input: files, directories, bytes, Pillow images and arrays."""

import hashlib
import io
import logging
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np
from PIL import ExifTags, Image

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError, UsageError
from samehand.io.directories import HEAD_BYTES, build_read_error, detect_file_format, list_files
from samehand.io.image_file import ImageFile, translate_decoder_errors
from samehand.io.layout_pairing import build_regions, find_image, is_layout_source, read_layout
from samehand.io.layout_parsing import Layout
from samehand.io.limits import MAX_FILE_BYTES
from samehand.io.pixels import DecodedPage, convert_array_to_image, decode_page
from samehand.io.source import ImageInput, Source, clip_regions, coerce_source, get_source_name

logger = logging.getLogger(__name__)

NO_ZONE_CODES = ("layout.zone_not_found", "layout.no_text_zone")
"""A layout that selects nothing. Among other files it is skipped, like a blank page."""


@dataclass(frozen=True, eq=False)
class Page:
    """One decoded page, in display orientation.

    Attributes:
        pixels: uint8, (height, width) if there is no colour, else (height, width, 3) RGB.
        number: within its file, counted from 1.
        name: the file's path as given, or the source's name.
        sha256: of the file's bytes, or of the pixels where there is no file.
        scale: the size of `pixels` over the page's full size; below 1 if it was downsampled.
        notes: corrections that decoding applied, for the result's warnings.
    """

    pixels: np.ndarray
    number: int = 1
    name: str = ""
    sha256: str = ""
    scale: float = 1.0
    notes: tuple[Diagnostic, ...] = ()


class _Document(Protocol):
    def __len__(self) -> int: ...
    def read_page(self, index: int) -> DecodedPage: ...
    def close(self) -> None: ...


def read_pages(sample: Source | ImageInput) -> Iterator[Page]:
    """The selected pages of `sample`, decoded lazily. Regions are applied later, by cleaning."""
    for source in expand_source(coerce_source(sample)):
        name = get_source_name(source)
        if isinstance(source.picture, Image.Image | np.ndarray):
            select_page_numbers(source, 1)
            decoded = _decode_in_memory(source.picture, name)
            digest = hashlib.sha256(repr(decoded.pixels.shape).encode())
            digest.update(decoded.pixels.data)
            yield Page(decoded.pixels, 1, name, digest.hexdigest(), decoded.scale, decoded.notes)
            continue
        with _open_stream(source) as stream:
            file_format = _detect_stream_format(stream, name)
            sha256 = _compute_stream_sha256(stream)
            with closing(_open_document(stream, file_format, name)) as document:
                page_numbers = select_page_numbers(source, len(document))
                logger.debug(
                    "Opened %s: %s, %d pages, %d selected",
                    name,
                    file_format,
                    len(document),
                    len(page_numbers),
                )
                for page_number in page_numbers:
                    decoded = document.read_page(page_number - 1)
                    if page_number == page_numbers[-1]:
                        document.close()  # Frees the decoder's copy before the page is cleaned.
                    yield Page(
                        decoded.pixels, page_number, name, sha256, decoded.scale, decoded.notes
                    )


def count_pages(sample: Source | ImageInput) -> int:
    """The number of pages that `read_pages` would yield, without decoding any."""
    page_count = 0
    for source in expand_source(coerce_source(sample)):
        if isinstance(source.picture, Image.Image | np.ndarray):
            page_count += len(select_page_numbers(source, 1))
            continue
        name = get_source_name(source)
        with (
            _open_stream(source) as stream,
            closing(_open_document(stream, _detect_stream_format(stream, name), name)) as document,
        ):
            page_count += len(select_page_numbers(source, len(document)))
    return page_count


def compute_file_sha256(path: str | PathLike[str]) -> str:
    with _open_stream(Source(path)) as stream:
        return _compute_stream_sha256(stream)


def expand_source(source: Source) -> list[Source]:
    """One source for each file of a directory or a tuple; otherwise `[source]`.

    A layout file becomes its image, with its zones as regions.
    """
    return pair_layouts(list_source_files(source))


def expand_batch(
    sources: Sequence[Source],
) -> tuple[list[Source], list[Diagnostic], list[Diagnostic]]:
    """The files of `sources`; a note for each layout that selects nothing; and the errors."""
    files, errors = list[Source](), list[FileError]()
    for source in sources:
        try:
            files += list_source_files(source)
        except FileError as error:
            errors.append(error)
    files = pair_layouts(files, errors)
    notes = [error.diagnostic for error in errors if error.code in NO_ZONE_CODES]
    return files, notes, [error.diagnostic for error in errors if error.code not in NO_ZONE_CODES]


def list_source_files(source: Source) -> list[Source]:
    """As `expand_source`, but layout files are listed as they are."""
    if isinstance(source.picture, tuple):
        if not source.picture:
            raise UsageError("selection.no_files")
        members = (
            replace(
                member,
                pages=member.pages or source.pages,
                regions=member.regions or source.regions,
                text=member.text or source.text,
                zones=member.zones or source.zones,
            )
            for member in map(coerce_source, source.picture)
        )
        return [file for member in members for file in list_source_files(member)]
    if not isinstance(source.picture, str | PathLike):
        return [source]
    if source.picture == "":
        raise UsageError("selection.empty_path")
    try:
        if not Path(source.picture).is_dir():
            return [source]
    except OSError as error:
        raise build_read_error(get_source_name(source), error) from error
    paths = list_files(source.picture)
    if not paths:
        raise FileError("file.empty_directory", name=get_source_name(source))
    directory = Path(get_source_name(source))
    return [
        replace(source, picture=path, name=str(directory / path.relative_to(source.picture)))
        for path in paths
    ]


def pair_layouts(files: Sequence[Source], errors: list[FileError] | None = None) -> list[Source]:
    """`files` with each layout file, and the image that it names, as one source with regions.

    Args:
        errors: receives the error of each layout that cannot be used. Without it the first is
            raised; one of `NO_ZONE_CODES` only if no file is left.
    """
    if not (layouts := dict.fromkeys(filter(is_layout_source, files))):
        return list(files)
    images = [file for file in files if file not in layouts]
    failures: list[FileError] = []
    paired: dict[object, list[Source]] = {}
    for source in layouts:
        try:
            layout = read_layout(source)
            image = find_image(source, layout, images)
            selections = paired.setdefault(_get_file_key(image), [])
            selections.append(_apply_layout(source, layout, image))
        except FileError as error:
            failures.append(error)
    result = []
    for image in images:
        result += paired[key] if (key := _get_file_key(image)) in paired else [image]
    result += [source for selections in paired.values() for source in selections]
    result = _drop_repeated_pages(result, {id(each) for group in paired.values() for each in group})
    if errors is not None:
        errors += failures
    elif fatal := [error for error in failures if error.code not in NO_ZONE_CODES or not result]:
        raise fatal[0]
    return result


def _get_file_key(file: Source) -> object:
    return os.path.realpath(file.picture) if isinstance(file.picture, str | PathLike) else file


def _drop_repeated_pages(files: Sequence[Source], layout_ids: set[int]) -> list[Source]:
    """Only the first layout of a page counts, since an export may have both PAGE XML and ALTO."""
    unique: dict[object, Source] = {}
    for index, file in enumerate(files):
        pages = frozenset(region.page for region in file.regions)
        image = _get_file_key(file) if isinstance(file.picture, PathLike) else id(file.picture)
        unique.setdefault((image, pages, file.zones) if id(file) in layout_ids else index, file)
    return list(unique.values())


def _apply_layout(source: Source, layout: Layout, image: Source) -> Source:
    whole_file = Source(image.picture, name=image.name)
    name, measure = get_source_name(image), partial(measure_page, whole_file)
    zones = build_regions(source, layout, name, count_pages(whole_file), measure)
    if not (regions := clip_regions(zones, source.regions or image.regions)):
        raise UsageError("layout.region_outside_zones", name=get_source_name(source))
    return replace(
        whole_file,
        pages=source.pages or image.pages,
        regions=regions,
        text=source.text or image.text,
        zones=source.zones,
    )


def measure_page(
    file: Source, page_number: int, expected: tuple[float, float] | None = None
) -> tuple[float, float]:
    """The displayed (width, height) in pixels. A header that confirms `expected` saves decoding."""
    if expected and isinstance(file.picture, str | PathLike | bytes):
        with _open_stream(file) as stream, suppress(Exception), Image.open(stream) as image:
            if (page_number, image.size) == (1, expected):
                exif = Image.Image.getexif(image)  # The PNG override would decode the pixels.
                if exif.get(ExifTags.Base.Orientation, 1) == 1:
                    return expected
    page = next(read_pages(replace(file, pages=(page_number,), regions=())))
    return page.pixels.shape[1] / page.scale, page.pixels.shape[0] / page.scale


def _decode_in_memory(source_image: Image.Image | np.ndarray, name: str) -> DecodedPage:
    image = (
        convert_array_to_image(source_image, name)
        if isinstance(source_image, np.ndarray)
        else source_image
    )
    with translate_decoder_errors(name):
        return decode_page(image, name)


@contextmanager
def _open_stream(source: Source) -> Iterator[BinaryIO]:
    image, name = source.picture, get_source_name(source)
    if isinstance(image, bytes | bytearray | memoryview):
        yield io.BytesIO(image)
        return
    if not isinstance(image, str | PathLike):
        raise UsageError("selection.invalid_image_type", type_name=type(image).__name__)
    if "\0" in str(image):
        raise FileError("file.invalid_name", name=name)
    try:
        if not stat.S_ISREG(Path(image).stat().st_mode):
            raise FileError("file.not_regular", name=name)
        with Path(image).open("rb") as stream:
            yield stream
    except OSError as error:
        raise build_read_error(name, error) from error


def _detect_stream_format(stream: BinaryIO, name: str) -> str:
    head = stream.read(HEAD_BYTES)
    if not head:
        raise FileError("file.empty", name=name)
    if stream.seek(0, io.SEEK_END) > MAX_FILE_BYTES:
        raise FileError("file.too_large", name=name, max_gib=MAX_FILE_BYTES // 2**30)
    file_format = detect_file_format(head)
    if file_format is None:
        raise FileError("file.unsupported_format", name=name)
    return file_format


def _compute_stream_sha256(stream: BinaryIO) -> str:
    stream.seek(0)
    return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


def _open_document(stream: BinaryIO, file_format: str, name: str) -> _Document:
    if file_format == "PDF":
        from samehand.io.pdf_file import PdfFile

        return PdfFile(stream, name)
    if file_format == "TIFF":
        from samehand.io.tiff_file import TiffFile

        return TiffFile(stream, name)
    return ImageFile(stream, file_format, name)


def select_page_numbers(source: Source, page_count: int) -> Sequence[int]:
    region_pages = (region.page for region in source.regions if region.page is not None)
    for page_number in (*source.pages, *region_pages):
        if not 1 <= page_number <= page_count:
            name = get_source_name(source)
            if page_count == 1:
                raise UsageError("selection.single_page", name=name, page_number=page_number)
            raise UsageError(
                "selection.page_out_of_range",
                name=name,
                page_number=page_number,
                page_count=page_count,
            )
    return sorted(set(source.pages)) or range(1, page_count + 1)
