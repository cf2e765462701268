"""Any number of rows, reduced to what a plot can show. Every row is counted, and the lone ones stay points."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, over_blocks
from ..numerics.distributions import critical_value, normal_density, normal_quantile, normal_scores

MAX_POINTS = 1200
MAX_LONE_POINTS = 250
GRID = (150, 220)  # rows and columns
SMOOTHED_AT = 60
Pairs = Callable[[slice], tuple[Floats, Floats]]


class BinnedPoints(NamedTuple):
    """All the points; or, with `counts`, a grid between `x_ends` and `y_ends` and its loneliest points."""

    x: Floats
    y: Floats
    counts: Ints | None = None
    x_ends: tuple[float, float] = (0, 0)
    y_ends: tuple[float, float] = (0, 0)


def bin_points(size: int, pairs: Pairs) -> BinnedPoints:
    """Rows with no finite value are not drawn."""
    if size <= MAX_POINTS:
        return BinnedPoints(*_finite(*pairs(slice(0, size))))

    def ends_of(block: slice) -> list[float]:
        x, y = pairs(block)
        if not np.isfinite(ends := [x.min(), x.max(), y.min(), y.max()]).all():
            ends = [end for each in _finite(x, y) for end in (each.min(initial=np.inf), each.max(initial=-np.inf))]
        return ends

    every = np.array(over_blocks(size, ends_of))
    x_ends, y_ends = (_widened(every[:, at].min(), every[:, at + 1].max()) for at in (0, 2))
    rows, columns = GRID

    def counted(block: slice) -> Ints:
        x, y = pairs(block)
        cells = np.floor((y - y_ends[0]) * (rows / (y_ends[1] - y_ends[0]))) * columns
        cells += np.floor((x - x_ends[0]) * (columns / (x_ends[1] - x_ends[0])))
        # fmin and fmax send NaN and infinities to two spare cells.
        cells = np.fmax(np.fmin(cells, rows * columns), -1) + 1
        return np.bincount(cells.astype(np.intp), minlength=rows * columns + 2)[1:-1].astype(np.int32)

    counts = sum(over_blocks(size, counted), np.zeros(rows * columns, int)).reshape(GRID)
    row, column = _loneliest(counts)
    return BinnedPoints(_centres(x_ends, columns)[column], _centres(y_ends, rows)[row], counts, x_ends, y_ends)


def bin_points_by_log(x: Floats, y: Floats) -> BinnedPoints:
    """With the grid even in log x. The rows at zero, which has no place on it, are thinned to points."""
    if len(x) <= MAX_POINTS:
        return BinnedPoints(x, y)
    logs = bin_points(len(x), lambda block: (np.log10(x[block]), y[block]))
    at_zero = y[x == 0]
    cells = np.digitize(at_zero, np.linspace(y.min(), y.max(), GRID[0]))
    at_zero = at_zero[np.unique(cells, return_index=True)[1]]
    low, high = logs.x_ends
    x, y = np.append(10**logs.x, np.zeros(len(at_zero))), np.append(logs.y, at_zero)
    return logs._replace(x=x, y=y, x_ends=(10**low, 10**high))


def _finite(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    kept = np.isfinite(x) & np.isfinite(y)
    return x[kept], y[kept]


def _widened(low: float, high: float) -> tuple[float, float]:
    if not low <= high:
        return 0.0, 1.0
    margin = max((high - low) * 1e-6, max(abs(low), abs(high)) * 1e-15) or 1e-9
    return float(low - margin), float(high + margin)


def _centres(ends: tuple[float, float], count: int) -> Floats:
    return ends[0] + (np.arange(count) + 0.5) * ((ends[1] - ends[0]) / count)


def _loneliest(counts: Ints) -> tuple[Ints, Ints]:
    """The cells with fewest occupied neighbours, which would be lost in an image."""
    sums = np.pad(counts > 0, (3, 2)).cumsum(0).cumsum(1)
    neighbours = sums[5:, 5:] - sums[:-5, 5:] - sums[5:, :-5] + sums[:-5, :-5]
    row, column = np.nonzero((counts > 0) & (neighbours <= 5))
    chosen = np.argsort(neighbours[row, column], kind="stable")[:MAX_LONE_POINTS]
    return row[chosen], column[chosen]


def lowess(points: BinnedPoints, span: float = 2 / 3, robust_passes: int = 3) -> tuple[Floats, Floats]:
    """Cleveland's smoother, on the points or on the grid's cells."""
    if points.counts is None:
        x, y, counts = points.x, points.y, np.ones(len(points.x))
    else:
        row, column = np.nonzero(points.counts)
        x, y = _centres(points.x_ends, GRID[1])[column], _centres(points.y_ends, GRID[0])[row]
        counts = points.counts[row, column].astype(float)
    distinct, codes = np.unique(x, return_inverse=True)
    if len(distinct) < 2:
        return np.empty(0), np.empty(0)
    at = distinct if len(distinct) <= SMOOTHED_AT else np.linspace(distinct[0], distinct[-1], SMOOTHED_AT)
    gaps = (distinct - at[:, None]) / (distinct[-1] - distinct[0])
    by_nearness = np.argsort(np.abs(gaps), axis=1)
    enough = np.bincount(codes, counts)[by_nearness].cumsum(axis=1) >= max(2, int(span * counts.sum() + 1e-7))
    reach = np.abs(np.take_along_axis(gaps, by_nearness, 1)[np.arange(len(at)), enough.argmax(axis=1)])
    kernel = (1 - np.minimum(np.abs(gaps) / np.maximum(reach, 1e-12)[:, None], 1) ** 3) ** 3
    weights, smooth = counts, np.zeros(len(at))
    for _ in range(robust_passes + 1):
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


class QQPlot(NamedTuple):
    scores: Floats
    values: Floats
    grid: Floats  # along the axis, for the line through the quartiles and its pointwise band
    line: Floats
    lower: Floats
    upper: Floats
    ordered: Floats

    def scores_of(self, values: Floats) -> Floats:
        ranks = np.searchsorted(self.ordered, values.astype(self.ordered.dtype)) + 1
        return normal_scores(ranks.clip(1, len(self.ordered)), len(self.ordered))


def qq_plot(ordered: Floats, confidence: float) -> QQPlot:
    """Of sorted values. Where they are many, both tails are kept whole and the middle is thinned."""
    size = len(ordered)
    ranks = np.arange(min(size, MAX_POINTS))
    if size > MAX_POINTS:
        tail = np.concatenate([np.arange(40), np.geomspace(40, size / 2, 130).astype(int)])
        ranks = np.unique(np.concatenate([tail, size - 1 - tail, np.linspace(0, size - 1, 80).astype(int)]))
    scores = normal_scores(ranks + 1, size)
    low, high = np.interp([(size - 1) / 4, 3 * (size - 1) / 4], ranks, ordered[ranks])
    slope = (high - low) / (2 * normal_quantile(0.75))
    grid = np.linspace(scores[0], scores[-1], 41)
    below = np.interp(grid, scores, (ranks + 0.5) / size)
    reach = critical_value(confidence, np.inf) * slope * np.sqrt(below * (1 - below) / size) / normal_density(grid)
    line = (low + high) / 2 + slope * grid
    return QQPlot(scores, ordered[ranks].astype(float), grid, line, line - reach, line + reach, ordered)


def peaks(size: int, values: Callable[[slice], Floats], count: int = 200) -> tuple[Ints, Floats]:
    """The row and the size of the largest value in each of about `count` runs of rows."""
    run = -(-size // count)

    def of_block(block: slice) -> tuple[Ints, Floats]:
        sizes = np.fmax(values(block), 0)
        sizes = np.pad(sizes, (0, -len(sizes) % min(run, len(sizes)))).reshape(-1, min(run, len(sizes)))
        return block.start + sizes.argmax(axis=1) + np.arange(len(sizes)) * sizes.shape[1], sizes.max(axis=1)

    rows, sizes = map(np.concatenate, zip(*over_blocks(size, of_block)))
    return rows, sizes
