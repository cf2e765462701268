"""The cells of a text file or a sheet to a Table."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from ...arrays import Ints, Mask, from_arrow, to_arrow
from ...errors import ReportError
from ..column import Column
from ..table import MAX_LINES_LISTED, Cause, DataTable, LeftOut, Reading
from .delimited import DelimitedFile
from .grid import Grid
from .layout.row_classifier import RowClassifier, label_positions, spill_position
from .layout.summaries import Summaries
from .values.interpret import matches, parse_column


def tabulate(source: DelimitedFile | Grid, usual_decimal: str) -> DataTable:
    """Read the table. A footer is first skimmed, so that its words do not take the rest off the fast path."""
    table = _tabulated(source, usual_decimal, True) or _tabulated(source, usual_decimal, False)
    assert table
    return table


def _tabulated(source: DelimitedFile | Grid, usual_decimal: str, skim_tail: bool) -> DataTable | None:
    """Return None if a row that was only skimmed turns out to be data."""
    layout, request = source.layout, source.request
    options, names = request.config.data, dict(zip(layout.positions, layout.headers))
    used, filled = request.wanted(layout.headers), request.filled_down(layout.headers)
    positions = {header: at for at, header in names.items() if header in used}
    responses = {positions[header] for header in request.responses(layout.headers)}
    # Only as text does an empty cell differ from NA.
    as_text = {at for header, at in positions.items() if used[header] or header in filled}
    spill = spill_position(layout)
    needed = sorted({*positions.values(), *label_positions(layout), *([] if spill is None else [spill])})
    body = source.body(needed, as_text, skim_tail)
    classifier = RowClassifier(body, layout, responses, request)
    kept = classifier.kept
    lines = body.lines if kept is None else body.lines[kept]
    if not len(lines):
        raise ReportError("There are no rows of data under the header.")
    unmerged = _unmerged(source, positions) if isinstance(source, Grid) and source.merged else {}
    cells = {at: _rows_of(unmerged.pop(at, body.cells.pop(at)), kept) for at in needed}
    for at in (positions[header] for header in filled & set(positions)):
        cells[at] = cells[at].take(to_arrow(fill_down(_is_empty(cells[at]) & ~_after_gap(classifier))))

    def parsed(at: int) -> Column:
        return parse_column(names[at], cells[at][: len(lines)], lines, options, layout.decimal, usual_decimal)

    columns, left_out, suspects = {at: parsed(at) for at in positions.values()}, classifier.left_out, {}
    if options.totals == "leave-out":
        numbers = {at: columns.get(at) or parsed(at) for at in needed if at in layout.numeric}
        # Right of the numbers, a column with no name is some working beside the table.
        first = min(layout.numeric, default=0) if layout.header else layout.width
        texts = {at: cells[at] for at in needed if (at <= first or layout.names[at]) and cells[at].type != pa.float64()}
        texts |= {at: _rows_of(body.footer_words, kept) for at in sorted(numbers.keys() - texts)[:1] if body.skimmed}
        with np.errstate(all="ignore"):
            summaries = Summaries({at: each.values for at, each in numbers.items()}, texts, responses, lines)
            closing = summaries.closing()
            closing = [] if request.picks(closing) else closing
            found = summaries.suspects(len(lines) - len(closing))
            suspects = {line: each for line, each in found if not request.picks([each.label])}
        if closing:
            left_out = [*left_out, *map(LeftOut, lines[-len(closing) :].tolist(), map(Cause.SUMMARY.of, closing))]
            lines = lines[: -len(closing)]
            columns = {at: parsed(at) for at in columns}
    if body.skimmed and lines[-1] >= body.lines[-body.skimmed]:
        return None
    marks = sorted({column.decimal for column in columns.values() if column.kind == "number"} - {""})
    reading = Reading(
        layout.header and layout.header.line,
        decimal=" and ".join(marks) or layout.decimal or usual_decimal,
        second_header_line=next((row.line for row in layout.name_rows[1:]), None),
        units_line=layout.units and layout.units.line,
        first_line=int(lines[0]),
        last_line=int(lines[-1]),
    )
    return DataTable(
        file="",
        sha256="",
        reading=reading,
        headers=layout.headers,
        columns={column.name: column for column in columns.values()},
        lines=lines,
        left_out=sorted(left_out, key=lambda row: row.line)[:MAX_LINES_LISTED],
        left_out_counts=Counter(row.reason for row in left_out),
        suspects=suspects,
    )


def _rows_of(cells: Any, kept: Ints | None) -> Any:
    if kept is None:
        return cells
    return cells[: len(kept)] if kept[-1] == len(kept) - 1 else cells.take(to_arrow(kept))


def _unmerged(grid: Grid, positions: dict[str, int]) -> dict[int, Any]:
    """The columns with their merged cells filled. In y, that takes a row with a reading of its own."""
    request, headers = grid.request, grid.layout.headers
    responses = {positions[header] for header in request.responses(headers)}
    replicates = {positions[header] for header in request.stacked_columns(headers) & set(positions)} & responses
    return {
        at: grid.unmerged(at, responses - {at} if at in responses else None)
        for at in positions.values()
        if at not in replicates
    }


def _after_gap(classifier: RowClassifier) -> Mask:
    """Which rows of data follow a blank line, unless all of them do."""
    blocks = np.cumsum(classifier.gaps)[slice(None) if classifier.kept is None else classifier.kept]
    is_first = np.diff(blocks, prepend=blocks[0]) > 0
    return is_first & ~is_first[1:].all()


def fill_down(is_empty: Mask) -> Ints:
    """For each row, the nearest at or above it that is not empty, or else the first."""
    return np.maximum.accumulate(np.where(is_empty, 0, np.arange(len(is_empty))))


def _is_empty(cells: Any) -> Mask:
    return np.isnan(from_arrow(cells)) if pa.types.is_floating(cells.type) else ~matches(cells, r"(?s).*\S.*")
