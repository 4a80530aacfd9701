"""The files of a case, with the pages, regions and units that the pipeline consumed."""

from dataclasses import dataclass
from os import PathLike

from samehand.evaluation.samples import Provenance
from samehand.io.pages import expand_source
from samehand.io.source import Region, get_source_name
from samehand.workflows.case import Case


@dataclass(frozen=True)
class InputRecord:
    """One selection of one file.

    Attributes:
        pages: empty if nothing was consumed.
        units: empty unless a text was given for the file.
        is_in_memory: whether `sha256` is of pixels in memory, and not of a file.
    """

    role: str
    name: str
    sha256: str
    pages: list[int]
    regions: list[Region]
    units: list[str]
    is_in_memory: bool


def collect_input_records(case: Case) -> list[InputRecord]:
    records = []
    sides = ("Questioned", [case.questioned], case.questioned), ("Known", case.known, case.pooled)
    for role, samples, pooled in sides:
        files = {
            get_source_name(file): file
            for sample in samples
            for file in expand_source(sample.source)
        }
        consumed: dict[str, list[Provenance]] = {}
        # A refused side is not pooled, so its rows are still in the separate samples.
        for sample in samples if pooled.refusal else [pooled]:
            for row in sample.provenance:
                consumed.setdefault(row.file_name, []).append(row)
        for name, sha256 in pooled.files:
            file, rows = files.get(name, pooled.source), consumed.get(name, [])
            # One file can be given both whole and in part: each selection gets its own record.
            groups = [row for row in rows if not row.regions], [row for row in rows if row.regions]
            records += [
                InputRecord(
                    role,
                    name,
                    sha256,
                    [row.page for row in group],
                    list(dict.fromkeys(region for row in group for region in row.regions)),
                    [row.unit for row in group if row.unit and file.text],
                    not isinstance(file.picture, str | PathLike | bytes),
                )
                for group in list(filter(None, groups)) or [rows]
            ]
    return records
