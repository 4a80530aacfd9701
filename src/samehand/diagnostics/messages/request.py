"""Requests, to the web app or for a report, that are rejected or fail."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "internal_error": Message(
        "samehand failed unexpectedly.", "The terminal that runs it shows why; please report it."
    ),
    "http_error": Message("{detail}"),
    "invalid_field": Message("{field}: {detail}."),
    "foreign_host": Message(
        "samehand answers only at 127.0.0.1 or localhost.", "Use that address."
    ),
    "foreign_origin": Message(
        "Requests from other sites are refused.", "Type samehand's address yourself."
    ),
    "too_large": Message(
        "The files come to more than {max_size_mib:,.0f} MiB.",
        "Choose fewer, use the command line, or start the app with a larger upload limit.",
    ),
    "upload_timeout": Message("The upload sent nothing for {timeout_s} s:", "retry it."),
    "unknown_population": Message(
        "There is no population {name!r} here.",
        "Upload its file, or start the app with that population file.",
    ),
    "unknown_collection": Message(
        "There is no collection {name!r} here.", "Start the app with that collection file."
    ),
    "unidentified_page": Message(
        "Identify the page to erase:", "give both sha256 and page, or only id."
    ),
    "malformed_selection": Message("{name}: {field} is malformed ({detail})."),
    "selection_count": Message(
        "Got {selection_count:count selection} for {file_count:count file}.",
        "Give one selection for each file, in the files' order, or give none.",
    ),
    "page_not_selected": Message("Not used: this page is not among the pages chosen."),
    "file_changed": Message("{name} changed after it was compared:", "run the case again."),
    "unsupported_report": Message(
        "There is no report of a {type_name}:",
        "give what examine, evaluate, search, group or hands returned.",
    ),
}
