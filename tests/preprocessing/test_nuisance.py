"""Nuisance is drawn here by code of its own, not by the generators that trained the network."""

from importlib.resources import files

import cv2
import numpy as np
import pytest

from samehand.imaging.binarization import convert_to_grey
from samehand.imaging.ink_serialization import pack_ink, unpack_ink
from samehand.io.pages import Page, read_pages
from samehand.preprocessing.binarized_page import binarize_page
from samehand.preprocessing.cleaning import clean_page
from samehand.preprocessing.component_classification import ComponentClass
from samehand.preprocessing.layout import estimate_layout
from samehand.preprocessing.nuisance_removal import binarize_without_nuisance
from samehand.visualization.page_overlay import COLOURS, render_page_overlay


def load_grey(path):
    return convert_to_grey(next(read_pages(path)).pixels)


@pytest.fixture(scope="module")
def writing():
    return load_grey((files("samehand") / "bundled" / "example" / "questioned.png").read_bytes())


def draw_loops(page, left, right, y, radius, period):
    phase = np.arange(0, (right - left) / period * 2 * np.pi, 0.15)
    radii = radius * (1 + 0.12 * np.sin(0.23 * phase + y))
    x = left + phase * period / (2 * np.pi) + 0.6 * radii * np.cos(phase)
    points = np.stack([x, y + radii * np.sin(phase)], axis=1).astype(np.int32)
    cv2.polylines(page, [points], False, 30, 3, cv2.LINE_AA)


def scribble_right_third(writing):
    page, width = writing.copy(), writing.shape[1]
    profile = cv2.GaussianBlur(255.0 - writing.mean(axis=1, keepdims=True), (0, 0), 12)[:, 0]
    for y in np.flatnonzero((profile[1:-1] > profile[:-2]) & (profile[1:-1] > profile[2:])):
        draw_loops(page, 0.66 * width, 0.97 * width, y, 24, 14)
    return page


def draw_used_ink(cleaned, shape):
    assert cleaned.ink is not None, cleaned.refusal
    return cv2.warpAffine(cleaned.ink.mask * np.uint8(255), cleaned.ink.to_page, shape[::-1]) > 127


def compute_share_near(mask, other):
    return (cv2.dilate(other.astype(np.uint8), np.ones((7, 7), np.uint8)) > 0)[mask].mean()


def assert_binarization_is_unchanged(grey):
    layout = estimate_layout(grey)
    actual, expected = binarize_without_nuisance(grey, layout), binarize_page(grey, layout)
    assert actual.nuisance is None
    assert np.array_equal(actual.darkness, expected.darkness)


def test_clean_page_is_unchanged(writing):
    assert_binarization_is_unchanged(writing)
    ink = clean_page(Page(writing)).ink
    assert ink.excluded_fraction == ink.nuisance_fraction == 0


@pytest.mark.parametrize(
    "path", ["cerug/047_chinese1.tif", "icfhr2012_arabic/092_t111.webp", "hebrew/0819.webp"]
)
def test_clean_page_in_another_script_is_unchanged(data, path):
    assert_binarization_is_unchanged(load_grey(data / path))


def test_tall_narrow_writing_is_not_taken_for_doodles(data):
    assert_binarization_is_unchanged(load_grey(data / "csafe" / "w0495_s01_pWOZ_r01.webp"))


def test_scribbles_are_excluded_measured_and_shown(writing):
    page = Page(scribble_right_third(writing))
    cleaned = clean_page(page)
    used, is_written = draw_used_ink(cleaned, writing.shape), writing < 150
    assert compute_share_near(used, is_written) > 0.97
    is_written[:, int(0.6 * writing.shape[1]) :] = False
    assert compute_share_near(is_written, used) > 0.9
    assert 0.3 < cleaned.ink.excluded_fraction < 0.9
    assert unpack_ink(pack_ink(cleaned.ink)).excluded_fraction == cleaned.ink.excluded_fraction
    overlay = render_page_overlay(page, cleaned=cleaned)
    assert (overlay == COLOURS[ComponentClass.DELETED]).all(axis=2).sum() > 1000
    assert "scribbles and strikes" in cleaned.removed_labels


def test_page_of_loops_is_refused():
    page = np.full((700, 1400), 250, np.uint8)
    for y in range(70, 650, 80):
        draw_loops(page, 60, 1330, y, 20, 30)
    assert clean_page(Page(page)).refusal.code == "page.only_scribbles"


def test_writing_under_rows_of_loops_is_kept(writing):
    page = np.pad(writing, ((420, 0), (0, 0)), constant_values=int(np.median(writing)))
    is_written = page < 150
    for y in range(50, 400, 80):
        draw_loops(page, 60, page.shape[1] - 60, y, 20, 30)
    used = draw_used_ink(clean_page(Page(page)), page.shape)
    assert compute_share_near(used, is_written) > 0.97
    assert compute_share_near(is_written, used) > 0.9


def test_dashed_grid_is_removed_from_binary_scan(writing):
    y, x = np.indices(writing.shape)
    is_grid = ((y % 59 < 3) & (x % 22 < 12)) | ((x % 59 < 3) & (y % 22 < 12))
    is_written = writing < 150
    cleaned = clean_page(Page(~(is_grid | is_written) * np.uint8(255)))
    used = draw_used_ink(cleaned, writing.shape)
    assert compute_share_near(used, is_written) > 0.95
    assert compute_share_near(is_written, used) > 0.9
    assert cleaned.ink.excluded_fraction < 0.1


def test_grainy_strokes_are_mended(writing):
    strokes = cv2.dilate((writing < 150).astype(np.uint8), np.ones((3, 3), np.uint8))
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(size=writing.shape), (0, 0), 0.8)
    pencil = (240 - 150 * strokes * (grain > -0.05)).astype(np.uint8)
    used = draw_used_ink(clean_page(Page(pencil)), writing.shape)

    def count_contours(mask):
        return len(cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0])

    assert count_contours(pencil < 200) > 5 * count_contours(strokes)
    assert count_contours(used) < 0.5 * count_contours(pencil < 200)
    assert compute_share_near(strokes > 0, used) > 0.9


def test_letter_size_of_binary_pencil_scan_is_not_that_of_its_grain(writing):
    strokes = cv2.dilate((writing < 150).astype(np.uint8), np.ones((4, 4), np.uint8)) > 0
    grain = cv2.GaussianBlur(np.random.default_rng(1).normal(size=writing.shape), (0, 0), 0.7)
    binarized = clean_page(Page(~(strokes & (grain > 0.1)) * np.uint8(255))).binarized
    expected_px = estimate_layout(writing).size_px
    assert 0.75 < binarized.size_px / binarized.scale / expected_px < 2


@pytest.mark.parametrize(
    "path", ["cedar_signatures/31/g22.webp", "arabic_words/036/mehras_10.webp"]
)
def test_single_word_or_signature_is_not_called_blank(data, path):
    refusal = clean_page(next(read_pages(data / path))).refusal
    assert refusal is None or refusal.code == "page.isolated_marks"


@pytest.mark.parametrize(
    "path", ["csafe/w0679_s01_pLND_r01.webp", "icfhr2012_arabic/092_t111.webp"]
)
def test_neat_handwriting_is_not_classified_as_print(data, path):
    classes = clean_page(Page(load_grey(data / path))).classes
    assert (classes == ComponentClass.PRINT).mean() < 0.005
