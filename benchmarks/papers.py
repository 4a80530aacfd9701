"""The two papers' methods on test writers: `python -m benchmarks.papers characters|words|speed`.

Populations are made from the train and calibration writers, as `samehand calibrate` makes them.
"""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table
from samehand.evaluation.dataset import LabelledDataset, read_dataset, read_manifests
from samehand.features.directional import extract_directional_elements
from samehand.methods.registry import get_method
from samehand.methods.units.draws import draw_trials
from samehand.methods.units.pairing import iterate_shared_units
from samehand.metrics.error_measures import compute_eer
from samehand.population.model import Population
from samehand.scoring.negatives import compute_distance_ratios, compute_squared_distances
from samehand.workflows.calibrate import calibrate
from samehand.workflows.evaluate import EvaluationOptions, evaluate_dataset
from samehand.workflows.evaluation_result import Evaluation
from training.datasets import RUNS_DIRECTORY, get_manifest_path
from training.unit_data import HELD_OUT_UNITS

DATASET_BY_METHOD = {
    "negative-samples": "chinese_characters",
    "plain-distance": "chinese_characters",
    "decision-fusion": "arabic_words",
}
CHARACTERS = "零一二三四五六七八九十百千万亿"
"""What c01 to c15 show."""
FALSE_ACCEPT_RATES = (0.01, 0.05)


@dataclass(frozen=True)
class MethodEvaluator:
    """A method's population, and the test writers' dataset, read once."""

    population: Population
    dataset: LabelledDataset

    def evaluate(self, only=None, each_unit=False, **options) -> Evaluation:
        dataset = self.dataset
        if only:
            dataset = dataset.take(np.flatnonzero(np.isin(dataset.labelled.features.units, only)))
        method = get_method(self.population.method)
        return evaluate_dataset(
            dataset, method, self.population, EvaluationOptions(**options), each_unit=each_unit
        )


def get_population_path(method: str) -> Path:
    (RUNS_DIRECTORY / "papers").mkdir(parents=True, exist_ok=True)
    return RUNS_DIRECTORY / "papers" / f"{method}.population"


def build_population(method: str) -> Population:
    splits = ["train", "calibration"]
    manifest = get_manifest_path(DATASET_BY_METHOD[method])
    return calibrate(manifest, get_population_path(method), split=splits, method=method).population


def read_test_writers(method: str) -> LabelledDataset:
    return read_dataset(
        read_manifests(get_manifest_path(DATASET_BY_METHOD[method]), "test"),
        get_method(method),
        None,
    )


def compute_mean_unit_eer(evaluation: Evaluation) -> float:
    return float(np.mean([metrics.eer for metrics in evaluation.units.values()]))


def format_calibration(evaluation: Evaluation) -> str:
    metrics = evaluation.figures
    return (
        f"Cllr {metrics.cllr:.3f} (minimum {metrics.cllr_min:.3f}, "
        f"floor {metrics.cllr_floor:.3f}); "
        f"{metrics.strongly_misleading_different:.2%} and {metrics.strongly_misleading_same:.2%} "
        "of different-writer and same-writer pairs mislead by 100 or more"
    )


def measure_characters() -> None:
    dataset = read_test_writers("negative-samples")
    plain, weighted = (
        MethodEvaluator(build_population(method), dataset)
        for method in ("plain-distance", "negative-samples")
    )
    before, after = (
        evaluator.evaluate(references=1, each_unit=True) for evaluator in (plain, weighted)
    )
    baseline_eer, weighted_eer = compute_mean_unit_eer(before), compute_mean_unit_eer(after)
    unseen = [
        weighted.evaluate(HELD_OUT_UNITS["chinese_characters"], references=1, units=n).eer
        for n in (1, 5)
    ]
    print_table(
        [
            ("Mean EER of one character, plain distance", f"{baseline_eer:.1%}", ""),
            ("The same, negative samples", f"{weighted_eer:.1%}", ""),
            ("Lower by", f"{1 - weighted_eer / baseline_eer:.1%}", "at least 15%"),
            ("Fifteen characters", format_calibration(after), ""),
            ("The characters kept from same-text: one; five", "{:.1%}; {:.1%}".format(*unseen), ""),
        ]
    )
    rows = [
        (f"{character} ({unit})", f"{before.units[unit].eer:.1%}", f"{metrics.eer:.1%}")
        for character, (unit, metrics) in zip(CHARACTERS, after.units.items(), strict=True)
    ]
    print_table(rows, "Character", "Plain distance", "Negative samples")
    rows = [
        (
            count,
            *(
                f"{evaluator.evaluate(references=1, units=count).eer:.1%}"
                for evaluator in (plain, weighted)
            ),
        )
        for count in range(1, len(CHARACTERS) + 1)
    ]
    print_table(rows, "Characters", "Plain distance", "Negative samples")
    rows = [(name, f"{value:.1%}") for name, value in compare_weightings(weighted).items()]
    print_table(rows, "Weights", "Mean EER of one character")
    statistics = weighted.population.statistics
    print("Sigmoid for one known sample: a = {:.2f}, b = {:.2f}".format(*statistics["sigmoids"][0]))


def compare_weightings(evaluator: MethodEvaluator) -> dict[str, float]:
    """The mean single-character EER under the simpler weights that the paper would also allow."""
    statistics = evaluator.population.statistics
    all_centres = np.split(statistics["centres"], np.cumsum(statistics["centre_counts"])[:-1])
    labelled = evaluator.dataset.labelled.take(evaluator.dataset.usable)
    errors: dict[str, list[float]] = {}
    for unit, centres, typical_distances in zip(
        statistics["units"], all_centres, statistics["usual_distances"], strict=True
    ):
        values: dict[str, list[np.ndarray]] = {}
        draws = list(draw_trials(labelled, only=[unit]))
        for draw in draws:
            ((_, questioned, known, _),) = iterate_shared_units(draw.questioned, draw.known)
            known_distances = compute_squared_distances(questioned.vectors, known.vectors)
            negative_distances, known_negative_distances = (
                compute_squared_distances(side.vectors, centres) for side in (questioned, known)
            )
            questioned_weights, known_weights = (
                w / w.sum(axis=1, keepdims=True)
                for w in (negative_distances**-2, known_negative_distances**-2)
            )
            ratios = {
                "Equal": known_distances / negative_distances.mean(axis=1, keepdims=True),
                "Near the questioned writing": known_distances
                / (questioned_weights * negative_distances).sum(axis=1, keepdims=True),
                "Near the known writing": known_distances / (negative_distances @ known_weights.T),
                "Ours": compute_distance_ratios(
                    questioned.vectors, known.vectors, centres, typical_distances
                ),
            }
            for name, ratio in ratios.items():
                values.setdefault(name, []).append(ratio.ravel())
        same = np.concatenate([draw.same.ravel() for draw in draws])
        for name, parts in values.items():
            errors.setdefault(name, []).append(compute_eer(-np.concatenate(parts), same))
    return {name: float(np.mean(eers)) for name, eers in errors.items()}


def measure_words() -> None:
    evaluator = MethodEvaluator(
        build_population("decision-fusion"), read_test_writers("decision-fusion")
    )
    strict, lenient = (
        evaluator.evaluate(
            references=5, units=5, false_accept=rate, each_unit=rate == FALSE_ACCEPT_RATES[0]
        )
        for rate in FALSE_ACCEPT_RATES
    )
    # One word gives one operating point, so the mean of its two errors is also a fair estimate.
    single_word_error = min(compute_mean_unit_eer(strict), strict.decisions.word_error)
    rows = [
        ("Error of one word", f"{single_word_error:.1%}", ""),
        ("EER of five words", f"{strict.eer:.1%}", ""),
        ("As a share of one word's", f"{strict.eer / single_word_error:.0%}", "at most 60%"),
        ("Five words", format_calibration(strict), ""),
    ]
    for study in (strict.decisions, lenient.decisions):
        low, high = study.intervals["false_accept"]
        rows += [
            (
                f"False accepts, {study.asked:.0%} asked",
                f"{study.false_accept:.2%} ({low:.2%} to {high:.2%})",
                "met" if study.met else "MISSED",
            ),
            (
                "Detection at that rate; best single word's",
                f"{study.detection:.1%}; {study.best_word_detection:.1%}",
                "",
            ),
        ]
    index = strict.decisions.correlation_index
    unseen = [
        evaluator.evaluate(HELD_OUT_UNITS["arabic_words"], references=5, units=n).eer
        for n in (1, 3)
    ]
    print_table(
        [
            *rows,
            (
                "Correlation index: same writer; others",
                "{same:.2f}; {different:.2f}".format(**index),
                "",
            ),
            ("The words kept from same-text: one; three", "{:.1%}; {:.1%}".format(*unseen), ""),
        ]
    )
    rows = [
        (writer, *(f"{rate:.3f}" for rate in rates))
        for writer, *rates in (vars(row).values() for row in strict.decisions.writers)
    ]
    print_table(rows, "Writer", "Least word P_fa", "Best word P_d", "Overall P_FA", "Overall P_D")
    rows = [
        (count, *(f"{evaluator.evaluate(references=n, units=count).eer:.1%}" for n in (1, 5)))
        for count in (1, 3, 5, 7, 10)
    ]
    print_table(rows, "Words", "EER, one known sample", "Five known samples")


def measure_speed() -> None:
    masks = [ink.mask for ink in read_test_writers("negative-samples").inks if ink.mask.any()]
    start = time.process_time()
    extract_directional_elements(masks)
    rate = len(masks) / (time.process_time() - start)
    rows = [("Directional elements, characters a core-second", f"{rate:,.0f}", "at least 2,000")]
    for method, options in (
        ("negative-samples", "--references 1 --units 5"),
        ("decision-fusion", "--references 5 --units 5 --false-accept 0.01"),
    ):
        if not get_population_path(method).exists():
            build_population(method)
        command = [
            sys.executable,
            "-m",
            "samehand",
            "evaluate",
            get_manifest_path(DATASET_BY_METHOD[method]),
        ]
        command += [
            "--split",
            "test",
            "--method",
            method,
            "--population",
            get_population_path(method),
        ]
        before = os.times()
        subprocess.run([*command, *options.split()], check=True, stdout=subprocess.DEVNULL)
        *_, user, system, wall = np.subtract(os.times(), before)
        value = f"{wall:.0f} s ({user + system:.0f} s of CPU)"
        rows.append((f"`evaluate` of {DATASET_BY_METHOD[method]}, {method}", value, "under 60 s"))
    print_table(rows)


def main() -> None:
    parts = {"characters": measure_characters, "words": measure_words, "speed": measure_speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="default: characters and words")
    part = parser.parse_args().part
    for name in [part] if part else ["characters", "words"]:
        parts[name]()


if __name__ == "__main__":
    main()
