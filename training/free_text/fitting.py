"""From networks to everything that is fitted on their output."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from training.free_text.documents import get_script_family
from training.free_text.projection import Projection, fit_projection
from training.free_text.selection import CALIBRATION_SETS, PROJECTION_SETS, select_documents
from training.free_text.summaries import Summaries, load_summaries
from training.free_text.synthetic import load_synthetic_pages
from training.free_text.trials import Trials, make_trials, measure_retentions

HELD_OUT_SETS = {
    "Chinese": {"cerug": 1.0},
    "Arabic": {"icfhr2012_arabic": 0.5, "khatt_lines": 0.5},
    "Latin": {"csafe": 0.2},
}
"""Each script is held out in turn; these sets, so weighted, show how an unknown script scores.

Latin counts little, because a projection without it lacks most of the data, and all sessions.
"""

BUNDLED_NETWORK_SEEN = (
    4, 20, 102, 148, 226, 261, 302, 340, 383, 414, 452,
    474, 495, 524, 541, 570, 605, 629, 664, 679, 698,
)  # fmt: skip
"""`csafe` calibration writers who were train writers when the bundled network began training."""


@dataclass(frozen=True, eq=False)
class Partition:
    """One network's summaries: those that the projection is fitted to, and those it scores."""

    network: Path
    fitted: Summaries
    scored: Summaries


def load_partition(network: Path, is_bundled: bool) -> Partition:
    """Train writers are fitted and calibration writers scored, but for `BUNDLED_NETWORK_SEEN`."""
    train, calibration = (
        [load_summaries(group, network) for name in sets for group in select_documents(name, split)]
        for split, sets in (("train", PROJECTION_SETS), ("calibration", CALIBRATION_SETS))
    )
    train.append(load_summaries(load_synthetic_pages(), network))
    rows = Summaries.concatenate(train + calibration)
    is_scored = np.arange(len(rows.names)) >= sum(len(part.names) for part in train)
    if is_bundled:
        is_scored &= ~np.isin(rows.writers, [f"csafe/w{n:04}" for n in BUNDLED_NETWORK_SEEN])
    return Partition(network, rows.take(~is_scored), rows.take(is_scored))


def _is_in_family(rows: Summaries, family: str) -> np.ndarray:
    return np.array([get_script_family(script) == family for script in rows.scripts])


def make_held_out_trials(
    partition: Partition, family: str, retentions: np.ndarray
) -> Iterator[Trials]:
    """Trials in the script `family`, under a projection and a cohort that lack it."""
    fitted, scored = partition.fitted, partition.scored
    projection = fit_projection(fitted.take(~_is_in_family(fitted, family)), str(partition.network))
    for dataset, weight in HELD_OUT_SETS[family].items():
        rows = scored.take((scored.datasets == dataset) & (scored.scripts == family))
        yield make_trials(rows, projection, retentions, weight, is_held_out=True)


def _cross_fit_retentions(partition: Partition) -> np.ndarray:
    """On scored writers and half of the fitted ones: few scored writers have all sessions."""
    fitted, scored = partition.fitted, partition.scored
    is_held_out = np.isin(fitted.writers, np.unique(fitted.writers[fitted.sessions != ""])[::2])
    projection = fit_projection(fitted.take(~is_held_out), str(partition.network))
    parts = (fitted.take(is_held_out), scored.take(scored.sessions != ""))
    return np.concatenate([measure_retentions(rows, projection) for rows in parts])


def fit_and_make_trials(
    partition: Partition, held_out: Mapping[str, Partition]
) -> tuple[Projection, dict[str, Trials]]:
    """The projection that ships, and the trials of each set and of each held-out script."""
    projection, scored = fit_projection(partition.fitted, str(partition.network)), partition.scored
    retentions = _cross_fit_retentions(partition)
    trials = {
        dataset: make_trials(scored.take(scored.datasets == dataset), projection, retentions)
        for dataset in CALIBRATION_SETS
    }
    for family, other in held_out.items():
        parts = list(make_held_out_trials(other, family, retentions))
        trials[f"{family} held out"] = Trials.concatenate(parts)
    return projection, trials
