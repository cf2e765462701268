"""How large one unit is in another, by Pint. Pint is slow to load, so callers first see whether the units differ."""

import math
from collections import Counter
from functools import cache
from typing import Any, NamedTuple

from .units import CELSIUS, Unit, parse_unit

# Pint counts both as pure numbers, and would put 2π between rpm and Hz.
ANGLE, CYCLES = "[angle]", "[cycles]"
_SPELLINGS = {
    **dict.fromkeys(CELSIUS[:4], "kelvin"),
    **dict.fromkeys(CELSIUS[4:], "rankine"),
    **dict.fromkeys(["°", "Deg", "DEG"], "degree"),
    **dict.fromkeys(["rev", "revs"], "turn"),
    **dict.fromkeys(["Ohm", "Ohms"], "ohm"),
    "%": "percent",
    "‰": "permille",
    "RPM": "rpm",
    "kOhm": "kohm",
    "MOhm": "Mohm",
    "Volt": "volt",
}
_LABELS = {"AU", "au", "mAU", "U", "mU", "a", "OD", "Abs", "RFU", "RLU", "pH", "ppt"}  # not what Pint takes them for
_IN_CYCLES = {"turn": 2 * math.pi, "revolutions_per_minute": 2 * math.pi, "revolutions_per_second": 2 * math.pi}


class Measure(NamedTuple):
    size: float  # in base units
    dimensions: tuple[tuple[str, float], ...]
    is_prefixed: bool


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@cache
def measure_of(symbol: str) -> Measure | None:
    """None for a label: a word that Pint does not know, or a logarithmic unit such as dB."""
    spelling = _SPELLINGS.get(symbol, symbol)
    if symbol in _LABELS or not spelling.replace("_", "").isalpha() or spelling.startswith(("dB", "Np")):
        return None
    import pint

    try:
        (prefix, name, _), *_ = _registry().parse_unit_name(spelling)
        quantity = _registry().Quantity(1.0, spelling).to_base_units()
    except (pint.PintError, ValueError, TypeError):
        return None
    size, dimensions = float(quantity.magnitude), dict(quantity.dimensionality)
    if name == "hertz" or name in _IN_CYCLES:
        size, dimensions[CYCLES] = size / _IN_CYCLES.get(name, 1), 1
    elif radians := dict(quantity.unit_items()).get("radian"):
        dimensions[ANGLE] = radians
    return Measure(size, tuple(sorted(dimensions.items())), bool(prefix) and spelling != "kg")


def dimensions_of(unit: Unit) -> dict[str, float] | None:
    """None if part of the unit is a label, or is not stated."""
    total: Counter[str] = Counter()
    for symbol, power in unit.powers:
        if not (measure := measure_of(symbol)):
            return None
        total.update({dimension: own * power for dimension, own in measure.dimensions})
    return {dimension: power for dimension, power in total.items() if abs(power) > 1e-9}


def size_of(unit: Unit) -> float:
    """In base units, radians and cycles; a label counts as 1."""
    size = math.prod(measure.size**power for symbol, power in unit.powers if (measure := measure_of(symbol)))
    return float(f"{size:.15g}")


def is_unit(text: str) -> bool:
    return dimensions_of(parse_unit(text)) is not None


def factor_between(source: Unit, target: Unit) -> float | None:
    """What a difference in `source` is multiplied by to be in `target`; None if they are not of one kind."""
    gap = source / target
    return size_of(gap) if dimensions_of(gap) == {} else None
