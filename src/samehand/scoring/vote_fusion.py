"""From the votes of labelled trials to the fused test (Zois and Anastassopoulos, section 4)."""

from dataclasses import dataclass, replace

import numpy as np

from samehand.scoring.joint_distributions import (
    compute_bahadur_expansion,
    compute_correlation_coefficients,
    compute_correlation_index,
    compute_marginal_rates,
    estimate_joint_distribution,
    fit_maximum_entropy,
    get_word_count,
)
from samehand.scoring.neyman_pearson import OperatingCurve, compute_operating_curve

SERIES = "Bahadur-Lazarsfeld"
MAXIMUM_ENTROPY = "maximum entropy"


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """The votes under one hypothesis, as tables in the layout of `joint_distributions`.

    Attributes:
        observed: the empirical distribution.
        rates: (words,) each word's probability of a yes, p_d or p_fa.
        coefficients: the correlation coefficients γ of every order.
    """

    observed: np.ndarray
    rates: np.ndarray
    coefficients: np.ndarray

    @property
    def correlation_index(self) -> float:
        return compute_correlation_index(self.coefficients)

    def get_correlation_matrix(self) -> np.ndarray:
        """(words, words), the second-order coefficients."""
        bits = 1 << np.arange(len(self.rates))
        return self.coefficients[bits[:, None] ^ bits]


@dataclass(frozen=True, eq=False)
class Fusion:
    """The fused test of one set of words.

    Attributes:
        law: `SERIES` or `MAXIMUM_ENTROPY`, whichever gave the two tables below.
        target_distribution, nontarget_distribution: P1(U) and P0(U).
    """

    target: Hypothesis
    nontarget: Hypothesis
    law: str
    target_distribution: np.ndarray
    nontarget_distribution: np.ndarray

    @property
    def log10_t(self) -> np.ndarray:
        """(patterns,) the logarithm of T(U) = P1(U) / P0(U)."""
        return np.log10(self.target_distribution) - np.log10(self.nontarget_distribution)

    def compute_curve(self, writer_pairs: int) -> OperatingCurve:
        """Each operating point at the worse of its predicted and its measured rates.

        A truncated series has too thin a tail, and would exceed the requested false-accept rate.
        One false accept is added to those among `writer_pairs`, so that no rate is promised that
        the population is too small to show.
        """
        predicted = compute_operating_curve(
            self.log10_t, self.target_distribution, self.nontarget_distribution
        )
        measured = compute_operating_curve(
            self.log10_t, self.target.observed, self.nontarget.observed
        )
        smoothed = (measured.false_accepts * writer_pairs + 1) / (writer_pairs + 1)
        return replace(
            predicted,
            false_accepts=np.maximum(predicted.false_accepts, smoothed),
            detections=np.minimum(predicted.detections, measured.detections),
        )


def estimate_hypothesis(votes: np.ndarray, weights: np.ndarray) -> Hypothesis:
    """Operating points and coefficients of (trials, words) votes, smoothed by one trial."""
    observed = estimate_joint_distribution(votes, weights, smoothing=1 / (len(votes) + 1))
    return Hypothesis(
        observed, compute_marginal_rates(observed), compute_correlation_coefficients(observed)
    )


def fuse_hypotheses(genuine: Hypothesis, impostor: Hypothesis, order: int) -> Fusion:
    """Equation 5 truncated at `order`, or maximum-entropy distributions where that is invalid.

    It is invalid where a probability is not positive, or where changing one word's vote to yes
    would lower T.
    """
    hypotheses = genuine, impostor
    distributions = [
        compute_bahadur_expansion(hypothesis.rates, hypothesis.coefficients, order)
        for hypothesis in hypotheses
    ]
    if min(distribution.min() for distribution in distributions) > 0 and _is_monotonic(
        distributions[0] / distributions[1]
    ):
        return Fusion(genuine, impostor, SERIES, *distributions)
    distributions = [
        fit_maximum_entropy(hypothesis.rates, hypothesis.coefficients, order)
        for hypothesis in hypotheses
    ]
    return Fusion(genuine, impostor, MAXIMUM_ENTROPY, *distributions)


def _is_monotonic(table: np.ndarray) -> bool:
    halves = (table.reshape(-1, 2, 1 << word) for word in range(get_word_count(table)))
    return all((half[:, 1] >= half[:, 0]).all() for half in halves)
