"""The populations on offer: those that `serve` was given, the stored ones, and the bundled."""

from contextlib import suppress
from pathlib import Path

from fastapi import Request

from samehand.errors import SamehandError, UsageError
from samehand.evaluation.population_loading import open_population
from samehand.methods.registry import get_method
from samehand.population.archive import get_bundled_path, load_population
from samehand.population.cache import load_cached_population
from samehand.population.model import Population
from samehand.workspace.items import ItemKind

BUNDLED_POPULATION = "Bundled"


def _check_population_file(path: Path, name: str) -> None:
    get_method(load_population(path, name).method)


POPULATION_KIND = ItemKind(
    "population", "population", ".population", "/populations#{id}", _check_population_file
)


def list_populations(request: Request, method: str) -> list[str]:
    """The names of the populations for `method`. The first is the default."""
    served = request.app.state.populations
    names = [name for name in served if served[name].method == method]
    names += [BUNDLED_POPULATION] * get_bundled_path(method).is_file()
    for name, path in _find_stored_populations(request).items():
        with suppress(SamehandError):  # `get_population` reports a damaged file.
            names += [name] * (load_cached_population(path, name).method == method)
    return list(dict.fromkeys(names))


def get_population(request: Request, name: str) -> Population | None:
    """The population called `name`; None for the bundled one. It may be renewed, which is slow."""
    if name == BUNDLED_POPULATION:
        return None
    if name in request.app.state.populations:
        return request.app.state.populations[name]
    if (path := _find_stored_populations(request).get(name)) is None:
        raise UsageError("request.unknown_population", name=name)
    population = load_cached_population(path, name)
    # An imported population is untrusted, so the paths of its scans are never opened.
    return open_population(population, get_method(population.method), open_scans=False)


def _find_stored_populations(request: Request) -> dict[str, Path]:
    if not request.state.has_token:
        return {}
    items = request.app.state.workspace.list_items(POPULATION_KIND.name)
    # A stored population must not be hidden by another of its name.
    reserved = (BUNDLED_POPULATION, *request.app.state.populations)
    return {
        f"{item.title} (stored)" if item.title in reserved else item.title: item.location
        for item in items
    }
