"""The cross-validation record of a calibration, which a population stores."""

from dataclasses import dataclass

import numpy as np

from samehand.calibration.error_counts import Stratum
from samehand.metrics.error_measures import compute_weighted_fraction
from samehand.metrics.summary import Metrics


@dataclass(frozen=True, eq=False)
class Validation:
    """Cross-validated trials, subsampled with weights that represent all and complete tails.

    Attributes:
        scores, unbounded, same, letter_counts: one entry per stored trial, as in `ScoredTrials`.
        weights: sum to 1 in each class.
        figures: the metrics of all trials.
        strata: exact counts, as `build_strata` gives them; empty in a file that awaits renewal.
    """

    scores: np.ndarray
    unbounded: np.ndarray
    same: np.ndarray
    weights: np.ndarray
    letter_counts: np.ndarray
    figures: Metrics
    strata: tuple[Stratum, ...] = ()

    @property
    def log10_lr(self) -> np.ndarray:
        return self.unbounded.astype(np.float64).clip(*self.figures.bounds)

    def compute_misleading_rate(self, log10_lr: float) -> float:
        """The fraction of opposite-class trials with a ratio at least as strong as `log10_lr`."""
        if log10_lr >= 0:
            return compute_weighted_fraction(self.log10_lr >= log10_lr, ~self.same, self.weights)
        return compute_weighted_fraction(self.log10_lr <= log10_lr, self.same, self.weights)

    def forecast_misleading_rate(self, log10_lr: float) -> float:
        """`compute_misleading_rate` with one misleading trial added, as in ELUB."""
        metrics = self.figures
        if not metrics.bounds[0] <= log10_lr <= metrics.bounds[1]:
            return 0.0
        trial_count = metrics.different_pairs if log10_lr >= 0 else metrics.same_pairs
        return (self.compute_misleading_rate(log10_lr) * trial_count + 1) / (trial_count + 1)

    def compute_threshold(self, false_accept: float) -> float:
        """The lowest unbounded log10 ratio that at most `false_accept` of non-targets exceed."""
        nontarget_log10_lrs = self.unbounded[~self.same]
        order = np.argsort(-nontarget_log10_lrs)
        accepted_count = np.searchsorted(
            np.cumsum(self.weights[~self.same][order]), false_accept, "right"
        )
        return float(nontarget_log10_lrs[order[min(int(accepted_count), len(order) - 1)]])
