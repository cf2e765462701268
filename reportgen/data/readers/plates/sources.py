"""The layers of a text file, a workbook or a data frame."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from ....config.schema import DataKeys
from ....errors import Fault, ReportError
from ....text import one_line
from ...plate import LETTERS, well_name
from ...table import DataTable
from ..delimited import DELIMITERS, DelimitedFile
from ..layout.profile import Row
from ..splitting import SPACES
from ..values.cells import decimal_marks
from .grids import grids_in
from .layer import Layer, listed_in

if TYPE_CHECKING:
    from ..spreadsheet import Worksheet

# A file that shows no grid this early is not searched further, so that ordinary ones pay almost nothing.
BYTES_SEARCHED, LINES_SEARCHED, CELLS_SEARCHED = 2**16, 500, 100
MAX_LINES, MAX_CELLS = 20_000, 1_000_000
_FIRST_COLUMNS = re.compile(rb'1(?:[.,]0+)?"?[\t;,| ]+"?0?2(?:[.,]0+)?"?[\s;,|]')
_ROW_OR_LAST_COLUMNS = re.compile(rb'[\n\t;,| "][Aa]a?"?[\t;,| ]|11"?[\t;,|]"?12')
_LETTERS = {"Aa", *LETTERS, *map(str.lower, LETTERS)}


def layers_of_text(name: str, file: DelimitedFile, is_plate: bool) -> list[Layer]:
    """`is_plate` is known if there is a layout. Each delimiter is tried, since a preamble can outweigh the grids."""
    opening = file.content[:BYTES_SEARCHED]
    if not (is_plate or b"<>" in opening or (_FIRST_COLUMNS.search(opening) and _ROW_OR_LAST_COLUMNS.search(opening))):
        return []
    others = [each for each in DELIMITERS if (b" " if each in SPACES else each.encode()) in opening]
    delimiters = [file.delimiter] if file.options.delimiter else list(dict.fromkeys([*others, file.delimiter]))
    lines = None if is_plate else min(LINES_SEARCHED, opening.count(b"\n") + 1)
    for each in delimiters:
        if _layers(_bounded(islice(file.rows(each), lines), file.options), is_plate, each in SPACES):
            layers = _layers(_bounded(file.rows(each), file.options), is_plate, each in SPACES)
            for layer in layers:
                layer.usual_decimal, layer.delimiter = "," if each == ";" else ".", each
                layer.file, layer.encoding = name, file.encoding
            return layers
    return []


def layers_of_sheets(name: str, sheets: "list[Worksheet]", options: DataKeys, is_plate: bool) -> list[Layer]:
    found = []
    for sheet in sheets:
        if is_plate or any(map(_is_sign_of_a_grid, sheet.rows[:LINES_SEARCHED])):
            rows = _sheet_rows(sheet, options)
            if is_plate or grids_in(_bounded(islice(rows, LINES_SEARCHED), options)):
                layers = _layers(_bounded(_sheet_rows(sheet, options), options), is_plate)
                found += [_in_sheet(layer, name, sheet, options, len(sheets) > 1) for layer in layers]
    return found


def layers_of_table(name: str, table: DataTable) -> list[Layer]:
    """Of a data frame, or a file that is as good as one."""
    columns = table.columns.values()
    rows = (Row(int(line), [each.cell(at) for each in columns]) for at, line in enumerate(table.lines[:MAX_LINES]))
    layers = listed_in([Row(0, list(table.columns)), *rows])
    for layer in layers:
        layer.file, layer.decimal = name, "."
    return layers


def _is_sign_of_a_grid(cells: list[object]) -> bool:
    head = cells[:CELLS_SEARCHED]
    return not _LETTERS.isdisjoint(head) or (1 in head and head[head.index(1) :][:3] == [1, 2, 3])


def _sheet_rows(sheet: "Worksheet", options: DataKeys) -> Iterator[Row]:
    from ..spreadsheet import cell_text

    return (Row(line, [cell_text(cell, options.decimal) for cell in row]) for line, row in enumerate(sheet.rows, 1))


def _bounded(rows: Iterable[Row], options: DataKeys) -> list[Row]:
    """Up to `last_line`. A plate's file is small, so what is past these limits is something else."""
    found, cells = [], 0
    try:
        for row in rows:
            if row.line > (options.last_line or MAX_LINES) or cells > MAX_CELLS:
                break
            found.append(row)
            cells += len(row.cells)
    except ReportError:  # if the file is read as a table, that says what is wrong with it
        return []
    return found


def _layers(rows: list[Row], may_be_listed: bool, aligned: bool = False) -> list[Layer]:
    layers = grids_in(rows, aligned)
    if may_be_listed and not any(layer.is_sure for layer in layers):
        layers = listed_in(rows) or layers
    marks = decimal_marks(cell.text for layer in layers for cell in layer.cells.values())
    for layer in layers:
        layer.decimal = next(iter(marks)) if len(marks) == 1 else None
    return layers


def _in_sheet(layer: Layer, file: str, sheet: "Worksheet", options: DataKeys, has_others: bool) -> Layer:
    from ..spreadsheet import cell_text
    from ..workbook import UNSAVED

    layer.file, layer.sheet = file, one_line(sheet.name)
    layer.name = layer.name or (layer.sheet if has_others else "")
    layer.hidden = {
        position
        for position, cell in layer.cells.items()
        if cell.line in sheet.hidden_rows or (layer.is_grid and cell.at + 1 in sheet.hidden_columns)
    }
    ranges = [each for each in sheet.merged if each[0] + 1 in layer.span]
    for position, (text, line, at) in layer.cells.items():
        if (line - 1, at) in sheet.unsaved:
            layer.faults.append(Fault(f"The formula has {UNSAVED}", line=line, well=well_name(position)))
        for top, left, bottom, right in () if text else ranges:
            if top < line <= bottom + 1 and left <= at <= right:
                layer.merged[position] = cell_text(sheet.rows[top][left], options.decimal)
    return layer
