"""The ink of the research sets, one document at a time, as the product's cleaning gives it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from samehand.errors import Refusal, SamehandError
from samehand.imaging.ink import Ink
from samehand.imaging.ink_serialization import pack_ink, unpack_ink
from samehand.io.manifest import read_manifest
from samehand.io.pages import read_pages
from samehand.io.source import ImageInput, Source
from samehand.preprocessing.cleaning import clean_page
from samehand.preprocessing.unit_ink import extract_unit_ink
from training.datasets import CACHE_DIRECTORY, get_manifest_path, save_arrays

DATASET_SCRIPTS = {
    "csafe": "Latin",
    "icdar2013": "Latin",
    "german_words": "Latin",
    "cedar_and": "Latin",
    "wills": "Latin",
    "icfhr2012_arabic": "Arabic",
    "khatt_lines": "Arabic",
    "arabic_words": "Arabic",
    "hebrew": "Hebrew",
    "cerug": "Chinese",
    "chinese_sheets": "Chinese",
}
"""The main script of each set; `Document.script` knows the exceptions."""
SPLITS = ("train", "calibration")
CAPITALS = (
    *("csafe/w0086", "csafe/w0444", "csafe/w0713"),
    *("csafe/w0004/s01_LND", "csafe/w0004/s03_LND", "csafe/w0004/s01_PHR", "csafe/w0004/s02_PHR"),
)
"""Writers, or documents of a writer, in capitals; model-labelled from pictures."""
# Sets of lines or words, which are laid out as pages, and the most images on such a page.
_MAX_UNITS = {"khatt_lines": 90, "german_words": 90, "cedar_and": 90, "arabic_words": 40}
_ONE_DOCUMENT_SETS = ("cedar_and", "arabic_words")


@dataclass(frozen=True)
class Document:
    """One page of ink with its labels.

    Attributes:
        writer: prefixed by `dataset`.
        text: the manifest's label of a fixed text, or empty.
        alteration: the name of the simulated change; empty for the original.
    """

    dataset: str
    split: str
    writer: str
    name: str
    text: str
    alteration: str
    packed: bytes

    @property
    def ink(self) -> Ink:
        return unpack_ink(self.packed)

    @property
    def script(self) -> str:
        """One of `SCRIPTS`, or the label of a synthetic page."""
        if self.dataset not in DATASET_SCRIPTS:
            return self.alteration
        if f"{self.writer}/{self.name}".startswith(CAPITALS):
            return "capitals"
        if self.text.startswith("greek"):
            return "Greek"
        return "Latin" if self.name.startswith("english") else DATASET_SCRIPTS[self.dataset]

    @property
    def session(self) -> str:
        """Empty in the sets that were written on one day."""
        return self.name[:3] if self.dataset == "csafe" else ""

    def with_ink(self, ink: Ink, alteration: str) -> Document:
        return replace(self, alteration=alteration, packed=pack_ink(ink))


def get_script_family(script: str) -> str:
    """Scripts that share their writers are held out of training together."""
    return "Latin" if script in ("Greek", "capitals") else script


def list_files(dataset: str) -> dict[tuple[str, str, str, str], list[Path]]:
    """Paths by (split, writer, document, text). Test writers are never listed."""
    files = defaultdict(list)
    is_merged = dataset in _ONE_DOCUMENT_SETS
    for split in ("train",) if is_merged else SPLITS:
        with suppress(SamehandError):  # The set has no such split.
            for entry in read_manifest(get_manifest_path(dataset), [split]):
                name = "" if is_merged else entry.document
                text = "" if dataset in _MAX_UNITS else entry.text
                files[split, f"{dataset}/{entry.writer}", name, text].append(entry.path)
    return files


def clean_image(image: ImageInput) -> Iterator[Ink]:
    """The page's handwriting, or nothing if it is refused. No writer model takes part."""
    for page in read_pages(Source(image)):
        if (ink := clean_page(page, ()).ink) is not None:
            yield ink


def _read_unit_masks(paths: Iterable[Path]) -> list[np.ndarray]:
    """Lines or words, each at the scale of its file or all enlarged alike."""
    masks, scales = [], []
    for path in paths:
        with suppress(Refusal):
            ink = extract_unit_ink(next(iter(read_pages(Source(path)))))
            x, y, width, height = cv2.boundingRect(ink.mask.astype(np.uint8))
            masks.append(ink.mask[y : y + height, x : x + width].astype(np.uint8) * 255)
            scales.append(ink.to_page[0, 0])
    factors = np.array(scales) / min(scales, default=1)
    return [cv2.resize(m, None, fx=f, fy=f) > 127 for m, f in zip(masks, factors, strict=True)]


def lay_out_masks(masks: Sequence[np.ndarray], width_in_heights: int = 14) -> np.ndarray:
    """The masks in lines, as on a page."""
    height = int(np.median([len(mask) for mask in masks]))
    lines: list[list[np.ndarray]] = [[]]
    for mask in masks:
        line_width = sum(other.shape[1] for other in lines[-1])
        if line_width and line_width + mask.shape[1] > width_in_heights * height:
            lines.append([])
        lines[-1].append(np.pad(mask, ((0, height // 6), (0, height // 3))))
    rows = []
    for line in lines:
        spare = [max(map(len, line)) - len(mask) for mask in line]
        centred = zip(line, spare, strict=True)
        rows.append(np.hstack([np.pad(m, ((s // 2, s - s // 2), (0, 0))) for m, s in centred]))
    width = max(row.shape[1] for row in rows)
    return np.vstack([np.pad(row, ((0, 0), (0, width - row.shape[1]))) for row in rows])


def _read_documents(dataset: str) -> Iterator[Document]:
    rng = np.random.default_rng(0)
    for (split, writer, name, text), paths in list_files(dataset).items():
        if dataset in _MAX_UNITS:
            masks = _read_unit_masks(rng.permutation(paths)[: _MAX_UNITS[dataset]])
            inks = [Ink(lay_out_masks(masks))] if masks else []
        elif dataset == "chinese_sheets":  # Rendered from tablet tracks: nothing to clean.
            inks = [Ink(cv2.imread(paths[0], cv2.IMREAD_GRAYSCALE) < 128)]
        else:
            inks = list(clean_image(paths[0]))
        for ink in inks:
            yield Document(dataset, split, writer, name, text, "", pack_ink(ink))


def load_cached_documents(name: str, generate: Callable[[], Iterable[Document]]) -> list[Document]:
    """The documents in the cache `name`, which `generate` fills if it is missing."""
    path = CACHE_DIRECTORY / "free-text" / f"{name}.npz"
    if not path.exists():
        rows = (vars(document).values() for document in generate())
        save_arrays(path, {"|".join(key): np.frombuffer(ink, np.uint8) for *key, ink in rows})
    with np.load(path) as stored:
        return [Document(*key.split("|"), ink.tobytes()) for key, ink in stored.items()]


def load_documents(dataset: str, split: str) -> list[Document]:
    documents = load_cached_documents(dataset, partial(_read_documents, dataset))
    return [document for document in documents if document.split == split]
