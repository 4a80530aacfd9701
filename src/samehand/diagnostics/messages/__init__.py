"""The message of every diagnostic code. The code `topic.name` is `MESSAGES[name]` of `topic`,
which is a module here or a dotted path into a subpackage.

Templates are format strings over the diagnostic's parameters, with these additions:

- `{@option:false_accept}`, `{@command:calibrate}` and `{@method:signature}` name a control, which
  each interface words in its own `Terms`. No template contains a flag.
- `{count:count page}` gives "1 page" or "1,200 pages", `{names:names}` a shortened list, and
  `{rate:percent}` a percentage. Any other list is joined by commas.
- A parameter that is itself a `Diagnostic` is formatted in the same terms.
"""

from importlib import import_module
from typing import NamedTuple


class Message(NamedTuple):
    """`cause` ends in a full stop, or in a colon where `remedy` continues the sentence."""

    cause: str
    remedy: str = ""


def get_message(code: str) -> Message:
    topic, name = code.rsplit(".", 1)
    return import_module(f"{__name__}.{topic}").MESSAGES[name]
