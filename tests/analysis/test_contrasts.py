"""Means, differences, simple slopes and optima agree with R's emmeans, SciPy and statsmodels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from printed import Printed, dataset, marks
from scipy import stats
from statsmodels.stats.oneway import anova_oneway

import reportgen
from reportgen.analysis.numerics.simultaneous import all_pairs, correlated
from reportgen.document.charts import Dots, Notes, Segments
from reportgen.errors import ReportError

FROM_R = json.loads(Path(__file__).with_name("emmeans.json").read_text())
FIELDS = ("estimate", "se", "df", "lower", "upper", "p_value")
CARS = dataset("mtcars")
LOOMS = dataset("warpbreaks").drop([0, 1, 2, 3, 19, 29, 30, 49])
CODED = {"columns": {name: {"type": "category"} for name in ("cyl", "gear", "am", "carb")}, "y": "mpg"}
TWO_WAY = {"x": ["wool", "tension", "wool*tension"], "y": "breaks", "contrasts": "tension"}
AGAINST = CODED | {"contrasts": [{"of": "carb", "against": 1}]}
ONE_WAY = {"x": "g", "y": "y"}
DESIGNS = {
    "unbalanced": (TWO_WAY, LOOMS, "tension"),
    "covariates": (CODED | {"x": ["wt", "hp", "am", "cyl"]}, CARS, "cyl"),
    "weighted": (CODED | {"x": ["wt", "cyl"], "weights": "1/wt"}, CARS, "cyl"),
    "slopes": (CODED | {"x": ["wt", "cyl", "wt*cyl"]}, CARS, "wt by cyl"),
    "counts": (TWO_WAY | {"model": {"family": "poisson"}}, LOOMS, "tension"),
    "empty_cell": (CODED | {"x": ["cyl", "gear", "cyl*gear"]}, CARS, "cyl | 5"),
    "control": (AGAINST | {"x": "carb"}, CARS, "carb"),
    "control_with_covariates": (AGAINST | {"x": ["wt", "hp", "qsec", "carb"]}, CARS, "carb"),
}


def families(config, data):
    return {each["name"]: each for each in reportgen.analyze(config, data).to_dict()["contrasts"]}


def groups(sizes, means=0.0, deviations=1.0, seed=1):
    codes, random = np.repeat(np.arange(len(sizes)), sizes), np.random.default_rng(seed)
    means, deviations = np.broadcast_arrays(means, deviations, sizes)[:2]
    return pd.DataFrame({"g": [f"g{each}" for each in codes], "y": random.normal(means[codes], deviations[codes])})


def samples(data):
    return [rows.y.to_numpy() for _, rows in data.groupby("g")]


def checks(config, data):
    return {each["name"]: each for each in reportgen.analyze(config, data).to_dict()["checks"]}


@pytest.mark.parametrize("name", DESIGNS)
def test_differences_agree_with_emmeans(name):
    config, data, family = DESIGNS[name]
    found = [[each[field] or np.inf for field in FIELDS] for each in families(config, data)[family]["differences"]]
    expected = FROM_R[name].values() if isinstance(FROM_R[name], dict) else FROM_R[name]
    assert_allclose(found, np.array([*expected], float), rtol=1e-6, atol=3e-4 if "control" in name else 1e-6)


@pytest.mark.parametrize(("levels", "df"), [(2, 1), (3, 2.5), (5, 12), (12, 4), (50, 200)])
def test_tukeys_distribution(levels, df):
    t, tukey = np.array([0.05, 1, 2.5, 4, 6]), all_pairs(levels)
    assert_allclose(tukey.p_values(t, np.full(5, df)), stats.studentized_range.sf(t * 2**0.5, levels, df), rtol=1e-5)
    (critical,) = tukey.critical_values(0.99, np.array([df]))
    assert stats.studentized_range.sf(critical * 2**0.5, levels, df) == pytest.approx(0.01, rel=1e-6)


def test_dunnetts_published_values_and_independent_contrasts():
    """Dunnett (1964), table II: two-sided, at 95%."""
    for count, df, critical in [(2, 5, 3.03), (4, 10, 2.89), (9, 20, 2.95), (6, np.inf, 2.57)]:
        family = correlated((np.ones((count, count)) + np.eye(count)) / 2)
        assert family.critical_values(0.95, np.array([df]))[0] == pytest.approx(critical, abs=0.005)
    z = np.array([1.0, 3, 6])
    sidak = -np.expm1(4 * np.log1p(-2 * stats.norm.sf(z)))
    assert_allclose(correlated(np.eye(4)).p_values(z, np.full(3, np.inf)), sidak, rtol=1e-6)


def test_welchs_t_and_f_and_the_interval_of_a_new_point():
    two, four = groups([20, 6], deviations=[1, 3]), groups([12, 5, 7, 9], deviations=[1, 3, 2, 1])
    found, expected = (
        families(ONE_WAY, two)["g"]["differences"][0],
        stats.ttest_ind(*samples(two)[::-1], equal_var=False),
    )
    assert_allclose(
        [found[name] for name in FIELDS[2:]], [expected.df, *expected.confidence_interval(), expected.pvalue]
    )
    results = reportgen.analyze(ONE_WAY | {"predict": ["g1"]}, four).to_dict()
    (row,), expected, noisy = results["anova"], anova_oneway(samples(four)), samples(four)[1]
    assert_allclose(
        [row["statistic"], row["error_df"], row["p_value"]], [expected.statistic, expected.df[1], expected.pvalue]
    )
    reach = stats.t.ppf(0.975, 4) * noisy.std(ddof=1) * 1.2**0.5
    assert results["predictions"][0]["new_upper"] == pytest.approx(noisy.mean() + reach)


@pytest.mark.parametrize(
    ("sizes", "keys", "is_welch"),
    [
        ([6, 4], {}, False),
        ([7, 4], {}, True),
        ([9, 3], {}, True),
        ([9, 2], {}, False),
        ([9, 9, 4], {}, False),
        ([9, 9, 5], {}, True),
        ([9, 4], {"standard_errors": "classical"}, False),
        ([9, 4], {"weights": "2"}, False),
        ([4, 4], {"standard_errors": "welch"}, True),
    ],
)
def test_when_welchs_errors_are_used(sizes, keys, is_welch):
    assert ("Welch" in Printed(reportgen.analyze(ONE_WAY | keys, groups(sizes))).text) == is_welch


def test_a_control_with_no_scatter_is_a_concern_whose_remedy_is_the_one_sample_test():
    data = groups([3, 3], [100, 70], [0, 10]).round(0)
    assert checks(ONE_WAY, data)["equal_variance"]["remedy"] == "standard_errors: welch"
    (found,) = families(ONE_WAY | {"standard_errors": "welch"}, data)["g"]["differences"]
    assert found["p_value"] == pytest.approx(stats.ttest_1samp(samples(data)[1], 100).pvalue)
    with pytest.raises(ReportError, match="has only one row"):
        reportgen.analyze(ONE_WAY | {"standard_errors": "welch"}, data[2:])


def test_without_an_intercept_the_levels_are_still_tested_for_equality():
    data = groups([5, 5, 5], [10, 11, 12])
    page = Printed(reportgen.analyze(ONE_WAY | {"model": {"intercept": False}}, data))
    page.says("F(2, 12) = #", stats.f_oneway(*samples(data)).statistic)


def test_a_table_of_words_alone_is_read(tmp_path):
    (path := tmp_path / "d.csv").write_text("g,y\n" + "a,dead\n" * 3 + "a,alive\nb,dead\n" * 2 + "b,alive\n" * 5)
    (found,) = families(ONE_WAY | {"model": {"family": "binomial"}}, path)["g"]["differences"]
    assert found["ratio"]["estimate"] == pytest.approx((2 / 5) / (3 / 2))


def test_unequal_scatter_is_offered_welch_which_clears_it():
    data = groups([15, 15, 15], deviations=[1, 1, 5])
    assert checks(ONE_WAY, data)["equal_variance"]["remedy"] == "standard_errors: welch"
    assert reportgen.analyze(ONE_WAY | {"standard_errors": "welch"}, data).to_dict()["verdict"] == "sound"


def test_a_typing_error_shows_under_welch_and_among_pairs():
    data = groups([20, 7], 10.0)
    data.loc[24, "y"] *= 10
    assert "line: 25" in checks(ONE_WAY, data)["outliers"]["remedy"]
    pairs = groups([12, 12], deviations=0.1).assign(who=[*range(12)] * 2)
    pairs["y"] += 10.0 * pairs.who
    assert checks(ONE_WAY | {"subject": "who"}, pairs)["outliers"]["verdict"] == "ok"
    pairs.loc[15, "y"] += 3
    assert "One pair’s difference lies far" in Printed(reportgen.analyze(ONE_WAY | {"subject": "who"}, pairs)).text


@pytest.mark.parametrize("sizes", [[40, 40], [30, 30, 30]])
def test_a_concern_about_normality_quotes_the_rank_test(sizes):
    data = groups(sizes, np.arange(len(sizes)) / 4).assign(y=lambda rows: np.exp(rows.y) - 5)
    test = stats.kruskal(*samples(data)) if sizes[2:] else stats.mannwhitneyu(*samples(data), method="exact")
    name = "Kruskal–Wallis" if sizes[2:] else "Mann–Whitney"
    Printed(reportgen.analyze(ONE_WAY, data)).says(f"({name} test, p = #)", test.pvalue)


def test_ratios_and_geometric_means():
    data = groups([6, 6], [1, 2], 0.3).assign(y=lambda rows: np.exp(rows.y))
    result = reportgen.analyze({"x": "g", "y": "log10(y)"}, data)
    first, second = map(stats.gmean, samples(data))
    (family,) = result.to_dict()["contrasts"]
    assert family["estimates"][0]["original_scale"]["estimate"] == pytest.approx(first)
    assert family["differences"][0]["ratio"]["estimate"] == pytest.approx(second / first)
    Printed(result).says("Ratio, g1 / g0 = #;", second / first)


def test_limits_name_differences_even_where_two_categories_share_levels():
    data = groups([8] * 4, [0, 1, 0, 5]).assign(
        a=np.repeat(["no", "yes"], 16), b=np.tile(np.repeat(["no", "yes"], 8), 2)
    )
    limits = ["`a: yes - no | yes`.lower > 2", "`a: yes - no | no`.p_value < 0.05"]
    results = reportgen.analyze({"x": ["a", "b", "a*b"], "y": "y", "limits": limits}, data[["a", "b", "y"]]).to_dict()
    assert [each["passed"] for each in results["limits"]] == [True, False]


def test_the_figure_has_every_point_apart_the_control_first_and_true_letters():
    data = groups([8] * 4, [0, 1.2, 2.4, 9]).round(0)
    page = Printed(reportgen.analyze(ONE_WAY, data))
    (panel,), found = page.panels["fit"], families(ONE_WAY, data)["g"]["differences"]
    points, letters = marks(panel, Dots)[0], dict(zip(panel.x.names, marks(panel, Notes)[0].texts))
    assert len({*zip(points.x, points.y)}) == 32
    for each in found:
        first, second = (set(letters[name]) for name in each["name"].split(" - "))
        assert first.isdisjoint(second) == (each["p_value"] < 0.05)
    (panel,) = Printed(reportgen.analyze(ONE_WAY | {"contrasts": [{"of": "g", "against": "g1"}]}, data)).panels["fit"]
    assert panel.x.names == ["g1", "g0", "g2", "g3"]
    assert 3 in marks(panel, Notes)[0].x


def test_lines_join_each_subjects_points():
    data = dataset("sleep")
    (panel,) = Printed(reportgen.analyze({"x": "drug", "y": "extra", "subject": "patient"}, data)).panels["fit"]
    lines = marks(panel, Segments)[0]
    assert_allclose(sorted(lines.y1 - lines.y0), sorted(data.extra[10:].to_numpy() - data.extra[:10].to_numpy()))


def test_an_empty_cell_has_no_mean_and_no_prediction():
    config = DESIGNS["empty_cell"][0]
    assert [each["estimate"] is None for each in families(config, CARS)["cyl | 4"]["estimates"]] == [False, False, True]
    assert "no points for cyl 8 × gear 4" in Printed(reportgen.analyze(config, CARS)).text
    with pytest.raises(ReportError, match="no finite value"):
        reportgen.analyze(config | {"predict": [{"cyl": 8, "gear": 4}]}, CARS)


def test_a_slope_for_each_level_is_checked_for_a_height_too():
    assert checks({"x": ["Temp", "Temp*Insul"], "y": "Gas"}, dataset("whiteside"))["omitted"]["remedy"] == (
        "x: [Temp, Temp*Insul, Insul]"
    )


def test_a_product_is_explained_by_simple_slopes():
    random = np.random.default_rng(2)
    data = pd.DataFrame({"Hours": random.uniform(10, 20, 60), "Tutor": np.arange(60) % 2})
    data["Score"] = 40 + data.Hours + data.Tutor * (2 * data.Hours - 15) + random.normal(0, 2, 60)
    result = reportgen.analyze({"x": ["Hours", "Tutor", "Hours*Tutor"], "y": "Score"}, data)
    fit, slopes = smf.ols("Score ~ Hours*Tutor", data).fit(), result.to_dict()["products"]
    assert len(slopes) == 5
    for each in slopes:
        at = float(each["name"].rpartition(" ")[2])
        test = fit.t_test([0, 1, 0, at] if each["name"].startswith("Hours") else [0, 0, 1, at])
        assert_allclose([each["estimate"], each["se"]], [test.effect.item(), test.sd.item()])
    page = Printed(result)
    assert "Tutor (at Hours = 0)" in page.column("parameters", 0)
    assert "products" in page.panels


def surface(formula, seed=3):
    a, b = np.array(np.meshgrid([-1.0, 0, 1], [-1.0, 0, 1], [0, 0])[:2]).reshape(2, -1)
    return pd.DataFrame(
        {"a": 80 + 5 * a, "b": 2000 + b, "y": formula(a, b) + np.random.default_rng(seed).normal(0, 0.1, 18)}
    )


SURFACE = {"x": ["a", "b"], "y": "y", "model": {"degree": 2}}


def test_the_stationary_point_and_its_errors():
    data = surface(lambda a, b: 5 + a - 2 * a * a - b * b + a * b)
    fit = smf.ols("y ~ u + v + I(u*u) + I(v*v) + u:v", data.assign(u=data.a - 80, v=data.b - 2000)).fit()

    def point(c):
        return -np.linalg.solve([[2 * c[3], c[5]], [c[5], 2 * c[4]]], c[1:3])

    c = fit.params.to_numpy()
    jacobian = np.array([point(c + step) - point(c - step) for step in 1e-7 * np.eye(6)]).T / 2e-7
    found = reportgen.analyze(SURFACE, data).to_dict()["optimum"]
    assert_allclose([each["estimate"] for each in found["at"]], np.add(point(c), [80, 2000]))
    assert_allclose(
        [each["se"] for each in found["at"]], np.diag(jacobian @ fit.cov_params().to_numpy() @ jacobian.T) ** 0.5, 1e-5
    )
    assert (found["kind"], found["extrapolated"]) == ("maximum", False)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        (lambda a, b: a * a + b * b, "Minimum y"),
        (lambda a, b: a * a - b * b, "A saddle is no optimum"),
        (lambda a, b: -a * a + b, "do not place an optimum"),
        (lambda a, b: -a * a - (b - 3) ** 2, "lies outside the runs"),
    ],
)
def test_each_kind_of_surface_is_named(formula, words):
    assert words in Printed(reportgen.analyze(SURFACE, surface(formula))).text


def test_sums_of_squares_and_standardised_coefficients_ignore_where_zero_lies():
    data = surface(lambda a, b: 2 * a + b - a * a + a * b)
    here, there = (
        reportgen.analyze(SURFACE, each).to_dict() for each in (data, data.assign(a=data.a - 80, b=data.b - 2000))
    )
    for key, field in [("anova", "sum_of_squares"), ("parameters", "standardized")]:
        assert_allclose(*([each.get(field, 0) for each in found[key]] for found in (here, there)), rtol=1e-7)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"contrasts": "wt"}, "not a category in x"),
        ({"contrasts": [{"of": "cyl", "against": 5}]}, "has no value"),
        ({"contrasts": [{"of": "cyl", "within": "cyl"}]}, "itself"),
        ({"contrasts": [{"of": "cyl", "against": 8}], "where": "hp < 140"}, "control level"),
        ({"standard_errors": "welch"}, "one category alone"),
        ({"standard_errors": "welch", "x": "wt"}, "x is a number"),
    ],
)
def test_refusals(keys, words):
    with pytest.raises(ReportError, match=words):
        reportgen.analyze(CODED | {"x": ["wt", "cyl"]} | keys, CARS)
