import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from samehand.cli.main import main
from samehand.errors import SamehandError
from samehand.io.source import Region, Source
from samehand.spotting import reading
from samehand.spotting.search import spot
from tests.labelled_pages import KNOWN_TEXT, QUESTIONED_TEXT, generate_labelled_page

QUESTIONED = generate_labelled_page(QUESTIONED_TEXT)
KNOWN = generate_labelled_page(KNOWN_TEXT, seed=1)
OTHER = generate_labelled_page(KNOWN_TEXT, "second")
EXAMPLE = QUESTIONED.to_source("questioned.png")
LEMON = QUESTIONED.get_region("lemon")


@pytest.mark.parametrize("word", ["lemon", "garden", "water"])
@pytest.mark.parametrize("page", [KNOWN, OTHER], ids=["same writer", "another writer"])
def test_best_match_is_the_marked_word(page, word):
    result = spot(EXAMPLE, page.to_source("known.png"), region=QUESTIONED.get_region(word), top=3)
    assert page.get_word(result.matches[0]) == word
    scores = [match.score for match in result.matches]
    assert len(scores) == 3 and scores == sorted(scores, reverse=True)


def test_part_of_a_word_matches_that_part():
    garden, expected = QUESTIONED.get_region("garden"), KNOWN.get_region("garden")
    first_half = replace(garden, right=(garden.left + garden.right) // 2)
    (match,) = spot(EXAMPLE, KNOWN.to_source("known.png"), region=first_half, top=1).matches
    assert match.left == pytest.approx(expected.left, abs=15)
    assert match.right == pytest.approx((expected.left + expected.right) / 2, abs=20)


def test_boxes_are_in_pixels_of_a_rotated_and_enlarged_page():
    pixels = cv2.resize(np.rot90(KNOWN.pixels, -1), None, fx=1.5, fy=1.5)
    (match,) = spot(EXAMPLE, pixels, region=LEMON, top=1).matches
    height = len(KNOWN.pixels)
    edges = (
        match.top / 1.5,
        height - match.right / 1.5,
        match.bottom / 1.5,
        height - match.left / 1.5,
    )
    assert KNOWN.get_word(Region(*edges)) == "lemon"


def test_image_of_one_word_serves_as_example():
    word = QUESTIONED.pixels[LEMON.top - 8 : LEMON.bottom + 8, LEMON.left - 8 : LEMON.right + 8]
    region = Region(0, 0, *word.shape[::-1])
    assert (
        KNOWN.get_word(spot(word, KNOWN.to_source("known.png"), region=region).matches[0])
        == "lemon"
    )


def test_typed_word_is_located_by_the_transcription():
    result = spot(EXAMPLE, KNOWN.to_source("known.png"), word="Garden,", text=QUESTIONED_TEXT)
    assert KNOWN.get_word(result.matches[0]) == "garden"


def test_second_query_decodes_no_page_unless_the_file_changed(tmp_path, monkeypatch):
    path = tmp_path / "known.png"
    path.write_bytes(KNOWN.png)
    first = spot(EXAMPLE, path, region=LEMON)
    with monkeypatch.context() as patch:
        patch.setattr(reading, "read_pages", None)
        assert spot(EXAMPLE, path, region=LEMON) == first
    path.write_bytes(OTHER.png)
    assert OTHER.get_word(spot(EXAMPLE, path, region=LEMON).matches[0]) == "lemon"


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({}, "no_example"),
        ({"region": Region(0, 0, 20, 20)}, "blank_region"),
        ({"region": Region(5000, 0, 5020, 20)}, "region_outside"),
        ({"region": LEMON, "top": 0}, "invalid_top"),
        ({"word": "lemon"}, "no_text"),
        ({"word": "pear", "text": QUESTIONED_TEXT}, "word_not_in_text"),
        ({"word": "lemon tree", "text": QUESTIONED_TEXT}, "several_words"),
    ],
)
def test_unusable_query_names_its_cause(options, code):
    with pytest.raises(SamehandError) as raised:
        spot(EXAMPLE, EXAMPLE, **options)
    assert raised.value.code == f"charts.spotting.{code}"


def test_command_reports_pages_and_continues_past_an_unreadable_file(tmp_path, capsys):
    document, directory = tmp_path / "scans" / "two.tif", tmp_path / "scans"
    directory.mkdir()
    first, second = (Image.fromarray(page.pixels) for page in (QUESTIONED, KNOWN))
    first.save(document, save_all=True, append_images=[second])
    (directory / "broken.png").write_bytes(b"no image")
    box = str(replace(KNOWN.get_region("lemon"), page=None))
    arguments = ["spot", str(document), "--in", str(directory), "--top", "2", "--json"]

    assert main([*arguments, "--region", box]) == 2
    assert f"2:{box}" in capsys.readouterr().err
    assert main([*arguments, "--region", f"2:{box}"]) == 2
    output = capsys.readouterr()
    assert "broken.png" in output.err
    itself, other = json.loads(output.out)["matches"]
    assert list(itself) == ["path", "page", "left", "top", "right", "bottom", "score"]
    assert (itself["path"], itself["page"], other["page"]) == (str(document), 2, 1)
    assert itself["score"] == pytest.approx(1, abs=1e-3)
    assert QUESTIONED.get_word(Region(*list(other.values())[2:6])) == "lemon"


def test_regions_of_a_searched_file_limit_the_matches():
    lower = Region(0, 140, 1000, 440)
    matches = spot(EXAMPLE, Source(KNOWN.png, regions=(lower,)), region=LEMON).matches
    assert min(match.top for match in matches) >= lower.top - 5
