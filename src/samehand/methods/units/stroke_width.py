"""A change of pen, medium or scan lowers target scores, so it sets a floor on the ratio."""

from dataclasses import replace

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.methods.units.pairing import UnitStack
from samehand.scoring.scores import Scores

MAX_LOG_STROKE_WIDTH_RATIO = np.log(1.6)
"""Of stroke width relative to writing size. Repeats in one session seldom differ by more."""
STROKE_WIDTH_MIN_LOG10_LR = -1.5


def compute_log_width_differences(questioned: UnitStack, known: UnitStack) -> np.ndarray:
    """(questioned samples, known samples), from vectors that end in the log stroke width."""
    return np.subtract.outer(
        *(stack.average_by_sample(stack.vectors[:, -1]) for stack in (questioned, known))
    )


def compute_stroke_width_excess(log_width_differences: np.ndarray) -> np.ndarray:
    """How far differences of log relative stroke width exceed the within-session limit."""
    return np.maximum(np.abs(log_width_differences) - MAX_LOG_STROKE_WIDTH_RATIO, 0)


def apply_stroke_width_floor(scores: Scores, log_width_differences: np.ndarray) -> Scores:
    """Where stroke widths differ, limit the support for the alternative to moderate."""
    return replace(
        scores,
        floor=np.where(
            compute_stroke_width_excess(log_width_differences) > 0,
            STROKE_WIDTH_MIN_LOG10_LR,
            -np.inf,
        ),
        floor_warning=Diagnostic("sample.stroke_width_floor"),
    )
