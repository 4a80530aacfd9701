"""The error of fused votes against their correlation and the number of words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from samehand.calibration.threshold import check_false_accept_rate
from samehand.diagnostics.display import displayable
from samehand.errors import UsageError
from samehand.scoring.joint_distributions import (
    MAX_WORDS,
    compute_bahadur_expansion,
    count_set_bits,
    fit_maximum_entropy,
    get_word_count,
    make_equal_coefficients,
)
from samehand.scoring.neyman_pearson import (
    compute_operating_curve,
    draw_decisions,
)
from samehand.scoring.vote_fusion import MAXIMUM_ENTROPY, SERIES

MAX_TRIALS = 10_000_000
MAX_CORRELATION = 0.95
_MIN_WORD_RATE = 1e-6


@dataclass(frozen=True)
class SimulatedSentence:
    """The two error rates of one length and one correlation index, exact and simulated.

    Attributes:
        law: which distribution the votes follow.
        threshold, constant: accept where more than `threshold` words agree, and with probability
            `constant` where exactly so many do.
    """

    words: int
    correlation: float
    law: str
    threshold: int
    constant: float
    false_accept: float
    miss: float
    simulated_false_accept: float
    simulated_miss: float

    def to_dict(self) -> dict[str, Any]:
        return {
            "words": self.words,
            "correlation": self.correlation,
            "law": self.law,
            "threshold": self.threshold,
            "constant": self.constant,
            "false_accept": self.false_accept,
            "miss": self.miss,
            "simulated_false_accept": self.simulated_false_accept,
            "simulated_miss": self.simulated_miss,
        }


@displayable(
    lambda each: [
        f"{len(each.sentences)} sentences, {each.trials:,} trials each",
        *map(str, each.sentences),
    ]
)
@dataclass(frozen=True)
class Simulation:
    """The result of `simulate`. `false_accept` is the requested rate; None for a majority vote."""

    word_false_accept: float
    word_detection: float
    false_accept: float | None
    trials: int
    sentences: list[SimulatedSentence]

    def find_min_word_counts(self, miss: float) -> dict[float, int | None]:
        """For each correlation, the minimum word count within `miss` under both distributions."""
        max_misses: dict[float, dict[int, float]] = {}
        for sentence in self.sentences:
            miss_by_count = max_misses.setdefault(sentence.correlation, {})
            miss_by_count[sentence.words] = max(
                miss_by_count.get(sentence.words, 0.0), sentence.miss
            )
        return {
            correlation: min(
                (word_count for word_count in miss_by_count if miss_by_count[word_count] <= miss),
                default=None,
            )
            for correlation, miss_by_count in max_misses.items()
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "word_false_accept": self.word_false_accept,
            "word_detection": self.word_detection,
            "false_accept": self.false_accept,
            "trials": self.trials,
            "sentences": [sentence.to_dict() for sentence in self.sentences],
        }


def simulate(
    words: Sequence[int] | int = (1, 3, 5, 7, 9),
    correlation: Sequence[float] | float = (0.0, 0.1, 0.2, 0.3),
    *,
    word_false_accept: float = 0.1,
    word_detection: float = 0.9,
    false_accept: float | None = None,
    trials: int = 10_000,
    seed: int = 0,
) -> Simulation:
    """Fuse words that share one operating point and one correlation index.

    The rule is the Neyman-Pearson one for `false_accept`, or else a majority vote. Each setting is
    computed under the second-order Bahadur-Lazarsfeld series, where that is non-negative, and under
    the maximum-entropy distribution. Pairwise correlation does not determine a distribution, and
    the difference between the two shows how much that matters.
    """
    counts, indices = np.atleast_1d(words).tolist(), np.atleast_1d(correlation).tolist()
    if not all(isinstance(count, int) and 1 <= count <= MAX_WORDS for count in counts):
        raise UsageError("simulation.invalid_word_count", max_words=MAX_WORDS)
    if not all(0 <= index <= MAX_CORRELATION for index in indices):
        raise UsageError("simulation.invalid_correlation", max_correlation=MAX_CORRELATION)
    if not _MIN_WORD_RATE <= word_false_accept < word_detection <= 1 - _MIN_WORD_RATE:
        raise UsageError(
            "simulation.invalid_word_rates", min_rate=_MIN_WORD_RATE, max_rate=1 - _MIN_WORD_RATE
        )
    if not 1 <= trials <= MAX_TRIALS or seed < 0:
        raise UsageError("simulation.invalid_trials_or_seed", max_trials=MAX_TRIALS)
    if false_accept is not None:
        check_false_accept_rate(false_accept, allow_one=True)
    rng = np.random.default_rng(seed)
    sentences = [
        _simulate_sentence(float(index), name, target, nontarget, false_accept, trials, rng)
        for index in indices
        for count in counts
        for name, target, nontarget in _iterate_valid_distributions(
            count, index, word_detection, word_false_accept
        )
    ]
    return Simulation(word_false_accept, word_detection, false_accept, trials, sentences)


def _iterate_valid_distributions(
    word_count: int, correlation: float, detection: float, false_accept: float
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    coefficients = make_equal_coefficients(word_count, correlation)
    rates = np.full(word_count, detection), np.full(word_count, false_accept)
    target, nontarget = (
        compute_bahadur_expansion(word_rates, coefficients, 2) for word_rates in rates
    )
    if min(target.min(), nontarget.min()) >= 0:
        yield SERIES, target, nontarget
    if correlation and word_count > 2:  # Otherwise the two distributions are equal.
        target, nontarget = (
            fit_maximum_entropy(word_rates, coefficients, 2) for word_rates in rates
        )
        yield MAXIMUM_ENTROPY, target, nontarget


def _simulate_sentence(
    correlation: float,
    name: str,
    target: np.ndarray,
    nontarget: np.ndarray,
    false_accept: float | None,
    trials: int,
    rng: np.random.Generator,
) -> SimulatedSentence:
    word_count = get_word_count(target)
    # Equal words make T(U) a function of how many agree, so the rule is stated in that number.
    agreeing_counts = count_set_bits(word_count)
    if false_accept is None:
        threshold, constant = word_count // 2, 0.0 if word_count % 2 else 0.5
    else:
        curve = compute_operating_curve(agreeing_counts, target, nontarget)
        rule = curve.compute_rule(false_accept)
        threshold, constant = int(curve.thresholds[rule.step]), rule.constant
    acceptance = (agreeing_counts > threshold) + constant * (agreeing_counts == threshold)
    accepted = [
        draw_decisions(acceptance[rng.choice(len(distribution), trials, p=distribution)], rng)
        for distribution in (nontarget, target)
    ]
    return SimulatedSentence(
        word_count,
        correlation,
        name,
        threshold,
        constant,
        false_accept=float(acceptance @ nontarget),
        miss=float((1 - acceptance) @ target),
        simulated_false_accept=float(accepted[0].mean()),
        simulated_miss=float((~accepted[1]).mean()),
    )
