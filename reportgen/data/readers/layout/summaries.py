"""Find rows that hold a statistic of the other rows, such as their total. Values find them; a label only asks."""

import math
import re
from collections.abc import Callable, Collection, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ....arrays import Floats, Ints
from ....text import quoted
from ...table import Suspect
from ..values.cells import is_word, matches, pattern

CLOSING_ROWS = 12
ROWS_SEARCHED = 100  # above those, for the same label
LINEST_ROWS, MAX_ROWS_REFITTED = 5, 100_000
# For each statistic, the labels that suggest it, and its usual forms.
_STATISTICS: dict[str, tuple[str, Callable[[Floats], Any]]] = {
    "sum": ("(?:grand |sub-?)?totals?|sums?|summe|gesamt|somme", np.sum),
    "mean": ("means?|averages?|avg|mittelwert|moyenne|promedio|ø|⌀", np.mean),
    "geomean": (r"geom?(?:etric)?\W?\s?mean", lambda x: np.exp(np.log(x).mean())),
    "sd": (r"sd|s\.d|std|std?\.? ?dev\w*|standard deviation", lambda x: [x.std(ddof=1), x.std()]),
    "sem": ("sem?|standard error", lambda x: x.std(ddof=1) / math.sqrt(len(x))),
    "cv": ("%? ?(?:rsd|cv)", lambda x: x.std(ddof=1) / x.mean() * np.array([1, 100])),
    "variance": ("variance", lambda x: x.var(ddof=1)),
    "median": ("median", np.median),
    "least": ("min|minimum", np.min),
    "greatest": ("max|maximum", np.max),
    "range": ("range", np.ptp),
    "count": ("n|count", len),
    "fit": ("slope|intercept|r2|r²", lambda x: np.nan),
}
_MEANS = ("mean", "geomean")
_PRINCIPAL = ("sum", *_MEANS, "sd")
_LABEL = r"(?i:\s*(?:{})(?: values?| of all| overall)?(?:\s*(?:±|\+/?-)[^(]*)?\s*(?:\(.*\))?[\s:.=%]*)"
_ALSO_A_NAME = re.compile("(?i)std|n|se|cv|min|max|minimum|maximum|count|range")


def suggested_statistic(cell: str) -> str:
    return next((name for name, (words, _) in _STATISTICS.items() if pattern(_LABEL.format(words)).fullmatch(cell)), "")


def _mentioned_statistic(label: str) -> str:
    """Return the statistic that a label names, perhaps among other words, as Class average does."""
    return next(filter(None, map(suggested_statistic, [label, *label.split()])), "")


def _decimals(value: float) -> int:
    return len(f"{value:.12f}".rstrip("0").partition(".")[2])


def _is_statistic(value: float, name: str, above: Floats, as_rounded: bool = False) -> bool:
    """Tell whether a value is this statistic of those above it: to three digits, or perhaps just as it is rounded."""
    above = above[~np.isnan(above)] if np.isnan(above.sum()) else above
    if len(above) < 2 or not abs(value) > 0:
        return False
    miss = np.abs(value - np.asarray(_STATISTICS[name][1](above))).min()
    is_rounding = miss <= 0.501 * 10.0 ** -_decimals(value)
    if not miss <= 0.501 * 10.0 ** (math.floor(math.log10(abs(value))) - 2) or (as_rounded and is_rounding):
        return as_rounded and is_rounding
    if name == "sum":  # each step of a doubling series is nearly the sum of those before it
        return is_rounding or abs(value) > 2.1 * np.abs(above).max()
    return miss < above.std() / (50 if name in _MEANS else 1)  # far from zero, every row is nearly the mean


def _holds_line(x: Floats, y: Floats, at: int) -> bool:
    """Tell whether a row holds the slope and intercept of those above it, to three digits, as LINEST writes them."""
    if np.count_nonzero(rows := np.isfinite(x[:at] + y[:at])) < 3 or not (x[at] % 1 or y[at] % 1):
        return False
    xs, ys = x[:at][rows], y[:at][rows]
    mean_x, mean_y = xs.sum() / len(xs), ys.sum() / len(ys)
    slope = (xs - mean_x) @ (ys - mean_y) / ((xs - mean_x) @ (xs - mean_x))
    pairs = zip(sorted([x[at], y[at]]), sorted([slope, mean_y - slope * mean_x]))
    return all(abs(cell - value) <= 5e-3 * abs(value) for cell, value in pairs)


class Summaries:
    """Summaries are sought in columns of `numbers` and of `texts`, both by position; a column may be in both."""

    def __init__(self, numbers: dict[int, Floats], texts: dict[int, Any], responses: set[int], lines: Ints) -> None:
        self.numbers, self.texts, self.responses, self.lines = numbers, texts, responses & numbers.keys(), lines
        self.size, self.misplaced = len(lines), set[int]()  # the rows with a summary's label in place of a number
        self.labels = dict(self._new_labels())

    def closing(self) -> list[str]:
        """Return the labels of the last rows, if each is a statistic of those above, and one a sum, mean or SD."""
        for start in (at for at in self.labels if all(self.labels.get(each) for each in range(at, self.size))):
            rows = [at for at in range(start, self.size) if self._filled(at)]
            if start not in rows or (rows == [start] and self._may_be_a_replicate(start)):
                continue
            has_principal = any(at in self.misplaced or self._holds(at, start, _PRINCIPAL) for at in rows)
            if has_principal and all(at in self.misplaced or self._holds(at, start, _STATISTICS) for at in rows):
                return [self.labels[at] for at in range(start, self.size)]
        return []

    def suspects(self, end: int) -> Iterator[tuple[int, Suspect]]:
        """Yield the lines, of the rows before `end`, that may be summaries."""
        for at, label in self.labels.items() if end == self.size else ():
            if sign := self._sign(at, label):
                yield int(self.lines[at]), Suspect(f"This row {sign}", label, suggested_statistic(label) == "fit")
        for at in range(self._linest_start(end), end):
            yield int(self.lines[at]), Suspect("This row seems to hold a fit of the data, as from LINEST", "", True)
        for cells in self.texts.values():
            for at, label in self._totals(cells[:end]):
                yield int(self.lines[at]), Suspect(f"This row is labelled {quoted(label)}", label, True)

    def _linest_start(self, end: int) -> int:
        """Return the closing row that holds a line's coefficients under y and its neighbour, or else `end`."""
        pairs = [(x, y) for y in self.responses for x in (y - 1, y + 1) if x in self.numbers]
        rows = range(max(end - LINEST_ROWS, 0), end) if end * len(pairs) <= MAX_ROWS_REFITTED else ()
        return next((at for at in rows for x, y in pairs if _holds_line(self.numbers[x], self.numbers[y], at)), end)

    def _sign(self, at: int, label: str) -> str:
        """Say why one of the last rows may be a summary, if it may."""
        is_last, named, is_no_name = at == self.size - 1, suggested_statistic(label), not _ALSO_A_NAME.fullmatch(label)
        rest = (self.labels.get(each, "") for each in range(at, self.size) if self._filled(each))
        # Fe total is a name, unless it dwarfs the other rows.
        word, ys = _mentioned_statistic(label), map(self.numbers.__getitem__, self.responses)
        is_mentioned = word == "mean" or (word == "sum" and any(y[at] > np.nansum(y[:at]) / 2 for y in ys))
        is_labelled = (is_no_name or self._holds(at, at, [named])) if named else is_mentioned
        if is_labelled and all(map(_mentioned_statistic, rest)):
            return f"is labelled {quoted(label)}"
        steps = np.diff(self.lines[max(at - ROWS_SEARCHED, 0) : at + 1])
        is_apart = steps[-1] > steps[:-1].max()
        stands_out = label or is_apart or any(is_word((each[0].as_py() or "").strip()) for each in self.texts.values())
        columns = self._filled(at).values() if stands_out or is_last else ()
        if sum(_is_statistic(each[at], "sum", each[:at]) for each in columns) > (0 if label and is_last else 1):
            return "holds the sum of the rows above it"
        is_rounded = bool(label) and is_last and all(self.numbers[each][at] % 1 for each in self.responses)
        # A plain centre point holds the mean too.
        if stands_out and (self._holds(at, at, ["mean"], is_rounded) or self._holds(at, at, ["geomean"])):
            return "holds the mean of the rows above it"
        if self._is_bare_mean(at, is_apart):
            return "holds the mean of the rows above it"
        is_block = label and is_apart and at - 1 not in self.labels
        return "follows a blank line, with a label unlike those above" if is_block else ""

    def _is_bare_mean(self, row: int, is_apart: bool) -> bool:
        """Tell whether a row's numbers are all the means of those above, and it stands out from them in its form."""
        filled = [each[: row + 1] for each in self._filled(row).values()]
        if not (filled and all(_is_statistic(each[-1], "mean", each[:-1], as_rounded=True) for each in filled)):
            return False
        for at, values in self.numbers.items():
            above = values[max(row - ROWS_SEARCHED, 0) : row]
            if np.isnan(values[row]):
                is_apart |= bool(np.isfinite(above).all())
            else:  # A centre point's x may have one more decimal, but not its reading.
                is_apart |= _decimals(values[row]) > max(map(_decimals, above)) + (at not in self.responses)
        return is_apart

    def _new_labels(self) -> Iterator[tuple[int, str]]:
        """Yield the last rows that have no label, or one word of their own: not one from above, nor one such as S7."""
        first = max(self.size - CLOSING_ROWS - ROWS_SEARCHED, 0)
        columns = {at: [(each or "").strip() for each in cells[first:].to_pylist()] for at, cells in self.texts.items()}
        for row in range(max(self.size - CLOSING_ROWS, 3), self.size):
            words = [(at, cells[row - first]) for at, cells in sorted(columns.items()) if is_word(cells[row - first])]
            at, label = next(iter(words), (-1, ""))
            named = suggested_statistic(label)
            if named and at in self.numbers:
                self.misplaced.add(row)
            is_one_word = not (words[1:] or re.match(r"[^(]*\d", label))
            is_new = (
                label
                and label not in columns[at][: row - first]
                and (named or is_one_word or _mentioned_statistic(label) == "mean")
            )
            if is_new or (not label and row >= self.size - 3):
                yield row, label

    def _filled(self, row: int) -> dict[int, Floats]:
        return {at: values for at, values in self.numbers.items() if np.isfinite(values[row])}

    def _holds(self, row: int, end: int, names: Collection[str], as_rounded: bool = False) -> bool:
        """Tell whether a row is one of these statistics in y and another column, or throughout if so labelled."""
        filled, named = self._filled(row), suggested_statistic(self.labels[row])
        for name in names:
            is_loose = as_rounded or name == named
            held = {at for at, values in filled.items() if _is_statistic(values[row], name, values[:end], is_loose)}
            is_throughout = name == named and held == set(filled) != set()
            if is_throughout or (len(held) > 1 and held >= self.responses & filled.keys()):
                return True
        return False

    def _may_be_a_replicate(self, row: int) -> bool:
        """Tell whether a row repeats an x from above with y rounded as there, as a check standard at mid-range does."""
        ys = [self.numbers[at] for at in self.responses]
        xs = [each for at, each in self.numbers.items() if at not in self.responses]
        is_alike = all(_decimals(each[row]) <= max(map(_decimals, each[:row][-9:])) for each in ys)
        return is_alike and not suggested_statistic(self.labels[row]) and any(each[row] in each[:row] for each in xs)

    def _totals(self, cells: Any) -> Iterator[tuple[int, str]]:
        """Yield the rows labelled Total or Mean, but never twice running; and such as A Total, if they hold that."""
        words = "|".join(_STATISTICS[name][0] for name in ("sum", "mean"))
        rows = np.flatnonzero(matches(cells, _LABEL.format(rf"(?:\S+ )?(?:{words})")))[:ROWS_SEARCHED].tolist()
        labels = {at: cells[at].as_py().strip() for at in rows}
        running = {label for at, label in labels.items() if labels.get(at + 1) == label}
        for before, at in pairwise([-1, *rows]):
            ys = [self.numbers[each] for each in self.responses]
            is_held = any(_is_statistic(y[at], name, y[before + 1 : at], True) for y in ys for name in ("sum", "mean"))
            if labels[at] not in running and (is_held or suggested_statistic(labels[at])):
                yield at, labels[at]
