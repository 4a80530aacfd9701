"""Synthetic pen strokes that are not writing: scribbles, strike lines and doodles.

A pattern returns (n, 2) paths that fill a box of `width` by `height` pixels centred on the origin.
"""

import cv2
import numpy as np
from numpy.random import Generator
from scipy.interpolate import CubicSpline

type Paths = list[np.ndarray]

_SUBPIXEL_BITS = 3


def generate_smooth_noise(rng: Generator, count: int, knot_count: float) -> np.ndarray:
    """`count` samples of a spline through standard normal knots."""
    knots = rng.standard_normal(max(int(knot_count), 1) + 2)
    return CubicSpline(np.linspace(0, 1, len(knots)), knots)(np.linspace(0, 1, count))


def draw_paths(rng: Generator, ink: np.ndarray, paths: Paths, pen_px: float, tremor_px=1.2) -> None:
    """Draw onto the uint8 image `ink`, with hand tremor and a stroke width that varies."""
    for path in paths:
        distances = np.r_[0, np.cumsum(np.hypot(*np.diff(path, axis=0).T))]
        steps = np.linspace(0, distances[-1], int(distances[-1] / 3) + 2)
        knots = np.arange(0, distances[-1] + 40, 40)
        columns = [
            np.interp(steps, distances, column)
            + np.interp(steps, knots, rng.normal(0, tremor_px, len(knots)))
            for column in path.T
        ]
        points = np.rint(np.stack(columns, 1) * 2**_SUBPIXEL_BITS).astype(np.int32)
        for start in range(0, len(points) - 1, 25):
            # An anti-aliased OpenCV line is about a pixel wider than its thickness.
            thickness = max(1, round(pen_px * rng.uniform(0.8, 1.1) - 1))
            segment = points[start : start + 26]
            cv2.polylines(ink, [segment], False, 255, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


def generate_loops(rng: Generator, width: float, height: float) -> Paths:
    """A slanted trochoid with uneven speed and amplitude."""
    turn_count = max(2.0, width / (height * rng.uniform(0.25, 0.7)))
    count = int(turn_count * 24)
    phase = np.linspace(0, 2 * np.pi * turn_count, count)
    phase += 0.5 * generate_smooth_noise(rng, count, turn_count / 2)
    radius = height / 2 * (1 + 0.14 * generate_smooth_noise(rng, count, turn_count))
    y = radius * np.sin(phase) * rng.choice([-1, 1])
    x = np.linspace(-width / 2, width / 2, count) + rng.uniform(0.4, 0.9) * radius * np.cos(phase)
    return [np.c_[x - rng.uniform(-0.1, 0.5) * y, y]]


def generate_zigzag(rng: Generator, width: float, height: float) -> Paths:
    count = max(5, int(width / rng.uniform(5, 12)))
    y = height / 2 * (-1) ** np.arange(count) * rng.uniform(0.65, 1.15, count)
    x = np.linspace(-width / 2, width / 2, count) + rng.normal(0, 2.5, count)
    return [np.c_[x - rng.uniform(-0.2, 0.8) * y, y]]


def generate_sweeps(rng: Generator, width: float, height: float) -> Paths:
    """Back-and-forth strokes along the box."""
    count = max(5, int(height / rng.uniform(3.5, 6)))
    x = width / 2 * (-1) ** np.arange(count) * rng.uniform(0.8, 1.1, count)
    y = np.linspace(-height / 2, height / 2, count) + rng.normal(0, height / 8, count)
    return [CubicSpline(np.arange(count), np.c_[x, y])(np.linspace(0, count - 1, count * 12))]


def generate_tangle(rng: Generator, width: float, height: float) -> Paths:
    """A spline through random points that drift along the box."""
    count = int(np.clip(width * height / 250, 10, 70))
    spread = min(width, height) / 2
    x = np.linspace(spread - width / 2, width / 2 - spread, count)
    knots = np.c_[x, np.zeros(count)] + rng.uniform(-1, 1, (count, 2)) * [spread, height / 2]
    return [CubicSpline(np.arange(count), knots)(np.linspace(0, count - 1, count * 10))]


def generate_hatching(rng: Generator, width: float, height: float) -> Paths:
    """Separate parallel strokes; in half of the cases crossed by a second set."""
    paths = []
    spacing, shear = rng.uniform(11, 24), rng.uniform(0.2, 0.7)
    for direction in (1, -1)[: rng.integers(1, 3)]:
        for x in np.arange(-width / 2, width / 2, spacing):
            y = height / 2 * rng.uniform(0.75, 1.1, 2) * [-1, 1]
            paths.append(np.c_[x + rng.normal(0, 2, 2) - direction * shear * y, y])
    return paths


def generate_strike_lines(rng: Generator, width: float, height: float) -> Paths:
    """One to three bowed lines."""
    x = np.linspace(-0.5, 0.5, 20)
    line_count = rng.choice([1, 1, 2, 3])
    return [
        np.c_[
            x * (width + rng.uniform(5, 35)),
            height * (level + rng.normal(0, 0.2) * x + rng.normal(0, 0.3) * x**2),
        ]
        for level in (np.arange(line_count) - (line_count - 1) / 2) * 0.25
    ]


def generate_wave(rng: Generator, width: float, height: float) -> Paths:
    x = np.linspace(-width / 2, width / 2, int(width / 2) + 2)
    phase = x / rng.uniform(5, 12) + generate_smooth_noise(rng, len(x), width / 100)
    return [np.c_[x, height * rng.uniform(0.15, 0.3) * np.sin(phase)]]


def generate_cross(rng: Generator, width: float, height: float) -> Paths:
    corners = np.array([[[-1, -1], [1, 1]], [[-1, 1], [1, -1]]]) * [width / 2, height / 2]
    return list(corners * rng.uniform(0.85, 1.2, corners.shape))


def _convert_polar(angle: np.ndarray, radius: np.ndarray, width: float, height: float):
    return np.c_[radius * np.cos(angle) * width / 2, radius * np.sin(angle) * height / 2]


def generate_spiral(rng: Generator, width: float, height: float) -> Paths:
    angle = np.linspace(0, 2 * np.pi * rng.uniform(2.5, 6), 200) + rng.uniform(0, 6)
    radius = np.linspace(0.05, 1, 200) * (1 + 0.04 * generate_smooth_noise(rng, 200, 14))
    return [_convert_polar(angle, radius, width, height)]


def generate_flower(rng: Generator, width: float, height: float) -> Paths:
    angle = np.linspace(0, 2 * np.pi, 200)
    petals = np.abs(np.sin(angle * rng.integers(5, 9) / 2)) ** 0.6
    radius = 0.25 + 0.7 * petals * (1 + 0.1 * generate_smooth_noise(rng, 200, 8))
    angle += rng.uniform(0, 6)
    return [_convert_polar(angle, r, width, height) for r in (radius, np.full(200, 0.22))]


def generate_star(rng: Generator, width: float, height: float) -> Paths:
    """A pentagram, retraced up to three times."""
    angle = np.arange(5 * rng.integers(1, 4) + 1) * 0.8 * np.pi + rng.uniform(0, 6)
    return [_convert_polar(angle, rng.uniform(0.85, 1.05, len(angle)), width, height)]


def generate_cube(rng: Generator, width: float, height: float) -> Paths:
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]) * [width, height] * 0.35
    depth = rng.uniform(0.08, 0.15, 2) * [width * rng.choice([-1, 1]), height]
    front, back = (square + sign * depth + rng.normal(0, 2, square.shape) for sign in (1, -1))
    return [front, back, *np.stack([front, back], 1)[:4]]


def generate_face(rng: Generator, width: float, height: float) -> Paths:
    circle, size = np.linspace(0, 6.6, 50), np.array([width, height])
    outline = _convert_polar(circle, 1 + 0.04 * generate_smooth_noise(rng, 50, 5), *size)
    mouth = _convert_polar(np.linspace(0.4, 2.7, 20), np.full(20, rng.uniform(0.4, 0.7)), *size)
    return [outline, mouth, *(outline * 0.1 + size * [x, -0.14] for x in (-0.17, 0.17))]


SCRIBBLES = (generate_loops, generate_zigzag, generate_sweeps, generate_tangle)
STRIKES = (generate_strike_lines, generate_strike_lines, generate_wave, generate_cross)
FIGURES = (
    generate_spiral,
    generate_flower,
    generate_star,
    generate_cube,
    generate_face,
    generate_tangle,
    generate_hatching,
)


def generate_rows(rng: Generator, pattern, width: int, height: int) -> Paths:
    """Rows of `pattern` in word-sized runs, laid out like text. The origin is the top left."""
    row_height = rng.uniform(35, 75)
    pitch, max_run = row_height * rng.uniform(1.5, 2.1), rng.choice([250, 450, 1200])
    paths = []
    for y in np.arange(row_height, height - row_height * 0.7, pitch):
        x, slope = rng.uniform(80, 160), rng.normal(0, 0.005)
        while (run := min(rng.uniform(100, max_run), width - 80 - x)) >= 100:
            centre = [x + run / 2, y + slope * x + rng.normal(0, 3)]
            paths += [path + centre for path in pattern(rng, run, row_height)]
            x += run + row_height * rng.uniform(0.8, 1.4)
    return paths


def generate_figures(rng: Generator, width: int, height: int) -> Paths:
    """Figures of up to four types on a jittered grid. The origin is the top left."""
    cell = min(width, height, rng.uniform(130, 320))
    figures = rng.choice(FIGURES, rng.integers(1, 5))
    centres = np.mgrid[: int(width / cell), : int(height / cell)].reshape(2, -1).T + 0.5
    paths = []
    for centre in rng.permutation(centres)[: max(1, int(len(centres) * rng.uniform(0.5, 1)))]:
        size = cell * rng.uniform(0.55, 0.85) * rng.uniform(0.85, 1.1, 2)
        position = cell * (centre + rng.uniform(-0.1, 0.1, 2))
        paths += [path + position for path in rng.choice(figures)(rng, *size)]
    return paths
