"""What a linear model's terms each contribute, and whether they can be told apart."""

import math

import numpy as np

from ...diagnostics.verdicts import Check
from ...fit import LinearizedFit
from ...inference.parameters import AnovaRow, Parameter
from ...numerics.distributions import TestResult, ratio
from ...numerics.linalg import centred_products, norms, scaled
from .basis import Basis


def term_columns(design: Basis) -> dict[int, list[int]]:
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


def anova_of(fit: LinearizedFit, design: Basis) -> list[AnovaRow]:
    """Type II: each term after all others but the products that contain it."""
    terms, columns = design.spec.terms, term_columns(design)
    rows = []
    for term, own in columns.items():
        containing = [
            at for other, each in columns.items() if set(terms[term].powers) < set(terms[other].powers) for at in each
        ]
        sum_of_squares, test = wald_sum_of_squares(fit, own, containing)
        rows.append(AnovaRow(terms[term].name, len(own), sum_of_squares, test.statistic, test.p_value))
    return rows


def wald_sum_of_squares(fit: LinearizedFit, tested: list[int], ignored: list[int]) -> tuple[float, TestResult]:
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
    return float(effects @ effects), fit.wald_test(effects, directions.T @ fit.effects_cov_factor)


def annotate_coefficients(fit: LinearizedFit, parameters: list[Parameter]) -> None:
    """With standardised coefficients and VIFs. Below the intercept's row, R holds each column's deviations."""
    spreads = norms(np.linalg.solve(fit.parameter_jacobian.T, fit.r_factor.T).T[1:], axis=0)
    inflation = (norms(fit.r_inverse, axis=1) * norms(fit.r_factor[1:], axis=0)) ** 2
    spread_of_y = math.sqrt(centred_products([fit.frame.y], fit.weights)[1][0, 0])
    for parameter, spread, vif in list(zip(parameters, spreads, inflation.tolist()))[1:]:
        parameter.standardized, parameter.vif = ratio(parameter.estimate * spread, spread_of_y), vif


HIGH_VIF = 10


def collinearity_check(fit: LinearizedFit, design: Basis) -> Check:
    """By the generalised VIF per df of Fox and Monette (1992), so that a category's own levels do not count."""
    first = int(design.has_intercept)
    columns = scaled(fit.r_factor[first:, first:])
    inverse = np.linalg.inv(columns)
    inflation = {}
    for term, own in term_columns(design).items():
        at = np.array(own) - first
        volume = (
            np.linalg.slogdet(columns[:, at].T @ columns[:, at])[1] + np.linalg.slogdet(inverse[at] @ inverse[at].T)[1]
        )
        inflation[design.spec.terms[term].name] = math.exp(volume / len(own))
    high = sorted((name for name in inflation if inflation[name] > HIGH_VIF), key=lambda name: -inflation[name])
    return Check("collinearity", "concern" if high else "ok", subjects=high, size=max(inflation.values()))
