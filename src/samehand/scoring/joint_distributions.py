"""The joint distribution of correlated binary decisions (Zois and Anastassopoulos, equation 5).

A distribution over n words is a table of 2**n probabilities. Bit i of a pattern's index is word i's
vote. Correlation coefficients lie in a table of the same shape, where the bits of the index
name the words that a coefficient joins.
"""

from collections.abc import Iterable

import numpy as np

MAX_WORDS = 16
"""A table doubles with each word; at this many, one takes a fraction of a second."""

_ROUNDING_TOLERANCE = 1e-12
_MAX_NEWTON_STEPS = 200
_NEWTON_TOLERANCE = 1e-20


def encode_vote_patterns(votes: np.ndarray) -> np.ndarray:
    """(..., words) bool votes as (...) indices of a table."""
    return votes.astype(np.int64) @ (1 << np.arange(votes.shape[-1]))


def enumerate_vote_patterns(word_count: int) -> np.ndarray:
    """(2**words, words) bool, the votes of every pattern."""
    return (np.arange(1 << word_count)[:, None] >> np.arange(word_count)) & 1 == 1


def count_set_bits(word_count: int) -> np.ndarray:
    """(2**words,) how many bits each index has set: a pattern's votes, a coefficient's order."""
    return np.bitwise_count(np.arange(1 << word_count)).astype(int)


def get_word_count(table: np.ndarray) -> int:
    return len(table).bit_length() - 1


def compute_marginal_rates(distribution: np.ndarray) -> np.ndarray:
    """(words,) the probability that each word votes yes: its local operating point."""
    return distribution @ enumerate_vote_patterns(get_word_count(distribution))


def compute_correlation_coefficients(distribution: np.ndarray) -> np.ndarray:
    """Every correlation coefficient: the mean of a product of normalised decisions z."""
    return _apply_kronecker_product(
        distribution, (basis.T for basis in _build_bases(compute_marginal_rates(distribution)))
    )


def compute_correlation_index(coefficients: np.ndarray, order: int = 2) -> float:
    """The mean coefficient of one order; 0 where there are too few words to have any."""
    selected = coefficients[count_set_bits(get_word_count(coefficients)) == order]
    return float(selected.mean()) if len(selected) else 0.0


def make_equal_coefficients(word_count: int, correlation: float) -> np.ndarray:
    """The coefficients that a correlation index stands for: one value for every pair."""
    orders = count_set_bits(word_count)
    return (orders == 0) + correlation * (orders == 2)


def compute_bahadur_expansion(
    rates: np.ndarray, coefficients: np.ndarray, order: int
) -> np.ndarray:
    """The Bahadur-Lazarsfeld series cut after `order`. It sums to 1, but may go negative."""
    truncated = np.where(count_set_bits(len(rates)) <= order, coefficients, 0.0)
    independent = np.where(enumerate_vote_patterns(len(rates)), rates, 1 - rates).prod(axis=1)
    series = independent * _apply_kronecker_product(truncated, _build_bases(rates))
    return np.where(np.abs(series) < _ROUNDING_TOLERANCE * independent, 0.0, series)


def fit_maximum_entropy(rates: np.ndarray, coefficients: np.ndarray, order: int) -> np.ndarray:
    """The maximum-entropy distribution with these `rates` and correlation indices up to `order`.

    It is positive everywhere, so it can replace a series that has negative terms.

    Raises:
        ValueError: no distribution has these rates and indices.
    """
    word_count = len(rates)
    orders, bases = count_set_bits(word_count), _build_bases(rates)
    columns = [*((enumerate_vote_patterns(word_count) - rates) / np.sqrt(rates * (1 - rates))).T]
    for moment_order in range(2, min(order, word_count) + 1):
        selected = orders == moment_order
        mean_product = _apply_kronecker_product(selected / selected.sum(), bases)
        columns.append(mean_product - compute_correlation_index(coefficients, moment_order))
    moments = np.stack(columns, axis=1)
    moments /= np.abs(moments).max(axis=0)

    def compute_exponential_tilt(multipliers: np.ndarray) -> tuple[np.ndarray, float]:
        exponent = moments @ multipliers
        mass = np.exp(exponent - exponent.max())
        return mass / mass.sum(), float(np.log(mass.sum()) + exponent.max())

    # Newton's method on the convex dual, whose gradient is the error in the moments.
    multipliers = np.zeros(len(columns))
    distribution, dual = compute_exponential_tilt(multipliers)
    for _ in range(_MAX_NEWTON_STEPS):
        error = distribution @ moments
        hessian = (moments.T * distribution) @ moments - np.outer(error, error)
        step = np.linalg.lstsq(hessian, error, rcond=None)[0]
        if dual < 0:  # The dual bounds the entropy from above, and no entropy is negative.
            break
        if error @ step < _NEWTON_TOLERANCE:
            return distribution
        while (candidate := compute_exponential_tilt(multipliers - step))[
            1
        ] > dual + _ROUNDING_TOLERANCE:
            step /= 2
        multipliers -= step
        distribution, dual = candidate
    raise ValueError("no distribution has these rates and correlations")


def estimate_joint_distribution(
    votes: np.ndarray, weights: np.ndarray, smoothing: float
) -> np.ndarray:
    """The weighted frequency of each pattern among (trials, words) `votes`.

    The mass `smoothing` is spread evenly over the counts of agreeing words, so that no
    unobserved pattern has probability 0.
    """
    word_count = votes.shape[1]
    frequencies = np.bincount(encode_vote_patterns(votes), weights / weights.sum(), 1 << word_count)
    counts = count_set_bits(word_count)
    return (1 - smoothing) * frequencies + smoothing / (word_count + 1) / np.bincount(counts)[
        counts
    ]


def _build_bases(rates: np.ndarray) -> list[np.ndarray]:
    """For each word, 1 and z (columns) at a vote of no and of yes (rows)."""
    return [
        np.array([[1, -np.sqrt(rate / (1 - rate))], [1, np.sqrt((1 - rate) / rate)]])
        for rate in rates
    ]


def _apply_kronecker_product(table: np.ndarray, matrices: Iterable[np.ndarray]) -> np.ndarray:
    """Multiply by the Kronecker product of one 2 × 2 matrix a word, in n 2**n steps."""
    for matrix in matrices:
        # Each pass takes the lowest bit and puts it on top, so n passes restore the order.
        table = (matrix @ table.reshape(-1, 2).T).ravel()
    return table
