"""Messages about a requested false-accept rate."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "malformed": Message("{text!r} is not a rate:", "write it as 0.01 or as 1%."),
    "out_of_range": Message(
        "{@option:false_accept} must lie between 0 and 1:", "write 0.01 for 1%."
    ),
    "out_of_inclusive_range": Message(
        "{@option:false_accept} is a fraction above 0 and at most 1, not {value}:",
        "write 0.01 for 1%.",
    ),
    "too_few_trials": Message(
        "The population was validated on {trial_count:,} rival pairs, too few to promise "
        "{@option:false_accept} {false_accept:g}:",
        "ask for {min_false_accept:.2g} or more, or calibrate on more writers.",
    ),
}
