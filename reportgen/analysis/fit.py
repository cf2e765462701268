"""A mean function says what is fitted, an estimator says how, and a `Fit` is what they give.

Intervals, bands, derived values and inversion need only what is declared here: the estimates, their covariance, and the
mean's gradient at a point. A mean function works in its own well-conditioned parameters θ, which need not be the
printed ones. With n rows and p parameters, a gradient has shape (p, n).
"""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar, cast

import numpy as np
from msgspec import Struct, structs

from ..arrays import Floats, Ints, fill_by_blocks
from ..breakdown import affordable
from ..config.schema import Config
from ..data.frame import ModelFrame
from ..expressions.units import Unit
from .convergence import FIT_BUDGET, converging
from .families import Family, Link
from .inference.covariance import Covariance
from .inference.estimates import Parameter, Prediction, wald_interval
from .numerics.distributions import TestResult, ratio
from .numerics.levenberg_marquardt import STEP_COST, Bounds, Misfit
from .numerics.linalg import norms, weighted

FULL_LEVERAGE = 1 - 1e-10
MIN_REFIT_STEPS, MAX_REFIT_STEPS = 80, 500
EVALUATIONS_PER_PROJECTION = 5  # of the rows onto a curve, where x has error bars
F = TypeVar("F", bound="Fit")
GroupTests = dict[str, TestResult | None]
SHARING = " sharing"  # the key among those of a joint fit's test against separate fits; no parameter has this name


class MeanFunction(ABC):
    """A mean function gives the mean of y from the predictors and θ."""

    names: list[str]  # of the printed parameters
    units: list[Unit]
    levels: list[list[int]]  # of each predictor that is a category, the reference first
    bounds: Bounds | None = None  # on θ
    link: Link | None = None  # the scale on which its terms add up, unless that is the mean's own
    is_linear = False  # it is a sum of terms, and not a curve
    is_line = False  # it has one numeric term, whose coefficient is called `slope`
    has_intercept = False  # its first parameter is a constant term
    is_through_zero = False  # a constant term was left out, so R² is measured from zero
    has_natural_response = False  # some rows respond at no dose; a copy without this gives the dose's own effect
    cost: float = STEP_COST  # of one evaluation, in a budget
    lowest_x = -math.inf  # below which it is undefined
    has_log_axis = False  # it is drawn against the logarithm of x
    is_power_law = False  # it is straight on logarithmic axes
    exponentials = 0  # how many it sums; each is straight where y alone is logarithmic
    roles: Mapping[str, str] = {}  # `position` or `dose`, for each parameter that is a place along x
    kinked: Collection[str] = ()  # the parameters that move a corner, as a knot does
    angles: Collection[str] = ()  # the parameters that give the same curve a whole turn on, as a phase does
    backgrounds: Collection[str] = ()  # the parameters that are bounded by zero, and may well be zero
    constants: Collection[str] = ()  # the config's constants that it uses, apart from those in x

    @abstractmethod
    def evaluate(self, theta: Floats, xs: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Return the mean, of shape (n,), and its gradient by θ, of shape (p, n)."""

    @abstractmethod
    def slopes(self, theta: Floats, xs: Sequence[Floats]) -> list[Floats]:
        """Return the mean's derivative by each predictor."""

    @abstractmethod
    def for_rows(self, frame: ModelFrame, config: Config) -> "MeanFunction":
        """Return the same function, ready to be fitted to this frame, or raise if the rows cannot determine it."""

    def branch(self, fit: "Fit") -> Callable[[Floats], bool]:
        """Return a test of whether some θ writes the curve as this fit does, and not as a mirror image."""
        return lambda theta: True

    def multiplicity(self, frame: ModelFrame) -> float:
        """Return about how many separate places a fit searches for a feature, such as a peak along x."""
        return 1

    def quoted(self, fits: Sequence["Fit"]) -> dict[str, str]:
        """Return the values that its users quote, such as a half-life, as formulas of the parameters."""
        return {}

    def components(self, theta: Floats, xs: Sequence[Floats]) -> list[Floats]:
        """Return the pieces of the mean that a figure shows as well, such as each peak."""
        return []


class Estimator(ABC, Generic[F]):
    """An estimator is one way of fitting a mean function. It holds no state."""

    name: ClassVar[str]  # of its wording in `sections/models/`; solvers of one objective share it

    @abstractmethod
    def fit(
        self, model: MeanFunction, frame: ModelFrame, config: Config, start: Floats | None = None, refine: bool = True
    ) -> F:
        """Fit the model, or raise ReportError if there is no one answer. Without `refine`, the last digits may go."""

    @abstractmethod
    def summary(self, fit: F) -> Struct:
        """Return this estimator's own record of the fit. It is the JSON's `fit`, and a limit may name any field."""

    def null_test(self, fit: F) -> TestResult | None:
        """Test that y does not depend on x at all."""
        return None

    def parameters(self, fit: F, by_wald: list[Parameter]) -> list[Parameter]:
        """Return the parameters as they are reported, given them with Wald's tests and intervals."""
        return by_wald

    def mean_interval(self, fit: F, xs: Sequence[Floats], mean: Floats, se: Floats, df: Any) -> tuple[Floats, Floats]:
        """Return the ends of the confidence interval for the mean at these points."""
        return wald_interval(mean, se, df, fit.config.confidence)

    def complete_prediction(self, fit: F, prediction: Prediction) -> Prediction:
        """Return the prediction with this estimator's extra fields, such as the bias, and without those it lacks."""
        return prediction

    def misfit(self, fit: F) -> Misfit:
        """Return the objective as a sum of squares, so that a profile can minimise it again under a constraint."""
        return weighted_misfit(fit.model, fit.frame, fit.weights)

    def departure_from_parabola(self, fit: F) -> float | None:
        """Return how far a profile's ends lie from Wald's, in half-widths; or None if the misfit's rows show that."""
        return None


class Fit(Struct, frozen=True, kw_only=True):
    """A fit holds what inference needs. An estimator's subclass adds what only its own checks and wording read."""

    estimator: Estimator[Any]
    model: MeanFunction
    config: Config
    frame: ModelFrame
    theta: Floats  # (p,)
    estimates: Floats  # (p,) the printed parameters
    parameter_jacobian: Floats  # (p, p) their derivatives by θ
    covariance: Covariance  # of θ
    df: int  # of the residuals
    objective: float  # what was minimised, such as RSS
    dispersion: float  # the variance of a row of weight 1
    residuals: Floats  # (n,) y less the fitted values
    weights: Floats | None  # (n,)
    family: Family | None = None  # if y is counted, so that its variance follows from its mean
    # The likelihood is highest at an `edge`, where a mean would leave its range; or it rises for ever, if `separated`.
    boundary: Literal["", "separated", "edge"] = ""
    profile_scales: Floats | None = None  # how far θ moves as the objective rises by 1, if the covariance misleads
    is_start_replaced: bool = False  # the config's start failed, and a search found another
    joint: "Fit | None" = None  # the fit of all the groups, if this is one group's share of it
    slots: Ints | None = None  # where this θ then stands in the joint θ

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
    def is_separated(self) -> bool:
        """A fit is separated if some estimates run off to infinity, so that their values are arbitrary."""
        return self.boundary == "separated"

    @property
    def is_quadratic(self) -> bool:
        """A fit is quadratic if its objective is taken as a parabola in θ, so that intervals need no profile."""
        return self.model.is_linear and not self.family

    @property
    def is_weighted(self) -> bool:
        """A fit is weighted if the config gave weights or error bars. Working weights do not count."""
        return self.weights is not None and not self.family

    @property
    def is_correlated(self) -> bool:
        """A fit is correlated if it models how its rows are alike, by random effects or as a series."""
        return False

    @property
    def likelihood_offset(self) -> float:
        """Return the objective less −2·log-likelihood, where that differs between fits of the same counts."""
        return 0.0

    def shared_variance(self, inputs: Mapping[str, Any]) -> Any:
        """Return the variance that a new row with these column values shares with others of its new levels."""
        return 0.0

    @property
    def linearized(self) -> "LinearizedFit | None":
        """Return this same fit if its rows have leverages, and otherwise None."""
        return None

    @property
    def rows_in_joint(self) -> slice | Ints:
        """Where this group's rows stand among those of the joint fit; all of them, if there is no such fit."""
        if not self.joint:
            return slice(None)
        return np.flatnonzero(self.joint.frame.groups == np.asarray(self.frame.groups)[0])

    @property
    def set_aside(self) -> Ints:
        """Return the rows to which the estimator gave no weight."""
        return np.empty(0, int)

    @property
    def constant_slope(self) -> float | None:
        """Return the mean's derivative along the axis, or None unless that is the same everywhere."""
        return float(self.estimates[-1]) if self.model.is_line and not self.model.link else None

    @property
    def parameter_loadings(self) -> Floats:
        """Return a row of loadings for each printed parameter. Together they are a factor of the covariance."""
        return self.parameter_jacobian @ self.covariance.factor

    def unit_of_terms(self, slope_of: int | None = None) -> Unit:
        """Return the unit in which the terms add up, or that of their slope by one predictor."""
        unit = Unit() if self.model.link else self.frame.spec.response.unit
        return unit if slope_of is None else unit / self.frame.spec.predictors[slope_of].unit

    def mean(self, xs: Sequence[Floats]) -> Floats:
        return self.model.evaluate(self.theta, xs)[0]

    def mean_and_loadings(self, xs: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Return the mean at these points, and a row of loadings for each."""
        mean, gradient = self.model.evaluate(self.theta, xs)
        return mean, (self.covariance.factor.T @ gradient).T

    def mean_and_se(self, xs: Sequence[Floats]) -> tuple[Floats, Floats]:
        mean, loadings = self.mean_and_loadings(xs)
        return mean, norms(loadings.T, axis=0)

    def fitted(self, rows: slice | Ints) -> Floats:
        return self.frame.y[rows] - self.residuals[rows]

    def weighted(self, values: Any, rows: slice | Ints) -> Floats:
        """Multiply values that belong to these rows by the square roots of their weights."""
        return weighted(values, self.weights, rows)

    def weighted_residuals(self, rows: slice | Ints) -> Floats:
        return self.weighted(self.residuals[rows], rows)

    def per_row(self, measure: Callable[[slice], Floats], width: int = 2) -> Floats:
        """Evaluate a measure for every row, a block at a time. `width` is how many numbers it holds for each row."""
        return fill_by_blocks(self.n, measure, width)

    def on_link_scale(self) -> Self:
        """Return a copy whose mean is the sum of the terms, which does not level off and so is easier to invert."""
        model = copy.copy(self.model)
        model.link = None
        return structs.replace(self, model=model)

    def refit(self, frame: ModelFrame | None = None, **keys: Any) -> Self:
        """Fit again quickly, by the same estimator, on other rows or with some of the config's keys replaced."""
        frame, config = frame or self.frame, structs.replace(self.config, **keys)
        model = self.model.for_rows(frame, config)
        with converging(self.refit_budget):
            return cast(Self, self.estimator.fit(model, frame, config, self.theta, refine=False))

    @property
    def refit_budget(self) -> float:
        """Return the budget of a fit that starts from this one, and so should not have far to go."""
        per_step = EVALUATIONS_PER_PROJECTION if self.frame.has_x_errors else 4 if self.family else 1
        cost = per_step * (self.model.cost + self.p**2 / 20)
        return FIT_BUDGET if self.is_correlated else affordable(MAX_REFIT_STEPS * cost, MIN_REFIT_STEPS * cost)

    def refit_without(self, rows: int | Sequence[int] | Ints) -> Self:
        return self.refit(self.frame.take(np.delete(np.arange(self.n), rows)))


class LinearizedFit(Fit, frozen=True, kw_only=True):
    """This fit's last step was weighted least squares, W^½Jᵀ = QR, which gives each row a leverage and influence."""

    r_factor: Floats  # (p, p) R
    r_inverse: Floats  # (p, p)
    effects_cov_factor: Floats  # (p, p) K, where Cov(Rθ) = KKᵀ; so L = R⁻¹K
    points: list[Floats]  # the predictors, moved to their likeliest true values if they have error bars
    leverage: Floats  # (n,) h
    rss: float  # Σwe²

    @property
    def linearized(self) -> Self:
        return self

    @property
    def s(self) -> float:
        return math.sqrt(self.rss / (self.df or math.nan))

    def gradient(self, rows: slice | Ints) -> Floats:
        return self.model.evaluate(self.theta, [x[rows] for x in self.points])[1]

    def q_factor(self, rows: slice | Ints) -> Floats:
        """Return the columns of Qᵀ for these rows."""
        return self.r_inverse.T @ self.weighted(self.gradient(rows), rows)

    def whitened(self, values: Floats) -> Floats:
        """Transform values that belong to all the rows as the fit does, so that their errors become independent."""
        return self.weighted(values, slice(None))

    def test_refitted(self, columns: Floats, beyond: Floats | None) -> TestResult | None:
        """Test more columns, after any that are `beyond`, if that takes more than a score test."""
        return None

    @property
    def spreads(self) -> Floats:
        """Return the length of each centred column. Below the intercept's row, R holds the deviations."""
        return norms(self.r_factor[1:], axis=0)

    def one_minus_leverage(self, rows: slice | Ints) -> Floats:
        """Return 1 − h, or NaN for a row that the fit must pass through."""
        leverage = self.leverage[rows]
        return np.where(leverage < FULL_LEVERAGE, 1 - leverage, np.nan)

    def standardized(self, rows: slice | Ints) -> Floats:
        """Return the standardised residuals, r = √w·e / (s√(1 − h))."""
        return self.weighted_residuals(rows) / ((self.s or math.nan) * np.sqrt(self.one_minus_leverage(rows)))

    def plotted_residuals(self, rows: slice | Ints) -> Floats:
        """Return residuals that are normal, with equal scatter, if the model is right."""
        return self.weighted_residuals(rows)

    def plotted_standardized(self, rows: slice | Ints) -> Floats:
        return self.standardized(rows)

    @property
    def plotted_variance(self) -> float:
        """Return the variance that the model gives the plotted residuals, or 0 if their scatter sets the scale."""
        return 0.0

    def studentized(self, rows: slice | Ints) -> Floats:
        """Return the studentised residuals, r√((df − 1)/(df − r²)), which take s from the other rows."""
        r = self.standardized(rows)
        rest = self.df - r * r
        # Where the other rows lie exactly on the fit, this one is infinitely far from them.
        return r * np.sqrt((self.df - 1 or math.nan) / np.where(rest < 1e-12 * self.df, 0.0, rest))

    def cooks_distance(self, rows: slice | Ints) -> Floats:
        """Return Cook's distances, r²h / (p(1 − h))."""
        scale = self.p * self.rss / self.df or math.nan
        return (self.weighted_residuals(rows) / self.one_minus_leverage(rows)) ** 2 * (self.leverage[rows] / scale)

    def mahalanobis(self, estimates: Sequence[float]) -> float:
        """Return how far other values of the parameters would move the fit, in its own standard errors."""
        moves = self.r_factor @ np.linalg.solve(self.parameter_jacobian, np.array(estimates) - self.estimates)
        return ratio(math.hypot(*moves), math.sqrt(self.dispersion))


class FailedGroup(NamedTuple):
    frame: ModelFrame
    error: str


def weighted_misfit(model: MeanFunction, frame: ModelFrame, weights: Floats | None) -> Misfit:
    """Return the function from θ to the weighted residuals and the weighted gradient of the mean."""
    root = 1.0 if weights is None else np.sqrt(weights)

    def misfit(theta: Floats) -> tuple[Floats, Floats]:
        mean, gradient = model.evaluate(theta, frame.xs)
        return (frame.y - mean) * root, gradient * root

    return misfit


def turned_towards(model: MeanFunction, values: Floats, others: Floats) -> Floats:
    """Return these values of the parameters, with each angle on the turn nearest to its value in `others`."""
    turns = np.where([name in model.angles for name in model.names], np.rint((others - values) / math.tau), 0)
    return values + math.tau * turns
