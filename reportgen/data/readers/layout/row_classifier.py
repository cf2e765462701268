"""Which rows under the header are data. Only the rows that look odd are examined one by one."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
import pyarrow as pa

from ....arrays import Floats, Ints, Mask, from_arrow
from ....errors import ReportError
from ....text import counted, quoted
from ...table import Cause, LeftOut, Reason
from ...usage import Request
from ..values import cells as cell
from ..values.interpret import matches
from .detection import Body, Layout
from .footer import is_extreme, resumes_table
from .header import ROWS_SAMPLED
from .naming import header_names
from .profile import Row

_TOTAL = "(?:grand |sub-?)?totals?|sums?|means?|averages?|avg|summe|gesamt|mittelwert|moyenne|somme|promedio"
_SPREAD = r"sd|s\.d|std?\.? ?dev\w*|standard (?:deviation|error)|sem|%? ?rsd|median|variance|slope|intercept"
_ALSO_NAMES = "std|n|se|cv|min|max|minimum|maximum|count|range"  # these count only beside one of the above
_LABEL = rf"(?i:\s*(?:{_TOTAL}|{_SPREAD}|{_ALSO_NAMES})(?: values?| of all| overall)?\s*(?:\(.*\))?[\s:.=%]*)"


def label_positions(layout: Layout) -> set[int]:
    """The columns that show what kind of row a row is, and so are read even if the config does not use them."""
    text = [at for at in layout.positions if at not in layout.numeric]
    return {layout.positions[0], *text[:1], *sorted(layout.numeric)[:1]}


def spill_position(layout: Layout) -> int | None:
    """An unnamed last column, where the cells land that a stray delimiter pushes aside."""
    after = layout.positions[-1] + 1
    return after if layout.header and after < layout.width else None


class RowClassifier:
    def __init__(self, body: Body, layout: Layout, responses: set[int], request: Request) -> None:
        self.responses = responses  # the positions of the columns behind y
        self.body, self.layout, self.request = body, layout, request
        self.find_totals = request.config.data.totals == "leave-out"
        self.dropped: list[int] = []
        self.end = len(body.lines)
        self.gaps: Mask = np.zeros(self.end, bool)  # empty rows, and the comments right under them
        self.left_out = [LeftOut(line, Cause.ABOVE_HEADER.of()) for line in layout.strays]
        self.suspects: dict[int, str] = {}
        self.labels: dict[int, str] = {}
        self._examine(self._odd_rows())
        self._trim_tail()
        self.left_out.sort(key=lambda row: row.line)

    @cached_property
    def kept(self) -> Ints | None:
        """The data rows, or None if that is all of them."""
        if not self.dropped and self.end == len(self.body.lines):
            return None
        rows = np.ones(self.end, bool)
        rows[[index for index in self.dropped if index < self.end]] = False
        return np.flatnonzero(rows)

    def flag_summary_row(self, columns: list[Floats]) -> None:
        """Suspect an unlabelled sum; and an unlabelled mean if it stands apart, since a centre point looks the same."""
        rows = range(self.end) if self.kept is None else self.kept
        if not self.find_totals or len(rows) < 4:
            return
        line = int(self.body.lines[rows[-1]])
        if _last_is(np.sum, columns, 1e-4):
            self.suspects[line] = "This row is the sum of the rows above it"
        elif _last_is(np.mean, columns, 5e-3):
            first = self.layout.positions[0]
            last, *above = (self._row(int(rows[at])) for at in (-1, -2, -3))
            after_gap = last.line - above[0].line > above[0].line - above[1].line
            if after_gap or (not any(last.cells[: first + 1]) and all(any(row.cells[: first + 1]) for row in above)):
                self.suspects[line] = "This row is the mean of the rows above it"

    def _row(self, index: int) -> Row:
        return Row(int(self.body.lines[index]), self.body.row(index))

    def _odd_rows(self) -> Ints:
        empty: Mask = np.ones(self.end, bool)
        odd: Mask = np.zeros(self.end, bool)
        may_be_words: Mask | None = None  # in the first column of numbers
        for at, cells in sorted(self.body.cells.items()):
            is_text = not pa.types.is_floating(cells.type)
            if at in self.layout.numeric and empty.any():
                empty &= ~matches(cells, rf"\s*{cell.VALUE}\s*") if is_text else _is_nan(cells)
                may_be_words = empty.copy() if may_be_words is None else may_be_words
            if is_text:
                odd |= matches(cells, r".*\S.*" if at == spill_position(self.layout) else rf"\s*#.*|{_LABEL}")
        odd |= empty
        odd[1:] |= empty[:-1] if may_be_words is None else empty[:-1] & may_be_words[1:]
        if self.body.blank and len(rows := np.flatnonzero(empty)) > ROWS_SAMPLED:
            self.gaps[rows[self.body.blank(self.body.lines[rows])]] = True
            self.dropped += np.flatnonzero(self.gaps).tolist()
        return np.flatnonzero(odd & ~self.gaps)

    def _drop(self, index: int, row: Row, reason: Reason | None = None) -> None:
        self.dropped.append(index)
        if reason:
            self.left_out.append(LeftOut(row.line, reason))

    def _examine(self, odd: Ints) -> None:
        last_header, under_header = -2, [*self.layout.name_rows[1:], self.layout.units]
        for index in map(int, odd):
            row, after_gap = self._row(index), index > 0 and self.gaps[index - 1]
            if not row.filled:
                self._drop(index, row)
                self.gaps[index] = True
            elif self._repeats(row, self.layout.header) or (
                last_header != index - 1 and any(self._repeats(row, each) for each in self.layout.name_rows[1:])
            ):
                if after_gap:
                    raise _second_table(row)
                self._drop(index, row)
                last_header = index
            elif last_header == index - 1 and any(self._repeats(row, each) for each in under_header):
                self._drop(index, row)
                last_header = index
            elif _is_rule(row):
                self._drop(index, row)
            elif self._is_comment(row):
                self._drop(index, row, Cause.COMMENT.of() if self._holds_data(row) else None)
                self.gaps[index] = after_gap
            elif after_gap and self._ends_table(index, row):
                self._end_at(index)
                return
            elif self.find_totals and (label := self._label(row)):
                self.labels[index] = label

    def _repeats(self, row: Row, original: Row | None) -> bool:
        def spelling(each: Row) -> list[str]:
            return [name.casefold() for name in header_names(each.cells) if name]

        return bool(original and row.filled == original.filled and spelling(row) == spelling(original))

    def _is_comment(self, row: Row) -> bool:
        is_name = self.layout.positions[0] not in self.layout.numeric and (
            re.fullmatch(r"#\s?[A-Z]?\d+\w?", row.cells[0]) or (self.layout.hashed and row.values)
        )
        return cell.is_comment(row.cells[0] or row.cells[self.layout.positions[0] % len(row.cells)]) and not is_name

    def _holds_data(self, row: Row) -> bool:
        return any(map(cell.is_value, header_names(row.cells)))

    def _numeric_cells(self, row: Row) -> list[str]:
        return [text for at, text in enumerate(row.cells) if at in self.layout.numeric]

    def _ends_table(self, index: int, row: Row) -> bool:
        cells = self._numeric_cells(row)
        shape = self.layout.shape
        if resumes_table(self._block(index), self.layout, self.responses, self.request):
            return False
        is_among_data = shape.has_usual_labels(row) or (index + 1 < self.end and shape.fits(self._row(index + 1)))
        if is_among_data and shape.has_known_words(row) and self._has_shape(row) and not self._label(row):
            return False  # a block of samples may start with one that has no reading
        if any(map(cell.is_value, cells)):
            first = next(filter(None, cells))
            return cell.is_word(first) and not any(map(str.isdigit, first)) and not self._is_full(index + 1)
        return any(map(cell.is_word, cells)) or not (any(cells) or self._is_full(index + 1))

    def _block(self, index: int) -> Iterator[Row]:
        """The rows from here to the next blank line or summary."""
        rows = map(self._row, range(index, min(index + ROWS_SAMPLED, self.end)))
        return takewhile(lambda row: row.filled and not self._label(row), rows)

    def _is_full(self, index: int) -> bool:
        cells = self._numeric_cells(self._row(index)) if index < self.end else []
        return len(cells) == len(self.layout.numeric) and all(map(cell.is_value, cells))

    def _end_at(self, end: int) -> None:
        for row in map(self._row, range(end, self.end)):
            if self._repeats(row, self.layout.header):
                raise _second_table(row)
            is_wordy_data = self.layout.shape.lacks_results(row) and self._has_shape(row)
            if is_wordy_data or any(map(cell.is_value, self._numeric_cells(row))):
                self.left_out.append(LeftOut(row.line, Cause.BELOW_TABLE.of()))
        self.end = end

    def _label(self, row: Row) -> str:
        # Right of the row's numbers, whatever follows an unnamed column belongs to some working beside the table.
        names = self.layout.names if self.layout.header else row.cells
        numbers = next((at for at, text in enumerate(row.cells) if cell.is_value(text)), len(row.cells))
        inside = row.cells[: next((at for at in range(numbers, len(names)) if not names[at]), len(names))]
        return next(filter(cell.pattern(_LABEL).fullmatch, inside), "")

    def _trim_tail(self) -> None:
        # A label that many rows share is a kind of sample, such as SD or Max.
        # Subtotals recur too, but never twice running.
        uses = Counter(self.labels.values())
        running = {label for at, label in self.labels.items() if self.labels.get(at + 1) == label}
        self.labels = {
            at: label
            for at, label in self.labels.items()
            if uses[label] == 1 or (label not in running and re.match(f"(?i)({_TOTAL})", label))
        }
        dropped = set(self.dropped)
        rows = (index for index in range(self.end - 1, -1, -1) if index not in dropped)
        ragged = set(self.body.ragged.tolist())
        tail: list[int] = []
        for index in rows:
            if index in self.labels or (self._could_be_footer(index, ragged) and self._is_footer(index)):
                tail.append(index)
            else:
                break
        totals = [index for index in tail if re.match(f"(?i)({_TOTAL}|{_SPREAD})", self.labels.get(index, ""))]
        if tail and not totals:
            above = {at: cells[: tail[-1]] for at, cells in self.body.cells.items() if at in self.layout.numeric}
            totals = [index for index in tail if is_extreme(self._row(index), self.labels.get(index, ""), above)]
        for index in tail:
            row = self._row(index)
            if index not in self.labels:
                if index < min(totals, default=self.end) and self._has_shape(row):
                    break
                has_cells = row.filled == self.layout.width if self.layout.aligned else row.filled > 1
                self._drop(index, row, Cause.BELOW_TABLE.of() if has_cells else None)
            elif totals or self.labels[index] in self._numeric_cells(row):
                self._drop(index, row, Cause.SUMMARY.of(self.labels.pop(index)))
            else:
                break
        self._check_widths(sorted(ragged.difference(self.dropped)))
        for index, label in self.labels.items():
            if re.match(f"(?i)({_TOTAL})", label):
                self.suspects[int(self.body.lines[index])] = f"This row is labelled {quoted(label)}"

    def _could_be_footer(self, index: int, ragged: set[int]) -> bool:
        # Spares a clean file the search for its line ends.
        numbers = [cells[index].as_py() for cells in self.body.cells.values() if pa.types.is_floating(cells.type)]
        return index in ragged or not any(number is not None and number == number for number in numbers)

    def _is_footer(self, index: int) -> bool:
        row = self._row(index)
        words = [cell.is_word(text) and not text[0].isdigit() for text in self._numeric_cells(row)]
        if self.layout.aligned and words[:1] == [True] and len(row.cells) != self.layout.width:
            return True
        return not row.values and (any(words) or len(row.cells) == 1)

    def _has_shape(self, row: Row) -> bool:
        """Whether a row without values is laid out as the data are, and not as a note is."""
        layout, first = self.layout, row.cell(self.layout.positions[0])
        if not any(self._numeric_cells(row)) or (layout.aligned and len(row.cells) != layout.width):
            return False
        has_response = any(map(row.cell, self.responses))
        if layout.shape.lacks_results(row):
            return row.filled > 1 or (has_response and len(row.cells) >= layout.width)
        if first.endswith(":") or any(row.cells[layout.width :]) or len(row.cells) <= max(layout.shape.core, default=0):
            return False
        if layout.aligned and row.words == len(row.cells) > 2:  # a sentence, split at its spaces
            return False
        is_full = all(map(row.cell, layout.shape.core)) and row.filled > 1
        if layout.positions[0] in layout.numeric and first:  # where a note starts too
            is_labelled = layout.positions[0] in self.responses and row.filled > sum(
                map(bool, self._numeric_cells(row))
            )
            return (is_full or is_labelled) and not layout.aligned and len(first.split()) < 3
        return is_full or has_response

    def _check_widths(self, ragged: list[int]) -> None:
        width, spill = self.layout.width, spill_position(self.layout)
        if spill is not None:
            spilt = np.flatnonzero(matches(self.body.cells[spill].cast(pa.string()), r"\s*[0-9]+\s*"))
            ragged, width = sorted({*ragged, *spilt.tolist()}.difference(self.dropped)), spill
        ragged = [index for index in ragged if index < self.end]
        for index in ragged:
            row = self._row(index)
            is_last = index == len(self.body.lines) - 1
            extra = [text for text in row.cells[width:] if text]
            if (
                extra
                and not cell.is_comment(extra[0])
                and (spill is None or cell.is_value(extra[0]) or any(row.cells[self.layout.width :]))
            ):
                raise ReportError(
                    f"This row has more cells than the {width} that the table has: {quoted(' | '.join(row.cells))}. "
                    "Look for a stray delimiter or a decimal comma; or set delimiter, header or last_line under data.",
                    line=row.line,
                )
            if len(row.cells) < width and is_last and len(ragged) == 1 and (self.body.cut_off or self.layout.aligned):
                self._drop(index, row, Cause.CUT_SHORT.of())
            elif len(row.cells) < width and self.layout.aligned:
                raise ReportError(
                    f"This row has {counted(len(row.cells), 'cell')} and the table has {width}, and spaces do "
                    "not show which is missing. Write NA in the gap; or set delimiter, header or last_line under data.",
                    line=row.line,
                )


def _is_nan(cells: Any) -> Mask:
    return np.concatenate([np.isnan(from_arrow(chunk)) for chunk in getattr(cells, "chunks", [cells])])


def _is_rule(row: Row) -> bool:
    return bool(re.fullmatch(r"[-=_:+|]{4,}", "".join(row.cells))) and not all(map(cell.is_missing, row.cells))


def _second_table(row: Row) -> ReportError:
    return ReportError(
        "A second table with the same header starts here. Choose one with header and last_line under data.",
        line=row.line,
    )


def _last_is(summary: Callable[[Floats], Any], columns: list[Floats], within: float) -> bool:
    """Whether the last row is this summary of the rows above it, in every column of numbers."""
    columns = [values for values in columns if not (np.isnan(values[-1]) or _is_all_nan(values[:-1]))]

    def ends_in_summary(values: Floats) -> bool:
        above = values[:-1]
        if np.isnan(expected := summary(above)):  # only then is the column copied
            expected = summary(above[~np.isnan(above)])
        return bool(values[-1] and np.isclose(expected, values[-1], rtol=within, atol=0))

    with np.errstate(all="ignore"):
        return len(columns) > 1 and all(map(ends_in_summary, columns))


def _is_all_nan(values: Floats) -> bool:
    return bool(np.isnan(values[0]) and np.isnan(values).all())
