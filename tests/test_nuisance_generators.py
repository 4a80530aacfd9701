"""The held-out nuisance generators, on a synthetic paragraph."""

import cv2
import numpy as np
import pytest

from benchmarks import nuisance_generators as generators
from benchmarks.nuisance import CLEAN, GENERATORS, SHARED_QUESTION, SHOW_THROUGH, format_rates
from benchmarks.nuisance_generators_layout import find_words


@pytest.fixture(scope="module")
def paragraph():
    """Three lines of five words, each a row of rings."""
    ink = np.zeros((400, 1000), np.float32)
    for line, word, letter in np.ndindex(3, 5, 4):
        cv2.circle(ink, (100 + 170 * word + 30 * letter, 100 + 100 * line), 15, 1, 4)
    ink.flags.writeable = False
    return ink


def generate_pixels(kind, paragraph, seed):
    inks = [paragraph] * (2 if kind in (SHOW_THROUGH, SHARED_QUESTION) else 1)
    return np.asarray(GENERATORS[kind](np.random.default_rng(seed), *inks).convert("L"))


@pytest.mark.parametrize("kind", GENERATORS)
def test_page_depends_only_on_seed(kind, paragraph):
    first, repeated, other = (generate_pixels(kind, paragraph, seed) for seed in (0, 0, 1))
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("kind", [kind for kind in GENERATORS if kind != CLEAN])
def test_nuisance_changes_ink_area(kind, paragraph):
    relative_threshold = 0.85 if kind == SHOW_THROUGH else 0.6
    area, clean_area = (
        (pixels < relative_threshold * np.median(pixels)).sum()
        for pixels in (generate_pixels(name, paragraph, 0) for name in (kind, CLEAN))
    )
    assert not 0.95 < area / clean_area < 1.05


@pytest.mark.parametrize("kind", ["scribbled", "struck"])
@pytest.mark.parametrize("seed", range(4))
def test_covering_leaves_half_of_words_unmarked(kind, seed, paragraph):
    near_writing = cv2.dilate(paragraph, np.ones((5, 5))) > 0
    marks = (generate_pixels(kind, paragraph, seed) < 128) & ~near_writing
    words = find_words(paragraph)
    marked_count = sum(
        marks[int(word.centre_y) - 20 : int(word.centre_y) + 20, word.left : word.right].any()
        for word in words
    )
    assert len(words) == 15
    assert 1 <= marked_count <= 7


def test_fax_is_one_bit_half_height_and_untagged(paragraph):
    fax = generators.simulate_fax(np.random.default_rng(0), paragraph)
    assert (fax.mode, fax.size, fax.info) == ("1", (680, 131), {})


@pytest.mark.parametrize("style", generators.DOODLE_STYLES)
def test_page_without_writing_is_not_blank(style):
    page = generators.generate_page_without_writing(np.random.default_rng(0), style)
    assert 0.005 < (np.asarray(page) < 128).mean() < 0.5


def test_refused_pair_counts_as_ratio_of_one():
    log10_lr = np.array([[np.nan, 2, np.nan], [-3, -1, 1.9], [-3, -3, 0.1]])
    assert format_rates(log10_lr, np.ones((3, 3), bool)) == (
        "16.67% (1 of 6)",
        "33.33% (1 of 3)",
        "33.33% (1 of 3)",
        "22.22% (2 of 9)",
    )
