"""Access to the web app, and its background jobs."""

from samehand.diagnostics.messages import Message

MESSAGES = {
    "token_required": Message(
        "This needs the token that changes each time the app starts.",
        "Open the address that samehand showed when it started, and then retry here.",
    ),
    "unknown_job": Message("That job ended when the app stopped:", "start it again."),
}
