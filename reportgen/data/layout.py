"""Where the table sits in the first rows of a file: its header, its units and its columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice, takewhile, zip_longest
from typing import Any, NamedTuple

from msgspec import Struct

from ..arrays import Ints, Mask
from ..config.schema import Data
from ..errors import ReportError
from ..text import one_line, quoted
from .cells import DASHES, decimal_marks, is_comment, is_missing, is_plain, is_value, is_word

HEAD_ROWS = 20_000
ROWS_SAMPLED = 100
MOST_COLUMNS = 20_000

Holds = Callable[[list[str]], bool]  # whether these headers have the columns that the config names
_BRACKETED = re.compile(r"\((.*)\)|\[(.*)\]")
_NO_RESULT = re.compile(r"(?i:n\.?/?d\.?|bdl|b?lo[dq]|undet\w*|not? \w+|[<>≤≥].*)")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def values(self) -> int:
        return sum(map(is_value, self.cells))

    @property
    def is_comment(self) -> bool:
        return is_comment(next(filter(None, self.cells), ""))


class Body(Struct):
    """The rows under the header, a column at a time."""

    lines: Ints
    cells: dict[int, Any]  # Arrow arrays, by position
    row: Callable[[int], list[str]]
    ragged: Ints  # rows with more or fewer cells than the header
    cut_off: bool = False  # the file stops without a line end
    blank: Callable[[Ints], Mask] | None = None  # which of these lines are empty, faster than `row` can tell
    skimmed: int = 0  # this many last rows are only in `row`, and empty in `cells`


class Layout(Struct):
    header: Row | None
    units: Row | None
    start: int  # the first line of the body
    width: int
    positions: list[int]
    headers: list[str]
    numeric: set[int]
    plain: set[int]  # columns that the library can read as numbers by itself
    decimal: str | None
    aligned: bool  # split at spaces, so that a gap cannot be told from a missing cell
    hashed: bool  # every row starts with #, which therefore marks no comment


def header_names(cells: list[str]) -> list[str]:
    """A header's cells, without the # that some programs put before them."""
    everywhere = all(cell.startswith("#") for cell in cells if cell)
    return [
        one_line(cell.lstrip("#") if (everywhere or not at) and not re.match("#+$|# of ", cell) else cell)
        for at, cell in enumerate(cells)
    ]


def find_header(rows: Iterable[Row], holds: Holds) -> Row | None:
    """Of the lines that hold the config's columns, the nearest above the first numbers: a title may name them too."""
    found = None
    for row in rows:
        if not all(is_plain(cell) or not cell for cell in row.cells) and holds(header_names(row.cells)):
            if found and row.is_comment and not found.is_comment:
                continue
            found = row
        elif found and ((row.values and not row.is_comment) or row.line > found.line + ROWS_SAMPLED):
            break
    return found


def find_layout(head: Callable[[], Iterable[Row]], options: Data, holds: Holds, aligned: bool = False) -> Layout:
    def filled_rows(after: int = 0) -> Iterable[Row]:
        return (row for row in islice(head(), HEAD_ROWS + (options.header or 0)) if row.line > after and row.filled)

    start = 0
    if options.header:
        header = next(iter(filled_rows(options.header - 1)), None)
        if not header or header.line != options.header:
            raise ReportError(f"Line {options.header} of the data is empty, so it is no header.", ("data", "header"))
    else:
        header = None if options.header is False else find_header(filled_rows(), holds)
        if not header:
            header, start = _guess_header(list(islice(filled_rows(), 1000)), holds)
            header = None if options.header is False else header
    below = list(islice(filled_rows(header.line if header else start - 1), ROWS_SAMPLED))
    below = [row for row in below if row.line <= (options.last_line or row.line)]
    sample = _first_table(below)
    if not sample:
        raise ReportError(
            f"There are no rows of numbers under line {header.line}, {quoted(one_line(' | '.join(header.cells)))}. "
            "The data must be a table: delimited text, a workbook or Parquet."
            if header
            else "The file has no data."
        )
    width = len(header.cells) if header else Counter(len(row.cells) for row in sample).most_common(1)[0][0]
    if width > MOST_COLUMNS:
        raise ReportError(f"The table has more than the limit of {MOST_COLUMNS:,} columns.")
    columns = list(zip_longest(*(row.cells for row in sample), [""] * width, fillvalue=""))[:width]
    present = [[cell for cell in column if not is_missing(cell) and cell not in options.missing] for column in columns]
    numeric = {at for at, cells in enumerate(present) if cells and 2 * sum(map(is_value, cells)) >= len(cells)}
    marks = decimal_marks(cell for at in numeric for cell in present[at])
    results = {*options.missing, *(cell for at in numeric for cell in present[at])}
    # A first row of words such as ND is data, not units. Those words recur below, or are known.
    above = list(takewhile(lambda row: not _has_results(row, numeric, results), below))
    units = _units_row(above, header, numeric) if header else None
    names = header_names(header.cells) if header else [""] * width
    positions = [at for at in range(width) if names[at] or any(columns[at])]
    unit_names = header_names(units.cells) + [""] * width if units else [""] * width
    # Loggers put further rows of words, such as Avg, under the units.
    body = (row for row in below if not _is_decoration(row) and not (units and row in above))
    return Layout(
        header,
        units,
        next(body, sample[0]).line,
        width,
        positions,
        distinct(
            [_with_unit(names[at] or f"column{number}", unit_names[at]) for number, at in enumerate(positions, 1)]
        ),
        numeric,
        {at for at in numeric if all(map(is_plain, present[at]))},
        options.decimal or (marks.pop() if len(marks) == 1 else None),
        aligned,
        all(row.is_comment for row in sample),
    )


def distinct(headers: list[str]) -> list[str]:
    """Columns that share a name get their number before it, so that the config can pick one."""
    uses = Counter(headers)
    return [f"column{number}: {name}" if uses[name] > 1 else name for number, name in enumerate(headers, 1)]


def _has_results(row: Row, numeric: set[int], results: set[str]) -> bool:
    cells = [cell for at, cell in enumerate(row.cells) if at in numeric and cell and cell not in DASHES]
    if row.values or row.is_comment:
        return bool(row.values)
    return bool(cells) and all(cell in results or is_missing(cell) or _NO_RESULT.fullmatch(cell) for cell in cells)


def _is_decoration(row: Row) -> bool:
    is_remark = row.is_comment and not row.values and not row.cells[0][1:].strip()[:1].isdigit()
    return is_remark or bool(re.fullmatch(r"[-=_:+|]{4,}|[-–—]+", "".join(row.cells)))


def _first_table(rows: list[Row]) -> list[Row]:
    """The rows with values, up to the words that follow a gap."""
    table: list[Row] = []
    for row in rows:
        if row.values:
            table.append(row)
        elif table and row.line > table[-1].line + 1 and not row.is_comment and any(map(is_word, row.cells)):
            break
    uncommented = [row for row in table if not row.is_comment]
    return uncommented if 2 * len(uncommented) >= len(table) else table


def _units_row(above: list[Row], header: Row, numeric: set[int]) -> Row | None:
    for row in above:
        cells = header_names(row.cells)
        bracketed = all(_BRACKETED.fullmatch(cell) for cell in cells if cell)
        if _is_decoration(row) and not (
            row.is_comment and (bracketed or (header.is_comment and row.filled == header.filled))
        ):
            continue
        over_numbers = [cell for at, cell in enumerate(cells) if at in numeric and cell and cell not in DASHES]
        is_note = row.filled == 1 and (len("".join(cells)) > 12 or " " in "".join(cells)) and not bracketed
        if over_numbers and all(map(is_word, over_numbers)) and cells != header_names(header.cells) and not is_note:
            return row
        if not row.is_comment:
            break
    return None


def _with_unit(name: str, unit: str) -> str:
    if bracketed := _BRACKETED.fullmatch(unit):
        unit = (bracketed[1] or bracketed[2] or "").strip()
    return f"{name} ({unit})" if unit and unit not in DASHES and not name.endswith((f"({unit})", f"[{unit}]")) else name


def _guess_header(rows: list[Row], holds: Holds) -> tuple[Row | None, int]:
    """The nearest full line above the largest block of numbers, and the line where those start."""
    runs: list[list[Row]] = [[]]
    for row in rows:
        if row.values and not row.is_comment:
            runs[-1].append(row)
        elif not row.is_comment and any(map(is_word, row.cells)):
            runs.append([])
    run = max(runs, key=lambda run: sum(row.values for row in run))
    if not run:
        return (rows[0], 0) if rows else (None, 0)
    filled = Counter(row.filled for row in run).most_common(1)[0][0]
    worded = Counter(sum(map(is_word, row.cells)) for row in run).most_common(1)[0][0]
    if holds([f"column{number}" for number in range(1, len(run[0].cells) + filled)]):
        # The config numbers its columns, so a full row with a typo is data, and gets its error.
        first = next(row for row in run if row.filled >= filled or not any(map(is_word, row.cells)))
    else:
        first = next(row for row in run if sum(map(is_word, row.cells)) <= worded)
    above = [row for row in rows if row.line < first.line]

    def spans(row: Row) -> bool:
        has_merged_cells = row.line == first.line - 1 and len(row.cells) >= filled
        return row.filled >= max(0 if has_merged_cells else filled - 1, min(filled, 2))

    full = [row for row in above if spans(row) and sum(map(is_word, row.cells)) > worded]
    if not full:
        return None, min(row.line for row in [*above, first] if row is first or row.values >= first.values)
    *earlier, nearest = full
    if earlier and earlier[-1].line == nearest.line - 1 and not earlier[-1].values:
        cells = header_names(nearest.cells)
        same_shape = earlier[-1].filled >= nearest.filled and not (earlier[-1].is_comment and not nearest.is_comment)
        if same_shape and all(_BRACKETED.fullmatch(cell) or (len(cell) <= 7 and " " not in cell) for cell in cells):
            has_brackets = any(map(_BRACKETED.fullmatch, cells))
            if has_brackets or not (nearest.is_comment or any(cell[-1:] in (".", ":") for cell in earlier[-1].cells)):
                return earlier[-1], first.line
    return nearest, first.line
