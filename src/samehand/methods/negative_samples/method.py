"""Wang and Ding's verification with negative samples, and its plain-distance baseline."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.features.directional import extract_directional_elements
from samehand.features.skeleton_points import compute_log_relative_stroke_width
from samehand.features.vectors import Features, LabelledFeatures
from samehand.imaging.ink import Ink
from samehand.io.source import Source
from samehand.methods.model_version import compute_model_version
from samehand.methods.parameters import declare_parameter
from samehand.methods.protocol import Capabilities, Explanation
from samehand.methods.units.cross_validation import (
    build_too_few_writers_refusal,
    generate_fold_draws,
    get_level_index,
    select_usable_units,
)
from samehand.methods.units.draws import Draw
from samehand.methods.units.out_of_domain import (
    apply_llr_cap,
    check_in_domain,
    find_atypical_pairs,
    fit_domain_statistics,
)
from samehand.methods.units.pairing import (
    UnitStack,
    build_unit_features,
    build_unit_scores,
    check_coverage,
    compute_unit_quality_measures,
    explain_units,
    group_rows_by_unit,
    iterate_shared_units,
)
from samehand.methods.units.stroke_width import (
    apply_stroke_width_floor,
    compute_log_width_differences,
)
from samehand.metrics.trials import compute_writer_weights
from samehand.scoring.negatives import (
    CENTRE_COUNT,
    DEFAULT_EXPONENTS,
    WeightExponents,
    apply_sigmoid,
    cluster_negatives,
    compute_distance_ratios,
    compute_squared_distances,
    fit_sigmoid,
)
from samehand.scoring.scores import Scores, Statistics
from samehand.segmentation.units import read_units

type Negatives = Mapping[str, tuple[np.ndarray, float]]
"""For each character, its centres and the population's mean squared distance from them."""
type Sigmoids = Mapping[int, tuple[float, float]]
"""a and b, by the number of known samples."""

_EXPONENT_LIMITS = (-5, 5)


@dataclass(frozen=True)
class PlainDistance:
    """The paper's baseline, in which DF is a constant for each character."""

    name: str = "plain-distance"
    capabilities: Capabilities = Capabilities(compares_units=True)  # noqa: RUF009

    @property
    def model_version(self) -> str:
        return compute_model_version("directional-elements-2")

    def preprocess_source(self, source: Source) -> list[Ink]:
        return read_units(source)

    def extract_features(self, inks: Sequence[Ink]) -> Features:
        """The last column, the log stroke width, is negligible in a distance between counts."""
        masks = [ink.mask for ink in inks]
        log_stroke_widths = [compute_log_relative_stroke_width(mask) for mask in masks]
        vectors = np.column_stack([extract_directional_elements(masks), log_stroke_widths])
        return build_unit_features(inks, vectors)

    def fit_statistics(self, population: LabelledFeatures) -> Statistics:
        population, _ = select_usable_units(population, self.name)
        folds = (
            (self.fit_negatives(training), draws)
            for training, draws in generate_fold_draws(population)
        )
        negatives = self.fit_negatives(population)
        return self.build_statistics(population, negatives, self.fit_sigmoids(folds))

    def build_statistics(
        self, population: LabelledFeatures, negatives: Negatives, sigmoids: Sigmoids
    ) -> dict[str, np.ndarray]:
        """`tablet_units` marks the characters whose negatives are all from tablet tracks."""
        units = np.array(list(negatives))
        centres, mean_distances = zip(*negatives.values(), strict=True)
        return {
            "units": units,
            "centres": np.concatenate(centres).astype(np.float32),
            "centre_counts": np.array([len(unit_centres) for unit_centres in centres]),
            "usual_distances": np.array(mean_distances),
            "weight_exponents": np.array(self._get_exponents()),
            "tablet_units": np.zeros(len(units), bool),
            "reference_levels": np.array(list(sigmoids)),
            "sigmoids": np.array(list(sigmoids.values())),
            **fit_domain_statistics(population, units),
        }

    def check_sample(
        self, inks: Sequence[Ink], features: Features, statistics: Statistics
    ) -> list[Diagnostic]:
        warnings = check_coverage(features, statistics["units"].tolist(), self.name)
        check_in_domain(features, statistics)
        return warnings

    def score_pairs(
        self, questioned: Sequence[Features], known: Sequence[Features], statistics: Statistics
    ) -> Scores:
        """The sum rule, as the mean of g(V) over the characters; a repeated one counts once."""
        units = statistics["units"].tolist()
        centres = np.split(statistics["centres"], np.cumsum(statistics["centre_counts"])[:-1])
        pairs = zip(centres, statistics["usual_distances"], strict=True)
        negatives = dict(zip(units, pairs, strict=True))
        is_tablet = dict(zip(units, statistics["tablet_units"], strict=True))
        exponents = WeightExponents(*statistics["weight_exponents"])
        total, shared_counts, references, tablet_counts, log_width_differences = np.zeros(
            (5, len(questioned), len(known))
        )
        for unit, questioned_stack, known_stack, cells in iterate_shared_units(
            questioned, known, negatives
        ):
            unit_centres, mean_distance = negatives[unit]
            values = self._compute_ratios(
                questioned_stack, known_stack, unit_centres, mean_distance, exponents
            )
            levels = get_level_index(statistics["reference_levels"], known_stack.counts)
            total[cells] += questioned_stack.average_by_sample(
                apply_sigmoid(values, *statistics["sigmoids"][levels].T)
            )
            shared_counts[cells] += 1
            references[cells] += known_stack.counts
            tablet_counts[cells] += is_tablet[unit]
            log_width_differences[cells] += compute_log_width_differences(
                questioned_stack, known_stack
            )
        unit_counts = shared_counts.clip(1)
        quality_measures = np.dstack(
            [compute_unit_quality_measures(shared_counts, references), tablet_counts / unit_counts]
        )
        scores = apply_llr_cap(
            build_unit_scores(total / unit_counts, quality_measures, shared_counts),
            find_atypical_pairs(questioned, known, statistics),
        )
        return apply_stroke_width_floor(scores, log_width_differences / unit_counts)

    def explain_case(
        self, questioned: Sequence[Ink], known: Sequence[Ink], statistics: Statistics
    ) -> Explanation:
        return explain_units(self, questioned, known, statistics)

    def fit_negatives(self, population: LabelledFeatures) -> Negatives:
        negatives = {}
        for unit, rows in group_rows_by_unit(population.features).items():
            vectors = population.features.vectors[rows].astype(np.float64)
            _, writer_indices, counts = np.unique(
                population.writers[rows], return_inverse=True, return_counts=True
            )
            weights = 1 / counts[writer_indices] / len(counts)
            centres = self._fit_centres(vectors, weights)
            mean_distance = weights @ compute_squared_distances(vectors, centres).mean(axis=1)
            negatives[unit] = centres, float(mean_distance)
        return negatives

    def fit_sigmoids(
        self, folds: Iterable[tuple[Negatives, Iterable[tuple[int, Draw]]]]
    ) -> Sigmoids:
        """Each of `folds` has negatives, and draws of other writers with their reference levels."""
        trials: dict[int, list[tuple[np.ndarray, ...]]] = {}
        for negatives, draws in folds:
            for level, draw in draws:
                trials.setdefault(level, []).extend(self._iterate_unit_trials(draw, negatives))
        sigmoids = {}
        for level, parts in sorted(item for item in trials.items() if item[1]):
            values, questioned_writers, known_writers = map(
                np.concatenate, zip(*parts, strict=True)
            )
            same = questioned_writers == known_writers
            if same.any() and not same.all():
                weights = compute_writer_weights(same, questioned_writers, known_writers)
                sigmoids[level] = fit_sigmoid(values, same, weights)
        if not sigmoids:
            raise build_too_few_writers_refusal(self.name)
        return sigmoids

    def _iterate_unit_trials(
        self, draw: Draw, negatives: Negatives
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """For each character, every pair's V, questioned writer and known writer."""
        for unit, questioned_stack, known_stack, _ in iterate_shared_units(
            draw.questioned, draw.known, negatives
        ):
            centres, mean_distance = negatives[unit]
            values = self._compute_ratios(
                questioned_stack, known_stack, centres, mean_distance, self._get_exponents()
            )
            writers = np.broadcast_arrays(
                draw.questioned_writers[questioned_stack.samples, None],
                draw.known_writers[known_stack.samples],
            )
            yield tuple(map(np.ravel, (values, *writers)))

    def _get_exponents(self) -> WeightExponents:
        return WeightExponents(0, 0, 0)

    def _fit_centres(self, vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (weights @ vectors)[None]

    def _compute_ratios(
        self,
        questioned: UnitStack,
        known: UnitStack,
        centres: np.ndarray,
        mean_distance: float,
        exponents: WeightExponents,
    ) -> np.ndarray:
        """V of every questioned image against every known sample's mean."""
        means = known.average_by_sample(known.vectors)
        return compute_squared_distances(questioned.vectors, means) / mean_distance


@dataclass(frozen=True)
class NegativeSamples(PlainDistance):
    """The baseline with DF from the centres of the negative samples."""

    name: str = "negative-samples"
    centre_count: int = declare_parameter(CENTRE_COUNT, limits=(1, 1000))
    known_exponent: float = declare_parameter(DEFAULT_EXPONENTS.known, limits=_EXPONENT_LIMITS)
    questioned_exponent: float = declare_parameter(
        DEFAULT_EXPONENTS.questioned, limits=_EXPONENT_LIMITS
    )
    rarity_slope: float = declare_parameter(DEFAULT_EXPONENTS.rarity_slope, limits=_EXPONENT_LIMITS)

    def _get_exponents(self) -> WeightExponents:
        return WeightExponents(self.known_exponent, self.questioned_exponent, self.rarity_slope)

    def _fit_centres(self, vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return cluster_negatives(vectors, weights, self.centre_count)

    def _compute_ratios(
        self,
        questioned: UnitStack,
        known: UnitStack,
        centres: np.ndarray,
        mean_distance: float,
        exponents: WeightExponents,
    ) -> np.ndarray:
        means = known.average_by_sample(known.vectors)
        return compute_distance_ratios(
            questioned.vectors, means, centres.astype(np.float64), mean_distance, exponents
        )


METHOD = NegativeSamples()
BASELINE = PlainDistance()
