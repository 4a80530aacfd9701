"""The `same-text` vectors of the unit datasets, from cached network outputs and histograms."""

from dataclasses import replace

import numpy as np

from samehand.features.unit_network import (
    NETWORK_FILE,
    compute_unit_embeddings,
    compute_unit_histograms,
    project_unit_histograms,
)
from samehand.features.vectors import Features, LabelledFeatures
from samehand.population.archive import BUNDLED_DIRECTORY
from training.datasets import compute_cache_key, save_arrays
from training.unit_data import LABEL_NAMES, UNIT_CACHE_DIRECTORY, is_held_out
from training.units.points import get_points, load_points

ROTATION = np.complex64(np.exp(0.125j * np.pi))
BATCH_SIZE = 32


def load_unit_outputs(dataset: str, split: str, rotated: bool = False) -> dict[str, np.ndarray]:
    """Labels, `embeddings`, `histograms` and `log_stroke_widths`, without the held-out texts."""
    key = compute_cache_key((BUNDLED_DIRECTORY / NETWORK_FILE).read_bytes())
    path = UNIT_CACHE_DIRECTORY / f"{dataset}-{split}-{int(rotated)}-{key}.npz"
    if not path.exists():
        data = load_points(dataset)
        rows = np.flatnonzero((data["splits"] == split) & ~is_held_out(data["units"]))
        embeddings, histograms = [], []
        for batch_rows in np.array_split(rows, len(rows) // BATCH_SIZE + 1):
            batch = get_points(data, batch_rows)
            if rotated:
                names = ("points", "tangents", "centroid_offsets")
                batch = replace(batch, **{name: getattr(batch, name) * ROTATION for name in names})
            embeddings.append(compute_unit_embeddings(batch))
            histograms.append(compute_unit_histograms(batch))
        arrays = {name: data[name][rows] for name in (*LABEL_NAMES, "log_stroke_widths")}
        outputs = {"embeddings": np.vstack(embeddings), "histograms": np.vstack(histograms)}
        save_arrays(path, arrays | outputs)
    with np.load(path) as stored:
        return dict(stored)


def load_labelled_features(dataset: str, split: str, unit_suffix: str = "") -> LabelledFeatures:
    """With `unit_suffix`, the writing is rotated by 22.5 degrees and renamed, as an unseen text."""
    data = load_unit_outputs(dataset, split, bool(unit_suffix))
    shapes = project_unit_histograms(data["histograms"])
    features = Features(
        np.column_stack([data["embeddings"], shapes, data["log_stroke_widths"]]).astype(np.float32),
        data["units"] + unit_suffix,
        np.char.str_len(data["units"]).astype(np.float32),
    )
    return LabelledFeatures(features, data["writers"], data["documents"], data["forgeries"])
