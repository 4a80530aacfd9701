"""Messages about the example of a query, and the pages that are searched."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "no_example": Message(
        "nothing says what to look for:",
        "mark it with {@option:region}, or give {@option:word} and {@option:text}.",
    ),
    "several_files": Message("{name} holds several files:", "give the one that has the example."),
    "page_required": Message(
        "{name} has several pages:", "say which one the region is on, as in 2:{box}."
    ),
    "region_outside": Message(
        "the region {box} is outside {name}, which is {width_px} by {height_px} pixels."
    ),
    "blank_region": Message(
        "The region {box} of {name} holds no handwriting that is used:",
        "mark a word or a letter. {@command:inspect} shows which ink is left out.",
    ),
    "long_example": Message(
        "the region {box} of {name} holds over a hundred letters:", "mark a few words at most."
    ),
    "no_text": Message(
        "a word can be typed only if {name} has a transcription:",
        "give {@option:text}, or mark the word with {@option:region}.",
    ),
    "several_words": Message(
        "{word!r} is more than one word or character:", "type one, or mark them all."
    ),
    "word_not_in_text": Message(
        "the transcription of {name} does not have the word {word!r}:",
        "type a whole word of it, or mark the letters.",
    ),
    "word_not_located": Message(
        "It is unclear where {word!r} begins and ends in {name}:", "mark it instead."
    ),
    "invalid_top": Message("{@option:top} must be a whole number from 1, not {top}."),
    "page_skipped": Message("Not searched: {reason}"),
}
