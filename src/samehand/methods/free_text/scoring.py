"""From pages of ink to embeddings, and from those to scores with quality measures."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.features.feature_map import FeatureMap, compute_feature_map
from samehand.features.vectors import Features
from samehand.features.writer_model import NUISANCE_FRACTION, SCRIPTS, read_bundled_arrays
from samehand.imaging.ink import Ink
from samehand.population.cache import load_bundled_population
from samehand.population.model import Population
from samehand.scoring import quality
from samehand.scoring.cohort import (
    CohortEmbeddings,
    CohortStat,
    broadcast_stat,
    compute_cohort_stats,
)
from samehand.scoring.mismatch import name_script_pair
from samehand.scoring.score_model import (
    compute_degradation_certainty,
    compute_quality_bounds,
    load_score_model,
)
from samehand.scoring.scores import Scores, Statistics

METHOD_NAME = "free-text"
DEGRADED = "degraded"
"""In place of a script, for a pair with nuisance or distortion on a side."""
MAX_FORGEABLE_LETTERS = 32
"""Nearly all signatures measure less. A forger can practise that much."""
MODERATE_LOG10_LR_LIMIT = 1.95
"""Just inside the verbal scale's band of moderate support."""
_LETTERS_PER_DECADE = 4
"""Letters beyond `MAX_FORGEABLE_LETTERS` that raise the ceiling by a factor of 10."""
_QUALITY_CODES = {
    CohortStat.NON_WRITING: "sample.not_writing",
    CohortStat.DAMAGE: "sample.damaged",
    CohortStat.FLATNESS: "sample.flattened",
}


@cache
def _load_bundled_cohort() -> np.ndarray:
    return read_bundled_arrays("cohort")[0].astype(np.float32)


get_skeleton_feature_map = lru_cache(maxsize=4)(compute_feature_map)


def get_feature_map(ink: Ink) -> FeatureMap:
    """The last few are cached by mask, so that a page passes through the network once."""
    return get_skeleton_feature_map(ink.skeleton)


def get_nuisance_fraction(ink: Ink) -> float:
    return max(ink.excluded_fraction, ink.nuisance_fraction)


def extract_page_features(inks: Sequence[Ink]) -> Features:
    features = Features.concatenate([get_feature_map(ink).pool([slice(None)]) for ink in inks])
    features.vectors[:, NUISANCE_FRACTION] = [get_nuisance_fraction(ink) for ink in inks]
    return features


def load_reference_population() -> Population:
    """The bundled population. Preprocessing uses no other, so a page's ink is the same anywhere."""
    population = load_bundled_population(METHOD_NAME)
    assert population is not None
    return population


def embed_in_cohort(features: Features, statistics: Statistics) -> CohortEmbeddings:
    """Each row as a separate sample, with its statistics against the cohort."""
    return compute_cohort_stats(features, _load_bundled_cohort(), statistics["members"])


def find_quality_refusals(samples: CohortEmbeddings) -> dict[int, Diagnostic]:
    """By row, the reason for each sample whose quality is outside the calibration."""
    severities, stats = quality.compute_severities(samples), list(quality.MEASURE_RANGES)
    return {
        row: Diagnostic(_QUALITY_CODES[stats[severities[row].argmax()]])
        for row in np.flatnonzero(severities.max(axis=1) >= 1).tolist()
    }


def classify_pair(questioned: CohortEmbeddings, known: CohortEmbeddings) -> str:
    """The most probable scripts of the first row of each side, or `DEGRADED`."""
    sides = questioned, known
    if max(compute_degradation_certainty(side)[0] for side in sides) >= 1:
        return DEGRADED
    first, second = (side.terms[0, CohortStat.SCRIPT_PROBABILITIES :].argmax() for side in sides)
    return name_script_pair(SCRIPTS[first], SCRIPTS[second])


def compute_scores(questioned: CohortEmbeddings, known: CohortEmbeddings) -> np.ndarray:
    """(questioned, known) scores alone, for ranking very many."""
    return load_score_model().compute_scores(questioned, known)


def _compute_min_letter_counts(questioned: CohortEmbeddings, known: CohortEmbeddings) -> np.ndarray:
    return np.minimum(*broadcast_stat(questioned, known, CohortStat.LETTER_COUNT))


def score_embeddings(questioned: CohortEmbeddings, known: CohortEmbeddings) -> Scores:
    """Scores with the limits that scripts and quality set. The warnings are the first pair's."""
    script_bounds = load_score_model().compute_script_bounds(questioned, known)
    quality_bounds = compute_quality_bounds(questioned, known)
    lower, upper = np.minimum(script_bounds, quality_bounds)
    refusals = find_quality_refusals(questioned), find_quality_refusals(known)
    unrelated = Diagnostic("sample.unrelated_scripts")
    reasons = {
        (row, column): refusals[0].get(row) or refusals[1].get(column) or unrelated
        for row, column in np.argwhere(upper <= 0).tolist()
    }
    floor_warning, ceiling_warning = (
        Diagnostic("sample.quality_limit" if is_quality.any() else code)
        for is_quality, code in zip(
            (quality_bounds < script_bounds)[:, :1, :1],
            ("sample.style_mismatch_floor", "sample.style_mismatch_ceiling"),
            strict=True,
        )
    )
    return Scores(
        np.where(upper > 0, compute_scores(questioned, known), np.nan),
        quality.compute_quality_measures(questioned, known),
        reasons,
        floor=-lower,
        ceiling=upper,
        floor_warning=floor_warning,
        ceiling_warning=ceiling_warning,
    )


def score_evidence(
    questioned: CohortEmbeddings, known: CohortEmbeddings, image_letters: np.ndarray | None = None
) -> Scores:
    """`score_embeddings`, also within the bounds for the amount of writing: what may be reported.

    Args:
        image_letters: (questioned, known), the letter count of the longest image on the side where
            that is less. By default, each sample is one image.
    """
    scores, letters = (
        score_embeddings(questioned, known),
        _compute_min_letter_counts(questioned, known),
    )
    assert scores.floor is not None
    assert scores.ceiling is not None
    lower, upper = load_score_model().compute_amount_bounds(letters)
    spare_letters = (letters if image_letters is None else image_letters) - MAX_FORGEABLE_LETTERS
    forgeable = MODERATE_LOG10_LR_LIMIT + np.maximum(spare_letters, 0) / _LETTERS_PER_DECADE
    ceiling = np.minimum(scores.ceiling, np.minimum(upper, forgeable))
    ceiling_warning = scores.ceiling_warning if (ceiling == scores.ceiling)[:1, :1].any() else None
    if (ceiling == forgeable)[:1, :1].any():
        ceiling_warning = Diagnostic("sample.forgeable_ceiling")
    return replace(
        scores,
        floor=np.maximum(scores.floor, -lower),
        ceiling=ceiling,
        floor_warning=scores.floor_warning if (scores.floor > -lower)[:1, :1].any() else None,
        ceiling_warning=ceiling_warning,
    )
