"""A quantity remembers the sources of its uncertainty, so that combining quantities keeps every covariance."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct, structs

from ...arrays import Floats
from ...data.constants import Constant
from ...errors import ReportError, suggestion
from ...expressions.evaluate import differentiate
from ...expressions.syntax import KINKED, Expression, as_name, bind, names_inside, parse, tokens
from ...expressions.units import Unit
from ...text import quoted
from ..fit import Fit
from ..inference.covariance import Covariance
from ..inference.estimates import Estimate
from ..inference.profile import profile_interval
from ..inference.surface import Surface, displaced, joined, quadratic_surface

RELATIVE_STEP = 1e-3  # of an uncertainty, for the derivative by its source
FIELDS = (".se", ".lower", ".upper", ".p_value")  # what may follow an estimate's name
_OF_CALIBRATION = r"(lod|loq|unknowns|failed_standards|failed_controls|flagged_unknowns|standard_addition)\b"
TELLING_FACTOR = 1.5


class ErrorSource(NamedTuple):
    """An ErrorSource is independent of all others: it is a fit, a constant, or a column's systematic error."""

    name: str  # unique
    df: float
    label: str = ""  # in a budget; a fit's share goes under its parameters' names instead
    kind: Literal["fit", "constant", "column"] = "fit"
    surface: Surface = quadratic_surface(np.eye(1))  # where it may lie, for a profile interval
    covariance: Covariance | None = None  # if its contrasts may each have their own df
    unbounded: tuple[int, ...] = ()  # by place, the parameters that the data leave open though the surface closes them
    systematic: float = 0.0  # the share of its variance that more readings would not lessen

    def df_of(self, loading: Floats) -> float:
        return float(np.ravel(self.covariance.df(loading[None]))[0]) if self.covariance else self.df


Point = Mapping[ErrorSource, Floats]  # each source's coordinates on its surface
Function = Callable[[Point], tuple[float, dict[ErrorSource, Floats]]]  # a value there, and its gradient


class Uncertain(Struct):
    """An Uncertain is an estimate with its first-order response to each source of error."""

    estimate: float
    loadings: dict[ErrorSource, Floats]  # the response to each source's independent, standard errors

    @property
    def se(self) -> float:
        return self.se_from(self.loadings)

    def se_from(self, sources: Iterable[ErrorSource]) -> float:
        return math.hypot(*(value for source in sources for value in self.loadings[source]))

    def split_se(self) -> tuple[float, float]:
        """Return the statistical and the systematic part of the standard error."""
        sizes = [(source.systematic, self.se_from([source])) for source in self.loadings]
        statistical = math.hypot(*(size * math.sqrt(1 - share) for share, size in sizes))
        return statistical, math.hypot(*(size * math.sqrt(share) for share, size in sizes))

    @property
    def df(self) -> float:
        """Return the Welch-Satterthwaite degrees of freedom, which for a single source are that source's."""
        se = self.se
        if not se:
            return math.inf
        spread = sum((math.hypot(*each) / se) ** 4 / source.df_of(each) for source, each in self.loadings.items())
        return 1 / spread if spread else math.inf

    def covariance(self, other: "Uncertain") -> float:
        return sum(
            float(loading @ other.loadings[source])
            for source, loading in self.loadings.items()
            if source in other.loadings
        )


class Quantity(Uncertain):
    """A Quantity can also be evaluated away from the estimates, which is what a profile interval needs."""

    unit: Unit
    at: Function
    is_curved: bool = False  # it rests on a curve or an inversion, so its interval is profiled in any case
    guides: list["Quantity"] = []  # the quantities that move a kink in it
    unbounded: tuple[str, ...] = ()  # the parameters behind it that the data leave open, where no profile would show it

    @property
    def varies(self) -> bool:
        """Tell whether the value is uncertain at all, as max(a, 3) may be even where its slope is zero."""
        return any(each.se > 0 for each in [self, *self.guides])

    def profile(self, confidence: float) -> tuple[float, float]:
        guides = [each for each in self.guides if each.se]
        sources = [
            source
            for source in self.loadings
            if any(source in each.loadings and each.se_from([source]) for each in [self, *guides])
        ]
        cuts = np.cumsum([len(source.surface.scales) for source in sources])[:-1]
        at_rest = {source: np.zeros(len(source.surface.scales)) for source in self.loadings}

        def function(quantity: Quantity, z: Floats) -> tuple[float, Floats]:
            value, gradient = quantity.at(at_rest | dict(zip(sources, np.split(z, cuts) if len(cuts) else [z])))
            return value, np.concatenate([gradient.get(source, at_rest[source]) for source in sources])

        surface, df = joined([source.surface for source in sources]), (self if self.se else guides[0]).df
        return profile_interval(
            partial(function, self), surface, df, confidence, [partial(function, each) for each in guides]
        )


class Contribution(Struct, omit_defaults=True):
    name: str
    uncertainty: float  # in the derived value's unit
    share: float  # of the variance; the covariance's may be negative
    sensitivity: float | None = None  # of a constant: the value's derivative by it


class DerivedValue(Estimate, kw_only=True):
    unit: str | None
    contributions: list[Contribution]
    sources: list[Contribution]  # the same budget with one entry for each fit, so that all are independent
    distance: float  # from the accepted value, in standard errors
    accepted: float | None
    df: float
    formula: str
    linear_approximation_holds: bool
    se_statistical: float | None = None  # both, where a column's systematic uncertainty reaches the value
    se_systematic: float | None = None
    x_at: float | None = None
    extrapolated: bool = False  # of `x_at`

    @property
    def ratio(self) -> float | None:
        """Return the estimate over the accepted value, if they are far enough apart for the factor to be telling."""
        found = self.estimate / self.accepted if self.accepted else math.nan
        return found if math.isfinite(found) and found and not 1 / TELLING_FACTOR <= found <= TELLING_FACTOR else None


class Perturbation(NamedTuple):
    """A Perturbation holds the fit made again with a constant or a column moved a little each way."""

    source: ErrorSource
    below: Fit
    above: Fit

    def effect(self, measure: Callable[[Fit], Floats]) -> Floats:
        """Return how far one standard uncertainty of the source moves a measure of the fit."""
        return (measure(self.above) - measure(self.below)) / (2 * RELATIVE_STEP)


def source_of(name: str, constant: Constant) -> ErrorSource:
    systematic = 1 - (constant.scatter / constant.uncertainty) ** 2 if constant.uncertainty else 0.0
    return ErrorSource(
        f"{name} = {constant.value!r} ± {constant.uncertainty!r}", constant.df, name, "constant", systematic=systematic
    )


def constant_quantities(constants: Mapping[str, Constant]) -> dict[str, Quantity]:
    return {
        name: _stepped(constant.value, {source_of(name, constant): np.array([constant.uncertainty])}, constant.unit)
        for name, constant in constants.items()
    }


def _stepped(
    estimate: float,
    loadings: dict[ErrorSource, Floats],
    unit: Unit,
    gradient: dict[ErrorSource, Floats] | None = None,
    is_logged: bool = False,
) -> Quantity:
    """Return a quantity that is linear in its sources' coordinates, or whose logarithm is if `is_logged`.

    `gradient` is by those coordinates, where they are not the standard errors.
    """
    slopes, origin, mask = loadings | (gradient or {}), np.array([estimate]), np.array([is_logged])

    def at(point: Point) -> tuple[float, dict[ErrorSource, Floats]]:
        step = sum(slope @ point[source] for source, slope in slopes.items())
        (value,), (factor,) = displaced(origin, np.array([step]), mask)
        return float(value), {source: slope * factor for source, slope in slopes.items()}

    return Quantity(estimate, loadings, unit, at)


def theta_at(fit: Fit, source: ErrorSource, z: Floats) -> tuple[Floats, Floats]:
    """Return this fit's θ at the source's coordinates z, and its derivatives by them."""
    slots, surface = slice(None) if fit.slots is None else fit.slots, source.surface
    theta, slopes = displaced(fit.theta, surface.to_theta[slots] @ z, surface.is_logged[slots])
    return theta, surface.to_theta[slots] * slopes[:, None]


def parameter_quantities(
    fit: Fit, source: ErrorSource, perturbations: Iterable[Perturbation] = ()
) -> dict[str, Quantity]:
    moves = {each.source: each.effect(lambda moved: moved.estimates)[:, None] for each in perturbations}
    to_theta = theta_at(fit, source, np.zeros(len(source.surface.scales)))[1]
    moves[source], gradients, found = fit.parameter_loadings, fit.parameter_jacobian @ to_theta, {}
    for at, (name, unit) in enumerate(zip(fit.model.names, fit.model.units)):
        loadings = {each: rows[at] for each, rows in moves.items()}
        place = at if fit.slots is None else fit.slots[at]
        is_logged = source.surface.is_logged[place]
        found[name] = _stepped(float(fit.estimates[at]), loadings, unit, {source: gradients[at]}, is_logged)
        found[name].unbounded = (name,) if place in source.unbounded else ()
        found[name].is_curved = not fit.is_quadratic
    guides = [each for name, each in found.items() if name in fit.model.kinked]
    return {name: structs.replace(each, guides=guides) for name, each in found.items()}


def measure_quantity(
    fit: Fit, measure: Callable[[Fit], float], unit: Unit, perturbations: Iterable[Perturbation]
) -> Quantity:
    """Return a measure of the fitted rows, which is exact but for the errors that all rows share."""
    loadings = {each.source: each.effect(lambda moved: np.array([measure(moved)])) for each in perturbations}
    return _stepped(measure(fit), loadings, unit)


def _chained(parts: Iterable[tuple[float, Mapping[ErrorSource, Floats]]]) -> dict[ErrorSource, Floats]:
    total: dict[ErrorSource, Floats] = {}
    for slope, part in parts:
        for source, inner in part.items():
            total[source] = total.get(source, 0.0) + np.where(inner, slope * inner, 0)
    return total


def of_formula(formula: Expression, inputs: Mapping[str, Quantity], unit: Unit) -> tuple[Quantity, dict[str, float]]:
    """Return the quantity that a formula makes of its inputs, and its derivative by each of them."""

    def at(point: Point) -> tuple[float, dict[ErrorSource, Floats]]:
        moved = {name: each.at(point) for name, each in inputs.items()}
        value, slopes = differentiate(formula, {name: each[0] for name, each in moved.items()}, inputs)
        return float(value), _chained((slope, moved[name][1]) for name, slope in slopes.items())

    estimate, slopes = differentiate(formula, {name: each.estimate for name, each in inputs.items()}, inputs)
    loadings = {source: 0 * each for part in inputs.values() for source, each in part.loadings.items()}
    loadings |= _chained((slope, inputs[name].loadings) for name, slope in slopes.items())
    is_curved = any(each.is_curved for each in inputs.values())
    guides = [inputs[name] for name in names_inside(formula, KINKED)]
    guides += {id(guide): guide for each in inputs.values() for guide in each.guides}.values()
    quantity = Quantity(float(estimate) if np.isfinite(estimate) else math.nan, loadings, unit, at, is_curved, guides)
    quantity.unbounded = tuple(name for each in inputs.values() for name in each.unbounded)
    return quantity, {name: float(slope) for name, slope in slopes.items()}


def undefined_quantity(unit: Unit) -> Quantity:
    return _stepped(math.nan, {}, unit)


def bind_results(text: str, known: Collection[str], resolve: Callable[[str], Expression]) -> Expression:
    """Bind an expression that may name parameters, some of which look like arithmetic."""
    written = tokens(text)
    for name in known:
        spelling = tokens(name)
        if (
            name[0] != " "
            and 1 < len(spelling) <= len(written)
            and any(written[at : at + len(spelling)] == spelling for at in range(len(written)))
        ):
            raise ReportError(
                f"{name} is a parameter's name and also arithmetic. Write {as_name(name)}, with the "
                "backticks, for the parameter."
            )
    return bind(parse(text), resolve)


def unknown_name(name: str, known: Iterable[str]) -> ReportError:
    known = list(known)
    if name.startswith("checks."):
        checks = dict.fromkeys(each.partition("[")[0] for each in known if each.startswith("checks."))
        hint = suggestion("", checks, "checks of this model")
    elif name.startswith("agreement.") and "checks.same_units" in known and "agreement.bias" not in known:
        hint = (
            " The two methods' units differ, so their results cannot be subtracted. Convert one column, with a formula "
            "and a unit under columns."
        )
    elif re.match(_OF_CALIBRATION, name) and "n" in known and "lod" not in known:
        hint = ' It needs a "calibration:" key.'
    else:
        hint = suggestion(name, known) or suggestion("", (each for each in known if not each.endswith(FIELDS)), "names")
    return ReportError(f"Nothing is called {quoted(name)}.{hint}")
