"""The feature vector of one character or word: network embeddings, then projected histograms."""

from functools import cache
from importlib.resources import files

import numpy as np

from samehand.features.skeleton_histograms import (
    compute_curvature_histograms,
    compute_direction_histograms,
    compute_global_shape_features,
    compute_stroke_width_histograms,
)
from samehand.features.skeleton_points import SkeletonPoints, render_canvas
from samehand.runtime.onnx_session import load_onnx_session

NETWORK_FILE = "same-text.onnx"
AXES_FILE = "same-text.npz"
CANVAS = (24, 48)

UNIT_EMBEDDING = slice(0, 96)
"""The text-dependent embedding."""
WRITER_EMBEDDING = slice(96, 144)
"""The text-independent embedding."""
LOG_VARIANCE = 144
"""The predicted log within-writer variance of `UNIT_EMBEDDING`."""
SHAPE_FEATURES = slice(145, 337)
"""The histograms after LDA projection, with within-writer covariance whitened."""


def compute_unit_histograms(batch: SkeletonPoints) -> np.ndarray:
    return np.hstack(
        [
            extract(batch)
            for extract in (
                compute_direction_histograms,
                compute_curvature_histograms,
                compute_global_shape_features,
                compute_stroke_width_histograms,
            )
        ]
    )


@cache
def _load_shape_projection() -> tuple[np.ndarray, np.ndarray]:
    with (
        files("samehand").joinpath("bundled", AXES_FILE).open("rb") as file,
        np.load(file) as stored,
    ):
        return stored["centre"].astype(np.float64), stored["axes"].astype(np.float64)


def compute_unit_embeddings(batch: SkeletonPoints) -> np.ndarray:
    """(batch, SHAPE_FEATURES.start): the network's outputs."""
    canvases = np.ascontiguousarray(render_canvas(batch, CANVAS), np.float32)
    return np.hstack(load_onnx_session(NETWORK_FILE).run(None, {"canvases": canvases}))


def project_unit_histograms(histograms: np.ndarray) -> np.ndarray:
    centre, axes = _load_shape_projection()
    return (histograms - centre) @ axes


def extract_unit_vectors(batch: SkeletonPoints) -> np.ndarray:
    """(batch, SHAPE_FEATURES.stop) float32."""
    shapes = project_unit_histograms(compute_unit_histograms(batch))
    return np.hstack([compute_unit_embeddings(batch), shapes], dtype=np.float32)
