"""Segment a page into text lines, which may be skewed, curved or touching."""

from dataclasses import replace

import cv2
import numpy as np

from samehand.imaging.ink import Ink

# Lines are traced on a grid whose cells are measured in letter heights.
ROWS_PER_LETTER = 6
LETTERS_PER_COLUMN = 2
SLOPES = np.tan(np.radians(sorted(np.arange(-20, 20.5, 1.0), key=abs)))
BEND_COST = 0.12
"""Per squared row step, where a column of ordinary writing gains 1: above any jump's gain."""
MIN_LINE_GAIN = 0.9
"""A two-letter word reaches this path gain; an isolated dot or descender does not."""
PITCH_LETTERS = (1.8, 5.0)
"""Lines closer than the minimum are inseparable; above the maximum, pitch has no effect."""
MIN_LETTER_SIZE_PX = 4.0
MARGIN_LETTERS = 3
SUPPRESSION_RADIUS_PITCHES = 0.58
CORE_RADIUS_LETTERS = 0.5
MAX_SLOPE_POINTS = 8000
MIN_PITCH_PROMINENCE = 0.03
RIDGE_SIGMA_PITCHES = 0.14
MIN_RIDGE_SIGMA_LETTERS = 0.4
RIDGE_SIGMA_COLUMNS = 0.8
RIDGE_SIGMA_RATIO = 2.5
RIDGE_SATURATION = 1.4
"""The response is clipped at this multiple of its self-weighted mean."""
MIN_ROW_ENERGY = 0.1
SEARCH_BAND_RADII = 4
MIN_COLUMN_GAIN = 0.3
CROSSING_GAIN = -2
"""Replaces the gain along a traced line, so that later paths do not cross it."""
NON_CORE_VOTE = 0.02
MIN_SPLIT_FRACTION = 0.2
MAX_DOMINANT_AREA = 3
MIN_SPLIT_AREA = 0.4
"""A part splits off above both minima. Areas are multiples of the median core area."""


def segment_lines(ink: Ink) -> list[Ink]:
    """Return the lines from top to bottom, each cropped. Every pixel is in exactly one."""
    if not ink.mask.any():
        return []
    rows, columns = np.divmod(np.flatnonzero(ink.mask), ink.mask.shape[1])
    line = _assign_pixels_to_lines(ink, rows, columns)
    order = np.argsort(line, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(line[order])) + 1)
    return [crop_ink(ink, rows[group], columns[group]) for group in groups]


def crop_ink(ink: Ink, rows: np.ndarray, columns: np.ndarray) -> Ink:
    """Crop `ink` to the given pixels, and update `to_page`."""
    top, left = rows.min(), columns.min()
    mask = np.zeros((rows.max() - top + 1, columns.max() - left + 1), bool)
    mask[rows - top, columns - left] = True
    to_page = ink.to_page @ np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
    return replace(ink, mask=mask, to_page=to_page)


def _assign_pixels_to_lines(ink: Ink, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    skeleton = ink.skeleton
    size_px = max(skeleton.size_px, MIN_LETTER_SIZE_PX)
    x, y = ((skeleton.points + skeleton.corner) / size_px).T
    slope = _estimate_slope(x, y)
    deskewed_y = (y - slope * x) * ROWS_PER_LETTER
    top = deskewed_y.min() - MARGIN_LETTERS * ROWS_PER_LETTER
    density = _compute_density(deskewed_y - top, x / LETTERS_PER_COLUMN)
    pitch = _estimate_pitch(density)
    paths = _trace_line_paths(
        _compute_ridge_response(density, pitch), radius=round(SUPPRESSION_RADIUS_PITCHES * pitch)
    )
    if len(paths) < 2:
        return np.zeros(len(rows), int)

    pixel_y = (rows - slope * columns) / size_px * ROWS_PER_LETTER - top
    pixel_columns = (columns / size_px / LETTERS_PER_COLUMN).astype(int)
    pixel_columns = pixel_columns.clip(0, density.shape[1] - 1)
    cells = pixel_y.astype(int).clip(0, len(density) - 1), pixel_columns
    nearest, distance = _find_nearest_paths(paths, density.shape)
    component_labels = cv2.connectedComponents(ink.mask.astype(np.uint8))[1][rows, columns]
    return _assign_components_to_lines(
        component_labels, nearest[cells], distance[cells] < CORE_RADIUS_LETTERS * ROWS_PER_LETTER
    )


def _estimate_slope(x: np.ndarray, y: np.ndarray) -> float:
    """Return the slope that maximizes the energy of the projection profile."""
    step = 1 + len(x) // MAX_SLOPE_POINTS
    x, y = x[::step], y[::step]

    def compute_profile_energy(slope: float) -> float:
        deskewed_y = 2 * (y - slope * x)
        counts = np.bincount((deskewed_y - deskewed_y.min()).astype(int))
        return float(np.square(np.convolve(counts, (1, 2, 1))).sum())

    return max(SLOPES, key=compute_profile_energy)


def _compute_density(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    density = np.zeros(
        (int(rows.max()) + MARGIN_LETTERS * ROWS_PER_LETTER, int(columns.max()) + 1), np.float32
    )
    np.add.at(density, (rows.astype(int), columns.astype(int)), np.float32(1))
    return density


def _blur_density(density: np.ndarray, sigma_x: float, sigma_y: float) -> np.ndarray:
    return cv2.GaussianBlur(
        density, (0, 0), sigma_x, sigmaY=sigma_y, borderType=cv2.BORDER_CONSTANT
    )


def _estimate_pitch(density: np.ndarray) -> float:
    """Return the line pitch in rows: the first prominent peak of the columns' autocorrelation."""
    min_lag, max_lag = (round(letters * ROWS_PER_LETTER) for letters in PITCH_LETTERS)
    profiles = _blur_density(density, 2, ROWS_PER_LETTER / 4)
    autocorrelation = np.array(
        [np.vdot(profiles[lag:], profiles[:-lag]) for lag in range(1, max_lag + 2)]
    )
    prominence = (autocorrelation - np.minimum.accumulate(autocorrelation)) / autocorrelation[0]
    peaks = [
        lag
        for lag in range(min_lag, max_lag)
        if autocorrelation[lag - 2] < autocorrelation[lag - 1] >= autocorrelation[lag]
        and prominence[lag - 1] > MIN_PITCH_PROMINENCE
    ]
    return peaks[0] if peaks else max_lag


def _compute_ridge_response(density: np.ndarray, pitch: float) -> np.ndarray:
    """Difference of Gaussians: about 1 at the centre of a line, and negative between lines."""
    width = max(RIDGE_SIGMA_PITCHES * pitch, MIN_RIDGE_SIGMA_LETTERS * ROWS_PER_LETTER)
    ridges = _blur_density(density, RIDGE_SIGMA_COLUMNS, width) - _blur_density(
        density, RIDGE_SIGMA_COLUMNS, RIDGE_SIGMA_RATIO * width
    )
    positive_response = ridges.clip(0)
    return (
        ridges * positive_response.sum() / (RIDGE_SATURATION * np.square(positive_response).sum())
    ).clip(max=1)


def _trace_line_paths(ridges: np.ndarray, radius: int) -> list[np.ndarray]:
    """Extract paths greedily until none reaches `MIN_LINE_GAIN`.

    A path has a row for each column, and NaN beyond the ends of its line.
    """
    paths = []
    rows = np.arange(len(ridges))[:, None]
    gains = ridges.copy()
    # Search only the band around the best remaining row, so that cost is linear in page area.
    row_energy = np.square(gains.clip(0)).sum(axis=1)
    while row_energy.max() > MIN_ROW_ENERGY:
        seed = int(row_energy.argmax())
        band = slice(max(0, seed - SEARCH_BAND_RADII * radius), seed + SEARCH_BAND_RADII * radius)
        path = _find_best_path(gains[band], seed - band.start) + band.start
        path_gains = gains[path, np.arange(len(path))]
        ink_columns = np.flatnonzero(path_gains > MIN_COLUMN_GAIN)
        if path_gains[ink_columns].sum() < MIN_LINE_GAIN:
            gains[seed] = gains[seed].clip(max=0)
        else:
            inside = np.zeros(len(path), bool)
            inside[max(0, ink_columns[0] - 1) : ink_columns[-1] + 2] = True
            paths.append(
                np.where(
                    inside, np.interp(range(len(path)), ink_columns, path[ink_columns]), np.nan
                )
            )
            band = slice(max(0, path.min() - radius), path.max() + radius + 1)
            distances = np.abs(rows[band] - paths[-1])
            gains[band] = np.where(distances <= radius, gains[band].clip(max=0), gains[band])
            gains[band][distances <= radius / 2] = CROSSING_GAIN
        row_energy[band] = np.square(gains[band].clip(0)).sum(axis=1)
    return sorted(paths, key=np.nanmean)


def _find_best_path(gains: np.ndarray, seed: int) -> np.ndarray:
    """Return the path of maximum gain through the best cell of row `seed`."""
    start = int(gains[seed].argmax())
    rightward = _run_viterbi(gains[:, start:], seed)
    return np.concatenate([_run_viterbi(gains[:, start::-1], seed)[:0:-1], rightward])


def _run_viterbi(gains: np.ndarray, start_row: int) -> np.ndarray:
    """Return the best path from `start_row` of column 0. It may end before the last column."""
    height, width = gains.shape
    steps = np.arange(-2, 3)
    costs = BEND_COST * steps[:, None] ** 2
    sources = np.arange(2, height + 2) + steps[:, None]
    totals = np.full((width, height + 4), -np.inf)
    totals[0, start_row + 2] = 0
    for column in range(1, width):
        totals[column, 2:-2] = (totals[column - 1][sources] - costs).max(axis=0) + gains[:, column]
    last, row = np.unravel_index(totals[:, 2:-2].argmax(), (width, height))
    path = np.full(width, row)
    for column in range(last, 0, -1):
        previous_totals = totals[column - 1, path[column] : path[column] + 5] - costs[:, 0]
        path[column - 1] = path[column] + steps[previous_totals.argmax()]
    return path


def _find_nearest_paths(
    paths: list[np.ndarray], shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's nearest path index, and the distance to it in rows."""
    path_labels = np.full(shape, -1)
    for path_index, path in enumerate(paths):
        columns = np.flatnonzero(~np.isnan(path))
        path_labels[path[columns].round().astype(int), columns] = path_index
    # Upsample columns, so that a step past a line's end costs more than a step of one row.
    column_scale = ROWS_PER_LETTER
    upsampled = np.repeat(path_labels, column_scale, axis=1)
    distance, labels = cv2.distanceTransformWithLabels(
        (upsampled < 0).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    centre_columns = np.s_[:, column_scale // 2 :: column_scale]
    return upsampled[upsampled >= 0][labels[centre_columns].astype(int) - 1], distance[
        centre_columns
    ]


def _assign_components_to_lines(
    component_labels: np.ndarray, nearest: np.ndarray, in_core: np.ndarray
) -> np.ndarray:
    """Assign each component to one line, unless it lies in the core zone of several."""
    line_count = int(nearest.max()) + 1
    parts, part = np.unique(
        component_labels.astype(np.int64) * line_count + nearest, return_inverse=True
    )
    component, line = np.divmod(parts, line_count)
    votes = np.bincount(part, in_core + NON_CORE_VOTE)
    vote_order = np.argsort(votes, kind="stable")
    dominant_part = np.zeros(component.max() + 1, int)
    dominant_part[component[vote_order]] = vote_order
    core_areas = np.bincount(part, in_core)
    median_core_area = np.median(core_areas[core_areas > 0]) if core_areas.any() else 0
    is_separate = core_areas > np.maximum(
        MIN_SPLIT_FRACTION
        * core_areas[dominant_part[component]].clip(max=MAX_DOMINANT_AREA * median_core_area),
        MIN_SPLIT_AREA * median_core_area,
    )
    return np.where(is_separate, line, line[dominant_part[component]])[part]


def get_crop_offset(crop: Ink, parent: Ink) -> np.ndarray:
    """Return the (x, y) origin of `crop` in the mask of `parent`."""
    shift = crop.to_page[:, 2] - parent.to_page[:, 2]
    return np.rint(np.linalg.solve(parent.to_page[:, :2], shift)).astype(int)
