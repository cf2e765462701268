"""Rows that hold a statistic of the other rows, such as their total. Values find them; a label alone only asks."""

import math
import re
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from itertools import pairwise, takewhile
from typing import Any

import numpy as np

from ....arrays import Floats, Ints
from ....text import quoted
from ...table import Suspect
from ..values.cells import is_word, pattern
from ..values.interpret import matches
from .profile import Row, skeleton

MAX_SUMMARIES = 12
MAX_UNLABELLED = 3
ROWS_SEARCHED = 100  # above those, for the same label
_LABELS = {
    "sum": "(?:grand |sub-?)?totals?|sums?|summe|gesamt|somme",
    "mean": "means?|averages?|avg|mittelwert|moyenne|promedio|ø|⌀",
    "sd": r"sd|s\.d|std|std?\.? ?dev\w*|standard deviation",
    "sem": "sem?|standard error",
    "cv": "%? ?(?:rsd|cv)",
    "variance": "variance",
    "median": "median",
    "least": "min|minimum",
    "greatest": "max|maximum",
    "range": "range",
    "count": "n|count",
    "other": "slope|intercept|r2|r²",
}
_LABEL = r"(?i:\s*(?:{})(?: values?| of all| overall)?\s*(?:\(.*\))?[\s:.=%]*)"
_PRINCIPAL = ("sum", "mean", "sd")
_ALSO_A_NAME = re.compile("(?i)std|n|se|cv|min|max|minimum|maximum|count|range")


def suggested_statistic(cell: str) -> str:
    return next((name for name, words in _LABELS.items() if pattern(_LABEL.format(words)).fullmatch(cell)), "")


class _Statistics:
    """The statistics of a column without its last rows. The rest are summed once, however many ends are tried."""

    def __init__(self, values: Floats, closing: int) -> None:
        self.values, self.split = values, len(values) - closing
        head = values[: self.split]
        self.head = head[~np.isnan(head)] if np.isnan(total := head.sum()) else head
        self.total = self.head.sum() if np.isnan(total) else total

    @cached_property
    def _squares(self) -> float:
        return float(self.head.var() * len(self.head)) if len(self.head) else 0.0

    def _of(self, end: int) -> dict[str, Callable[[], list[float]]]:
        """Return, for each statistic of the rows before `end`, a call that gives its usual forms."""
        extra = self.values[self.split : end][~np.isnan(self.values[self.split : end])]
        n, total = np.float64(len(self.head) + len(extra)), self.total + extra.sum()

        def sd() -> float:
            between = len(self.head) * (self.total / max(len(self.head), 1) - total / n) ** 2
            return np.sqrt((self._squares + between + np.sum((extra - total / n) ** 2)) / (n - 1))

        def at(share: float) -> float:
            return np.quantile(np.append(self.head, extra), share) if n else np.nan

        return {
            "sum": lambda: [total],
            "mean": lambda: [total / n],
            "sd": lambda: [sd(), sd() * np.sqrt(1 - 1 / n)],
            "sem": lambda: [sd() / np.sqrt(n)],
            "cv": lambda: [sd() / total * n, 100 * sd() / total * n],
            "variance": lambda: [sd() ** 2],
            "median": lambda: [at(0.5)],
            "least": lambda: [at(0)],
            "greatest": lambda: [at(1)],
            "range": lambda: [at(1) - at(0)],
            "count": lambda: [n],
        }

    def held_by(self, row: int, end: int, names: Iterable[str], is_rounded: bool = False) -> set[str]:
        """Name those statistics of the rows before `end` that this row holds: to three digits, or as it is rounded."""
        if not (value := float(self.values[row])) or math.isnan(value):
            return set()
        found = self._of(end)
        third_digit = 0.501 * 10.0 ** (math.floor(math.log10(abs(value))) - 2)
        last_digit = 0.501 * 10.0 ** -_decimals(value)

        def is_telling(name: str, miss: float) -> bool:
            if name == "sum":  # each step of a doubling series is nearly the sum of those before it
                return miss <= last_digit or abs(value) > 2.1 * np.nanmax(np.abs(self.values[:end]))
            sd = found["sd"]()[0]
            return bool(sd) and (name != "mean" or miss < sd / 50)  # far from zero, every row is nearly the mean

        misses = [(name, abs(value - each)) for name in names if name in found for each in found[name]()]
        rounded = {name for name, miss in misses if is_rounded and miss <= last_digit}
        return rounded | {name for name, miss in misses if miss <= third_digit and is_telling(name, miss)}


class Summaries:
    """`closing` has the labels of the last rows, which are summaries. `suspects` has the lines that may be, and why.

    `numbers` starts with the `responses` columns behind y. `texts` starts with the `wordy` ones that should be numbers.
    """

    def __init__(
        self,
        numbers: list[Floats],
        responses: int,
        texts: list[Any],
        wordy: int,
        lines: Ints,
        row: Callable[[int], Row],
    ) -> None:
        self.lines, self.row = lines, row
        self.suspects: dict[int, Suspect] = {}
        self.labels = _new_labels(texts, len(lines))
        self.columns = [
            _Statistics(each, min(max(len(self.labels), MAX_UNLABELLED), len(lines) - 1)) for each in numbers
        ]
        self.responses = self.columns[:responses]
        # A row with a summary's label in place of a number cannot be data, whatever it holds.
        self.wordy = {at for at, label in _new_labels(texts[:wordy], len(lines)).items() if suggested_statistic(label)}
        start = next((at for at in self.labels if self._starts_summaries(at)), len(lines))
        self.closing = [label for at, label in self.labels.items() if at >= start]
        if not self.closing:
            self._suspect_closing_rows()
        for cells in texts:
            self._suspect_totals(cells[:start])

    def _held(self, at: int, end: int, names: Collection[str], is_rounded: bool = False) -> set[str]:
        """Name the statistics that a row holds in y and a second column; or throughout, if it is so labelled."""
        held = {each: each.held_by(at, end, names, is_rounded) for each in self.columns if np.isfinite(each.values[at])}
        found = {name for name in names if sum(name in own for own in held.values()) > 1}
        named = suggested_statistic(self.labels.get(at, ""))
        is_as_named = named in names and held and all(each.held_by(at, end, [named], True) for each in held)
        return found.intersection(*(held[each] for each in self.responses if each in held)) | (
            {named} if is_as_named else set()
        )

    def _starts_summaries(self, start: int) -> bool:
        rows = [at for at in self.labels if at >= start and any(np.isfinite(each.values[at]) for each in self.columns)]
        has_principal = start in rows and any(at in self.wordy or self._held(at, start, _PRINCIPAL) for at in rows)
        if rows == [start] and not suggested_statistic(self.labels[start]) and self._may_be_a_replicate(start):
            return False
        return has_principal and all(at in self.wordy or self._held(at, start, _LABELS) for at in rows)

    def _may_be_a_replicate(self, at: int) -> bool:
        """Whether a row repeats an x from above, and has y rounded as there: so is a check standard at mid-range."""
        is_repeat = any(each.values[at] in each.values[:at] for each in self.columns if each not in self.responses)
        return is_repeat and all(
            _decimals(each.values[at]) <= max(map(_decimals, each.values[:at][-9:])) for each in self.responses
        )

    def _suspect_closing_rows(self) -> None:
        labelled = list(takewhile(lambda at: suggested_statistic(self.labels[at]), reversed(self.labels)))
        if any(not _ALSO_A_NAME.fullmatch(self.labels[at]) or self._held(at, labelled[-1], _LABELS) for at in labelled):
            for at in labelled:
                self._suspect(at, self.labels[at], "", suggested_statistic(self.labels[at]) == "other")
        last = len(self.lines) - 1
        for at in (at for at in self.labels or range(last + 1 - MAX_UNLABELLED, last + 1) if at >= 3):
            label, is_last = self.labels.get(at, ""), at == last
            sums = sum(bool(each.held_by(at, at, ["sum"])) for each in self.columns)
            is_rounded = bool(label) and is_last and all(each.values[at] % 1 for each in self.responses)
            if sums > (0 if label and is_last else 1) and (label or is_last or self._stands_apart(at)):
                self._suspect(at, label, "holds the sum of the rows above it")
            elif self._held(at, at, ["mean"], is_rounded) and (
                label or self._stands_apart(at)
            ):  # as a centre point does
                self._suspect(at, label, "holds the mean of the rows above it")
            elif label and at == min(self.labels) and self._follows_a_gap(at) and at not in labelled:
                self._suspect(at, label, "follows a blank line, with a label unlike those above")

    def _suspect(self, at: int, label: str, sign: str = "", is_no_sample: bool = False) -> None:
        self.suspects[int(self.lines[at])] = Suspect(
            f"This row {sign or f'is labelled {quoted(label)}'}", label, is_no_sample
        )

    def _follows_a_gap(self, at: int) -> bool:
        """Whether a blank line comes before this row, and before none of those just above it."""
        steps = np.diff(self.lines[max(at - ROWS_SEARCHED, 0) : at + 1])
        return bool(steps[-1] > steps[:-1].max())

    def _stands_apart(self, at: int) -> bool:
        return self._follows_a_gap(at) or self.row(at).filled < min(self.row(at - back).filled for back in (1, 2))

    def _suspect_totals(self, cells: Any) -> None:
        """A label that rows in turn share is a kind of sample. One such as A Total must also hold its block's total."""
        words = f"{_LABELS['sum']}|{_LABELS['mean']}"
        rows = np.flatnonzero(matches(cells, _LABEL.format(rf"(?:\S+ )?(?:{words})")))[:ROWS_SEARCHED].tolist()
        labels = {at: cells[at].as_py().strip() for at in rows}
        running = {label for at, label in labels.items() if labels.get(at + 1) == label}
        for before, at in pairwise([-1, *rows]):
            blocks = (_Statistics(each.values[before + 1 : at + 1], 1) for each in self.responses if at - before > 2)
            is_held = any(each.held_by(-1, each.split, ("sum", "mean"), True) for each in blocks)
            if labels[at] not in running and (is_held or suggested_statistic(labels[at])):
                self._suspect(at, labels[at], "", True)


def _decimals(value: float) -> int:
    return len(f"{value:.12f}".rstrip("0").partition(".")[2])


def _new_labels(texts: list[Any], size: int) -> dict[int, str]:
    """Return the labels of the last rows, as far up as each has one that is unlike those above it."""
    first = max(size - MAX_SUMMARIES - ROWS_SEARCHED, 0)
    columns = [[(each or "").strip() for each in cells[first:].to_pylist()] for cells in texts]
    labels: dict[int, str] = {}
    for at in range(size - 1, max(size - 1 - MAX_SUMMARIES, 1), -1):
        own = [(cells[at - first], cells[: at - first]) for cells in columns if is_word(cells[at - first])]
        label, above = own[0] if own else ("", [""])
        is_sample = len(own) > 1 and not suggested_statistic(label)  # it has a kind as well as a name
        if is_sample or label in above or list(map(skeleton, above)).count(skeleton(label)) > 1:
            break
        labels = {at: label} | labels
    return labels
