"""Messages about a sample or a pair that a method refuses, or whose ratio it limits."""

from samehand.diagnostics.messages import Message

_SHOW_WRITERS = "{@command:hands} shows the parts."
_SELECT_WRITER = "Choose one writer's part with {@option:pages} or {@option:region}; "

MESSAGES = {
    "too_short": Message(
        "There is too little writing to judge: about {letter_count:.0f} letters, where "
        "{min_letter_count} are needed.",
        "Give more of it, or use {@method:signature} for a signature and {@method:same-text} "
        "for words that both sides share.",
    ),
    "signature_like": Message(
        "This has the length and shape of a signature, which a forger can practise.",
        "Use {@method:signature} for a signature, or give more running text.",
    ),
    "forgeable": Message(
        "No image holds more than a few words, which a forger can practise, so the ratio is held "
        "under 100.",
        "For signatures, use {@method:signature}.",
    ),
    "out_of_domain": Message(
        "The population holds little writing like this, so the ratio rests on the calibration for "
        "unknown scripts.",
        "A population of similar writing, made with {@command:calibrate}, would sharpen it.",
    ),
    "unrelated_scripts": Message(
        "The two sides are in unrelated scripts, and no calibration covers that.",
        "Give known writing in the script of the questioned writing, with both sides upright.",
    ),
    # Quality outside the calibration.
    "not_writing": Message(
        "This ink looks like loops, hatching or doodles, and not like writing in any script.",
        "If the page also holds writing, choose it with {@option:region}.",
    ),
    "damaged": Message(
        "The strokes are too broken, or too mixed with other marks, for the calibration to cover.",
        "Scan the original in grey or colour, or choose a clean part with {@option:region}.",
    ),
    "flattened": Message(
        "The letters are flatter than any that the calibration covers, as in a fax that has lost "
        "its resolution.",
        "Restore the image's proportions, or scan the original.",
    ),
    # Values of `Scores.floor_warning` and `Scores.ceiling_warning`.
    "style_mismatch_floor": Message(
        "The two sides seem to differ in script or style, which alone makes writing look unlike, "
        "so the ratio is held back.",
        "If they do, compare writing of the same kind.",
    ),
    "style_mismatch_ceiling": Message(
        "The two sides seem to differ in script or style, and the calibration for that supports "
        "no higher ratio.",
        "If they do, compare writing of the same kind.",
    ),
    "quality_limit": Message(
        "One side's strokes, proportions or orientation are at the edge of what the calibration "
        "covers, so the ratio is held nearer to 1.",
        "Check the page with {@command:inspect}, and give a cleaner, upright scan.",
    ),
    "stroke_width_floor": Message(
        "The strokes on one side are much heavier for their size than on the other. Another "
        "pen, screen or scanner alone makes writing look unlike, so the ratio is held back.",
        "Compare writing that was made and scanned in the same way.",
    ),
    "forgeable_ceiling": Message(
        "So little writing can be practised by a forger, so the ratio is held down.",
        "For a signature, use {@method:signature}.",
    ),
    "atypical_ceiling": Message(
        "Both sides are unusual for the population, and unfamiliar writing all looks alike, so the "
        "ratio is held down.",
        "A population with more writers of this style would lift it.",
    ),
    # Several writers in one sample.
    "multi_writer_page": Message(
        "{title} is clearly in more than one hand: the writing at {outlier_regions} differs from "
        "that at {dominant_regions}.",
        "Choose one writer's part with {@option:region}; " + _SHOW_WRITERS,
    ),
    "outlier_lines_removed": Message(
        "Lines in another hand were left out of {title}, at {outlier_regions}."
    ),
    "multi_writer": Message(
        "The sample is clearly in more than one hand: {outliers}.", _SELECT_WRITER + _SHOW_WRITERS
    ),
    "possibly_multi_writer": Message(
        "These pages may be in more than one hand: {outliers}.", _SELECT_WRITER + _SHOW_WRITERS
    ),
    "isolated_words": Message(
        "The images hold a word or two each, and are too unlike to be pooled as running text.",
        "Use {@method:same-text} for words that both sides share, or {@method:signature}.",
    ),
    # Words, characters and signatures.
    "no_shared_unit": Message(
        "The questioned and the known writing share no word or character that can be compared:",
        "say what a line shows with {@option:text}, give known samples of the same text, or use "
        "{@method:free-text}.",
    ),
    "unpaired_units": Message("Left out, because no known sample shows them: {units}."),
    "no_covered_unit": Message(
        "The population has none of this text ({units}), and {method} needs other people's "
        "samples of it:",
        "run {@command:calibrate} with {@method:{method}} on such samples, or use "
        "{@method:same-text}.",
    ),
    "uncovered_units": Message(
        "Left out, because the population lacks them: {units}.",
        "To use them, run {@command:calibrate} with {@method:{method}} on other people's samples "
        "of them.",
    ),
    "units_out_of_domain": Message(
        "This writing is unlike anyone's in the population, which therefore cannot weigh it:",
        "check that each image is named after what it shows, or calibrate on writers of the same "
        "style.",
    ),
    "signature_too_simple": Message(
        "{name} shows only a plain stroke or a dot, which anyone could make:",
        "give a picture of the whole signature.",
    ),
    "signature_too_long": Message(
        "{name} holds far more than one signature:",
        "cut the signature out, or choose it with {@option:region} (for the known ones "
        "{@option:known_region}, one region for each signature).",
    ),
    # Nested in other messages, so without a full stop.
    "outliers": Message("{outlier_names:names} differs from {majority_names:names}"),
    "truncated_units": Message("{units} and {omitted_count} more"),
}
