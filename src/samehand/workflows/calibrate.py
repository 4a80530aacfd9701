"""`calibrate`: fit a population to a user's labelled dataset and save it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from samehand.calibration.verbal_scale import ALTERNATIVE_PHRASES, UNRELATED
from samehand.diagnostics.diagnostic import Diagnostic, serialize_diagnostics
from samehand.diagnostics.display import displayable
from samehand.diagnostics.terms import API_TERMS, Terms
from samehand.evaluation.dataset import (
    read_dataset,
    read_manifests,
)
from samehand.evaluation.fitting import (
    FittedPopulation,
    check_writer_count,
    fit_population,
)
from samehand.evaluation.renewal import renew_population
from samehand.io.output import PathName, check_output_path
from samehand.methods.parameters import ParameterValues
from samehand.methods.protocol import Method
from samehand.methods.registry import DEFAULT_METHOD, get_method
from samehand.plain_text.metrics import format_metrics
from samehand.population.archive import load_population, save_population
from samehand.population.cache import load_bundled_population
from samehand.population.model import Population
from samehand.workflows.result import format_warnings


@displayable()
@dataclass(frozen=True, eq=False)
class CalibrationResult:
    """The result of `calibrate` or `renew`.

    Attributes:
        problems: one error for each file that could not be read.
    """

    population: Population
    warnings: tuple[Diagnostic, ...] = ()
    problems: tuple[Diagnostic, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The JSON representation. The metrics are cross-validated by writer."""
        population = self.population
        return {
            **population.validation.figures.to_dict(),
            "population": population.name,
            "method": population.method,
            "parameters": dict(population.parameters),
            "alternative": population.alternative,
            "writers": population.writers,
            "documents": population.documents,
            "warnings": list(self.warnings),
            "problems": list(self.problems),
            "diagnostics": serialize_diagnostics(None, self.warnings, self.problems),
        }

    def lines(self, terms: Terms = API_TERMS) -> list[str]:
        population = self.population
        lines = [
            f"Population {population.name}: {population.method}, {population.writers:,} writers, "
            f"{population.documents:,} documents."
        ]
        if population.parameters:
            values = (f"{name}={value}" for name, value in population.parameters.items())
            lines.append(f"Parameters: {', '.join(values)}.")
        for alternative, calibrator in population.calibrators.items():
            if alternative != UNRELATED and population.notes:
                continue  # These metrics are the bundled population's, as its note says.
            lines += ["", f"Against {ALTERNATIVE_PHRASES[alternative]}, cross-validated by writer:"]
            lines += format_metrics(calibrator.validation.figures, alternative)
        return lines + format_warnings(self.warnings, terms)


def calibrate(
    manifests: PathName | Iterable[PathName],
    output: PathName | None = None,
    *,
    split: str | Iterable[str] | None = None,
    method: str | Method = DEFAULT_METHOD,
    order: int | None = None,
    parameters: ParameterValues | None = None,
    seed: int = 0,
    zones: Sequence[str] = (),
) -> CalibrationResult:
    """Make a population from manifests or directories of writers, and save it as `output`.

    Every calibration pair is scored by a population that lacks both of its writers. Unreadable
    files are named in the result's `problems`. `parameters` sets, by name, the choices that the
    method's paper leaves open; the population stores them.

    Raises:
        Refusal: there are too few writers.
        UsageError: a name or a value in `parameters` is invalid.
    """
    resolved_method = get_method(method, order, parameters)
    sets = read_manifests(manifests, split, zones)
    entries = [entry for set_entries in sets.values() for entry in set_entries]
    inputs = [*sets, *(entry.path for entry in entries)]
    if output is not None:
        check_output_path(output, inputs, kind="population")
    if not resolved_method.capabilities.compares_units:
        genuine = [entry for entry in entries if not entry.forgery]
        check_writer_count(
            [entry.writer for entry in genuine], [entry.document for entry in genuine]
        )
    # Skip the sample checks for units: the bundled population need not cover the user's.
    check_population = (
        None
        if resolved_method.capabilities.compares_units
        else load_bundled_population(resolved_method.name)
    )
    fitted = fit_population(
        read_dataset(sets, resolved_method, check_population), resolved_method, order, seed
    )
    return (
        CalibrationResult(*fitted)
        if output is None
        else _save_calibration_result(fitted, output, inputs)
    )


def _save_calibration_result(
    fitted: FittedPopulation, output: PathName, inputs: Iterable[object] = ()
) -> CalibrationResult:
    save_population(fitted.population, output, inputs)
    return CalibrationResult(load_population(output), fitted.warnings, fitted.problems)


def renew(population: PathName, output: PathName) -> CalibrationResult:
    """Refit the file `population` with the current model, and save it as `output`."""
    outdated = load_population(population)
    scans = outdated.source_inks.paths.tolist() if outdated.source_inks else []
    check_output_path(output, [population, *scans], kind="population")
    return _save_calibration_result(renew_population(outdated, get_method(outdated.method)), output)
