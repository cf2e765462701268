"""A list of wells: a table with a Well column, or with Row and Column."""

import re
from collections.abc import Callable

from ....errors import Fault
from ....text import one_line, quoted
from ...plate.wells import Position, position_of, well_name
from ..layout.profile import Row
from .layer import Layer, WellCell

_WELL = re.compile(r"(?i)wells?(?:[ _.]?(?:position|pos|id|name|location|address))?|position")
_ROW, _COLUMN = re.compile(r"(?i)(?:well[ _.]?)?row"), re.compile(r"(?i)(?:well[ _.]?)?col(?:umn)?")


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
