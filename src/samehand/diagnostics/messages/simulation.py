"""Messages about the parameters of a simulation, and of random draws of trials."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "invalid_word_count": Message("{@option:words} must be whole numbers from 1 to {max_words}."),
    "invalid_correlation": Message("{@option:correlation} must lie from 0 to {max_correlation}."),
    "invalid_word_rates": Message(
        "{@option:word_false_accept} and {@option:word_detection} are fractions from "
        "{min_rate:f} to {max_rate:f}, and the first must be the smaller:",
        "write 0.1 for 10%.",
    ),
    "invalid_trials_or_seed": Message(
        "{@option:trials} must be from 1 to {max_trials:,}, and {@option:seed} 0 or more."
    ),
    "invalid_draw_count": Message(
        "{@option:references}, {@option:units} and {@option:repeats} must be 1 or more."
    ),
    "too_many_references": Message(
        "No writer has {references} known sample(s) of a word or character and one more in "
        "another document:",
        "lower {@option:references}, or label more writing.",
    ),
    "too_many_units": Message(
        "No writer has more than {max_unit_count} usable units:", "lower {@option:units}."
    ),
}
