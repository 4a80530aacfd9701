import numpy as np
import pytest
from PIL import Image

from samehand.imaging.orientation import apply_orientation
from samehand.methods.free_text.orientation import resolve_orientation
from samehand.methods.free_text.preprocessing import read_page_inks


def read_reoriented_ink(path, orientation):
    grey = np.asarray(Image.open(path).convert("L"))
    return resolve_orientation(
        next(read_page_inks(np.ascontiguousarray(apply_orientation(grey, orientation))))
    )


@pytest.mark.parametrize(
    ("orientation", "expected_signs", "expected_code"),
    [(2, [-1, -1], "page.upside_down"), (4, [-1, 1], "page.mirrored")],
)
def test_resolve_orientation_corrects_arabic_pages(
    data, orientation, expected_signs, expected_code
):
    for path in sorted(data.glob("icfhr2012_arabic/*.webp"))[:60:10]:
        ink = read_reoriented_ink(path, orientation)
        assert np.sign(np.diag(ink.to_page)).tolist() == expected_signs
        assert [note.code for note in ink.notes] == [expected_code]


@pytest.mark.parametrize("name", ["004_4", "024_4"])
def test_resolve_orientation_does_not_mirror_unknown_script(data, name):
    assert (np.diag(read_reoriented_ink(data / f"kannada/{name}.tif", 0).to_page) > 0).all()
