"""Whether a derived value's declared unit is the one that its formula gives."""

import math
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from ..errors import ReportError
from ..expressions.evaluate import evaluate
from ..expressions.syntax import Call, Defined, Expression, Name, Number, names, walk
from ..expressions.units import CELSIUS, CONVERTED, UNSTATED, Unit, has_numbers, parse_unit, unit_of, unstated
from .quantities import Quantity

_SPELLINGS = {
    **dict.fromkeys(CELSIUS[:4], "kelvin"),
    **dict.fromkeys(CELSIUS[4:], "rankine"),
    "°": "degree",
    "%": "percent",
}
_FOLDED_IN = (1, 4 * math.pi**2, 2 * math.pi, 1 / (2 * math.pi), math.log(2))  # as in 0.3948/slope, or slope/360
_PURE = (0.5, 1, 2, 3, 4, 5, 6, 8, math.pi)
_LABELS = {"AU", "au", "mAU", "U", "a", "OD", "Abs", "RFU", "RLU"}  # not astronomical units, nor years


class UnitFinding(NamedTuple):
    kind: str  # agrees, undeclared, unchecked, or differs
    follows: str = ""


def settle_unit(
    name: str, formula: Expression, declared: str, units: Mapping[str, Unit], inputs: Mapping[str, Quantity]
) -> tuple[Unit, UnitFinding]:
    """The unit to print. Refuses one that is wrong only in scale, since the number would then be wrong by that much."""
    _refuse_mixed_sums(formula, units)
    follows = unit_of(formula, units)
    factors = [each for each in _factors(formula, 1.0, inputs) if each > 0 and math.isfinite(each)][:10]
    # A number other than a small whole one or π may convert the unit, or carry one of its own.
    is_pure = all(each.value in _PURE for each in walk(formula, False) if isinstance(each, Number))
    if not declared:
        return follows if is_pure else unstated(name), UnitFinding("undeclared")
    unit = parse_unit(declared)
    gap = follows / unit
    if not gap.powers:
        return unit, UnitFinding("agrees")
    if any(symbol.startswith(UNSTATED + CONVERTED) for symbol, _ in gap.powers):
        return unit, UnitFinding("unchecked")
    scale, rest = _scale_of(gap)
    is_checkable = scale is not None and not rest
    if (
        scale is not None
        and not math.isclose(scale, 1)
        and (is_checkable or not follows.known)
        and not _supplies(factors, scale)
    ):
        given = (
            str(follows)
            or " and ".join(symbol for symbol, _ in follows.powers if not symbol.startswith(UNSTATED))
            or "a pure number"
        )
        raise ReportError(
            f"The formula gives {name} in {given}, not in {declared}, and units are never converted. "
            f"Multiply the formula by {scale:.6g}, or change the unit."
        )
    if is_checkable:
        return unit, UnitFinding("agrees")
    is_certain = follows.known and scale is not None and is_pure and all(_base(symbol) for symbol, _ in gap.powers)
    return unit, UnitFinding("differs" if is_certain else "unchecked", str(follows))


def _factors(node: Expression, power: float, inputs: Mapping[str, Quantity]) -> Iterator[float]:
    """The bare numbers that scale the formula, each raised as it is there."""
    match node:
        case Number(value) if value:
            yield float(evaluate(Call("^", (node, Number(power))), {}))
        case Name(name) if not inputs[name].unit.known and not inputs[name].se:
            yield from _factors(Number(abs(inputs[name].estimate)), power, inputs)
        case Call("^", (base, exponent)) if not names(exponent):
            yield from _factors(base, power * float(evaluate(exponent, {})), inputs)
        case Call("*" | "/" | "+" | "-" | "negative" | "abs" | "sqrt" as operation, arguments):
            for side, argument in enumerate(arguments):
                yield from _factors(
                    argument, power * (0.5 if operation == "sqrt" else -1 if operation == "/" and side else 1), inputs
                )


def _supplies(factors: list[float], scale: float) -> bool:
    choices = product(*([1.0, factor] for factor in factors))
    products = {math.prod(chosen) for chosen in choices} - {1.0}
    return any(math.isclose(each, scale * folded, rel_tol=1e-3) for each in products for folded in _FOLDED_IN)


def _scale_of(gap: Unit) -> tuple[float | None, bool]:
    """The factor hidden in a ratio of units, and whether anything but a factor is left."""
    known = [(found, power) for symbol, power in gap.powers if (found := _base(symbol))]
    if not known:
        return None, True
    dimensions: dict[str, float] = {}
    for (_, base), power in known:
        for dimension, own in base:
            dimensions[dimension] = dimensions.get(dimension, 0) + own * power
    if len(known) == len(gap.powers) and not any(abs(power) > 1e-9 for power in dimensions.values()):
        return math.prod(size**power for (size, _), power in known), False
    # Beside what cannot be known, only units that cancel each other, such as cm against m, show a factor.
    net = {base: sum(power for (_, other), power in known if other == base) for (_, base), _ in known}
    return math.prod(size**power for (size, base), power in known if not net[base]), True


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@cache
def _base(symbol: str) -> tuple[float, tuple[tuple[str, float], ...]] | None:
    """A symbol's size in base units and its dimensions, or None for a label."""
    spelling = _SPELLINGS.get(symbol, symbol)
    if symbol in _LABELS or not spelling.isalpha():
        return None
    import pint

    try:
        quantity = _registry().Quantity(1.0, spelling).to_base_units()
    except (pint.PintError, ValueError, TypeError):
        return None
    return float(quantity.magnitude), tuple(sorted(quantity.dimensionality.items()))


def _refuse_mixed_sums(formula: Expression, units: Mapping[str, Unit]) -> None:
    for node in walk(formula, False):
        if isinstance(node, Call) and node.operation in ("+", "-") and not has_numbers(node):
            left, right = (unit_of(side, units) for side in node.arguments)
            if left.known and right.known and (left / right).powers:
                scale, rest = _scale_of(right / left)
                if scale and not rest and not math.isclose(scale, 1):
                    raise ReportError(
                        f"This adds or subtracts {left} and {right}, and units are never converted. Multiply "
                        f"the second by {scale:.6g}."
                    )


def needs_kelvin(expression: Expression, units: Mapping[str, Unit]) -> list[str]:
    """The temperatures in °C or °F whose reciprocal or logarithm is taken."""
    found = []
    for node in walk(expression):
        match node:
            case (
                Call("/", (_, inner))
                | Call("log" | "log10" | "log2", (inner,))
                | Call("^", (inner, Call("negative", _)))
            ):
                while isinstance(inner, Call) and inner.operation == "*":
                    inner = max(inner.arguments, key=lambda factor: unit_of(factor, units).is_celsius)
                if isinstance(inner, Name | Defined) and unit_of(inner, units).is_celsius:
                    found.append(inner.name)
    return found
