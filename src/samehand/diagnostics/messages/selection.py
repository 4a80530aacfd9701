"""Messages about how a caller specifies samples, pages and regions."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "no_files": Message("a sample holds no files:", "give at least one"),
    "empty_path": Message("a path is empty:", "name a file or a folder"),
    "invalid_image_type": Message(
        "a sample cannot be a {type_name}:",
        "give a path, a file's bytes, a Pillow image or a NumPy array",
    ),
    "invalid_samples_type": Message(
        "The {label} must be a path, a Pillow image, an array or a list of them."
    ),
    "invalid_source_field": Message("A Source cannot take {value}:", "write it as in {example}."),
    "not_single": Message(
        "Give one {label}.", "For several files as one sample, give their folder."
    ),
    "missing_text": Message("Nothing says what the {label} shows:", "give its text."),
    "invalid_pages": Message(
        "{text!r} is not a list of pages:", "write numbers from 1 to {max_pages}, as in 1,3-5"
    ),
    "page_out_of_range": Message(
        "{name} has no page {page_number}:", "choose from 1 to {page_count}"
    ),
    "single_page": Message("{name} has no page {page_number}:", "its only page is 1"),
    "invalid_region": Message(
        "{text!r} is not a region:",
        "write LEFT,TOP,RIGHT,BOTTOM in whole pixels, as in 100,400,2300,1500, with 2: before it "
        "for page 2 alone",
    ),
    "empty_region": Message(
        "the region {text!r} is empty:",
        "write LEFT,TOP,RIGHT,BOTTOM, where the last two are the far corner, not a width and a "
        "height",
    ),
    "no_active_region": Message("no region is on a chosen page of {name}:", "check its number"),
    "count_mismatch": Message(
        "{@option:{option}} is given {value_count} times for {sample_count} known samples:",
        "give it once for all, or once for each in order ('{select_all}' chooses nothing, and + "
        "joins the regions of one file).",
    ),
    "invalid_sample_file": Message(
        "{@option:sample_file} takes NAME PATH and at most one each of pages=LIST, region=BOX and "
        "text=TEXT, not {text!r}."
    ),
}
