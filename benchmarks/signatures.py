"""Signatures on test writers: python -m benchmarks.signatures [PART]..."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product

import cv2
import numpy as np

import samehand
from benchmarks.same_text import build_runner, format_metrics, run_trials
from benchmarks.tables import Row, print_table
from samehand.calibration.verbal_scale import IMITATION, UNRELATED
from samehand.evaluation.population_loading import open_population
from samehand.evaluation.runner import TrialRunner
from samehand.evaluation.samples import prepare_sample
from samehand.io.manifest import read_manifest
from samehand.io.source import Source
from samehand.methods.registry import DEFAULT_METHOD, get_method
from samehand.metrics.error_measures import compute_eer
from samehand.metrics.summary import STRONG_LOG10_LR
from samehand.population.model import LikelihoodRatios
from samehand.scoring.correlated_fusion import compute_mean_correlation, fuse_with_sentence
from samehand.workflows.signature_sentence import compute_fused_threshold
from training.datasets import get_manifest_path
from training.unit_data import SIGNATURE_SETS

TARGETS = {
    "cedar_signatures": "EER at most 2%, 0.3% of forgeries at 100 or more",
    "dutch_signatures": "EER at most 4%, 0.3% of forgeries at 100 or more",
}
SENTENCE_NAME_COUNT = 5
FALSE_ACCEPT_RATES = (0.01, 0.05)
MAX_INK_FRACTION = 0.15
"""The darkest pixels up to this quantile are excluded from the background."""


@cache
def _get_runner(dataset: str) -> TrialRunner:
    return build_runner(dataset, "test", "signature")


def measure_forgeries() -> Iterator[Row]:
    for dataset in SIGNATURE_SETS:
        for known_count in (5, 1, 11 if dataset == "dutch_signatures" else 12):
            findings = run_trials(_get_runner(dataset), known_count, 1).findings
            target = TARGETS[dataset] * (known_count == 5)
            yield (
                f"{dataset}, {known_count} known",
                format_metrics(findings[IMITATION].figures),
                target,
            )
            if known_count == 5:
                unrelated = format_metrics(findings[UNRELATED].figures)
                yield f"{dataset}, 5 known, other writers", unrelated, "EER at most 1%"


def measure_cross_dataset() -> Iterator[Row]:
    """The keypoint axes stay the bundled ones, from the genuine signatures of both sets."""
    from training.signatures.population import train_population

    for trained, tested in (SIGNATURE_SETS, SIGNATURE_SETS[::-1]):
        bundled = _get_runner(tested)
        runner = TrialRunner(
            bundled.writing, bundled.method, train_population([trained], resamples=0)[0]
        )
        value = format_metrics(run_trials(runner, 5, 1).findings[IMITATION].figures)
        yield f"Trained on {trained} alone, tested on {tested}", value, ""


def _estimate_background(grey: np.ndarray) -> tuple[float, float]:
    """The mean and the standard deviation of the background grey level."""
    background = grey[grey >= np.quantile(grey, MAX_INK_FRACTION)]
    return float(background.mean()), float(background.std())


def measure_background_swap() -> Iterator[Row]:
    """Each signature is composited on a background from the other class, genuine or forged."""
    runner = _get_runner("cedar_signatures")
    labelled, rng = runner.writing.labelled, np.random.default_rng(0)
    greys = [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in runner.writing.paths]
    backgrounds = np.array([_estimate_background(grey) for grey in greys])
    inks = []
    for grey, (level, _), forged in zip(greys, backgrounds, labelled.forgeries, strict=True):
        other = rng.choice(backgrounds[labelled.forgeries != forged])
        swapped = np.minimum(grey / level, 1) * rng.normal(*other, grey.shape)
        inks += runner.method.preprocess_source(
            Source(swapped.clip(0, 255).round().astype(np.uint8))
        )
    swapped_dataset = replace(
        runner.writing, labelled=replace(labelled, features=runner.method.extract_features(inks))
    )
    before, after = (
        run_trials(candidate, 5, 1).findings[IMITATION].figures.eer
        for candidate in (runner, TrialRunner(swapped_dataset, runner.method, runner.population))
    )
    yield "EER with the papers swapped", f"{before:.2%} to {after:.2%}", "moves under one point"


def measure_other_methods() -> Iterator[Row]:
    method = get_method(DEFAULT_METHOD)
    population = open_population(None, method)
    for dataset in SIGNATURE_SETS:
        entries = read_manifest(get_manifest_path(dataset), ["test"])
        ratios = []
        for forged in (entry for entry in entries if entry.forgery):
            known = [
                entry.path
                for entry in entries
                if entry.writer == forged.writer and not entry.forgery
            ][:5]
            refused = prepare_sample(forged.path, method, population).refusal
            ratios.append(None if refused else samehand.verify(forged.path, known).log10_lr)
        ratios = np.array(ratios, float)
        value = f"{np.mean(ratios >= STRONG_LOG10_LR):.2%}; {np.isnan(ratios).mean():.0%} refused"
        yield f"{dataset}: forgeries at 100 or more, default settings", value, "at most 1%"
        metrics = run_trials(build_runner(dataset, "test"), 5, 1).findings[IMITATION].figures
        yield "The same, same-text", f"{metrics.strongly_misleading_different:.2%}", "at most 1%"


def _score_screen_against_paper(
    runner: TrialRunner, names: list[str]
) -> tuple[LikelihoodRatios, np.ndarray]:
    labelled = runner.writing.labelled
    writers = np.unique(labelled.writers)
    screens = sorted(set(labelled.documents.tolist()) - {"paper"})
    selected = np.isin(labelled.features.units, names)
    selected &= ~np.isnan(labelled.features.vectors).any(axis=1)
    questioned, known = (
        [
            labelled.features.take(selected & (labelled.writers == w) & (labelled.documents == d))
            for w, d in product(writers, documents)
        ]
        for documents in (screens, ["paper"])
    )
    scores = runner.method.score_pairs(questioned, known, runner.population.statistics)
    return runner.population.compute_log10_lr(scores), writers.repeat(len(screens))[
        :, None
    ] == writers


def measure_sentence_fusion(split: str = "test") -> Iterator[Row]:
    """Each name in turn is the signature, and the next five are the sentence."""
    signatures, sentences = (
        build_runner("crossmedia_signatures", split, method)
        for method in ("signature", "same-text")
    )
    columns = []
    for first in range(len(sentences.units)):
        name, *others = np.roll(sentences.units, -first)[: 1 + SENTENCE_NAME_COUNT].tolist()
        signature_lrs, same = _score_screen_against_paper(signatures, [name])
        sentence_lrs, one_name_lrs, six_name_lrs = (
            _score_screen_against_paper(sentences, names)[0]
            for names in (others, [name], [name, *others])
        )
        ratios = [
            signature_lrs.unbounded,
            sentence_lrs.unbounded,
            one_name_lrs.unbounded,
            six_name_lrs.unbounded,
        ]
        ratios.append(fuse_with_sentence(signature_lrs.log10_lr, sentence_lrs.log10_lr))
        columns.append(np.stack([same, *ratios]).reshape(1 + len(ratios), -1))
    same, signature_lrs, sentence_lrs, one_name_lrs, six_name_lrs, bounded = np.hstack(columns)
    same, fused = same > 0, fuse_with_sentence(signature_lrs, sentence_lrs)
    for label, before, after in (
        ("signature", signature_lrs, fused),
        ("same-text", one_name_lrs, six_name_lrs),
    ):
        errors = compute_eer(before, same), compute_eer(after, same)
        value = "{:.1%} to {:.1%}".format(*errors) + f", {errors[1] / errors[0]:.0%}"
        yield f"One name by {label}, then with five more: EER", value, "at most 50%"
    correlation = compute_mean_correlation(np.column_stack([signature_lrs, sentence_lrs]), same)
    yield "Correlation of the name's and the sentence's ratios", f"{correlation:.2f}", ""
    misleading_rates = (
        np.mean(bounded[same] <= -STRONG_LOG10_LR),
        np.mean(bounded[~same] >= STRONG_LOG10_LR),
    )
    yield "Fused, misleading by 100", "{:.2%} and {:.2%}".format(*misleading_rates), ""
    for rate in FALSE_ACCEPT_RATES:
        accepted = fused > compute_fused_threshold(
            signatures.population, sentences.population, rate
        )
        value = f"{accepted[~same].mean():.2%}; {accepted[same].mean():.0%}"
        yield f"--false-accept {rate:g}: false accepts; true accepts", value, f"at most {rate:.0%}"


def main() -> None:
    parts = {
        "forgeries": measure_forgeries,
        "across-sets": measure_cross_dataset,
        "shade": measure_background_swap,
        "other-methods": measure_other_methods,
        "sentence": measure_sentence_fusion,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    names = parser.parse_args().parts or parts
    print_table(row for name in names for row in parts[name]())
    print("Misleading: genuine pairs at 1/100 or less, and the others at 100 or more.")


if __name__ == "__main__":
    main()
