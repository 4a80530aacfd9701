"""The train and calibration signatures, measured as scanned, altered and on forms."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched

import cv2
import numpy as np

from samehand.errors import Refusal
from samehand.features.signature import measure_signatures
from samehand.imaging.ink import Ink
from samehand.io.pages import Page
from samehand.preprocessing.unit_ink import binarize_unit, extract_unit_ink
from training.alterations import thicken_and_shrink
from training.datasets import CACHE_DIRECTORY, save_arrays
from training.forms.overlays import overlay_form
from training.unit_data import read_entries

SCANNED, ALTERED, ON_FORM = range(3)
ALTERED_STRIDE = 3
COARSE_SCALE = 0.45
FORM_STRIDES = {"cedar_signatures": 4, "dutch_signatures": 2}
"""Over the calibration writers only, since the form network has seen the train writers."""


@dataclass(frozen=True, eq=False)
class Signatures:
    """One row per image.

    Attributes:
        values, keypoints: from `measure_signatures`.
        versions: `SCANNED`, `ALTERED` or `ON_FORM`.
        originals: the row of the same signature as scanned.
        writers: consecutive indices; for a forgery, the writer who is imitated.
    """

    values: np.ndarray
    keypoints: np.ndarray
    versions: np.ndarray
    originals: np.ndarray
    writers: np.ndarray
    forgeries: np.ndarray

    @property
    def is_reference(self) -> np.ndarray:
        """Whether each row may be a known signature."""
        return (self.versions == SCANNED) & ~self.forgeries


def _iterate_inks(dataset: str) -> Iterator[tuple[int, int, Ink]]:
    """The version, the index in `read_entries` and the ink. All scanned versions come first."""
    entries = read_entries(dataset)

    def read_grey(index: int) -> np.ndarray:
        return cv2.imread(str(entries[index].path), cv2.IMREAD_GRAYSCALE)

    for index in range(len(entries)):
        yield SCANNED, index, Ink(binarize_unit(read_grey(index))[0])
    for index in range(0, len(entries), ALTERED_STRIDE):
        grey = read_grey(index)
        coarse = cv2.resize(grey, None, None, COARSE_SCALE, COARSE_SCALE, cv2.INTER_AREA)
        yield (
            ALTERED,
            index,
            Ink(binarize_unit(coarse if index % 2 else thicken_and_shrink(grey))[0]),
        )
    indices = [index for index, entry in enumerate(entries) if entry.split == "calibration"]
    for index in indices[:: FORM_STRIDES[dataset]]:
        page = Page(overlay_form(read_grey(index), np.random.default_rng(index)))
        with suppress(Refusal):
            yield ON_FORM, index, extract_unit_ink(page, may_be_on_form=True)


def _load_dataset(dataset: str) -> dict[str, np.ndarray]:
    """Delete the cache after changing the features, the histograms' axes or the form removal."""
    path = CACHE_DIRECTORY / f"{dataset}-measures.npz"
    if not path.exists():
        parts = []
        for batch in batched(_iterate_inks(dataset), 64, strict=False):
            versions, indices, inks = zip(*batch, strict=True)
            parts.append((*measure_signatures(inks), versions, indices))
        columns = map(np.concatenate, zip(*parts, strict=True))
        save_arrays(
            path, dict(zip(("values", "keypoints", "versions", "indices"), columns, strict=True))
        )
    with np.load(path) as stored:
        return dict(stored)


def read_signatures(datasets: Sequence[str]) -> Signatures:
    parts, row_count = [], 0
    for dataset in datasets:
        data, entries = _load_dataset(dataset), read_entries(dataset)
        writers = [f"{dataset}/{entries[index].writer}" for index in data["indices"]]
        forgeries = [entries[index].forgery for index in data["indices"]]
        originals = data["indices"] + row_count
        parts.append(
            (data["values"], data["keypoints"], data["versions"], originals, writers, forgeries)
        )
        row_count += len(writers)
    *columns, writers, forgeries = map(np.concatenate, zip(*parts, strict=True))
    return Signatures(*columns, np.unique(writers, return_inverse=True)[1], forgeries)
