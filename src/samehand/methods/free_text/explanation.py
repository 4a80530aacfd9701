"""Running text line by line and word by word, from the cells that its score was pooled from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from samehand.features.feature_map import FeatureMap
from samehand.features.vectors import Features
from samehand.imaging.ink import Ink
from samehand.methods.protocol import Explanation, PieceMatch
from samehand.scoring.cohort import normalize_embeddings
from samehand.segmentation.lines import get_crop_offset, segment_lines

MAX_PAGES = 4
"""Of each side. A report shows no more, however long the sample."""
MAX_FRAGMENTS = 60
FRAGMENT_WIDTH_SIZES = 9
"""The nominal width of a fragment, in units of `size_px`: a word or two."""
MIN_FRAGMENT_LETTERS = 4
_GRID_STEPS_PER_SIZE = 4
"""The resolution of the line label image, per `size_px`."""
_BLUR_WINDOWS_PER_FRAGMENT = 10
# In nominal widths: a wider remainder is split within a window at this offset.
_MAX_FRAGMENT_WIDTH = 1.4
_SPLIT_WINDOW_OFFSET = 0.7
_SPLIT_WINDOW_WIDTH = 0.6


@dataclass(frozen=True, eq=False)
class _Line:
    ink: Ink
    feature_map: FeatureMap
    cells: np.ndarray
    left: int


def assign_cells_to_lines(
    ink: Ink, lines: Sequence[Ink], feature_map: FeatureMap
) -> list[np.ndarray]:
    """For each line of a page, the feature map's cells that lie nearest to its ink."""
    step = max(1, int(feature_map.size_px / _GRID_STEPS_PER_SIZE))
    line_labels = np.full(np.array(ink.mask.shape) // step + 1, -1, np.int32)
    for index, line in enumerate(lines):
        left, top = get_crop_offset(line, ink)
        rows, columns = np.nonzero(line.mask)
        line_labels[(rows + top) // step, (columns + left) // step] = index
    nearest = cv2.distanceTransformWithLabels(
        (line_labels < 0).astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    x, y = (feature_map.centres / step).astype(int).clip(0, np.array(line_labels.shape[::-1]) - 1).T
    line_of_cell = line_labels[line_labels >= 0][nearest[y, x] - 1]
    return [np.flatnonzero(line_of_cell == index) for index in range(len(lines))]


def _iterate_lines(
    inks: Sequence[Ink], get_feature_map: Callable[[Ink], FeatureMap]
) -> Iterator[_Line]:
    for ink in inks[:MAX_PAGES]:
        feature_map, lines = get_feature_map(ink), segment_lines(ink)
        for line, cells in zip(lines, assign_cells_to_lines(ink, lines, feature_map), strict=True):
            if len(cells):
                yield _Line(line, feature_map, cells, get_crop_offset(line, ink)[0])


def _extract_fragments(lines: Sequence[_Line]) -> tuple[list[np.ndarray], np.ndarray]:
    """Masks and embeddings of evenly sampled fragments, split at minima of the ink projection."""
    fragments = []
    for line in lines:
        width_px = FRAGMENT_WIDTH_SIZES * line.feature_map.size_px
        projection = cv2.blur(
            line.ink.mask.sum(axis=0, dtype=np.float32),
            (1, int(width_px / _BLUR_WINDOWS_PER_FRAGMENT) + 1),
        ).ravel()
        boundaries = [0]
        while len(projection) - boundaries[-1] > _MAX_FRAGMENT_WIDTH * width_px:
            window_start = boundaries[-1] + int(_SPLIT_WINDOW_OFFSET * width_px)
            boundaries.append(
                window_start
                + int(
                    projection[
                        window_start : window_start + int(_SPLIT_WINDOW_WIDTH * width_px)
                    ].argmin()
                )
            )
        x = line.feature_map.centres[line.cells, 0] - line.left
        for left, right in pairwise([*boundaries, len(projection)]):
            cells, mask = line.cells[(x >= left) & (x < right)], line.ink.mask[:, left:right]
            if line.feature_map.letter_counts[cells].sum() >= MIN_FRAGMENT_LETTERS and mask.any():
                fragments.append(
                    (line.feature_map, cells, mask[np.flatnonzero(mask.any(axis=1))[0] :])
                )
    fragments = fragments[:: len(fragments) // MAX_FRAGMENTS + 1]
    vectors = [
        normalize_embeddings(feature_map.pool([cells]).vectors)[0]
        for feature_map, cells, _ in fragments
    ]
    return [mask for _, _, mask in fragments], np.array(vectors)


def explain_pages(
    questioned: Sequence[Ink], known: Sequence[Ink], get_feature_map: Callable[[Ink], FeatureMap]
) -> Explanation:
    """The questioned lines, and each questioned fragment with its nearest known fragment."""
    lines = list(_iterate_lines(questioned, get_feature_map))
    masks, vectors = _extract_fragments(lines)
    known_masks, known_vectors = _extract_fragments(list(_iterate_lines(known, get_feature_map)))
    matches = []
    if masks and known_masks:
        for mask, cosines in zip(masks, vectors @ known_vectors.T, strict=True):
            matches.append(PieceMatch(mask, known_masks[cosines.argmax()], float(cosines.max())))
    return Explanation(
        [line.ink for line in lines],
        # Each line is measured by itself, as the lines in the calibration were.
        Features.concatenate([get_feature_map(line.ink).pool([slice(None)]) for line in lines]),
        sorted(matches, key=lambda match: -match.similarity),
    )
