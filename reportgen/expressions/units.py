"""Units as products of symbols, and the unit that follows from an expression. Nothing is ever converted."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache

from msgspec import Struct

from .evaluate import evaluate
from .syntax import LOWERED, RAISED, TO_RAISED, Call, Defined, Expression, Name, Number, names

UNSTATED = "?"  # stands for the unit of a column that has none
CONVERTED = "converted "  # begins the name of such a unit, if a number may have changed its scale
CELSIUS = ("°C", "degC", "deg C", "℃", "°F", "degF", "deg F")
_FACTOR = re.compile(rf"([^\W\d{RAISED}]+|°\w|[%‰°])(?:\^?\(?(-?\d+(?:\.\d+)?)\)?|([{RAISED}]+))?")


class Unit(Struct, frozen=True):
    powers: tuple[tuple[str, float], ...] = ()
    written: str = ""  # the user's own spelling, kept until arithmetic changes the unit

    def __mul__(self, other: "Unit") -> "Unit":
        if not (self.powers and other.powers):
            return self if self.powers else other
        powers = dict(self.powers)
        for symbol, power in other.powers:
            powers[symbol] = powers.get(symbol, 0) + power
        return Unit(tuple((symbol, power) for symbol, power in powers.items() if abs(power) > 1e-9))

    def __pow__(self, exponent: float) -> "Unit":
        if exponent == 1:
            return self
        return Unit(tuple((symbol, power * exponent) for symbol, power in self.powers if exponent))

    def __truediv__(self, other: "Unit") -> "Unit":
        return self * other**-1

    @property
    def known(self) -> bool:
        return not any(symbol.startswith(UNSTATED) for symbol, _ in self.powers)

    @property
    def is_celsius(self) -> bool:
        return len(self.powers) == 1 and self.powers[0][0] in CELSIUS and self.powers[0][1] == 1

    def __str__(self) -> str:
        """Empty for a pure number, and for a unit that is not wholly known."""
        if self.written or not self.known:
            return self.written
        alone = len(self.powers) == 1
        above = [_raised(symbol, power, alone) for symbol, power in self.powers if power > 0]
        below = [_raised(symbol, -power, False) for symbol, power in self.powers if power < 0]
        if not above:
            return "·".join(_raised(symbol, power, False) for symbol, power in self.powers)
        under = f"/({'·'.join(below)})" if len(below) > 1 else "".join(f"/{each}" for each in below)
        return "·".join(above) + under


def _raised(symbol: str, power: float, alone: bool) -> str:
    if re.search(r"[ /·*]", symbol) and not (alone and power == 1):
        symbol = f"({symbol})"
    if power == 1:
        return symbol
    return symbol + (f"{power:.0f}".translate(TO_RAISED) if float(power).is_integer() else f"^{power:.3g}")


def unstated(name: str) -> Unit:
    return Unit(((UNSTATED + name, 1),))


@lru_cache(maxsize=256)
def parse_unit(text: str) -> Unit:
    """`mg/L`, `m s-2` and `J/(mol·K)` are products; anything else is one label."""
    if text in ("1", "-", "–"):
        return Unit()
    label = Unit(((text, 1),), text)
    # Words with spaces, such as "cu ft", are a label; with powers, as in "m s-2", they are a product.
    if text in CELSIUS or (re.search(r"\w \w", text) and not re.search(f"[-^⁻/{RAISED}]", text)):
        return label
    unit = Unit()
    for index, side in enumerate(text.split("/")):
        for factor in re.split(r"[·⋅*. ]+(?!\d)", side.strip().removeprefix("(").removesuffix(")")):
            match = _FACTOR.fullmatch(factor)
            if not match and (factor != "1" or index):
                return label
            if match:
                exponent = (match[2] or match[3] or "1").translate(LOWERED)
                if not re.fullmatch(r"-?\d(\.\d+)?", exponent):
                    return label
                unit *= Unit(((match[1].replace("μ", "µ"), float(exponent) * (-1 if index else 1)),))
    return Unit(unit.powers, text)


def unit_of(node: Expression, units: Mapping[str, Unit]) -> Unit:
    if isinstance(node, Name | Defined) and node.name in units:
        return units[node.name]
    if isinstance(node, Defined):
        return unit_of(node.body, units)
    if isinstance(node, Name):
        return unstated(node.name)
    if not isinstance(node, Call):
        return Unit()
    first, *rest = (unit_of(argument, units) for argument in node.arguments)
    match node.operation:
        case "*":
            return first * rest[0]
        case "/":
            return first / rest[0]
        case "+" | "-":
            return _unit_of_sum(node, first, rest[0])
        case "^" if not names(node.arguments[1]):
            exponent = float(evaluate(node.arguments[1], {}))
            return first**exponent if abs(exponent) < 100 else unstated("power")
        case "^":
            return unstated("power") if first.powers else first
        case "sqrt":
            return first**0.5
        case "abs" | "negative":
            return first
        case "arcsin" | "arccos" | "arctan":
            return parse_unit("rad")
    return Unit()


def trusted_unit(node: Expression, units: Mapping[str, Unit], name: str) -> Unit:
    """A variable's unit, unless a number in it may be converting that unit, as in L/100 or 1000/T."""
    unit = unit_of(node, units)
    return unstated(CONVERTED + name) if unit.powers and _converts(node, units) else unit


def _converts(node: Expression, units: Mapping[str, Unit]) -> bool:
    if isinstance(node, Defined):
        return node.name not in units and _converts(node.body, units)
    if not isinstance(node, Call):
        return False
    is_scaled = node.operation in ("*", "/") and any(map(_is_conversion_factor, node.arguments))
    return is_scaled or any(_converts(each, units) for each in node.arguments)


def _is_conversion_factor(node: Expression) -> bool:
    """Not 10, which is more often a count, as of swings timed together."""
    if names(node) or not 0 < (size := abs(float(evaluate(node, {})))) < math.inf:
        return False
    decades = abs(math.log10(size))
    return size in (60, 3600) or (decades > 1.5 and math.isclose(decades, round(decades)))


def _unit_of_sum(node: Call, left: Unit, right: Unit) -> Unit:
    for unit, other in ((left, node.arguments[1]), (right, node.arguments[0])):
        if isinstance(other, Number) and 273 <= other.value <= 273.2:
            if unit.is_celsius and node.operation == "+":
                return parse_unit("K")
            if str(unit) == "K" and node.operation == "-":
                return parse_unit("°C")
    # A bare number may stand for a quantity, as in intercept + 10*slope, so a side without one tells more.
    sides = sorted(zip((left, right), node.arguments), key=lambda side: (has_numbers(side[1]), not side[0].powers))
    return sides[0][0]


def has_numbers(node: Expression) -> bool:
    """Whether a number stands as a factor or a term, where it might carry a unit of its own."""
    if isinstance(node, Call):
        return any(map(has_numbers, node.arguments[:1] if node.operation == "^" else node.arguments))
    return isinstance(node, Number)
