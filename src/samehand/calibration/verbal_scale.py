"""Likelihood ratios in words: the number first, then the ENFSI verbal scale.

The bands are those of the ENFSI Guideline for Evaluative Reporting in Forensic Science (2015).
A ratio says how much more probable the findings are under one proposition than under the other.
It is never the probability that someone wrote the text.
"""

import math

UNRELATED = "unrelated writer"
IMITATION = "skilled imitation"

# Each pair is the ratio's numerator, then its denominator. The `signature` method cannot tell
# imitation from disguise, so a ratio under 1 must never read as support for another writer.
PROPOSITIONS = {
    UNRELATED: (
        "The questioned writing was made by the writer of the known writing.",
        "The questioned writing was made by another, unrelated writer.",
    ),
    IMITATION: (
        "The questioned signature was signed naturally by the known writer.",
        "The questioned signature was imitated by another writer or disguised by the known writer.",
    ),
}
PROPOSITION_LABELS = {
    UNRELATED: ("the same writer", "different writers"),
    IMITATION: ("natural signing by the known writer", "imitation or disguise"),
}
_STATEMENT_CLAUSES = {
    UNRELATED: (
        ("one person wrote both samples", "different people wrote them"),
        ("different people wrote the samples", "one person wrote both"),
    ),
    IMITATION: (
        ("the signature was signed naturally by the known writer", "it was imitated or disguised"),
        ("the signature was imitated or disguised", "it was signed naturally by the known writer"),
    ),
}
"""The supported and the other clause: for a ratio above 1, then for one below."""
NONTARGET_LABELS = {UNRELATED: "different-writer", IMITATION: "forgery"}
ALTERNATIVE_PHRASES = {UNRELATED: "an unrelated writer", IMITATION: "a skilled imitation"}
CAUTION = "This is the weight of the evidence, not the probability that this person wrote it."

_MIN_SUPPORT_LR = 2
VERBAL_BANDS = (
    (1e6, "extremely strong"),
    (1e4, "very strong"),
    (1e3, "strong"),
    (1e2, "moderately strong"),
    (1e1, "moderate"),
    (_MIN_SUPPORT_LR, "weak"),
)
ALTERNATIVE_LABELS = {UNRELATED: "different writers", IMITATION: "skilled imitation"}
"""What the non-target validation pairs are. They hold no disguise."""
_ROUNDING_TOLERANCE = 1e-9


def _truncate_magnitude(log10_lr: float) -> float:
    """The ratio or its inverse, truncated to two significant figures so as never to overstate."""
    log10_magnitude = abs(log10_lr)
    step = 10.0 ** (math.floor(log10_magnitude) - 1)
    return round(math.floor(10**log10_magnitude / step + _ROUNDING_TOLERANCE) * step, 1)


def _format_magnitude(magnitude: float) -> str:
    return f"{magnitude:,.0f}" if magnitude >= 10 else f"{magnitude:g}"


def format_lr(log10_lr: float) -> str:
    """The ratio as "1,200" or "1/35"."""
    magnitude = _truncate_magnitude(log10_lr)
    return (
        _format_magnitude(magnitude)
        if log10_lr >= 0 or magnitude == 1
        else f"1/{_format_magnitude(magnitude)}"
    )


def format_lr_range(log10_lrs: tuple[float, float]) -> str:
    return " to ".join(map(format_lr, log10_lrs))


def format_verbal_support(log10_lr: float, alternative: str = UNRELATED) -> str:
    """The ratio's band on the verbal scale: "moderate support for the same writer"."""
    for lower_bound, strength in VERBAL_BANDS:
        if _truncate_magnitude(log10_lr) >= lower_bound:
            return f"{strength} support for {PROPOSITION_LABELS[alternative][int(log10_lr < 0)]}"
    return "no support for either proposition"


def format_statement(log10_lr: float, alternative: str = UNRELATED) -> str:
    """What the ratio means, as one sentence in plain language."""
    magnitude = _truncate_magnitude(log10_lr)
    is_neutral = magnitude < _MIN_SUPPORT_LR
    supported_clause, other_clause = _STATEMENT_CLAUSES[alternative][
        int(log10_lr < 0 and not is_neutral)
    ]
    if is_neutral:
        return f"The findings are about as probable if {supported_clause} as if {other_clause}."
    return (
        f"The findings are about {_format_magnitude(magnitude)} times more probable "
        f"if {supported_clause} than if {other_clause}."
    )


def format_lr_with_support(log10_lr: float, alternative: str = UNRELATED) -> str:
    """The number, followed by its verbal equivalent."""
    return f"{format_lr(log10_lr)}: {format_verbal_support(log10_lr, alternative)}"
