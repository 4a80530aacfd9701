"""Messages about output files."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "is_directory": Message("{path} is a folder:", "name a file to write."),
    "pdf_unsupported": Message(
        "{path}: no PDF is written.", "Print an .html report from a browser."
    ),
    "missing_directory": Message(
        "{path} cannot be written, as its folder does not exist:", "create it."
    ),
    "is_input": Message("{path} is one of the inputs:", "choose another name for the output."),
    "duplicate_path": Message("{path} is named twice:", "give each output a name of its own."),
    "kind_mismatch": Message(
        "{path} exists and is not a samehand {kind}, so it is not replaced:", "choose another name."
    ),
    "header_mismatch": Message(
        "{path} exists and is not a table from this command, so it is not replaced:",
        "choose another name.",
    ),
    "unwritable": Message("{path} cannot be written ({os_error}):", "choose another place."),
    "stale_report": Message(
        "The earlier report {path} cannot be removed ({os_error}):",
        "close it, or give another {@option:report}.",
    ),
    "run_unfinished": Message("The run is in progress or was interrupted."),
}
