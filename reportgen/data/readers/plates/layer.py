"""One thing that a file says of each well: a grid, or a column of a list of wells."""

from typing import NamedTuple

from msgspec import Struct

from ....errors import Fault
from ...plate.wells import Position, well_name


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
