"""Recover the pairs in which a page's second writer is a passage that both sides share.

A long photocopied question gets a worksheet refused as several hands before any pair is known.
Such pages are read again whole, trimmed, and only then filtered to one writer.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from samehand.errors import Refusal
from samehand.evaluation.passage_filter import (
    PassageFilter,
    SampleIndex,
    TrimmedPair,
    add_keypoints,
)
from samehand.evaluation.samples import Sample, build_sample, check_sample, merge_samples
from samehand.imaging.ink_serialization import InkList
from samehand.methods.protocol import Method
from samehand.population.model import Population
from samehand.runtime.parallel import map_in_parallel


def _has_several_writers(sample: Sample) -> bool:
    return sample.refusal is not None and sample.refusal.code == "sample.multi_writer_page"


def _is_filtered(sample: Sample) -> bool:
    codes = {warning.code for warning in sample.warnings}
    return _has_several_writers(sample) or (
        not sample.refusal and "sample.outlier_lines_removed" in codes
    )


def _read_all_writers(sample: Sample, method: Method) -> Sample:
    from samehand.methods.free_text.preprocessing import read_page_inks

    inks = read_page_inks(sample.source, single_writer=False)
    whole = add_keypoints(merge_samples([build_sample(inks, method, sample.source)]), method)
    return replace(whole, files=sample.files, inks=InkList(whole.inks.to_packed()))


def _filter_writers(sample: Sample, method: Method, population: Population) -> Sample:
    from samehand.methods.free_text.single_writer import filter_dominant_writer

    inks = (filter_dominant_writer(replace(ink, notes=())) for ink in sample.inks)
    try:
        filtered = build_sample(inks, method, sample.source)
    except Refusal as refusal:
        return replace(sample, refusal=refusal.diagnostic)
    sample = replace(
        sample,
        inks=InkList(filtered.inks.to_packed()),
        features=filtered.features,
        copy_fingerprints=filtered.copy_fingerprints,
        warnings=(*sample.warnings, *filtered.warnings),
    )
    return check_sample(sample, method, population)


def recover_pairs(
    questioned: Sequence[Sample], known: Sequence[Sample], method: Method, population: Population
) -> dict[tuple[int, int], TrimmedPair]:
    """By row and column, each refused pair that has one writer a side without a shared passage.

    The samples come from `add_keypoints`. For one sequence, only pairs above the diagonal count.
    """
    samples = list(dict.fromkeys([*questioned, *known]))
    if not any(map(_has_several_writers, samples)):
        return {}
    filtered = [sample for sample in samples if _is_filtered(sample)]
    wholes = map_in_parallel(partial(_read_all_writers, method=method), filtered)
    unfiltered = {sample: sample for sample in samples} | dict(zip(filtered, wholes, strict=True))
    passage_filter = PassageFilter(method, population)
    filter_writers = cache(partial(_filter_writers, method=method, population=population))
    refused_columns = [column for column, each in enumerate(known) if _has_several_writers(each)]
    recovered = {}
    for is_row_refused, columns in ((True, range(len(known))), (False, refused_columns)):
        index = SampleIndex([unfiltered[known[column]] for column in columns])
        for row, sample in enumerate(questioned):
            if _has_several_writers(sample) != is_row_refused:
                continue
            first = sum(column <= row for column in columns) if known is questioned else 0
            for hit, pair in passage_filter.trim_pairs(unfiltered[sample], index, first).items():
                if pair.refusal:
                    continue
                sides = filter_writers(pair.questioned), filter_writers(pair.known)
                if not any(side.refusal for side in sides):
                    recovered[row, columns[hit]] = TrimmedPair(*sides)
    return recovered


def recover_case_samples(
    questioned: Sample, known: Sequence[Sample], method: Method, population: Population
) -> tuple[Sample, list[Sample]]:
    """The samples of one case, with those of each pair from `recover_pairs` replaced."""
    recovered = list(known)
    for (_, column), pair in recover_pairs([questioned], known, method, population).items():
        questioned = add_keypoints(pair.questioned, method)
        recovered[column] = add_keypoints(pair.known, method)
    return questioned, recovered
