import cv2
import numpy as np
import pytest
from PIL import Image

from samehand.imaging.skeleton import render_skeleton, skeletonize_mask
from training.example import EXAMPLE_DIRECTORY


def load_example():
    return np.array(Image.open(EXAMPLE_DIRECTORY / "questioned.png").convert("L"))


def test_skeletonize_mask_thins_bar_to_centre_row():
    mask = np.zeros((20, 60), bool)
    mask[8:13, 10:50] = True
    skeleton = skeletonize_mask(mask)
    assert set(skeleton.points[:, 1] + skeleton.corner[1]) == {10}
    assert skeleton.lengths_px.sum() == 36


@pytest.mark.parametrize("stroke_width_px", [2, 5, 9])
def test_skeleton_length_is_invariant_to_stroke_width(stroke_width_px):
    ring = cv2.circle(np.zeros((140, 140), np.uint8), (70, 70), 50, 1, stroke_width_px)
    assert skeletonize_mask(ring > 0).lengths_px.sum() == pytest.approx(2 * np.pi * 50, rel=0.07)


def test_skeletonize_mask_preserves_topology_and_input():
    blobs = cv2.GaussianBlur(np.random.default_rng(0).random((90, 120)), (0, 0), 2) > 0.5
    original, thinned = blobs.copy(), np.zeros_like(blobs)
    skeleton = skeletonize_mask(blobs)
    thinned[tuple((skeleton.points + skeleton.corner).astype(int).T[::-1])] = True

    def count_components_and_holes(mask):
        ink = np.pad(mask, 1).astype(np.uint8)
        return cv2.connectedComponents(ink)[0], cv2.connectedComponents(1 - ink, connectivity=4)[0]

    assert count_components_and_holes(thinned) == count_components_and_holes(blobs)
    assert (blobs == original).all()


@pytest.mark.parametrize("scale", [0.6, 1.7])
def test_skeleton_size_is_proportional_to_scale(scale):
    sizes = [
        skeletonize_mask(cv2.resize(load_example(), None, fx=factor, fy=factor) < 160).size_px
        for factor in (1, scale)
    ]
    assert sizes[1] / sizes[0] == pytest.approx(scale, rel=0.06)


def test_skeleton_size_is_robust_to_small_line_spacing(data):
    grey = np.array(Image.open(next(data.glob("csafe/w0279_*"))).convert("L"))
    assert 15 < skeletonize_mask(grey < 190).size_px < 45


def test_render_skeleton_intensity_is_scale_invariant():
    line = np.zeros((3, 400), bool)
    line[1] = True
    column_sums = [
        render_skeleton(skeletonize_mask(line), scale)[:, 40].sum() for scale in (0.25, 0.5, 1)
    ]
    assert column_sums == pytest.approx([400] * 3, rel=0.04)
