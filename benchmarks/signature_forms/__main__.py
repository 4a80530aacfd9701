"""Signatures on forms, and their copies, on test writers: python -m benchmarks.signature_forms

Each writer gives one genuine signature and one forgery, against five known signatures.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from benchmarks.signature_forms import scenes
from benchmarks.tables import print_table
from samehand.duplicates.detection import find_copies
from samehand.errors import Refusal
from samehand.evaluation.population_loading import open_population
from samehand.evaluation.samples import check_sample, prepare_sample, read_sample
from samehand.features.vectors import Features
from samehand.io.manifest import read_manifest
from samehand.io.pages import read_pages
from samehand.io.source import Source
from samehand.methods.signature.method import METHOD
from samehand.population.model import Population
from samehand.preprocessing.unit_ink import binarize_unit, extract_unit_ink
from training.datasets import get_manifest_path
from training.unit_data import SIGNATURE_SETS

KNOWN_COUNT = 5
BARE_IMAGE_COUNT = 100
TOLERANCE_LOG10 = 0.5
NUISANCES = {
    "Caption": scenes.add_caption,
    "Box": scenes.add_box,
    "Stamp, colour scan": scenes.add_stamp,
    "Stamp, grey scan": scenes.add_grey_stamp,
}
COPIES = {"Photographed": scenes.photograph_signature, "Cropped": scenes.crop_signature}

type Case = tuple[list[np.ndarray], list[np.ndarray]]
"""One writer's questioned and known images."""


def read_cases(split: str) -> Iterator[Case]:
    for dataset in SIGNATURE_SETS:
        paths = defaultdict(lambda: ([], []))
        for entry in read_manifest(get_manifest_path(dataset), [split]):
            paths[entry.writer][entry.forgery].append(str(entry.path))
        for genuine, forged in paths.values():
            chosen = (*genuine[: KNOWN_COUNT + 1], *forged[:1])
            images = [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in chosen]
            yield images[KNOWN_COUNT:], images[:KNOWN_COUNT]


def extract_features(images: Iterable[np.ndarray], population: Population) -> Features | None:
    """The features of those `images` that are not refused, if any."""
    samples = (read_sample(Source(image), METHOD, with_copy_fingerprints=False) for image in images)
    usable = [one.features for one in samples if not check_sample(one, METHOD, population).refusal]
    return Features.concatenate(usable) if usable else None


def compute_log10_lr(
    questioned: Features | None, known: Features | None, population: Population
) -> float:
    """NaN for a refusal."""
    if questioned is None or known is None:
        return np.nan
    scores = METHOD.score_pairs([questioned], [known], population.statistics)
    return population.compute_log10_lr(scores).log10_lr[0, 0]


def measure_nuisances(cases: list[Case], population: Population) -> Iterator[tuple]:
    ratios = defaultdict(list)
    for seed, (questioned, known) in enumerate(cases):
        bare_known = extract_features(known, population)
        bare = [
            compute_log10_lr(extract_features([image], population), bare_known, population)
            for image in questioned
        ]
        for name, alter in NUISANCES.items():
            altered = [alter(image, np.random.default_rng(seed)) for image in (*known, *questioned)]
            altered_known = extract_features(altered[:KNOWN_COUNT], population)
            for image, expected in zip(altered[KNOWN_COUNT:], bare, strict=True):
                features = extract_features([image], population)
                for sides, other in (("questioned", bare_known), ("both", altered_known)):
                    actual = compute_log10_lr(features, other, population)
                    ratios[name, sides].append((expected, actual))
    for (name, sides), pairs in ratios.items():
        expected, actual = np.array(pairs).T
        is_close, is_refused = np.abs(actual - expected) <= TOLERANCE_LOG10, np.isnan(actual)
        is_weaker = ~is_close & (np.abs(actual) < np.abs(expected))
        is_stronger = ~(is_close | is_refused | is_weaker)
        outcomes = (is_close, is_weaker, is_refused, is_stronger)
        yield name, sides, len(pairs), *(int(outcome.sum()) for outcome in outcomes)


def measure_copies(cases: list[Case], population: Population) -> Iterator[tuple]:
    rng, outcomes = np.random.default_rng(0), defaultdict(list)
    for image in (image for _, known in cases for image in known[:2]):
        original = prepare_sample(image, METHOD, population).copy_fingerprints
        for name, alter in COPIES.items():
            copy = prepare_sample(alter(image, rng), METHOD, population).copy_fingerprints
            outcomes[name].append(bool(find_copies([copy], [original])))
    for name, found in outcomes.items():
        yield name, f"{sum(found)} of {len(found)}", "at least 90%"


def measure_bare_images(split: str) -> Iterator[tuple]:
    for dataset in (*SIGNATURE_SETS, "arabic_words", "crossmedia_signatures"):
        entries, changed_count = read_manifest(get_manifest_path(dataset), [split]), 0
        for index in np.random.default_rng(0).permutation(len(entries))[:BARE_IMAGE_COUNT]:
            page = next(read_pages(entries[index].path))
            try:
                mask = extract_unit_ink(page, may_be_on_form=True).mask
                changed_count += not np.array_equal(mask, binarize_unit(page.pixels)[0])
            except Refusal:
                changed_count += 1
        yield f"`{dataset}`", f"{changed_count} of {BARE_IMAGE_COUNT}", "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="of forms, copies, bare; by default all")
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    parts = arguments.parts or ("forms", "copies", "bare")
    cv2.setNumThreads(1)
    cases, population = list(read_cases(arguments.split)), open_population(None, METHOD)
    if "forms" in parts:
        outcomes = "Within 0.5", "Nearer to 1", "Refused", "Otherwise"
        print_table(measure_nuisances(cases, population), "Nuisance", "Sides", "Cases", *outcomes)
    if "copies" in parts:
        print_table(measure_copies(cases, population), "Copy", "Found", "Target")
    if "bare" in parts:
        print_table(measure_bare_images(arguments.split), "Bare", "Changed or refused", "Target")


if __name__ == "__main__":
    main()
