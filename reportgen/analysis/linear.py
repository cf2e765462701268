"""Least squares by QR, refined in double-double where that is cheap or needed."""

import numpy as np

from ..arrays import Floats, over_blocks
from ..data.sample import Sample
from ..errors import ReportError
from ..text import listing
from . import precise
from .design import Design
from .fit import Fit, dependent_columns, scaled, triangle_of, weighted_mean

CHEAP_CELLS = 50_000  # rows × parameters that are refined as a matter of course
ILL_CONDITIONED = 1e5


def fit_linear(sample: Sample, design: Design, weights: Floats | None, refine: bool = True) -> Fit:
    p = len(design.columns)
    level = weighted_mean(sample.y, weights) if design.has_intercept else 0.0

    def weighted_columns(block: slice) -> Floats:
        columns = design.basis([x[block] for x in sample.xs], spare_rows=1)
        np.subtract(sample.y[block], level, out=columns[-1])
        return columns if weights is None else columns * np.sqrt(weights[block])

    whole = triangle_of(sample.size, weighted_columns, p + 1)
    triangle = whole[:p, :p]
    _refuse_dependent(design, triangle)
    whitener = np.linalg.inv(triangle)
    theta = np.linalg.solve(triangle, whole[:p, p])
    fit = Fit(
        sample,
        design,
        theta,
        theta,
        design.to_parameters,
        triangle,
        whitener,
        sample.xs,
        weights,
        np.empty(sample.size),
    )
    fit.leverage = np.empty(sample.size)

    def per_row(block: slice) -> None:
        basis = design.basis([x[block] for x in sample.xs])
        fit.residuals[block] = (sample.y[block] - level) - theta @ basis
        orthonormal = whitener.T @ fit.weighted(basis, block)
        fit.leverage[block] = np.einsum("ij,ij->j", orthonormal, orthonormal)

    over_blocks(sample.size, per_row, p)
    exact_theta = precise.exact_sum(theta, level * (np.arange(p) == 0))
    condition = np.linalg.cond(scaled(triangle))
    is_cheap = sample.size * p <= CHEAP_CELLS
    if refine and (is_cheap or condition > ILL_CONDITIONED) and whole[:, p].any():
        if condition > 20 and is_cheap:
            _refine_whitener(fit, design)
        for _ in range(1 if condition < 100 else 3):
            exact_theta = _refined(fit, design, exact_theta)
    fit.theta, fit.estimates = exact_theta[0], design.estimates(exact_theta)
    return fit


def _refuse_dependent(design: Design, triangle: Floats) -> None:
    if not np.isfinite(triangle).all():
        raise ReportError("The values are too large to work with. Divide them by a power of ten, as in y: Count/1e100.")
    if len(dependent := dependent_columns(triangle)):
        names = [design.names[at] for at in dependent if design.columns[at]]
        remedy = (
            "Lower the degree, or add rows at other values."
            if len(design.roles.predictors) == 1
            else "Drop one of them."
        )
        if len(names) < 2:
            raise ReportError(f"The term {listing(names)} does not vary in these rows. Drop it.", ("x",))
        raise ReportError(
            f"The terms {listing(names)} depend on each other exactly, so their effects cannot be told apart. {remedy}",
            ("x",),
        )


def _refined(fit: Fit, design: Design, theta: precise.Pair) -> precise.Pair:
    """One correction to θ, from residuals and their products with the basis in double-double."""

    def imbalance(block: slice) -> precise.Pair:
        basis = design.precise_basis([x[block] for x in fit.sample.xs])
        negated = precise.total(precise.multiply(basis, (-theta[0][:, None], -theta[1][:, None])))
        residuals = precise.add((fit.sample.y[block], 0.0), negated)
        fit.residuals[block] = residuals[0]
        if fit.weights is not None:
            residuals = precise.multiply(residuals, (fit.weights[block], 0.0))
        high, low = precise.multiply(basis, residuals)
        return precise.total((high.T, low.T))

    highs, lows = zip(*over_blocks(fit.n, imbalance, 4 * fit.p))
    step = fit.whitener @ (fit.whitener.T @ precise.total((np.array(highs), np.array(lows)))[0])
    over_blocks(
        fit.n,
        lambda block: np.subtract(fit.residuals[block], step @ fit.gradient(block), out=fit.residuals[block]),
        fit.p,
    )
    return precise.add(theta, precise.widened(step))


def _refine_whitener(fit: Fit, design: Design) -> None:
    """Factorise again a basis that is already nearly orthonormal, and so loses nothing to its condition."""

    def nearly_orthonormal(block: slice) -> Floats:
        basis = design.precise_basis([x[block] for x in fit.sample.xs])
        return fit.weighted(precise.transposed_product(precise.widened(fit.whitener), basis), block)

    correction = triangle_of(fit.n, nearly_orthonormal, fit.p)
    fit.triangle, fit.whitener = correction @ fit.triangle, fit.whitener @ np.linalg.inv(correction)
