"""The checks of a comparison of methods."""

import math

import numpy as np
from msgspec import structs

from ....arrays import Floats, Mask
from ....breakdown import attempt
from ...diagnostics.alternatives import judged
from ...diagnostics.checks import MIN_ROWS, residual_checks
from ...diagnostics.independence import with_repeated_ids
from ...diagnostics.remedies import allowed_for
from ...diagnostics.verdicts import Check, Remedy
from ...inference.agreement import differences_of
from ...inference.parameters import Parameter
from ..least_squares import LeastSquaresFit
from ..linear import ESTIMATOR as LEAST_SQUARES
from .fit import PairedFit
from .passing_bablok import RankedLine, cusum_test, passing_bablok
from .scatter import (
    Spread,
    clear_departure,
    correlation,
    departures,
    outliers_of,
    rank_trend,
    scatter_about,
    unrounded,
)

MIN_CORRELATION = 0.9  # the slopes that the ratio of errors allows run from r to 1/r times this one
HOPELESS_CORRELATION = 0.5
ODD_FACTOR, MAX_FACTOR = 1.5, 3  # between two methods in one unit
MIN_FANNING = 0.02  # the squared rank correlation of the residuals' sizes with the level
MAX_BEND = 0.05  # of the residuals' variance, for the line still to be of use
MAX_PULL = 1 / 3  # of ties on the slope, in widths of its interval without them
MIN_CUSUM_DISTANCE = 0.1
MAX_PAIRS_RANKED = 20_000


def checks_of(fit: PairedFit, slope: Parameter, alpha: float) -> list[Check]:
    """Outliers are found first, and the rest is judged without them."""
    units, kept = _units_check(fit, slope), np.ones(fit.n, bool)
    if fit.is_exact or fit.n < MIN_ROWS:
        names = ["linearity", "outliers", *([] if fit.ranked else ["equal_variance"]), "agreement"]
        unknown = [Check(name, "unknown", "exact" if fit.is_exact else "few_rows") for name in names]
        return [*unknown, _range_check(fit, kept), *_ties_check(fit), units]
    x, y = unrounded(fit.frame.xs[0], fit.frame.y)
    some = np.argsort(x + y)[:: 1 if fit.ranked else fit.n // MAX_PAIRS_RANKED + 1]
    resistant = passing_bablok(x[some], y[some], fit.config.confidence)
    line = resistant.line if np.isfinite(resistant.line).all() else fit.estimates
    scatter = scatter_about(line, x, y, fit.ratio)
    outliers = outliers_of(scatter, alpha / 2)
    kept[outliers] = False
    straight = _least_squares(fit, scatter, kept)
    tested = {each.name: each for each in residual_checks(LEAST_SQUARES.diagnostics(straight), alpha, 1.0)}
    serial = with_repeated_ids([tested["independence"]], straight, alpha, Remedy("average_by_id"))
    return [
        _shape_check(fit, tested["linearity"], x, y, line, alpha),
        *([] if fit.ranked else [_scatter_check(fit, scatter, kept, alpha)]),
        *(each for each in serial if each.verdict != "unknown"),
        Check("outliers", "concern" if len(outliers) else "ok", "apart", rows=outliers.tolist()),
        _range_check(fit, kept),
        *_ties_check(fit, resistant),
        *([_limits_check(fit.agreement.scale, x, y, kept, alpha)] if fit.agreement else []),
        units,
    ]


def _least_squares(fit: PairedFit, scatter: Spread, kept: Mask) -> LeastSquaresFit:
    """Of the residuals on the levels, tilted so that its fitted values follow those."""
    levels, residuals, spreads = scatter
    frame = structs.replace(fit.frame, xs=[levels], y=levels + residuals, weights=spreads**-2)
    frame = frame.take(np.flatnonzero(kept))
    return LEAST_SQUARES.fit(fit.model.for_rows(frame, fit.config), frame, fit.config, refine=False)


def _shape_check(fit: PairedFit, bend: Check, x: Floats, y: Floats, line: Floats, alpha: float) -> Check:
    """The cusum test misses a gentle bend, so it does not stand alone. It must hold without the rounding too."""
    if fit.cusum and bend.verdict != "concern":
        tests = [fit.cusum, cusum_test(x, y, line)]
        if all(each and each.p_value < alpha and (each.effect or 0) > MIN_CUSUM_DISTANCE for each in tests):
            bend = Check("linearity", "concern", "cusum", fit.cusum)
    bend.remedy = (
        _spoiling() if bend.verdict == "concern" and bend.test and (bend.test.effect or 0) > MAX_BEND else None
    )
    return bend


def _scatter_check(fit: PairedFit, scatter: Spread, kept: Mask, alpha: float) -> Check:
    """Deming takes the scatter as even, and weighted Deming as a share of the level."""
    levels, sizes = scatter.levels[kept], np.abs(scatter.residuals[kept])
    tests = {"deming": rank_trend(levels, sizes), "weighted_deming": rank_trend(levels, sizes / np.abs(levels))}
    own = tests.pop(fit.config.model.method)
    if not (own.p_value < alpha and (own.effect or 0) > MIN_FANNING):
        return Check("equal_variance", "ok", "negligible" if own.p_value < alpha else "spearman", own)
    ((method, other),) = tests.items()
    remedy = allowed_for()
    if abs(other.statistic) < abs(own.statistic):
        with attempt():
            model = structs.replace(fit.config.model, method=method)
            remedy = judged(Remedy(method, {"model": model}), fit, fit.refit(model=model))
    return Check("equal_variance", "concern", "spearman", own, remedy=remedy)


def _range_check(fit: PairedFit, kept: Mask) -> Check:
    r = correlation(fit.frame.xs[0][kept], fit.frame.y[kept])
    if r >= MIN_CORRELATION and fit.n < MIN_ROWS:
        return Check("range", "unknown", "few_rows")
    if r >= MIN_CORRELATION:
        return Check("range", "ok", "wide" if kept.all() else "wide_without_outliers", size=r)
    if r >= HOPELESS_CORRELATION:
        return Check("range", "concern", "narrow", size=r)
    basis = "opposed" if r < -HOPELESS_CORRELATION else "unrelated"
    return Check("range", "concern", basis, size=0.0 if math.isnan(r) else r, remedy=_spoiling())


def _ties_check(fit: PairedFit, untied: RankedLine | None = None) -> list[Check]:
    """Rounding piles slopes up on simple fractions, 1 above all, and the median sticks there."""
    if not fit.ranked:
        return []
    if fit.is_stuck_on_ties:
        return [Check("ties", "concern", "stuck", remedy=_spoiling())]
    if untied and abs(untied.line[1] - fit.estimates[1]) > MAX_PULL * (untied.upper[1] - untied.lower[1]):
        return [Check("ties", "concern", "pulled", size=float(untied.line[1]))]
    return [Check("ties", "ok")]


def _limits_check(scale: str, x: Floats, y: Floats, kept: Mask, alpha: float) -> Check:
    tests = departures(*differences_of(x[kept], y[kept], scale))
    basis = clear_departure(tests, alpha)
    return Check("agreement", "concern" if basis else "ok", basis, tests.get(basis))


def _units_check(fit: PairedFit, slope: Parameter) -> Check:
    if not fit.agreement:
        return Check("same_units", "concern", "stated", remedy=_spoiling())
    factor = max(slope.lower, 1 / slope.upper) if slope.lower > 0 else 1
    if factor > ODD_FACTOR:
        remedy = _spoiling() if factor > MAX_FACTOR else None
        return Check("same_units", "concern", "factor", size=slope.estimate, remedy=remedy)
    return Check("same_units", "ok")


def _spoiling() -> Remedy:
    """No key mends it, and the answer cannot stand."""
    return Remedy("none", changes_answer=True)
