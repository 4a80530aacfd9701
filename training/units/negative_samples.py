"""Build the bundled `negative-samples` population: python -m training.units.negative_samples

The negatives are all writers of `chinese_sheets` and the train writers of `chinese_characters`.
The sigmoids and the calibration come from other writers, with pen on paper: the calibration writers
of `chinese_characters`, and the train and calibration writers of `cerug`.
"""

from dataclasses import replace

import numpy as np

from samehand.calibration.calibrator import fit_calibrator
from samehand.calibration.error_counts import Condition
from samehand.evaluation.trials import BlockScorer, generate_calibration_blocks
from samehand.features.vectors import Features, LabelledFeatures
from samehand.methods.negative_samples.method import METHOD
from samehand.methods.units.cross_validation import REFERENCE_LEVELS
from samehand.methods.units.draws import draw_trials
from samehand.metrics.trials import encode_document_pairs
from samehand.plain_text.metrics import format_metrics
from samehand.scoring.scores import Statistics
from training.bundling import save_bundled_population
from training.datasets import save_arrays
from training.populations import make_population
from training.term_rules import compute_group_weights
from training.unit_data import (
    SPELLINGS,
    UNIT_CACHE_DIRECTORY,
    count_set_sizes,
    load_dataset,
    load_unit_inks,
)
from training.units.chinese_pages import FREE_DOCUMENT
from training.units.trials import generate_session_blocks, pool_trials

DATASETS = ("chinese_sheets", "chinese_characters", "cerug")
CENTRE_STEP = 12
"""Centres are stored as multiples of this, which is far below their spread, and compresses."""
BATCH_SIZE = 512


def load_labelled_features(dataset: str, *splits: str) -> LabelledFeatures:
    data = load_dataset(dataset)
    path = UNIT_CACHE_DIRECTORY / f"{dataset}-elements.npz"
    if not path.exists():
        rows = np.arange(len(data["units"]))
        batches = np.array_split(rows, len(rows) // BATCH_SIZE + 1)
        parts = [METHOD.extract_features(list(load_unit_inks(data, batch))) for batch in batches]
        save_arrays(path, vars(Features.concatenate(parts)))
    with np.load(path) as stored:
        labels = (data[name] for name in ("writers", "documents", "forgeries"))
        return LabelledFeatures(Features(**stored), *labels).take(np.isin(data["splits"], splits))


def _concatenate_labelled(*parts: LabelledFeatures) -> LabelledFeatures:
    columns = zip(*((part.writers, part.documents, part.forgeries) for part in parts), strict=True)
    features = Features.concatenate([part.features for part in parts])
    return LabelledFeatures(features, *map(np.concatenate, columns))


def fit_statistics(calibration_numerals: LabelledFeatures) -> Statistics:
    """The numerals are stored under their dataset labels too, from `chinese_characters` alone."""
    numerals = load_labelled_features("chinese_characters", "train")
    spellings = np.array([SPELLINGS[label] for label in numerals.features.units])
    spelled = replace(numerals, features=replace(numerals.features, units=spellings))
    sheets = load_labelled_features("chinese_sheets", "train", "calibration")
    population = _concatenate_labelled(numerals, spelled, sheets)
    negatives = METHOD.fit_negatives(population)
    draws = [
        (level, draw)
        for level in REFERENCE_LEVELS
        for draw in draw_trials(calibration_numerals, references=level, repeats=1)
    ]
    statistics = METHOD.build_statistics(
        population, negatives, METHOD.fit_sigmoids([(negatives, draws)])
    )
    return statistics | {
        "centres": (np.rint(statistics["centres"] / CENTRE_STEP) * CENTRE_STEP).astype(np.int16),
        "unit_means": np.rint(statistics["unit_means"]).astype(np.int16),
        "tablet_units": ~np.isin(statistics["units"], [*numerals.features.units, *spellings]),
    }


def main() -> None:
    numerals = load_labelled_features("chinese_characters", "calibration")
    statistics = fit_statistics(numerals)
    pages = load_labelled_features("cerug", "train", "calibration")
    pages = pages.take(np.isin(pages.features.units, statistics["units"]))
    numeral_trials, page_trials = (
        BlockScorer(METHOD, labelled).score(blocks, statistics).pairs()
        for labelled, blocks in (
            (numerals, generate_calibration_blocks(METHOD, numerals)),
            (pages, generate_session_blocks(pages, pages.documents, [FREE_DOCUMENT], 1)),
        )
    )
    # A writer's numerals are from one sitting. Each pair of writers counts once, so that the
    # bounds rest mostly on the pages, which alone validate the negatives from tablet tracks.
    origins = encode_document_pairs(numeral_trials.questioned_writers, numeral_trials.known_writers)
    trials, groups = pool_trials(
        [("chinese_characters", replace(numeral_trials, origins=origins)), ("cerug", page_trials)]
    )
    calibrator = fit_calibrator(
        trials,
        compute_group_weights(trials, groups),
        conditions={Condition(sessions="same"): np.ones(len(trials), bool)},
    )
    print(*format_metrics(calibrator.validation.figures), sep="\n")
    description = "400 common Chinese characters from tablet tracks, and 15 numerals on paper."
    save_bundled_population(
        make_population(
            METHOD, statistics, calibrator, description=description, **count_set_sizes(DATASETS)
        )
    )


if __name__ == "__main__":
    main()
