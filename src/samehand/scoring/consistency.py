"""Whether samples that are to be pooled could be from one writer."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.scoring.linkage import cluster_average_linkage

INCONSISTENT_LOG10_LR = -2.5
DOUBTFUL_LOG10_LR = -0.5
"""Mean unbounded ratios across groups. In calibration, under 0.5% of same-writer pairs of units
reach the first."""
INCONSISTENT_PAGES_LOG10_LR = -1.5
"""No same-writer pair of calibration pages reaches it, and 72% to 85% of other pairs do."""


def describe_outliers(
    log10_lrs: np.ndarray,
    names: Sequence[str],
    threshold: float,
    letter_counts: np.ndarray | None = None,
) -> Diagnostic | None:
    """The `names` outside the largest cluster (by `letter_counts` if given), or None."""
    clusters = cluster_average_linkage(log10_lrs, threshold)
    in_majority = clusters == np.bincount(clusters, letter_counts).argmax()
    outlier_names, majority_names = (
        list(compress(names, mask)) for mask in (~in_majority, in_majority)
    )
    return (
        Diagnostic("sample.outliers", outlier_names=outlier_names, majority_names=majority_names)
        if outlier_names
        else None
    )
