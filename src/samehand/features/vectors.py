"""Feature containers shared by all methods: one vector per page, word or character."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Features:
    """One row per ink.

    Attributes:
        vectors: (rows, at most 384) float32.
        units: (rows,) str, the word or character of each row; empty for running text.
        letter_counts: (rows,) float32, the estimated number of letters in each row's ink.
    """

    vectors: np.ndarray
    units: np.ndarray
    letter_counts: np.ndarray

    def __len__(self) -> int:
        return len(self.vectors)

    def take(self, rows: np.ndarray | Sequence[int] | slice) -> Self:
        """Select `rows` by index, slice or mask."""
        return type(self)(self.vectors[rows], self.units[rows], self.letter_counts[rows])

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """All rows of several samples, as when known samples are pooled."""
        return cls(
            np.concatenate([part.vectors for part in parts]),
            np.concatenate([part.units for part in parts]),
            np.concatenate([part.letter_counts for part in parts]),
        )


@dataclass(frozen=True, eq=False)
class LabelledFeatures:
    """Features whose writers are known. Every array has one entry for each row.

    Attributes:
        writers: str, unique across manifests; for a forgery, the writer who is imitated.
        documents: str; rows of one writer and one document were written together.
        forgeries: bool.
    """

    features: Features
    writers: np.ndarray
    documents: np.ndarray
    forgeries: np.ndarray

    def take(self, rows: np.ndarray | Sequence[int] | slice) -> Self:
        """Select `rows` by index, slice or mask."""
        return type(self)(
            self.features.take(rows), self.writers[rows], self.documents[rows], self.forgeries[rows]
        )
