"""The six residual plots and their tables, and the plots of many rows, against statsmodels, scipy and numpy."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from printed import assert_at, assert_close, assert_curve, assert_normal_plot, dataset, limits, marks, report
from scipy import linalg, stats
from statsmodels.api import OLS
from statsmodels.formula.api import ols, wls
from statsmodels.nonparametric.smoothers_lowess import lowess
from statsmodels.stats.diagnostic import het_breuschpagan, linear_reset
from statsmodels.stats.stattools import durbin_watson

from reportgen.document.charts import Density, Dots, Line

TREES = dataset("trees")
LINES = np.arange(2, 33)
P = 3


def measures(fit):
    influence = OLS(fit.model.wendog, fit.model.wexog).fit().get_influence()
    return SimpleNamespace(
        fitted=fit.fittedvalues.to_numpy(),
        raw=fit.resid.to_numpy(),
        residual=influence.resid,
        standardised=influence.resid_studentized_internal,
        leverage=influence.hat_matrix_diag,
        distance=influence.cooks_distance[0],
        influence=influence,
    )


@pytest.fixture(scope="module", params=["plain", "weighted"])
def case(request):
    keys, weights = ({"weights": "1/Girth^2"}, TREES.Girth**-2) if request.param == "weighted" else ({}, 1.0)
    printed = report("trees", x=["Girth", "Height"], y="Volume", sections="full", **keys)
    found = measures(wls("Volume ~ Girth + Height", TREES, weights=weights).fit())
    found.printed, found.panels = printed, printed.panels["diagnostics"] + printed.panels["influence"]
    return found


def assert_labelled(notes, x, y, sizes):
    rows = np.argsort(-np.abs(sizes))[:3]
    assert notes.texts == [str(line) for line in LINES[rows]]
    assert_at(notes, x[rows], y[rows])


def assert_smoothed(dots, line, x, y):
    assert_at(dots, x, y)
    assert_close(line.x[[0, -1]], [x.min(), x.max()])
    assert_close(line.y, np.interp(line.x, *lowess(y, x, frac=2 / 3, it=3).T), 1e-4)


def test_residuals_against_fitted(case):
    zero, dots, smooth, notes = case.panels[0].marks
    assert (zero.at, zero.upright) == (0, False)
    assert_smoothed(dots, smooth, case.fitted, case.residual)
    assert_labelled(notes, case.fitted, case.residual, case.residual)


def test_normal_quantiles(case):
    assert_normal_plot(case.panels[1], case.standardised)
    scores = stats.norm.ppf((stats.rankdata(case.standardised) - 0.5) / 31)
    assert_labelled(case.panels[1].marks[-1], scores, case.standardised, case.standardised)


def test_scale_location(case):
    (dots, smooth, notes), roots = case.panels[2].marks, np.abs(case.standardised) ** 0.5
    assert_smoothed(dots, smooth, case.fitted, roots)
    assert_labelled(notes, case.fitted, roots, roots)


def test_cooks_distances(case):
    bars, notes = case.panels[3].marks
    assert_at(bars, LINES, 0, LINES, case.distance)
    assert_labelled(notes, LINES, case.distance, case.distance)


def test_residuals_against_leverage(case):
    _, *contours, dots, notes = case.panels[4].marks
    assert_at(dots, case.leverage, case.standardised)
    assert_labelled(notes, case.leverage, case.standardised, case.distance)
    for contour, distance in zip(contours, [0.5, 1], strict=True):
        h, r = contour.x[np.isfinite(contour.x)], contour.y[np.isfinite(contour.x)]
        assert r**2 * h / (P * (1 - h)) == pytest.approx(distance)
        assert min(h[r > 0].max(), h[r < 0].max()) >= case.leverage.max()


def test_distance_against_leverage(case):
    (rays, dots, notes), odds = case.panels[5].marks, case.leverage / (1 - case.leverage)
    assert_at(dots, odds, case.distance)
    assert_labelled(notes, odds, case.distance, case.distance)
    assert_at(rays, 0, 0, rays.x1, np.square([1, 2]) * rays.x1 / P)
    case.printed.says("rays mark standardised residuals of # and #", 1, 2)


def test_influential_rows(case):
    studentised = case.influence.resid_studentized_external
    rows = np.column_stack([LINES, case.raw, case.standardised, studentised, case.leverage, case.distance])
    case.printed.tabulates("influential", rows[np.argsort(-case.distance)[:5]])


def test_residual_tests():
    printed = report(TREES.assign(run=range(31)), x="Girth", y="Volume", order="run")
    fit, square, means = (ols(f"Volume ~ {x}", TREES).fit() for x in ("Girth", "Girth + I(Girth**2)", "C(Girth)"))
    reset, outliers = linear_reset(fit, 3, use_f=True), fit.outlier_test().abs()
    # Durbin and Watson's d is a weighted mean of these eigenvalues, which give its moments.
    roots = linalg.svdvals(np.diff(linalg.null_space(fit.model.exog.T), axis=0)) ** 2
    d = durbin_watson(fit.resid)
    tests = {
        "RESET": [reset.fvalue, reset.pvalue],
        "Lack of fit": means.compare_f_test(fit)[:2],
        "Mandel": square.compare_f_test(fit)[:2],
        "Breusch–Pagan (Koenker)": het_breuschpagan(fit.resid, fit.model.exog)[:2],
        "Shapiro–Wilk": stats.shapiro(fit.resid),
        "Durbin–Watson": [d, 2 * stats.norm.sf(abs(d - roots.mean()) / np.sqrt(2 * roots.var() / 31))],
        "Bonferroni": [outliers.student_resid.max(), outliers["bonf(p)"].min()],
    }
    single_df = {"Breusch–Pagan (Koenker)": [1], "Bonferroni": [28]}
    printed.tabulates("diagnostic-tests", [[first, *single_df.get(name, []), p] for name, (first, p) in tests.items()])
    assert [name.split(",")[0] for name in printed.column("diagnostic-tests", 0)] == list(tests)
    assert printed.column("diagnostic-tests", 3) == ["2, 27", "25, 4", "1, 28", "1", "", "", "28"]
    short = report("trees", x="Girth", y="Volume", derived={"v": "slope"})
    short.says("Cook’s distance #", fit.get_influence().cooks_distance[0].max())
    for name in ("RESET", "Breusch–Pagan (Koenker)", "Shapiro–Wilk", "Bonferroni"):
        short.says(f"({name.split()[0]} p = #)", tests[name][1])
    printed.says("It departs from this fit by up to #,", (square.fittedvalues - fit.fittedvalues).abs().max())
    printed.says("lowers s from # to #", fit.scale**0.5, square.scale**0.5)


@pytest.fixture(scope="module")
def crowd():
    random = np.random.default_rng(1)
    x = random.uniform(0, 10, 2000)
    data = pd.DataFrame({"x": x, "y": 2 * x + 0.1 * x**2 + random.normal(size=2000)})
    fit = ols("y ~ x", data).fit()
    return report(data, x="x", y="y"), data, fit, measures(fit)


def test_many_rows_are_all_counted_in_their_cells(crowd):
    printed, data, fit, found = crowd
    diagnostics, influence = printed.panels["diagnostics"], printed.panels["influence"]
    of_data = [panel for name in ("fit", "variation", "correlation", "prediction") for panel in printed.panels[name]]
    for panel, x, y in [
        *((panel, data.x, data.y) for panel in of_data),
        (diagnostics[0], found.fitted, found.residual),
        (diagnostics[2], found.fitted, np.abs(found.standardised) ** 0.5),
        (influence[1], found.leverage, found.standardised),
        (influence[2], found.leverage / (1 - found.leverage), found.distance),
    ]:
        (image,), lone = marks(panel, Density), marks(panel, Dots)[0]
        counts, *edges = np.histogram2d(y, x, image.counts.shape, np.array([image.y, image.x], float))
        assert image.counts.sum() == 2000
        assert np.abs(image.counts - counts).sum() <= 4  # single precision may put a row or two over an edge
        assert image.counts[np.histogram2d(lone.y, lone.x, edges)[0] > 0].min() > 0
    assert_curve(*printed.panels["fit"], data.x, lambda x: limits(fit, x=x))


def test_many_rows_keep_their_smoother_tails_and_peaks(crowd):
    printed, _, _, found = crowd
    residuals, normal, _ = printed.panels["diagnostics"]
    (smooth,) = marks(residuals, Line)
    exact = lowess(found.residual, found.fitted, frac=2 / 3, it=3, delta=0.3)
    assert smooth.y == pytest.approx(np.interp(smooth.x, *exact.T), abs=0.02)
    (dots,) = marks(normal, Dots)
    ranks = np.rint(stats.norm.cdf(dots.x) * 2000 - 0.5).astype(int)
    assert {*range(20), *range(1980, 2000)} <= set(ranks)
    assert_close(dots.y, np.sort(found.standardised)[ranks])
    bars = printed.panels["influence"][0].marks[0]
    assert_close(bars.y1, found.distance.reshape(len(bars.y1), -1).max(axis=1))
    assert_close(bars.y1, found.distance[bars.x1 - 1])
