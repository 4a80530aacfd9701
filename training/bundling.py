"""Write a bundled population with the model version of the files that are now in `bundled/`.

After retraining a preprocessing network, `python -m training.bundling` updates all three headers.
"""

from dataclasses import replace

from samehand.methods.model_version import compute_model_version
from samehand.methods.registry import METHODS, get_method
from samehand.population.archive import get_bundled_path, load_population, save_population
from samehand.population.model import Population


def save_bundled_population(population: Population) -> None:
    """Saved twice, because the version in the header hashes the statistics in the same file."""
    path = get_bundled_path(population.method)
    save_population(population, path)
    compute_model_version.cache_clear()
    model_version = get_method(population.method).model_version
    save_population(replace(population, model_version=model_version), path)


if __name__ == "__main__":
    for path in map(get_bundled_path, METHODS):
        if path.exists():
            save_bundled_population(load_population(path))
