"""Messages about the choice of a method and its options."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "unknown": Message("There is no method {name!r}.", "Choose from {methods}."),
    "order_unsupported": Message(
        "{@option:order} belongs to {@method:decision-fusion}.", "Leave it out."
    ),
    "order_out_of_range": Message("{@option:order} must be from 1 to {max_order}, not {order}."),
    "words_omitted": Message(
        "Some words may be left out: {method} fuses the best {max_words} words at most, and only "
        "words that the same writers of the population wrote.",
        "With {@method:same-text}, all are used.",
    ),
}
