"""Expanding the inputs of `index` into files, with their selections and labels."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError, SamehandError, UsageError
from samehand.io.layout_pairing import is_layout_source
from samehand.io.manifest import normalize_label, read_manifest
from samehand.io.output import PathName
from samehand.io.pages import list_source_files, pair_layouts, select_page_numbers
from samehand.io.source import Region, Source, check_regions, get_page_regions, get_source_name

MANIFEST_SUFFIXES = (".csv", ".tsv")


@dataclass(frozen=True)
class Scan:
    """One file to index, or a part of one.

    Attributes:
        path: absolute; or only a name, for a file that is given as its `content`.
        writer: its label, if it has one.
        manifest: the table or directory that gave the label. Two of them may well use one label for
            two people. `None` for a label that the user gave directly.
    """

    path: str
    writer: str | None = None
    manifest: str | None = None
    content: bytes | None = field(default=None, repr=False)
    pages: tuple[int, ...] = ()
    regions: tuple[Region, ...] = ()
    metadata: Mapping[str, str] = field(default_factory=dict, hash=False)
    is_from_layout: bool = False

    @property
    def file_key(self) -> tuple[str, int]:
        """Equal for the scans of one file. Uploads may share a name."""
        return self.path, id(self.content)

    def select_pages(self, page_count: int) -> Iterator[tuple[int, tuple[Region, ...]]]:
        """The number of each selected page, with its regions, which then name no page."""
        source = Source(self.path, self.pages, self.regions)
        check_regions(source)
        for number in select_page_numbers(source, page_count):
            regions = tuple(replace(each, page=None) for each in get_page_regions(source, number))
            if regions or not self.regions:
                yield number, regions


def find_scans(
    paths: Sequence[PathName | Source],
    *,
    splits: Sequence[str] = (),
    writer_folders: bool = False,
    zones: Sequence[str] = (),
) -> tuple[list[Scan], list[Diagnostic]]:
    """The unique scans in input order, and an error for each path that cannot be listed."""
    finder = _ScanFinder((zones,) if isinstance(zones, str) else tuple(zones), writer_folders)
    found, uploads = list[Scan](), list[Source]()
    for path in paths:
        source = path if isinstance(path, Source) else Source(path)
        if isinstance(source.picture, bytes) and isinstance(path, Source):
            uploads.append(source)
        elif not isinstance(source.picture, str | os.PathLike):
            raise UsageError("collection.unsupported_input")
        else:
            try:
                found += finder.list_scans(source, Path(source.picture), splits)
            except SamehandError as error:
                finder.errors.append(error)
    found += finder.list_uploads(uploads)
    if zones and not finder.has_layout and not finder.errors:
        raise UsageError("layout.zone_without_layout")
    by_file: dict[object, list[Scan]] = {}
    for scan in found:
        by_file.setdefault(scan.file_key, []).append(scan)
    scans = [scan for file_scans in by_file.values() for scan in _merge_scans(file_scans)]
    return scans, [error.diagnostic for error in finder.errors]


def _merge_scans(scans: Sequence[Scan]) -> list[Scan]:
    """The distinct selections of one file. For a page that several select, the first counts."""
    layouts = [scan for scan in scans if scan.is_from_layout]
    has_own_regions = any(scan.regions and not scan.is_from_layout for scan in scans)
    merged: dict[object, Scan] = {}
    for scan in scans:
        # A layout file stands for its image, unless regions of that were given directly.
        for layout in (layouts if not scan.regions else ()) or [scan]:
            part = replace(scan, regions=layout.regions)
            if layout.is_from_layout and has_own_regions and not (part.writer or part.metadata):
                continue
            previous = merged.get(key := (part.pages, part.regions), part)
            metadata = {**previous.metadata, **part.metadata}
            merged[key] = replace(part if part.writer else previous, metadata=metadata)
    return sorted(
        merged.values(),
        key=lambda scan: (
            not (scan.writer or scan.metadata or scan.regions),
            bool(scan.regions),
            not scan.pages,
        ),
    )


def normalize_scan_path(path: PathName) -> str:
    """The canonical stored path. A symbolic link to a file keeps its own name."""
    scan_path = Path(path)
    if scan_path.name in ("", "..") or os.path.isdir(scan_path):  # noqa: PTH112 (never raises)
        return os.path.realpath(scan_path)
    return str(Path(os.path.realpath(scan_path.parent), scan_path.name))


@dataclass(eq=False)
class _ScanFinder:
    zones: tuple[str, ...]
    writer_folders: bool
    errors: list[SamehandError] = field(default_factory=list)
    has_layout: bool = False

    def _pair_layouts(self, files: Sequence[Source]) -> list[tuple[Source, bool]]:
        """Each file, and whether its regions come from a layout file."""
        self.has_layout = self.has_layout or any(map(is_layout_source, files))
        errors: list[FileError] = []
        zoned = [replace(file, zones=file.zones or self.zones) for file in files]
        paired = pair_layouts(zoned, errors)
        self.errors += errors
        unchanged = set(zoned)
        return [(file, file not in unchanged) for file in paired]

    def list_uploads(self, uploads: Sequence[Source]) -> Iterator[Scan]:
        for file, is_from_layout in self._pair_layouts(uploads):
            assert isinstance(file.picture, bytes)
            # A stored path that is absolute would be opened on this machine.
            name = re.sub(r"^(?:[A-Za-z]:|[/\\])+", "", get_source_name(file)) or "image"
            *directories, _ = PurePosixPath(name).parts or [name]
            writer = (
                normalize_label(directories[0]) if self.writer_folders and directories else None
            )
            yield replace(
                _build_scan(name, file, is_from_layout), writer=writer, content=file.picture
            )

    def list_scans(self, source: Source, path: Path, splits: Sequence[str]) -> list[Scan]:
        if path.suffix.lower() in MANIFEST_SUFFIXES:
            return self._read_manifest_scans(path, splits, {})
        manifest = path / "manifest.csv"
        has_manifest = os.path.isfile(manifest)  # noqa: PTH113 (never raises)
        if splits and not has_manifest:
            raise UsageError("collection.split_without_manifest", path=source.picture)
        files, scans = list_source_files(replace(source, name=None)), list[Scan]()
        for file, is_from_layout in self._pair_layouts(files):
            image = Path(str(file.picture))
            scan = _build_scan(normalize_scan_path(image), file, is_from_layout)
            parts = image.relative_to(path).parts if image.is_relative_to(path) else ()
            if self.writer_folders and len(parts) > 1 and parts[0] != "..":
                writer = normalize_label(parts[0])
                scan = replace(scan, writer=writer, manifest=normalize_scan_path(path))
            scans.append(scan)
        if not has_manifest:
            return scans
        # A row that names a whole image labels the zones of that image's layout file.
        scans_by_path: dict[str, list[Scan]] = {
            normalize_scan_path(str(file.picture)): [] for file in files
        }
        for scan in scans:
            scans_by_path.setdefault(scan.path, []).append(scan)
        labelled = self._read_manifest_scans(manifest, splits, scans_by_path)
        return labelled if splits else scans + labelled

    def _read_manifest_scans(
        self, manifest: Path, splits: Sequence[str], scans_by_path: Mapping[str, Sequence[Scan]]
    ) -> list[Scan]:
        origin = normalize_scan_path(manifest)
        scans, writers = list[Scan](), dict[object, str | None]()
        for entry in read_manifest(manifest, splits, for_indexing=True):
            parts = [
                _build_scan(normalize_scan_path(str(file.picture)), file, is_from_layout)
                for file, is_from_layout in self._pair_layouts([entry.source])
            ]
            if len(parts) == 1 and not (parts[0].pages or parts[0].regions):
                parts = list(scans_by_path.get(parts[0].path, parts))
            # A forgery's `writer` is the imitated person, not the forger.
            writer = None if entry.forgery else entry.writer or None
            for part in parts:
                scan = replace(
                    part, writer=writer, manifest=writer and origin, metadata=entry.metadata
                )
                scans.append(scan)
                keys = [(scan.path, number, scan.regions) for number in scan.pages or [None]]
                if any(writers.setdefault(key, writer) != writer for key in keys):
                    raise FileError(
                        "collection.conflicting_writers", manifest=manifest, path=scan.path
                    )
        return scans


def _build_scan(path: str, file: Source, is_from_layout: bool) -> Scan:
    pages, regions = tuple(map(int, file.pages)), tuple(file.regions)
    return Scan(path, pages=pages, regions=regions, is_from_layout=is_from_layout)
