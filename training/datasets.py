"""The research data sets, in the directory that `SAMEHAND_DATA` names."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from samehand.preprocessing.version import PREPROCESSING_VERSION

DATA_DIRECTORY = Path(
    os.environ.get("SAMEHAND_DATA", Path(__file__).parents[2] / "shared" / "data")
)
RUNS_DIRECTORY = Path(os.environ.get("SAMEHAND_RUNS", Path(__file__).parents[1] / "runs"))
"""Caches and checkpoints."""
CACHE_DIRECTORY = RUNS_DIRECTORY / f"preprocessing-{PREPROCESSING_VERSION}"
"""For everything derived from preprocessed ink, so that a new version never reads an old cache."""


def get_manifest_path(dataset: str) -> Path:
    return DATA_DIRECTORY / dataset / "manifest.csv"


def compute_cache_key(*contents: bytes) -> str:
    """For the name of a cache that depends on the weights in `contents`."""
    return hashlib.sha256(b"".join(contents)).hexdigest()[:12]


def save_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Write a cache or a checkpoint atomically, so that a run can be interrupted safely."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_suffix(".partial.npz")
    np.savez(partial_path, **arrays)
    partial_path.replace(path)
