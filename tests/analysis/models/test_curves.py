"""Curves against SciPy and certified values, at any scale and in either direction."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import reportgen
from reportgen.errors import ReportError

X = np.linspace(0.5, 10, 24)
NOISE = np.random.default_rng(0).normal(size=24)
# Each preset's function, and true parameters for a rising and a falling curve.
PRESETS = {
    "exponential": (lambda x, a, k: a * np.exp(k * x), [2, 0.3], [2, -0.3]),
    "decay": (lambda x, a, tau, c: a * np.exp(-x / tau) + c, [-5, 3, 1], [5, 3, 1]),
    "power": (lambda x, a, k: a * x**k, [2, 1.5], [2, -0.7]),
    "michaelis_menten": (lambda x, top, k: top * x / (k + x), [8, 2], [-8, 2]),
    "logistic4": (lambda x, low, top, c, h: low + (top - low) / (1 + (c / x) ** h), [1, 9, 3, 3], [1, 9, 3, -3]),
    "gaussian": (lambda x, a, m, w, c: a * np.exp(-((x - m) ** 2) / (2 * w * w)) + c, [4, 6, 1, 1], [-4, 6, 1, 1]),
}
every_preset = pytest.mark.parametrize("preset", PRESETS)
either_way = pytest.mark.parametrize("way", [1, 2], ids=["rising", "falling"])


def analyse(y, model, data=(), **keys):
    config = {"x": "x", "y": "y", "model": model, **keys}
    return reportgen.analyze(config, data={"x": X, "y": y, **dict(data)}).to_dict()


def column(results, key="estimate"):
    return np.array([each[key] for each in results["parameters"]])


def measured(preset, way=1):
    truth = PRESETS[preset][0](X, *PRESETS[preset][way])
    return truth + 0.02 * np.ptp(truth) * NOISE


def scipy_fit(function, x, y, start, **options):
    return optimize.curve_fit(function, x, y, start, method="trf", jac="3-point", ftol=1e-14, gtol=1e-14, **options)


def formula(text, **start):
    return {"type": "formula", "formula": text, "start": start}


@every_preset
@either_way
def test_preset_agrees_with_scipy_started_at_the_truth(preset, way):
    y = measured(preset, way)
    estimates, covariance = scipy_fit(PRESETS[preset][0], X, y, PRESETS[preset][way], sigma=np.sqrt(X))
    results = analyse(y, preset, weights="1/x")
    assert_allclose(column(results), estimates, rtol=1e-6)
    assert_allclose(results["covariance"], covariance, rtol=1e-4)


@every_preset
@either_way
@pytest.mark.parametrize(("x_scale", "y_scale"), [(1e-9, 1e9), (1e9, 1e-9)])
def test_scale_and_row_order_change_nothing(preset, way, x_scale, y_scale):
    y, order = measured(preset, way), np.argsort(NOISE)
    plain, scaled = analyse(y, preset), analyse(y[order] * y_scale, preset, {"x": X[order] * x_scale})
    assert scaled["fit"]["s"] == pytest.approx(plain["fit"]["s"] * y_scale, rel=1e-9, abs=0)
    assert_allclose(column(scaled, "statistic")[1:], column(plain, "statistic")[1:], rtol=1e-6)


@pytest.mark.parametrize("start", [{"b1": 1, "b2": 1}, {"b1": 100, "b2": 0.75}])
def test_nist_boxbod(start):
    results = analyse([109, 149, 149, 191, 213, 224], formula("b1*(1-exp(-b2*x))", **start), {"x": [1, 2, 3, 5, 7, 10]})
    assert_allclose(column(results), [213.80940889, 0.54723748542], rtol=1e-9)
    assert_allclose(column(results, "se"), [12.354515176, 0.10455993237], rtol=1e-9)


def test_zero_dose_is_fitted_and_a_fixed_parameter_is_not():
    x = np.append(0, X[1:])
    y = 1 + 8 * x**2 / (9 + x**2) + 0.1 * NOISE
    expected = scipy_fit(lambda x, low, top, c: low + (top - low) * x**2 / (c**2 + x**2), x, y, [1, 9, 3])[0]
    results = analyse(y, {"type": "logistic4", "fixed": {"hill": 2}}, {"x": x})
    assert_allclose(column(results), expected, rtol=1e-6)
    assert results["fit"]["df"] == 21


def test_errors_in_x_give_the_orthogonal_distance_fit():
    function, y = PRESETS["exponential"][0], measured("exponential")

    def distances(unknowns):
        return np.concatenate([(function(unknowns[2:], *unknowns[:2]) - y) / 0.5, (unknowns[2:] - X) / 0.1])

    expected = optimize.least_squares(distances, [2, 0.3, *X], "3-point", ftol=1e-15, xtol=1e-15, gtol=1e-15)
    results = analyse(y, "exponential", columns={"x": {"uncertainty": 0.1}, "y": {"uncertainty": 0.5}})
    assert_allclose(column(results), expected.x[:2], rtol=1e-6)
    assert_allclose(results["covariance"], np.linalg.inv(expected.jac.T @ expected.jac)[:2, :2], rtol=1e-5)


def test_errors_in_x_do_not_pass_for_a_bend():
    x, (in_x, in_y) = np.linspace(1, 10, 3000), np.random.default_rng(2).normal(0, 0.1, (2, 3000))
    columns = {"x": {"uncertainty": 0.1}, "y": {"uncertainty": 0.1}}
    checks = analyse(np.exp(x / 4) + in_y, "exponential", {"x": x + in_x}, columns=columns)["checks"]
    assert {"name": "linearity", "verdict": "ok"} in checks


def test_a_flat_curve_gives_no_unknown():
    results = analyse(np.full(24, 2.0), "power", calibration={"unknowns": [{"name": "U", "readings": [3]}]})
    assert results["calibration"]["unknowns"][0]["flag"] == "ambiguous"


def test_bands_and_unknowns_follow_the_delta_method():
    unknowns = [{"name": "U", "readings": [5]}, {"name": "Off the plateau", "readings": [20]}]
    results = analyse(measured("michaelis_menten"), "michaelis_menten", predict=[4], calibration={"unknowns": unknowns})
    (top, k), covariance = column(results), np.array(results["covariance"])

    def variance(x):
        gradient = np.array([x / (k + x), -top * x / (k + x) ** 2])
        return gradient @ covariance @ gradient

    assert results["predictions"][0]["se"] ** 2 == pytest.approx(variance(4))
    x, (found, beyond) = 5 * k / (top - 5), results["calibration"]["unknowns"]
    se = np.sqrt(results["fit"]["s_squared"] + variance(x)) * (k + x) ** 2 / (top * k)
    assert_allclose([found["estimate"], found["se"]], [x, se])
    assert (beyond["estimate"], beyond["flag"]) == (None, "above_range")


def test_groups_test_each_parameter_by_sharing_it():
    function, x, second = PRESETS["michaelis_menten"][0], np.tile(X, 2), np.arange(48) >= 24
    y = function(x, 8, 2 + 0.2 * second) + np.random.default_rng(1).normal(0, 0.1, 48)
    groups = analyse(y, "michaelis_menten", {"x": x, "g": np.where(second, "b", "a")}, group="g")["groups"]

    def shared(x, first_top, second_top, k):
        return function(x, np.where(second, second_top, first_top), k)

    together = np.sum((y - shared(x, *scipy_fit(shared, x, y, [8, 8, 2])[0])) ** 2)
    apart = sum(each["fit"]["rss"] for each in groups["fits"])
    assert groups["equal"]["Km"]["p_value"] == pytest.approx(stats.f.sf((together - apart) / (apart / 44), 1, 44))


@pytest.mark.parametrize(
    ("truth", "small", "large", "is_nested"),
    [
        ("decay", {"type": "decay", "fixed": {"offset": 0}}, "decay", True),
        ("decay", "exponential", "decay", True),
        ("decay", formula("A*exp(-x/t)", A=5, t=3), formula("A*exp(-x/t) + B", A=5, t=3, B=0), True),
        ("michaelis_menten", "michaelis_menten", "logistic4", True),
        ("power", {"intercept": False}, "power", True),
        ("decay", "linear", "decay", False),
        ("decay", "power", "decay", False),
        ("power", "exponential", {"degree": 2}, False),
    ],
)
def test_nested_curves_get_an_f_test(truth, small, large, is_nested):
    results = analyse(measured(truth, 2 if truth == "decay" else 1), small, compare=[{"model": large}])
    (other,) = results["comparison"]
    assert ("f_test" in other) == is_nested
    if is_nested:
        extra = (results["fit"]["rss"] - other["fit"]["rss"]) / (results["fit"]["df"] - other["fit"]["df"])
        assert other["f_test"]["statistic"] == pytest.approx(extra / other["fit"]["s_squared"])


def test_robust_comparison_uses_the_robust_covariance():
    held = {"type": "decay", "fixed": {"offset": 0}}
    results = analyse(measured("decay"), "decay", standard_errors="hc3", compare=[{"model": held}])
    assert results["comparison"][0]["f_test"]["p_value"] == pytest.approx(column(results, "p_value")[2])


def test_a_curve_with_no_plateau_is_a_concern():
    checks = analyse(X / (60 + X) + 0.001 * NOISE, "michaelis_menten")["checks"]
    assert {"name": "identifiability", "verdict": "concern"} in checks


@pytest.mark.parametrize(
    ("y", "model", "x", "says"),
    [
        (X + NOISE, formula("a*b*x", a=1, b=2), X, "cannot tell a and b apart"),
        (np.full(24, 2.0), "decay", X, "say nothing"),
        (np.full(24, 2.0), "logistic4", X, "say nothing"),
        (np.full(24, 2.0), "gaussian", X, "say nothing"),
        (measured("decay"), "decay", X + 1.7e9, "far from zero"),
        (measured("logistic4", 2), {"type": "logistic4", "fixed": {"hill": 3}}, X, "Hold hill at -3"),
        (measured("logistic4"), "logistic4", np.log(X), "not its logarithm"),
    ],
)
def test_no_answer_is_better_than_a_wrong_one(y, model, x, says):
    with pytest.raises(ReportError, match=says):
        analyse(y, model, {"x": x})


@pytest.mark.parametrize("x", ["log10(Dose)", "ln(Dose + 1)", "6 - log10(Dose/1000)", "logged"])
def test_a_dose_is_not_logged_twice(x):
    config = {"x": x, "y": "y", "model": "logistic4", "columns": {"logged": {"formula": "log2(Dose)"}}}
    with pytest.raises(ReportError, match=r"is a logarithm.*Write x: Dose\."):
        reportgen.analyze(config, data={"Dose": X + 1, "y": measured("logistic4")})
