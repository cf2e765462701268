"""Orthogonal distance regression, for any mean function whose x has error bars. For a line it is York's solution.

Each uncertain column k of a row is moved by δₖ of its own uncertainties, until the row lies on the fit and Σδₖ² is
least. With aₖ the change in (f − y) for δₖ = 1, the fit's tangent at the moved point gives

    e = y − f + Σaₖδₖ (the x part),    w = 1/Σaₖ²,    δₖ = aₖ·e·w,

which is repeated until δ settles. Then we² is the squared distance, and θ minimises Σwe² as in any weighted fit:
Britt and Luecke (1973).
"""

from functools import reduce

import numpy as np
from msgspec import structs

from ...arrays import Floats, map_blocks
from ...data.frame import ModelFrame
from ...errors import ReportError
from ..diagnostics.influence import influential_rows
from ..diagnostics.residual_tests import Diagnostics, residual_tests
from ..estimator import MeanFunction
from ..numerics import double_double as dd
from ..numerics.linalg import weighted
from ..numerics.optimize import MAX_STEPS, Misfit, minimise
from .least_squares import LeastSquares, LeastSquaresFit, Solution
from .linear import solve_linear
from .means.basis import Basis
from .means.curve import Curve
from .nonlinear import Linearization, minimise_curve, solution_at


class OrthogonalDistance(LeastSquares):
    name = "orthogonal"

    def solve(self, model: Basis | Curve, frame: ModelFrame, start: Floats | None, refine: bool) -> Solution:
        assert isinstance(model, MeanFunction)
        misfit = _orthogonal_misfit(model, frame)
        if isinstance(model, Curve):
            theta = minimise_curve(model, frame, misfit, start, None)
            return solution_at(theta, model, frame, project_onto_curve(model, frame, theta))
        if (found := minimise(misfit, solve_linear(model, frame, None, refine).theta, True, frame.size)) is None:
            raise ReportError(
                "The fit with error bars in x did not converge, so there is no result. Check that y changes with x, "
                "and that x spans much more than its error bars.",
                ("columns",),
            )
        solution = solution_at(found, model, frame, project_onto_curve(model, frame, found))
        solution.estimates, solution.parameter_jacobian = model.estimates(dd.widened(found)), model.parameter_jacobian
        return solution

    def misfit(self, fit: LeastSquaresFit) -> Misfit:
        return _orthogonal_misfit(fit.model, fit.frame)

    def diagnostics(self, fit: LeastSquaresFit) -> Diagnostics:
        # A value fitted at a measured x shares that x's error with its residual, which would pass for a bend.
        at_likeliest_x = structs.replace(fit.frame, y=fit.mean(fit.points) + fit.residuals)
        return Diagnostics(fit, residual_tests(structs.replace(fit, frame=at_likeliest_x)), influential_rows(fit))


ESTIMATOR = OrthogonalDistance()


def _orthogonal_misfit(model: MeanFunction, frame: ModelFrame) -> Misfit:
    def misfit(theta: Floats) -> tuple[Floats, Floats]:
        tangent = project_onto_curve(model, frame, theta)
        return weighted(tangent.residuals, tangent.weights), weighted(tangent.gradient, tangent.weights)

    return misfit


def project_onto_curve(model: MeanFunction, frame: ModelFrame, theta: Floats) -> Linearization:
    size = frame.size
    points, gradient = np.empty((len(frame.xs), size)), np.empty((len(theta), size))
    residuals, weights = np.empty(size), np.empty(size)

    def fill(block: slice) -> None:
        points[:, block], residuals[block], weights[block], gradient[:, block] = _nearest(model, frame, theta, block)

    map_blocks(size, fill, 4 * len(frame.errors))
    return Linearization(list(points), residuals, weights, gradient)


def _nearest(model: MeanFunction, frame: ModelFrame, theta: Floats, rows: slice) -> Linearization:
    xs, y = [x[rows] for x in frame.xs], frame.y[rows]
    y_bars = np.array([bars.y[rows] for bars in frame.errors])
    x_bars = np.array([[x[rows] for x in bars.xs] for bars in frame.errors]).transpose(1, 0, 2)
    moves = last_step = np.zeros_like(y_bars)  # of each uncertain column, in its own uncertainties
    pace = np.ones(len(y))
    for _ in range(MAX_STEPS):
        points = [x + np.sum(bars * moves, axis=0) for x, bars in zip(xs, x_bars)]
        mean, gradient = model.evaluate(theta, points)
        slopes = model.slopes(theta, points)
        tilt = reduce(np.add, (np.where(bars, bars * slope, 0) for bars, slope in zip(x_bars, slopes)))
        residuals = y - mean + np.sum(tilt * moves, axis=0)
        weights = 1 / np.sum((tilt - y_bars) ** 2, axis=0)
        step = (tilt - y_bars) * residuals * weights - moves
        # A row that overshoots, or leaves the curve's domain, goes on at half the pace.
        lost = np.isnan(step).any(axis=0)
        step = np.where(lost, -moves, step)
        pace = np.where(lost | (np.sum(step * last_step, axis=0) < -0.5 * np.sum(last_step**2, axis=0)), pace / 2, pace)
        if np.abs(step * pace).max() < 1e-9:
            break
        moves, last_step = moves + pace * step, step
    return Linearization(points, residuals, weights, gradient)
