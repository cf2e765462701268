"""Several models on the same rows, and one model across groups."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from msgspec import Struct, structs

from ...arrays import Floats
from ...config.schema import Config
from ...data.frame import ModelFrame
from ...data.variables import Term
from ...errors import ReportError
from ..fit import Fit, dependent_columns, norms, r_factor_of, scaled
from ..models.curve import Curve
from ..models.design import Design
from ..models.least_squares import refit
from ..models.nonlinear import gauss_newton, minimise, misfit_of, r_factor_of_misfit
from ..numerics.distributions import TestResult, f_test
from .parameters import LeastSquaresSummary, Parameter, parameters_of, summary_of, wald_test


class ComparedModel(Struct):
    name: str
    fit: Fit
    parameters: list[Parameter]
    summary: LeastSquaresSummary
    is_like_main: bool  # the same response and weights, so that AIC and s can be compared
    f_test: TestResult | None = None
    step: TestResult | None = None  # its effect is ΔR²


def compare(main: Fit, others: Sequence[tuple[str, Fit]], confidence: float) -> list[ComparedModel]:
    """The main model first, then the others."""
    compared: list[ComparedModel] = []
    for name, fit in [("", main), *others]:
        entry = ComparedModel(
            name, fit, parameters_of(fit, confidence), summary_of(fit, confidence), _is_alike(main, fit)
        )
        if compared:
            entry.f_test = _extension(main, fit) or _extension(fit, main)
            entry.step = _extension(compared[-1].fit, fit)
        compared.append(entry)
    return compared


def _is_alike(one: Fit, other: Fit) -> bool:
    same_y = np.array_equal(one.frame.y, other.frame.y)
    if one.weights is None or other.weights is None:
        return same_y and one.weights is other.weights
    return same_y and np.allclose(one.weights, other.weights, rtol=1e-12, atol=0)


def _extension(small: Fit, large: Fit) -> TestResult | None:
    """The F test of what `large` adds, if it holds `small` as a special case."""
    if small.p >= large.p or not _is_alike(small, large):
        return None
    gain = large.r_squared - (1 - small.rss / large.sst) if large.sst else math.nan
    extra_sum = f_test(small.rss - large.rss, large.p - small.p, large.dispersion, large.test_df, gain)
    if held := _held_in_small(small, large):
        at = [large.model.names.index(name) for name in held]
        robust = wald_test(large.estimates[at] - list(held.values()), large.parameter_cov_factor[at], large.df)
        return structs.replace(robust, effect=gain) if large.has_sandwich_cov else extra_sum
    if not (isinstance(small.model, Design) and isinstance(large.model, Design)):
        return extra_sum if not large.has_sandwich_cov and _can_imitate(large, small) else None
    both = scaled(
        r_factor_of(
            large.n, lambda block: np.vstack([large.orthonormal(block), small.orthonormal(block)]), large.p + small.p
        )
    )
    if norms(both[large.p :, large.p :], axis=0).max() > 1e-8:
        return None
    if not large.has_sandwich_cov:
        return extra_sum
    inside = both[: large.p, large.p :] * np.sign(both.diagonal()[: large.p, None])
    added = np.linalg.qr(inside, mode="complete")[0][:, small.p :].T
    return structs.replace(
        wald_test(added @ large.r_factor @ large.theta, added @ large.scatter_root, large.df), effect=gain
    )


def _held_in_small(small: Fit, large: Fit) -> dict[str, float]:
    """If the two are one curve, the parameters that only `small` holds fixed."""
    one, other = small.model, large.model
    if not (isinstance(one, Curve) and isinstance(other, Curve) and one.expression == other.expression):
        return {}
    same_x = all(map(np.array_equal, small.frame.xs, large.frame.xs))
    if not (same_x and other.keys.fixed.items() <= one.keys.fixed.items()):
        return {}
    return {name: value for name, value in one.keys.fixed.items() if name not in other.keys.fixed}


def _can_imitate(large: Fit, small: Fit) -> bool:
    """Whether `large` can give exactly the values that `small` fitted, with every parameter still meaning something."""
    if large.rss > small.rss or large.frame.has_x_errors:
        return False
    fitted = small.fitted(slice(None))
    misfit = misfit_of(large.model, structs.replace(large.frame, y=fitted))
    if (theta := gauss_newton(misfit, large.theta)) is None:
        return False
    residuals, gradient = misfit(theta)
    is_reached = np.linalg.norm(residuals) <= 1e-11 * np.linalg.norm(small.weighted(fitted, slice(None)))
    return bool(is_reached and np.linalg.cond(scaled(gradient.T)) < 1e7)


def group_tests(whole: ModelFrame, fits: Sequence[Fit], config: Config) -> dict[str, TestResult | None]:
    """For lines, `equal_slopes` and `equal_intercepts`; for curves, a test for each parameter by its name."""
    first = fits[0]
    # Where a group lacks a level, coefficients of one name may be measured from different references.
    if len(fits) < 2 or len({(*fit.model.names, str(getattr(fit.model, "levels", ""))) for fit in fits}) > 1:
        return {}
    rss, df = sum(fit.rss for fit in fits), sum(fit.df for fit in fits)
    variance, test_df = (1.0, math.inf) if first.standard_errors == "known" else (rss / df, df)
    if isinstance(first.model, Curve):
        return {
            name: _equal_by_wald(fits, [np.eye(first.p)[[at]]] * len(fits), df)
            if first.has_sandwich_cov
            else _equal_by_sharing(fits, at, variance, test_df)
            for at, name in enumerate(first.model.names)
        }
    has_intercept = config.model.intercept
    tests: dict[str, TestResult | None] = dict.fromkeys(["equal_slopes", "equal_intercepts"][: 1 + has_intercept])
    with suppress(ReportError):  # the groups' own fits stand without these larger ones
        pooled = refit(first, structs.replace(config, standard_errors="classical"), whole)
        if first.has_sandwich_cov:
            tests["equal_slopes"] = _equal_by_wald(
                fits, [_in_basis_of(pooled, fit)[has_intercept:] for fit in fits], df
            )
        parallel = refit(first, config, _with_group_term(whole)) if has_intercept else pooled
        if not first.has_sandwich_cov:
            tests["equal_slopes"] = f_test(parallel.rss - rss, parallel.df - df, variance, test_df)
        if has_intercept:
            extra_sum = f_test(pooled.rss - parallel.rss, len(fits) - 1, parallel.dispersion, parallel.test_df)
            tests["equal_intercepts"] = _extension(pooled, parallel) if first.has_sandwich_cov else extra_sum
    return {name: test and structs.replace(test, effect=None) for name, test in tests.items()}


def _with_group_term(whole: ModelFrame) -> ModelFrame:
    spec = whole.spec
    assert spec.group and whole.groups is not None
    terms = [*spec.terms, Term(spec.group.name, ((len(spec.predictors), 1),))]
    return structs.replace(
        whole,
        spec=structs.replace(spec, predictors=[*spec.predictors, spec.group], terms=terms),
        xs=[*whole.xs, whole.groups.astype(float)],
        errors=[structs.replace(bars, xs=[*bars.xs, np.zeros(whole.size)]) for bars in whole.errors],
    )


def _in_basis_of(pooled: Fit, fit: Fit) -> Floats:
    """The matrix that takes a group's θ to the θ that gives the same function in the pooled fit's basis."""

    def both(block: slice) -> Floats:
        return np.vstack([pooled.model.evaluate(pooled.theta, [x[block] for x in fit.points])[1], fit.gradient(block)])

    r_factor = r_factor_of(fit.n, both, 2 * fit.p)
    return np.linalg.solve(r_factor[: fit.p, : fit.p], r_factor[: fit.p, fit.p :])


def _equal_by_wald(fits: Sequence[Fit], contrasts: Sequence[Floats], df: float) -> TestResult | None:
    """That Cθ is the same in every fit: the misfit of one common value, with each fit weighted by its precision."""
    blocks = []
    for fit, contrast in zip(fits, contrasts):
        root: Any = np.linalg.qr((contrast @ fit.r_inverse @ fit.scatter_root).T, mode="r")
        if len(dependent_columns(root)):
            return None
        blocks.append(np.linalg.solve(root.T, np.column_stack([np.eye(len(root)), contrast @ fit.theta])))
    r_factor: Any = np.linalg.qr(np.vstack(blocks), mode="r")
    return f_test(float(r_factor[-1, -1] ** 2), (len(fits) - 1) * len(contrasts[0]), 1.0, df)


def _equal_by_sharing(fits: Sequence[Fit], shared: int, variance: float, df: float) -> TestResult | None:
    """The extra sum of squares when all groups must share one parameter."""
    p = fits[0].p
    slots = np.arange(len(fits) * p).reshape(-1, p)
    slots[:, shared] = shared
    distinct, slots = np.unique(slots, return_inverse=True)
    misfits = [misfit_of(fit.model, fit.frame) for fit in fits]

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
    theta = minimise(joint, start, True, sum(fit.n for fit in fits))
    if theta is None:
        return None
    return f_test(float(np.sum(joint(theta)[0] ** 2)) - sum(fit.rss for fit in fits), len(fits) - 1, variance, df)
