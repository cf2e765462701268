"""The comparison of methods, against brute force, ODRPACK and published values."""

import math
import re
import tracemalloc
from fractions import Fraction
from itertools import combinations
from statistics import median

import numpy as np
import pytest
from scipy import optimize, stats

import reportgen
from reportgen.analysis.key_figures import key_figures
from reportgen.analysis.models.pairs import deming, passing_bablok
from reportgen.analysis.numerics import pairwise_slopes
from reportgen.errors import ReportError

METHODS = ["deming", "weighted_deming", "passing_bablok"]


def pairs(n=60, seed=2, sd=0.2, cv=0.0, slope=1.0, intercept=0.0, low=1, decimals=2):
    random = np.random.default_rng(seed)
    levels = random.uniform(low, 10, n)
    true = np.array([levels, intercept + slope * levels])
    return (true + random.normal(size=true.shape) * (sd + cv * true)).round(decimals)


def compared(method, x, y, columns_of=None, **keys):
    model = {"method": method} if isinstance(method, str) else method
    return reportgen.analyze({"x": "x", "y": "y", "model": model} | keys, {"x": x, "y": y} | (columns_of or {}))


def results(*arguments, **keys):
    return compared(*arguments, **keys).to_dict()


def line_of(found, field="estimate"):
    return [each[field] for each in found["parameters"]]


def concerns(found):
    return {each["name"]: each for each in found["checks"] if each["verdict"] == "concern"}


def page(result, tmp_path):
    html = result.save(tmp_path / "r.html").read_text("utf-8")
    return " ".join(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", "", html.replace("</t", " </t")).split())


def by_eigenvector(x, y, ratio, weights=None):
    """The major axis, once y is scaled to have the errors of x."""
    vector = np.linalg.eigh(np.cov(x, y * ratio**0.5, aweights=weights))[1][:, 1]
    slope = vector[1] / vector[0] / ratio**0.5
    return np.array([np.average(y - slope * x, weights=weights), slope])


def by_linnet(x, y, ratio):
    a, b = by_eigenvector(x, y, ratio)
    for _ in range(25):
        true_x = (x + ratio * b * (y - a)) / (1 + ratio * b * b)
        a, b = by_eigenvector(x, y, ratio, (true_x + ratio * (a + b * true_x)) ** -2.0)
    return np.array([a, b])


def by_definition(x, y):
    """Passing and Bablok's estimates and intervals, in fractions."""
    points = [(Fraction(str(u)), Fraction(str(v))) for u, v in zip(x, y)]
    steps = [(c - a, d - b) for (a, b), (c, d) in combinations(points, 2) if (a, b) != (c, d)]
    slopes = sorted(rise / run if run else math.copysign(math.inf, rise) for run, rise in steps if rise != -run)
    n, count, shift = len(x), len(slopes), sum(each < -1 for each in slopes)
    first = round((count - stats.norm.ppf(0.975) * math.sqrt(n * (n - 1) * (2 * n + 5) / 18)) / 2)
    slope = (slopes[(count - 1) // 2 + shift] + slopes[count // 2 + shift]) / 2
    lower, upper = slopes[first + shift - 1], slopes[count - first + shift]
    return [
        [float(median(v - a * u for u, v in points)), float(b)]
        for a, b in [(slope, slope), (upper, lower), (lower, upper)]
    ]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("ratio", [0.25, 1, 4])
def test_deming_is_orthogonal_distance_regression(ratio):
    odr, (x, y) = pytest.importorskip("scipy.odr"), pairs(sd=0.6, slope=1.3)
    data = odr.RealData(x, y, sx=ratio**0.5, sy=1.0)
    slope, intercept = odr.ODR(data, odr.unilinear, [1, 0], sstol=1e-15, partol=1e-15).run().beta
    found = results({"method": "deming", "error_ratio": ratio}, x, y)
    assert line_of(found) == pytest.approx([intercept, slope], abs=1e-5)


def test_deming_minimises_the_distances():
    x, y = pairs(sd=0.6, slope=0.7)
    best = optimize.least_squares(lambda line: (y - line[0] - line[1] * x) / np.hypot(1, 2**0.5 * line[1]), [0, 1])
    assert line_of(results({"method": "deming", "error_ratio": 2}, x, y)) == pytest.approx(best.x, abs=1e-4)


@pytest.mark.parametrize(("method", "fit"), [("deming", by_eigenvector), ("weighted_deming", by_linnet)])
def test_errors_are_those_of_leaving_out_each_pair(method, fit):
    x, y = pairs(25, sd=0, cv=0.08, slope=1.1)
    lines = np.array([fit(np.delete(x, at), np.delete(y, at), 2) for at in range(25)])
    derived = {"bias": "intercept + (slope - 1) * 4"}
    found = results({"method": method, "error_ratio": 2}, x, y, predict=[4], derived=derived)
    line, se = fit(x, y, 2), 24**0.5 * lines.std(axis=0)
    assert line_of(found) == pytest.approx(line)
    assert line_of(found, "lower") == pytest.approx(line - stats.t.ppf(0.975, 23) * se)
    bias, spread = line @ [1, 4] - 4, 24**0.5 * np.std(lines @ [1, 4])
    for each in (found["predictions"][0]["bias"], found["derived"][0]):
        assert [each["estimate"], each["upper"]] == pytest.approx([bias, bias + stats.t.ppf(0.975, 23) * spread])
    assert line_of(found, "p_value") == [None, None]


def test_the_weighted_jackknife_of_many_pairs_is_close_to_refitting(monkeypatch):
    x, y = pairs(501, sd=0.05, cv=0.1)
    quick = line_of(results("weighted_deming", x, y), "se")
    monkeypatch.setattr(deming, "MAX_PAIRS_REFITTED", 501)
    assert quick == pytest.approx(line_of(results("weighted_deming", x, y), "se"), rel=0.005)


@pytest.mark.parametrize("seed", range(12))
def test_passing_bablok_follows_its_definition_through_ties(seed, monkeypatch):
    monkeypatch.setattr(pairwise_slopes, "MIN_SAMPLE", 30)  # so that slopes are sampled, as those of many pairs are
    x, y = pairs(30 + seed, seed, sd=0.6, slope=1.1, low=3, decimals=[0, 1, 2, 12][seed % 4])
    found = results("passing_bablok", x, y)
    lines = [line_of(found, field) for field in ("estimate", "lower", "upper")]
    assert np.array(lines) == pytest.approx(np.array(by_definition(x, y)), abs=1e-11)
    assert line_of(found, "se") == [None, None]


def test_slopes_of_minus_one_are_seen_where_floats_miss_them():
    x, y = pairs(80, sd=0.5, decimals=1)
    left, right = np.triu_indices(80, 1)
    steps = np.rint(10 * np.array([x[left] - x[right], y[left] - y[right]]))
    exactly = np.sum((steps.sum(axis=0) == 0) & (steps[0] != 0))
    cut = pairwise_slopes.PairwiseSlopes(*pairwise_slopes.in_whole_steps(x, y)[:2]).cut(-1, 1)
    in_floats = np.sum((x[left] - x[right] == y[right] - y[left]) & (steps[0] != 0))
    assert in_floats < exactly == cut.through - cut.below


@pytest.mark.parametrize("decimals", [0, 9])
def test_ranking_slopes_takes_little_memory(decimals):
    x, y = pairs(20_000, decimals=decimals)
    tracemalloc.start()
    slope = passing_bablok.passing_bablok(x, y, 0.95).line[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert slope == pytest.approx(1, abs=0.005) and peak < 40e6


def test_the_cusum_is_smirnovs_test_of_the_points_above_against_those_below():
    x, y = pairs(80, decimals=9)
    found = results("passing_bablok", x, y := y - 0.02 * y**2)
    intercept, slope = line_of(found)
    along, is_above = x + slope * y, y > intercept + slope * x
    distance = stats.ks_2samp(along[is_above], along[~is_above]).statistic
    assert found["fit"]["cusum"] == pytest.approx(40 * distance)
    assert found["fit"]["cusum_p_value"] == pytest.approx(stats.kstwobign.sf(distance * 20**0.5))


@pytest.mark.parametrize("n", [60, 1500])
def test_the_bootstrap_is_seeded_and_as_wide_as_the_estimate_varies(n):
    samples = [pairs(n, seed, decimals=6) for seed in range(60)]
    spread = np.std([passing_bablok.passing_bablok(x, y, 0.95).line @ [1, 9] for x, y in samples])
    x, y = samples[0]
    first, again = (
        results("passing_bablok", *each, predict=[9])["predictions"] for each in [(x, y), (x[::-1], y[::-1])]
    )
    assert first[0]["bias"] == pytest.approx(again[0]["bias"])
    assert first[0]["mean_upper"] - first[0]["mean_lower"] == pytest.approx(2 * 1.96 * spread, rel=0.35)


def test_the_intercept_of_results_around_zero_has_a_real_interval():
    x, y = pairs(100) - 5.5
    found = results("passing_bablok", x, y)["parameters"][0]
    assert found["upper"] - found["lower"] == pytest.approx(2 * 1.96 * 1.25 * 0.2 * 2**0.5 / 10, rel=0.4)


def test_limits_of_agreement_are_those_of_bland_and_altman():
    """Peak flow by the mini and the large meter, from their paper of 1986: a mean of 2.1 and an SD of 38.8."""
    large = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
    mini = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]
    found = results("deming", large, mini, limits=["agreement.upper_limit.upper < 100", "agreement.sd < 39"])
    agreement, paired = found["agreement"], stats.ttest_rel(mini, large).confidence_interval()
    assert [agreement["bias"]["estimate"], agreement["sd"]] == pytest.approx([2.1, 38.8], abs=0.05)
    assert [agreement["bias"]["lower"], agreement["bias"]["upper"]] == pytest.approx(list(paired))
    assert agreement["upper_limit"]["estimate"] == pytest.approx(2.1 + 1.96 * 38.8, abs=0.1)
    assert agreement["upper_limit"]["se"] == pytest.approx(38.8 * (3 / 17) ** 0.5, rel=0.01)
    assert [each["passed"] for each in found["limits"]] == [False, True]


def spoiled(rows):
    x, y = pairs()
    return x, y + 3 * (np.arange(60) < rows)


@pytest.mark.parametrize(
    ("method", "data", "expected"),
    [
        ("deming", pairs(), set()),
        ("passing_bablok", pairs(sd=0, cv=0.04), set()),
        ("weighted_deming", pairs(sd=0, cv=0.04), set()),
        ("deming", pairs(5000, decimals=0), set()),
        ("passing_bablok", pairs(5000, decimals=0), {"ties"}),
        ("passing_bablok", pairs(2000, slope=1.045, decimals=1, sd=0.07, low=7), {"ties"}),
        ("deming", spoiled(4), {"outliers"}),
        ("passing_bablok", spoiled(1), {"outliers"}),
        ("deming", pairs(slope=1.2, intercept=-1), {"agreement"}),
        ("deming", pairs(low=9), {"range"}),
        ("deming", (pairs()[0], 12 - pairs()[1]), {"range"}),
        ("passing_bablok", (pairs()[0], 88.4 * pairs()[1]), {"same_units", "agreement"}),
        ("passing_bablok", (pairs()[0], pairs()[1] - 0.05 * (pairs()[1] - 5.5) ** 2), {"linearity"}),
    ],
)
def test_checks_notice_what_is_wrong_and_no_more(method, data, expected):
    assert concerns(results(method, *data)).keys() == expected


def test_each_deming_fit_offers_the_other_where_that_suits():
    growing, even = pairs(100, sd=0, cv=0.05), pairs(100)
    for method, data, other in [("deming", growing, "weighted_deming"), ("weighted_deming", even, "deming")]:
        found = concerns(results({"method": method, "error_ratio": 2}, *data, limits=["slope > 0"]))
        assert found["equal_variance"]["remedy"] == f"model: {{method: {other}, error_ratio: 2}}"
    assert [results("passing_bablok", *each)["agreement"]["scale"] for each in (growing, even)] == [
        "percent",
        "absolute",
    ]


def test_duplicates_of_a_sample_are_noticed():
    x, y = np.repeat(pairs(30), 2, axis=1) + np.random.default_rng(0).normal(0, 0.03, (2, 60))
    assert "independence" in concerns(results("deming", x, y, {"sample": np.arange(60) // 2}, id="sample"))


def test_results_in_different_units_have_no_differences():
    columns = {"x": {"unit": "mg/dL"}, "y": {"unit": "mg/L"}}
    found = results("deming", *pairs(), columns=columns, predict=[5])
    assert "agreement" not in found and "bias" not in found["predictions"][0] and "same_units" in concerns(found)
    assert "agreement" in results("deming", *pairs(), columns={"x": {"unit": "µg/mL"}, "y": {"unit": "mg/L"}})


def test_groups_are_tested_for_equal_slopes():
    x, y = np.hstack([pairs(), pairs(seed=3, slope=1.05)])
    found = results("deming", x, y, {"lot": ["a"] * 60 + ["b"] * 60}, group="lot")["groups"]
    first, second = (each["parameters"][1] for each in found["fits"])
    z = (first["estimate"] - second["estimate"]) / math.hypot(first["se"], second["se"])
    assert found["equal_slopes"]["statistic"] == pytest.approx(z * z)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("design", "said"),
    [
        ({}, "No proportional or constant bias is shown"),
        ({"slope": 1.1}, "The slope differs from 1: there is a proportional bias of +"),
        ({"intercept": 1}, "There is a constant bias; no proportional bias is shown"),
        ({"n": 8, "cv": 0.12}, "too wide to show or to rule out a bias"),
    ],
)
def test_page_one_speaks_of_bias_and_not_of_least_squares(method, design, said, tmp_path):
    text = page(compared(method, *pairs(**{"sd": 0.05, "cv": 0.02} | design), sections="full", predict=[5]), tmp_path)
    assert said in text and "line of identity" in text and "Bland–Altman" in text and "Bias at 5" in text
    assert not re.search("R²|APA|not cause|is zero|rises by|Correlation|regressed|undefined", text)


@pytest.mark.parametrize(
    ("method", "data", "keys", "message"),
    [
        ("weighted_deming", ([1, 2, 3, 4, 5], [1, 2, 0, 4, 5]), {}, "line 3: y is 0, but weighted_deming"),
        ("deming", pairs(4), {}, "needs at least 5"),
        ("deming", ([2] * 6, range(6)), {}, "x is 2 in every"),
        ("deming", (range(6), [2] * 6), {}, "y is 2 in every"),
        ("deming", ([2, 2, 2, 2, 2, 3], range(6)), {}, "every row but one"),
        ("passing_bablok", (pairs()[0], -pairs()[1] / 2), {}, "does not rise with"),
        ("deming", pairs(), {"x": ["x", "x^2"]}, "takes one x"),
        ({"method": "deming", "type": "power"}, pairs(), {}, "not a curve"),
        ({"method": "deming", "degree": 2}, pairs(), {}, 'no "degree"'),
        ({"method": "deming", "intercept": False}, pairs(), {}, "needs its intercept"),
        ({"method": "deming", "family": "poisson"}, pairs(), {}, "poisson family"),
        ({"method": "passing_bablok", "error_ratio": 2}, pairs(), {}, 'needs "method: deming"'),
        ("deming", pairs(), {"weights": "1/x"}, 'no "weights"'),
        ("deming", pairs(), {"subject": "x"}, 'no "subject"'),
        ("deming", pairs(), {"calibration": {"tolerance": "15%"}}, "cannot serve a calibration"),
        ("deming", pairs(), {"columns": {"x": {"uncertainty": 0.1}}}, "no stated uncertainties"),
        ("passing_bablok", pairs(), {"tests": [{"parameter": "slope", "value": 1}]}, "no standard errors"),
        ("passing_bablok", pairs(decimals=0), {"derived": {"b": "slope"}}, "would seem exact"),
        ("passing_bablok", pairs(), {"derived": {"b": "slope"}, "columns": {"y": {"systematic": "1%"}}}, "in steps"),
    ],
)
def test_what_a_method_cannot_take_is_refused(method, data, keys, message):
    with pytest.raises(ReportError, match=re.escape(message)):
        reportgen.analyze(
            {"x": "x", "y": "y", "model": {"method": method} if isinstance(method, str) else method} | keys,
            {"x": list(data[0]), "y": list(data[1])},
        )


def test_a_constant_bias_that_only_the_ranks_show_is_called_borderline(tmp_path):
    x, y = pairs(100, decimals=6)
    found = results("passing_bablok", x, y, predict=[0])
    ranks, resampled = found["parameters"][0]["lower"], found["predictions"][0]["mean_lower"]
    assert resampled < ranks
    assert "borderline" in page(compared("passing_bablok", x, y - (ranks + resampled) / 2), tmp_path)
    assert "borderline" not in page(compared("passing_bablok", x, y + 1), tmp_path)


def test_a_history_follows_the_limits_of_agreement():
    analysed = compared("passing_bablok", *pairs())._printable.analysed
    assert {"slope", "agreement.bias", "agreement.upper_limit"} <= {each.name for each in key_figures(analysed)}
