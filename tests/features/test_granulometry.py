import cv2
import numpy as np
import pytest
from scipy.ndimage import binary_opening

from samehand.features.granulometry import (
    compute_pattern_spectrum,
    extract_granulometry,
    render_word,
)

POINTS = np.array([(20, 80), (40, 15), (60, 80), (130, 80), (130, 30), (170, 85), (230, 50)])


def render_word_mask(scale=1.0, stroke_width_px=5):
    image = np.zeros((int(100 * scale), int(250 * scale)), np.uint8)
    return cv2.polylines(image, [(POINTS * scale).astype(int)], False, 1, stroke_width_px).astype(
        bool
    )


def test_pattern_spectrum_removes_bar_at_first_longer_element():
    bar = np.zeros((40, 96), np.uint8)
    bar[5:8, 20:30] = 1
    spectrum = compute_pattern_spectrum(bar).sum(axis=(2, 3))
    assert spectrum.tolist() == [[0, 30, 0], [30, 0, 0], [30, 0, 0], [30, 0, 0]]


def test_pattern_spectrum_matches_scipy_opening():
    image = render_word(render_word_mask())
    spectrum = compute_pattern_spectrum(image)
    assert (spectrum.sum(axis=1) == image).all()
    for steps, line in zip(
        spectrum, (np.ones((1, 13)), np.ones((13, 1)), np.eye(9)[::-1], np.eye(9)), strict=True
    ):
        assert (steps[-1] == binary_opening(image, line)).all()


def test_granulometry_is_robust_to_stroke_width_and_scale():
    first, *others, mirrored = extract_granulometry(
        [
            render_word_mask(),
            render_word_mask(stroke_width_px=9),
            render_word_mask(3, stroke_width_px=4),
            render_word_mask()[:, ::-1],
        ]
    )
    assert np.linalg.norm(first) == pytest.approx(1)
    for other in others:
        assert np.linalg.norm(other - first) < np.linalg.norm(mirrored - first) / 2


def test_render_word_keeps_small_word_connected():
    assert cv2.connectedComponents(render_word(render_word_mask(0.08, stroke_width_px=1)))[0] == 2


@pytest.mark.parametrize("shape", [(1, 1), (1, 80), (80, 1), (30, 30)])
def test_granulometry_is_finite_for_degenerate_masks(shape):
    assert np.isfinite(extract_granulometry([np.ones(shape, bool)])).all()
