"""Messages about labelled data that is insufficient to calibrate on."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "single_class": Message(
        "A calibration needs pairs from the same writer and pairs from different writers.",
        "Give two or more documents each from several writers.",
    ),
    "too_few_unit_writers": Message(
        "{method} needs a word or character that 10 writers or more each wrote in two documents:",
        "label more writers' samples of the same text, or use {@method:same-text}.",
    ),
}
