"""What `decision-fusion` keeps of a population: each word's test, and how the words voted."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from samehand.features.vectors import LabelledFeatures
from samehand.methods.decision_fusion.word_spaces import (
    compute_word_distances,
    fit_word_spaces,
    get_word_spaces,
)
from samehand.methods.units.cross_validation import (
    build_too_few_writers_refusal,
    generate_fold_draws,
    get_level_index,
    select_usable_units,
)
from samehand.methods.units.draws import Draw
from samehand.metrics.trials import compute_writer_weights
from samehand.scoring.joint_distributions import MAX_WORDS
from samehand.scoring.mahalanobis import (
    POOLED_SAMPLES,
    TRACING_FRACTION,
    choose_thresholds,
    compute_votes,
)
from samehand.scoring.scores import Statistics
from samehand.scoring.vote_fusion import Fusion, estimate_hypothesis, fuse_hypotheses

VOTE_TABLE_KEYS = ("reference_levels", "thresholds", "votes", "trials")
_PARTITION_COUNT = 2
"""Cross-validation is repeated, to cover more pairs of writers."""
_MIN_WRITERS = 4
"""Writers who must have all the words of a set, for its correlations to be estimated."""
_ABSENT = -1

type FoldDraws = Iterator[tuple[LabelledFeatures, list[tuple[int, Draw]]]]


@dataclass(frozen=True, eq=False)
class WordTest:
    """The fused test of the words that one pair shares.

    Attributes:
        words: (n,) columns of the vote table; bit i of a pattern is `words[i]`.
        thresholds: (n, 2), each word's y1 and y2.
        writer_pairs: ordered pairs of different writers behind the false-accept rates.
    """

    words: np.ndarray
    thresholds: np.ndarray
    fusion: Fusion
    writer_pairs: int


def fit_word_votes(
    population: LabelledFeatures,
    method: str,
    *,
    pooled_samples: float = POOLED_SAMPLES,
    tracing_fraction: float = TRACING_FRACTION,
    axis_count: int | None = None,
    generate_draws: Callable[[LabelledFeatures, int], FoldDraws] = generate_fold_draws,
) -> dict[str, np.ndarray]:
    """Whitenings from all writers; thresholds and votes from trials among held-out writers."""
    population, units = select_usable_units(population, method)
    writer_labels = np.unique(population.writers)
    settings = {"pooled_samples": np.array(pooled_samples)}
    trials = []
    for seed in range(_PARTITION_COUNT):
        for training, draws in generate_draws(population, seed):
            spaces = get_word_spaces(fit_word_spaces(training, axis_count) | settings)
            for level, draw in draws:
                values = np.full((*draw.same.shape, len(units)), np.nan, np.float32)
                values[..., np.isin(units, list(spaces))] = compute_word_distances(
                    draw.questioned, draw.known, spaces
                )[0]
                trials.append((level, draw, values))
    table = tabulate_votes(trials, writer_labels, tracing_fraction)
    tested = ~np.isnan(table["thresholds"][0, :, 0])
    if not tested.any():
        raise build_too_few_writers_refusal(method)
    population = population.take(np.isin(population.features.units, np.array(units)[tested]))
    table |= {name: table[name][:, tested] for name in ("thresholds", "votes")}
    return fit_word_spaces(population, axis_count) | settings | table


def tabulate_votes(
    draws: Iterable[tuple[int, Draw, np.ndarray]],
    writer_labels: np.ndarray,
    tracing_fraction: float = TRACING_FRACTION,
) -> dict[str, np.ndarray]:
    """The vote table of draws, each with its reference level and (questioned, known, words)."""
    parts = []
    for level, draw, values in draws:
        questioned_indices, known_indices = (
            np.searchsorted(writer_labels, writers)
            for writers in (draw.questioned_writers, draw.known_writers)
        )
        columns = np.broadcast_arrays(level, questioned_indices[:, None], known_indices)
        parts.append((values.reshape(-1, values.shape[2]), np.stack(columns, -1).reshape(-1, 3)))
    values, labels = map(np.concatenate, zip(*parts, strict=True))
    votes = np.full(values.shape, _ABSENT, np.int8)
    levels = np.unique(labels[:, 0])
    thresholds = np.full((len(levels), values.shape[1], 2), np.nan)
    for index, word in np.ndindex(thresholds.shape[:2]):
        rows = np.flatnonzero((labels[:, 0] == levels[index]) & ~np.isnan(values[:, word]))
        if _has_enough_writers(labels[rows]):
            thresholds[index, word] = choose_thresholds(
                values[rows, word], *_label_trials(labels[rows]), tracing_fraction
            )
            votes[rows, word] = compute_votes(values[rows, word], thresholds[index, word])
    arrays = levels, thresholds, votes, labels.astype(np.int32)
    return dict(zip(VOTE_TABLE_KEYS, arrays, strict=True))


def get_pooled_table(statistics: Statistics) -> Statistics:
    """The votes of words that were left out of the pooled space. Its columns are exchangeable."""
    table = {key: statistics[f"pooled_{key}"] for key in VOTE_TABLE_KEYS}
    return table | {"order": statistics["order"]}


def choose_words(
    statistics: Statistics, words: np.ndarray, level: int
) -> tuple[np.ndarray, np.ndarray]:
    """Those of `words` that can be fused at a reference level, and the trials that hold them all.

    Words are taken best first, up to `MAX_WORDS`, while the population has writers who wrote
    them all.
    """
    rows = np.flatnonzero(statistics["trials"][:, 0] == statistics["reference_levels"][level])
    trials, votes = statistics["trials"][rows], statistics["votes"][np.ix_(rows, words)]
    present, same = votes != _ABSENT, trials[:, 1] == trials[:, 2]
    target_rates, nontarget_rates = (
        (votes[class_mask] == 1).sum(axis=0) / present[class_mask].sum(axis=0)
        for class_mask in (same, ~same)
    )
    selected: list[int] = []
    complete = np.ones(len(votes), bool)
    for word in np.argsort(nontarget_rates - target_rates, kind="stable"):
        with_word = complete & present[:, word]
        if len(selected) < MAX_WORDS and _has_enough_writers(trials[with_word]):
            selected, complete = [*selected, word], with_word
    return words[sorted(selected)], rows[complete]


def build_word_test(statistics: Statistics, words: np.ndarray, references: int) -> WordTest:
    """The test of `words` for a writer with `references` known samples of each."""
    levels, thresholds = statistics["reference_levels"], statistics["thresholds"]
    measured = np.flatnonzero(~np.isnan(thresholds[:, words]).any(axis=(1, 2)))
    level = int(measured[get_level_index(levels[measured], np.array(references))])
    words, rows = choose_words(statistics, words, level)
    trials, votes = statistics["trials"][rows], statistics["votes"][np.ix_(rows, words)] == 1
    same, weights = _label_trials(trials)
    fusion = fuse_hypotheses(
        estimate_hypothesis(votes[same], weights[same]),
        estimate_hypothesis(votes[~same], weights[~same]),
        int(statistics["order"]),
    )
    writer_pairs = np.unique(trials[~same, 1].astype(np.int64) << 32 | trials[~same, 2])
    return WordTest(words, thresholds[level, words], fusion, len(writer_pairs))


def _label_trials(trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The target mask and weights of trials given as (level, questioned writer, known writer)."""
    same = trials[:, 1] == trials[:, 2]
    return same, compute_writer_weights(same, trials[:, 1], trials[:, 2])


def _has_enough_writers(trials: np.ndarray) -> bool:
    same = trials[:, 1] == trials[:, 2]
    return len(np.unique(trials[same, 1])) >= _MIN_WRITERS and not same.all()
