"""Tables of a collection's pages and groups, with their labels and metadata."""

import csv
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from samehand.collection.database import Collection, open_collection, read_transaction
from samehand.collection.pages import StoredPage, load_all_pages
from samehand.errors import FileError
from samehand.io.output import Headers, PathName, escape_csv_cell

type Table = tuple[list[str], list[tuple[object, ...]]]

COLUMNS = ("path", "group", "page", "region", "writer", "group_name", "refusal")
NUMBERED_GROUPS = """SELECT id, row_number() OVER (ORDER BY count(*) DESC, id) AS number, name,
    count(*), max(is_decided) FROM groups JOIN memberships ON id = group_id GROUP BY id"""
"""The saved groups, numbered from the largest."""
_MAX_HEADER_CHARACTERS = 2**16


def build_table(
    pages: Sequence[StoredPage], groups: Mapping[int, tuple[int, str | None]] | None = None
) -> Table:
    """`path`, then those of `COLUMNS` and of the metadata columns in which some page has a value.

    Args:
        groups: the number and name of each page's group, by page id.
    """
    has_page_numbers = any(page.page_count > 1 for page in pages)
    records = []
    for page in pages:
        number, name = (groups or {}).get(page.id, (None, None))
        page_number = page.page if has_page_numbers else None
        values = page.path, number, page_number, page.region, page.writer, name, page.refusal
        metadata = {_format_column(column): value for column, value in page.metadata.items()}
        records.append(dict(zip(COLUMNS, values, strict=True)) | metadata)
    used = dict.fromkeys(COLUMNS[: 1 if groups is None else 2])
    used |= {key: None for record in records for key, value in record.items() if value is not None}
    header = [column for column in dict.fromkeys((*COLUMNS, *used)) if column in used]
    return header, [tuple(map(record.get, header)) for record in records]


def _format_column(name: str) -> str:
    """A metadata column's title, which neither hides one of `COLUMNS` nor is a formula."""
    return f"manifest_{name}" if name.casefold() in COLUMNS else str(escape_csv_cell(name))


def export_pages(collection: Collection) -> Table:
    """Every page, including refused ones."""
    with open_collection(collection) as db, read_transaction(db):
        return build_table(load_all_pages(db))


def export_groups(collection: Collection) -> Table:
    """Every page with its saved group. A refused or newer page has none."""
    query = f"""SELECT page, number, name FROM memberships
        JOIN ({NUMBERED_GROUPS}) AS numbered ON numbered.id = group_id"""
    with open_collection(collection) as db, read_transaction(db):
        groups = {page_id: (number, name) for page_id, number, name in db.execute(query)}
        return build_table(load_all_pages(db), groups)


def find_replaceable_headers(path: PathName, collection: Collection) -> Headers:
    """The header rows of earlier group tables of `collection` that the file at `path` may have."""
    header: Iterable[str] = ()
    if os.path.isfile(path):  # noqa: PTH113 (never raises)
        with (
            suppress(OSError, ValueError, csv.Error),
            Path(path).open(encoding="utf-8-sig") as file,
        ):
            header = next(csv.reader([file.readline(_MAX_HEADER_CHARACTERS)]))
    # Without labels in the collection, a `writer` column is the user's own annotation.
    unknown = set(header) - (set(COLUMNS) - {"writer"})
    if unknown and tuple(header)[:2] == COLUMNS[:2]:
        with suppress(FileError), open_collection(collection) as db:
            if db.execute("SELECT 1 FROM pages WHERE writer IS NOT NULL").fetchone():
                unknown.discard("writer")
            keys = db.execute("SELECT DISTINCT key FROM pages, json_each(metadata)")
            unknown -= {_format_column(key) for (key,) in keys}
    is_group_table = not unknown and tuple(header)[:2] == COLUMNS[:2]
    return [tuple(header) if is_group_table else COLUMNS[:2]]
