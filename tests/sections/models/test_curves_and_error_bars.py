"""Curves, error bars, unknowns and derived values, against scipy and the textbook."""

import numpy as np
import pandas as pd
from printed import assert_at, assert_close, assert_curve, dataset, interval, limits, marks, report
from scipy import optimize, stats
from statsmodels.formula.api import ols
from statsmodels.tools.numdiff import approx_fprime

from reportgen.document.charts import Density, Dots, Segments

TIGHT = {"xtol": 1e-14, "ftol": 1e-14, "gtol": 1e-14}
STANDARDS = dataset("iron").query("Sample == 'standard'")
LINE = ols("Absorbance ~ Iron", STANDARDS).fit()


def delta_method(function, estimates, covariance, df=np.inf):
    gradient = np.atleast_2d(approx_fprime(estimates, function, centered=True))
    return interval(function(estimates), np.sqrt(np.sum(gradient @ covariance * gradient, axis=1)), df)


def curve_fit(function, x, y, start):
    """The estimates, their covariance, and what gives the curve's limits at any x."""
    estimates, covariance = optimize.curve_fit(function, x, y, start, method="trf", jac="3-point", **TIGHT)
    df = len(x) - len(start)
    return estimates, covariance, lambda at: delta_method(lambda b: function(at, *b), estimates, covariance, df)


def logistic(x, bottom, top, ec50, hill):
    return bottom + (top - bottom) / (1 + (x / ec50) ** hill)


def test_curve():
    rows = dataset("puromycin").query("state == 'treated'")
    derived = {"efficiency": {"formula": "Vmax/Km/1000", "accepted": 3}}
    printed = report(rows, x="conc", y="rate", model="michaelis_menten", derived=derived, intervals="wald")
    estimates, covariance, limits_at = curve_fit(lambda x, v, k: v * x / (k + x), rows.conc, rows.rate, [200, 0.1])
    assert_close(estimates, [212.68, 0.06412], 1e-4)  # R's nls
    (panel,), se = printed.panels["fit"], np.sqrt(np.diag(covariance))
    assert_curve(panel, rows.conc, limits_at)
    assert_at(*marks(panel, Dots), rows.conc, rows.rate)
    printed.tabulates("parameters", np.column_stack(interval(estimates, se, 10)))
    printed.says("rises from # to #", *limits_at(np.array([0.02, 1.1]))[0])
    printed.says("residual standard deviation is s = #", 10.93)
    ratio = np.ravel(delta_method(lambda b: b[:1] / b[1] / 1000, estimates, covariance, 10))
    distance = (ratio[0] - 3) / ratio[1]
    printed.tabulates("derived", [[*ratio, 3, distance]])
    printed.says("Efficiency = # ± #; 90% interval # to #; # standard errors above", *ratio, distance)


def test_curve_on_a_log_axis():
    rows = dataset("dose").melt("Dose")
    (panel,) = report(rows, x="Dose", y="value", model="logistic4", sections="brief").panels["fit"]
    assert panel.x.scale == "log"
    assert_curve(panel, rows.Dose, curve_fit(logistic, rows.Dose, rows.value, [5, 100, 40, 1])[2])
    assert_at(*marks(panel, Dots), rows.Dose, rows.value)


def test_many_rows_on_a_log_axis():
    random = np.random.default_rng(1)
    x = 10 ** random.uniform(-1, 4, 1500)
    y = logistic(x, 5, 100, 40, 1) + random.normal(0, 3, 1500)
    (panel,) = report({"x": x, "y": y}, x="x", y="y", model="logistic4", sections="brief").panels["fit"]
    (image,) = marks(panel, Density)
    assert_close(image.counts, np.histogram2d(y, np.log10(x), image.counts.shape, [image.y, np.log10(image.x)])[0])


def test_error_bars_in_x_and_y():
    rows, columns = dataset("pendulum"), {"L": {"uncertainty": 0.004}, "T": {"uncertainty": 0.005}}
    printed = report(rows, x="L", y="T^2", columns=columns, sections="brief")
    x, y, across, up = rows.L.to_numpy(), rows["T"].to_numpy() ** 2, 0.004, 2 * rows["T"].to_numpy() * 0.005
    # Orthogonal distance regression in full, with each true x as one more parameter.
    found = optimize.least_squares(
        lambda b: np.r_[(b[0] + b[1] * b[2:] - y) / up, (b[2:] - x) / across], np.r_[0, 4, x], "3-point", **TIGHT
    )
    estimates, covariance = found.x[:2], np.linalg.inv(found.jac.T @ found.jac)[:2, :2]
    (panel,) = printed.panels["fit"]
    assert_curve(panel, x, lambda at: delta_method(lambda b: b[0] + b[1] * at, estimates, covariance))
    upright, level = marks(panel, Segments)
    assert_at(upright, x, y - up, x, y + up)
    assert_at(level, x - across, y, x + across, y)
    printed.says("χ² = # on # degrees of freedom", 2 * found.cost, 8)
    printed.tabulates("goodness", [[10, 8, 2 * found.cost, found.cost / 4, stats.chi2.sf(2 * found.cost, 8)]])


def test_uncertainty_budget():
    constants, derived = {"path": {"value": 2, "uncertainty": 0.02}}, {"k": "slope/path"}
    printed = report(STANDARDS, x="Iron", y="Absorbance", constants=constants, derived=derived, sections="brief")
    parts = np.array([LINE.bse.Iron / 2, LINE.params.Iron * 0.02 / 4])
    se = np.hypot(*parts)
    printed.tabulates("derived", [interval(LINE.params.Iron / 2, se, 10 * (se / parts[0]) ** 4)])
    printed.tabulates("contributions", np.column_stack([parts, 100 * (parts / se) ** 2])[::-1])
    assert printed.column("contributions", 1) == ["Path", "The fit"]


def test_unknowns():
    readings = [0.15, 0.153, 0.156]
    calibration = {"unknowns": [{"name": "Well", "readings": readings, "dilution": 10}]}
    printed = report(STANDARDS, x="Iron", y="Absorbance", calibration=calibration, sections="brief")
    (intercept, slope), s, x = LINE.params, LINE.scale**0.5, STANDARDS.Iron
    amount = (0.153 - intercept) / slope
    se = s / slope * np.sqrt(1 / 3 + 1 / 12 + (amount - x.mean()) ** 2 / (11 * x.var()))
    diluted = interval(10 * amount, 10 * se, 10)
    assert_at(marks(*printed.panels["fit"], Dots)[-1], [amount], [0.153])
    printed.tabulates("unknowns", [[0.153, 10, 100 * 0.003 / (0.153 - intercept), *diluted]])
    printed.says("Well: # ± #; 90% interval # to #", *diluted)
    printed.says("LOD #, LOQ #", 3.3 * s / slope, 10 * s / slope)
    printed.says("(LOD) is # and the limit of quantitation (LOQ) is #", 3.3 * s / slope, 10 * s / slope)
    found = (STANDARDS.Absorbance - intercept) / slope
    printed.tabulates("standards", np.column_stack([range(1, 13), x, found, 100 * (found / x - 1)]))


def test_standard_addition():
    rows = pd.DataFrame({"x": [0, 5, 10, 15, 20, 25, 30], "y": [0.32, 0.41, 0.52, 0.60, 0.70, 0.77, 0.89]})
    printed = report(rows, x="x", y="y", calibration={"standard_addition": True}, sections="brief")
    (panel,), fit = printed.panels["fit"], ols("y ~ x", rows).fit()
    amount = fit.params.Intercept / fit.params.x
    se = fit.scale**0.5 / fit.params.x * np.sqrt(1 / 7 + rows.y.mean() ** 2 / fit.ess)
    assert_curve(panel, [-amount, 30], lambda x: limits(fit, x=x))
    assert_at(marks(panel, Dots)[-1], [-amount], [0])
    printed.says("# ± #; 90% interval # to #", *interval(amount, se, 5))
