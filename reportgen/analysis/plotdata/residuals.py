"""Work out the six diagnostic plots of residuals, for one fit or for all groups together, and their smoother."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, largest, map_blocks
from ...text import shortened
from ..fit import LinearizedFit
from .axes import is_wide
from .binning import GRID, MAX_POINTS, BinnedPoints, bin_points, centres, peaks
from .qq import QQPlot, qq_plot

LABELLED = 3  # points in each plot
MAX_LABEL = 13  # characters
SMOOTHED_AT = 60  # places along x, at most
SPAN, ROBUST_PASSES = 2 / 3, 3  # of LOWESS, as in R
RowMeasure = Callable[[slice | Ints], Floats]


class PointLabels(NamedTuple):
    x: Floats
    y: Floats
    texts: list[str]


class Scatter(NamedTuple):
    points: BinnedPoints
    labels: PointLabels
    smooth: tuple[Floats, Floats] | None


class ResidualPlots:
    def __init__(self, fits: Sequence[LinearizedFit]) -> None:
        self.fits = fits
        self.counts = sorted({fit.p for fit in fits})  # of parameters; a group may lack a level
        self.starts = np.cumsum([0, *(fit.n for fit in fits)])
        self.n = int(self.starts[-1])
        self.fitted = self._joined(lambda fit: fit.fitted)
        # Fitted values that span decades are plotted by their common logarithms.
        self.is_log = self.n <= MAX_POINTS and (every := self.fitted(slice(None))).min() > 0 and is_wide(every)
        self.fitted = np.log10(every).__getitem__ if self.is_log else self.fitted
        self.residual = self._joined(lambda fit: fit.plotted_residuals)
        self.leverage = self._joined(lambda fit: fit.leverage.__getitem__)
        self.distance = self._joined(lambda fit: fit.cooks_distance)
        self.lines = self._joined(lambda fit: fit.frame.sequence.__getitem__)  # type: ignore[arg-type,return-value]
        # Single precision is finer than any plot, and halves the memory and the sorting.
        self.standardized: Floats = np.empty(self.n, np.float32)
        of_rows = self._joined(lambda fit: fit.plotted_standardized)
        map_blocks(self.n, lambda block: self.standardized.__setitem__(block, of_rows(block)))
        self.outlying = largest(self.n, lambda block: np.abs(self.standardized[block]), LABELLED)
        self.influential = largest(self.n, self.distance, LABELLED)

    def _joined(self, measure: Callable[[LinearizedFit], RowMeasure]) -> RowMeasure:
        if len(self.fits) == 1:
            return measure(self.fits[0])
        return np.concatenate([measure(fit)(slice(None)) for fit in self.fits]).__getitem__

    def odds(self, rows: slice | Ints) -> Floats:
        leverage = self.leverage(rows).astype(np.float32)
        return leverage / (1 - leverage)

    def root_size(self, rows: slice | Ints) -> Floats:
        return np.sqrt(np.abs(self.standardized[rows]))

    def labels(self, rows: Ints, x: Floats, y: Floats) -> PointLabels:
        owners = np.searchsorted(self.starts, rows, "right") - 1
        texts = [str(self.fits[owner].frame.row_id(row - self.starts[owner])) for owner, row in zip(owners, rows)]
        return PointLabels(x, y, [shortened(text, MAX_LABEL) for text in texts])

    def _scatter(self, x: RowMeasure, y: RowMeasure, labelled: Ints, is_smoothed: bool = False) -> Scatter:
        points = bin_points(self.n, lambda block: (x(block), y(block)))
        smooth = lowess(points) if is_smoothed and (points.counts is not None or len(points.x) > 5) else None
        return Scatter(points, self.labels(labelled, x(labelled), y(labelled)), smooth)

    def against_fitted(self) -> Scatter:
        farthest = largest(self.n, lambda block: np.abs(self.residual(block)), LABELLED)
        return self._scatter(self.fitted, self.residual, farthest, is_smoothed=True)

    def scale_location(self) -> Scatter:
        return self._scatter(self.fitted, self.root_size, self.outlying, is_smoothed=True)

    def against_leverage(self) -> Scatter:
        return self._scatter(self.leverage, self.standardized.__getitem__, self.influential)

    def distance_against_odds(self) -> Scatter:
        return self._scatter(self.odds, self.distance, self.influential)

    def against_normal(self, confidence: float) -> tuple[QQPlot, PointLabels]:
        ordered = np.sort(self.standardized)
        variance = sum(fit.n * fit.plotted_variance for fit in self.fits) / self.n
        plot = qq_plot(ordered[: np.searchsorted(ordered, np.float32(np.nan))], confidence, variance**0.5)
        values = self.standardized[self.outlying]
        return plot, self.labels(self.outlying, plot.scores_of(values), values)

    def distances(self) -> tuple[Floats, Floats, PointLabels]:
        rows, sizes = peaks(self.n, self.distance)
        labels = self.labels(self.influential, self.lines(self.influential), self.distance(self.influential))
        return self.lines(rows), sizes, labels

    def contour(self, distance: float, most_leverage: float) -> tuple[Floats, Floats]:
        """Return the leverages and standardised residuals, of both signs, that give this Cook's distance."""
        leverage = np.linspace(0.01, 1, 50) * min(1.1 * most_leverage, 0.9999)
        size = np.sqrt(distance * self.counts[0] * (1 - leverage) / leverage)
        return np.concatenate([leverage, [np.nan], leverage]), np.concatenate([size, [np.nan], -size])

    def rays(self, most_odds: float) -> tuple[list[int], Floats]:
        """Return some whole sizes of standardised residual, and the Cook's distance of each at these odds h/(1 − h)."""
        most = max(int(np.abs(self.standardized[self.outlying]).max()), 1)
        sizes = list(range(1, most + 1)) if most < 4 else [most // 2, most]
        return sizes, np.square(sizes) * most_odds / self.counts[0]


def lowess(points: BinnedPoints) -> tuple[Floats, Floats]:
    """Smooth the points by Cleveland's (1979) LOWESS; if they are binned, the cells weighted by their counts."""
    if points.counts is None:
        x, y, counts = points.x, points.y, np.ones(len(points.x))
    else:
        row, column = np.nonzero(points.counts)
        x, y = centres(points.x_ends, GRID[1])[column], centres(points.y_ends, GRID[0])[row]
        counts = points.counts[row, column].astype(float)
    distinct, codes = np.unique(x, return_inverse=True)
    if len(distinct) < 2:
        return np.empty(0), np.empty(0)
    at = distinct if len(distinct) <= SMOOTHED_AT else np.linspace(distinct[0], distinct[-1], SMOOTHED_AT)
    gaps = (distinct - at[:, None]) / (distinct[-1] - distinct[0])
    by_nearness = np.argsort(np.abs(gaps), axis=1)
    enough = np.bincount(codes, counts)[by_nearness].cumsum(axis=1) >= max(2, int(SPAN * counts.sum() + 1e-7))
    reach = np.abs(np.take_along_axis(gaps, by_nearness, 1)[np.arange(len(at)), enough.argmax(axis=1)])
    kernel = (1 - np.minimum(np.abs(gaps) / np.maximum(reach, 1e-12)[:, None], 1) ** 3) ** 3
    weights, smooth = counts, np.zeros(len(at))
    for _ in range(ROBUST_PASSES + 1):
        total, weighted = np.bincount(codes, weights), np.bincount(codes, weights * y)
        s0, s1, s2 = kernel @ total, (kernel * gaps) @ total, (kernel * gaps * gaps) @ total
        mean_x, mean_y = s1 / s0, kernel @ weighted / s0
        spread = s2 / s0 - mean_x**2
        slope = np.where(spread > 1e-6, ((kernel * gaps) @ weighted / s0 - mean_x * mean_y) / spread, 0)
        smooth = np.where(s0 > 0, mean_y - slope * mean_x, smooth)
        misses = np.abs(y - np.interp(distinct, at, smooth)[codes])
        median = (
            np.median(misses)
            if points.counts is None
            else np.quantile(misses, 0.5, weights=counts, method="inverted_cdf")
        )
        if median <= 1e-7 * misses.mean():
            break
        weights = counts * (1 - np.minimum(misses / (6 * median), 1) ** 2) ** 2
    return at, smooth
