"""Error bars, derived values, calibration and limits, against published examples and closed formulas."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, stats

import reportgen

X = np.arange(1.0, 11)
Y = 1 + 2 * X + np.random.default_rng(0).normal(0, 0.3, 10)
LINE = sm.OLS(Y, sm.add_constant(X)).fit()
A, B = LINE.params
T = stats.t.ppf(0.975, 8)


def analyse(data=(), **keys):
    return reportgen.analyze({"x": "x", "y": "y", **keys}, data={"x": X, "y": Y, **dict(data)}).to_dict()


def numbers(row, keys="estimate se"):
    return [row[key] for key in keys.split()]


def unknown(readings, data=(), interval="wald", about=(), **keys):
    calibration = {"unknowns": [{"name": "U", "readings": readings, **dict(about)}], "interval": interval}
    return analyse(data, calibration=calibration, **keys)["calibration"]["unknowns"][0]


def derived(formula, data=(), unit="", **keys):
    return analyse(data, derived={"v": {"formula": formula, "unit": unit}}, **keys)["derived"][0]


def variance_at(x, fit=LINE):
    return np.array([1, x]) @ fit.cov_params() @ [1, x]


def test_iso_28037_equal_error_bars():
    data, columns = {"x": X[:6], "y": [3.3, 5.6, 7.1, 9.3, 10.7, 12.1]}, {"y": {"uncertainty": 0.5}}
    results = analyse(data, columns=columns)
    assert_allclose(list(map(numbers, results["parameters"])), [[1.867, 0.465], [1.757, 0.120]], atol=5e-4)
    assert results["fit"]["chi_square"] == pytest.approx(1.665, abs=5e-4)
    found = unknown([10.5], data, columns=columns)
    assert_allclose(numbers(found), [4.913, 0.322], atol=5e-4)
    assert found["upper"] == pytest.approx(found["estimate"] + stats.norm.ppf(0.975) * found["se"])


BOTH = {"x": {"uncertainty": "ux"}, "y": {"uncertainty": "uy"}}
PEARSON_YORK = {
    "x": [0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4],
    "y": [5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5],
    "ux": np.array([1000, 1000, 500, 800, 200, 80, 60, 20, 1.8, 1]) ** -0.5,
    "uy": np.array([1, 1.8, 4, 8, 20, 20, 70, 70, 100, 500]) ** -0.5,
}


def test_pearsons_data_with_yorks_weights():
    results = analyse(PEARSON_YORK, columns=BOTH)
    assert_allclose(list(map(numbers, results["parameters"])), [[5.479910, 0.294971], [-0.480533, 0.057985]], atol=1e-6)
    assert results["fit"]["chi_square"] == pytest.approx(11.86635, abs=1e-5)


def test_yorks_line_is_the_same_with_the_axes_swapped():
    slope, se = numbers(analyse(PEARSON_YORK, columns=BOTH)["parameters"][1])
    assert_allclose(
        numbers(analyse(PEARSON_YORK, columns=BOTH, x="y", y="x")["parameters"][1]), [1 / slope, se / slope**2]
    )


@pytest.mark.parametrize("errors", ["classical", "rescaled"])
@pytest.mark.parametrize(("uncertainty", "sizes"), [(0.2, 0.2), ("3%", 0.03 * Y), ("sqrt(y)", np.sqrt(Y))])
def test_error_bars_go_through_a_transform(errors, uncertainty, sizes):
    results = analyse(y="log(y)", columns={"y": {"uncertainty": uncertainty}}, standard_errors=errors)
    options = {"cov_type": "fixed scale"} if errors == "classical" else {}
    reference = sm.WLS(np.log(Y), sm.add_constant(X), (Y / sizes) ** 2).fit(**options)
    assert_allclose(results["covariance"], reference.cov_params())
    assert results["fit"]["chi_square_p_value"] == pytest.approx(stats.chi2.sf(reference.ssr, 8))


def test_average_fits_the_means_and_counts_an_unknowns_readings():
    spread = np.linspace(0.1, 0.5, 10)
    data = {"x": np.tile(X, 3), "y": np.concatenate([Y - spread, Y, Y + spread])}
    results = analyse(data, average="x")
    assert_allclose(results["covariance"], LINE.cov_params())
    assert_allclose([each["rsd_percent"] for each in results["averages"]], 100 * spread / Y)
    # Three readings of an unknown are as good as one standard's mean of three.
    assert_allclose(numbers(unknown([8, 9, 10], data, average="x")), numbers(unknown([9])))


def test_derived_value_keeps_the_covariance():
    found = derived("intercept + 7*slope")
    se = math.sqrt(variance_at(7))
    assert_allclose(numbers(found, "estimate se upper"), [A + 7 * B, se, A + 7 * B + T * se])
    assert sum(each["share"] for each in found["contributions"]) == pytest.approx(1)


def test_an_uncertain_constant_adds_variance_and_degrees_of_freedom():
    found = derived("k*slope", constants={"k": {"value": 3, "uncertainty": 0.05}})
    from_fit, from_constant = 3 * LINE.bse[1], B * 0.05
    se = math.hypot(from_fit, from_constant)
    assert_allclose(numbers(found, "se df"), [se, 8 * (se / from_fit) ** 4])


def test_a_blank_moves_the_intercept_and_cancels_in_unknowns():
    keys = {"y": "y - blank", "constants": {"blank": {"value": 0.4, "uncertainty": 0.5}}}
    assert derived("intercept", **keys)["se"] == pytest.approx(math.hypot(LINE.bse[0], 0.5))
    assert derived("intercept + blank", **keys)["se"] == pytest.approx(LINE.bse[0])
    assert_allclose(numbers(unknown([9], **keys), "estimate se upper"), numbers(unknown([9]), "estimate se upper"))


def test_dividing_by_a_slope_near_zero_is_flagged():
    assert derived("1/slope")["linear_approximation_holds"]
    assert not derived("1/slope", {"y": Y - 1.95 * X})["linear_approximation_holds"]


def test_groups_are_independent_in_a_derived_value():
    data = {"x": np.tile(X, 2), "y": np.concatenate([Y, 3 * Y]), "g": ["a"] * 10 + ["b"] * 10}
    assert_allclose(numbers(derived("slope[b] - slope[a]", data, group="g")), [2 * B, math.sqrt(10) * LINE.bse[1]])


def test_arrhenius_plot_on_1000_over_t_gives_kilojoules():
    keys = {"columns": {"x": {"unit": "K"}}, "constants": {"R": {"value": 8.314, "unit": "J/(mol K)"}}}
    found = derived("-slope*R", {"x": 1000 / X}, "kJ/mol", x="1000/x", **keys)
    assert found["estimate"] == pytest.approx(-8.314 * B)


@pytest.mark.parametrize("sign", [1, -1])
def test_unknown_with_replicates_and_dilution(sign):
    found = unknown([sign * 8.9, sign * 9.1], {"y": sign * Y}, about={"dilution": 20})
    x = (9 - A) / B
    se = math.sqrt(LINE.scale / 2 + variance_at(x)) / B
    assert_allclose(numbers(found, "estimate se lower"), 20 * np.array([x, se, x - T * se]))
    assert found["flag"] is None


def test_unknown_takes_its_weight_from_the_expression():
    fit = sm.WLS(Y, sm.add_constant(X), X**-2).fit()
    x = (9 - fit.params[0]) / fit.params[1]
    se = math.sqrt(fit.scale * x**2 + variance_at(x, fit)) / fit.params[1]
    assert_allclose(numbers(unknown([9], weights="1/x^2")), [x, se])


def test_unknown_without_a_weight_borrows_the_nearest_standards():
    found = unknown([9], {"w": X}, weights="w")
    assert found["weight_assumed"]
    assert found["se"] == pytest.approx(unknown([9], {"w": X}, weights="w", about={"weight": 4})["se"])


def test_fieller_interval_is_where_the_prediction_band_meets_the_reading():
    def gap(x):
        return (9 - A - B * x) ** 2 - T**2 * (LINE.scale + variance_at(x))

    found = unknown([9], interval="fieller")
    assert_allclose(numbers(found, "lower upper"), [optimize.brentq(gap, 0, 4), optimize.brentq(gap, 4, 9)])
    assert numbers(unknown([1], {"y": Y - B * X + 0.01 * X}, "fieller"), "lower upper") == [None, None]


def test_unknown_comes_back_in_the_columns_own_units():
    on_logs, found = unknown([9]), unknown([9], {"x": 10**X}, x="log10(x)")
    ends = "estimate lower upper"
    assert_allclose(numbers(found, ends), np.power(10, numbers(on_logs, ends)))
    assert found["se"] == pytest.approx(math.log(10) * found["estimate"] * on_logs["se"])


def test_no_amount_lies_past_the_pole_of_a_reciprocal():
    assert numbers(unknown([0], {"x": 1 / X}, x="1/x"), "estimate flag") == [None, "above_range"]


@pytest.mark.parametrize(("reading", "flag"), [(2, "below_range"), (30, "above_range"), (3.2, "below_loq"), (9, None)])
def test_flags(reading, flag):
    assert unknown([reading], about={"dilution": 100})["flag"] == flag


def test_unknowns_from_the_table_are_not_fitted():
    data = {"x": [*X, None, None], "y": [*Y, 8.9, 9.1], "name": ["standard"] * 10 + ["U"] * 2}
    results = analyse(data, calibration={"unknowns": {"where": 'name == "U"', "name": "name"}})
    assert results["calibration"]["unknowns"] == [unknown([8.9, 9.1])]


def test_din_32645_example():
    data = {"x": X * 0.05, "y": [3060, 3522, 3707, 4280, 5058, 5510, 5703, 6205, 7156, 7178]}
    found = analyse(data, calibration={"detection": {"method": "din32645", "alpha": 0.01}})["calibration"]["detection"]
    assert_allclose(numbers(found, "decision_limit lod loq"), [0.070, 0.140, 0.212], atol=5e-4)


def test_ich_limits_need_an_unweighted_line():
    keys = {"calibration": {"detection": {"method": "ich"}}}
    found = analyse(**keys)["calibration"]["detection"]
    assert_allclose(numbers(found, "lod loq"), np.array([3.3, 10]) * math.sqrt(LINE.scale) / B)
    assert analyse(weights="1/x", **keys)["calibration"]["detection"]["lod"] is None


def test_standard_addition():
    found = analyse(calibration={"standard_addition": True})["calibration"]["standard_addition"]
    assert_allclose(numbers(found), [A / B, math.sqrt(variance_at(-A / B)) / B])


def test_a_standard_outside_the_tolerance_fails_the_report():
    results = analyse(calibration={"tolerance": "3%", "lowest_tolerance": "20%"})
    errors = 100 * ((Y - A) / B / X - 1)
    standards = results["calibration"]["standards"]
    assert_allclose([each["error_percent"] for each in standards], errors)
    assert [each["passed"] for each in standards] == list(np.abs(errors) <= [20, *[3] * 9])
    assert results["status"] == "failed"


@pytest.mark.parametrize(
    ("rule", "passed"),
    [
        ("1.9 <= slope <= 2.1", True),
        ("slope.lower > slope", False),
        ('checks.independence == "unknown" and rows_left_out == 0', True),
        ("decades > 0", False),
        ("not decades > 0", False),
    ],
)
def test_limits(rule, passed):
    results = analyse(derived={"decades": {"formula": "log10(-slope)"}}, limits=[rule])
    assert results["limits"][0]["passed"] is passed


class TestNamesInWeights:
    data = {"c": [1.0, 2, 5, 10, 20, 50], "A": [1.1, 1.9, 5.2, 9.7, 20.9, 49]}
    rows = [6, 5, 4, 3, 2, 1]

    def slope(self, weights, x="c", **more):
        return reportgen.analyze({"x": x, "y": "A", "weights": weights}, self.data | more)["slope"].estimate

    def test_a_column_in_another_case_is_not_the_role(self):
        assert self.slope("1/x^2", X=self.rows) == self.slope("1/c^2")

    def test_a_column_of_that_very_name_is_a_question(self):
        with pytest.raises(reportgen.ReportError, match=r"write c in its place.*`x` in backticks"):
            self.slope("1/x^2", **{"x (s)": self.rows})
        assert self.slope("1/`x`^2", **{"x (s)": self.rows}) == self.slope("1/z^2", z=self.rows)

    @pytest.mark.parametrize("weights", ["y^2", "y"])
    def test_a_column_behind_the_role_is_a_question_in_any_case(self, weights):
        with pytest.raises(reportgen.ReportError, match=r"write log\(Y\) in its place"):
            reportgen.analyze({"x": "c", "y": "log(Y)", "weights": weights}, self.data | {"Y": self.rows})
