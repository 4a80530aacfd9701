"""The default method: any text, in any script."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal
from samehand.features.vectors import Features, LabelledFeatures
from samehand.imaging.ink import Ink
from samehand.io.source import Source
from samehand.methods.free_text.preprocessing import read_page_inks
from samehand.methods.free_text.scoring import (
    MAX_FORGEABLE_LETTERS,
    METHOD_NAME,
    classify_pair,
    embed_in_cohort,
    extract_page_features,
    find_quality_refusals,
    get_feature_map,
    score_evidence,
)
from samehand.methods.free_text.single_writer import check_page_consistency
from samehand.methods.model_version import compute_model_version
from samehand.methods.protocol import Capabilities, Explanation
from samehand.scoring.cohort import (
    CohortStat,
    broadcast_stat,
    normalize_embeddings,
    pool_samples,
)
from samehand.scoring.scores import Scores, Statistics

logger = logging.getLogger(__name__)

MIN_LETTERS = 10
"""The shortest pieces in the calibration; about three short words."""
MIN_UNSPACED_LETTERS = 16
"""For writing with fewer than `MIN_WORDS` in a row: 97% of signatures measure less."""
MIN_WORDS, MAX_SIGNATURE_WORDS = 3, 3
WORD_GAP = 0.65
"""In letter sizes. It finds three words in 96% of five-word lines, and in 2% of signatures."""
MAX_SIGNATURE_ASPECT, MAX_SIGNATURE_PITCH = 11, 1.3
"""Nine signatures in ten are below these, and nine short lines of text in ten above."""
MAX_PAGES_PER_WRITER = 3
_OUT_OF_DOMAIN_WARNING_SCORE = 0.9


def _build_too_short_diagnostic(letter_count: float, minimum: int = MIN_LETTERS) -> Diagnostic:
    return Diagnostic("sample.too_short", letter_count=int(letter_count), min_letter_count=minimum)


def _count_words(ink: Ink) -> int:
    """Of a single line; several lines overlap and give fewer."""
    gaps_px = np.diff(np.unique(ink.skeleton.points[:, 0]))
    return 1 + int((gaps_px > WORD_GAP * ink.skeleton.size_px).sum())


def _is_compact(ink: Ink, letter_count: float) -> bool:
    """Whether the ink has the low aspect ratio, letter pitch and word count of a signature."""
    x, y = ink.skeleton.points.T
    pitch = np.ptp(x) / ink.skeleton.size_px / letter_count
    is_heaped = x.std() < MAX_SIGNATURE_ASPECT * y.std() and pitch < MAX_SIGNATURE_PITCH
    return bool(is_heaped and _count_words(ink) <= MAX_SIGNATURE_WORDS)


class FreeText:
    """Pages are described by a network and by hinges, and scored against a cohort."""

    name = METHOD_NAME
    capabilities = Capabilities()

    @property
    def model_version(self) -> str:
        return compute_model_version(
            "free-text-2", "free-text.onnx", "free-text.npz", "free-text.population"
        )

    def preprocess_source(self, source: Source) -> Iterable[Ink]:
        return read_page_inks(source)

    def extract_features(self, inks: Sequence[Ink]) -> Features:
        return extract_page_features(inks)

    def fit_statistics(self, population: LabelledFeatures) -> Statistics:
        """A user's writers join the bundled cohort, each with their longest few pages."""
        order = np.argsort(-population.features.letter_counts, kind="stable")
        writers = population.writers[order]
        rows = [order[writers == writer][:MAX_PAGES_PER_WRITER] for writer in np.unique(writers)]
        return {"members": normalize_embeddings(population.features.vectors[np.concatenate(rows)])}

    def check_sample(
        self, inks: Sequence[Ink], features: Features, statistics: Statistics
    ) -> Sequence[Diagnostic]:
        if (letter_count := features.letter_counts.sum()) < MIN_UNSPACED_LETTERS:
            is_spaced = any(_count_words(ink) >= MIN_WORDS for ink in inks)
            minimum = MIN_LETTERS if is_spaced else MIN_UNSPACED_LETTERS
            if letter_count < minimum:
                raise Refusal(_build_too_short_diagnostic(letter_count, minimum))
        warnings = []
        if features.letter_counts.max() <= MAX_FORGEABLE_LETTERS:
            if len(inks) == 1 and _is_compact(inks[0], letter_count):
                raise Refusal("sample.signature_like")
            warnings.append(Diagnostic("sample.forgeable"))
        embedding = embed_in_cohort(pool_samples([features]), statistics)
        # Each page is checked too, because pooling would dilute one page of doodles.
        for samples in (
            embedding,
            embed_in_cohort(features.take(features.letter_counts >= MIN_LETTERS), statistics),
        ):
            for reason in find_quality_refusals(samples).values():
                raise Refusal(reason)
        out_of_domain_score = embedding.terms[0, CohortStat.OUT_OF_DOMAIN_SCORE]
        logger.debug(
            "Sample: letter_count=%.0f out_of_domain=%.2f", letter_count, out_of_domain_score
        )
        if out_of_domain_score >= _OUT_OF_DOMAIN_WARNING_SCORE:
            warnings.append(Diagnostic("sample.out_of_domain"))
        return warnings

    def check_pages(self, features: Features, titles: Sequence[str]) -> list[Diagnostic]:
        return check_page_consistency(features, titles)

    def score_pairs(
        self, questioned: Sequence[Features], known: Sequence[Features], statistics: Statistics
    ) -> Scores:
        embeddings = [
            embed_in_cohort(pool_samples(side), statistics) for side in (questioned, known)
        ]
        # Many signatures are no harder to forge than one, so the longest image sets the ceiling.
        longest = [[sample.letter_counts.max() for sample in side] for side in (questioned, known)]
        scores = score_evidence(embeddings[0], embeddings[1], np.minimum.outer(*longest))
        letter_counts = np.minimum(
            *broadcast_stat(embeddings[0], embeddings[1], CohortStat.LETTER_COUNT)
        )
        too_short = letter_counts < MIN_LETTERS
        diagnostics = {
            count: _build_too_short_diagnostic(count)
            for count in set(letter_counts[too_short].astype(int).tolist())
        }
        reasons = {
            (row, column): diagnostics[int(letter_counts[row, column])]
            for row, column in np.argwhere(too_short).tolist()
        }
        values = np.where(too_short, np.nan, scores.values)
        return replace(scores, values=values, reasons={**scores.reasons, **reasons})

    def classify_case(self, questioned: Features, known: Features, statistics: Statistics) -> str:
        sides = (embed_in_cohort(pool_samples([side]), statistics) for side in (questioned, known))
        return classify_pair(*sides)

    def explain_case(
        self, questioned: Sequence[Ink], known: Sequence[Ink], statistics: Statistics
    ) -> Explanation:
        from samehand.methods.free_text.explanation import explain_pages

        return explain_pages(questioned, known, get_feature_map)


METHOD = FreeText()
