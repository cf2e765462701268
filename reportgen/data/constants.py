"""Named values, given in the config or taken as the mean of some rows."""

import numpy as np
from msgspec import Struct

from ..config.convert import number
from ..config.schema import Config, ConstantKeys
from ..errors import ReportError, at_key
from ..expressions.units import Scalar, Unit, parse_unit, unstated


class Constant(Struct):
    """A constant, with its standard uncertainty."""

    value: float
    uncertainty: float
    unit: Unit
    df: float = np.inf
    rows: int = 0


def given_constants(config: Config) -> dict[str, Constant]:
    return {name: _given(name, keys) for name, keys in config.constants.items() if not keys.mean}


def _given(name: str, keys: ConstantKeys) -> Constant:
    with at_key("constants", name, "uncertainty"):
        value = keys.value or 0.0
        unit = parse_unit(keys.unit) if keys.unit else unstated(name)
        if not (keys.unit or keys.uncertainty):  # it may be a conversion factor with a name
            unit *= Unit(scalars=(Scalar(value, 0),))
        return Constant(value, stated_uncertainty(keys, value), unit)


def stated_uncertainty(keys: ConstantKeys, value: float) -> float:
    if not keys.uncertainty:
        return 0.0
    size = number(keys.uncertainty.rstrip("% "))
    if size <= 0:
        raise ReportError("An uncertainty must be above zero. Leave it out for an exact constant.")
    return size * abs(value) / 100 if "%" in keys.uncertainty else size
