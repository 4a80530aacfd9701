import cv2
import numpy as np
import pytest

from samehand.features.directional import (
    count_sub_block_elements,
    extract_contour,
    extract_directional_elements,
    normalize_character,
)


def render_strokes(*lines, scale=1, stroke_width_px=7):
    image = np.zeros((200 * scale, 200 * scale), np.uint8)
    for line in lines:
        cv2.polylines(image, [np.array(line) * scale], False, 1, stroke_width_px)
    return image.astype(bool)


HOOK = [(30, 40), (160, 40), (150, 170), (110, 150)], [(90, 15), (40, 170)]


def test_normalize_character_centres_centroid():
    frame = normalize_character(render_strokes(*HOOK))
    assert np.argwhere(frame).mean(axis=0) == pytest.approx([31.5, 31.5], abs=1)


def test_count_sub_block_elements_counts_square_contour():
    frame = np.zeros((1, 64, 64), bool)
    frame[0, 10:20, 10:20] = True
    contour = extract_contour(frame)
    assert contour.sum() == 36
    # Nine links along each side and one across each corner, each counted from both ends.
    assert count_sub_block_elements(contour).sum(axis=(0, 2, 3)).tolist() == [36, 36, 4, 4]


@pytest.mark.parametrize(
    ("end", "direction"), [((180, 100), 0), ((100, 180), 1), ((180, 20), 2), ((180, 180), 3)]
)
def test_directional_elements_peak_at_stroke_direction(end, direction):
    (vector,) = extract_directional_elements([render_strokes([(100, 100), end])])
    assert vector.shape == (196,)
    assert vector.reshape(4, 49)[direction].sum() > 0.6 * vector.sum()


def test_directional_elements_are_robust_to_translation_and_scale():
    mask = render_strokes(*HOOK)
    first, moved, larger, mirrored = extract_directional_elements(
        [
            mask,
            np.pad(mask, ((50, 0), (0, 300))),
            render_strokes(*HOOK, scale=4, stroke_width_px=28),
            mask[:, ::-1],
        ]
    )
    assert moved == pytest.approx(first)
    assert np.linalg.norm(larger - first) < np.linalg.norm(mirrored - first) / 3


def test_normalize_character_keeps_thin_stroke_connected():
    frame = normalize_character(
        render_strokes([(10, 10), (190, 10), (190, 190)], scale=5, stroke_width_px=1)
    )
    assert cv2.connectedComponents(frame.view(np.uint8))[0] == 2


def test_directional_elements_are_independent_of_batch():
    masks = list(np.random.default_rng(0).random((130, 9, 9)) < 0.5)
    batch_vectors = extract_directional_elements(masks)
    assert batch_vectors[-1] == pytest.approx(extract_directional_elements(masks[-1:])[0])
    assert extract_directional_elements([]).shape == (0, 196)
