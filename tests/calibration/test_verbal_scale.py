import math

import pytest

from samehand.calibration.verbal_scale import (
    IMITATION,
    format_lr,
    format_statement,
    format_verbal_support,
)


@pytest.mark.parametrize(
    ("ratio", "text", "words"),
    [
        (1, "1", "no support for either proposition"),
        (0.99, "1", "no support for either proposition"),
        (1.99, "1.9", "no support for either proposition"),
        (2, "2", "weak support for the same writer"),
        (99.9, "99", "moderate support for the same writer"),
        (100, "100", "moderately strong support for the same writer"),
        (1289, "1,200", "strong support for the same writer"),
        (1e4, "10,000", "very strong support for the same writer"),
        (3e6, "3,000,000", "extremely strong support for the same writer"),
        (1 / 35, "1/35", "moderate support for different writers"),
    ],
)
def test_format_lr_truncates_and_matches_verbal_band(ratio, text, words):
    assert format_lr(math.log10(ratio)) == text
    assert format_verbal_support(math.log10(ratio)) == words


def test_format_statement_names_findings_and_alternative():
    assert format_statement(2) == (
        "The findings are about 100 times more probable if one person wrote both samples "
        "than if different people wrote them."
    )
    assert format_statement(-1, IMITATION) == (
        "The findings are about 10 times more probable if the signature was imitated or disguised "
        "than if it was signed naturally by the known writer."
    )
    assert format_verbal_support(-1, IMITATION) == "moderate support for imitation or disguise"
    assert format_verbal_support(1, IMITATION).endswith("natural signing by the known writer")
