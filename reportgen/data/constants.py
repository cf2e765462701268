"""Read named values, and the errors that every row shares: an uncertain constant, or a column's offset or gain."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from ..arrays import Floats
from ..config.convert import number
from ..config.schema import Config, ConstantKeys
from ..errors import ReportError, at_key
from ..expressions.evaluate import evaluate
from ..expressions.syntax import Defined, Name
from ..expressions.units import Scalar, Unit, parse_unit, unstated
from ..text import quoted


class Constant(Struct):
    """A Constant is a named value with its standard uncertainty."""

    value: float
    uncertainty: float
    unit: Unit
    df: float = np.inf
    rows: int = 0  # how many readings it is the mean of
    half_width: float = 0.0  # of a rectangular distribution that is part or all of its uncertainty
    scatter: float = 0.0  # the part of its uncertainty that comes from the readings


def given_constants(config: Config) -> dict[str, Constant]:
    """Return the constants whose values the config states, and not those that are means of rows."""
    constants = {}
    for name, keys in ((name, keys) for name, keys in config.constants.items() if not keys.mean):
        unit = parse_unit(keys.unit) if keys.unit else unstated(name)
        with at_key("constants", name):
            found = constants[name] = constant_from(np.array(keys.readings or [keys.value or 0.0]), keys, unit)
        found.rows = len(keys.readings)
        if not (keys.unit or found.uncertainty):  # it may be a conversion factor with a name
            found.unit *= Unit(scalars=(Scalar(found.value, 0),))
    return constants


def constant_from(readings: Floats, keys: ConstantKeys, unit: Unit) -> Constant:
    """Return the readings' mean. A stated uncertainty replaces their scatter, and a half-width adds to it (GUM, 4)."""
    count, value = len(readings), float(readings.mean() if np.ptp(readings) else readings[0])
    half_width = _size(keys.half_width, value)
    scatter = (
        0.0 if keys.uncertainty or count == 1 else math.sqrt(np.sum((readings - value) ** 2) / (count - 1) / count)
    )
    uncertainty = math.hypot(scatter, _size(keys.uncertainty, value), half_width / math.sqrt(3))
    df = (count - 1) * (uncertainty / scatter) ** 4 if scatter else math.inf
    return Constant(value, uncertainty, unit, df, count, half_width, scatter)


def _size(written: str, value: float) -> float:
    if not written:
        return 0.0
    size = number(written.rstrip("% "))
    if size <= 0:
        raise ReportError("An uncertainty must be above zero. Leave it out for an exact constant.")
    return size * abs(value) / 100 if "%" in written else size


class Shift(NamedTuple):
    """A Shift moves each value of its target to value·(1 + gain) + offset."""

    target: Name | Defined
    offset: float = 0.0
    gain: float = 0.0

    def times(self, factor: float) -> "Shift":
        return Shift(self.target, self.offset * factor, self.gain * factor)

    def applied(self, values: Mapping[str, Any]) -> dict[str, Any]:
        try:
            value = evaluate(self.target, values)
        except KeyError:  # these values do not rest on it, as an unknown's readings do not on x
            return dict(values)
        return {**values, self.target.name: value * (1 + self.gain) + self.offset}


def systematic_parts(written: str) -> Iterator[tuple[float, float]]:
    """Yield the offset and the gain of each part of `0.02`, `2%` or `2% + 0.02`."""
    for part in re.split(r"(?<=[\d.%])\s*\+", written):
        try:
            size = number(part.rstrip("% "))
        except ReportError:
            size = 0
        if size <= 0:
            raise ReportError(f"{quoted(written)} must be an offset such as 0.02, a gain such as 2%, or both with +.")
        yield (0.0, size / 100) if "%" in part else (size, 0.0)
