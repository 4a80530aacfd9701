"""`embed`: the writer embedding of each page, for research."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from samehand import __version__
from samehand.diagnostics.diagnostic import Diagnostic, serialize_diagnostics
from samehand.diagnostics.display import displayable
from samehand.diagnostics.phrases import format_count
from samehand.diagnostics.terms import API_TERMS, Terms
from samehand.errors import FileError, Refusal, UsageError
from samehand.features.writer_model import WRITER_EMBEDDING
from samehand.io.output import PathName, check_output_path, open_atomic
from samehand.io.pages import Page, expand_batch, read_pages
from samehand.io.selection import SampleInput, coerce_sources
from samehand.io.source import Region, Source, check_regions, format_regions, get_page_regions
from samehand.methods.free_text.method import METHOD
from samehand.methods.free_text.preprocessing import preprocess_page
from samehand.methods.free_text.scoring import load_reference_population
from samehand.runtime.parallel import map_in_parallel
from samehand.runtime.progress import track_progress
from samehand.workflows.result import format_warnings

_COLUMN_TYPES = {
    "paths": str,
    "pages": np.int64,
    "regions": str,
    "sha256": str,
    "embeddings": np.float32,
    "norms": np.float32,
    "letter_counts": np.float32,
}


@displayable()
@dataclass(frozen=True, eq=False)
class Embeddings:
    """One row for each page that `verify` would use. Blank pages have none.

    Attributes:
        regions: in the syntax of a manifest's column; empty for a whole page.
        embeddings: (pages, dimensions) at unit length; `norms` are their original lengths.
        model_version: embeddings of two versions cannot be compared.
        refused: the reason for each other page that has no row.
        problems: one error for each file that could not be read.
    """

    paths: np.ndarray
    pages: np.ndarray
    regions: np.ndarray
    sha256: np.ndarray
    embeddings: np.ndarray
    norms: np.ndarray
    letter_counts: np.ndarray
    model_version: str
    refused: tuple[Diagnostic, ...] = ()
    problems: tuple[Diagnostic, ...] = ()

    def __len__(self) -> int:
        return len(self.paths)

    def save(self, path: PathName) -> None:
        """Write the arrays and versions as an `.npz` file, which loads without pickle."""
        columns = {name: getattr(self, name) for name in _COLUMN_TYPES}
        with open_atomic(path) as file:
            # The first entry's name identifies the file as an output.
            np.savez(
                file, samehand_version=__version__, model_version=self.model_version, **columns
            )

    def to_dict(self) -> dict[str, Any]:
        """The JSON representation: a summary without the arrays."""
        return {
            "pages": len(self),
            "dimensions": self.embeddings.shape[1],
            "model_version": self.model_version,
            "refused": list(self.refused),
            "problems": list(self.problems),
            "diagnostics": serialize_diagnostics(None, self.refused, self.problems),
        }

    def lines(self, terms: Terms = API_TERMS) -> list[str]:
        summary = (
            f"{format_count(len(self), 'page')} embedded in {self.embeddings.shape[1]} dimensions "
            f"by the model {self.model_version}; {len(self.refused):,} refused."
        )
        return [summary, *format_warnings(self.refused, terms)]


def embed(
    samples: SampleInput | Iterable[SampleInput], output: PathName | None = None
) -> Embeddings:
    """Embed every page of `samples`, in order, and with `output` save them as an `.npz` file.

    An unreadable file is reported in the result's `problems`, and the others are processed.
    """
    sources = coerce_sources(samples, "image")
    if not sources:
        raise UsageError("case.no_files")
    if output is not None:
        check_output_path(output, sources, kind="embeddings")
    files, refused, problems = expand_batch(sources)
    rows = []
    for file_rows, file_refused, file_problems in track_progress(
        map_in_parallel(_embed_file, files), "Reading files", len(files)
    ):
        rows += file_rows
        refused += file_refused
        problems += file_problems
    if not rows:
        cause = next(iter((*refused, *problems)), Diagnostic("case.all_blank"))
        raise (FileError if problems and not refused else Refusal)(cause)
    columns = map(np.array, zip(*rows, strict=True), _COLUMN_TYPES.values(), strict=True)
    result = Embeddings(
        **dict(zip(_COLUMN_TYPES, columns, strict=True)), model_version=METHOD.model_version
    )
    if output is not None:
        result.save(output)
    return replace(result, refused=tuple(refused), problems=tuple(problems))


def _embed_file(file: Source) -> tuple[list[tuple[Any, ...]], list[Diagnostic], list[Diagnostic]]:
    """The rows, the refusals and any error."""
    rows, refused = [], []
    try:
        check_regions(file)
        for page in read_pages(file):
            regions = get_page_regions(file, page.number)
            try:
                rows += _embed_page(page, regions) if regions or not file.regions else []
            except Refusal as refusal:
                refused.append(refusal.diagnostic)
    except (FileError, UsageError) as error:
        return rows, refused, [error.diagnostic]
    return rows, refused, []


def _embed_page(page: Page, regions: Sequence[Region]) -> list[tuple[Any, ...]]:
    """The page's row of `_COLUMN_TYPES`, or none if it is blank. Raises `Refusal`."""
    result = preprocess_page(page, regions)
    if (ink := result.ink) is None:
        if result.refusal and not result.cleaned.is_blank:
            raise Refusal(result.refusal)
        return []
    features = METHOD.extract_features([ink])
    try:
        METHOD.check_sample([ink], features, load_reference_population().statistics)
    except Refusal as refusal:
        raise Refusal(refusal.diagnostic.with_context(ink.title)) from refusal
    embedding = features.vectors[0, WRITER_EMBEDDING]
    norm, origin = np.linalg.norm(embedding), (page.name, page.number, format_regions(regions))
    return [(*origin, page.sha256, embedding / norm, norm, features.letter_counts[0])]
