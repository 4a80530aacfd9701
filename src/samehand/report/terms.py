"""Diagnostics in a report use plain words: its reader does not run samehand."""

from samehand.diagnostics.terms import Terms

_OPTION_PHRASES = {
    "false_accept": "a false-accept rate of",
    "known_pages": "a page selection",
    "known_region": "a marked region",
    "pages": "a page selection",
    "region": "a marked region",
    "text": "a transcription",
}
_COMMAND_PHRASES = {
    "calibrate": "a new calibration",
    "group": "a grouping",
    "hands": "an analysis for changes of hand",
    "index": "indexing",
    "inspect": "an inspection of the page",
    "list_pages": "the collection’s list of pages",
    "renew": "a renewal of the file",
    "search": "a search",
    "verify": "a comparison of its own",
}

REPORT_TERMS = Terms(
    format_option=lambda name: _OPTION_PHRASES.get(name, f"the {name.replace('_', ' ')}"),
    format_command=lambda name: _COMMAND_PHRASES.get(name, name),
    format_method="the {} method".format,
    remedies={
        "dataset.training_writers": "An evaluation without them would be fairer.",
        "population.renewed": "",
        "population.required": "one has to be calibrated for {@method:{method}}.",
        "sample.no_covered_unit": (
            "it takes a population with such samples, or else {@method:same-text}."
        ),
        "sample.out_of_domain": "A population of similar writing would sharpen it.",
        "sample.signature_too_long": "each signature has to be cut out or marked as a region.",
        "sample.uncovered_units": (
            "A population with other people’s samples of them would allow their use."
        ),
        "text.mismatch": (
            "The transcription has to be corrected, the lines marked as regions, or each image "
            "named after the word or character that it shows."
        ),
        "text.segmented_by_spacing": "check the cut in the pictures of the samples.",
    },
)
