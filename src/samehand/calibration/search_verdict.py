"""The evidential value of the highest ratio in a search.

If the writer is in the collection, with a uniform prior over its pages, the ratio of "in the
collection" to "not in it" is the mean of the pages' ratios. One page contributes its ratio divided
by the number searched. Bounded ratios cannot outweigh a large search, so the verdict also rests on
open-set identification: how far the best page leads the collection's own scores.
"""

import numpy as np

CANDIDATE, UNDECIDED, PROBABLY_NONE = "candidate", "undecided", "probably none"

MIN_CANDIDATE_LOG10_LR = 1.0
"""Where the writer is absent the mean ratio is 1, so at most one search in ten reaches this."""
PROBABLY_NONE_LOG10_LR = -0.5
"""From even odds, three to one that the writer is absent."""
MIN_LEAD_LOG10_LR = 1.0
"""A page with this ratio may be the writer's, however many were searched: a tenth or more of
calibration writers' target pages score under 100."""
FALSE_POSITIVE_IDENTIFICATION_RATE = 0.05
"""Of searches for an absent writer, the share in which the best page may lead by enough."""
_REFERENCE_QUANTILE = 0.9
_MIN_REFERENCE_PAGES = 30
_LEAD_PER_DECADE, _LEAD_OFFSET = 0.85, -0.3
"""A calibration non-target leads the reference quantile by 1.4 once in 100 trials, by 2.3 once in
1,000 and by 3.1 once in 10,000."""
_CAP_TOLERANCE = 0.01
"""In log10: a smaller excess of the unbounded ratio is rounding."""


def compute_search_penalty(searched_count: int) -> float:
    """The term to add to a log10 ratio that was selected among `searched_count` pages."""
    return 0.0 - float(np.log10(max(searched_count, 1)))


def is_any_lr_capped(log10_lrs: np.ndarray, unbounded: np.ndarray) -> bool:
    """A ratio at its upper bound may be far larger, so it never shows the writer absent."""
    return bool((unbounded > np.maximum(log10_lrs, 0) + _CAP_TOLERANCE).any())


def is_identified(log10_lrs: np.ndarray, unbounded: np.ndarray, weights: np.ndarray) -> bool:
    """Whether the best page leads by more than the best of as many non-targets would."""
    if (page_count := weights.sum()) < _MIN_REFERENCE_PAGES:
        return False
    reference = np.quantile(unbounded, _REFERENCE_QUANTILE, weights=weights, method="inverted_cdf")
    decades = np.log10(page_count / FALSE_POSITIVE_IDENTIFICATION_RATE)
    leads = unbounded[log10_lrs >= MIN_LEAD_LOG10_LR] - reference
    return bool((leads >= _LEAD_PER_DECADE * decades + _LEAD_OFFSET).any())


def compute_search_verdict(
    log10_lrs: np.ndarray, unbounded: np.ndarray, weights: np.ndarray
) -> tuple[float, str]:
    """The collection's log10 ratio and its verdict, from pages with sampling `weights`."""
    collection_log10_lr = float(np.log10(np.average(10.0**log10_lrs, weights=weights)))
    if collection_log10_lr >= MIN_CANDIDATE_LOG10_LR or is_identified(
        log10_lrs, unbounded, weights
    ):
        return collection_log10_lr, CANDIDATE
    has_lead = log10_lrs.max() >= MIN_LEAD_LOG10_LR or is_any_lr_capped(log10_lrs, unbounded)
    return (
        collection_log10_lr,
        UNDECIDED if has_lead or collection_log10_lr > PROBABLY_NONE_LOG10_LR else PROBABLY_NONE,
    )
