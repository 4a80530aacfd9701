"""Messages about tables: manifests and case lists."""

from samehand.diagnostics.messages import Message

_SAVE_AS = "save it from the spreadsheet as 'CSV UTF-8'"
_LINE = "{path}, line {line}"
_LINES = "{path}, lines {first_line} and {line}"

MESSAGES = {
    "too_large": Message("{path} is past the limit of {max_mib} MiB:", "split it"),
    "not_utf8": Message("{path} is not UTF-8 text:", _SAVE_AS),
    "invalid_csv": Message(_LINE + " is not valid CSV ({csv_error}):", _SAVE_AS),
    "missing_column": Message(
        "{path} has no column named {missing}:",
        "its first row must name the columns, as in {example_header}",
    ),
    "duplicate_column": Message("{path} has two columns named {column!r}:", "rename or delete one"),
    "no_rows": Message("{path} has no rows under its header:", "add some"),
    "too_many_cells": Message(
        _LINE + " has more cells than the header:",
        "put quotes around a value that holds {delimiter!r}",
    ),
    "empty_cell": Message(_LINE + " has no {column}:", "fill it in, or delete the row"),
    "ignored_value": Message(
        _LINE + " has a value in the column {column!r}, which would be ignored:",
        "{remedy}. If the column means something else, give it an unrelated name",
    ),
    "invalid_forgery": Message(_LINE + " has {value!r} under forgery:", "write 1 or 0"),
    "conflicting_labels": Message(_LINES + " label {file!r} differently:", "delete one of them"),
    "ambiguous_writer": Message(
        _LINES + " name the writers {first_writer!r} and {writer!r}:",
        "spell one writer one way, and two writers clearly apart",
    ),
    "writer_in_two_splits": Message(
        _LINES + " put the writer {writer!r} in the splits {first_split!r} and {split!r}:",
        "keep each writer in one split",
    ),
    "unknown_split": Message(
        "{path} has no rows in the split {splits}:", "choose from {available_splits}"
    ),
    "no_splits": Message(
        "{path} has no rows in the split {splits}:",
        "it names no splits, so leave out {@option:split}",
    ),
    "no_manifest": Message(
        "{path} holds no manifest.csv and no folders of scans:",
        "give a manifest, or put each writer's scans in a folder of their own",
    ),
    # Values of `remedy` in `ignored_value`. They are nested, so have no full stop.
    "rename_column": Message("rename it to {column!r}"),
    "merge_columns": Message("only one column {column!r} is read, so put its values there"),
    "use_option": Message("give {@option:{option}}, which applies to every row"),
    "use_whole_files": Message(
        "this manifest lists whole files, so save each page or region as a file of its own"
    ),
    "use_sentence_file": Message("save that part of the sentence as a file of its own"),
}
