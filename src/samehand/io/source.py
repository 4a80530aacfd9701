"""The input of one sample, with its page and region selection."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import pairwise
from numbers import Integral
from os import PathLike, fspath
from typing import TYPE_CHECKING

from samehand.errors import UsageError
from samehand.io.limits import MAX_PAGES

if TYPE_CHECKING:
    import numpy as np
    from PIL import Image


type ImageInput = str | PathLike[str] | bytes | Image.Image | np.ndarray | tuple[Source, ...]


@dataclass(frozen=True)
class Region:
    """A rectangle or polygon in pixels of the displayed page.

    Attributes:
        page: with `None` it applies to every page.
        polygon: its (x, y) vertices, of which the rectangle is then the bounding box.
    """

    left: int
    top: int
    right: int
    bottom: int
    page: int | None = None
    polygon: tuple[tuple[int, int], ...] = field(default=(), repr=False)

    @classmethod
    def from_polygon(cls, vertices: Sequence[tuple[int, int]], page: int | None = None) -> Region:
        """A polygon that only traces its bounding box becomes that rectangle."""
        xs, ys = zip(*vertices, strict=True)
        box = cls(min(xs), min(ys), max(xs), max(ys), page)
        is_box = set(vertices) == set(box.vertices)
        return box if is_box else replace(box, polygon=tuple(vertices))

    @property
    def vertices(self) -> tuple[tuple[int, int], ...]:
        left, top, right, bottom = self.left, self.top, self.right, self.bottom
        return self.polygon or ((left, top), (right, top), (right, bottom), (left, bottom))

    def is_on_page(self, page_number: int) -> bool:
        return self.page in (None, page_number)

    def clip(self, box: Region) -> Region | None:
        """The part within the rectangle of `box`, by Sutherland-Hodgman; None if it is empty."""
        if None not in (self.page, box.page) and self.page != box.page:
            return None
        vertices = list(self.vertices)
        edges = (0, box.left, 1), (1, box.top, 1), (0, box.right, -1), (1, box.bottom, -1)
        for axis, limit, sign in edges:
            polygon, vertices = vertices, []
            for start, end in pairwise([*polygon, *polygon[:1]]):
                start_depth, end_depth = sign * (start[axis] - limit), sign * (end[axis] - limit)
                if start_depth >= 0:
                    vertices.append(start)
                if start_depth * end_depth < 0:
                    fraction = start_depth / (start_depth - end_depth)
                    x, y = (round(a + fraction * (b - a)) for a, b in zip(start, end, strict=True))
                    vertices.append((x, y))
        if not vertices:
            return None
        region = Region.from_polygon(vertices, self.page or box.page)
        return region if region.left < region.right and region.top < region.bottom else None

    def __str__(self) -> str:
        """The syntax of `parse_region`."""
        shape = " ".join(f"{x},{y}" for x, y in self.polygon)
        shape = shape or f"{self.left},{self.top},{self.right},{self.bottom}"
        return shape if self.page is None else f"{self.page}:{shape}"


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """One sample: a file, a directory, a file's bytes, a Pillow image or an array.

    Attributes:
        picture: the input. In a tuple of sources, a member's `pages`, `regions`, `text` and
            `zones` take precedence over those of the tuple.
        pages: counted from 1; empty selects all.
        text: the transcription, for the text-dependent methods.
        name: identifies the sample in messages where there is no path.
        zones: the zone types to use of a PAGE XML or ALTO file; empty selects every text zone.
    """

    picture: ImageInput
    pages: tuple[int, ...] = ()
    regions: tuple[Region, ...] = ()
    text: str | None = None
    name: str | None = None
    zones: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for values, item_type, example in (
            (self.pages, Integral, "pages=(1, 3)"),
            (self.regions, Region, "regions=(Region(0, 0, 900, 600),)"),
            (self.zones, str, 'zones=("MainZone",)'),
        ):
            is_sequence = isinstance(values, Sequence) and not isinstance(values, str)
            if not is_sequence or not all(isinstance(item, item_type) for item in values):
                raise UsageError(
                    "selection.invalid_source_field", value=repr(values), example=example
                )

    def __repr__(self) -> str:
        """Without a file's bytes or an array's values."""
        is_named = isinstance(self.picture, str | PathLike | tuple)
        picture = repr(self.picture) if is_named else f"<{type(self.picture).__name__}>"
        values = ((each.name, getattr(self, each.name)) for each in fields(self)[1:])
        return f"Source({', '.join([picture, *(f'{k}={v!r}' for k, v in values if v)])})"


def coerce_source(sample: Source | ImageInput) -> Source:
    return sample if isinstance(sample, Source) else Source(sample)


def get_source_name(source: Source) -> str:
    """The name of `source` in messages and results."""
    if source.name:
        return source.name
    if isinstance(source.picture, tuple):
        return ", ".join(get_source_name(coerce_source(member)) for member in source.picture)
    return fspath(source.picture) if isinstance(source.picture, str | PathLike) else "image"


def map_members(source: Source, function: Callable[[Source], Source]) -> Source:
    """Apply `function` to `source` and, if it is a tuple, to each member at any depth."""
    if isinstance(source.picture, tuple):
        members = tuple(map_members(coerce_source(member), function) for member in source.picture)
        source = replace(source, picture=members)
    return function(source)


def get_page_regions(file: Source, page_number: int) -> tuple[Region, ...]:
    """The regions of a single file that apply to one page."""
    return tuple(region for region in file.regions if region.is_on_page(page_number))


def get_active_regions(file: Source) -> tuple[Region, ...]:
    """The regions of a single file that are on a selected page."""
    if not file.pages:
        return file.regions
    return tuple(region for region in file.regions if region.page in (None, *file.pages))


def check_regions(file: Source) -> None:
    """Raise `UsageError` if the pages and regions of a single file together select nothing."""
    if file.regions and not get_active_regions(file):
        raise UsageError("selection.no_active_region", name=get_source_name(file))


def parse_pages(text: str) -> tuple[int, ...]:
    """Page numbers from a list such as `1,3-5`, in order and each once. `1.0` is page 1."""
    number = r"\s*(\d{1,9})(?:\.0+)?\s*"
    numbers: set[int] = set()
    for part in re.split("[,;]", text):
        match = re.fullmatch(f"{number}(?:[-–]{number})?", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last <= MAX_PAGES:
            raise UsageError("selection.invalid_pages", text=text, max_pages=MAX_PAGES)
        numbers.update(range(first, last + 1))
    return tuple(sorted(numbers))


def parse_region(text: str) -> Region:
    """A region from `LEFT,TOP,RIGHT,BOTTOM` or `X,Y X,Y X,Y...`, optionally after `PAGE:`."""
    edges = "[,;]".join([r"\s*(\d{1,9})\s*"] * 4)
    polygon = r"((?:\s*+\d{1,9}+,\d{1,9}+(?!\S)){3,})\s*"
    match = re.fullmatch(rf"(?:\s*([1-9]\d{{0,8}})\s*:)?(?:{edges}|{polygon})", text)
    if not match:
        raise UsageError("selection.invalid_region", text=text)
    page = int(match[1]) if match[1] else None
    if match[6]:
        vertices = [(int(x), int(y)) for x, y in (point.split(",") for point in match[6].split())]
        region = Region.from_polygon(vertices, page)
    else:
        left, top, right, bottom = map(int, match.groups()[1:5])
        region = Region(left, top, right, bottom, page)
    if region.right <= region.left or region.bottom <= region.top:
        raise UsageError("selection.empty_region", text=text)
    return region


def format_regions(regions: Sequence[Region]) -> str:
    """The syntax of `parse_regions`."""
    return "+".join(map(str, regions))


def clip_regions(regions: Sequence[Region], boxes: Sequence[Region]) -> tuple[Region, ...]:
    """The parts of `regions` within `boxes`. An empty sequence stands for the whole page."""
    if not regions or not boxes:
        return (*regions, *boxes)
    return tuple(filter(None, (region.clip(box) for box in boxes for region in regions)))
