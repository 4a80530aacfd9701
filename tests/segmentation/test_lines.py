from dataclasses import replace

import cv2
import numpy as np
import pytest

from samehand.imaging.ink import Ink
from samehand.methods.free_text.preprocessing import read_page_inks
from samehand.segmentation.lines import segment_lines
from training.example import FIRST_STYLE, PAGES, generate_page_paths

TEXT = PAGES["questioned"][1].split()


def render_line_labels(pitch_px, slopes, sag_px=0):
    """Return each pixel's 1-based line label. The last line is a single word."""
    rng = np.random.default_rng(0)
    labels = np.zeros((1300, 1500), np.uint8)
    for line, slope in enumerate(slopes):
        words = TEXT[9 * line : 9 * line + (9 if line < len(slopes) - 1 else 1)]
        for path in generate_page_paths(" ".join(words), replace(FIRST_STYLE, size_px=20), rng):
            y = path.imag + 300 + line * pitch_px + slope * path.real
            points = np.c_[path.real, y + sag_px * np.sin(path.real / 300)].round().astype(np.int32)
            cv2.polylines(labels, [points], False, line + 1, 2)
    return labels


@pytest.mark.parametrize(
    "labels",
    [
        render_line_labels(90, [0] * 5),
        render_line_labels(52, [0] * 5),
        render_line_labels(70, [-0.2] * 5),
        render_line_labels(70, [-0.04, -0.02, 0, 0.03, 0.05]),
        render_line_labels(70, [0] * 5, sag_px=30),
    ],
    ids=["separate", "touching", "skewed", "diverging", "curved"],
)
def test_segment_lines_assigns_pixels_to_correct_line(labels):
    lines = segment_lines(Ink(labels > 0))
    assert len(lines) == 5
    assert sum(line.mask.sum() for line in lines) == np.count_nonzero(labels)
    for label, line in enumerate(lines, 1):
        rows, columns = np.nonzero(line.mask)
        left, top = line.to_page[:, 2].astype(int)
        assert np.mean(labels[rows + top, columns + left] == label) > 0.94


@pytest.mark.parametrize("seed", range(30))
def test_segment_lines_preserves_pixel_count(seed):
    rng = np.random.default_rng(seed)
    mask = rng.random(rng.choice([1, 2, 9, 70, 200], 2)) < rng.choice([0, 0.001, 0.05, 0.6, 1])
    assert sum(line.mask.sum() for line in segment_lines(Ink(mask))) == mask.sum()


def test_segment_lines_counts_lines_of_real_page(data):
    (ink,) = read_page_inks(data / "icfhr2012_arabic" / "001_1.webp")
    assert len(segment_lines(ink)) == 3
