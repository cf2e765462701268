"""One thing that a file says of each well: a grid, or a column of a list of wells."""

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from ....errors import Fault
from ....text import one_line, quoted
from ...plate import Position, position_of, well_name
from ..layout.profile import Row

_WELL = re.compile(r"(?i)wells?(?:[ _.]?(?:position|pos|id|name|location|address))?|position")
_ROW, _COLUMN = re.compile(r"(?i)(?:well[ _.]?)?row"), re.compile(r"(?i)(?:well[ _.]?)?col(?:umn)?")


class WellCell(NamedTuple):
    text: str
    line: int
    at: int  # its place on the line, from 0


class Layer(Struct, kw_only=True, eq=False):
    name: str
    line: int  # of its column numbers, or its header
    span: range  # the lines that are its own, title and all
    cells: dict[Position, WellCell]
    faults: list[Fault] = []  # they matter only if it is used
    is_grid: bool = True
    is_sure: bool = False  # it is unlikely to be an ordinary table that happens to look like a grid
    file: str = ""
    sheet: str = ""
    decimal: str | None = None  # the mark that its file shows
    usual_decimal: str = "."
    delimiter: str | None = None
    encoding: str | None = None
    merged: dict[Position, str] = {}  # what the sheet's merged cells show in wells that are themselves empty
    hidden: set[Position] = set()

    @property
    def shape(self) -> tuple[int, int]:
        return len({row for row, _ in self.cells}), len({column for _, column in self.cells})

    @property
    def extent(self) -> str:
        return f"{len(self.cells):,} wells, {well_name(min(self.cells))} to {well_name(max(self.cells))}"

    @property
    def where(self) -> str:
        return f"{self.file}{self.sheet and f', sheet {self.sheet}'}, line {self.line}"


def listed_in(rows: list[Row]) -> list[Layer]:
    """A layer for each other column of the first such table."""
    filled = [row for row in rows if row.filled and not row.is_comment]
    for at, header in enumerate(filled):
        for keys in _key_columns(header):

            def well(row: Row, keys: tuple[int, ...] = keys) -> str:
                return "".join(map(row.cell, keys))

            if any(position_of(well(row)) for row in filled[at + 1 : at + 3]):
                return _layers(header, filled[at + 1 :], keys, well)
    return []


def _key_columns(header: Row) -> list[tuple[int, ...]]:
    wells, rows, columns = (
        [at for at, cell in enumerate(header.cells) if name.fullmatch(cell)] for name in (_WELL, _ROW, _COLUMN)
    )
    # Where there are both, Well is the position and Well ID what it holds.
    return [*((at,) for at in sorted(wells, key=lambda at: len(header.cells[at]))), *zip(rows, columns)]


def _layers(header: Row, body: list[Row], keys: tuple[int, ...], well: Callable[[Row], str]) -> list[Layer]:
    wells: dict[Position, Row] = {}
    faults, last = [], header.line
    for at, row in enumerate(body):
        position = position_of(well(row))
        if (
            not position
            and wells
            and row.line > last + 1
            and not any(position_of(well(each)) for each in body[at:][:2])
        ):
            break  # a footer
        last = row.line
        if not position:
            faults.append(Fault(f"{quoted(well(row))} is not a well, such as A1 or A01.", line=row.line))
        elif position in wells:
            message = f"Well {well_name(position)} is named twice: here, and on line {wells[position].line}. Keep one."
            faults.append(Fault(message, line=row.line))
        elif any(row.cells[len(header.cells) :]):
            faults.append(Fault(f"This line has more cells than the header on line {header.line}.", line=row.line))
        else:
            wells[position] = row
    return [
        Layer(
            name=one_line(name),
            line=header.line,
            span=range(header.line, last + 1),
            cells={position: WellCell(row.cell(at), row.line, at) for position, row in wells.items()},
            faults=list(faults),
            is_grid=False,
        )
        for at, name in enumerate(header.cells)
        if name and at not in keys and name.casefold() not in ("well", "row", "column")
    ]
