"""Find where the table sits in the first rows of a file: its header, its units and its columns."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from itertools import islice, pairwise, takewhile
from typing import Any

from msgspec import Struct

from ....arrays import Ints, Mask
from ....errors import ReportError
from ....text import one_line, quoted
from ...headers import is_unit_like, split_unit
from ...usage import Request
from ..values.cells import DASHES, decimal_marks, is_plain_number, is_word
from .naming import BRACKETED, MergedRange, TwoRowHeader, all_spellings, forward_filled_names, header_names, with_unit
from .profile import Row, TableProfile

HEAD_ROWS = 20_000
MAX_COLUMNS = 20_000

Head = Callable[[], Iterable[Row]]  # a file's rows, from the first
ROWS_SAMPLED = 100
ROWS_GUESSED_FROM = 1000


class Body(Struct):
    """A Body holds the rows under the header, a column at a time."""

    lines: Ints
    cells: dict[int, Any]  # Arrow arrays, by position
    row: Callable[[int], list[str]]
    ragged: Ints  # rows with more or fewer cells than the header
    cut_off: bool = False  # the file stops without a line end
    empty_lines: Callable[[Ints], Mask] | None = None  # which of these lines are empty, faster than `row` can tell
    skimmed: int = 0  # this many last rows have only their plain numbers in the columns of numbers
    footer_words: Any = None  # the first word in those columns, for each row


class TableLayout:
    """A TableLayout says where the table starts among a file's rows, and names its columns."""

    def __init__(self, head: Head, request: Request, aligned: bool = False, merged: Collection[MergedRange] = ()):
        options = request.config.data

        def filled_rows(after: int = 0) -> Iterable[Row]:
            rows = islice(head(), HEAD_ROWS + (options.header or 0))
            return (row for row in rows if row.line > after and row.filled)

        header, start = _locate(filled_rows, request)
        below = list(islice(filled_rows(header.line if header else start - 1), ROWS_SAMPLED))
        below = [row for row in below if row.line <= (options.last_line or row.line)]
        is_named = header and request.holds(header_names(header.cells))
        # A table may be all words, as of treatments and outcomes, if its header is sure.
        if not (
            sample := _first_table(below)
            or [row for row in below if is_named and row.filled >= min(header.filled if header else 2, 2)]
        ):
            raise ReportError(
                f"There are no rows of numbers under line {header.line}, {quoted(one_line(' | '.join(header.cells)))}. "
                "The data must be a table: delimited text, a workbook or Parquet."
                if header
                else "The file has no data."
            )
        width = len(header.cells) if header else Counter(len(row.cells) for row in sample).most_common(1)[0][0]
        if width > MAX_COLUMNS:
            raise ReportError(f"The table has more than the limit of {MAX_COLUMNS:,} columns.")
        is_second_header = not (below[0].values or below[0].is_comment) and len(below[0].cells) == len(sample[0].cells)
        if header and is_second_header and all(below[0].cells[width:]):
            width = max(width, len(below[0].cells))  # an upper row may lack its last gaps
        shape, names, self.units = TableProfile(sample, width, options.missing), [""] * width, None
        self.name_rows: list[Row] = []  # none, one or two
        self.strays: list[int] = []  # the lines of data above the header
        if header:
            above = list(takewhile(lambda row: row.line < header.line, filled_rows()))
            self.name_rows, names = _names(above[-1:], header, below[0], shape, request, merged)
            above, below = ([row for row in rows if row not in self.name_rows] for rows in (above, below))
            self.strays = [] if options.header else _stray_lines(above, shape)
            wordy = list(takewhile(lambda row: not shape.is_data(row), below))
            self.units = _units_row(wordy, header, shape)
            below = below[len(wordy) :] if self.units else below  # loggers put more words, such as Avg, under those
            if (rest := _first_table(below)) != sample and rest:
                sample, shape = rest, TableProfile(rest, width, options.missing)
        self.header, self.shape, self.numeric = next(iter(self.name_rows), None), shape, shape.numeric
        self.width, self.names = width, (names + [""] * width)[:width]  # a name is empty where a column has none
        self.start = next((row for row in below if not _is_decoration(row)), sample[0]).line
        self.positions = [at for at in range(width) if self.names[at] or any(shape.columns[at])]
        units = Row(0, [cell if is_word(cell) else "" for cell in header_names(self.units.cells)] if self.units else [])
        named = ((self.names[at] or f"column{nth}", units.cell(at)) for nth, at in enumerate(self.positions, 1))
        self.headers = deduplicate([with_unit(name, unit) for name, unit in named])
        marks = decimal_marks(cell for at in shape.numeric for cell in shape.present[at])
        self.decimal = options.decimal or (marks.pop() if len(marks) == 1 else None)
        self.aligned = aligned  # it was split at spaces, so that a gap cannot be told from a missing cell
        self.hashed = all(row.is_comment for row in sample)  # every row starts with #, which then marks no comment

    @property
    def spill(self) -> int | None:
        """Return the unnamed last column, if there is one, where the cells land that a stray delimiter pushes aside."""
        return self.positions[-1] + 1 if self.header and self.positions[-1] + 1 < self.width else None

    def telling_positions(self, used: Collection[int]) -> set[int]:
        """Return the columns that show what kind of row a row is, and so are read even if they are not used."""
        text = [at for at in self.positions if at not in self.numeric]
        text = text[:1] + [at for at in text[-1:] if not self.names[at] and self.header]
        numeric = sorted(self.numeric)[:2] if len({*used} & {*self.numeric}) < 2 else []
        return {self.positions[0], *text, *numeric, *filter(None, [self.spill])}

    def may_label(self, at: int) -> bool:
        """Tell whether a column may label the rows. Right of the numbers, an unnamed one must close the table."""
        is_last = at in (self.positions[-1], self.width - 1) and at - 1 in self.positions and at not in self.numeric
        return bool(not self.header or self.names[at] or at <= min(self.numeric, default=0) or is_last)


def deduplicate(headers: list[str]) -> list[str]:
    """Put a column's number before a name that several columns share, so that the config can pick one."""
    uses = Counter(headers)
    return [f"column{number}: {name}" if uses[name] > 1 else name for number, name in enumerate(headers, 1)]


def _locate(filled_rows: Callable[..., Iterable[Row]], request: Request) -> tuple[Row | None, int]:
    """Return the header, and the line on which the table starts if it has none."""
    stated = request.config.data.header
    if stated:
        header = next(iter(filled_rows(stated - 1)), None)
        if not header or header.line != stated:
            raise ReportError(f"Line {stated} of the data is empty, so it is no header.", ("data", "header"))
        return header, 0
    if stated is None and (header := named_header(filled_rows, request)):
        return header, 0
    header, start = guessed_header(list(islice(filled_rows(), ROWS_GUESSED_FROM)), request)
    return (header, start) if stated is None else (None, start or next(row.line for row in filled_rows() if row.values))


def _names(
    above: list[Row], header: Row, under: Row, shape: TableProfile, request: Request, merged: Collection[MergedRange]
) -> tuple[list[Row], list[str]]:
    """Return the rows that hold the names, and the names."""
    for upper in above:
        is_next = upper.line == header.line - 1 and not shape.is_complete(upper)
        if is_next and (names := TwoRowHeader(upper, header, shape, request).under_group_names()):
            return [upper, header], names
    pair = TwoRowHeader(header, under, shape, request)
    is_names = pair.is_numbered(merged) if shape.is_data(under) else under.is_comment == header.is_comment
    if is_names and not under.is_rule and (names := pair.over_more_names()):
        return [header, under], names
    return [header], forward_filled_names(header, shape, merged)


def _stray_lines(above: list[Row], shape: TableProfile) -> list[int]:
    """Return the lines of data right above the header, as when a logger restarts, unless another header has them."""

    def is_data(row: Row) -> bool:
        is_alike = len(row.cells) == len(shape.columns) and not any(is_word(row.cell(at)) for at in shape.numeric)
        return is_alike and shape.is_complete(row) and shape.has_usual_labels(row)

    rows = [row for row in above if not row.is_comment]
    strays = list(takewhile(is_data, reversed(rows)))
    over = rows[: len(rows) - len(strays)][-1:]
    return [] if any(row.words >= len(shape.block) for row in over) else [row.line for row in reversed(strays)]


def _is_decoration(row: Row) -> bool:
    is_remark = row.is_comment and not row.values and not row.cells[0][1:].strip()[:1].isdigit()
    return is_remark or row.is_rule


def _first_table(rows: list[Row]) -> list[Row]:
    """Return the rows with values, up to the words that follow a gap."""
    table: list[Row] = []
    for row in rows:
        if row.values:
            table.append(row)
        elif table and row.line > table[-1].line + 1 and not row.is_comment and row.words:
            break
    uncommented = [row for row in table if not row.is_comment]
    return uncommented if 2 * len(uncommented) >= len(table) else table


def _units_row(wordy: list[Row], header: Row, shape: TableProfile) -> Row | None:
    for row in wordy:
        cells = header_names(row.cells)
        bracketed = all(BRACKETED.fullmatch(cell) for cell in cells if cell)
        may_be_units = row.is_comment and (bracketed or (header.is_comment and row.filled == header.filled))
        if _is_decoration(row) and not may_be_units:
            continue
        over = shape.core if row.values else shape.numeric
        over_numbers = [cell for at, cell in enumerate(cells) if at in over and cell and cell not in DASHES]
        is_note = row.filled == 1 and (len("".join(cells)) > 12 or " " in "".join(cells)) and not bracketed
        are_words = all(
            is_word(cell) and not cell.replace("．", "").replace(".", "").isdecimal() for cell in over_numbers
        )
        if over_numbers and are_words and cells != header_names(header.cells) and not is_note:
            return row
        if not row.is_comment:
            break
    return None


def named_header(rows: Head, request: Request) -> Row | None:
    """Return the line that holds the config's columns, or the first of two that hold them together."""
    if not request.config.measured:
        return None
    pairs = (pair for pair in pairwise(islice(rows(), ROWS_GUESSED_FROM)) if pair[0].filled and pair[1].filled > 1)
    uppers = (upper for upper, lower in pairs if not lower.values and request.holds(all_spellings(upper, lower)))
    return find_header(islice(rows(), HEAD_ROWS), request) or next(uppers, None)


def find_header(rows: Iterable[Row], request: Request) -> Row | None:
    """Return the last line above the first numbers that holds the config's columns, since a title may hold them too."""
    found, has_numbers_as_names = None, any(map(is_plain_number, request.names))
    for row in rows:
        may_hold = (has_numbers_as_names and not found) or not all(map(is_plain_number, filter(None, row.cells)))
        if may_hold and request.holds(header_names(row.cells)):
            if found and row.is_comment and not found.is_comment:
                continue
            if found and _may_be_units(row, found, request) and request.config.data.header is None:
                raise ReportError(
                    f"Lines {found.line} and {row.line} both hold the config's columns, so the first may be a title, "
                    f"or the second units. Under data, set header: {found.line} or header: {row.line}."
                )
            found = row
        elif found and ((row.values and not row.is_comment) or row.line > found.line + ROWS_SAMPLED):
            break
    return found


def _may_be_units(row: Row, upper: Row, request: Request) -> bool:
    """Tell whether a line with the config's names could be the units of the one over it, as kg, m, s of m, s, t."""
    is_moved = any(request.asks(name) and name != lower for name, lower in zip(upper.cells, row.cells))
    is_next = row.line == upper.line + 1 and row.filled == upper.filled and not upper.values
    return is_next and is_moved and all(map(is_unit_like, filter(None, row.cells)))


def guessed_header(rows: list[Row], request: Request) -> tuple[Row | None, int]:
    """Return the words over the largest block of numbers, and the line on which the table starts if it has none."""
    runs: list[list[Row]] = [[]]
    for row in (row for row in rows if not row.is_comment):
        if row.values:
            runs[-1].append(row)
        elif row.words:
            runs.append([])
    if not (run := max(runs, key=lambda run: sum(row.values for row in run))):
        return next(iter(rows), None), 0
    width = Counter(len(row.cells) for row in run).most_common(1)[0][0]
    shape = TableProfile(run[:ROWS_SAMPLED], width, request.config.data.missing)
    # The table starts with two rows in turn that fit it, unless a blank line and words part them from the block.
    lines = [row for row in rows if row.line <= run[-1].line]
    fits = [len(row.cells) == width and shape.is_complete(row) for row in lines]
    fitting = [at for at, pair in enumerate(pairwise(fits)) if all(pair)]
    gaps = [at for at, (upper, row) in enumerate(pairwise(lines), 1) if row.line > upper.line + 1 and not row.values]
    gap = max((at for at in gaps if lines[at].line <= run[0].line), default=0)
    first = next((at for at in fitting if at >= gap), lines.index(next(filter(shape.fits, run), run[0])))
    above = lines[: max(first, lines.index(run[0])) + 1]
    named = [at for at, row in enumerate(above) if shape.is_header(row) and (at >= first - 1 or row.words > row.values)]
    if not named:
        while first and shape.is_data(lines[first - 1]) and len(lines[first - 1].cells) == width:
            first -= 1
        return None, lines[first].line
    at = max((at for at in named if at <= first), default=named[-1])
    while at and _continues(lines[at - 1], lines[at], shape):
        at -= 1
    # Loggers repeat their header, and the longest block need not be the first.
    return next(row for row in lines if row.cells == lines[at].cells), 0


def _continues(upper: Row, row: Row, shape: TableProfile) -> bool:
    """Tell whether a row is part of a header that starts in the one over it, as a row of units is."""
    is_remark = upper.is_comment and not row.is_comment
    if upper.line != row.line - 1 or upper.values or is_remark or not shape.is_header(upper):
        return False
    words = list(filter(is_word, header_names(row.cells)))
    are_units = 2 * sum(
        bool(BRACKETED.fullmatch(each)) or (is_unit_like(each) and not all(split_unit(each))) for each in words
    ) >= len(words)
    has_gap = any(upper.cell(at) and not row.cell(at) for at in shape.core)
    is_second = row.values < 2 if row.values and not shape.has_only_settings(row) else are_units
    return len(upper.cells) >= len(row.cells) and (has_gap or (is_second and upper.filled >= len(words)))
