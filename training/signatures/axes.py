"""The axes on which histograms and keypoint descriptors are projected."""

import numpy as np
from scipy.linalg import eigh

from samehand.features.centre_line import trace_centre_line
from samehand.features.local_descriptors import DESCRIPTOR
from samehand.features.signature import BLOCKS, assemble_vectors, compute_signature_histograms
from samehand.methods.signature.local_matching import compute_aligned_costs, get_keypoints
from samehand.scoring.whitening import regularize_covariance
from training.signatures.data import Signatures
from training.unit_data import load_dataset, load_unit_inks

WORD_SETS = ("arabic_words", "cedar_and", "crossmedia_signatures")
WORD_COUNT = 800
DESCRIPTOR_SIZE = 32
SHRINKAGE = 0.15
SIGNATURE_COUNT = 5
"""Of each writer, matched to one another."""


def fit_histogram_axes() -> dict[str, np.ndarray]:
    """Each block's principal axes, fitted on words so that the signatures stay unseen."""
    masks = []
    for dataset in WORD_SETS:
        data = load_dataset(dataset)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(data["splits"] == "train"))
        masks += [ink.mask for ink in load_unit_inks(data, rows[:WORD_COUNT])]
    histograms = compute_signature_histograms(masks, [*map(trace_centre_line, masks)])[0]
    return {
        name: eigh(np.cov(histograms[name].T))[1][:, block.start - block.stop :].astype(np.float16)
        for name, block in BLOCKS.items()
    }


def _add_offset(axes: np.ndarray, mean: np.ndarray) -> np.ndarray:
    kept = axes[:, -DESCRIPTOR_SIZE:]
    return np.vstack([kept, -mean @ kept]).astype(np.float32)


def fit_keypoint_axes(signatures: Signatures, writers: np.ndarray) -> np.ndarray:
    """The axes along which keypoints differ most, relative to matched ones of one of `writers`."""
    rng, groups = np.random.default_rng(0), []
    for writer in writers:
        rows = np.flatnonzero(signatures.is_reference & (signatures.writers == writer))
        groups.append(rng.choice(rows, SIGNATURE_COUNT, replace=False))
    histograms = signatures.keypoints[np.array(groups)][..., DESCRIPTOR]
    flat = histograms.reshape(-1, histograms.shape[-1])
    mean, total = flat.mean(axis=0), np.cov(flat.T, dtype=np.float32)
    principal, scatter = _add_offset(eigh(total)[1], mean), np.zeros(total.shape)
    for rows, group in zip(groups, histograms, strict=True):
        vectors = assemble_vectors(signatures.values[rows], signatures.keypoints[rows], principal)
        keypoints = get_keypoints(vectors)
        for first in range(1, SIGNATURE_COUNT):
            nearest = compute_aligned_costs(keypoints[first], keypoints[:first])[0].argmin(axis=2)
            differences = np.vstack(group[np.arange(first)[:, None], nearest] - group[first])
            scatter += differences.T @ differences
    within = regularize_covariance(scatter / np.trace(scatter), SHRINKAGE)
    return _add_offset(eigh(total, within)[1], mean)
