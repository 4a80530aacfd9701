"""Signatures, weighed against imitation or disguise: one model for all writers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from samehand.calibration.verbal_scale import IMITATION, UNRELATED
from samehand.diagnostics.diagnostic import Diagnostic
from samehand.errors import Refusal
from samehand.features.signature import (
    AXES_FILE,
    LOG_STROKE_WIDTH,
    SKELETON_LENGTH,
    extract_signature_vectors,
)
from samehand.features.vectors import Features, LabelledFeatures
from samehand.imaging.form_lines import remove_form_line
from samehand.imaging.ink import Ink
from samehand.io.pages import expand_source
from samehand.io.source import Source, check_regions, get_active_regions
from samehand.methods.model_version import compute_model_version
from samehand.methods.protocol import Capabilities, Explanation, PieceMatch
from samehand.methods.signature.rules import score_stacks
from samehand.methods.units.pairing import (
    build_unit_features,
    build_unit_scores,
    compute_unit_quality_measures,
    iterate_shared_units,
)
from samehand.methods.units.stroke_width import apply_stroke_width_floor
from samehand.population.archive import get_bundled_path, load_population
from samehand.scoring.scores import Scores, Statistics
from samehand.scoring.signature_terms import fit_signature_space
from samehand.segmentation.units import segment_files

SIGNATURE = "signature"
SKELETON_LENGTH_RANGE = (3.8, 45.0)
"""In radii. A straight line measures 3.5; the research signatures lie well within both."""


@dataclass(frozen=True)
class Signature:
    name: str = "signature"
    capabilities: Capabilities = Capabilities(  # noqa: RUF009
        compares_units=True,
        references=5,
        alternatives=(IMITATION, UNRELATED),
        compares_signatures=True,
    )

    @property
    def model_version(self) -> str:
        return compute_model_version("signature-shape-2", AXES_FILE, "signature.population")

    def preprocess_source(self, source: Source) -> Iterator[Ink]:
        """Every file, page and region is one signature, whatever it is called."""
        parts: list[Source] = []
        for file in expand_source(source):
            check_regions(file)
            regions = get_active_regions(file)
            parts += [replace(file, regions=(region,)) for region in regions] or [file]
        for page, segmentation in segment_files(parts, SIGNATURE):
            if segmentation.mismatch:
                raise Refusal("sample.signature_too_long", name=page.name)
            for ink in segmentation.units:
                yield replace(ink, mask=remove_form_line(ink.mask))

    def extract_features(self, inks: Sequence[Ink]) -> Features:
        features = build_unit_features(inks, extract_signature_vectors(inks))
        return replace(features, letter_counts=np.full(len(inks), len(SIGNATURE), np.float32))

    def fit_statistics(self, population: LabelledFeatures) -> Statistics:
        """The bundled model, adapted to these writers. Forgeries only calibrate it."""
        bundled = load_population(get_bundled_path(self.name)).statistics
        genuine = population.take(~population.forgeries)
        groups = np.char.add(np.char.add(genuine.writers, "\n"), genuine.features.units)
        return {**bundled, **fit_signature_space(genuine.features.vectors, groups, bundled)}

    def check_sample(
        self, inks: Sequence[Ink], features: Features, statistics: Statistics
    ) -> list[Diagnostic]:
        lengths = features.vectors[:, SKELETON_LENGTH]
        if lengths.max() > SKELETON_LENGTH_RANGE[1]:
            raise Refusal("sample.signature_too_long", name=inks[int(lengths.argmax())].name)
        if lengths.min() < SKELETON_LENGTH_RANGE[0]:
            raise Refusal("sample.signature_too_simple", name=inks[int(lengths.argmin())].name)
        return []

    def score_pairs(
        self, questioned: Sequence[Features], known: Sequence[Features], statistics: Statistics
    ) -> Scores:
        scores = _score_signatures(questioned, known, statistics)
        unpaired = np.isnan(scores.values)
        if not unpaired.any():
            return scores
        # Where units are the writers' names, non-target pairs share none: compare them unlabelled.
        unlabelled_scores = _score_signatures(
            _remove_unit_labels(questioned), _remove_unit_labels(known), statistics
        )
        return replace(
            unlabelled_scores,
            quality_measures=np.where(
                unpaired[..., None], unlabelled_scores.quality_measures, scores.quality_measures
            ),
            values=np.where(unpaired, unlabelled_scores.values, scores.values),
            unrelated=np.where(
                unpaired,
                unlabelled_scores.get_values_against(UNRELATED),
                scores.get_values_against(UNRELATED),
            ),
            floor=np.where(unpaired, np.asarray(unlabelled_scores.floor), np.asarray(scores.floor)),
        )

    def explain_case(
        self, questioned: Sequence[Ink], known: Sequence[Ink], statistics: Statistics
    ) -> Explanation:
        """Each questioned signature beside each known one."""
        questioned_features, known_features = (
            self.extract_features(questioned),
            self.extract_features(known),
        )
        singles = (
            [side.take([row]) for row in range(len(side))]
            for side in (questioned_features, known_features)
        )
        values = self.score_pairs(next(singles), next(singles), statistics).values
        matches = [
            PieceMatch(questioned[row].mask, known[column].mask, float(value))
            for (row, column), value in np.ndenumerate(values)
        ]
        return Explanation(
            questioned, questioned_features, sorted(matches, key=lambda match: -match.similarity)
        )


def _score_signatures(
    questioned: Sequence[Features], known: Sequence[Features], statistics: Statistics
) -> Scores:
    """Several questioned signatures are averaged, not fused as independent evidence."""
    imitation, unrelated, log_width_differences, shared_counts, references = np.zeros(
        (5, len(questioned), len(known))
    )
    for _, questioned_stack, known_stack, cells in iterate_shared_units(questioned, known):
        row_scores = score_stacks(questioned_stack, known_stack, statistics)
        for total, values in zip((imitation, unrelated), row_scores, strict=True):
            total[cells] += questioned_stack.average_by_sample(values)
        log_width_differences[cells] += questioned_stack.average_by_sample(
            questioned_stack.vectors[:, [LOG_STROKE_WIDTH]]
        ) - known_stack.average_by_sample(known_stack.vectors[:, LOG_STROKE_WIDTH])
        shared_counts[cells] += 1
        references[cells] += known_stack.counts
    quality_measures = compute_unit_quality_measures(shared_counts, references)[..., 1:]
    units = shared_counts.clip(1)
    scores = build_unit_scores(imitation / units, quality_measures, shared_counts)
    return apply_stroke_width_floor(
        replace(scores, unrelated=unrelated / units), log_width_differences / units
    )


def _remove_unit_labels(samples: Sequence[Features]) -> list[Features]:
    return [replace(sample, units=np.full(len(sample), SIGNATURE)) for sample in samples]


METHOD = Signature()
