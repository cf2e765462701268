"""A fit to counts. Its objective is the deviance, its weights are 1/Var(y), and so its `rss` is Pearson's χ²."""

from functools import cached_property

import numpy as np

from ....arrays import Floats, Ints
from ...fit import LinearizedFit
from .families import family_of, sizes_of
from .scoring import row_terms


class LikelihoodFit(LinearizedFit, frozen=True, kw_only=True, dict=True):
    null_deviance: float
    is_separated: bool  # the likelihood has no maximum, and rises for ever along some direction
    is_on_edge: bool  # the maximum is where a mean would leave its range

    def standardized(self, rows: slice | Ints) -> Floats:
        """Pearson's: √w·e / √(φ(1 − h))"""
        return self.weighted_residuals(rows) / np.sqrt(self.dispersion * self.one_minus_leverage(rows))

    def studentized(self, rows: slice | Ints) -> Floats:
        """The root of about what the deviance would lose with the row: Williams (1987)."""
        deviances = row_terms(self.model, self.frame, self.theta, rows).deviances.clip(0)
        fall = deviances / self.dispersion + self.leverage[rows] * self.standardized(rows) ** 2
        return np.sign(self.residuals[rows]) * np.sqrt(fall)

    def cooks_distance(self, rows: slice | Ints) -> Floats:
        return self.standardized(rows) ** 2 * self.leverage[rows] / (self.p * self.one_minus_leverage(rows))

    @cached_property
    def _quantile_residuals(self) -> Floats:
        frame, seed = self.frame, int(self.frame.lines[0])  # so that groups do not repeat each other's draws
        return family_of(frame).quantile_residuals(frame.y, self.fitted(slice(None)), sizes_of(frame), seed)

    def plotted_residuals(self, rows: slice | Ints) -> Floats:
        return self._quantile_residuals[rows]

    @property
    def plotted_variance(self) -> float:
        return self.dispersion if self.standard_errors == "rescaled" else 1.0

    def plotted_standardized(self, rows: slice | Ints) -> Floats:
        return self._quantile_residuals[rows]
