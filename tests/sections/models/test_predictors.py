"""The figures and tables of models with several predictors or with categories, against statsmodels."""

import numpy as np
import pytest
from printed import assert_at, assert_close, assert_curve, assert_says, coefficients, dataset, limits, marks, report
from statsmodels.api import OLS
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.outliers_influence import variance_inflation_factor

from reportgen.document.charts import Dots, Line, Segments
from reportgen.document.inline import plain

CARS = dataset("mtcars")
FIT, BY_WEIGHT, BY_BOTH = (ols(f"mpg ~ {terms}", CARS).fit() for terms in ("wt + hp + C(cyl)", "wt", "wt + hp"))
COLUMNS = [3, 4, 1, 2]  # of wt, hp, cyl[6] and cyl[8]: statsmodels puts categories first
DESIGN = FIT.model.exog
TO_STANDARD = DESIGN.std(axis=0) / CARS.mpg.std(ddof=0)
CATEGORY = {"cyl": {"type": "category", "reference": 4}}
CYLINDERS = [4, 6, 8]


@pytest.fixture(scope="module")
def printed():
    compare = [{"name": "Weight", "x": "wt"}, {"name": "Both", "x": ["wt", "hp"]}]
    predict = [{"wt": 3, "hp": 120, "cyl": 6}]
    keys = {"columns": CATEGORY, "compare": compare, "predict": predict, "sections": "full"}
    return report("mtcars", x=["wt", "hp", "cyl"], y="mpg", **keys)


def assert_levels(panel, expected):
    (bars,), dots = marks(panel, Segments), marks(panel, Dots)[-1]
    mean, _, lower, upper, *_ = expected
    assert [panel.x.names[round(at)] for at in dots.x] == ["4", "6", "8"]
    assert_close(dots.y, mean)
    assert_at(bars, dots.x, lower, dots.x, upper)


def test_page_one(printed):
    *_, dots, diagonal = printed.panels["fit"][0].marks
    assert_at(dots, FIT.fittedvalues, CARS.mpg)
    assert_at(diagonal, [10.4, 33.9], [10.4, 33.9])
    assert next(iter(printed.tables)) == "parameters"
    printed.says("accounts for #% of the variation", 100 * FIT.rsquared)


def test_tables(printed):
    rows = coefficients(FIT)
    terms = [[*rows[at], rows[at, 0] * TO_STANDARD[at], variance_inflation_factor(DESIGN, at)] for at in COLUMNS]
    printed.tabulates("parameters", [rows[0], *terms])
    anova = anova_lm(FIT, typ=2).loc[["wt", "hp", "C(cyl)"]].to_numpy()
    terms = [[df, total, total / df, f, p] for total, df, f, p in anova]
    printed.tabulates("anova", [*terms, [27, FIT.ssr, FIT.scale], [31, FIT.centered_tss]])
    printed.tabulates("predictions", limits(FIT, wt=[3], hp=[120], cyl=[6]).T)
    r = CARS.corr()
    printed.tabulates("correlations", [[r.wt.hp], [r.wt.mpg, r.hp.mpg]])


def test_coefficients(printed):
    (panel,) = printed.panels["coefficients"]
    zero, bars, dots = panel.marks
    estimate, _, lower, upper, *_ = (coefficients(FIT).T * TO_STANDARD)[:, COLUMNS[::-1]]
    assert panel.y.names == ["cyl 8", "cyl 6", "hp", "wt"]
    assert (zero.at, zero.upright) == (0, True)
    assert_at(dots, estimate, range(4))
    assert_at(bars, lower, range(4), upper, range(4))


def test_added_variables(printed):
    panels = printed.panels["added-variables"]
    assert [panel.x.label for panel in panels] == [f"{name}, adjusted" for name in ("wt", "hp", "cyl 6", "cyl 8")]
    for panel, at in zip(panels, COLUMNS):
        x, y = (OLS(each, np.delete(DESIGN, at, 1)).fit().resid for each in (DESIGN[:, at], CARS.mpg))
        (dots, line), ends = panel.marks, np.array([x.min(), x.max()])
        assert_at(dots, x, y)
        assert_at(line, ends, FIT.params.iloc[at] * ends)


def test_effects(printed):
    weight, power, cylinders = printed.panels["effects"]
    held = {"wt": CARS.wt.mean(), "hp": CARS.hp.mean(), "cyl": 4}
    assert_curve(weight, CARS.wt, lambda x: limits(FIT, **held | {"wt": x}))
    assert_curve(power, CARS.hp, lambda x: limits(FIT, **held | {"hp": x}))
    assert_levels(cylinders, limits(FIT, **held | {"cyl": CYLINDERS}))
    printed.says("holding the others at wt = #, hp = # and cyl = #", *held.values())


def test_comparison_figure(printed):
    fits = [FIT, BY_WEIGHT, BY_BOTH]
    for panel, fit, name in zip(printed.panels["comparison"], fits, ["Main model", "Weight", "Both"], strict=True):
        bars, dots, line = panel.marks
        x, heights = (CARS.wt, limits(fit, wt=line.x)[0]) if fit is BY_WEIGHT else (fit.fittedvalues, line.x)
        assert_at(bars, x, CARS.mpg, x, fit.fittedvalues)
        assert_at(dots, x, CARS.mpg)
        assert_close(line.y, heights)
        assert_says(plain(panel.title), f"{name}: s² = #", fit.scale)


def test_comparison_tables(printed):
    # R counts σ as a parameter in AIC and BIC, and statsmodels does not.
    rows = [
        [len(fit.params), fit.scale, fit.rsquared, fit.rsquared_adj, fit.aic + 2, fit.bic + np.log(32)]
        for fit in (FIT, BY_WEIGHT, BY_BOTH)
    ]
    printed.tabulates("comparison", rows)
    printed.says("The main model has the lowest AIC, by #", BY_BOTH.aic - FIT.aic)
    pairs = [(BY_WEIGHT, FIT), (BY_BOTH, FIT), (BY_WEIGHT, BY_BOTH)]
    printed.tabulates(
        "nested", [[big.rsquared - small.rsquared, *big.compare_f_test(small)[:2]] for small, big in pairs]
    )
    assert printed.column("nested", 4) == ["3, 27", "2, 27", "1, 29"]
    one, two = (np.delete(coefficients(fit), 4, 1) for fit in (BY_WEIGHT, BY_BOTH))
    standardised = two[1:, 0] * TO_STANDARD[COLUMNS[:2]]
    printed.tabulates("comparison-estimates", [*one, two[0], *np.column_stack([two[1:], standardised])])


@pytest.mark.parametrize("x", [["wt", "cyl"], ["cyl", "wt"]])
def test_a_line_for_each_level(x):
    (panel,) = report("mtcars", x=x, y="mpg", columns=CATEGORY, sections="brief").panels["fit"]
    fit = ols("mpg ~ wt + C(cyl)", CARS).fit()
    for at, (cyl, rows) in enumerate(CARS.groupby("cyl")):
        assert_curve(panel, rows.wt, lambda x, cyl=cyl: limits(fit, wt=x, cyl=cyl), at)
        line, dots = marks(panel, Line)[at], marks(panel, Dots)[at]
        assert_at(dots, rows.wt, rows.mpg)
        assert (line.label, dots.label, line.ink) == (f"cyl = {cyl}", f"cyl = {cyl}", dots.ink)


def test_a_category_alone():
    (panel,) = report("mtcars", x="cyl", y="mpg", columns=CATEGORY, standard_errors="classical").panels["fit"]
    assert_levels(panel, limits(ols("mpg ~ C(cyl)", CARS).fit(), cyl=CYLINDERS))
    rows = marks(panel, Dots)[0]
    assert [int(panel.x.names[round(at)]) for at in rows.x] == list(CARS.cyl)
    assert_close(rows.y, CARS.mpg)
