"""The rows that move a fit most, and those that stand apart from it."""

import numpy as np
from msgspec import Struct

from ...arrays import Floats, Ints, largest, rows_where
from ..fit import FULL_LEVERAGE, LinearizedFit
from ..numerics.distributions import t_quantile

MAX_INFLUENTIAL = 10
FAR_OUT = 15  # median absolute deviations, which is ten standard deviations of a normal


class Influential(Struct):
    line: int
    id: str
    residual: float
    standardized: float
    studentized: float
    leverage: float
    cooks_distance: float


def beyond_bonferroni(fit: LinearizedFit, alpha: float) -> Ints:
    """Every row that the outlier test would reject."""
    cut = -t_quantile(alpha / (2 * fit.n), fit.df - 1) * (1 - 1e-9)
    return rows_where(fit.n, lambda block: np.abs(fit.studentized(block)) > cut)


def standing_apart(fit: LinearizedFit) -> Ints:
    """Outliers so many that they swell s: rows far out by the median's measure, with a clear gap before them."""
    residuals = fit.weighted_residuals(slice(None))
    sizes = np.abs(residuals - np.median(residuals))
    is_far = sizes > FAR_OUT * np.median(sizes)
    has_gap = sizes[is_far].min(initial=np.inf) > 2 * sizes[~is_far].max() > 0
    return np.flatnonzero(is_far & has_gap)


def influential_rows(fit: LinearizedFit) -> Ints:
    def score(block: slice) -> Floats:
        return np.where(fit.leverage[block] >= FULL_LEVERAGE, np.inf, fit.cooks_distance(block))

    return largest(fit.n, score, MAX_INFLUENTIAL)


def describe_rows(fit: LinearizedFit, rows: Ints) -> list[Influential]:
    leverage = np.where(fit.leverage[rows] >= FULL_LEVERAGE, 1.0, fit.leverage[rows])
    measures = (fit.residuals[rows], fit.standardized(rows), fit.studentized(rows), leverage, fit.cooks_distance(rows))
    return [
        Influential(int(fit.frame.lines[row]), str(fit.frame.row_id(row)), *values)
        for row, values in zip(rows, np.array(measures).T.tolist())
    ]
