"""Messages about transcriptions, and about reading words, characters and signatures."""

from samehand.diagnostics.messages import Message

_NAME_IMAGES = "name each image after the word or character that it shows"

MESSAGES = {
    "no_words": Message("the text {text!r} has no words:", "give what {name} says"),
    "missing": Message(
        "Nothing says what {name} shows:", f"give {{@option:text}}, or {_NAME_IMAGES}."
    ),
    "blank_regions": Message(
        "The regions of {name} are blank:", "choose ones that hold the writing."
    ),
    "mismatch": Message(
        "{title} does not match its text: {mismatch}.",
        "See the cut with {@command:inspect}, then correct {@option:text}, choose the lines with "
        f"{{@option:region}}, or {_NAME_IMAGES}.",
    ),
    "segmented_by_spacing": Message(
        "{name} was cut to its text by spacing and widths, without reading the letters:",
        "check the cut with {@command:inspect} and {@option:text}.",
    ),
    "uncertain_units": Message("Left out of {name}, because they are missing or unclear: {units}."),
    "pooled_words": Message(
        "The population lacks most of these words, so {method} judges the longest {max_words} at "
        "most by statistics pooled over other words, which are weaker.",
        "For their own statistics, run {@command:calibrate} on other people's samples of them.",
    ),
    "form_removed": Message(
        "Print, lines or a stamp were removed from {title}:", "check that the writing is whole."
    ),
    "inseparable": Message(
        "Print or a stamp covers the writing in {title}, and cannot be separated from it.",
        "Give a colour scan, or another sample.",
    ),
    "image_skipped": Message("An image was not used. {reason}"),
    # Values of `Segmentation.mismatch`. They are nested in other messages, so have no full stop.
    "excess_ink": Message("it holds far more writing than {unit!r}"),
    "too_long": Message("more than {max_count} {unit_type}s cannot be cut"),
    "count_mismatch": Message(
        "its spaces show {segment_count} pieces, and the text has {token_count} {unit_type}s"
    ),
    "poor_alignment": Message(
        "its spaces and widths do not clearly fit the {token_count} {unit_type}s of the text"
    ),
    "few_matches": Message("only {matched_count} of its {token_count} {unit_type}s were found"),
    "untranscribed": Message(
        "{matched_count} of its {token_count} {unit_type}s were found, "
        "but most of the writing is something else"
    ),
}
