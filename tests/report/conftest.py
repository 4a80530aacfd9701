import re
from html import unescape

import pytest

import samehand
from tests.synthetic_words import write_words

WORDS = ("lemon", "garden", "river")


@pytest.fixture(scope="session")
def extract_text():
    """Returns the visible text of an HTML page."""

    def strip_markup(html):
        return " ".join(unescape(re.sub(r"<[^>]*>", "", html.split("</head>")[1])).split())

    return strip_markup


@pytest.fixture(scope="session")
def word_directory(tmp_path_factory):
    """A directory with a manifest: twelve synthetic writers, each with three words five times."""
    directory = tmp_path_factory.mktemp("words")
    write_words(directory, WORDS, 5, "<i>w")
    return directory


@pytest.fixture(scope="session")
def get_population_path(word_directory):
    """Returns the path of a method's population of those writers, calibrated once."""

    def calibrate_once(method):
        path = word_directory / f"{method}.population"
        if not path.exists():
            samehand.calibrate(word_directory / "manifest.csv", method=method, output=path)
        return path

    return calibrate_once
