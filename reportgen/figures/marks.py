"""Draw each kind of mark. There is one accent colour, and series differ in shape and dashes as well as in colour."""

from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np

from ..arrays import Floats, Mask
from ..document.charts import Band, Boxes, Density, Dots, Ink, Line, Mark, Notes, Numbers, Rule, Segments
from ..document.style import STYLE
from .canvas import Canvas, Pen, rectangles, segmented
from .text_metrics import text_width

_COLOURS = {"data": "#2b2b2b", "fit": STYLE.accent_colour, "faint": "#9aa0a6", "alert": "#c2540a"}
_SERIES = ["#1f5f9e", "#d55e00", "#00876c", "#b8578f", "#2b2b2b", "#b07d00", "#3f9fd6"]  # They follow Okabe and Ito.
_SHAPES = "o^sDvPX<>"
_DASHES: list[Any] = ["-", (0, (5, 1.6)), (0, (1.2, 1.2)), (0, (5, 1.4, 1.2, 1.4))]
_DASHED = (0, (4, 2.4))
_DOT_SIZES = {"small": 2.8, "usual": 4.0, "heavy": 6.0, "large": 6.0}
NOTE_SIZE = 7
MIN_CELL = 0.9  # Density cells narrower than this many points are merged in pairs, which keeps the file small.
Transform = Callable[[Numbers], Floats]
Bounds = tuple[float, float, float, float]  # The order is left, bottom, right and top, in points.


def colour_of(ink: Ink) -> str:
    return _SERIES[ink % len(_SERIES)] if isinstance(ink, int) else _COLOURS[ink]


class Painter:
    """A Painter draws one panel's marks. `x` and `y` map the marks' numbers to the pen's coordinates."""

    def __init__(self, pen: Pen, bounds: Bounds, x: Transform, y: Transform) -> None:
        self.pen, self.x, self.y = pen, x, y
        self.left, self.bottom, self.right, self.top = bounds
        self.taken: list[Floats] = [np.empty((2, 0))]  # Labels avoid these places, which are in the pen's coordinates.
        self.labels: list[tuple[float, float, float]] = []  # Each label has its centre and half-width, in points.

    def in_points(self, places: Floats) -> Floats:
        """Convert a row of x and a row of y from the pen's coordinates to points."""
        return places

    def are_shown(self, x: Floats, y: Floats) -> Mask:
        """Return which points lie within the bounds. A point on the very edge counts."""
        return (self.left - 0.01 < x) & (x < self.right + 0.01) & (self.bottom - 0.01 < y) & (y < self.top + 0.01)

    def rule(self, at: float, vertical: bool, colour: str, width: float, dashes: Any) -> None:
        x, y = ([at, at], [self.bottom, self.top]) if vertical else ([self.left, self.right], [at, at])
        self.pen.line(x, y, colour, width, dashes)

    def note(self, x: float, y: float, offset: Floats, text: str) -> None:
        """Write a label for the point (x, y). `offset` leads from there to the middle of its baseline, in points."""
        self.pen.text(x + offset[0], y + offset[1], text, NOTE_SIZE)

    def draw(self, mark: Mark) -> None:
        pen, colour, series = self.pen, colour_of(mark.ink), mark.ink if isinstance(mark.ink, int) else 0
        match mark:
            case Dots() if (kept := self.are_shown(self.x(mark.x), self.y(mark.y))).any():
                x, y = self.x(mark.x)[kept], self.y(mark.y)[kept]
                shape = _SHAPES[series % len(_SHAPES)]
                size = _DOT_SIZES[mark.size] * (1 if shape == "o" else 1.1)
                pen.dots(x, y, colour, size, shape, mark.size == "large")
                self.taken.append(np.array([x, y]))
            case Line():
                dashes = _DASHED if mark.dashed else "-" if mark.is_thin else _DASHES[series % len(_DASHES)]
                width = 0.8 if mark.dashed or mark.is_thin or mark.ink == "faint" else 1.3
                pen.line(self.x(mark.x), self.y(mark.y), colour, width, dashes)
            case Band() if (kept := np.isfinite(mark.lower) & np.isfinite(mark.upper)).any():
                x, lower, upper = self.x(mark.x)[kept], self.y(mark.lower)[kept], self.y(mark.upper)[kept]
                pen.area(np.append(x, x[::-1]), np.append(lower, upper[::-1]), colour, 0.17)
            case Segments():
                x0, y0, x1, y1 = self.x(mark.x0), self.y(mark.y0), self.x(mark.x1), self.y(mark.y1)
                pen.line(segmented(x0, x1), segmented(y0, y1), colour, 0.75, _DASHED if mark.dashed else "-")
                self.taken += [
                    np.array([x0 + share * (x1 - x0), y0 + share * (y1 - y0)])
                    for share in np.linspace(0, 1, 12)
                    if not mark.dashed
                ]
            case Boxes():
                boxes = rectangles(self.x(mark.left), self.y(mark.bottom), self.x(mark.right), self.y(mark.top))
                pen.line(*boxes, colour, 0.7, cap="projecting")
            case Rule():
                self.rule((self.x if mark.upright else self.y)([mark.at])[0], mark.upright, colour, 0.7, _DASHED)
            case Density():
                self._density(mark)
            case Notes(is_centred=True):
                for x, y, text in zip(self.x(mark.x), self.y(mark.y), mark.texts):
                    self.note(x, y, np.array([0, -0.33 * NOTE_SIZE]), text)
            case Notes():
                for x, y, text in zip(self.x(mark.x), self.y(mark.y), mark.texts):
                    self._place_note(x, y, text)

    def _density(self, mark: Density) -> None:
        counts = mark.counts
        for axis, room in enumerate((self.top - self.bottom, self.right - self.left)):
            if room < MIN_CELL * counts.shape[axis] and not counts.shape[axis] % 2:
                counts = np.add.reduceat(counts, np.arange(0, counts.shape[axis], 2), axis)
        shade = np.sqrt(counts / max(counts.max(), 1))
        pixels = np.full((*shade.shape, 4), 30, np.uint8)
        # Few shades keep the file small, and the lightest still shows a single row.
        pixels[..., 3] = np.where(counts, 45 + 7 * np.round(shade * 15), 0)
        (left, right), (bottom, top) = self.x(mark.x), self.y(mark.y)
        self.pen.image(pixels, left, bottom, right, top)

    def _place_note(self, across: float, up: float, text: str) -> None:
        """Put a label on the side where it covers the fewest marks, or omit it if it must cover another label."""
        x, y = self.in_points(np.array([[across], [up]]))[:, 0]
        if not self.are_shown(np.array(across), np.array(up)):
            return
        half_width, half_height = text_width(text, NOTE_SIZE) / 2 + 1, NOTE_SIZE * 0.45
        sides = np.array(
            [(-1, 0), (1, 0), (0, 1), (0, -1), (-1, 1), (1, 1), (-1, -1), (1, -1), (-1, -2), (1, -2), (-1, 2), (1, 2)]
        )
        xs, ys = x + sides[:, 0] * (half_width + 2), y + sides[:, 1] * (half_height + 2.5)
        taken_x, taken_y = self.in_points(np.hstack(self.taken))
        covered = (np.abs(taken_x - xs[:, None]) < half_width + 1) & (np.abs(taken_y - ys[:, None]) < half_height + 1)
        is_outside = (
            (xs - half_width < self.left)
            | (xs + half_width > self.right + 4)
            | (ys - half_height < self.bottom)
            | (ys > self.top + 1)
        )
        is_free = np.ones(len(xs), bool)
        for other_x, other_y, reach in self.labels:
            is_free &= (np.abs(xs - other_x) >= half_width + reach) | (np.abs(ys - other_y) >= NOTE_SIZE)
        if not is_free.any():
            return
        best = np.argmin(np.where(is_free, covered.sum(axis=1) + np.where(is_outside, 1000, 0), np.inf))
        self.labels.append((xs[best], ys[best], half_width))
        self.note(across, up, np.array([xs[best] - x, ys[best] - y - 0.33 * NOTE_SIZE]), text)


class PlotArea(Painter):
    """A PlotArea is a Painter for the report's Canvas. Its `x` and `y` map data to the range from 0 to 1."""

    def __init__(self, canvas: Canvas, bounds: Bounds, x: Transform, y: Transform, may_clip: bool = False) -> None:
        left, bottom, right, top = bounds
        super().__init__(
            canvas,
            bounds,
            lambda values: left + (right - left) * x(values).clip(-1e3, 1e3),
            lambda values: bottom + (top - bottom) * y(values).clip(-1e3, 1e3),
        )
        self.canvas, self.may_clip = canvas, may_clip

    def draw(self, mark: Mark) -> None:
        is_in_view = mark.sets_limits and not (isinstance(mark, Band) or (self.may_clip and not isinstance(mark, Dots)))
        self.canvas.clip = None if is_in_view else self.canvas.box(self.left, self.bottom, self.right, self.top)
        super().draw(mark)
        if isinstance(mark, Dots) and mark.tips:
            x, y = self.x(mark.x), self.y(mark.y)
            places = zip(x.tolist(), (self.canvas.height - y).tolist(), mark.tips)
            self.canvas.tips += compress(places, self.are_shown(x, y))
        self.canvas.clip = None


def legend_handle(mark: Mark) -> Mark:
    """Return the mark as a legend shows it, in a frame from 0 to 1."""
    match mark:
        case Dots():
            return Dots([0.5], [0.5], mark.size, ink=mark.ink)
        case Band():
            return Band([0, 1], [0, 0], [1, 1], ink=mark.ink)
    return Line([0, 1], [0.5, 0.5], isinstance(mark, Line) and mark.dashed, ink=mark.ink)
