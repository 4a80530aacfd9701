"""Ranking cases by how far they point to another writer, and the count expected by chance."""

from collections.abc import Iterable
from dataclasses import dataclass

from samehand.diagnostics.phrases import format_expected_count
from samehand.population.model import Population
from samehand.workflows.result import Result

FLAG_LOG10_LR = -1.0
"""Moderate support for different writers, on the verbal scale."""


def get_doubt_sort_key(result: Result | None) -> tuple[float, float]:
    """Sorts the lowest ratio first. A case without a ratio is no evidence, and ranks as 1."""
    if result is None or result.log10_lr is None:
        return 0.0, 0.0
    return result.log10_lr, result.unbounded_log10_lr or result.log10_lr


@dataclass(frozen=True)
class FlagCounts:
    """`expected` is the mean of `flagged` if every compared case had one writer."""

    compared: int
    flagged: int
    expected: float

    def format_sentences(self, condition: str) -> str:
        return (
            f"Ratios of 1/10 or less: {self.flagged:,}. If {condition}, chance alone would give "
            f"{format_expected_count(self.expected)}."
        )


def count_flags(results: Iterable[Result | None], population: Population) -> FlagCounts:
    log10_lrs = [result.log10_lr for result in results if result and result.log10_lr is not None]
    return FlagCounts(
        len(log10_lrs),
        sum(log10_lr <= FLAG_LOG10_LR for log10_lr in log10_lrs),
        len(log10_lrs) * population.validation.forecast_misleading_rate(FLAG_LOG10_LR),
    )
