"""The original pixels of cuts: cropped and turned upright, but never resampled or cleaned."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np

from samehand.charts.columns import Column
from samehand.charts.content import Cut
from samehand.imaging.orientation import undo_orientation
from samehand.io.pages import Page, read_pages
from samehand.io.source import Source

MARGIN_LETTERS = 0.25
"""The paper that is shown around a cut."""
MAX_CUT_PIXELS = 4_000_000


@dataclass(frozen=True)
class CutImage:
    """A PNG data URI, with its size in pixels of the displayed page."""

    uri: str
    width_px: float
    height_px: float


def render_cuts(cuts: Iterable[Cut], columns: Sequence[Column]) -> dict[str, CutImage]:
    """By cut id, decoding each page once. Cuts of exhibits that `columns` lack are omitted."""
    files = {exhibit.id: exhibit.file for column in columns for exhibit in column.exhibits}

    def get_page_key(cut: Cut) -> tuple[str, int]:
        return cut.exhibit_id, cut.page

    images: dict[str, CutImage] = {}
    present = sorted((cut for cut in cuts if cut.exhibit_id in files), key=get_page_key)
    for (exhibit_id, number), page_cuts in groupby(present, get_page_key):
        file = files[exhibit_id]
        page = next(read_pages(Source(file.picture, (number,), name=file.name)))
        images |= {cut.id: image for cut in page_cuts if (image := _crop_cut(page, cut))}
    return images


def _crop_cut(page: Page, cut: Cut) -> CutImage | None:
    margins = np.array([-1, -1, 1, 1]) * MARGIN_LETTERS * cut.size_px
    edges = (np.array([cut.left, cut.top, cut.right, cut.bottom]) + margins) * page.scale
    left, top, right, bottom = np.rint(edges).astype(int).clip(0)
    pixels = page.pixels[top:bottom, left:right]
    if not 0 < pixels.shape[0] * pixels.shape[1] <= MAX_CUT_PIXELS:
        return None
    pixels = undo_orientation(pixels, cut.orientation)[0]
    encoded = cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1]
    uri = f"data:image/png;base64,{b64encode(encoded.tobytes()).decode()}"
    return CutImage(uri, pixels.shape[1] / page.scale, pixels.shape[0] / page.scale)
