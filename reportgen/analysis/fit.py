"""What every estimator gives. Intervals, bands, derived values and inversion are written against `Fit`.

A mean function works in its own well-conditioned parameters θ, which need not be the printed ones. With n rows and p
parameters, a gradient has shape (p, n).
"""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast

import numpy as np
from msgspec import Struct, structs

from ..arrays import Floats, Ints, fill_by_blocks
from ..config.schema import Config
from ..data.frame import ModelFrame
from .inference.subjects import SubjectErrors, hotelling_test
from .numerics.distributions import TestResult, ratio
from .numerics.linalg import norms, wald_test, weighted

if TYPE_CHECKING:
    from .estimator import Estimator, MeanFunction

FULL_LEVERAGE = 1 - 1e-10


class Fit(Struct, frozen=True, kw_only=True):
    estimator: "Estimator[Any]"
    model: "MeanFunction"
    config: Config
    frame: ModelFrame
    theta: Floats  # (p,)
    estimates: Floats  # (p,) the printed parameters
    parameter_jacobian: Floats  # (p, p) their derivatives by θ
    cov_factor: Floats  # (p, q) L, where Cov(θ) = LLᵀ
    standard_errors: str  # how that was found: `known`, `cr2`, or the config's choice
    df: int  # of the residuals
    objective: float  # what was minimised, such as RSS
    dispersion: float  # the variance of a row of weight 1
    residuals: Floats  # (n,) y less the fitted values
    weights: Floats | None  # (n,)
    subject_errors: SubjectErrors | None = None
    is_start_replaced: bool = False  # the config's start failed, and a search found another
    slots: Ints | None = None  # if it is one group's part of a joint fit: where its θ stands in that fit's

    @property
    def n(self) -> int:
        return len(self.residuals)

    @property
    def p(self) -> int:
        return len(self.theta)

    @property
    def s(self) -> float:
        return math.sqrt(self.dispersion)

    @property
    def is_exact(self) -> bool:
        return self.objective == 0

    @property
    def is_weighted(self) -> bool:
        """By the config's weights or error bars, as against any that the estimator works with."""
        return self.weights is not None and not self.estimator.variance_follows_mean

    @property
    def row_variance(self) -> float:
        """Of a new row of weight 1; NaN if that is not normal about the mean."""
        if self.estimator.variance_follows_mean:
            return math.nan
        return self.subject_errors.row_variance if self.subject_errors else self.dispersion

    @property
    def has_sandwich_cov(self) -> bool:
        return self.standard_errors.startswith(("h", "cr"))

    @property
    def test_df(self) -> float:
        """Of Student's t; infinite where the dispersion is known. With subjects, only the most: see `df_of`."""
        if self.subject_errors:
            return self.subject_errors.count - 1
        return math.inf if self.standard_errors == "known" else self.df

    def df_of(self, loadings: Floats) -> Any:
        """Of t, for estimates whose gradients times `cov_factor` are these rows: one number, or one for each."""
        return self.subject_errors.df(loadings) if self.subject_errors else self.test_df

    def wald_test(self, effects: Floats, loadings: Floats) -> TestResult:
        """That such estimates are all zero."""
        if self.subject_errors:
            return hotelling_test(effects, [(self.subject_errors, loadings)])
        return wald_test(effects, loadings, self.test_df)

    @property
    def parameter_cov_factor(self) -> Floats:
        return self.parameter_jacobian @ self.cov_factor

    def mean(self, xs: Sequence[Floats]) -> Floats:
        return self.model.evaluate(self.theta, xs)[0]

    def mean_and_se(self, xs: Sequence[Floats]) -> tuple[Floats, Floats]:
        mean, gradient = self.model.evaluate(self.theta, xs)
        return mean, norms(self.cov_factor.T @ gradient, axis=0)

    def fitted(self, rows: slice | Ints) -> Floats:
        return self.frame.y[rows] - self.residuals[rows]

    def weighted(self, values: Any, rows: slice | Ints) -> Floats:
        return weighted(values, self.weights, rows)

    def weighted_residuals(self, rows: slice | Ints) -> Floats:
        return self.weighted(self.residuals[rows], rows)

    def per_row(self, measure: Callable[[slice], Floats], width: int = 2) -> Floats:
        return fill_by_blocks(self.n, measure, width)

    def refit(self, frame: ModelFrame | None = None, **keys: Any) -> Self:
        """Quickly, on other rows or with some of the config's keys replaced."""
        frame, config = frame or self.frame, structs.replace(self.config, **keys)
        model = self.model.for_rows(frame, config)
        return cast(Self, self.estimator.fit(model, frame, config, self.theta, refine=False))

    def refit_without(self, rows: int | Sequence[int] | Ints) -> Self:
        return self.refit(self.frame.take(np.delete(np.arange(self.n), rows)))


class LinearizedFit(Fit, frozen=True, kw_only=True):
    """A fit whose last step was weighted least squares, W^½Jᵀ = QR. That gives each row a leverage and an influence."""

    r_factor: Floats  # (p, p) R
    r_inverse: Floats  # (p, p)
    effects_cov_factor: Floats  # (p, p) K, where Cov(Rθ) = KKᵀ; so L = R⁻¹K
    points: list[Floats]  # the predictors, moved to their likeliest true values if they have error bars
    leverage: Floats  # (n,) h
    rss: float  # Σwe²

    @property
    def s(self) -> float:
        return math.sqrt(self.rss / (self.df or math.nan))

    def gradient(self, rows: slice | Ints) -> Floats:
        return self.model.evaluate(self.theta, [x[rows] for x in self.points])[1]

    def q_factor(self, rows: slice | Ints) -> Floats:
        """Qᵀ, for these rows."""
        return self.r_inverse.T @ self.weighted(self.gradient(rows), rows)

    def one_minus_leverage(self, rows: slice | Ints) -> Floats:
        """Undefined for a row that the fit must pass through."""
        leverage = self.leverage[rows]
        return np.where(leverage < FULL_LEVERAGE, 1 - leverage, np.nan)

    def standardized(self, rows: slice | Ints) -> Floats:
        """r = √w·e / (s√(1 − h))"""
        return self.weighted_residuals(rows) / ((self.s or math.nan) * np.sqrt(self.one_minus_leverage(rows)))

    def plotted_residuals(self, rows: slice | Ints) -> Floats:
        """Those that are normal, with equal scatter, if the model is right."""
        return self.weighted_residuals(rows)

    def plotted_standardized(self, rows: slice | Ints) -> Floats:
        return self.standardized(rows)

    @property
    def plotted_variance(self) -> float:
        """What the model says that those should have; 0 if they are scaled by their own scatter."""
        return 0.0

    def studentized(self, rows: slice | Ints) -> Floats:
        """r√((df − 1)/(df − r²)), which takes s from the other rows."""
        r = self.standardized(rows)
        rest = self.df - r * r
        # Where the other rows lie exactly on the fit, this one is infinitely far from them.
        return r * np.sqrt((self.df - 1 or math.nan) / np.where(rest < 1e-12 * self.df, 0.0, rest))

    def cooks_distance(self, rows: slice | Ints) -> Floats:
        """r²h / (p(1 − h))"""
        scale = self.p * self.rss / self.df or math.nan
        return (self.weighted_residuals(rows) / self.one_minus_leverage(rows)) ** 2 * (self.leverage[rows] / scale)

    def mahalanobis(self, estimates: Sequence[float]) -> float:
        """How far other values of the parameters would move the fit, in its own standard errors."""
        moves = self.r_factor @ np.linalg.solve(self.parameter_jacobian, np.array(estimates) - self.estimates)
        return ratio(math.hypot(*moves), math.sqrt(self.dispersion))


class FailedGroup(NamedTuple):
    frame: ModelFrame
    error: str
