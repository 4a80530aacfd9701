"""Altered copies of documents: other pens and scans, nuisance, distortion, wrong orientation."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from zlib import crc32

import cv2
import numpy as np
from PIL import Image

from samehand.imaging.ink import Ink
from samehand.imaging.orientation import apply_orientation
from samehand.imaging.skeleton import skeletonize_mask
from training import alterations
from training.free_text.documents import (
    Document,
    clean_image,
    list_files,
    load_cached_documents,
)
from training.nuisance.pages import DEGRADATIONS
from training.typesetting import TRAINING_FONTS

type Generator = Callable[[Sequence[Document]], Iterator[Document]]

PEN = "pen"
RECAPTURES = ("changed", "coarse", "photographed")
RESIDUAL, FLATTENED, TURNED = "residual ", "flattened", "turned"
"""The alterations that the quality probes detect. `RESIDUAL` precedes a degradation's name."""
_RESIDUAL_DEGRADATIONS = ("scribbles", "strikes", "broken_ruling", "show_through", "pencil")
_MAX_INK_PX = 60_000
"""About 200 letters: altered copies are cut to this, which saves time."""
_STYLE_COUNT = 4
"""Of each degradation among calibration writers, so that some strangers are degraded alike."""


def _crop_to_ink(mask: np.ndarray) -> np.ndarray:
    """The top of the page, down to the emptiest row near `_MAX_INK_PX` of ink."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    mask = mask[y : y + height, x : x + width]
    profile = mask.sum(axis=1)
    first, last = np.searchsorted(profile.cumsum(), (_MAX_INK_PX, 1.4 * _MAX_INK_PX))
    return mask if last >= height else mask[: first + profile[first : last + 1].argmin()]


def _render_on_paper(mask: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(np.where(np.pad(mask, 40), 30, 250).astype(np.uint8), (3, 3), 0.7)


def _change_pen(documents: Sequence[Document]) -> Iterator[Document]:
    rng = np.random.default_rng(0)
    for index, document in enumerate(documents[::3]):
        mask = _crop_to_ink(document.ink.mask)
        size_px = skeletonize_mask(mask).size_px
        mask = alterations.simulate_drift(mask * np.uint8(255), rng) > 127
        mask = alterations.simulate_other_pen(mask, size_px, rng, coarse=bool(index % 2))
        yield document.with_ink(Ink(mask), PEN)


def _recapture(grey: np.ndarray, alteration: str, rng: np.random.Generator) -> np.ndarray | bytes:
    ink = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
    x, y, width, height = cv2.boundingRect(ink)
    grey = grey[max(0, y - 30) : y + height + 30, max(0, x - 30) : x + width + 30]
    grey = alterations.simulate_drift(grey, rng)
    if alteration == "changed":
        return alterations.thicken_and_shrink(grey)
    if alteration == "coarse":
        return alterations.simulate_coarse_scan(grey, skeletonize_mask(ink).size_px, rng)
    return alterations.simulate_photographed_form(grey, rng, TRAINING_FONTS["Latin"])


def _recapture_scans(documents: Sequence[Document]) -> Iterator[Document]:
    """Two scans in five, with another pen, coarsely scanned or photographed, and cleaned again."""
    rng, files = np.random.default_rng(0), list_files(documents[0].dataset)
    for index, document in enumerate(documents):
        path = files[document.split, document.writer, document.name, document.text][0]
        if index % 5 in (0, 2):
            grey, alteration = np.array(Image.open(path).convert("L")), RECAPTURES[index // 5 % 3]
            if document.session and grey.shape[1] < 1000:
                continue  # 72 dpi is coarse already.
            for ink in clean_image(_recapture(grey, alteration, rng)):
                yield document.with_ink(ink, alteration)


def _degrade(
    documents: Sequence[Document], names: Sequence[str]
) -> Iterator[tuple[Document, str, np.ndarray]]:
    """Two pages of each calibration writer alike, or every sixth train page, as grey images."""
    is_train = documents[0].split == "train"
    writers = list(dict.fromkeys(document.writer for document in documents))
    for index, writer in enumerate(writers):
        own = [document for document in documents if document.writer == writer]
        name, style = names[index % len(names)], index // len(names) % _STYLE_COUNT
        seed = (crc32(writer.encode() if is_train else writer.split("/")[0].encode()), style)
        for document in own[:1] if is_train else dict.fromkeys((own[0], own[-1])):
            page = _render_on_paper(_crop_to_ink(document.ink.mask))
            yield document, name, DEGRADATIONS[name](page, np.random.default_rng(seed))


def _degrade_and_clean(documents: Sequence[Document]) -> Iterator[Document]:
    for document, name, grey in _degrade(documents, list(DEGRADATIONS)):
        yield from (document.with_ink(ink, name) for ink in clean_image(grey))


def _degrade_and_threshold(documents: Sequence[Document]) -> Iterator[Document]:
    """What reaches the network when the cleaning does not recognize a nuisance."""
    for document, name, grey in _degrade(documents, _RESIDUAL_DEGRADATIONS):
        mask = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1] > 0
        yield document.with_ink(Ink(mask), RESIDUAL + name)


def _flatten(documents: Sequence[Document]) -> Iterator[Document]:
    """As a fax in standard mode is, if its resolution tags are lost."""
    rng = np.random.default_rng(0)
    for document in documents[::5]:
        ink, factor = _crop_to_ink(document.ink.mask) * np.uint8(255), rng.uniform(0.42, 0.6)
        flat = cv2.resize(ink, None, fx=1, fy=factor, interpolation=cv2.INTER_AREA)
        yield document.with_ink(Ink(flat > rng.uniform(70, 130)), FLATTENED)


def _turn(documents: Sequence[Document]) -> Iterator[Document]:
    for index, document in enumerate(documents[::5]):
        mask = apply_orientation(_crop_to_ink(document.ink.mask), (2, 4, 2, 6)[index % 4])
        yield document.with_ink(Ink(mask.copy()), TURNED)


_GENERATORS: dict[str, Generator] = {
    "pen": _change_pen,
    "recaptured": _recapture_scans,
    "cleaned": _degrade_and_clean,
    "residual": _degrade_and_threshold,
    "flattened": _flatten,
    "turned": _turn,
}


def load_variants(documents: Sequence[Document], group: str) -> list[Document]:
    """Altered copies of some of the `documents` of one set and split."""
    pages = [document for document in documents if document.text != "PHR"]
    name = f"{pages[0].dataset}-{pages[0].split}-{group}"
    return load_cached_documents(name, partial(_GENERATORS[group], pages))
