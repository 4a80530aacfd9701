from dataclasses import replace

import numpy as np
import pytest

from samehand.evaluation.population_loading import open_population
from samehand.features.centre_line import KEYPOINT_COUNT
from samehand.features.local_descriptors import POSITION
from samehand.features.signature import extract_signature_vectors
from samehand.imaging.ink import Ink
from samehand.methods.signature.local_matching import (
    compute_aligned_costs,
    get_keypoints,
    match_signatures,
)
from samehand.methods.signature.method import METHOD
from tests.synthetic_words import render_word


def make_ink(writer="first", seed=0, name="Marianne"):
    return Ink(render_word(name, writer, seed) < 128, unit="signature")


def score_inks(questioned, known):
    statistics = open_population(None, METHOD).statistics
    sides = [METHOD.extract_features([ink]) for ink in questioned], [METHOD.extract_features(known)]
    return METHOD.score_pairs(*sides, statistics).values[:, 0]


def test_alignment_recovers_smooth_warp():
    keypoints = get_keypoints(extract_signature_vectors([make_ink()]))
    warped, expected_field = keypoints.copy(), 0.15 * np.sin(keypoints[..., [1, 0]])
    warped[..., POSITION] += expected_field
    costs, field = compute_aligned_costs(keypoints[0], warped)
    assert np.abs(field - expected_field).mean() < 0.4 * np.abs(expected_field).mean()
    assert (costs[0].argmin(axis=1) == np.arange(KEYPOINT_COUNT)).mean() > 0.95


def test_partly_hidden_signature_matches_better_than_other_writer():
    mask = make_ink().mask.copy()
    mask[:, mask.shape[1] * 9 // 20 : mask.shape[1] * 11 // 20] = False
    vectors = extract_signature_vectors([Ink(mask), make_ink("second"), make_ink(seed=1)])
    hidden, other = np.median(match_signatures(vectors[:2], vectors[2:]).backward, axis=(1, 2))
    assert hidden < other


def test_score_is_independent_of_batch_and_known_order():
    known, questioned = [make_ink(seed=seed) for seed in (1, 2, 3)], make_ink()
    batch = score_inks([make_ink(name="Oliver"), questioned], known)
    assert batch[1] == pytest.approx(score_inks([questioned], known[::-1])[0], abs=1e-4)


@pytest.mark.parametrize("writer", ["first", "second"])
def test_form_overlap_on_either_side_shrinks_score_toward_zero(writer):
    known, ink = [make_ink(seed=seed) for seed in (1, 2, 3)], make_ink(writer)
    bare, slight, heavy = score_inks(
        [replace(ink, nuisance_fraction=fraction) for fraction in (0, 0.002, 0.1)], known
    )
    assert 0 <= heavy / bare < slight / bare < 1
    overlapped_known = [replace(sample, nuisance_fraction=0.1) for sample in known]
    assert score_inks([ink], overlapped_known)[0] == pytest.approx(heavy)
