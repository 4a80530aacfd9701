"""`evaluate`: error rates of a method and a population on a labelled dataset."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from samehand.calibration.threshold import (
    compute_decision_rates,
    compute_decision_threshold,
    select_decision_log10_lr,
)
from samehand.calibration.verbal_scale import ALTERNATIVE_PHRASES
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.diagnostics.phrases import format_count
from samehand.errors import Refusal, UsageError
from samehand.evaluation.dataset import (
    LabelledDataset,
    count_repeating_writers,
    read_dataset,
    read_manifests,
)
from samehand.evaluation.independence import find_seen_writers, refuse_seen_files
from samehand.evaluation.population_loading import PopulationInput, open_population
from samehand.evaluation.renewal import refit_with_order
from samehand.evaluation.runner import AlternativeResult, TrialRun, TrialRunner
from samehand.evaluation.trials import MAX_PAIRS
from samehand.io.output import PathName, check_output_path
from samehand.methods.protocol import DecidingMethod, Method
from samehand.methods.registry import DEFAULT_METHOD, get_method
from samehand.methods.units.draws import draw_trials
from samehand.metrics.summary import Metrics
from samehand.population.cache import load_bundled_population
from samehand.population.model import Population
from samehand.runtime.progress import track_progress
from samehand.workflows.evaluation_result import TRIAL_COLUMNS, Evaluation
from samehand.workflows.request import check_options

PAIR_CHOICES = ("all", "different-text", "same-text")
REPEATS = 10
_MIN_RELIABLE_WRITERS = 20
_CURVE_REFERENCE_COUNTS = (1, 2, 3, 5, 8, 12)
_CURVE_UNIT_COUNTS = (*_CURVE_REFERENCE_COUNTS, 15)
_CURVE_REPEATS = 3


def evaluate(
    manifest: PathName,
    *,
    split: str | Iterable[str] | None = None,
    method: str | Method = DEFAULT_METHOD,
    population: PopulationInput = None,
    references: int | None = None,
    units: int | None = None,
    pairs: str = "all",
    false_accept: float | None = None,
    order: int | None = None,
    repeats: int = REPEATS,
    seed: int = 0,
    zones: Sequence[str] = (),
    csv: PathName | None = None,
) -> Evaluation:
    """Measure errors on a manifest, or on a directory with a subdirectory for each writer.

    Where a user's population holds some of the writers, it is cross-validated by writer.
    Unreadable files are named in the result's `problems`.

    Args:
        references: known documents, or known samples of each unit; by default 1, but 5
            for `signature` and `decision-fusion`.
        units: words or characters in each sample; by default all.
        pairs: for running text, "all", or only pairs of "different-text" or of the "same-text".
        false_accept: also measure the decisions made for this rate.
        order: of the expansion in `decision-fusion`, in place of the population's.
        repeats, seed: of the random draws of known samples and units.
        zones: the zone types to use of PAGE XML and ALTO files.
        csv: write every trial to this table, as `Evaluation.trial_table` gives them.

    Raises:
        Refusal: the bundled model was made from these scans, or they give no pairs.
    """
    resolved_method = get_method(method, order)
    resolved_population = open_population(population, resolved_method)
    options = EvaluationOptions(references, units, pairs, false_accept, order, repeats, seed)
    options.check_values(resolved_method, resolved_population)
    if csv is not None:
        check_output_path(csv, [manifest, resolved_population.name], headers=[TRIAL_COLUMNS])
    sets = read_manifests(manifest, split, zones)
    for entries in sets.values():
        refuse_seen_files(entries, resolved_population)
    dataset = read_dataset(sets, resolved_method, resolved_population)
    evaluation = evaluate_dataset(dataset, resolved_method, resolved_population, options, split)
    if csv is not None:
        evaluation.write_csv(csv)
    return evaluation


@dataclass(frozen=True)
class EvaluationOptions:
    """The keyword options of `evaluate`."""

    references: int | None = None
    units: int | None = None
    pairs: str = "all"
    false_accept: float | None = None
    order: int | None = None
    repeats: int = REPEATS
    seed: int = 0

    def check_values(self, method: Method, population: Population) -> None:
        counts = (self.references, self.units, self.repeats)
        if any(count is not None and count < 1 for count in counts) or self.seed < 0:
            raise UsageError("dataset.invalid_count")
        if self.pairs not in PAIR_CHOICES:
            raise UsageError("dataset.invalid_pairs", choices=PAIR_CHOICES)
        if method.capabilities.compares_units and self.pairs != "all":
            raise UsageError("dataset.pairs_unsupported", method=method.name)
        if not method.capabilities.compares_units and self.units is not None:
            raise UsageError("dataset.units_unsupported", method=method.name)
        check_options(method, population, false_accept=self.false_accept)


def evaluate_dataset(
    dataset: LabelledDataset,
    method: Method,
    population: Population,
    options: EvaluationOptions,
    split: str | Iterable[str] | None = None,
    *,
    each_unit: bool = True,
) -> Evaluation:
    """`evaluate` on a loaded `dataset`, which can be reused under many settings."""
    labelled = dataset.labelled
    if len(np.unique(labelled.writers)) < 2 and not labelled.forgeries.any():
        raise Refusal("dataset.single_writer")
    if options.order not in (None, population.order):
        population = refit_with_order(population, method, options.order)
    method = get_method(method, population.order, population.parameters)
    runner = TrialRunner(dataset, method, population)
    references = options.references or method.capabilities.references
    run = runner.run(references, options.units, options.repeats, options.seed, pairs=options.pairs)
    if not run.findings:
        if options.pairs == "all":
            raise Refusal("dataset.missing_class")
        raise Refusal("dataset.missing_class_in_selection", pairs=options.pairs)
    settings: dict[str, Any] = {"split": [split] if isinstance(split, str) else list(split or ())}
    settings |= {
        "references": references,
        "units": options.units,
        "pairs": options.pairs,
        "false_accept": options.false_accept,
        "order": population.order,
        "repeats": options.repeats,
        "seed": options.seed,
    }
    return Evaluation(
        runner,
        run.trials,
        run.findings,
        settings,
        _describe_protocol(method, options, references, run),
        _compute_unit_metrics(runner, references, options)
        if each_unit and len(runner.units) > 1
        else {},
        _evaluate_decisions(runner, references, options, run),
        _collect_warnings(dataset, method, population, run.findings),
    )


def _compute_unit_metrics(
    runner: TrialRunner, references: int, options: EvaluationOptions
) -> dict[str, Metrics]:
    unit_metrics = {}
    for unit in track_progress(runner.units, "Each unit alone", len(runner.units)):
        with suppress(UsageError, Refusal):  # No writer has enough samples of `unit`.
            run = runner.run(
                references, None, options.repeats, options.seed, only=[unit], resamples=0
            )
            if run.findings:
                unit_metrics[unit] = next(iter(run.findings.values())).figures
    return unit_metrics


def compute_metrics_by_amount(evaluation: Evaluation) -> tuple[str, dict[str, dict[int, Metrics]]]:
    """The axis label, and the metrics by alternative and count. Empty for running text."""
    runner, settings = evaluation.runner, evaluation.settings
    if not runner.method.capabilities.compares_units:
        return "", {}
    unit_count = len(runner.units)
    counts = (
        sorted({min(count, unit_count) for count in (*_CURVE_UNIT_COUNTS, unit_count)})
        if unit_count > 1
        else _CURVE_REFERENCE_COUNTS
    )
    curves: dict[str, dict[int, Metrics]] = {}
    for count in track_progress(counts, "Varying the amount of writing", len(counts)):
        references, units = (settings["references"], count) if unit_count > 1 else (count, None)
        with suppress(UsageError, Refusal):  # No writer has `count` units or references.
            run = runner.run(references, units, _CURVE_REPEATS, settings["seed"], resamples=0)
            for alternative, result in run.findings.items():
                curves.setdefault(alternative, {})[count] = result.figures
    return "Units compared" if unit_count > 1 else "Known samples", curves


def _describe_protocol(
    method: Method, options: EvaluationOptions, references: int, run: TrialRun
) -> str:
    draws = format_count(run.draws, "seeded draw")
    if method.capabilities.compares_units:
        units = format_count(options.units, "unit") if options.units else "all units"
        known = format_count(references, "known sample")
        text = f"{draws} of {units}, with {known} of each from other documents."
    elif references > 1:
        text = f"{draws} of {references} known documents, against all others."
    else:
        text = "Every pair of documents, once."
    if options.pairs != "all":
        text += f" Only {options.pairs} pairs are counted."
    if run.sampled:
        text += f" The different-writer pairs are a random sample of about {MAX_PAIRS:,}."
    return text


def _evaluate_decisions(
    runner: TrialRunner, references: int, options: EvaluationOptions, run: TrialRun
) -> Any:
    rate, dataset, trials = options.false_accept, runner.writing, run.trials
    if rate is None:
        return None
    if not isinstance(runner.method, DecidingMethod):
        result = run.findings.get(runner.population.alternative)
        columns = trials.same, trials.questioned_writers, trials.known_writers
        threshold = compute_decision_threshold(runner.population.validation, rate)
        if result is None:
            return None
        ratios = select_decision_log10_lr(result.log10_lr, result.unbounded, result.figures.bounds)
        return compute_decision_rates(
            threshold, rate, ratios, *(column[result.pairs] for column in columns)
        )
    from samehand.evaluation.decision_study import study_decisions

    usable = np.isin(np.arange(len(dataset.paths)), dataset.usable)
    draws = [
        (draw, fold.population.statistics)
        for fold in runner.folds
        for draw in draw_trials(
            dataset.labelled.take(fold.rows & usable),
            references=references,
            units=options.units,
            repeats=runner.count_draws(options.units, options.repeats),
            seed=options.seed,
        )
    ]
    return study_decisions(draws, rate, options.seed)


def _collect_warnings(
    dataset: LabelledDataset,
    method: Method,
    population: Population,
    results: Mapping[str, AlternativeResult],
) -> tuple[Diagnostic, ...]:
    warnings = [*dataset.warnings, *population.notes]
    genuine = dataset.labelled.take(~dataset.labelled.forgeries)
    count = count_repeating_writers(genuine.writers.tolist(), genuine.documents.tolist())
    if count < _MIN_RELIABLE_WRITERS:
        warnings.append(Diagnostic("dataset.few_writers", writer_count=count))
    if dataset.refusals:
        warnings.append(Diagnostic("dataset.refused_scans", refusals=dataset.refusals))
    if population.alternative not in results:
        warnings.append(
            Diagnostic(
                "dataset.missing_alternative",
                alternative=ALTERNATIVE_PHRASES[population.alternative],
            )
        )
    bundled = load_bundled_population(method.name)
    if bundled and (training_writers := find_seen_writers(dataset, bundled)):
        warnings.append(Diagnostic("dataset.training_overlap", writer_count=len(training_writers)))
    return tuple(warnings)
