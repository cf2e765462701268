"""Cleveland's (1979) locally weighted regression."""

import numpy as np

from ...arrays import Floats
from .binning import GRID, BinnedPoints, centres

SMOOTHED_AT = 60


def lowess(points: BinnedPoints, span: float = 2 / 3, robust_passes: int = 3) -> tuple[Floats, Floats]:
    """On the points, or on the grid's cells with their counts as weights."""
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
