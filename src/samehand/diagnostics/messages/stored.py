"""Population and collection files store sentences without their codes."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "note": Message("{text}"),
    "refusal": Message("{text}"),
}
