"""Every pair of many samples. Each file is read once, and the pairs are scored as matrices."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from samehand.calibration.verbal_scale import format_lr
from samehand.diagnostics.diagnostic import Diagnostic, serialize_diagnostics
from samehand.diagnostics.display import displayable
from samehand.diagnostics.phrases import format_count, format_expected_count
from samehand.diagnostics.terms import API_TERMS, Terms
from samehand.errors import FileError, Refusal, UsageError
from samehand.evaluation.known_consistency import check_known_consistency
from samehand.evaluation.leave_out import UNSCORED, LeaveOutScorer, find_copy_refusals
from samehand.evaluation.passage_filter import (
    PassageFilter,
    SampleIndex,
    TrimmedPair,
    add_keypoints,
)
from samehand.evaluation.population_loading import PopulationInput, open_population
from samehand.evaluation.samples import Sample, prepare_sample
from samehand.evaluation.worksheet_pairs import recover_pairs
from samehand.imaging.ink_serialization import InkList
from samehand.io.output import PathName, check_output_path, write_csv
from samehand.io.pages import expand_batch
from samehand.io.selection import SampleInput, apply_default_text, coerce_sources
from samehand.io.source import Source
from samehand.methods.protocol import Method
from samehand.methods.registry import DEFAULT_METHOD, get_method
from samehand.metrics.summary import STRONG_LOG10_LR
from samehand.population.model import DECIMALS, Population
from samehand.runtime.parallel import map_in_parallel
from samehand.runtime.progress import track_progress
from samehand.workflows.request import check_options
from samehand.workflows.result import COMPARED, REFUSED, format_warnings

logger = logging.getLogger(__name__)

MAX_PAIRS = 20_000_000
CSV_COLUMNS = ("questioned", "known", "outcome", "reason", "score", "log10_lr")
_PAIRS_PER_BATCH = 500_000
_ROWS_PER_BATCH = 50_000
_MAX_PRINTED_PAIRS = 5
_MAX_PRINTED_WARNINGS = 10


class ComparisonRow(NamedTuple):
    """One pair, as a row of the CSV table."""

    questioned: str
    known: str
    outcome: str
    reason: Diagnostic | None
    score: float | None
    log10_lr: float | None


@displayable()
@dataclass(frozen=True, eq=False)
class Comparison:
    """All pairs; iterate over it for their rows. The arrays have one entry for each pair.

    Attributes:
        questioned, known: indices into `names`.
        scores, log10_lr: NaN where the pair is refused.
        refusals: an index into `reasons`, whose first entry, None, stands for a compared pair.
        problems: one error for each file that could not be read. It has no rows.
    """

    names: Sequence[str]
    questioned: np.ndarray
    known: np.ndarray
    scores: np.ndarray
    log10_lr: np.ndarray
    refusals: np.ndarray
    reasons: Sequence[Diagnostic | None]
    population: Population
    warnings: tuple[Diagnostic, ...] = ()
    problems: tuple[Diagnostic, ...] = ()

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[ComparisonRow]:
        columns = (self.questioned, self.known, self.refusals, self.scores, self.log10_lr)
        starts = range(0, len(self), _ROWS_PER_BATCH)
        for start in track_progress(starts, "Listing pairs", len(starts)):
            block = (column[start : start + starts.step].tolist() for column in columns)
            for first, second, refusal, score, log10_lr in zip(*block, strict=True):
                pair = self.names[first], self.names[second]
                if refusal:
                    yield ComparisonRow(*pair, REFUSED, self.reasons[refusal], None, None)
                else:
                    yield ComparisonRow(*pair, COMPARED, None, score, log10_lr)

    @property
    def compared(self) -> int:
        return int((self.refusals == 0).sum())

    @property
    def strong(self) -> int:
        """The number of pairs with a likelihood ratio of 100 or more."""
        return int((self.log10_lr >= STRONG_LOG10_LR).sum())

    @property
    def strong_by_chance(self) -> float:
        """The expected value of `strong`, from the validation, if all pairs were non-target."""
        return self.compared * self.population.validation.forecast_misleading_rate(STRONG_LOG10_LR)

    def to_dict(self) -> dict[str, Any]:
        """The JSON representation: a summary without the rows."""
        return {
            "samples": len(self.names),
            "pairs": len(self),
            "compared": self.compared,
            "refused": len(self) - self.compared,
            "strong": self.strong,
            "strong_by_chance": self.strong_by_chance,
            "bounds": list(self.population.bounds),
            "warnings": list(self.warnings),
            "problems": list(self.problems),
            "diagnostics": serialize_diagnostics(None, self.warnings, self.problems),
        }

    def lines(self, terms: Terms = API_TERMS) -> list[str]:
        lines = [
            f"{format_count(len(self), 'pair')} of {format_count(len(self.names), 'sample')}: "
            f"{self.compared:,} compared, {len(self) - self.compared:,} refused.",
            f"Pairs with a ratio of 100 or more: {self.strong:,}. If no two samples shared a "
            f"writer, chance alone would give {format_expected_count(self.strong_by_chance)}.",
        ]
        if self.population.bounds[1] < STRONG_LOG10_LR:
            lines.append(
                f"This population supports no ratio above {format_lr(self.population.bounds[1])}."
            )
        strong = np.flatnonzero(self.log10_lr >= STRONG_LOG10_LR)
        order = np.lexsort([-self.scores[strong], -self.log10_lr[strong]])
        for pair in strong[order[:_MAX_PRINTED_PAIRS]]:
            names = self.names[self.questioned[pair]], self.names[self.known[pair]]
            lines.append(f"  {format_lr(self.log10_lr[pair]):>9}  {names[0]} and {names[1]}")
        if len(strong) > _MAX_PRINTED_PAIRS:
            lines.append(f"  and {len(strong) - _MAX_PRINTED_PAIRS:,} more")
        lines += format_warnings(self.warnings[:_MAX_PRINTED_WARNINGS], terms)
        if len(self.warnings) > _MAX_PRINTED_WARNINGS:
            lines.append(
                f"There are {len(self.warnings):,} warnings in all; the JSON output lists them."
            )
        return lines


def compare(
    samples: SampleInput | Iterable[SampleInput],
    against: SampleInput | Iterable[SampleInput] | None = None,
    *,
    csv: PathName | None = None,
    method: str | Method = DEFAULT_METHOD,
    population: PopulationInput = None,
    text: str | None = None,
) -> Comparison:
    """Each pair of `samples` once, or each of them against each of `against`.

    A directory expands to its files, and each file is a sample. A pair gets the result that
    `verify` gives it. An unreadable file is named in `problems`, and the others are compared.
    """
    resolved_method = get_method(method)
    resolved_population = open_population(population, resolved_method)
    resolved_method = get_method(
        resolved_method, resolved_population.order, resolved_population.parameters
    )
    check_options(resolved_method, resolved_population, text)
    problems: list[Diagnostic] = []
    needs_text = resolved_method.capabilities.needs_text and text is None
    questioned_files = known_files = _expand_unique_files(
        coerce_sources(samples, "image", needs_text), problems
    )
    if against is not None:
        known_files = _expand_unique_files(
            coerce_sources(against, "known image", needs_text), problems
        )
    pair_count = (
        len(questioned_files) * (len(questioned_files) - 1) // 2
        if against is None
        else len(questioned_files) * len(known_files)
    )
    if not pair_count and not problems:
        raise UsageError("case.no_pairs")
    if pair_count > MAX_PAIRS:
        raise UsageError("case.too_many_pairs", pair_count=pair_count, max_pair_count=MAX_PAIRS)
    sources = {**known_files, **questioned_files}
    logger.info("Comparing %d pairs of %d files", pair_count, len(sources))
    inputs = [*sources.values(), resolved_population.name]
    if csv is not None:
        check_output_path(csv, inputs, headers=[ComparisonRow._fields])
    read_file = partial(
        _read_file, method=resolved_method, population=resolved_population.drop_members()
    )
    results = map_in_parallel(
        read_file, [apply_default_text(source, text) for source in sources.values()]
    )
    outcomes = dict(
        zip(sources, track_progress(results, "Reading files", len(sources)), strict=True)
    )
    problems += [outcome for outcome in outcomes.values() if isinstance(outcome, Diagnostic)]
    usable = {
        key: replace(sample, source=sources[key])
        for key, sample in outcomes.items()
        if isinstance(sample, Sample)
    }
    indices = {key: index for index, key in enumerate(usable)}
    rows, columns = (
        [indices[key] for key in side if key in usable] for side in (questioned_files, known_files)
    )
    comparison = compare_samples(
        list(usable.values()),
        rows,
        None if against is None else columns,
        LeaveOutScorer(resolved_method, resolved_population),
    )
    if csv is not None:
        write_csv(csv, CSV_COLUMNS, comparison, inputs)
    return replace(comparison, problems=tuple(problems))


def _expand_unique_files(
    sources: Sequence[Source], problems: list[Diagnostic]
) -> dict[object, Source]:
    """Expand `sources` to files, deduplicated by real path and selection."""
    files: dict[object, Source] = {}
    expanded, notes, errors = expand_batch(sources)
    problems += [*notes, *errors]
    for file in expanded:
        key: object = file
        if isinstance(file.picture, str | os.PathLike):
            key = os.path.realpath(Path(file.picture)), file.pages, file.regions, file.text
        files.setdefault(key, file)
    return files


def _read_file(source: Source, method: Method, population: Population) -> Sample | Diagnostic:
    try:
        sample = add_keypoints(prepare_sample(source, method, population), method)
    except (FileError, UsageError) as error:
        return error.diagnostic
    # Thousands of unpacked masks would exhaust memory. Only shared passages need them.
    inks = sample.inks.to_packed() if sample.keypoints else [b""] * len(sample.inks)
    return replace(sample, inks=InkList(inks), source=Source(b"", name=sample.name))


def compare_samples(
    samples: Sequence[Sample],
    rows: Sequence[int],
    columns: Sequence[int] | None,
    leave_out_scorer: LeaveOutScorer,
) -> Comparison:
    """Prepared samples at `rows` against those at `columns`, or each pair of `rows` once."""
    reason_indices: dict[Diagnostic | None, int] = {None: 0}
    sample_refusals = np.array(
        [reason_indices.setdefault(sample.refusal, len(reason_indices)) for sample in samples],
        np.int32,
    )
    questioned, known = np.array(rows, int), np.array(rows if columns is None else columns, int)
    refusals = np.where(
        sample_refusals[questioned, None] > 0,
        sample_refusals[questioned, None],
        sample_refusals[known],
    )
    questioned_samples = [samples[row] for row in rows]
    known_samples = (
        questioned_samples if columns is None else [samples[column] for column in columns]
    )
    trimmed = _trim_pairs(questioned_samples, known_samples, leave_out_scorer)
    for (row, column), pair in recover_pairs(
        questioned_samples, known_samples, leave_out_scorer.method, leave_out_scorer.population
    ).items():
        trimmed.setdefault(row, {})[column], refusals[row, column] = pair, 0
    for cell, reason in _find_pair_refusals(questioned_samples, known_samples, trimmed).items():
        refusals[cell] = refusals[cell] or reason_indices.setdefault(reason, len(reason_indices))
    for column, sample in enumerate(known_samples):
        try:  # One file can hold several known signatures.
            if not sample.refusal:
                check_known_consistency([sample], sample, leave_out_scorer)
        except Refusal as refusal:
            refusals[refusals[:, column] == 0, column] = reason_indices.setdefault(
                refusal.diagnostic, len(reason_indices)
            )
    step = max(_PAIRS_PER_BATCH // max(len(known), 1), 1)
    starts = range(0, max(len(questioned), 1), step)
    blocks = []
    for start in track_progress(starts, "Comparing", len(starts)):
        cells = np.s_[start : start + step, start if columns is None else 0 :]
        questioned_block, known_block = questioned[cells[0]], known[cells[1]]
        is_selected = np.ones((len(questioned_block), len(known_block)), bool)
        if columns is None:
            is_selected = np.triu(is_selected, 1)
        tables = _score_block(
            questioned_samples[cells[0]],
            known_samples[cells[1]],
            refusals[cells].copy(),
            reason_indices,
            leave_out_scorer,
        )
        for row in trimmed.keys() & range(start, start + step):
            by_questioned = defaultdict(list)
            for column, pair in trimmed[row].items():
                by_questioned[pair.questioned].append(column)
            for sample, selected in by_questioned.items():
                sides = [sample], [trimmed[row][column].known for column in selected]
                rescored = _score_block(
                    *sides, refusals[None, row, selected], reason_indices, leave_out_scorer
                )
                for table, values in zip(tables, rescored, strict=True):
                    table[row - start, np.subtract(selected, cells[1].start)] = values[0]
        indices = np.nonzero(is_selected)
        pairs = (
            questioned_block[indices[0]].astype(np.int32),
            known_block[indices[1]].astype(np.int32),
        )
        blocks.append([*pairs, *(table[is_selected] for table in tables)])
    warnings = leave_out_scorer.check_independence(samples)
    remainders = [side for row in trimmed.values() for pair in row.values() for side in pair[:2]]
    warnings += [
        warning for sample in dict.fromkeys([*samples, *remainders]) for warning in sample.warnings
    ]
    questioned, known, scores, log10_lr, refusals = map(np.concatenate, zip(*blocks, strict=True))
    return Comparison(
        [sample.name for sample in samples],
        questioned,
        known,
        scores,
        log10_lr,
        refusals,
        list(reason_indices),
        leave_out_scorer.population,
        tuple(dict.fromkeys([*leave_out_scorer.population.notes, *warnings])),
    )


def _trim_pairs(
    questioned: Sequence[Sample], known: Sequence[Sample], scorer: LeaveOutScorer
) -> dict[int, dict[int, TrimmedPair]]:
    """By row and column, the pairs that share a passage; above the diagonal for one sequence."""
    passage_filter, index = PassageFilter(scorer.method, scorer.population), SampleIndex(known)
    rows = track_progress(enumerate(questioned), "Looking for shared passages", len(questioned))
    return {
        row: pairs
        for row, sample in rows
        if (
            pairs := passage_filter.trim_pairs(sample, index, row + 1 if known is questioned else 0)
        )
    }


def _find_pair_refusals(
    questioned: Sequence[Sample],
    known: Sequence[Sample],
    trimmed: dict[int, dict[int, TrimmedPair]],
) -> dict[tuple[int, int], Diagnostic]:
    """The copies, and the refused pairs of `trimmed`, which have had their own copy test."""
    if not trimmed:
        return find_copy_refusals(questioned, known)
    refusals = {
        (row, column): pair.refusal
        for row, pairs in trimmed.items()
        for column, pair in pairs.items()
        if pair.refusal
    }
    blocks = [([row for row in range(len(questioned)) if row not in trimmed], [*range(len(known))])]
    for row, pairs in trimmed.items():
        candidates = range(row + 1 if known is questioned else 0, len(known))
        blocks.append(([row], [column for column in candidates if column not in pairs]))
    for rows, columns in blocks:
        copies = find_copy_refusals([questioned[i] for i in rows], [known[j] for j in columns])
        refusals |= {(rows[i], columns[j]): reason for (i, j), reason in copies.items()}
    return refusals


def _score_block(
    questioned: Sequence[Sample],
    known: Sequence[Sample],
    refusals: np.ndarray,
    reason_indices: dict[Diagnostic | None, int],
    leave_out_scorer: LeaveOutScorer,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scores, log10 LRs and refusal indices, each (questioned, known). Extends `reason_indices`."""
    scores, log10_lr = np.full((2, *refusals.shape), np.nan)
    rows, columns = (
        [index for index, sample in enumerate(side) if not sample.refusal]
        for side in (questioned, known)
    )
    if rows and columns:
        scored = leave_out_scorer.score_pairs(
            [questioned[row] for row in rows], [known[column] for column in columns]
        )
        block_refusals = np.isnan(scored.values) * reason_indices.setdefault(
            UNSCORED, len(reason_indices)
        )
        for cell, reason in scored.reasons.items():
            block_refusals[cell] = reason_indices.setdefault(reason, len(reason_indices))
        cells = np.ix_(rows, columns)
        refusals[cells] = block_refusals = np.where(
            refusals[cells], refusals[cells], block_refusals
        )
        scores[cells] = np.where(
            block_refusals, np.nan, scored.values.astype(np.float64).round(DECIMALS)
        )
        log10_lr[cells] = np.where(
            block_refusals, np.nan, leave_out_scorer.population.compute_log10_lr(scored).log10_lr
        )
    return scores, log10_lr, refusals
