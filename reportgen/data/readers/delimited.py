"""Read delimited text. Arrow's reader takes the body whenever it is rectangular."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import dropwhile, islice, takewhile
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ...arrays import Ints, Mask, from_arrow, map_blocks, text_to_arrow, to_arrow
from ...errors import ReportError
from ...text import decode, encoding_hint, quoted
from ..column import MISSING_MARKS
from ..usage import Request
from .layout.detection import HEAD_ROWS, ROWS_SAMPLED, Body, TableLayout, find_header
from .layout.profile import Row
from .values.cells import (
    SUFFIX,
    are_empty,
    is_missing,
    is_plain_number,
    is_value,
    is_word,
    matches,
    null_unless,
    pattern,
)

SPACES = {"wide spaces": r"[ \t]{2,}|\t", "spaces": r"[ \t]+"}
_LABEL = rb"[A-Za-z][\w()/%]{0,30}[:=] ?"
_WORD = re.compile(r'"[^"]*"(?!\S)|\S+(?: +(?:\([^()]*\)|\[[^\[\]]*\])(?!\S))?')
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_WITH_UNIT = rf"[-+−]?[0-9]+([.,][0-9]+)? {SUFFIX}"
_FULL_WIDTH_NUMBER = r'(?<![^\s,;|"])[-－＋]?[０-９][０-９．.]*(?![^\s,;|"])'
MAX_LINE_BYTES = 2**19
HEAD_BYTES = TAIL_BYTES = 2**14
LABELLED_BYTES = 2**13  # in which labelled lines are looked for
DELIMITERS = ("\t", ";", ",", "|", *SPACES)
_SPELLINGS = {"tab": "\t", "\\t": "\t", "space": "spaces", "comma": ",", "semicolon": ";"}


class DelimitedFile:
    def __init__(self, content: bytes, request: Request) -> None:
        self.request, self.options = request, request.config.data
        content, self.encoding = _as_utf8(content, self.options.encoding, request)
        self.content = _without_labels(content)
        if not self.content or self.content.isspace():
            raise ReportError("The file is empty.")
        self.delimiter = self._stated_delimiter() or self._best_delimiter()
        self.aligned = self.delimiter in SPACES
        self.usual_decimal = "," if self.delimiter == ";" else "."

    @cached_property
    def layout(self) -> TableLayout:
        return TableLayout(self.head, self.request, self.aligned)

    def head(self) -> Iterator[Row]:
        return self.rows(self.delimiter)

    def are_marks_missing(self, cells: list[str]) -> bool | None:
        """Say what the quotes show, if the file has them on these cells of text and not on numbers, as R writes it."""
        first, start = next((each for each in cells if each not in MISSING_MARKS), None), self._span[0]
        line = self.content[start : start + MAX_LINE_BYTES].partition(b"\n")[0]
        if line.count(b'"') >= 2 * self.layout.width or self.content.find(f'"{first}"'.encode(), start) < 0:
            return None
        return b'"NA"' not in self.content

    def _lines(self) -> Iterator[str]:
        for number, line in enumerate(io.BytesIO(self.content), 1):
            if len(line) > MAX_LINE_BYTES:
                raise ReportError(f"This line is longer than the limit of {MAX_LINE_BYTES >> 10} kB.", line=number)
            yield line.decode().rstrip("\r\n")

    def rows(self, delimiter: str) -> Iterator[Row]:
        def is_row(line: str) -> bool:
            return any(map(is_value, _split(line, delimiter)[1:]))

        for number, line in _unwrapped(enumerate(self._lines(), 1), delimiter, is_row, 2000):
            cells = [] if line.startswith("sep=") else _split(line, delimiter)
            yield Row(number, ["", *cells] if number == 1 and self._has_row_names(delimiter) else cells)

    def _has_row_names(self, delimiter: str) -> bool:
        """Tell whether each row starts with a quoted name that the header leaves out, as statistics packages write."""
        header, *rows = islice(self._lines(), ROWS_SAMPLED)
        if delimiter == "," or not rows or not all(line.startswith('"') for line in [header, *rows]):
            return False
        width = len(_split(header, delimiter)) + 1
        return width > 2 and all(len(cells := _split(line, delimiter)) == width and cells[-1] for line in rows)

    def _stated_delimiter(self) -> str:
        given = _SPELLINGS.get(self.options.delimiter, self.options.delimiter)
        if given and given not in SPACES and (len(given.encode()) > 1 or given == '"'):
            message = f"{quoted(given)} is not one character, tab, spaces or wide spaces."
            raise ReportError(message, ("data", "delimiter"))
        stated = re.match(rb'"?sep=([\t;,|: ])', self.content)
        return given or (stated[1].decode().replace(" ", "spaces") if stated else "")

    def _best_delimiter(self) -> str:
        """Choose the first delimiter that finds about as many values as the best, or one that shows the header."""
        start = self.options.header or 0
        head = list(islice(self._lines(), start, start + 10 * ROWS_SAMPLED))
        sample = head[:: len(head) // ROWS_SAMPLED + 1]
        filled = [line.strip() for line in sample if line.strip()]
        has_one_name = filled[1:] and (" " not in filled[0] or self.request.asks(filled[0]))
        if has_one_name and all(pattern(_WITH_UNIT).fullmatch(line) for line in filled[1:]):
            return "\t"  # Under one name, a space only sets off each reading's unit.
        scores = {each: _delimiter_score(sample, each) for each in DELIMITERS}
        best = max(scores.values())
        # A comma may be the decimal mark of a lone column, if the line of its name has none.
        alone = sum(sum(map(str.isalnum, line)) for line in sample if is_plain_number(line.strip()))
        name = [*takewhile(lambda line: not is_plain_number(line.strip()), filter(str.strip, head))][-1:]
        is_all = 0 < alone >= 0.7 * best
        if alone > best or (is_all and any("," not in each and is_word(each) for each in name)):
            return "\t"
        for each in (each for each in DELIMITERS if scores[each] > 0.3 * best):
            if header := find_header(islice(self.rows(each), start + HEAD_ROWS // 10), self.request):
                under = islice(self._lines(), header.line - 1, header.line + 10 * ROWS_SAMPLED)
                return _loosened_delimiter(each, list(under))
        if is_all and any(re.fullmatch(r"-?(0|[1-9]\d*),0\d+", line.strip()) for line in sample):
            return "\t"  # no whole number starts with a zero
        each = next(each for each in DELIMITERS if scores[each] >= 0.7 * best) if best else ","
        return _loosened_delimiter(each, head)

    @cached_property
    def _span(self) -> tuple[int, int]:
        start = sum(map(len, islice(io.BytesIO(self.content), self.layout.start - 1)))
        if self.options.last_line:
            return start, sum(map(len, islice(io.BytesIO(self.content), self.options.last_line)))
        return start, len(self.content)

    @cached_property
    def _line_starts(self) -> Ints:
        start, end = self._span
        breaks = np.flatnonzero(np.frombuffer(self.content, np.uint8)[start : end - 1] == 10)
        return np.concatenate([[start], breaks + start + 1, [end]])

    def _row(self, index: int) -> list[str]:
        start, end = self._line_starts[index : index + 2]
        return _split(self.content[start:end].decode().rstrip("\r\n"), self.delimiter)

    def _arrow_lines(self) -> Any:
        buffers = [None, pa.py_buffer(self._line_starts.astype(np.int64)), pa.py_buffer(self.content)]
        return pa.Array.from_buffers(pa.large_string(), len(self._line_starts) - 1, buffers)

    def _empty_lines(self, lines: Ints) -> Mask:
        marks = "" if self.delimiter in SPACES else re.escape(self.delimiter)
        return matches(self._arrow_lines().take(to_arrow(lines - self.layout.start)), rf"[\s{marks}]*")

    def body(self, positions: Collection[int], as_text: Collection[int], skim_tail: bool = False) -> Body:
        """Read these columns. With `skim_tail`, the words of a footer are kept out of the columns of numbers."""
        has_quotes = self.content.find(b'"', *self._span) >= 0
        body, tail = None, self._tail() if skim_tail and not self.aligned else []
        for numbers in () if self.aligned else (self.layout.shape.plain.difference(as_text), set()):
            body = body or self._rectangular(positions, numbers, has_quotes, tail)
        body = body or (self._quoted(positions) if has_quotes else self._unquoted(positions))
        body.empty_lines, body.cut_off = self._empty_lines, not self.content.endswith(b"\n", *self._span)
        return body

    def _tail(self) -> list[bytes]:
        """Return the last lines, from the first among them that is not a row of data."""
        start, end = self._span
        lines = self.content[max(start, end - TAIL_BYTES) : end].splitlines(keepends=True)[1:][-ROWS_SAMPLED:]
        if any(line.count(b'"') % 2 for line in lines):
            return []
        return list(dropwhile(lambda line: self._is_row(line.decode(), gaps=True), lines))

    def _rectangular(
        self, positions: Collection[int], numbers: Collection[int], has_quotes: bool, tail: list[bytes]
    ) -> Body | None:
        start, end = self._span[0], self._span[1] - sum(map(len, tail))
        first_line = self.content[start : start + 10**6].partition(b"\n")[0]
        first_row = _split(first_line.decode(errors="ignore"), self.delimiter)
        trailing = int(len(first_row) == self.layout.width + 1 and not first_row[-1])
        wanted = [*positions, self.layout.width] if trailing else positions
        types = {str(at): pa.float64() if at in numbers else pa.string() for at in wanted}
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(self.content).slice(start, end - start)),
                pyarrow.csv.ReadOptions(column_names=[str(at) for at in range(self.layout.width + trailing)]),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=["", "NA", "N/A", "NaN", "#N/A", *self.options.missing],
                    decimal_point=self.layout.decimal or self.usual_decimal,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        pa.default_memory_pool().release_unused()  # the parser's, which is as large as the file
        size = table.num_rows
        if has_quotes and (size + len(tail) != len(self._line_starts) - 1 or self.content.count(b'"', start, end) % 2):
            return None
        ragged = np.flatnonzero(~are_empty(table[str(self.layout.width)])) if trailing else np.empty(0, int)
        lines = np.arange(self.layout.start, self.layout.start + size + len(tail), dtype=np.int32)
        footer = [Row(0, _split(line.decode().rstrip("\r\n"), self.delimiter)) for line in tail]
        cells = {at: table[str(at)] for at in positions}
        words = None
        if footer:
            for at in positions:
                texts = [row.cell(at) for row in footer]
                last = to_arrow(np.array(list(map(self._number, texts)))) if at in numbers else text_to_arrow(texts)
                cells[at] = pa.chunked_array([*cells[at].chunks, last])
            firsts = (next(filter(is_word, map(row.cell, sorted(numbers))), "") for row in footer)
            words = pa.chunked_array([pa.nulls(size, pa.string()), text_to_arrow(firsts)])

        def row(index: int) -> list[str]:
            return self._row(index) if index < size else footer[index - size].cells

        uneven = [index for index in range(size, len(lines)) if len(row(index)) != self.layout.width + trailing]
        return Body(lines, cells, row, np.append(ragged, uneven).astype(int), skimmed=len(tail), footer_words=words)

    def _number(self, cell: str) -> float:
        mark = self.layout.decimal or self.usual_decimal
        return float(cell.replace(mark, ".")) if is_plain_number(cell) and set(cell) & set(".,") <= {mark} else np.nan

    def _unquoted(self, positions: Collection[int]) -> Body:
        import pyarrow.compute as pc

        lines = self._arrow_lines()
        if self.delimiter == "spaces":
            rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
        elif self.delimiter in SPACES:
            rows = pc.split_pattern_regex(pc.ascii_trim_whitespace(lines), SPACES[self.delimiter])
        else:
            rows = pc.split_pattern(pc.ascii_rtrim(lines, "\r\n"), self.delimiter)
        return self._body_of(rows, np.arange(len(rows)) + self.layout.start, positions, self._row)

    def _quoted(self, positions: Collection[int]) -> Body:
        text = self.content[slice(*self._span)].decode().replace("\r\n", "\n").removesuffix("\n")
        rows, lines = [], []
        numbered = enumerate(text.split("\n"), self.layout.start)
        for number, line in _unwrapped(numbered, self.delimiter, self._is_row, 100_000):
            if _has_open_quote(line, self.delimiter):
                raise ReportError("A quote opens on this line and is not closed. Close it or remove it.", line=number)
            rows.append(_split(line, self.delimiter))
            lines.append(number)
        return self._body_of(pa.array(rows, pa.list_(pa.string())), np.array(lines), positions, rows.__getitem__)

    def _is_row(self, line: str, gaps: bool = False) -> bool:
        cells = _split(line, self.delimiter)
        are_filled = (is_value(cells[at]) or (gaps and is_missing(cells[at])) for at in self.layout.numeric)
        return len(cells) >= self.layout.width and all(are_filled)

    def _body_of(self, rows: Any, lines: Ints, positions: Collection[int], row: Any) -> Body:
        offsets = from_arrow(rows.offsets)
        widths, cells = np.diff(offsets), rows.values
        last = np.minimum(offsets[1:] - 1, len(cells) - 1).clip(0)
        trailing = (widths == self.layout.width + 1) & are_empty(cells)[last]
        columns = {
            at: null_unless(cells.take(to_arrow(np.minimum(offsets[:-1] + at, last))), widths > at) for at in positions
        }
        return Body(lines, columns, row, np.flatnonzero((widths != self.layout.width) & ~trailing))


def _as_utf8(content: bytes, encoding: str, request: Request) -> tuple[bytes, str]:
    if encoding:
        try:
            content = content.decode(encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise ReportError(f"The file cannot be read as {encoding}: {error}.", ("data", "encoding")) from None
    elif content.isascii():
        encoding = "utf-8"
    else:
        # Mostly only the header has a ° or a µ, and the numbers under it need no decoding.
        cut = HEAD_BYTES if b"\0" not in content and content[HEAD_BYTES:].isascii() else len(content)
        if not (decoded := decode(content[:cut])):
            hint = encoding_hint(content, request.texts) or " Name its encoding: under data."
            raise ReportError(f"This is not text in UTF-8, UTF-16 or Windows-1252.{hint}")
        content, encoding = b"".join([decoded[0].encode(), memoryview(content)[cut:]]), decoded[1]
    if b"\xef" in content and "０".encode()[:2] in content:  # An East Asian keyboard types full-width digits.
        content = re.sub(_FULL_WIDTH_NUMBER, lambda found: normalize("NFKC", found[0]), content.decode()).encode()
    for ignored in (b"\0", b"\x1a", b"\xef\xbb\xbf"):
        content = content.replace(ignored, b"") if ignored[:1] in content else content
    if b"\r" in content and _has_lone_return(content):
        content = content.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content, encoding


def _has_lone_return(content: bytes) -> bool:
    codes = np.frombuffer(content, np.uint8)
    blocks = map_blocks(len(codes) - 1, lambda at: ((codes[:-1][at] == 13) & (codes[1:][at] != 10)).any(), 1)
    return any(blocks) or content.endswith(b"\r")


def _without_labels(content: bytes) -> bytes:
    """Take the labels off lines such as `pH:3.07,T:21.5`, which have no bare value to find a table by."""
    lines = [line for line in content[:LABELLED_BYTES].splitlines()[:-1] if line.strip()][-20:]
    if not (lines and re.fullmatch(rb"(?:%b[-+]?[0-9.]+(?:[,;\t ] *|$)){2,50}" % _LABEL, lines[-1])):
        return content
    labels = re.findall(_LABEL, lines[-1])
    fields = rb"([,;\t ] *)".join(rb"(%b)([^,;\s]*)" % re.escape(each) for each in labels)
    line = re.compile(rb"(?m)^%b(?=\r?$)" % fields)
    rows = [found.groups() for found in map(line.fullmatch, lines) if found]
    if 2 * len(rows) <= len(lines):
        return content
    # Whole numbers, as in Plate:1, are names.
    dropped = {at for at in range(0, len(rows[0]), 3) if any(b"." in row[at + 1] for row in rows)}
    return line.sub(b"".join(rb"\g<%d>" % (at + 1) for at in range(len(rows[0])) if at not in dropped), content)


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter in SPACES:
        line = re.sub(r"^(?:#+|%|//)\s+" if delimiter == "spaces" else r"^#+\s+", "#", line.strip())
        words = line.lstrip("#").split()
        if delimiter != "spaces":
            cells = re.split(SPACES[delimiter], line)
        else:
            cells = line.split() if all(map(_BRACKETED.fullmatch, words)) else _WORD.findall(line)
    elif '"' in line and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    else:
        cells = line.split(delimiter)
    return [cell.strip().strip('"') if delimiter in SPACES else cell.strip() for cell in cells]


def _has_open_quote(line: str, delimiter: str) -> bool:
    if delimiter in SPACES or not line.count('"') % 2 or line.startswith("#"):
        return False
    return bool(re.search(rf'(?:^|{re.escape(delimiter)}) *"(?:[^"]|"")*$', line))


def _unwrapped(
    lines: Iterator[tuple[int, str]], delimiter: str, is_row: Callable[[str], bool], longest: int
) -> Iterator[tuple[int, str]]:
    """Join the numbered lines over which a quoted cell runs. A quote stays open before a line that is a whole row."""
    for number, line in lines:
        while _has_open_quote(line, delimiter) and (more := next(lines, None)):
            joined = f"{line} {more[1]}"
            is_longer = len(_split(joined, delimiter)) > line.count(delimiter) + 1
            closes = is_longer and not _has_open_quote(joined, delimiter)
            if len(line) > longest or (is_row(more[1]) and not closes):
                yield number, line
                number, joined = more
            line = joined
        yield number, line


def _loosened_delimiter(delimiter: str, lines: list[str]) -> str:
    """Return the looser delimiter, if these lines, from the header down, show that the gaps only align the columns."""
    looser = {"\t": "wide spaces", "wide spaces": "spaces"}.get(delimiter)
    if not looser:
        return delimiter
    lines = lines[:1] + [line for line in lines[1:] if not line.startswith("#") and any(map(is_value, line.split()))]
    tight, loose = ([_split(line.rstrip(), each) for line in lines] for each in (delimiter, looser))
    if len(lines) < 2 or len(set(map(len, loose))) > 1:
        return delimiter
    if delimiter == "\t":
        return looser if len(set(map(len, tight))) > 1 else delimiter
    # Numbers that grow fill their gap, but a name with a space in it is split in every row.
    return looser if tight[0] == loose[0] and any(map(list.__eq__, tight[1:], loose[1:])) else delimiter


def _delimiter_score(lines: Iterable[str], delimiter: str) -> int:
    present = " " if delimiter in SPACES else delimiter
    if delimiter == "spaces":  # a space after a comma or a semicolon only pads it
        lines = (line for line in lines if not re.search(r"\d[^\s,;]{0,3}[,;] +[-+]?\d", line))
    rows = (_split(line, delimiter) for line in lines if present in line)
    return sum(sum(map(str.isalnum, cell)) for cells in rows if len(cells) > 1 for cell in cells if is_value(cell))
