"""The train writers that the network learns from, as skeletons at the standard size."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from samehand.imaging.skeleton import STANDARD_SIZE_PX, Skeleton, skeletonize_mask
from training.alterations import simulate_other_pen
from training.datasets import CACHE_DIRECTORY, save_arrays
from training.free_text.documents import get_script_family, load_documents

# Shear, horizontal stretch and mirroring that turn a writer into a new, synthetic one.
STYLES = (
    (0, 1, 1),
    (0, 1, -1),
    (0.3, 1, 1),
    (-0.3, 1, 1),
    (0, 1.35, 1),
    (0, 0.74, 1),
    (0.35, 1.35, 1),
    (-0.3, 0.74, 1),
    (0.55, 0.8, 1),
    (0.3, 1.1, -1),
)
# The share of the crops in percent, and styles for each writer. Sets with few writers get more
# styles, and sets with little writing for each writer get a smaller share.
SAMPLING = {
    "icdar2013": (17, 10),
    "csafe": (39, 10),
    "german_words": (3, 4),
    "cedar_and": (3, 1),
    "icfhr2012_arabic": (6, 4),
    "khatt_lines": (7, 2),
    "arabic_words": (0.5, 1),
    "hebrew": (7, 2),
    "cerug": (9, 10),
    "chinese_sheets": (8, 4),
}


@dataclass(frozen=True, eq=False)
class Writer:
    """One writer's pages, how often to draw from them, and in how many styles.

    Attributes:
        pages: each (points, 3), the x, y and arc length of its skeleton, sorted by y.
    """

    pages: list[np.ndarray]
    share: float
    style_count: int


def _standardize_skeleton(skeleton: Skeleton) -> np.ndarray:
    scale = np.float32(STANDARD_SIZE_PX / skeleton.size_px)
    return np.c_[skeleton.points, skeleton.lengths_px] * scale


def _skeletonize_dataset(dataset: str) -> dict[str, np.ndarray]:
    """Each document as written, and with a broader pen or from a coarse scan."""
    rng = np.random.default_rng(0)
    pages: dict[str, np.ndarray] = {}
    for index, document in enumerate(load_documents(dataset, "train")):
        ink, family = document.ink, get_script_family(document.script)
        altered = simulate_other_pen(ink.mask, ink.skeleton.size_px, rng, coarse=bool(index % 2))
        for skeleton in (ink.skeleton, skeletonize_mask(altered)):
            pages[f"{document.writer}|{family}|{len(pages)}"] = _standardize_skeleton(skeleton)
    return pages


def load_train_writers(held_out_family: str = "") -> list[Writer]:
    """Every train writer's pages, except those in the script `held_out_family`."""
    writers = []
    for dataset, (share, style_count) in SAMPLING.items():
        path = CACHE_DIRECTORY / "free-text" / f"skeletons-{dataset}.npz"
        if not path.exists():
            save_arrays(path, _skeletonize_dataset(dataset))
        pages = defaultdict(list)
        with np.load(path) as stored:
            for key, page in stored.items():
                writer, family, _ = key.split("|")
                if family != held_out_family:
                    pages[writer].append(page)
        writers += [Writer(own, share / len(pages), style_count) for own in pages.values()]
    return writers
