"""A mean, a propagation with no data and a histogram agree with SciPy and with the formulas of the GUM."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from printed import Printed
from scipy import optimize, stats

import reportgen
from reportgen.errors import ReportError

READINGS = np.array([2.01, 2.03, 1.98, 2.05, 2.0, 1.97, 2.04])
DECAYS = np.random.default_rng(1).exponential(2, 5000)
PURE = {"x": "t", "model": {"type": "decay", "fixed": {"offset": 0}}}


def run(tmp_path, config, data=""):
    (tmp_path / "d.csv").write_text(data)
    (tmp_path / "c.yaml").write_text("data: d.csv\n" * bool(data) + config)
    return reportgen.analyze(tmp_path / "c.yaml")


def test_a_mean_has_students_interval_and_test():
    result = reportgen.analyze({"y": "T", "tests": [{"parameter": "mean", "value": 2}]}, {"T": READINGS})
    expected = stats.ttest_1samp(READINGS, 2)
    assert_allclose([result["mean.lower"], result["mean.upper"]], expected.confidence_interval())
    assert_allclose(result.to_dict()["tests"][0]["p_value"], expected.pvalue)
    Printed(result).says("Their standard deviation, #", READINGS.std(ddof=1))


@pytest.mark.parametrize("errors", ["classical", "rescaled"])
def test_a_weighted_mean_has_the_internal_or_the_external_error(errors):
    bars = np.array([1, 2, 1, 3, 1, 2, 2]) / 200
    config = {"y": "T", "columns": {"T": {"uncertainty": "u"}}, "standard_errors": errors}
    result, mean = reportgen.analyze(config, {"T": READINGS, "u": bars}), np.average(READINGS, weights=bars**-2)
    birge = np.sqrt(np.sum(((READINGS - mean) / bars) ** 2) / 6) if errors == "rescaled" else 1
    assert_allclose([result["mean"].estimate, result["mean.se"]], [mean, birge / np.sqrt(np.sum(bars**-2))])
    assert result["checks.error_bars"] == "concern"


def test_a_means_answer_has_its_systematic_error():
    page = Printed(reportgen.analyze({"y": "T", "columns": {"T": {"systematic": 0.05}}}, {"T": READINGS}))
    page.says("T = # ± # ± #; ± statistical ± systematic", READINGS.mean(), stats.sem(READINGS), 0.05)


def test_groups_means_are_compared_by_welchs_test():
    y, g = np.append(READINGS, [0, 5, 9]), ["a"] * 7 + ["b"] * 3
    test = reportgen.analyze({"y": "y", "group": "g"}, {"y": y, "g": g}).to_dict()["groups"]["equal_means"]
    assert_allclose(test["p_value"], stats.ttest_ind(y[:7], y[7:], equal_var=False).pvalue)


def test_no_events_give_an_upper_limit():
    result = reportgen.analyze({"y": "n", "model": {"family": "poisson"}}, {"n": [0] * 5})
    assert_allclose([result["mean.lower"], result["mean.upper"]], [0, stats.chi2.ppf(0.95, 1) / 10], atol=1e-3)


def test_propagation_follows_the_gum(tmp_path):
    constants = f"constants: {{m: {{value: 21.2, half_width: 0.05}}, d: {{readings: {READINGS.tolist()}}}}}"
    (found,) = run(tmp_path, constants + "\nderived: {rho: m/d^3}").to_dict()["derived"]
    shares = np.array([0.05 / math.sqrt(3) / 21.2, 3 * stats.sem(READINGS) / READINGS.mean()]) ** 2
    rho = 21.2 / READINGS.mean() ** 3
    assert_allclose([found["estimate"], found["se"]], [rho, rho * math.sqrt(shares.sum())])
    assert_allclose(found["df"], 6 * (shares.sum() / shares[1]) ** 2)


def test_an_input_at_a_maximum_still_widens_the_interval(tmp_path):
    constants = "constants: {I: {value: 10, uncertainty: 0.001}, a: {value: 0, uncertainty: 0.1}}"
    result = run(tmp_path, constants + "\nderived: {passed: I*cos(a)^2}")
    assert_allclose(result["passed.lower"], 10 * math.cos(0.196) ** 2, rtol=1e-3)


def test_default_bins_give_the_unbinned_lifetime():
    kept = DECAYS[DECAYS < 6]
    expected = optimize.brentq(lambda tau: tau - 6 / np.expm1(6 / tau) - kept.mean(), 1, 4)
    result = reportgen.analyze(PURE | {"histogram": {"min": 0, "max": 6}}, {"t": DECAYS})
    assert abs(result["tau"].estimate - expected) < 0.2 * result["tau.se"]
    assert result["rows_left_out"] == len(DECAYS) - len(kept)


def test_a_histogram_is_a_poisson_fit_of_its_counts_with_the_empty_bins():
    counts, edges = np.histogram(DECAYS.round(1), np.arange(21))
    assert not counts.all()
    binned = reportgen.analyze(
        {"x": "t", "histogram": {"min": 0, "max": 20, "width": 1}}, {"t": DECAYS.round(1) + 1e-7 * DECAYS}
    )
    by_hand = reportgen.analyze(
        {"x": "t", "y": "n", "model": {"family": "poisson"}}, {"t": edges[1:] - 0.5, "n": counts}
    )
    assert_allclose(
        [binned["slope"].estimate, binned["slope.se"]], [by_hand["slope"].estimate, by_hand["slope.se"]], rtol=1e-5
    )


@pytest.mark.parametrize("keys", [{"histogram": {"min": 0, "bins": 20}}, {"histogram": {}, "where": "t < 5 or t > 6"}])
def test_a_stretch_in_which_nothing_was_recorded_is_a_concern(keys):
    assert "A stretch has no events" in Printed(reportgen.analyze(PURE | keys, {"t": DECAYS[DECAYS > 0.02]})).text


@pytest.mark.parametrize("data", ["T\n2,01\n2,03\n1,98\n2,06\n", "Pendulum, run 1\nT (s)\n2,01\n2,03\n1,98\n2,06\n"])
def test_one_column_is_read_as_it_is_typed(tmp_path, data):
    assert run(tmp_path, "y: T", data)["mean"].estimate == pytest.approx(2.02)


@pytest.mark.parametrize(
    ("config", "data", "reason"),
    [
        ("y: T", "T\n2.01\n", "uncertainty"),
        ("y: T", "T\n2.01\n2.03\n1.98\n2.05\n2.0175\n", "holds the mean"),
        ("y: v\nweights: f", "v,f\n1,3\n2,9\n3,14\n4,6\n", "frequency: f"),
        ("constants: {d: {value: 2, readings: [1, 2]}}\nderived: {a: d}", "", "Give one of"),
        ("constants: {d: {readings: [2]}}\nderived: {a: d}", "", "One reading"),
        ("constants: {d: {readings: [20,02, 19,98]}}\nderived: {a: d}", "", "decimals with a point"),
        ("x: T\nhistogram: {min: 10}", "T\n1\n2\n3\n", "No event lies in this range"),
        ("x: T\ny: T\nhistogram: {}", "T\n1\n2\n3\n", 'takes no "y"'),
        ("x: T\nweights: T\nhistogram: {}", "T\n1\n2\n3\n", 'takes no "weights"'),
    ],
)
def test_bad_input_is_named(tmp_path, config, data, reason):
    with pytest.raises(ReportError, match=reason):
        run(tmp_path, config, data)


def test_a_test_of_a_mean_has_its_systematic_error():
    config = {"y": "T", "columns": {"T": {"systematic": 0.05}}, "tests": [{"parameter": "mean", "value": 1.9}]}
    (test,) = reportgen.analyze(config, {"T": READINGS}).to_dict()["tests"]
    assert_allclose(test["statistic"], (READINGS.mean() - 1.9) / math.hypot(stats.sem(READINGS), 0.05))


def test_a_table_of_counts_with_no_frequency_is_a_concern():
    table = {"Score": np.tile(np.arange(5), 2), "Class": np.repeat(["a", "b"], 5), "Count": np.arange(10) ** 2 + 3}
    assert reportgen.analyze({"x": "Class", "y": "Score"}, table)["checks.omitted"] == "concern"


def test_a_ratio_of_celsius_temperatures_is_a_concern():
    constants = {name: {"value": value, "uncertainty": 1, "unit": "°C"} for name, value in [("T1", 20), ("T2", 80)]}
    assert reportgen.analyze({"constants": constants, "derived": {"eta": "1 - T1/T2"}})["verdict"] == "unreliable"
