"""Work out a part's derived values, each with its unit, standard error, interval and uncertainty budget."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from ...config.schema import Config, DerivedKeys
from ...data.frame import bin_width
from ...errors import ReportError, at_key
from ...expressions.converter import ConversionSite, Converter, UnitFinding
from ...expressions.evaluate import BUILT_IN, evaluate
from ...expressions.syntax import Defined, Expression, Name, Number, names, parse, walk
from ...expressions.unit_inference import unit_of
from ...text import quoted
from ..diagnostics.units import undoes_another_base, unit_findings
from ..inference.estimates import wald_interval
from ..numerics.distributions import ratio
from ..results import FitResults, PartResults
from .crossing import crossing_quantity, is_beyond_the_data
from .quantities import (
    Contribution,
    DerivedValue,
    ErrorSource,
    Quantity,
    bind_results,
    constant_quantities,
    measure_quantity,
    of_formula,
    parameter_quantities,
    undefined_quantity,
    unknown_name,
)
from .sources import under_separation

MAX_BEND = 0.25  # of the interval's half-width
MAX_NESTED = 30
BIN_WIDTH = "bin_width"
MIN_CONTRIBUTION = 1e-6  # of the standard error; a smaller one is the noise of a derivative
WITH_SYSTEMATIC = "measurand"  # a mean, with the errors that all its readings share
_WITHOUT_UNIT = {0, 0.5, 1, 2, 3, 4, 5, 6, 8, math.pi}  # any other number may convert a unit, or carry one


def add_derived(part: PartResults) -> None:
    """Add the config's derived values and the model's quoted ones to the part and to each of its fits."""
    config, model = part.config, part.results[0].fit.model
    by_group = {result.group: _inputs(result, config) for result in part.results}
    local = next(iter(by_group.values()))
    by_group |= {
        group: {name: undefined_quantity(each.unit) for name, each in local.items()} for group in part.failures
    }
    inputs = constant_quantities(part.constants)
    for group, of_group in by_group.items():
        for name in of_group.keys() & part.constants.keys():
            raise ReportError(f'"{name}" is both a constant and a parameter. Rename the constant.', ("constants", name))
        inputs |= {name if group is None else f"{name}[{group}]": each for name, each in of_group.items()}
    names = list(dict.fromkeys(name for of_group in by_group.values() for name in of_group))
    taken = {name.casefold() for name in [*config.derived, *part.constants, *names]}
    formulas = model.quoted([result.fit for result in part.results])
    if all(BIN_WIDTH in each for each in by_group.values()):
        areas = (name for name in [*formulas] if name.startswith("area"))
        formulas |= {name.replace("area", "counts"): f"{formulas[name]}/{BIN_WIDTH}" for name in areas}
    if not part.frame.spec.predictors and part.results[0].perturbations:
        formulas[WITH_SYSTEMATIC] = "mean"
    quoted = {name: DerivedKeys(formula=formula) for name, formula in formulas.items() if name not in taken}
    derivation = Derivation(config.derived | quoted, inputs, names if part.is_grouped else [], config)
    for result in part.results:
        values = derivation.values(result.group)
        values = list(map(under_separation, values, values)) if result.fit.is_separated else values
        result.derived = [each for each in values if each.name not in quoted]
        result.quoted = [each for each in values if each.name in quoted]
        for each in (each for each in values if each.x_at is not None):
            each.extrapolated = is_beyond_the_data(
                result.fit, by_group[result.group][crossing_name(each.name)].estimate
            )
    for group in part.failures:
        derivation.values(group)  # so that other parts can name them
    part.derived = derivation.values(None) if part.is_grouped else []
    part.quantities = {name: each for name, each in inputs.items() if name[0] != " "} | derivation.quantities
    part.unit_findings = derivation.unit_findings()


def _inputs(result: FitResults, config: Config) -> dict[str, Quantity]:
    inputs = parameter_quantities(result.fit, result.source, result.perturbations)
    unbounded = tuple(name for each in inputs.values() for name in each.unbounded)
    if bin_width(result.fit.frame) and BIN_WIDTH not in {*inputs, *config.constants, *config.derived}:
        inputs[BIN_WIDTH] = measure_quantity(
            result.fit, lambda fit: bin_width(fit.frame), result.fit.frame.spec.predictors[0].unit, result.perturbations
        )
    for name, keys in config.derived.items():
        if keys.x_at is not None:
            with at_key("derived", name):
                inputs[crossing_name(name)] = crossing_quantity(
                    result.fit, keys.x_at, result.source, result.perturbations
                )
            inputs[crossing_name(name)].unbounded = unbounded
    return inputs


class Derivation:
    """A Derivation evaluates a config's derived values. In `inputs`, a group's parameter is like `slope[After]`."""

    def __init__(
        self,
        keys: Mapping[str, DerivedKeys],
        inputs: Mapping[str, Quantity],
        local: Sequence[str],
        config: Config,
    ) -> None:
        self.keys, self.inputs, self.local, self.confidence = keys, inputs, local, config.confidence
        self.may_profile = config.intervals == "profile"
        self.units = {name: each.unit for name, each in inputs.items()}
        self.definitions: dict[str, Defined] = {}
        self.opened: list[str] = []
        self.quantities: dict[str, Quantity] = {}
        self.converter = Converter(self.units)
        for name in keys.keys() & {*inputs, *local}:
            raise ReportError(f"{quoted(name)} is already a parameter or a constant. Rename it.", ("derived", name))
        self.per_group = self._needing_a_group()

    def _needing_a_group(self) -> set[str]:
        uses = {}
        for name, keys in self.keys.items():
            with at_key("derived", name):
                uses[name] = set(names(parse(keys.formula)) if keys.formula else [crossing_name(name)])
        needing = set(self.local)
        while more := {name for name in uses if uses[name] & needing} - needing:
            needing |= more
        return needing

    def values(self, group: str | None) -> list[DerivedValue]:
        """Return the values that are derived for this group, or for None those that are derived only once."""
        return [self._value(name, group) for name in self.keys if (name in self.per_group) == (group is not None)]

    def unit_findings(self) -> list[UnitFinding]:
        return list(unit_findings(self.converter, {name: each.estimate for name, each in self.inputs.items()}))

    def _definition(self, name: str, group: str | None) -> Defined:
        full = name if group is None else f"{name}[{group}]"
        if full in self.opened or len(self.opened) > MAX_NESTED:
            raise ReportError(f"{name} depends on itself, or is nested past the limit of {MAX_NESTED}.")
        if full not in self.definitions:
            self.opened.append(full)
            with at_key("derived", name):
                known, formula = [*self.inputs, *self.local], self.keys[name].formula
                resolve = partial(self._resolve, group=group)
                body = bind_results(formula, known, resolve) if formula else resolve(crossing_name(name))
                body = self._in_its_unit(full, name, body)
            self.definitions[full] = Defined(full, body)
            self.opened.pop()
        return self.definitions[full]

    def _in_its_unit(self, full_name: str, name: str, body: Expression) -> Expression:
        site = ConversionSite(name, takes_convert=True, convert=self.keys[name].convert)
        body = self.converter.within(body, site)
        if declared := self.keys[name].unit:
            return self.converter.declare(full_name, body, declared, site, is_column=False)
        numbers = (each.value for each in walk(body, False) if type(each) is Number)
        self.units[full_name] = unit_of(body, self.units).withheld_if(not set(numbers) <= _WITHOUT_UNIT)
        return body

    def _resolve(self, name: str, group: str | None) -> Expression:
        if name in self.local:
            name = f"{name}[{group}]"
        if name in self.inputs:
            return Name(name)
        if name in self.keys:
            return self._definition(name, group if name in self.per_group else None)
        base, _, named_group = name.removesuffix("]").partition("[")
        if base in self.keys and any(each.endswith(f"[{named_group}]") for each in self.inputs):
            return self._definition(base, named_group)
        if name in BUILT_IN:
            return BUILT_IN[name]
        raise unknown_name(name, (each for each in [*self.local, *self.inputs, *self.keys] if each[0] != " "))

    def _value(self, name: str, group: str | None) -> DerivedValue:
        definition, keys = self._definition(name, group), self.keys[name]
        inputs = {each: self.inputs[each] for each in names(definition)}
        with at_key("derived", name):
            quantity, slopes = of_formula(definition, inputs, self.units[definition.name])
        estimate, self.quantities[definition.name] = quantity.estimate, quantity
        se = quantity.se if math.isfinite(estimate + quantity.se) else math.nan
        lower, upper = wald_interval(estimate, se, quantity.df, self.confidence)
        is_linear = _is_nearly_linear(definition, inputs, quantity, self.confidence)
        if not is_linear:  # at a maximum an input has no slope, and yet moves the value
            level = (inputs[each] for each, slope in slopes.items() if abs(slope) * inputs[each].se <= MAX_BEND * se)
            quantity.guides = [*quantity.guides, *(each for each in level if not each.is_curved)]
        if is_profiled := self.may_profile and se >= 0 and quantity.varies and (quantity.is_curved or not is_linear):
            lower, upper = quantity.profile(self.confidence)
        if undoes_another_base(definition, self.units):
            self.converter.findings[UnitFinding("base", name)] = None
        parts = {
            each.removesuffix(f"[{group}]").replace(crossing_name(name), "fit").strip(): (slope, inputs[each])
            for each, slope in slopes.items()
        }
        is_split = any(source.kind == "column" for source in quantity.loadings)
        statistical, systematic = quantity.split_se() if is_split else (None, None)
        return DerivedValue(
            name=name,
            estimate=estimate,
            se=se,
            lower=lower,
            upper=upper,
            is_profiled=is_profiled,
            unit=str(quantity.unit) or None,
            contributions=_budget(quantity, parts, se),
            sources=_sources(quantity, parts, se),
            distance=math.nan if keys.accepted is None else ratio(estimate - keys.accepted, se),
            accepted=keys.accepted,
            df=quantity.df,
            formula=keys.formula or f"x_at: {keys.x_at:.15g}",
            linear_approximation_holds=is_linear,
            x_at=keys.x_at,
            se_statistical=statistical,
            se_systematic=systematic,
        )


def crossing_name(name: str) -> str:
    """Return the name of the input that stands for a value's `x_at`. No user's name starts with a space."""
    return f" {name}"


def _budget(result: Quantity, parts: Mapping[str, tuple[float, Quantity]], se: float) -> list[Contribution]:
    """Split the variance among the fit's parameters, the other sources by name, and their covariance."""
    sizes: dict[tuple[str, bool], float] = {}  # a coefficient has the name of its column, which may be a source too
    for name, (slope, part) in parts.items():
        if from_fits := part.se_from(source for source in part.loadings if source.kind == "fit"):
            sizes[name, True] = abs(slope) * from_fits
        for label in (source.label for source in part.loadings if source.kind != "fit" and part.se_from([source])):
            sizes[label, False] = result.se_from(source for source in result.loadings if source.label == label)
    budget = [Contribution(name, size, ratio(size, se) ** 2) for (name, _), size in sizes.items()]
    if not any(source.kind == "fit" for source in result.loadings):
        for each in (each for each in budget if each.name in parts):
            each.sensitivity = parts[each.name][0]
    if abs(rest := 1 - sum(each.share for each in budget)) > 1e-9 and budget:
        budget.append(Contribution("covariance", math.nan, rest))
    return budget


def _sources(result: Quantity, parts: Mapping[str, tuple[float, Quantity]], se: float) -> list[Contribution]:
    """Split the variance among its independent sources."""
    by_name: dict[tuple[str, bool], list[ErrorSource]] = {}
    for source in result.loadings:
        name = source.label
        if source.kind == "fit":
            used = [each for each, (_, part) in parts.items() if source in part.loadings and part.se_from([source])]
            name = _whole_fit(used)
        by_name.setdefault((name, source.kind == "fit"), []).append(source)
    sizes = ((name, result.se_from(sources)) for (name, _), sources in by_name.items())
    return [Contribution(name, size, ratio(size, se) ** 2) for name, size in sizes if size > MIN_CONTRIBUTION * se]


def _whole_fit(parameters: list[str]) -> str:
    """Name a fit by the part and group that its parameters have in common, as in `static.fit[After]`."""
    found = {re.sub(r"^(\w+\.)?[^[]*", r"\1fit", each) if each != "mean" else each for each in parameters}
    return found.pop() if len(found) == 1 else "fit"


def _is_nearly_linear(formula: Expression, inputs: Mapping[str, Quantity], result: Quantity, confidence: float) -> bool:
    """Walk the inputs to the ends of their intervals, and see whether the formula follows its tangent there."""
    ends = np.array(wald_interval(0, 1, result.df, confidence))  # in standard errors
    for guide in [result, *inputs.values()]:
        if guide.se:
            steps = ends / guide.se
            moved = evaluate(
                formula, {name: part.estimate + steps * part.covariance(guide) for name, part in inputs.items()}
            )
            bend = np.abs(moved - result.estimate - steps * result.covariance(guide))
            if not np.all(bend <= MAX_BEND * ends[1] * result.se + 1e-12 * abs(result.estimate)):
                return False
    return True
