"""Messages about editing a comparison chart."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "unknown_entry": Message("That row, instance or exhibit is no longer in the case:", "reload."),
    "damaged": Message("The case’s chart is damaged:", "open an earlier copy of the case."),
    "too_many_rows": Message("A chart holds at most {max_count} rows:", "remove some."),
    "too_many_cuts": Message("A row holds at most {max_count} instances:", "start another row."),
    "word_not_found": Message(
        "No transcription in this case locates the word {word!r}:",
        "type one whole word or character of an exhibit’s text, or mark it on a page.",
    ),
    "no_example": Message("This row has no instance left to search with:", "mark one."),
    "nothing_recurs": Message(
        "No further word or group of letters clearly recurs on both sides.",
        "Mark one on a page to see its nearest matches.",
    ),
    "no_more_instances": Message("The writing of {name} has no further match."),
}
