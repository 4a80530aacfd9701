"""`pair_scripts`: assign exam scripts and known writing to students."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import PurePosixPath

from samehand.case_lists.names import get_natural_sort_key, infer_student_names, match_names
from samehand.case_lists.scans import ScanInput, get_scan_path, list_scans
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError, UsageError
from samehand.io.output import PathName
from samehand.io.pages import count_pages
from samehand.io.selection import apply_selection, apply_selections
from samehand.io.source import Source
from samehand.io.table import TableRow, read_table

_OPTIONAL_COLUMNS = ("script", "pages", "region", "known", "known_pages", "known_region")
_COLUMN_ALIASES = {
    **dict.fromkeys(("questioned", "scripts"), "script"),
    **dict.fromkeys(("page", "script_pages", "questioned_pages"), "pages"),
    "known_page": "known_pages",
}

type ScansByName = dict[str, list[Source]]


@dataclass(frozen=True, eq=False)
class Student:
    """One student's files. `script` or `known` is empty where the pairing found none."""

    name: str
    script: Sequence[Source] = ()
    known: Sequence[Source] = ()


def pair_scripts(
    scripts: ScanInput,
    known: ScanInput,
    *,
    table: PathName | None = None,
    pages_per_script: int | None = None,
    pages_per_known: int | None = None,
) -> list[Student]:
    """Pair each script with its student's known writing, by file or directory name.

    A file that is paired with nothing becomes a student of its own, so that none is dropped.

    Args:
        scripts, known: files, directories or zip archives.
        table: has a column `student`, and optionally `script`, `pages`, `known` and `known_pages`.
        pages_per_script, pages_per_known: split that side's files into runs of this many pages,
            and assign these in order: of the table's rows, or else of the other side's names.
    """
    script_scans, known_scans = list_scans(scripts), list_scans(known)
    script_groups = _group_scans(script_scans, pages_per_script)
    known_groups = _group_scans(known_scans, pages_per_known)
    if table is not None:
        rows = _read_student_rows(table)
        names = list(dict.fromkeys(row.cells["student"] for row in rows))
        listed = _select_listed_scans(rows, table, script_scans, "script", "")
        script_groups = _assign_rows(names, listed, script_groups, bool(pages_per_script))
        listed = _select_listed_scans(rows, table, known_scans, "known", "known_")
        known_groups = _assign_rows(names, listed, known_groups, bool(pages_per_known))
    elif pages_per_script:
        script_groups = _assign_names(list(known_groups), script_groups, is_in_order=True)
    else:
        known_groups = _assign_names(list(script_groups), known_groups, bool(pages_per_known))
    return [
        Student(name, script_groups.get(name, []), known_groups.get(name, []))
        for name in script_groups | known_groups
    ]


def _group_scans(scans: Sequence[Source], page_count: int | None) -> ScansByName:
    """By inferred name; or with `page_count`, runs of pages under the names "1", "2" and so on."""
    scans = sorted(scans, key=lambda scan: get_natural_sort_key(str(get_scan_path(scan))))
    groups: ScansByName = defaultdict(list)
    if page_count is None:
        names = infer_student_names([get_scan_path(scan) for scan in scans])
        for name, scan in zip(names, scans, strict=True):
            groups[name].append(scan)
        return {name: groups[name] for name in sorted(groups, key=get_natural_sort_key)}
    if page_count < 1:
        raise UsageError("classes.check.invalid_page_count", page_count=page_count)
    pages = [
        (scan, number) for scan in scans for number in scan.pages or range(1, count_pages(scan) + 1)
    ]
    if len(pages) % page_count:
        raise UsageError("classes.check.uneven_split", total=len(pages), page_count=page_count)
    for run_number, run in enumerate(batched(pages, page_count, strict=True), 1):
        for scan in dict.fromkeys(scan for scan, _ in run):
            numbers = tuple(number for other, number in run if other is scan)
            groups[str(run_number)].append(replace(scan, pages=numbers))
    return dict(groups)


def _assign_names(names: Sequence[str], groups: ScansByName, is_in_order: bool) -> ScansByName:
    """`groups`, with the keys that match one of `names` replaced by it."""
    if not is_in_order:
        matches = match_names(list(groups), names)
        return {matches.get(name, name): scans for name, scans in groups.items()}
    if not names or not groups:
        return groups
    # One absent student would shift every later script to the wrong person.
    if len(names) != len(groups):
        raise UsageError(
            "classes.check.count_mismatch", run_count=len(groups), student_count=len(names)
        )
    return dict(zip(names, groups.values(), strict=True))


def _read_student_rows(table: PathName) -> list[TableRow]:
    """The rows of a class list, or of a table for `verify_cases`."""
    try:
        return read_table(table, ("student",), _OPTIONAL_COLUMNS, aliases=_COLUMN_ALIASES)
    except FileError as error:
        if error.code != "table.missing_column":
            raise
        try:
            rows = read_table(table, ("case_number",), _OPTIONAL_COLUMNS, aliases=_COLUMN_ALIASES)
        except FileError as other_error:
            raise error if other_error.code == error.code else other_error from None
    return [replace(row, cells={**row.cells, "student": row.cells["case_number"]}) for row in rows]


def _select_listed_scans(
    rows: Sequence[TableRow], table: PathName, scans: Sequence[Source], column: str, prefix: str
) -> ScansByName:
    """By student, the selections in `column` and its `pages` and `region` columns."""
    index = _index_path_fragments(scans)
    listed: ScansByName = defaultdict(list)
    for row in rows:
        cell, pages, regions = (
            row.cells[name] for name in (column, f"{prefix}pages", f"{prefix}region")
        )
        if not (cell or pages or regions):
            continue
        try:
            if not cell and len(scans) != 1:
                raise UsageError("classes.check.pages_without_file", column=column)
            files = _find_scans(cell, index) if cell else scans
            listed[row.cells["student"]] += (
                apply_selections(files, pages.split("|"), regions.split("|"))
                if prefix
                else [apply_selection(file, pages, regions) for file in files]
            )
        except UsageError as error:
            context = f"{PurePosixPath(table).name}, line {row.line}"
            raise UsageError(error.diagnostic.with_context(context)) from error
    return dict(listed)


def _split_path(path: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", path).casefold().replace("\\", "/")).parts


def _index_path_fragments(scans: Sequence[Source]) -> dict[tuple[str, ...], ScansByName]:
    """By each run of path components: the scans under each distinct path that ends with it."""
    index: dict[tuple[str, ...], ScansByName] = defaultdict(lambda: defaultdict(list))
    for scan in scans:
        parts = _split_path(str(get_scan_path(scan)))
        for stop in range(1, len(parts) + 1):
            for start in range(stop):
                index[parts[start:stop]]["/".join(parts[:stop])].append(scan)
    return dict(index)


def _find_scans(cell: str, index: dict[tuple[str, ...], ScansByName]) -> list[Source]:
    """The files or directories in `cell`, each by the longest ending of its path that exists."""
    scans = []
    for path in [cell] if _split_path(cell) in index else re.split(r"\s*[|;\n]\s*", cell):
        if not (parts := _split_path(path)):
            continue
        endings = (index[parts[start:]] for start in range(len(parts)) if parts[start:] in index)
        candidates = next(endings, {})
        # An ending must not contradict the cell: `bo/1.png` does not name `ann/1.png`.
        matches = [
            files
            for full_path, files in candidates.items()
            if all(a == b for a, b in zip(_split_path(full_path)[::-1], parts[::-1], strict=False))
        ]
        if len(matches) != 1:
            raise UsageError(
                Diagnostic("classes.check.ambiguous_file", path=path)
                if matches
                else Diagnostic("classes.check.unknown_file", path=path)
            )
        scans += matches[0]
    return scans


def _assign_rows(
    names: Sequence[str], listed: ScansByName, groups: ScansByName, is_in_order: bool
) -> ScansByName:
    """Each of `names` with its `listed` scans, or else its group; then the remaining groups."""
    used = {get_scan_path(scan) for scans in listed.values() for scan in scans}
    remaining = {
        name: unused
        for name, scans in groups.items()
        if (unused := [scan for scan in scans if get_scan_path(scan) not in used])
    }
    assigned = _assign_names([name for name in names if name not in listed], remaining, is_in_order)
    unlisted = {
        f"{name} (not in the table)" if name in listed else name: scans
        for name, scans in assigned.items()
    }
    return {name: [] for name in names} | unlisted | listed
