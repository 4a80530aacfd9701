import itertools
import pickle

import cv2
import numpy as np
import pytest

from benchmarks.copies import ALTERATIONS, recompress_image, rotate_image
from samehand.duplicates import detection
from samehand.duplicates.detection import find_copies, find_duplicates_within, is_copy
from samehand.duplicates.fingerprint import compute_fingerprint
from samehand.imaging.ink import Ink
from samehand.io.source import Source
from samehand.methods.free_text.preprocessing import read_page_inks
from samehand.preprocessing.unit_ink import binarize_unit
from samehand.segmentation.units import read_units
from training.example import EXAMPLE_DIRECTORY, FIRST_STYLE, PAGES, generate_synthetic_page
from training.forms.photographs import crop_image, photograph_image


def fingerprint_image(grey):
    return compute_fingerprint(Ink(np.asarray(grey) < 150))


PAGE = cv2.imread(str(EXAMPLE_DIRECTORY / "questioned.png"), 0)
ORIGINAL = fingerprint_image(PAGE)
OTHER = fingerprint_image(cv2.imread(str(EXAMPLE_DIRECTORY / "known-1.png"), 0))


@pytest.mark.parametrize("change", ALTERATIONS)
def test_find_copies_detects_transformed_copy(change):
    copy = fingerprint_image(ALTERATIONS[change](PAGE))
    assert find_copies([[OTHER], [OTHER, copy]], [[ORIGINAL]]) == {(1, 0): (1, 0)}
    assert is_copy(ORIGINAL, copy)


def test_is_copy_matches_single_line():
    line = PAGE[290:385]
    assert is_copy(fingerprint_image(line), fingerprint_image(ALTERATIONS["rescanned"](line)))
    assert is_copy(fingerprint_image(line), ORIGINAL)


def test_is_copy_rejects_rewritten_text():
    repetition = fingerprint_image(
        generate_synthetic_page(PAGES["questioned"][1], FIRST_STYLE, 99).convert("L")
    )
    assert not is_copy(ORIGINAL, repetition)


def test_is_copy_rejects_shared_heading():
    other = cv2.imread(str(EXAMPLE_DIRECTORY / "known-1.png"), 0)
    assert not is_copy(ORIGINAL, fingerprint_image(np.vstack([PAGE[:185], other])))


def test_find_copies_matches_pairwise_is_copy():
    fingerprints = [
        ORIGINAL,
        OTHER,
        fingerprint_image(PAGE[:380]),
        fingerprint_image(PAGE[390:]),
        pickle.loads(pickle.dumps(OTHER)),
    ]
    samples = [[ink] for ink in fingerprints]
    pairwise_copies = {
        (i, j)
        for i, j in itertools.permutations(range(5), 2)
        if is_copy(fingerprints[i], fingerprints[j])
    }
    assert set(find_copies(samples, samples)) == pairwise_copies
    assert {pair for pair in pairwise_copies if pair[0] < pair[1]} == {(0, 2), (0, 3), (1, 4)}


def test_find_copies_skips_alignment_for_near_copies(monkeypatch):
    monkeypatch.setattr(
        detection, "compute_chamfer_overlap", lambda *_: pytest.fail("aligned a pair")
    )
    samples = [
        [fingerprint_image(recompress_image(rotate_image(PAGE, degrees)))]
        for degrees in (0, 0.4, 1, 2)
    ]
    assert set(find_copies(samples, samples)) == set(itertools.permutations(range(4), 2))


def test_find_duplicates_within_keeps_longest_then_first():
    fingerprints = [
        fingerprint_image(PAGE[:380]),
        OTHER,
        ORIGINAL,
        fingerprint_image(ALTERATIONS["rescanned"](PAGE)),
        OTHER,
    ]
    assert find_duplicates_within(fingerprints) == {0: 2, 3: 2, 4: 1}


def test_find_copies_rejects_dense_random_strokes():
    rng = np.random.default_rng(0)
    paths = rng.integers(2, 100, (24, 1, 14, 2), np.int32)
    masks = [cv2.polylines(np.zeros((102, 102), np.uint8), path, False, 1, 2) for path in paths]
    samples = [[compute_fingerprint(Ink(mask > 0, unit="signature"))] for mask in masks]
    assert find_copies(samples, samples) == {}


def test_is_copy_rejects_low_complexity_shapes():
    crosses = [np.zeros((side, side), bool) for side in (80, 100)]
    for cross in crosses:
        cross[len(cross) // 2] = cross[:, len(cross) // 2] = True
    assert not is_copy(*(compute_fingerprint(Ink(cross, unit="十")) for cross in crosses))


@pytest.mark.parametrize("seed", range(20))
def test_find_copies_matches_random_mask_only_to_itself(seed):
    rng = np.random.default_rng(seed)
    mask = rng.random(rng.choice([1, 3, 40, 200], 2)) < rng.choice([0.003, 0.05, 0.7, 1])
    mask[0, 0] = True
    ink = compute_fingerprint(Ink(mask))
    assert find_copies([[ink]], [[ORIGINAL], [compute_fingerprint(Ink(mask.copy()))]]) == {
        (0, 1): (0, 0)
    }


def test_find_copies_rejects_real_repetitions(data):
    paths = sorted((data / "csafe").glob("w0001_s01_pWOZ_*"))
    samples = [[compute_fingerprint(ink) for ink in read_page_inks(path)] for path in paths]
    assert len(samples) == 3
    assert find_copies(samples, samples) == {}


def test_find_copies_detects_only_rescanned_real_signature(data):
    images = [cv2.imread(str(path), 0) for path in sorted(data.glob("cedar_signatures/37/g*"))]
    images.append(ALTERATIONS["rescanned"](images[3]))
    # Without the scale bounds, the first of these collapses to a point on the second.
    images += [cv2.imread(str(data / f"cedar_signatures/01/g{n}.webp"), 0) for n in ("02", "11")]
    samples = [[compute_fingerprint(*read_units(Source(p, text="signature")))] for p in images]
    assert set(find_copies(samples, samples)) == {(3, 24), (24, 3)}


@pytest.mark.parametrize("alter", [photograph_image, crop_image])
def test_find_copies_detects_photographed_or_cropped_signature(data, alter):
    images = [cv2.imread(str(data / f"cedar_signatures/40/g0{n}.webp"), 0) for n in range(1, 5)]
    rng = np.random.default_rng(0)
    images += [alter(image, rng) for image in images]
    samples = [[compute_fingerprint(Ink(binarize_unit(i)[0], unit="signature"))] for i in images]
    found = {pair for pair in find_copies(samples, samples) if pair[0] < pair[1]}
    assert found <= {(index, index + 4) for index in range(4)}
    assert len(found) >= 3
