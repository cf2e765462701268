"""Shortcuts through the libraries' start-up. Those that change the process are for the command alone."""

import gc
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from ... import figures
from ...writers import FORMATS, Theme, pdf


def _lazy_import(name: str) -> None:
    """Puts a stand-in in the module's package. Unlike importlib's LazyLoader, it is safe in threads on Python 3.11."""
    if name not in sys.modules:
        package, _, own = name.rpartition(".")
        stand_in = ModuleType(name)
        vars(stand_in)["__getattr__"] = lambda attribute: getattr(import_module(name), attribute)
        setattr(import_module(package), own, stand_in)


def skip_unused_parts() -> None:
    """SciPy touches every part of NumPy, and matplotlib loads its 3D toolkit if it can. Many reports need none."""
    for name in ("f2py", "ma", "polynomial", "random", "testing"):
        _lazy_import(f"numpy.{name}")
    sys.modules.setdefault("mpl_toolkits.mplot3d", None)  # type: ignore[arg-type]
    warnings.filterwarnings("ignore", "Unable to import Axes3D")


def load_weasyprint() -> object:
    """It tries each library's Windows and macOS names first, and for each miss ctypes runs ldconfig, gcc and ld."""
    import ctypes.util

    search = ctypes.util.find_library
    if sys.platform == "linux":
        ctypes.util.find_library = lambda name: None
    _lazy_import("fontTools.subset")  # needed only where HarfBuzz cannot subset
    try:
        return pdf.load()
    finally:
        ctypes.util.find_library = search


def _refuse_svg(*_: object) -> NoReturn:
    raise OSError("Pillow cannot read SVG")


def prepare_typesetting() -> None:
    gc.disable()  # this process sets one document, and all that it makes is needed to the end
    from PIL import Image

    # WeasyPrint offers each chart to Pillow first, which would load fifty readers before it gave up.
    Image.register_open("SVG", _refuse_svg, lambda start: start.startswith(b"<svg"))
    if load_weasyprint():
        pdf.prepare()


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
