"""Which line holds the column names."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice, pairwise

from ....errors import ReportError
from ...headers import is_unit_like
from ...usage import Request
from ..values.cells import is_plain, is_word
from .naming import BRACKETED, all_spellings, header_names
from .profile import Row, TableProfile

ROWS_SAMPLED = 100
ROWS_GUESSED_FROM = 1000


def named_header(rows: Callable[[], Iterable[Row]], request: Request) -> Row | None:
    """The line that holds the config's columns, or the first of two that hold them together."""
    if not request.config.y:
        return None
    return find_header(rows(), request) or next(
        (
            upper
            for upper, lower in pairwise(islice(rows(), ROWS_GUESSED_FROM))
            if upper.filled and lower.filled > 1 and not lower.values and request.holds(all_spellings(upper, lower))
        ),
        None,
    )


def find_header(rows: Iterable[Row], request: Request) -> Row | None:
    """Of the lines that hold the config's columns, the nearest above the first numbers: a title may name them too."""
    found, has_numbers_as_names = None, any(map(is_plain, request.names))
    for row in rows:
        may_hold = (has_numbers_as_names and not found) or not all(map(is_plain, filter(None, row.cells)))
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
    """Whether a line that holds the config's columns could be the units of the one over it, as kg, m, s of m, s, t."""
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
    """Whether a row is part of a header that starts in the one over it, as a row of units is."""
    is_remark = upper.is_comment and not row.is_comment
    if upper.line != row.line - 1 or upper.values or is_remark or not shape.is_header(upper):
        return False
    words = list(filter(is_word, header_names(row.cells)))
    are_units = 2 * sum(bool(BRACKETED.fullmatch(each)) or is_unit_like(each) for each in words) >= len(words)
    has_gap = any(upper.cell(at) and not row.cell(at) for at in shape.core)
    is_second = row.values < 2 if row.values and not shape.has_only_settings(row) else are_units
    return len(upper.cells) >= len(row.cells) and (has_gap or (is_second and upper.filled >= len(words)))
