"""Score matrices, and the population statistics that they are computed against."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from samehand.calibration.verbal_scale import UNRELATED
from samehand.diagnostics.diagnostic import Diagnostic

type Statistics = Mapping[str, np.ndarray]
"""What a method keeps of a population in order to score against it. Never object arrays."""


@dataclass(frozen=True, eq=False)
class Scores:
    """Every questioned sample against every known sample.

    Attributes:
        values: (questioned, known), higher is more similar; NaN where the pair is refused.
        quality_measures: (questioned, known, c), what the weight of a score depends on, such as the
            amount of writing. The calibration's slope and offset vary with them.
        reasons: why a pair is refused, by (questioned, known) index.
        unrelated: (questioned, known), the score against an unrelated writer, where that is
            not `values` because the method's first alternative is imitation.
        floor, ceiling: (questioned, known), the minimum and maximum `log10_lr` of each pair,
            never across 0; infinite for no limit.
        floor_warning, ceiling_warning: for a clamped ratio; a method sets each with its limit.
    """

    values: np.ndarray
    quality_measures: np.ndarray
    reasons: Mapping[tuple[int, int], Diagnostic] = field(default_factory=dict)
    unrelated: np.ndarray | None = None
    floor: np.ndarray | None = None
    ceiling: np.ndarray | None = None
    floor_warning: Diagnostic | None = None
    ceiling_warning: Diagnostic | None = None

    def get_values_against(self, alternative: str) -> np.ndarray:
        """The scores that are calibrated against `alternative`."""
        use_unrelated = alternative == UNRELATED and self.unrelated is not None
        return np.asarray(self.unrelated if use_unrelated else self.values)

    def take(self, cells: Any) -> Self:
        """The pairs at a NumPy index, without their `reasons`."""
        return replace(
            self,
            values=self.values[cells],
            quality_measures=self.quality_measures[cells],
            reasons={},
            unrelated=None if self.unrelated is None else self.unrelated[cells],
            floor=None if self.floor is None else self.floor[cells],
            ceiling=None if self.ceiling is None else self.ceiling[cells],
        )
