"""The steps that every method offers: units, features, population, fused score."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from samehand.calibration.verbal_scale import UNRELATED
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.features.vectors import Features, LabelledFeatures
from samehand.imaging.ink import Ink
from samehand.io.source import Source
from samehand.scoring.scores import Scores, Statistics


@dataclass(frozen=True)
class Capabilities:
    """How the shared workflows treat a method.

    Attributes:
        compares_units: rows are words, characters or signatures, paired by their text.
        references: known samples of each unit that `evaluate` draws by default.
        alternatives: what "same writer" is weighed against; the first is the primary one.
        compares_signatures: each image is one whole signature, which a sentence may back.
        has_order: the method is a dataclass whose field `order` a user may set.
    """

    compares_units: bool = False
    references: int = 1
    alternatives: tuple[str, ...] = (UNRELATED,)
    compares_signatures: bool = False
    has_order: bool = False

    @property
    def needs_text(self) -> bool:
        """Whether the method must be told what each image shows."""
        return self.compares_units and not self.compares_signatures


class Decision(Protocol):
    """A decision rule's result for one pair, at the requested false-accept rate."""

    @property
    def verdict(self) -> str:
        """One of accept, reject and inconclusive."""

    def to_dict(self) -> dict[str, Any]:
        """The rule's threshold and whatever else explains the verdict, as plain values."""


@dataclass(frozen=True, eq=False)
class PieceMatch:
    """A questioned and a known fragment as bool masks, and their similarity."""

    questioned: np.ndarray
    known: np.ndarray
    similarity: float


@dataclass(frozen=True, eq=False)
class Explanation:
    """The evidence piece by piece.

    Attributes:
        parts: the questioned writing line by line, or unit by unit.
        features: one row for each part, which can be scored alone against the known writing.
        matches: pairs of fragments, by descending similarity.
    """

    parts: Sequence[Ink]
    features: Features
    matches: Sequence[PieceMatch]


class Method(Protocol):
    """A way to compare handwriting. The module of each method holds one as `METHOD`."""

    @property
    def name(self) -> str:
        """As users type it."""

    @property
    def model_version(self) -> str:
        """Changes with the vectors or the statistics, so that users' populations are renewed."""

    @property
    def capabilities(self) -> Capabilities:
        """How to evaluate and calibrate it."""

    def preprocess_source(self, source: Source) -> Iterable[Ink]:
        """The pages or units of one sample. Raises `FileError` or `Refusal`."""

    def extract_features(self, inks: Sequence[Ink]) -> Features:
        """One row for each ink, from its mask and unit alone."""

    def fit_statistics(self, population: LabelledFeatures) -> Statistics:
        """Fit the statistics that scores are computed against."""

    def check_sample(
        self, inks: Sequence[Ink], features: Features, statistics: Statistics
    ) -> Sequence[Diagnostic]:
        """Warnings about one side of a case. Raises `Refusal` where it cannot be judged."""

    def score_pairs(
        self, questioned: Sequence[Features], known: Sequence[Features], statistics: Statistics
    ) -> Scores:
        """Score all pairs. No pair's score depends on the other samples in the call."""

    def explain_case(
        self, questioned: Sequence[Ink], known: Sequence[Ink], statistics: Statistics
    ) -> Explanation:
        """Break one case into the pieces that a report shows."""


@runtime_checkable
class DecidingMethod(Protocol):
    """A method with its own rule for `false_accept`. Other methods threshold the ratio."""

    def decide_pair(
        self, questioned: Features, known: Features, statistics: Statistics, false_accept: float
    ) -> Decision:
        """Decide one pair that `score_pairs` did not refuse."""


@runtime_checkable
class PagePoolingMethod(Protocol):
    """A method that pools the pages of a sample, and so checks that they share a writer."""

    def check_pages(self, features: Features, titles: Sequence[str]) -> list[Diagnostic]:
        """Warnings about the pages, one in each row. Raises `Refusal` for several writers."""


@runtime_checkable
class ClassifyingMethod(Protocol):
    """A method whose validation counts errors apart for each script."""

    def classify_case(self, questioned: Features, known: Features, statistics: Statistics) -> str:
        """The `Condition.script` of the validation trials that are like this case."""
