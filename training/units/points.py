"""The unit datasets as skeleton points. Delete the cache when `sample_skeleton_points` changes."""

from dataclasses import fields

import numpy as np

from samehand.features.skeleton_points import (
    SkeletonPoints,
    compute_log_relative_stroke_width,
    sample_skeleton_points,
    stack_skeleton_points,
)
from training.datasets import save_arrays
from training.unit_data import LABEL_NAMES, UNIT_CACHE_DIRECTORY, load_dataset, load_unit_inks


def load_points(dataset: str) -> dict[str, np.ndarray]:
    """The labels of `load_dataset`, the fields of `SkeletonPoints`, and `log_stroke_widths`."""
    path = UNIT_CACHE_DIRECTORY / f"{dataset}-points.npz"
    if not path.exists():
        data = load_dataset(dataset)
        rows = np.arange(len(data["units"]))
        samples, log_stroke_widths = zip(
            *(
                (sample_skeleton_points(ink.mask), compute_log_relative_stroke_width(ink.mask))
                for ink in load_unit_inks(data, rows)
            ),
            strict=True,
        )
        arrays = {name: data[name] for name in LABEL_NAMES}
        arrays["log_stroke_widths"] = np.array(log_stroke_widths, np.float32)
        save_arrays(path, arrays | vars(stack_skeleton_points(list(samples))))
    with np.load(path) as stored:
        return dict(stored)


def get_points(data: dict[str, np.ndarray], rows: np.ndarray) -> SkeletonPoints:
    return SkeletonPoints(*(data[each.name][rows] for each in fields(SkeletonPoints)))
