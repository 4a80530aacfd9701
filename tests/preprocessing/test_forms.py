import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from samehand.errors import Refusal
from samehand.io.pages import Page
from samehand.io.source import Source
from samehand.methods.signature.method import METHOD
from samehand.preprocessing.unit_ink import binarize_unit, extract_unit_ink
from samehand.segmentation.units import read_units


@pytest.fixture
def signature(data):
    grey = cv2.imread(str(data / "cedar_signatures/40/g01.webp"), cv2.IMREAD_GRAYSCALE)
    grey = np.pad(grey, 70, constant_values=int(np.median(grey)))
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


def add_layer(pixels, kind):
    layer = Image.new("RGB", pixels.shape[1::-1], "white")
    draw, (width, height), font = ImageDraw.Draw(layer), layer.size, ImageFont.load_default(24)
    if kind == "caption":
        draw.text((80, height - 50), "Signature of the witness", "black", font)
    elif kind == "box":
        draw.rectangle((30, 30, width - 30, height - 30), None, "black", 3)
    else:
        draw.circle((width / 2, height / 2), 110, None, (220, 70, 70), 4)
        draw.text((width / 2, height / 2), "REGISTERED", (220, 70, 70), font, "mm")
    return (pixels * (np.asarray(layer) / 255)).astype(np.uint8)


@pytest.mark.parametrize(("kind", "min_iou"), [("caption", 0.98), ("box", 0.98), ("stamp", 0.85)])
def test_extract_unit_ink_recovers_signature_from_form(signature, kind, min_iou):
    expected = binarize_unit(signature)[0]
    ink = extract_unit_ink(Page(add_layer(signature, kind)), may_be_on_form=True)
    assert (ink.mask & expected).sum() > min_iou * (ink.mask | expected).sum()
    assert [note.code for note in ink.notes] == ["text.form_removed"]
    assert ink.nuisance_fraction > 0.002 or kind != "stamp"


@pytest.mark.parametrize("dataset", ["cedar_signatures", "dutch_signatures", "arabic_words"])
def test_extract_unit_ink_keeps_bare_writing_unchanged(data, dataset):
    paths = sorted((data / dataset).rglob("*.webp"))
    for path in paths[:: len(paths) // 4]:
        grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        ink = extract_unit_ink(Page(grey), may_be_on_form=True)
        assert np.array_equal(ink.mask, binarize_unit(grey)[0])
        assert (ink.notes, ink.nuisance_fraction) == ((), 0)


def test_extract_unit_ink_keeps_blue_pen_under_tinted_shadow(signature):
    shadow = np.linspace((1, 0.95, 0.8), (0.55, 0.6, 0.7), signature.shape[1])
    pixels = (255 * (signature / 255) ** (1.5, 1.2, 0.5) * shadow).astype(np.uint8)
    assert not extract_unit_ink(Page(pixels), may_be_on_form=True).notes


def test_extract_unit_ink_removes_shadow_in_corner(signature):
    y, x = np.indices(signature.shape[:2])
    pixels = (signature[..., 0] * (0.8 + 0.2 * np.tanh((y + 0.4 * x - 60) / 40))).astype(np.uint8)
    assert binarize_unit(pixels)[0][:40].any()
    mask = extract_unit_ink(Page(pixels), may_be_on_form=True).mask
    assert not mask[:60].any()
    assert mask.sum() > 0.9 * binarize_unit(signature)[0].sum()


def test_extract_unit_ink_refuses_signature_under_dense_print(signature):
    layer = Image.new("L", signature.shape[1::-1], 255)
    text = "the undersigned hereby declares that all of this is true\n" * 25
    ImageDraw.Draw(layer).text((0, 0), text, 90, ImageFont.load_default(30), spacing=0)
    with pytest.raises(Refusal) as caught:
        extract_unit_ink(Page(np.minimum(signature[..., 0], layer)), may_be_on_form=True)
    assert caught.value.code == "text.inseparable"


@pytest.mark.parametrize("kind", ["caption", "box"])
def test_extract_unit_ink_refuses_unsigned_form(kind):
    pixels = add_layer(np.full((250, 600, 3), 250, np.uint8), kind)
    with pytest.raises(Refusal, match="Only print"):
        extract_unit_ink(Page(pixels), may_be_on_form=True)


def test_read_units_keeps_box_shaped_character():
    pixels = add_layer(np.full((300, 300, 3), 250, np.uint8), "box")
    (ink,) = read_units(Source(pixels, text="口"))
    assert np.array_equal(ink.mask, binarize_unit(pixels)[0])


@pytest.mark.parametrize("read", [read_units, METHOD.preprocess_source])
@pytest.mark.parametrize("blank_name", ["time_1.png", "time_3.png"])
def test_unusable_image_is_skipped_and_named(tmp_path, signature, read, blank_name):
    Image.new("L", (300, 100), 255).save(tmp_path / blank_name)
    with pytest.raises(Refusal, match="blank"):
        list(read(Source(tmp_path)))
    Image.fromarray(signature).save(tmp_path / "time_2.png")
    (ink,) = read(Source(tmp_path, text="signature"))
    (note,) = ink.notes
    assert note.code == "text.image_skipped"
    assert blank_name in note


def test_extract_unit_ink_keeps_small_neat_writing(data):
    for path in sorted((data / "german_words").rglob("*.webp"))[:3000:500]:
        grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        ink = extract_unit_ink(Page(grey), may_be_on_form=True)
        assert np.array_equal(ink.mask, binarize_unit(grey)[0])
