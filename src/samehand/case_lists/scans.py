"""The scans of one side of a class, from files, directories and zip archives."""

import io
import os
import zipfile
import zlib
from collections.abc import Container, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from samehand.errors import FileError
from samehand.io.directories import SIDECAR_SUFFIXES, SYSTEM_NAMES, build_read_error, list_files
from samehand.io.layout_pairing import is_layout_source
from samehand.io.limits import MAX_PAGES
from samehand.io.output import PathName
from samehand.io.source import Source, get_source_name

MAX_ZIP_BYTES = 4 * 2**30
"""Of the uncompressed members, which `list_scans` holds in memory."""

type ScanInput = PathName | Source | Iterable[PathName | Source]


def list_scans(inputs: ScanInput) -> list[Source]:
    """One source for each file. A member of `a.zip` is named `a.zip/MEMBER`."""
    scans: list[Source] = []
    for item in [inputs] if isinstance(inputs, str | os.PathLike | Source) else inputs:
        if isinstance(item, Source):
            scans.append(item)
            continue
        for path in list_files(item) if Path(item).is_dir() else [Path(item)]:
            if not is_zip_name(path.name):
                scans.append(Source(path))
                continue
            try:
                with path.open("rb") as stream:
                    scans += iterate_zip_members(stream, str(path))
            except OSError as error:
                raise build_read_error(str(path), error) from error
    return [scan for scan in scans if not is_layout_source(scan)]


def get_scan_path(scan: Source) -> PurePosixPath:
    return PurePosixPath(get_source_name(scan).replace("\\", "/"))


def is_zip_name(name: str) -> bool:
    return name.lower().endswith(".zip")


def is_scan_name(name: str, keep: Container[str] = ()) -> bool:
    """False for the relative path of a hidden, system or sidecar file. `keep` exempts sidecars."""
    path = PurePosixPath(name)
    is_scan_type = path.name in keep or path.suffix.lower() not in SIDECAR_SUFFIXES
    return is_scan_type and not any(
        part.startswith((".", "~$")) or part.lower() in SYSTEM_NAMES for part in path.parts
    )


def iterate_unzipped(upload: Source, keep: Container[str] = ()) -> Iterator[Source]:
    """The members of `upload` if it is the bytes of a zip archive; otherwise itself."""
    if isinstance(upload.picture, bytes) and is_zip_name(name := get_source_name(upload)):
        return iterate_zip_members(io.BytesIO(upload.picture), name, keep)
    return iter([upload])


def iterate_zip_members(stream: BinaryIO, name: str, keep: Container[str] = ()) -> Iterator[Source]:
    """The files of an archive as bytes, named `name/MEMBER`. Nothing is written to disk."""
    try:
        with zipfile.ZipFile(stream) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            size = sum(member.file_size for member in members)
            if size > MAX_ZIP_BYTES or len(members) > MAX_PAGES:
                raise FileError(
                    "classes.check.zip_too_large",
                    name=name,
                    max_gib=MAX_ZIP_BYTES // 2**30,
                    max_file_count=MAX_PAGES,
                )
            for member in members:
                parts = member.filename.replace("\\", "/").split("/")
                member_name = "/".join(part for part in parts if part not in ("", ".", ".."))
                if is_scan_name(member_name, keep):
                    with archive.open(member) as file:
                        yield Source(file.read(member.file_size), name=f"{name}/{member_name}")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise FileError("classes.check.zip_unreadable", name=name) from error
