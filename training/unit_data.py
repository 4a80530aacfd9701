"""The characters, words and signatures that train the unit network and its populations.

Test writers are never read. The ink is cached.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from samehand.imaging.ink import Ink
from samehand.imaging.ink_serialization import pack_ink, unpack_ink
from samehand.io.manifest import ManifestEntry, read_manifest
from samehand.io.pages import read_pages
from samehand.preprocessing.unit_ink import binarize_unit
from training.alignment.words import AlignedWord, load_aligned_words
from training.datasets import CACHE_DIRECTORY, get_manifest_path, save_arrays
from training.units.chinese_pages import align_chinese_pages
from training.units.sheets import read_sheet_cells

UNIT_CACHE_DIRECTORY = CACHE_DIRECTORY / "units"
LABEL_NAMES = ("writers", "documents", "splits", "forgeries", "units")
HELD_OUT_UNITS = {
    "chinese_characters": ("c03", "c06", "c09", "c12", "c15"),
    "arabic_words": ("azan", "mehras", "shateerah"),
}
"""Excluded from the network and the population, to measure accuracy on unseen texts."""
SPELLINGS = {
    **{
        f"c{index:02}": spelling
        for index, spelling in enumerate("零一二三四五六七八九十百千万亿", 1)
    },
    "abjadiyah": "الأبجدية",
    "fasayakfeekahum": "فسيكفيكهم",
    "ghaleez": "غليظ",
    "ghazaal": "غزال",
    "mustadhafeen": "المستضعفين",
    "qashtah": "قشطة",
    "sakhar": "صخر",
}
"""The text of each dataset label, which is how users name their images."""
TEXT_SETS = ("chinese_characters", "arabic_words", "cedar_and", "crossmedia_signatures")
SIGNATURE_SETS = ("cedar_signatures", "dutch_signatures")


def load_dataset(dataset: str) -> dict[str, np.ndarray]:
    """Return labels and packed ink, with one row per image."""
    path = UNIT_CACHE_DIRECTORY / f"{dataset}.npz"
    if not path.exists():
        _build_cache(dataset, path)
    with np.load(path) as stored:
        return dict(stored)


def is_held_out(units: np.ndarray) -> np.ndarray:
    """Whether each of `units` is in `HELD_OUT_UNITS`, by its label or by its spelling."""
    labels = [label for dataset_labels in HELD_OUT_UNITS.values() for label in dataset_labels]
    return np.isin(units, labels + [SPELLINGS.get(label, label) for label in labels])


def get_sessions(dataset: str, documents: np.ndarray) -> np.ndarray:
    """The session of each `csafe` document. In the other sets a document stands for a session."""
    return documents.astype("U3") if dataset == "csafe" else documents


def load_unit_inks(data: dict[str, np.ndarray], rows: np.ndarray) -> Iterator[Ink]:
    for start, stop in data["ink_spans"][rows]:
        yield unpack_ink(data["ink_bytes"][start:stop].tobytes())


def count_set_sizes(datasets: Sequence[str]) -> dict:
    """`sets` and `seen`, as `make_population` takes them."""
    sets, seen = {}, []
    for dataset in datasets:
        entries = read_entries(dataset)
        documents = {(entry.writer, entry.document) for entry in entries}
        sets[dataset] = len({entry.writer for entry in entries}), len(documents)
        seen += [entry.path for entry in entries]
    return {"sets": sets, "seen": seen}


def read_entries(dataset: str) -> list[ManifestEntry]:
    return read_manifest(get_manifest_path(dataset), ("train", "calibration"))


def _load_sentence_words() -> list[AlignedWord]:
    return [word for word in load_aligned_words("csafe") if word.text == "PHR"]


def _read_units(dataset: str) -> Iterator[tuple[str, str, str, bool, Ink]]:
    """The writer, document, split, forgery flag and ink of each unit."""
    if dataset in ("csafe", "cerug"):
        for word in _load_sentence_words() if dataset == "csafe" else align_chinese_pages():
            yield word.writer, word.document, word.split, False, word.ink
        return
    for entry in read_entries(dataset):
        labels = f"{dataset}/{entry.writer}", entry.document, entry.split, entry.forgery
        if dataset == "chinese_sheets":
            yield from ((*labels, ink) for ink in read_sheet_cells(entry))
        elif (mask := binarize_unit(next(read_pages(entry.path)).pixels)[0]).any():
            yield *labels, Ink(mask, unit=entry.text)


def _build_cache(dataset: str, path: Path) -> None:
    rows = [(*labels, ink.unit, pack_ink(ink)) for *labels, ink in _read_units(dataset)]
    *columns, packed = zip(*rows, strict=True)
    stops = np.cumsum([len(ink_bytes) for ink_bytes in packed])
    arrays = {
        **dict(zip(LABEL_NAMES, columns, strict=True)),
        "ink_bytes": np.frombuffer(b"".join(packed), np.uint8),
        "ink_spans": np.column_stack([np.r_[0, stops[:-1]], stops]),
    }
    save_arrays(path, arrays)
