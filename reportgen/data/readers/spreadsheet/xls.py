"""The extent, hidden rows and unsaved formulas of xls sheets, from one pass over the file's BIFF records."""

import io
import struct
from collections.abc import Iterator

from .metadata import Extent, SheetMetadata, check_extents

MAX_XLS_CELLS = 10_000_000
_EOF, _FILEPASS, _BOUNDSHEET, _BOF, _ROW, _FORMULA, _MULRK = 0x0A, 0x2F, 0x85, 0x809, 0x208, 0x06, 0xBD
_CELLS = frozenset({_FORMULA, _MULRK, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E})
_COLINFO = 0x7D
_ZERO_HEIGHT, _HIDDEN_COLUMN = 0x20, 0x01
_EMPTY_RESULT = b"\x03\0\0\0\0\0\xff\xff"
_PAIR = struct.Struct("<HH")


class Xls:
    def __init__(self, content: bytes) -> None:
        from olefile import OleFileIO

        with OleFileIO(io.BytesIO(content)) as file:
            names = [name for name in ("Workbook", "Book") if file.exists(name)]
            self.stream = file.openstream(names[0]).read() if names else b""
        starts = [int.from_bytes(self.stream[at : at + 4], "little") for at in self._sheet_entries()]
        self.has_results = False
        self.sheets = [self._scan(start) for start in starts]

    def check_size(self) -> None:
        check_extents([extent for extent, _ in self.sheets], MAX_XLS_CELLS)

    def marks(self, position: int) -> SheetMetadata:
        # The format always stores a result, so a program that cannot calculate stores empty text for every formula.
        _, marks = self.sheets[position]
        return SheetMetadata(marks.hidden) if self.has_results else marks

    def hidden_columns(self, position: int) -> list[range]:
        return self.sheets[position][1].hidden_columns

    def _sheet_entries(self) -> Iterator[int]:
        for kind, at, _ in self._records(0):
            if kind == _FILEPASS:  # the rest is encrypted, as calamine will say
                return
            if kind == _BOUNDSHEET:
                yield at

    def _records(self, at: int) -> Iterator[tuple[int, int, int]]:
        """The type, start and end of each record of the sheet that starts here, but for those of its charts."""
        stream, depth = self.stream, 0
        while at + 4 <= len(stream):
            kind, size = _PAIR.unpack_from(stream, at)
            at += 4 + size
            if kind == _BOF:
                depth += 1
            elif kind == _EOF and (depth := depth - 1) <= 0:
                return
            elif depth == 1:
                yield kind, at - size, at

    def _scan(self, start: int) -> tuple[Extent, SheetMetadata]:
        stream, marks = self.stream, SheetMetadata()
        last_row = last_column = -1
        for kind, at, end in self._records(start):
            if kind in _CELLS:
                row, column = _PAIR.unpack_from(stream, at)
                if kind == _MULRK:
                    column = _PAIR.unpack_from(stream, end - 4)[1]
                elif kind == _FORMULA:
                    marks.unsaved.add((row, column))
                    self.has_results |= stream[at + 6 : at + 14] != _EMPTY_RESULT
                last_row = row if row > last_row else last_row
                last_column = column if column > last_column else last_column
            elif kind == _ROW and stream[at + 12] & _ZERO_HEIGHT:
                row = _PAIR.unpack_from(stream, at)[0]
                marks.hidden.append(range(row, row + 1))
            elif kind == _COLINFO and stream[at + 8] & _HIDDEN_COLUMN:
                first, last = _PAIR.unpack_from(stream, at)
                marks.hidden_columns.append(range(first, last + 1))
        return (last_row + 1, last_column + 1), marks
