"""reportgen makes regression reports from a few lines of YAML."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import Result, analyze, run
    from .errors import ReportError

__version__ = "0.4.0"
__all__ = ["ReportError", "Result", "__version__", "analyze", "run"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command can answer --help without NumPy.
    if name not in __all__:
        raise AttributeError(name)
    from importlib import import_module

    return getattr(import_module(".errors" if name == "ReportError" else ".api", __name__), name)
