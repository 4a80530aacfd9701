"""Uploaded files as sources. They stay in memory, and a request can never name a path."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from samehand.errors import UsageError
from samehand.io.pages import pair_layouts
from samehand.io.source import Region, Source, get_source_name, parse_pages, parse_region

SELECTION = (
    "The part of a file to use, as JSON with any of these: "
    '`{"pages": "1,3-4", "text": "what it says", "zones": ["MainZone"], '
    '"regions": [{"left": 0, "top": 90, "right": 800, "bottom": 400, "page": 1}]}`.'
)


class Selection(BaseModel):
    model_config = ConfigDict(extra="forbid")

    pages: str = ""
    regions: list[Region] = Field([], max_length=1000)
    text: str | None = None
    zones: list[str] = []


def read_upload(upload: UploadFile, selection: str = "{}") -> Source:
    name = upload.filename or "upload"
    try:
        parsed = Selection.model_validate_json(selection)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "selection"
        raise UsageError(
            "request.malformed_selection", name=name, field=field, detail=first["msg"]
        ) from error
    content = upload.file.read()
    upload.file.close()
    return Source(
        content,
        pages=parse_pages(parsed.pages) if parsed.pages else (),
        regions=tuple(parse_region(str(region)) for region in parsed.regions),
        text=parsed.text or None,
        name=name,
        zones=tuple(parsed.zones),
    )


def read_uploads(uploads: Sequence[UploadFile], selections: Sequence[str] = ()) -> list[Source]:
    """`selections` has one entry for each upload, or is empty. Names may repeat.

    A layout file and the image that it names become one source.
    """
    if len(selections) not in (0, len(uploads)):
        raise UsageError(
            "request.selection_count", selection_count=len(selections), file_count=len(uploads)
        )
    return pair_layouts(
        list(map(read_upload, uploads, selections or ["{}"] * len(uploads), strict=False))
    )


def read_sample_uploads(
    uploads: Sequence[UploadFile], selections: Sequence[str] = ()
) -> list[Source]:
    """As `read_uploads`, but a second `a.png` becomes `a_2.png`."""
    sources_by_name: dict[str, Source] = {}
    for source in read_uploads(uploads, selections):
        stem, suffix = posixpath.splitext(get_source_name(source))
        names = chain(
            [get_source_name(source)], (f"{stem}_{number}{suffix}" for number in count(2))
        )
        name = next(name for name in names if name not in sources_by_name)
        sources_by_name[name] = replace(source, name=name)
    return list(sources_by_name.values())
