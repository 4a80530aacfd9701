import numpy as np
import pytest
from PIL import Image

from samehand.io.pages import read_pages
from samehand.preprocessing.cleaning import clean_page
from samehand.preprocessing.component_classification import ComponentClass
from training.example import EXAMPLE_DIRECTORY, PAGES, generate_synthetic_page


def test_generate_synthetic_page_reproduces_bundled_page():
    style, text = PAGES["questioned"]
    generated = np.asarray(generate_synthetic_page(text, style, 0).convert("L"), float)
    assert (
        np.abs(generated - Image.open(EXAMPLE_DIRECTORY / "questioned.png").convert("L")).mean()
        < 0.1
    )


@pytest.mark.parametrize("name", PAGES)
def test_clean_page_classifies_example_as_handwriting(name):
    cleaned = clean_page(next(read_pages(EXAMPLE_DIRECTORY / f"{name}.png")))
    assert np.mean(cleaned.classes == ComponentClass.USED) > 0.95
    assert cleaned.ink.notes == ()
