"""The average of y within strata of x, which is what a regression line estimates."""

import math

import numpy as np
from msgspec import Struct

from ...arrays import Floats
from ..fit import Fit
from ..numerics.distributions import ratio

MAX_LONE_VALUES = 20  # on each side of a box


class Stratum(Struct, kw_only=True):
    low: float
    high: float
    mean_x: float
    mean_y: float
    se: float  # of that mean
    line: float
    line_se: float
    box: list[float]  # whisker, quartiles, whisker
    beyond: Floats
    ordered: Floats


def strata_of(fit: Fit, count: int | None) -> list[Stratum]:
    """Of about equal size; rows with the same x are never parted."""
    x, y = fit.frame.xs[0], fit.frame.y
    count = count or int(np.clip(round(math.sqrt(fit.n) * 0.75), 3, 8))
    cuts = np.unique(np.quantile(x, np.arange(1, count) / count, method="inverted_cdf"))
    codes = np.searchsorted(cuts, x)
    return [_stratum(fit, x[rows], np.sort(y[rows])) for code in range(len(cuts) + 1) if (rows := codes == code).any()]


def _stratum(fit: Fit, x: Floats, ordered: Floats) -> Stratum:
    size = len(x)
    lower, median, upper = np.quantile(ordered, [0.25, 0.5, 0.75]).tolist()
    is_near = (ordered >= lower - 1.5 * (upper - lower)) & (ordered <= upper + 1.5 * (upper - lower))
    beyond = ordered[~is_near]
    if len(beyond) > 2 * MAX_LONE_VALUES:
        beyond = np.concatenate([beyond[:MAX_LONE_VALUES], beyond[-MAX_LONE_VALUES:]])
    line, line_se = fit.mean_and_se([x.mean(keepdims=True)])
    se = math.sqrt(ratio(ordered.var(), size - 1))
    box = [float(ordered[is_near][0]), lower, median, upper, float(ordered[is_near][-1])]
    return Stratum(
        low=x.min(),
        high=x.max(),
        mean_x=x.mean(),
        mean_y=ordered.mean(),
        se=se,
        line=line[0],
        line_se=line_se[0],
        box=box,
        beyond=beyond,
        ordered=ordered,
    )
