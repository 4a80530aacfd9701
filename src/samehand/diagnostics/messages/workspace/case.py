"""Case files, their edits, and comparisons with several subjects."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "no_questioned": Message("There is no questioned writing:", "add at least one file."),
    "no_subject": Message("There is no known writing:", "add at least one file for a subject."),
    "invalid_subjects": Message(
        "The subjects must be a mapping from each name to that person's samples."
    ),
    "subject_without_paths": Message(
        "{@option:subject} {name} has no known writing:", "give a name, and then its paths."
    ),
    "conflicting_argument": Message("{argument} does not go with {other}:", "leave it out. {hint}"),
    "population_needed": Message(
        "This case uses the population {name!r}:", "give its file with {@option:population}."
    ),
    "population_unexpected": Message(
        "This case uses the bundled population:", "leave out {@option:population}."
    ),
    "others_refused": Message(
        "No ratio against the other subjects is given, because a comparison was refused."
    ),
    "others_imitation": Message(
        "No ratio against the other subjects is given, because one may have imitated another."
    ),
    "others_unsupported": Message(
        "No ratio against the other subjects is given: it assumes that one of them wrote it, and "
        "none has even moderate support against an unrelated writer."
    ),
    "unknown_record": Message("That {kind} is no longer in the case:", "reload it."),
    "side_not_empty": Message("{name} still has exhibits:", "remove them first."),
    "invalid_value": Message("{field}: {detail}."),
    "edit_conflict": Message(
        "Another tab changed this to “{current}” in the meantime.", "Choose which to keep."
    ),
}
