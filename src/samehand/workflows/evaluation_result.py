"""The result of `evaluate`, with its JSON and text representations."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from samehand.calibration.verbal_scale import ALTERNATIVE_PHRASES, UNRELATED
from samehand.diagnostics.diagnostic import Diagnostic, serialize_diagnostics
from samehand.diagnostics.display import displayable
from samehand.diagnostics.phrases import format_percent
from samehand.diagnostics.terms import API_TERMS, Terms
from samehand.evaluation.dataset import LabelledDataset
from samehand.evaluation.runner import AlternativeResult, TrialRunner
from samehand.evaluation.trials import Trials
from samehand.io.output import PathName, write_csv
from samehand.metrics.summary import Metrics
from samehand.plain_text.metrics import format_decision_rates, format_metrics
from samehand.population.model import Population
from samehand.workflows.result import format_warnings

TRIAL_COLUMNS = (
    *("alternative", "questioned", "known", "questioned_writer", "known_writer", "label"),
    *("score", "log10_lr_unbounded", "log10_lr", "weight"),
)
_ROWS_PER_BATCH = 50_000


@displayable(
    lambda result: [f"EER {format_percent(result.eer)}, Cllr {result.cllr:.3f}", *result.lines()]
)
@dataclass(frozen=True, eq=False)
class Evaluation:
    """Error rates on a dataset. `eer`, `cllr` and `cllr_min` are of the first alternative.

    Attributes:
        findings: by alternative: unrelated writers, and imitation where there are forgeries.
        units: the metrics of each word or character alone.
        settings: the keyword options of `evaluate`, by name.
        protocol: which pairs were compared, in words.
        decisions: the measured rates of the decisions at `false_accept`, if that was given.
    """

    runner: TrialRunner
    trials: Trials
    findings: Mapping[str, AlternativeResult]
    settings: Mapping[str, Any]
    protocol: str
    units: Mapping[str, Metrics] = field(default_factory=dict)
    decisions: Any = None
    warnings: tuple[Diagnostic, ...] = ()

    @property
    def writing(self) -> LabelledDataset:
        return self.runner.writing

    @property
    def manifest(self) -> str:
        return str(self.writing.sets[0])

    @property
    def method(self) -> str:
        return self.runner.method.name

    @property
    def population(self) -> Population:
        return self.runner.population

    @property
    def cross_validated(self) -> bool:
        """Whether the population contained test writers, and was refitted without them."""
        return len(self.runner.folds) > 1

    @property
    def alternative(self) -> str:
        return next(iter(self.findings))

    @property
    def figures(self) -> Metrics:
        return self.findings[self.alternative].figures

    @property
    def eer(self) -> float:
        return self.figures.eer

    @property
    def cllr(self) -> float:
        return self.figures.cllr

    @property
    def cllr_min(self) -> float:
        return self.figures.cllr_min

    @property
    def problems(self) -> tuple[Diagnostic, ...]:
        """One error for each file that could not be read."""
        return self.writing.problems

    @property
    def inputs(self) -> list[object]:
        """The inputs that an output must not overwrite."""
        return [self.manifest, self.population.name, *self.writing.files]

    def trial_table(self, alternative: str | None = None) -> dict[str, np.ndarray]:
        """Every trial of one of `findings`, by default the first, as `TRIAL_COLUMNS`.

        `label` is 1 for a target trial. The score and the ratios of a refused trial are NaN.
        """
        alternative = alternative or self.alternative
        result, trials, dataset = self.findings[alternative], self.trials, self.writing
        paths = (dict.fromkeys(dataset.paths[rows].tolist()) for rows in trials.samples)
        names = np.array([" + ".join(each) for each in paths], object)
        writers = dataset.labelled.writers[[rows[0] for rows in trials.samples]].astype(object)
        sides = trials.questioned[result.pairs], trials.known[result.pairs]
        # An alternative without a calibrator has the ratios of the population's own.
        is_calibrated = alternative in self.population.calibrators
        scored = alternative if is_calibrated else self.population.alternative
        columns = (
            np.full(len(result.weights), alternative, object),
            *(labels[side] for labels in (names, writers) for side in sides),
            trials.same[result.pairs].astype(int),
            trials.scores.get_values_against(scored)[result.pairs],
            *(result.unbounded, result.log10_lr, result.weights),
        )
        return dict(zip(TRIAL_COLUMNS, columns, strict=True))

    def write_csv(self, path: PathName) -> None:
        """Write `trial_table` of each alternative in turn. NaN is an empty cell."""
        write_csv(path, TRIAL_COLUMNS, self._iterate_trial_rows(), self.inputs)

    def _iterate_trial_rows(self) -> Iterator[list[object]]:
        for table in map(self.trial_table, self.findings):
            for start in range(0, len(table["label"]), _ROWS_PER_BATCH):
                block = (each[start : start + _ROWS_PER_BATCH].tolist() for each in table.values())
                for row in zip(*block, strict=True):
                    yield [value if value == value else None for value in row]

    def to_dict(self) -> dict[str, Any]:
        """The JSON representation."""
        values = {
            **self.figures.to_dict(),
            "alternative": self.alternative,
            "method": self.method,
            "population": self.population.name,
            "cross_validated": self.cross_validated,
            "protocol": self.protocol,
            "settings": dict(self.settings),
            "against": {name: result.figures.to_dict() for name, result in self.findings.items()},
        }
        if self.units:
            values["units"] = {
                unit: {"eer": metrics.eer, "cllr": metrics.cllr, "cllr_min": metrics.cllr_min}
                for unit, metrics in self.units.items()
            }
        if self.decisions:
            values["decisions"] = self.decisions.to_dict()
        return values | {
            "warnings": list(self.warnings),
            "refusals": list(self.writing.refusals),
            "problems": list(self.problems),
            "diagnostics": serialize_diagnostics(None, self.warnings, self.problems),
        }

    def lines(self, terms: Terms = API_TERMS) -> list[str]:
        lines = [
            f"{self.manifest}: {self.method}, population {self.population.name}.",
            self.protocol,
        ]
        if self.cross_validated:
            lines.append("The population holds these writers, so it was cross-validated by writer.")
        for alternative, result in self.findings.items():
            has_heading = {*self.findings, self.population.alternative} != {UNRELATED}
            lines += [
                "",
                *[f"Against {ALTERNATIVE_PHRASES[alternative]}:"] * has_heading,
                *format_metrics(result.figures, alternative),
            ]
        if self.units:
            lines += ["", f"  {'EER':>6} {'Cllr':>6}  Each unit alone"]
            lines += [
                f"  {format_percent(metrics.eer):>6} {metrics.cllr:>6.3f}  {unit}"
                for unit, metrics in self.units.items()
            ]
        if self.decisions:
            lines += ["", *format_decision_rates(self.decisions)]
        return lines + format_warnings(self.warnings, terms)
