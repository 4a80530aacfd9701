"""Choose the words of each pair, and group the pairs that share a fused test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from samehand.features.vectors import Features
from samehand.methods.decision_fusion.word_spaces import (
    MAX_POOLED_WORDS,
    compute_word_distances,
    get_pooled_spaces,
    get_word_spaces,
)
from samehand.methods.decision_fusion.word_votes import WordTest, build_word_test, get_pooled_table
from samehand.scoring.mahalanobis import compute_votes
from samehand.scoring.scores import Statistics


@dataclass(frozen=True, eq=False)
class VoteBatch:
    """The pairs of a batch that share one test, and how their words voted.

    Attributes:
        words: the word behind each vote.
        pairs: their questioned and their known indices.
        distances, references: (pairs, words), relative distances and counts of known samples.
    """

    test: WordTest
    words: list[str]
    pairs: tuple[np.ndarray, np.ndarray]
    distances: np.ndarray
    references: np.ndarray

    @property
    def votes(self) -> np.ndarray:
        return compute_votes(self.distances, self.test.thresholds)


def needs_pooling(covered_count: int, poolable_count: int) -> bool:
    """A word's own statistics are better: they are used unless pooling gives twice the votes."""
    return 2 * covered_count < min(poolable_count, MAX_POOLED_WORDS)


def compute_vote_batches(
    questioned: Sequence[Features], known: Sequence[Features], statistics: Statistics
) -> Iterator[VoteBatch]:
    """Every pair that shares a word, grouped by its words and its number of known samples.

    A word that one side lacks is left out.
    """
    spaces = get_word_spaces(statistics)
    questioned_units, known_units = (
        {unit for sample in side for unit in sample.units.tolist()} for side in (questioned, known)
    )
    shared = sorted(questioned_units & known_units, key=lambda unit: (-len(unit), unit))
    pooled_spaces = get_pooled_spaces(statistics, shared if set(shared) - set(spaces) else ())
    names, own_count = np.array([*spaces, *pooled_spaces]), len(spaces)
    parts = [compute_word_distances(questioned, known, each) for each in (spaces, pooled_spaces)]
    values, references = (np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))

    groups: dict[tuple[bytes, int], list[tuple[np.ndarray, np.ndarray]]] = {}
    for column, counts in enumerate(references):
        is_shared = ~np.isnan(values[:, column])
        packed = np.packbits(is_shared, axis=1)
        row_keys = packed.view(f"V{packed.shape[1]}").ravel()
        for row_key in np.unique(row_keys):
            rows = np.flatnonzero(row_keys == row_key)
            words = np.flatnonzero(is_shared[rows[0]])
            own, pooled = words[words < own_count], words[words >= own_count]
            words = pooled[:MAX_POOLED_WORDS] if needs_pooling(len(own), len(pooled)) else own
            if len(words):
                key = words.tobytes(), int(np.median(counts[words]))
                groups.setdefault(key, []).append((rows, np.full(len(rows), column)))

    @cache
    def build_pooled_test(word_count: int, reference_count: int) -> WordTest:
        return build_word_test(get_pooled_table(statistics), np.arange(word_count), reference_count)

    for (words_key, reference_count), members in groups.items():
        rows, columns = map(np.concatenate, zip(*members, strict=True))
        words = np.frombuffer(words_key, np.intp)
        if words[0] < own_count:
            test = build_word_test(statistics, words, reference_count)
            words = test.words
        else:
            test = build_pooled_test(len(words), reference_count)
            words = words[test.words]
        yield VoteBatch(
            test,
            names[words].tolist(),
            (rows, columns),
            values[rows[:, None], columns[:, None], words],
            references[columns[:, None], words],
        )
