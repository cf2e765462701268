"""Least squares by QR, refined in double-double where that is cheap or needed."""

import numpy as np

from ...arrays import Floats, over_blocks
from ...data.frame import ModelFrame
from ...errors import ReportError
from ...text import listing
from ..fit import Fit, dependent_columns, r_factor_of, scaled, weighted_mean
from ..numerics import double_double as dd
from .design import Design

CHEAP_CELLS = 50_000  # rows × parameters that are refined as a matter of course
ILL_CONDITIONED = 1e5


def fit_linear(frame: ModelFrame, design: Design, weights: Floats | None, refine: bool = True) -> Fit:
    p = len(design.columns)
    level = weighted_mean(frame.y, weights) if design.has_intercept else 0.0

    def weighted_columns(block: slice) -> Floats:
        columns = design.basis([x[block] for x in frame.xs], spare_rows=1)
        np.subtract(frame.y[block], level, out=columns[-1])
        return columns if weights is None else columns * np.sqrt(weights[block])

    whole = r_factor_of(frame.size, weighted_columns, p + 1)
    r_factor = whole[:p, :p]
    _refuse_dependent(design, r_factor)
    r_inverse = np.linalg.inv(r_factor)
    theta = np.linalg.solve(r_factor, whole[:p, p])
    fit = Fit(
        frame,
        design,
        theta,
        theta,
        design.parameter_jacobian,
        r_factor,
        r_inverse,
        frame.xs,
        weights,
        np.empty(frame.size),
    )
    fit.leverage = np.empty(frame.size)

    def per_row(block: slice) -> None:
        basis = design.basis([x[block] for x in frame.xs])
        fit.residuals[block] = (frame.y[block] - level) - theta @ basis
        orthonormal = r_inverse.T @ fit.weighted(basis, block)
        fit.leverage[block] = np.einsum("ij,ij->j", orthonormal, orthonormal)

    over_blocks(frame.size, per_row, p)
    exact_theta = dd.exact_sum(theta, level * (np.arange(p) == 0))
    condition = np.linalg.cond(scaled(r_factor))
    is_cheap = frame.size * p <= CHEAP_CELLS
    if refine and (is_cheap or condition > ILL_CONDITIONED) and whole[:, p].any():
        if condition > 20 and is_cheap:
            _refine_r_inverse(fit, design)
        for _ in range(1 if condition < 100 else 3):
            exact_theta = _refined(fit, design, exact_theta)
    fit.theta, fit.estimates = exact_theta[0], design.estimates(exact_theta)
    return fit


def _refuse_dependent(design: Design, r_factor: Floats) -> None:
    if not np.isfinite(r_factor).all():
        raise ReportError("The values are too large to work with. Divide them by a power of ten, as in y: Count/1e100.")
    if len(dependent := dependent_columns(r_factor)):
        names = [design.names[at] for at in dependent if design.columns[at]]
        remedy = (
            "Lower the degree, or add rows at other values."
            if len(design.spec.predictors) == 1
            else "Drop one of them."
        )
        if len(names) < 2:
            raise ReportError(f"The term {listing(names)} does not vary in these rows. Drop it.", ("x",))
        raise ReportError(
            f"The terms {listing(names)} depend on each other exactly, so their effects cannot be told apart. {remedy}",
            ("x",),
        )


def _refined(fit: Fit, design: Design, theta: dd.DoubleDouble) -> dd.DoubleDouble:
    """One correction to θ, from residuals and their products with the basis in double-double."""

    def imbalance(block: slice) -> dd.DoubleDouble:
        basis = design.double_double_basis([x[block] for x in fit.frame.xs])
        negated = dd.total(dd.multiply(basis, (-theta[0][:, None], -theta[1][:, None])))
        residuals = dd.add((fit.frame.y[block], 0.0), negated)
        fit.residuals[block] = residuals[0]
        if fit.weights is not None:
            residuals = dd.multiply(residuals, (fit.weights[block], 0.0))
        high, low = dd.multiply(basis, residuals)
        return dd.total((high.T, low.T))

    highs, lows = zip(*over_blocks(fit.n, imbalance, 4 * fit.p))
    step = fit.r_inverse @ (fit.r_inverse.T @ dd.total((np.array(highs), np.array(lows)))[0])
    over_blocks(
        fit.n,
        lambda block: np.subtract(fit.residuals[block], step @ fit.gradient(block), out=fit.residuals[block]),
        fit.p,
    )
    return dd.add(theta, dd.widened(step))


def _refine_r_inverse(fit: Fit, design: Design) -> None:
    """Factorise again a basis that is already nearly orthonormal, and so loses nothing to its condition."""

    def nearly_orthonormal(block: slice) -> Floats:
        basis = design.double_double_basis([x[block] for x in fit.frame.xs])
        return fit.weighted(dd.transposed_product(dd.widened(fit.r_inverse), basis), block)

    correction = r_factor_of(fit.n, nearly_orthonormal, fit.p)
    fit.r_factor, fit.r_inverse = correction @ fit.r_factor, fit.r_inverse @ np.linalg.inv(correction)
