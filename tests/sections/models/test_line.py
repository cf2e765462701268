"""The figures, tables and sentences of a straight line, against statsmodels and scipy."""

import numpy as np
import pandas as pd
import pytest
from printed import (
    ALPHA,
    assert_at,
    assert_close,
    assert_curve,
    assert_says,
    coefficients,
    dataset,
    limits,
    marks,
    report,
)
from scipy import stats
from statsmodels.formula.api import ols, wls
from statsmodels.stats.anova import anova_lm

from reportgen.document.charts import Dots, Line, Segments

CARS = dataset("cars")
X, Y = CARS.speed, CARS.dist
FIT = ols("dist ~ speed", CARS).fit()
ASKED = [10, 30]


@pytest.fixture(scope="module", params=["plain", "weighted"])
def line(request):
    """The report, the same fit by statsmodels, and the weight at any x."""
    keys, power = ({"weights": "1/x", "sections": "full"}, -1.0) if request.param == "weighted" else ({}, 0.0)
    tests = [{"parameter": "slope", "value": 3, "alternative": "greater"}]
    printed = report("cars", x="speed", y="dist", predict=ASKED, tests=tests, **keys)
    return printed, wls("dist ~ speed", CARS, weights=X**power).fit(), lambda x: np.power(x, power)


@pytest.fixture(scope="module")
def plain():
    return report("cars", x="speed", y="dist")


def test_fit_figure(line):
    printed, fit, _ = line
    (panel,) = printed.panels["fit"]
    assert_curve(panel, X, lambda x: limits(fit, speed=x))
    twice, points = marks(panel, Dots)
    assert_at(points, X, Y)
    assert_at(twice, *CARS[CARS.duplicated()].to_numpy().T)
    printed.says("with the fit and its #% confidence band", 90)


@pytest.mark.parametrize(
    ("keys", "formula", "covariance"),
    [
        ({"model": {"degree": 2}}, "speed + I(speed**2)", "nonrobust"),
        ({"model": {"intercept": False}}, "speed - 1", "nonrobust"),
        ({"model": {"center": True}}, "speed", "nonrobust"),
        ({"standard_errors": "hc3"}, "speed", "HC3"),
    ],
)
def test_fit_figure_of_other_linear_models(keys, formula, covariance):
    fit = ols(f"dist ~ {formula}", CARS).fit(cov_type=covariance, use_t=True)
    (panel,) = report("cars", x="speed", y="dist", sections="brief", **keys).panels["fit"]
    assert_curve(panel, X, lambda x: limits(fit, speed=x))


def test_page_one(plain):
    intercept, slope = coefficients(FIT)
    plain.says("dist = # + # × speed; Slope = # ± #; Intercept = # ± #", *FIT.params, *slope[:2], *intercept[:2])
    plain.says("uses # points, with speed from # to #", 50, 4, 25)
    plain.says("dist rises with speed, with a slope of #", slope[0])
    plain.says("(#% interval # to #; p #)", 90, *slope[[2, 3, 5]])
    plain.says("accounts for #% of the variation", 100 * FIT.rsquared)
    plain.says("residual standard deviation is s = #", FIT.scale**0.5)


def test_sentences_to_paste(plain):
    intercept, slope = coefficients(FIT)
    plain.says("gave Slope = # ± # and Intercept = # ± #", *slope[:2], *intercept[:2])
    plain.says("R² = #, F(#, #) = #, p #;", FIT.rsquared, 1, 48, FIT.fvalue, FIT.f_pvalue)
    plain.says("b = #, SE = #, 90% CI [#, #], t(48) = #, p #", *slope)


def test_parameter_tables(line):
    printed, fit, _ = line
    printed.tabulates("parameters", coefficients(fit))
    printed.tabulates("goodness", [[50, 48, fit.scale**0.5, fit.rsquared, fit.rsquared_adj, fit.fvalue, fit.f_pvalue]])
    t = (fit.params.speed - 3) / fit.bse.speed
    printed.tabulates("tests", [[t, stats.t.sf(t, 48)]])


def test_predictions(line):
    printed, fit, weight = line
    asked = limits(fit, weight(ASKED), speed=ASKED)
    printed.tabulates("predictions", np.column_stack([ASKED, *asked]))
    (panel,) = printed.panels["prediction"]
    assert_curve(panel, [*X, *ASKED], lambda x: limits(fit, speed=x))
    (mean, new), (rows, rings) = marks(panel, Line), marks(panel, Dots)
    *_, lower, upper = limits(fit, weight(mean.x), speed=mean.x)
    assert_at(new, np.r_[mean.x, np.nan, mean.x], np.r_[lower, np.nan, upper])
    assert_at(rows, X, Y)
    assert_at(rings, ASKED, asked[0])


def test_predictions_with_the_transform_undone():
    printed = report("cars", x="log(speed)", y="log(dist)", predict=ASKED, sections="full")
    logs = limits(ols("np.log(dist) ~ np.log(speed)", CARS).fit(), speed=ASKED)
    printed.tabulates("predictions-original", np.column_stack([ASKED, *np.exp(np.delete(logs, 1, 0))]))
    assert_at(marks(*printed.panels["prediction"], Dots)[1], np.log(ASKED), logs[0])


def test_variation(line):
    printed, fit, weight = line
    rss, sst, mean = fit.ssr, fit.centered_tss, np.average(Y, weights=weight(X))
    heights = [lambda x: limits(fit, speed=x)[0], lambda x: mean]
    for panel, height, total in zip(printed.panels["variation"], heights, [rss, sst], strict=True):
        bars, dots, curve = panel.marks
        assert_at(bars, X, Y, X, height(X))
        assert_at(dots, X, Y)
        assert_at(curve, curve.x, height(curve.x))
        assert_says(panel.title, "= #", total)
    printed.says("RSS = #, and from their mean to SST = #", rss, sst)
    ends = rss / stats.chi2.ppf([1 - ALPHA / 2, ALPHA / 2], 48)
    printed.says("RSS/48 = #, with a 90% interval of # to #", fit.scale, *ends)
    printed.tabulates("anova", [[1, fit.ess, fit.ess, fit.fvalue, fit.f_pvalue], [48, rss, fit.scale], [49, sst]])


def test_both_regression_lines(line):
    printed, fit, weight = line
    reverse = wls("speed ~ dist", CARS, weights=weight(X)).fit()
    rows, y_from_x, x_from_y, means = printed.panels["correlation"][0].marks
    assert_at(rows, X, Y)
    assert_at(y_from_x, [4, 25], limits(fit, speed=[4, 25])[0])
    assert_at(x_from_y, limits(reverse, dist=[2, 120])[0], [2, 120])
    assert_at(means, *np.average(CARS, 0, weight(X))[:, None])
    printed.says("goes with a change of # standard deviations", fit.rsquared**0.5)
    printed.says("a different line, with intercept # and slope #;", *reverse.params)
    printed.says("would give a slope of #", 1 / fit.params.speed)


def test_correlation(plain):
    r = stats.pearsonr(X, Y)
    plain.says("r = # (90% interval # to #)", r.statistic, *r.confidence_interval(1 - ALPHA))
    plain.says("Dividing it by #,", r.statistic / FIT.tvalues.speed)
    plain.says("gives t(48) = #, p #", FIT.tvalues.speed, r.pvalue)


def test_data_tables(plain):
    plain.tabulates("columns", CARS.agg(["count", "mean", "std", "min", "max"]).T.to_numpy())
    plain.tabulates("rows", np.column_stack([CARS.index + 2, X, Y]))


def test_averages():
    printed = report("cars", x="speed", y="dist", average="speed", where="speed >= 10 and speed <= 20")
    kept = CARS[X.between(10, 20)]
    means = kept.groupby("speed").dist.agg(["count", "mean", "std", "sem"]).reset_index()
    printed.tabulates("averages", np.column_stack([means.iloc[:, :4], 100 * means["std"] / means["mean"]]))
    printed.tabulates("left-out", [[50 - len(kept)]])
    (panel,), fit = printed.panels["fit"], ols("mean ~ speed", means).fit()
    x, y, se = means.speed, means["mean"], means["sem"]
    assert_curve(panel, x, lambda x: limits(fit, speed=x))
    assert_at(*marks(panel, Dots), x, y)
    assert_at(*marks(panel, Segments), x, y - se, x, y + se)


def test_groups():
    gas = dataset("whiteside")
    printed = report("whiteside", x="Temp", y="Gas", group="Insul", sections="full")
    groups = dict(list(gas.groupby("Insul")))
    fits = [ols("Gas ~ Temp", rows).fit() for rows in groups.values()]
    (panel,), correlations = printed.panels["fit"], []
    for at, ((name, rows), fit) in enumerate(zip(groups.items(), fits)):
        assert_curve(panel, rows.Temp, lambda x, fit=fit: limits(fit, Temp=x), at)
        curve, dots = marks(panel, Line)[at], [each for each in marks(panel, Dots) if each.label][at]
        assert_at(dots, rows.Temp, rows.Gas)
        assert (curve.label, dots.label, curve.ink, dots.ink) == (name, name, at, at)
        printed.says(f"{name}: Gas = # − # × Temp", *fit.params.abs())
        r = stats.pearsonr(rows.Temp, rows.Gas)
        correlations.append([r.statistic, *r.confidence_interval(1 - ALPHA), fit.tvalues.Temp, r.pvalue])
    printed.tabulates("parameters", np.vstack([coefficients(fit) for fit in fits]))
    assert printed.column("parameters", 0) == ["After", "After", "Before", "Before"]
    printed.tabulates("correlation", correlations)
    common, parallel, separate = (ols(f"Gas ~ Temp {more}", gas).fit() for more in ("", "+ Insul", "* Insul"))
    tests = pd.concat([anova_lm(parallel, separate)[1:], anova_lm(common, parallel)[1:]])[["F", "Pr(>F)"]].to_numpy()
    printed.tabulates("groups", tests)
    assert printed.column("groups", 2) == ["1, 52", "1, 53"]
    printed.says("The slopes differ: F(1, 52) = #, p = #", *tests[0])
    residuals = marks(printed.panels["diagnostics"][0], Dots)[0]
    assert_close([residuals.x, residuals.y], np.hstack([[fit.fittedvalues, fit.resid] for fit in fits]))
