from importlib.resources import files

import numpy as np
import pytest

from samehand.imaging.binarization import convert_to_grey
from samehand.io.pages import read_pages
from training.nuisance.crops import CLASS_MASK, SOURCE_WEIGHTS, LabelFlag, make_crop
from training.nuisance.pages import DEGRADATIONS


@pytest.fixture(scope="module")
def grey():
    example = files("samehand") / "bundled" / "example" / "questioned.png"
    return convert_to_grey(next(read_pages(example.read_bytes())).pixels)[:400, :800].copy()


@pytest.mark.parametrize("name", DEGRADATIONS)
def test_degradation_depends_only_on_its_seed_and_keeps_its_input(grey, name):
    original = grey.copy()
    first, repeated, other = (DEGRADATIONS[name](grey, np.random.default_rng(s)) for s in (0, 0, 1))
    assert first.dtype == np.uint8
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other)
    assert np.array_equal(grey, original)


def test_dark_pixels_of_crops_are_labelled_as_writing_or_nuisance(grey):
    sheets = dict.fromkeys(SOURCE_WEIGHTS, (255 - grey,))
    crops = np.stack([make_crop(np.random.default_rng(seed), sheets) for seed in range(30)])
    darkness, writing, labels = crops.swapaxes(0, 1)
    is_nuisance = labels & (CLASS_MASK | LabelFlag.OBSCURED.value) > 0
    assert ((writing > 0) | is_nuisance)[darkness > 120].mean() > 0.97
    assert 0.1 < is_nuisance[darkness > 120].mean() < 0.9
