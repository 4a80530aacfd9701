import re
import shutil
from contextlib import suppress

import cv2
import numpy as np
import pytest
from PIL import Image

import samehand
from samehand.errors import Refusal
from samehand.imaging.ink import Ink
from samehand.io.manifest import read_manifest
from samehand.io.source import parse_region
from samehand.methods.free_text.preprocessing import read_page_inks
from samehand.methods.free_text.scoring import get_skeleton_feature_map
from samehand.methods.free_text.single_writer import filter_dominant_writer
from samehand.population.archive import BUNDLED_DIRECTORY

EXAMPLE = BUNDLED_DIRECTORY / "example"
REGION_PATTERN = r"\d+,\d+,\d+,\d+"


def load_grayscale(name):
    return np.asarray(Image.open(EXAMPLE / f"{name}.png").convert("L"))


def preprocess_stacked_pages(*parts):
    return next(iter(read_page_inks(samehand.Source(np.vstack(parts), name="page.png"))))


def test_filter_dominant_writer_keeps_single_writer_page():
    ink = preprocess_stacked_pages(load_grayscale("known-1"), load_grayscale("known-2"))
    assert filter_dominant_writer(ink) is ink


def test_two_writer_page_is_refused_with_usable_regions():
    page = np.vstack([load_grayscale("questioned"), load_grayscale("other")])
    refused = samehand.verify(page, known=[EXAMPLE / "known-1.png"])
    assert refused.log10_lr is None and "a region" in refused.reason
    regions = sorted(
        map(parse_region, re.findall(REGION_PATTERN, refused.reason)), key=lambda box: box.top
    )
    upper, lower = (
        samehand.verify(samehand.Source(page, regions=(region,)), known=[EXAMPLE / "known-1.png"])
        for region in regions
    )
    assert lower.log10_lr < 0 < upper.log10_lr


def test_filter_dominant_writer_removes_minority_lines():
    majority_pages, other = (
        [load_grayscale(name) for name in ("questioned", "known-1", "known-2")],
        load_grayscale("other"),
    )
    gaps = np.flatnonzero((other > 200).all(axis=1))
    ink = preprocess_stacked_pages(
        *majority_pages, other[: gaps[np.abs(gaps - 0.6 * len(other)).argmin()]]
    )
    kept = filter_dominant_writer(ink)
    assert "another hand" in kept.notes[-1]
    rows, columns = np.nonzero(ink.mask)
    on_page = (ink.to_page @ [columns, rows, np.ones_like(rows)])[1]
    assert kept.mask[rows, columns].tolist() == (on_page < sum(map(len, majority_pages))).tolist()


@pytest.mark.parametrize("last, refused", [("known-2", False), ("other", True)])
def test_inconsistent_pages_of_one_sample_are_refused(tmp_path, last, refused):
    book = tmp_path / "book.tif"
    first, *rest = (Image.fromarray(load_grayscale(name)) for name in ("known-1", last))
    first.save(book, save_all=True, append_images=rest)
    reason = samehand.verify(book, known=[EXAMPLE / "questioned.png"]).reason or ""
    assert ("more than one hand" in reason and "page 2 of" in reason) == refused
    assert ("page 1 of" in reason) == refused


def test_inconsistent_page_is_named_in_diagnostic(data, tmp_path):
    for name in ("w0001_s02_pWOZ_r01", "w0001_s03_pWOZ_r01", "w0030_s01_pWOZ_r01"):
        shutil.copy(data / f"csafe/{name}.webp", tmp_path)
    result = samehand.verify(tmp_path, known=[data / "csafe/w0001_s02_pLND_r01.webp"])
    (diagnostic,) = (text for text in (result.reason or "", *result.warnings) if "one hand" in text)
    assert "w0030_s01_pWOZ_r01.webp differs from" in diagnostic


def test_directory_of_single_words_suggests_same_text_method(data):
    entries = read_manifest(data / "arabic_words/manifest.csv", ["calibration"])
    first = [entry for entry in entries if entry.writer == entries[0].writer]
    words = tuple(entry.path for entry in first if entry.document == first[0].document)
    result = samehand.verify(samehand.Source(words), known=[EXAMPLE / "known-1.png"])
    assert "the method `same-text`" in result.reason


def test_doodles_are_never_kept_in_place_of_text():
    angles = np.arange(0, 280, 0.05)
    loops = np.column_stack([60 + 4.5 * angles + 16 * np.cos(angles), 40 + 20 * np.sin(angles)])
    row = cv2.polylines(np.zeros((80, 1400), np.uint8), [loops.astype(np.int32)], False, 255, 3)
    image = Image.open(BUNDLED_DIRECTORY / "example" / "known-1.png").convert("L")
    text = np.asarray(image.crop((0, 0, 1400, image.height)).point(lambda grey: grey < 128)) > 0
    text[:, image.width :] = False
    ink = Ink(np.vstack([*[row > 0] * 10, text]))
    with suppress(Refusal):
        assert filter_dominant_writer(ink).mask[-len(text) :].sum() == text.sum()


def test_verify_runs_writer_network_once_per_page():
    directory = BUNDLED_DIRECTORY / "example"
    get_skeleton_feature_map.cache_clear()
    samehand.verify(directory / "questioned.png", [directory / "known-1.png"])
    assert get_skeleton_feature_map.cache_info().misses == 2
