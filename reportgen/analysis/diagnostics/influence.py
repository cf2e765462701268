"""The rows that move a fit most, and those that stand apart from it."""

import numpy as np
from msgspec import Struct

from ...arrays import Floats, Ints, largest, rows_where
from ..fit import FULL_LEVERAGE, LinearizedFit
from ..numerics.distributions import t_quantile

MAX_INFLUENTIAL = 10


class Influential(Struct, omit_defaults=True):
    line: int
    id: str
    residual: float
    standardized: float
    studentized: float
    leverage: float
    cooks_distance: float
    well: str = ""


def beyond_bonferroni(fit: LinearizedFit, alpha: float) -> Ints:
    """Every row that the outlier test would reject."""
    cut = -t_quantile(alpha / (2 * fit.n), fit.df - 1) * (1 - 1e-9)
    return rows_where(fit.n, lambda block: np.abs(fit.studentized(block)) > cut)


def influential_rows(fit: LinearizedFit) -> Ints:
    def score(block: slice) -> Floats:
        return np.where(fit.leverage[block] >= FULL_LEVERAGE, np.inf, fit.cooks_distance(block))

    return largest(fit.n, score, MAX_INFLUENTIAL)


def describe_rows(fit: LinearizedFit, rows: Ints) -> list[Influential]:
    leverage = np.where(fit.leverage[rows] >= FULL_LEVERAGE, 1.0, fit.leverage[rows])
    measures = (fit.residuals[rows], fit.standardized(rows), fit.studentized(rows), leverage, fit.cooks_distance(rows))
    return [
        Influential(named.line, str(named), *values, well=named.well)  # type: ignore[misc]
        for named, values in zip(map(fit.frame.row_id, rows), np.array(measures).T.tolist())
    ]
