"""Linear models against statsmodels, exact arithmetic, and their own symmetries."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.outliers_influence import variance_inflation_factor

import reportgen
from reportgen.errors import ReportError

# Our keys, and the same model for statsmodels with its terms in our order.
MODELS = {
    "line": ({"x": "a"}, "y ~ a"),
    "through zero": ({"x": ["a", "b"], "model": {"intercept": False}}, "y ~ 0 + a + b"),
    "cubic": ({"x": "a", "model": {"degree": 3}}, "y ~ a + I(a**2) + I(a**3)"),
    "centred": ({"x": ["a", "b", "a*b"], "model": {"center": True}}, "y ~ center(a) * center(b)"),
    "category": ({"x": ["g", "a", "b"]}, "y ~ g + a + b"),
    "crossed": ({"x": ["g", "a", "a*g"]}, "y ~ g + a + a:g"),
    "cell means": ({"x": ["g", "a"], "model": {"intercept": False}}, "y ~ 0 + g + a"),
    "logs": ({"x": ["log(a)", "b"], "y": "log(y)"}, "np.log(y) ~ np.log(a) + b"),
}
every_model = pytest.mark.parametrize("model", MODELS)


def table(seed, n=None):
    random = np.random.default_rng(seed)
    n = n or int(random.integers(18, 90))
    a, b, w = random.uniform(1, 9, n), random.normal(3, 2, n), random.uniform(0.2, 5, n)
    g = np.array(["p", "q", "r"])[random.permutation(n) % 3]
    y = 30 + 2 * a - b + 0.2 * a * (g == "q") + random.normal(0, 1 / np.sqrt(w))
    return pd.DataFrame({"a": a, "b": b, "g": g, "w": w, "y": y, "run": random.permutation(n)})


def analyse(data, **keys):
    return reportgen.analyze({"x": "a", "y": "y", **keys}, data=data).to_dict()


def column(rows, key):
    return [row[key] for row in rows]


def assert_parameters(results, reference):
    lower, upper = np.asarray(reference.conf_int()).T
    expected = {"estimate": reference.params, "se": reference.bse, "p_value": reference.pvalues}
    for key, values in (expected | {"lower": lower, "upper": upper}).items():
        assert_allclose(column(results["parameters"], key), values, rtol=1e-7, err_msg=key)
    assert_allclose(results["covariance"], reference.cov_params(), rtol=1e-7, atol=1e-13)


@every_model
@pytest.mark.parametrize("weights", ["", "w"])
@pytest.mark.parametrize("seed", range(3))
def test_fit_agrees_with_statsmodels(model, weights, seed):
    (keys, formula), data = MODELS[model], table(seed)
    results = analyse(data, weights=weights, **keys)
    reference = smf.wls(formula, data, weights=data.w if weights else 1.0).fit()
    assert_parameters(results, reference)
    # statsmodels does not count σ among the parameters.
    expected = {"rss": reference.ssr, "aic": reference.aic + 2, "bic": reference.bic + np.log(len(data))}
    if model != "cell means":  # there statsmodels finds the hidden constant, and R and we do not look for it
        expected |= {"r_squared": reference.rsquared, "adj_r_squared": reference.rsquared_adj, "f": reference.fvalue}
    assert {key: results["fit"][key] for key in expected} == pytest.approx(expected, rel=1e-8)


@every_model
@pytest.mark.parametrize("kind", ["hc0", "hc1", "hc2", "hc3"])
def test_robust_errors(model, kind):
    (keys, formula), data = MODELS[model], table(3)
    results = analyse(data, weights="w", standard_errors=kind, **keys)
    reference = smf.wls(formula, data, weights=data.w).fit(cov_type=kind.upper(), use_t=True)
    assert_parameters(results, reference)
    tested = np.eye(len(reference.params))[int("0 +" not in formula) :]
    assert results["fit"]["f"] == pytest.approx(reference.f_test(tested).fvalue, rel=1e-7)


@pytest.mark.parametrize(("n", "lag"), [(40, 3), (100_000, 18)])
def test_newey_west_follows_run_order(n, lag):
    data = table(4, n)
    reference = smf.ols("y ~ a + b", data.sort_values("run")).fit(cov_type="HAC", cov_kwds={"maxlags": lag}, use_t=True)
    assert_parameters(analyse(data, x=["a", "b"], order="run", standard_errors="hac"), reference)


@pytest.mark.parametrize("weights", ["", "w"])
def test_type_two_anova(weights):
    data = table(5)
    terms = {"a": "a", "g": "g", "b": "b", "a*g": "a:g"}
    reference = smf.wls("y ~ a*g + b", data, weights=data.w if weights else 1.0).fit()
    expected = sm.stats.anova_lm(reference, typ=2).loc[list(terms.values())]
    rows = analyse(data, x=list(terms), weights=weights)["anova"]
    for ours, theirs in {"df": "df", "sum_of_squares": "sum_sq", "statistic": "F", "p_value": "PR(>F)"}.items():
        assert_allclose(column(rows, ours), expected[theirs], rtol=1e-7)


def test_vif_and_standardised_coefficients():
    data = table(6).assign(c=lambda d: d.a + d.w)
    names = ["a", "b", "c"]
    found = analyse(data, x=names)["parameters"][1:]
    design = sm.add_constant(data[names]).to_numpy()
    assert_allclose(column(found, "vif"), [variance_inflation_factor(design, at) for at in (1, 2, 3)])
    scores = data[[*names, "y"]].apply(stats.zscore)
    assert_allclose(column(found, "standardized"), sm.OLS(scores.y, scores[names]).fit().params)


def test_predictions_use_the_new_points_weight_and_come_back_from_logs():
    data, new = table(7), np.array([4.0, 5.0, 20.0])
    found = analyse(data, y="log(y)", weights="1/a", predict=[4, 5, 20], confidence="90%")["predictions"]
    reference = sm.WLS(np.log(data.y), np.vander(data.a, 2), 1 / data.a).fit()
    frame = reference.get_prediction(np.vander(new, 2), weights=1 / new).summary_frame(alpha=0.1)
    names = {"estimate": "mean", "mean_lower": "mean_ci_lower", "new_upper": "obs_ci_upper"}
    for ours, theirs in names.items():
        assert_allclose(column(found, ours), frame[theirs])
        assert_allclose(column(column(found, "original_scale"), ours), np.exp(frame[theirs]))
    assert column(found, "extrapolated") == [False, False, True]
    assert found[0]["original_scale"]["meaning"] == "median"


def test_prediction_interval_is_null_where_the_weight_is_unknown():
    without, given = analyse(table(7), weights="w", predict=[4, {"a": 4, "w": 2}])["predictions"]
    assert without["new_lower"] is None
    assert given["new_lower"] < given["mean_lower"] == without["mean_lower"]


def test_correlation_and_one_sided_test():
    data = table(8)
    results = analyse(data, tests=[{"parameter": "slope", "value": 1.9, "alternative": "greater"}])
    pearson, line = stats.pearsonr(data.a, data.y), stats.linregress(data.a, data.y)
    found = [results["correlation"][key] for key in ("r", "p_value", "lower", "upper")]
    assert_allclose(found, [*pearson, *pearson.confidence_interval()])
    assert results["correlation"]["reverse"]["slope"] == pytest.approx(stats.linregress(data.y, data.a).slope)
    assert results["tests"][0]["p_value"] == pytest.approx(stats.t.sf((line.slope - 1.9) / line.stderr, len(data) - 2))


def test_comparison_tests_nested_models_on_their_shared_rows():
    data = table(9)
    data.loc[:3, "b"] = np.nan
    entries = [{"x": ["a", "b"]}, {"x": ["a", "b", "g"]}, {"x": ["b", "w"]}, {"x": ["a", "b"], "y": "log(y)"}]
    results = analyse(data, compare=entries)
    one, two, three = (smf.ols(f"y ~ {terms}", data.dropna()).fit() for terms in ("a", "a + b", "a + b + g"))
    _, third, unrelated, logged = results["comparison"]
    assert results["fit"]["n"] == len(data) == third["fit"]["n"] + 4
    assert third["f_test"]["statistic"] == pytest.approx(three.compare_f_test(one)[0])
    assert third["step"]["p_value"] == pytest.approx(three.compare_f_test(two)[1])
    assert third["step"]["delta_r_squared"] == pytest.approx(three.rsquared - two.rsquared)
    assert "f_test" not in unrelated
    assert "f_test" not in logged


@pytest.mark.parametrize("errors", ["classical", "hc3"])
def test_groups(errors):
    data = table(10)
    groups = analyse(data, group="g", weights="w", standard_errors=errors)["groups"]
    options = {"cov_type": "HC3", "use_t": True} if errors == "hc3" else {}
    parallel, separate = (smf.wls(each, data, weights=data.w).fit(**options) for each in ("y ~ g + a", "y ~ g * a"))
    assert groups["equal_slopes"]["p_value"] == pytest.approx(separate.f_test(np.eye(6)[4:]).pvalue)
    assert groups["equal_intercepts"]["p_value"] == pytest.approx(parallel.f_test(np.eye(4)[1:3]).pvalue)
    for fit, (name, own) in zip(groups["fits"], data.groupby("g"), strict=True):
        assert fit["name"] == name
        assert_parameters(fit, smf.wls("y ~ a", own, weights=own.w).fit(**options))


def statistics_of(results):
    """What no change of origin or unit may alter."""
    tests = {name: test["statistic"] for name, test in results["diagnostics"].items() if test}
    return tests | {
        "t": abs(results["parameters"][-1]["statistic"]),
        "r_squared": results["fit"]["r_squared"],
        "cook": results["influential"][0]["cooks_distance"],
    }


@pytest.mark.parametrize("model", ["line", "cubic", "centred", "category", "crossed"])
@pytest.mark.parametrize(
    "change",
    [
        lambda d: d.assign(a=d.a + 1.7e9, y=d.y - 1e6),
        lambda d: d.assign(a=d.a * 1e-12, y=d.y * 1e12, w=d.w * 1e7),
        lambda d: d.assign(a=d.a * -1e12, y=d.y * -1e-12),
        lambda d: d.sample(frac=1, random_state=0),
    ],
    ids=["shifted", "scaled", "mirrored", "reordered"],
)
def test_statistics_do_not_depend_on_origin_unit_or_row_order(model, change):
    keys, data = MODELS[model][0] | {"weights": "w", "order": "run"}, table(11)
    data["a"] = (data.a * 1024).round() / 1024  # so that shifting rounds nothing
    before, after = analyse(data, **keys), analyse(change(data), **keys)
    assert statistics_of(after) == pytest.approx(statistics_of(before), rel=1e-6)
    assert column(after["checks"], "verdict") == column(before["checks"], "verdict")


def exact_polynomial(x, y, degree):
    """The normal equations, solved in fractions."""
    powers = np.array([[Fraction(value) ** power for power in range(degree + 1)] for value in x])
    rows = powers.T @ np.column_stack([powers, [Fraction(value) for value in y]])
    for at in range(degree + 1):
        pivot = rows[at] / rows[at, at]
        rows = rows - np.outer(rows[:, at], pivot)
        rows[at] = pivot
    return rows[:, -1].astype(float)


@pytest.mark.parametrize(("start", "degree"), [(-9, 10), (1000, 5), (1.7e9, 2)])
def test_ill_conditioned_polynomials_keep_thirteen_digits(start, degree):
    random = np.random.default_rng(12)
    x, y = start + random.uniform(0, 6, 40), random.normal(size=40)
    results = analyse({"a": x, "y": y}, model={"degree": degree})
    assert_allclose(column(results["parameters"], "estimate"), exact_polynomial(x, y, degree), rtol=1e-13)


def test_zero_weight_leaves_the_row_out():
    data = table(13)
    data.loc[:2, "w"] = 0
    assert analyse(data, weights="w")["fit"] == pytest.approx(analyse(data[3:], weights="w")["fit"])


@pytest.mark.parametrize(("slope", "r_squared"), [(0.1, 1), (0, None)])
def test_exact_fit_has_no_tests(slope, r_squared):
    x = np.arange(12.0)
    results = analyse({"a": x, "y": 0.3 + slope * x})
    assert column(results["parameters"], "estimate") == pytest.approx([0.3, slope])
    assert column(results["parameters"], "p_value") == [None, None]
    assert results["fit"]["r_squared"] == r_squared
    assert set(column(results["checks"], "verdict")) == {"unknown"}


def test_overflowing_sums_give_no_correlation_rather_than_a_wrong_one():
    data = table(14)
    assert analyse(data.assign(a=data.a * 1e160))["correlation"]["r"] is None


@pytest.mark.parametrize(
    ("change", "keys", "says"),
    [
        (lambda d: d.assign(c=2 * d.a + 1), {"x": ["a", "b", "c"]}, "terms a and c depend"),
        (lambda d: d.assign(a=3.0), {}, "a is 3 in every"),
        (lambda d: d[:3], {"x": ["a", "b"]}, "at least 4"),
        (lambda d: d.assign(w=-d.w), {"weights": "w"}, "weight is negative"),
        (lambda d: d.assign(g=["only", *d.g[1:]]), {"x": ["a", "g"], "standard_errors": "hc3"}, "Use hc1"),
    ],
)
def test_impossible_fits_are_refused(change, keys, says):
    with pytest.raises(ReportError, match=says):
        analyse(change(table(15)), **keys)
