"""Which documents and altered copies the projection and the calibration are fitted to."""

import numpy as np

from samehand.imaging.ink import Ink
from training.free_text.documents import Document, load_documents
from training.free_text.variants import load_variants

_DEGRADED = ("residual", "flattened")
PROJECTION_SETS = {
    "csafe": ("pen", *_DEGRADED, "turned"),
    "icdar2013": ("pen", *_DEGRADED, "turned"),
    "german_words": (),
    "icfhr2012_arabic": ("pen", *_DEGRADED, "turned"),
    "khatt_lines": ("pen",),
    "hebrew": ("pen", "flattened", "turned"),
    "cerug": ("pen", *_DEGRADED, "turned"),
    "chinese_sheets": ("pen",),
}
CALIBRATION_SETS = {
    "csafe": ("recaptured", "cleaned", *_DEGRADED),
    "icdar2013": ("recaptured", "cleaned", *_DEGRADED),
    "wills": (),
    "icfhr2012_arabic": ("recaptured", *_DEGRADED),
    "khatt_lines": (),
    "cerug": ("recaptured", *_DEGRADED),
}
"""The groups of altered copies of each set. `hebrew` cannot calibrate: its writers may repeat."""
MAX_WRITERS = 170
"""Of one set: more would cost time and add little."""
_REPEATS = ("_r02", "_r03")


def merge_lines(lines: list[Ink]) -> np.ndarray:
    """The mask of some of a page's lines, each at its position."""
    corners = np.array([line.to_page[::-1, 2] for line in lines], int)
    corners -= corners.min(axis=0)
    mask = np.zeros((corners + [line.mask.shape for line in lines]).max(axis=0), bool)
    for (top, left), line in zip(corners, lines, strict=True):
        mask[top : top + line.mask.shape[0], left : left + line.mask.shape[1]] |= line.mask
    return mask


def select_originals(dataset: str, split: str) -> list[Document]:
    """A writer's repeats of one text in one session are left out: they are not independent."""
    documents = load_documents(dataset, split)
    writers = list(dict.fromkeys(document.writer for document in documents))[:MAX_WRITERS]
    documents = [d for d in documents if d.writer in writers and not d.name.endswith(_REPEATS)]
    if dataset == "chinese_sheets":
        return [document for document in documents if document.name in ("1", "2")]
    return documents


def select_documents(dataset: str, split: str) -> list[list[Document]]:
    """The originals, then each group of their altered copies."""
    originals = select_originals(dataset, split)
    groups = (PROJECTION_SETS if split == "train" else CALIBRATION_SETS)[dataset]
    return [originals, *(load_variants(originals, group) for group in groups)]
