"""Messages about the process's environment."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "invalid_worker_count": Message(
        "SAMEHAND_WORKERS is {value!r}.", "Set it to a whole number from 1."
    ),
}
