import cv2
import numpy as np
import pytest

from samehand.imaging.components import label_components
from samehand.preprocessing.ruling import detect_dotted_lines, remove_ruling_lines


@pytest.mark.parametrize("darkness", [60, 255])
@pytest.mark.parametrize("rise_px", [0, 40])
def test_remove_ruling_lines_preserves_crossing_strokes(darkness, rise_px):
    strokes = np.zeros((200, 900), np.uint8)
    for left in range(100, 800, 90):
        cv2.line(strokes, (left, 60), (left + 25, 160), 255, 3)
    line = cv2.line(np.zeros_like(strokes), (0, 90), (899, 90 + rise_px), darkness, 2)
    residual = remove_ruling_lines(np.maximum(strokes, line), 14, 24)[0] > 30
    assert residual[strokes > 0].mean() > 0.995
    assert not residual[cv2.dilate(strokes, np.ones((9, 9))) == 0].any()


def test_remove_ruling_lines_preserves_word_length_stroke():
    stroke = cv2.line(np.zeros((100, 1500), np.uint8), (100, 50), (400, 50), 255, 3)
    assert np.array_equal(remove_ruling_lines(stroke, 14, 24)[0], stroke)


def test_detect_dotted_lines_ignores_isolated_dot():
    mask = np.zeros((200, 900), np.uint8)
    for centre in [(400, 40), *((left, 120) for left in range(20, 880, 14))]:
        cv2.circle(mask, centre, 2, 255, -1)
    is_dotted = detect_dotted_lines(label_components(mask), 24)
    assert not is_dotted[0]
    assert is_dotted[1:].all()
