"""How outliers lie, where that suggests whether they are faults of their own."""

import numpy as np

from ...arrays import Ints
from ..fit import LinearizedFit
from .masking import Sample, searched_rows

MAX_ROWS = 2000  # among which neighbours are sought
MAX_OUTLIERS = 20  # that are compared with theirs
MIN_NEIGHBOURS = 6
MAX_LOCAL_SIZE = 5.5  # in the standard deviations of its neighbours


def pattern_of(fit: LinearizedFit, rows: Ints) -> str:
    """`replicates`, `cluster`, `run` or `fan`; or empty."""
    if len(fit.frame.xs) == 1 and len(rows) > 1:
        x, others = fit.frame.xs[0][rows], np.delete(fit.frame.xs[0], rows)
        counts = np.unique(x, return_counts=True)[1]
        is_at_an_end = x.min() > others.max() or x.max() < others.min()
        # One set alone, between others that fit, may well be a faulty sample.
        if counts.min() > 1 and (len(counts) > 1 or is_at_an_end) and not np.isin(others, x).any():
            return "replicates"
        if Sample(fit, sampled := searched_rows(fit)).is_a_stray_cluster(~np.isin(sampled, rows)):
            return "cluster"
        if (x.min() >= others.max() or x.max() <= others.min()) and not np.ptp(np.sign(fit.residuals[rows])):
            return "run"
    return "fan" if _local_size(fit, rows) < MAX_LOCAL_SIZE else ""


def _local_size(fit: LinearizedFit, rows: Ints) -> float:
    """How far they typically lie from the quarter of the other rows that is nearest in fitted value."""
    others = np.setdiff1d(np.arange(0, fit.n, fit.n // MAX_ROWS + 1), rows)
    if len(others) < MIN_NEIGHBOURS:
        return np.inf
    others = others[np.argsort(fit.fitted(others), kind="stable")]
    levels, residuals, sizes = fit.fitted(others), fit.weighted_residuals(others), []
    few = rows[:: len(rows) // MAX_OUTLIERS + 1]
    for level, own in zip(fit.fitted(few), fit.weighted_residuals(few)):
        near = residuals[np.sort(np.argsort(np.abs(levels - level))[: max(len(others) // 4, MIN_NEIGHBOURS)])]
        # Successive differences are blind to the outliers' pull on the fit.
        sizes.append(abs(own - np.median(near)) / np.sqrt(np.mean(np.diff(near) ** 2) / 2))
    return float(np.median(sizes))
