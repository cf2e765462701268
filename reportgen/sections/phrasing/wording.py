"""These small phrases and symbols print units, tests, values, rows and terms for every section."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from ...analysis.fit import Fit
from ...analysis.numerics.distributions import TestResult
from ...analysis.results import ComparedModel, FailedModel
from ...data.frame import ModelFrame, RowId
from ...data.plate import well_ranges
from ...data.spec import ModelSpec
from ...data.table import LeftOut
from ...data.variables import RandomTerm, Variable
from ...document.inline import NO_BREAK, italic, no_break, plain
from ...document.language import all_of, numbers, tr, trn
from ...document.rounding import as_given, at_place, from_to, ordinal, p_value, statistic, superscript
from ...document.typography import Binding, parenthesized, typeset_unit
from ...expressions.units import Unit

MAX_LINES_NAMED = 6
MAX_LEVELS_JUDGED = 50
_ANSWERS = {"yes", "no", "y", "n", "true", "false", "on", "off", "ja", "nein", "oui", "non", "sí", "si"}
_ANSWERS |= {"low", "medium", "high", "none", "with", "without", "present", "absent"}
N, P, R, S, T, Z, F = map(italic, "nprstzF")
R2, S2, CHI2 = f"{italic('R')}²", f"{S}²", f"{italic('χ')}²"


def with_unit(number: str, unit: object) -> str:
    if not (spelt := typeset_unit(str(unit or ""))) or number[-1:].isalpha():  # "undefined" takes no unit
        return number
    if spelt[0].isdigit() and not spelt.startswith("1/"):
        return f"({number}) × {spelt}" if re.fullmatch(r"[^(]* [^×]\S* .*", number) else f"{number} × {spelt}"
    return f"{number}{NO_BREAK}{no_break(spelt)}"


def headed(label: str, unit: object) -> str:
    """Return the label with a unit, or any other note, in brackets after it."""
    text = typeset_unit(str(unit)) if isinstance(unit, Unit) else unit
    return f"{label} ({text})" if text else label


def with_unit_in_brackets(label: str, unit: object) -> str:
    spelt = typeset_unit(str(unit or ""))
    return (
        tr("{name}, in {unit}", name=label, unit=spelt)
        if spelt and re.search(r" \(.*\)$", label)
        else headed(label, spelt)
    )


def titled(variable: Variable) -> str:
    """Return the variable's label with its unit in brackets, as for the head of a column."""
    return with_unit_in_brackets(variable.label, "" if variable.is_date else variable.unit_of_levels or variable.unit)


def capital(text: str) -> str:
    """Capitalise the first letter. This is not for a user's label, which keeps its case."""
    return text[:1].upper() + text[1:]


def p_is(p: float) -> str:
    text = p_value(p)
    return tr("*p* is undefined") if math.isnan(p) else f"{P} {text}" if text[0] in "<>" else f"{P} = {text}"


def degrees(df: float | tuple[float, float] | None) -> str:
    """Print one or two degrees of freedom, with a decimal only where they are fractional."""
    every = df if isinstance(df, tuple) else [df] if df else []
    printed = [at_place(each, 0 if round(each, 1) % 1 == 0 else -1) for each in every]
    return printed[0] if len(printed) == 1 else numbers(printed)


def symbol_of(test: TestResult) -> str:
    return F if isinstance(test.df, tuple) else CHI2


def f_is(test: TestResult) -> str:
    return f"{symbol_of(test)}({no_break(degrees(test.df))}) = {statistic(test.statistic)}, {p_is(test.p_value)}"


def t_symbol(fit: Fit) -> str:
    return Z if math.isinf(fit.covariance.max_df) else T


def value_of(variable: Variable, value: float, most_digits: int = 6) -> str:
    """Print a value as the user would recognise it: as a level, a date or a number."""
    if variable.levels:
        return variable.levels[int(value)]
    if variable.is_date and variable.column:
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=round(variable.column.origin + 86400 * value))
        return f"{moment:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00").removesuffix(":00")
    return as_given(value, most_digits)


def amount_of(variable: Variable, value: float, most_digits: int = 6) -> str:
    unit = "" if variable.is_date else variable.unit_of_levels or variable.unit
    return with_unit(value_of(variable, value, most_digits), unit)


def speaks_for_itself(variable: Variable) -> bool:
    """Tell whether a category's levels need no name beside them, as `mutant` does not, and `10` or `yes` does."""
    levels = variable.levels[:MAX_LEVELS_JUDGED]
    return all(each[:1].isalpha() for each in levels) and not all(each.casefold() in _ANSWERS for each in levels)


def level_named(variable: Variable, level: str) -> str:
    """Print a level alone if the levels speak for themselves, or else with its variable, as in `dose = 10`."""
    return level if speaks_for_itself(variable) else f"{variable.label} = {with_unit(level, variable.unit_of_levels)}"


def with_level(label: str, level: str) -> str:
    """Print a level after its variable, as in `dose 10`, unless it starts with that name itself, as `Group A` does."""
    return level if f"{level} ".casefold().startswith(f"{plain(label)} ".casefold()) else f"{label} {level}"


def digits_to_tell(value: float, spread: float, digits: int = 4) -> int:
    """Return how many significant digits `value` needs to show `digits` digits of a spread around it."""
    return min(15, digits + max(0, int(math.log10(abs(value) / spread)) if value and 0 < spread < math.inf else 0))


def span_of(variable: Variable, low: float, high: float) -> str:
    digits = digits_to_tell(high, high - low)
    return from_to(value_of(variable, low, digits), amount_of(variable, high, digits))


def rows_named(frame: ModelFrame, rows: Sequence[int]) -> str:
    """Name rows of the frame, as in `line 7`, `lines 7 (S3) and 9 (S5)` or `wells A1 and B2`."""
    names = [
        headed(each.place, ", ".join(filter(None, [label_of(each), each.series])))
        for each in map(frame.row_id, sorted(rows)[:MAX_LINES_NAMED])
    ]
    if frame.bins:
        return trn("bin {names}", "bins {names}", len(rows), names=all_of(names, MAX_LINES_NAMED, len(rows)))
    places = _places(frame.wells is not None, len(rows), all_of(names, MAX_LINES_NAMED, len(rows)))
    if frame.replicates is None:
        return places
    return trn("the mean from {places}", "the means from {places}", len(rows), places=places)


def _places(are_wells: bool, count: int, names: str) -> str:
    if are_wells:
        return trn("well {names}", "wells {names}", count, names=names)
    return trn("line {names}", "lines {names}", count, names=names)


def label_of(row: RowId) -> str:
    """Return the row's id, or nothing if that only repeats its line or well."""
    return "" if row.label == row.place else row.label


def place_heading(frame: ModelFrame) -> str:
    return tr("Line") if frame.wells is None else tr("Bin") if frame.bins else tr("Well")


def place_cell(row: RowId) -> str:
    return row.well or ordinal(row.line)


def sequence_label(frame: ModelFrame) -> str:
    return tr("Line") if frame.wells is None else tr("Bin") if frame.bins else tr("Well, counted row by row")


def _line_ranges(lines: Iterable[int]) -> list[tuple[str, int]]:
    """Return each run of consecutive lines, such as `2–4`, with how many of the given rows it holds."""
    runs: list[list[int]] = []
    for line in sorted(lines):
        if not runs or line > runs[-1][-1] + 1:
            runs.append([])
        runs[-1].append(line)
    return [(str(run[0]) if run[0] == run[-1] else f"{run[0]}–{run[-1]}", len(run)) for run in runs]


def _first_ranges(ranges: list[tuple[str, int]], total: int) -> str:
    """List the first few ranges, and say how many more of the `total` rows there are."""
    kept = ranges if len(ranges) <= MAX_LINES_NAMED else ranges[: MAX_LINES_NAMED - 1]
    more = total - sum(size for _, size in kept)
    return all_of([text for text, _ in kept] + ([trn("{count} more", "{count} more", more)] if more else []))


def lines_named(lines: Sequence[int], count: int = 0) -> str:
    """Name lines, as in `lines 2–4, 7 and 30 more`. `count` is the number of rows if `lines` holds only some."""
    return _places(False, max(count, len({*lines})), _first_ranges(_line_ranges(lines), max(count, len(lines))))


def place_ranges(rows: Sequence[LeftOut]) -> list[str]:
    """Return the rows as ranges of lines, such as `2–4`, or of wells, such as `A3–H4`."""
    return [text for text, _ in well_ranges(row.well for row in rows) or _line_ranges(row.line for row in rows)]


def places_named(rows: Sequence[LeftOut], count: int = 0) -> str:
    """Name rows as `lines_named` does, or on a plate as in `wells A3–H4, B7 and 30 more`."""
    if not (ranges := well_ranges(row.well for row in rows)):
        return lines_named([row.line for row in rows], count)
    total = sum(size for _, size in ranges)
    return _places(True, total, _first_ranges(ranges, total))


def operand(variable: Variable, power: int = 1) -> str:
    """Print the variable as a factor of a product, in brackets if its label is itself arithmetic."""
    if power > 1:
        return parenthesized(variable.label, Binding.ATOM) + superscript(power)
    return parenthesized(variable.label, Binding.PRODUCT if variable.is_bare else Binding.POWER)


def term_label(spec: ModelSpec, name: str) -> str:
    powers = next((term.powers for term in spec.terms if term.name == name), ())
    if len(powers) == 1 and powers[0][1] == 1:
        return spec.predictors[powers[0][0]].label
    return " × ".join(operand(spec.predictors[at], power) for at, power in powers) or name


def model_name(model: ComparedModel | FailedModel) -> str:
    """Return a compared model's name, translated if it is the default "Model 2" or the main model's."""
    if found := re.fullmatch(r"Model ([0-9]+)", model.name):
        return tr("Model {number}", number=found[1])
    return model.name or tr("Main model")


def test_cells(test: TestResult) -> list[str]:
    return [statistic(test.statistic), degrees(test.df), p_value(test.p_value)]


def owned(owner: str | None, text: str) -> str:
    """Prefix the text with the part or group that it is about, if there is one."""
    return tr("{owner}: {text}", owner=owner, text=text) if owner else text


def term_name(term: RandomTerm) -> str:
    """Name a random term, as in `Run within Day`."""
    *outer, inner = (each.label for each in term.factors)
    if ":" in term.name.rpartition("/")[2]:
        return " × ".join([*outer, inner])
    return tr("{inner} within {outer}", inner=inner, outer=outer[-1]) if outer else inner
