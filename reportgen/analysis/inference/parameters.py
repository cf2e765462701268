"""Give a fit's parameters their Wald intervals, and test them against stated values and against a constant."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from ...errors import ReportError, suggestion
from ...text import quoted
from ..fit import Fit
from ..numerics.distributions import TestResult, f_test, ratio, t_p_value
from ..numerics.linalg import norms, weighted_mean
from .estimates import Parameter, wald_interval

STRONG_CORRELATION = 0.9
FLAT_ABOVE = 0.05  # a curve is flat if its test against a constant has a p-value above this


class AnovaRow(Struct):
    name: str
    df: int
    sum_of_squares: float
    statistic: float
    p_value: float
    error_df: float  # of F's denominator

    @property
    def test(self) -> TestResult:
        return TestResult(self.statistic, (self.df, self.error_df), self.p_value)


class ParameterTest(Struct):
    parameter: str
    value: float
    alternative: str
    statistic: float
    p_value: float


def parameters_of(fit: Fit) -> list[Parameter]:
    """Return the printed parameters, with Wald's tests and intervals."""
    errors = norms(fit.parameter_loadings, axis=1).tolist()
    df_or_dfs = fit.covariance.df(fit.parameter_loadings)
    dfs, found = np.broadcast_to(df_or_dfs, len(errors)).tolist(), []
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
                df=df if np.ndim(df_or_dfs) else None,
            )
        )
    return found


def correlated_pairs(fit: Fit) -> Iterator[tuple[str, str, float]]:
    """Yield each pair of parameters whose estimates are strongly correlated, with that correlation."""
    errors = norms(fit.parameter_loadings, axis=1)
    directions = fit.parameter_loadings / np.where(errors > 0, errors, np.nan)[:, None]
    r = np.triu(directions @ directions.T, 1).clip(-1, 1)
    for first, second in np.argwhere((np.abs(r) > STRONG_CORRELATION) & (not fit.is_separated)):
        yield fit.model.names[first], fit.model.names[second], float(r[first, second])


def tests_of(fit: Fit, parameters: list[Parameter]) -> list[ParameterTest]:
    by_name = {each.name: each for each in parameters}
    if fit.model.is_line:  # its slope may go by the name of its predictor
        by_name.setdefault(fit.frame.spec.predictors[0].name, by_name["slope"])
    by_name = {name.replace(" ", ""): each for name, each in by_name.items()}
    found = []
    for index, test in enumerate(fit.config.tests):
        if not (parameter := by_name.get(test.parameter.replace(" ", "").replace("`", ""))):
            hint = suggestion(test.parameter, fit.model.names, "parameters")
            raise ReportError(f"{quoted(test.parameter)} is not a parameter of this model.{hint}", ("tests", index))
        gap = parameter.estimate - test.value
        t = ratio(math.remainder(gap, math.tau) if parameter.name in fit.model.angles else gap, parameter.se)
        p_value = t_p_value(t, parameter.df or fit.covariance.max_df, test.alternative)
        found.append(ParameterTest(parameter.name, test.value, test.alternative, t, p_value))
    return found


def is_flat(fit: Fit) -> bool:
    """Tell whether a curve fits no better than a constant, so that its parameters mean nothing."""
    if fit.model.is_linear:
        return False
    if not fit.joint:
        test = fit.estimator.null_test(fit)
    elif is_flat(fit.joint):
        return True
    else:  # one group of a joint fit answers for the parameters that it does not share
        count = sum(name not in fit.config.model.shared for name in fit.model.names)
        about_mean = fit.weighted(fit.frame.y - weighted_mean(fit.frame.y, fit.weights), slice(None))
        gain = float(np.sum(about_mean**2 - fit.weighted_residuals(slice(None)) ** 2))
        test = f_test(gain, count, fit.dispersion, fit.covariance.max_df) if count and not fit.is_exact else None
    return bool(test and not test.p_value * fit.model.multiplicity(fit.frame) < FLAT_ABOVE)
