"""These are the points at which a fitted mean is drawn: along its axis, or along one of several predictors."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, is_indicator, map_blocks
from ..fit import Fit, LinearizedFit
from ..inference.estimates import wald_interval
from ..inference.inversion import mean_along
from ..inference.prediction import PredictionBand, band
from ..models.terms import standardizing_factors
from ..numerics.linalg import norms
from .binning import BinnedPoints, bin_points

FINE_POINTS = 40_000
SEGMENTS = 500  # across a plot; finer than can be seen
UNSEEN = 0.005  # of the curve's height


def fine_grid(fit: Fit, low: float, high: float) -> tuple[Floats, Floats]:
    """Return many positions, unevenly spaced so that no cycle keeps step with them, and the mean at each."""
    steps = np.arange(1, FINE_POINTS)
    shares = (steps + (steps * steps * (5**0.5 - 1) / 2) % 1 - 0.5) / FINE_POINTS
    x = fit.frame.axis_values
    fitted = fit.fitted(slice(None))
    extremes = x[[fitted.argmin(), fitted.argmax()]]
    positions = np.unique(np.concatenate([[low, high], extremes, low + (high - low) * shares]))
    return positions, mean_along(fit, positions)


def refined_grid(fit: Fit, grid: Floats) -> Floats:
    """Add to the grid, wherever it would misdraw the curve, the lowest and highest point of each short segment."""
    positions, means = fine_grid(fit, grid[0], grid[-1])
    misses = np.abs(means - np.interp(positions, grid, mean_along(fit, grid)))
    is_missed = misses > UNSEEN * np.ptp(means)  # never so if the curve has a gap
    if not is_missed.any():
        return grid
    segments = [each for each in np.array_split(np.arange(len(positions)), SEGMENTS) if is_missed[each].any()]
    ends = [each[find(means[each])] for each in segments for find in (np.argmin, np.argmax)]
    return np.union1d(grid, positions[ends])


def grid_along(fit: Fit, low: float, high: float) -> Floats:
    is_straight = fit.constant_slope is not None
    return np.linspace(low, high, 31) if is_straight else refined_grid(fit, np.linspace(low, high, 200))


class Course(NamedTuple):
    """A Course says how a curve rises and falls over the range of the data."""

    is_rising: bool  # at first
    turns: int
    positions: Floats
    means: Floats


def course_of(fit: Fit) -> Course | None:
    """Return the curve's course, or None if it is flat or has a gap."""
    x = fit.frame.axis_values
    positions, means = fine_grid(fit, x.min(), x.max())
    steps = np.diff(means)
    signs = np.sign(steps[np.abs(steps) > max(1e-9 * np.ptp(means), 1e-14 * np.abs(means).max())])
    if not len(signs) or not np.isfinite(means).all():
        return None
    return Course(bool(signs[0] > 0), int(np.count_nonzero(np.diff(signs))), positions, means)


class Effect(NamedTuple):
    positions: Floats  # along the predictor, or its levels
    band: PredictionBand


def held_values(fit: Fit) -> list[float]:
    """Return the value at which to hold each predictor: its mean, a category's reference level, or 0 of 0 and 1."""
    pairs = zip(fit.frame.xs, fit.model.levels)
    return [float(levels[0] if levels else 0 if is_indicator(x) else x.mean()) for x, levels in pairs]


def effect_of(fit: Fit, at: int, held: list[float]) -> Effect:
    """Return the mean and its bands along one predictor, with the others at their `held` values."""
    x, levels = fit.frame.xs[at], fit.model.levels[at]
    count = 2 if is_indicator(x) else 60 if fit.model.is_linear else 200
    positions = np.array(sorted(levels), float) if levels else np.linspace(x.min(), x.max(), count)
    xs = [positions if other == at else np.full(len(positions), value) for other, value in enumerate(held)]
    return Effect(positions, band(fit, xs, {}))


def added_variables(fit: LinearizedFit, parameters: list[int]) -> list[BinnedPoints]:
    """Return each parameter's added-variable plot: y against its column, both less what the others explain."""
    directions = fit.parameter_jacobian[parameters] @ fit.r_inverse
    directions = (directions / np.sum(directions**2, axis=1, keepdims=True)) @ fit.r_inverse.T
    columns = np.empty((len(parameters), fit.n))

    def fill(block: slice) -> None:
        columns[:, block] = fit.weighted(directions @ fit.gradient(block), block)

    def points(column: Floats, slope: float) -> BinnedPoints:
        return bin_points(fit.n, lambda block: (column[block], fit.weighted_residuals(block) + slope * column[block]))

    map_blocks(fit.n, fill, fit.p)
    return list(map(points, columns, fit.estimates[parameters]))


def standardized_intervals(fit: LinearizedFit) -> Floats:
    """Return three rows: the standardised coefficients, and the lower and upper ends of their intervals."""
    loadings = fit.covariance.factor
    ends = wald_interval(fit.theta, norms(loadings, axis=1), fit.covariance.df(loadings), fit.config.confidence)
    return np.array([fit.theta, *ends]) * standardizing_factors(fit)
