"""Values that remember what their uncertainty comes from, so that combining them keeps every covariance."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from ...arrays import Floats
from ...data.constants import Constant
from ...errors import ReportError, suggestion
from ...expressions.syntax import Expression, as_name, bind, parse, tokens
from ...expressions.units import Unit
from ...text import quoted
from ..fit import Fit

RELATIVE_STEP = 1e-3  # of an uncertainty, for the derivative by its source
FIELDS = (".se", ".lower", ".upper", ".p_value")  # what may follow an estimate's name
_OF_CALIBRATION = r"(lod|loq|unknowns|failed_standards|flagged_unknowns|standard_addition)\b"


class ErrorSource(NamedTuple):
    """Something uncertain that is independent of all else: a fit, a constant, or a column's systematic error."""

    name: str  # unique
    df: float
    label: str = ""  # in a budget; a fit's share goes under its parameters' names instead
    kind: Literal["fit", "constant", "column"] = "fit"

    @property
    def is_systematic(self) -> bool:
        """A constant that is a mean of rows has a statistical uncertainty, as the fit does."""
        return self.kind == "column" or (self.kind == "constant" and math.isinf(self.df))


class Quantity(Struct):
    estimate: float
    loadings: dict[ErrorSource, Floats]  # the response to each source's independent, standard errors
    unit: Unit = Unit()

    @property
    def se(self) -> float:
        return self.se_from(self.loadings)

    def se_from(self, sources: Iterable[ErrorSource]) -> float:
        return math.hypot(*(value for source in sources for value in self.loadings[source]))

    @property
    def df(self) -> float:
        """By Welch and Satterthwaite; with one source, its own."""
        se = self.se
        spread = (
            sum((math.hypot(*loading) / se) ** 4 / source.df for source, loading in self.loadings.items()) if se else 0
        )
        return 1 / spread if spread else math.inf

    def covariance(self, other: "Quantity") -> float:
        return sum(
            float(loading @ other.loadings[source])
            for source, loading in self.loadings.items()
            if source in other.loadings
        )


class Perturbation(NamedTuple):
    """The fit with a constant or a column moved a little each way."""

    source: ErrorSource
    below: Fit
    above: Fit

    def effect(self, measure: Callable[[Fit], Floats]) -> Floats:
        """How far one standard uncertainty of the source moves something measured on the fit."""
        return (measure(self.above) - measure(self.below)) / (2 * RELATIVE_STEP)


def source_of(name: str, constant: Constant) -> ErrorSource:
    return ErrorSource(f"{name} = {constant.value!r} ± {constant.uncertainty!r}", constant.df, name, "constant")


def constant_quantities(constants: Mapping[str, Constant]) -> dict[str, Quantity]:
    return {
        name: Quantity(constant.value, {source_of(name, constant): np.array([constant.uncertainty])}, constant.unit)
        for name, constant in constants.items()
    }


def parameter_quantities(fit: Fit, label: str, perturbations: Iterable[Perturbation]) -> dict[str, Quantity]:
    moves = {
        perturbation.source: perturbation.effect(lambda each: each.estimates)[:, None] for perturbation in perturbations
    }
    moves[ErrorSource(label, fit.test_df)] = fit.parameter_cov_factor
    return {
        name: Quantity(
            float(fit.estimates[at]), {source: rows[at] for source, rows in moves.items()}, fit.model.units[at]
        )
        for at, name in enumerate(fit.model.names)
    }


def combined(estimate: float, parts: Iterable[tuple[float, Quantity]], unit: Unit) -> Quantity:
    """A quantity from its derivatives by others."""
    loadings: dict[ErrorSource, Floats] = {}
    for slope, part in parts:
        for source, loading in part.loadings.items():
            loadings[source] = loadings.get(source, 0.0) + np.where(loading, slope * loading, 0)
    return Quantity(estimate, loadings, unit)


def bind_results(text: str, known: Collection[str], resolve: Callable[[str], Expression]) -> Expression:
    """Bind an expression that may name parameters, some of which look like arithmetic."""
    written = tokens(text)
    for name in known:
        spelling = tokens(name)
        if 1 < len(spelling) <= len(written) and any(
            written[at : at + len(spelling)] == spelling for at in range(len(written))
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
    elif re.match(_OF_CALIBRATION, name) and "n" in known and "lod" not in known:
        hint = ' It needs a "calibration:" key.'
    else:
        hint = suggestion(name, known) or suggestion("", (each for each in known if not each.endswith(FIELDS)), "names")
    return ReportError(f"Nothing is called {quoted(name)}.{hint}")
