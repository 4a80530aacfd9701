"""Keep passages that pages share by photocopy out of searches and groups, as `verify` does."""

import sqlite3
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import lru_cache

import numpy as np

from samehand.collection.pages import (
    StoredPage,
    get_pages_by_id,
    load_features,
    load_packed_ink,
    unpack_stored_ink,
)
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.duplicates.shared_passages import Keypoints, detect_keypoints
from samehand.evaluation.leave_out import LeaveOutScorer
from samehand.evaluation.passage_filter import (
    PassageFilter,
    SampleIndex,
    TrimmedPair,
    add_keypoints,
)
from samehand.evaluation.samples import Sample
from samehand.imaging.ink_serialization import InkList
from samehand.io.source import Source
from samehand.methods.free_text.method import METHOD
from samehand.population.model import Population, compute_content_hashes
from samehand.runtime.parallel import map_in_threads
from samehand.scoring.scores import Scores


@lru_cache(maxsize=512)
def _detect_stored_keypoints(packed_ink: bytes) -> Keypoints:
    return detect_keypoints(unpack_stored_ink(packed_ink))


def load_samples(
    db: sqlite3.Connection, candidates: Sequence[Sequence[StoredPage]]
) -> list[Sample]:
    """Each candidate's pages as one sample for `PassageFilter`."""
    inks = {page.id: load_packed_ink(db, page.id) or b"" for pages in candidates for page in pages}
    keypoints = dict(
        zip(inks, map_in_threads(_detect_stored_keypoints, list(inks.values())), strict=True)
    )
    return [
        Sample(
            Source(pages[0].path),
            inks=InkList(inks[page.id] for page in pages),
            features=load_features(db, [page.id for page in pages]),
            titles=[page.name for page in pages],
            keypoints=[keypoints[page.id] for page in pages],
        )
        for pages in candidates
    ]


class PassageScorer(LeaveOutScorer):
    """Scores one questioned sample again, against the stored pages that share a passage with it."""

    def __init__(self, db: sqlite3.Connection, questioned: Sample, population: Population) -> None:
        super().__init__(METHOD, population)
        self._db = db
        self._questioned = add_keypoints(questioned, METHOD)
        self._filter = PassageFilter(METHOD, population)
        self._pairs: dict[tuple[StoredPage, ...], TrimmedPair | None] = {}

    def get_pair(self, pages: Sequence[StoredPage]) -> TrimmedPair | None:
        """None unless a part of the writing is shared. Whole copies are left to the caller."""
        self._trim_candidates([pages])
        pair = self._pairs[tuple(pages)]
        return pair if pair and not pair.is_copy else None

    def get_notes(self, pages: Sequence[StoredPage]) -> list[Diagnostic]:
        """The further warnings of both sides, for each of `pages` alone."""
        pairs = [pair for page in pages if (pair := self.get_pair([page]))]
        notes = [
            note for pair in pairs for note in (*pair.questioned.warnings, *pair.known.warnings)
        ]
        return [note for note in dict.fromkeys(notes) if note not in self._questioned.warnings]

    def _trim_candidates(self, candidates: Sequence[Sequence[StoredPage]]) -> None:
        if not (pending := [key for key in map(tuple, candidates) if key not in self._pairs]):
            return
        pairs = self._filter.trim_pairs(
            self._questioned, SampleIndex(load_samples(self._db, pending))
        )
        for index, pages in enumerate(pending):
            self._pairs[pages] = pairs.get(index)

    def rescore_candidates(
        self,
        scores: Scores,
        candidates: Sequence[Sequence[StoredPage]],
        columns: Sequence[int] = (),
    ) -> Scores:
        """(1, n) `scores` corrected for `candidates`, at `columns` or else in order."""
        self._trim_candidates(candidates)
        for column, pages in zip(columns or range(len(candidates)), candidates, strict=True):
            if (pair := self.get_pair(pages)) is None:
                continue
            if pair.refusal:
                values = np.where(np.arange(scores.values.size) == column, np.nan, scores.values)
                scores = replace(
                    scores, values=values, reasons={**scores.reasons, (0, column): pair.refusal}
                )
                continue
            # A user's population may contain the untrimmed scans.
            hashes = [
                compute_content_hashes(unpack_stored_ink(load_packed_ink(self._db, page.id) or b""))
                for page in pages
            ]
            known = replace(pair.known, content_hashes=np.array(hashes, np.uint64))
            scores = _replace_column(scores, column, self.score_pairs([pair.questioned], [known]))
        return scores

    def rescore_ranking(self, scores: Scores, ids: np.ndarray, top: int) -> Scores:
        """Correct the pages `ids` by rank, until the `top` best non-copies are checked."""
        checked: set[int] = set()
        while True:
            copy_count = sum(pair.is_copy for pair in self._pairs.values() if pair)
            best = np.argsort(-scores.values[0], kind="stable")[: top + copy_count].tolist()
            if not (columns := [column for column in best if column not in checked]):
                return scores
            checked.update(columns)
            pages = [(column, get_pages_by_id(self._db, [ids[column]])) for column in columns]
            if stored := {column: page for column, page in pages if page}:
                scores = self.rescore_candidates(scores, list(stored.values()), list(stored))


def _replace_column(scores: Scores, column: int, pair: Scores) -> Scores:
    arrays = {}
    for name in (field.name for field in fields(scores)):
        if isinstance(array := getattr(scores, name), np.ndarray):
            arrays[name] = array.copy()
            arrays[name][0, column] = getattr(pair, name)[0, 0]
    reasons = {cell: reason for cell, reason in scores.reasons.items() if cell != (0, column)}
    if pair.reasons:
        reasons[0, column] = pair.reasons[0, 0]
    return replace(scores, reasons=reasons, **arrays)


def trim_group(samples: Sequence[Sample], population: Population) -> dict[int, Sample]:
    """By index, the `samples` that share a passage with another, each without one such passage.

    A sample is refused where too little of it is left.
    """
    samples = [add_keypoints(sample, METHOD) for sample in samples]
    passage_filter, sample_index = PassageFilter(METHOD, population), SampleIndex(samples)
    trimmed: dict[int, Sample] = {}
    for index, sample in enumerate(samples):
        if index in trimmed:
            continue
        for other, pair in passage_filter.trim_pairs(sample, sample_index, index + 1).items():
            if pair.questioned is not sample:
                trimmed.setdefault(index, pair.questioned)
                trimmed.setdefault(other, pair.known)
    return trimmed
