"""Remove the frame or printed line of a form field from a cropped word or signature."""

import numpy as np

FRAME_BORDER_FRACTION = 0.08
MIN_FRAME_ROW_COVERAGE = 0.8
MIN_FRAME_ASPECT_RATIO = 25
FRAME_CLEARANCE_PX = 2
MIN_FRACTION_WITHOUT_FRAME = 0.2
"""If no more of the ink remains, the frame was the handwriting itself."""

MAX_LINE_SLOPE = 0.04
MIN_LINE_LENGTH_PX = 200
MAX_LINE_THICKNESS_PX = 12
LINE_CLEARANCE_PX = 2
LINE_BIN_COUNT = 16
MIN_LINE_COVERAGE = 0.5
MIN_END_BIN_COVERAGE = 0.4
"""A flourish may be straight in part, but not out to both ends of the ink."""
MIN_FRACTION_WITHOUT_LINE = 0.25


def remove_frame(mask: np.ndarray) -> np.ndarray:
    """The bool `mask` without exactly horizontal lines along its top or bottom border.

    Handwritten strokes never fill most of one pixel row, so a tightly cropped 三 is unchanged.
    """
    result = mask.copy()
    for view in (result, result[::-1]):
        border = view[: max(2, round(FRAME_BORDER_FRACTION * min(mask.shape)))]
        frame_rows = np.flatnonzero(border.mean(axis=1) > MIN_FRAME_ROW_COVERAGE)
        if len(frame_rows) and len(frame_rows) * MIN_FRAME_ASPECT_RATIO < view.shape[1]:
            view[: frame_rows[-1] + 1 + FRAME_CLEARANCE_PX] = False
    return result if result.sum() > MIN_FRACTION_WITHOUT_FRAME * mask.sum() else mask


def _find_hough_line(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The near-horizontal line through the most upper-edge pixels of `mask`.

    Returns its row in each column, and the (2, n) rows and columns of those pixels.
    """
    rows, columns = np.nonzero(mask[1:] & ~mask[:-1])
    width = mask.shape[1]
    max_rise = round(MAX_LINE_SLOPE * width)
    slopes = np.arange(-max_rise, max_rise + 1)[:, None] / width
    intercepts = np.rint(rows - slopes * columns).astype(int) + max_rise
    span = len(mask) + 2 * max_rise + 1
    votes = np.bincount((intercepts + span * np.arange(len(slopes))[:, None]).ravel(), minlength=2)
    best, intercept = divmod(int((votes[:-1] + votes[1:]).argmax()), span)
    is_inlier = np.isin(intercepts[best], (intercept, intercept + 1))
    line_rows = np.rint(intercept - max_rise + 1 + slopes[best] * np.arange(width)).astype(int)
    return line_rows, np.stack([rows[is_inlier] + 1, columns[is_inlier]])


def remove_form_line(mask: np.ndarray) -> np.ndarray:
    """The bool `mask` without a solid or dashed printed line that spans the width of its ink.

    Crossing strokes stay connected. A line in both samples would inflate their similarity.
    """
    ink_columns = np.flatnonzero(mask.any(axis=0))
    if len(ink_columns) == 0 or ink_columns[-1] - ink_columns[0] < MIN_LINE_LENGTH_PX:
        return mask
    margin = MAX_LINE_THICKNESS_PX + 2 * LINE_CLEARANCE_PX
    padded = np.pad(mask, ((margin, margin), (0, 0)))
    ink = padded[:, ink_columns[0] : ink_columns[-1] + 1]
    width = ink.shape[1]
    line_rows, (rows, columns) = _find_hough_line(ink)
    counts = np.bincount(columns * LINE_BIN_COUNT // width, minlength=LINE_BIN_COUNT)
    coverage = counts / (width / LINE_BIN_COUNT)
    if coverage.mean() < MIN_LINE_COVERAGE or coverage[[0, -1]].min() < MIN_END_BIN_COVERAGE:
        return mask
    runs = ink[rows + np.arange(MAX_LINE_THICKNESS_PX)[:, None], columns]
    thickness = int(np.median(runs.cumprod(axis=0).sum(axis=0)))
    offsets = np.arange(-LINE_CLEARANCE_PX, thickness + LINE_CLEARANCE_PX + 1)
    band = (line_rows + offsets[:, None]).clip(0, len(ink) - 1)
    x = np.arange(width)
    # A stroke crosses the columns between where it enters the band and where it leaves.
    above, below = (np.convolve(ink[edge, x], np.ones(len(band))) > 0 for edge in band[[0, -1]])
    left, right = x, x + len(band) - 1
    is_crossed = (above[left] & below[right]) | (above[right] & below[left])
    ink[band[1:-1, ~is_crossed], x[~is_crossed]] = False
    result = padded[margin:-margin]
    return result if result.sum() > MIN_FRACTION_WITHOUT_LINE * mask.sum() else mask
