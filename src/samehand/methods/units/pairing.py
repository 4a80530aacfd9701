"""Pair the images of equal units, for the methods that compare words or characters."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal
from samehand.features.vectors import Features
from samehand.imaging.ink import Ink
from samehand.methods.protocol import Explanation, Method, PieceMatch
from samehand.scoring.scores import Scores, Statistics

_MAX_UNITS_NAMED = 12


@dataclass(frozen=True, eq=False)
class UnitStack:
    """Every image of one unit on one side of a batch, ordered by sample.

    Attributes:
        samples: (samples,) index of each sample that holds the unit, ascending.
        counts: (samples,) how many images of the unit each holds.
        vectors: (images, values) float64.
    """

    samples: np.ndarray
    counts: np.ndarray
    vectors: np.ndarray

    def average_by_sample(self, values: np.ndarray) -> np.ndarray:
        """(images, ...) to (samples, ...), averaged within each sample."""
        sums = np.add.reduceat(values, np.cumsum(self.counts) - self.counts, axis=0)
        return sums / self.counts.reshape(-1, *[1] * (values.ndim - 1))

    def split_by_sample(self, values: np.ndarray) -> list[np.ndarray]:
        """(images, ...) as one array for each sample."""
        return np.split(values, np.cumsum(self.counts)[:-1])


def group_rows_by_unit(features: Features) -> dict[str, np.ndarray]:
    """The ascending row numbers of each unit, with the units in sorted order."""
    names, codes, sizes = np.unique(features.units, return_inverse=True, return_counts=True)
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
    return dict(zip(names.tolist(), groups, strict=False))


def stack_by_unit(samples: Sequence[Features]) -> dict[str, UnitStack]:
    """The samples' rows, gathered by the unit that they show."""
    if not samples:
        return {}
    rows = Features.concatenate(samples)
    sample_indices = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
    stacks = {}
    for name, group in group_rows_by_unit(rows).items():
        unit_samples, counts = np.unique(sample_indices[group], return_counts=True)
        stacks[name] = UnitStack(unit_samples, counts, rows.vectors[group].astype(np.float64))
    return stacks


def iterate_shared_units(
    questioned: Sequence[Features],
    known: Sequence[Features],
    covered: Collection[str] | None = None,
) -> Iterator[tuple[str, UnitStack, UnitStack, tuple[np.ndarray, ...]]]:
    """Each unit on both sides, its two stacks, and their cells in a (questioned, known) table."""
    questioned_stacks, known_stacks = stack_by_unit(questioned), stack_by_unit(known)
    for unit, stack in questioned_stacks.items():
        if unit in known_stacks and (covered is None or unit in covered):
            known_stack = known_stacks[unit]
            yield unit, stack, known_stack, np.ix_(stack.samples, known_stack.samples)


def compute_unit_quality_measures(shared_counts: np.ndarray, references: np.ndarray) -> np.ndarray:
    """(..., 2): logarithms of the units fused, and of the known samples for each of them."""
    units = shared_counts.clip(1)
    return np.log(np.stack([units, (references / units).clip(1)], axis=-1))


def build_unit_scores(
    values: np.ndarray, quality_measures: np.ndarray, shared_counts: np.ndarray
) -> Scores:
    """Scores in which the pairs whose count of `shared_counts` units is zero are refused."""
    refused = shared_counts == 0
    reasons = dict.fromkeys(
        ((row, column) for row, column in np.argwhere(refused).tolist()),
        Diagnostic("sample.no_shared_unit"),
    )
    return Scores(np.where(refused, np.nan, values), quality_measures, reasons)


def check_coverage(features: Features, covered: Collection[str], method: str) -> list[Diagnostic]:
    """Warn of the units that a population lacks, or refuse where it lacks them all."""
    units = list(dict.fromkeys(features.units.tolist()))
    missing = [unit for unit in units if unit not in covered]
    if len(missing) == len(units):
        raise Refusal("sample.no_covered_unit", units=_truncate_units(missing), method=method)
    if missing:
        return [Diagnostic("sample.uncovered_units", units=_truncate_units(missing), method=method)]
    return []


def check_unpaired_units(questioned: Features, known: Features) -> list[Diagnostic]:
    """Name the questioned units that no known sample shows. Running text gives no warning."""
    known_units = set(known.units.tolist())
    unpaired = [
        unit
        for unit in dict.fromkeys(questioned.units.tolist())
        if unit and unit not in known_units
    ]
    return (
        [Diagnostic("sample.unpaired_units", units=_truncate_units(unpaired))] if unpaired else []
    )


def _truncate_units(units: list[str]) -> list[str] | Diagnostic:
    """`units` as a message parameter, with at most `_MAX_UNITS_NAMED` listed."""
    omitted_count = len(units) - _MAX_UNITS_NAMED
    if omitted_count <= 0:
        return units
    return Diagnostic(
        "sample.truncated_units", units=units[:_MAX_UNITS_NAMED], omitted_count=omitted_count
    )


def explain_units(
    method: Method,
    questioned: Sequence[Ink],
    known: Sequence[Ink],
    statistics: Statistics,
    compute_similarity: Callable[[Sequence[Features], Sequence[Features]], np.ndarray]
    | None = None,
) -> Explanation:
    """The questioned units that were compared, each with its most similar known image.

    `compute_similarity` ranks pairs of single images, where the method's score would not do.
    """
    questioned_rows, known_rows = (
        method.extract_features(questioned),
        method.extract_features(known),
    )
    images = _split_rows(questioned_rows), _split_rows(known_rows)
    values = (
        compute_similarity(*images)
        if compute_similarity
        else method.score_pairs(*images, statistics).values
    )
    compared = np.flatnonzero(~np.isnan(values).all(axis=1)).tolist()
    matches = []
    for row in compared:
        nearest = int(np.nanargmax(values[row]))
        matches.append(
            PieceMatch(questioned[row].mask, known[nearest].mask, float(values[row, nearest]))
        )
    matches.sort(key=lambda match: -match.similarity)
    return Explanation(
        [questioned[row] for row in compared], questioned_rows.take(compared), matches
    )


def build_unit_features(inks: Sequence[Ink], vectors: np.ndarray) -> Features:
    """Vectors with their units; a unit's letter count is the length of its text."""
    return Features(
        vectors.astype(np.float32),
        np.array([ink.unit for ink in inks], str),
        np.array([max(len(ink.unit), 1) for ink in inks], np.float32),
    )


def _split_rows(features: Features) -> list[Features]:
    return [features.take(slice(row, row + 1)) for row in range(len(features))]
