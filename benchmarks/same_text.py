"""Bundled unit models: python -m benchmarks.same_text [characters] [words] [and] [negatives]"""

import argparse
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.tables import Row, print_table
from samehand.calibration.verbal_scale import UNRELATED
from samehand.evaluation.dataset import read_dataset, read_manifests
from samehand.evaluation.population_loading import open_population
from samehand.evaluation.runner import TrialRun, TrialRunner
from samehand.methods.registry import get_method
from samehand.metrics.summary import Metrics
from samehand.workflows.evaluate import REPEATS
from training.datasets import get_manifest_path
from training.unit_data import HELD_OUT_UNITS


def build_runner(dataset_name: str, split: str, method_name: str = "same-text") -> TrialRunner:
    method = get_method(method_name)
    population = open_population(None, method)
    dataset = read_dataset(
        read_manifests(get_manifest_path(dataset_name), split), method, population
    )
    return TrialRunner(dataset, method, population)


def run_trials(
    runner: TrialRunner, references: int, units: int, only: Sequence[str] | None = None
) -> TrialRun:
    """The trials that `evaluate` draws, without bootstrap intervals."""
    return runner.run(references, units, REPEATS, 0, only=only, resamples=0)


def format_metrics(metrics: Metrics) -> str:
    return (
        f"EER {metrics.eer:.2%}, Cllr {metrics.cllr:.3f}, misleading by 100: "
        f"{metrics.strongly_misleading_same:.2%} and {metrics.strongly_misleading_different:.2%}"
    )


def _evaluate_units(
    runner: TrialRunner, references: int, units: int, only: Sequence[str] | None = None
) -> str:
    return format_metrics(run_trials(runner, references, units, only).findings[UNRELATED].figures)


def measure_characters(split: str) -> Iterator[Row]:
    runner, unseen = build_runner("chinese_characters", split), HELD_OUT_UNITS["chinese_characters"]
    for count, target in ((1, "12%"), (5, "4%"), (15, "1.5%")):
        yield (
            f"{count} of all 15 characters",
            _evaluate_units(runner, 1, count),
            f"EER at most {target}",
        )
    seen = [unit for unit in runner.units if unit not in unseen]
    for count in (1, 5):
        yield f"{count} of the 10 seen characters", _evaluate_units(runner, 1, count, seen), ""
        value = _evaluate_units(runner, 1, count, unseen)
        target = "EER at most 4%" if count == len(unseen) else ""
        yield f"{count} of the 5 unseen characters", value, target


def measure_negatives(split: str) -> Iterator[Row]:
    runner = build_runner("chinese_characters", split, "negative-samples")
    for count in (1, 5, 15):
        yield f"`negative-samples`, {count} of 15 characters", _evaluate_units(runner, 1, count), ""


def measure_words(split: str) -> Iterator[Row]:
    runner, unseen = build_runner("arabic_words", split), HELD_OUT_UNITS["arabic_words"]
    yield "1 of all 10 words, five known", _evaluate_units(runner, 5, 1), ""
    yield "5 of all 10 words, five known", _evaluate_units(runner, 5, 5), "EER at most 1%"
    for count in (1, 3):
        value = _evaluate_units(runner, 5, count, unseen)
        yield f"{count} of the 3 unseen words", value, "no worse than decision-fusion"


def measure_single_word(split: str) -> Iterator[Row]:
    trial_run = run_trials(build_runner("cedar_and", split), 1, 1)
    finding = trial_run.findings[UNRELATED]
    is_correct = np.where(
        trial_run.trials.same[finding.pairs], finding.log10_lr > 0, finding.log10_lr < 0
    )
    yield (
        "“and”, right on balanced pairs",
        f"{finding.weights @ is_correct / 2:.1%}",
        "at least 92%",
    )
    yield "The same pairs", format_metrics(finding.figures), ""


def main() -> None:
    parts = {
        "characters": measure_characters,
        "words": measure_words,
        "and": measure_single_word,
        "negatives": measure_negatives,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--split", default="test")
    args = parser.parse_args()
    rows = [row for name in args.parts or parts for row in parts[name](args.split)]
    print_table(rows)
    print("Misleading: same-writer pairs at 1/100 or less, and others at 100 or more.")


if __name__ == "__main__":
    main()
