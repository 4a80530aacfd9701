"""Cross-validation by writer: no trial is scored with statistics fitted to its writers.

Writers are assigned to five folds. For each pair of folds, the trials among their writers are
scored with statistics fitted to the other three, so every trial has the same training size.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from samehand.evaluation.trials import BlockScorer, TrialBlock, Trials, generate_calibration_blocks
from samehand.features.vectors import LabelledFeatures
from samehand.methods.protocol import Method
from samehand.metrics.folds import FOLD_COUNT, assign_writer_folds
from samehand.runtime.progress import track_progress


def compute_held_out_masks(writers: np.ndarray) -> list[np.ndarray]:
    """One row mask for each pair of folds."""
    folds = assign_writer_folds(writers)
    return [np.isin(folds, fold_pair) for fold_pair in combinations(range(FOLD_COUNT), 2)]


def restrict_blocks(blocks: Sequence[TrialBlock], rows: np.ndarray) -> list[TrialBlock]:
    """The non-empty `blocks`, restricted to the samples in the mask `rows`."""
    restricted = (
        TrialBlock(
            [sample for sample in block.questioned if rows[sample[0]]],
            [sample for sample in block.known if rows[sample[0]]],
            block.once,
        )
        for block in blocks
    )
    return [block for block in restricted if block.questioned and block.known]


def score_calibration_trials(
    method: Method, members: LabelledFeatures, sets: np.ndarray | None = None, seed: int = 0
) -> Trials:
    """The cross-validated trials on which a population of `members` is calibrated.

    `sets` names each row's set. Trials stay within a set: across sets the scanner or the script
    would separate the writers, and one person may have two labels.
    """
    blocks = []
    sets = np.zeros(len(members.writers)) if sets is None else sets
    for name in np.unique(sets):
        rows = np.flatnonzero(sets == name)
        blocks += [
            TrialBlock(
                [rows[index] for index in block.questioned],
                [rows[index] for index in block.known],
                block.once,
            )
            for block in generate_calibration_blocks(method, members.take(rows), seed)
        ]
    jobs = [
        (rows, fold_blocks)
        for rows in compute_held_out_masks(members.writers)
        if (fold_blocks := restrict_blocks(blocks, rows))
    ]
    scorer = BlockScorer(
        method, members, [block for _, fold_blocks in jobs for block in fold_blocks]
    )
    return Trials.concatenate(
        [
            scorer.score(fold_blocks, method.fit_statistics(members.take(~rows)))
            for rows, fold_blocks in track_progress(jobs, "Cross-validating", len(jobs))
        ]
    )
