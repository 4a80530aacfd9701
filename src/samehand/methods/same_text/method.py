"""The same characters or words on both sides: learned features, negatives, correlated fusion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from samehand.diagnostics.diagnostic import Diagnostic
from samehand.features.skeleton_points import (
    batch_skeleton_points,
    compute_log_relative_stroke_width,
)
from samehand.features.unit_network import (
    AXES_FILE,
    NETWORK_FILE,
    extract_unit_vectors,
)
from samehand.features.vectors import Features, LabelledFeatures
from samehand.imaging.form_lines import remove_form_line
from samehand.imaging.ink import Ink
from samehand.io.source import Source
from samehand.methods.model_version import compute_model_version
from samehand.methods.protocol import Capabilities, Explanation
from samehand.methods.units.pairing import (
    UnitStack,
    build_unit_features,
    build_unit_scores,
    compute_unit_quality_measures,
    explain_units,
    group_rows_by_unit,
    iterate_shared_units,
)
from samehand.methods.units.stroke_width import (
    apply_stroke_width_floor,
    compute_log_width_differences,
    compute_stroke_width_excess,
)
from samehand.population.archive import get_bundled_path, load_population
from samehand.scoring.correlated_fusion import compute_effective_sample_size
from samehand.scoring.distance_terms import apply_linear_rule
from samehand.scoring.scores import Scores, Statistics
from samehand.scoring.unit_terms import (
    PRIOR_REPEATS,
    UnitModel,
    compute_seen_terms,
    compute_unseen_terms,
    estimate_covariances,
    fit_unit_model,
)
from samehand.segmentation.text import is_character
from samehand.segmentation.units import read_units

MIN_WRITERS = 8
"""With fewer writers, a unit is scored more accurately without a population model."""
MAX_FORGEABLE_UNITS = 3
FORGEABLE_MAX_LOG10_LR = 1.7
"""A name is up to three words or characters, and a forger can practise one: at most 50."""
_MIN_IN_DOMAIN_FRACTION = 0.5
"""A known sample is in domain if more than this fraction of its images are."""


@dataclass(frozen=True)
class SameText:
    name: str = "same-text"
    capabilities: Capabilities = Capabilities(compares_units=True)  # noqa: RUF009

    @property
    def model_version(self) -> str:
        return compute_model_version(
            "unit-network-1", NETWORK_FILE, AXES_FILE, "same-text.population"
        )

    def preprocess_source(self, source: Source) -> list[Ink]:
        """A lone character keeps every line, since it may be made of straight ones."""
        return [
            ink if is_character(ink.unit) else replace(ink, mask=remove_form_line(ink.mask))
            for ink in read_units(source)
        ]

    def extract_features(self, inks: Sequence[Ink]) -> Features:
        masks = [ink.mask for ink in inks]
        vectors = np.vstack([extract_unit_vectors(batch) for batch in batch_skeleton_points(masks)])
        log_stroke_widths = [compute_log_relative_stroke_width(mask) for mask in masks]
        return build_unit_features(inks, np.column_stack([vectors, log_stroke_widths]))

    def fit_statistics(self, population: LabelledFeatures) -> Statistics:
        """The bundled statistics, with these writers' units added or replaced."""
        bundled = load_population(get_bundled_path(self.name)).statistics
        models = {unit: get_unit_model(bundled, unit) for unit in bundled["units"].tolist()}
        models |= fit_unit_models(population, bundled["usual"])
        return {**bundled, **serialize_unit_models(models)}

    def check_sample(
        self, inks: Sequence[Ink], features: Features, statistics: Statistics
    ) -> list[Diagnostic]:
        """No warnings: a unit that the population lacks has a separate calibration."""
        return []

    def score_pairs(
        self, questioned: Sequence[Features], known: Sequence[Features], statistics: Statistics
    ) -> Scores:
        """The units' mean log ratio, times their effective sample size."""
        total, uncovered_counts, log_width_differences, shared_counts, references = np.zeros(
            (5, len(questioned), len(known))
        )
        for unit, questioned_stack, known_stack, cells in iterate_shared_units(questioned, known):
            values, covered = compute_unit_log_lr(unit, questioned_stack, known_stack, statistics)
            total[cells] += questioned_stack.average_by_sample(values)
            uncovered_counts[cells] += questioned_stack.average_by_sample(1.0 - covered)
            log_width_differences[cells] += compute_log_width_differences(
                questioned_stack, known_stack
            )
            shared_counts[cells] += 1
            references[cells] += known_stack.counts
        units = shared_counts.clip(1)
        fused = (
            total / units * compute_effective_sample_size(units, float(statistics["correlation"]))
        )
        quality_measures = np.dstack(
            [
                compute_unit_quality_measures(shared_counts, references),
                uncovered_counts / units,
                compute_stroke_width_excess(log_width_differences / units),
            ]
        )
        ceiling = np.where(shared_counts <= MAX_FORGEABLE_UNITS, FORGEABLE_MAX_LOG10_LR, np.inf)
        scores = replace(
            build_unit_scores(fused, quality_measures, shared_counts),
            ceiling=ceiling,
            ceiling_warning=Diagnostic("sample.forgeable_ceiling"),
        )
        return apply_stroke_width_floor(scores, log_width_differences / units)

    def explain_case(
        self, questioned: Sequence[Ink], known: Sequence[Ink], statistics: Statistics
    ) -> Explanation:
        return explain_units(self, questioned, known, statistics)


def compute_unit_log_lr(
    unit: str, questioned_stack: UnitStack, known_stack: UnitStack, statistics: Statistics
) -> tuple[np.ndarray, np.ndarray]:
    """(questioned images, known samples) log ratios, and whether a unit model was used."""
    terms = compute_unseen_terms(questioned_stack.vectors, known_stack.vectors, known_stack.counts)
    values = apply_linear_rule(terms, known_stack.counts, statistics["unseen_rule"])
    if unit not in statistics["units"]:
        return values, np.zeros(values.shape, bool)
    model = get_unit_model(statistics, unit)
    terms = np.dstack(
        [
            terms,
            compute_seen_terms(
                questioned_stack.vectors, known_stack.vectors, known_stack.counts, model
            ),
        ]
    )
    # Two out-of-domain samples would score as similar for that reason alone.
    covered = model.is_in_domain(questioned_stack.vectors)[:, None] | (
        known_stack.average_by_sample(model.is_in_domain(known_stack.vectors))
        > _MIN_IN_DOMAIN_FRACTION
    )
    model_values = apply_linear_rule(terms, known_stack.counts, statistics["seen_rule"])
    return np.where(covered, model_values, values), covered


def fit_unit_models(
    population: LabelledFeatures, pooled_variances: np.ndarray
) -> dict[str, UnitModel]:
    """`pooled_variances` is (2, shape features): the diagonals of the bundled covariances."""
    genuine = population.take(~population.forgeries)
    rows, prior = genuine.features, pooled_variances[:, None] * np.eye(pooled_variances.shape[1])
    covariances = estimate_covariances(
        rows.vectors, genuine.writers, rows.units, prior, PRIOR_REPEATS
    )
    return {
        unit: fit_unit_model(rows.vectors[unit_rows], genuine.writers[unit_rows], covariances)
        for unit, unit_rows in group_rows_by_unit(rows).items()
        if len(np.unique(genuine.writers[unit_rows])) >= MIN_WRITERS
    }


def serialize_unit_models(models: Mapping[str, UnitModel]) -> dict[str, np.ndarray]:
    """`models` as arrays. A model that several units share is stored once."""
    distinct = list(dict.fromkeys(models.values()))
    model_indices = {model: index for index, model in enumerate(distinct)}
    return {
        "units": np.array(list(models)),
        "models": np.array([model_indices[model] for model in models.values()]),
        "centres": np.array([model.centre for model in distinct], np.float32),
        "axes": np.array([model.axes for model in distinct], np.float16),
        "negatives": np.vstack([model.negatives for model in distinct]).astype(np.float16),
        "negative_starts": np.cumsum([0, *(len(model.negatives) for model in distinct)]),
        "reaches": np.array([model.max_squared_distance for model in distinct]),
    }


def get_unit_model(statistics: Statistics, unit: str) -> UnitModel:
    index = statistics["models"][np.argmax(statistics["units"] == unit)]
    start, stop = statistics["negative_starts"][index : index + 2]
    return UnitModel(
        statistics["centres"][index],
        statistics["axes"][index].astype(np.float64),
        statistics["negatives"][start:stop].astype(np.float64),
        float(statistics["reaches"][index]),
    )


METHOD = SameText()
