"""Whether the groups' parameters are equal."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import structs

from ....arrays import Floats
from ....breakdown import attempt
from ....data.frame import ModelFrame, with_group_as_predictor
from ...estimator import GroupTests
from ...fit import Fit, LinearizedFit
from ...inference.subjects import hotelling_test
from ...numerics.distributions import TestResult, f_test
from ...numerics.levenberg_marquardt import Bounds
from ...numerics.linalg import dependent_columns, r_factor_of
from ...numerics.optimize import minimise, r_factor_of_misfit
from .nesting import nested_test


def _pooled_dispersion(fits: Sequence[Fit]) -> tuple[float, float]:
    """With its df."""
    df = sum(fit.df for fit in fits)
    return (1.0, math.inf) if math.isinf(fits[0].test_df) else (sum(fit.dispersion * fit.df for fit in fits) / df, df)


def equal_parameters(fits: Sequence[LinearizedFit]) -> GroupTests:
    """A test for each parameter, which lets the others differ."""
    first, (variance, df) = fits[0], _pooled_dispersion(fits)
    fits = [structs.replace(fit, theta=fit.model.turned_towards(fit.theta, first.theta)) for fit in fits]
    return {
        name: _equal_by_wald(fits, [np.eye(first.p)[[at]]] * len(fits), df)
        if first.has_sandwich_cov
        else _equal_by_sharing(fits, at, variance, df)
        for at, name in enumerate(first.model.names)
    }


def equal_slopes_and_intercepts(whole: ModelFrame, fits: Sequence[LinearizedFit]) -> GroupTests:
    """Separate fits against parallel ones, and those against one for all."""
    first, (variance, df) = fits[0], _pooled_dispersion(fits)
    has_intercept, is_sandwich = first.model.has_intercept, first.has_sandwich_cov
    tests: GroupTests = dict.fromkeys(["equal_slopes", "equal_intercepts"] if has_intercept else ["equal_slopes"])
    with attempt():  # the groups' own fits stand without these larger ones
        pooled = first.refit(whole, standard_errors="classical")
        if is_sandwich:
            contrasts = [_in_basis_of(pooled, fit)[has_intercept:] for fit in fits]
            tests["equal_slopes"] = _equal_by_wald(fits, contrasts, df)
        parallel = first.refit(with_group_as_predictor(whole)) if has_intercept else pooled
        if not is_sandwich:
            extra = parallel.objective - sum(fit.objective for fit in fits)
            tests["equal_slopes"] = f_test(extra, parallel.df - sum(fit.df for fit in fits), variance, df)
        if has_intercept and is_sandwich:
            tests["equal_intercepts"] = nested_test(pooled, parallel)
        elif has_intercept:
            extra = pooled.objective - parallel.objective
            tests["equal_intercepts"] = f_test(extra, len(fits) - 1, parallel.dispersion, parallel.test_df)
    return tests


def _in_basis_of(pooled: Fit, fit: LinearizedFit) -> Floats:
    """The matrix that takes a group's θ to the θ that gives the same function in the pooled fit's basis."""

    def both(block: slice) -> Floats:
        return np.vstack([pooled.model.evaluate(pooled.theta, [x[block] for x in fit.points])[1], fit.gradient(block)])

    r_factor = r_factor_of(fit.n, both, 2 * fit.p)
    return np.linalg.solve(r_factor[: fit.p, : fit.p], r_factor[: fit.p, fit.p :])


def _equal_by_wald(fits: Sequence[Fit], contrasts: Sequence[Floats], df: float) -> TestResult | None:
    """That Cθ is the same in every fit: the misfit of one common value, with each fit weighted by its precision."""
    if fits[0].subject_errors:
        return _equal_by_subject(fits, contrasts)
    blocks = []
    for fit, contrast in zip(fits, contrasts):
        root: Any = np.linalg.qr((contrast @ fit.cov_factor).T, mode="r")
        if len(dependent_columns(root)):
            return None
        blocks.append(np.linalg.solve(root.T, np.column_stack([np.eye(len(root)), contrast @ fit.theta])))
    r_factor: Any = np.linalg.qr(np.vstack(blocks), mode="r")
    return f_test(float(r_factor[-1, -1] ** 2), (len(fits) - 1) * len(contrasts[0]), 1.0, df)


def _equal_by_subject(fits: Sequence[Fit], contrasts: Sequence[Floats]) -> TestResult | None:
    """The same, as each fit's difference from the first."""
    signs = np.vstack([-np.ones(len(fits) - 1), np.eye(len(fits) - 1)])
    maps = [np.kron(own[:, None], contrast) for own, contrast in zip(signs, contrasts)]
    effects = np.sum([each @ fit.theta for each, fit in zip(maps, fits)], axis=0)
    parts = [(fit.subject_errors, each @ fit.cov_factor) for each, fit in zip(maps, fits) if fit.subject_errors]
    test = hotelling_test(effects, parts)
    return test if test.df else None


def _equal_by_sharing(fits: Sequence[Fit], shared: int, variance: float, df: float) -> TestResult | None:
    """The extra sum of squares when all groups must share one parameter."""
    p = fits[0].p
    slots = np.arange(len(fits) * p).reshape(-1, p)
    slots[:, shared] = shared
    distinct, slots = np.unique(slots, return_inverse=True)
    misfits = [fit.estimator.misfit(fit) for fit in fits]

    def joint(theta: Floats) -> tuple[Floats, Floats]:
        """Each group's rows are reduced to their R, which keeps the sums of squares and products."""
        residuals, gradients = [], np.zeros((len(distinct), len(fits), p + 1))
        for at, (misfit, own) in enumerate(zip(misfits, slots)):
            r_factor = r_factor_of_misfit(*misfit(theta[own]))
            residuals.append(r_factor[:, p])
            gradients[own, at] = r_factor[:, :p].T
        return np.concatenate(residuals), gradients.reshape(len(distinct), -1)

    start = np.concatenate([fit.theta for fit in fits])[distinct]
    start[shared] = np.median([fit.theta[shared] for fit in fits])
    bounds = Bounds(*(ends[distinct % p] for ends in fits[0].model.bounds or Bounds.none(p)))
    theta = minimise(joint, start, True, sum(fit.n for fit in fits), bounds)
    if theta is None:
        return None
    return f_test(float(np.sum(joint(theta)[0] ** 2)) - sum(fit.objective for fit in fits), len(fits) - 1, variance, df)
