"""Write the segments of `hands` as zones of PAGE XML or ALTO files."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from lxml import etree
from lxml.builder import ElementMaker

from samehand import __version__
from samehand.errors import FileError, UsageError
from samehand.io.layout_pairing import find_image, is_layout_source, read_layout
from samehand.io.output import PathName, create_directory, write_file
from samehand.io.pages import list_source_files
from samehand.io.source import Region, Source, get_source_name

NAMESPACES = {
    "page": "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15",
    "alto": "http://www.loc.gov/standards/alto/ns-v4#",
}
_ROOT_NAMES = {"page": "PcGts", "alto": "alto"}
_ID_PREFIX = "samehand_"

type HandZones = Sequence[tuple[int, Region]]
"""The hand and the box of each segment of one page."""
type PageZones = tuple[str, int, tuple[int, int], HandZones]
"""The file's name, the page number, the page's (width, height), and its segments."""


def write_layout_files(
    pages: Sequence[PageZones], sources: Sequence[Source], directory: PathName, layout_format: str
) -> list[Path]:
    """One file for each page. A layout in `sources` of the same format keeps all its content."""
    if layout_format not in NAMESPACES:
        raise UsageError("layout.invalid_format", value=layout_format)
    originals = _find_original_layouts(sources, _ROOT_NAMES[layout_format])
    multipage_names = {name for name, number, *_ in pages if number > 1}
    documents: dict[Path, bytes] = {}
    for name, number, size, zones in pages:
        image = PurePosixPath(name.replace("\\", "/"))
        root = None if name in multipage_names else originals.get(name)
        if root is None:
            root = _build_empty_document(layout_format, image.name, number, size)
        _replace_hand_zones(root, zones, size)
        stem = image.stem + (f"-{number}" if name in multipage_names else "")
        paths = (Path(directory, f"{stem}{f'_{n}' * (n > 1)}.xml") for n in count(1))
        path = next(path for path in paths if path not in documents)
        if os.path.lexists(path):
            raise FileError("layout.output_exists", path=path)
        documents[path] = etree.tostring(root, encoding="UTF-8", xml_declaration=True)
    create_directory(directory)
    for path, content in documents.items():
        write_file(path, content)
    return list(documents)


def _find_original_layouts(sources: Sequence[Source], root_name: str) -> dict[str, Any]:
    """The root of each single-page layout in this format, by the name of its image."""
    files: list[Source] = []
    for source in sources:
        with suppress(FileError):
            files += list_source_files(source)
    roots: dict[str, Any] = {}
    for source in filter(is_layout_source, files):
        with suppress(FileError):  # The result's `problems` has it.
            layout = read_layout(source)
            if len(layout.pages) == 1 and etree.QName(layout.root).localname == root_name:
                roots.setdefault(get_source_name(find_image(source, layout, files)), layout.root)
    return roots


def _build_empty_document(
    layout_format: str, image_name: str, number: int, size: tuple[int, int]
) -> Any:
    namespace = NAMESPACES[layout_format]
    make = ElementMaker(namespace=namespace, nsmap={None: namespace})
    width, height = map(str, size)
    if not image_name.isprintable():  # XML cannot hold control characters or undecodable bytes.
        image_name = quote(os.fsencode(image_name))
    if layout_format == "alto":
        image = make.sourceImageInformation(make.fileName(image_name))
        page = make.Page(ID="page", PHYSICAL_IMG_NR=str(number), WIDTH=width, HEIGHT=height)
        return make.alto(make.Description(make.MeasurementUnit("pixel"), image), make.Layout(page))
    now = datetime.now(UTC).isoformat(timespec="seconds")
    creator = make.Creator(f"samehand {__version__}")
    page = make.Page(imageFilename=image_name, imageWidth=width, imageHeight=height)
    page.set("custom", f"page {{number:{number};}}")
    return make.PcGts(make.Metadata(creator, make.Created(now), make.LastChange(now)), page)


def _replace_hand_zones(root: Any, zones: HandZones, size: tuple[int, int]) -> None:
    for element in root.xpath("//*[starts-with(@id, $id) or starts-with(@ID, $id)]", id=_ID_PREFIX):
        element.getparent().remove(element)
    make, page = ElementMaker(namespace=etree.QName(root).namespace), root.find(".//{*}Page")
    # The layout may have its own unit, or describe a resized copy of the image.
    scale = (float(page.get("WIDTH") or page.get("imageWidth") or 0) or size[0]) / size[0]
    for index, (hand, box) in enumerate(zones, 1):
        zone_id, label = f"{_ID_PREFIX}segment_{index}", f"Hand{hand}"
        vertices = [(round(x * scale), round(y * scale)) for x, y in box.vertices]
        if etree.QName(root).localname == "PcGts":
            coords = make.Coords(points=" ".join(f"{x},{y}" for x, y in vertices))
            page.append(make.TextRegion(coords, id=zone_id, custom=f"structure {{type:{label};}}"))
            continue
        tags, tag_id = (
            _get_or_insert(root, make.Tags(), ["ReadingOrder", "Layout"]),
            _ID_PREFIX + label,
        )
        if tag_id not in (tag.get("ID") for tag in tags):
            tags.append(make.OtherTag(ID=tag_id, LABEL=label, DESCRIPTION=f"block type {label}"))
        (left, top), _, (right, bottom), _ = vertices
        edges = {"HPOS": left, "VPOS": top, "WIDTH": right - left, "HEIGHT": bottom - top}
        shape = make.Shape(make.Polygon(POINTS=" ".join(f"{x} {y}" for x, y in vertices)))
        attributes = {key: str(value) for key, value in edges.items()}
        block = make.TextBlock(shape, attributes, ID=zone_id, TAGREFS=tag_id)
        _get_or_insert(page, make.PrintSpace(), []).append(block)


def _get_or_insert(parent: Any, child: Any, successors: Iterable[str]) -> Any:
    """The child with the tag of `child`, which is otherwise inserted before any of `successors`."""
    if (existing := parent.find(child.tag)) is not None:
        return existing
    names = [re.sub(r"^\{.*\}", "", str(each.tag)) for each in parent]
    indices = (index for index, name in enumerate(names) if name in successors)
    parent.insert(next(indices, len(parent)), child)
    return child
