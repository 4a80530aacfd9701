"""Renewing a population of an earlier model version. Vectors of two versions are never mixed."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import FileError, SamehandError, UsageError
from samehand.evaluation.dataset import LabelledDataset, LabelledScan, build_dataset, compact_sample
from samehand.evaluation.fitting import FittedPopulation, fit_population
from samehand.evaluation.samples import Sample, build_sample, read_sample
from samehand.imaging.ink import Ink
from samehand.imaging.ink_serialization import InkList, unpack_ink
from samehand.io.manifest import ManifestEntry
from samehand.io.pages import compute_file_sha256
from samehand.io.source import Source
from samehand.methods.protocol import Method
from samehand.methods.registry import get_method
from samehand.population.archive import build_damaged_error
from samehand.population.model import Population
from samehand.runtime.parallel import map_in_parallel
from samehand.runtime.progress import track_progress


def renew_in_memory(population: Population, method: Method, *, open_scans: bool) -> Population:
    """Renew without changing the file, since earlier reports cite its hash."""
    renewed = renew_population(population, method, open_scans=open_scans).population
    note = Diagnostic("population.renewed", name=population.name)
    return replace(
        renewed, name=population.name, sha256=population.sha256, notes=(*renewed.notes, note)
    )


def refit_with_order(population: Population, method: Method, order: int | None) -> Population:
    """Refit with another expansion `order`, which changes the scores but not the vectors."""
    source_inks, members = population.source_inks, population.members
    if source_inks is None or members is None:
        raise UsageError("population.fixed_order", name=population.name)
    columns = source_inks.content_hashes, source_inks.paths, source_inks.texts, source_inks.sets
    dataset = LabelledDataset(members, InkList(source_inks.inks), *columns)
    method = get_method(method, order, population.parameters)
    renewed = fit_population(dataset, method, order).population
    return replace(renewed, name=population.name, sha256=population.sha256)


def renew_population(
    population: Population, method: Method, *, open_scans: bool = True
) -> FittedPopulation:
    """Re-extract features from the scans that exist unchanged, else from the stored inks.

    Without `open_scans`, only the stored ink is used.
    """
    source_inks, members = population.source_inks, population.members
    if source_inks is None or members is None:
        raise FileError("population.not_renewable", name=population.name)
    method = get_method(method, population.order, population.parameters)
    stored: dict[LabelledScan, list[bytes]] = {}
    for row, packed in enumerate(source_inks.inks):
        entry = ManifestEntry(
            Path(source_inks.paths[row]),
            str(members.writers[row]),
            str(members.documents[row]),
            str(source_inks.texts[row]),
            bool(members.forgeries[row]),
        )
        stored.setdefault(LabelledScan(entry, str(source_inks.sets[row]), None), []).append(packed)
    jobs = map_in_parallel(
        partial(_renew_scan, method=method, open_scans=open_scans), list(stored.items())
    )
    try:
        scans = list(track_progress(jobs, "Renewing the population", len(stored)))
    except zlib.error as error:
        raise build_damaged_error(population.name) from error
    return fit_population(build_dataset(scans), method, population.order)


def _renew_scan(
    stored: tuple[LabelledScan, list[bytes]], method: Method, open_scans: bool
) -> LabelledScan:
    scan, packed = stored
    inks = [unpack_ink(ink) for ink in packed]
    if open_scans:
        sample = renew_sample(scan.source, inks, method)
    else:
        sample = build_sample(inks, method, scan.source)
    return replace(scan, sample=compact_sample(sample, method))


def renew_sample(source: Source, inks: Sequence[Ink], method: Method) -> Sample:
    """Read `source` if its hash matches `inks` and it is not refused; else use `inks`."""
    with suppress(SamehandError):
        if compute_file_sha256(str(source.picture)) == inks[0].sha256:
            sample = read_sample(source, method)
            if not sample.refusal:
                return sample
    return build_sample(inks, method, source)
