import numpy as np
import pytest

from samehand.features.writer_model import SCRIPTS
from samehand.methods.free_text.scoring import score_embeddings, score_evidence
from samehand.scoring.cohort import CohortEmbeddings, CohortStat
from samehand.scoring.mismatch import compute_calibrated_shares, compute_total_share


def make_sample(scripts=None, **stats):
    terms = np.zeros((1, CohortStat.SCRIPT_PROBABILITIES + len(SCRIPTS)), np.float32)
    defaults = {"LETTER_COUNT": 300, "NORM": 1, "VARIANCE": 0.2, "NEAREST_STD": 0.1}
    for name, value in (defaults | stats).items():
        terms[0, CohortStat[name]] = value
    for script, probability in (scripts or {"Latin": 1}).items():
        terms[0, CohortStat.SCRIPT_PROBABILITIES + SCRIPTS.index(script)] = probability
    return CohortEmbeddings(np.ones((1, 1), np.float32), terms)


def get_limits(questioned, known):
    scores = score_evidence(questioned, known)
    return scores.floor.item(), scores.ceiling.item()


def test_equal_script_mixtures_have_no_mismatch():
    mixed = make_sample({"Latin": 0.5, "Greek": 0.5})
    assert compute_total_share(mixed, mixed) == 0
    assert compute_total_share(mixed, make_sample()) == 0.25
    assert np.ravel(compute_calibrated_shares(mixed, make_sample())).tolist() == [0.25, 0, 0]


@pytest.mark.parametrize("first", SCRIPTS)
def test_script_pairs_without_calibration_are_refused(first):
    calibrated = [
        {"Latin", "Greek"},
        {"Latin", "Chinese"},
        {"Latin", "capitals"},
        {"Greek", "capitals"},
    ]
    for second in SCRIPTS:
        scores = score_embeddings(make_sample({first: 1}), make_sample({second: 1}))
        is_refused = first != second and {first, second} not in calibrated
        assert np.isnan(scores.values.item()) == is_refused
        assert [r.code for r in scores.reasons.values()] == [
            "sample.unrelated_scripts"
        ] * is_refused


@pytest.mark.parametrize(
    ("stat", "code"),
    [
        ("DAMAGE", "sample.damaged"),
        ("FLATNESS", "sample.flattened"),
        ("NON_WRITING", "sample.not_writing"),
    ],
)
def test_limits_shrink_to_refusal_as_probe_rises(stat, code):
    samples = [make_sample(**{stat: value}) for value in np.linspace(0, 1.5, 61)]
    floors, ceilings = np.transpose([get_limits(make_sample(), sample) for sample in samples])
    assert (np.diff(floors) >= 0).all()
    assert (np.diff(ceilings) <= 0).all()
    assert min(-floors[0], ceilings[0]) > 4
    assert ceilings[ceilings > 0].min() < 0.3
    assert score_embeddings(make_sample(), samples[-1]).reasons[0, 0].code == code


def test_nuisance_on_both_sides_rules_out_strong_ratios():
    degraded = make_sample(NUISANCE_FRACTION=0.5)
    floor, ceiling = get_limits(degraded, make_sample())
    assert -1 < floor < 0 < 2 < ceiling
    assert get_limits(degraded, degraded)[1] < 1


def test_opposite_orientations_rule_out_support_for_different_writers():
    turned = make_sample(TURN=0.9)
    assert get_limits(turned, make_sample())[0] == 0
    assert get_limits(turned, turned)[0] < -2
