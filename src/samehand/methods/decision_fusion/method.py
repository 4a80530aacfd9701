"""Zois and Anastassopoulos's fusion of correlated decisions, one for each word of a sentence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal, UsageError
from samehand.features.granulometry import extract_granulometry
from samehand.features.vectors import Features, LabelledFeatures
from samehand.imaging.ink import Ink
from samehand.io.source import Source
from samehand.methods.decision_fusion.batches import compute_vote_batches, needs_pooling
from samehand.methods.decision_fusion.decision import FusedDecision, make_fused_decision
from samehand.methods.decision_fusion.word_spaces import (
    MAX_POOLED_WORDS,
    compute_word_distances,
    get_pooled_spaces,
    get_word_spaces,
)
from samehand.methods.decision_fusion.word_votes import choose_words, fit_word_votes
from samehand.methods.model_version import compute_model_version
from samehand.methods.parameters import declare_parameter
from samehand.methods.protocol import Capabilities, Explanation
from samehand.methods.units.out_of_domain import (
    apply_llr_cap,
    check_in_domain,
    find_atypical_pairs,
    fit_domain_statistics,
)
from samehand.methods.units.pairing import (
    build_unit_features,
    build_unit_scores,
    check_coverage,
    compute_unit_quality_measures,
    explain_units,
)
from samehand.scoring.joint_distributions import MAX_WORDS, encode_vote_patterns
from samehand.scoring.mahalanobis import POOLED_SAMPLES, TRACING_FRACTION
from samehand.scoring.scores import Scores, Statistics
from samehand.segmentation.units import read_units


@dataclass(frozen=True)
class DecisionFusion:
    """`order` truncates the Bahadur-Lazarsfeld series; 1 assumes independence."""

    order: int = 2
    pooled_samples: float = declare_parameter(float(POOLED_SAMPLES), limits=(1, 10_000))
    tracing_fraction: float = declare_parameter(TRACING_FRACTION, limits=(0, 0.99))
    name: str = "decision-fusion"
    capabilities: Capabilities = Capabilities(  # noqa: RUF009
        compares_units=True, references=5, has_order=True
    )

    def __post_init__(self) -> None:
        if not 1 <= self.order <= MAX_WORDS:
            raise UsageError("method.order_out_of_range", max_order=MAX_WORDS, order=self.order)

    @property
    def model_version(self) -> str:
        return compute_model_version("granulometry-1")

    def preprocess_source(self, source: Source) -> list[Ink]:
        return read_units(source)

    def extract_features(self, inks: Sequence[Ink]) -> Features:
        return build_unit_features(inks, extract_granulometry([ink.mask for ink in inks]))

    def fit_statistics(self, population: LabelledFeatures) -> Statistics:
        votes = fit_word_votes(
            population,
            self.name,
            pooled_samples=self.pooled_samples,
            tracing_fraction=self.tracing_fraction,
        )
        domain_statistics = fit_domain_statistics(population, votes["units"])
        return {**votes, **domain_statistics, "order": np.array(self.order)}

    def check_sample(
        self, inks: Sequence[Ink], features: Features, statistics: Statistics
    ) -> list[Diagnostic]:
        check_in_domain(features, statistics)
        words = np.flatnonzero(np.isin(statistics["units"], features.units))
        pooled_spaces = get_pooled_spaces(statistics, features.units.tolist())
        if needs_pooling(len(words), len(pooled_spaces)):
            warning = Diagnostic("text.pooled_words", method=self.name, max_words=MAX_POOLED_WORDS)
            return [warning, *check_coverage(features, pooled_spaces, self.name)]
        warnings = check_coverage(features, statistics["units"].tolist(), self.name)
        if len(choose_words(statistics, words, level=0)[0]) < len(words):
            warnings.append(
                Diagnostic("method.words_omitted", method=self.name, max_words=MAX_WORDS)
            )
        return warnings

    def score_pairs(
        self, questioned: Sequence[Features], known: Sequence[Features], statistics: Statistics
    ) -> Scores:
        """log10 T(U), where U holds the vote of each word."""
        values, word_counts, references = np.zeros((3, len(questioned), len(known)))
        for batch in compute_vote_batches(questioned, known, statistics):
            values[batch.pairs] = batch.test.fusion.log10_t[encode_vote_patterns(batch.votes)]
            word_counts[batch.pairs] = len(batch.test.words)
            references[batch.pairs] = batch.references.sum(axis=1)
        return apply_llr_cap(
            build_unit_scores(
                values, compute_unit_quality_measures(word_counts, references), word_counts
            ),
            find_atypical_pairs(questioned, known, statistics),
        )

    def decide_pair(
        self, questioned: Features, known: Features, statistics: Statistics, false_accept: float
    ) -> FusedDecision:
        """The Neyman-Pearson decision. A tie is inconclusive: a real case is never randomised."""
        is_atypical = find_atypical_pairs([questioned], [known], statistics).item()
        for batch in compute_vote_batches([questioned], [known], statistics):
            return make_fused_decision(batch, int(statistics["order"]), false_accept, is_atypical)
        raise Refusal("sample.no_shared_unit")

    def explain_case(
        self, questioned: Sequence[Ink], known: Sequence[Ink], statistics: Statistics
    ) -> Explanation:
        def compute_image_similarity(
            questioned_images: Sequence[Features], known_images: Sequence[Features]
        ) -> np.ndarray:
            """1 minus the relative distance, since a binary vote cannot rank images."""
            spaces = get_pooled_spaces(statistics, (ink.unit for ink in questioned))
            spaces |= get_word_spaces(statistics)
            values = compute_word_distances(questioned_images, known_images, spaces)[0]
            return 1 - np.fmin.reduce(values, axis=2)

        return explain_units(self, questioned, known, statistics, compute_image_similarity)


METHOD = DecisionFusion()
