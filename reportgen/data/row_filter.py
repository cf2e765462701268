"""Which rows are fitted, and the reason for each that is not."""

from collections import Counter
from typing import Any

import numpy as np
from msgspec import Struct

from ..arrays import Ints, Mask
from .levels import Variants
from .table import MAX_LINES_LISTED, DataTable, LayoutFile, LeftOut, Reading, Reason


class RowAudit(Struct, omit_defaults=True):
    file: str
    sha256: str
    reading: Reading
    rows_read: int
    rows_used: int
    left_out: list[LeftOut]
    left_out_counts: dict[Reason, int]
    rows_left_out: int  # those lost or excluded; not those outside `where` or put to another use
    merged_levels: dict[str, Variants] = {}  # by column
    layout: LayoutFile | None = None

    @property
    def noun(self) -> str:
        return "well" if self.reading.is_plate else "row"

    def listed_for(self, reason: str) -> list[LeftOut]:
        """They may be fewer than are counted."""
        return [row for row in self.left_out if row.reason == reason]

    def lines_for(self, reason: str) -> list[int]:
        return [row.line for row in self.listed_for(reason)]


class RowFilter:
    """The rows still in play. Nothing leaves without a reason."""

    def __init__(self, table: DataTable) -> None:
        self.table = table
        self.active: Mask = np.ones(len(table.lines), bool)
        self.listed = list(table.left_out)
        self.counts = Counter(table.left_out_counts)
        self._most_listed = len(table.lines) if table.plate else MAX_LINES_LISTED

    def copy(self) -> "RowFilter":
        other = RowFilter(self.table)
        other.active, other.listed, other.counts = self.active.copy(), list(self.listed), self.counts.copy()
        return other

    def remove(self, rows: Mask | Ints, reason: Reason) -> Ints:
        leaving: Any = np.flatnonzero(rows & self.active) if rows.dtype == bool else rows[self.active[rows]]
        if len(leaving):
            self.active[leaving] = False
            self.counts[reason] += len(leaving)
            if not reason.is_counted_only:
                self.listed += self.table.left_out_at(leaving[: self._most_listed], reason)
        return leaving

    def audit(self, merged_levels: dict[str, Variants]) -> RowAudit:
        table, used = self.table, int(np.count_nonzero(self.active))
        listed = sorted(self.listed, key=lambda row: row.line)[: self._most_listed]
        return RowAudit(
            file=table.file,
            sha256=table.sha256,
            reading=table.reading,
            rows_read=used + self.counts.total(),
            rows_used=used,
            left_out=listed,
            left_out_counts=dict(self.counts),
            rows_left_out=sum(count for reason, count in self.counts.items() if reason.is_loss),
            merged_levels=merged_levels,
            layout=table.layout,
        )
