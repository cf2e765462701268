"""The units of a curve's parameters."""

from collections.abc import Iterator

import numpy as np

from ....expressions.evaluate import BUILT_IN
from ....expressions.syntax import EXTREMA, Call, Expression, Name, Number, bind, names, walk
from ....expressions.unit_inference import ZERO, ConversionFactor, unit_of
from ....expressions.units import Unit, unstated


def solve_units(formula: Expression, response: Unit, units: dict[str, Unit], parameters: list[str]) -> dict[str, Unit]:
    """Parameters' units, where they follow from the rule that terms of a sum agree and exponents are pure numbers."""
    formula = bind(
        formula, lambda name: Name(name) if name in (*units, *parameters) else BUILT_IN.get(name, Name(name))
    )
    factors = [
        node.value for node in walk(formula) if isinstance(node, Number) and not isinstance(node, ConversionFactor)
    ]
    if any(value not in (0, 0.5, 1, 2, 3, 4, np.pi) for value in factors):
        return units  # such a number may itself convert a unit
    for _ in parameters:
        for node, expected in _agreements(formula, response, units):
            gap = unit_of(node, units) / expected
            open_names = [
                (name, power)
                for name in parameters
                for symbol, power in gap.powers
                if Unit(((symbol, 1),)) == unstated(name)
            ]
            if len(open_names) == 1:
                name, power = open_names[0]
                units = units | {name: (gap / unstated(name) ** power) ** (-1 / power)}
                break
    spelt = {unit.powers: unit for unit in [response, *units.values()][::-1] if unit.written}
    return {name: spelt.get(unit.powers, unit) for name, unit in units.items()}


def _agreements(formula: Expression, response: Unit, units: dict[str, Unit]) -> Iterator[tuple[Expression, Unit]]:
    for node in reversed(list(walk(formula))):
        match node:
            case Call("^", (base, exponent)) if names(exponent):
                yield from ((exponent, Unit()), (base, Unit()))
            case Call("+" | "-" | "min" | "max", (left, right)) if ZERO not in (left, right):
                yield left, unit_of(right, units)
            case Call(operation, (argument,)) if operation not in ("negative", "sqrt", "abs"):
                yield argument, Unit()
    pending = [formula]
    while pending:
        node = pending.pop()
        if isinstance(node, Call) and node.operation in ("+", "-", *EXTREMA):
            pending += node.arguments
        else:
            yield node, response
