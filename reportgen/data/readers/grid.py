"""A table whose cells are all in memory: a sheet, or a table that runs across and has been turned."""

from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from itertools import groupby, islice, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import structs

from ...arrays import to_arrow
from ...errors import ReportError
from ..usage import Request
from .layout.detection import HEAD_ROWS, Body, Head, Layout, find_layout
from .layout.header import ROWS_GUESSED_FROM, ROWS_SAMPLED, find_header, named_header
from .layout.naming import MergedRange, header_names
from .layout.profile import Row

MIN_VALUES_ACROSS = 2


class Grid:
    def __init__(
        self,
        rows: list[list[Any]],
        request: Request,
        merged: Collection[MergedRange] = (),
        text: Callable[[Any], str] = str,
    ) -> None:
        self.rows, self.request, self.merged, self.text = rows, request, merged, text

    @cached_property
    def layout(self) -> Layout:
        return find_layout(self.head, self.request, merged=self.merged)

    def head(self) -> Iterator[Row]:
        return (Row(number, list(map(self.text, row))) for number, row in enumerate(self.rows, 1))

    @cached_property
    def _body_rows(self) -> list[list[Any]]:
        return self.rows[self.layout.start - 1 : self.request.config.data.last_line]

    def body(self, positions: Collection[int], as_text: Collection[int], skim_tail: bool = False) -> Body:
        rows = self._body_rows
        lines = np.arange(len(rows)) + self.layout.start
        cells = {at: self._array([row[at] for row in rows]) for at in positions}
        return Body(lines, cells, lambda index: list(map(self.text, rows[index])), np.empty(0, int))

    def unmerged(self, at: int, beside: Collection[int] | None = None) -> Any:
        """A column of the body in which merged cells fill their range, or its rows with a value `beside` them."""
        first, numeric = self.layout.start - 1, self.layout.numeric
        cells = [row[at] for row in self._body_rows]
        for top, left, bottom, right in self.merged:
            # A label that runs on over a column of numbers is no value of theirs.
            if first <= top < first + len(cells) and left <= at <= right and (left in numeric) == (at in numeric):
                for row in range(top, min(bottom + 1, first + len(cells))):
                    if beside is None or (left == at and any(self.rows[row][each] != "" for each in beside)):
                        cells[row - first] = self.rows[top][left]
        return self._array(cells)

    def _array(self, cells: list[Any]) -> Any:
        numbers = [np.nan if cell == "" else cell for cell in cells]
        if set(map(type, numbers)) <= {float, int}:
            return to_arrow(np.array(numbers, float))
        return pa.array(list(map(self.text, cells)), pa.string())


def transposed_grid(
    head: Head, request: Request, aligned: bool = False, merged: Collection[MergedRange] = ()
) -> Grid | None:
    """The table that runs across, if the config's names stand in its first column and in no ordinary header."""
    options = request.config.data
    first = options.header or 1
    if options.header is False or find_header(islice(head(), first - 1, first + ROWS_SAMPLED), request):
        return None
    rows = [
        row for row in islice(head(), first + ROWS_GUESSED_FROM) if first <= row.line <= (options.last_line or row.line)
    ]
    named = [row for row in rows if row.filled > MIN_VALUES_ACROSS and request.asks(_first_name(row))]
    if not named or not request.holds(list(map(_first_name, named))):
        return None
    if named_header(lambda: islice(head(), first - 1, first + HEAD_ROWS), request):
        return None
    lines = {row.line for row in named}
    runs = (list(run) for _, run in groupby(rows, lambda row: row.filled > 1 and not row.is_comment))
    rows = [row for run in runs if any(row.line in lines for row in run) for row in run]
    corner = min(_first_filled(row) for row in named)
    rows = [row for row in rows if row.line in lines or (_first_filled(row) >= corner and row.filled > 2)]
    if aligned and (short := [row for row in named if len(row.cells) != len(named[0].cells)]):
        raise ReportError(
            f"This row and line {named[0].line} differ in length, and spaces do not show which cell is missing. "
            "Write NA in the gap.",
            line=short[0].line,
        )
    places = {row.line - 1: at for at, row in enumerate(rows)}
    return Grid(
        [list(column) for column in zip_longest(*(row.cells for row in rows), fillvalue="")],
        Request(
            structs.replace(request.config, data=structs.replace(options, header=corner + 1, last_line=None)),
            request.is_survey,
        ),
        [(left, places[top], right, places[top]) for top, left, _, right in merged if top in places],
    )


def _first_filled(row: Row) -> int:
    return next(at for at, cell in enumerate(row.cells) if cell)


def _first_name(row: Row) -> str:
    return header_names([row.cells[_first_filled(row)]])[0]
