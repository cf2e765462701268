"""Bytes of any supported kind to a Table."""

import hashlib
import threading
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from ..arrays import to_arrow
from ..config.schema import Config, Data
from ..errors import ReportError, amending, in_file
from ..job import Input
from .column import SECONDS_A_DAY
from .delimited import DelimitedFile
from .frames import Wanted, read_frame, read_parquet
from .layout import Holds
from .sift import Sieve, label_positions, spill_position
from .stack import stacked
from .table import MOST_LINES_LISTED, Reading, Table
from .usage import columns_used, holds, used_together
from .values import interpret

if TYPE_CHECKING:
    from .workbook import Sheet


def table_of(data: Input, config: Config) -> Table:
    """The columns that the config uses, stacked if it says so."""
    if isinstance(data.content, Table):
        return data.content
    wanted = partial(columns_used, config)
    if isinstance(data.content, bytes):
        table = read_table(data.name, data.content, config.data, partial(holds, config), wanted)
    else:
        with in_file(data.name):
            table = read_frame(data.content, config.data, wanted)
    _align_dates(table, config)
    return stacked(table, config)


def _align_dates(table: Table, config: Config) -> None:
    """Dates that meet in one expression count from one day, so that end - start is the time between them."""
    dates = {name for name, column in table.columns.items() if column.kind == "date"}
    if len(dates) > 1:
        meeting = {name for names in used_together(config, table.headers) if len(names & dates) > 1 for name in names}
        columns = [table.columns[name] for name in meeting & dates]
        origin = min((column.origin for column in columns), default=0.0)
        for column in columns:
            column.values, column.origin = column.values + (column.origin - origin) / SECONDS_A_DAY, origin


def every_column(data: Input, config: Config) -> Table:
    """The whole table as the config would find it, to show to the user."""
    return read_table(
        data.name, data.content, config.data, partial(holds, config), lambda headers: dict.fromkeys(headers, False)
    )


def read_table(name: str, content: bytes, options: Data, holds: Holds, wanted: Wanted) -> Table:
    digest = hashlib.sha256()
    hashing = threading.Thread(target=digest.update, args=[content])
    hashing.start()
    try:
        with in_file(name):
            if content.startswith(b"PAR1"):
                table = read_parquet(content, options, wanted)
            elif content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
                table = _read_sheet(content, options, holds, wanted)
            else:
                table = _read_text(content, options, holds, wanted)
    finally:
        hashing.join()
    pa.default_memory_pool().release_unused()
    table.file, table.sha256 = name, digest.hexdigest()
    return table


def _read_sheet(content: bytes, options: Data, holds: Holds, wanted: Wanted) -> Table:
    from .workbook import Sheet

    sheet = Sheet(content, options, holds)
    with amending(lambda fault: fault._replace(message=fault.message + sheet.hint)):
        table = _read_grid(sheet, options, wanted, ".")
    table.reading.sheet, table.reading.decimal = sheet.name, None
    return table


def _read_text(content: bytes, options: Data, holds: Holds, wanted: Wanted) -> Table:
    if options.sheet:
        raise ReportError("This file is text, and has no sheets. Remove this key.", ("data", "sheet"))
    file = DelimitedFile(content, options, holds)
    table = _read_grid(file, options, wanted, file.usual_decimal)
    table.reading.delimiter, table.reading.encoding = file.delimiter, file.encoding
    return table


def _read_grid(grid: "DelimitedFile | Sheet", options: Data, wanted: Wanted, usual_decimal: str) -> Table:
    layout = grid.layout
    used = wanted(layout.headers)
    positions = {header: at for header, at in zip(layout.headers, layout.positions) if header in used}
    spill = spill_position(layout)
    needed = sorted({*positions.values(), *label_positions(layout), *([] if spill is None else [spill])})
    for skim_tail in (True, False):
        body = grid.body(needed, {at for header, at in positions.items() if used[header]}, skim_tail)
        sieve = Sieve(body, layout, options.totals == "leave-out")
        kept = sieve.kept
        if (len(body.lines) if kept is None else kept.max(initial=-1) + 1) <= len(body.lines) - body.skimmed:
            break
    lines = body.lines if kept is None else body.lines[kept]
    if not len(lines):
        raise ReportError("There are no rows of data under the header.")
    columns = {}
    for header, at in positions.items():
        cells = body.cells.pop(at)
        if kept is not None:
            cells = cells[: len(kept)] if kept[-1] == len(kept) - 1 else cells.take(to_arrow(kept))
        columns[header] = interpret(header, cells, lines, options, layout.decimal, usual_decimal)
    sieve.doubt_last_row([column.values for column in columns.values() if column.kind == "number"])
    marks = sorted({column.decimal for column in columns.values() if column.kind == "number"} - {""})
    reading = Reading(
        layout.header and layout.header.line,
        decimal=" and ".join(marks) or layout.decimal or usual_decimal,
        units_line=layout.units and layout.units.line,
        first_line=int(lines[0]),
        last_line=int(lines[-1]),
    )
    listed, counts = sieve.left_out[:MOST_LINES_LISTED], Counter(row.reason for row in sieve.left_out)
    return Table("", "", reading, layout.headers, columns, lines, listed, counts, sieve.suspects)
