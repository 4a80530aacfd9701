"""Reading and evaluating a labelled dataset."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "no_manifest": Message("Give a manifest, or a folder with a folder for each writer."),
    "no_usable_scan": Message("None of the scans can be used. The first: {cause}"),
    "copy": Message("{path} repeats {original_path}"),
    "copies": Message("Copies of other scans were left out: {copies:names}."),
    "conflicting_copies": Message(
        "Copies of other scans were left out: {copies:names}. Where a copy had another writer's "
        "label, both were left out."
    ),
    "training_writers": Message(
        "The bundled model was made from scans of {writer_count:,} of these writers "
        "({writers:names}), so figures on them would flatter it.",
        "Leave them out, as choosing test with {@option:split} does.",
    ),
    "training_overlap": Message(
        "The bundled model was made from scans of {writer_count:,} of these writers, which no "
        "cross-validation undoes: the figures may flatter it."
    ),
    "no_trials": Message("There is nothing to compare:", "give each writer two documents or more."),
    "too_many_references": Message(
        "No writer has more than {references} documents:", "lower {@option:references}."
    ),
    "missing_text": Message(
        "Choosing {pairs} with {@option:pairs} needs a text for every row of the manifest."
    ),
    "invalid_count": Message(
        "{@option:references}, {@option:units} and {@option:repeats} start at 1, and "
        "{@option:seed} at 0."
    ),
    "invalid_pairs": Message("{@option:pairs} must be one of {choices}."),
    "pairs_unsupported": Message(
        "{method} always pairs like with like:", "leave out {@option:pairs}."
    ),
    "units_unsupported": Message(
        "{method} has no units:", "give {@method:same-text} with {@option:units}."
    ),
    "single_writer": Message(
        "There is only one writer, so no pair of different writers:", "add writers."
    ),
    "missing_class": Message(
        "The writing gives no same-writer pairs, or no pairs of different writers:",
        "give two documents or more each from several writers.",
    ),
    "missing_class_in_selection": Message(
        "The writing gives no same-writer pairs, or no pairs of different writers, among the "
        "{pairs} pairs:",
        "give two documents or more each from several writers.",
    ),
    "few_writers": Message(
        "Only {writer_count} writers give same-writer pairs: the figures are rough."
    ),
    "refused_scans": Message(
        "A refused pair counts as an error in the EER and as a ratio of 1 in Cllr. Refused: "
        "{refusals:names}"
    ),
    "missing_alternative": Message(
        "No pairs show {alternative}, which is what this method's ratio is weighed against."
    ),
}
