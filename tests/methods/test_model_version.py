import shutil
from dataclasses import replace

import numpy as np
import pytest

from samehand.methods import model_version
from samehand.methods.registry import METHODS, get_method
from samehand.population.archive import (
    BUNDLED_DIRECTORY,
    get_bundled_path,
    load_population,
    save_population,
)

BUNDLED_METHODS = ("free-text", "same-text", "signature", "negative-samples", "decision-fusion")
LOCATING_FILES = ("characters.npz", "letters.onnx", "spotting.onnx")
"""They locate words, and change neither stored ink nor its vectors."""
WEIGHT_FILES = sorted(
    path.name for path in BUNDLED_DIRECTORY.iterdir() if path.suffix in {".onnx", ".npz"}
)


def compute_versions():
    model_version.compute_model_version.cache_clear()
    return {name: get_method(name).model_version for name in METHODS}


@pytest.fixture
def find_changed_methods(tmp_path, monkeypatch):
    """Versions are read from a copy at `tmp_path / "bundled"`, which the test modifies."""
    before = compute_versions()
    shutil.copytree(BUNDLED_DIRECTORY, tmp_path / "bundled")
    monkeypatch.setattr(model_version, "files", lambda _: tmp_path)
    yield lambda: {name for name, version in compute_versions().items() if version != before[name]}
    model_version.compute_model_version.cache_clear()


@pytest.mark.parametrize("name", BUNDLED_METHODS)
def test_bundled_population_has_current_version(name):
    assert load_population(get_bundled_path(name)).model_version == get_method(name).model_version


@pytest.mark.parametrize("file_name", WEIGHT_FILES)
def test_weights_change_version_of_dependent_methods(find_changed_methods, tmp_path, file_name):
    path = tmp_path / "bundled" / file_name
    path.write_bytes(path.read_bytes() + b"\0")
    dependent = set() if file_name in LOCATING_FILES else set(METHODS)
    assert find_changed_methods() == ({path.stem} if path.stem in METHODS else dependent)


@pytest.mark.parametrize("name", BUNDLED_METHODS[:3])
def test_statistics_change_version_and_header_does_not(find_changed_methods, tmp_path, name):
    path = tmp_path / "bundled" / f"{name}.population"
    population = load_population(path)
    save_population(replace(population, model_version="other"), path)
    assert find_changed_methods() == set()
    key = min(population.statistics)
    save_population(
        replace(population, statistics={**population.statistics, key: np.ones(1)}), path
    )
    assert find_changed_methods() == {name}
