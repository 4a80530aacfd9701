"""Find the image that a layout file names, and convert the layout's zones to regions of it."""

import os
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from samehand.errors import FileError
from samehand.io.directories import build_read_error
from samehand.io.layout_parsing import (
    LAYOUT_HEAD_BYTES,
    MAX_LAYOUT_BYTES,
    Layout,
    LayoutPage,
    is_layout,
    parse_layout,
)
from samehand.io.source import Region, Source, get_source_name

MAX_ASPECT_ERROR = 0.02
"""An image may be a resized copy of the page that the layout describes, but no crop."""
_IMAGE_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jp2", ".webp")

type MeasurePage = Callable[[int, tuple[float, float]], tuple[float, float]]
"""From a page number and its expected (width, height) to its true size in displayed pixels."""


def is_layout_source(source: Source) -> bool:
    if isinstance(source.picture, bytes):
        return is_layout(source.picture)
    if isinstance(source.picture, str | os.PathLike) and os.path.isfile(source.picture):  # noqa: PTH113
        with suppress(OSError), Path(source.picture).open("rb") as stream:
            return is_layout(stream.read(LAYOUT_HEAD_BYTES))
    return False


def read_layout(source: Source) -> Layout:
    name = get_source_name(source)
    if not isinstance(source.picture, str | os.PathLike):
        return parse_layout(bytes(source.picture), name)  # type: ignore[arg-type]
    try:
        with Path(source.picture).open("rb") as stream:
            return parse_layout(stream.read(MAX_LAYOUT_BYTES + 1), name)
    except OSError as error:
        raise build_read_error(name, error) from error


def find_image(source: Source, layout: Layout, others: Sequence[Source]) -> Source:
    """The image of the layout file `source`. One in memory is sought only among `others`."""
    name = get_source_name(source)
    if isinstance(source.picture, str | os.PathLike):
        return _find_image_file(Path(source.picture), name, layout)
    path = _parse_upload_name(source)
    for image_name in _iterate_image_names(layout, path.stem):
        matches = [other for other in others if _parse_upload_name(other).name == image_name]
        for directory in (path.parent, path.parent.parent, None):
            found = [
                each for each in matches if directory in (_parse_upload_name(each).parent, None)
            ]
            if len(found) > 1:
                raise FileError("layout.ambiguous_image", name=name, image_name=image_name)
            if found:
                return found[0]
    raise FileError("layout.image_not_given", name=name, image_name=layout.image_name or path.stem)


def _parse_upload_name(source: Source) -> PurePosixPath:
    return PurePosixPath(get_source_name(source).replace("\\", "/"))


def _find_image_file(path: Path, name: str, layout: Layout) -> Source:
    for image_name in _iterate_image_names(layout, path.stem):
        for directory in (path.parent, _get_parent_directory(path.parent)):
            if os.path.isfile(image := directory / image_name):  # noqa: PTH113 (never raises)
                return Source(image)
    raise FileError("layout.image_not_found", name=name, image_name=layout.image_name or path.stem)


def _get_parent_directory(directory: Path) -> Path:
    return directory / ".." if directory.name in ("", "..") else directory.parent


def _iterate_image_names(layout: Layout, layout_stem: str) -> Iterator[str]:
    """The stated name; then its stem in other formats, since exports often convert the images."""
    stated = PurePosixPath(unquote(layout.image_name)).name
    spellings = [unicodedata.normalize(form, stated) for form in ("NFC", "NFD")]
    yield from filter(None, dict.fromkeys([layout.image_name, *spellings]))
    stem = PurePosixPath(layout.image_name).stem or layout_stem
    for suffix in _IMAGE_SUFFIXES:
        yield from (stem + suffix, stem + suffix.upper())


def build_regions(
    source: Source, layout: Layout, image_name: str, page_count: int, measure_page: MeasurePage
) -> tuple[Region, ...]:
    """The zones that `source.zones` chooses, in pixels of an image file with `page_count` pages."""
    name, regions = get_source_name(source), list[Region]()
    for index, page in enumerate(layout.pages):
        number = index + 1 if len(layout.pages) == page_count else page.number
        if number is None or not 1 <= number <= page_count:
            raise FileError("layout.unknown_page", name=name, image_name=image_name)
        zones = [zone for zone in page.zones if not source.zones or zone.has_type(source.zones)]
        if not zones:
            continue
        size = measure_page(number, page.size) if page.size else None
        scale_x, scale_y = _compute_scale(page, size, name, image_name)
        for zone in zones:
            points = [(round(x * scale_x), round(y * scale_y)) for x, y in zone.points]
            region = Region.from_polygon(points, number if page_count > 1 else None)
            width, height = size or (region.right, region.bottom)
            bounds = Region(0, 0, round(width), round(height))
            regions += filter(None, [region.clip(bounds)])
    if regions:
        return tuple(dict.fromkeys(regions))
    types = sorted({each for page in layout.pages for zone in page.zones for each in zone.types})
    if source.zones:
        zones_text = " or ".join(source.zones)
        raise FileError(
            "layout.zone_not_found", name=name, zones=zones_text, available_zones=types or "none"
        )
    raise FileError("layout.no_text_zone", name=name)


def _compute_scale(
    page: LayoutPage, size: tuple[float, float] | None, name: str, image_name: str
) -> tuple[float, float]:
    if page.size is None or size is None:
        return 1, 1
    scale_x, scale_y = size[0] / page.size[0], size[1] / page.size[1]
    if abs(scale_x / scale_y - 1) > MAX_ASPECT_ERROR:
        raise FileError(
            "layout.size_mismatch",
            name=name,
            image_name=image_name,
            layout_size="{:.0f} × {:.0f}".format(*page.size),
            image_size="{:.0f} × {:.0f}".format(*size),
        )
    return scale_x, scale_y
