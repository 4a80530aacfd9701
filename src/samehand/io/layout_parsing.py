"""Parse a PAGE XML or ALTO file, of any version, into typed zones. No entity or URL is resolved."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from samehand.errors import FileError

MAX_LAYOUT_BYTES = 64 * 2**20
LAYOUT_HEAD_BYTES = 4096
_MAX_COORDINATE = 10**7
_ROOT_ELEMENT = re.compile(
    rb"\W{0,3}?\s*(?:(?:<\?|<!).*?)?<(?:[\w.-]+:)?(?:alto|PcGts)[\s>]", re.DOTALL
)

type Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Zone:
    """A text region. `types` has every type name that the file gives it."""

    types: tuple[str, ...]
    points: Points

    def has_type(self, names: Sequence[str]) -> bool:
        """Ignores case. `MainZone` includes SegmOnto's `MainZone:column` and `MainZone#2`."""
        prefixes = tuple(f"{name.strip().casefold()}{end}" for name in names for end in ":#")
        return any(f"{own.casefold()}:".startswith(prefixes) for own in self.types)


@dataclass(frozen=True)
class LayoutPage:
    """The zones of one page.

    Attributes:
        size: (width, height) in the unit of the zones' points; None if the file states none.
        number: 1-based, as stated. It counts only if the image file has several pages.
    """

    zones: Sequence[Zone]
    size: tuple[float, float] | None
    number: int | None


@dataclass(frozen=True)
class Layout:
    """A parsed layout file.

    Attributes:
        image_name: without its directory, so that it cannot lead elsewhere; empty if not stated.
        root: the lxml element.
    """

    image_name: str
    pages: Sequence[LayoutPage]
    root: Any


def is_layout(content: bytes) -> bool:
    """Whether the first bytes of a file, in UTF-8 or UTF-16, open a PAGE or ALTO document."""
    return bool(_ROOT_ELEMENT.match(content[:LAYOUT_HEAD_BYTES].replace(b"\0", b"")))


def parse_layout(content: bytes, name: str) -> Layout:
    from lxml import etree

    if len(content) > MAX_LAYOUT_BYTES:
        raise FileError("layout.too_large", name=name, max_mib=MAX_LAYOUT_BYTES // 2**20)
    parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True)
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise FileError("layout.invalid_xml", name=name, line=error.lineno) from error
    if root.getroottree().docinfo.doctype:
        raise FileError("layout.has_doctype", name=name)
    pages = list(root.iter("{*}Page"))
    if not pages:
        raise FileError("layout.no_page", name=name)
    if etree.QName(root).localname == "alto":
        location = root.findtext(".//{*}sourceImageInformation/{*}fileName")
        parsed = _parse_alto_pages(root, pages, name)
    else:
        location = pages[0].get("imageFilename")
        parsed = (_parse_page_xml_page(page, name) for page in pages)
    return Layout(re.split(r"[/\\]|^[A-Za-z]:", (location or "").strip())[-1], list(parsed), root)


def _parse_alto_pages(root: Any, pages: Sequence[Any], name: str) -> Iterator[LayoutPage]:
    labels = {tag.get("ID"): tag.get("LABEL", "") for tag in root.iterfind("{*}Tags/*")}
    is_in_pixels = (root.findtext(".//{*}MeasurementUnit") or "pixel").strip() == "pixel"
    for page in pages:
        zones = []
        for block in page.iter("{*}TextBlock"):
            types = [labels.get(tag) for tag in block.get("TAGREFS", "").split()]
            types += [each.get("TYPE") for each in (block, *block.iterancestors("{*}*"))]
            # eScriptorium puts the lines that are outside every zone in a block without a shape.
            parts = [block] if _parse_alto_shape(block, name) else block.iter("{*}TextLine")
            zones += _build_zones(types, [_parse_alto_shape(part, name) for part in parts])
        size = _parse_size(page, "WIDTH", "HEIGHT", name)
        if size is None and not is_in_pixels:
            raise FileError("layout.unknown_size", name=name)
        yield LayoutPage(zones, size, _parse_page_number(page.get("PHYSICAL_IMG_NR", "")))


def _parse_alto_shape(element: Any, name: str) -> Points:
    if (polygon := element.find("{*}Shape/{*}Polygon")) is not None:
        return _parse_points(polygon.get("POINTS", ""), polygon, name)
    text = " ".join(element.get(key) or "0" for key in ("HPOS", "VPOS", "WIDTH", "HEIGHT"))
    (x, y), (width, height), *_ = _parse_points(text, element, name) or [(0, 0)] * 2
    corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
    return corners if width and height else []


def _parse_page_xml_page(page: Any, name: str) -> LayoutPage:
    zones = []
    for region in page.iter("{*}TextRegion"):
        types = [_get_custom_value(region, "structure", "type"), region.get("type")]
        is_dummy = region.get("id", "").startswith("eSc_dummyblock")
        has_shape = _parse_page_xml_shape(region, name) and not is_dummy
        parts = [region] if has_shape else region.iterfind("{*}TextLine")
        zones += _build_zones(types, [_parse_page_xml_shape(part, name) for part in parts])
    number = _parse_page_number(_get_custom_value(page, "page", "number"))
    return LayoutPage(zones, _parse_size(page, "imageWidth", "imageHeight", name), number)


def _parse_page_xml_shape(element: Any, name: str) -> Points:
    if (coords := element.find("{*}Coords")) is None:
        return []
    # The 2010 schema has `Point` elements in place of the attribute.
    points = (f"{point.get('x')},{point.get('y')}" for point in coords.iterfind("{*}Point"))
    return _parse_points(coords.get("points") or " ".join(points), coords, name)


def _get_custom_value(element: Any, group: str, key: str) -> str:
    """From an attribute such as `custom="readingOrder {index:0;} structure {type:heading;}"`."""
    for entry in element.get("custom", "").split("}"):
        entry_group, _, properties = entry.partition("{")
        for own_key, _, value in (each.partition(":") for each in properties.split(";")):
            if (entry_group.strip(), own_key.strip()) == (group, key):
                return value.strip().replace(r"\u0020", " ")
    return ""


def _build_zones(types: Sequence[str | None], shapes: Sequence[Points]) -> list[Zone]:
    return [Zone(tuple(filter(None, types)), points) for points in shapes if len(points) >= 3]


def _parse_points(text: str, element: Any, name: str) -> Points:
    try:
        values = [float(value) for value in re.findall(r"[^\s,()]+", text)]
        if all(abs(value) <= _MAX_COORDINATE for value in values):
            return list(zip(values[::2], values[1::2], strict=True))
    except ValueError:
        pass
    raise FileError("layout.invalid_coordinates", name=name, line=element.sourceline)


def _parse_size(page: Any, width: str, height: str, name: str) -> tuple[float, float] | None:
    size = _parse_points(f"{page.get(width) or 0} {page.get(height) or 0}", page, name)
    return size[0] if size and min(size[0]) >= 1 else None


def _parse_page_number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\d{1,9}", text) else None
