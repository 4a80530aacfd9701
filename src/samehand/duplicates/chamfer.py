"""Register one skeleton to another by chamfer matching, and measure their overlap."""

import cv2
import numpy as np

from samehand.duplicates.fingerprint import LETTER_PX, Fingerprint
from samehand.duplicates.views import apply_homography

MAX_POINTS = 5000
TOLERANCE_PX = 0.11 * LETTER_PX
PATCH_PX = 4 * LETTER_PX
MIN_PATCH_INLIER_FRACTION = 0.88
PAGE_RADIUS_PX = 14 * LETTER_PX
"""Above this radius, the model includes quadratic terms for a photographed page's curl."""
INITIAL_RADIUS_LETTERS = 6.0
RADIUS_GROWTH = 1.8
MIN_FIT_POINTS = 20
LOSS_SCALES_PX = (6, 4, 3, 2, 1.5)
MIN_SCALE_CHANGE = 0.75
MAX_SCALE_CHANGE = 1.33
TOLERANCE_PER_SCALE = 1.3
MIN_INLIER_FRACTION = 0.55
DAMPING = 0.1
OUTSIDE_DISTANCE_PX = 100
MAX_PROJECTIVE_POINTS = 400
PROJECTIVE_LOSS_SCALES_PX = (16, 12, 10, 8, 8, 6, 6, 6, 4, 4, 4, 3, 3, 2, 1.5, 1.5)
PROJECTIVE_STEP_GAIN = 1.4
"""Over-relaxation: points that lie on the wrong stroke hold each step back."""
PROJECTIVE_TOLERANCE_PX = 1.3


def compute_chamfer_overlap(
    moving: Fingerprint,
    fixed: Fingerprint,
    anchor: complex,
    target: complex,
    transform: complex,
    min_overlap: float,
) -> float:
    """Return the fraction of `moving` in patches that nearly coincide with `fixed`.

    The initial estimate maps z to `target + transform * (z - anchor)`. It is refined within a
    growing radius of `anchor`, and rejected once too few points there are inliers. Refinement stops
    at `min_overlap`, which a near-copy reaches in a step or two.
    """
    rows, columns = np.divmod(np.flatnonzero(moving.decode_skeleton()), moving.shape[1])
    stride = 1 + len(rows) // MAX_POINTS
    points = (columns + 1j * rows)[::stride] - anchor
    distance = cv2.distanceTransform(1 - fixed.decode_skeleton(), cv2.DIST_L2, 5)
    transformed = target + transform * points
    patches = (rows // PATCH_PX * moving.shape[1] + columns // PATCH_PX)[::stride]
    _, patch, counts = np.unique(patches, return_inverse=True, return_counts=True)
    radius_px = INITIAL_RADIUS_LETTERS * LETTER_PX
    while True:
        in_radius = np.abs(points) < radius_px
        if in_radius.sum() >= MIN_FIT_POINTS:
            basis, initial_std = (
                _build_motion_basis(points / radius_px, moving.radius, radius_px),
                points[in_radius].std(),
            )
            for loss_scale_px in LOSS_SCALES_PX:
                transformed += basis @ _compute_gauss_newton_step(
                    distance, transformed[in_radius], basis[in_radius], loss_scale_px
                )
                scale = transformed[in_radius].std() / initial_std
                # Bound the scale: a skeleton that collapses to a point matches any other.
                is_plausible = MIN_SCALE_CHANGE < scale / abs(transform) < MAX_SCALE_CHANGE
                is_inlier = _sample_distance(distance, transformed) < TOLERANCE_PX * min(
                    1, TOLERANCE_PER_SCALE * scale
                )
                is_matching_patch = (
                    np.bincount(patch, is_inlier) >= MIN_PATCH_INLIER_FRACTION * counts
                )
                overlap = (
                    float(counts[is_matching_patch].sum() / len(is_inlier)) if is_plausible else 0.0
                )
                if overlap >= min_overlap:
                    return overlap
            if (
                not is_plausible
                or in_radius.all()
                or is_inlier[in_radius].mean() < MIN_INLIER_FRACTION
            ):
                return overlap
        elif in_radius.all():
            return 0.0
        radius_px *= RADIUS_GROWTH


def _build_motion_basis(points: np.ndarray, radius: float, radius_px: float) -> np.ndarray:
    """(points, terms): translation, scale and rotation; for pages also shear and curvature."""
    terms = [np.ones_like(points), points]
    if radius > PAGE_RADIUS_PX / 2:
        terms.append(points.conj())
    if min(radius, radius_px) > PAGE_RADIUS_PX:
        terms += [points**2, np.abs(points) ** 2, points.conj() ** 2]
    return np.column_stack([*terms, *(1j * term for term in terms)])


def _compute_gauss_newton_step(
    distance: np.ndarray, points: np.ndarray, basis: np.ndarray, loss_scale_px: float
) -> np.ndarray:
    """One Gauss-Newton step. Residuals far above `loss_scale_px` have little weight."""
    residuals = _sample_distance(distance, points)
    gradient = sum(
        direction
        * (
            _sample_distance(distance, points + direction / 2)
            - _sample_distance(distance, points - direction / 2)
        )
        for direction in (1, 1j)
    )
    jacobian = (basis * np.conj(gradient).reshape(-1, 1)).real
    weighted = jacobian.T / (1 + (residuals / loss_scale_px) ** 2) ** 2
    return -np.linalg.solve(
        weighted @ jacobian + DAMPING * np.eye(len(weighted)), weighted @ residuals
    )


def _sample_distance(distance: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y = points.real.astype(np.float32)[None], points.imag.astype(np.float32)[None]
    return cv2.remap(distance, x, y, cv2.INTER_LINEAR, borderValue=(OUTSIDE_DISTANCE_PX,))[0]


def compute_projective_overlap(
    moving: Fingerprint, fixed: Fingerprint, homography: np.ndarray
) -> float:
    """Refine `homography`, and return the inlier fraction of `moving` or `fixed`, if lower.

    Of `fixed`, only the part within the convex hull of `moving` counts, so `moving` may be a crop.
    """
    rows, columns = np.nonzero(moving.decode_skeleton())
    points = apply_homography(homography, columns + 1j * rows)
    skeleton, initial_std = fixed.decode_skeleton(), points.std()
    distance = cv2.distanceTransform(1 - skeleton, cv2.DIST_L2, 5)
    stride = 1 + len(points) // MAX_PROJECTIVE_POINTS
    # The derivatives of a homography by its eight parameters.
    z = (points - points.mean()) / initial_std
    affine = np.column_stack([np.ones_like(z), z.real, z.imag])
    basis = np.column_stack([affine, 1j * affine, z * z.real, z * z.imag])
    for loss_scale_px in PROJECTIVE_LOSS_SCALES_PX:
        step = _compute_gauss_newton_step(
            distance, points[::stride], basis[::stride], loss_scale_px
        )
        points += basis @ step * (PROJECTIVE_STEP_GAIN if loss_scale_px > 2 else 1)
    overlap = float(np.mean(_sample_distance(distance, points) < PROJECTIVE_TOLERANCE_PX))
    if overlap < MIN_INLIER_FRACTION or points.std() < MIN_SCALE_CHANGE * initial_std:
        return 0.0
    pixels = np.rint([points.real, points.imag]).T.astype(np.int32)
    hull = cv2.fillConvexPoly(np.zeros_like(skeleton), cv2.convexHull(pixels), (1,))
    paper = np.ones_like(skeleton)
    paper[tuple(pixels[:, ::-1].clip(0, np.array(paper.shape) - 1).T)] = 0
    residuals = cv2.distanceTransform(paper, cv2.DIST_L2, 5)[(skeleton & hull) > 0]
    return (
        min(overlap, float(np.mean(residuals < PROJECTIVE_TOLERANCE_PX))) if len(residuals) else 0.0
    )
