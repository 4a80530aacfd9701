from importlib.resources import files

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from samehand.errors import UsageError
from samehand.imaging.binarization import convert_to_grey
from samehand.imaging.orientation import apply_orientation
from samehand.io.manifest import read_manifest
from samehand.io.pages import Page, read_pages
from samehand.io.source import Region
from samehand.preprocessing.cleaning import clean_page
from samehand.preprocessing.component_classification import ComponentClass
from samehand.visualization.page_overlay import COLOURS, render_page_overlay
from training.simulated_pages import (
    draw_ruling,
    encode_jpeg,
    make_blank_page,
    paste_ink,
    simulate_photograph,
)
from training.typesetting import generate_drawing

BLACK, BLUE, RED = (20, 20, 20), (30, 45, 140), (210, 30, 40)
TOP, LEFT = 330, 80
PRINTED_TEXT = "Answer every question in the space below, and write your name on each make_page."


@pytest.fixture(scope="module")
def strokes():
    return load_strokes("questioned.png")


def load_strokes(name):
    """Synthetic strokes, 255 on the ink."""
    example = files("samehand") / "bundled" / "example" / name
    ink = 255 - convert_to_grey(next(read_pages(example.read_bytes())).pixels)
    return cv2.normalize(ink, None, 0, 255, cv2.NORM_MINMAX)


def render_print(line_count, width):
    image = Image.new("L", (width, 70 * line_count + 20))
    words = PRINTED_TEXT.split()
    for line in range(line_count):
        text = " ".join(words[line * 3 % 14 :] + words[: line * 3 % 14])
        ImageDraw.Draw(image).text((0, 70 * line), text, 255, ImageFont.load_default(44))
    return np.array(image)


def make_page(strokes, ink_colour=BLACK, background=(250, 250, 250)):
    page = make_blank_page((strokes.shape[0] + TOP + 100, strokes.shape[1] + 2 * LEFT), background)
    paste_ink(page, strokes, ink_colour, TOP, LEFT)
    return page


def make_ground_truth(strokes):
    return convert_to_grey(make_page(strokes)) < 150


def compute_recall_and_precision(page, ground_truth, regions=()):
    """The recall and precision of the ink mask against `ground_truth`, within 2 pixels."""
    cleaned = clean_page(page if isinstance(page, Page) else Page(page), regions)
    assert cleaned.ink is not None, cleaned.refusal
    mask = cleaned.ink.mask * np.uint8(255)
    used = cv2.warpAffine(mask, cleaned.ink.to_page, ground_truth.shape[::-1]) > 127
    dilated_mask, dilated_truth = (
        cv2.dilate(np.uint8(m), np.ones((5, 5))) for m in (used, ground_truth)
    )
    return dilated_mask[ground_truth].mean(), dilated_truth[used].mean()


def decode_page(content):
    return next(read_pages(content))


def test_clean_page_preserves_bilevel_pixels(strokes):
    ground_truth = make_ground_truth(strokes)
    ink = clean_page(Page(np.uint8(~ground_truth) * 255)).ink
    used = cv2.warpAffine(np.uint8(ink.mask), ink.to_page, ground_truth.shape[::-1]) > 0
    assert (used != ground_truth).sum() < 0.03 * ground_truth.sum()
    assert ink.notes == ()


@pytest.mark.parametrize(
    ("ink_colour", "background"),
    [((205, 205, 205), (250, 250, 250)), (BLUE, (235, 215, 150)), (RED, (225, 235, 250))],
    ids=["faint pencil", "tinted paper", "red ink"],
)
def test_clean_page_is_robust_to_colours_and_shadow(strokes, ink_colour, background):
    page = make_page(strokes, ink_colour, background)
    page[:, 700:] //= 2
    assert min(compute_recall_and_precision(page, make_ground_truth(strokes))) > 0.97


def test_clean_page_is_invariant_to_polarity(strokes):
    page = make_page(strokes)
    assert np.array_equal(clean_page(Page(page)).ink.mask, clean_page(Page(255 - page)).ink.mask)


@pytest.mark.parametrize("ruling_type", ["ruled", "squared"])
@pytest.mark.parametrize("colour", [(150, 180, 225), BLACK], ids=["pale", "black"])
def test_clean_page_removes_ruling_and_print(strokes, ruling_type, colour):
    page = make_page(strokes)
    paste_ink(page, draw_ruling(np.random.default_rng(0), page.shape[:2], ruling_type), colour)
    paste_ink(page, render_print(3, strokes.shape[1]), BLACK, 40, LEFT)
    recall, precision = compute_recall_and_precision(page, make_ground_truth(strokes))
    assert recall > 0.93
    assert precision > 0.97
    assert {"print", "ruling and boxes"} <= set(clean_page(Page(page)).removed_labels)


def test_clean_page_extracts_pencil_beside_print_and_scanner_border(strokes):
    page = make_page(strokes, ink_colour=(190, 190, 190))
    paste_ink(page, render_print(3, strokes.shape[1]), BLACK, 40, LEFT)
    page[:, :30] = page[-12:] = 0
    assert min(compute_recall_and_precision(page, make_ground_truth(strokes))) > 0.95


def test_clean_page_removes_show_through(strokes):
    page = make_page(strokes)
    paste_ink(
        page, cv2.GaussianBlur(strokes[:, ::-1], (0, 0), 1.5), (200, 200, 200), TOP - 145, LEFT
    )
    assert min(compute_recall_and_precision(page, make_ground_truth(strokes))) > 0.96


def test_clean_page_removes_minority_ink_colour(strokes):
    page = make_page(strokes, ink_colour=BLUE)
    paste_ink(page, load_strokes("other.png")[:200, :700], RED, 60, LEFT)
    page = decode_page(encode_jpeg(page, 80))
    assert min(compute_recall_and_precision(page, make_ground_truth(strokes))) > 0.97
    assert clean_page(page).ink.notes[0].code == "page.other_ink_removed"


@pytest.mark.parametrize("degrees", [-25, 7])
def test_clean_page_corrects_skew(strokes, degrees):
    page = np.array(Image.fromarray(make_page(strokes)).rotate(degrees, 3, True, fillcolor="white"))
    to_page = clean_page(Page(page)).ink.to_page
    assert np.degrees(np.arctan2(-to_page[1, 0], to_page[0, 0])) == pytest.approx(degrees, abs=1.5)


def test_clean_page_gives_similar_aspect_ratio_for_photo_and_scan(strokes):
    rng = np.random.default_rng(3)
    page = make_page(strokes, ink_colour=BLUE)
    paste_ink(page, draw_ruling(rng, page.shape[:2], "ruled"), (150, 180, 225))
    scan, photo = (
        clean_page(p).ink.mask for p in (Page(page), decode_page(simulate_photograph(rng, page)))
    )
    assert photo.shape[1] / photo.shape[0] == pytest.approx(scan.shape[1] / scan.shape[0], rel=0.15)


@pytest.mark.parametrize("orientation", range(8))
def test_clean_page_corrects_every_orientation(data, orientation):
    entry = read_manifest(data / "icdar2013" / "manifest.csv", ["calibration"])[0]
    grey = convert_to_grey(decode_page(entry.path).pixels)
    reoriented = np.ascontiguousarray(apply_orientation(grey, orientation))
    expected, ink = (clean_page(Page(pixels)).ink for pixels in (grey, reoriented))
    assert ink.mask.shape == pytest.approx(expected.mask.shape, abs=3)
    small, expected_small = (
        cv2.resize(np.float32(each.mask), (200, 40), interpolation=cv2.INTER_AREA).ravel()
        for each in (ink, expected)
    )
    assert np.corrcoef(small, expected_small)[0, 1] > 0.9
    assert bool(ink.notes) == (orientation > 0)
    assert min(compute_recall_and_precision(reoriented, reoriented < 128)) > 0.97


def test_clean_page_preserves_long_arabic_baselines(data):
    entries = read_manifest(data / "khatt_lines" / "manifest.csv", ["calibration"])[:60:4]
    assert len(entries) == 15
    for entry in entries:
        page = decode_page(entry.path)
        assert compute_recall_and_precision(page, page.pixels < 128)[0] > 0.97


def test_clean_page_applies_regions_to_downscaled_page(strokes):
    ground_truth = make_ground_truth(strokes)
    ground_truth[:, 600:900] = False
    height, width = ground_truth.shape
    regions = [Region(0, 0, 1200, 2 * height), Region(1800, 0, 9 * width, 2 * height, page=1)]
    ground_truth = cv2.resize(np.uint8(ground_truth), None, fx=2, fy=2) > 0
    assert (
        min(
            compute_recall_and_precision(Page(make_page(strokes), scale=0.5), ground_truth, regions)
        )
        > 0.95
    )


def test_clean_page_rejects_out_of_bounds_region(strokes):
    with pytest.raises(UsageError) as caught:
        clean_page(Page(make_page(strokes)), [Region(9000, 0, 9100, 50)])
    assert caught.value.code == "page.region_outside"


@pytest.mark.parametrize("ruling_type", ["", "ruled", "squared"])
def test_clean_page_classifies_noise_and_ruling_as_blank(ruling_type):
    rng = np.random.default_rng(0)
    page = rng.normal(235, 4, (900, 1400, 3)).clip(0, 255).astype(np.uint8)
    if ruling_type:
        paste_ink(page, draw_ruling(rng, page.shape[:2], ruling_type), (120, 140, 190))
    cleaned = clean_page(decode_page(encode_jpeg(page, 30)))
    assert cleaned.ink is None
    assert cleaned.is_blank
    assert cleaned.refusal.code == "page.blank"


def test_clean_page_refuses_print_only_page():
    cleaned = clean_page(Page(255 - render_print(9, 1600)))
    assert cleaned.refusal.code == "page.only_print"
    assert not cleaned.is_blank


def test_clean_page_refuses_duplicate_patches_as_font(strokes):
    cleaned = clean_page(Page(255 - np.tile(strokes[60:190, :420], (4, 4))))
    assert cleaned.refusal.code == "page.font"


def test_clean_page_accepts_duplicated_passage(strokes):
    tiled = np.tile(strokes, (1, 2))
    assert compute_recall_and_precision(255 - tiled, tiled > 128)[0] > 0.97


def test_clean_page_refuses_natural_images():
    from sklearn.datasets import load_sample_images

    for photo in load_sample_images().images:
        assert clean_page(Page(np.array(photo))).ink is None


@pytest.mark.parametrize("seed", range(4))
def test_clean_page_refuses_music_notation(seed):
    page = make_blank_page((900, 1600))
    paste_ink(page, generate_drawing(np.random.default_rng(seed), "music", page.shape[:2]), BLACK)
    assert clean_page(Page(page)).ink is None


@pytest.mark.parametrize("seed", range(8))
def test_clean_page_ignores_texture_around_blank_page(seed):
    photo = simulate_photograph(np.random.default_rng(seed), make_blank_page((1500, 2100)))
    assert clean_page(decode_page(photo)).ink is None


def test_clean_page_refuses_low_resolution(strokes):
    small = cv2.resize(make_page(strokes), None, fx=0.13, fy=0.13, interpolation=cv2.INTER_AREA)
    assert clean_page(Page(small)).refusal.code == "page.low_resolution"


def test_render_page_overlay_colours_components_by_class(strokes):
    page = make_page(strokes)
    paste_ink(page, render_print(3, strokes.shape[1]), BLACK, 40, LEFT)
    image = render_page_overlay(Page(page), longest_side_px=5000)
    assert image.shape == page.shape
    assert (
        tuple(np.median(image[make_ground_truth(strokes)], axis=0)) == COLOURS[ComponentClass.USED]
    )
    header = image[:TOP][convert_to_grey(page)[:TOP] < 100]
    assert tuple(np.median(header, axis=0)) == COLOURS[ComponentClass.PRINT]


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 400), st.integers(1, 700), st.integers(0, 2**32 - 1), st.booleans())
def test_clean_page_returns_ink_or_refusal_for_random_images(
    strokes, height, width, seed, coloured
):
    rng = np.random.default_rng(seed)
    coarse = rng.integers(0, 256, (*rng.integers(1, 60, 2), 3), np.uint8)
    pixels = cv2.resize(coarse, (width, height), interpolation=int(rng.integers(3)))
    if rng.random() < 0.6:
        pixels |= np.uint8(rng.choice([128, 240, 255]))
        paste_ink(pixels, strokes[rng.integers(300) :, rng.integers(900) :], BLUE)
    page = Page(pixels if coloured else convert_to_grey(pixels))
    cleaned = clean_page(page)
    assert (cleaned.ink is None) == bool(cleaned.refusal)
    assert cleaned.ink is None or cleaned.ink.mask.any()
    assert render_page_overlay(page, cleaned=cleaned).shape == (height, width, 3)


@pytest.mark.parametrize("orientation", [0, 1])
def test_clean_page_removes_small_print(data, orientation):
    entries = read_manifest(data / "icdar2013" / "manifest.csv", ["calibration"])[8:12]
    strokes = np.vstack([255 - next(read_pages(entry.path)).pixels[:, :2000] for entry in entries])
    page = make_page(strokes[strokes.any(axis=1)])
    small = cv2.resize(np.hstack([render_print(2, 1450)] * 3), None, None, 0.4, 0.4, cv2.INTER_AREA)
    paste_ink(page, small, BLACK, TOP - len(small), LEFT)
    cleaned = clean_page(Page(np.ascontiguousarray(apply_orientation(page, orientation))))
    components = cleaned.binarized.components
    top = cleaned.binarized.to_page[1 - orientation] @ [
        components.x,
        components.y,
        np.ones(len(components.x)),
    ]
    used = cleaned.classes == ComponentClass.USED
    print_area = np.count_nonzero(small > 127) * cleaned.binarized.scale**2
    assert np.count_nonzero(used[top < TOP - 5]) < 0.15 * print_area
    assert used[top > TOP].mean() > 0.98
