"""The two contracts that a model is made of: what is fitted, and how.

Any estimator may take any mean function. Code outside `models/` uses them only through what is declared here.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from msgspec import Struct

from ..arrays import Floats, Mask
from ..config.schema import Config
from ..data.dataset import Dataset
from ..data.frame import ModelFrame
from ..expressions.units import Unit
from .diagnostics.residual_tests import Diagnostics
from .diagnostics.response import FamilyOffer
from .diagnostics.verdicts import Check, Remedy
from .fit import Fit, LinearizedFit
from .inference.agreement import Agreement
from .inference.correlation import Correlation
from .inference.intervals import wald_interval
from .inference.parameters import AnovaRow, Parameter, parameters_of
from .inference.prediction import Prediction, are_beyond_range
from .numerics.distributions import TestResult
from .numerics.levenberg_marquardt import Bounds, Misfit
from .numerics.linalg import norms

F = TypeVar("F", bound=Fit)
GroupTests = dict[str, TestResult | None]
SHARING = " sharing"  # among those, the test of a joint fit against separate ones; no parameter has this name


class MeanFunction(ABC):
    """The mean of y, from the predictors and θ."""

    names: list[str]  # of the printed parameters
    units: list[Unit]
    levels: list[list[int]]  # of each predictor that is a category, the reference first
    bounds: Bounds | None = None  # on θ
    has_intercept = False  # a first parameter that is a constant term
    is_through_zero = False  # a constant term was left out, so R² is measured from zero
    lowest_x = -math.inf  # where it is defined
    has_log_axis = False  # it is drawn against the logarithm of x
    is_power_law = False  # it is straight on logarithmic axes
    has_slices = False  # a second predictor of few values is drawn as a curve for each
    kinked: Collection[str] = ()  # the parameters that move a corner, as a knot does
    angles: Collection[str] = ()  # the parameters that give the same curve a whole turn on, as a phase does
    constants: Collection[str] = ()  # the names in it, beside those in x

    @abstractmethod
    def evaluate(self, theta: Floats, xs: Sequence[Floats]) -> tuple[Floats, Floats]:
        """The mean, of shape (n,), and its gradient by θ, of shape (p, n)."""

    @abstractmethod
    def slopes(self, theta: Floats, xs: Sequence[Floats]) -> list[Floats]:
        """The mean's derivative by each predictor."""

    @abstractmethod
    def for_rows(self, frame: ModelFrame, config: Config) -> "MeanFunction":
        """The same function, ready to be fitted to this frame."""

    def constant_slope(self, fit: Fit) -> float | None:
        """The mean's derivative along the axis, if it is the same everywhere."""
        return None

    def inverse_link(self, eta: Floats) -> Floats | None:
        """The mean where its terms add up to η, if they do so on a scale other than its own."""
        return None

    def on_link_scale(self, fit: Fit, y: float) -> tuple[Fit, float]:
        """The fit and a value of its mean, on a scale where it does not level off, and so is easier to invert."""
        return fit, y

    def is_allowed(self, theta: Floats) -> bool:
        """False where θ is another way of writing a curve that is reported otherwise."""
        return True

    def branch(self, fit: Fit) -> Callable[[Floats], bool]:
        """Gives a test of whether θ writes the curve in the way that this fit does, and is no mirror image."""
        side = self.is_allowed(fit.theta)  # a fixed parameter may force the other form
        return lambda theta: self.is_allowed(theta) == side

    def turned_towards(self, values: Floats, others: Floats) -> Floats:
        """Gives these values of the parameters, with each angle on the turn nearest to its value in `others`."""
        turns = np.where([name in self.angles for name in self.names], np.rint((others - values) / math.tau), 0)
        return values + math.tau * turns

    def looks(self, frame: ModelFrame) -> float:
        """At about how many separate places its fit may find a feature, as a peak's does along x."""
        return 1

    def group_trends(self, fit: Fit) -> dict[str, float]:
        """Of a joint fit: for each group with parameters of its own, the p of its test against a constant."""
        return {}

    def outside_the_data(self, fit: Fit) -> list[str]:
        """The parameters that are positions along x, and lie beyond every row."""
        return []

    def quoted(self, fits: Sequence[Fit]) -> dict[str, str]:
        """What its users quote, as formulas of the parameters by name."""
        return {}

    def components(self, theta: Floats, xs: Sequence[Floats]) -> list[Floats]:
        """Parts of the mean that a figure shows as well."""
        return []

    def aliases(self) -> dict[str, str]:
        """Other names that the config may give parameters."""
        return {}

    def annotate(self, fit: LinearizedFit, parameters: list[Parameter]) -> None:  # noqa: B027
        """Adds what only its own parameters have, such as a VIF."""

    def anova(self, fit: LinearizedFit) -> list[AnovaRow]:
        return []

    def checks(self, fit: LinearizedFit) -> list[Check]:
        """Those that only it has."""
        return []

    @abstractmethod
    def remedy(self, check: Check, fit: LinearizedFit, dataset: Dataset) -> Remedy | None:
        """Another mean function, for a concern about its shape or from its own checks."""

    @abstractmethod
    def group_tests(self, frame: ModelFrame, fits: Sequence[LinearizedFit]) -> GroupTests:
        """That the groups' parameters are equal. `frame` has the rows of them all."""

    def exported(self, tests: GroupTests) -> dict[str, Any]:
        """Those tests, under their keys in the JSON."""
        return tests


class Estimator(ABC, Generic[F]):
    """One way of fitting. `name` is that of its module in `models/`, and of its wording in `sections/models/`."""

    name: ClassVar[str]
    variance_follows_mean: ClassVar[bool] = False  # as a count's does, so that its weights are the estimator's own

    @abstractmethod
    def fit(
        self, model: MeanFunction, frame: ModelFrame, config: Config, start: Floats | None = None, refine: bool = True
    ) -> F:
        """Raises ReportError, with the cause, if there is no one answer. Without `refine`, the last digits may go."""

    @abstractmethod
    def misfit(self, fit: F) -> Misfit:
        """The objective as a sum of squares, for fitting again under a constraint, such as a parameter held."""

    @abstractmethod
    def summary(self, fit: F) -> Struct:
        """The JSON's `fit`, each field of which a limit may name."""

    @abstractmethod
    def checks(self, fit: F, diagnostics: Diagnostics | None, alpha: float) -> list[Check]:
        pass

    def is_quadratic(self, fit: F) -> bool:
        """Whether the objective is taken as a parabola in θ, so that Wald's intervals need no profile."""
        return False

    def departure_from_parabola(self, fit: F) -> float | None:
        """How far a profile's ends lie from Wald's, in half-widths. None leaves it to the misfit's rows to show."""
        return None

    def profile_scales(self, fit: F) -> Floats:
        """About how far each of θ moves before the objective has risen by 1."""
        return norms(fit.cov_factor, axis=1)

    def mean_interval(self, fit: F, xs: Sequence[Floats], mean: Floats, se: Floats) -> tuple[Floats, Floats]:
        return wald_interval(mean, se, fit.test_df, fit.config.confidence)

    def exposure_at(self, fit: F, inputs: Mapping[str, Floats]) -> Floats | None:
        """What multiplies the mean at points with these columns' values, if the mean is a rate."""
        return None

    def doubts(self, fit: F) -> list[str]:
        """Its own reasons for the Parameters check to be a concern."""
        return []

    def against_a_constant(self, fit: F) -> TestResult | None:
        """That y does not depend on x at all."""
        return None

    def parameters(self, fit: F) -> list[Parameter]:
        return parameters_of(fit)

    def anova(self, fit: F) -> list[AnovaRow]:
        return []

    def correlation(self, fit: F) -> Correlation | None:
        return None

    def agreement(self, fit: F) -> Agreement | None:
        """If x and y measure the same thing."""
        return None

    def completed(self, fit: F, prediction: Prediction) -> Prediction:
        """With what only it can say there, and without what it cannot."""
        return prediction

    def diagnostics(self, fit: F) -> Diagnostics | None:
        return None

    def remedy(self, check: Check, fit: F, dataset: Dataset, is_pattern: bool) -> Remedy | None:
        """`is_pattern` says that the config serves many files, so that no line can be excluded."""
        return None

    def family_offer(self, frame: ModelFrame, fits: Sequence[F], dataset: Dataset) -> FamilyOffer | None:
        """If y was counted, and this estimator takes it as a measurement. `frame` has the rows of all the fits."""
        return None

    def are_extrapolated(self, fit: F, xs: Sequence[Floats]) -> Mask:
        """Which points lie outside the data."""
        return are_beyond_range(xs, fit.frame.xs)

    def is_comparable(self, fit: F, other: Fit) -> bool:
        """Whether the two objectives are on one scale."""
        return False

    def nested_test(self, small: F, large: F) -> TestResult | None:
        """Of what `large` adds, if it holds `small` as a special case. The two are comparable."""
        return None

    def group_tests(self, frame: ModelFrame, fits: Sequence[F]) -> GroupTests:
        return {}
