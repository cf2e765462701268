"""Sheets to bytes, the same whatever the machine's or the caller's matplotlib settings."""

import io
import re
import threading
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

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
from . import Drawing, Kind
from .layout import lay_out
from .lettering import FAMILY
from .sheet import INK, Sheet

FORMULA_SIZE = 10.5
DOTS_PER_INCH = 300
_SETTINGS: Any = {
    "path.simplify": False,
    "font.serif": [FAMILY],
    "pdf.fonttype": 42,
    "mathtext.fontset": "stix",
    "image.composite_image": False,
}
_SYNONYMS = {"le": "leq", "ge": "geq", "ne": "neq", "dots": "ldots"}
_settings_lock = threading.RLock()  # matplotlib's settings belong to the whole process


@contextmanager
def _own_settings(salt: str) -> Iterator[None]:
    with _settings_lock, matplotlib.rc_context(), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        defaults = matplotlib.rcParamsDefault
        changed = {
            key: defaults[key] for key in defaults if key != "backend" and matplotlib.rcParams[key] != defaults[key]
        }
        matplotlib.rcParams.update(changed | _SETTINGS | {"svg.hashsalt": salt, "interactive": False})
        yield


def _saved(figure: Figure, kind: Kind) -> bytes:
    file = io.BytesIO()
    if kind in ("pdf", "png"):
        metadata = {"CreationDate": None} if kind == "pdf" else None
        figure.savefig(file, format=kind, dpi=DOTS_PER_INCH, metadata=metadata)
        return file.getvalue()
    matplotlib.rcParams["svg.fonttype"] = "none" if kind == "web" else "path"
    figure.set_dpi(150)  # of density images
    FigureCanvasSVG(figure).print_svg(file, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return _for_a_page(file.getvalue()) if kind == "web" else file.getvalue()


def _for_a_page(svg: bytes) -> bytes:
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


def chart_drawing(name: str, chart: Chart, kinds: Collection[Kind]) -> Drawing:
    with _own_settings(name):
        sheet = lay_out(chart)
        return Drawing(sheet.width, sheet.height, {kind: _saved(sheet.figure, kind) for kind in kinds})


@lru_cache(maxsize=256)
def formula_drawing(tex: str, is_displayed: bool) -> Drawing:
    names = _SYNONYMS | ({"frac": "dfrac"} if is_displayed else {})
    spelt = re.sub(r"(?<=\\)[a-z]+", lambda command: names.get(command[0], command[0]), tex)
    with _own_settings("formula"):
        try:
            outline = TextPath((0, 0), f"${spelt}$", FORMULA_SIZE, FontProperties(math_fontfamily="stix"))
        except (ValueError, RecursionError):
            raise ReportError(
                f"Cannot set the formula {quoted(tex)}. Check its braces, and that each \\left has a \\right."
            ) from None
        corners = np.vstack([outline.vertices, [0, 0]])
        (left, bottom), (right, top) = corners.min(axis=0) - 0.5, corners.max(axis=0) + 0.5
        sheet = Sheet(right - left, top - bottom)
        sheet.figure.set_frameon(False)
        shifted = Path((outline.vertices - [left, bottom]).round(2), outline.codes)
        sheet.figure.add_artist(PathPatch(shifted, facecolor=INK, linewidth=0, transform=sheet.points))
        return Drawing(sheet.width, sheet.height, {"web": _saved(sheet.figure, "web")}, -bottom)
