"""Whether the scatter grows with a calibration's amount, or with a curve's height.

Breusch and Pagan's test has little power here: over several decades, all but the top rows have nearly the same level.
So the residuals' likelihood under growing variances v is set against that under the fit's own. With gradient J,

    −2 log L(v) = Σ log v + log det(JᵀV⁻¹J) + df·log RSS(v),

which is free of θ and σ (Patterson and Thompson, 1971). If the fit's variances are right, the mean of such ratios has
expectation 1, so by Markov's inequality its inverse bounds p.
"""

import math

import numpy as np

from ...arrays import Floats
from ...data.variables import has_arbitrary_zero
from ..fit import LinearizedFit
from ..numerics.distributions import TestResult
from ..numerics.linalg import r_factor_of
from .checks import is_rounding
from .verdicts import Check

ROWS_TO_CHOOSE_ON = 2000
KNEES = 6  # levels at which the growing part of the variance equals the steady part


def with_growing_scatter(checks: list[Check], fit: LinearizedFit, alpha: float) -> list[Check]:
    if not (log_ratio := log_ratio_of_growth(fit)) > -math.log(alpha) or is_rounding(fit):
        return checks
    concern = Check("equal_variance", "concern", "grows", TestResult(2 * log_ratio, None, math.exp(-log_ratio)))
    return [concern if each.name == concern.name else each for each in checks]


def log_ratio_of_growth(fit: LinearizedFit) -> float:
    """NaN where there is no level for the scatter to follow."""
    axis = fit.frame.spec.axis
    is_straight = fit.model.constant_slope(fit) is not None
    if fit.is_exact or fit.df < 2 or fit.frame.errors or (is_straight and (not axis or has_arbitrary_zero(axis))):
        return math.nan
    rows = slice(None, None, fit.n // ROWS_TO_CHOOSE_ON + 1)
    # A curve's signal may fall as the amount rises, and it is the signal that the scatter follows.
    level = fit.frame.axis_values[rows] if is_straight else fit.fitted(rows)
    level = -level if not is_straight and level.max() < -level.min() else level
    if level.max() <= 0 or level.min() < -0.1 * level.max():
        return math.nan
    columns = fit.weighted(np.vstack([fit.gradient(rows), fit.residuals[rows]]), rows)
    level, steady = np.abs(level), _log_likelihood(columns, np.ones(len(level)))
    knees = np.geomspace(min(level[level > 0].min(), level.max() / 3), level.max() / 3, KNEES)
    logs = [_log_likelihood(columns, 1 + (level / knee) ** power) - steady for knee in knees for power in (1, 2)]
    return float(np.logaddexp.reduce(logs)) - math.log(len(logs))


def _log_likelihood(columns: Floats, variances: Floats) -> float:
    """`columns` are the gradient's rows and the residuals."""
    r_factor = r_factor_of(len(variances), lambda block: columns[:, block] / np.sqrt(variances[block]), len(columns))
    logs = np.log(np.abs(r_factor.diagonal()))
    df = len(variances) - len(columns) + 1
    return -float(np.log(variances).sum() / 2 + logs[:-1].sum() + df * logs[-1])
