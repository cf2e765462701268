"""Diagnostics to verdicts. A concern needs both a small p and a departure large enough to matter."""

import math

import numpy as np

from ...arrays import Ints, rows_where
from ...breakdown import attempt
from ..fit import LinearizedFit
from ..numerics.distributions import TestResult, chi_square_above, t_p_value, t_quantile
from .influence import beyond_bonferroni
from .masking import masked_outliers
from .patterns import pattern_of
from .residual_tests import Diagnostics, shape_tests
from .verdicts import ALPHA, Check, Verdict

MIN_EFFECT = 0.01
MIN_SERIAL_CORRELATION = 0.05
MIN_OUTLIER_SHARE = 0.001  # of RSS
HIGH_LEVERAGE = 0.9
MIN_ROWS = 8  # to judge the shape or the spread of residuals
MIN_DF = 4  # to judge anything else
MAX_DF_FOR_MANDEL = 5  # with so few, the second term of RESET leaves too little to test against
MIN_STEPS = 50  # of y's last decimal place, for a misfit of one step to be mere rounding


def residual_checks(diagnostics: Diagnostics, alpha: float, highest_leverage: float) -> list[Check]:
    """A leverage above `highest_leverage` is a concern however few the rows are."""
    fit, tests = diagnostics.fit, diagnostics.tests

    def by_test(name: str, candidates: list[str], least: float = MIN_EFFECT, enough: bool = True) -> Check:
        found = [(basis, test) for basis in candidates if (test := tests.get(basis)) and not math.isnan(test.p_value)]
        found.sort(key=lambda each: each[1].p_value)
        for basis, test in found:
            if test.p_value < alpha and (test.effect or 0) > least:
                return Check(name, "concern", basis, test)
        if fit.is_exact or not enough or not found:
            return Check(name, "unknown", "exact" if fit.is_exact else "untestable" if enough else "few_rows")
        basis, test = found[0]
        return Check(name, "ok", "negligible" if test.p_value < alpha else basis, test)

    some_df, some_rows = fit.df >= MIN_DF, fit.n >= MIN_ROWS and fit.df >= MIN_DF
    normality = by_test("normality", ["shapiro_wilk", "jarque_bera"] if some_rows else [], enough=some_rows)
    of_shape = ["reset", "lack_of_fit", *(["mandel"] if fit.df <= MAX_DF_FOR_MANDEL else [])]
    checks = [
        by_test("linearity", of_shape, enough=some_df or (fit.df == MIN_DF - 1 and bool(tests.get("mandel")))),
        by_test("equal_variance", ["breusch_pagan"], enough=some_rows),
        normality,
        by_test("independence", ["durbin_watson"] if some_df else [], MIN_SERIAL_CORRELATION, some_rows),
        _outliers(fit, tests["outlier"], alpha),
        influence_check(diagnostics, alpha, highest_leverage),
    ]
    if any(check.verdict == "concern" for check in checks) and is_rounding(fit):
        checks = list(map(_excused_by_rounding, checks))
    if checks[4].verdict == "concern" and any(check.verdict == "concern" for check in checks[:2]):
        checks[4].pattern = pattern_of(fit, np.array(checks[4].rows))
    if fit.frame.order is None:
        checks[3] = Check("independence", "unknown", "no_order")
    return checks


def has_wrong_shape(fit: LinearizedFit) -> bool:
    """Of a curve that might be offered as a remedy."""
    return any(test.p_value < ALPHA and (test.effect or 0) > MIN_EFFECT for test in shape_tests(fit))


def is_rounding(fit: LinearizedFit) -> bool:
    """Whether no residual is more than one step in y's last decimal place, where y spans many such steps."""
    y, worst = fit.frame.y, max(fit.residuals.max(), -fit.residuals.min())
    if not worst:
        return False
    step = 10.0 ** math.ceil(math.log10(worst))
    if np.ptp(y) < MIN_STEPS * step:
        return False
    steps = y / step
    return bool(np.abs(steps).max() < 1e9 and np.abs(steps - steps.round()).max() < 1e-6)


def _excused_by_rounding(check: Check) -> Check:
    """Rounding can put all rows but one exactly on the fit, which makes that one look infinitely far from it."""
    if check.verdict == "concern" and (check.name in ("normality", "outliers") or check.basis == "mandel"):
        return Check(check.name, "ok", "negligible", check.test)
    if check.verdict == "concern" and check.basis == "distance":
        return Check(check.name, "ok", "in_line", rows=check.rows[:1], size=check.size)
    return check


def _outliers(fit: LinearizedFit, test: TestResult | None, alpha: float) -> Check:
    rows = beyond_bonferroni(fit, alpha) if test and test.p_value < alpha else np.empty(0, int)
    with attempt():
        if test and not np.isin(masked := masked_outliers(fit, alpha), rows).all():
            return Check("outliers", "concern", "masked", rows=masked.tolist())
    if len(rows):
        # Each one's squared standardised residual is the share of RSS that would go with it, times df.
        is_large = np.sum(fit.standardized(rows) ** 2) > MIN_OUTLIER_SHARE * fit.df
        if is_large and len(rows := _beyond_their_bars(fit, rows, alpha)):
            return Check("outliers", "concern", "outlier", test, rows.tolist())
        return Check("outliers", "ok", "negligible", test)
    if not test or fit.df < MIN_DF:
        return Check("outliers", "unknown", "exact" if fit.is_exact else "few_rows")
    return Check("outliers", "ok", "outlier", test)


def influence_check(diagnostics: Diagnostics, alpha: float, highest_leverage: float) -> Check:
    fit, influential = diagnostics.fit, diagnostics.influential
    # With few rows for each parameter, high leverage is everyone's lot and no finding.
    high = min(max(HIGH_LEVERAGE, 2 * fit.p / fit.n), highest_leverage)
    most = float(fit.leverage.max())
    levered = rows_where(fit.n, lambda block: fit.leverage[block] > high).tolist() if most > high else []
    if levered and not _is_anchor(fit, levered):
        return Check("influence", "concern", "leverage", rows=levered, size=most)
    if fit.is_exact or fit.df < 2:
        return Check("influence", "unknown", "exact" if fit.is_exact else "few_rows")
    distances = fit.cooks_distance(influential).tolist()
    if distances[0] > 1:
        rows = rows_where(fit.n, lambda block: fit.cooks_distance(block) > 1)
        pulling = rows[[t_p_value(t, fit.df - 1) < alpha for t in fit.studentized(rows).tolist()]]
        if len(pulling := _beyond_their_bars(fit, pulling, alpha)):
            hardest_first = pulling[np.argsort(-fit.cooks_distance(pulling), kind="stable")]
            size = float(fit.cooks_distance(hardest_first)[0])
            return Check("influence", "concern", "distance", rows=hardest_first.tolist(), size=size)
    if levered:
        return Check("influence", "ok", "anchor", rows=levered, size=most)
    if fit.df < MIN_DF:
        return Check("influence", "unknown", "few_rows")
    return Check(
        "influence", "ok", "distance" if distances[0] <= 1 else "in_line", rows=[int(influential[0])], size=distances[0]
    )


def _beyond_their_bars(fit: LinearizedFit, rows: Ints, alpha: float) -> Ints:
    """The other rows may lie close by chance. That is no fault of one that is where its error bar allows."""
    if fit.standard_errors != "known":
        return rows
    return rows[np.abs(fit.standardized(rows)) * fit.s > -t_quantile(alpha / 2, math.inf)]


def _is_anchor(fit: LinearizedFit, rows: list[int]) -> bool:
    """Weights such as 1/x² are chosen so that a calibration's lowest standard sets the low end of its line."""
    frame = fit.frame
    if not fit.config.calibration or frame.weights is None or fit.df < MIN_DF - 1:
        return False
    return rows == [frame.weights.argmax()] == [frame.axis_values.argmin()]


def error_bars_check(fit: LinearizedFit, alpha: float) -> Check:
    above = chi_square_above(fit.rss, fit.df)
    disagree = min(above, 1 - above) < alpha / 2
    verdict: Verdict = "concern" if disagree and abs(fit.s - 1) > 0.05 else "ok"
    return Check(
        "error_bars",
        verdict,
        "negligible" if disagree and verdict == "ok" else "chi_square",
        TestResult(fit.rss, fit.df, above),
        size=fit.s,
    )
