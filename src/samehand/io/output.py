"""Output files: atomic, replacing only an output of the same kind, and safe in a spreadsheet."""

import csv
import io
import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Literal

from samehand.errors import FileError, UsageError
from samehand.io.directories import HEAD_BYTES, detect_file_format, list_files

logger = logging.getLogger(__name__)

type PathName = str | os.PathLike[str]
type OutputKind = Literal["embeddings", "picture", "population", "report"]
type Headers = Sequence[Sequence[str]]

IMAGE_SOFTWARE_TAG = "samehand inspect"
"""The value of the `Software` text chunk that marks a PNG file as an output."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_SIGNATURES: dict[OutputKind, bytes] = {
    "embeddings": rb"PK\x03\x04.{26}samehand_version\.npy",
    "picture": rb"\x89PNG.{33}tEXtSoftware\x00" + IMAGE_SOFTWARE_TAG.encode(),
    "population": rb"PK\x03\x04.{26}samehand-population\.json",
    # The earliest reports have no generator tag, and are identified by their masthead.
    "report": rb'<!doctype html>.*(<meta name="generator" content="samehand '
    rb'|<header class="masthead">\s*<h1>[^<]*</h1>\s*<p>samehand )',
}
_SIGNATURE_BYTES = 2**16


def detect_output_kind(path: PathName) -> OutputKind | None:
    """The kind of output at `path`, by content. `None` for a table, another file, or no file."""
    with suppress(OSError):
        if Path(path).is_file():
            head = _read_head(Path(path))
            for kind, signature in _SIGNATURES.items():
                if re.match(signature, head, re.DOTALL):
                    return kind
    return None


def check_output_path(
    path: PathName,
    inputs: Iterable[object] = (),
    *,
    kind: OutputKind | None = None,
    headers: Headers = (),
) -> Path:
    """Raise if `path` cannot or must not be written. Call it before the computation.

    Args:
        inputs: paths or sources, which are never replaced.
        kind: of the output. A non-empty file at `path` must be of the same kind.
        headers: for a table, instead of `kind`: every header row that the command can write.
    """
    target = Path(path)
    try:
        if target.is_dir():
            raise UsageError("output.is_directory", path=path)
        if target.suffix.lower() == ".pdf" and not target.exists():
            raise UsageError("output.pdf_unsupported", path=path)
        if not target.parent.is_dir():
            raise FileError("output.missing_directory", path=path)
        if target.is_file() and any(_is_input(target, source) for source in inputs):
            raise UsageError("output.is_input", path=path)
        if kind or headers:
            _check_replaceable(target, kind, headers)
    except OSError as error:
        raise _build_write_error(path, error) from error
    return target


def _check_replaceable(target: Path, kind: OutputKind | None, headers: Headers = ()) -> None:
    if not target.is_file() or _is_standard_output(target) or not target.stat().st_size:
        return
    if kind is not None and detect_output_kind(target) == kind:
        return
    first_line = _read_head(target).splitlines()[0].decode("utf-8-sig", errors="replace")
    if any(first_line == ",".join(header) for header in headers):
        return
    if headers:
        raise UsageError("output.header_mismatch", path=target)
    raise UsageError("output.kind_mismatch", path=target, kind=kind or "output")


def _read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_SIGNATURE_BYTES)


def create_directory(path: PathName) -> Path:
    try:
        Path(path).mkdir(exist_ok=True)
    except OSError as error:
        raise _build_write_error(path, error) from error
    return Path(path)


def _is_input(target: Path, source: object) -> bool:
    source = getattr(source, "picture", source)
    if isinstance(source, tuple):
        return any(_is_input(target, member) for member in source)
    if not isinstance(source, str | os.PathLike) or not os.path.exists(source):  # noqa: PTH110
        return False
    if Path(source).is_dir():
        contents = (
            Path(source, "manifest.csv"),
            *(list_files(source) if _is_image_file(target) else ()),
        )
        return _is_input(target, contents)
    return target.samefile(source)


def _is_standard_output(path: Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(1))
    return False


def _is_image_file(path: Path) -> bool:
    return detect_file_format(_read_head(path)[:HEAD_BYTES]) is not None


def _build_write_error(path: PathName, error: OSError) -> FileError:
    return FileError("output.unwritable", path=path, os_error=error.strerror or error)


@contextmanager
def open_atomic(
    path: PathName, inputs: Iterable[object] = (), *, headers: Headers = ()
) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` once it is complete, if both are of the same kind.

    The kind is detected from the content. A table is identified by `headers` instead.
    """
    target = check_output_path(path, inputs, headers=headers)
    try:
        # A pipe, a device or the target of standard output cannot be replaced.
        is_stdout = _is_standard_output(target)
        if is_stdout or (target.exists() and not target.is_file()):
            with os.fdopen(os.dup(1), "wb") if is_stdout else target.open("wb") as file:
                yield file
            return
        target = target.resolve()
        temporary = target.with_name(f".samehand-{os.urandom(6).hex()}.partial")
        try:
            with temporary.open("xb") as file:
                if target.exists():
                    temporary.chmod(target.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            _check_replaceable(target, detect_output_kind(temporary), headers)
            temporary.replace(target)
            logger.debug("Wrote %s", target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise _build_write_error(path, error) from error


def write_file(path: PathName, content: bytes | str, inputs: Iterable[object] = ()) -> None:
    """Write bytes, or text as UTF-8."""
    with open_atomic(path, inputs) as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)


def escape_csv_cell(value: object) -> object:
    """Prefix an apostrophe to a string that a spreadsheet would evaluate as a formula."""
    if isinstance(value, str) and (
        value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)
    ):
        return f"'{value}"
    return value


def write_csv(
    path: PathName,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    inputs: Iterable[object] = (),
    *,
    headers: Headers = (),
) -> None:
    """Write a table as UTF-8. `None` is an empty cell.

    It replaces only a table whose header row is `header` or one of `headers`.
    """
    with open_atomic(path, inputs, headers=[header, *headers]) as file:
        text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
        writer = csv.writer(text)
        writer.writerow(header)
        writer.writerows(map(escape_csv_cell, row) for row in rows)
        text.detach()
