"""Statistics for words that the population lacks, validated on words that they never saw."""

import numpy as np

from samehand.features.vectors import LabelledFeatures
from samehand.methods.decision_fusion.word_spaces import (
    MAX_POOLED_WORDS,
    compute_scale_predictors,
    compute_word_distances,
    fit_discriminant_whitening,
    get_pooled_spaces,
)
from samehand.methods.decision_fusion.word_votes import tabulate_votes
from samehand.methods.units.pairing import group_rows_by_unit
from samehand.scoring.mahalanobis import POOLED_SAMPLES, compute_cohort_distance
from training.decision_fusion.sessions import draw_across_sessions

AXIS_COUNT = 64
LEVELS_BY_TEXT = {"PHR": (1, 2, 3, 4, 6), "LND": (1, 2), "WOZ": (1, 2)}
"""Most writers copied a page once in each of three sessions."""
_EXAMPLES_PER_WORD = 40
_COHORT_SIZE = 60
_RIDGE = 1.0
_FOLD_COUNT = 3


def select_text(labelled: LabelledFeatures, text: str) -> np.ndarray:
    return np.strings.find(labelled.documents, text) >= 0


def drop_words_of(labelled: LabelledFeatures, text: str) -> LabelledFeatures:
    """`labelled` without any word that occurs in `text`, in either case."""
    units = np.strings.lower(labelled.features.units)
    return labelled.take(~np.isin(units, units[select_text(labelled, text)]))


def fit_pooled_space(labelled: LabelledFeatures) -> dict[str, np.ndarray]:
    """One whitening for all words, and a regression that stands in for a word's cohort."""
    rng, features, writers = np.random.default_rng(0), labelled.features, labelled.writers
    whitening = fit_discriminant_whitening(features.vectors, writers, features.units, AXIS_COUNT)
    predictors, log_scales = [], []
    for unit, rows in group_rows_by_unit(features).items():
        points = features.vectors[rows] @ whitening
        for writer in rng.choice(writers[rows], _EXAMPLES_PER_WORD):
            is_own = writers[rows] == writer
            known = rng.permutation(points[is_own])[: rng.integers(is_own.sum()) + 1]
            cohort = points[rng.choice(np.flatnonzero(~is_own), _COHORT_SIZE)]
            predictors.append(compute_scale_predictors(unit, known))
            log_scales.append(np.log(compute_cohort_distance(cohort, POOLED_SAMPLES, known)))
    design = np.array(predictors)
    gram = design.T @ design + _RIDGE * np.eye(design.shape[1])
    return {
        "pooled_whitening": whitening.astype(np.float32),
        "pooled_scale": np.linalg.solve(gram, design.T @ log_scales),
    }


def fit_pooled_statistics(labelled: LabelledFeatures) -> dict[str, np.ndarray]:
    """The space from everything; the votes of each text from other writers and other words."""
    rng, writers = np.random.default_rng(0), np.unique(labelled.writers)
    draws = []
    for text, levels in LEVELS_BY_TEXT.items():
        others, own = drop_words_of(labelled, text), labelled.take(select_text(labelled, text))
        for held_out in np.array_split(rng.permutation(np.unique(own.writers)), _FOLD_COUNT):
            space = fit_pooled_space(others.take(~np.isin(others.writers, held_out)))
            members = own.take(np.isin(own.writers, held_out))
            for level in levels:
                draw = draw_across_sessions(members, level, rng)
                spaces = get_pooled_spaces(space, draw.units)
                values = compute_word_distances(draw.questioned, draw.known, spaces)[0]
                padding = (0, 0), (0, 0), (0, MAX_POOLED_WORDS)
                values = np.pad(values, padding, constant_values=np.nan)
                # Each pair gets its shared words in a random order.
                order = np.argsort(rng.random(values.shape) + np.isnan(values), axis=2)
                values = np.take_along_axis(values, order[..., :MAX_POOLED_WORDS], axis=2)
                draws.append((level, draw, values))
    table = tabulate_votes(draws, writers)
    return fit_pooled_space(labelled) | {f"pooled_{key}": table[key] for key in table}
