"""Shortcuts through the libraries' start-up. They change the process, so only the command takes them."""

import gc
import importlib.util
import sys
import warnings

from .. import figures
from ..writers import pdf


def load_numpy() -> None:
    """SciPy touches every part of NumPy. Two large ones that no report runs are left to load on first use."""
    import numpy

    for name in ("f2py", "testing"):
        if f"numpy.{name}" not in sys.modules and (spec := importlib.util.find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name, module)


def prepare_drawing() -> None:
    """Without the 3D toolkit, which matplotlib loads if it can and otherwise only warns about."""
    sys.modules.setdefault("mpl_toolkits.mplot3d", None)  # type: ignore[arg-type]
    with warnings.catch_warnings(action="ignore"):
        figures.prepare()


def load_weasyprint() -> None:
    """It tries each library's Windows and macOS names first, and for each miss ctypes runs ldconfig, gcc and ld."""
    import ctypes.util

    search = ctypes.util.find_library
    if sys.platform == "linux":
        ctypes.util.find_library = lambda name: None
    try:
        pdf.load()
    finally:
        ctypes.util.find_library = search


def prepare_typesetting() -> None:
    """A first page is slow whatever is on it, so a throwaway one is set while the figures are drawn."""
    gc.disable()  # this process sets one document, and all that it makes is needed to the end
    load_weasyprint()
    pdf.to_pdf("<b>a</b> <i>a</i> a")
