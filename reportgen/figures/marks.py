"""How each mark looks: one accent colour, and series that differ in shape and dashes as well as in colour."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Floats, Mask
from ..document.charts import Band, Boxes, Density, Dots, Ink, Line, Mark, Notes, Numbers, Rule, Segments
from .canvas import INK, Canvas, joined
from .text_metrics import text_width, wrap_text

_COLOURS = {"data": "#2b2b2b", "fit": "#1f5f9e", "faint": "#9aa0a6", "alert": "#c2540a"}
_SERIES = ["#1f5f9e", "#d55e00", "#00876c", "#b8578f", "#2b2b2b", "#b07d00", "#3f9fd6"]  # after Okabe and Ito
_SHAPES = "o^sDvPX<>"
_DASHES: list[Any] = ["-", (0, (5, 1.6)), (0, (1.2, 1.2)), (0, (5, 1.4, 1.2, 1.4))]
_DASHED = (0, (4, 2.4))
_DOT_SIZES = {"small": 2.8, "usual": 4.0, "large": 6.0}
NOTE_SIZE = 7
Transform = Callable[[Numbers], Floats]


def colour_of(ink: Ink) -> str:
    return _SERIES[ink % len(_SERIES)] if isinstance(ink, int) else _COLOURS[ink]


class PlotArea:
    """One panel's plot area, and what has been drawn in it."""

    def __init__(
        self,
        canvas: Canvas,
        bounds: tuple[float, float, float, float],
        x: Transform,
        y: Transform,
        may_cut: bool = False,
    ) -> None:
        """`bounds` are in points. `x` and `y` take data to shares of the width and height, from 0 to 1."""
        left, bottom, right, top = bounds
        self.canvas, self.left, self.bottom, self.right, self.top = canvas, left, bottom, right, top
        self.x: Transform = lambda values: left + (right - left) * x(values).clip(-1e3, 1e3)
        self.y: Transform = lambda values: bottom + (top - bottom) * y(values).clip(-1e3, 1e3)
        self.taken: list[Floats] = [np.empty((2, 0))]  # points that a label should not cover
        self.labels: list[tuple[float, float, float]] = []  # each one's centre and half-width
        self.may_cut = may_cut

    def draw(self, mark: Mark) -> None:
        canvas, colour, series = self.canvas, colour_of(mark.ink), mark.ink if isinstance(mark.ink, int) else 0
        is_in_view = mark.sets_limits and not (isinstance(mark, Band) or (self.may_cut and not isinstance(mark, Dots)))
        canvas.window = None if is_in_view else canvas.box(self.left, self.bottom, self.right, self.top)
        match mark:
            case Dots() if (kept := self._are_inside(self.x(mark.x), self.y(mark.y))).any():
                x, y = self.x(mark.x)[kept], self.y(mark.y)[kept]
                shape = _SHAPES[series % len(_SHAPES)]
                canvas.dots(
                    x, y, colour, _DOT_SIZES[mark.size] * (1 if shape == "o" else 1.1), shape, mark.size == "large"
                )
                self.taken.append(np.array([x, y]))
            case Line():
                dashes = _DASHED if mark.dashed else _DASHES[series % len(_DASHES)]
                canvas.line(
                    self.x(mark.x), self.y(mark.y), colour, 0.8 if mark.dashed or mark.ink == "faint" else 1.3, dashes
                )
            case Band() if (kept := np.isfinite(mark.lower) & np.isfinite(mark.upper)).any():
                x, lower, upper = self.x(mark.x)[kept], self.y(mark.lower)[kept], self.y(mark.upper)[kept]
                canvas.area(np.append(x, x[::-1]), np.append(lower, upper[::-1]), colour, 0.17)
            case Segments():
                x0, y0, x1, y1 = self.x(mark.x0), self.y(mark.y0), self.x(mark.x1), self.y(mark.y1)
                canvas.line(joined(x0, x1), joined(y0, y1), colour, 0.75, _DASHED if mark.dashed else "-")
                self.taken += [
                    np.array([x0 + share * (x1 - x0), y0 + share * (y1 - y0)])
                    for share in np.linspace(0, 1, 12)
                    if not mark.dashed
                ]
            case Boxes():
                left, right, low, high = self.x(mark.left), self.x(mark.right), self.y(mark.bottom), self.y(mark.top)
                canvas.line(
                    joined(left, left, right, right, left),
                    joined(low, high, high, low, low),
                    colour,
                    0.7,
                    cap="projecting",
                )
            case Rule():
                ends = (
                    ([self.x([mark.at])[0]] * 2, [self.bottom, self.top])
                    if mark.upright
                    else ([self.left, self.right], [self.y([mark.at])[0]] * 2)
                )
                canvas.line(ends[0], ends[1], colour, 0.7, _DASHED)
            case Density():
                self._density(mark)
            case Notes():
                for x, y, text in zip(self.x(mark.x), self.y(mark.y), mark.texts):
                    self._note(x, y, "".join(wrap_text(text, NOTE_SIZE, 50, 1)))
        canvas.window = None

    def _are_inside(self, x: Floats, y: Floats) -> Mask:
        """A dot on the very edge is drawn whole."""
        return (self.left - 0.01 < x) & (x < self.right + 0.01) & (self.bottom - 0.01 < y) & (y < self.top + 0.01)

    def _density(self, mark: Density) -> None:
        shade = np.sqrt(mark.counts / max(mark.counts.max(), 1))
        pixels = np.full((*shade.shape, 4), 30, np.uint8)
        # Few shades keep the file small, and the lightest still shows a single row.
        pixels[..., 3] = np.where(mark.counts, 45 + 7 * np.round(shade * 15), 0)
        (left, right), (bottom, top) = self.x(mark.x), self.y(mark.y)
        self.canvas.image(pixels, left, bottom, right, top)

    def _note(self, x: float, y: float, text: str) -> None:
        """On the side where it covers fewest marks. It is left out, rather than cover another label."""
        if not np.isfinite(x + y):
            return
        half_width, half_height = text_width(text, NOTE_SIZE) / 2 + 1, NOTE_SIZE * 0.45
        sides = np.array(
            [(-1, 0), (1, 0), (0, 1), (0, -1), (-1, 1), (1, 1), (-1, -1), (1, -1), (-1, -2), (1, -2), (-1, 2), (1, 2)]
        )
        xs, ys = x + sides[:, 0] * (half_width + 2), y + sides[:, 1] * (half_height + 2.5)
        taken_x, taken_y = np.hstack(self.taken)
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
        self.canvas.text(xs[best], ys[best] - 0.33 * NOTE_SIZE, text, NOTE_SIZE, colour=INK)


def legend_handle(mark: Mark) -> Mark:
    """The mark as a legend shows it, in a frame from 0 to 1."""
    match mark:
        case Dots():
            return Dots([0.5], [0.5], mark.size, ink=mark.ink)
        case Band():
            return Band([0, 1], [0, 0], [1, 1], ink=mark.ink)
    return Line([0, 1], [0.5, 0.5], isinstance(mark, Line) and mark.dashed, ink=mark.ink)
