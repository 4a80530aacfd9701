"""The inputs and options of one case."""

import os
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

from samehand.calibration.threshold import check_false_accept_rate, compute_decision_threshold
from samehand.errors import UsageError
from samehand.io.source import Source, get_source_name, map_members
from samehand.methods.protocol import DecidingMethod, Method
from samehand.methods.registry import DEFAULT_METHOD
from samehand.population.model import Population


@dataclass(frozen=True, eq=False)
class Request:
    """The inputs of one case. `population` is the name of a user's population file."""

    questioned: Source
    known: tuple[Source, ...]
    method: str = DEFAULT_METHOD
    population: str | None = None
    false_accept: float | None = None
    sentence: Source | None = None
    known_sentence: tuple[Source, ...] = ()

    @property
    def sources(self) -> list[Source]:
        sentence = [self.sentence] if self.sentence else []
        return [self.questioned, *self.known, *sentence, *self.known_sentence]

    def map_sources(self, function: Callable[[Source], Source]) -> Request:
        """Apply `function` to every source and to every member of a tuple source, in order."""
        return replace(
            self,
            questioned=map_members(self.questioned, function),
            known=tuple(map_members(source, function) for source in self.known),
            sentence=self.sentence and map_members(self.sentence, function),
            known_sentence=tuple(map_members(source, function) for source in self.known_sentence),
        )


def deduplicate_names(request: Request) -> Request:
    """Give different files different names, since warnings, records and commands cite names.

    A second `a.png` becomes `2/a.png`: the base name stays, as it may state the unit shown.
    """
    identities: dict[str, object] = {}
    image_numbers = count(1)

    def reserve_path(source: Source) -> Source:
        if not source.name and isinstance(source.picture, str | os.PathLike):
            identities[get_source_name(source).casefold()] = os.fspath(source.picture)
        return source

    def rename_file(source: Source) -> Source:
        image = source.picture
        identity: object = image if isinstance(image, bytes) else id(image)
        if isinstance(image, str | os.PathLike):
            identity = os.fspath(image)
        if isinstance(image, tuple) or (isinstance(identity, str) and not source.name):
            return source
        # Named like a scanner's output, which is never taken for the unit shown.
        name = source.name or f"image {next(image_numbers):03}"
        directory, base_name = posixpath.split(name)
        numbers = count(2)
        while identities.setdefault(name.casefold(), identity) != identity:
            name = posixpath.join(directory, str(next(numbers)), base_name)
        return replace(source, name=name)

    return request.map_sources(reserve_path).map_sources(rename_file)


def check_options(
    method: Method,
    population: Population,
    text: str | None = None,
    false_accept: float | None = None,
) -> None:
    """Validate the options before any scan is read."""
    if text is not None and not method.capabilities.compares_units:
        raise UsageError("case.text_unsupported", method=method.name)
    if false_accept is not None:
        check_false_accept_rate(false_accept)
        if not isinstance(method, DecidingMethod):
            compute_decision_threshold(population.validation, false_accept)
