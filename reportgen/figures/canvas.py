"""A figure measured in points, drawn with few and plain artists: matplotlib's Axes cost ten times as much."""

from typing import Any, Protocol

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox

from ..arrays import Floats
from ..document.charts import Numbers
from ..document.inline import NO_BREAK, Span, spans
from .fonts import font_for
from .text_metrics import size_of, span_width, text_width

INK = "#1a1a1a"


def joined(*columns: Numbers) -> Floats:
    """Many short strokes as one path: the first of each column, a gap, the second of each, and so on."""
    return np.column_stack([*columns, np.full(len(columns[0]), np.nan)]).ravel()


class Pen(Protocol):
    """What marks are drawn with: on the report's Canvas, or on a user's Axes. Strokes and text are sized in points."""

    def line(
        self, x: Numbers, y: Numbers, colour: str = ..., width: float = ..., dashes: Any = ..., cap: Any = ...
    ) -> None: ...
    def dots(self, x: Floats, y: Floats, colour: str, size: float, shape: str = ..., hollow: bool = ...) -> None: ...
    def area(self, x: Floats, y: Floats, colour: str, opacity: float) -> None: ...
    def tiles(self, x: Floats, y: Floats, width: float, height: float, colour: str) -> None: ...
    def image(self, pixels: np.ndarray, left: float, bottom: float, right: float, top: float) -> None: ...
    def text(self, x: float, y: float, text: str, size: float, align: Any = ...) -> None: ...


def markers(x: Floats, y: Floats, colour: str, size: float, shape: str, hollow: bool) -> Line2D:
    face, edge = ("none", 1.0) if hollow else ("auto", 0.0)
    return Line2D(
        x, y, linestyle="none", color=colour, marker=shape, markersize=size, markerfacecolor=face, markeredgewidth=edge
    )


class AnchoredText(Text):
    """Text that a web page sets is placed by its anchor alone. Measuring it was a third of the cost of a chart."""

    def draw(self, renderer: Any) -> None:
        if rcParams["svg.fonttype"] != "none":
            super().draw(renderer)
        elif text := self.get_text():
            context = renderer.new_gc()
            context.set_foreground(self.get_color())
            x, y = self.get_transform().transform(self.get_position())
            y = renderer.get_canvas_width_height()[1] - y
            renderer.draw_text(context, x, y, text, self.get_fontproperties(), self.get_rotation(), mtext=self)


class Canvas:
    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.figure = Figure((width / 72, height / 72), dpi=72, facecolor="white")
        self.points = Affine2D().scale(1 / 72) + self.figure.dpi_scale_trans
        self.window: TransformedBbox | None = None  # what is drawn next is clipped to this

    def box(self, left: float, bottom: float, right: float, top: float) -> TransformedBbox:
        return TransformedBbox(Bbox.from_extents(left, bottom, right, top), self.points)

    def _add(self, artist: Artist) -> None:
        artist.set_transform(self.points)
        artist.set_zorder(0)
        artist.set_snap(False)
        if self.window:
            artist.set_clip_box(self.window)
        self.figure.add_artist(artist)

    def line(
        self, x: Numbers, y: Numbers, colour: str = INK, width: float = 0.6, dashes: Any = "-", cap: Any = "butt"
    ) -> None:
        self._add(
            Line2D(np.round(x, 2), np.round(y, 2), linewidth=width, linestyle=dashes, color=colour, solid_capstyle=cap)
        )

    def dots(self, x: Floats, y: Floats, colour: str, size: float, shape: str = "o", hollow: bool = False) -> None:
        if shape == "o" and not hollow:
            # Round-ended strokes of no length: one path for them all, which a PDF sets far faster than markers.
            self.line(joined(x, x + 0.02), joined(y, y), colour, size, cap="round")
        else:
            self._add(markers(x, y, colour, size, shape, hollow))

    def tiles(self, x: Floats, y: Floats, width: float, height: float, colour: str) -> None:
        self.line(joined(x - width / 2, x + width / 2), joined(y, y), colour, height)

    def area(self, x: Floats, y: Floats, colour: str, opacity: float) -> None:
        self._add(Polygon(np.column_stack([x, y]).round(2), facecolor=colour, alpha=opacity, linewidth=0))

    def image(self, pixels: np.ndarray, left: float, bottom: float, right: float, top: float) -> None:
        image = BboxImage(self.box(left, bottom, right, top), origin="lower", interpolation="nearest", zorder=0)
        image.set_data(pixels)
        if self.window:
            image.set_clip_box(self.window)
        self.figure.add_artist(image)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float,
        align: Any = "center",
        upright: bool = False,
        colour: str = INK,
    ) -> None:
        """`y` is the baseline."""
        pieces = list(spans(text))
        if len(pieces) == 1:
            self._span(x, y, pieces[0], size, align, upright, colour)
            return
        along = -text_width(text, size) * {"left": 0, "center": 0.5, "right": 1}[align]
        for span in pieces:
            start = along + text_width(span.text.removesuffix(span.text.lstrip()), size)
            rise = size * (0.38 * ("sup" in span.styles) - 0.2 * ("sub" in span.styles))
            at = (x - rise, y + start) if upright else (x + start, y + rise)
            self._span(*at, span._replace(text=span.text.strip()), size, "left", upright, colour)
            along += span_width(span, size)

    def _span(self, x: float, y: float, span: Span, size: float, align: Any, upright: bool, colour: str) -> None:
        self._add(
            AnchoredText(
                x,
                y,
                span.text.replace(NO_BREAK, " "),
                color=colour,
                horizontalalignment=align,
                fontproperties=font_for(span.text, size_of(span, size), "italic" in span.styles),
                rotation=90 * upright,
                rotation_mode="anchor",
                parse_math=False,
            )
        )
