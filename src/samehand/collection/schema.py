"""The SQLite layout of a collection file, and the migration from each earlier format."""

APPLICATION_ID = int.from_bytes(b"SaHa")
FORMAT_VERSION = 2
PAGES_PER_BLOCK = 256
"""The range of page ids in one row of `placements`."""

_FILES = """(
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE, -- absolute, or the relative name of an upload
    sha256 TEXT NOT NULL UNIQUE,
    page_count INTEGER NOT NULL
)"""
_PAGES = """( -- a page, or a part of one
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    number INTEGER NOT NULL,
    model_version TEXT NOT NULL, -- these two are of the samehand that last read or renewed it
    cleaning_version INTEGER NOT NULL,
    refusal TEXT, -- why the page has no vector
    writer TEXT,
    manifest TEXT, -- that gave the label; a label means one person only within its manifest
    is_label_edited INTEGER NOT NULL DEFAULT 0,
    selection TEXT NOT NULL DEFAULT '', -- the regions that were asked for; empty for the whole page
    hand INTEGER NOT NULL DEFAULT 0, -- from 1 where the selection was split by hand
    region TEXT NOT NULL DEFAULT '', -- the selection, or that hand's part of it
    metadata TEXT, -- a JSON object of strings
    UNIQUE (file, number, selection, hand)
)"""


def _format_invalidation(event: str, row: str) -> str:
    block = f"{row}.page / {PAGES_PER_BLOCK}"
    return f"""CREATE TRIGGER empty_block_after_{event.lower()} AFTER {event} ON vectors BEGIN
        DELETE FROM placements WHERE block = {block};
        INSERT INTO placements (block) VALUES ({block});
    END"""


_ADDED_IN_FORMAT_2 = (
    "PRAGMA user_version = 2",
    "CREATE INDEX pages_by_version ON pages (model_version, cleaning_version)",
    "CREATE INDEX pages_by_writer ON pages (writer, manifest) WHERE writer IS NOT NULL",
    "CREATE INDEX refused_pages ON pages (id) WHERE refusal IS NOT NULL",
    """CREATE TABLE scans ( -- the bytes of uploads
        file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE,
        content BLOB NOT NULL
    )""",
    """CREATE TABLE placements ( -- how the vectors stand to one population; only saves time
        block INTEGER PRIMARY KEY,
        population TEXT, -- NULL while the block is to be computed
        checksum INTEGER,
        ids BLOB,
        vectors BLOB,
        terms BLOB
    )""",
    _format_invalidation("INSERT", "NEW"),
    _format_invalidation("UPDATE", "NEW"),
    _format_invalidation("DELETE", "OLD"),
    "CREATE TABLE groups (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT)",
    """CREATE TABLE memberships ( -- the last saved grouping, with the user's edits
        page INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE,
        group_id INTEGER NOT NULL REFERENCES groups,
        is_decided INTEGER NOT NULL, -- by the user, so that regrouping keeps it
        log10_lr REAL,
        copy_of INTEGER
    )""",
    "CREATE INDEX memberships_by_group ON memberships (group_id)",
    """CREATE TRIGGER delete_empty_group AFTER DELETE ON memberships BEGIN
        DELETE FROM groups WHERE id = OLD.group_id
        AND NOT EXISTS (SELECT 1 FROM memberships WHERE group_id = OLD.group_id);
    END""",
)

SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    # Changes with every write, so that a reader can validate its cache.
    "CREATE TABLE revision (token TEXT NOT NULL)",
    "INSERT INTO revision VALUES ('')",
    f"CREATE TABLE files {_FILES}",
    f"CREATE TABLE pages {_PAGES}",
    """CREATE TABLE vectors (
        page INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE,
        amount REAL NOT NULL,
        vector BLOB NOT NULL -- little-endian float32
    )""",
    """CREATE TABLE inks (
        page INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE,
        cleaning_version INTEGER NOT NULL, -- older than the page's where the scan is lost
        ink BLOB NOT NULL
    )""",
    *_ADDED_IN_FORMAT_2,
)

MIGRATIONS = {
    # Format 1 has whole pages only, the labels in `files`, and a row of `placements` for each page.
    1: (
        f"CREATE TABLE new_files {_FILES}",
        "INSERT INTO new_files SELECT id, path, sha256, page_count FROM files",
        f"CREATE TABLE new_pages {_PAGES}",
        """INSERT INTO new_pages
            (id, file, number, model_version, cleaning_version, refusal, writer, manifest)
        SELECT pages.id, file, number, model_version, cleaning_version, refusal, writer, manifest
        FROM pages JOIN files ON files.id = file""",
        # The id of a removed page is never reused.
        "DELETE FROM sqlite_sequence WHERE name = 'new_pages'",
        "UPDATE sqlite_sequence SET name = 'new_pages' WHERE name = 'pages'",
        *(f"DROP TABLE {table}" for table in ("placements", "pages", "files")),
        *(f"ALTER TABLE new_{table} RENAME TO {table}" for table in ("files", "pages")),
        *_ADDED_IN_FORMAT_2,
        f"INSERT INTO placements (block) SELECT DISTINCT page / {PAGES_PER_BLOCK} FROM vectors",
    ),
}
"""The statements that convert each format to the next."""
