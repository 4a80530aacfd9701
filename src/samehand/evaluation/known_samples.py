"""Reading and pooling known samples, of which the unusable ones are skipped."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.evaluation.samples import Sample, check_sample, merge_samples, read_sample
from samehand.io.pages import expand_source
from samehand.io.source import Source
from samehand.methods.protocol import Method
from samehand.population.model import Population

type SampleReader = Callable[[Source, Method], Sample]

_CODES_RESOLVED_BY_POOLING = {"sample.too_short", "sample.signature_like"}


def read_known_sample(
    source: Source, method: Method, population: Population, read: SampleReader = read_sample
) -> Sample:
    """As `read`, but a directory is refused only if each of its files is."""
    files = expand_source(source)
    if len(files) > 1 and not method.capabilities.compares_units:
        return _read_each_file(source, files, method, population, read)
    # The files of units are first read together, since they may divide one text between them.
    sample = read(source, method)
    if sample.refusal and len(files) > 1:
        merged = _read_each_file(source, files, method, population, read)
        return sample if merged.refusal else merged
    if method.capabilities.compares_units or len(sample.inks) != 1:
        return sample
    refusal = check_sample(sample, method, population).refusal
    if refusal is None or refusal.code in _CODES_RESOLVED_BY_POOLING:
        return sample
    return replace(sample, refusal=refusal)


def _read_each_file(
    source: Source,
    files: Sequence[Source],
    method: Method,
    population: Population,
    read: SampleReader,
) -> Sample:
    """The pooled `files` of `source`. A blank page is skipped without a warning."""
    samples = [read_known_sample(file, method, population, read) for file in files]
    nonblank = [each for each in samples if not each.refusal or each.refusal.code != "page.blank"]
    file_hashes = tuple(dict.fromkeys(file for sample in samples for file in sample.files))
    return replace(merge_known_samples(nonblank or samples), source=source, files=file_hashes)


def merge_known_samples(samples: Sequence[Sample]) -> Sample:
    """Pool the samples that are not refused, and name the others. Refused if there are none."""
    merged = merge_samples([sample for sample in samples if not sample.refusal] or samples)
    if merged.refusal:
        return merged
    notes = [
        Diagnostic("case.known_skipped", name=sample.name, cause=sample.refusal)
        for sample in samples
        if sample.refusal
    ]
    return replace(
        merged,
        files=tuple(dict.fromkeys(file for sample in samples for file in sample.files)),
        warnings=(*merged.warnings, *notes),
    )
