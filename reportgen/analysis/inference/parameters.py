"""Parameters with their intervals, and tests of them."""

import math

import numpy as np
from msgspec import Struct

from ...errors import ReportError, suggestion
from ...text import quoted
from ..fit import Fit
from ..numerics.distributions import ratio, t_p_value
from ..numerics.linalg import norms
from .intervals import Estimate, wald_interval


class Parameter(Estimate, kw_only=True):
    statistic: float
    p_value: float
    unit: str = ""
    df: float | None = None  # with subjects, where each parameter has its own
    standardized: float | None = None
    vif: float | None = None


class AnovaRow(Struct):
    name: str
    df: int
    sum_of_squares: float
    statistic: float
    p_value: float


class ParameterTest(Struct):
    parameter: str
    value: float
    alternative: str
    statistic: float
    p_value: float


def parameters_of(fit: Fit) -> list[Parameter]:
    """With Wald's tests and intervals."""
    errors = norms(fit.parameter_cov_factor, axis=1).tolist()
    dfs, found = np.broadcast_to(fit.df_of(fit.parameter_cov_factor), len(errors)).tolist(), []
    for name, estimate, se, df, unit in zip(fit.model.names, fit.estimates.tolist(), errors, dfs, fit.model.units):
        t, (lower, upper) = ratio(estimate, se), wald_interval(estimate, se, df, fit.config.confidence)
        p_value = t_p_value(t, df)
        found.append(
            Parameter(
                name=name,
                estimate=estimate,
                se=se,
                lower=lower,
                upper=upper,
                statistic=t,
                p_value=p_value,
                unit=str(unit),
                df=df if fit.subject_errors else None,
            )
        )
    return found


def tests_of(fit: Fit, parameters: list[Parameter]) -> list[ParameterTest]:
    by_name = {each.name: each for each in parameters}
    by_name = {alias: by_name[name] for alias, name in fit.model.aliases().items()} | by_name
    by_name = {name.replace(" ", ""): each for name, each in by_name.items()}
    found = []
    for index, test in enumerate(fit.config.tests):
        if not (parameter := by_name.get(test.parameter.replace(" ", "").replace("`", ""))):
            hint = suggestion(test.parameter, fit.model.names, "parameters")
            raise ReportError(f"{quoted(test.parameter)} is not a parameter of this model.{hint}", ("tests", index))
        gap = parameter.estimate - test.value
        t = ratio(math.remainder(gap, math.tau) if parameter.name in fit.model.angles else gap, parameter.se)
        p_value = t_p_value(t, parameter.df or fit.test_df, test.alternative)
        found.append(ParameterTest(parameter.name, test.value, test.alternative, t, p_value))
    return found
