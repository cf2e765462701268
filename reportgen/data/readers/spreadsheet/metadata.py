"""What the formats share: a sheet's marks beside its values, and the limit on its extent."""

from collections.abc import Collection
from dataclasses import dataclass, field
from math import prod
from string import ascii_uppercase

from ....errors import ReportError

CellRange = tuple[int, int, int, int]
Extent = tuple[int, int]  # rows and columns, from A1 to the last filled ones
MAX_CELLS = 30_000_000


@dataclass
class SheetMetadata:
    """Rows and columns count from 0."""

    hidden: list[range] = field(default_factory=list)
    unsaved: set[tuple[int, int]] = field(default_factory=set)
    merged: list[CellRange] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)


def check_extents(extents: Collection[Extent], limit: int = MAX_CELLS) -> None:
    """Calamine holds the whole rectangle around a sheet's filled cells, however empty."""
    if sum(map(prod, extents)) > limit:
        rows, columns = max(extents, key=prod)
        raise ReportError(
            f"A sheet reaches to cell {_letters(columns)}{rows}, which takes the workbook past the limit of "
            f"{limit:,} cells. Delete the stray cells, or save the sheet as CSV."
        )


def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + ascii_uppercase[(column - 1) % 26] if column else ""
