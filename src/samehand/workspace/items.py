"""The items of a workspace, and their kinds."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from samehand.cases.database import Location


@dataclass(frozen=True)
class ItemKind:
    """One type of stored file.

    Attributes:
        name: as in routes and in the workspace's directory names.
        label: for users, in lower case.
        suffix: of an exported file. An imported file's suffix suggests its kind.
        page_path: of the page that opens an item, with the field `{id}`.
        check_file: raises `SamehandError` unless the file, which is untrusted, is of this kind.
            It gets the name to cite too, and may sanitize the file, which is the workspace's copy.
        initialize: makes an empty SQLite database of this kind. None for a kind that is not a
            database, whose items can only be imported and never change.
    """

    name: str
    label: str
    suffix: str
    page_path: str
    check_file: Callable[[Path, str], None]
    initialize: Callable[[Location], object] | None = None


@dataclass(frozen=True)
class Item:
    """`name` is None while the item is in memory only. `location` changes when it is named."""

    id: str
    kind: ItemKind
    name: str | None
    location: Location
    is_deleted: bool = False

    @property
    def title(self) -> str:
        return self.name or f"Unsaved {self.kind.label}"

    @property
    def url(self) -> str:
        return self.kind.page_path.format(id=self.id)

    @property
    def directory(self) -> Path | None:
        """For caches, which are erased with the item and never exported. None in memory."""
        return self.location.parent if isinstance(self.location, Path) else None
