"""Summary metrics of the likelihood ratios of labelled trials."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from samehand.metrics.error_measures import (
    compute_cllr,
    compute_cllr_floor,
    compute_cllr_min,
    compute_convex_hull_eer,
    compute_eer,
    compute_weighted_fraction,
    rank_refusals_as_errors,
)
from samehand.metrics.trials import (
    compute_writer_weights,
    count_independent_trials,
    encode_writers,
    resample_writers,
    subsample_trials,
)

BOOTSTRAP_RESAMPLES = 300
_MAX_RESAMPLED_TRIALS = 10_000
STRONG_LOG10_LR = 2.0
"""From a ratio of 100, support for the false proposition counts as strongly misleading."""
INTERVAL_PERCENTILES = (2.5, 97.5)
_SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True)
class Metrics:
    """Rates are fractions, and each writer has equal weight in them.

    Attributes:
        eer: where false accepts equal false rejects; a refused pair is an error.
        eer_convex_hull: the same on the curve's convex hull.
        cllr, cllr_min: in bits, of the bounded ratios; a refused pair counts as a ratio of 1.
        cllr_floor: the minimum Cllr that `bounds`, the log10 limits on a ratio, allow.
        misleading_same: same-writer pairs with a ratio under 1.
        misleading_different: different-writer pairs with a ratio over 1.
        strongly_misleading_same, strongly_misleading_different: at 1/100 and 100, or beyond.
        refused: the fraction of trials without a ratio.
        same_pairs, different_pairs: counts of distinct target and non-target document pairs.
        intervals: 95% bootstrap intervals over writers, by metric name.
    """

    eer: float
    eer_convex_hull: float
    cllr: float
    cllr_min: float
    cllr_floor: float
    bounds: tuple[float, float]
    misleading_same: float
    misleading_different: float
    strongly_misleading_same: float
    strongly_misleading_different: float
    refused: float
    writers: int
    same_pairs: int
    different_pairs: int
    intervals: Mapping[str, tuple[float, float]]

    def to_dict(self) -> dict[str, Any]:
        return {
            "eer": self.eer,
            "eer_convex_hull": self.eer_convex_hull,
            "cllr": self.cllr,
            "cllr_min": self.cllr_min,
            "cllr_floor": self.cllr_floor,
            "bounds": self.bounds,
            "misleading_same": self.misleading_same,
            "misleading_different": self.misleading_different,
            "strongly_misleading_same": self.strongly_misleading_same,
            "strongly_misleading_different": self.strongly_misleading_different,
            "refused": self.refused,
            "writers": self.writers,
            "same_pairs": self.same_pairs,
            "different_pairs": self.different_pairs,
            "intervals": dict(self.intervals),
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        return cls(
            eer=values["eer"],
            eer_convex_hull=values["eer_convex_hull"],
            cllr=values["cllr"],
            cllr_min=values["cllr_min"],
            cllr_floor=values["cllr_floor"],
            bounds=tuple(values["bounds"]),
            misleading_same=values["misleading_same"],
            misleading_different=values["misleading_different"],
            strongly_misleading_same=values["strongly_misleading_same"],
            strongly_misleading_different=values["strongly_misleading_different"],
            refused=values["refused"],
            writers=values["writers"],
            same_pairs=values["same_pairs"],
            different_pairs=values["different_pairs"],
            intervals={name: tuple(interval) for name, interval in values["intervals"].items()},
        )


def compute_metrics(
    log10_lr: np.ndarray,
    same: np.ndarray,
    questioned_writers: np.ndarray,
    known_writers: np.ndarray,
    bounds: tuple[float, float],
    *,
    unbounded: np.ndarray | None = None,
    origins: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    resamples: int = BOOTSTRAP_RESAMPLES,
) -> Metrics:
    """Metrics of `log10_lr` (trials,), NaN where refused. `resamples=0` omits the intervals.

    The EER ranks trials by their `unbounded` ratios where given, since clamping creates ties.
    """
    questioned, known = encode_writers(questioned_writers, known_writers)
    if weights is None:
        weights = compute_writer_weights(same, questioned, known)
    refused = np.isnan(log10_lr)
    ranks = rank_refusals_as_errors(
        log10_lr if unbounded is None else np.where(refused, np.nan, unbounded), same
    )
    ratios = np.where(refused, 0.0, log10_lr).clip(*bounds)
    intervals = {}
    if resamples:
        rows, subsample_weights = subsample_trials(ranks, same, weights, _MAX_RESAMPLED_TRIALS)
        subsample = ratios[rows], ranks[rows], same[rows]
        bootstrap_weights = resample_writers(
            same[rows], questioned[rows], known[rows], subsample_weights, resamples
        )
        samples = [_compute_rates(*subsample, resampled) for resampled in bootstrap_weights]
        for name in samples[0] if samples else ():
            low, high = np.percentile([sample[name] for sample in samples], INTERVAL_PERCENTILES)
            intervals[name] = (float(low), float(high))
    same_pairs, different_pairs = count_independent_trials(same, origins)
    rates = _compute_rates(ratios, ranks, same, weights)
    for name in intervals:
        # Resampling cannot show an error that never occurred; the binomial limit can.
        if rates[name] == 0 and not name.startswith("cllr"):
            trial_count = different_pairs if name.endswith("different") else same_pairs
            intervals[name] = (0.0, 1 - _SIGNIFICANCE_LEVEL ** (1 / trial_count))
    return Metrics(
        eer_convex_hull=compute_convex_hull_eer(ranks, same, weights),
        cllr_floor=compute_cllr_floor(bounds),
        bounds=bounds,
        refused=float(refused.mean()),
        writers=int(max(questioned.max(), known.max())) + 1,
        same_pairs=same_pairs,
        different_pairs=different_pairs,
        intervals=intervals,
        eer=rates["eer"],
        cllr=rates["cllr"],
        cllr_min=rates["cllr_min"],
        misleading_same=rates["misleading_same"],
        misleading_different=rates["misleading_different"],
        strongly_misleading_same=rates["strongly_misleading_same"],
        strongly_misleading_different=rates["strongly_misleading_different"],
    )


def _compute_rates(
    ratios: np.ndarray, ranks: np.ndarray, same: np.ndarray, weights: np.ndarray
) -> dict[str, float]:
    return {
        "eer": compute_eer(ranks, same, weights),
        "cllr": compute_cllr(ratios, same, weights),
        "cllr_min": compute_cllr_min(ratios, same, weights),
        "misleading_same": compute_weighted_fraction(ratios < 0, same, weights),
        "misleading_different": compute_weighted_fraction(ratios > 0, ~same, weights),
        "strongly_misleading_same": compute_weighted_fraction(
            ratios <= -STRONG_LOG10_LR, same, weights
        ),
        "strongly_misleading_different": compute_weighted_fraction(
            ratios >= STRONG_LOG10_LR, ~same, weights
        ),
    }
