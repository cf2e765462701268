"""Signs that tell a footer from more rows of data."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from ....arrays import Floats
from ...usage import Request
from ..values.cells import is_missing, is_plain, is_word
from .detection import Layout
from .profile import Row


def resumes_table(block: Iterable[Row], layout: Layout, responses: set[int], request: Request) -> bool:
    """Whether the rows after a blank line are samples, of which the first may be a heading or have no reading."""
    has_unknowns = False
    for nth, row in enumerate(block):
        labels = {at: row.cell(at) for at in layout.positions if at not in layout.numeric and row.cell(at)}
        filled = {at for at in layout.numeric if not is_missing(row.cell(at))}
        words = {at for at in filled if is_word(row.cell(at))}
        is_note = any(text.endswith(":") or text == layout.names[at] for at, text in labels.items())
        if is_note or not labels or (layout.aligned and len(row.cells) != layout.width):
            return False
        if not request.values.isdisjoint(map(str.casefold, labels.values())):
            return words <= responses or bool((filled - words) & responses)
        if words - responses:
            return False
        is_usual = layout.shape.has_a_usual_label(row)
        if is_usual and not nth:
            return row.filled > 1 or len(row.cells) >= layout.width
        if filled == layout.numeric:  # a row of data, or the header of a second table
            return is_usual and not words
        if not filled <= responses:
            return False
        has_unknowns |= bool(filled - words)  # an unknown has a reading and nothing else
    return has_unknowns and request.has_unknown_rows


def is_extreme(row: Row, label: str, above: dict[int, Any]) -> bool:
    """Whether a row called Min or Max holds just that of the columns above it. If not, it may be a control."""
    if not (found := re.match("(?i)min|max", label)):
        return False
    extreme = np.fmin if found[0].lower() == "min" else np.fmax
    stated = [at for at in above if is_plain(row.cell(at))]
    expected = [extreme.reduce(_numbers(above[at].to_pylist()), initial=np.nan) for at in stated]
    return bool(stated) and np.allclose(_numbers(map(row.cell, stated)), expected, rtol=1e-3, atol=0)


def _numbers(cells: Iterable[str | float | None]) -> Floats:
    texts = (str(cell).strip() for cell in cells)
    return np.array([float(text.replace(",", ".")) for text in texts if is_plain(text)])
