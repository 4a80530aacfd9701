"""Invalid arguments, and failures of the process, on the command line."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "out_of_memory": Message(
        "there is not enough memory:", "close other programs, or give less at once"
    ),
    "calibrate_input": Message("calibrate needs either MANIFEST... or {@option:renew} FILE."),
    "conflicting_actions": Message(
        "Adding, {@option:list} and {@option:remove} are separate jobs:", "give one at a time."
    ),
    "pages_without_remove": Message(
        "{@option:pages} goes with {@option:remove}.", "To leave pages out, remove them afterwards."
    ),
    "invalid_upload_limit": Message("{@option:max_upload_mib} must be 1 or more, not {size_mib}."),
    "port_unavailable": Message(
        "Port {port} is in use or not allowed:", "choose another with {@option:port}, or 0 for any."
    ),
    "invalid_miss_rate": Message(
        "{@option:miss} is a fraction between 0 and 1, not {rate:g}:", "write 0.05 for 5%."
    ),
    "missing_samples": Message(
        "verify needs QUESTIONED first and then {@option:known} PATH..., or {@option:cases} FILE."
    ),
    "csv_without_cases": Message(
        "{@option:csv} goes with {@option:cases}.",
        "For one case, use {@option:json} or {@option:report}.",
    ),
    "unused_sample": Message(
        "{@option:sample_file} defines {name!r}, which is not used:",
        "give that name as QUESTIONED, or after {@option:known}, {@option:sentence} or "
        "{@option:known_sentence}.",
    ),
    "example_with_samples": Message(
        "{@option:example} brings its own files:", "leave out yours, or leave it out."
    ),
    "single_case_argument": Message(
        "{argument} belongs to one case:", "with {@option:cases}, put it in the table."
    ),
}
