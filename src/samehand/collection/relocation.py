"""Update the stored paths of scans that were moved, renumbered or swapped since indexing."""

import os
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from samehand.collection.database import encode_sql_text, write_transaction
from samehand.errors import FileError
from samehand.io.pages import compute_file_sha256


def relocate_files(db: sqlite3.Connection, hashes: Mapping[str, str]) -> list[str]:
    """Apply all moves in one transaction, so that no order or interruption can lose a row.

    Args:
        hashes: the SHA-256 of every scan of this run, by absolute path.

    Returns:
        The destination paths whose earlier content was found nowhere, and has been deleted.
    """
    moves = _find_moves(db, hashes)
    if not moves:
        return []
    update = "UPDATE files SET path = CAST(? AS TEXT) WHERE sha256 = ?"
    with write_transaction(db):
        # `path` is unique, so every source is vacated before any destination is assigned.
        db.executemany(update, [(f"moving {sha256}", sha256) for sha256 in moves])
        replaced = [path for sha256, path in moves.items() if delete_replaced(db, path, sha256)]
        db.executemany(update, [(encode_sql_text(path), sha256) for sha256, path in moves.items()])
    return replaced


def delete_replaced(db: sqlite3.Connection, path: str, sha256: str) -> bool:
    """Delete the file stored under `path` unless its hash is `sha256`. True if one was deleted."""
    statement = "DELETE FROM files WHERE path = CAST(? AS TEXT) AND sha256 != ?"
    return db.execute(statement, (encode_sql_text(path), sha256)).rowcount > 0


def _find_moves(db: sqlite3.Connection, hashes: Mapping[str, str]) -> dict[str, str]:
    """The new path of each stored file that has moved, by SHA-256."""
    disk = _DiskHashes(hashes)
    moves: dict[str, str] = {}
    for path, sha256 in hashes.items():
        stored_path = _get_stored_path(db, sha256)
        if stored_path and disk.get_hash(stored_path) != sha256:
            moves.setdefault(sha256, path)
    # A displaced file may have moved to a path outside this run, where it displaces another.
    claims = list(hashes.items())
    for path, sha256 in claims:
        query = "SELECT sha256 FROM files WHERE path = CAST(? AS TEXT) AND sha256 != ?"
        row = db.execute(query, (encode_sql_text(path), sha256)).fetchone()
        if row is None or (displaced := row[0]) in moves:
            continue
        for neighbour in filter(None, (path, _get_stored_path(db, sha256))):
            if destination := disk.find_file(displaced, Path(neighbour).parent, Path(path).suffix):
                moves[displaced] = destination
                claims.append((destination, displaced))
                break
    return moves


def _get_stored_path(db: sqlite3.Connection, sha256: str) -> str | None:
    """`None` also for an upload, which is stored under a name and not a path."""
    row = db.execute("SELECT path FROM files WHERE sha256 = ?", (sha256,)).fetchone()
    return row[0] if row and Path(row[0]).is_absolute() else None


class _DiskHashes:
    """The SHA-256 of files as they are on disk, each computed once and only on demand."""

    def __init__(self, hashes: Mapping[str, str]) -> None:
        self._hashes: dict[str, str | None] = dict(hashes)
        self._directories: dict[tuple[Path, str], dict[str | None, str]] = {}

    def get_hash(self, path: str) -> str | None:
        if path not in self._hashes:
            self._hashes[path] = None
            with suppress(FileError):
                if os.path.isfile(path):  # noqa: PTH113 (never raises)
                    self._hashes[path] = compute_file_sha256(path)
        return self._hashes[path]

    def find_file(self, sha256: str, directory: Path, suffix: str) -> str | None:
        """The path of a file with this hash and suffix directly in `directory`."""
        if (directory, suffix) not in self._directories:
            paths = (str(path) for path in sorted(directory.glob("[!.]*")) if path.suffix == suffix)
            self._directories[directory, suffix] = {self.get_hash(path): path for path in paths}
        return self._directories[directory, suffix].get(sha256)
