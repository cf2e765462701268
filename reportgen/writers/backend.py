"""The slow steps of writing, as functions. A caller may put in others that give the same results."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct

from .. import figures
from ..figures import Artwork, Drawing
from . import ToPdf, pdf


def _artwork_on_demand(*arguments: Any) -> Callable[[], Artwork]:
    return partial(figures.artwork, *arguments)


class Backend(Struct, kw_only=True):
    """`start_artwork` takes the arguments of `figures.artwork`, and returns a function to call once for its result."""

    formula: Callable[[str, bool], Drawing] = figures.formula
    outline: Callable[..., Artwork] = figures.outline
    start_artwork: Callable[..., Callable[[], Artwork]] = _artwork_on_demand
    to_pdf: ToPdf = pdf.to_pdf
