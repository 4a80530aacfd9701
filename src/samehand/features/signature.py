"""The feature vector of one signature: four projected histograms, three measures and keypoints."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from samehand.features import hinges
from samehand.features.centre_line import CentreLine, trace_centre_line
from samehand.features.local_descriptors import DESCRIPTOR, describe_keypoints
from samehand.features.skeleton_histograms import (
    compute_direction_histograms,
    compute_global_shape_features,
    compute_stroke_width_histograms,
)
from samehand.features.skeleton_points import (
    batch_skeleton_points,
    compute_log_relative_stroke_width,
)
from samehand.imaging.ink import Ink

AXES_FILE = "signature.npz"
BLOCKS = {
    "lines": slice(0, 120),
    "swells": slice(120, 225),
    "habits": slice(225, 281),
    "hinges": slice(281, 382),
}
"""Keyed as in `AXES_FILE`. Scoring them separately halved the errors of one joint distance."""
SHAPE_SIZE = 382
SKELETON_LENGTH, LOG_STROKE_WIDTH, FORM_OVERLAP = range(SHAPE_SIZE, SHAPE_SIZE + 3)
"""The overlap is the expected share of the ink that the removal of a form assigned wrongly."""
KEYPOINTS = slice(SHAPE_SIZE + 3, None)
KEYPOINT_AXES = "keypoints"
HINGE_SIZE_PX = 30


def _compute_hinge_histogram(line: CentreLine) -> np.ndarray:
    signature_hinges = hinges.find_hinges(line.skeleton, HINGE_SIZE_PX)
    counts = np.bincount(signature_hinges.bins.ravel(), minlength=hinges.BINS)
    return np.sqrt(counts / max(signature_hinges.bins.size, 1))


def compute_signature_histograms(
    masks: Sequence[np.ndarray], lines: Sequence[CentreLine]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each block's (signatures, bins), and each signature's length in radii."""
    batches = list(batch_skeleton_points(masks))
    extractors = {
        "lines": compute_direction_histograms,
        "swells": compute_stroke_width_histograms,
        "habits": compute_global_shape_features,
    }
    blocks = {name: np.vstack([*map(extract, batches)]) for name, extract in extractors.items()}
    blocks["hinges"] = np.array([_compute_hinge_histogram(line) for line in lines])
    return blocks, np.concatenate([batch.length for batch in batches])


@cache
def _load_axes() -> dict[str, np.ndarray]:
    with (
        files("samehand").joinpath("bundled", AXES_FILE).open("rb") as file,
        np.load(file) as stored,
    ):
        return {name: values.astype(np.float64) for name, values in stored.items()}


def measure_signatures(inks: Sequence[Ink]) -> tuple[np.ndarray, np.ndarray]:
    """The values before `KEYPOINTS`, and each signature's result of `describe_keypoints`."""
    masks = [ink.mask for ink in inks]
    lines = [trace_centre_line(mask) for mask in masks]
    blocks, lengths = compute_signature_histograms(masks, lines)
    values = [
        *(blocks[name] @ _load_axes()[name] for name in BLOCKS),
        lengths,
        [compute_log_relative_stroke_width(mask) for mask in masks],
        [ink.nuisance_fraction for ink in inks],
    ]
    return np.column_stack(values), np.array([describe_keypoints(line) for line in lines], "f4")


def assemble_vectors(values: np.ndarray, keypoints: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Join the results of `measure_signatures`. The last row of `axes` is an offset."""
    descriptors = keypoints[..., DESCRIPTOR] @ axes[:-1] + axes[-1]
    descriptors /= np.linalg.norm(descriptors, axis=-1, keepdims=True)
    projected = np.concatenate([keypoints[..., : DESCRIPTOR.start], descriptors], axis=-1)
    return np.hstack([values, projected.reshape(len(values), -1)])


def extract_signature_vectors(inks: Sequence[Ink]) -> np.ndarray:
    return assemble_vectors(*measure_signatures(inks), _load_axes()[KEYPOINT_AXES])
