"""The one Fit that every model gives. Intervals, bands, derived values and inversion are written against it.

A model works in its own well-conditioned parameters, θ. Arrays have a row for each parameter and a column for each
data row.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from msgspec import Struct

from ..arrays import Floats, Ints, by_blocks, over_blocks
from ..data.frame import ModelFrame
from ..expressions.units import Unit
from .numerics.distributions import ratio

RANK_TOLERANCE = 1e-12
EXACT_TOLERANCE = 1e-14
FULL_LEVERAGE = 1 - 1e-10


class MeanFunction(Protocol):
    names: list[str]
    units: list[Unit]
    has_intercept: bool

    def evaluate(self, theta: Floats, xs: Sequence[Floats]) -> tuple[Floats, Floats]:
        """The mean, and its gradient by θ."""

    def slopes(self, theta: Floats, xs: Sequence[Floats]) -> list[Floats]:
        """The mean's derivative by each predictor."""


class Fit(Struct):
    frame: ModelFrame
    model: MeanFunction
    theta: Floats
    estimates: Floats
    parameter_jacobian: Floats  # the printed parameters' derivatives by θ
    r_factor: Floats  # R of the weighted gradient
    r_inverse: Floats  # R⁻¹
    points: list[Floats]  # the predictors, moved to their likeliest true values if they have error bars
    weights: Floats | None
    residuals: Floats
    leverage: Floats = None  # type: ignore[assignment]
    rss: float = 0.0
    sst: float = 0.0
    standard_errors: str = "classical"  # or `known`, or the config's choice
    scatter_root: Floats = None  # type: ignore[assignment]  # K, where the covariance of Rθ is KKᵀ

    @property
    def n(self) -> int:
        return len(self.residuals)

    @property
    def p(self) -> int:
        return len(self.theta)

    @property
    def df(self) -> int:
        return self.n - self.p

    @property
    def s(self) -> float:
        return math.sqrt(self.rss / self.df)

    @property
    def r_squared(self) -> float:
        return 1 - ratio(self.rss, self.sst)

    @property
    def is_exact(self) -> bool:
        return self.rss == 0

    @property
    def has_sandwich_cov(self) -> bool:
        return self.standard_errors.startswith("h")

    @property
    def test_df(self) -> float:
        return math.inf if self.standard_errors == "known" else self.df

    @property
    def dispersion(self) -> float:
        """The variance of a row of weight 1."""
        return 1.0 if self.standard_errors == "known" else self.rss / self.df

    @property
    def parameter_cov_factor(self) -> Floats:
        """L, where the covariance of the printed parameters is LLᵀ."""
        return self.parameter_jacobian @ (self.r_inverse @ self.scatter_root)

    def mean(self, xs: Sequence[Floats]) -> Floats:
        return self.model.evaluate(self.theta, xs)[0]

    def mean_and_se(self, xs: Sequence[Floats]) -> tuple[Floats, Floats]:
        mean, gradient = self.model.evaluate(self.theta, xs)
        return mean, norms(self.scatter_root.T @ (self.r_inverse.T @ gradient), axis=0)

    def disturbance(self, estimates: Sequence[float]) -> float:
        """How far other values of the parameters would move the fit, in its own standard errors."""
        moves = self.r_factor @ np.linalg.solve(self.parameter_jacobian, np.array(estimates) - self.estimates)
        return ratio(math.hypot(*moves), math.sqrt(self.dispersion))

    def weighted(self, values: Any, rows: slice | Ints) -> Floats:
        return values if self.weights is None else values * np.sqrt(self.weights[rows])

    def gradient(self, rows: slice | Ints) -> Floats:
        return self.model.evaluate(self.theta, [x[rows] for x in self.points])[1]

    def orthonormal(self, rows: slice | Ints) -> Floats:
        return self.r_inverse.T @ self.weighted(self.gradient(rows), rows)

    def fitted(self, rows: slice | Ints) -> Floats:
        return self.frame.y[rows] - self.residuals[rows]

    def weighted_residuals(self, rows: slice | Ints) -> Floats:
        return self.weighted(self.residuals[rows], rows)

    def one_minus_leverage(self, rows: slice | Ints) -> Floats:
        """1 − h; undefined for a row that the fit must pass through."""
        leverage = self.leverage[rows]
        return np.where(leverage < FULL_LEVERAGE, 1 - leverage, np.nan)

    def standardized(self, rows: slice | Ints) -> Floats:
        return self.weighted_residuals(rows) / ((self.s or math.nan) * np.sqrt(self.one_minus_leverage(rows)))

    def studentized(self, rows: slice | Ints) -> Floats:
        r = self.standardized(rows)
        rest = self.df - r * r
        # Where the other rows lie exactly on the fit, this one is infinitely far from them.
        return r * np.sqrt((self.df - 1 or math.nan) / np.where(rest < 1e-12 * self.df, 0.0, rest))

    def cooks_distance(self, rows: slice | Ints) -> Floats:
        scale = self.p * self.rss / self.df or math.nan
        return (self.weighted_residuals(rows) / self.one_minus_leverage(rows)) ** 2 * (self.leverage[rows] / scale)

    def per_row(self, measure: Callable[[slice], Floats], width: int = 2) -> Floats:
        return by_blocks(self.n, measure, width)


def norms(matrix: Floats, axis: int) -> Floats:
    """Euclidean lengths that neither overflow nor underflow."""
    scale = np.abs(matrix).max(axis=axis, keepdims=True)
    scale[scale == 0] = 1
    return np.linalg.norm(matrix / scale, axis=axis) * scale.squeeze(axis)


def r_factor_of(size: int, columns: Callable[[slice], Floats], width: int) -> Floats:
    """R of the QR decomposition of a tall matrix, taken a block of rows at a time."""
    factors: list[Any] = over_blocks(size, lambda block: np.linalg.qr(columns(block).T, mode="r"), 2 * width)
    r_factor: Any = factors[0] if len(factors) == 1 else np.linalg.qr(np.vstack(factors), mode="r")
    return r_factor if len(r_factor) == width else np.vstack([r_factor, np.zeros((width - len(r_factor), width))])


def scaled(r_factor: Floats) -> Floats:
    lengths = norms(r_factor, axis=0)
    return r_factor / np.where(lengths > 0, lengths, 1)


def dependent_columns(r_factor: Floats) -> Ints:
    _, singular, directions = np.linalg.svd(scaled(r_factor))
    null = directions[singular <= RANK_TOLERANCE * singular[0]]
    return np.flatnonzero(np.abs(null).max(axis=0, initial=0) > 1e-6)


def explained(r_factor: Floats, first: int) -> tuple[float, int]:
    """What the columns from `first` on explain of the last one, beyond those before: a sum of squares and its df."""
    added = scaled(r_factor)[first:, first:-1]
    directions, singular, _ = np.linalg.svd(added, full_matrices=False)
    kept = directions[:, singular > 1e-9]
    return float(np.sum((kept.T @ r_factor[first:, -1]) ** 2)), kept.shape[1]


def solved(r_factor: Floats, cutoff: float) -> tuple[Floats, float]:
    """The coefficients that best give the last column from the others, and the length of what they give."""
    lengths = norms(r_factor[:, :-1], axis=0)
    columns = scaled(r_factor[:, :-1])[:-1]
    steps = np.linalg.lstsq(columns, r_factor[:-1, -1], rcond=cutoff)[0]
    return steps / np.where(lengths > 0, lengths, 1), float(np.linalg.norm(columns @ steps))


def weighted_mean(values: Floats, weights: Floats | None) -> float:
    return (
        float(values[0])
        if values[0] == values[-1] and not np.ptp(values)
        else float(np.average(values, weights=weights))
    )


def sum_of_products(size: int, columns: Callable[[slice], Floats], width: int = 2) -> Floats:
    """AAᵀ, for a matrix A that is given a block of data rows at a time."""

    def of_block(block: slice) -> Floats:
        values = np.atleast_2d(columns(block))
        return values @ values.T

    return np.sum(over_blocks(size, of_block, width), axis=0)
