"""Elastic matching of a signature's keypoints to those of the known signatures."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from samehand.features.centre_line import KEYPOINT_COUNT
from samehand.features.local_descriptors import DESCRIPTOR, POSITION, WIDTH
from samehand.features.signature import KEYPOINTS

POSITION_WEIGHTS = (0.8, 2.0)
"""The cost of a squared displacement in radii: before the elastic alignment, and after it."""
ALIGNMENT_SIGMA = 0.4
"""In radii. The displacement field is smooth at this scale."""
ALIGNMENT_TEMPERATURE = 0.15
ALIGNMENT_PRIOR = 0.05
"""The weight of a zero displacement, which holds where no keypoint has a good match."""
_WIDTH_GAIN = 3
_LOG_EPSILON = 1e-3


@dataclass(frozen=True, eq=False)
class Matches:
    """Questioned signatures against known ones.

    Attributes:
        forward: (questioned, known, keypoints), the cost of each questioned keypoint's best match.
        backward: the same for each known keypoint.
        widths: the stroke width at the match of each questioned keypoint.
        width_correlations: (questioned, known), of those widths with the questioned ones.
        warps: (questioned, known), the mean squared displacement of the alignment.
    """

    forward: np.ndarray
    backward: np.ndarray
    widths: np.ndarray
    width_correlations: np.ndarray
    warps: np.ndarray

    def take(self, rows: np.ndarray, columns: np.ndarray) -> Self:
        """`rows` and `columns` are index arrays that broadcast to (questioned, known)."""
        return type(self)(*(values[rows, columns] for values in vars(self).values()))


def _compute_squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between the points of (..., points, 2) arrays, as one matrix product."""
    left, right = (
        np.concatenate([side, np.square(side).sum(-1, keepdims=True), side[..., :1] * 0 + 1], -1)
        for side in (first, second)
    )
    return left @ (right[..., [0, 1, 3, 2]] * np.array([-2, -2, 1, 1], np.float32)).swapaxes(-1, -2)


def compute_aligned_costs(
    questioned: np.ndarray, known: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Align (keypoints, values) to each of (known, keypoints, values).

    Returns the costs (known, questioned keypoints, known keypoints), and the displacement fields.
    """
    positions, known_positions = questioned[:, POSITION], known[..., POSITION]
    appearance = 1 - questioned[:, DESCRIPTOR] @ known[..., DESCRIPTOR].swapaxes(1, 2)
    costs = appearance + POSITION_WEIGHTS[0] * _compute_squared_distances(
        positions, known_positions
    )
    nearest = costs.argmin(axis=2)[..., None]
    lowest = np.take_along_axis(costs, nearest, 2)
    weights = np.exp((lowest.min(axis=1, keepdims=True) - lowest) / ALIGNMENT_TEMPERATURE)
    offsets = np.take_along_axis(known_positions, nearest, 1) - positions
    kernel = np.exp(_compute_squared_distances(positions, positions) / (-2 * ALIGNMENT_SIGMA**2))
    field = kernel @ (weights * offsets) / (kernel @ weights + ALIGNMENT_PRIOR)
    distances = _compute_squared_distances(positions + field, known_positions)
    return appearance + POSITION_WEIGHTS[1] * distances, field


def _match_signature(questioned: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, ...]:
    """One row of `Matches`."""
    costs, field = compute_aligned_costs(questioned, known)
    nearest = costs.argmin(axis=2)
    widths = np.take_along_axis(known[..., WIDTH], nearest, 1)
    return (
        np.take_along_axis(costs, nearest[..., None], 2)[..., 0],
        costs.min(axis=1),
        widths,
        (widths * questioned[:, WIDTH]).mean(axis=1),
        np.square(field).sum(axis=2).mean(axis=1),
    )


def get_keypoints(vectors: np.ndarray) -> np.ndarray:
    return vectors[:, KEYPOINTS].reshape(len(vectors), KEYPOINT_COUNT, -1).astype(np.float32)


def match_signatures(questioned: np.ndarray, known: np.ndarray) -> Matches:
    """Match each of the `questioned` signature vectors to each of the `known` ones."""
    known_keypoints = get_keypoints(known)
    rows = [_match_signature(keypoints, known_keypoints) for keypoints in get_keypoints(questioned)]
    return Matches(*map(np.array, zip(*rows, strict=True)))


def _summarize_matches(matches: Matches) -> np.ndarray:
    """(questioned, terms). The terms of the better half ignore a part that is hidden or damaged."""
    forward, backward = matches.forward, np.sort(matches.backward)
    # Each keypoint may take its match from another known signature.
    composite, half = np.sort(forward.min(axis=1)), forward.shape[2] // 2
    terms = [
        forward.mean(axis=(1, 2)),
        backward.mean(axis=(1, 2)),
        (forward.mean(axis=2) + backward.mean(axis=2)).min(axis=1),
        composite.mean(axis=1),
        composite[:, :half].mean(axis=1),
        backward[..., :half].mean(axis=(1, 2)),
        matches.warps.mean(axis=1),
        np.square(matches.widths.mean(axis=1)).mean(axis=1),
    ]
    logs = np.log(np.column_stack(terms).astype(np.float64) + _LOG_EPSILON)
    return np.column_stack([logs, _WIDTH_GAIN * matches.width_correlations.mean(axis=1)])


def compute_local_terms(matches: Matches, known_matches: Matches) -> np.ndarray:
    """(questioned, terms): those of `matches`, then of each known signature against the others.

    `known_matches` holds the known signatures against themselves.
    """
    terms, count = _summarize_matches(matches), len(known_matches.warps)
    variation = np.zeros(terms.shape[1])
    if count > 1:
        rows = np.arange(count)[:, None]
        others = (rows + np.arange(1, count)) % count
        variation = _summarize_matches(known_matches.take(rows, others)).mean(axis=0)
    return np.hstack([terms, np.broadcast_to(variation, terms.shape)])
