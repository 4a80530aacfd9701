"""Diagnostics in the web app name the labels of its controls, and its pages."""

from samehand.diagnostics.terms import Terms

_CONTROL_LABELS = {
    "false_accept": "Rate of false accepts",
    "known": "Known writing",
    "known_region": "View and mark regions",
    "pages": "Pages to use",
    "region": "View and mark regions",
    "sentence": "Questioned sentence",
    "table": "Pair by a table",
    "text": "What the images say",
    "threshold": "Likelihood ratio needed to join pages",
    "top": "Matches to show",
}
_COMMAND_LOCATIONS = {
    "calibrate": "the Populations page",
    "evaluate": "the Populations page",
    "group": "a collection’s Groups tab",
    "hands": "the Hands page",
    "index": "a collection’s Pages tab",
    "inspect": "“View and mark regions”",
    "list_pages": "a collection’s Pages tab",
    "search": "a collection’s Search tab",
    "verify": "the Compare page",
}
_CALIBRATE = "The Populations page makes one."


def _format_control(name: str) -> str:
    return f"“{_CONTROL_LABELS.get(name, name.replace('_', ' ').capitalize())}”"


WEB_TERMS = Terms(
    format_option=_format_control,
    format_command=lambda name: _COMMAND_LOCATIONS.get(name, f"the command line’s {name} command"),
    format_method="the method “{}”".format,
    remedies={
        "case.no_known": "add at least one file under {@option:known}.",
        "case.sentence_unsupported": "choose {@method:signature}, or remove the sentence.",
        "case.signature_in_sentence": "mark the sentence alone as a region, or remove it.",
        "case.text_unsupported": "choose {@method:same-text}, or leave the text empty.",
        "case.unpaired_sentence": "mark a sentence for each item and subject, or for none.",
        "collection.disk_full": "free some space and try again; the pages stored so far are kept",
        "collection.empty": "add some on {@command:index}.",
        "collection.io_error": (
            "check the disk and its space, and try again; the pages stored so far are kept"
        ),
        "collection.locked": "close that and try again; the pages stored so far are kept",
        "collection.memory_limit": "save it in the workspace, or export and import it",
        "collection.not_found": "restore its file, or restart the app to make an empty one",
        "population.damaged": "copy it again, or choose another. " + _CALIBRATE,
        "population.not_a_file": "choose a population file. " + _CALIBRATE,
        "population.not_renewable": "choose another population. " + _CALIBRATE,
        "population.renewed": "Making it again on the Populations page saves that time in future.",
        "population.required": "choose one under {@option:population}. " + _CALIBRATE,
        "population.wrong_method": (
            "choose {population_method} under {@option:method}, or a population made for {method}."
        ),
        "rate.too_few_trials": (
            "enter {min_false_accept:.2g} or more, or choose a population of more writers."
        ),
        "request.unknown_population": "Choose another, or import it on the Populations page.",
        "request.too_large": "Choose fewer at a time, or scan at 300 dpi.",
        "sample.no_covered_unit": "choose a population that has them, or use {@method:same-text}.",
        "sample.no_shared_unit": (
            "enter the text under {@option:text}, add known samples of the same text, or use "
            "{@method:free-text}."
        ),
        "sample.out_of_domain": "A population of similar writing would sharpen it. " + _CALIBRATE,
        "sample.signature_too_long": "mark each signature with {@option:region}.",
        "sample.uncovered_units": "To use them, choose a population that has them.",
        "sample.units_out_of_domain": (
            "check that each image is named after what it shows, or choose a population of the "
            "same style."
        ),
        "selection.empty_region": "its right edge must exceed its left, and its bottom its top",
        "selection.invalid_region": "give its four edges in whole pixels",
        "page.region_outside": "mark it again with {@option:region}",
        "text.mismatch": (
            "See the cut with {@command:inspect} and mark the lines there, correct "
            "{@option:text}, or name each image after the word or character that it shows."
        ),
        "text.missing": (
            "fill in {@option:text}, or name each image after the word or character that it shows."
        ),
        "text.segmented_by_spacing": "check the cut with {@command:inspect}.",
    },
)
