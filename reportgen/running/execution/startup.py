"""What is loaded before the work starts. Whatever changes the process is for the command alone."""

import gc
import sys
from collections.abc import Sequence

from ... import figures
from ...writers import FORMATS, Theme, pdf
from ...writers.styles import chart_placeholder, data_uri


def load_weasyprint() -> object:
    """It tries each library's Windows and macOS names first, and for each miss ctypes runs ldconfig, gcc and ld."""
    import ctypes.util

    search = ctypes.util.find_library
    if sys.platform == "linux":
        ctypes.util.find_library = lambda name: None
    try:
        return pdf.load()
    finally:
        ctypes.util.find_library = search


def prepare_typesetting() -> None:
    gc.disable()  # this process sets one document, and all that it makes is needed to the end
    if load_weasyprint():
        _rehearse()


def _rehearse() -> None:
    """WeasyPrint's first page takes a tenth of a second to load fonts and readers, and there is time for that now."""
    chart = figures.Drawing(1, 1, {"web": b'<svg xmlns="http://www.w3.org/2000/svg"/>'})
    frame = data_uri(chart_placeholder("", chart), "image/svg+xml")
    pdf.to_pdf(f'<p>A <i>b</i> <b>c</b> <img src="{frame}">', lambda: figures.Artwork({"": chart}))


def preload(outputs: Sequence[tuple[Sequence[str], Theme]], may_fork: bool) -> None:
    """Before the workers start, so that they share the work and a missing library is one error."""
    formats = {each for own, _ in outputs for each in own}
    if any(FORMATS[each].images for each in formats - {"json"}):
        figures.prepare()
    by_weasyprint = [theme for own, theme in outputs if "pdf" in own and theme.typesetter != "typst"]
    is_loaded = by_weasyprint and (load_weasyprint if may_fork else pdf.load)()
    if not is_loaded and outputs and sum(each.needs_weasyprint for each in by_weasyprint) == len(outputs):
        raise pdf.missing_pango(by_weasyprint[0])
    if "html" in formats or is_loaded:
        from ...writers import html

        html.prepare(Theme())
