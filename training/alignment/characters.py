"""Make `bundled/characters.npz`: `python -m training.alignment.characters`.

The templates are the shapes of two brush-style fonts (`apt-get install fonts-arphic-ukai
fonts-lxgw-wenkai`). The train writers of `chinese_sheets` show how handwriting departs from them.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.linalg import eigh

from samehand.imaging.ink import Ink
from samehand.population.archive import BUNDLED_DIRECTORY
from samehand.segmentation.character_shapes import (
    TEMPLATES_FILE,
    compute_shape_features,
    extract_stroke_points,
    normalize_rows,
)
from samehand.segmentation.text import CHARACTERS
from training.typesetting import find_fonts
from training.unit_data import load_dataset, load_unit_inks

_FONTS = "ukai.ttc LXGWWenKai-Light.ttf"
_CHARACTER_SETS = {"gb2312": (0xB0, 0xF8), "big5": (0xA4, 0xC7), "euc_jp": (0xA1, 0xD0)}
"""Lead bytes of all simplified characters, and of the common traditional and Japanese ones."""
_EM_PX = 56
_ROW_LENGTH = 100
_HANDWRITTEN_COUNT = 6000
_DIMENSION_COUNT = 56
_SHRINKAGE = 0.3


def _list_characters() -> list[str]:
    text = "".join(
        bytes([lead, trail]).decode(encoding, "ignore")
        for encoding, leads in _CHARACTER_SETS.items()
        for lead in range(*leads)
        for trail in range(0x40, 0xFF)
    )
    return sorted({"〇", *re.findall(f"[{CHARACTERS}]", text)})


def _extract_font_features(font: Path, characters: Iterable[str]) -> Iterator[np.ndarray]:
    face, cell_px = ImageFont.truetype(font, _EM_PX), _EM_PX + 8
    for row in batched(characters, _ROW_LENGTH, strict=False):
        image = Image.new("L", (cell_px * len(row), cell_px))
        for index, character in enumerate(row):
            centre = (index + 0.5) * cell_px, cell_px / 2
            ImageDraw.Draw(image).text(centre, character, 255, face, anchor="mm")
        points = extract_stroke_points(Ink(np.array(image) > 80))
        cells = points[:, 0] // cell_px
        yield from (compute_shape_features(points[cells == index]) for index in range(len(row)))


def extract_training_features() -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """The characters, their printed features, and handwritten features with their indices."""
    characters, data = _list_characters(), load_dataset("chinese_sheets")
    printed = np.mean([[*_extract_font_features(f, characters)] for f in find_fonts(_FONTS)], 0)
    rows = np.flatnonzero(data["splits"] == "train")
    rows = np.random.default_rng(0).choice(rows, _HANDWRITTEN_COUNT, replace=False)
    written = [compute_shape_features(extract_stroke_points(i)) for i in load_unit_inks(data, rows)]
    return characters, printed, np.array(written), np.searchsorted(characters, data["units"][rows])


def fit_templates(
    characters: list[str], printed: np.ndarray, written: np.ndarray, indices: np.ndarray
) -> dict[str, np.ndarray]:
    """Project on the axes where characters differ most, relative to the handwriting's error."""
    residuals = written - printed[indices]
    noise = np.cov(residuals.T)
    noise += _SHRINKAGE * np.trace(noise) / len(noise) * np.eye(len(noise))
    projection = eigh(np.cov(printed[indices].T) + np.cov(printed.T), noise)[1][
        :, -_DIMENSION_COUNT:
    ]
    templates = normalize_rows((printed - printed[indices].mean(axis=0)) @ projection)
    return {
        "code_points": np.array([*map(ord, characters)], np.uint32),
        "templates": np.rint(templates * 31 / np.abs(templates).max()).astype(np.int8),
        "mean": written.mean(axis=0).astype(np.float32),
        "projection": projection.astype(np.float32),
    }


if __name__ == "__main__":
    arrays = fit_templates(*extract_training_features())
    np.savez_compressed(BUNDLED_DIRECTORY / TEMPLATES_FILE, **arrays)
