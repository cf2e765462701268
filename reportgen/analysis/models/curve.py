"""A curve, preset or the user's own, as a model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...arrays import Floats
from ...config.schema import ModelKeys
from ...data.dataset import Dataset
from ...data.spec import ModelSpec
from ...errors import ReportError, at_key, suggestion
from ...expressions.converter import Converter
from ...expressions.evaluate import BUILT_IN, differentiate
from ...expressions.syntax import Call, Expression, Name, Number, bind, names, parse, walk
from ...expressions.unit_inference import FITTED, ConversionFactor, unit_of
from ...expressions.units import Unit, unstated
from ...text import listing, quoted
from .presets import PRESETS


def slot(position: int) -> str:
    """The name of a predictor inside a bound formula. No user's name starts with a space."""
    return f" x{position}"


class Curve:
    has_intercept = False

    def __init__(self, keys: ModelKeys, dataset: Dataset, spec: ModelSpec) -> None:
        self.keys, self.preset = keys, PRESETS.get(keys.type)
        self.formula = self.preset.formula if self.preset else keys.formula
        every = list(self.preset.parameters if self.preset else keys.start | keys.fixed)
        for key, given in (("start", keys.start), ("fixed", keys.fixed)):
            for name in given.keys() - every:
                raise ReportError(
                    f"{quoted(name)} is not a parameter.{suggestion(name, every, 'parameters')}", ("model", key)
                )
        self.names = [name for name in every if name not in keys.fixed]
        if not self.names:
            raise ReportError("Every parameter is fixed, so there is nothing to fit.", ("model", "fixed"))
        with at_key("model", "formula"):
            self.expression = bind(parse(self.formula), lambda name: self._resolve(name, every, dataset, spec))
            if unused := [name for name in every if name not in names(self.expression)]:
                raise ReportError(f"The formula does not use {listing(unused)}.")
        self.held = {name: known.value for name, known in dataset.constants.items()} | keys.fixed
        units = {slot(at): each.unit for at, each in enumerate(spec.predictors)}
        units |= {name: known.unit for name, known in dataset.constants.items() if name not in every}
        if not self.preset:
            with at_key("model", "formula"):
                self._convert(units | dict.fromkeys(every, FITTED), dataset, spec)
        units = _solve_units(self.expression, spec.response.unit, units, every)
        self.units = [units.get(name, unstated(name)) for name in self.names]

    def _convert(self, units: dict[str, Unit], dataset: Dataset, spec: ModelSpec) -> None:
        converter, slots = Converter(units), {Name(slot(at)): each for at, each in enumerate(spec.predictors)}
        self.expression = converter.within(self.expression, self.formula)
        dataset.converter.findings |= converter.findings
        angles = (slots[each].expression if each in slots else each for each in converter.bare_angles)
        dataset.converter.bare_angles |= dict.fromkeys(
            each for each in angles if set(names(each)) <= dataset.values.keys()
        )

    def _resolve(self, name: str, parameters: list[str], dataset: Dataset, spec: ModelSpec) -> Expression:
        if self.preset:
            return Name(slot(0) if name == "x" else name)
        listed = {each.expression: at for at, each in enumerate(spec.predictors)}
        if name in parameters:
            if name in dataset.constants or any(name in (each.name, each.label) for each in spec.predictors):
                raise ReportError(
                    f"{quoted(name)} is both a parameter and a constant or predictor. Rename the parameter."
                )
            return Name(name)
        if name in dataset.constants:
            return Name(name)
        if (column := dataset.scope.column(name)) in listed:
            return Name(slot(listed[column]))
        if name == "x" and len(listed) == 1 and column is None:
            return Name(slot(0))
        if name in BUILT_IN:
            return BUILT_IN[name]
        if column:
            raise ReportError(f"The formula uses the column {quoted(name)}, so list it under x.")
        hint = suggestion(name, [*parameters, *(each.name for each in spec.predictors)])
        raise ReportError(
            f"{quoted(name)} is not a predictor, a constant or a parameter.{hint} A parameter needs a value "
            "under start."
        )

    def _values(self, theta: Floats, xs: Sequence[Floats]) -> dict[str, Any]:
        return {**self.held, **dict(zip(self.names, theta)), **{slot(at): x for at, x in enumerate(xs)}}

    def evaluate(self, theta: Floats, xs: Sequence[Floats]) -> tuple[Floats, Floats]:
        mean, slopes = differentiate(self.expression, self._values(theta, xs), self.names)
        size = len(xs[0])
        return np.broadcast_to(mean, size), np.array(
            [np.broadcast_to(slopes.get(name, 0.0), size) for name in self.names]
        )

    def slopes(self, theta: Floats, xs: Sequence[Floats]) -> list[Floats]:
        slots = [slot(at) for at in range(len(xs))]
        slopes = differentiate(self.expression, self._values(theta, xs), slots)[1]
        return [np.broadcast_to(slopes.get(name, 0.0), len(xs[0])) for name in slots]


def _solve_units(formula: Expression, response: Unit, units: dict[str, Unit], parameters: list[str]) -> dict[str, Unit]:
    """Parameters' units, where they follow from the rule that terms of a sum agree and exponents are pure numbers."""
    factors = [
        node.value for node in walk(formula) if isinstance(node, Number) and not isinstance(node, ConversionFactor)
    ]
    if any(value not in (0.5, 1, 2, 3, 4, np.pi) for value in factors):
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
            case Call("+" | "-", (left, right)):
                yield left, unit_of(right, units)
            case Call(operation, (argument,)) if operation not in ("negative", "sqrt", "abs"):
                yield argument, Unit()
    pending = [formula]
    while pending:
        node = pending.pop()
        if isinstance(node, Call) and node.operation in "+-":
            pending += node.arguments
        else:
            yield node, response
