"""The words and characters of the research pages with a fixed text, as the product aligns them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from samehand.imaging.ink import Ink
from samehand.imaging.ink_serialization import pack_ink, unpack_ink
from samehand.segmentation.lines import get_crop_offset
from samehand.segmentation.words import Segmentation, segment_words
from training.alignment.texts import TEXTS
from training.datasets import CACHE_DIRECTORY, save_arrays
from training.free_text.documents import SPLITS, Document, load_documents


@dataclass(frozen=True)
class AlignedWord:
    """One confidently aligned word or character.

    Attributes:
        split, writer, document, text: those of its `Document`; `text` is a key of `TEXTS`.
        index: of its token in that text.
        box: left, top, right and bottom in the mask of `Document.ink`.
    """

    split: str
    writer: str
    document: str
    text: str
    index: int
    unit: str
    confidence: float
    box: tuple[int, int, int, int]
    packed: bytes

    @property
    def ink(self) -> Ink:
        return unpack_ink(self.packed)


def list_words(document: Document, page: Ink, segmentation: Segmentation) -> Iterator[AlignedWord]:
    labels = document.split, document.writer, document.name, document.text
    words = segmentation.units, segmentation.token_indices, segmentation.confidences
    for ink, index, confidence in zip(*words, strict=True):
        left, top = get_crop_offset(ink, page).tolist()
        box = left, top, left + ink.mask.shape[1], top + len(ink.mask)
        yield AlignedWord(*labels, index, ink.unit, confidence, box, pack_ink(ink))


def save_words(path: Path, words: Iterable[AlignedWord]) -> None:
    rows = [list(vars(word).values()) for word in words]
    table = json.dumps([[*row[:-1], len(row[-1])] for row in rows]).encode()
    contents = {"table": table, "inks": b"".join(row[-1] for row in rows)}
    save_arrays(path, {name: np.frombuffer(data, np.uint8) for name, data in contents.items()})


def _align_documents(dataset: str) -> Iterator[AlignedWord]:
    for split in SPLITS:
        for document in load_documents(dataset, split):
            if document.text in TEXTS:
                page = document.ink
                yield from list_words(document, page, segment_words(page, TEXTS[document.text]))


def load_aligned_words(dataset: str, split: str | None = None) -> list[AlignedWord]:
    """The words of the train and calibration writers. Delete the cache when the aligner changes."""
    path = CACHE_DIRECTORY / "words" / f"{dataset}.npz"
    if not path.exists():
        save_words(path, _align_documents(dataset))
    with np.load(path) as stored:
        rows, inks = json.loads(stored["table"].tobytes()), stored["inks"].tobytes()
    ends = np.cumsum([row[-1] for row in rows]).tolist()
    return [
        AlignedWord(*labels, tuple(box), inks[end - size : end])
        for (*labels, box, size), end in zip(rows, ends, strict=True)
        if split in (None, labels[0])
    ]
