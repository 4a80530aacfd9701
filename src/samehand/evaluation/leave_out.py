"""Scoring samples with population statistics that exclude the writers of each pair."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from samehand.calibration.verbal_scale import UNRELATED
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.duplicates.detection import find_copies
from samehand.errors import Refusal
from samehand.evaluation.samples import Sample
from samehand.methods.protocol import Method
from samehand.metrics.folds import assign_writer_folds
from samehand.population.model import Population
from samehand.scoring.scores import Scores, Statistics

logger = logging.getLogger(__name__)

UNSCORED = Diagnostic("case.unscored")
_MIN_OTHER_WRITERS = 4


class LeaveOutScorer:
    """If a sample's scan is in a user's population, its writer's fold is left out.

    Leaving out the whole fold gives the statistics that the calibration was fitted with, and a
    batch of any size needs only a few fits.
    """

    def __init__(self, method: Method, population: Population) -> None:
        self.method, self.population = method, population
        self._statistics_cache: dict[frozenset[str], Statistics] = {
            frozenset(): population.statistics
        }

    def find_excluded_writers(self, sample: Sample) -> frozenset[str]:
        writers = self.population.find_member_writers(sample.content_hashes)
        members = self.population.members
        if len(writers) != 1 or members is None:
            return writers
        folds = assign_writer_folds(members.writers)
        writer_fold = folds[members.writers == next(iter(writers))][0]
        return frozenset(members.writers[folds == writer_fold].tolist())

    def fit_statistics_without(self, writers: frozenset[str]) -> Statistics:
        """Raises `Refusal` where too few writers are left."""
        if (
            writers not in self._statistics_cache
            and (members := self.population.members) is not None
        ):
            remaining_members = members.take(~np.isin(members.writers, list(writers)))
            if len(set(remaining_members.writers.tolist())) < _MIN_OTHER_WRITERS:
                raise Refusal("population.exhausted", name=self.population.name)
            logger.debug("Refitting the statistics without %d writers", len(writers))
            self._statistics_cache[writers] = self.method.fit_statistics(remaining_members)
        return self._statistics_cache[writers]

    def check_independence(self, samples: Sequence[Sample]) -> list[Diagnostic]:
        population, warnings = self.population, []
        if member_names := [
            sample.name
            for sample in samples
            if population.find_member_writers(sample.content_hashes)
        ]:
            warnings.append(Diagnostic("population.member_scans", names=member_names))
        if training_names := [
            sample.name for sample in samples if population.has_seen(sample.content_hashes)
        ]:
            warnings.append(Diagnostic("population.training_scans", names=training_names))
        return warnings

    def score_pairs(self, questioned: Sequence[Sample], known: Sequence[Sample]) -> Scores:
        """Score all pairs. The samples must not be refused; copies are not detected here."""
        blocks = []
        groups = self._group_by_excluded_writers(known)
        for questioned_writers, rows in self._group_by_excluded_writers(questioned).items():
            for known_writers, columns in groups.items():
                sides = [questioned[row] for row in rows], [known[column] for column in columns]
                blocks.append(
                    (rows, columns, self._score_block(*sides, questioned_writers | known_writers))
                )
        if len(blocks) == 1:
            return blocks[0][2]
        return _assemble_scores(blocks, (len(questioned), len(known)), self._quality_measure_count)

    @property
    def _quality_measure_count(self) -> int:
        return len(self.population.calibrator.calibration.lowest)

    def _group_by_excluded_writers(
        self, samples: Sequence[Sample]
    ) -> dict[frozenset[str], list[int]]:
        groups: dict[frozenset[str], list[int]] = {}
        for index, sample in enumerate(samples):
            groups.setdefault(self.find_excluded_writers(sample), []).append(index)
        return groups

    def _score_block(
        self, questioned: Sequence[Sample], known: Sequence[Sample], writers: frozenset[str]
    ) -> Scores:
        try:
            statistics = self.fit_statistics_without(writers)
        except Refusal as refusal:
            shape = len(questioned), len(known)
            reasons = dict.fromkeys(np.ndindex(shape), refusal.diagnostic)
            return Scores(
                np.full(shape, np.nan), np.zeros((*shape, self._quality_measure_count)), reasons
            )
        sides = ([sample.features for sample in side] for side in (questioned, known))
        return self.method.score_pairs(next(sides), next(sides), statistics)


def _assemble_scores(
    blocks: Sequence[tuple[list[int], list[int], Scores]],
    shape: tuple[int, int],
    quality_measure_count: int,
) -> Scores:
    values, unrelated = np.empty(shape), np.empty(shape)
    floor, ceiling = np.full(shape, -np.inf), np.full(shape, np.inf)
    quality_measures, reasons = np.empty((*shape, quality_measure_count)), {}
    for rows, columns, block in blocks:
        cells = np.ix_(rows, columns)
        values[cells], unrelated[cells] = block.values, block.get_values_against(UNRELATED)
        quality_measures[cells] = block.quality_measures
        floor[cells] = -np.inf if block.floor is None else block.floor
        ceiling[cells] = np.inf if block.ceiling is None else block.ceiling
        reasons.update(
            {
                (rows[row], columns[column]): reason
                for (row, column), reason in block.reasons.items()
            }
        )
    return replace(
        blocks[0][2],
        values=values,
        quality_measures=quality_measures,
        reasons=reasons,
        unrelated=unrelated,
        floor=floor,
        ceiling=ceiling,
    )


def find_copy_refusals(
    questioned: Sequence[Sample], known: Sequence[Sample]
) -> dict[tuple[int, int], Diagnostic]:
    """The refusal of each pair whose sides are copies, by (questioned, known) index."""
    questioned_fingerprints = [sample.copy_fingerprints for sample in questioned]
    known_fingerprints = (
        questioned_fingerprints
        if known is questioned
        else [sample.copy_fingerprints for sample in known]
    )
    return {
        (row, column): _build_copy_refusal(
            questioned[row].titles[first], known[column].titles[second]
        )
        for (row, column), (first, second) in find_copies(
            questioned_fingerprints, known_fingerprints
        ).items()
    }


def _build_copy_refusal(questioned_title: str, known_title: str) -> Diagnostic:
    if questioned_title == known_title:
        return Diagnostic("case.same_sample", title=questioned_title)
    return Diagnostic(
        "case.copied_sample", questioned_title=questioned_title, known_title=known_title
    )
