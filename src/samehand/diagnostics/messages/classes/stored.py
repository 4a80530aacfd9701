"""Messages about the stored classes, collections and calibrations of the web app."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "unnamed": Message("A class check is stored as it is made:", "create it with a name."),
    "unknown_part": Message("The pairing was changed elsewhere:", "reload the page."),
    "unknown_output": Message("The last check made no such report:", "reload the page."),
    "empty_name": Message("A student needs a name:", "type one."),
    "page_out_of_range": Message("{name} has only {page_count:count page}:", "choose among those."),
    "unused_pages": Message("Pages of {name} that belong to no student: {pages:names}."),
    "shared_pages": Message(
        "Pages of {name} that are listed twice: {pages:names}.", "Move each to its student."
    ),
    "unknown_search": Message("That search is no longer held:", "search again."),
    "nothing_to_compare": Message(
        "There is no other writing to compare it with:", "choose a page in a larger group."
    ),
    "unknown_upload": Message("Those files are no longer held:", "add them again."),
    "outside_upload": Message(
        "The manifest lists {path}, which is not among the files added:",
        "add the folder that holds both the manifest and its scans.",
    ),
}
