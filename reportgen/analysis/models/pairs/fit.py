"""A line through two methods' results, with their differences."""

import math

import numpy as np

from ....arrays import Floats
from ....data.spec import ModelSpec
from ....expressions.units import factor_between
from ...fit import Fit
from ...inference.agreement import Agreement
from ...numerics.distributions import TestResult
from .passing_bablok import RankedLine


class PairedFit(Fit, frozen=True, kw_only=True):
    """The covariance is the jackknife's, or for Passing–Bablok the bootstrap's. Residuals are vertical."""

    ranked: RankedLine | None  # the rest are of Passing–Bablok alone
    resampled: Floats | None  # (2, resamples) the bootstrap's lines
    cusum: TestResult | None
    agreement: Agreement | None  # unless the units differ

    @property
    def is_weighted(self) -> bool:
        return False

    @property
    def ratio(self) -> float:
        return self.config.model.error_ratio or 1.0

    def resampled_heights(self, levels: Floats) -> tuple[Floats, Floats]:
        """The bootstrap's percentile intervals."""
        intercepts, slopes = np.asarray(self.resampled)
        heights, tail = intercepts + slopes * levels[:, None], (1 - self.config.confidence) / 2
        lower, upper = np.quantile(heights, [tail, 1 - tail], axis=1, method="weibull")
        return lower, upper

    @property
    def resampled_intercept(self) -> list[float]:
        ends = np.concatenate(self.resampled_heights(np.zeros(1)))
        return np.where(np.abs(ends) > 1e-13 * np.abs(self.frame.y).max(), ends, 0).tolist()

    @property
    def is_intercept_resampled(self) -> bool:
        """The rank interval turns the line about the bulk of x, and so takes that to lie above zero."""
        return bool(self.ranked and np.quantile(self.frame.xs[0], 0.05, method="higher") < 0)

    @property
    def is_stuck_on_ties(self) -> bool:
        """So many slopes are equal that the rank interval holds no other."""
        return bool(self.ranked and self.ranked.lower[1] == self.ranked.upper[1] and not self.is_exact)


def has_true_zero(spec: ModelSpec) -> bool:
    """Whether a percentage of a result means anything: not so of a logarithm, or in °C."""
    return not any(each.unit.logarithm or each.unit.has_offset for each in (spec.response, *spec.predictors))


def do_units_differ(spec: ModelSpec) -> bool:
    """Only if both are stated and known."""
    x, y = spec.predictors[0].unit, spec.response.unit
    if not (str(x) and str(y)) or x.powers == y.powers or x.unlisted or y.unlisted:
        return False
    return x.has_offset != y.has_offset or not math.isclose(factor_between(x, y) or 0, 1)
