"""What is loaded before the work starts. Whatever changes the process is for the command alone."""

import gc
import sys
from collections.abc import Sequence

from ... import figures
from ...writers import FORMATS, Theme, pdf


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
        from PIL import Image

        pdf.prepare()
        Image.init()  # WeasyPrint offers each chart to all of Pillow's readers, and now there is time to load them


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
