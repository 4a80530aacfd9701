"""Plain SVG charts. Importing a plotting library would take as long as the comparison itself.

An element's `css_class` is from `report.css`: `same`, `different`, `guide`, or none for black.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from samehand.calibration.verbal_scale import format_lr
from samehand.report.number_formats import format_significant

FULL_WIDTH_PX = 680
_MAX_HALF_WIDTH_PX = 500
_TICK_INTERVALS = 6
_LINE_HEIGHT_PX = 15
# The space that labels take in the margins.
_X_LABEL_HALF_CHARACTER_PX = 3.4
_Y_LABEL_CHARACTER_PX = 6.2
_X_TICKS_PX = 16
_X_TITLE_PX = 17
_Y_TITLE_PX = 18


@dataclass(frozen=True)
class Axis:
    """A range, and the labels along it. Values outside the range are drawn at its ends."""

    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()
    title: str = ""

    def normalize_values(self, values: ArrayLike) -> np.ndarray:
        return np.clip((np.asarray(values, float) - self.low) / (self.high - self.low), 0, 1)


def make_linear_axis(
    low: float, high: float, title: str = "", format_tick: Callable[[float], str] | None = None
) -> Axis:
    """With about five ticks at round values."""
    if high <= low:
        low, high = low - 0.5, low + 0.5
    power = 10 ** math.floor(math.log10((high - low) / _TICK_INTERVALS))
    step = next(
        power * size
        for size in (1, 2, 5, 10)
        if (high - low) / (power * size) <= _TICK_INTERVALS + 0.5
    )
    values = step * np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    ticks = [
        (value, format_tick(value) if format_tick else format_significant(value, 4))
        for value in values
    ]
    return Axis(low, high, ticks, title)


def make_lr_axis(low: float, high: float, title: str = "", max_tick_count: int = 5) -> Axis:
    """Whole powers of ten that span `low` and `high`, which are log10 ratios, and the ratio 1."""
    first, last = min(math.floor(low), -1), max(math.ceil(high), 1)
    step = math.ceil((last - first + 1) / max_tick_count)
    ticks = [(power, format_lr(power)) for power in range(first, last + 1) if power % step == 0]
    return Axis(first, last, ticks, title)


@dataclass
class Chart:
    """SVG elements in two axes. A template renders it through `__html__`.

    Without a `y` axis, heights run from 0 to 1 and nothing is drawn at the left.
    """

    description: str
    x: Axis
    y: Axis = Axis(0, 1)
    width: int = 340
    height: int = 270
    elements: list[Markup] = field(default_factory=list)

    def draw_line(self, x: ArrayLike, y: ArrayLike, css_class: str = "") -> None:
        self._append_element(
            '<polyline class="line {}" points="{}"/>', css_class, self._format_points(x, y)
        )

    def draw_area(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, css_class: str = "") -> None:
        x, low, high = np.broadcast_arrays(x, low, high)
        points = self._format_points(np.r_[x, x[::-1]], np.r_[high, low[::-1]])
        self._append_element('<polygon class="area {}" points="{}"/>', css_class, points)

    def draw_dots(
        self, x: ArrayLike, y: ArrayLike, css_class: str = "", *, hollow: bool = False
    ) -> None:
        shape = "ring" if hollow else "dot"
        for position in self._project_points(x, y):
            self._append_element(
                '<circle class="{} {}" cx="{}" cy="{}" r="4"/>', shape, css_class, *position
            )

    def draw_label(
        self, x: float, y: float, text: str, css_class: str = "", anchor: str = "middle"
    ) -> None:
        x_px, y_px = self._project_points(x, y)[0]
        self._draw_text(x_px, y_px, text, f"label {css_class}", anchor)

    def draw_legend(self, entries: Sequence[tuple[str, str]], x: float, y: float) -> None:
        """A column of (css_class, text), with its corner at the fractions `x`, `y` of the axes."""
        left, right, top, bottom = self._plot_bounds
        x_px, y_px = left + x * (right - left), bottom - y * (bottom - top)
        for row, (css_class, text) in enumerate(entries):
            self._append_element(
                '<path class="line {}" d="M{} {}h20"/>',
                css_class,
                x_px,
                y_px + _LINE_HEIGHT_PX * row - 4,
            )
            self._draw_text(
                x_px + 25, y_px + _LINE_HEIGHT_PX * row, text, f"label {css_class}", "start"
            )

    def __html__(self) -> Markup:
        background = Chart(self.description, self.x, self.y, self.width, self.height)
        background._draw_axes()
        return Markup(
            '<svg class="chart{}" viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>'
        ).format(
            " wide" if self.width > _MAX_HALF_WIDTH_PX else "",
            self.width,
            self.height,
            self.description,
            Markup("").join(background.elements + self.elements),
        )

    @property
    def _plot_bounds(self) -> tuple[float, float, float, float]:
        """Left, right, top and bottom of the plot, inside the margins of its labels."""
        max_label_length = max((len(text) for _, text in self.y.ticks), default=0)
        first, last = (
            max(
                [
                    10.0,
                    *(
                        _X_LABEL_HALF_CHARACTER_PX * len(text)
                        for value, text in self.x.ticks
                        if value == end
                    ),
                ]
            )
            for end in (self.x.low, self.x.high)
        )
        left = max(
            10 + _Y_LABEL_CHARACTER_PX * max_label_length + _Y_TITLE_PX * bool(self.y.title), first
        )
        bottom_margin = 4 + _X_TICKS_PX * bool(self.x.ticks) + _X_TITLE_PX * bool(self.x.title)
        return left, self.width - last, 6, self.height - bottom_margin

    def _project_points(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        left, right, top, bottom = self._plot_bounds
        x_px = left + self.x.normalize_values(x) * (right - left)
        y_px = bottom - self.y.normalize_values(y) * (bottom - top)
        positions = np.column_stack(np.broadcast_arrays(x_px, y_px)).round(1)
        return positions[np.isfinite(positions).all(axis=1)]

    def _format_points(self, x: ArrayLike, y: ArrayLike) -> str:
        positions = self._project_points(x, y)
        is_distinct = np.diff(np.round(2 * positions), axis=0, prepend=np.nan).any(axis=1)
        return " ".join(f"{x_px:g},{y_px:g}" for x_px, y_px in positions[is_distinct])

    def _draw_axes(self) -> None:
        left, right, top, bottom = self._plot_bounds
        for value, text in self.x.ticks:
            x_px, _ = self._project_points(value, self.y.low)[0]
            self._append_element('<path class="rule" d="M{} {}V{}"/>', x_px, top, bottom + 3)
            self._draw_text(x_px, bottom + 15, text)
        for value, text in self.y.ticks:
            _, y_px = self._project_points(self.x.low, value)[0]
            self._append_element('<path class="rule" d="M{} {}H{}"/>', left - 3, y_px, right)
            self._draw_text(left - 6, y_px + 4, text, anchor="end")
        if self.x.ticks:
            self._append_element('<path class="axis" d="M{} {}H{}"/>', left, bottom, right)
        if self.x.title:
            self._draw_text((left + right) / 2, self.height - 4, self.x.title)
        if self.y.title:
            rotated_text = (
                '<text transform="translate(11 {})rotate(-90)" text-anchor="middle">{}</text>'
            )
            self._append_element(rotated_text, (top + bottom) / 2, self.y.title)

    def _draw_text(
        self, x: float, y: float, text: str, css_class: str = "", anchor: str = "middle"
    ) -> None:
        markup = '<text class="{}" x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>'
        self._append_element(markup, css_class, x, y, anchor, text)

    def _append_element(self, markup: str, *values: object) -> None:
        self.elements.append(Markup(markup).format(*values))
