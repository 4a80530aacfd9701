from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.file_encodings import encode_image
from samehand.errors import Refusal, UsageError
from samehand.imaging.ink import Ink
from samehand.io.source import Region, Source
from samehand.segmentation.units import read_units
from samehand.segmentation.words import segment_words
from samehand.visualization.segmentation_overlay import (
    UNUSED_COLOURS,
    USED_COLOURS,
    render_segmentations,
)
from training.example import (
    EXAMPLE_DIRECTORY,
    FIRST_STYLE,
    PAGES,
    generate_synthetic_page,
    generate_word_paths,
)

SENTENCE = "The money for the roof is in the blue tin behind the flour."
LINE = generate_synthetic_page(SENTENCE, FIRST_STYLE, 5)
NUMERALS = "零一二三四五六七八九十百千万亿"


def render_word_image(word):
    image = np.full((130, 300), 255, np.uint8)
    for path in generate_word_paths(word, FIRST_STYLE, np.random.default_rng(0)):
        points = np.c_[20 + 24 * path.real, 80 - 24 * path.imag].round().astype(np.int32)
        cv2.polylines(image, [points], False, 0, 3)
    return Image.fromarray(image)


def compute_centres(units):
    return np.array([ink.to_page @ (*np.divide(ink.mask.shape[::-1], 2), 1) for ink in units])


def assert_refused(source, code):
    with pytest.raises(Refusal) as caught:
        read_units(source)
    assert caught.value.code == code
    return caught.value.diagnostic.parameters


def has_colour(image, colours):
    return any((image == colour).all(axis=2).any() for colour in colours)


@pytest.mark.parametrize("text", [None, "the roof fell"])
def test_read_units_takes_units_from_file_names(tmp_path, text):
    for name in ("roof", "roof_2", "blue"):
        render_word_image(name.removesuffix("_2")).save(tmp_path / f"{name}.png")
    assert [ink.unit for ink in read_units(Source(tmp_path, text=text))] == ["blue", "roof", "roof"]


def test_read_units_labels_whole_image_with_single_word():
    (ink,) = read_units(Source(render_word_image("roof"), text="roof."))
    assert ink.unit == "roof"


def test_read_units_skips_blank_page():
    blank_page = Image.new("L", (300, 130), 255)
    file = encode_image(
        blank_page, "TIFF", save_all=True, append_images=[render_word_image("roof")]
    )
    assert [ink.page for ink in read_units(Source(file, name="roof.tif"))] == [2]
    with pytest.raises(Refusal, match="blank"):
        read_units(Source(blank_page, name="roof.tif"))


def test_read_units_crops_to_region():
    image = np.hstack([render_word_image("behind"), render_word_image("roof")])
    (ink,) = read_units(Source(image, text="roof", regions=(Region(300, 0, 600, 130),)))
    rows, columns = np.nonzero(ink.mask)
    x, y = np.rint(ink.to_page @ (columns, rows, np.ones_like(rows))).astype(int)
    assert x.min() > 300
    assert np.mean(image[y, x] == 0) > 0.8


@pytest.mark.parametrize("name", [None, "IMG_0042.jpg", "scan.png", "Page 001.png"])
def test_read_units_refuses_default_file_name(name):
    assert_refused(Source(render_word_image("roof"), name=name), "text.missing")


def test_read_units_refuses_full_page_as_single_unit():
    mismatch = assert_refused(EXAMPLE_DIRECTORY / "other.png", "text.mismatch")["mismatch"]
    assert mismatch.to_dict() == {"code": "text.excess_ink", "parameters": {"unit": "other"}}


def test_read_units_excludes_specks_from_component_count():
    image = np.array(render_word_image("roof").resize((900, 390)))
    for x in range(150, 890, 10):
        image[20:23, x : x + 3] = image[360:363, x : x + 3] = 0
    assert len(read_units(Source(image, text="of"))) == 1


def test_read_units_rejects_text_without_words():
    with pytest.raises(UsageError) as caught:
        read_units(Source(LINE, text="..."))
    assert caught.value.code == "text.no_words"


def test_read_units_segments_line_into_words():
    units = read_units(Source(LINE, text=SENTENCE))
    assert [ink.unit for ink in units] == SENTENCE.removesuffix(".").split()
    assert (np.diff(compute_centres(units)[:, 0]) > 0).all()
    assert not units[0].notes


@pytest.mark.parametrize("name", ["questioned", "other"])
def test_read_units_segments_multiple_lines(name):
    text = PAGES[name][1]
    units = read_units(Source(EXAMPLE_DIRECTORY / f"{name}.png", text=text))
    words = [word.strip(".,") for word in text.split()]
    remaining_words = iter(words)
    assert all(ink.unit in remaining_words for ink in units)
    assert len(units) >= 0.97 * len(words)


def test_segment_words_orders_right_to_left_text():
    hebrew = SENTENCE.translate({c: "י" if chr(c) in "il" else "ה" for c in range(65, 123)})
    mask = np.asarray(LINE.convert("L"))[:, ::-1] < 128
    segmentation = segment_words(Ink(mask), hebrew)
    assert len(segmentation.units) == 13
    assert not segmentation.is_read
    assert (np.diff(compute_centres(segmentation.units)[:, 0]) < 0).all()


@pytest.mark.parametrize(
    "text",
    [
        "It is the measurements of a hall that we shall send on afterwards",
        "The money",
        "天地玄黄宇宙洪荒",
    ],
)
def test_mismatched_text_is_refused_and_rendered_as_unused(text):
    source = Source(LINE, text=text, name="line.png")
    assert assert_refused(source, "text.mismatch")["title"] == "line.png"
    image, (caption,) = render_segmentations(source)
    assert has_colour(image, UNUSED_COLOURS) and not has_colour(image, USED_COLOURS)
    assert "does not match" in caption


def test_render_segmentations_numbers_words():
    image, (caption,) = render_segmentations(Source(LINE, text=SENTENCE))
    assert has_colour(image, USED_COLOURS) and not has_colour(image, UNUSED_COLOURS)
    assert "1 The, 2 money, 3 for" in caption


@pytest.mark.parametrize("seed", range(20))
def test_segment_words_returns_either_units_or_mismatch(seed):
    rng = np.random.default_rng(seed)
    mask = rng.random(rng.choice([1, 3, 40, 150], 2)) < rng.choice([0.003, 0.05, 0.7])
    mask[0, 0] = True
    segmentation = segment_words(
        Ink(mask), rng.choice(["a b", "天地，人", "غزال صخر", "a - b c d e"])
    )
    assert bool(segmentation.units) != bool(segmentation.mismatch)


@pytest.fixture
def character_images(data):
    """Real characters, each in the middle of a cell of 100 pixels."""
    cells = {}
    for number, character in enumerate(NUMERALS, 1):
        grey = cv2.imread(str(data / f"chinese_characters/001/c{number:02}_01.jpg"), 0)
        x, y, width, height = cv2.boundingRect((grey > 40).astype(np.uint8))
        affine = np.float32([[3, 0, 50 - 3 * (x + width / 2)], [0, 3, 50 - 3 * (y + height / 2)]])
        cells[character] = 255 - cv2.warpAffine(grey, affine, (100, 100), flags=cv2.INTER_CUBIC)
    return cells


@pytest.mark.parametrize(("axis", "text"), [(0, "八千六百三十一万亿"), (1, "八千七百五十四万亿")])
def test_read_units_segments_real_chinese_characters(character_images, axis, text):
    source = Source(np.concatenate([character_images[c] for c in text], 1 - axis), text=text)
    units = read_units(source)
    assert "".join(ink.unit for ink in units) == text
    np.testing.assert_allclose(compute_centres(units)[:, axis], np.arange(50, 900, 100), atol=12)
    assert_refused(replace(source, text="天地玄黄宇宙洪荒日"), "text.mismatch")


@pytest.mark.parametrize("in_columns", [False, True])
def test_segment_words_aligns_chinese_grid_despite_text_errors(character_images, in_columns):
    written = np.array(list("八千七百五十四万亿零六百九十三万四千五百八十七亿")).reshape(3, 8)
    grid = written[::-1].T if in_columns else written
    padding = ((0, 0), (20, 20)) if in_columns else ((20, 20), (0, 0))
    page = np.block([[np.pad(character_images[c] < 200, padding) for c in row] for row in grid])
    text = "".join(written.ravel()).replace("零", "□").replace("九", "").replace("六", "六海")
    segmentation = segment_words(Ink(page), text)
    assert "海" in segmentation.omitted_units
    assert len(segmentation.units) >= 20
    columns, rows = (compute_centres(segmentation.units) * grid.shape[::-1] // page.shape[::-1]).T
    assert grid[rows.astype(int), columns.astype(int)].tolist() == [
        ink.unit for ink in segmentation.units
    ]


def test_marked_word_keeps_its_text_whatever_the_file_name():
    image = np.hstack([render_word_image("behind"), render_word_image("roof")])
    source = Source(image, name="天.png", text="roof", regions=(Region(300, 0, 600, 130),))
    assert [ink.unit for ink in read_units(source)] == ["roof"]


def test_read_units_segments_real_arabic_words(data):
    words = {"qashtah": "قشطة", "fasayakfeekahum": "فسيكفيكهم", "sakhar": "صخر", "ghazaal": "غزال"}
    images = [cv2.imread(str(data / f"arabic_words/001/{name}_01.webp"), 0) for name in words]
    line = np.hstack([np.pad(image, 40, constant_values=255) for image in images[::-1]])
    units = read_units(Source(line, text=" ".join(words.values())))
    assert [ink.unit for ink in units] == list(words.values())
    assert (np.diff(compute_centres(units)[:, 0]) < 0).all()
