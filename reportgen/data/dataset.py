"""A table with its config's names, and the account of which rows are fitted and why the others are not."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from msgspec import Struct, structs

from ..arrays import Floats, Ints, Mask
from ..config.convert import number
from ..config.schema import ColumnKeys, Config, ConstantKeys, UnknownRows
from ..errors import Fault, ReportError, at_key, suggestion
from ..expressions.converter import Converter
from ..expressions.evaluate import evaluate
from ..expressions.syntax import Call, Defined, Expression, Name, Text, beside_text, is_condition, walk
from ..expressions.unit_inference import is_plain, variable_unit
from ..expressions.units import Scalar, Unit, parse_unit, unstated
from ..text import counted, listing, quoted
from .column import Column
from .converting import ConvertingScope
from .levels import Variants, ambiguous_case, case_variants, may_mean_case, respelt
from .scope import SERIES, split_unit
from .table import MAX_LINES_LISTED, DataTable, LeftOut, Reading

MAX_CELLS_NAMED = 5
OUTSIDE_WHERE = "outside where"


class Constant(Struct):
    """A constant, with its standard uncertainty."""

    value: float
    uncertainty: float
    unit: Unit
    df: float = np.inf
    rows: int = 0


class RowAudit(Struct, omit_defaults=True):
    file: str
    sha256: str
    reading: Reading
    rows_read: int
    rows_used: int
    left_out: list[LeftOut]
    left_out_counts: dict[str, int]
    rows_left_out: int  # those lost or excluded; not those outside `where` or put to another use
    merged_levels: dict[str, Variants] = {}  # by column

    def lines_for(self, reason: str) -> list[int]:
        """Those that are listed, which may be fewer than are counted."""
        return [row.line for row in self.left_out if row.reason == reason]


class RowFilter:
    """The rows still in play. Nothing leaves without a reason."""

    def __init__(self, table: DataTable) -> None:
        self.table = table
        self.active: Mask = np.ones(len(table.lines), bool)
        self.listed = list(table.left_out)
        self.counts = Counter(table.left_out_counts)
        self.lost = self.counts.total()

    def copy(self) -> "RowFilter":
        other = RowFilter(self.table)
        other.active, other.listed, other.counts = self.active.copy(), list(self.listed), self.counts.copy()
        other.lost = self.lost
        return other

    def remove(self, rows: Mask | Ints, reason: str, lost: bool = True) -> Ints:
        leaving: Any = np.flatnonzero(rows & self.active) if rows.dtype == bool else rows[self.active[rows]]
        if len(leaving):
            self.active[leaving] = False
            self.counts[reason] += len(leaving)
            self.lost += lost * len(leaving)
            if reason != OUTSIDE_WHERE:
                self.listed += [LeftOut(line, reason) for line in self.table.lines[leaving[:MAX_LINES_LISTED]].tolist()]
        return leaving

    def audit(self) -> RowAudit:
        table, used = self.table, int(np.count_nonzero(self.active))
        listed = sorted(self.listed, key=lambda row: row.line)[:MAX_LINES_LISTED]
        read = used + self.counts.total()
        return RowAudit(table.file, table.sha256, table.reading, read, used, listed, dict(self.counts), self.lost)


class Dataset:
    def __init__(self, table: DataTable, config: Config, is_member: bool = False) -> None:
        self.table, self.config = structs.replace(table, columns=dict(table.columns)), config
        self.units: dict[str, Unit] = {}
        self.converter = Converter(self.units)
        self.scope = ConvertingScope(config, table.headers, self.converter)
        self.declared = {name: config.columns[key] for name, key in self.scope.declared().items()}
        self.row_filter = RowFilter(table)
        self.constants = given_constants(config)
        self.values: dict[str, Any] = {**table.columns, **{name: each.value for name, each in self.constants.items()}}
        self.is_member = is_member  # of a batch, whose exclusions may belong to other members
        self.unknown_rows: Ints = np.empty(0, int)
        self.merged_levels: dict[str, Variants] = {}
        self._set_units()
        if config.by:
            with at_key("by"):
                self.category(config.by)

    def _set_units(self) -> None:
        for name, column in list(self.table.columns.items()):
            declared = self.keys(name).unit
            if declared and column.is_converted:
                with at_key("columns", split_unit(name)[0], "unit"):
                    self._replace(column.in_unit(declared))
            if text := declared or column.unit or split_unit(name)[1]:
                self.units[name] = parse_unit(text)
        self.units |= {name: known.unit for name, known in self.constants.items()}

    def _replace(self, column: Column) -> None:
        self.table.columns[column.name] = self.values[column.name] = column

    def keys(self, name: str) -> ColumnKeys:
        return self.declared.get(name) or ColumnKeys()

    def label(self, name: str) -> str:
        return self.keys(name).label or split_unit(name)[0]

    def bind(self, text: str) -> Expression:
        """The expression, once letter case is settled in the columns that it compares with text."""
        expression = self.scope.bind(text)
        for node in walk(expression):
            match node:
                case Call(_, (Name(name), Text(value)) | (Text(value), Name(name))) if name in self.table.columns:
                    self._merge_case(self.table.columns[name], value)
        return expression

    def category(self, text: str) -> Column:
        """A column whose values are taken as levels."""
        self._merge_case(self.column(text))
        return self.column(text)

    def _merge_case(self, column: Column, compared: str | None = None) -> None:
        """Doubtful levels are refused only where they matter: in the rows in play, or as the text that is compared."""
        rule = self.keys(column.name).case
        if column.kind != "text" or column.text is None or column.name == SERIES or rule == "keep":
            return
        variants = case_variants(column)
        for first in [each for each in variants if not rule and may_mean_case([each, *variants[each]])]:
            spellings = [first, *variants.pop(first)]
            in_play = [each for each in spellings if self.row_filter.active[column.rows_at(column.level(each))].any()]
            if len(in_play) > 1 and (compared is None or compared.casefold() == first.casefold()):
                raise ambiguous_case(self.label(column.name), in_play)
        if variants:
            self._replace(respelt(column, variants))
            self.merged_levels[self.label(column.name)] = variants

    def evaluate(self, expression: Expression) -> Floats:
        return np.broadcast_to(evaluate(expression, self.values), len(self.table.lines))

    def column(self, text: str) -> Column:
        """A column of the file, or one worked out from them."""
        expression = self.bind(text)
        if isinstance(expression, Name) and expression.name in self.table.columns:
            return self.table.columns[expression.name]
        return Column(expression.name if isinstance(expression, Defined) else text, self.evaluate(expression))

    def numeric_columns(self, expressions: Iterable[Expression]) -> list[Column]:
        """The columns that these expressions do arithmetic on."""
        found: dict[str, Column] = {}
        for expression in expressions:
            nodes, as_text = list(walk(expression)), beside_text(expression)
            for name in self.scope.column_names(expression):
                if nodes.count(Name(name)) > as_text.count(name):
                    found[name] = self.table.columns[name]
        return list(found.values())

    def refuse_unreadable(self, columns: Iterable[Column], rows: Mask) -> None:
        faults = []
        for column in columns:
            column.numbers()
            bad = np.empty(0, int) if column.unreadable is None else np.flatnonzero(column.unreadable & rows)
            for row in bad[:MAX_CELLS_NAMED]:
                faults.append(Fault(self._unreadable(column, row, bad), line=int(self.table.lines[row])))
        if faults:
            raise ReportError(faults)

    def _unreadable(self, column: Column, row: int, all_rows: Any) -> str:
        text = quoted(column.cell(row))
        kind = {"date": "a date", "clock": "a time"}.get(column.kind, f"a number{column.unit and ' in ' + column.unit}")
        is_huge = column.kind == "number" and abs(column.reading(column.cell(row))) > 1e150
        message = f"{text} in column {column.name} is {'too large to be a reading' if is_huge else f'not {kind}'}."
        if row == all_rows[:MAX_CELLS_NAMED][-1]:
            more = len(all_rows) - MAX_CELLS_NAMED
            message += f" Nor {'is' if more == 1 else 'are'} {counted(more, 'more cell')}." if more > 0 else ""
            message += (
                f" Correct the cell, exclude the line, or put missing: [{text}] under data to leave such rows out."
            )
        return message

    def refuse_rows(self, rows: Mask, problem: str) -> None:
        if rows.any():
            lines = np.unique(self.table.lines[rows])
            if len(lines) > 1:
                problem += f" The same holds on {'line' if len(lines) == 2 else 'lines'} {listing(lines[1:], most=8)}."
            raise ReportError(problem, line=lines[0])

    def condition(self, text: str) -> Mask:
        """The active rows that meet a condition. Those for which it cannot be told are left out."""
        expression = self.bind(text)
        if not is_condition(expression):
            raise ReportError(f'{quoted(text)} is not a condition. Compare something, as in t < 30 or kind == "blank".')
        truth = self.evaluate(expression)
        undecided = np.isnan(truth) & self.row_filter.active
        self.refuse_unreadable(self.numeric_columns([expression]), undecided)
        self.row_filter.remove(undecided, f"no value for the condition {text}")
        return (truth == 1) & self.row_filter.active

    def matching(self, text: str) -> Mask:
        rows = self.condition(text)
        if not rows.any():
            compared = [
                name
                for name in self.scope.column_names(self.scope.bind(text))
                if self.table.columns[name].kind == "text"
            ]
            hints = [suggestion("", self.table.columns[name].labels[1], f"values of {name}") for name in compared]
            raise ReportError(f"No row meets {text}.{''.join(hints)}")
        return rows

    def exclude(self) -> None:
        column = cache(self.column)
        for index, exclusion in enumerate(self.config.exclude):
            with at_key("exclude", index):
                if exclusion.id:
                    rows = self._with_label(column(self.config.id), exclusion.id)
                else:
                    rows = self._on_line(exclusion.line or 0)
                if exclusion.series:
                    rows = np.intersect1d(rows, self._with_label(column(SERIES), exclusion.series))
                if not len(rows) and not self.is_member:
                    span = f"{self.table.lines[0]} to {self.table.lines[-1]}"
                    raise ReportError(f"Line {exclusion.line} is not a row of data; those are on lines {span}.")
            self.row_filter.remove(rows, f"excluded: {exclusion.reason}" if exclusion.reason else "excluded")

    def _on_line(self, line: int) -> Ints:
        lines = self.table.lines
        wanted = lines.dtype.type(min(line, int(lines[-1]) + 1))  # of their type, or they would all be converted
        return np.arange(np.searchsorted(lines, wanted), np.searchsorted(lines, wanted, "right"))

    def _with_label(self, column: Column, label: str) -> Ints:
        if self.is_member and column.find_level(label) is None:
            return np.empty(0, int)
        rows = column.rows_at(column.level(label))
        # Samples 1.1 and 1.10 are one number but two names.
        as_written = [row for row in rows.tolist() if column.cell(row) == label]
        return np.array(as_written) if as_written else rows

    def select(self) -> None:
        """Set aside the rows that are not fitted, in the documented order."""
        self.exclude()
        calibration = self.config.calibration
        if calibration and isinstance(calibration.unknowns, UnknownRows):
            with at_key("calibration", "unknowns", "where"):
                # A plate with no unknowns is an ordinary night in a batch; alone, it is more likely a typo.
                rows = (self.condition if self.is_member else self.matching)(calibration.unknowns.where)
            self.unknown_rows = self.row_filter.remove(rows, "an unknown", lost=False)
        sources = {}
        for name, keys in self.config.constants.items():
            if keys.mean:
                with at_key("constants", name):
                    sources[name] = self.matching(keys.where)
                    self.constants[name] = self._mean(name, keys, sources[name])
                self.values[name], self.units[name] = self.constants[name].value, self.constants[name].unit
        for name, rows in sources.items():
            self.row_filter.remove(rows, f"used for the constant {name}", lost=False)
        if self.config.where:
            with at_key("where"):
                self.row_filter.remove(~self.matching(self.config.where), OUTSIDE_WHERE, lost=False)

    def _mean(self, name: str, keys: ConstantKeys, rows: Mask) -> Constant:
        expression = self.bind(keys.mean)
        if waiting := [
            node.name for node in walk(expression) if isinstance(node, Name) and node.name not in self.values
        ]:
            raise ReportError(f"This needs the constant {waiting[0]}, which must come before it.")
        self.refuse_unreadable(self.numeric_columns([expression]), rows)
        # Relabelled, a blank would be converted wrongly when it is subtracted from its own column.
        if keys.unit and variable_unit(expression, self.units).known:
            expression = self.converter.declare(name, expression, keys.unit, name)
        values = self.evaluate(expression)[rows]
        values = values[np.isfinite(values)]
        if not len(values):
            raise ReportError(f"The rows that meet {keys.where} have no value of {keys.mean}.")
        unit = parse_unit(keys.unit) if keys.unit else variable_unit(expression, self.units)
        mean, count = float(values.mean()), len(values)
        if keys.uncertainty or count == 1:
            return Constant(mean, _uncertainty(keys, mean), unit, rows=count)
        return Constant(mean, float(values.std(ddof=1) / np.sqrt(count)), unit, count - 1, count)


def given_constants(config: Config) -> dict[str, Constant]:
    return {name: _given(name, keys) for name, keys in config.constants.items() if not keys.mean}


def _given(name: str, keys: ConstantKeys) -> Constant:
    with at_key("constants", name, "uncertainty"):
        value = keys.value or 0.0
        unit = parse_unit(keys.unit) if keys.unit else unstated(name)
        if not keys.uncertainty and not (keys.unit and unit.powers):  # it may be a conversion factor with a name
            unit *= Unit(scalars=(Scalar(value, 1, bool(keys.unit) or is_plain(value), bool(keys.unit)),))
        return Constant(value, _uncertainty(keys, value), unit)


def _uncertainty(keys: ConstantKeys, value: float) -> float:
    if not keys.uncertainty:
        return 0.0
    size = number(keys.uncertainty.rstrip("% "))
    if size <= 0:
        raise ReportError("An uncertainty must be above zero. Leave it out for an exact constant.")
    return size * abs(value) / 100 if "%" in keys.uncertainty else size
