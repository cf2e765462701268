"""The extent, merged cells, hidden rows and unsaved formulas of ods sheets, which store a run of equal ones once."""

import io
import re
from functools import cached_property
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from .metadata import Extent, SheetMetadata, check_extents

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_SIGNS = (rb"-spanned=", rb":visibility=", rb""":formula=(?![^>]*value-type)(?:"[^"]*"|'[^']*')[^>]*(?:/>|></)""")


class Ods:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive

    def check_size(self) -> None:
        tables = self.archive.read("content.xml").split(b"</table:table>")
        check_extents([_extent(_filled_part(table)) for table in tables])

    def marks(self, position: int) -> SheetMetadata:
        return self._marks[position] if self._marks else SheetMetadata()

    def hidden_columns(self, position: int) -> list[range]:
        return self.marks(position).hidden_columns

    @cached_property
    def _marks(self) -> list[SheetMetadata]:
        """Only a file that shows signs of marks is parsed."""
        markup = self.archive.read("content.xml")
        if not any(re.search(sign, markup) for sign in _SIGNS):
            return []
        sheets, marks, start, left = [], SheetMetadata(), 0, 0
        for _, element in iterparse(io.BytesIO(markup)):
            if element.tag == _TABLE + "table-row":
                rows = range(start, start := start + _count(element, "rows-repeated"))
                _mark(marks, element, rows)
                element.clear()
            elif element.tag == _TABLE + "table-column":
                columns = range(left, left := left + _count(element, "columns-repeated"))
                if element.get(_TABLE + "visibility", "visible") != "visible":
                    marks.hidden_columns.append(columns)
            elif element.tag == _TABLE + "table":
                sheets.append(marks)
                marks, start, left = SheetMetadata(), 0, 0
        return sheets


def _mark(marks: SheetMetadata, row: Element, rows: range) -> None:
    if row.get(_TABLE + "visibility", "visible") != "visible":
        marks.hidden.append(rows)
    column = 0
    for cell in row:
        height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
        if height * width > 1:
            marks.merged.append((rows[0], column, rows[0] + height - 1, column + width - 1))
        if cell.get(_TABLE + "formula") and not cell.get(_VALUE_TYPE) and not len(cell):
            marks.unsaved.add((rows[0], column))
        column += _count(cell, "columns-repeated")


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _filled_part(markup: bytes) -> bytes:
    return markup[: markup.find(b">", markup.rfind(b"office:value-type"))] if b"office:value-type" in markup else b""


def _extent(table: bytes) -> Extent:
    """Of a sheet with long runs. Any other is bounded by the size of its markup."""

    def count(markup: bytes, element: bytes, repeated: bytes) -> int:
        repeats = re.findall(rb'number-%b-repeated="(\d{1,12})"' % repeated, markup)
        return markup.count(b"<table:table-" + element) + sum(map(int, repeats)) - len(repeats)

    if not re.search(rb'-repeated="\d{3}', table.partition(b"<table:table-row")[2]):
        return 0, 0
    columns = max(count(_filled_part(row), b"cell", b"columns") for row in table.split(b"<table:table-row")[1:])
    return count(table, b"row", b"rows"), columns
