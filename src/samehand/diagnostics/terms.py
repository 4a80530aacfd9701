"""How one interface names its controls in a message."""

from collections.abc import Callable, Mapping
from typing import NamedTuple


class Terms(NamedTuple):
    """The wording of one interface.

    Attributes:
        format_option, format_command, format_method: from a name in the Python API to the text
            that stands for it.
        remedies: by code, templates that replace the remedy of the shared message.
    """

    format_option: Callable[[str], str]
    format_command: Callable[[str], str]
    format_method: Callable[[str], str]
    remedies: Mapping[str, str] = {}


_SOURCE_FIELDS = {
    "region": "a region",
    "known_region": "a region of each known file",
    "pages": "a page selection",
    "known_pages": "a page selection for each known file",
}

API_TERMS = Terms(
    format_option=lambda name: _SOURCE_FIELDS.get(name, f"`{name}`"),
    format_command="`{}`".format,
    format_method="the method `{}`".format,
)
"""For Python and for JSON, which is the same text from the command line and the web app."""
