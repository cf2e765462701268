"""The extent, hidden rows and unsaved formulas of xlsx sheets. Only a sheet that shows signs of them is parsed."""

import re
from collections.abc import Iterator
from itertools import takewhile
from math import prod
from string import digits
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from .metadata import MAX_CELLS, Extent, SheetMetadata, check_extents

_BLOCK_BYTES = 2**22
_TRUE = ("1", "true")
# Each starts with a fixed string, which keeps the search quick. A hidden column is no sign.
_HIDDEN_SIGNS = (rb"""hidden=["'][1t](?![^<]*<(?:/?\w+:|/)?col)""", rb"""ht=["']0["']""")
_FORMULA_ENDS = (rb"f>(?:(?<=</f>)|(?<=:f>))", rb"f (?<=[<:]f )[^>]*/>")


class Xlsx:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive

    def check_size(self) -> None:
        parts = [name for name in self.archive.namelist() if re.search(r"worksheets/[^/]+\.xml$", name)]
        # The stated corner counts cells that are only formatted, which calamine skips.
        stated = {part: extent for part in parts if (extent := self._stated_extent(part))}
        if sum(map(prod, stated.values())) > MAX_CELLS:
            stated = {}
        check_extents([stated.get(part) or self._filled_extent(part) for part in parts])

    def marks(self, position: int) -> SheetMetadata:
        if not (index := self._file("xl/workbook.xml")):  # a binary workbook, xlsb
            return SheetMetadata()
        book = fromstring(self.archive.read(index))
        part = self._part(book.findall("{*}sheets/{*}sheet")[position])
        # A program that cannot calculate saves nothing, or saves 0 for every formula and asks for a calculation.
        is_stale = any(each.get("fullCalcOnLoad") in _TRUE for each in book.iterfind("{*}calcPr"))
        has_placeholders = is_stale and not self._shows(part, _formulas_with(rb"=", rb"(?!0<)[^<]"))
        unsaved_signs = _formulas_with(rb"!", rb"(?!0<)[^<]" if has_placeholders else rb"[^<]")
        if not self._shows(part, [*_HIDDEN_SIGNS, *unsaved_signs]):
            return SheetMetadata()
        marks = SheetMetadata()
        for at, row in self._rows(part):
            if row.get("hidden") in _TRUE or row.get("ht") == "0":
                marks.hidden.append(range(at, at + 1))
            marks.unsaved.update((at, column) for column in _unsaved_columns(row, has_placeholders))
        return marks

    def hidden_columns(self, position: int) -> list[range]:
        if not (index := self._file("xl/workbook.xml")):
            return []
        sheet = fromstring(self.archive.read(index)).findall("{*}sheets/{*}sheet")[position]
        with self.archive.open(self._part(sheet)) as member:
            elements = (element for _, element in iterparse(member, ["start"]))
            return [
                range(int(each.attrib["min"]) - 1, int(each.attrib["max"]))
                for each in takewhile(lambda each: not each.tag.endswith("}sheetData"), elements)
                if each.tag.endswith("}col") and (each.get("hidden") in _TRUE or each.get("width") == "0")
            ]

    def _file(self, path: str) -> str:
        return next((name for name in self.archive.namelist() if name.lower() == path.lower()), "")

    def _part(self, sheet: Element) -> str:
        relations = fromstring(self.archive.read(self._file("xl/_rels/workbook.xml.rels")))
        targets = {each.get("Id"): each.attrib["Target"] for each in relations}
        target = targets[{key.rpartition("}")[2]: value for key, value in sheet.items()}["id"]].lstrip("/")
        return self._file(f"xl/{target}") or self._file(target)

    def _blocks(self, part: str) -> Iterator[bytes]:
        """The markup in pieces that end with a row, where there is one."""
        rest = b""
        with self.archive.open(part) as member:
            while block := member.read(_BLOCK_BYTES):
                head, end, rest = (rest + block).rpartition(b"row>")
                yield head + end
        yield rest

    def _shows(self, part: str, signs: list[bytes]) -> bool:
        return any(re.search(sign, block) for block in self._blocks(part) for sign in signs)

    def _rows(self, part: str) -> Iterator[tuple[int, Element]]:
        number = 0
        with self.archive.open(part) as member:
            for _, element in iterparse(member):
                if element.tag.endswith("}row"):
                    number = int(element.get("r", number + 1))
                    yield number - 1, element
                    element.clear()

    def _stated_extent(self, part: str) -> Extent | None:
        with self.archive.open(part) as member:
            stated = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', member.read(4096))
        return (int(stated[2]), _column_number(stated[1].decode())) if stated else None

    def _filled_extent(self, part: str) -> Extent:
        rows = columns = 0
        for block in self._blocks(part):
            if cells := re.findall(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*>(?!</)', block):
                rows = max(rows, int(cells[-1][1]))
                columns = max(columns, *(_column_number(each.decode()) for each in {cell[0] for cell in cells}))
        return rows, columns


def _formulas_with(lookahead: bytes, value: bytes) -> list[bytes]:
    """Patterns for a formula that is (=) or is not (!) followed by such a value."""
    return [rb"%b(?%b\s*<(?:\w+:)?v>%b)" % (end, lookahead, value) for end in _FORMULA_ENDS]


def _unsaved_columns(row: Element, has_placeholders: bool) -> Iterator[int]:
    namespace, number = row.tag.removesuffix("row"), 0
    for cell in row:
        number = _column_number(cell.get("r", "").rstrip(digits)) or number + 1
        if cell.find(namespace + "f") is not None and cell.find(namespace + "is") is None:
            value = cell.findtext(namespace + "v")
            is_empty_text = value == "" and cell.get("t") == "str"
            if not (value or is_empty_text) or (has_placeholders and value == "0"):
                yield number - 1


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))
