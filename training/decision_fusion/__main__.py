"""Make `bundled/decision-fusion.population`: `python -m training.decision_fusion`.

The calibration comes from the calibration writers, scored with statistics of the train writers.
The statistics that ship are then fitted to both, which supports lower false-accept rates.
"""

from collections.abc import Iterator

import numpy as np

from samehand.calibration.calibrator import fit_calibrator
from samehand.calibration.error_counts import Condition
from samehand.features.vectors import LabelledFeatures
from samehand.methods.decision_fusion.method import METHOD
from samehand.methods.decision_fusion.word_spaces import MAX_POOLED_WORDS
from samehand.methods.decision_fusion.word_votes import FoldDraws, fit_word_votes
from samehand.methods.units.draws import Draw
from samehand.methods.units.out_of_domain import fit_domain_statistics
from samehand.metrics.trials import ScoredTrials, encode_document_pairs
from samehand.scoring.scores import Statistics
from training.alignment.words import AlignedWord, load_aligned_words
from training.bundling import save_bundled_population
from training.decision_fusion.pooling import fit_pooled_statistics, select_text
from training.decision_fusion.sessions import (
    draw_across_sessions,
    extract_word_features,
    get_session,
    is_sampled_word,
)
from training.populations import make_population
from training.unit_data import count_set_sizes

AXIS_COUNT = 48
"""Of each word's own space; chosen on calibration writers."""
_LEVELS = (1, 2, 3, 4, 6)
_FOLD_COUNT = 3
_CALIBRATION_CASES = (
    *(("PHR", level, count) for level in (1, 3, 6) for count in (1, 2, 4, 12)),
    *(("LND", level, count) for level in (1, 2) for count in (1, 2, 4, 12, 12)),
)
"""The text, the count of known documents and the count of words."""


def select_words(words: list[AlignedWord]) -> list[AlignedWord]:
    return [word for word in words if word.text == "PHR" or is_sampled_word(word.unit)]


def _generate_session_draws(population: LabelledFeatures, seed: int) -> FoldDraws:
    rng = np.random.default_rng(seed)
    for held_out in np.array_split(rng.permutation(np.unique(population.writers)), _FOLD_COUNT):
        is_held_out = np.isin(population.writers, held_out)
        members = population.take(is_held_out)
        draws = [(level, draw_across_sessions(members, level, rng)) for level in _LEVELS]
        yield population.take(~is_held_out), draws


def fit_sentence_statistics(labelled: LabelledFeatures) -> dict[str, np.ndarray]:
    sentence = labelled.take(select_text(labelled, "PHR"))
    votes = fit_word_votes(
        sentence, METHOD.name, axis_count=AXIS_COUNT, generate_draws=_generate_session_draws
    )
    domain = fit_domain_statistics(sentence, votes["units"])
    return votes | domain | {"order": np.array(METHOD.order)}


def _score_draw(draw: Draw, session_ids: np.ndarray, statistics: Statistics) -> ScoredTrials:
    """A writer's repeats within one session count once in the bounds."""
    scores = METHOD.score_pairs(draw.questioned, draw.known, statistics)
    rows, columns = np.indices(draw.same.shape).reshape(2, -1)
    questioned_ids, known_ids = (
        np.array([session_ids[sample].min() for sample in side])
        for side in (draw.questioned_rows, draw.known_rows)
    )
    trials = ScoredTrials(
        scores.values.ravel(),
        scores.quality_measures.reshape(len(rows), -1),
        draw.same.ravel(),
        draw.questioned_writers[rows],
        draw.known_writers[columns],
        encode_document_pairs(questioned_ids[rows], known_ids[columns]),
        np.array([sample.letter_counts.sum() for sample in draw.questioned])[rows],
    )
    # A case of a few words is empty where they were left out: that is no refusal of the method.
    return trials.take(np.isfinite(trials.scores))


def score_calibration_cases(
    training: LabelledFeatures, calibration: LabelledFeatures
) -> Iterator[ScoredTrials]:
    rng, own_statistics = np.random.default_rng(0), fit_sentence_statistics(training)
    sessions = np.strings.add(calibration.writers, [*map(get_session, calibration.documents)])
    session_ids = np.unique(sessions, return_inverse=True)[1]
    # The pooled statistics are scored on words that they have not seen.
    units = calibration.features.units
    page_units = np.setdiff1d(
        units[select_text(calibration, "LND")], units[select_text(calibration, "PHR")]
    )
    unseen_units = rng.permutation(page_units)[:MAX_POOLED_WORDS]
    seen = training.take(~np.isin(training.features.units, unseen_units))
    statistics = own_statistics | fit_pooled_statistics(seen)
    for text, level, word_count in _CALIBRATION_CASES:
        is_text = select_text(calibration, text)
        choices = np.unique(units[is_text & ((text == "PHR") | np.isin(units, unseen_units))])
        rows = is_text & np.isin(units, rng.permutation(choices)[:word_count])
        draw = draw_across_sessions(calibration.take(rows), level, rng)
        yield _score_draw(draw, session_ids[rows], statistics)


def build_population(labelled: LabelledFeatures, is_training: np.ndarray) -> None:
    cases = score_calibration_cases(labelled.take(is_training), labelled.take(~is_training))
    trials = ScoredTrials.concatenate(list(cases))
    conditions = {Condition(sessions="different"): np.ones(len(trials), bool)}
    population = make_population(
        METHOD,
        fit_sentence_statistics(labelled) | fit_pooled_statistics(labelled),
        fit_calibrator(trials, conditions=conditions),
        description="Adults in the United States, who copied English texts on different days.",
        **count_set_sizes(["csafe"]),
    )
    save_bundled_population(population)
    print(population.validation.figures)


if __name__ == "__main__":
    selected = select_words(load_aligned_words("csafe"))
    is_train = np.array([word.split == "train" for word in selected])
    build_population(extract_word_features(selected, METHOD), is_train)
