"""Calibrating and validating on a directory of uploads, whose manifest is untrusted."""

import os
from dataclasses import replace
from pathlib import Path

from samehand.errors import UsageError
from samehand.evaluation.dataset import read_dataset
from samehand.evaluation.fitting import check_writer_count, fit_population
from samehand.evaluation.independence import refuse_seen_files
from samehand.evaluation.population_loading import open_population
from samehand.io.manifest import ManifestEntry, read_manifest
from samehand.methods.protocol import Method
from samehand.population.archive import load_population, save_population
from samehand.population.cache import load_bundled_population
from samehand.population.model import Population
from samehand.workflows.evaluate import EvaluationOptions, evaluate_dataset
from samehand.workflows.evaluation_result import Evaluation

SET_NAME = "Own writers"


def find_dataset_root(directory: Path) -> Path:
    """`directory` without the levels that hold only one further directory."""
    while len(children := list(directory.iterdir())) == 1 and children[0].is_dir():
        directory = children[0]
    return directory


def validate_uploads(root: Path, method: Method, population: Population | None) -> Evaluation:
    """As `evaluate`."""
    population, entries = open_population(population, method), _read_entries(root)
    refuse_seen_files(entries, population)
    dataset = read_dataset({SET_NAME: entries}, method, population)
    return evaluate_dataset(dataset, method, population, EvaluationOptions())


def calibrate_uploads(root: Path, method: Method, output: Path, name: str) -> Evaluation:
    """As `calibrate` and then `evaluate`, which cross-validates, but reading each scan once."""
    entries, check_population = _read_entries(root), None
    if not method.capabilities.compares_units:
        genuine = [entry for entry in entries if not entry.forgery]
        check_writer_count([each.writer for each in genuine], [each.document for each in genuine])
        check_population = load_bundled_population(method.name)
    dataset = read_dataset({SET_NAME: entries}, method, check_population)
    fitted = fit_population(dataset, method, None)
    save_population(fitted.population, output)
    population = load_population(output, name)
    evaluation = evaluate_dataset(dataset, method, population, EvaluationOptions())
    warnings = dict.fromkeys((*fitted.warnings, *evaluation.warnings))
    return replace(evaluation, warnings=tuple(warnings))


def _read_entries(root: Path) -> list[ManifestEntry]:
    entries = read_manifest(root)
    for entry in entries:
        if not Path(os.path.normpath(entry.path)).is_relative_to(root):
            raise UsageError("classes.stored.outside_upload", path=entry.path)
    return entries
