"""A signature's fine skeleton, free of size and of the pen's own width, and keypoints on it."""

from dataclasses import dataclass

import cv2
import numpy as np

from samehand.features.skeleton_points import crop_to_ink, resize_ink
from samehand.imaging.form_lines import remove_frame
from samehand.imaging.skeleton import Skeleton, skeletonize_mask

RADIUS_PX = 110
"""The ink's root mean square radius after scaling: fine enough to resolve a forger's tremor."""
KEYPOINT_COUNT = 160
_MAX_SIDE_PX = 1600
_BLUR_SIGMA_PX = 0.8
_THRESHOLD_FRACTION = 0.4
_WIDTH_SIGMA_PX = 2.5
_MAX_LOG_WIDTH = 0.7


@dataclass(frozen=True, eq=False)
class CentreLine:
    """A skeleton, and for each of its points the log of the stroke width over the median."""

    skeleton: Skeleton
    log_widths: np.ndarray


def trace_centre_line(mask: np.ndarray) -> CentreLine:
    """Skeletonize the non-empty bool `mask`, scaled to a root mean square radius of `RADIUS_PX`."""
    ink, _, ink_radius_px = crop_to_ink(remove_frame(mask))
    scale = min(RADIUS_PX / ink_radius_px, _MAX_SIDE_PX / max(ink.shape))
    grey = cv2.GaussianBlur(resize_ink(ink, scale), (0, 0), _BLUR_SIGMA_PX)
    skeleton = skeletonize_mask(grey >= _THRESHOLD_FRACTION * grey.max())
    x, y = (skeleton.points + skeleton.corner).astype(int).T
    lengths = np.zeros(grey.shape, np.float32)
    lengths[y, x] = skeleton.lengths_px
    local_area, local_length = (
        cv2.GaussianBlur(image, (0, 0), _WIDTH_SIGMA_PX)[y, x] + 1e-3
        for image in (grey.astype(np.float32), lengths)
    )
    log_widths = np.log(local_area / local_length)
    log_widths -= np.median(log_widths)
    return CentreLine(skeleton, log_widths.clip(-_MAX_LOG_WIDTH, _MAX_LOG_WIDTH))


def select_keypoints(points: np.ndarray) -> np.ndarray:
    """`KEYPOINT_COUNT` indices into the (n, 2) `points`, by farthest-point sampling."""
    x, y = np.ascontiguousarray(points.T, np.float32)
    indices, distances = np.zeros(KEYPOINT_COUNT, int), np.full(len(x), np.inf, np.float32)
    for step in range(1, KEYPOINT_COUNT):
        last = indices[step - 1]
        np.minimum(distances, np.square(x - x[last]) + np.square(y - y[last]), out=distances)
        indices[step] = distances.argmax()
    return indices
