"""How large one unit is in another, by Pint. Pint is slow to load, so callers first see whether the units differ."""

import math
from collections import Counter
from functools import cache
from typing import Any, NamedTuple

from .units import CELSIUS, FAHRENHEIT, Unit, parse_unit

# Pint counts both as pure numbers, and would put 2π between rpm and Hz.
ANGLE, CYCLES = "[angle]", "[cycles]"
_SPELLINGS = {
    **dict.fromkeys(CELSIUS, "kelvin"),
    **dict.fromkeys(FAHRENHEIT, "rankine"),
    **dict.fromkeys(["°", "Deg", "DEG"], "degree"),
    **dict.fromkeys(["rev", "revs"], "turn"),
    **dict.fromkeys(["Ohm", "Ohms"], "ohm"),
    "%": "percent",
    "‰": "permille",
    "Nm": "N m",
    "Js": "J s",
    "Ns": "N s",
    "Vs": "V s",
    "RPM": "rpm",
    "kOhm": "kohm",
    "MOhm": "Mohm",
    "Volt": "volt",
}
# In a lab these are not what Pint takes them for: astronomical units, years, grains, picohenries and the like.
_LABELS = {"AU", "au", "mAU", "U", "mU", "kU", "a", "OD", "Abs", "RFU", "RLU", "pH", "ppt", "gr", "cu", "fl", "sq"}
_LABELS |= {"b", "B", "c", "e", "k", "R", "G", "mG", "kG"}
_IN_CYCLES = {"turn": 2 * math.pi, "revolutions_per_minute": 2 * math.pi, "revolutions_per_second": 2 * math.pi}
# By Pint's names. A number that stands for a constant of nature may have a factor folded in, as 1.602e-28 has.
_CONSTANT_NAMES = (
    "elementary_charge",
    "speed_of_light",
    "planck_constant",
    "boltzmann_constant",
    "avogadro_constant",
    "molar_gas_constant",
    "faraday_constant",
    "standard_gravity",
    "vacuum_permittivity",
    "vacuum_permeability",
)
CONSTANTS = [Unit(((name, power),)) for name in _CONSTANT_NAMES for power in (1, -1)]


class UnitSize(NamedTuple):
    size: float  # in base units
    dimensions: tuple[tuple[str, float], ...]
    prefix: float  # the part of the size that an SI prefix gives


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    for definition in ("ppb = 1e-9", "cpm = count / minute", "dpm = count / minute"):
        registry.define(definition)
    return registry


@cache
def measure_of(symbol: str) -> UnitSize | None:
    """None for a label: a word that Pint does not know, or a logarithmic unit such as dB."""
    spelling = _SPELLINGS.get(symbol, symbol)
    if " " in spelling:  # a product, if every word is a unit
        return _measure_of_product(Unit(tuple((word, 1) for word in spelling.split())))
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
    prefix_size = _registry().Quantity(1.0, spelling).m_as(name) if prefix and spelling != "kg" else 1.0
    return UnitSize(size, tuple(sorted(dimensions.items())), prefix_size)


def _measure_of_product(unit: Unit) -> UnitSize | None:
    dimensions = dimensions_of(unit)
    return None if dimensions is None else UnitSize(size_of(unit), tuple(sorted(dimensions.items())), prefix_of(unit))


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
    # Pint's products leave a power of ten an ulp or two out.
    return float(f"{size:.12g}") if float(f"{size:.12g}") == float(f"{size:.14g}") else size


def prefix_of(unit: Unit) -> float:
    return math.prod(measure.prefix**power for symbol, power in unit.powers if (measure := measure_of(symbol)))


def is_revolution(symbol: str) -> bool:
    return bool((measure := measure_of(symbol)) and CYCLES in dict(measure.dimensions)) and not symbol.endswith("Hz")


def is_unit(text: str) -> bool:
    return dimensions_of(parse_unit(text)) is not None


def factor_between(source: Unit, target: Unit) -> float | None:
    """What a difference in `source` is multiplied by to be in `target`; None if they are not of one kind."""
    gap = source / target
    return size_of(gap) if dimensions_of(gap) == {} else None
