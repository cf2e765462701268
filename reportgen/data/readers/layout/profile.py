"""What a table's rows look like, so that a line can be told to be one of them or not."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

from ..values.cells import DASHES, NUMBER, is_comment, is_missing, is_plain, is_value, is_word, pattern

_NO_RESULT = (
    r"(?i:n\.?/?[df]\.?|bdl|b?lo[dq]|undet\w*|not? \w+|no_?(?:peak|data|ct)|[<>≤≥].*|\*+|#{3,}|\?{2,}|[-+]?inf"
    r"|ove?r(?:[ _]?(?:flo?w|load|range))?|under[ _]?(?:flow|range)|out of range|sat(?:urated)?\.?|err(?:or)?"
    r"|fail(?:ed)?|invalid|masked|missing)"
)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def values(self) -> int:
        return sum(map(is_value, self.cells))

    @property
    def words(self) -> int:
        return sum(map(is_word, self.cells))

    @property
    def is_comment(self) -> bool:
        return is_comment(next(filter(None, self.cells), ""))

    @property
    def has_whole_numbers(self) -> bool:
        """Whether it has a name and then whole numbers, as a header of years or wavelengths does."""
        numbers = filter(is_value, self.cells)
        return all(cell.isdecimal() and len(cell) < 10 for cell in numbers) and not is_value(self.cells[0])

    @property
    def is_numbered(self) -> bool:
        """Whether those numbers rise, too."""
        numbers = map(int, filter(is_value, self.cells))
        return self.has_whole_numbers and all(one < other for one, other in pairwise(numbers))

    def cell(self, at: int) -> str:
        return self.cells[at] if at < len(self.cells) else ""


class TableProfile:
    """What each column holds, in a sample of the rows that have values."""

    def __init__(self, rows: Sequence[Row], width: int, missing: Collection[str]) -> None:
        self.size, self.missing = len(rows), missing
        self.columns = list(zip_longest(*(row.cells for row in rows), [""] * width, fillvalue=""))[:width]
        self.present = [[cell for cell in column if not self._is_missing(cell)] for column in self.columns]
        self.counts = [sum(map(is_value, cells)) for cells in self.present]
        self.numeric = {at for at, cells in enumerate(self.present) if cells and 2 * self.counts[at] >= len(cells)}
        self.plain = {at for at in self.numeric if all(map(is_plain, self.present[at]))}

    @cached_property
    def block(self) -> list[int]:
        """The runs of columns, between empty ones, that are full of values. Settings may stand in the others."""
        runs = (list(run) for _, run in groupby(range(len(self.columns)), lambda at: any(self.columns[at])))
        enough = 0.75 * max(self.counts, default=0)
        return [at for run in runs if any(self.counts[at] >= enough for at in run) for at in run]

    @cached_property
    def core(self) -> list[int]:
        """The columns in which a row of data is expected to have values."""
        numeric = [at for at in self.block if at in self.numeric]
        return [at for at in numeric if self.counts[at] >= max(2, self.size / 4)] or numeric

    def fits(self, row: Row) -> bool:
        """Whether the row has values, and no words, where the others have values."""
        has_values = any(is_value(row.cell(at)) for at in self.core)
        return has_values and not any(self._is_out_of_place(row.cell(at), at) for at in self.core)

    def is_complete(self, row: Row) -> bool:
        return self.fits(row) and all(is_value(row.cell(at)) for at in self.core)

    def is_data(self, row: Row) -> bool:
        """Whether a row under the header is data, and not units or more names."""
        if row.values and not self.has_only_settings(row):
            return True
        return not row.is_comment and self.lacks_results(row)

    def has_only_settings(self, row: Row) -> bool:
        """Whether the row has words over the table's values, and its own values stand beside the table."""
        own = [at for at, cell in enumerate(row.cells) if is_value(cell)]
        return all(is_word(row.cell(at)) for at in self.core) and not any(
            at in self.block and self.counts[at] > 1 for at in own
        )

    def lacks_results(self, row: Row) -> bool:
        """Whether this is a row of data with words for values, as those words or its labels show."""
        own = bool(row.values)  # a row with values is in the sample itself
        is_labelled = any(labels[_skeleton(row.cell(at))] > own for at, labels in self._labels.items())
        return self.has_known_words(row) or (is_labelled and bool(self._in_place_of_values(row)))

    def has_known_words(self, row: Row) -> bool:
        """Whether it has words for values, and they are such as ND, or recur in other rows."""
        cells, own = self._in_place_of_values(row), bool(row.values)
        return bool(cells) and all(
            self._is_missing(cell) or self._results[cell] > own or pattern(_NO_RESULT).fullmatch(cell) for cell in cells
        )

    def has_usual_labels(self, row: Row) -> bool:
        return all(labels[_skeleton(row.cell(at))] for at, labels in self._labels.items() if row.cell(at))

    def has_a_usual_label(self, row: Row) -> bool:
        return any(labels[_skeleton(row.cell(at))] for at, labels in self._labels.items())

    def _in_place_of_values(self, row: Row) -> list[str]:
        cells = map(row.cell, self.numeric)
        return [cell for cell in cells if cell and cell not in DASHES and not is_value(cell)]

    @cached_property
    def _results(self) -> Counter[str]:
        """What the columns of numbers hold, words included."""
        return Counter(cell for cells in zip(*(self.columns[at] for at in self.numeric)) for cell in set(cells))

    @cached_property
    def _labels(self) -> dict[int, Counter[str]]:
        return {at: Counter(map(_skeleton, self.present[at])) for at in self.block if at not in self.numeric}

    def _is_missing(self, cell: str) -> bool:
        return is_missing(cell) or cell in self.missing

    def _is_out_of_place(self, cell: str, at: int) -> bool:
        if self._is_missing(cell) or is_plain(cell):
            return False
        # Over bare numbers, 260nm or a date is a name.
        others = (each for each in self.present[at] if each != cell)
        return is_word(cell) or (not pattern(NUMBER).fullmatch(cell) and all(map(is_plain, others)))


def _skeleton(label: str) -> str:
    return re.sub(r"\d+", "0", label)
