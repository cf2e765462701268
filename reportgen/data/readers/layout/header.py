"""Which line holds the column names."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice, pairwise

from ...names.slash import is_unit_like
from ...usage import Request
from ..values.cells import is_plain, is_value, is_word
from .naming import BRACKETED, all_spellings, header_names
from .profile import Row, TableProfile

ROWS_SAMPLED = 100
ROWS_GUESSED_FROM = 1000
_AGGREGATES = {"Avg", "Smp", "Tot", "Min", "Max", "Std"}  # how a logger reduced each column


def named_header(rows: Callable[[], Iterable[Row]], request: Request) -> Row | None:
    """The line that holds the config's columns, or the first of two that hold them together."""
    if not request.config.y:
        return None
    return find_header(rows(), request) or next(
        (
            upper
            for upper, lower in pairwise(islice(rows(), ROWS_GUESSED_FROM))
            if upper.filled and _is_worded(lower) and request.holds(all_spellings(upper, lower))
        ),
        None,
    )


def find_header(rows: Iterable[Row], request: Request) -> Row | None:
    """Of the lines that hold the config's columns, the nearest above the first numbers: a title may name them too."""
    found = None
    for row in rows:
        if not all(map(is_plain, filter(None, row.cells))) and request.holds(header_names(row.cells)):
            if found and ((row.is_comment and not found.is_comment) or _are_units(row, found)):
                continue
            found = row
        elif found and ((row.values and not row.is_comment) or row.line > found.line + ROWS_SAMPLED):
            break
    return found


def _are_units(row: Row, upper: Row) -> bool:
    """As kg, m, s are under m, s, t."""
    if row.line != upper.line + 1 or row.filled > upper.filled or upper.values or upper.is_comment != row.is_comment:
        return False
    names, cells = header_names(upper.cells), header_names(row.cells)
    return names != cells and 2 * sum(map(is_unit_like, cells)) > row.filled


def _is_worded(row: Row) -> bool:
    return row.filled > 1 and not any(map(is_value, row.cells))


class HeaderSniffer:
    """Where the config names no header: the nearest full line of names above the largest block of numbers."""

    def __init__(self, rows: list[Row], request: Request) -> None:
        runs: list[list[Row]] = [[]]
        for row in rows:
            if row.values and not row.is_comment:
                runs[-1].append(row)
            elif not row.is_comment and row.words:
                runs.append([])
        run = max(runs, key=lambda run: sum(row.values for row in run))
        self.header, self.start = next(iter(rows), None), 0
        if not run:
            return
        self.width = _mode(len(row.cells) for row in run)
        self.shape = TableProfile(run[:ROWS_SAMPLED], self.width, request.config.data.missing)
        self.filled = _mode(sum(bool(row.cell(at)) for at in self.shape.block) for row in run)
        self.words = _mode(row.words for row in run)
        self.by_number = request.holds([f"column{number}" for number in range(1, self.width + self.filled)])
        self.first = next(filter(self._starts_data, run), run[0])
        self.above = [row for row in rows if row.line < self.first.line]
        self.header = self._header()
        self.start = self.first.line if self.header else next(filter(self._is_data, self.above), self.first).line

    def _starts_data(self, row: Row) -> bool:
        if self.by_number and row.filled >= self.filled and not self.shape.has_only_settings(row):
            return True  # the config numbers its columns, so a full row with a typo is data, and gets its error
        if row.words > self.words:
            return self.shape.is_complete(row) and not self._is_numbered(row)
        return self.shape.fits(row)

    def _is_numbered(self, row: Row) -> bool:
        return row.is_numbered and all(map(self._has_decimals, self.shape.core))

    def _is_mostly_names(self, row: Row) -> bool:
        return len({row.cell(at) for at in self.shape.core if is_word(row.cell(at))}) > 1

    def _has_decimals(self, at: int) -> bool:
        return 2 * sum(map(str.isdecimal, self.shape.present[at])) <= len(self.shape.present[at])

    def _is_data(self, row: Row) -> bool:
        if row.is_comment:
            return row.values >= self.first.values
        is_full = all(map(row.cell, self.shape.core))
        if (is_full and row.values >= len(self.shape.core)) or (self.shape.fits(row) and is_value(row.cells[0])):
            return True
        return row.filled > 1 and self.shape.lacks_results(row)

    def _header(self) -> Row | None:
        names = [at for at in range(len(self.above)) if self._could_be_names(at)]
        while len(names) > 1 and self._interrupts(names[-1], names[-2]):
            names.pop()
        if not names:
            return None
        header = self.above[names[-1]]
        if names_over := self._names_over_aggregates(names[-1]):
            header = names_over
        elif (upper := self._row_over(names[-1])) and self._continues(upper, header):
            header = upper
        # Loggers repeat their header, and the longest block need not be the first.
        return next(row for row in self.above if row.cells == header.cells)

    def _names_over_aggregates(self, at: int) -> Row | None:
        """The first of a logger's three rows: names, units, and words such as Avg."""
        row, units = self.above[at], self._row_over(at)
        names = self._row_over(at - 1) if units else None
        if not (names and units) or 2 * sum(cell in _AGGREGATES for cell in row.cells) <= row.filled:
            return None
        return names if names.words == len(names.cells) == len(units.cells) == len(row.cells) else None

    def _row_over(self, at: int) -> Row | None:
        return self.above[at - 1] if at and self.above[at - 1].line == self.above[at].line - 1 else None

    def _could_be_names(self, at: int) -> bool:
        row, over = self.above[at], self._row_over(at)
        has_merged_cells = row.line == self.first.line - 1 and len(row.cells) >= self.filled
        if row.filled < max(0 if has_merged_cells else self.filled - 1, min(self.filled, 2)):
            return False
        if self.shape.lacks_results(row):
            return False
        if row.values and not row.is_comment and not self._is_mostly_names(row):
            reaches_last_column = any(row.cells[max(self.shape.core, default=0) :])
            return reaches_last_column and (not self.shape.fits(row) or self._is_numbered(row))
        is_message = over and self.shape.is_complete(over) and len(set(row.cells) - {""}) == 1
        return (row.words > self.words or self._is_mostly_names(row)) and not is_message

    def _interrupts(self, at: int, earlier: int) -> bool:
        """Whether this row belongs to the table whose names are in the earlier one."""
        row, between = self.above[at], self.above[earlier + 1 : at]
        if row.line - self.above[earlier].line != at - earlier or len(self.above[earlier].cells) < self.width:
            return False
        if row.values and not (row.is_comment or self._is_mostly_names(row)):
            is_full = self.above[earlier].words >= self.filled
            return is_full and not (row.is_numbered and row.values > 1)
        return len(between) > 1 and all(map(self.shape.is_complete, between[-2:]))

    def _continues(self, upper: Row, row: Row) -> bool:
        """Whether the row is the units, or the second row, of a header that starts in the one over it."""
        is_fuller = len(upper.cells) == len(row.cells) and upper.filled > row.filled
        is_remark = upper.is_comment and not row.is_comment and not is_fuller
        if upper.values or upper.filled < min(self.filled, 2) or is_remark:
            return False
        gaps = [at for at in self.shape.core if upper.cell(at) and not row.cell(at)]
        if len(upper.cells) >= len(row.cells) and any(upper.cell(at + 1) or not row.cell(at + 1) for at in gaps):
            return True
        cells = [cell for cell in header_names(row.cells) if is_word(cell)]
        are_short = all(BRACKETED.fullmatch(cell) or (len(cell) <= 7 and " " not in cell) for cell in cells)
        is_prose = row.is_comment or any(cell.endswith((".", ":")) for cell in upper.cells)
        is_units = self.shape.has_only_settings(row) if row.values else are_short
        return upper.filled >= row.filled and is_units and (any(map(BRACKETED.fullmatch, cells)) or not is_prose)


def _mode(counts: Iterable[int]) -> int:
    return Counter(counts).most_common(1)[0][0]
