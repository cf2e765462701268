"""Diagnostics to verdicts. A concern needs both a small p and a departure large enough to matter."""

import math
from typing import Literal

import numpy as np
from msgspec import Struct

from ...arrays import Ints, rows_where
from ...expressions.converter import UnitFinding
from ..fit import FULL_LEVERAGE, Fit, norms, scaled
from ..inference.parameters import Parameter, term_columns
from ..models.curve import Curve
from ..models.design import Design
from ..numerics.distributions import TestResult, chi_square_above, t_p_value
from .remedies import Remedy
from .residual_tests import ResidualTests, beyond_bonferroni, standing_apart

ALPHA = 0.01
MIN_EFFECT = 0.01
MIN_SERIAL_CORRELATION = 0.05
MIN_OUTLIER_SHARE = 0.001  # of RSS
HIGH_LEVERAGE = 0.9
HIGH_VIF = 10
MIN_ROWS = 8  # to judge the shape or the spread of residuals
MIN_DF = 4  # to judge anything else
MAX_DF_FOR_MANDEL = 5  # with so few, the second term of RESET leaves too little to test against
MIN_STEPS = 50  # of y's last decimal place, for a misfit of one step to be mere rounding
MIN_TO_MASK = 20  # rows, for a median to show outliers that hide each other

Verdict = Literal["ok", "concern", "unknown"]


class Check(Struct):
    name: str
    verdict: Verdict
    basis: str = ""  # the test that decided it, or why none could: few_rows, exact, untestable, no_order, negligible
    test: TestResult | None = None
    rows: list[int] = []
    subjects: list[str] = []  # terms, parameters or derived values
    size: float = math.nan
    remedy: Remedy | None = None
    finding: UnitFinding | None = None


def checks_of(
    fit: Fit, tests: ResidualTests, influential: Ints, parameters: list[Parameter], alpha: float
) -> list[Check]:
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
        _outliers(fit, tests["outlier"], alpha, normality.verdict != "concern"),
        _influence(fit, influential, alpha),
    ]
    if any(check.verdict == "concern" for check in checks) and _is_rounding(fit):
        checks = list(map(_excused_by_rounding, checks))
    if fit.frame.order is None:
        checks[3] = Check("independence", "unknown", "no_order")
    if isinstance(fit.model, Design) and len(fit.frame.xs) > 1:
        checks.append(_collinearity(fit, fit.model))
    if fit.frame.errors:
        checks.append(_error_bars(fit, alpha))
    if isinstance(fit.model, Curve):
        checks.append(_identifiability(fit, fit.model, parameters))
    return checks


def _is_rounding(fit: Fit) -> bool:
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


def _outliers(fit: Fit, test: TestResult | None, alpha: float, is_normal: bool) -> Check:
    if test and test.p_value < alpha:
        rows = beyond_bonferroni(fit, alpha)
        # Each one's squared standardised residual is the share of RSS that would go with it, times df.
        if np.sum(fit.standardized(rows) ** 2) > MIN_OUTLIER_SHARE * fit.df:
            return Check("outliers", "concern", "outlier", test, rows.tolist())
        return Check("outliers", "ok", "negligible", test)
    if test and not is_normal and fit.n >= MIN_TO_MASK and len(rows := standing_apart(fit)):
        return Check("outliers", "concern", "masked", rows=rows.tolist())
    if not test or fit.df < MIN_DF:
        return Check("outliers", "unknown", "exact" if fit.is_exact else "few_rows")
    return Check("outliers", "ok", "outlier", test)


def _influence(fit: Fit, influential: Ints, alpha: float) -> Check:
    # With few rows for each parameter, high leverage is everyone's lot and no finding.
    high = min(max(HIGH_LEVERAGE, 2 * fit.p / fit.n), FULL_LEVERAGE if isinstance(fit.model, Curve) else 0.99)
    if fit.leverage.max() > high:
        rows = rows_where(fit.n, lambda block: fit.leverage[block] > high)
        return Check("influence", "concern", "leverage", rows=rows.tolist(), size=float(fit.leverage.max()))
    if fit.is_exact or fit.df < 2:
        return Check("influence", "unknown", "exact" if fit.is_exact else "few_rows")
    distances = fit.cooks_distance(influential).tolist()
    if distances[0] > 1:
        rows = rows_where(fit.n, lambda block: fit.cooks_distance(block) > 1)
        pulling = rows[[t_p_value(t, fit.df - 1) < alpha for t in fit.studentized(rows).tolist()]]
        if len(pulling):
            hardest_first = pulling[np.argsort(-fit.cooks_distance(pulling), kind="stable")]
            size = float(fit.cooks_distance(hardest_first)[0])
            return Check("influence", "concern", "distance", rows=hardest_first.tolist(), size=size)
    if fit.df < MIN_DF:
        return Check("influence", "unknown", "few_rows")
    return Check(
        "influence", "ok", "distance" if distances[0] <= 1 else "in_line", rows=[int(influential[0])], size=distances[0]
    )


def _collinearity(fit: Fit, design: Design) -> Check:
    """By each term's generalised VIF for one degree of freedom, so that a category's own levels do not count."""
    first = int(design.has_intercept)
    columns = scaled(fit.r_factor[first:, first:])
    inverse = np.linalg.inv(columns)
    inflation = {}
    for term, own in term_columns(design).items():
        at = np.array(own) - first
        volume = (
            np.linalg.slogdet(columns[:, at].T @ columns[:, at])[1] + np.linalg.slogdet(inverse[at] @ inverse[at].T)[1]
        )
        inflation[design.spec.terms[term].name] = math.exp(volume / len(own))
    high = sorted((name for name in inflation if inflation[name] > HIGH_VIF), key=lambda name: -inflation[name])
    return Check("collinearity", "concern" if high else "ok", subjects=high, size=max(inflation.values()))


def _error_bars(fit: Fit, alpha: float) -> Check:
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


def _identifiability(fit: Fit, curve: Curve, parameters: list[Parameter]) -> Check:
    x, span = fit.frame.xs[0], np.ptp(fit.frame.y)
    inflation = (norms(fit.r_inverse, axis=1) * norms(fit.r_factor, axis=0)) ** 2
    loose = []
    for parameter, vif in zip(parameters, inflation):
        name, estimate = parameter.name, parameter.estimate
        if not curve.preset:
            is_loose = vif > 100 and not parameter.excludes_zero
        elif name in ("bottom", "top", "offset"):
            is_loose = parameter.upper - parameter.lower > span
        elif name == "center":
            is_loose = not x.min() <= estimate <= x.max()
        elif name in ("Km", "ec50"):
            is_loose = parameter.lower <= 0 or estimate > x.max() or (name == "ec50" and estimate < x[x > 0].min())
        else:
            is_loose = name in ("tau", "width", "hill", "Vmax") and not parameter.excludes_zero
        if is_loose:
            loose.append(name)
    return Check("identifiability", "concern" if loose else "ok", subjects=loose)
