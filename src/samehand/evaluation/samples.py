"""Reading a source into a sample: its inks and features, or its refusal."""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.duplicates.detection import find_duplicates_within
from samehand.duplicates.fingerprint import Fingerprint, compute_fingerprint
from samehand.duplicates.shared_passages import Keypoints
from samehand.errors import Refusal
from samehand.features.vectors import Features
from samehand.imaging.ink import Ink
from samehand.imaging.ink_serialization import InkList
from samehand.io.pages import compute_file_sha256, expand_source, read_pages
from samehand.io.source import (
    ImageInput,
    Region,
    Source,
    coerce_source,
    get_active_regions,
    get_source_name,
)
from samehand.methods.protocol import Method, PagePoolingMethod
from samehand.population.model import Population, compute_content_hashes
from samehand.runtime.progress import track_progress

logger = logging.getLogger(__name__)

_UNITS_PER_BATCH = 256
_MAX_DUPLICATE_WARNINGS = 5
NO_FEATURES = Features(np.zeros((0, 0), np.float32), np.zeros(0, str), np.zeros(0, np.float32))


@dataclass(frozen=True)
class Provenance:
    """Where one page or unit of a sample was read from, as its `Ink` states it."""

    file_name: str
    page: int
    regions: tuple[Region, ...]
    unit: str


@dataclass(frozen=True, eq=False)
class Sample:
    """One sample, or several pooled. A refused sample keeps the fields set before the refusal.

    Attributes:
        files: the name and SHA-256 of every file in it.
        inks, features, content_hashes, copy_fingerprints, titles: one for each page or unit.
            `content_hashes` identify population members; `copy_fingerprints` detect copies.
        provenance: one for each page or unit too, if the sample was made by `build_sample`.
        keypoints: one for each page, once `add_keypoints` has been called.
    """

    source: Source
    files: tuple[tuple[str, str], ...] = ()
    inks: InkList = field(default_factory=InkList)
    features: Features = NO_FEATURES
    content_hashes: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.uint64))
    copy_fingerprints: Sequence[Fingerprint] = ()
    titles: Sequence[str] = ()
    warnings: tuple[Diagnostic, ...] = ()
    refusal: Diagnostic | None = None
    provenance: Sequence[Provenance] = ()
    keypoints: Sequence[Keypoints] = ()

    @property
    def name(self) -> str:
        return get_source_name(self.source)

    def take(self, rows: Sequence[int]) -> Sample:
        """The sample restricted to the pages or units at `rows`."""
        return replace(
            self,
            inks=self.inks.take(rows),
            features=self.features.take(list(rows)),
            content_hashes=self.content_hashes[list(rows)],
            copy_fingerprints=[self.copy_fingerprints[row] for row in rows],
            titles=[self.titles[row] for row in rows],
            keypoints=[self.keypoints[row] for row in rows] if self.keypoints else (),
            provenance=[self.provenance[row] for row in rows] if self.provenance else (),
        )


def prepare_sample(sample: Source | ImageInput, method: Method, population: Population) -> Sample:
    """Read and check one side of a pair. Raises `FileError`; a refusal is set on the sample."""
    return check_sample(
        merge_samples([read_sample(coerce_source(sample), method)]), method, population
    )


def read_sample(source: Source, method: Method, *, with_copy_fingerprints: bool = True) -> Sample:
    """The source's ink and features, not yet checked."""
    try:
        inks = method.preprocess_source(source)
        sample = build_sample(inks, method, source, with_copy_fingerprints=with_copy_fingerprints)
    except Refusal as refusal:
        sample = Sample(source, refusal=refusal.diagnostic)
        logger.debug("%s was refused: %s", sample.name, refusal.code)
    file_hashes = dict(sample.files)
    members = expand_source(source)
    names = {get_source_name(file): file for file in members}
    files = tuple(
        (name, file_hashes.get(name) or _compute_source_sha256(file))
        for name, file in names.items()
    )
    warnings = [
        Diagnostic(
            "case.unused_region", region=str(region), name=get_source_name(file), page=region.page
        )
        for file in members
        for region in file.regions
        if region not in get_active_regions(file)
    ]
    return replace(sample, files=files, warnings=(*sample.warnings, *warnings))


def _compute_source_sha256(file: Source) -> str:
    if isinstance(file.picture, str | os.PathLike):
        return compute_file_sha256(file.picture)
    if isinstance(file.picture, bytes):
        return hashlib.sha256(file.picture).hexdigest()
    return next(read_pages(file)).sha256


def build_sample(
    inks: Iterable[Ink], method: Method, source: Source, *, with_copy_fingerprints: bool = True
) -> Sample:
    """Extract the features of preprocessed `inks`. Raises `Refusal` if there are none.

    `with_copy_fingerprints=False` is faster, but disables copy detection for the sample.
    """
    packed_inks, features = InkList(), []
    content_hashes, copy_fingerprints, provenance, files, notes = [], [], [], {}, {}
    pages = track_progress(inks, f"Reading {get_source_name(source)}")
    for batch in _iterate_batches(
        pages, _UNITS_PER_BATCH if method.capabilities.compares_units else 1
    ):
        features.append(method.extract_features(batch))
        for ink in batch:
            packed_inks.append(ink)
            content_hashes.append(compute_content_hashes(ink))
            copy_fingerprints += [compute_fingerprint(ink)] if with_copy_fingerprints else []
            provenance.append(Provenance(ink.name, ink.page, ink.regions, ink.unit))
            files[ink.name] = ink.sha256
            notes.update(dict.fromkeys(_add_name_context(ink.name, note) for note in ink.notes))
    if not features:
        raise Refusal("case.no_handwriting", name=get_source_name(source))
    multipage_names = {row.file_name for row in provenance if row.page > 1}
    titles = [
        f"page {row.page} of {row.file_name}" if row.file_name in multipage_names else row.file_name
        for row in provenance
    ]
    return Sample(
        source,
        tuple(files.items()),
        packed_inks,
        Features.concatenate(features),
        np.array(content_hashes, np.uint64),
        copy_fingerprints,
        titles,
        tuple(notes),
        provenance=provenance,
    )


def _iterate_batches(inks: Iterator[Ink], size: int) -> Iterator[list[Ink]]:
    while batch := list(islice(inks, size)):
        yield batch


def _add_name_context(name: str, diagnostic: Diagnostic) -> Diagnostic:
    return diagnostic if name in diagnostic else diagnostic.with_context(name)


def merge_samples(samples: Sequence[Sample]) -> Sample:
    """Pool the samples of one writer, without duplicates."""
    warnings = tuple(warning for sample in samples for warning in sample.warnings)
    merged = replace(
        samples[0],
        files=tuple(dict.fromkeys(file for sample in samples for file in sample.files)),
        warnings=tuple(dict.fromkeys(warnings)),
        refusal=next((sample.refusal for sample in samples if sample.refusal), None),
    )
    if len(samples) > 1:
        names = ", ".join(dict.fromkeys(sample.name for sample in samples))
        merged = replace(merged, source=replace(merged.source, name=names))
    if merged.refusal:
        return merged
    return _drop_duplicates(
        replace(
            merged,
            inks=InkList.concatenate([sample.inks for sample in samples]),
            features=Features.concatenate([sample.features for sample in samples]),
            content_hashes=np.concatenate([sample.content_hashes for sample in samples]),
            copy_fingerprints=[
                fingerprint for sample in samples for fingerprint in sample.copy_fingerprints
            ],
            titles=[title for sample in samples for title in sample.titles],
            keypoints=[page for sample in samples for page in sample.keypoints],
            provenance=[row for sample in samples for row in sample.provenance],
        )
    )


def _drop_duplicates(sample: Sample) -> Sample:
    duplicates = find_duplicates_within(sample.copy_fingerprints)
    if not duplicates:
        return sample
    warnings = []
    for row, original_row in duplicates.items():
        copy, original = sample.titles[row], sample.titles[original_row]
        if copy == original:
            warnings.append(Diagnostic("case.repeated_sample", title=copy))
        else:
            warnings.append(
                Diagnostic("case.duplicate_sample", title=copy, original_title=original)
            )
    if len(warnings) > _MAX_DUPLICATE_WARNINGS:
        warnings[_MAX_DUPLICATE_WARNINGS:] = [
            Diagnostic("case.many_duplicates", duplicate_count=len(duplicates))
        ]
    rows = [row for row in range(len(sample.inks)) if row not in duplicates]
    return replace(sample.take(rows), warnings=(*sample.warnings, *dict.fromkeys(warnings)))


def check_sample(sample: Sample, method: Method, population: Population) -> Sample:
    """The sample with the warnings or the refusal of the method's checks."""
    if sample.refusal:
        return sample
    try:
        warnings = list(method.check_sample(sample.inks, sample.features, population.statistics))
        if isinstance(method, PagePoolingMethod):
            warnings += method.check_pages(sample.features, sample.titles)
    except Refusal as refusal:
        return replace(sample, refusal=_add_name_context(sample.name, refusal.diagnostic))
    named_warnings = (_add_name_context(sample.name, warning) for warning in warnings)
    return replace(sample, warnings=(*sample.warnings, *named_warnings))
