"""Tables as spreadsheets save them: manifests and lists of cases."""

import csv
import io
import logging
import os
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError
from samehand.io.directories import build_read_error
from samehand.io.table_columns import find_near_miss

logger = logging.getLogger(__name__)

MAX_TABLE_BYTES = 64 * 2**20
DELIMITERS = ",;\t|"
MAX_HEADER_ROW = 20
"""The header must be among this many first rows."""


@dataclass(frozen=True)
class TableRow:
    """One row, with its cells trimmed.

    Attributes:
        cells: of every requested column; empty if it is absent.
        other_cells: the non-empty cells of the other named columns, by the header as written.
    """

    line: int
    cells: dict[str, str]
    other_cells: dict[str, str] = field(default_factory=dict)


def read_table(
    path: str | os.PathLike[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    aliases: Mapping[str, str] | None = None,
    unsupported: Mapping[str, Diagnostic] | None = None,
) -> list[TableRow]:
    """The rows under the header that names the required columns, in any order or letter case.

    Title rows, empty rows and repeats of the header are skipped. A required cell may not be
    empty. A value under a near miss of a known column is an error.

    Args:
        aliases: the optional column for each alternative header name.
        unsupported: the remedy for each column that users may expect but this table cannot honour.
    """
    text = _read_text(Path(path))
    delimiter, header_line, titles = _find_header(text, required, path)
    raw_header = _normalize_header(titles)
    header = [(aliases or {}).get(name, name) for name in raw_header]
    columns = (*required, *optional)
    for name in columns:
        if header.count(name) > 1:
            raise FileError("table.duplicate_column", path=path, column=name)
    column_errors = _find_column_errors(header, columns, unsupported or {})
    logger.debug("Reading %s: delimiter %r, header on line %d", path, delimiter, header_line)
    rows = []
    for line, cells in _iterate_records(text, delimiter, path, strict=True):
        if line <= header_line or not any(cells) or _normalize_header(cells) == raw_header:
            continue
        if any(cells[len(header) :]):
            raise FileError("table.too_many_cells", path=path, line=line, delimiter=delimiter)
        for name, cell in zip(header, cells, strict=False):
            if cell and name in column_errors:
                raise FileError(
                    "table.ignored_value",
                    path=path,
                    line=line,
                    column=name,
                    remedy=column_errors[name],
                )
        cells_by_column = dict(zip(header, cells, strict=False))
        for name in required:
            if not cells_by_column.get(name):
                raise FileError("table.empty_cell", path=path, line=line, column=name)
        row = TableRow(line, {name: cells_by_column.get(name, "") for name in columns})
        for name, title, cell in zip(header, titles, cells, strict=False):
            if title and cell and name not in columns:
                previous = row.other_cells.get(title)
                row.other_cells[title] = f"{previous}; {cell}" if previous else cell
        rows.append(row)
    if not rows:
        raise FileError("table.no_rows", path=path)
    return rows


def _find_column_errors(
    header: Sequence[str], supported: Sequence[str], unsupported: Mapping[str, Diagnostic]
) -> dict[str, Diagnostic]:
    """The remedy for each header name that must not be ignored."""
    errors = {}
    for name in set(header) - set(supported):
        column = (
            name
            if name in unsupported
            else find_near_miss(name, [*supported, *unsupported], header)
        )
        if column is None:
            continue
        if column in unsupported:
            errors[name] = unsupported[column]
        elif column in header:
            errors[name] = Diagnostic("table.merge_columns", column=column)
        else:
            errors[name] = Diagnostic("table.rename_column", column=column)
    return errors


def resolve_cell_path(table: str | os.PathLike[str], cell: str) -> Path:
    """Resolve `cell` relative to `table`, with either path separator and in NFC or NFD."""
    directory, posix_path = Path(table).parent, cell.replace("\\", "/")
    spellings = [
        posix_path,
        cell,
        *(unicodedata.normalize(form, posix_path) for form in ("NFC", "NFD")),
    ]
    existing = (
        directory / spelling for spelling in spellings if os.path.lexists(directory / spelling)
    )
    return next(existing, directory / posix_path)


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_TABLE_BYTES + 1)
    except OSError as error:
        raise build_read_error(str(path), error) from error
    if len(data) > MAX_TABLE_BYTES:
        raise FileError("table.too_large", path=path, max_mib=MAX_TABLE_BYTES // 2**20)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FileError("table.not_utf8", path=path) from error
    if "\0" in text:
        raise FileError("table.not_utf8", path=path)
    return text


def _find_header(text: str, required: Sequence[str], path: object) -> tuple[str, int, list[str]]:
    missing = list(required)
    for delimiter in DELIMITERS:
        for line, cells in islice(
            _iterate_records(text, delimiter, path, strict=False), MAX_HEADER_ROW
        ):
            names = _normalize_header(cells)
            missing = min(missing, [name for name in required if name not in names], key=len)
            if not missing:
                return delimiter, line, cells
    raise FileError(
        "table.missing_column",
        path=path,
        missing=" or ".join(missing),
        example_header=",".join(required),
    )


def _normalize_header(cells: list[str]) -> list[str]:
    return ["_".join(cell.casefold().replace("-", " ").split()) for cell in cells]


def _iterate_records(
    text: str, delimiter: str, path: object, *, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip().strip("\ufeff\u200b") for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise FileError("table.invalid_csv", path=path, line=line, csv_error=error) from error
