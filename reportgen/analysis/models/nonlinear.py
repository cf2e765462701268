"""Iterative least squares: for curves, and for any model whose x has error bars.

With error bars in x, each row is moved to the nearest point of the fit, measured in its own uncertainties. That is
orthogonal distance regression, and for a line it is York's solution.
"""

from collections.abc import Callable
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, over_blocks
from ...data.frame import ModelFrame
from ..fit import MeanFunction, norms, r_factor_of, solved

Misfit = Callable[[Floats], tuple[Floats, Floats]]  # θ to the weighted residuals and the weighted gradient
MAX_STEPS = 200


class Projection(NamedTuple):
    """Where each row meets the fit."""

    points: list[Floats]
    residuals: Floats
    weights: Floats | None
    gradient: Floats


def known_weights(frame: ModelFrame) -> Floats | None:
    if not frame.errors:
        return frame.weights
    return 1 / np.sum([bars.y**2 for bars in frame.errors], axis=0)


def project_onto_curve(model: MeanFunction, frame: ModelFrame, theta: Floats) -> Projection:
    if not frame.has_x_errors:
        mean, gradient = model.evaluate(theta, frame.xs)
        return Projection(frame.xs, frame.y - mean, known_weights(frame), gradient)
    size = frame.size
    points, gradient = np.empty((len(frame.xs), size)), np.empty((len(theta), size))
    residuals, weights = np.empty(size), np.empty(size)

    def fill(block: slice) -> None:
        points[:, block], residuals[block], weights[block], gradient[:, block] = _nearest(model, frame, theta, block)

    over_blocks(size, fill, 4 * len(frame.errors))
    return Projection(list(points), residuals, weights, gradient)


def _nearest(model: MeanFunction, frame: ModelFrame, theta: Floats, rows: slice) -> Projection:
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
    return Projection(points, residuals, weights, gradient)


def misfit_of(model: MeanFunction, frame: ModelFrame) -> Misfit:
    def misfit(theta: Floats) -> tuple[Floats, Floats]:
        found = project_onto_curve(model, frame, theta)
        root = 1.0 if found.weights is None else np.sqrt(found.weights)
        return found.residuals * root, found.gradient * root

    return misfit


def minimise(misfit: Misfit, start: Floats, start_is_close: bool, rows: int) -> Floats | None:
    """The least-squares θ, or None if the search does not settle."""
    if start_is_close and (theta := gauss_newton(misfit, start)) is not None:
        return theta
    for scale in (np.where(start, np.abs(start), 1.0), 1.0, "jac"):
        if (theta := gauss_newton(misfit, _trust_region(misfit, start, scale, rows))) is not None:
            return theta
    return None


def _trust_region(misfit: Misfit, start: Floats, scale: Floats | float | str, rows: int) -> Floats:
    from scipy.optimize import least_squares

    at = lru_cache(maxsize=1)(lambda theta: misfit(np.array(theta)))
    residuals = at(tuple(start))[0]
    size = np.linalg.norm(residuals) or 1.0
    try:
        return least_squares(
            lambda theta: at(tuple(theta))[0] / size,
            start,
            lambda theta: -at(tuple(theta))[1].T / size,
            x_scale=scale,
            ftol=1e-12,
            xtol=1e-14,
            gtol=None,
            max_nfev=int(np.clip(2e7 / rows, 100, 5000)),
        ).x
    except (ValueError, np.linalg.LinAlgError):
        return start


def gauss_newton(misfit: Misfit, theta: Floats) -> Floats | None:
    """Gauss-Newton steps, judged by how much of the residuals the gradient still explains: RSS is flat here."""
    residuals, gradient = misfit(theta)
    best, least, stale = None, np.inf, 0
    for _ in range(MAX_STEPS):
        if not (np.isfinite(residuals).all() and np.isfinite(gradient).all()):
            break
        step, remaining = solved(r_factor_of_misfit(residuals, gradient), 1e-14)
        length = np.linalg.norm(residuals)
        rounding = 1e-14 * np.abs(theta) @ norms(gradient, axis=1)
        if remaining <= 1e-5 * length + rounding:
            stale = 0 if remaining < 0.97 * least else stale + 1
            if remaining < least:
                best, least = theta, remaining
            if stale > 2 or remaining <= 1e-13 * length:
                break
        for share in 0.5 ** np.arange(12):
            trial = misfit(theta + share * step)
            if np.linalg.norm(trial[0]) <= length * (1 + 1e-14) + rounding:
                theta, (residuals, gradient) = theta + share * step, trial
                break
        else:
            break
    return best


def r_factor_of_misfit(residuals: Floats, gradient: Floats) -> Floats:
    """R of the gradient's columns and then the residuals."""
    return r_factor_of(
        len(residuals), lambda block: np.vstack([gradient[:, block], residuals[block]]), len(gradient) + 1
    )
