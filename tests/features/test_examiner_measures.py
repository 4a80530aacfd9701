import cv2
import numpy as np
import pytest

from samehand.features.examiner_measures import MEASURES, measure_handwriting


def render_strokes(slant_deg=0.0, scale=1.0, line_count=6, word_gap=60):
    """Words of five uprights, 30 high and 20 apart, on lines that are 90 apart."""
    page = np.zeros((round(700 * scale), round(1300 * scale)), np.uint8)
    shear_px = 30 * np.tan(np.radians(slant_deg))
    for line, word, stroke in np.ndindex(line_count, 7, 5):
        base_point = np.array([50 + word * (80 + word_gap) + 20 * stroke, 80 + 90 * line])
        ends = np.round(
            scale * np.array([base_point, base_point + np.array([shear_px, -30])])
        ).astype(int)
        cv2.line(page, tuple(ends[0]), tuple(ends[1]), 1, round(2 * scale))
    return page > 0


def measure_by_name(mask):
    return dict(zip((entry.name for entry in MEASURES), measure_handwriting(mask), strict=True))


@pytest.mark.parametrize("slant_deg", [-25, 0, 15, 35])
def test_slant_matches_rendered_angle(slant_deg):
    assert measure_by_name(render_strokes(slant_deg))["slant_deg"] == pytest.approx(
        slant_deg, abs=3
    )


@pytest.mark.parametrize("scale", [1, 2])
def test_lengths_are_scale_invariant(scale):
    measures = measure_by_name(render_strokes(scale=scale))
    assert measures["line_pitch"] == pytest.approx(90 / 32, rel=0.1)
    assert measures["word_gap"] == pytest.approx(57 / 32, rel=0.1)
    assert measures["extension"] == pytest.approx(1, rel=0.1)


def test_word_gap_matches_rendered_gap():
    assert measure_by_name(render_strokes(word_gap=90))["word_gap"] == pytest.approx(
        87 / 32, rel=0.1
    )


def test_line_pitch_is_nan_for_single_line():
    assert np.isnan(measure_by_name(render_strokes(line_count=1))["line_pitch"])


@pytest.mark.parametrize("shape", [(1, 1), (1, 200), (200, 1), (40, 40)])
@pytest.mark.parametrize("ink_fraction", [0, 0.3, 1])
def test_measure_handwriting_handles_degenerate_masks(shape, ink_fraction):
    measures = measure_handwriting(np.random.default_rng(0).random(shape) < ink_fraction)
    assert measures.shape == (len(MEASURES),)
    assert not np.isinf(measures).any()
