"""Pearson's r and the sums of squares behind a straight line; and a summary of the columns."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from ...arrays import Floats
from ..fit import Fit, sum_of_products, weighted_mean
from ..models.design import Design
from ..numerics.distributions import critical_value, ratio, t_p_value


class ReverseLine(Struct):
    intercept: float
    slope: float


class Correlation(Struct):
    r: float
    se: float  # r's spread when ρ = 0: it serves the test, and is no error bar
    lower: float
    upper: float
    statistic: float
    p_value: float
    mean_x: float
    mean_y: float
    sxx: float
    sxy: float
    syy: float
    c00: float
    c11: float
    c01: float
    reverse: ReverseLine


def centred_products(columns: Sequence[Floats], weights: Floats | None = None) -> tuple[list[float], Floats]:
    """The columns' means, and their sums of squares and products about them."""
    means = [weighted_mean(column, weights) for column in columns]

    def deviations(block: slice) -> Floats:
        values = np.array([column[block] - mean for column, mean in zip(columns, means)])
        return values if weights is None else values * np.sqrt(weights[block])

    return means, sum_of_products(len(columns[0]), deviations, 2 * len(columns))


def correlation_of(fit: Fit, confidence: float) -> Correlation | None:
    if not (isinstance(fit.model, Design) and fit.model.is_line) or fit.n < 3:
        return None
    (mean_x, mean_y), sums = centred_products([fit.frame.xs[0], fit.frame.y], fit.weights)
    (sxx, sxy), (_, syy) = np.where(np.isfinite(sums), sums, np.nan).tolist()
    r = float(np.clip(ratio(sxy, math.sqrt(sxx) * math.sqrt(syy)), -1, 1))
    # The fit's own RSS keeps its digits when r is close to 1.
    is_same_line = fit.model.has_intercept and not fit.frame.has_x_errors
    unexplained = ratio(fit.rss, syy) if is_same_line else 1 - r * r
    r = r if unexplained else math.copysign(1, r)
    se = math.sqrt(unexplained / (fit.n - 2))
    reach = ratio(critical_value(confidence, math.inf), math.sqrt(fit.n - 3))
    lower, upper = np.tanh(np.arctanh(r) + np.array([-reach, reach])).tolist()
    offset = mean_x - fit.model.offsets[0]
    total_weight = fit.n if fit.weights is None else float(fit.weights.sum())
    reverse = ratio(sxy, syy)
    return Correlation(
        r,
        se,
        lower,
        upper,
        ratio(r, se),
        t_p_value(ratio(r, se), fit.n - 2),
        mean_x,
        mean_y,
        sxx,
        sxy,
        syy,
        1 / total_weight + ratio(offset * offset, sxx),
        ratio(1, sxx),
        ratio(-offset, sxx),
        ReverseLine(mean_x - reverse * mean_y, reverse),
    )
