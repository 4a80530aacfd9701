"""Remove ruled lines, grids and box edges, and preserve the strokes that cross them.

Constants that end in `_LETTERS` are multiples of the letter size.
"""

from itertools import pairwise

import cv2
import numpy as np

from samehand.imaging.binarization import MIN_INK_DARKNESS, estimate_noise_floor
from samehand.imaging.components import ConnectedComponents
from samehand.imaging.geometry import make_square_kernel, resize_image

# Line detection.
LONG_LINE_LETTERS = 18
"""No baseline in the Arabic training lines is unbroken for this length."""
SHORT_LINE_LETTERS = 9
"""The minimum length of further lines on a page that has a long line."""
FULL_WIDTH_FRACTION = 0.85
SHORT_LINE_TO_STRIP_RATIO = 3
"""On a ruled strip, full-width lines count down to 1/3 of `SHORT_LINE_LETTERS`."""
CELLS_PER_LETTER = 3.3
"""A line may rise by one pixel per cell: about 7 degrees at the working size."""
MIN_CELL_PX = 6
CROSSING_KERNEL_CELLS = 5
MIN_RIDGE_TO_NOISE_RATIO = 0.45
MAX_SHORT_TO_LONG_DARKNESS_RATIO = 1.5
LOCAL_PATH_CELLS = 9
MAX_LOCAL_DARKNESS_RATIO = 1.6

# Line subtraction.
LINE_DILATION_PX = 5
PROFILE_EROSION_LETTERS = 0.7
PROFILE_DILATION_LETTERS = 1.5
PROFILE_PEAK_WINDOW_PX = 9
MAX_PEAK_LOSS_DIVISOR = 3
"""The profile's peak is at most 1/3 below the line's darkness."""
PROFILE_GAIN = 1.08
PROFILE_OFFSET = 6
MIN_TRANSMITTANCE = 80
"""Of 255: the lower bound of the divisor."""
OPAQUE_DARKNESS = 175
SOLID_DARKNESS = 235
"""Line darkness above which a stroke on the line is barely visible, and invisible."""
THICKNESS_COLUMN_STRIDE = 3
THICKNESS_RANK_FRACTION = (2, 5)
"""Numerator and denominator of the quantile that measures a line's thickness."""
_FIXED_POINT_SCALE = 128

# The noise floor after removal.
BACKGROUND_KERNEL_LETTERS = 1.4
NOISE_MARGIN_DIVISOR = 5
MAX_NOISE_FLOOR_REDUCTION = 3

# Dotted lines.
MAX_DOT_THICKNESS_LETTERS = 0.3
MIN_DOT_COUNT = 20
DOT_DOWNSAMPLING = 4
MAX_DOT_GAP_LETTERS = 1.0
MIN_DOTTED_LINE_LETTERS = 6.0

_ROW_KERNEL = np.ones((1, 3), np.uint8)


def _compute_path_opening(cells: np.ndarray, length: int) -> np.ndarray:
    """The greyscale path opening of Heijmans, Buckley and Talbot (2005), over `length` rows.

    A path moves at most one column per row, so a line may slope and bend.
    """

    def propagate_paths(rows: np.ndarray) -> list[np.ndarray]:
        steps = [rows]
        for _ in range(length - 1):
            steps.append(cv2.min(rows[len(steps) :], cv2.dilate(steps[-1][:-1], _ROW_KERNEL)))
        return steps

    result = np.zeros_like(cells)
    start_count = len(cells) - length + 1
    if start_count < 1:
        return result
    forward, backward = propagate_paths(cells), propagate_paths(cv2.flip(cells, 0))
    for index in range(length):
        rows = slice(index, index + start_count)
        path_min = np.minimum(
            forward[index][:start_count], backward[length - 1 - index][::-1][rows]
        )
        np.maximum(result[rows], path_min, out=result[rows])
    return result


def _compute_path_lengths(mask: np.ndarray) -> np.ndarray:
    """The length in rows of the longest path through each true cell of `mask`."""
    # Both directions run in one pass, side by side, each with zero padding.
    padded = np.pad(mask, ((0, 0), (1, 1)))
    lengths = np.hstack([padded, padded[::-1]]).astype(np.uint16)
    for previous, row in pairwise(lengths):
        row[1:-1] *= np.maximum(np.maximum(previous[:-2], previous[2:]), previous[1:-1]) + 1
    forward, backward = np.hsplit(lengths, 2)
    return (forward + backward[::-1] - padded)[:, 1:-1]


def _compute_masked_path_opening(cells: np.ndarray, length: int, mask: np.ndarray) -> np.ndarray:
    """`_compute_path_opening` within `mask`, skipping its empty columns."""
    columns = np.flatnonzero(cv2.dilate(mask.max(axis=0)[None].astype(np.uint8), _ROW_KERNEL))
    result = np.zeros_like(cells)
    result[:, columns] = _compute_path_opening((cells * mask).take(columns, axis=1), length)
    return result


def _subtract_line(strip: np.ndarray, ruled: np.ndarray, line: np.ndarray, size_px: float) -> None:
    """Remove one line from `strip`, the rows around it, in place.

    `ruled` is the same rows before any removal; `line` is this line's darkness, and 0 away from it.
    """
    line = cv2.dilate(line, np.ones((LINE_DILATION_PX, 1), np.uint8))
    # Darkness that persists for a letter's width is the line's profile, including its blur.
    profile = cv2.erode(ruled, make_square_kernel(PROFILE_EROSION_LETTERS * size_px)[:1])
    profile = cv2.dilate(profile, make_square_kernel(PROFILE_DILATION_LETTERS * size_px)[:1])
    profile = cv2.min(profile, line)
    # The erosion lowers the peak of a sloping line, so `profile` is rescaled to `line`.
    peak = cv2.dilate(profile, np.ones((PROFILE_PEAK_WINDOW_PX, 1), np.uint8))
    peak = cv2.max(peak, line - line // MAX_PEAK_LOSS_DIVISOR)
    gain = cv2.divide(line, peak, scale=_FIXED_POINT_SCALE)
    profile = cv2.multiply(profile, gain, scale=1 / _FIXED_POINT_SCALE)
    upper_bound = cv2.convertScaleAbs(profile, alpha=PROFILE_GAIN, beta=PROFILE_OFFSET)
    # Transmittances multiply, so division recovers a stroke even where it runs along the line.
    transmittance = cv2.max(255 - upper_bound, MIN_TRANSMITTANCE)
    strokes = cv2.divide(cv2.subtract(strip, upper_bound), transmittance, scale=255)
    if line.max() > OPAQUE_DARKNESS:
        # On an opaque line, strokes are whatever is thicker than the line.
        sample = np.s_[:, ::THICKNESS_COLUMN_STRIDE]
        runs = np.count_nonzero((line[sample] > 0) & (ruled[sample] > line[sample] // 2), axis=0)
        runs = np.sort(runs[runs > 0])
        rank = len(runs) * THICKNESS_RANK_FRACTION[0] // THICKNESS_RANK_FRACTION[1]
        thickness = min(runs[rank], size_px / 2) if len(runs) else 1
        kernel = np.ones((int(thickness + 2) | 1, 1), np.uint8)
        crossings = cv2.morphologyEx(strip, cv2.MORPH_OPEN, kernel, borderValue=0)
        crossings[crossings < line // 2] = 0
        # The aliased edge of a bilevel line protrudes from its profile.
        strokes[(line > SOLID_DARKNESS) & (crossings == 0)] = 0
        np.maximum(strokes, crossings, out=strokes, where=line > OPAQUE_DARKNESS)
    np.copyto(strip, strokes, where=line > 0)


def _remove_horizontal_lines(
    result: np.ndarray, darkness: np.ndarray, noise_floor: int, size_px: float, is_ruled: bool
) -> bool:
    """Remove the horizontal lines of `darkness` from `result`; return whether there were any."""
    cell_px = max(MIN_CELL_PX, round(size_px / CELLS_PER_LETTER))
    long_cells = int(LONG_LINE_LETTERS * size_px / cell_px)
    short_cells = int(SHORT_LINE_LETTERS * size_px / cell_px)
    width_cells = darkness.shape[1] // cell_px
    if is_ruled and width_cells > short_cells / SHORT_LINE_TO_STRIP_RATIO:
        # The lines across a strip of squared paper are short, but span its width.
        short_cells = min(short_cells, int(FULL_WIDTH_FRACTION * width_cells))
    if width_cells < short_cells:
        return False
    dilated = cv2.dilate(darkness, make_square_kernel(3))
    eroded = cv2.erode(dilated, np.ones((1, cell_px), np.uint8))
    cells = cv2.transpose(eroded[:, cell_px // 2 :: cell_px])
    ridges = cv2.morphologyEx(cells, cv2.MORPH_TOPHAT, make_square_kernel(size_px)[:1])
    # A thick crossing stroke interrupts the ridge for one or two cells.
    crossing_kernel = np.ones((CROSSING_KERNEL_CELLS, 1), np.uint8)
    ridges = cv2.min(cv2.morphologyEx(ridges, cv2.MORPH_CLOSE, crossing_kernel), cells)
    min_darkness = MIN_RIDGE_TO_NOISE_RATIO * min(noise_floor, 2 * MIN_INK_DARKNESS)
    long_cells = int(min(long_cells, max(short_cells, FULL_WIDTH_FRACTION * len(cells))))
    lengths = _compute_path_lengths(ridges > int(min_darkness))
    if lengths.max() < long_cells:
        return False
    lines = _compute_masked_path_opening(ridges, long_cells, lengths >= long_cells)
    short_lines = _compute_masked_path_opening(ridges, short_cells, lengths >= short_cells)
    max_darkness = MAX_SHORT_TO_LONG_DARKNESS_RATIO * int(lines.max())
    lines = np.where(short_lines <= max_darkness, short_lines, lines)
    lines[lines <= min_darkness] = 0
    # Darkness varies along a printed line; the cap keeps the estimate below that of a stroke.
    cap = cv2.convertScaleAbs(lines, alpha=MAX_LOCAL_DARKNESS_RATIO)
    lines = cv2.min(_compute_path_opening(cells, LOCAL_PATH_CELLS), cap)
    lines = np.ascontiguousarray(cv2.dilate(lines, np.ones((3, 1), np.uint8)).T)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(lines)
    for label in range(1, count):
        left, top, width, height = boxes[label, :4]
        rows = slice(max(0, top - round(size_px / 2)), top + height + round(size_px / 2))
        columns = slice(left, left + width)
        line = np.where(labels[rows, columns] == label, lines[rows, columns], 0)
        window = rows, slice(left * cell_px, (left + width + 1) * cell_px)
        strip = result[window]
        line = np.repeat(line[:, [*range(width), -1]], cell_px, axis=1)[:, : strip.shape[1]]
        _subtract_line(strip, darkness[window], line, size_px)
    return True


def remove_ruling_lines(
    darkness: np.ndarray, noise_floor: int, size_px: float
) -> tuple[np.ndarray, int]:
    """A copy of `darkness` without long, nearly axis-aligned lines, and its updated noise floor.

    The orientation is not yet known, so both axes are processed alike.
    """
    landscape, portrait = sorted((darkness, cv2.transpose(darkness)), key=len)
    result = landscape.copy()
    is_ruled = _remove_horizontal_lines(result, landscape, noise_floor, size_px, is_ruled=False)
    result = cv2.transpose(result)
    _remove_horizontal_lines(result, portrait, noise_floor, size_px, is_ruled)
    if is_ruled and noise_floor > MIN_INK_DARKNESS:
        # Closely spaced lines leave no background tile until they are removed.
        top, left = (side // NOISE_MARGIN_DIVISOR for side in result.shape)
        centre = result[top : result.shape[0] - top, left : result.shape[1] - left]
        estimate = estimate_noise_floor(centre, BACKGROUND_KERNEL_LETTERS * size_px)[1]
        noise_floor = min(noise_floor, max(noise_floor // MAX_NOISE_FLOOR_REDUCTION, estimate))
    return result if portrait is darkness else cv2.transpose(result), noise_floor


def detect_dotted_lines(components: ConnectedComponents, size_px: float) -> np.ndarray:
    """For each component, whether it belongs to a long row or column of dots or dashes."""
    is_dotted = np.zeros(components.count, bool)
    for thickness, shape in ((components.height, (1, -1)), (components.width, (-1, 1))):
        is_thin = thickness < MAX_DOT_THICKNESS_LETTERS * size_px
        if np.count_nonzero(is_thin) < MIN_DOT_COUNT:
            continue
        lines = resize_image(components.draw_mask(is_thin), 1 / DOT_DOWNSAMPLING)
        lines = cv2.dilate(lines, make_square_kernel(3))
        gap_kernel, length_kernel = (
            make_square_kernel(letters * size_px / DOT_DOWNSAMPLING)[0].reshape(shape)
            for letters in (MAX_DOT_GAP_LETTERS, MIN_DOTTED_LINE_LETTERS)
        )
        lines = cv2.morphologyEx(lines, cv2.MORPH_CLOSE, gap_kernel)
        lines = cv2.morphologyEx(lines, cv2.MORPH_OPEN, length_kernel, borderValue=0)
        is_dotted |= is_thin & (components.average_image(lines > 0) > 0.5)
    return is_dotted
