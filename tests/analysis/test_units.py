"""A declared unit is the unit of the number that is printed, and nothing is converted twice."""

import math
import random

import numpy as np
import pytest
from printed import Printed

import reportgen
from reportgen import ReportError

X = np.array([1.5, 2.5, 4.0, 5.5, 7.0, 9.5])
Y = np.array([3.1, 5.4, 7.9, 11.3, 13.8, 19.4])
B, A = np.polyfit(X, Y, 1)
OTHER = np.array([500.0, 100, 300, 900, 200, 700])
RAD = math.pi / 180


def analyse(units="", data=(), **keys):
    """`units` is like "x:cm y:s"."""
    columns = {name: {"unit": unit.replace("_", " ")} for name, unit in (each.split(":") for each in units.split())}
    for name, more in keys.pop("columns", {}).items():
        columns[name] = columns.get(name, {}) | more
    config = {"x": "x", "y": "y", "columns": columns} | keys
    return reportgen.analyze(config, {"x": X, "y": Y, "b": OTHER} | dict(data))


def verdict(results):
    return next((each["verdict"] for each in results.get("checks", []) if each["name"] == "units"), None)


def derived(formula, unit, units, **keys):
    results = analyse(units, derived={"v": {"formula": formula, "unit": unit}}, **keys).to_dict()
    return results["derived"][0]["estimate"], verdict(results)


def constant(value, unit=""):
    return {"constants": {"k": {"value": value, "unit": unit}}}


DERIVED = [
    ("4*pi^2/slope", "m/s", "x:cm y:s", {}, 4 * math.pi**2 / B / 100, "ok"),
    ("4*pi^2/slope/100", "m/s", "x:cm y:s", {}, 4 * math.pi**2 / B / 100, "ok"),
    ("0.3948/slope", "m/s", "x:cm y:s", {}, 0.3948 / B, "ok"),
    ("10^-2/slope", "m/s", "x:cm y:s", {}, 0.01 / B, "ok"),
    ("1/slope", "m/s", "x:cm y:s", {"x": "x/100"}, 0.01 / B, "unknown"),
    ("1/slope", "m/s", "x:cm y:s", {"x": "x/1000"}, 0.001 / B, "concern"),
    ("1/slope", "cm/s", "x:in y:s", {"x": "x*2.54"}, 2.54 / B, "ok"),
    ("slope", "kg/week", "x:day y:kg", {"x": "x/7"}, 7 * B, "ok"),
    ("7*slope", "kg/week", "x:day y:kg", {}, 7 * B, "ok"),
    ("slope", "kg/week", "x:day y:g", {}, 7 * B / 1000, "ok"),
    ("slope", "%", "x:g y:mg", {}, B / 10, "ok"),
    ("slope", "Hz/V", "x:V y:rpm", {}, B / 60, "ok"),
    ("2*pi*slope", "rad/(s V)", "x:V y:rpm", {}, B * math.tau / 60, "ok"),
    ("slope*pi/30", "rad/(s V)", "x:V y:rpm", {}, B * math.tau / 60, "ok"),
    ("slope/(2*pi)", "kHz/V", "x:V y:rad/s", {}, B / math.tau / 1000, "ok"),
    ("slope/360", "Hz", "x:s y:°", {}, B / 360, "ok"),
    ("arctan(slope)", "°", "x:m y:mm", {}, math.degrees(math.atan(B / 1000)), "ok"),
    ("arctan(slope)*180/pi", "°", "x:m y:m", {}, math.degrees(math.atan(B)), "ok"),
    ("intercept + k", "", "y:V", constant(20, "mV"), A + 0.02, "ok"),
    ("intercept + k/1000", "V", "y:V", constant(20, "mV"), A + 0.02, "ok"),
    ("intercept + 5*slope", "mV", "x:s y:V", {}, 1000 * (A + 5 * B), "ok"),
    ("slope*k", "J s", "x:THz y:V", constant(2, "C"), 2 * B * 1e-12, "ok"),
    ("slope/k", "mm/s", "x:s y:m", constant(20, "1"), 50 * B, "ok"),
    ("slope/k", "m/s", "x:s y:cm", constant(100), B / 100, "unknown"),
    ("slope", "dBm/s", "x:s y:dB", {}, B, "unknown"),
    ("slope", "kg", "x:s y:m", {}, B, "concern"),
    ("slope*1000", "m/s", "x:s y:m", {}, 1000 * B, "unknown"),
    ("intercept", "K", "y:°C", {}, A, "concern"),
    ("intercept + 273.15", "K", "y:°C", {}, A + 273.15, "ok"),
    ("slope", "K/min", "x:s y:°C", {}, 60 * B, "ok"),
    ("exp(intercept)", "1/min", "y:1/s", {"y": "log(y)"}, 60 * math.exp(np.polyfit(X, np.log(Y), 1)[1]), "ok"),
    ("10^intercept", "mV", "y:V", {"y": "log10(y)"}, 1000 * 10 ** np.polyfit(X, np.log10(Y), 1)[1], "ok"),
    ("exp(intercept)", "1/s", "", {}, math.exp(A), "unknown"),
    ("slope*1000", "ohm", "x:A y:V", {}, 1000 * B, "unknown"),
    ("pi^2/slope/5^2", "m/s", "x:cm y:s", {}, math.pi**2 / B / 25, "ok"),
    ("slope", "cm/h", "x:h y:cm", {"x": "x/24"}, 24 * B, "unknown"),
    ("1/slope", "cm/s", "x:mm y:s", {"x": "x/10"}, 0.1 / B, "ok"),
    ("intercept", "1/s", "y:rpm", {}, A / 60, "ok"),
    ("intercept", "ppm", "y:ppb", {}, A / 1000, "ok"),
    ("intercept", "Bq", "y:cpm", {}, A / 60, "ok"),
    ("intercept/k", "J/K", "y:J", constant(22, "°C"), A / 22, "concern"),
    ("intercept + slope*k", "mV", "x:°C y:V", constant(22, "°C"), 1000 * (A + 22 * B), "ok"),
    ("sin(k)*slope", "", "", constant(30), math.sin(30) * B, "concern"),
    ("sin(k)*slope", "", "", constant(30, "°"), B / 2, "ok"),
]


@pytest.mark.parametrize(("formula", "unit", "units", "keys", "value", "judged"), DERIVED)
def test_derived_value(formula, unit, units, keys, value, judged):
    assert derived(formula, unit, units, **keys) == (pytest.approx(value, rel=1e-9, abs=0), judged)


@pytest.mark.parametrize(
    ("formula", "unit", "units", "keys", "says"),
    [
        ("0.98/slope", "m/s", "x:cm y:s", {}, r"by 0\.01"),
        ("7*slope", "kg/week", "x:day y:g", {}, r"by 0\.007"),
        ("1/slope", "cm/s", "x:m y:s", {"y": "y/10/10"}, "by 100"),
        ("slope*k", "µg/s", "x:s y:mg", constant(1000, "1"), "by 1000"),
        ("slope*k", "m/s", "x:s y:cm", constant(3.3), r"by 0\.01"),
        ("slope", "rad/(s V)", "x:V y:Hz", {}, r"by 6\.28"),
        ("slope", "N m", "x:rpm y:W", {}, r"by 9\.549"),
        ("intercept", "°C", "y:°F", {}, "different zeros"),
    ],
)
def test_a_factor_that_may_be_there_already_is_refused(formula, unit, units, keys, says):
    with pytest.raises(ReportError, match=says):
        derived(formula, unit, units, **keys)


def test_a_unit_follows_unless_a_number_may_have_changed_it():
    def unit(**keys):
        return analyse("x:cm y:s", derived={"v": "1/slope"}, **keys).to_dict()["derived"][0]["unit"]

    assert (unit(), unit(y="y/10"), unit(x="x/100"), unit(x="x*2.54")) == ("cm/s", "cm/s", None, None)


def column(formula, unit=""):
    return {"x": "z", "columns": {"z": {"formula": formula, "unit": unit}}}


PREDICTORS = [
    ("x:nm", column("k/x", "Hz") | constant(3e8, "m/s"), 3e17 / X, "ok"),
    ("x:nm", column("k/(x*1e-9)", "Hz") | constant(3e8, "m/s"), 3e17 / X, "ok"),
    ("x:nm", column("3e8/x", "Hz"), 3e8 / X, "concern"),
    ("x:nm", column("3e8/(x*1e-9)", "Hz"), 3e17 / X, "unknown"),
    ("x:g", column("x/58.44", "mol"), X / 58.44, "unknown"),
    ("x:cm", column("x/100", "m"), X / 100, "ok"),
    ("x:cm", column("5*x", "mm"), 5 * X, "concern"),
    ("x:ft", column("6*x", "in"), 6 * X, "concern"),
    ("x:cm", column("2*x", "mm"), 20 * X, "ok"),
    ("x:mm", column("x/2", "cm"), X / 20, "ok"),
    ("x:m", column("5*x", "mm"), 5000 * X, "ok"),
    ("x:cm b:mm", {"x": "b + 5*x"}, OTHER + 5 * X, "concern"),
    ("x:mm b:cm", {"x": "b + x/5"}, OTHER + X / 5, "concern"),
    ("x:cm", column("x + 0.35", "m"), X + 0.35, "concern"),
    ("x:°F", column("(x - 32)*5/9", "°C"), (X - 32) * 5 / 9, "ok"),
    ("x:°C", column("x - 20", "K"), X - 20, "ok"),
    ("x:%", column("sqrt(x)", "1"), np.sqrt(X), "concern"),
    ("x:°", {"x": "9.81*sin(x)"}, 9.81 * np.sin(X * RAD), "ok"),
    ("x:deg", {"x": "sin(x/2)^2"}, np.sin(X * RAD / 2) ** 2, "ok"),
    ("x:°", {"x": "sin(x*pi/180)"}, np.sin(X * RAD), None),
    ("x:°", {"x": "sin(x/57.3)"}, np.sin(X / 57.3), None),
    ("x:°", {"x": "sin(x + 30)"}, np.sin((X + 30) * RAD), "ok"),
    ("x:°", {"x": "cos(pi/2 - x)"}, np.sin(X * RAD), "ok"),
    ("x:°", {"x": "cos(pi/2 - x*pi/180)"}, np.sin(X * RAD), None),
    ("x:°C", {"x": "x^4"}, X**4, "concern"),
    ("x:°", {"x": "x - 1"}, X - 1, None),
    ("x:°", {"x": "log(x)"}, np.log(X), None),
    ("x:rad", {"x": "sin(x)"}, np.sin(X), None),
    ("", {"x": "sin(x)"}, np.sin(X), "concern"),
    ("", {"x": "sin(2*pi*x/12)"}, np.sin(math.tau * X / 12), None),
    ("x:ms", {"x": "sin(2*pi*k*x)"} | constant(50, "Hz"), np.sin(math.tau * X / 20), "ok"),
    ("x:ms", {"x": "2^(-x/k)"} | constant(0.004, "s"), 2 ** (-X / 4), "ok"),
    ("x:ms", {"x": "exp(-x/k)"} | constant(4), np.exp(-X / 4), None),
    ("x:mg/kg", {"x": "log(x + 1)"}, np.log(X + 1), None),
    ("x:%", {"x": "2 - log10(x)"}, 2 - np.log10(X), None),
    ("x:%", {"x": "x - 5"}, X - 5, None),
    ("x:V b:mV", {"x": "log(b/x)"}, np.log(OTHER / X / 1000), "ok"),
    ("x:V b:mV", {"x": "1 - b/x"}, 1 - OTHER / X / 1000, "ok"),
    ("x:m b:mm", {"x": "b + x"}, OTHER + 1000 * X, "ok"),
    ("x:m b:mm", {"x": "x + b/1000"}, X + OTHER / 1000, None),
    ("x:m b:mm", {"x": "9.81*(x + b)"}, 9.81 * (X + OTHER / 1000), "ok"),
    ("x:m b:mm", {"x": "x + 0.98*b"}, X + 0.98 * OTHER, "concern"),
    ("x:°C b:K", {"x": "b - x"}, OTHER - X, None),
]


@pytest.mark.parametrize(("units", "keys", "values", "judged"), PREDICTORS)
def test_predictor(units, keys, values, judged):
    results = analyse(units, **keys).to_dict()
    assert results["parameters"][1]["estimate"] == pytest.approx(np.polyfit(values, Y, 1)[0], rel=1e-9, abs=0)
    assert verdict(results) == judged


def test_a_computed_temperature_needs_its_offset():
    with pytest.raises(ReportError, match="different zeros"):
        analyse("x:°C", **column("x", "K"))


@pytest.mark.parametrize("keys", [{"x": "z/100"}, {"derived": {"v": "0.01/slope"}}])
def test_making_up_by_hand_for_a_converted_column_is_refused(keys):
    with pytest.raises(ReportError, match="again"):
        analyse("x:cm y:s", **column("x", "m") | keys)


def test_a_declared_value_that_makes_up_for_a_column_is_as_it_was():
    keys = column("k/x", "Hz") | constant(3e8, "m/s")
    expected = np.polyfit(3e17 / X, Y, 1)[0]
    assert derived("slope", "V s", "x:nm y:V", **keys) == (pytest.approx(expected, rel=1e-9, abs=0), "ok")
    assert derived("slope*1e-9", "V s", "x:nm y:V", **keys) == (pytest.approx(expected, rel=1e-9, abs=0), "ok")


def test_a_blank_in_another_unit_is_still_subtracted_rightly():
    blank = {"constants": {"k": {"mean": "y", "where": "x < 2", "unit": "mV"}}}
    results = analyse("y:V", y="y - k", **blank).to_dict()
    assert results["constants"][0]["value"] == pytest.approx(3100)
    assert results["parameters"][0]["estimate"] == pytest.approx(np.polyfit(X[1:], Y[1:] - 3.1, 1)[1])


@pytest.mark.parametrize(
    ("formula", "start", "expected"),
    [
        ("a*cos(x - p)^2", {"a": 1, "p": 10}, [(3, "V"), (20, "°")]),
        ("a*cos(x*pi/180 - p)^2", {"a": 1, "p": 0.2}, [(3, None), (20 * RAD, None)]),
        ("a*cos(k*x - p)^2", {"a": 1, "k": 0.018, "p": 0.3}, [(3, "V"), (RAD, None), (20 * RAD, None)]),
    ],
)
def test_a_curve_of_degrees(formula, start, expected):
    x = np.arange(0.0, 180, 15)
    data = {"x": x, "y": 3 * np.cos((x - 20) * RAD) ** 2 + 1e-6 * (-1) ** np.arange(12), "b": x}
    found = analyse("x:° y:V", data, model={"type": "formula", "formula": formula, "start": start}).to_dict()
    assert [each["estimate"] for each in found["parameters"]] == pytest.approx([each for each, _ in expected], 1e-5)
    assert all(unit in (None, each.get("unit")) for each, (_, unit) in zip(found["parameters"], expected))


@pytest.mark.parametrize(
    ("units", "written", "sizes"),
    [
        ("y:V b:mV", "b", OTHER / 1000),
        ("y:V b:mV", "b/1000", OTHER / 1000),
        ("y:V b:mV", "(5*y + b)/1000", 0.005 * Y + OTHER / 1000),
        ("y:V b:mV", "(y + b)/1000", 0.001 * Y + OTHER / 1000),
        ("y:V b:%", "b", OTHER * Y / 100),
        ("b:%", "b/sqrt(3)", OTHER * Y / 100 / 3**0.5),
        ("y:V b:%", "y*b/100", OTHER * Y / 100),
        ("y:% b:%", "b", OTHER),
        ("y:V", "RSD %", X * Y / 100),
        ("y:V", "1% + 0.02", Y / 100 + 0.02),
        ("y:V b:mV", "1.5 % + b", 0.015 * Y + OTHER / 1000),
        ("y:V", "sqrt(2%^2 + 0.1^2)", np.hypot(0.02 * Y, 0.1)),
        ("y:ppm", "sqrt(y)", np.sqrt(Y)),
    ],
)
def test_uncertainty(units, written, sizes):
    found = analyse(units, {"RSD %": X}, columns={"y": {"uncertainty": written}}).to_dict()["parameters"][1]
    (slope, _), covariance = np.polyfit(X, Y, 1, w=1 / sizes, cov="unscaled")
    assert (found["estimate"], found["se"]) == pytest.approx((slope, math.sqrt(covariance[0, 0])))


@pytest.mark.parametrize(("units", "written"), [("y:V b:mA", "b"), ("y:V b:mV", "b/1.96")])
def test_an_uncertainty_that_cannot_be_converted_is_a_concern(units, written):
    assert verdict(analyse(units, columns={"y": {"uncertainty": written}}).to_dict()) == "concern"


def test_the_methods_say_what_was_converted():
    page = analyse("x:cm y:s", derived={"v": {"formula": "1/slope", "unit": "m/s"}})
    assert "The formula for v was converted from cm/s to m/s (× 0.01)." in Printed(page).text


def test_parts_report_a_concern_about_what_combines_them():
    result = analyse("x:s y:m", parts=[{"name": "a"}], derived={"v": {"formula": "a.slope", "unit": "kg"}})
    assert verdict(result.to_dict()) == "concern"
    assert "cannot be converted to kg" in repr(result)


class TestSystematic:
    @pytest.mark.parametrize(
        ("name", "size", "formula", "expected"),
        [
            ("y", "2%", "slope", 0.02 * B),
            ("y", "0.3", "slope", 0),
            ("y", "0.3", "intercept", 0.3),
            ("y", "2% + 0.3", "intercept", math.hypot(0.02 * A, 0.3)),
            ("x", "0.3", "intercept", 0.3 * B),
            ("x", "1%", "1/slope", 0.01 / B),
        ],
    )
    def test_it_moves_all_rows_together(self, name, size, formula, expected):
        plain, found = (
            analyse(columns=columns, derived={"v": formula}).to_dict()["derived"][0]
            for columns in ({}, {name: {"systematic": size}})
        )
        assert "se_systematic" not in plain
        assert found["se_systematic"] == pytest.approx(expected, rel=1e-6, abs=1e-9)
        assert found["se_statistical"] == pytest.approx(plain["se"])
        assert found["se"] == pytest.approx(math.hypot(plain["se"], expected))
        assert {each["name"]: each["uncertainty"] for each in found["contributions"]}.get(name, 0) == pytest.approx(
            expected, abs=1e-7
        )

    def test_a_gain_cancels_between_groups(self):
        data = {"x": np.tile(X, 2), "y": np.append(Y, 3 * Y), "b": list("a" * 6 + "b" * 6)}
        keys = {"group": "b", "derived": {"v": "slope[b]/slope[a]"}, "columns": {"y": {"systematic": "5%"}}}
        assert analyse("", data, weights="1/y", **keys).to_dict()["derived"][0]["se_systematic"] < 1e-8

    def test_an_unknown_shares_the_signals_gain_but_not_the_standards(self):
        def unknown(columns):
            keys = {"calibration": {"unknowns": [{"name": "u", "readings": [10]}]}, "columns": columns}
            return analyse(**keys).to_dict()["calibration"]["unknowns"][0]

        plain = unknown({})
        assert unknown({"y": {"systematic": "5%"}})["se"] == pytest.approx(plain["se"])
        assert unknown({"x": {"systematic": "5%"}})["se"] == pytest.approx(
            math.hypot(plain["se"], 0.05 * plain["estimate"])
        )

    def test_a_constant_inside_y_stands_under_its_own_name(self):
        keys = {"y": "y*k", "constants": {"k": {"value": 1, "uncertainty": "10%"}}, "derived": {"v": "slope"}}
        results = analyse(**keys).to_dict()
        budget = {each["name"]: each["uncertainty"] for each in results["derived"][0]["contributions"]}
        assert budget == pytest.approx({"slope": results["parameters"][1]["se"], "k": 0.1 * B})


LENGTHS = {"m": 1, "cm": 0.01, "mm": 1e-3, "µm": 1e-6, "in": 0.0254, "ft": 0.3048, "km": 1e3}
TIMES = {"s": 1, "ms": 1e-3, "µs": 1e-6, "min": 60, "h": 3600}
ANGLES = {"rad": 1, "°": RAD, "deg": RAD, "mrad": 1e-3}


def pendulum(draw):
    """g from a string, a bob and a swing of some size, with every quantity in a unit of its own."""
    lengths = np.linspace(0.2, 1.2, 6)
    periods = math.tau * np.sqrt((lengths + 0.012) / 9.81) * (1 + 0.004 * np.sin(np.arange(6) * 2.0))
    quantities = {
        "L": (lengths, LENGTHS),
        "T": (periods, TIMES),
        "dT": (0.003 * periods, TIMES),
        "a": (np.linspace(0.05, 0.2, 6), ANGLES),
    }
    data = {}
    for name, (values, sizes) in quantities.items():
        unit = draw(sizes)
        data[f"{name} ({unit})"] = values / sizes[unit]
    bob, length, time = draw(LENGTHS), draw(LENGTHS), draw(TIMES)
    config = {
        "x": "arm",
        "y": "(T*cos(a/4))^2",
        "constants": {"r": {"value": 0.012 / LENGTHS[bob], "uncertainty": "5%", "unit": bob}},
        "columns": {"arm": {"formula": "L + r", "unit": draw(LENGTHS)}, "T": {"uncertainty": "dT"}},
        "derived": {"g": {"formula": "4*pi^2/slope", "unit": f"{length}/{time}²"}},
    }
    results = reportgen.analyze(config, data).to_dict()
    scale = LENGTHS[length] / TIMES[time] ** 2
    return [results["derived"][0][key] * scale for key in ("estimate", "se")], verdict(results)


def test_one_experiment_in_random_units_gives_one_answer():
    expected, _ = pendulum(lambda sizes: next(iter(sizes)))
    assert expected[0] == pytest.approx(9.81, rel=0.01)
    for seed in range(60):
        choose = random.Random(seed).choice
        assert pendulum(lambda sizes: choose(list(sizes))) == (pytest.approx(expected, rel=1e-7), "ok"), seed  # noqa: B023


@pytest.mark.parametrize(
    ("y", "formula", "is_wrong"),
    [
        ("log10(y)", "exp(intercept)", True),
        ("ln(y)", "10^intercept", True),
        ("log(y)", "10^(-intercept)", True),
        ("log10(y)", "exp(intercept + slope/300)", True),
        ("log10(y)", "2.71828^intercept", True),
        ("log10(y)", "exp(intercept)^log(10)", False),
        ("log10(y)", "10^intercept", False),
        ("ln(y)", "exp(intercept)", False),
        ("log10(y)", "exp(2.303*intercept)", False),
        ("ln(y)", "10^(intercept/ln(10))", False),
        ("y", "10^intercept", False),
    ],
)
def test_a_logarithm_is_undone_in_its_own_base(y, formula, is_wrong):
    assert (verdict(analyse(y=y, derived={"A": formula}).to_dict()) == "concern") == is_wrong
