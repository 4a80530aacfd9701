"""A population: the background writers' statistics and the calibration fitted to them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from samehand.calibration.calibrator import Calibrator
from samehand.calibration.validation import Validation
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.diagnostics.display import displayable
from samehand.features.vectors import LabelledFeatures
from samehand.imaging.ink import Ink
from samehand.io.pages import compute_file_sha256
from samehand.scoring.scores import Scores, Statistics

DECIMALS = 6
"""Rounding of results, which makes them independent of the summation order."""


@dataclass(frozen=True, eq=False)
class LikelihoodRatios:
    """log10 LRs with the shape of their scores, NaN where refused.

    Attributes:
        log10_lr: clipped to the calibration bounds and to the method's floor and ceiling.
        unbounded: for ranking only; never evidence.
    """

    log10_lr: np.ndarray
    unbounded: np.ndarray


@dataclass(frozen=True, eq=False)
class SourceInks:
    """The inputs for renewing a user's population, with one entry per member row.

    Attributes:
        inks: as `pack_ink` gives them.
        paths: absolute, of the scans.
        texts: the manifest's text for each scan.
        sets: the name of each scan's manifest.
        content_hashes: (rows, 2), as `compute_content_hashes` gives them.
    """

    inks: Sequence[bytes]
    paths: np.ndarray
    texts: np.ndarray
    sets: np.ndarray
    content_hashes: np.ndarray


@displayable(
    lambda each: [f"{each.name}: {each.method}, {each.writers:,} writers", each.description]
)
@dataclass(frozen=True, eq=False)
class Population:
    """Made by `calibrate`, or bundled.

    Attributes:
        calibrators: by alternative; the first is the one that results state.
        writers, documents: their counts.
        sets: (writers, documents) by the name of each set of scans.
        members: the labelled features, if stored.
        source_inks: only in a user's population, whose statistics come from its members alone.
        seen: content hashes of the training scans, which cannot be left out.
        measures: (samples, measures), the examiners' measures of its writing; may be empty.
        order: of the expansion, where `decision-fusion` was given one.
        parameters: the values of the method's parameters that the statistics were fitted with.
        notes: warnings that are added to every result.
        name, sha256: of its file.
    """

    method: str
    model_version: str
    statistics: Statistics
    calibrators: Mapping[str, Calibrator]
    writers: int
    documents: int
    sets: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    description: str = ""
    preprocessing_version: str = ""
    members: LabelledFeatures | None = None
    source_inks: SourceInks | None = None
    seen: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))
    measures: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    order: int | None = None
    parameters: Mapping[str, float | str] = field(default_factory=dict)
    notes: tuple[Diagnostic, ...] = ()
    name: str = "unsaved"
    sha256: str = ""

    @property
    def alternative(self) -> str:
        return next(iter(self.calibrators))

    @property
    def calibrator(self) -> Calibrator:
        return self.calibrators[self.alternative]

    @property
    def bounds(self) -> tuple[float, float]:
        return self.calibrator.bounds

    @property
    def validation(self) -> Validation:
        return self.calibrator.validation

    @property
    def statistics_sha256(self) -> str:
        """A digest that is equal for populations that give equal scores."""
        digest = hashlib.sha256(self.model_version.encode())
        for name, values in sorted(self.statistics.items()):
            digest.update(name.encode() + np.ascontiguousarray(values).tobytes())
        return digest.hexdigest()

    def compute_log10_lr(self, scores: Scores, alternative: str | None = None) -> LikelihoodRatios:
        """Calibrate `scores` of any shape against `alternative`, by default the first one."""
        alternative = alternative or self.alternative
        calibrator = self.calibrators[alternative]
        unbounded = calibrator.compute_unbounded_log10_lr(
            scores.get_values_against(alternative), scores.quality_measures
        )
        bounded = unbounded.clip(*calibrator.bounds)
        if scores.floor is not None:
            bounded = np.maximum(bounded, scores.floor)
        if scores.ceiling is not None:
            bounded = np.minimum(bounded, scores.ceiling)
        return LikelihoodRatios(bounded.round(DECIMALS) + 0.0, unbounded)

    def drop_members(self) -> Population:
        """A copy without members and inks, small enough to send to a worker process."""
        return replace(self, members=None, source_inks=None)

    def find_member_writers(self, content_hashes: np.ndarray) -> frozenset[str]:
        """The labels of the member writers that have a scan with one of `content_hashes`."""
        if self.source_inks is None or self.members is None:
            return frozenset()
        is_match = np.isin(self.source_inks.content_hashes, content_hashes).any(axis=1)
        return frozenset(self.members.writers[is_match].tolist())

    def has_seen(self, content_hashes: np.ndarray) -> bool:
        """Whether any of `content_hashes` belongs to a training scan."""
        return bool((content_hashes.reshape(-1, 1) == self.seen).any())


def compute_content_hashes(ink: Ink) -> tuple[int, int]:
    """64-bit hashes of the file and of the mask. The latter survives lossless re-encoding."""
    mask = hashlib.sha256(np.packbits(ink.mask).tobytes()).hexdigest()
    return _truncate_hash(ink.sha256 or mask), _truncate_hash(mask)


def compute_file_content_hash(path: Path) -> int:
    return _truncate_hash(compute_file_sha256(path))


def _truncate_hash(sha256: str) -> int:
    return int(sha256[:16], 16)
