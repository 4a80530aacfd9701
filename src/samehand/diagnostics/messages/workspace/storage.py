"""The workspace directory, its items, and their database files."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "unwritable": Message(
        "The workspace {path} cannot be used ({os_error}):",
        "check its disk and its permissions, or choose another directory.",
    ),
    "unknown_item": Message(
        "This item is no longer here: it was deleted, or it had no name when the app stopped.",
        "The Workspace page lists what is stored, and can restore what was deleted.",
    ),
    "unknown_kind": Message(
        "{name} is not a file that samehand exported:", "choose one of {kinds}."
    ),
    "invalid_name": Message("A name needs 1 to {max_length} characters:", "enter one."),
    "busy": Message("{name} is being worked on:", "wait for that to finish or stop it, and retry."),
    "wrong_format": Message("{name} is not a {label} file:", "choose one that samehand made."),
    "newer_format": Message("{name} was made by a later samehand:", "upgrade to open it."),
    "damaged": Message("{name} is damaged or was altered:", "use another copy of it."),
    "cannot_open": Message("{name} cannot be opened:", "check its path and its permissions."),
    "read_only": Message(
        "{name} is read-only, so nothing can be recorded in it:", "work on a writable copy."
    ),
    "locked": Message("{name} is locked by another program:", "close that, and retry."),
    "disk_full": Message(
        "There is no space left for {name}:",
        "free some disk space or, if it has no name yet, save it. The last change was not stored.",
    ),
}
