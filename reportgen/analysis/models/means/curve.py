"""A curve is the mean function of a preset or of the user's formula. Its parameters' units are inferred here too."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from msgspec import structs

from ....arrays import Floats
from ....breakdown import spend
from ....config.reference import inline
from ....config.schema import BoundKeys, Config, ModelKeys
from ....data.dataset import Dataset
from ....data.frame import ModelFrame
from ....data.spec import ModelSpec
from ....errors import ReportError, at_key, suggestion
from ....expressions.converter import ConversionSite, Converter, UnitFinding
from ....expressions.evaluate import BUILT_IN, differentiate, evaluate
from ....expressions.syntax import (
    EXTREMA,
    KINKED,
    Call,
    Defined,
    Expression,
    Name,
    Number,
    as_name,
    bind,
    names,
    names_inside,
    parse,
    walk,
    written_names,
)
from ....expressions.unit_inference import FITTED, ZERO, ConversionFactor, needs_kelvin, unit_of
from ....expressions.units import Unit, unstated
from ....text import listing, quoted
from ...fit import Fit, MeanFunction
from ...numerics.levenberg_marquardt import STEP_COST, Bounds
from .design import refuse_unfittable
from .presets import preset_of
from .symmetry import ordered_pairs

WITH_BACKGROUND = ("decay", "decay2", "gaussian", "lorentzian")  # in a histogram, their offset cannot be negative


def slot(position: int) -> str:
    """Return the name of a predictor inside a bound formula. No user's name starts with a space."""
    return f" x{position}"


class Curve(MeanFunction):
    bounds: Bounds
    bin_width = 0.0  # if the mean is averaged over a histogram's bins

    def __init__(self, keys: ModelKeys, dataset: Dataset, spec: ModelSpec) -> None:
        self.keys, self.preset = keys, preset_of(keys)
        self.formula = self.preset.formula if self.preset else keys.formula
        every = list(self.preset.parameters if self.preset else keys.start | keys.fixed)
        for key in ("start", "fixed", "bounds", "shared"):
            for name in (name for name in getattr(keys, key) if name not in every):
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
        self.held = {name: each.value for name, each in dataset.constants.items()} | keys.fixed
        units = {slot(at): each.unit for at, each in enumerate(spec.predictors)}
        units |= {name: each.unit for name, each in dataset.constants.items() if name not in every}
        if not self.preset:
            with at_key("model", "formula"):
                self._convert(units | dict.fromkeys(every, FITTED), dataset, spec)
        units = solve_units(self.expression, spec.response.unit, units, every)
        has_background = dataset.config.histogram and keys.type in WITH_BACKGROUND and "offset" not in keys.bounds
        self.backgrounds = ["offset"] if has_background else []
        limits = [keys.bounds.get(name, BoundKeys(min=0 if name in self.backgrounds else None)) for name in self.names]
        self.bounds = Bounds(
            np.array([-np.inf if each.min is None else each.min for each in limits]),
            np.array([np.inf if each.max is None else each.max for each in limits]),
        )
        self.levels = [[] for _ in spec.predictors]
        self.lowest_x = self.preset.lowest_x if self.preset else -math.inf
        self.roles = self.preset.parameters if self.preset else {}
        self.angles = self.preset.angles if self.preset else ()
        self.is_power_law = bool(self.preset and self.preset.is_power_law)
        self.exponentials = self.preset.exponentials if self.preset else 0
        self.has_log_axis = bool(self.preset and self.preset.has_log_axis)
        if self.has_log_axis:
            _refuse_logarithm(keys, dataset, spec)
        self.constants = [name for name in names(self.expression) if name in dataset.constants and name not in every]
        self.cost = STEP_COST + sum(1 for _ in walk(self.expression))
        self.kinked = names_inside(self.expression, KINKED)
        self.units = [units.get(name, unstated(name)) for name in self.names]

    def _convert(self, units: dict[str, Unit], dataset: Dataset, spec: ModelSpec) -> None:
        converter, slots = Converter(units), {Name(slot(at)): each for at, each in enumerate(spec.predictors)}
        self.expression = converter.within(self.expression, ConversionSite(self.formula))
        dataset.converter.findings |= converter.findings
        columns = {
            key.name: each.expression for key, each in slots.items() if isinstance(each.expression, Name | Defined)
        }
        for key in needs_kelvin(self.expression, {key: unit_of(each, dataset.units) for key, each in columns.items()}):
            dataset.converter.findings[UnitFinding("celsius", columns[key].name)] = None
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
        if name == "x" and len(listed) == 1 and not dataset.scope.is_taken(name):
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
        """Give the mean and its gradient. θ may also have a column for each row, as in a joint fit."""
        if self.bin_width:
            nodes, weights = np.array([-1, 0, 1]) * 0.6**0.5, np.array([5, 8, 5]) / 9  # Gauss–Legendre's three
            theta = theta if theta.ndim == 1 else theta.repeat(3, axis=1)
            mean, gradient = self._at(theta, [(xs[0][:, None] + nodes * self.bin_width / 2).ravel()])
            return mean.reshape(-1, 3) @ weights / 2, gradient.reshape(len(theta), -1, 3) @ weights / 2
        return self._at(theta, xs)

    def _at(self, theta: Floats, xs: Sequence[Floats]) -> tuple[Floats, Floats]:
        spend(self.cost)
        mean, slopes = differentiate(self.expression, self._values(theta, xs), self.names)
        found = np.empty((len(self.names) + 1, len(xs[0])))
        for at, name in enumerate(self.names):
            found[at] = slopes.get(name, 0.0)
        found[-1] = mean
        return found[-1], found[:-1]

    def slopes(self, theta: Floats, xs: Sequence[Floats]) -> list[Floats]:
        slots = [slot(at) for at in range(len(xs))]
        slopes = differentiate(self.expression, self._values(theta, xs), slots)[1]
        return [np.broadcast_to(slopes.get(name, 0.0), len(xs[0])) for name in slots]

    def for_rows(self, frame: ModelFrame, config: Config) -> "Curve":
        refuse_unfittable(frame, len(self.names))
        other = copy.copy(self)
        other.bin_width = frame.bins.width if frame.bins else 0.0
        if frame.shift and frame.shift.target.name in self.constants:
            other.held = frame.shift.applied(self.held)
        return other

    def holding(self, values: dict[str, float]) -> "Curve":
        """Return the same curve with these parameters fixed as well."""
        other, free = copy.copy(self), [at for at, name in enumerate(self.names) if name not in values]
        other.keys, other.held = structs.replace(self.keys, fixed=self.keys.fixed | values), self.held | values
        other.names, other.units = [self.names[at] for at in free], [self.units[at] for at in free]
        other.bounds = Bounds(self.bounds.lower[free], self.bounds.upper[free])
        return other

    def is_allowed(self, theta: Floats) -> bool:
        """Tell whether θ writes a preset in its documented form, and not in another that gives the same curve."""
        return bool(np.all(self.are_allowed(theta)))

    def are_allowed(self, thetas: Floats) -> Any:
        return not self.preset or self.preset.is_canonical(self._values(thetas, []))

    def branch(self, fit: Fit) -> Callable[[Floats], bool]:
        if self.preset:
            side = self.is_allowed(fit.theta)  # a fixed parameter may force the other form
            return lambda theta: self.is_allowed(theta) == side
        pairs = ordered_pairs(self.expression, self.names, fit)
        return lambda theta: all(theta[lower] < theta[upper] for lower, upper in pairs)

    def multiplicity(self, frame: ModelFrame) -> float:
        scanned = self.preset.scanned if self.preset else names_inside(self.expression, ("sin", "cos"))
        if not set(scanned) & set(self.names):
            return 1
        return max(1, (len(np.unique(frame.xs[0])) - len(self.names)) / 2)

    def quoted(self, fits: Sequence[Fit]) -> dict[str, str]:
        """Return the preset's quoted values that every group has and that use no fixed parameter."""
        first, *others = (self.preset.quoted(self._values(fit.theta, [])) if self.preset else {} for fit in fits)
        common = {name: formula for name, formula in first.items() if all(each.get(name) == formula for each in others)}
        return {name: formula for name, formula in common.items() if not self.keys.fixed.keys() & names(parse(formula))}

    def components(self, theta: Floats, xs: Sequence[Floats]) -> list[Floats]:
        values = self._values(theta, []) | {"x": xs[0], "pi": math.pi}
        return [evaluate(parse(each), values) for each in (self.preset.components if self.preset else ())]


def _refuse_logarithm(keys: ModelKeys, dataset: Dataset, spec: ModelSpec) -> None:
    """Raise if x is a logarithm, even one shifted or scaled like -log10(c) + 6, as the curve takes that itself."""
    node, columns = spec.predictors[0].expression, dataset.scope.column_names
    while isinstance(node, Defined) or (isinstance(node, Call) and node.operation in ("negative", *"+-*/")):
        varying = [node.body] if isinstance(node, Defined) else list(filter(columns, node.arguments))
        if len(varying) != 1:
            return
        node = varying[0]
    if isinstance(node, Call) and node.operation in ("log", "log10", "log2"):
        amount, *others = (name for name in written_names(node) if name not in dataset.constants | BUILT_IN)
        cure = "Leave the logarithm out of x" if others else f"Write x: {inline(as_name(amount))}"
        raise ReportError(
            f"{spec.predictors[0].name} is a logarithm, and a {keys.type} curve needs the amount itself, which it "
            f"draws on a logarithmic axis. {cure}.",
            ("x",),
        )


def solve_units(formula: Expression, response: Unit, units: dict[str, Unit], parameters: list[str]) -> dict[str, Unit]:
    """Infer the parameters' units where possible, as terms of a sum must agree and exponents are pure numbers."""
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
