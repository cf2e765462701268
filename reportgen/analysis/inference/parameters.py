"""Estimates with their intervals and tests, the summary of a fit, and its analysis of variance."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from ...arrays import Floats
from ...config import schema
from ...errors import ReportError, suggestion
from ...text import quoted
from ..fit import Fit, norms, scaled
from ..models.design import Design
from ..numerics.distributions import (
    TestResult,
    chi_square_above,
    chi_square_quantile,
    critical_value,
    f_test,
    ratio,
    t_p_value,
)


class Parameter(Struct, omit_defaults=True):
    name: str
    estimate: float
    se: float
    statistic: float
    p_value: float
    lower: float
    upper: float
    unit: str = ""
    standardized: float | None = None
    vif: float | None = None

    @property
    def excludes_zero(self) -> bool:
        return self.lower > 0 or self.upper < 0


class LeastSquaresSummary(Struct, omit_defaults=True):
    n: int
    df: int
    rss: float
    sst: float
    s: float
    s_squared: float
    s_squared_lower: float
    s_squared_upper: float
    r_squared: float
    adj_r_squared: float
    f: float
    f_p_value: float
    aic: float
    bic: float
    chi_square: float | None = None
    chi_square_p_value: float | None = None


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


def parameters_of(fit: Fit, confidence: float) -> list[Parameter]:
    reach = critical_value(confidence, fit.test_df)
    found = []
    for name, estimate, se, unit in zip(
        fit.model.names, fit.estimates.tolist(), norms(fit.parameter_cov_factor, axis=1).tolist(), fit.model.units
    ):
        t = ratio(estimate, se)
        found.append(
            Parameter(
                name,
                estimate,
                se,
                t,
                t_p_value(t, fit.test_df),
                estimate - reach * se,
                estimate + reach * se,
                str(unit),
            )
        )
    if isinstance(fit.model, Design) and fit.model.has_intercept and fit.p > 2:
        # Below the intercept's row, R holds each column's deviations from its mean.
        spreads = norms(np.linalg.solve(fit.parameter_jacobian.T, fit.r_factor.T).T[1:], axis=0)
        inflation = (norms(fit.r_inverse, axis=1) * norms(fit.r_factor[1:], axis=0)) ** 2
        for parameter, spread, vif in list(zip(found, spreads, inflation.tolist()))[1:]:
            parameter.standardized, parameter.vif = ratio(parameter.estimate * spread, math.sqrt(fit.sst)), vif
    return found


def summary_of(fit: Fit, confidence: float) -> LeastSquaresSummary:
    n, df, rss = fit.n, fit.df, fit.rss
    is_linear = isinstance(fit.model, Design)
    overall = (
        _wald(fit, list(range(fit.model.has_intercept, fit.p)), [])[1]
        if is_linear
        else TestResult(math.nan, None, math.nan)
    )
    log_weights = 0.0 if fit.weights is None else float(np.log(fit.weights).sum())
    deviance = n * (math.log(2 * math.pi * rss / n) + 1) - log_weights if rss else math.nan
    tail = (1 - confidence) / 2
    summary = LeastSquaresSummary(
        n,
        df,
        rss,
        fit.sst,
        fit.s,
        rss / df,
        rss / chi_square_quantile(1 - tail, df),
        rss / chi_square_quantile(tail, df),
        fit.r_squared,
        1 - (1 - fit.r_squared) * (n - (fit.model.has_intercept or not is_linear)) / df,
        overall.statistic,
        overall.p_value,
        deviance + 2 * (fit.p + 1),
        deviance + math.log(n) * (fit.p + 1),
    )
    if fit.frame.errors:
        summary.chi_square, summary.chi_square_p_value = rss, chi_square_above(rss, df)
    return summary


def term_columns(design: Design) -> dict[int, list[int]]:
    """The columns of each listed term; the powers that `degree` adds belong to their predictor's."""
    terms = design.spec.terms
    owners = {
        at: next(index for index, other in enumerate(terms) if other.powers == ((term.powers[0][0], 1),))
        if term.is_added
        else at
        for at, term in enumerate(terms)
    }
    columns: dict[int, list[int]] = {}
    for at, term in enumerate(design.term_of):
        if term >= 0:
            columns.setdefault(owners[term], []).append(at)
    return columns


def anova_of(fit: Fit) -> list[AnovaRow]:
    """Type II: each term after all others but the products that contain it."""
    if not isinstance(fit.model, Design):
        return []
    terms, columns = fit.model.spec.terms, term_columns(fit.model)
    rows = []
    for term, own in columns.items():
        containing = [
            at for other, each in columns.items() if set(terms[term].powers) < set(terms[other].powers) for at in each
        ]
        sum_of_squares, test = _wald(fit, own, containing)
        rows.append(AnovaRow(terms[term].name, len(own), sum_of_squares, test.statistic, test.p_value))
    return rows


def _wald(fit: Fit, tested: list[int], ignored: list[int]) -> tuple[float, TestResult]:
    """The sum of squares of some coefficients, once others are dropped, and its F under the fit's own covariance."""
    dropped = ignored + tested
    rows = fit.r_inverse[dropped]
    if np.delete(fit.parameter_jacobian[dropped], dropped, axis=1).any():
        rows = fit.parameter_jacobian[dropped] @ fit.r_inverse
    directions = np.linalg.qr(scaled(rows.T))[0][:, len(ignored) :]
    theta = fit.theta
    if fit.model.has_intercept:
        theta = theta * (np.arange(fit.p) > 0)  # it drops out, and would only bring its rounding
    effects = directions.T @ (fit.r_factor @ theta)
    return float(effects @ effects), wald_test(effects, directions.T @ fit.scatter_root, fit.test_df)


def wald_test(effects: Floats, root: Floats, df: float) -> TestResult:
    """That all the effects are zero, given the root of their covariance."""
    lengths = norms(root, axis=1)
    solved, _, rank, _ = np.linalg.lstsq(scaled(root.T).T, effects / np.where(lengths, lengths, 1), rcond=1e-12)
    return f_test(float(solved @ solved), len(effects), 1.0 if rank == len(effects) else 0.0, df)


def tests_of(fit: Fit, parameters: list[Parameter], asked: Sequence[schema.TestKeys]) -> list[ParameterTest]:
    by_name = {each.name.replace(" ", ""): each for each in parameters}
    if isinstance(fit.model, Design) and fit.model.is_line:
        by_name.setdefault(fit.frame.spec.predictors[0].name.replace(" ", ""), parameters[-1])
    found = []
    for index, test in enumerate(asked):
        if not (parameter := by_name.get(test.parameter.replace(" ", "").replace("`", ""))):
            hint = suggestion(test.parameter, fit.model.names, "parameters")
            raise ReportError(f"{quoted(test.parameter)} is not a parameter of this model.{hint}", ("tests", index))
        t = ratio(parameter.estimate - test.value, parameter.se)
        found.append(
            ParameterTest(parameter.name, test.value, test.alternative, t, t_p_value(t, fit.test_df, test.alternative))
        )
    return found
