"""Resolve an uncertain orientation by the page's cohort similarity in each orientation."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.imaging.ink import Ink
from samehand.imaging.orientation import undo_orientation
from samehand.methods.free_text.scoring import (
    embed_in_cohort,
    extract_page_features,
    load_reference_population,
)
from samehand.preprocessing.orientation import ORIENTATION_CODES, get_orientation_code
from samehand.scoring.cohort import CohortStat

logger = logging.getLogger(__name__)

HORIZONTAL_ORIENTATIONS = (0, 2, 4, 6)
"""Those that keep text lines horizontal. Each is its own inverse."""
MIRRORED_ORIENTATIONS = (4, 6)
TURN_WEIGHT = 0.25
"""The similarity is the domain cosine, less the turn probe times this."""
MIN_SIMILARITY = 0.3
"""Upright pages of a known script score about 0.37, those of a held-out script about 0.22."""
SUFFICIENT_SIMILARITY = 0.5
"""From this on no other orientation is tried. Flipped calibration pages reach 0.48."""
MIN_MARGIN = 0.15
"""A turned calibration page trails its original by about 0.3; the probe's noise is about 0.04."""


def _compute_similarity(inks: Sequence[Ink]) -> np.ndarray:
    statistics = load_reference_population().statistics
    terms = embed_in_cohort(extract_page_features(inks), statistics).terms
    return terms[:, CohortStat.DOMAIN_COSINE] - TURN_WEIGHT * terms[:, CohortStat.TURN]


def resolve_orientation(ink: Ink) -> Ink:
    """`ink` upright. A mirror correction is reverted for an out-of-domain script: it is rare."""
    if ink.uncertain_orientation is None:
        return ink
    if _compute_similarity([ink])[0] >= SUFFICIENT_SIMILARITY:
        return ink
    candidates = [
        ink,
        *(_reorient_ink(ink, orientation) for orientation in HORIZONTAL_ORIENTATIONS[1:]),
    ]
    similarity = _compute_similarity(candidates)
    logger.debug("%s: cohort similarity %s in %s", ink.title, similarity, HORIZONTAL_ORIENTATIONS)
    best = int(similarity.argmax())
    if similarity[best] >= MIN_SIMILARITY and similarity[best] - similarity[0] >= MIN_MARGIN:
        return _replace_orientation_note(
            candidates[best], get_orientation_code(candidates[best].to_page)
        )
    if ink.uncertain_orientation in MIRRORED_ORIENTATIONS:
        original = HORIZONTAL_ORIENTATIONS.index(ink.uncertain_orientation)
        if similarity[0] < MIN_SIMILARITY and similarity[0] - similarity[original] < MIN_MARGIN:
            return _replace_orientation_note(candidates[original], "page.orientation_uncertain")
    return ink


def _reorient_ink(ink: Ink, orientation: int) -> Ink:
    mask, to_original = undo_orientation(ink.mask, orientation)
    return replace(ink, mask=mask, to_page=ink.to_page @ to_original)


def _replace_orientation_note(ink: Ink, code: str | None) -> Ink:
    notes = [note for note in ink.notes if note.code not in ORIENTATION_CODES]
    notes += [Diagnostic(code, title=ink.title)] if code else []
    return replace(ink, notes=tuple(notes), uncertain_orientation=None)
