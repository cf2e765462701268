"""The expression language and the units that follow from it."""

import math

import numpy as np
import pytest

from reportgen.data.headers import split_unit
from reportgen.errors import ReportError
from reportgen.expressions.converter import ConversionSite, Converter
from reportgen.expressions.evaluate import differentiate, evaluate, solve_for
from reportgen.expressions.syntax import FUNCTIONS, parse
from reportgen.expressions.unit_inference import unit_of
from reportgen.expressions.units import parse_unit


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2*3", 7),
        ("10 - 4 - 3", 3),
        ("8/4/2", 1),
        ("-x^2", -9),
        ("2^3^2", 512),
        ("2**-1*4", 2),
        ("x² − 2×x", 3),
        ("x⁻¹", 1 / 3),
        ("1e-3 * `a b`", 0.002),
        ("log(exp(2)) + ln(1) + log10(100)", 4),
        ("1 < x <= 3", 1),
        ("5 > x > 4", 0),
        ("not x == 3 or x > 1 and x < 2", 0),
        ("x > 1 AND x ≠ 4", 1),
        ("(x < 1) | (x = 3)", 1),
        ("OR + 1", 5),
        ("min(x, 2) + max(-x, 1 - x)", 0),
        ("max(min(x, 5), 4)^2", 16),
        ("erf(x/6)", math.erf(0.5)),
        ("9^9^9^9", math.inf),
    ],
)
def test_value(text, expected):
    assert evaluate(parse(text), {"x": 3, "a b": 2, "OR": 4}) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"), [("not x > 1", np.nan), ("x > 1 or 2 > 1", 1), ("x > 1 and 1 > 2", 0), ("x != 1", np.nan)]
)
def test_a_missing_value_decides_nothing(text, expected):
    np.testing.assert_equal(evaluate(parse(text), {"x": np.nan}), expected)


@pytest.mark.parametrize(
    "text", [*(f"{name}(x/2)" for name in FUNCTIONS), "x^x", "-1/x - x*x", "min(x, x*x)", "max(x, x*x)"]
)
def test_derivative_matches_a_difference(text):
    expression = parse(text)
    low, high = evaluate(expression, {"x": np.array([0.7 - 1e-6, 0.7 + 1e-6])})
    assert differentiate(expression, {"x": 0.7}, ["x"])[1]["x"] == pytest.approx((high - low) / 2e-6, rel=1e-7)


@pytest.mark.parametrize("text", ["log10(x + 1)", "3/x", "2 - sqrt(x)", "2^x", "x^3", "erf(x)"])
def test_undo_returns_the_argument(text):
    assert solve_for(parse(text), "x", evaluate(parse(text), {"x": 0.7}), {}) == pytest.approx(0.7)


@pytest.mark.parametrize(
    "text", ['__import__("os")', "x.real()", "lambda: 1", "[x for x in y]", "x; y", "2x", "(x", "x +", ""]
)
def test_python_and_fragments_are_refused(text):
    with pytest.raises(ReportError):
        parse(text)


@pytest.mark.parametrize("text", ["1" * 2001, "(" * 900 + "x" + ")" * 900, "-" * 1000 + "x", "x+" * 900 + "x"], ids=len)
def test_limits(text):
    with pytest.raises(ReportError, match="limit"):
        parse(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("d/t^2", "m/s²"),
        ("sqrt(t^2)", "s"),
        ("c*V", "mg"),
        ("T + 273.15", "K"),
        ("log(d)", ""),
        ("d*other", ""),
        ("max(0, d/t)", "m/s"),
        ("min(5, t)", "s"),
        ("min(T, 273.15)", "°C"),
        ("erf(d/d)", ""),
    ],
)
def test_unit(text, expected):
    units = {name: parse_unit(unit) for name, unit in {"d": "m", "t": "s", "c": "mg/L", "V": "L", "T": "°C"}.items()}
    assert str(unit_of(parse(text), units)) == expected


@pytest.mark.parametrize("text", ["max(x)", "max(x, 0,5)", "min(x", "min(x; 1)"])
def test_min_and_max_take_two_values(text):
    with pytest.raises(ReportError, match="two values"):
        parse(text)


def test_a_missing_value_has_no_maximum():
    assert np.isnan(evaluate(parse("max(x, 0)"), {"x": np.nan}))


def test_the_slope_at_a_kink_is_the_mean_of_both_sides():
    assert differentiate(parse("min(x, 0) + 3*max(x, 0)"), {"x": 0}, ["x"])[1]["x"] == 2


def test_min_and_max_compare_in_one_unit():
    units = {name: parse_unit(unit) for name, unit in {"a": "m", "b": "cm", "C": "°C", "K": "K"}.items()}
    converted = Converter(units).within(parse("max(a, b)"), ConversionSite("it"))
    assert (evaluate(converted, {"a": 2, "b": 150}), str(unit_of(converted, units))) == (2, "m")
    assert (
        evaluate(Converter(units).within(parse("min(C + 273.15, K)"), ConversionSite("it")), {"C": 20, "K": 280}) == 280
    )
    with pytest.raises(ReportError, match="different zeros"):
        Converter(units).within(parse("min(C, K)"), ConversionSite("it"))


def test_a_header_named_min_keeps_its_unit():
    assert split_unit("min (°C)") == ("min", "°C")
