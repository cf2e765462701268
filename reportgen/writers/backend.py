"""The slow steps of writing, as functions. A caller may put in others that give the same results."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from msgspec import Struct

from .. import figures
from ..figures import Artwork, Drawing
from . import StartPdf, pdf

T = TypeVar("T")


def _on_demand(function: Callable[..., T]) -> Callable[..., Callable[[], T]]:
    return partial(partial, function)


class Backend(Struct, kw_only=True):
    """`start_artwork` takes the arguments of `figures.artwork`, and returns a function to call once for its result."""

    formula: Callable[[str, bool], Drawing] = figures.formula
    outline: Callable[..., Artwork] = figures.outline
    start_artwork: Callable[..., Callable[[], Artwork]] = _on_demand(figures.artwork)
    start_pdf: StartPdf = _on_demand(pdf.to_pdf)
