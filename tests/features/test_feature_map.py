import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays

from samehand.features import feature_map, hinges
from samehand.features.feature_map import compute_feature_map
from samehand.features.writer_model import TEXT_VARIANCE
from samehand.imaging.skeleton import skeletonize_mask
from samehand.methods.free_text.preprocessing import read_page_inks
from training.example import EXAMPLE_DIRECTORY, PAGES


@pytest.fixture(scope="module")
def mask():
    return next(read_page_inks(EXAMPLE_DIRECTORY / "questioned.png")).mask


def extract_page_features(mask):
    return compute_feature_map(skeletonize_mask(mask)).pool([slice(None)])


def test_features_are_invariant_to_padding(mask):
    assert np.array_equal(
        extract_page_features(mask).vectors,
        extract_page_features(np.pad(mask, ((3, 50), (71, 0)))).vectors,
    )


def test_descriptors_are_independent_of_tile_size(mask, monkeypatch):
    expected = compute_feature_map(skeletonize_mask(mask)).descriptors
    monkeypatch.setattr(feature_map, "_TILE_CELLS", (5, 17))
    assert np.allclose(compute_feature_map(skeletonize_mask(mask)).descriptors, expected, atol=1e-3)


def test_letter_count_approximates_text_length(mask):
    letter_count = sum(map(str.isalpha, str(PAGES["questioned"][1])))
    assert extract_page_features(mask).letter_counts[0] == pytest.approx(letter_count, rel=0.35)


def test_text_variance_predicts_distance_between_halves(mask):
    page = compute_feature_map(skeletonize_mask(mask))
    halves = page.pool(np.array_split(np.arange(len(page.letter_counts)), 2))
    distance = np.square(np.subtract(*halves.vectors[:, :360])).sum()
    # Real pages give 1.0 to 2.0: their halves also differ by drift down the page.
    assert 0.6 < distance / (halves.vectors[:, TEXT_VARIANCE] / halves.letter_counts).sum() < 2.2


@settings(max_examples=40, derandomize=True, deadline=None)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=40)).filter(np.any))
def test_features_are_finite_for_any_mask(mask):
    assert np.isfinite(extract_page_features(mask).vectors).all()


def test_find_hinges_follows_horizontal_line():
    line = cv2.line(np.zeros((9, 300), np.uint8), (5, 4), (290, 4), 1, 3)
    line_hinges = hinges.find_hinges(skeletonize_mask(line > 0), 20)
    middle = line_hinges.bins[np.abs(line_hinges.points[:, 0] - 140) < 100, 0]
    assert set(zip(*np.divmod(middle, hinges.DIRECTIONS), strict=True)) == {(0, 0), (10, 10)}
