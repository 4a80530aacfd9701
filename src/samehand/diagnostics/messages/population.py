"""Opening, fitting and renewing a population, and its overlap with the samples."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "damaged": Message(
        "{name} is damaged or is not a population file:",
        "copy it again, or make it anew with {@command:calibrate}",
    ),
    "too_large": Message("{name} is past the limit of 1 GiB:", "calibrate on fewer samples"),
    "newer_format": Message("{name} was made by a newer samehand:", "upgrade samehand to use it"),
    "not_a_file": Message(
        "{name} is not a population file:", "name one that {@command:calibrate} wrote."
    ),
    "required": Message(
        "{method} needs a population of other people's samples of the same text:",
        "make one with {@command:calibrate} and {@method:{method}}, then give it as "
        "{@option:population}.",
    ),
    "wrong_method": Message(
        "{name} was made for the method {population_method}, not {method}:",
        "give {population_method} as {@option:method}, or calibrate for {method}.",
    ),
    "renewed": Message(
        "{name} was made by an earlier model and was renewed for this run.",
        "To do that once and for all, use {@command:renew}.",
    ),
    "fixed_order": Message("{name} cannot take another {@option:order}:", "leave it out."),
    "not_renewable": Message(
        "{name} was made by another model and holds no ink to renew it from:",
        "install samehand again, or make a population with {@command:calibrate}.",
    ),
    "too_few_writers": Message(
        "Too few writers to calibrate: {writer_count} have two usable documents or more, and at "
        "least {min_writer_count} must ({advised_writer_count} or more are advised).",
        "Add writers, or use the bundled population.",
    ),
    "few_writers": Message(
        "Only {writer_count} writers have two documents or more, so the bounds are narrow and the "
        "figures uncertain.",
        "{advised_writer_count} or more are advised.",
    ),
    "refused_scans": Message("Refused scans were left out: {refusals:names}"),
    "few_forgeries": Message(
        "The population has forgeries of fewer than {min_writer_count} writers, so the "
        "calibration and figures against a skilled imitation are the bundled ones."
    ),
    "exhausted": Message(
        "These scans are most of the population {name}, and cannot be judged against themselves:",
        "use a population of other writers.",
    ),
    "member_scans": Message(
        "Some scans are in the population ({names:names}), so their writers were left out of it."
    ),
    "training_scans": Message(
        "The bundled model was made from some of these scans ({names:names}), so its validation "
        "does not describe them."
    ),
}
