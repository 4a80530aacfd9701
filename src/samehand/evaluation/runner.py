"""Running trials on a labelled dataset, with a population that excludes their writers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from samehand.calibration.verbal_scale import IMITATION, UNRELATED
from samehand.errors import UsageError
from samehand.evaluation.cross_validation import restrict_blocks
from samehand.evaluation.dataset import LabelledDataset
from samehand.evaluation.independence import build_independent_folds
from samehand.evaluation.trials import BlockScorer, Trials, generate_evaluation_blocks
from samehand.methods.protocol import Method
from samehand.metrics.summary import BOOTSTRAP_RESAMPLES, Metrics, compute_metrics
from samehand.metrics.trials import compute_writer_weights
from samehand.population.model import Population
from samehand.runtime.progress import track_progress

_MAX_DRAWS_PER_REPEAT = 15


@dataclass(frozen=True, eq=False)
class AlternativeResult:
    """The target trials and the non-target trials of one alternative.

    Attributes:
        pairs: a mask of those among all trials. The other arrays have one entry for each.
        log10_lr, unbounded: NaN where the pair was refused.
        weights: sum to 1 in each class; writers have equal weight.
    """

    pairs: np.ndarray
    log10_lr: np.ndarray
    unbounded: np.ndarray
    weights: np.ndarray
    figures: Metrics


@dataclass(frozen=True, eq=False)
class TrialRun:
    """`findings` are by alternative. `sampled`: the non-target trials were subsampled."""

    trials: Trials
    findings: Mapping[str, AlternativeResult]
    draws: int
    sampled: bool


class TrialRunner:
    """Runs trials on one dataset under any number of settings."""

    def __init__(self, dataset: LabelledDataset, method: Method, population: Population) -> None:
        self.writing, self.method, self.population = dataset, method, population
        self.folds = build_independent_folds(dataset, method, population)
        self.units: list[str] = np.unique(dataset.labelled.features.units[dataset.usable]).tolist()

    def count_draws(self, units: int | None, repeats: int) -> int:
        """`repeats` times the number of disjoint samples of `units` units, which is capped."""
        group_count = len(self.units) // units if units else 1
        return repeats * min(max(group_count, 1), _MAX_DRAWS_PER_REPEAT)

    def run(
        self,
        references: int,
        units: int | None,
        repeats: int,
        seed: int,
        *,
        only: Sequence[str] | None = None,
        pairs: str = "all",
        resamples: int = BOOTSTRAP_RESAMPLES,
    ) -> TrialRun:
        """Raises `UsageError` if no writer has enough `references` or `units`."""
        labelled = self.writing.labelled
        blocks = list(
            generate_evaluation_blocks(
                self.method,
                labelled,
                references=references,
                units=units,
                repeats=self.count_draws(units, repeats),
                seed=seed,
                only=only,
            )
        )
        jobs = [
            (block, fold) for fold in self.folds for block in restrict_blocks(blocks, fold.rows)
        ]
        scorer = BlockScorer(self.method, labelled, [block for block, _ in jobs])
        parts = []
        lr_blocks_by_alternative: dict[str, list[np.ndarray]] = {
            name: [] for name in self.population.calibrators
        }
        for block, fold in track_progress(jobs, "Comparing", len(jobs)):
            parts.append(scorer.score([block], fold.population.statistics))
            for alternative, lr_blocks in lr_blocks_by_alternative.items():
                ratios = fold.population.compute_log10_lr(parts[-1].scores, alternative)
                lr_blocks.append(np.stack([ratios.log10_lr, ratios.unbounded]))
        trials = Trials.concatenate(parts)
        log10_lrs = {
            alternative: np.hstack(lr_blocks)
            for alternative, lr_blocks in lr_blocks_by_alternative.items()
        }
        results = self._compute_alternative_results(
            trials, log10_lrs, self._select_trials(trials, pairs), resamples
        )
        return TrialRun(trials, results, len(blocks), scorer.kept_fraction < 1)

    def _select_trials(self, trials: Trials, choice: str) -> np.ndarray:
        if choice == "all":
            return np.ones(len(trials), bool)
        if not all(self.writing.texts):
            raise UsageError("dataset.missing_text", pairs=choice)
        texts = [frozenset(self.writing.texts[rows].tolist()) for rows in trials.samples]
        text_set_indices = {text_set: index for index, text_set in enumerate(dict.fromkeys(texts))}
        overlap = np.array(
            [
                [not first.isdisjoint(second) for second in text_set_indices]
                for first in text_set_indices
            ]
        )
        text_indices = np.array([text_set_indices[sample_texts] for sample_texts in texts])
        return overlap[text_indices[trials.questioned], text_indices[trials.known]] == (
            choice == "same-text"
        )

    def _compute_alternative_results(
        self,
        trials: Trials,
        ratios: Mapping[str, np.ndarray],
        is_selected: np.ndarray,
        resamples: int,
    ) -> dict[str, AlternativeResult]:
        """Metrics by alternative. One without a calibrator uses the population's default LR."""
        results = {}
        for alternative in dict.fromkeys([self.population.alternative, UNRELATED, IMITATION]):
            pairs = trials.select_alternative(alternative) & is_selected
            is_target = trials.same[pairs]
            if is_target.all() or not is_target.any():
                continue
            calibrated = alternative if alternative in ratios else self.population.alternative
            bounded, unbounded = ratios[calibrated][:, pairs]
            writers = trials.questioned_writers[pairs], trials.known_writers[pairs]
            weights = compute_writer_weights(is_target, *writers)
            metrics = compute_metrics(
                bounded,
                is_target,
                *writers,
                self.population.calibrators[calibrated].bounds,
                unbounded=unbounded,
                origins=trials.origins[pairs],
                weights=weights,
                resamples=resamples,
            )
            results[alternative] = AlternativeResult(pairs, bounded, unbounded, weights, metrics)
        return results
