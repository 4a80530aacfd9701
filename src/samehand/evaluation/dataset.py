"""Reading the scans that a manifest lists, for evaluation and calibration."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.duplicates.detection import find_duplicates_within
from samehand.duplicates.fingerprint import Fingerprint
from samehand.errors import FileError, Refusal, UsageError
from samehand.evaluation.samples import Sample, check_sample, merge_samples, read_sample
from samehand.features.vectors import Features, LabelledFeatures
from samehand.imaging.ink import Ink
from samehand.imaging.ink_serialization import InkList
from samehand.io.manifest import ManifestEntry, read_manifest
from samehand.io.output import PathName
from samehand.io.selection import apply_zones
from samehand.io.source import Source
from samehand.methods.protocol import Method
from samehand.population.model import Population
from samehand.runtime.parallel import map_in_parallel
from samehand.runtime.progress import track_progress

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class LabelledDataset:
    """Labelled features and inks. The arrays and `inks` have one entry for each row.

    A refused scan keeps a row, whose vector is NaN and whose ink is empty.

    Attributes:
        paths, texts: the scan of each row and the manifest's text for it.
        sets: the name of each row's manifest. Writers are only compared within one.
        problems: one error for each file that could not be read.
        refusals: the reason for each refused scan or document.
        files: every scan that the manifests list.
    """

    labelled: LabelledFeatures
    inks: InkList
    content_hashes: np.ndarray
    paths: np.ndarray
    texts: np.ndarray
    sets: np.ndarray
    problems: tuple[Diagnostic, ...] = ()
    refusals: tuple[Diagnostic, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()
    files: tuple[Path, ...] = ()

    @property
    def usable(self) -> np.ndarray:
        """The indices of the rows that are not refused."""
        return np.flatnonzero(~np.isnan(self.labelled.features.vectors).any(axis=1))

    def take(self, rows: np.ndarray) -> LabelledDataset:
        """The rows at these indices."""
        names = ("labelled", "inks", "content_hashes", "paths", "texts", "sets")
        columns = {name: getattr(self, name) for name in names}
        return replace(
            self,
            **{
                name: column[rows] if isinstance(column, np.ndarray) else column.take(rows)
                for name, column in columns.items()
            },
        )


@dataclass(frozen=True)
class LabelledScan:
    """A manifest entry with its set, and its sample or read error once it is read."""

    entry: ManifestEntry
    set_name: str
    sample: Sample | None
    problem: Diagnostic | None = None

    @property
    def source(self) -> Source:
        return self.entry.source


def read_manifests(
    manifests: PathName | Iterable[PathName],
    splits: str | Iterable[str] | None,
    zones: Sequence[str] = (),
) -> dict[str, list[ManifestEntry]]:
    """The entries of each manifest. With several, a writer's label starts with the manifest's."""
    manifest_paths = [manifests] if isinstance(manifests, str | os.PathLike) else list(manifests)
    split_names = [splits] if isinstance(splits, str) else list(splits or ())
    names = list({Path(path).resolve(): str(path) for path in manifest_paths}.values())
    if not names:
        raise UsageError("dataset.no_manifest")
    sets = {name: read_manifest(name, split_names) for name in names}
    if zones:
        paths = [entry.path for entries in sets.values() for entry in entries]
        zones = apply_zones(paths, zones)[0].zones
        sets = {name: [replace(each, zones=zones) for each in sets[name]] for name in names}
    if len(sets) == 1:
        return sets
    return {
        name: [replace(entry, writer=f"{name}:{entry.writer}") for entry in entries]
        for name, entries in sets.items()
    }


def read_dataset(
    sets: dict[str, list[ManifestEntry]], method: Method, population: Population | None
) -> LabelledDataset:
    """Read in parallel. With `population`, each document gets the sample checks of a case."""
    documents: dict[tuple[str, str, str, bool], list[LabelledScan]] = {}
    for name, entries in sets.items():
        for entry in entries:
            key = name, entry.writer, entry.document, entry.forgery
            documents.setdefault(key, []).append(LabelledScan(entry, name, None))
    compact_population = population.drop_members() if population else None
    jobs = map_in_parallel(
        partial(_read_document, method=method, population=compact_population),
        list(documents.values()),
    )
    scans = [
        scan
        for document_scans in track_progress(jobs, "Reading documents", len(documents))
        for scan in document_scans
    ]
    return build_dataset(scans)


def _read_document(
    document: Sequence[LabelledScan], method: Method, population: Population | None
) -> list[LabelledScan]:
    scans = []
    for scan in document:
        try:
            sample = read_sample(
                scan.source, method, with_copy_fingerprints=not method.capabilities.compares_units
            )
            scans.append(replace(scan, sample=sample))
        except (FileError, UsageError) as error:
            scans.append(replace(scan, problem=error.diagnostic))
    samples = [scan.sample for scan in scans if scan.sample and not scan.sample.refusal]
    refusal = None
    if samples and population:
        refusal = check_sample(merge_samples(samples), method, population).refusal
    return [
        replace(scan, sample=scan.sample and compact_sample(scan.sample, method, refusal))
        for scan in scans
    ]


def compact_sample(sample: Sample, method: Method, refusal: Diagnostic | None = None) -> Sample:
    """Pack the inks. For units, drop the copy fingerprints: content hashes find duplicates."""
    return replace(
        sample,
        inks=InkList(sample.inks.to_packed()),
        copy_fingerprints=() if method.capabilities.compares_units else sample.copy_fingerprints,
        refusal=sample.refusal or refusal,
    )


def build_dataset(scans: Sequence[LabelledScan]) -> LabelledDataset:
    """Concatenate the rows of `scans`, without duplicates."""
    loaded = [(scan, scan.sample) for scan in scans if scan.sample]
    accepted = [(scan, sample) for scan, sample in loaded if not sample.refusal]
    problems = tuple(scan.problem for scan in scans if scan.problem)
    refusals = tuple(dict.fromkeys(sample.refusal for _, sample in loaded if sample.refusal))
    logger.debug("%d of %d scans are usable", len(accepted), len(scans))
    if not accepted:
        error_type = Refusal if refusals else FileError
        raise error_type("dataset.no_usable_scan", cause=(refusals or problems)[0])
    features = Features.concatenate([sample.features for _, sample in accepted])
    units = set(features.units.tolist())
    refused = [scan for scan, sample in loaded if sample.refusal]
    rows = [scan for scan, sample in accepted for _ in sample.content_hashes] + refused
    placeholder_features = Features(
        np.full((len(refused), features.vectors.shape[1]), np.nan, np.float32),
        np.array([min(units) if len(units) == 1 else scan.entry.text for scan in refused], str),
        np.zeros(len(refused), np.float32),
    )
    placeholder_inks = [Ink(np.zeros((1, 1), bool), name=str(scan.entry.path)) for scan in refused]
    content_hashes = [sample.content_hashes for _, sample in accepted]
    dataset = LabelledDataset(
        LabelledFeatures(
            Features.concatenate([features, placeholder_features]),
            np.array([scan.entry.writer for scan in rows]),
            np.array([scan.entry.document for scan in rows]),
            np.array([scan.entry.forgery for scan in rows]),
        ),
        InkList.concatenate([*(sample.inks for _, sample in accepted), InkList(placeholder_inks)]),
        np.concatenate([*content_hashes, np.zeros((len(refused), 2), np.uint64)]),
        np.array([str(scan.entry.path) for scan in rows]),
        np.array([scan.entry.text for scan in rows]),
        np.array([scan.set_name for scan in rows]),
        problems,
        refusals,
        files=tuple(scan.entry.path for scan in scans),
    )
    return _drop_duplicates(
        dataset, [fingerprint for _, sample in accepted for fingerprint in sample.copy_fingerprints]
    )


def _drop_duplicates(
    dataset: LabelledDataset, copy_fingerprints: Sequence[Fingerprint]
) -> LabelledDataset:
    """Drop duplicates, which would count as second documents; both, if their labels conflict."""
    if copy_fingerprints:
        duplicates = find_duplicates_within(copy_fingerprints)
    else:
        first_rows: dict[int, int] = {}
        mask_hashes = dataset.content_hashes[dataset.usable, 1].tolist()
        duplicates = {
            row: first_rows[mask_hash]
            for row, mask_hash in enumerate(mask_hashes)
            if first_rows.setdefault(mask_hash, row) != row
        }
    if not duplicates:
        return dataset
    labelled, copies, sources = (
        dataset.labelled,
        list(duplicates),
        np.array(list(duplicates.values())),
    )
    has_conflict = (labelled.writers[copies] != labelled.writers[sources]) & (
        dataset.sets[copies] == dataset.sets[sources]
    )
    descriptions = [
        Diagnostic("dataset.copy", path=dataset.paths[copy], original_path=dataset.paths[source])
        for copy, source in zip(copies, sources, strict=True)
    ]
    if has_conflict.any():
        warning = Diagnostic("dataset.conflicting_copies", copies=descriptions)
    else:
        warning = Diagnostic("dataset.copies", copies=descriptions)
    retained_rows = np.setdiff1d(np.arange(len(dataset.paths)), [*copies, *sources[has_conflict]])
    return replace(dataset.take(retained_rows), warnings=(warning,))


def count_repeating_writers(writers: Iterable[str], documents: Iterable[str]) -> int:
    """The number of writers with at least two documents, who give target trials."""
    counts = Counter(writer for writer, _ in set(zip(writers, documents, strict=True)))
    return sum(count > 1 for count in counts.values())
