import os
import time

import pytest
from nightly import grouped, lab, words

import reportgen
from reportgen.analysis.limits import judge
from reportgen.analysis.names import NamedValue, ResultNames
from reportgen.cli import main
from reportgen.sections.summary.limits import _as_written as compared


@pytest.mark.parametrize(
    ("rule", "values", "passed", "text"),
    [
        ("a >= 0.995", {"a": 0.99499996}, False, "a is 0.99499996"),
        ("a >= 0.995", {"a": 0.995}, True, "a is 0.995"),
        ("0.98 <= a <= 1.02", {"a": 1.020004}, False, "a is 1.020004"),
        ("a < b", {"a": 1.00001, "b": 0.99999}, False, "a is 1.0000, b is 0.99999"),
        ("a > 0 and b > 9", {"a": 1.23456, "b": 3}, False, "a is 1.235, b is 3"),
        ("2 * a > 10.0001", {"a": 5.00004}, False, "a is 5.00004; 10.00008 against 10.0001"),
        ("r_squared > 0.9", {"r_squared": 0.999996}, True, "r_squared is 0.999996"),
        ("not a < 1", {"a": float("nan")}, False, "a is undefined; such a value never passes"),
        ("log(a) < 1", {"a": -2}, False, "a is −2; undefined against 1; such a value never passes"),
    ],
)
def test_the_outcome_can_be_seen_from_the_values(rule, values, passed, text):
    limit = judge(rule, ResultNames({name: NamedValue(value) for name, value in values.items()}))
    assert (limit.passed, compared(limit)) == (passed, text)


def test_a_failed_limit_is_first_on_the_page_and_gives_status_3(tmp_path, capsys):
    config = lab(tmp_path, "limits: [n > 3, slope > 2.5]")
    assert main(["run", str(config), "-f", "html", "--quiet"]) == 3
    assert capsys.readouterr() == ("", "FAIL  slope > 2.5 (slope is 1.991)\n")
    page = words(tmp_path / "output/lab.html")
    assert page.index("1 of 2 limits is not met") < page.index("Slope > 2.5") < page.index("n > 3")


@pytest.mark.parametrize(("hours", "status"), [(1, "passed"), (25, "failed"), (-0.1, "passed"), (-48, "failed")])
def test_only_a_fresh_file_passes_on_its_age(tmp_path, monkeypatch, hours, status):
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)
    config = lab(tmp_path, "limits: [age_hours < 24]")
    os.utime(tmp_path / "d.csv", (time.time() - 3600 * hours,) * 2)
    assert reportgen.analyze(config).status == status


@pytest.mark.parametrize("hours_ago", [24.9, 10_000])
def test_a_fixed_build_time_does_not_make_an_old_file_fresh(tmp_path, monkeypatch, hours_ago):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(time.time() - 3600 * hours_ago)))
    config = lab(tmp_path, "limits: [age_hours < 24]")
    os.utime(tmp_path / "d.csv", (time.time() - 3600 * 25,) * 2)
    assert reportgen.analyze(config).status == "failed"


def figures_of(config):
    return {each.name: each for each in reportgen.analyze(config)._printable.entry.figures}


@pytest.mark.parametrize("name", ["f", "n", "s", "r", "df", "r_squared", "concerns", "age_hours", "rows_left_out"])
def test_a_derived_value_named_like_a_statistic_keeps_its_value(tmp_path, name):
    derived = f"derived: {{{name}: 1/slope}}"
    assert figures_of(lab(tmp_path, derived))[name].value == pytest.approx(0.50231, rel=1e-4)
    in_groups = figures_of(lab(tmp_path, f"{derived}\ngroup: g", grouped("ab")))
    assert in_groups[f"{name}[b]"].value == pytest.approx(0.50231, rel=1e-4)
    in_parts = figures_of(lab(tmp_path, f"parts: [{{name: one, {derived}}}]"))
    assert in_parts[f"one.{name}"].value == pytest.approx(0.50231, rel=1e-4)


def test_the_index_shows_a_parameter_named_like_a_statistic(tmp_path):
    more = "by: g\nmodel: {type: formula, formula: n*x + s, start: {n: 1, s: 0}}\nderived: {r_squared: n^2}"
    reportgen.run(lab(tmp_path, more, grouped("ab")), formats="html")
    page = words(tmp_path / "output/lab.html")
    assert "StatusrsquarednsR²Verdict" in page.replace(" ", "")
    assert "b built 3.964 ± 0.097 1.991 ± 0.024 0.032 ± 0.095 0.9994" in page


@pytest.mark.parametrize(
    "more",
    [
        "derived: {n: 1/slope}\nlimits: [n > 1]",
        "derived: {n: 1/slope}\ntext: {conclusion: 'It is {n}.'}",
        "constants: {n: 2}\nlimits: [n > 1]",
        "constants: {n: 2}\nlimits: [n > 1]\ngroup: g",
        "derived: {n: 1/slope}\nlimits: [n > 1]\ngroup: g",
        "derived: {n: 'slope[a]/slope[b]'}\nlimits: [n > 1]\ngroup: g",
    ],
)
def test_a_name_with_two_meanings_is_refused(tmp_path, more):
    with pytest.raises(reportgen.ReportError, match=r'Two results are called "n".* write fit\.n\.'):
        reportgen.analyze(lab(tmp_path, more, grouped("ab")))


def test_a_statistic_can_be_named_in_full(tmp_path):
    more = "constants: {s: 7}\nderived: {n: 1/slope}\nlimits: [fit.n == 6, n.upper < 1, fit.s < 0.2]"
    assert reportgen.analyze(lab(tmp_path, more)).status == "passed"
    figures = figures_of(tmp_path / "lab.yaml")
    assert ("s" in figures, figures["fit.s"].bounds) == (False, [0.2])


def test_a_data_frame_has_no_age():
    config = {"x": "x", "y": "y", "limits": ["age_hours < 24"]}
    assert reportgen.analyze(config, {"x": [1, 2, 3, 4], "y": [2, 4.1, 5.9, 8]}).status == "failed"


# These rows hardly bend, so they bound Vmax/Km, and neither Vmax nor Km.
UNSATURATED = {"x": [1, 2, 3, 4, 5, 6, 7, 8], "y": [1.2, 1.8, 3.2, 3.7, 5.1, 5.5, 7.0, 7.3]}


def judged(limits, data=UNSATURATED, **keys):
    return reportgen.analyze({"x": "x", "y": "y", "model": "michaelis_menten", "limits": limits, **keys}, data)


def outcomes(result):
    return [each["passed"] for each in result.to_dict()["limits"]]


def test_of_an_open_estimate_only_a_closed_end_can_pass():
    result = judged(["Km < 1e6", "not Km < 0", "Km.se < 1e6", "Km.p_value < 2", "Km.lower > 1", "efficiency > 0.5"])
    assert outcomes(result) == [False, False, False, False, True, True]
    assert "; the data do not bound Km)" in str(result)
    assert "so this cannot pass" in result._repr_html_()


@pytest.mark.parametrize("keys", [{"intervals": "wald"}, {"standard_errors": "hc3"}])
def test_a_closed_interval_in_print_does_not_hide_an_open_one(keys):
    result = judged(["Km < 1e6", "Km.upper < 1e6", "twice > 0", "n == 8"], derived={"twice": "2*Km"}, **keys)
    assert outcomes(result) == [False, False, False, True]


@pytest.mark.parametrize("intervals", ["profile", "wald"])
def test_a_value_across_parts_that_runs_to_a_pole_passes_no_limit(intervals):
    config = {"x": "x", "y": "y", "parts": [{"name": "a"}], "derived": {"pole": "1/a.intercept"}}
    config |= {"intervals": intervals, "limits": ["pole > 0", "a.slope > 0"]}
    assert outcomes(reportgen.analyze(config, {"x": range(6), "y": [0.3, 0.8, 2.2, 2.9, 4.2, 4.9]})) == [False, True]


def test_only_the_group_that_is_open_fails():
    x = UNSATURATED["x"]
    data = {"x": x + x, "y": [*UNSATURATED["y"], 3.4, 5, 5.9, 6.7, 7.1, 7.6, 7.7, 8], "g": ["a"] * 8 + ["b"] * 8}
    result = judged(["Km < 1e6", "Km[a] > Km[b]"], data, group="g")
    assert [each.get("unbounded") for each in result.to_dict()["limits"]] == [["Km"], None, ["Km[a]"]]


def test_an_unknown_whose_interval_never_closes_passes_no_limit():
    calibration = {"interval": "fieller", "unknowns": [{"name": "A", "readings": [3]}]}
    data = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 1.5, 4.5, 3.5]}
    result = judged(["unknowns.A < 100"], data, model="linear", calibration=calibration)
    assert result["unknowns.A"].estimate < 100 and outcomes(result) == [False]
