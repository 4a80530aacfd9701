"""Train the bundled `same-text` population, after `training.units.network`:

    python -m training.units.same_text

Train writers determine the projection and each unit's model. Calibration writers determine the
rules, the correlation and the calibration. To simulate an unseen text, their samples are also
rotated and scored without the unit's model. Every `csafe` target trial spans two sessions.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from samehand.calibration.calibrator import fit_calibrator
from samehand.evaluation.trials import (
    BlockScorer,
    TrialBlock,
    generate_calibration_blocks,
    generate_evaluation_blocks,
)
from samehand.features.unit_network import AXES_FILE, SHAPE_FEATURES
from samehand.features.vectors import LabelledFeatures
from samehand.methods.same_text.method import (
    METHOD,
    SameText,
    fit_unit_models,
    get_unit_model,
    serialize_unit_models,
)
from samehand.methods.units.draws import draw_trials
from samehand.methods.units.pairing import iterate_shared_units
from samehand.metrics.trials import ScoredTrials
from samehand.plain_text.metrics import format_metrics
from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.scoring.correlated_fusion import compute_mean_correlation
from samehand.scoring.distance_terms import REFERENCE_LEVELS
from samehand.scoring.scores import Scores, Statistics
from samehand.scoring.unit_terms import compute_seen_terms, compute_unseen_terms
from samehand.scoring.whitening import (
    compute_within_scatter,
    fit_lda_projection,
    regularize_covariance,
)
from training.bundling import save_bundled_population
from training.populations import make_population
from training.term_rules import compute_group_weights, fit_rule
from training.unit_data import SIGNATURE_SETS, SPELLINGS, TEXT_SETS, count_set_sizes, get_sessions
from training.units.chinese_pages import FREE_DOCUMENT
from training.units.trials import (
    MAX_REFERENCES,
    draw_session_block,
    generate_session_blocks,
    pool_trials,
    subsample_nontargets,
)
from training.units.vectors import load_labelled_features, load_unit_outputs

MODELLED_SETS = (*TEXT_SETS, "csafe")
SHRINKAGE = 1.0
RULE_LEVELS = 4
MAX_NONTARGET_RATIO = 6
"""Non-target trials per target trial when a rule is fitted."""
MAX_CALIBRATION_NONTARGET_RATIO = 20
REPEATS = 3

type Datasets = list[tuple[str, LabelledFeatures]]


def fit_shape_projection() -> np.ndarray:
    """Save the LDA axes; return within-writer and total variances. Datasets have equal weight."""
    centres, covariances = [], []
    for dataset in TEXT_SETS:
        data = load_unit_outputs(dataset, "train")
        histograms, units = data["histograms"], data["units"]
        centres.append(histograms.mean(axis=0))
        covariances.append(
            [
                np.divide(*compute_within_scatter(histograms, groups))
                for groups in (data["writers"] + units, units)
            ]
        )
    within, total = np.mean(covariances, axis=0)
    axes = fit_lda_projection(
        regularize_covariance(within, SHRINKAGE), total, SHAPE_FEATURES.stop - SHAPE_FEATURES.start
    )
    np.savez(
        BUNDLED_DIRECTORY / AXES_FILE,
        centre=np.mean(centres, axis=0, dtype=np.float32),
        axes=axes.astype(np.float16),
    )
    return np.array([np.diag(axes.T @ covariance @ axes) for covariance in (within, total)])


@dataclass(frozen=True)
class _TermExtractor(SameText):
    """Returns one unit's terms and the known sample count as the trial's quality measures."""

    def score_pairs(self, questioned, known, statistics) -> Scores:
        first_images = [sample.take([0]) for sample in questioned]
        ((unit, questioned_units, known_units, _),) = iterate_shared_units(first_images, known)
        sides = questioned_units.vectors, known_units.vectors, known_units.counts
        terms = [compute_unseen_terms(*sides)]
        if unit in statistics["units"]:
            terms.append(compute_seen_terms(*sides, get_unit_model(statistics, unit)))
        counts = np.broadcast_to(known_units.counts, terms[0].shape[:2])
        return Scores(np.zeros(counts.shape), np.dstack([*terms, counts]).astype(np.float32))


def _generate_unit_blocks(dataset: str, labelled: LabelledFeatures) -> Iterator[list[TrialBlock]]:
    """The blocks of each single unit at each reference level."""
    units = np.unique(labelled.features.units).tolist()
    document_count = len(np.unique(labelled.documents))
    sessions, rng = get_sessions(dataset, labelled.documents), np.random.default_rng(0)
    for level in REFERENCE_LEVELS[:RULE_LEVELS]:
        for seed, unit in enumerate(units):
            if dataset == "csafe":
                yield [
                    draw_session_block(labelled, sessions, session, level, rng, units=[unit])
                    for session in np.unique(sessions)
                ]
            elif level < document_count or len(units) == 1:
                options = {"references": level, "repeats": REPEATS, "seed": seed, "only": [unit]}
                yield list(generate_evaluation_blocks(METHOD, labelled, **options))


def _fit_pooled_rule(sets: Datasets, statistics: Statistics) -> np.ndarray:
    rng, parts = np.random.default_rng(0), []
    for dataset, labelled in sets:
        scorer = BlockScorer(_TermExtractor(), labelled)
        set_trials = [
            subsample_nontargets(scorer.score(blocks, statistics).pairs(), rng, MAX_NONTARGET_RATIO)
            for blocks in _generate_unit_blocks(dataset, labelled)
        ]
        parts.append((dataset, ScoredTrials.concatenate(set_trials)))
    trials, groups = pool_trials(parts)
    return fit_rule(trials, RULE_LEVELS, groups)


def _estimate_unit_correlation(labelled: LabelledFeatures, statistics: Statistics) -> float:
    """Return the mean correlation between two units' scores from one pair of documents."""
    scores, same = [], []
    for draw in draw_trials(
        labelled, units=len(np.unique(labelled.features.units)), repeats=REPEATS
    ):
        columns = [
            METHOD.score_pairs(
                *([sample.take(sample.units == unit) for sample in side] for side in sides),
                statistics,
            ).values.ravel()
            for unit in draw.units
            for sides in [(draw.questioned, draw.known)]
        ]
        scores.append(np.column_stack(columns))
        same.append(draw.same.ravel())
    return compute_mean_correlation(np.vstack(scores), np.concatenate(same))


def fit_statistics(
    seen: Datasets, unseen: Datasets, prior_variances: np.ndarray
) -> dict[str, np.ndarray]:
    models = {}
    for dataset in MODELLED_SETS:
        models |= fit_unit_models(load_labelled_features(dataset, "train"), prior_variances)
    models |= {spelling: models[label] for label, spelling in SPELLINGS.items() if label in models}
    statistics = {
        "usual": prior_variances,
        "correlation": np.array(0.0),
        **serialize_unit_models(models),
    }
    statistics["seen_rule"] = _fit_pooled_rule(seen, statistics)
    statistics["unseen_rule"] = _fit_pooled_rule(unseen, statistics)
    correlations = [
        _estimate_unit_correlation(labelled, statistics)
        for _, labelled in seen + unseen
        if len(np.unique(labelled.features.units)) > 1
    ]
    print("correlations:", np.round(correlations, 2))
    return statistics | {"correlation": np.array(np.mean(correlations))}


def generate_blocks(dataset: str, labelled: LabelledFeatures) -> Iterator[TrialBlock]:
    sessions = get_sessions(dataset, labelled.documents)
    if dataset == "csafe":
        return generate_session_blocks(labelled, sessions, np.unique(sessions), MAX_REFERENCES)
    if dataset == "cerug":
        return generate_session_blocks(labelled, sessions, [FREE_DOCUMENT], 1)
    return generate_calibration_blocks(METHOD, labelled)


def calibrate_and_save(statistics: Statistics, calibration: Datasets) -> None:
    rng, parts = np.random.default_rng(0), []
    for dataset, labelled in calibration:
        scored = BlockScorer(METHOD, labelled).score(generate_blocks(dataset, labelled), statistics)
        pairs = subsample_nontargets(scored.pairs(), rng, MAX_CALIBRATION_NONTARGET_RATIO)
        parts.append((dataset, pairs))
    trials, groups = pool_trials(parts)
    calibrator = fit_calibrator(trials, compute_group_weights(trials, groups))
    print(*format_metrics(calibrator.validation.figures), sep="\n")
    population = make_population(
        METHOD,
        statistics,
        calibrator,
        description="An English sentence across weeks, the word “and”, Chinese characters and "
        "names, and Arabic words.",
        **count_set_sizes((*MODELLED_SETS, *SIGNATURE_SETS, "cerug")),
    )
    save_bundled_population(population)


def main() -> None:
    prior_variances = fit_shape_projection()
    seen, unseen = (
        [(name, load_labelled_features(name, "calibration", suffix)) for name in MODELLED_SETS]
        for suffix in ("", " turned")
    )
    statistics = fit_statistics(seen, unseen, prior_variances)
    pages = "cerug", load_labelled_features("cerug", "calibration")
    calibrate_and_save(statistics, [*seen, *unseen, pages])


if __name__ == "__main__":
    main()
