import io
from importlib.resources import files

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from samehand.errors import Refusal, UsageError
from samehand.io.pages import Page
from samehand.io.source import Region, Source
from samehand.methods.free_text.preprocessing import read_page_inks
from samehand.preprocessing.unit_ink import extract_unit_ink


def make_tiff(*page_types):
    example = files("samehand") / "bundled" / "example" / "known-1.png"
    pages = {"written": Image.open(io.BytesIO(example.read_bytes())).convert("L")}
    pages["blank"], pages["printed"] = (Image.new("L", (1200, 500), 255) for _ in range(2))
    text = "Do not turn over until you are told to do so.\nWrite in ink, on one side only."
    ImageDraw.Draw(pages["printed"]).text((50, 50), text, 0, ImageFont.load_default(48))
    first, *rest = (pages[page_type].copy() for page_type in page_types)
    file = io.BytesIO()
    first.save(file, "TIFF", save_all=True, append_images=rest)
    return file.getvalue()


def test_read_page_inks_skips_blank_and_reports_printed_pages():
    first, second = read_page_inks(make_tiff("blank", "written", "written", "printed", "blank"))
    assert (first.page, second.page) == (2, 3)
    assert first.notes == ()
    assert second.notes[0].code == "page.one_skipped"
    reason = second.notes[0].parameters["reason"]
    assert (reason.code, reason.parameters["title"]) == ("page.only_print", "page 4 of image")


def test_read_page_inks_prefers_non_blank_refusal():
    with pytest.raises(Refusal) as caught:
        list(read_page_inks(make_tiff("blank", "printed", "blank")))
    assert caught.value.code == "page.only_print"


def test_read_page_inks_skips_pages_without_region():
    pages = make_tiff("written", "written")
    inks = read_page_inks(Source(pages, regions=(Region(0, 0, 5000, 5000, page=2),)))
    assert [ink.page for ink in inks] == [2]
    with pytest.raises(UsageError, match="no region"):
        list(read_page_inks(Source(pages, (1,), (Region(0, 0, 5000, 5000, page=2),))))


@pytest.mark.parametrize(("background", "foreground"), [(0, 70), (255, 0), (225, 160)])
def test_extract_unit_ink_preserves_centroid_of_straight_stroke(background, foreground):
    pixels = cv2.line(np.full((64, 64), background, np.uint8), (10, 20), (50, 20), foreground)
    ink = extract_unit_ink(Page(pixels))
    y, x = np.nonzero(ink.mask)
    assert ink.to_page @ [x.mean(), y.mean(), 1] == pytest.approx((30, 20), abs=0.2)


def test_extract_unit_ink_refuses_blank_image():
    noise = np.random.default_rng(0).normal(230, 3, (120, 300)).astype(np.uint8)
    with pytest.raises(Refusal) as caught:
        extract_unit_ink(Page(noise))
    assert caught.value.code == "page.blank"


def test_extract_unit_ink_refuses_print():
    typed = Image.new("L", (620, 130), 255)
    ImageDraw.Draw(typed).text((20, 20), "Margaret Holloway", 0, ImageFont.load_default(64))
    with pytest.raises(Refusal) as caught:
        extract_unit_ink(Page(np.array(typed)))
    assert caught.value.code == "page.printed_unit"
