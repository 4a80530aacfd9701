import cv2
import numpy as np
import pytest

from samehand.imaging.form_lines import remove_form_line, remove_frame


def draw_strokes(*lines):
    image = np.zeros((120, 300), np.uint8)
    for start, end in lines:
        cv2.line(image, start, end, 1, 4)
    return image > 0


def test_remove_frame_keeps_enclosed_word():
    word = draw_strokes(((40, 30), (90, 90)), ((90, 90), (250, 40)))
    framed = word.copy()
    framed[-4:-2] = True
    assert (remove_frame(framed) == word).all()


def test_remove_frame_keeps_tightly_cropped_strokes():
    character = draw_strokes(((30, 8), (270, 2)), ((60, 60), (240, 55)), ((0, 118), (299, 108)))
    assert (remove_frame(character) == character).all()
    dash = np.ones((4, 300), bool)
    assert remove_frame(dash).all()


@pytest.mark.parametrize("dash", [300, 12])
def test_remove_form_line_keeps_crossing_strokes_connected(dash):
    word = draw_strokes(((40, 20), (90, 110)), ((90, 110), (150, 15)), ((150, 15), (240, 105)))
    line = cv2.line(np.zeros((120, 300), np.uint8), (0, 70), (299, 75), 1, 2) > 0
    result = remove_form_line(word | line & (np.arange(300) % (dash + 4) < dash))
    assert cv2.connectedComponents(result.astype(np.uint8))[0] == 2
    assert (result != word).sum() < 0.05 * word.sum()


def test_remove_form_line_keeps_handwritten_underline():
    image = draw_strokes(((40, 20), (90, 80)), ((90, 80), (150, 15))).astype(np.uint8)
    signature = cv2.ellipse(image, (150, 95), (140, 8), 0, 0, 180, 1, 3) > 0
    assert (remove_form_line(signature) == signature).all()
