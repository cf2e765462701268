"""The unit that follows from an expression."""

import math
import re
from collections.abc import Mapping

from msgspec import structs

from .evaluate import evaluate
from .syntax import EXTREMA, Call, Defined, Expression, Name, Number, names, walk
from .units import CELSIUS, FAHRENHEIT, Scalar, Unit, UnitDoubt, parse_unit, unstated

Units = Mapping[str, Unit]
FITTED = unstated(" fitted")  # a curve's parameter, which takes whatever unit it needs
ZERO = Number(0)  # the same in every unit
LOGARITHMS = {"log": math.e, "log10": 10, "log2": 2}
_TIME_FACTORS = (60, 1440, 3600, 86400)
# Whole numbers that are counts beside any other unit.
_USUAL_FACTORS = {
    **dict.fromkeys(["mm", "cm", "dm", "Å", "nm"], (10,)),
    **dict.fromkeys(["h", "hr", "hour", "hours"], (24,)),
    **dict.fromkeys(["d", "day", "days", "wk", "week", "weeks"], (7, 24, 30, 52, 365)),
    **dict.fromkeys(["in", "ft", "month", "months", "yr", "year", "years"], (12,)),
    **dict.fromkeys([*CELSIUS, *FAHRENHEIT], (9,)),
}


class ConversionFactor(Number, frozen=True):
    """A number that reportgen put into a formula. Its unit is known, so it is never taken for the user's conversion."""

    unit: Unit = Unit()


def is_plain(value: float) -> bool:
    return value == math.pi or (abs(value) < 10 and float(2 * value).is_integer())


def unit_of(node: Expression, units: Units) -> Unit:
    match node:
        case Name(name) if units.get(name) is FITTED:
            return unstated(f" fitted {name}")
        case Name(name) | Defined(name) if name in units:
            return units[name]
        case Name(name):
            return unstated(name)
        case Defined(_, body):
            return unit_of(body, units)
        case ConversionFactor():
            return node.unit
        case Number(value):
            return Unit(scalars=(Scalar(value, 1, is_plain(value)),))
        case Call():
            return _unit_of_call(node, [unit_of(argument, units) for argument in node.arguments])
    return Unit()


def _unit_of_call(node: Call, inner: list[Unit]) -> Unit:
    first = inner[0]
    match node.operation, node.arguments:
        case "*", _:
            return first * inner[1]
        case "/", _:
            return first / inner[1]
        case "+" | "-", _:
            return _unit_of_sum(node, *inner)
        case "min" | "max", _:
            return _common_unit(node, *inner)
        case "^", (Number(base), exponent) if names(exponent):
            return _antilogarithm(base, exponent, inner[1])
        case "^", (_, exponent) if names(exponent):
            return unstated("power") if first.powers else Unit()
        case "^", (Number(10), _):
            return unit_of(Number(float(evaluate(node, {}))), {})
        case "^", (_, exponent):
            power = float(evaluate(exponent, {}))
            return first**power if abs(power) < 100 else unstated("power")
        case "exp", (exponent,):
            return _antilogarithm(math.e, exponent, first)
        case "log" | "log10" | "log2", (argument,) if names(argument):
            return Unit(logarithm=(node.operation, first))
        case "sqrt", _:
            return first**0.5
        case "negative", _ if first.logarithm:
            return Unit(logarithm=(first.logarithm[0], first.logarithm[1] ** -1))
        case "abs" | "negative", _:
            return first
        case "arcsin" | "arccos" | "arctan", _:
            return parse_unit("rad")
    return Unit()


def _antilogarithm(base: float, exponent: Expression, unit: Unit) -> Unit:
    if unit.logarithm and LOGARITHMS[unit.logarithm[0]] == base:
        return unit.logarithm[1]
    # A column with no unit may hold logarithms of anything.
    return unstated("power") if isinstance(exponent, Name | Defined) and not unit.known else Unit()


def _unit_of_sum(node: Call, left: Unit, right: Unit) -> Unit:
    for unit, term in ((left, node.arguments[1]), (right, node.arguments[0])):
        if isinstance(term, Number) and 273 <= term.value <= 273.2:
            if unit.has_offset and node.operation == "+":
                return parse_unit("K")
            if str(unit) == "K" and node.operation == "-":
                return parse_unit("°C")
    if left.logarithm and right.logarithm:
        function, inside = left.logarithm
        return Unit(logarithm=(function, inside * right.logarithm[1] ** (1 if node.operation == "+" else -1)))
    return _common_unit(node, left, right)


def _common_unit(node: Call, left: Unit, right: Unit) -> Unit:
    if ZERO in node.arguments:
        return right if node.arguments[0] == ZERO else left
    # A bare number may stand for a quantity, as in intercept + 10*slope, so a side without one tells more.
    sides = zip((left, right), node.arguments)
    (unit, _), (other, _) = sorted(
        sides, key=lambda side: (has_numbers(side[1]), not side[0].powers, _is_fitted(side[0]))
    )
    added = [each._replace(power=0) for each in other.scalars]
    if not other.known and not _is_fitted(other):
        added.append(Scalar(math.nan, 0, False))
    converted_by = other.converted_by if unit.converted_by == 1 and not unit.known else unit.converted_by
    return structs.replace(unit * Unit(scalars=tuple(added)), converted_by=converted_by, logarithm=unit.logarithm)


def _is_fitted(unit: Unit) -> bool:
    return any(symbol.startswith(FITTED.symbol) for symbol, _ in unit.powers)


def has_numbers(node: Expression) -> bool:
    """Whether a number stands as a factor or a term, where it might carry a unit of its own."""
    if isinstance(node, Call):
        return any(map(has_numbers, node.arguments[:1] if node.operation == "^" else node.arguments))
    return isinstance(node, Number) and not isinstance(node, ConversionFactor) and node != ZERO


def variable_unit(node: Expression, units: Units) -> Unit:
    """The unit of x or y. It is doubted if a number there may be converting it, as in L/100 or 1000/T."""
    unit = unit_of(node, units)
    usual = {value for symbol, _ in unit.powers for value in _USUAL_FACTORS.get(symbol, ())}
    factors = [each for each in unit.scalars if each.power and not each.is_constant and unit.powers]
    if any(each.value in usual or not (each.is_plain or each.value.is_integer()) for each in factors):
        unit = unit.doubted(UnitDoubt.POSSIBLE)
    if unit.powers and _converts(node, units):
        unit = unit.doubted(UnitDoubt.LIKELY)
    # Ten is more often a count, as of swings timed together, and must not pass for a conversion later.
    scalars = tuple(each._replace(power=0) if each.value == 10 and 10 not in usual else each for each in unit.scalars)
    return structs.replace(unit, scalars=scalars)


def _converts(node: Expression, units: Units) -> bool:
    if isinstance(node, Defined):
        return node.name not in units and _converts(node.body, units)
    keep_units = ("*", "/", "+", "-", "^", "sqrt", "abs", "negative", *EXTREMA)
    if not isinstance(node, Call) or node.operation not in keep_units:
        return False
    factors = [each for each in node.arguments if node.operation in "*/" and has_numbers(each) and not names(each)]
    is_scaled = any(is_conversion_factor(float(evaluate(each, {}))) for each in factors)
    return is_scaled or any(_converts(each, units) for each in node.arguments)


def is_conversion_factor(value: float) -> bool:
    if not 0 < (size := abs(value)) < math.inf:
        return False
    decades = abs(math.log10(size))
    return size in _TIME_FACTORS or (decades > 1.5 and math.isclose(decades, round(decades)))


def is_named_as_difference(name: str) -> bool:
    return bool(re.match("d|Δ|∆|Delta", name))


def offset_factors(node: Expression, units: Units) -> list[str]:
    """The temperatures in °C or °F that multiply or divide the formula. A name such as dT or ΔT is a difference."""
    if isinstance(node, Name | Defined):
        return [node.name] if unit_of(node, units).has_offset and not is_named_as_difference(node.name) else []
    if isinstance(node, Call) and node.operation in ("*", "/", "^", "sqrt", "negative"):
        return [name for each in node.arguments for name in offset_factors(each, units)]
    return []


def needs_kelvin(expression: Expression, units: Units) -> list[str]:
    """The temperatures in °C or °F whose reciprocal, logarithm, root or fourth power is taken."""
    found = []
    for node in walk(expression):
        match node:
            case (
                Call("/", (_, inner))
                | Call("log" | "log10" | "log2" | "sqrt", (inner,))
                | Call("^", (inner, Call("negative", _) | Number(4)))
            ):
                while isinstance(inner, Call) and inner.operation == "*":
                    inner = max(inner.arguments, key=lambda factor: unit_of(factor, units).has_offset)
                if isinstance(inner, Name | Defined) and unit_of(inner, units).has_offset:
                    found.append(inner.name)
    return found
