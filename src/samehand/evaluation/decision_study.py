"""Error rates of the Neyman-Pearson rule of `decision-fusion` on a labelled dataset."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from samehand.calibration.threshold import check_false_accept_rate
from samehand.errors import Refusal
from samehand.methods.decision_fusion.batches import compute_vote_batches
from samehand.methods.units.draws import Draw
from samehand.metrics.error_measures import compute_weighted_fraction
from samehand.metrics.summary import BOOTSTRAP_RESAMPLES
from samehand.metrics.trials import compute_writer_weights, resample_writers
from samehand.scoring.joint_distributions import encode_vote_patterns
from samehand.scoring.neyman_pearson import draw_decisions
from samehand.scoring.scores import Statistics

CURVE_RATES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)


@dataclass(frozen=True)
class WriterRow:
    """One known writer, as in the paper's Table 1. A rate is None where it had no trials."""

    writer: str
    least_word_false_accept: float | None
    best_word_detection: float | None
    false_accept: float | None
    detection: float | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "writer": self.writer,
            "least_word_false_accept": self.least_word_false_accept,
            "best_word_detection": self.best_word_detection,
            "false_accept": self.false_accept,
            "detection": self.detection,
        }


@dataclass(frozen=True)
class DecisionStudy:
    """Rates are fractions, writers have equal weight, and ties are randomized with a seed.

    Attributes:
        asked: the requested false-accept rate.
        met: whether the interval of `false_accept` starts at or below it.
        intervals: 95%, from resampling writers, of `false_accept` and `detection`.
        ties: the fractions of `same`-writer and `different`-writer pairs that `verify` would call
            inconclusive.
        word_error: the mean, over the words, of half of a word's two error rates.
        detects_as_well: whether `detection` reaches the best single word's.
        correlation_index: the mean correlation between two words' votes, under each hypothesis;
            None where no two words were fused.
        words: each word's local operating point.
        curve: the rule's measured operating points at `CURVE_RATES`.
    """

    asked: float
    false_accept: float
    detection: float
    met: bool
    intervals: dict[str, tuple[float, float]]
    ties: dict[str, float]
    word_error: float
    best_word_detection: float
    detects_as_well: bool
    correlation_index: dict[str, float | None]
    words: list[dict[str, Any]]
    writers: list[WriterRow]
    curve: list[dict[str, float]]

    def to_dict(self) -> dict[str, Any]:
        return {
            "asked": self.asked,
            "false_accept": self.false_accept,
            "detection": self.detection,
            "met": self.met,
            "intervals": dict(self.intervals),
            "ties": dict(self.ties),
            "word_error": self.word_error,
            "best_word_detection": self.best_word_detection,
            "detects_as_well": self.detects_as_well,
            "correlation_index": dict(self.correlation_index),
            "words": [dict(row) for row in self.words],
            "writers": [row.to_dict() for row in self.writers],
            "curve": [dict(row) for row in self.curve],
        }


@dataclass(frozen=True, eq=False)
class _TrialDecisions:
    """One row per trial: (trials, words) votes, NaN if not fused, and (trials, rates) θ(U)."""

    words: list[str]
    votes: np.ndarray
    acceptance: np.ndarray
    questioned_writers: np.ndarray
    known_writers: np.ndarray


def study_decisions(
    draws: Iterable[tuple[Draw, Statistics]], false_accept: float, seed: int = 0
) -> DecisionStudy:
    """Decide the trials of each draw with its statistics, which must exclude its writers."""
    check_false_accept_rate(false_accept, allow_one=True)
    decisions = _decide_trials(list(draws), (false_accept, *CURVE_RATES))
    writers = decisions.questioned_writers, decisions.known_writers
    is_target = writers[0] == writers[1]
    weights = compute_writer_weights(is_target, *writers)
    acceptance_probabilities = decisions.acceptance[:, 0]
    accepted = draw_decisions(acceptance_probabilities, np.random.default_rng(seed))

    def compute_rates(weights: np.ndarray) -> tuple[float, float]:
        return compute_weighted_fraction(accepted, ~is_target, weights), compute_weighted_fraction(
            accepted, is_target, weights
        )

    resampled = [
        compute_rates(resampled_weights)
        for resampled_weights in resample_writers(is_target, *writers, weights, BOOTSTRAP_RESAMPLES)
    ]
    low, high = np.percentile(resampled, [2.5, 97.5], axis=0).tolist()
    measured_false_accept, detection = compute_rates(weights)
    word_accepts, word_detections = (
        _compute_weighted_means(decisions.votes, weights * class_mask)
        for class_mask in (~is_target, is_target)
    )
    best_word_detection = float(np.nanmax(word_detections))
    class_masks = {"same": is_target, "different": ~is_target}
    return DecisionStudy(
        asked=false_accept,
        false_accept=measured_false_accept,
        detection=detection,
        met=low[0] <= false_accept,
        intervals={"false_accept": (low[0], high[0]), "detection": (low[1], high[1])},
        ties={
            name: compute_weighted_fraction(
                (acceptance_probabilities > 0) & (acceptance_probabilities < 1), class_mask, weights
            )
            for name, class_mask in class_masks.items()
        },
        word_error=float(np.nanmean(word_accepts + 1 - word_detections) / 2),
        best_word_detection=best_word_detection,
        detects_as_well=detection >= best_word_detection,
        correlation_index={
            name: _compute_correlation_index(decisions.votes[class_mask], weights[class_mask])
            for name, class_mask in class_masks.items()
        },
        words=[
            {
                "word": word,
                "false_accept": _convert_nan_to_none(word_false_accept),
                "detection": _convert_nan_to_none(word_detection),
            }
            for word, word_false_accept, word_detection in zip(
                decisions.words, word_accepts, word_detections, strict=True
            )
        ],
        writers=[
            _compute_writer_rates(
                writer, decisions.votes[rows], accepted[rows], is_target[rows], weights[rows]
            )
            for writer in np.unique(decisions.known_writers).tolist()
            for rows in [decisions.known_writers == writer]
        ],
        curve=[
            {
                "asked": rate,
                "false_accept": float(weights[~is_target] @ column[~is_target]),
                "detection": float(weights[is_target] @ column[is_target]),
            }
            for rate, column in zip(CURVE_RATES, decisions.acceptance.T[1:], strict=True)
        ],
    )


def _decide_trials(
    draws: list[tuple[Draw, Statistics]], rates: tuple[float, ...]
) -> _TrialDecisions:
    words = sorted({unit for draw, _ in draws for unit in draw.units})
    parts = []
    for draw, statistics in draws:
        for vote_batch in compute_vote_batches(draw.questioned, draw.known, statistics):
            curve = vote_batch.test.fusion.compute_curve(vote_batch.test.writer_pairs)
            patterns = encode_vote_patterns(vote_batch.votes)
            votes = np.full((len(patterns), len(words)), np.nan, np.float32)
            votes[:, np.searchsorted(words, vote_batch.words)] = vote_batch.votes
            acceptance_probabilities = np.column_stack(
                [curve.compute_rule(rate).acceptance[patterns] for rate in rates]
            )
            rows, columns = vote_batch.pairs
            parts.append(
                (
                    votes,
                    acceptance_probabilities,
                    draw.questioned_writers[rows],
                    draw.known_writers[columns],
                )
            )
    if not parts:
        raise Refusal("sample.no_shared_unit")
    return _TrialDecisions(words, *map(np.concatenate, zip(*parts, strict=True)))


def _compute_writer_rates(
    writer: str, votes: np.ndarray, accepted: np.ndarray, is_target: np.ndarray, weights: np.ndarray
) -> WriterRow:
    nontarget_rates, target_rates = (
        _compute_weighted_means(np.column_stack([votes, accepted]), weights * class_mask)
        for class_mask in (~is_target, is_target)
    )
    return WriterRow(
        writer,
        _convert_nan_to_none(np.fmin.reduce(nontarget_rates[:-1])),
        _convert_nan_to_none(np.fmax.reduce(target_rates[:-1])),
        _convert_nan_to_none(nontarget_rates[-1]),
        _convert_nan_to_none(target_rates[-1]),
    )


def _compute_weighted_means(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted column means that ignore NaN; NaN for a column without values."""
    with np.errstate(invalid="ignore"):
        return weights @ np.nan_to_num(columns) / (weights @ ~np.isnan(columns))


def _compute_correlation_index(votes: np.ndarray, weights: np.ndarray) -> float | None:
    """The mean vote correlation over word pairs, each from the trials that contain both."""
    rates = _compute_weighted_means(votes, weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        normalised = (votes - rates) / np.sqrt(rates * (1 - rates))
        present = np.isfinite(normalised)
        normalised = np.where(present, normalised, 0)
        coefficients = (normalised.T * weights) @ normalised / ((present.T * weights) @ present)
    pairs = coefficients[np.triu_indices(len(rates), 1)]
    return float(np.nanmean(pairs)) if np.isfinite(pairs).any() else None


def _convert_nan_to_none(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
