"""File format detection by signature, and recursive directory listing."""

import os
import re
import stat
import unicodedata
from pathlib import Path

from samehand.errors import FileError
from samehand.io.layout_parsing import LAYOUT_HEAD_BYTES, is_layout

HEAD_BYTES = 1024
SIGNATURES = {
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "WEBP": rb"RIFF....WEBP",
    "BMP": rb"BM.{12}[\x0c-\x7c]\x00\x00\x00",
    "JPEG2000": rb"\x00\x00\x00\x0cjP  \r\n\x87\n|\xff\x4f\xff\x51",
    # The generic brands `mif1` and `msf1` name the codec among their compatible brands.
    "AVIF": rb"....ftyp(m[is]f1(....){1,6})?avi[fs]",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)",
    "PDF": rb".*%PDF-\d",
}
SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r"}
SIDECAR_SUFFIXES = {".csv", ".tsv", ".txt", ".md", ".json", ".xml", ".xmp", ".aae", ".html", ".log"}
"""Skipped unless they hold an image or a layout. Other unreadable files may be scans."""


def detect_file_format(head: bytes) -> str | None:
    """The key of `SIGNATURES` that matches the first bytes of a file, or `None`."""
    matches = (
        file_format
        for file_format, signature in SIGNATURES.items()
        if re.match(signature, head, re.DOTALL)
    )
    return next(matches, None)


def list_files(directory: str | os.PathLike[str]) -> list[Path]:
    """The files under `directory` in natural order (`2` before `10`), except hidden and sidecar."""
    return _walk_directory(Path(directory), set())


def _walk_directory(directory: Path, visited: set[Path]) -> list[Path]:
    if directory.resolve() in visited:
        return []
    visited.add(directory.resolve())
    files = []
    try:
        for path in sorted(directory.iterdir(), key=_get_natural_sort_key):
            if _is_hidden(path):
                continue
            if path.is_dir():
                files += _walk_directory(path, visited)
            elif not _is_sidecar_file(path):
                files.append(path)
    except OSError as error:
        raise build_read_error(str(error.filename or directory), error) from error
    return files


def build_read_error(name: str, error: OSError) -> FileError:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return FileError("file.not_found", name=name)
    return FileError("file.unreadable", name=name, os_error=error.strerror)


def _get_natural_sort_key(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"(\d+)", unicodedata.normalize("NFC", path.stem).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _is_hidden(path: Path) -> bool:
    hidden_attribute = getattr(path.lstat(), "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN
    return (
        path.name.startswith((".", "~$"))
        or path.name.lower() in SYSTEM_NAMES
        or bool(hidden_attribute)
    )


def _is_sidecar_file(path: Path) -> bool:
    if path.suffix.lower() not in SIDECAR_SUFFIXES or not path.is_file():
        return False
    with path.open("rb") as stream:
        head = stream.read(LAYOUT_HEAD_BYTES)
    return detect_file_format(head[:HEAD_BYTES]) is None and not is_layout(head)
