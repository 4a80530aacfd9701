"""Messages about the parameters of a method that `calibrate` sets."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "malformed": Message("{text!r} is not a parameter:", "write NAME=VALUE."),
    "unsupported": Message("{method} has no parameters.", "Leave them out."),
    "unknown": Message("{method} has no parameter {name!r}.", "Choose from {names}."),
    "invalid_choice": Message(
        "The parameter {name} cannot be {value!r}.", "Choose from {choices}."
    ),
    "invalid_integer": Message(
        "The parameter {name} must be an integer from {minimum} to {maximum}, not {value!r}."
    ),
    "invalid_number": Message(
        "The parameter {name} must be a number from {minimum} to {maximum}, not {value!r}."
    ),
    "with_renewal": Message(
        "A renewed population keeps its parameters:", "leave them out, or calibrate anew."
    ),
}
