"""Filling a case file from sources."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import cv2

from samehand.cases.case_file import CaseFile, validate_record
from samehand.cases.records import Side
from samehand.io.pages import count_pages, expand_source, read_pages
from samehand.io.source import Source, get_page_regions, get_source_name


def add_sides(
    case_file: CaseFile, role: str, sources_by_name: Mapping[str, Sequence[Source]]
) -> None:
    """Add a questioned item or a subject for each name, with a copy of each of its files."""
    for name, sources in sources_by_name.items():
        side = validate_record(Side, {"role": role, "name": _replace_surrogates(name)})
        case_file.add_records(side)
        for source in sources:
            for file in expand_source(source):
                add_source(case_file, side.id, file)


def add_source(case_file: CaseFile, side_id: str, file: Source) -> None:
    """Add one file with its selection. An image in memory is stored as PNG."""
    count_pages(file)  # Raises the error of an unreadable path or of an invalid selection.
    if isinstance(file.picture, bytes):
        content = file.picture
    elif isinstance(file.picture, str | Path):
        content = Path(file.picture).read_bytes()
    else:
        pixels = next(read_pages(file)).pixels
        content = cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[
            1
        ].tobytes()
    page_numbers = file.pages or range(1, count_pages(file) + 1)
    case_file.add_exhibit(
        side_id,
        _replace_surrogates(get_source_name(file)),
        content,
        pages=list(file.pages),
        regions=[
            {**asdict(region), "page": number}
            for number in page_numbers
            for region in get_page_regions(file, number)
        ],
        text=file.text or "",
    )


def _replace_surrogates(text: str) -> str:
    return text.encode(errors="replace").decode()
