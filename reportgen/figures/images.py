"""Charts and formulas as the bytes of image files."""

import io
import re
from collections.abc import Collection
from functools import lru_cache

import matplotlib
import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.textpath import TextPath

from ..document.charts import Chart
from ..errors import ReportError
from ..text import quoted
from . import FORMULA_SIZE, Drawing, ImageKind, layout_of
from .canvas import INK, Canvas
from .layout import ChartLayout
from .plate_render import draw_plate
from .render import draw_chart
from .settings import isolated_rc

DOTS_PER_INCH = 300


def _savefig(figure: Figure, kind: ImageKind, name: str) -> bytes:
    file = io.BytesIO()
    matplotlib.rcParams.update({"svg.hashsalt": name, "svg.fonttype": "none" if kind == "web" else "path"})
    if kind in ("pdf", "png"):
        metadata = {"CreationDate": None} if kind == "pdf" else None
        figure.savefig(file, format=kind, dpi=DOTS_PER_INCH, metadata=metadata)
        return file.getvalue()
    figure.set_dpi(150)  # of density images
    FigureCanvasSVG(figure).print_svg(file, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return _inline_svg(file.getvalue()) if kind == "web" else file.getvalue()


def _inline_svg(svg: bytes) -> bytes:
    """Without the prologue, the page-wide style, and the numbered groups, whose ids would repeat."""
    svg = re.sub(rb'<defs>\s*<style.*?</defs>|(?<=<g) id="\w+"', b"", svg[svg.index(b"<svg") :], flags=re.DOTALL)
    svg = re.sub(rb"<g>\s*(<path [^>]*/>|<text [^>]*>[^<]*</text>)\s*</g>", rb"\1", svg)
    svg = re.sub(rb"<(?:text|path|use) [^>]*>", _with_attributes, svg)
    return re.sub(rb"\s*\n\s*", b" ", svg).replace(b"> <", b"><")


def _with_attributes(tag: re.Match[bytes]) -> bytes:
    """WeasyPrint runs its CSS parser on each style, and takes attributes as they are."""
    before, _, rest = re.sub(rb' transform="rotate\(-?0 [^"]*"', b"", tag[0]).partition(b' style="')
    style, _, after = rest.partition(b'"')
    return before + re.sub(rb" ?([\w-]+): ([^;]+);?", rb' \1="\2"', style) + after


def chart_drawing(name: str, chart: Chart, kinds: Collection[ImageKind]) -> Drawing:
    with isolated_rc():
        layout = layout_of(chart)
        canvas = Canvas(layout.width, layout.height)
        if isinstance(layout, ChartLayout):
            draw_chart(layout, canvas)
        else:
            draw_plate(layout, canvas)
        return Drawing(canvas.width, canvas.height, {kind: _savefig(canvas.figure, kind, name) for kind in kinds})


@lru_cache(maxsize=256)
def formula_drawing(tex: str, is_displayed: bool) -> Drawing:
    spelt = tex.replace(r"\frac", r"\dfrac") if is_displayed else tex
    with isolated_rc():
        try:
            outline = TextPath((0, 0), f"${spelt}$", FORMULA_SIZE, FontProperties(math_fontfamily="stix"))
        except (ValueError, RecursionError):
            raise ReportError(
                f"Cannot set the formula {quoted(tex)}. Check its braces, and that each \\left has a \\right."
            ) from None
        corners = np.vstack([outline.vertices, [0, 0]])
        (left, bottom), (right, top) = corners.min(axis=0) - 0.5, corners.max(axis=0) + 0.5
        canvas = Canvas(right - left, top - bottom)
        canvas.figure.set_frameon(False)
        shifted = Path((outline.vertices - [left, bottom]).round(2), outline.codes)
        canvas.figure.add_artist(PathPatch(shifted, facecolor=INK, linewidth=0, transform=canvas.points))
        return Drawing(canvas.width, canvas.height, {"web": _savefig(canvas.figure, "web", "formula")}, -bottom)
