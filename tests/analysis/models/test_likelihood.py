"""Poisson and binomial fits, against statsmodels and against direct minimisation."""

import re

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, special, stats
from specimens import SPECIMENS

import reportgen
from reportgen.analysis.inference import surface
from reportgen.errors import ReportError

POISSON, BINOMIAL = {"family": "poisson"}, {"family": "binomial"}
RISE = stats.chi2.ppf(0.95, 1)
LINKS = sm.families.links
random = np.random.default_rng(5)
X, Z, SIZES = random.uniform(0, 4, 40), random.normal(size=40), random.integers(5, 30, 40)
COUNTS, DEAD = random.poisson(SIZES * (0.3 + 0.2 * X)), random.binomial(SIZES, special.expit(X - 2 + Z / 3))
DATA = {"x": X, "z": Z, "m": SIZES, "counts": COUNTS, "dead": DEAD, "g": np.tile(["a", "b"], 20).tolist()}
DESIGN = sm.add_constant(np.column_stack([X, Z]))
TIMES = np.arange(0, 600, 30.0)
FADING = [21, 12, 16, 6, 11, 3, 7, 2, 5, 0, 4, 1, 0, 0, 1, 0, 0, 0, 0, 0]


def analysed(data, model, **keys):
    return reportgen.analyze({"x": "x", "y": "y", "model": model} | keys, data).to_dict()


def column(found, key):
    return [each[key] for each in found["parameters"]]


def check(found, name):
    return next(each for each in found["checks"] if each["name"] == name)


def text_of(config, data, tmp_path):
    html = reportgen.analyze(config, data).save(tmp_path / "r.html").read_text("utf-8")
    return " ".join(re.sub(r"(?s)<style>.*?</style>|<svg.*?</svg>|<[^>]+>", "", html.replace("</t", " </t")).split())


def reference(link, design=DESIGN, offset=0.0, **options):
    if link == "log":
        model = sm.GLM(COUNTS, design, sm.families.Poisson(), offset=np.log(SIZES) + offset)
    else:
        family = sm.families.Binomial({"logit": LINKS.Logit, "probit": LINKS.Probit, "cloglog": LINKS.CLogLog}[link]())
        model = sm.GLM(np.column_stack([DEAD, SIZES - DEAD]), design, family, offset=np.zeros(40) + offset)
    return model.fit(tol=1e-13, **options)


def ours(link, **keys):
    model = POISSON | {"exposure": "m"} if link == "log" else BINOMIAL | {"trials": "m", "link": link}
    return analysed(DATA, model, **{"x": ["x", "z"], "y": "counts" if link == "log" else "dead"} | keys)


@pytest.mark.parametrize("link", ["log", "logit", "probit", "cloglog"])
def test_a_fit_agrees_with_statsmodels(link):
    found, theirs = ours(link, predict=[{"x": 1, "z": 0.5}], compare=[{"x": "x"}]), reference(link)
    for key, values in {"estimate": theirs.params, "se": theirs.bse, "p_value": theirs.pvalues}.items():
        assert column(found, key) == pytest.approx(values, rel=1e-4 if key == "p_value" else 1e-6)
    null = reference(link, DESIGN[:, :1]).deviance
    assert [found["fit"][key] for key in ("deviance", "null_deviance", "aic", "pearson_chi_square")] == pytest.approx(
        [theirs.deviance, null, theirs.aic, theirs.pearson_chi2]
    )
    point = np.array([1, 1, 0.5])
    ends = point @ theirs.params + np.array([0, -1, 1]) * np.sqrt(RISE * point @ theirs.cov_params() @ point)
    predicted = [found["predictions"][0][key] for key in ("estimate", "mean_lower", "mean_upper")]
    assert predicted == pytest.approx(theirs.family.link.inverse(ends), rel=1e-5)
    fall = reference(link, DESIGN[:, :2]).deviance - theirs.deviance
    assert found["comparison"][0]["likelihood_ratio"] == pytest.approx(
        {"statistic": fall, "df": 1, "p_value": stats.chi2.sf(fall, 1)}
    )
    for end in ("lower", "upper"):
        held = reference(link, DESIGN[:, :2], found["parameters"][2][end] * Z)
        assert held.deviance - theirs.deviance == pytest.approx(RISE, rel=1e-4)


def test_influence_agrees_with_statsmodels():
    distances = reference("log").get_influence().cooks_distance[0]
    assert [each["cooks_distance"] for each in ours("log")["influential"]] == pytest.approx(
        sorted(distances)[:-11:-1], rel=1e-5
    )


@pytest.mark.filterwarnings("ignore:The Identity link")
def test_the_identity_link_agrees_with_statsmodels():
    theirs = sm.GLM(COUNTS, DESIGN[:, :2] * SIZES[:, None], sm.families.Poisson(LINKS.Identity())).fit(tol=1e-13)
    found = analysed(DATA, POISSON | {"link": "identity", "exposure": "m"}, y="counts")
    assert column(found, "estimate") + column(found, "se") == pytest.approx([*theirs.params, *theirs.bse], rel=1e-5)


def test_rescaled_errors_are_quasi_likelihood():
    found, theirs = ours("log", standard_errors="rescaled", compare=[{"x": "x"}]), reference("log", scale="X2")
    assert column(found, "se") == pytest.approx(theirs.bse)
    assert column(found, "p_value") == pytest.approx(2 * stats.t.sf(np.abs(theirs.tvalues), 37), rel=1e-4)
    fall = reference("log", DESIGN[:, :2]).deviance - reference("log").deviance
    assert found["comparison"][0]["f_test"]["statistic"] == pytest.approx(fall / theirs.scale)
    assert found["fit"]["aic"] is None


def test_groups_are_tested_by_likelihood_ratios():
    second = np.arange(40) % 2
    columns = np.column_stack([np.ones(40), X, second, second * X])
    pooled, parallel, apart = (reference("logit", columns[:, :count]).deviance for count in (2, 3, 4))
    tests = ours("logit", x="x", group="g")["groups"]
    assert tests["equal_slopes"]["statistic"] == pytest.approx(parallel - apart)
    assert tests["equal_intercepts"]["p_value"] == pytest.approx(stats.chi2.sf(pooled - parallel, 1))


def test_a_given_exposure_makes_a_prediction_a_count():
    rate, count = ours("log", x="x", predict=[1, {"x": 1, "m": 10}])["predictions"]
    assert (count["mean_upper"], count["exposure"]) == pytest.approx((10 * rate["mean_upper"], 10))


def test_a_curve_is_the_same_fit_as_its_linear_form():
    data = {"x": TIMES, "y": FADING}
    line, curve = analysed(data, POISSON), analysed(data, POISSON | {"type": "exponential"})
    for key in ("estimate", "se", "lower", "upper"):
        assert column(curve, key)[1] == pytest.approx(column(line, key)[1], rel=1e-4)


def test_a_profile_follows_the_edge_where_a_mean_is_zero():
    found, y = analysed({"x": TIMES, "y": FADING}, POISSON | {"type": "decay"}), np.array(FADING)

    def deviance(values, tau):
        mean = values[0] * (np.exp(-TIMES / tau) - np.exp(-TIMES[-1] / tau)) + values[1] + 1e-300
        return 2 * np.sum(special.xlogy(y, y / mean) - y + mean)

    for end in ("lower", "upper"):
        tau = found["parameters"][1][end]
        least = optimize.minimize(deviance, [20, 0.3], (tau,), "Nelder-Mead", bounds=[(1, None), (0, None)])
        assert least.fun - found["fit"]["deviance"] == pytest.approx(RISE, abs=0.01)
    assert check(found, "identifiability")["verdict"] == "concern"


def test_separation_opens_one_end_and_leaves_the_midpoint_bounded(tmp_path):
    x = np.arange(1, 9.0)
    config = {"x": "x", "y": "y", "model": BINOMIAL, "derived": {"half": {"x_at": 0.5}}}
    found = reportgen.analyze(config, data := {"x": x, "y": 1 * (x > 4)}).to_dict()
    slope, half = found["parameters"][1], found["derived"][0]
    assert slope["upper"] is None
    assert 2 * np.logaddexp(0, -slope["lower"] * np.abs(x - 4.5)).sum() == pytest.approx(RISE, rel=1e-3)
    assert (half["lower"], half["upper"]) == pytest.approx((3.4003, 5.5997), abs=1e-3)
    page = text_of(config, data, tmp_path)
    assert "Half = 4.5 95% interval 3.4 to 5.6" in page
    assert "There is separation" in page


def test_the_shortcut_for_many_rows_is_taken_only_where_it_is_right(monkeypatch):
    draws = np.random.default_rng(2)
    x, rare = draws.normal(size=40_000), np.arange(40_000) < 12
    data = {"x": x, "rare": 1.0 * rare, "y": draws.poisson(np.exp(x / 3))}
    quick = [analysed(data, POISSON, x=terms) for terms in (["x"], ["x", "rare"])]
    monkeypatch.setattr(surface, "MIN_ROWS_FOR_SHORTCUT", 10**9)
    for found, terms in zip(quick, (["x"], ["x", "rare"])):
        for each, walked in zip(found["parameters"], analysed(data, POISSON, x=terms)["parameters"]):
            assert each["lower"] == pytest.approx(walked["lower"], abs=0.01 * each["se"])


@pytest.mark.parametrize(("columns", "event", "sign"), [({}, "yes", 1), ({"y": {"reference": "yes"}}, "no", -1)])
def test_the_page_says_which_word_is_the_event(columns, event, sign, tmp_path):
    data = {"x": range(1, 11), "y": ["no", "no", "yes", "no", "no", "yes", "no", "yes", "yes", "yes"]}
    config = {"x": "x", "y": "y", "model": BINOMIAL, "columns": columns}
    page = text_of(config, data, tmp_path)
    assert f"The event is “{event}”" in page
    assert f"Odds ratio of “{event}” (x, per unit) = {np.exp(sign * 0.5436967):.2f}" in page


@pytest.mark.parametrize("name", ["yes-or-no", "two-risks", "ld50", "separated", "rates", "counted-decay"])
def test_nothing_of_least_squares_is_printed(name, tmp_path):
    config, data = SPECIMENS[name]
    page = text_of(config | {"sections": "full"}, data, tmp_path)
    assert not re.search(r"R²|[Nn]ormality|Normal Q|least squares|Durbin|rediction (interval|band)|\bweighted", page)
    assert name == "rates" or not re.search(r"(?<!Curvature, )\bF\b", page)


def test_checks_find_plain_faults():
    x, draws = np.linspace(0, 4, 40), np.random.default_rng(1)
    clustered = analysed({"x": x, "y": draws.negative_binomial(3, 3 / (3 + np.exp(2 + x / 4)))}, POISSON)
    assert check(clustered, "dispersion")["remedy"] == "model: {family: negative_binomial}"
    assert check(clustered, "linearity")["verdict"] == "ok"
    bent = analysed({"x": x, "y": draws.poisson(np.exp(3 - (x - 2) ** 2 / 3))}, POISSON)
    assert check(bent, "linearity")["remedy"] == "model: {degree: 2, family: poisson}"
    pulled = analysed({"x": x, "y": [*draws.poisson(np.exp(1 + x[:-1] / 2)), 70]}, POISSON)
    assert "line: 40" in check(pulled, "influence")["remedy"]


def test_root_n_error_bars_are_let_through_and_empty_rows_are_counted():
    data = {"x": [1, 2, 3, 4, 5], "y": [9, 0, 4, 0, 1], "t": [1, 0, 1, 1, 1]}
    found = analysed(data, POISSON | {"exposure": "t"}, columns={"y": {"uncertainty": "sqrt(y)"}})
    assert found["data"]["left_out_counts"] == {"no exposure": 1}
    assert found["parameters"] == analysed(data, POISSON, where="t > 0")["parameters"]


@pytest.mark.parametrize(
    ("y", "model", "keys", "said"),
    [
        ([1, 2.5, 3, 4], POISSON, {}, "line 2: y is 2.5, which is not a whole number.*exposure"),
        ([1, 2, -3, 4], POISSON, {}, "line 3: y is -3, and a count cannot be negative"),
        ([1, 2, 3, 11], BINOMIAL | {"trials": 10}, {}, "line 4: y is 11, which is more than the trials"),
        ([0, 1, 2, 1], BINOMIAL, {}, "line 3: y is 2, but without trials"),
        (["no", "yes", "no", "yse"], BINOMIAL, {}, "must hold two outcomes"),
        ([1, 2, 3, 4], POISSON | {"exposure": "x - 1"}, {}, "line 1: .*exposure .* is zero"),
        ([0, 0, 0, 0], POISSON, {}, "No row has an event"),
        ([1, 2, 3, 4], POISSON, {"weights": "x"}, "takes no weights"),
        ([1, 2, 3, 4], POISSON, {"standard_errors": "hc3"}, "rescaled"),
        ([1, 2, 3, 4], POISSON, {"columns": {"y": {"uncertainty": 3}}}, "cannot use the uncertainty"),
        ([1, 2, 3, 4], POISSON, {"compare": [{"model": {"degree": 2}}]}, "one family"),
        ([1, 2, 3, 4], POISSON | {"link": "logit"}, {}, "family: binomial"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_the_cause(y, model, keys, said):
    with pytest.raises(ReportError, match=said):
        analysed({"x": [1, 2, 3, 4], "y": y}, model, **keys)


@pytest.mark.parametrize(
    ("model", "ratio", "variance"),
    [
        (BINOMIAL | {"trials": "m"}, 7 / 27, 1 / 30 + 1 / 70 + 1 / 10 + 1 / 90),
        (POISSON | {"exposure": "m"}, 1 / 3, 1 / 30 + 1 / 10),
    ],
)
def test_two_counts_are_enough_for_their_ratio(model, ratio, variance, tmp_path):
    data = {"x": ["a", "b"], "y": [30, 10], "m": [100, 100]}
    found = analysed(data, model)
    assert column(found, "estimate")[1] == pytest.approx(np.log(ratio))
    assert column(found, "se")[1] == pytest.approx(np.sqrt(variance))
    assert {check(found, name)["verdict"] for name in ("linearity", "dispersion", "influence")} == {"unknown"}
    assert "no residuals to examine" in text_of(
        {"x": "x", "y": "y", "model": model, "sections": "full"}, data, tmp_path
    )
    with pytest.raises(ReportError, match="needs at least 3"):
        analysed(data, model, standard_errors="rescaled")


@pytest.mark.parametrize(
    ("terms", "data"),
    [
        ("x", {"x": [1, 2, 3], "y": [10, 80, 20]}),
        (["x", "z"], {"x": list("abab"), "z": list("uuvv"), "y": [5, 70, 55, 60]}),
    ],
)
def test_a_misfit_is_reported_when_one_more_term_would_use_every_row(terms, data, tmp_path):
    config = {"x": terms, "y": "y", "model": BINOMIAL | {"trials": 100}, "sections": "full"}
    assert re.search(r"Concern\s*Shape", text_of(config, data, tmp_path))


@pytest.mark.parametrize(
    ("x", "y", "level", "gap"),
    [
        (range(10), [20] * 3 + [0] * 7, 0.5, [2, 3]),
        ([2.6, 5.09, 5.93, 8.4], [0, 0, 0, 20], 0.5, [5.93, 8.4]),
        ([1.16, 1.61, 2.77, 5.16, 5.41, 6.23, 7.25, 7.77, 9.7], [20] * 3 + [0] * 6, 0.5, [2.77, 5.16]),
    ],
)
def test_a_crossing_under_separation_may_be_anywhere_in_the_gap(x, y, level, gap):
    model = BINOMIAL | {"link": "cloglog", "trials": 20}
    (found,) = analysed({"x": list(x), "y": y}, model, derived={"middle": {"x_at": level}})["derived"]
    assert [found["lower"], found["upper"]] == pytest.approx(gap, abs=0.01)


def test_many_rows_take_the_quick_steps_to_the_same_fit():
    random = np.random.default_rng(6)
    x = random.normal(size=120_000)
    y = random.binomial(1, special.expit(x - 1))
    found, expected = analysed({"x": x, "y": y}, BINOMIAL), sm.Logit(y, sm.add_constant(x)).fit(disp=0, tol=1e-12)
    assert column(found, "estimate") + column(found, "se") == pytest.approx([*expected.params, *expected.bse], rel=1e-9)
    assert found["fit"]["deviance"] == pytest.approx(-2 * expected.llf, rel=1e-12)


def test_a_negative_binomial_settles_on_counts_that_are_nearly_poissons():
    random = np.random.default_rng(5)
    x = random.uniform(8, 21, 10_000)
    data = {"x": x, "y": random.poisson(np.exp(x / 8))}
    near, exact = (
        reportgen.analyze({"x": "x", "y": "y", "model": {"family": each}}, data)
        for each in ("negative_binomial", "poisson")
    )
    assert near["slope.se"] == pytest.approx(exact["slope.se"], rel=0.01)
