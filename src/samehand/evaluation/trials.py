"""Generating and scoring trials from labelled features, for evaluation and calibration."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from samehand.calibration.verbal_scale import UNRELATED
from samehand.errors import Refusal, UsageError
from samehand.features.vectors import Features, LabelledFeatures
from samehand.methods.protocol import Method
from samehand.methods.units.draws import Draw, draw_calibration_trials, draw_trials
from samehand.metrics.trials import ScoredTrials, encode_document_pairs
from samehand.scoring.scores import Scores, Statistics

MAX_PAIRS = 4_000_000
"""Above this total, the non-target trials are a seeded subsample."""
_PAIRS_PER_BATCH = 500_000


@dataclass(frozen=True, eq=False)
class TrialBlock:
    """Questioned and known samples, each as row indices, whose product gives the trials.

    With `once`, both sides contain the same samples, and each unordered pair is scored once.
    """

    questioned: Sequence[np.ndarray]
    known: Sequence[np.ndarray]
    once: bool = False

    @property
    def pairs(self) -> int:
        return len(self.questioned) * len(self.known) // (2 if self.once else 1)


@dataclass(frozen=True, eq=False)
class Trials:
    """Scored pairs. Every array, and those of `scores`, has one entry for each.

    Attributes:
        samples: the rows of each sample, into which `questioned` and `known` point.
        forged: the questioned sample imitates the known sample's writer.
        questioned_writers, known_writers: indices, in the order of the writers' labels.
    """

    samples: Sequence[np.ndarray]
    scores: Scores
    questioned: np.ndarray
    known: np.ndarray
    same: np.ndarray
    forged: np.ndarray
    questioned_writers: np.ndarray
    known_writers: np.ndarray
    origins: np.ndarray
    letter_counts: np.ndarray

    def __len__(self) -> int:
        return len(self.same)

    def select_alternative(self, alternative: str) -> np.ndarray:
        """A mask of the target trials and of the non-target trials of `alternative`."""
        return self.same | (self.forged != (alternative == UNRELATED))

    def pairs(self, alternative: str = UNRELATED) -> ScoredTrials:
        """What a calibration against the alternative is fitted to."""
        return ScoredTrials(
            self.scores.get_values_against(alternative),
            self.scores.quality_measures,
            self.same,
            self.questioned_writers,
            self.known_writers,
            self.origins,
            self.letter_counts,
        ).take(self.select_alternative(alternative))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Concatenate `parts`, which must come from the same labelled features."""
        if not parts:
            raise Refusal("dataset.no_trials")
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum([0, *(len(part.samples) for part in parts)])
        names = (
            "same",
            "forged",
            "questioned_writers",
            "known_writers",
            "origins",
            "letter_counts",
        )
        return cls(
            [sample for part in parts for sample in part.samples],
            _concatenate_scores([part.scores for part in parts]),
            np.concatenate(
                [part.questioned + offset for part, offset in zip(parts, starts, strict=False)]
            ),
            np.concatenate(
                [part.known + offset for part, offset in zip(parts, starts, strict=False)]
            ),
            *(np.concatenate([getattr(part, name) for part in parts]) for name in names),
        )


def _concatenate_scores(parts: Sequence[Scores]) -> Scores:
    width = max((part.quality_measures.shape[1] for part in parts), default=0)

    def concatenate_field(name: str, fill_value: float) -> np.ndarray | None:
        columns = [getattr(part, name) for part in parts]
        if all(column is None for column in columns):
            return None
        return np.concatenate(
            [
                np.full(len(part.values), fill_value) if column is None else column
                for part, column in zip(parts, columns, strict=True)
            ]
        )

    return Scores(
        np.concatenate([part.values for part in parts]),
        np.concatenate(
            [np.resize(part.quality_measures, (len(part.values), width)) for part in parts]
        ),
        unrelated=concatenate_field("unrelated", np.nan),
        floor=concatenate_field("floor", -np.inf),
        ceiling=concatenate_field("ceiling", np.inf),
    )


def encode_documents(labelled: LabelledFeatures) -> np.ndarray:
    """For each row, an integer id of its (writer, document, forgery) group."""
    writers = np.unique(labelled.writers, return_inverse=True)[1]
    documents = np.unique(labelled.documents, return_inverse=True)[1]
    keys = (writers * len(documents) + documents) * 2 + labelled.forgeries
    return np.unique(keys, return_inverse=True)[1]


def _group_rows_by_document(labelled: LabelledFeatures, rows: np.ndarray) -> list[np.ndarray]:
    if not len(rows):
        return []
    document_ids = encode_documents(labelled.take(rows))
    return np.split(
        rows[np.argsort(document_ids, kind="stable")], np.cumsum(np.bincount(document_ids))[:-1]
    )


def generate_evaluation_blocks(
    method: Method,
    labelled: LabelledFeatures,
    *,
    references: int | None = None,
    units: int | None = None,
    repeats: int = 10,
    seed: int = 0,
    only: Sequence[str] | None = None,
) -> Iterator[TrialBlock]:
    """Every pair of documents, or seeded draws where known samples or units must be chosen."""
    references = method.capabilities.references if references is None else references
    if method.capabilities.compares_units:
        draws = draw_trials(
            labelled, references=references, units=units, repeats=repeats, seed=seed, only=only
        )
        return (build_trial_block(labelled, draw) for draw in draws)
    documents = _group_rows_by_document(labelled, np.arange(len(labelled.writers)))
    if references == 1:
        return iter([TrialBlock(documents, documents, once=True)])
    rng = np.random.default_rng(seed)
    return (_draw_pooled_block(labelled, documents, references, rng) for _ in range(repeats))


def generate_calibration_blocks(
    method: Method, labelled: LabelledFeatures, seed: int = 0
) -> Iterator[TrialBlock]:
    """Blocks that cover the typical counts of known samples and of units."""
    if method.capabilities.compares_units:
        return (
            build_trial_block(labelled, draw) for draw in draw_calibration_trials(labelled, seed)
        )
    return generate_evaluation_blocks(method, labelled, references=1)


def build_trial_block(labelled: LabelledFeatures, draw: Draw) -> TrialBlock:
    """A draw of genuine writing, with the forgeries of its units as further questioned samples."""
    forged = labelled.forgeries & np.isin(labelled.features.units, draw.units)
    forgeries = []
    for rows in _group_rows_by_document(labelled, np.flatnonzero(forged)):
        # Like a genuine questioned sample, each contains one image per unit.
        units = labelled.features.units[rows]
        occurrence_indices = np.tril(units[:, None] == units, -1).sum(axis=1)
        forgeries += [
            rows[occurrence_indices == occurrence]
            for occurrence in range(occurrence_indices.max() + 1)
        ]
    return TrialBlock([*draw.questioned_rows, *forgeries], draw.known_rows)


def _draw_pooled_block(
    labelled: LabelledFeatures,
    documents: Sequence[np.ndarray],
    references: int,
    rng: np.random.Generator,
) -> TrialBlock:
    questioned = [rows for rows in documents if labelled.forgeries[rows[0]]]
    by_writer: dict[str, list[np.ndarray]] = {}
    for rows in (documents[index] for index in rng.permutation(len(documents)).tolist()):
        if not labelled.forgeries[rows[0]]:
            by_writer.setdefault(str(labelled.writers[rows[0]]), []).append(rows)
    eligible_writers = [
        writer_documents
        for writer_documents in by_writer.values()
        if len(writer_documents) > references
    ]
    if not eligible_writers:
        raise UsageError("dataset.too_many_references", references=references)
    questioned += [
        rows for writer_documents in eligible_writers for rows in writer_documents[references:]
    ]
    return TrialBlock(
        questioned,
        [np.concatenate(writer_documents[:references]) for writer_documents in eligible_writers],
    )


class BlockScorer:
    """Scores the trial blocks of one set of labelled features.

    A row whose vector is NaN is a refused scan, and a sample of only such rows is refused. If the
    `planned` blocks exceed `MAX_PAIRS`, only `kept_fraction` of the non-target trials are scored.
    """

    def __init__(
        self, method: Method, labelled: LabelledFeatures, planned: Iterable[TrialBlock] = ()
    ) -> None:
        self.kept_fraction = MAX_PAIRS / max(sum(block.pairs for block in planned), MAX_PAIRS)
        self._rng = np.random.default_rng(0)
        self._method, self._labelled = method, labelled
        self._writers = np.unique(labelled.writers, return_inverse=True)[1]
        self._documents = encode_documents(labelled)
        self._usable = ~np.isnan(labelled.features.vectors).any(axis=1)

    def score(self, blocks: Iterable[TrialBlock], statistics: Statistics) -> Trials:
        """Score `blocks`. A forgery is only questioned, and only against the imitated writer."""
        nonempty_blocks = (block for block in blocks if len(block.questioned) and len(block.known))
        return Trials.concatenate(
            [self._score_block(block, statistics) for block in nonempty_blocks]
        )

    def _score_block(self, block: TrialBlock, statistics: Statistics) -> Trials:
        samples = [*block.questioned, *block.known]
        features = [self._labelled.features.take(rows[self._usable[rows]]) for rows in samples]
        first_rows = np.array([rows[0] for rows in samples])
        writers, forged = self._writers[first_rows], self._labelled.forgeries[first_rows]
        questioned_count = len(block.questioned)
        columns = np.arange(questioned_count, len(samples))
        scores, pairs = [], []
        for rows in np.array_split(
            np.arange(questioned_count), questioned_count * len(columns) // _PAIRS_PER_BATCH + 1
        ):
            is_same_writer = writers[rows, None] == writers[columns]
            is_selected = (
                rows[:, None] < columns - questioned_count
                if block.once
                else np.ones_like(is_same_writer)
            )
            if self.kept_fraction < 1:
                is_selected &= is_same_writer | (
                    self._rng.random(is_same_writer.shape) < self.kept_fraction
                )
            is_selected = (
                np.where(forged[rows, None], is_same_writer, is_selected) & ~forged[columns]
            )
            sides = [features[row] for row in rows], features[questioned_count:]
            scores.append(self._score_selected_pairs(*sides, is_selected, statistics))
            row_indices, column_indices = np.nonzero(is_selected)
            pairs.append(np.stack([rows[row_indices], columns[column_indices]]))
        questioned, known = np.hstack(pairs)
        documents = self._documents[first_rows]
        if not block.once:
            # Redrawing a writer's known samples makes no new evidence about a questioned one.
            documents = np.append(
                documents[:questioned_count], len(self._documents) + writers[questioned_count:]
            )
        letter_counts = np.array([sample.letter_counts.sum() for sample in features], np.float32)
        return Trials(
            samples,
            _concatenate_scores(scores),
            questioned,
            known,
            (writers[questioned] == writers[known]) & ~forged[questioned],
            forged[questioned],
            writers[questioned],
            writers[known],
            encode_document_pairs(documents[questioned], documents[known]),
            np.minimum(letter_counts[questioned], letter_counts[known]),
        )

    def _score_selected_pairs(
        self,
        questioned: Sequence[Features],
        known: Sequence[Features],
        is_selected: np.ndarray,
        statistics: Statistics,
    ) -> Scores:
        is_nonempty = [
            np.array([len(sample) > 0 for sample in side]) for side in (questioned, known)
        ]
        rows, columns = np.nonzero(is_selected)
        if not (is_nonempty[0].any() and is_nonempty[1].any()):
            return Scores(np.full(len(rows), np.nan), np.zeros((len(rows), 0)))
        scores = self._method.score_pairs(
            [sample for sample in questioned if len(sample)],
            [sample for sample in known if len(sample)],
            statistics,
        )
        cells = (np.cumsum(is_nonempty[0]) - 1)[rows], (np.cumsum(is_nonempty[1]) - 1)[columns]
        is_scored = is_nonempty[0][rows] & is_nonempty[1][columns]
        selected_scores = scores.take(cells)
        return replace(
            selected_scores,
            values=np.where(is_scored, selected_scores.values, np.nan),
            unrelated=np.where(is_scored, selected_scores.get_values_against(UNRELATED), np.nan),
        )
