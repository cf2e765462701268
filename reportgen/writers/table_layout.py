"""Fit a table to the page, for every writer.

`pieces_of` splits a wide table into pieces, and folds a long, narrow one so that its rows stand side by side. It counts
characters, so that every format has the same pieces. `column_widths` then measures a piece in a format's own font.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct, structs

from ..document.catalogue import current
from ..document.inline import plain, spans, unbroken_runs
from ..document.language import tr
from ..document.nodes import Table
from ..document.rounding import FormattedNumber
from ..document.style import STYLE
from ..document.typography import typeset_label

TABLE_SIZE = STYLE.table_size * STYLE.body_size  # points
LINE_WIDTH = 100  # So many characters of a table fit across the page.
MIN_SCALE = 0.85  # The type of a wide table may shrink to this share before the table is split.
GAP, SPARE_GAP = 3, 1.2  # So many characters stand between columns, and a tight table saves so many of them.
MIN_FOLD_ROWS, MAX_FOLDS = 5, 4
WRAPPED_WIDTH = 16  # A column of text can be narrowed to this many characters.
_ZEROS = str.maketrans("123456789", "0" * 9)
_IDEOGRAPH = re.compile("(?=[\u2e80-\u9fff])")  # A line may break before any of these.
Measure = Callable[[str, Mapping[str, str]], float]  # It takes a text and its inline styles, and returns ems.


class PrintedColumn(Struct):
    heading: str
    cells: list[str]
    is_numeric: bool
    paddings: list[str]  # Each is what a cell lacks on its right, such as `.00`, for the decimal marks to line up.
    heading_padding: str
    width: int  # It is in characters, with the gap, and with text wrapped.
    starts_fold: bool = False

    @property
    def has_long_word(self) -> bool:
        """Return whether a word, such as a file's name, is so long that it must be broken somewhere."""
        texts = (plain(text) for text in [self.heading, *self.cells] if len(text) > STYLE.max_word)
        return any(len(word) > STYLE.max_word for text in texts for word in text.split())

    def padded(self) -> list[tuple[str, float]]:
        """Return the heading and each cell, each with its padding in ems."""
        mark, paddings = current().decimal, [self.heading_padding, *self.paddings]
        ems = (0.495 * len(each) - 0.25 * each.count(mark) for each in paddings)
        return list(zip([self.heading, *self.cells], ems))


class Piece(Struct):
    columns: list[PrintedColumn]
    keys: int  # So many leading columns name the row.

    @property
    def length(self) -> int:
        return len(self.columns[0].cells)

    @property
    def is_tight(self) -> bool:
        """Return whether the piece fits the page only with narrower gaps, and perhaps smaller type."""
        return _width(self.columns) > LINE_WIDTH

    @property
    def scale(self) -> float:
        """Return the factor by which the piece's type is shrunk."""
        return max(MIN_SCALE, min(1, _room_for(self.columns)))

    def margins(self) -> list[tuple[float, float]]:
        """Return the left and right margins of each column's cells in ems, as report.css sets them."""
        side = STYLE.tight_cell_margin if self.is_tight else STYLE.cell_margin
        after_number = STYLE.tight_margin_after_number if self.is_tight else STYLE.margin_after_number
        follow_numbers = [False, *(a.is_numeric and not b.is_numeric for a, b in pairwise(self.columns))]
        return [
            (STYLE.fold_margin if each.starts_fold else after_number if follows else side, side)
            for each, follows in zip(self.columns, follow_numbers)
        ]


def column_widths(
    piece: Piece, measure: Measure, formula_width: Callable[[str], float] | None = None
) -> tuple[list[float], float]:
    """Return each column's width in ems, with its margins, and the type size in points at which they fit the page.

    As in a browser, a column is at least as wide as its widest word or number, and the spare room is shared among the
    columns in proportion to what they need in order not to wrap.
    """
    least, most = [], []
    for column, margins in zip(piece.columns, piece.margins()):
        cells = [(*cell_widths(text, measure, formula_width), padding) for text, padding in column.padded()]
        most.append(sum(margins) + max(whole + padding for _, whole, padding in cells))
        cells[1:] = [(whole if column.is_numeric else word, whole, padding) for word, whole, padding in cells[1:]]
        least.append(sum(margins) + max(word + padding for word, _, padding in cells))
    size = min(TABLE_SIZE * piece.scale, STYLE.text_width / sum(least))
    share = min(1, (STYLE.text_width / size - sum(least)) / (sum(most) - sum(least) or 1))
    return [low + share * (high - low) for low, high in zip(least, most)], size


def cell_widths(
    marked: str, measure: Measure, formula_width: Callable[[str], float] | None = None
) -> tuple[float, float]:
    """Return the width of a cell's widest word, and that of its whole text on one line, in ems."""
    if is_one_word(marked, STYLE.max_word):
        return (measure(marked, {}),) * 2
    words, spaces = [0.0], 0.0
    for text, styles in spans(marked):
        if "math" in styles:
            words[-1] += (
                formula_width(text) if formula_width else measure(plain(typeset_label(f"${text.strip()}$")), {})
            )
            continue
        for at, (run, is_tied) in enumerate(unbroken_runs(text, True)):
            if at:
                words.append(0.0)
                spaces += measure(" ", styles)
            parts = (each for part in split_long_words(run, STYLE.max_word) for each in _IDEOGRAPH.split(part))
            first, *rest = [run] if is_tied else parts
            words[-1] += measure(first, styles)
            words += [measure(each, styles) for each in rest]
    return max(words), sum(words) + spaces


@lru_cache(maxsize=1024)
def is_one_word(text: str, max_word: int) -> bool:
    """Return whether the text is one short word or number with no styles, as most cells are."""
    return len(text) <= max_word and bool(re.fullmatch(r"[\w.,−]+", text))


def split_long_words(text: str, max_word: int) -> list[str]:
    """Cut words longer than `max_word` every eight letters, unless their alphabet joins its letters."""
    long_words = re.finditer(rf"[!-\u02ff\u0370-\u04ff]{{{max_word + 1},}}", text)
    cuts = [at for word in long_words for at in range(*word.span(), 8)[1:]]
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None])]


def pieces_of(table: Table) -> list[Piece]:
    printed = (at for at in range(len(table.header)) if at not in table.unprinted)
    columns = [_column(table.header[at], [row[at] for row in table.rows], at in table.flush_right) for at in printed]
    if (
        table.may_fold
        and (folds := min(LINE_WIDTH // _width(columns), len(table.rows) // MIN_FOLD_ROWS, MAX_FOLDS)) > 1
    ):
        return [Piece(_folded(columns, folds), 0)]
    if _room_for(columns) >= MIN_SCALE:
        return [Piece(columns, table.keys)]
    keys, stretches = columns[: table.keys], list[list[PrintedColumn]]([[]])
    for column in columns[table.keys :]:
        if stretches[-1] and _width([*keys, *stretches[-1], column]) > LINE_WIDTH:
            stretches.append([stretches[-1].pop()] if column.heading == tr("Upper") and stretches[-1][1:] else [])
        stretches[-1].append(column)
    rest = (Piece(_without_empty_rows(keys, each), table.keys) for each in stretches[1:])
    return [Piece(keys + stretches[0], table.keys), *(each for each in rest if each.length)]


def is_long(pieces: Sequence[Piece]) -> bool:
    """Return whether the table may run on to another page."""
    return pieces[0].length * len(pieces) > STYLE.max_unbroken_rows


def _width(columns: Sequence[PrintedColumn]) -> int:
    return sum(each.width for each in columns)


def _room_for(columns: Sequence[PrintedColumn]) -> float:
    return LINE_WIDTH / (_width(columns) - SPARE_GAP * len(columns))


def _column(heading: str, cells: list[str], is_flush_right: bool = False) -> PrintedColumn:
    is_numeric = any(isinstance(each, FormattedNumber) for each in cells)
    paddings = _paddings(cells) if is_numeric else [""] * len(cells)
    is_numeric |= is_flush_right and all(len(plain(each)) <= STYLE.max_word for each in cells)  # It cannot wrap.
    # A short heading takes the median padding, so that it stands over digits and not over room kept for a long cell.
    usual = sorted(paddings, key=len)[len(cells) // 2] if cells and len(plain(heading)) < 8 else ""
    longest = max((len(plain(cell)) + len(padding) for cell, padding in zip(cells, paddings)), default=0)
    word = min(max(map(len, plain(heading).split()), default=0), STYLE.max_word)
    width = max(longest if is_numeric else min(longest, WRAPPED_WIDTH), word) + GAP
    return PrintedColumn(heading, cells, is_numeric, paddings, usual, width)


def _paddings(cells: list[str]) -> list[str]:
    """Return what each cell lacks for the decimal marks to line up. Those as unlike as 624 and 0.055 stay flush."""
    mark, group = current().decimal, current().thousands
    whole_and_tail = re.compile(rf"(?s)(?=.*\d)[^{mark}\d]*([\d{group}]*)(.*)")
    parts = [whole_and_tail.match(each) for each in cells]
    wholes, tails = ([each[at] for each in parts if each] or [""] for at in (1, 2))
    longest = max(tails, key=len).translate(_ZEROS)
    is_staggered = len({*map(len, wholes)}) > 1 and len(longest) - min(map(len, tails)) > 2
    return ["" if not each or is_staggered or " " in longest else longest[len(each[2]) :] for each in parts]


def _folded(columns: list[PrintedColumn], folds: int) -> list[PrintedColumn]:
    length, blanks, folded = -(-len(columns[0].cells) // folds), [""] * folds, []
    for fold in range(folds):
        rows = slice(fold * length, (fold + 1) * length)
        for at, each in enumerate(columns):
            cells, paddings = (each.cells + blanks)[rows], (each.paddings + blanks)[rows]
            folded.append(structs.replace(each, cells=cells, paddings=paddings, starts_fold=bool(fold and not at)))
    return folded


def _without_empty_rows(keys: list[PrintedColumn], columns: list[PrintedColumn]) -> list[PrintedColumn]:
    kept = [at for at, row in enumerate(zip(*(each.cells for each in columns))) if any(row)]
    return [_column(each.heading, [each.cells[at] for at in kept]) for each in keys + columns]
