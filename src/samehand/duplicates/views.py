"""Propose homographies between two signatures, of which one may be photographed or cropped.

A view is a part of a skeleton, or the whole in perspective. Whitening by its second moments removes
any affine map but a rotation, which ring harmonics then recover. A copy, as a whole, correlates
with some view of its original.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from weakref import WeakKeyDictionary

import numpy as np

from samehand.duplicates.fingerprint import Fingerprint, compute_ring_harmonics
from samehand.duplicates.screening import ANGLES, ROTATION_PHASES, ROUNDING_MARGIN

MIN_UNIT_LETTERS = 8
"""Signatures and long words. A part of a short word could match a genuine repetition."""
MAX_POINTS = 400
MIN_VIEW_CORRELATION = 0.8
MAX_HYPOTHESES = 2
_CUTS = np.arange(7) * 0.075
HORIZONTAL_CROPS = [
    (left, 1 - right) for left, right in product(_CUTS, _CUTS) if left + right < 0.5
]
VERTICAL_CROPS = [crop for cut in _CUTS[1:5] for crop in ((cut, 1), (0, 1 - cut))]
"""Quantiles of the skeleton's x and y. The first horizontal crop is the whole."""
KEYSTONES = list(product((-0.12, -0.06, 0, 0.06, 0.12), (-0.12, 0, 0.12)))
"""The last row of a homography, per radius."""


@dataclass(frozen=True, eq=False)
class Views:
    """(views, 3, 3) homographies from pixels to whitened frames, and (views, rings, harmonics)."""

    homographies: np.ndarray
    rings: np.ndarray


_CACHE: WeakKeyDictionary[Fingerprint, Views] = WeakKeyDictionary()


def has_views(fingerprint: Fingerprint) -> bool:
    return len(fingerprint.unit) >= MIN_UNIT_LETTERS and fingerprint.length >= MAX_POINTS / 4


def apply_homography(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y, depth = homography @ np.stack([points.real, points.imag, np.ones(len(points))])
    return (x + 1j * y) / depth


def get_views(fingerprint: Fingerprint) -> Views:
    if fingerprint not in _CACHE:
        _CACHE[fingerprint] = _compute_views(fingerprint)
    return _CACHE[fingerprint]


def _compute_views(fingerprint: Fingerprint) -> Views:
    rows, columns = np.nonzero(fingerprint.decode_skeleton())
    # Sampling block by block spreads the points evenly in both directions.
    order = np.lexsort((columns // 8, rows // 8))[:: 1 + len(rows) // MAX_POINTS]
    points, centre = (columns + 1j * rows)[order], fingerprint.centre
    centring = np.array([[1, 0, -centre.real], [0, 1, -centre.imag], [0, 0, fingerprint.radius]])
    parts: list[tuple[np.ndarray, tuple[float, float]]] = []
    for along, crops in ((points.real, HORIZONTAL_CROPS), (points.imag, VERTICAL_CROPS)):
        ordered, count = points[np.argsort(along, kind="stable")], len(points)
        parts += [(ordered[int(start * count) : int(end * count)], (0, 0)) for start, end in crops]
    homographies, rings = [], []
    for part, keystone in (*parts, *((points, keystone) for keystone in KEYSTONES)):
        homography = np.array([[1, 0, 0], [0, 1, 0], [*keystone, 1]]) @ centring
        homography = _fit_whitening(apply_homography(homography, part)) @ homography
        homographies.append(homography)
        rings.append(compute_ring_harmonics(apply_homography(homography, part), np.ones(len(part))))
    return Views(np.array(homographies), np.array(rings))


def _fit_whitening(points: np.ndarray) -> np.ndarray:
    """The affine map that gives `points` zero mean, equal variances and a radius of 1."""
    mean = points.mean()
    x, y = (points - mean).real, (points - mean).imag
    covariance = np.array([[x @ x, x @ y], [x @ y, y @ y]]) / len(points)
    variances, axes = np.linalg.eigh(covariance)
    whitening = np.eye(3)
    whitening[:2, :2] = axes / np.sqrt(2 * variances + 1e-4) @ axes.T
    whitening[:2, 2] = -whitening[:2, :2] @ (mean.real, mean.imag)
    return whitening


def propose_homographies(copy: Fingerprint, original: Fingerprint) -> list[np.ndarray]:
    """Maps from the pixels of `copy` to those of `original`, the best first."""
    whole, views = get_views(copy), get_views(original)
    correlations = ((whole.rings[0].conj() * views.rings).sum(axis=1) @ ROTATION_PHASES).real
    proposals = []
    for view in np.argsort(-correlations.max(axis=1), kind="stable")[:MAX_HYPOTHESES]:
        if correlations[view].max() >= MIN_VIEW_CORRELATION:
            angle = ANGLES[correlations[view].argmax()]
            cosine, sine = np.cos(angle), np.sin(angle)
            rotation = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])
            proposals.append(
                np.linalg.solve(views.homographies[view], rotation @ whole.homographies[0])
            )
    return proposals


class ViewIndex:
    """Retrieves the fingerprints for which `propose_homographies` is not empty in some order."""

    def __init__(self, fingerprints: Sequence[Fingerprint]) -> None:
        groups: dict[str, list[int]] = {}
        for index, fingerprint in enumerate(fingerprints):
            if has_views(fingerprint):
                groups.setdefault(fingerprint.unit, []).append(index)
        self._indices = {unit: np.array(indices) for unit, indices in groups.items()}
        # (harmonics, views, fingerprints, rings)
        self._rings = {
            unit: np.stack([get_views(fingerprints[index]).rings for index in indices])
            .transpose(3, 1, 0, 2)
            .copy()
            for unit, indices in groups.items()
        }

    def find_candidates(self, fingerprint: Fingerprint) -> list[int]:
        if fingerprint.unit not in self._rings or not has_views(fingerprint):
            return []
        own, others = get_views(fingerprint).rings.conj().T, self._rings[fingerprint.unit]
        as_copy = (others @ own[:, None, :, :1])[..., 0]
        as_original = (others[:, 0] @ own).swapaxes(1, 2)
        candidates: list[int] = []
        minimum = MIN_VIEW_CORRELATION - ROUNDING_MARGIN
        for products in (as_copy, as_original):
            # The sum of the magnitudes is an upper bound on the correlation at any angle.
            views, members = np.nonzero(np.abs(products).sum(axis=0) >= minimum)
            correlations = (products[:, views, members].T @ ROTATION_PHASES).real.max(axis=1)
            candidates += self._indices[fingerprint.unit][members[correlations >= minimum]].tolist()
        return candidates
