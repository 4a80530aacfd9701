import cv2
import numpy as np
import pytest

from samehand.features.skeleton_histograms import (
    assign_soft_bins,
    compute_direction_histograms,
    compute_stroke_width_histograms,
)
from samehand.features.skeleton_points import (
    batch_skeleton_points,
    compute_log_relative_stroke_width,
    render_canvas,
    sample_skeleton_points,
    split_centroid_offsets,
)
from samehand.features.unit_network import SHAPE_FEATURES, extract_unit_vectors


def render_ring(radius=60, stroke_width=5, frame=200):
    return (
        cv2.circle(np.zeros((frame, frame), np.uint8), (frame // 2,) * 2, radius, 1, stroke_width)
        > 0
    )


def render_zigzag(scale=1.0, stroke_width=5, shear=0):
    points = (
        np.array([(20, 120), (50 + shear, 20), (80, 120), (120 + shear, 40), (220, 110)]) * scale
    )
    image = np.zeros((round(150 * scale), round(260 * scale)), np.uint8)
    return cv2.polylines(image, [points.astype(np.int32)], False, 1, stroke_width) > 0


def test_sample_skeleton_points_matches_circle_geometry():
    sample = sample_skeleton_points(render_ring())
    assert sample.length == pytest.approx(2 * np.pi, rel=0.08)
    assert np.abs(sample.points) == pytest.approx(1, abs=0.05)
    assert np.abs((sample.tangents * sample.points.conj()).real).mean() < 0.05
    assert ((split_centroid_offsets(sample)[0] * sample.points.conj()).real < 0).all()


def test_direction_histograms_respond_most_to_shear():
    masks = [
        render_zigzag(),
        render_zigzag(stroke_width=11),
        render_zigzag(3, 9),
        np.pad(render_zigzag(), (70, 3)),
        render_zigzag(shear=25),
    ]
    baseline, *others = compute_direction_histograms(next(batch_skeleton_points(masks)))
    stroke_width, scale, translation, shear = np.linalg.norm(np.array(others) - baseline, axis=1)
    assert translation == 0
    assert max(stroke_width, scale) < shear / 2


def test_stroke_width_deviations_follow_taper():
    wedge = np.zeros((60, 300), np.uint8)
    cv2.fillPoly(wedge, [np.array([(20, 24), (280, 29), (280, 31), (20, 36)])], 1)
    sample = sample_skeleton_points(wedge > 0)
    assert np.corrcoef(sample.points.real, sample.stroke_width_deviations)[0, 1] < -0.8


def test_log_stroke_width_is_relative_to_radius():
    assert compute_log_relative_stroke_width(render_ring(120, 12, 300)) == pytest.approx(
        compute_log_relative_stroke_width(render_ring(60, 6)), abs=0.12
    )
    assert compute_log_relative_stroke_width(
        render_ring(60, 12)
    ) - compute_log_relative_stroke_width(render_ring(60, 6)) == pytest.approx(np.log(2), abs=0.12)


def test_assign_soft_bins_interpolates_between_nearest_bins():
    weights = assign_soft_bins(np.array([0, 0.125, -0.0625]), 4)
    assert weights == pytest.approx(np.array([[1, 0, 0, 0], [0.5, 0.5, 0, 0], [0.75, 0, 0, 0.25]]))


@pytest.mark.parametrize(
    "mask",
    [
        np.ones((1, 1), bool),
        np.ones((1, 900), bool),
        np.ones((900, 2), bool),
        np.ones((300, 300), bool),
        np.eye(1200, dtype=bool),
        np.random.default_rng(0).random((200, 200)) < 0.02,
        np.asfortranarray(render_zigzag())[::-1],
    ],
)
def test_unit_features_are_finite_for_degenerate_masks(mask):
    (batch,) = batch_skeleton_points([mask])
    vectors = extract_unit_vectors(batch)
    assert vectors.shape == (1, SHAPE_FEATURES.stop)
    assert all(
        np.isfinite(values).all()
        for values in (
            vectors,
            compute_stroke_width_histograms(batch),
            compute_log_relative_stroke_width(mask),
        )
    )


def test_render_canvas_is_independent_of_batch():
    batched = render_canvas(next(batch_skeleton_points([render_ring(), render_zigzag()])), (24, 48))
    single = render_canvas(next(batch_skeleton_points([render_zigzag()])), (24, 48))
    assert batched[1] == pytest.approx(single[0], abs=1e-6)
