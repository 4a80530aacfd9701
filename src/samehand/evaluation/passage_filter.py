"""Leave the passages that both sides share by photocopy out of a pair of samples."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.duplicates.fingerprint import Fingerprint, compute_fingerprint
from samehand.duplicates.shared_passages import (
    KeypointIndex,
    Keypoints,
    PhraseMap,
    build_phrase_map,
    detect_keypoints,
    estimate_alignments,
    find_shared_phrases,
)
from samehand.evaluation.leave_out import find_copy_refusals
from samehand.evaluation.samples import Sample, check_sample
from samehand.features.vectors import Features
from samehand.imaging.ink import Ink
from samehand.imaging.ink_serialization import InkList, pack_ink
from samehand.methods.protocol import Method
from samehand.population.model import Population
from samehand.segmentation.phrases import compute_page_box, format_boxes, label_phrases

MAX_PASSAGE_FRACTION = 0.85
"""Where more of a page is shared, the remainder may be a part of a copy that was not aligned."""

type Exclusions = Mapping[int, frozenset[int]]
"""By a sample's page index, the phrase numbers to leave out."""


class TrimmedPair(NamedTuple):
    """Both samples without their shared passages, or why the pair is refused."""

    questioned: Sample
    known: Sample
    refusal: Diagnostic | None = None
    is_copy: bool = False


@dataclass(frozen=True, eq=False)
class _TrimmedPage:
    packed_ink: bytes
    features: Features
    fingerprint: Fingerprint
    regions: str


def add_keypoints(sample: Sample, method: Method) -> Sample:
    """The sample, ready for `PassageFilter`. Only running text has passages."""
    if sample.refusal or sample.keypoints or method.capabilities.compares_units:
        return sample
    return replace(sample, keypoints=[detect_keypoints(ink) for ink in sample.inks])


class SampleIndex:
    """An index of the pages of `samples`, from `add_keypoints`."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.samples = samples
        self.pages = [
            (index, page)
            for index, sample in enumerate(samples)
            for page in range(len(sample.keypoints))
        ]
        keypoints = [page for sample in samples for page in sample.keypoints]
        self.keypoint_index = KeypointIndex(keypoints) if keypoints else None


class PassageFilter:
    """Caches each trimmed page, so a class that shares one question costs one more pass a page."""

    def __init__(self, method: Method, population: Population) -> None:
        self._method, self._population = method, population
        self._phrase_maps: dict[Keypoints, PhraseMap] = {}
        self._pages: dict[tuple[Keypoints, frozenset[int]], _TrimmedPage] = {}
        self._samples: dict[tuple[Sample, frozenset[tuple[int, frozenset[int]]]], Sample] = {}

    def trim_pairs(
        self, questioned: Sample, known: SampleIndex, first_index: int = 0
    ) -> dict[int, TrimmedPair]:
        """By index from `first_index` on, the pairs that share a passage. Copies are refused."""
        return {
            index: self._trim_pair(questioned, known.samples[index], *exclusions)
            for index, exclusions in self._find_exclusions(questioned, known, first_index).items()
        }

    def _find_exclusions(
        self, questioned: Sample, known: SampleIndex, first_index: int
    ) -> dict[int, list[dict[int, frozenset[int]]]]:
        if known.keypoint_index is None:
            return {}
        exclusions: dict[int, list[dict[int, frozenset[int]]]] = defaultdict(lambda: [{}, {}])
        first_page = bisect_left(known.pages, (first_index, 0))
        for page, keypoints in enumerate(questioned.keypoints):
            for hit, matches in known.keypoint_index.find_matches(keypoints, first_page):
                if not (alignments := estimate_alignments(matches)):
                    continue
                index, known_page = known.pages[hit]
                shared = find_shared_phrases(
                    self._get_phrase_map(questioned, page),
                    self._get_phrase_map(known.samples[index], known_page),
                    alignments,
                )
                if all(shared):
                    for side, row, phrases in zip(
                        exclusions[index], (page, known_page), shared, strict=True
                    ):
                        side[row] = side.get(row, frozenset()) | phrases
        return exclusions

    def _get_phrase_map(self, sample: Sample, page: int) -> PhraseMap:
        if (key := sample.keypoints[page]) not in self._phrase_maps:
            self._phrase_maps[key] = build_phrase_map(sample.inks[page])
        return self._phrase_maps[key]

    def _trim_pair(self, questioned: Sample, known: Sample, *exclusions: Exclusions) -> TrimmedPair:
        sides = list(zip((questioned, known), exclusions, strict=True))
        fraction, title = max(
            (
                self._get_phrase_map(sample, page).compute_length_fraction(phrases),
                sample.titles[page],
            )
            for sample, pages in sides
            for page, phrases in pages.items()
        )
        if fraction > MAX_PASSAGE_FRACTION and (reason := _find_copy_refusal(questioned, known)):
            return TrimmedPair(questioned, known, reason, is_copy=True)
        if fraction >= 1:
            return TrimmedPair(questioned, known, Diagnostic("case.wholly_shared", title=title))
        questioned, known = (self._trim_sample(*side) for side in sides)
        if reason := _find_copy_refusal(questioned, known):
            return TrimmedPair(sides[0][0], sides[1][0], reason, is_copy=True)
        if cause := questioned.refusal or known.refusal:
            reason = Diagnostic("case.remainder_refused", cause=cause)
        return TrimmedPair(questioned, known, reason)

    def _trim_sample(self, sample: Sample, exclusions: Exclusions) -> Sample:
        if (key := (sample, frozenset(exclusions.items()))) in self._samples:
            return self._samples[key]
        inks, fingerprints, notes = sample.inks.to_packed(), list(_get_fingerprints(sample)), []
        features = [sample.features.take([page]) for page in range(len(inks))]
        for index, phrases in sorted(exclusions.items()):
            if (page_key := (sample.keypoints[index], phrases)) not in self._pages:
                self._pages[page_key] = self._trim_page(sample.inks[index], phrases)
            page = self._pages[page_key]
            inks[index], features[index] = page.packed_ink, page.features
            fingerprints[index] = page.fingerprint
            notes.append(
                Diagnostic("case.shared_passage", title=sample.titles[index], regions=page.regions)
            )
        trimmed = replace(
            sample,
            inks=InkList(inks),
            features=Features.concatenate(features),
            copy_fingerprints=fingerprints,
            keypoints=(),
            warnings=(*sample.warnings, *notes),
        )
        self._samples[key] = check_sample(trimmed, self._method, self._population)
        return self._samples[key]

    def _trim_page(self, ink: Ink, phrases: frozenset[int]) -> _TrimmedPage:
        labels, numbers = label_phrases(ink), np.array(sorted(phrases))
        # Phrases are numbered in reading order, so consecutive numbers make one region.
        runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
        masks = [(labels >= run[0]) & (labels <= run[-1]) for run in runs]
        remainder = replace(ink, mask=ink.mask & ~np.any(masks, axis=0))
        return _TrimmedPage(
            pack_ink(remainder),
            self._method.extract_features([remainder]),
            compute_fingerprint(remainder),
            format_boxes(compute_page_box([replace(ink, mask=mask)]) for mask in masks),
        )


def _get_fingerprints(sample: Sample) -> Sequence[Fingerprint]:
    """A stored page has none, and seldom needs them."""
    return sample.copy_fingerprints or [compute_fingerprint(ink) for ink in sample.inks]


def _find_copy_refusal(questioned: Sample, known: Sample) -> Diagnostic | None:
    first, second = (
        [replace(side, copy_fingerprints=_get_fingerprints(side))] for side in (questioned, known)
    )
    return find_copy_refusals(first, second).get((0, 0))
