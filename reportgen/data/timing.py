"""Variables that are plainly time, and those whose zero is a convention."""

import re

from ..expressions.syntax import Call, walk
from .scope import split_unit
from .variables import Variable

_YEAR = r"years?|yrs?|jahr|année|annee|año|anno|ano|jaar"
_SPAN = rf"{_YEAR}|(milli|micro|nano)?seconds?|secs?|minutes?|mins|hours?|hrs?|days?|weeks?|wks?|months?"
_SYMBOL = r"[mµunpf]?s|msec|min|h|d"


def _name(variable: Variable) -> str:
    return split_unit(variable.column.name)[0] if variable.column else variable.name


def is_time(variable: Variable) -> bool:
    """By its unit; or if it has none, by its name."""
    if variable.levels:
        return False
    if unit := variable.unit.spelling:
        return bool(re.fullmatch(f"{_SYMBOL}|(?i:{_SPAN})", unit)) or _is_year(variable)
    return bool(re.fullmatch(rf"time|{_SPAN}|(time|t)[ _.]({_SYMBOL}|{_SPAN})", _name(variable), re.IGNORECASE))


def _is_year(variable: Variable) -> bool:
    """Of the calendar: "years" counts from some event."""
    return bool(re.fullmatch(_YEAR, name := _name(variable), re.IGNORECASE)) and not name.lower().endswith("s")


def has_arbitrary_zero(variable: Variable) -> bool:
    """A date, a year, a temperature in degrees or a logarithm: no ratio of two values means anything."""
    is_dated = bool(variable.column and variable.column.kind in ("date", "clock")) or _is_year(variable)
    is_logarithm = _name(variable) == "pH" or any(
        isinstance(node, Call) and node.operation in ("log", "log10", "log2") for node in walk(variable.expression)
    )
    return is_dated or is_logarithm or variable.unit.has_offset
