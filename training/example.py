"""Generate the bundled example: synthetic pen strokes by two synthetic writers.

Variation has three levels: writer style (allographs, slant, proportions, joins), page and letter.

    python -m training.example
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, PngImagePlugin
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from training.example_letters import CURSIVE_LETTERS, MANUSCRIPT_LETTERS

EXAMPLE_DIRECTORY = Path(__file__).parents[1] / "src" / "samehand" / "bundled" / "example"
WIDTH_PX = 1900
MARGIN_PX = 90
OVERSAMPLING = 3
GREY_LEVELS = 8


@dataclass(frozen=True)
class WriterStyle:
    """A writer's parameters. Lengths are in x-heights unless named `_px`."""

    letters: dict[str, str]
    seed: int
    size_px: float
    slant: float
    width: float
    letter_gap: float
    word_gap: float
    line_pitch: float
    joining: float
    pen_px: float


FIRST_STYLE = WriterStyle(CURSIVE_LETTERS, 1, 22, 0.36, 1.18, 0.16, 1.4, 4.6, 0.85, 2.9)
SECOND_STYLE = WriterStyle(MANUSCRIPT_LETTERS, 2, 27, -0.08, 0.98, 0.2, 1.5, 3.7, 0.5, 3.5)

PAGES = {
    "questioned": (
        FIRST_STYLE,
        "I left the keys with the baker on Monday, as we agreed, and took the early train to the "
        "coast. Please water the lemon tree twice a week and keep the shutters closed when the "
        "wind comes from the north. The money for the roof is in the blue tin behind the flour. "
        "I will write again once I have found a room.",
    ),
    "known-1": (
        FIRST_STYLE,
        "Thank you for the parcel, which arrived this morning with only one cup broken. We have "
        "had rain for nine days, and the river is almost up to the garden wall. My brother says "
        "that he will bring the ladder over before the weekend, so the apples should all be "
        "picked by the time you come to stay with us.",
    ),
    "known-2": (
        FIRST_STYLE,
        "At the meeting we decided to paint the hall in spring and to ask the school for the loan "
        "of forty chairs. Our treasurer thinks there is enough left over for new curtains. Would "
        "you look for the old measurements, if you still have them, and send me a copy whenever "
        "it suits you. There is no great hurry.",
    ),
    "other": (
        SECOND_STYLE,
        "We walked along the ridge until noon and ate our bread beside a ruined mill. The path "
        "down was steeper than the map had promised, and both of us were glad to see the lights "
        "of the village. Tomorrow we plan to rest, wash our socks and find out whether the ferry "
        "is running again after the storm.",
    ),
}


@dataclass(frozen=True)
class Stroke:
    """Points as x + iy with y upward, and which of them are sharp turns."""

    points: np.ndarray
    sharp: np.ndarray


def get_letter_strokes(letter: str, joined: bool) -> list[Stroke]:
    entry_stroke, _, body = letter.replace("~", "").rpartition(">")
    strokes = []
    for stroke in (entry_stroke + body if joined else body).split(";"):
        points = [complex(*map(float, point.rstrip("!").split(","))) for point in stroke.split()]
        strokes.append(Stroke(np.array(points), np.array([p[-1] == "!" for p in stroke.split()])))
    return strokes


def bend_strokes(points: np.ndarray, amplitude: float, rng: np.random.Generator) -> np.ndarray:
    """Displace `points` by a smooth random field of the given `amplitude`."""
    frequencies = rng.normal(0, 2.2, (4, 2))
    phases = np.outer(points.real, frequencies[:, 0]) + np.outer(points.imag, frequencies[:, 1])
    shifts = rng.normal(0, amplitude / np.sqrt(2), (4, 2)) @ (1, 1j)
    return points + np.sin(phases + rng.uniform(0, 2 * np.pi, 4)) @ shifts


def generate_word_paths(
    word: str, style: WriterStyle, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return the pen trajectories of `word`, starting at the origin."""
    bodies: list[Stroke] = []
    secondary_strokes: list[Stroke] = []
    left, joined = 0.0, False
    for position, letter in enumerate(word):
        joined = joined and letter.islower()
        strokes = get_letter_strokes(style.letters[letter], joined)
        points = np.concatenate([stroke.points for stroke in strokes])
        points = bend_strokes(points, 0.035, np.random.default_rng([style.seed, ord(letter)]))
        points = bend_strokes(points, 0.075, rng) + rng.normal(0, 0.022, (len(points), 2)) @ (1, 1j)
        height = rng.normal(1.03 - 0.015 * position, 0.09)
        width = style.width * rng.normal(1, 0.13)
        shear = rng.normal(0, 0.1) * points.imag
        points = (
            left + points.real * width + shear + 1j * (points.imag * height + rng.normal(0, 0.04))
        )
        stroke_points = np.split(points, np.cumsum([len(stroke.points) for stroke in strokes])[:-1])
        body, *other_strokes = (
            replace(s, points=piece) for s, piece in zip(strokes, stroke_points, strict=True)
        )
        if joined:
            previous = bodies.pop()
            body = Stroke(np.r_[previous.points, body.points], np.r_[previous.sharp, body.sharp])
        bodies.append(body)
        secondary_strokes += other_strokes
        joined = "~" in style.letters[letter] and rng.random() < style.joining
        right_edge = (stroke_points[0] if "~" in style.letters[letter] else points).real.max()
        left = right_edge + style.letter_gap * rng.uniform(0.4, 1.6)
    paths = [interpolate_stroke(stroke) for stroke in bodies + secondary_strokes]
    slant = style.slant + rng.normal(0, 0.04)
    return [path + slant * path.imag for path in paths]


def interpolate_stroke(stroke: Stroke) -> np.ndarray:
    """Return a cubic spline through the points, restarted at each sharp turn."""
    stops = sorted({0, *np.flatnonzero(stroke.sharp), len(stroke.points) - 1})
    stroke_points = []
    for start, stop in pairwise(stops):
        points = stroke.points[start : stop + 1]
        time = np.r_[0, np.cumsum(np.abs(np.diff(points)) ** 0.5 + 1e-3)]
        stroke_points.append(
            CubicSpline(time, points, bc_type="natural")(np.arange(0, time[-1], 0.05))
        )
    return gaussian_filter1d(np.concatenate(stroke_points), 1.5, mode="nearest")


def generate_page_paths(
    text: str, style: WriterStyle, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return the pen trajectories of `text` in pixels, with y downward."""
    style = replace(
        style, size_px=style.size_px * rng.normal(1, 0.04), slant=style.slant + rng.normal(0, 0.02)
    )
    line_width = (WIDTH_PX - 2 * MARGIN_PX) / style.size_px
    paths, left, line, baseline_slope = [], 0.0, 0.0, 0.005
    for word in text.split():
        word_paths = generate_word_paths(word, style, rng)
        size = rng.normal(1, 0.05) * np.exp(1j * rng.normal(0.01, 0.015))
        width = max((path * size).real.max() for path in word_paths)
        if left + width > line_width:
            left, baseline_slope = rng.uniform(0, 0.8), rng.normal(0.005, 0.004)
            line += style.line_pitch * rng.normal(1, 0.04)
        baseline_offset = (
            baseline_slope * left + 0.15 * np.sin(left / 11 + line) + rng.normal(0, 0.06)
        )
        origin = left + 1j * (baseline_offset - line - 2)
        paths += [(origin + path * size).conj() * style.size_px for path in word_paths]
        left += width + style.word_gap * rng.uniform(0.7, 1.3)
    return [path + MARGIN_PX * (1 + 1j) for path in paths]


def render_strokes(
    paths: list[np.ndarray], stroke_width_px: float, rng: np.random.Generator
) -> Image.Image:
    """Render a ballpoint pen, with more pressure on downstrokes and less at pen lifts."""
    height = int(max(path.imag.max() for path in paths)) + MARGIN_PX
    page = np.full((height * OVERSAMPLING, WIDTH_PX * OVERSAMPLING), 255, np.uint8)
    segments = []
    for path in paths:
        steps = np.diff(path)
        arc_lengths = np.cumsum(np.abs(steps))
        pressure = 0.85 + 0.2 * np.sin(np.angle(steps)) + rng.normal(0, 0.06)
        pressure += gaussian_filter1d(rng.normal(0, 0.4, len(steps)), 8)
        pressure *= 1 - 0.3 * np.exp(-(arc_lengths[-1] - arc_lengths) / 6) * (arc_lengths[-1] > 25)
        points = np.rint(np.c_[path.real, path.imag] * OVERSAMPLING).astype(int).tolist()
        segments += zip(gaussian_filter1d(pressure, 2), points, points[1:], strict=False)
    for pressure, start, end in sorted(segments):
        thickness = round(stroke_width_px * OVERSAMPLING * (0.35 + 0.6 * pressure))
        cv2.line(page, start, end, float(np.clip(165 - 135 * pressure, 15, 120)), thickness)
    page = cv2.resize(page, (WIDTH_PX, height), interpolation=cv2.INTER_AREA)
    levels = np.rint(cv2.GaussianBlur(page, (0, 0), 0.5) / 255 * (GREY_LEVELS - 1))
    image = Image.fromarray(levels.astype(np.uint8))
    image.putpalette(np.linspace(0, 255, GREY_LEVELS).astype(np.uint8).repeat(3).tobytes())
    return image


def generate_synthetic_page(text: str, style: WriterStyle, seed: int) -> Image.Image:
    rng = np.random.default_rng(seed)
    return render_strokes(
        generate_page_paths(text, style, rng), style.pen_px * rng.normal(1, 0.06), rng
    )


def main() -> None:
    EXAMPLE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    metadata = PngImagePlugin.PngInfo()
    metadata.add_text("Description", "Synthetic pen strokes, not anybody's handwriting")
    for seed, (name, (style, text)) in enumerate(PAGES.items()):
        generate_synthetic_page(text, style, seed).save(
            EXAMPLE_DIRECTORY / f"{name}.png", optimize=True, pnginfo=metadata
        )


if __name__ == "__main__":
    main()
