"""PlotData works out, when a section asks, the numbers that only a part's figures and their tables need."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...arrays import Floats
from ...data.frame import ModelFrame
from ..diagnostics.residuals import Diagnostics, Influential, describe_rows
from ..fit import Fit
from ..inference.prediction import PredictionBand, axis_band, band
from ..numerics.linalg import centred_products, weighted_mean
from ..results import PartResults
from .axes import AxisScale, scales_of
from .binning import MAX_POINTS, BinnedPoints, bin_points, bin_points_by_log
from .curves import grid_along, refined_grid
from .residuals import ResidualPlots
from .scene import Residuals, Scene, Series, StripKind, residuals_of, scene_of


class PlotData:
    def __init__(self, part: PartResults) -> None:
        self.part, self.fitted, self.frame = part, part.fitted, part.frame
        self.fit = part.results[0].fit  # for the figures that are drawn only when there are no groups

    @cached_property
    def points(self) -> BinnedPoints:
        """Return y against the predictor on the horizontal axis, binned if the points are many."""
        x, y = self.frame.axis_values, self.frame.y
        return bin_points_by_log(x, y) if self.fit.model.has_log_axis else self.points_of(x, y)

    def points_of(self, x: Floats, y: Floats) -> BinnedPoints:
        return bin_points(len(y), lambda block: (x[block], y[block]))

    def against_fitted(self, fit: Fit) -> BinnedPoints:
        return bin_points(fit.n, lambda block: (fit.fitted(block), fit.frame.y[block]))

    def along_link(self, fit: Fit) -> tuple[BinnedPoints, Floats, Floats] | None:
        """Return y against the linear predictor, then a grid and the mean on it; or None if there is no link."""
        if not (link := fit.model.link):
            return None
        eta = _linear_predictor(fit)
        grid = np.linspace(eta.min(), eta.max(), 200)
        return self.points_of(eta, fit.frame.y), grid, link.inverse(grid)[0].mean

    def curve(self, fit: Fit, reaching: Sequence[float] = (), is_even: bool = False) -> tuple[Floats, PredictionBand]:
        """Return a grid over the fit's rows and `reaching`, and the bands on it. `is_even` forces a linear axis."""
        x = fit.frame.axis_values
        if fit.model.has_log_axis and not is_even:
            grid = _log_grid(x, reaching)
        else:
            grid = grid_along(fit, min([x.min(), *reaching]), max([x.max(), *reaching]))
        return grid, axis_band(fit, grid)

    def components(self, fit: Fit, grid: Floats) -> list[Floats]:
        """Return the separate parts of a curve, such as its peaks, on the grid."""
        return fit.model.components(fit.theta, fit.frame.along_axis(grid))

    @cached_property
    def scene(self) -> Scene:
        return scene_of(self.part)

    @cached_property
    def scales(self) -> tuple[AxisScale, AxisScale]:
        return scales_of(self.part, self.scene)

    def scaled_points(self, x: Floats, y: Floats, is_strip: bool = False) -> BinnedPoints:
        """Bin points for the axes in `scales`. If they are many, those beyond the axes' limits are dropped."""
        horizontal, vertical = self.scales
        if len(x) > MAX_POINTS and (*horizontal.limits, *vertical.limits) != (None,) * 4:
            is_beside = horizontal.are_outside(x)
            kept = ~(is_beside if is_strip else is_beside | vertical.are_outside(y))
            x, y = x[kept], y[kept]
        return bin_points_by_log(x, y, horizontal.is_log, vertical.is_log and not is_strip)

    def scaled_curve(self, series: Series, reaching: Sequence[float] = ()) -> tuple[Floats, PredictionBand]:
        """Return a grid for the axes in `scales`, over the series' rows and `reaching`, and the bands on it."""
        x, fit = self.scene.x(series), series.result.fit
        low, high = min([x.min(), *reaching]), max([x.max(), *reaching])
        if self.scales[0].is_log and high > 0:
            grid = _log_grid(x, reaching)
            if self.scene.predictor is None and not fit.model.has_log_axis:
                grid = np.union1d(grid, refined_grid(fit, grid[grid > 0]))
        elif self.scene.predictor is None:
            grid = grid_along(fit, low, high)
        else:
            grid = np.linspace(low, high, 200 if not fit.model.is_linear else 60)
        if self.scales[1].is_log and len(grid) < 60:
            grid = np.linspace(low, high, 200)
        return grid, self.scene.band(series, grid)

    def places(self, series: Series) -> Floats:
        """Return where a series' rows stand along page one's figure."""
        fit = series.result.fit
        return _linear_predictor(fit)[series.rows] if fit.model.link and not self.scene.across else self.scene.x(series)

    def strip(self, series: Series, kind: StripKind) -> Residuals:
        return residuals_of(series, kind, self.error_bars(series.result.fit.frame)[0])

    def means_at(self, fit: Fit, rows: list[int]) -> PredictionBand:
        return band(fit, [x[rows] for x in fit.frame.xs], {})

    def error_bars(self, frame: ModelFrame) -> tuple[Floats | None, Floats | None]:
        """Return the bars in y and in x, each a standard uncertainty or a mean's standard error, or None."""
        if frame.errors:
            has_x = frame.has_x_errors and len(frame.xs) == 1
            across = np.sqrt(sum(bars.xs[0] ** 2 for bars in frame.errors)) if has_x else None
            return np.sqrt(sum(bars.y**2 for bars in frame.errors)), across
        if frame.replicates is None or frame.spreads is None:
            return None, None
        return np.nan_to_num(frame.spreads / np.sqrt(frame.replicates)), None

    @cached_property
    def mean_of_y(self) -> float:
        return weighted_mean(self.frame.y, self.fit.weights)

    @cached_property
    def residuals(self) -> ResidualPlots | None:
        """Return the residual plots of the fits that have residuals, or None if none has."""
        fits = [
            each.diagnostics.fit for each in self.fitted if each.diagnostics and each.fit.df and not each.fit.is_exact
        ]
        return ResidualPlots(fits) if fits else None

    def influential(self, diagnostics: Diagnostics, count: int) -> list[Influential]:
        return describe_rows(diagnostics.fit, diagnostics.influential[:count])

    def column_summary(self, columns: Sequence[Floats]) -> tuple[list[float], Floats, Floats]:
        """Return the columns' means, their standard deviations, and the matrix of their correlations."""
        means, sums = centred_products(columns)
        lengths = np.sqrt(sums.diagonal())
        return means, lengths / math.sqrt(len(columns[0]) - 1), sums / np.outer(lengths, lengths)


def _linear_predictor(fit: Fit) -> Floats:
    linear = fit.on_link_scale()
    return fit.per_row(lambda block: linear.mean([x[block] for x in fit.frame.xs]), fit.p)


def _log_grid(x: Floats, reaching: Sequence[float]) -> Floats:
    ends = np.append([x.min(), x.max(), np.min(x, where=x > 0, initial=x.max())], reaching)
    return np.append([0.0] if ends.min() <= 0 else [], np.geomspace(ends[ends > 0].min(), ends.max(), 120))
