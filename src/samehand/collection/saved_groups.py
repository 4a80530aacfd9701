"""The grouping that a collection stores, and the user's edits to it.

An edit settles every group that it touches: `group` keeps a settled group's pages together, never
joins two settled groups, and may add other pages to one.
"""

import math
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from samehand.collection.database import (
    Collection,
    encode_sql_text,
    open_collection,
    read_transaction,
    write_transaction,
)
from samehand.collection.exports import NUMBERED_GROUPS
from samehand.collection.grouping import GroupingResult
from samehand.collection.listing import require_pages
from samehand.collection.pages import StoredPage, count_stored_pages, iterate_pages
from samehand.errors import UsageError
from samehand.io.manifest import normalize_label


@dataclass(frozen=True)
class GroupMember:
    """One page of a saved group.

    Attributes:
        log10_lr: against the nearest page of its group; None if alone, a copy, or moved since.
        is_decided: whether regrouping keeps it in this group.
        copy_of: the id of the page of which it is a copy.
    """

    page: StoredPage
    log10_lr: float | None
    is_decided: bool
    copy_of: int | None


@dataclass(frozen=True)
class SavedGroup:
    """A group with its first `members`. `id` identifies it; `number` is its rank by size."""

    id: int
    number: int
    name: str | None
    page_count: int
    is_decided: bool
    members: Sequence[GroupMember]


def save_grouping(result: GroupingResult) -> None:
    """Replace the saved groups by those of `result`. Decided pages stay where they are."""
    with open_collection(result.collection) as db, write_transaction(db):
        db.execute("DELETE FROM memberships WHERE NOT is_decided")
        settled = dict(db.execute("SELECT page, group_id FROM memberships"))
        for rows in result.members():
            # Edits made since `result` was computed may have settled, split or merged this group.
            group_ids = {settled.get(result.pages[row].id) for row in rows} - {None}
            group_id = group_ids.pop() if len(group_ids) == 1 else _create_group(db)
            for row in rows:
                page, log10_lr = result.pages[row], float(result.log10_lrs[row])
                original = result.copies.get(page.id)
                db.execute(
                    """INSERT INTO memberships SELECT page, ?, 0, ?, ? FROM vectors WHERE page = ?
                    ON CONFLICT DO UPDATE SET log10_lr = excluded.log10_lr,
                    copy_of = excluded.copy_of WHERE group_id = excluded.group_id""",
                    (
                        group_id,
                        None if math.isnan(log10_lr) else log10_lr,
                        original and original.id,
                        page.id,
                    ),
                )
        _delete_empty_groups(db)


def list_groups(
    collection: Collection, offset: int = 0, limit: int = -1, *, page_limit: int = 6
) -> tuple[int, list[SavedGroup]]:
    """The count of saved groups, and up to `limit` of them, each with `page_limit` members."""
    with open_collection(collection) as db, read_transaction(db):
        (total,) = db.execute("SELECT count(*) FROM groups").fetchone()
        rows = db.execute(f"{NUMBERED_GROUPS} ORDER BY number LIMIT ? OFFSET ?", (limit, offset))
        return total, [
            SavedGroup(
                key, number, name, count, bool(is_decided), _load_members(db, key, 0, page_limit)
            )
            for key, number, name, count, is_decided in rows.fetchall()
        ]


def list_group_members(
    collection: Collection, group_id: int, offset: int = 0, limit: int = -1
) -> tuple[int, list[GroupMember]]:
    """The count of a group's members, and up to `limit` of them from `offset` on."""
    with open_collection(collection) as db, read_transaction(db):
        return _count_members(db, group_id), _load_members(db, group_id, offset, limit)


def count_ungrouped_pages(collection: Collection) -> int:
    """The usable pages that were added after the grouping was saved."""
    with open_collection(collection) as db, read_transaction(db):
        (grouped_count,) = db.execute("SELECT count(*) FROM memberships").fetchone()
        return count_stored_pages(db)[0] - grouped_count


def move_pages(collection: Collection, page_ids: Iterable[int], group_id: int | None) -> int:
    """Move pages to a saved group, or with `None` to a new one, and return its id."""
    with open_collection(collection) as db, write_transaction(db):
        if not (pages := require_pages(db, page_ids)):
            raise UsageError("collection.pages_not_found")
        if refused := [page for page in pages if page.refusal]:
            raise UsageError("collection.refused_page_in_group", name=refused[0].name)
        if group_id is None:
            group_id = _create_group(db)
        else:
            _settle_group(db, group_id)
        query = "SELECT group_id FROM memberships WHERE page = ?"
        for source_id in {row[0] for page in pages for row in db.execute(query, (page.id,))}:
            _settle_group(db, source_id)
            if source_id != group_id:  # Any ratio there may have been against a moved page.
                statement = "UPDATE memberships SET log10_lr = NULL WHERE group_id = ?"
                db.execute(statement, (source_id,))
        db.executemany(
            """INSERT INTO memberships VALUES (?, ?, 1, NULL, NULL)
            ON CONFLICT DO UPDATE SET group_id = excluded.group_id""",
            [(page.id, group_id) for page in pages],
        )
        _delete_empty_groups(db)
    return group_id


def merge_groups(collection: Collection, group_ids: Iterable[int]) -> int:
    """Merge groups into the first, and return its id. Different names are joined."""
    if not (ids := list(dict.fromkeys(group_ids))):
        raise UsageError("collection.group_not_found")
    with open_collection(collection) as db, write_transaction(db):
        names = []
        for group_id in ids:
            _settle_group(db, group_id)
            names += db.execute("SELECT name FROM groups WHERE id = ?", (group_id,)).fetchone()
            db.execute("UPDATE memberships SET group_id = ? WHERE group_id = ?", (ids[0], group_id))
        _set_group_name(db, ids[0], " / ".join(dict.fromkeys(filter(None, names))))
        _delete_empty_groups(db)
    return ids[0]


def name_group(collection: Collection, group_id: int, name: str | None) -> None:
    """Name a saved group, or clear its name with `None`."""
    with open_collection(collection) as db, write_transaction(db):
        _settle_group(db, group_id)
        _set_group_name(db, group_id, name)


def clear_decisions(collection: Collection, group_id: int | None = None) -> None:
    """Unsettle one group, or all, and clear their names. They last until the next save."""
    with open_collection(collection) as db, write_transaction(db):
        if group_id is not None:
            _count_members(db, group_id)
        key = (group_id,)
        db.execute("UPDATE memberships SET is_decided = 0 WHERE ifnull(group_id = ?, 1)", key)
        db.execute("UPDATE groups SET name = NULL WHERE ifnull(id = ?, 1)", key)


def _load_members(
    db: sqlite3.Connection, group_id: int, offset: int, limit: int
) -> list[GroupMember]:
    condition = "pages.id IN (SELECT page FROM memberships WHERE group_id = ?)"
    query = "SELECT log10_lr, is_decided, copy_of FROM memberships WHERE page = ?"
    members = []
    for page in iterate_pages(db, offset, limit, condition, (group_id,)):
        log10_lr, is_decided, copy_of = db.execute(query, (page.id,)).fetchone()
        members.append(GroupMember(page, log10_lr, bool(is_decided), copy_of))
    return members


def _count_members(db: sqlite3.Connection, group_id: int) -> int:
    """Raises `UsageError` if there is no such group."""
    query = "SELECT count(*) FROM memberships WHERE group_id = ?"
    if not (count := db.execute(query, (group_id,)).fetchone()[0]):
        raise UsageError("collection.group_not_found")
    return count


def _settle_group(db: sqlite3.Connection, group_id: int) -> None:
    _count_members(db, group_id)
    db.execute("UPDATE memberships SET is_decided = 1 WHERE group_id = ?", (group_id,))


def _set_group_name(db: sqlite3.Connection, group_id: int, name: str | None) -> None:
    text = encode_sql_text(normalize_label(name or "") or None)
    db.execute("UPDATE groups SET name = CAST(? AS TEXT) WHERE id = ?", (text, group_id))


def _create_group(db: sqlite3.Connection) -> int:
    return db.execute("INSERT INTO groups DEFAULT VALUES").lastrowid or 0


def _delete_empty_groups(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM groups WHERE id NOT IN (SELECT group_id FROM memberships)")
