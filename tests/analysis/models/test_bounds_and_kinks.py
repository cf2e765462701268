"""Minima where the gradient does not vanish: on a bound, and at a kink."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import reportgen

X = np.arange(21.0)


def fitted(y, model, x=X):
    results = reportgen.analyze({"x": "x", "y": "y", "model": model}, data={"x": x, "y": y}).to_dict()
    return {each["name"]: each["estimate"] for each in results["parameters"]}, results


def noise(seed, size=0.1):
    return np.random.default_rng(seed).normal(0, size, len(X))


DECAY = {"type": "formula", "formula": "amplitude*exp(-x/tau) + offset"}


@pytest.mark.parametrize(
    "model",
    [
        {"type": "decay"},
        DECAY | {"start": {"amplitude": 3, "tau": 2, "offset": 1}},
        DECAY | {"start": {"amplitude": 3, "tau": -2, "offset": -7}},
    ],
    ids=["preset", "inside", "outside"],
)
def test_a_parameter_on_its_bound_equals_it_and_still_counts(model):
    y = 5 * np.exp(-X / 4) - 0.3 + noise(0)
    found, results = fitted(y, model | {"bounds": {"offset": {"min": 0.1}, "tau": {"min": 0}}})
    held = fitted(y, {"type": "decay", "fixed": {"offset": 0.1}})[0]
    assert found["offset"] == 0.1
    assert_allclose([found["amplitude"], found["tau"]], list(held.values()), rtol=1e-10)
    fall = np.exp(-X / found["tau"])
    gradient = np.array([fall, found["amplitude"] * fall * X / found["tau"] ** 2, np.ones(21)])
    assert_allclose(results["covariance"], np.linalg.inv(gradient @ gradient.T) * results["fit"]["rss"] / 18)


@pytest.mark.parametrize("seed", range(8))
def test_bounded_minimum_agrees_with_bounded_linear_least_squares(seed):
    powers, y = np.vander(X / 10, 4, increasing=True), noise(seed, 2)
    model = {"type": "formula", "formula": "a + b*x + c*x^2 + d*x^3", "start": dict.fromkeys("abcd", 0.5)}
    found = fitted(y, model | {"bounds": {name: {"min": -0.3, "max": 0.5} for name in "abcd"}}, X / 10)[0]
    assert_allclose(list(found.values()), optimize.lsq_linear(powers, y, (-0.3, 0.5), "bvls").x, atol=1e-11)


@pytest.mark.parametrize(
    ("formula", "start", "knot"),
    [
        ("a + b*abs(x - k)", {"a": 1, "b": 1, "k": 8.5}, lambda found: found["k"]),
        ("a + abs(b*x - k)", {"a": 1, "b": 1, "k": 8.5}, lambda found: found["k"] / found["b"]),
        ("a + abs(b*x - exp(k))", {"a": 1, "b": 1, "k": 2}, lambda found: np.exp(found["k"]) / found["b"]),
    ],
)
def test_a_knot_settles_on_a_data_point(formula, start, knot):
    y = 2 + 0.7 * np.abs(X - 9) + noise(1) - (X == 9)
    found = fitted(y, {"type": "formula", "formula": formula, "start": start})[0]
    assert knot(found) == pytest.approx(9, rel=1e-12)
    assert_allclose([found["b"], found["a"]], np.polyfit(np.abs(X - 9), y, 1), rtol=1e-7)


def test_two_knots_settle_at_once():
    y = np.abs(X - 6) + 2 * np.abs(X - 14) + noise(2) - (X == 6) - (X == 14)
    start = {"a": 1, "b": 1, "j": 5.5, "c": 1, "k": 13.3}
    found = fitted(y, {"type": "formula", "formula": "a + b*abs(x - j) + c*abs(x - k)", "start": start})[0]
    a, b, c = np.linalg.lstsq(np.column_stack([X**0, np.abs(X - 6), np.abs(X - 14)]), y)[0]
    assert_allclose(list(found.values()), [a, b, 6, c, 14], rtol=1e-8)
