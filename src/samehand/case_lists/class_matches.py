"""Scripts that match another student's writing, allowing for the number of comparisons."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from samehand.calibration.search_verdict import (
    MIN_CANDIDATE_LOG10_LR,
    MIN_LEAD_LOG10_LR,
    compute_search_penalty,
    is_identified,
)
from samehand.case_lists.class_result import StudentMatch, Writing
from samehand.evaluation.leave_out import LeaveOutScorer, find_copy_refusals
from samehand.evaluation.passage_filter import PassageFilter, SampleIndex, add_keypoints
from samehand.evaluation.samples import Sample
from samehand.methods.free_text.method import METHOD
from samehand.population.model import Population
from samehand.runtime.progress import track_progress

MAX_MATCHES_PER_STUDENT = 5


@dataclass(frozen=True, eq=False)
class StudentSample:
    """A usable sample: a student's known writing, their script, or its hand number `hand`."""

    student: str
    writing: Writing
    sample: Sample
    hand: int | None = None


@dataclass(frozen=True)
class PairRatio:
    """Both ratios are NaN for a refused pair."""

    log10_lr: float = np.nan
    unbounded: float = np.nan
    is_copy: bool = False


class PairScorer:
    """Scores samples that are already read, with the copy and passage checks of a case."""

    def __init__(self, population: Population) -> None:
        self._population = population
        self._scorer = LeaveOutScorer(METHOD, population)
        self._passage_filter = PassageFilter(METHOD, population)
        self._with_keypoints: dict[Sample, Sample] = {}

    def score_matrix(self, rows: Sequence[Sample], columns: Sequence[Sample]) -> np.ndarray:
        """(2, rows, columns): the bounded and the unbounded log10 ratios, without the checks."""
        ratios = self._population.compute_log10_lr(self._scorer.score_pairs(rows, columns))
        return np.array([ratios.log10_lr, ratios.unbounded])

    def score_pair(self, questioned: Sample, known: Sample) -> PairRatio:
        for sample in {questioned, known} - self._with_keypoints.keys():
            self._with_keypoints[sample] = add_keypoints(sample, METHOD)
        questioned, known = self._with_keypoints[questioned], self._with_keypoints[known]
        if pair := self._passage_filter.trim_pairs(questioned, SampleIndex([known])).get(0):
            if pair.refusal:
                return PairRatio(is_copy=pair.is_copy)
            questioned, known = pair.questioned, pair.known
        elif find_copy_refusals([questioned], [known]):
            return PairRatio(is_copy=True)
        return PairRatio(*self.score_matrix([questioned], [known]).ravel().tolist())


def find_matches(
    samples: Sequence[StudentSample], doubtful_students: set[str], population: Population
) -> tuple[dict[str, list[StudentMatch]], int]:
    """By student, the strongest matches; and the number of comparisons.

    The whole class counts as one search. The scripts of `doubtful_students` count as a second,
    smaller one, since their own known writing has already singled them out.
    """
    rows = [sample for sample in samples if sample.writing == "script"]
    columns = [sample for sample in samples if sample.hand is None]
    if not rows or not columns:
        return {}, 0
    scorer = PairScorer(population)
    sides = [row.sample for row in rows], [column.sample for column in columns]
    ratios = scorer.score_matrix(*sides)
    is_pair = np.array([[_is_comparison(row, column) for column in columns] for row in rows])
    is_doubtful = np.array([[row.student in doubtful_students] for row in rows])
    # Two scripts meet in two cells, which are one comparison.
    cell_weights = np.array([0.5 if column.writing == "script" else 1.0 for column in columns])
    weights = is_pair * np.isfinite(ratios[0]) * cell_weights
    searches = [_Search(ratios, weights), _Search(ratios, np.ceil(weights) * is_doubtful)]
    candidates = {cell for search in searches for cell in search.iterate_hits()}
    candidates |= {cell for cell in find_copy_refusals(*sides) if is_pair[cell]}
    cells = sorted(candidates, key=lambda cell: (-np.nan_to_num(ratios[1][cell]), cell))
    matches: dict[str, list[StudentMatch]] = {}
    for cell in track_progress(cells, "Checking the matches", len(cells)):
        row, column = rows[cell[0]], columns[cell[1]]
        student_matches = matches.setdefault(row.student, [])
        listed = [(match.student, match.writing) for match in student_matches]
        if len(listed) == MAX_MATCHES_PER_STUDENT or (column.student, column.writing) in listed:
            continue
        ratio = scorer.score_pair(row.sample, column.sample)
        counts = [search.count for search in searches if search.is_hit(cell, ratio)]
        # A hand that is a copy is a photocopied question, and no lead.
        if counts or (ratio.is_copy and row.hand is None):
            log10_lr = None if ratio.is_copy else ratio.log10_lr
            count = min(counts, default=searches[0].count)
            student_matches.append(
                StudentMatch(column.student, column.writing, row.hand, log10_lr, count)
            )
    return matches, searches[0].count


def _is_comparison(row: StudentSample, column: StudentSample) -> bool:
    """A single hand meets only known writing: a marker's comments are on every script."""
    return row.student != column.student and (row.hand is None or column.writing == "known")


class _Search:
    """The cells with a positive weight, judged by the rule of a collection's search."""

    def __init__(self, ratios: np.ndarray, weights: np.ndarray) -> None:
        self._ratios, self._weights = ratios, weights
        self._unbounded = np.append(ratios[1][weights > 0], 0.0)
        self._reference_weights = np.append(weights[weights > 0], 0.0)
        self.count = round(float(weights.sum()))

    def is_hit(self, cell: tuple[int, int], ratio: PairRatio) -> bool:
        if not self._weights[cell] or not ratio.log10_lr >= MIN_LEAD_LOG10_LR:
            return False
        if ratio.log10_lr + compute_search_penalty(self.count) >= MIN_CANDIDATE_LOG10_LR:
            return True
        # The last entry, which has no weight in the reference distribution, is the only candidate.
        log10_lrs = np.zeros(len(self._unbounded))
        log10_lrs[-1], self._unbounded[-1] = ratio.log10_lr, ratio.unbounded
        return is_identified(log10_lrs, self._unbounded, self._reference_weights)

    def iterate_hits(self) -> Iterator[tuple[int, int]]:
        """By descending unbounded ratio, until the first miss that no bound explains."""
        cells = np.argwhere((self._weights > 0) & (self._ratios[0] >= MIN_LEAD_LOG10_LR))
        for row, column in cells[np.argsort(-self._ratios[1][*cells.T])].tolist():
            log10_lr, unbounded = self._ratios[:, row, column].tolist()
            if self.is_hit((row, column), PairRatio(log10_lr, unbounded)):
                yield row, column
            elif not self.is_hit((row, column), PairRatio(unbounded, unbounded)):
                return
