"""Shortcuts through the libraries' start-up. Those that change the process are for the command alone."""

import gc
import importlib.util
import sys
import warnings
from typing import NoReturn

from ... import figures
from ...writers import FORMATS, Theme, pdf


def _lazy_import(name: str) -> None:
    """The module loads when it is first used, not when it is imported."""
    if name not in sys.modules and (spec := importlib.util.find_spec(name)) and spec.loader:
        spec.loader = importlib.util.LazyLoader(spec.loader)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        package, _, own = name.rpartition(".")
        setattr(sys.modules[package], own, module)


def skip_unused_parts() -> None:
    """SciPy touches every part of NumPy, and matplotlib loads its 3D toolkit if it can. No report runs these."""
    _lazy_import("numpy.f2py")
    _lazy_import("numpy.testing")
    sys.modules.setdefault("mpl_toolkits.mplot3d", None)  # type: ignore[arg-type]
    warnings.filterwarnings("ignore", "Unable to import Axes3D")


def load_weasyprint() -> None:
    """It tries each library's Windows and macOS names first, and for each miss ctypes runs ldconfig, gcc and ld."""
    import ctypes.util

    search = ctypes.util.find_library
    if sys.platform == "linux":
        ctypes.util.find_library = lambda name: None
    _lazy_import("fontTools.subset")  # needed only where HarfBuzz cannot subset
    try:
        pdf.load()
    finally:
        ctypes.util.find_library = search


def _refuse_svg(*_: object) -> NoReturn:
    raise OSError("Pillow cannot read SVG")


def prepare_typesetting() -> None:
    gc.disable()  # this process sets one document, and all that it makes is needed to the end
    from PIL import Image

    # WeasyPrint offers each chart to Pillow first, which would load fifty readers before it gave up.
    Image.register_open("SVG", _refuse_svg, lambda start: start.startswith(b"<svg"))
    load_weasyprint()
    pdf.prepare()


def preload(formats: set[str], may_fork: bool) -> None:
    """Before the workers start, so that they share the work and a missing library is one error."""
    if any(FORMATS[each].images for each in formats - {"json"}):
        figures.prepare()
    if formats & {"html", "pdf"}:
        from ...writers import html

        html.prepare(Theme())
    if "pdf" in formats:
        (load_weasyprint if may_fork else pdf.load)()
