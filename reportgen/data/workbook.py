"""A sheet of an xlsx, xls or ods workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from datetime import timedelta
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from ..arrays import to_arrow
from ..config.schema import Data
from ..errors import ReportError, amending, suggestion
from ..text import listing, one_line, quoted
from .layout import HEAD_ROWS, Body, Holds, Row, find_header, find_layout

MOST_UNPACKED_BYTES = 512 * 2**20
MOST_CELLS = 30_000_000


class Sheet:
    def __init__(self, content: bytes, options: Data, holds: Holds) -> None:
        self.options = options
        try:
            _check_size(content)
            self.name, self.rows, others = self._choose(CalamineWorkbook.from_filelike(io.BytesIO(content)), holds)
        except (CalamineError, zipfile.BadZipFile, NotImplementedError, RuntimeError, EOFError, zlib.error) as error:
            raise ReportError(f"This workbook cannot be opened ({error}). Save it again, with no password.") from None
        self.others = others
        with amending(lambda fault: fault._replace(message=f"{fault.message}{self.hint}")):
            self.layout = find_layout(lambda: self._head(self.rows), options, holds)

    @property
    def hint(self) -> str:
        others = listing(map(quoted, self.others), "or")
        return f" This is sheet {quoted(self.name)}; choose {others} with sheet: under data." if others else ""

    def _choose(self, book: CalamineWorkbook, holds: Holds) -> tuple[str, list[list[Any]], list[str]]:
        names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if wanted := self.options.sheet:
            spellings = {str(at): name for at, name in enumerate(names, 1)}
            spellings |= {one_line(name).casefold(): name for name in names}
            if wanted.casefold() not in spellings:
                hint = suggestion(wanted, names, "sheets")
                raise ReportError(f"There is no sheet {quoted(wanted)}.{hint}", ("data", "sheet"))
            names = [spellings[wanted.casefold()]]
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
        filled = [name for name in names if sheets[name]]
        if not filled:
            raise ReportError("The sheet is empty.")
        holding = [
            name
            for name in filled
            if len(filled) > 1 and find_header(islice(self._head(sheets[name]), HEAD_ROWS), holds)
        ]
        if len(holding) > 1:
            raise ReportError(
                f"The sheets {listing(map(quoted, holding))} all hold these columns. Choose one with sheet: under data."
            )
        chosen = holding[0] if holding else max(filled, key=lambda name: len(sheets[name]))
        return one_line(chosen), sheets[chosen], [] if holding else [name for name in filled if name != chosen]

    def _head(self, rows: list[list[Any]]) -> Iterator[Row]:
        return (Row(number, list(map(self._text, row))) for number, row in enumerate(rows, 1))

    def _text(self, value: Any) -> str:
        if isinstance(value, float):
            # A fourth decimal keeps a true number from being read as thousands.
            text = re.sub(r"^-?[1-9]\d{0,2}\.\d{3}(?!\d)", r"\g<0>0", repr(value).removesuffix(".0"))
            return text.replace(".", self.options.decimal or ".")
        if isinstance(value, timedelta):
            minutes, seconds = divmod(value.total_seconds(), 60)
            return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
        return str(value).upper() if isinstance(value, bool) else str(value).strip()

    def body(self, positions: Collection[int], as_text: Collection[int], skim_tail: bool = False) -> Body:
        rows = self.rows[self.layout.start - 1 : self.options.last_line]

        def column(at: int) -> Any:
            cells = [row[at] for row in rows]
            numbers = [np.nan if cell == "" else cell for cell in cells]
            if set(map(type, numbers)) <= {float, int}:
                return to_arrow(np.array(numbers, float))
            return pa.array(list(map(self._text, cells)), pa.string())

        lines = np.arange(len(rows)) + self.layout.start
        cells = {at: column(at) for at in positions}
        return Body(lines, cells, lambda index: list(map(self._text, rows[index])), np.empty(0, int))


def _check_size(content: bytes) -> None:
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise ReportError(
                f"Unpacked, the workbook is past the limit of {MOST_UNPACKED_BYTES >> 20} MB. Save the sheet as CSV."
            )
        for name in archive.namelist():
            if re.search(r"worksheets/[^/]+\.xml$", name):
                with archive.open(name) as member:
                    stated = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
                # The stated corner counts cells that are only formatted, which the library skips.
                if not stated or _cells(stated[1], stated[2]) > MOST_CELLS:
                    _check_filled_area(archive, name)
            elif name == "content.xml":
                for table in archive.read(name).split(b"</table:table>"):
                    _check_repeats(_filled_part(table))


def _filled_part(markup: bytes) -> bytes:
    return markup[: markup.find(b">", markup.rfind(b"office:value-type"))] if b"office:value-type" in markup else b""


def _check_repeats(table: bytes) -> None:
    """An ods file stores a run of equal rows or cells once, so a small one can stand for a huge sheet."""

    def count(markup: bytes, element: bytes, repeated: bytes) -> int:
        repeats = re.findall(rb'number-%b-repeated="(\d{1,12})"' % repeated, markup)
        return markup.count(b"<table:table-" + element) + sum(map(int, repeats)) - len(repeats)

    if re.search(rb'-repeated="\d{3}', table.partition(b"<table:table-row")[2]):
        columns = max(count(_filled_part(row), b"cell", b"columns") for row in table.split(b"<table:table-row")[1:])
        if columns * count(table, b"row", b"rows") > MOST_CELLS:
            raise ReportError(f"A sheet is past the limit of {MOST_CELLS:,} cells. Save the table as CSV.")


def _cells(letters: bytes, row: bytes) -> int:
    return int(row) * sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _check_filled_area(archive: zipfile.ZipFile, name: str) -> None:
    """The library holds the whole rectangle around the filled cells, however empty."""
    letters = b"A"
    with archive.open(name) as member:
        while block := member.read(2**22):
            if cells := re.findall(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>(?!</c>)', block):
                letters = max({letters, *(cell[0] for cell in cells)}, key=lambda each: (len(each), each))
                if _cells(letters, cells[-1][1]) > MOST_CELLS:
                    raise ReportError(
                        f"A sheet reaches to cell {(letters + cells[-1][1]).decode()}, past the limit of "
                        f"{MOST_CELLS:,} cells. Delete the stray cells, or save the sheet as CSV."
                    )
