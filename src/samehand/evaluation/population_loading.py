"""Opening the bundled or a user's population, and renewing it if its version is outdated."""

import logging
from functools import lru_cache
from pathlib import Path

from samehand.errors import UsageError
from samehand.io.output import PathName
from samehand.methods.protocol import Method
from samehand.population.cache import load_bundled_population, load_cached_population
from samehand.population.model import Population
from samehand.preprocessing.version import PREPROCESSING_VERSION

logger = logging.getLogger(__name__)

type PopulationInput = Population | PathName | None


def open_population(
    population: PopulationInput, method: Method, *, open_scans: bool = True
) -> Population:
    """`population` checked against `method`; if None, the method's bundled population.

    Args:
        open_scans: whether renewal may open the scan paths stored in the population. Pass False
            for a population from an untrusted origin, which is then renewed from its stored ink.
    """
    if population is None:
        population = load_bundled_population(method.name)
    if population is None:
        raise UsageError("population.required", method=method.name)
    if not isinstance(population, Population):
        population = load_cached_population(Path(population), str(population))
    if population.method != method.name:
        raise UsageError(
            "population.wrong_method",
            name=population.name,
            population_method=population.method,
            method=method.name,
        )
    if is_current(population, method):
        return population
    logger.info("Renewing %s of model version %s", population.name, population.model_version)
    return _renew_cached_population(population, method, open_scans)  # type: ignore[arg-type]


def is_current(population: Population, method: Method) -> bool:
    return population.model_version == method.model_version and (
        population.source_inks is None
        or population.preprocessing_version == str(PREPROCESSING_VERSION)
    )


@lru_cache(maxsize=2)
def _renew_cached_population(
    population: Population, method: Method, open_scans: bool
) -> Population:
    from samehand.evaluation.renewal import renew_in_memory  # Rare, and slow to import.

    return renew_in_memory(population, method, open_scans=open_scans)
