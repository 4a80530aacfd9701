"""The workspace: a private directory of named items, and the unnamed ones in memory.

An item is the directory `KIND/ID`, with the files `content` and `name.json`. It is assembled under
`partial/` and deleted into `deleted/KIND/`, each by one atomic rename.
"""

import json
import os
import re
import secrets
import shutil
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, count
from pathlib import Path

from platformdirs import user_data_path

from samehand.cases.database import connect_database
from samehand.collection.database import MemoryCollection
from samehand.errors import FileError, SamehandError, UsageError
from samehand.workspace.items import Item, ItemKind

MAX_NAME_LENGTH = 200
HOLD_TIMEOUT_S = 5
_PARTIAL_LIFETIME_S = 3600
_ID_PATTERN = re.compile("[0-9a-f]{24}")


def get_default_directory() -> Path:
    return user_data_path("samehand", appauthor=False)


class Workspace:
    """Thread-safe. Nothing is written to `directory` until an item is named or imported."""

    def __init__(self, directory: str | os.PathLike[str], kinds: Iterable[ItemKind]) -> None:
        self.directory = Path(directory).absolute()
        self.kinds = {kind.name: kind for kind in kinds}
        self._unnamed: dict[str, Item] = {}
        self._hold_counts: Counter[str] = Counter()
        self._condition = threading.Condition()
        for path in (self.directory / "partial").glob("*"):  # Left by a killed process.
            is_ours = _ID_PATTERN.fullmatch(path.name)
            if is_ours and time.time() - path.stat().st_mtime > _PARTIAL_LIFETIME_S:
                shutil.rmtree(path, ignore_errors=True)

    def list_items(self, kind: str | None = None, *, deleted: bool = False) -> list[Item]:
        """The unnamed items, and then the named ones by name."""
        root = self.directory / "deleted" if deleted else self.directory
        with self._condition:
            named = [
                _load_item(item_kind, path, deleted)
                for item_kind in self.kinds.values()
                for path in (root / item_kind.name).glob("*")
                if _ID_PATTERN.fullmatch(path.name)
            ]
            unnamed = [item for item in self._unnamed.values() if item.is_deleted == deleted]
        items = [*unnamed, *sorted(named, key=lambda item: item.title.casefold())]
        return [item for item in items if kind in (None, item.kind.name)]

    def get_item(self, item_id: str, kind: str | None = None, *, deleted: bool = False) -> Item:
        """Use `hold_item` instead to read or write its `location`."""
        root = self.directory / "deleted" if deleted else self.directory
        with self._condition:
            item = self._unnamed.get(item_id)
            for item_kind in self.kinds.values() if _ID_PATTERN.fullmatch(item_id) else ():
                if (path := root / item_kind.name / item_id).is_dir():
                    item = _load_item(item_kind, path, deleted)
        if item is None or item.is_deleted != deleted or kind not in (None, item.kind.name):
            raise UsageError("workspace.storage.unknown_item")
        return item

    @contextmanager
    def hold_item(self, item_id: str, kind: str | None = None) -> Iterator[Item]:
        """The item, whose `location` stays valid within the block. Holds do not exclude others."""
        with self._condition:
            item = self.get_item(item_id, kind)
            self._hold_counts[item_id] += 1
        try:
            yield item
        finally:
            with self._condition:
                self._hold_counts[item_id] -= 1
                self._condition.notify_all()

    def create_item(self, kind: str, name: str | None = None) -> Item:
        """An empty item. Without `name` it stays in memory."""
        item_kind, item_id = self.kinds.get(kind), secrets.token_hex(12)
        if item_kind is None or item_kind.initialize is None:
            raise self._build_kind_error(kind)
        if name is not None:
            return self._store_item(item_kind, item_id, name, item_kind.initialize)
        location = MemoryCollection(f"the unsaved {item_kind.label}")
        item_kind.initialize(location)
        with self._condition:
            self._unnamed[item_id] = Item(item_id, item_kind, None, location)
            return self._unnamed[item_id]

    def import_item(self, file_name: str, chunks: Iterable[bytes]) -> Item:
        """Store a copy of an exported file, of whichever kind accepts it."""
        stem, suffix = os.path.splitext(file_name)  # noqa: PTH122 (a name, and not a path)
        kinds = sorted(self.kinds.values(), key=lambda kind: kind.suffix != suffix.lower())
        with self._create_partial_directory() as partial:
            with (partial / "content").open("xb") as file:
                file.writelines(chunks)
            errors = []
            for kind in kinds:
                try:
                    kind.check_file(partial / "content", file_name)
                except SamehandError as error:
                    errors.append(error)
                else:
                    name = stem.strip()[:MAX_NAME_LENGTH] or kind.label
                    return self._publish_item(kind, secrets.token_hex(12), name, partial)
        raise errors[0] if kinds[0].suffix == suffix.lower() else self._build_kind_error(file_name)

    def export_item(self, item_id: str) -> Iterator[bytes]:
        """A consistent snapshot of the item's file, in chunks."""
        with self.hold_item(item_id) as item:
            if isinstance(item.location, MemoryCollection):
                with connect_database(item.location, item.kind.label) as db:
                    db.execute("BEGIN")
                    db.execute("SELECT count(*) FROM sqlite_schema")  # Takes the read lock.
                    return iter([db.serialize()])
            with self._create_partial_directory(keep=True) as partial:
                _copy_content(item, partial / "content")
        return _read_and_remove(partial)

    def rename_item(self, item_id: str, name: str) -> Item:
        """Name an item. An unnamed one moves from memory to the disk, and keeps its id."""
        with self._condition:
            item = self.get_item(item_id)
            if item.name is None:
                item = self._wait_for_release(item_id)
            if item.directory:
                with self._create_partial_directory() as partial:
                    self._write_name(item.kind, item_id, name, partial)
                    (partial / "name.json").replace(item.directory / "name.json")
                    _sync_path(item.directory)
            else:
                self._store_item(item.kind, item_id, name, lambda path: _copy_content(item, path))
                del self._unnamed[item_id]
            return self.get_item(item_id)

    def delete_item(self, item_id: str) -> None:
        """`restore_item` undoes this, until `erase_item`."""
        with self._condition:
            self._move_item(self._wait_for_release(item_id), deleted=True)

    def restore_item(self, item_id: str) -> Item:
        with self._condition:
            item = self.get_item(item_id, deleted=True)
            self._move_item(item, deleted=False)
            # Another item may have taken its name.
            return self.rename_item(item_id, item.name) if item.name else self.get_item(item_id)

    def erase_item(self, item_id: str) -> None:
        """Remove a deleted item irreversibly."""
        with self._condition:
            item = self.get_item(item_id, deleted=True)
            self._unnamed.pop(item_id, None)
            if item.directory:
                with self._create_partial_directory() as partial:
                    item.directory.rename(partial / "erased")

    def create_private_directory(self, *names: str) -> Path:
        """A directory in the workspace that only this account can enter."""
        path = self.directory
        try:
            path.mkdir(0o700, parents=True, exist_ok=True)
            for name in names:
                path /= name
                path.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise self._build_write_error(error) from error
        return path

    def _wait_for_release(self, item_id: str) -> Item:
        if not self._condition.wait_for(lambda: not self._hold_counts[item_id], HOLD_TIMEOUT_S):
            raise UsageError("workspace.storage.busy", name=self.get_item(item_id).title)
        return self.get_item(item_id)

    def _move_item(self, item: Item, *, deleted: bool) -> None:
        if item.directory is None:
            self._unnamed[item.id] = Item(item.id, item.kind, None, item.location, deleted)
            return
        parent = self.create_private_directory(*["deleted"] * deleted, item.kind.name)
        try:
            item.directory.rename(parent / item.id)
        except OSError as error:
            raise self._build_write_error(error) from error
        _sync_path(parent)

    def _store_item(
        self, kind: ItemKind, item_id: str, name: str, write_content: Callable[[Path], object]
    ) -> Item:
        with self._create_partial_directory() as partial:
            write_content(partial / "content")
            return self._publish_item(kind, item_id, name, partial)

    def _publish_item(self, kind: ItemKind, item_id: str, name: str, partial: Path) -> Item:
        (partial / "content").chmod(0o600)
        _sync_path(partial / "content")
        with self._condition:
            self._write_name(kind, item_id, name, partial)
            _sync_path(partial)
            parent = self.create_private_directory(kind.name)
            partial.rename(parent / item_id)
            _sync_path(parent)
            return self.get_item(item_id)

    def _write_name(self, kind: ItemKind, item_id: str, name: str, directory: Path) -> None:
        """Names are unique within a kind: a second `a` becomes `a (2)`."""
        name = name.strip().encode(errors="replace").decode()
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            raise UsageError("workspace.storage.invalid_name", max_length=MAX_NAME_LENGTH)
        used = {item.name for item in self.list_items(kind.name) if item.id != item_id}
        names = chain([name], (f"{name} ({number})" for number in count(2)))
        path = directory / "name.json"
        path.touch(0o600)
        path.write_text(json.dumps(next(name for name in names if name not in used)))
        _sync_path(path)

    @contextmanager
    def _create_partial_directory(self, *, keep: bool = False) -> Iterator[Path]:
        """Removed on exit, unless `keep` is set and there was no error."""
        path = self.create_private_directory("partial", secrets.token_hex(12))
        is_kept = False
        try:
            yield path
            is_kept = keep
        except OSError as error:
            raise self._build_write_error(error) from error
        finally:
            if not is_kept:
                shutil.rmtree(path, ignore_errors=True)

    def _build_write_error(self, error: OSError) -> FileError:
        os_error = error.strerror or error
        return FileError("workspace.storage.unwritable", path=self.directory, os_error=os_error)

    def _build_kind_error(self, name: str) -> UsageError:
        kinds = [f"a {kind.label} ({kind.suffix})" for kind in self.kinds.values()]
        return UsageError("workspace.storage.unknown_kind", name=name, kinds=kinds)


def _load_item(kind: ItemKind, directory: Path, is_deleted: bool) -> Item:
    try:
        name = str(json.loads((directory / "name.json").read_bytes()))
    except OSError, ValueError:  # The content is still reachable, and can be renamed.
        name = directory.name
    return Item(directory.name, kind, name, directory / "content", is_deleted)


def _copy_content(item: Item, path: Path) -> None:
    if item.kind.initialize is None and isinstance(item.location, Path):
        shutil.copyfile(item.location, path)
        return
    with (
        connect_database(item.location, item.kind.label, item.title) as db,
        closing(sqlite3.connect(path)) as target,
    ):
        db.backup(target)


def _read_and_remove(directory: Path) -> Iterator[bytes]:
    try:
        with (directory / "content").open("rb") as file:
            while chunk := file.read(2**20):
                yield chunk
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def _sync_path(path: Path) -> None:
    with suppress(PermissionError):  # Windows cannot open a directory.
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
