"""How far two samples differ in script or style, which alone makes one writer look like two.

Each pair of scripts takes a share of a trial, from 0 to 1: minus the product of the two sides'
differences in their probabilities. Equal mixtures of scripts therefore have no mismatch. A pair in
`CALIBRATED_MISMATCHES` has a score correction and bounds that were fitted to real trials.
"""

import numpy as np

from samehand.features.writer_model import SCRIPTS
from samehand.scoring.cohort import CohortEmbeddings, CohortStat, broadcast_stat

CALIBRATED_MISMATCHES = (
    (("Latin",), ("Greek",)),
    (("Latin",), ("Chinese",)),
    (("Latin", "Greek"), ("capitals",)),
)


def _subtract_probabilities(
    questioned: CohortEmbeddings, known: CohortEmbeddings, script: str
) -> np.ndarray:
    column = CohortStat.SCRIPT_PROBABILITIES + SCRIPTS.index(script)
    return np.subtract(*broadcast_stat(questioned, known, column))


def compute_calibrated_shares(
    questioned: CohortEmbeddings, known: CohortEmbeddings
) -> list[np.ndarray]:
    """A (questioned, known) share for each of `CALIBRATED_MISMATCHES`."""
    scripts = {script for pair in CALIBRATED_MISMATCHES for side in pair for script in side}
    differences = {name: _subtract_probabilities(questioned, known, name) for name in scripts}
    return [
        np.maximum(-np.multiply(*(sum(differences[name] for name in side) for side in pair)), 0)
        for pair in CALIBRATED_MISMATCHES
    ]


def compute_total_share(questioned: CohortEmbeddings, known: CohortEmbeddings) -> np.ndarray:
    """(questioned, known), the share of all pairs of scripts, whether calibrated or not."""
    squares = [_subtract_probabilities(questioned, known, name) ** 2 for name in SCRIPTS]
    return np.sum(squares, axis=0) / 2


def name_script_pair(first: str, second: str) -> str:
    """ "Latin" for one script on both sides, or "Greek and Latin" in either order."""
    return " and ".join(sorted({first, second}))
