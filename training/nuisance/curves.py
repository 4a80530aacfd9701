"""Pen paths of scribbles, strikes and doodles. A path is an (n, 2) array of x and y in pixels."""

from collections.abc import Callable

import cv2
import numpy as np

type Paths = list[np.ndarray]
type PathMaker = Callable[[np.random.Generator, float, float, float], Paths]
"""From an rng, a width, a height and the letter size, to paths in that box, centred on 0."""


def sample_log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _sample_drift(rng: np.random.Generator, count: int, knot_count: float) -> np.ndarray:
    """(count,) smooth noise with a standard deviation near 1."""
    knots = rng.normal(size=(int(knot_count) + 2, 1))
    return cv2.resize(knots, (1, count), interpolation=cv2.INTER_CUBIC)[:, 0]


def _smooth_path(knots: np.ndarray) -> np.ndarray:
    return cv2.resize(knots, (2, 12 * len(knots)), interpolation=cv2.INTER_CUBIC)


def rotate_path(path: np.ndarray, radians: float) -> np.ndarray:
    cos, sin = np.cos(radians), np.sin(radians)
    return path @ np.array([[cos, sin], [-sin, cos]])


def _make_line(rng: np.random.Generator, start, end, size_px: float) -> np.ndarray:
    """A line by ruler (one in four) or by hand."""
    length = float(np.hypot(*np.subtract(end, start)))
    path = np.linspace(start, end, int(length / 4) + 3)
    if rng.random() < 0.75:
        for spacing, amplitude in ((6, 0.14), (1.2, 0.03)):
            for axis in (0, 1):
                drift = _sample_drift(rng, len(path), length / size_px / spacing)
                path[:, axis] += drift * size_px * rng.uniform(0, amplitude)
    return path


def _make_oscillation(
    rng: np.random.Generator, width: float, height: float, period: float, loop_radius: float
) -> np.ndarray:
    """A zigzag, a wave, a garland or, where `loop_radius` is large enough, a row of loops."""
    cycles = max(width / period, 1.5)
    count = int(cycles * 24)
    jitter = rng.uniform(0, 0.35)

    def drift(knots_per_cycle: float) -> np.ndarray:
        return jitter * _sample_drift(rng, count, cycles * knots_per_cycle)

    phase = np.linspace(0, 2 * np.pi * cycles, count) + rng.uniform(0, 7) + 2 * drift(0.5)
    y = np.sin(phase)
    if not loop_radius and rng.random() < 0.55:
        y = np.arcsin(y * rng.choice([1, 0.99, 0.95])) * 2 / np.pi
    y = height / 2 * (y * (1 + drift(rng.uniform(0.4, 2))) + drift(0.2))
    x = np.linspace(-width / 2, width / 2, count) + loop_radius * np.cos(phase) * (1 + drift(1))
    slant = rng.normal(-0.2, 0.35) * (rng.random() < 0.7) * min(1, width / height)
    return np.stack([x + slant * y, y * rng.choice([-1, 1])], axis=1)


def make_zigzag(rng: np.random.Generator, width: float, height: float, size_px: float) -> Paths:
    period = size_px * sample_log_uniform(rng, 0.25, 1.6) * max(1, height / size_px / 3)
    return [_make_oscillation(rng, width, height, period, 0)]


def make_loops(rng: np.random.Generator, width: float, height: float, size_px: float) -> Paths:
    period = height * rng.uniform(0.15, 1.15)
    radius = max(height * rng.uniform(0.05, 0.6), period * rng.uniform(0.22, 0.5))
    return [_make_oscillation(rng, width, height, period, radius)]


def make_sweeps(rng: np.random.Generator, width: float, height: float, size_px: float) -> Paths:
    """Back and forth along the box."""
    count = int(np.clip(height / size_px * rng.uniform(1.5, 7), 3, 60))
    x = width / 2 * (-1.0) ** np.arange(count + 1) + rng.normal(0, 0.3 * size_px, count + 1)
    y = np.linspace(-height / 2, height / 2, count + 1) + rng.normal(0, 0.1 * size_px, count + 1)
    knots = np.stack([x, rng.permutation(y) if rng.random() < 0.3 else y], axis=1)
    return [_smooth_path(knots) if rng.random() < 0.5 else knots]


def make_tangle(rng: np.random.Generator, width: float, height: float, size_px: float) -> Paths:
    """Through random points, anywhere in the box or advancing along it."""
    count = int(np.clip(width * height / size_px**2 * sample_log_uniform(rng, 0.8, 6), 6, 250))
    knots = rng.uniform(-0.5, 0.5, (count, 2)) * (width, height)
    if rng.random() < 0.65:
        spread = height * rng.uniform(0.15, 0.7)
        knots[:, 0] = np.linspace(-width / 2, width / 2, count) + rng.normal(0, spread, count)
    else:
        knots = knots[:40]
    return [_smooth_path(knots) if rng.random() < 0.7 else knots]


def make_random_walk(
    rng: np.random.Generator, width: float, height: float, size_px: float
) -> Paths:
    """A path of smoothly varying curvature, reflected at the edges of the box."""
    step = size_px / 6
    count = int(np.clip(width * height / size_px / step * rng.uniform(1, 5), 60, 3000))
    turn = _sample_drift(rng, count, count / rng.uniform(3, 15)) * rng.uniform(0.1, 0.6)
    heading = np.cumsum(turn + rng.normal(0, 0.2))
    path = np.cumsum(np.stack([np.cos(heading), np.sin(heading)], axis=1) * step, axis=0)
    box = np.array([width, height])
    return [np.abs((path + box / 2) % (2 * box) - box) - box / 2]


def make_hatching(rng: np.random.Generator, width: float, height: float, size_px: float) -> Paths:
    """Parallel strokes in one or two directions."""
    paths = []
    spacing, slope = size_px * sample_log_uniform(rng, 0.2, 1.1), rng.uniform(-1.3, 1.3)
    jitter = rng.uniform(0, 0.12) * size_px
    for sign in (1, -1)[: rng.integers(1, 3)]:
        shift = sign * slope * height / 2
        for x in np.arange(-width / 2, width / 2, spacing):
            ends = rng.normal([(x - shift, height / 2), (x + shift, -height / 2)], jitter)
            paths.append(ends)
    if rng.random() < 0.2:
        rows = np.arange(-height / 2, height / 2, spacing)
        paths += [rng.normal([(-width / 2, y), (width / 2, y)], jitter) for y in rows]
    return paths


def make_level_strikes(
    rng: np.random.Generator, width: float, height: float, size_px: float
) -> Paths:
    count, gap = rng.choice([1, 1, 1, 1, 2, 2, 3]), size_px * rng.uniform(0.18, 0.5)
    paths = []
    for y in (np.arange(count) - (count - 1) / 2) * gap:
        left_y, right_y = rng.normal(y, rng.uniform(0, 0.22) * size_px, 2)
        paths.append(_make_line(rng, (-width / 2, left_y), (width / 2, right_y), size_px))
    return paths


def make_wavy_strike(
    rng: np.random.Generator, width: float, height: float, size_px: float
) -> Paths:
    amplitude, period = size_px * rng.uniform(0.15, 0.9), size_px * rng.uniform(0.7, 3)
    return [_make_oscillation(rng, width, amplitude, period, 0)]


def make_diagonal_strikes(
    rng: np.random.Generator, width: float, height: float, size_px: float
) -> Paths:
    """One diagonal, or both."""
    signs = rng.permutation([-1, 1])[: rng.integers(1, 3)]
    corners = (np.array([width / 2, sign * height / 2]) for sign in signs)
    return [_make_line(rng, -corner, corner, size_px) for corner in corners]


def make_spiral(rng: np.random.Generator, width: float, height: float, size_px: float) -> Paths:
    turns = max(2, height / 2 / size_px / sample_log_uniform(rng, 0.15, 0.8))
    angle = np.linspace(0, 2 * np.pi * turns, int(turns * rng.choice([40, 40, 40, 4])))
    radius = np.linspace(rng.choice([0, 0, 0.4]), 0.5, len(angle))
    radius *= 1 + rng.uniform(0, 0.06) * _sample_drift(rng, len(angle), 3 * turns)
    return [np.stack([width * radius * np.cos(angle), height * radius * np.sin(angle)], axis=1)]


def make_star(rng: np.random.Generator, width: float, height: float, size_px: float) -> Paths:
    """A star polygon, the outline of a star, or an asterisk."""
    count, style = int(rng.choice([5, 5, 5, 7, 9])), rng.integers(3)
    if style == 0:
        angle, radius = np.arange(count + 1) * 2 * np.pi * (count // 2) / count, np.array(0.5)
    else:
        angle = np.arange(2 * count + 1) * np.pi / count
        radius = np.resize([0.5, 0.2 if style == 1 else 0], len(angle))
    path = np.stack([width * radius * np.cos(angle), height * radius * np.sin(angle)], axis=1)
    return [rotate_path(rng.normal(path, 0.02 * height), rng.uniform(0, 7))]


def make_flower(rng: np.random.Generator, width: float, height: float, size_px: float) -> Paths:
    """A rose curve or a Lissajous figure."""
    angle = np.linspace(0, 2 * np.pi, 240)
    if rng.random() < 0.7:
        radius = np.abs(np.cos(rng.integers(4, 10) * angle / 2)) + rng.choice([0, 0, 0.6])
        path = np.stack([np.cos(angle), np.sin(angle)], axis=1) * (radius / radius.max())[:, None]
    else:
        path = np.sin(angle[:, None] * rng.uniform(2, 7, 2) + rng.uniform(0, 7, 2))
    return [rotate_path(path * (width / 2, height / 2), rng.uniform(0, 7))]


def make_shapes(rng: np.random.Generator, width: float, height: float, size_px: float) -> Paths:
    """Polygons or ellipses: nested, retraced, or offset like the faces of a cube."""
    angle = np.linspace(0, 2 * np.pi, rng.choice([4, 5, 5, 7, 40, 40])) + rng.uniform(0, 7)
    outline = np.stack([np.cos(angle), np.sin(angle)], axis=1) * (width / 2, height / 2)
    shrink, shift = rng.choice([1, 0.95, 0.7]), rng.normal(0, 0.15 * height, 2) * rng.integers(2)
    return [
        outline * shrink**index + shift * index + rng.normal(0, 0.03 * height, 2)
        for index in range(rng.integers(2, 5))
    ]


SCRIBBLE_MAKERS: tuple[PathMaker, ...] = (
    *(make_zigzag, make_loops) * 2,
    make_sweeps,
    make_tangle,
    make_random_walk,
    make_hatching,
)
STRIKE_MAKERS: tuple[PathMaker, ...] = (
    *(make_level_strikes,) * 4,
    make_wavy_strike,
    make_diagonal_strikes,
)
ROW_MAKERS: tuple[PathMaker, ...] = (*(make_loops,) * 5, *(make_zigzag,) * 2, make_hatching)
FIGURE_MAKERS: tuple[PathMaker, ...] = (
    *(make_spiral, make_hatching) * 2,
    make_star,
    make_flower,
    make_shapes,
    make_tangle,
    make_random_walk,
    make_sweeps,
    make_zigzag,
)
