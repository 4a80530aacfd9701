"""`spot`: the instances of a marked word, letter pair or letter in other pages."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from heapq import merge
from itertools import islice
from typing import Any

from samehand.diagnostics.diagnostic import Diagnostic, serialize_diagnostics
from samehand.diagnostics.display import displayable
from samehand.diagnostics.terms import API_TERMS, Terms
from samehand.errors import FileError, Refusal, UsageError
from samehand.io.pages import count_pages, expand_source
from samehand.io.selection import (
    SampleInput,
    apply_default_text,
    coerce_single_source,
    coerce_sources,
)
from samehand.io.source import Region, Source, get_source_name
from samehand.spotting.examples import fold_word, has_word, locate_region, locate_word
from samehand.spotting.matching import Query, build_query, find_spans
from samehand.spotting.reading import SpottingPage, read_files

DEFAULT_MATCH_COUNT = 10


@dataclass(frozen=True)
class Match:
    """One instance, in pixels of the displayed page.

    `score` is at most 1, for a copy. It measures whether the letters are the same, and is no
    evidence about the writer.
    """

    path: str
    page: int
    left: int
    top: int
    right: int
    bottom: int
    score: float


@displayable()
@dataclass(frozen=True)
class SpottingResult:
    """`matches` are best first. `problems` are the files that could not be read."""

    matches: tuple[Match, ...]
    warnings: tuple[Diagnostic, ...] = ()
    problems: tuple[Diagnostic, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "matches": [asdict(match) for match in self.matches],
            "warnings": list(self.warnings),
            "problems": list(self.problems),
            "diagnostics": serialize_diagnostics(None, self.warnings, self.problems),
        }

    def lines(self, terms: Terms = API_TERMS) -> list[str]:
        regions = [f"{m.page}:{m.left},{m.top},{m.right},{m.bottom}" for m in self.matches]
        width = max(map(len, ["Region", *regions]))
        rows = [
            f"{match.score:5.2f}  {region:{width}}  {match.path}"
            for match, region in zip(self.matches, regions, strict=True)
        ]
        heading = f"The {len(rows)} best matches:" if len(rows) > 1 else "The best match:"
        table = [heading, f"Score  {'Region':{width}}  File", *rows] if rows else ["No match."]
        return [*table, *(f"Warning: {warning.reword(terms)}" for warning in self.warnings)]


def spot(
    example: SampleInput,
    within: SampleInput | Iterable[SampleInput],
    *,
    region: Region | None = None,
    word: str | None = None,
    text: str | None = None,
    top: int = DEFAULT_MATCH_COUNT,
) -> SpottingResult:
    """Find the `top` best instances, in the files `within`, of some letters of `example`.

    The letters are those in `region`, or in the regions of `example`; or they are the `word` of
    its transcription `text`. Several examples are alternatives: a match may resemble any.
    """
    if not isinstance(top, int) or top < 1:
        raise UsageError("charts.spotting.invalid_top", top=top)
    source = apply_default_text(coerce_single_source(example, "example"), text)
    files = [file for each in coerce_sources(within, "image") for file in expand_source(each)]
    if not files:
        raise UsageError("selection.no_files")
    queries = _build_queries(replace(source, regions=(region,)) if region else source, word)
    candidates, warnings, problems = [], [], []
    for file, pages in zip(files, read_files(files), strict=True):
        if isinstance(pages, FileError):
            problems.append(pages.diagnostic)
            continue
        for page in pages:
            if page.refusal and page.refusal.code != "page.blank":
                warnings.append(Diagnostic("charts.spotting.page_skipped", reason=page.refusal))
            found = _find_page_matches(queries, page, top)
            candidates.append([_build_match(file, *match) for match in islice(found, top)])
    if problems and not candidates:
        raise FileError(problems[0])
    matches = islice(merge(*candidates, key=lambda match: -match.score), top)
    return SpottingResult(tuple(matches), tuple(warnings), tuple(problems))


def _find_page_matches(
    queries: Sequence[Query], page: SpottingPage, count: int
) -> Iterator[tuple[float, Region]]:
    """The matches of any of `queries` in `page`, as in `find_spans`."""
    if page.frames is None:
        return
    for score, span in find_spans(queries, page.frames, count=count):
        if region := page.frames.compute_region(span):
            width_px, height_px = page.size_px
            right, bottom = min(region.right, width_px), min(region.bottom, height_px)
            yield score, Region(region.left, region.top, right, bottom, page.number)


def _build_match(file: Source, score: float, region: Region) -> Match:
    edges = region.left, region.top, region.right, region.bottom
    return Match(get_source_name(file), region.page or 1, *edges, round(score, 4))


def _build_queries(source: Source, word: str | None) -> list[Query]:
    name, files = get_source_name(source), expand_source(source)
    if len(files) != 1:
        raise UsageError("charts.spotting.several_files", name=name)
    file = files[0]
    if word is not None:
        regions = _locate_typed_word(file, word)
    elif not source.regions:
        raise UsageError("charts.spotting.no_example")
    else:
        regions = [region for region in source.regions if region.page is not None]
        if unnumbered := [region for region in source.regions if region.page is None]:
            if count_pages(replace(file, regions=())) > 1:
                raise UsageError("charts.spotting.page_required", name=name, box=str(unnumbered[0]))
            regions += [replace(region, page=next(iter(file.pages), 1)) for region in unnumbered]
    # The whole page is read, because it gives the letter size and the context of the example.
    page_numbers = tuple(sorted({region.page or 1 for region in regions}))
    is_single_page = page_numbers == (1,) and count_pages(Source(file.picture, name=name)) == 1
    (pages,) = read_files([replace(file, pages=() if is_single_page else page_numbers, regions=())])
    if isinstance(pages, FileError):
        raise pages
    return [build_query(*locate_region(pages, region, name)) for region in regions]


def _locate_typed_word(file: Source, word: str) -> list[Region]:
    name = get_source_name(file)
    if not file.text:
        raise UsageError("charts.spotting.no_text", name=name)
    if " " in fold_word(word):
        raise UsageError("charts.spotting.several_words", word=word)
    if not has_word(file.text, word):
        raise UsageError("charts.spotting.word_not_in_text", word=word, name=name)
    if not (regions := list(locate_word(file, word))):
        raise Refusal("charts.spotting.word_not_located", word=word, name=name)
    return regions
