"""Page preprocessing and page views. `title` names the page, as in "page 2 of a.pdf"."""

from samehand.diagnostics.messages import Message

_SIGNATURE_REMEDY = "For a signature, use {@method:signature}."

MESSAGES = {
    "blank": Message(
        "No writing was found in {title}: it is blank.", "Check the file, page and region."
    ),
    "font": Message(
        "The letters in {title} repeat exactly, so they are a font and not handwriting.",
        "Give a page written by hand, or choose the handwritten part with {@option:region}.",
    ),
    "no_handwriting": Message(
        "No handwriting was found in {title}: it seems to show something else.",
        "Give a sharp scan or photo of a written page, or choose the writing with "
        "{@option:region}. " + _SIGNATURE_REMEDY,
    ),
    "isolated_marks": Message(
        "{title} holds a single word, a signature or a small drawing, and no line of writing.",
        "For a word that both sides share, use {@method:same-text}. " + _SIGNATURE_REMEDY,
    ),
    "only_scribbles": Message(
        "Only scribbles, struck words or doodles were found in {title}.",
        "Give a page with clean writing, or choose it with {@option:region}. " + _SIGNATURE_REMEDY,
    ),
    "only_print": Message(
        "Only print was found in {title}.",
        "Give a page with handwriting, or choose the handwritten part with {@option:region}. "
        + _SIGNATURE_REMEDY,
    ),
    "printed_unit": Message("Only print was found in {title}.", "Give handwriting."),
    "low_resolution": Message(
        "The writing in {title} is too small in pixels to show its strokes.",
        "Scan it again at 300 dpi, or photograph it from closer.",
    ),
    "region_outside": Message(
        "the region {left},{top},{right},{bottom} holds nothing of {title}, which is {width_px} "
        "by {height_px} pixels:",
        "give left,top,right,bottom in pixels",
    ),
    "no_region": Message("Not used: regions are marked on other pages, and none on this one."),
    "none_selected": Message(
        "No page of {name} is selected.", "Check the page number of each region."
    ),
    "multiple_inks": Message(
        "{title} is in more than one ink; if not in one hand, use {@option:region}."
    ),
    "other_ink_removed": Message("Marks in another ink were left out of {title}."),
    "mirrored": Message("{title} was a mirror image, and has been flipped."),
    "half_height": Message(
        "{title} was at half its height, like a fax that has lost its resolution, and has been "
        "stretched."
    ),
    "sideways": Message("{title} lay on its side, and has been turned."),
    "upside_down": Message("{title} was upside down, and has been turned."),
    "orientation_uncertain": Message(
        "{title} may be upside down or mirrored; if it is, turn it and try again."
    ),
    "one_skipped": Message("A page was not used. {reason}"),
    "several_skipped": Message("{page_count} pages were not used. {reason}"),
    "components_removed": Message("Left out: {labels}."),
    "segmented_units": Message("Cut as: {units}."),
    "text_mismatch": Message("It does not match its text: {mismatch}."),
    "key_segments": Message("{name} shows {segments}."),
    "key_mismatch": Message("{name} does not match its text: {mismatch}."),
}
