import numpy as np
import pytest
from PIL import Image

import samehand
from benchmarks.collections import count_detected_changes, predict_line_writers
from benchmarks.splices import MULTI_WRITER_PATTERNS, generate_splices


def stack_pages(example, *names):
    """One page made of several, and where each part ends."""
    parts = [np.asarray(Image.open(example / f"{name}.png").convert("L")) for name in names]
    return np.vstack(parts), np.cumsum([len(part) for part in parts])


def test_hands_locates_change_within_page_and_reuses_writer_label(example):
    page, ends = stack_pages(example, "known-1", "other", "known-2")
    detected = samehand.hands([page, example / "questioned.png"])
    assert [(s.page, s.hand) for s in detected.segments] == [(1, 1), (1, 2), (1, 1), (2, 1)]
    for segment, start, end in zip(detected.segments, [0, *ends], ends, strict=False):
        assert start <= segment.top < segment.bottom <= end
    assert detected.segments[1].log10_lr < 0 < detected.segments[3].log10_lr


def test_hands_numbers_pages_across_blank_and_missing_files(example, tmp_path):
    pages = [Image.open(example / f"{name}.png").convert("L") for name in ("known-1", "other")]
    book = tmp_path / "book.tif"
    Image.new("L", (900, 600), 255).save(book, save_all=True, append_images=pages)
    detected = samehand.hands([book, tmp_path / "missing.png", example / "known-2.png"])
    locations = [(s.page, s.file_page, s.hand) for s in detected.segments]
    assert locations == [(2, 2, 1), (3, 3, 2), (4, 1, 1)]
    assert len(detected.problems) == 1 and "missing.png" in detected.problems[0]
    assert [s.page for s in samehand.hands(samehand.Source(book, pages=(3,))).segments] == [3]


def test_hands_refuses_blank_page_and_raises_for_missing_file(tmp_path):
    assert "blank" in samehand.hands(Image.new("L", (900, 600), 255)).reason
    with pytest.raises(samehand.FileError, match="does not exist"):
        samehand.hands(tmp_path / "missing.png")


def test_hands_detects_changes_in_spliced_real_pages(data):
    pages = generate_splices("calibration", MULTI_WRITER_PATTERNS, 4)
    true, detected, extra = np.sum(
        [count_detected_changes(p.writers, predict_line_writers(p)) for p in pages], axis=0
    )
    assert detected >= true - 2 and extra <= 1


def test_hands_finds_one_writer_on_single_writer_pages(data):
    pages = sorted((data / "csafe").glob("w0001_s01_pLND_r0[12].webp"))
    assert [segment.hand for segment in samehand.hands(pages).segments] == [1, 1]
