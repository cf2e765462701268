"""The checks of a fit to counts: its shape, its dispersion, and rows that pull on it."""

import math

import numpy as np

from ....arrays import Floats
from ....breakdown import attempt
from ...diagnostics.residual_tests import Diagnostics, ResidualTests
from ...diagnostics.verdicts import Check
from ...fit import LinearizedFit
from ...numerics.distributions import TestResult, chi_square_above, f_test
from ...numerics.linalg import explained, quick_r_factor
from .families import Means, family_of, sizes_of
from .links import LinkedDesign

MIN_VARIANCE = 0.5  # of a count, for Pearson's test; a row with less is sparse
MIN_DISPERSION_DF = 1.5
MIN_DISPERSION = 1.1  # that matters
MIN_BEND = 0.001  # of χ² for each row, or for each unit of information where a row holds less
MIN_EVENTS_CLUSTERED = 10  # that the sparse rows must expect in all, to show whether they come in clusters
MIN_EVENTS = 5  # and non-events, to judge a shape
MAX_ROWS_REFITTED = 3


def as_chi_square(test: TestResult | None) -> TestResult | None:
    """An F test against a known variance, in its usual form."""
    if test and isinstance(test.df, tuple) and math.isinf(test.df[1]):
        return TestResult(test.statistic * test.df[0], test.df[0], test.p_value, test.effect)
    return test


def tests_of_counts(fit: LinearizedFit, is_separated: bool) -> ResidualTests:
    assert fit.frame.spec.counted
    tests: ResidualTests = {}
    if not fit.frame.spec.counted.outcomes:  # one trial has no room for extra scatter
        tests = {"pearson": _pearson(fit)} | ({"clustering": test} if (test := _clustering(fit)) else {})
    return {"curvature": None if is_separated else _curvature(fit, tests), **tests}


def _variances(fit: LinearizedFit) -> Floats:
    """Of the counts. Each is also its row's information on the log of the rate, or of the odds."""
    return sizes_of(fit.frame) ** 2 / np.asarray(fit.weights)


def _pearson(fit: LinearizedFit) -> TestResult | None:
    """Over the rows that expect enough, against a χ² scaled to allow for their kurtosis. Its effect is χ²/df."""
    sizes, rows = sizes_of(fit.frame), np.flatnonzero(_variances(fit) >= MIN_VARIANCE)
    rest = 1 - fit.leverage[rows]
    if (df := float(rest.sum())) < MIN_DISPERSION_DF:
        return None
    mean, statistic = fit.fitted(rows), float(np.sum(fit.weighted_residuals(rows) ** 2))
    scale = 1 + float(rest**2 @ (family_of(fit.frame).kurtosis(Means(mean, 1 - mean)) / sizes[rows])) / (2 * df)
    return TestResult(statistic, round(df, 6), chi_square_above(statistic / scale, df / scale), statistic / df)


def _clustering(fit: LinearizedFit) -> TestResult | None:
    """Over the sparse rows, the score test of whether more pairs of events share a row than chance gives.

    Its null is a χ² with the score's first three moments. Its effect is the variance over what chance gives.
    """
    sizes, variances = sizes_of(fit.frame), _variances(fit)
    per_trial = 1 / sizes if family_of(fit.frame).highest == 1 else np.zeros(fit.n)  # Poisson's trials are endless
    rows = np.flatnonzero((variances < MIN_VARIANCE) & (per_trial < 1))
    variances, per_trial, residuals = variances[rows], per_trial[rows], fit.residuals[rows] * sizes[rows]
    if variances.sum() < MIN_EVENTS_CLUSTERED:
        return None
    tilt = np.where(per_trial, 1 - 2 * fit.fitted(rows), 1)
    score = float(np.sum(residuals * (residuals - tilt) - variances * (1 - fit.leverage[rows])))
    each = 2 * (1 - per_trial) * variances**2
    variance, third = float(each.sum()), float(each @ (2 * tilt**2 + 4 * (1 - 2 * per_trial) * variances))
    scale = third / (4 * variance)
    df = variance / (2 * scale**2)
    p_value = chi_square_above(max(df + (score - 1) / scale, 0), df)  # a pair adds 2, so 1 is half a step
    return TestResult(score / math.sqrt(variance), None, p_value, 1 + score / float(variances.sum()))


def _curvature(fit: LinearizedFit, of_scatter: ResidualTests) -> TestResult | None:
    """The score test of a square and a cube: of the one predictor, or else of the fit, on the link's scale."""
    model, frame = fit.model, fit.frame
    events = float(frame.y @ sizes_of(frame))
    if min(events, family_of(frame).highest * float(sizes_of(frame).sum()) - events) < MIN_EVENTS:
        return None
    is_line = (isinstance(model, LinkedDesign) and model.is_line) or model.constant_slope(fit) is not None

    def level_and_slope(rows: slice) -> tuple[Floats, Floats | float]:
        xs = [x[rows] for x in frame.xs]
        if not isinstance(model, LinkedDesign):
            return xs[0] if is_line else fit.fitted(rows), 1.0
        eta = fit.theta @ model.basis(xs)
        return xs[0] if is_line else eta, model.link.inverse(eta)[1]

    probe = level_and_slope(slice(None, None, fit.n // 1000 + 1))[0]
    centre = float(probe.mean()) if model.has_intercept else 0.0
    scale = float(np.abs(probe - centre).max()) or 1.0

    def columns(block: slice) -> Floats:
        level, slope = level_and_slope(block)
        level = (level - centre) / scale
        square = level * level * slope
        return fit.weighted(np.vstack([fit.gradient(block), square, square * level, fit.residuals[block]]), block)

    extra, df = explained(quick_r_factor(fit.n, columns, fit.p + 3), fit.p)
    if not df:
        return None
    effect = extra / min(fit.n, float(_variances(fit).sum()))
    return _against_scatter(extra, df, fit.rss - extra, fit.df - df, of_scatter, effect)


def _against_scatter(
    extra: float, df: int, left: float, left_df: int, tests: ResidualTests, effect: float
) -> TestResult | None:
    """By χ²; or by F where what is left is itself too scattered, so that overdispersion raises one concern only."""
    can_tell = tests.get("pearson") or ((clustering := tests.get("clustering")) and clustering.p_value < 0.05)
    is_scattered = can_tell and left_df > 0 and chi_square_above(left, left_df) < 0.05
    if is_scattered:
        return f_test(extra, df, left / left_df, left_df, effect)
    return as_chi_square(f_test(extra, df, 1.0, math.inf, effect))


def checks_of_counts(diagnostics: Diagnostics, alpha: float, is_separated: bool) -> list[Check]:
    tests = diagnostics.tests
    if is_separated:
        checks = [Check(name, "unknown", "separated") for name in ("linearity", "influence")]
    else:
        checks = [_by_test("linearity", "curvature", tests, alpha, MIN_BEND), _influence(diagnostics, alpha)]
    if not diagnostics.fit.df:
        checks.append(Check("dispersion", "unknown", "few_rows"))
    elif "pearson" in tests:
        checks.append(_dispersion(diagnostics, alpha))
    return checks


def rescaling_widens(fit: LinearizedFit) -> bool:
    """Many rows that expect next to nothing can dilute χ²/df until it does not."""
    return fit.rss > MIN_DISPERSION * fit.df


def _dispersion(diagnostics: Diagnostics, alpha: float) -> Check:
    """Its size is what the errors' variance would be rescaled by, wherever that is a remedy."""
    fit, tests = diagnostics.fit, diagnostics.tests
    bases = [basis for basis in ("pearson", "clustering") if tests.get(basis)] or ["pearson"]
    found = (_by_test("dispersion", basis, tests, alpha, MIN_DISPERSION) for basis in bases)
    check = max(found, key=lambda each: each.severity)
    if rescaling_widens(fit) and check.verdict == "concern":
        check.size = fit.rss / fit.df
    return check


def _by_test(name: str, basis: str, tests: ResidualTests, alpha: float, least: float) -> Check:
    if not (test := tests[basis]):
        return Check(name, "unknown", "few_counts" if name == "dispersion" else "untestable")
    size = test.effect or 0
    if test.p_value < alpha and size > least:
        return Check(name, "concern", basis, test, size=size)
    return Check(name, "ok", "negligible" if test.p_value < alpha else basis, test, size=size)


def _influence(diagnostics: Diagnostics, alpha: float) -> Check:
    """A Cook's distance above 1, of a row without which the deviance falls by more than any one row explains."""
    fit = diagnostics.fit
    rows = diagnostics.influential[np.isfinite(fit.cooks_distance(diagnostics.influential))][:MAX_ROWS_REFITTED]
    if fit.df < 2 or not len(rows):
        return Check("influence", "unknown", "few_rows")
    distances = fit.cooks_distance(rows).tolist()
    for row, distance in zip(rows.tolist(), distances):
        if distance > 1:
            with attempt():
                other = fit.refit_without(row)
                test = _against_scatter(fit.objective - other.objective, 1, other.rss, other.df, diagnostics.tests, 0)
                if test and test.p_value < alpha / MAX_ROWS_REFITTED:
                    return Check("influence", "concern", "distance", rows=[row], size=distance)
    basis = "distance" if distances[0] <= 1 else "in_line"
    return Check("influence", "ok", basis, rows=[int(rows[0])], size=distances[0])
