"""Labelled data: a table of files and their writers, or a directory with one per writer."""

import logging
import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError, UsageError
from samehand.io.directories import list_files
from samehand.io.layout_pairing import find_image, is_layout_source, read_layout
from samehand.io.selection import apply_selection
from samehand.io.source import Region, Source
from samehand.io.table import TableRow, read_table, resolve_cell_path

logger = logging.getLogger(__name__)

TRUE_VALUES = {"1", "1.0", "1,0", "true", "yes", "y"}
FALSE_VALUES = {"", "0", "0.0", "0,0", "false", "no", "n"}
_COLUMNS = ("path", "writer", "document", "text", "forgery", "split")
_SELECTION_COLUMNS = ("pages", "region")
_UNSUPPORTED_COLUMNS = dict.fromkeys(
    (*_SELECTION_COLUMNS, "page"), Diagnostic("table.use_whole_files")
)


@dataclass(frozen=True)
class ManifestEntry:
    """One labelled file.

    Attributes:
        writer: unique within its manifest only; for a forgery, the writer who is imitated. Empty
            only with `read_manifest(..., for_indexing=True)`.
        document: entries with the same writer and document form one sample. Never empty: where
            the manifest names none, each file is a separate document.
        text: the transcription, in NFC; empty if not given.
        split: in lower case; empty if not given.
        pages, regions, metadata: the part of the file, and the other columns; only `for_indexing`.
        zones: the zone types to use if `path` is a layout file.
    """

    path: Path
    writer: str
    document: str
    text: str = ""
    forgery: bool = False
    split: str = ""
    pages: tuple[int, ...] = ()
    regions: tuple[Region, ...] = ()
    metadata: Mapping[str, str] = field(default_factory=dict, hash=False)
    zones: tuple[str, ...] = ()

    @property
    def source(self) -> Source:
        return Source(self.path, self.pages, self.regions, self.text or None, zones=self.zones)


def normalize_label(label: str) -> str:
    """One spelling for a label from a table cell, a directory name or an option."""
    return unicodedata.normalize("NFC", label).strip()


def read_manifest(
    path: str | os.PathLike[str], splits: Sequence[str] = (), *, for_indexing: bool = False
) -> list[ManifestEntry]:
    """The entries of the given splits, or all. Whether their files can be read is not checked.

    Args:
        for_indexing: nothing is fitted or tested, so a writer may be missing or in several splits,
            and a row may choose pages and regions.
    """
    path = Path(path)
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
        entries = _read_table_entries(path, for_indexing)
    elif (path / "manifest.csv").is_file():
        entries = _read_table_entries(path / "manifest.csv", for_indexing)
    else:
        entries = _read_directory_entries(path)
    requested_splits = {split.strip().casefold() for split in splits}
    selected = [
        entry for entry in entries if not requested_splits or entry.split in requested_splits
    ]
    if not selected:
        available = sorted({entry.split for entry in entries} - {""})
        names = " or ".join(splits)
        if not available:
            raise UsageError("table.no_splits", path=path, splits=names)
        raise UsageError("table.unknown_split", path=path, splits=names, available_splits=available)
    logger.debug(
        "Read %s: %d of %d entries in splits %s", path, len(selected), len(entries), splits
    )
    return selected


def _read_table_entries(path: Path, for_indexing: bool) -> list[ManifestEntry]:
    first_by_path: dict[object, tuple[int, ManifestEntry]] = {}
    first_by_writer: dict[str, tuple[int, ManifestEntry]] = {}
    if for_indexing:
        optional = (*_COLUMNS[1:], *_SELECTION_COLUMNS)
        rows = read_table(path, _COLUMNS[:1], optional, aliases={"page": "pages"})
    else:
        rows = read_table(path, _COLUMNS[:2], _COLUMNS[2:], unsupported=_UNSUPPORTED_COLUMNS)
    for row in rows:
        entry = _parse_entry(path, row, row.other_cells if for_indexing else {})
        key = entry.path, entry.pages, entry.regions
        first_line, first_entry = first_by_path.setdefault(key, (row.line, entry))
        if replace(first_entry, metadata=entry.metadata) != entry:
            raise FileError(
                "table.conflicting_labels",
                path=path,
                first_line=first_line,
                line=row.line,
                file=row.cells["path"],
            )
        first_line, first_entry = first_by_writer.setdefault(
            _canonicalize_writer(entry.writer), (row.line, entry)
        )
        if first_entry.writer != entry.writer:
            raise FileError(
                "table.ambiguous_writer",
                path=path,
                first_line=first_line,
                line=row.line,
                first_writer=first_entry.writer,
                writer=entry.writer,
            )
        if first_entry.split != entry.split and not for_indexing:
            raise FileError(
                "table.writer_in_two_splits",
                path=path,
                first_line=first_line,
                line=row.line,
                writer=entry.writer,
                first_split=first_entry.split,
                split=entry.split,
            )
    return [entry for _, entry in first_by_path.values()]


def _canonicalize_writer(writer: str) -> str:
    """One key for `Ann` and `ann`, and for `007`, `7` and `7.0`, which spreadsheets confuse."""
    normalized = " ".join(unicodedata.normalize("NFKC", writer).casefold().split())
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", normalized)


def _parse_entry(manifest: Path, row: TableRow, metadata: Mapping[str, str]) -> ManifestEntry:
    cells = {name: normalize_label(cell) for name, cell in row.cells.items()}
    forgery = cells["forgery"].casefold()
    if forgery not in TRUE_VALUES | FALSE_VALUES:
        raise FileError(
            "table.invalid_forgery", path=manifest, line=row.line, value=cells["forgery"]
        )
    try:
        selection = apply_selection(manifest, cells.get("pages"), cells.get("region"))
    except UsageError as error:
        raise FileError(error.diagnostic.with_context(f"{manifest}, line {row.line}")) from error
    return ManifestEntry(
        path=resolve_cell_path(manifest, row.cells["path"]),
        writer=cells["writer"],
        document=cells["document"] or cells["path"].replace("\\", "/"),
        text=cells["text"],
        forgery=forgery in TRUE_VALUES,
        split=cells["split"].casefold(),
        pages=selection.pages,
        regions=selection.regions,
        metadata=metadata,
    )


def _read_directory_entries(directory: Path) -> list[ManifestEntry]:
    """`writer/file`, or `writer/document/file` where several files were written together."""
    paths, layouts = list_files(directory), dict[Path, Path]()
    for path in paths:
        if is_layout_source(source := Source(path)):
            layouts.setdefault(Path(str(find_image(source, read_layout(source), ()).picture)), path)
    entries = []
    for path in paths:
        parts = [normalize_label(part) for part in path.relative_to(directory).parts]
        if len(parts) > 1 and not is_layout_source(Source(path)):
            entries.append(ManifestEntry(layouts.get(path, path), parts[0], document=parts[1]))
    if not entries:
        raise FileError("table.no_manifest", path=directory)
    return entries
