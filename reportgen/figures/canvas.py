"""A sheet measured in points. Lines and text go straight to matplotlib's renderer: its artists cost several times as
much, and its Axes ten times as much again."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox

from ..arrays import Floats
from ..document.charts import Numbers
from ..document.inline import NO_BREAK, Span, spans
from ..document.tex import DEGREES
from .fonts import font_for
from .text_metrics import FAMILY, size_of, span_width, text_width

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


class _Stroke(NamedTuple):
    colour: str
    width: float
    dashes: Any  # "-", or an offset and a pattern in line widths
    cap: Any


class _Lettering(NamedTuple):
    font: FontProperties
    colour: str
    align: Any
    upright: bool


def _context(renderer: Any, window: TransformedBbox | None, line_width: float) -> Any:
    context = renderer.new_gc()
    context.set_clip_rectangle(window)
    context.set_linewidth(line_width)
    context.set_snap(False)
    return context


class Canvas(Artist):
    """Keeps what is drawn on it, in order, for any renderer. Only text for a web page can do without a Figure."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__()
        self.width, self.height = width, height
        self.points = Affine2D()  # to the units of the renderer that is drawing
        self.window: TransformedBbox | None = None  # what is drawn next is clipped to this
        self._steps: list[Callable[[Any], object]] = []

    def draw(self, renderer: Any) -> None:
        self.points.clear().scale(renderer.points_to_pixels(1.0))
        for step in self._steps:
            step(renderer)

    def box(self, left: float, bottom: float, right: float, top: float) -> TransformedBbox:
        return TransformedBbox(Bbox.from_extents(left, bottom, right, top), self.points)

    def add(self, artist: Artist) -> None:
        artist.set_transform(self.points)
        artist.set_snap(False)
        artist.set_clip_box(self.window)
        self._steps.append(artist.draw)

    def line(
        self, x: Numbers, y: Numbers, colour: str = INK, width: float = 0.6, dashes: Any = "-", cap: Any = "butt"
    ) -> None:
        if len(x):
            path = Path(np.column_stack([x, y]).round(2))
            self._steps.append(partial(self._stroke, path, _Stroke(colour, width, dashes, cap), self.window))

    def _stroke(self, path: Path, style: _Stroke, window: TransformedBbox | None, renderer: Any) -> None:
        context = _context(renderer, window, style.width)
        context.set_foreground(style.colour)
        if style.dashes == "-":
            context.set_capstyle(style.cap)
        else:
            offset, pattern = style.dashes
            context.set_dashes(offset * style.width, [each * style.width for each in pattern])
        renderer.draw_path(context, path, self.points)
        context.restore()

    def dots(self, x: Floats, y: Floats, colour: str, size: float, shape: str = "o", hollow: bool = False) -> None:
        if shape == "o" and not hollow:
            # Round-ended strokes of no length: one path for them all, which a PDF sets far faster than markers.
            self.line(joined(x, x + 0.02), joined(y, y), colour, size, cap="round")
        else:
            self.add(markers(x, y, colour, size, shape, hollow))

    def tiles(self, x: Floats, y: Floats, width: float, height: float, colour: str) -> None:
        self.line(joined(x - width / 2, x + width / 2), joined(y, y), colour, height)

    def area(self, x: Floats, y: Floats, colour: str, opacity: float) -> None:
        corners = np.column_stack([x, y]).round(2)
        self.fill(Path(np.vstack([corners, corners[:1]]), closed=True), colour, opacity)

    def fill(self, path: Path, colour: str, opacity: float = 1) -> None:
        self._steps.append(partial(self._fill, path, to_rgba(colour, opacity), self.window))

    def _fill(self, path: Path, colour: Any, window: TransformedBbox | None, renderer: Any) -> None:
        context = _context(renderer, window, 0)
        context.set_alpha(colour[3])
        renderer.draw_path(context, path, self.points, colour)
        context.restore()

    def image(self, pixels: np.ndarray, left: float, bottom: float, right: float, top: float) -> None:
        self._steps.append(partial(self._picture, pixels, self.box(left, bottom, right, top), self.window))

    def _picture(self, pixels: np.ndarray, box: TransformedBbox, window: TransformedBbox | None, renderer: Any) -> None:
        if renderer.option_scale_image():  # its reader stretches it, so the file has one pixel for each cell
            context = _context(renderer, window, 0)
            renderer.draw_image(context, box.x0, box.y0, pixels, Affine2D().scale(box.width, box.height))
            context.restore()
            return
        from matplotlib.image import BboxImage

        BboxImage(box, origin="lower", interpolation="nearest", data=pixels, clip_box=window).draw(renderer)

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
        text = text.translate(DEGREES)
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
        if span.text:
            style = _Lettering(
                font_for(span.text, size_of(span, size), "italic" in span.styles), colour, align, upright
            )
            self._steps.append(partial(self._write, x, y, span.text.replace(NO_BREAK, " "), style, self.window))

    def _write(self, x: float, y: float, text: str, style: _Lettering, window: Any, renderer: Any) -> None:
        if rcParams["svg.fonttype"] == "none":  # the page sets it, by its anchor alone, so it is not measured
            renderer.writer.element("text", text, _svg_attributes(x, self.height - y, style))
            return
        artist = Text(x, y, text, color=style.colour, fontproperties=style.font, parse_math=False, snap=False)
        artist.set(horizontalalignment=style.align, rotation=90 * style.upright, rotation_mode="anchor")
        artist.set(transform=self.points, clip_box=window, figure=self.figure)
        artist.draw(renderer)


def _svg_attributes(x: float, y: float, style: _Lettering) -> dict[str, str]:
    attributes = {
        "font-size": f"{style.font.get_size():g}px",
        "font-family": f"'{FAMILY}', serif",
        "font-style": "italic" if style.font.get_style() == "italic" else "",
        "text-anchor": {"left": "start", "center": "middle", "right": "end"}[style.align],
        "fill": style.colour,
        "x": f"{x:.2f}",
        "y": f"{y:.2f}",
        "transform": f"rotate(-90 {x:.2f} {y:.2f})" if style.upright else "",
    }
    return {name: value for name, value in attributes.items() if value}
