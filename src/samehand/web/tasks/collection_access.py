"""The collections on offer: the stored ones, those that `serve` was given, and one in memory."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fastapi import Request

from samehand.cases.database import Location
from samehand.collection.database import (
    Collection,
    MemoryCollection,
    check_integrity,
    open_collection,
)
from samehand.collection.listing import OpenedPage, open_page
from samehand.errors import FileError
from samehand.web.items import get_workspace
from samehand.workspace.items import Item, ItemKind

_PROGRAM_QUERY = "SELECT name, sql FROM sqlite_schema WHERE type IN ('trigger', 'view')"


def _initialize_collection(location: Location) -> None:
    with open_collection(location, create=True):
        pass


def _check_collection_file(path: Path, name: str) -> None:
    """A trigger or a view that is not ours would run a stranger's SQL."""
    try:
        with open_collection(MemoryCollection()) as reference, open_collection(path) as db:
            is_genuine = _list_programs(db) <= _list_programs(reference)
            check_integrity(db)
    except FileError as error:
        raise FileError(error.code, **{**error.diagnostic.parameters, "name": name}) from error
    if not is_genuine or not path.stat().st_size:
        raise FileError("collection.wrong_format", name=name)


def _list_programs(db: sqlite3.Connection) -> set[tuple[str, str]]:
    return set(db.execute(_PROGRAM_QUERY))


COLLECTION_KIND = ItemKind(
    "collection",
    "collection",
    ".db",
    "/collections/{id}",
    _check_collection_file,
    _initialize_collection,
)


@dataclass(frozen=True)
class HeldCollection:
    """`item` is None for one that is not in the workspace."""

    location: Collection
    title: str
    item: Item | None = None

    def open_page(self, page_id: int) -> OpenedPage:
        """A stored collection may have been imported, so the paths in it are not opened."""
        return open_page(self.location, page_id, allow_paths=self.item is None)


def list_served_collections(request: Request) -> dict[str, str]:
    """The name of each collection outside the workspace, by an id that survives a restart."""
    names = request.app.state.collections
    return {f"served-{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}": name for name in names}


@contextmanager
def hold_collection(request: Request, collection_id: str) -> Iterator[HeldCollection]:
    if name := list_served_collections(request).get(collection_id):
        yield HeldCollection(request.app.state.collections[name], name)
        return
    with get_workspace(request).hold_item(collection_id, COLLECTION_KIND.name) as item:
        yield HeldCollection(item.location, item.title, item)
