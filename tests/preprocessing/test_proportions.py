import cv2
import numpy as np
import pytest
from PIL import Image

import samehand
from samehand.io.pages import Page
from samehand.methods.free_text.preprocessing import preprocess_page
from samehand.methods.free_text.proportions import MAX_PEN_ASPECT, measure_pen_aspect
from samehand.population.archive import BUNDLED_DIRECTORY


def read_example(name):
    return np.asarray(Image.open(BUNDLED_DIRECTORY / "example" / f"{name}.png").convert("L"))


def halve_height(grey):
    return cv2.resize(grey, None, fx=1, fy=0.5, interpolation=cv2.INTER_AREA)


def test_pen_aspect_depends_on_pen_and_not_on_letter_shape():
    flat, round_ = np.zeros((2, 200, 200), np.uint8)
    cv2.ellipse(flat, (100, 100), (80, 40), 0, 0, 360, 255, 8)
    cv2.circle(round_, (100, 100), 80, 255, 8)
    assert measure_pen_aspect(flat > 127) > MAX_PEN_ASPECT
    assert measure_pen_aspect(halve_height(round_) > 127) == pytest.approx(0.5, abs=0.12)


def test_half_height_page_is_stretched_and_maps_back_to_page():
    fax = halve_height(read_example("questioned"))
    ink = preprocess_page(Page(fax)).ink
    assert [note.code for note in ink.notes] == ["page.half_height"]
    on_page = cv2.warpAffine(ink.mask * np.uint8(255), ink.to_page, fax.shape[::-1]) > 127
    assert (fax[on_page] < 200).mean() > 0.9
    assert samehand.verify(fax, [read_example("known-1")]).log10_lr > 0.5


def test_flat_writing_in_round_pen_is_not_stretched():
    flat = halve_height(cv2.erode(read_example("questioned"), np.ones((5, 1), np.uint8)))
    assert "page.half_height" not in [note.code for note in preprocess_page(Page(flat)).ink.notes]
