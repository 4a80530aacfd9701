"""`verify` and `examine`: from a caller's arguments to one case."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from samehand.errors import UsageError
from samehand.evaluation.population_loading import PopulationInput, open_population
from samehand.io.pages import expand_source
from samehand.io.selection import (
    SampleInput,
    apply_default_text,
    coerce_single_source,
    coerce_sources,
)
from samehand.io.source import Source
from samehand.methods.protocol import Method
from samehand.methods.registry import DEFAULT_METHOD, get_method
from samehand.population.model import Population
from samehand.workflows.case import Case, run_case
from samehand.workflows.request import Request, check_options, deduplicate_names
from samehand.workflows.result import Result
from samehand.workflows.sample_cache import SampleCache
from samehand.workflows.signature_sentence import fuse_sentence_case


def verify(
    questioned: SampleInput,
    known: SampleInput | Iterable[SampleInput],
    *,
    method: str | Method = DEFAULT_METHOD,
    population: PopulationInput = None,
    text: str | None = None,
    false_accept: float | None = None,
    sentence: SampleInput | None = None,
    known_sentence: SampleInput | Iterable[SampleInput] = (),
) -> Result:
    """How strongly the writing supports "same writer" over the alternative.

    A sample is a file, a directory, a file's bytes, a Pillow image or an array; a `Source` adds its
    pages, regions or own text. A refusal is a result, not an exception.

    Args:
        population: a file from `calibrate`; by default the bundled one.
        text: what the images say, for the methods that compare units.
        false_accept: also accept or reject, with at most this rate of false accepts.
        sentence, known_sentence: handwriting that backs a signature; `text` is then theirs.

    Raises:
        FileError: a file cannot be read.
        UsageError: the options conflict.
    """
    return examine(
        questioned,
        known,
        method=method,
        population=population,
        text=text,
        false_accept=false_accept,
        sentence=sentence,
        known_sentence=known_sentence,
    ).result


def examine(
    questioned: SampleInput,
    known: SampleInput | Iterable[SampleInput],
    *,
    method: str | Method = DEFAULT_METHOD,
    population: PopulationInput = None,
    text: str | None = None,
    false_accept: float | None = None,
    sentence: SampleInput | None = None,
    known_sentence: SampleInput | Iterable[SampleInput] = (),
) -> Case:
    """Like `verify`, but returns the `Case` with its intermediate values, for a report."""
    verifier = Verifier.open(method, population, text, false_accept)
    return verifier.run_request(verifier.build_request(questioned, known, sentence, known_sentence))


@dataclass(frozen=True)
class Verifier:
    """The resolved options of `verify`, for any number of cases.

    Attributes:
        population_name: None for the bundled population.
    """

    method: Method
    population: Population
    population_name: str | None
    text: str | None
    false_accept: float | None
    cache: SampleCache | None = None

    @classmethod
    def open(
        cls,
        method: str | Method,
        population: PopulationInput,
        text: str | None = None,
        false_accept: float | None = None,
        cache: SampleCache | None = None,
    ) -> Verifier:
        opened = open_population(population, get_method(method))
        name = None if population is None else opened.name
        return cls(
            get_method(method, opened.order, opened.parameters),
            opened,
            name,
            text,
            false_accept,
            cache,
        )

    def build_request(
        self,
        questioned: SampleInput,
        known: SampleInput | Iterable[SampleInput],
        sentence: SampleInput | None = None,
        known_sentence: SampleInput | Iterable[SampleInput] = (),
    ) -> Request:
        """Validate the samples and the options, without reading a scan."""
        needs_text = self.method.capabilities.needs_text and self.text is None
        request = Request(
            coerce_single_source(questioned, "questioned image", needs_text),
            coerce_sources(known, "known image", needs_text),
            self.method.name,
            self.population_name,
            self.false_accept,
            None if sentence is None else coerce_single_source(sentence, "sentence image"),
            coerce_sources(known_sentence, "known sentence image"),
        )
        _check_request(request, self.method, self.population, self.text)
        return _apply_text(deduplicate_names(request), self.method, self.text)

    def run_request(self, request: Request) -> Case:
        if request.sentence is None:
            return run_case(request, self.method, self.population, self.cache)
        signature_request = replace(request, sentence=None, known_sentence=(), false_accept=None)
        signature = run_case(signature_request, self.method, self.population, self.cache)
        sentence = _run_sentence_case(request.sentence, request.known_sentence, self.cache)
        return fuse_sentence_case(signature, sentence, request)


def _apply_text(request: Request, method: Method, text: str | None) -> Request:
    if not method.capabilities.compares_units:
        # Such a method ignores `text`, and the command that repeats the case would reject it.
        request = request.map_sources(partial(replace, text=None))
    if request.sentence is not None:
        sentences = tuple(apply_default_text(source, text) for source in request.known_sentence)
        return replace(
            request, sentence=apply_default_text(request.sentence, text), known_sentence=sentences
        )
    known_sources = tuple(apply_default_text(source, text) for source in request.known)
    return replace(
        request, questioned=apply_default_text(request.questioned, text), known=known_sources
    )


def _check_request(
    request: Request, method: Method, population: Population, text: str | None
) -> None:
    if not request.known:
        raise UsageError("case.no_known")
    if (request.sentence is None) != (not request.known_sentence):
        raise UsageError("case.unpaired_sentence")
    if request.sentence is not None and not method.capabilities.compares_signatures:
        raise UsageError("case.sentence_unsupported")
    check_options(method, population, text, request.false_accept)


def _run_sentence_case(
    questioned: Source, known: tuple[Source, ...], cache: SampleCache | None
) -> Case:
    """Use `same-text` if there is a text or unit-named images, else `free-text`."""

    def run_method(method: str) -> Case:
        verifier = Verifier.open(method, None, cache=cache)
        return verifier.run_request(verifier.build_request(questioned, known))

    if questioned.text or len(expand_source(questioned)) > 1:
        case = run_method("same-text")
        if questioned.text or not case.questioned.refusal:
            return case
    return run_method("free-text")
