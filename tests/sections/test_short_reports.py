"""A report holds what its question needs, in words and numbers that a person would write."""

import numpy as np
import pandas as pd
import pytest
from printed import Printed, dataset, marks, report
from statsmodels.formula.api import logit, ols

import reportgen
from reportgen.document.charts import Band, Dots, Notes, Rule
from reportgen.document.inline import plain
from reportgen.document.nodes import Table, Verdicts
from reportgen.document.rounding import Rounder, aligned_as_given, as_given
from reportgen.writers.table_layout import pieces_of

RANDOM = np.random.default_rng(5)
X = np.linspace(1, 30, 30)
LINE = pd.DataFrame({"x": X, "y": 20 + 2 * X + RANDOM.normal(0, 0.5, 30)})
XY = {"x": "x", "y": "y"}


def document(data, **config):
    return reportgen.analyze(config, data)._printable.document()


def sections(data, **config):
    return [each.name for each in document(data, **config).sections]


@pytest.mark.parametrize(
    ("keys", "is_taught"),
    [
        ({}, True),
        ({"y": "log(y)", "sections": "full"}, True),
        ({"y": "log(y)"}, False),
        ({"x": "sqrt(x)"}, False),
        ({"columns": {"x": {"unit": "h"}}}, False),
        ({"weights": "1/x"}, False),
        ({"model": {"degree": 2}}, False),
    ],
)
def test_only_a_plain_line_has_the_teaching_sections(keys, is_taught):
    assert ("variation" in sections(LINE, **XY | keys)) == is_taught


def test_time_is_never_predicted_from_y():
    assert "Predicting x from y" in report(LINE, **XY, sections="full").text
    assert "Predicting" not in report(LINE, **XY, sections="full", columns={"x": {"unit": "h"}}).text


def test_sound_checks_share_a_line_and_their_statistics_follow():
    page = document(LINE, **XY, derived={"k": "1/slope"})
    ((line,),) = (each.findings for each in page.blocks() if isinstance(each, Verdicts))
    (table,) = (each for each in page.blocks() if isinstance(each, Table) and each.name == "checks")
    assert (line.verdict, line.text, line.name.split(", ")) == ("ok", "", [name for name, _ in table.rows])
    assert "Shapiro–Wilk" in dict(table.rows)["Normality"]


def test_a_write_up_goes_from_the_answer_to_its_introduction_and_then_the_figure():
    page = document(LINE, **XY, text={"introduction": "Why.", "method": "How."})
    assert [each.name for each in page.sections[:4]] == ["summary", "introduction", "method", "results"]
    assert [type(each).__name__ for each in page.sections[0].blocks] == ["Answer", "Paragraph"]


def test_both_errors_share_the_values_power_of_ten():
    rounder = Rounder("two-digits")
    assert rounder.pair(6.73e-34, 0.158e-34, 0.09e-34, 0.13e-34) == "(6.73 ± 0.09 ± 0.13) × 10⁻³⁴"
    assert rounder.interval(6.73e-34, 0.158e-34, 6.42e-34, 7.04e-34) == "(6.42 to 7.04) × 10⁻³⁴"


def test_each_error_bar_can_be_followed_from_the_readings():
    swings = pd.DataFrame({"L (m)": [0.4, 0.6, 0.8, 1.0], "t10 (s)": [12.7, 15.5, 17.9, 20.1]})
    columns = {"t10": {"uncertainty": 0.08}, "T": {"formula": "t10/10"}}
    page, t = report(swings, x="L", y="T^2", columns=columns), swings["t10 (s)"]
    assert "T = t₁₀/10. The standard uncertainty of t₁₀ is 0.08 s." in page.text
    found = np.array([[cell.value for cell in row[1:]] for row in page.tables["rows"]]).T
    np.testing.assert_allclose(found, [t, [0.08] * 4, swings["L (m)"], t / 10, t**2 / 100, 2 * t * 0.08 / 100])


def test_a_predictor_of_0_and_1_is_a_contrast_and_not_a_slope():
    data = pd.DataFrame({"age": RANDOM.normal(30, 5, 200), "mass": RANDOM.normal(70, 9, 200)})
    data = data.assign(smoke=RANDOM.integers(0, 2, 200), low=RANDOM.integers(0, 2, 200))
    page = report(data, x=["age", "mass", "smoke"], y="low", model={"family": "binomial"}, sections="full")
    fit = logit("low ~ age + mass + smoke", data).fit(disp=False)
    assert next(iter(page.tables)) == "ratios"
    assert page.column("ratios", 0) == ["age, per unit", "mass, per unit", "smoke, 1 against 0"]
    np.testing.assert_allclose([row[1].value for row in page.tables["ratios"]], np.exp(fit.params[1:]), 1e-6)
    assert "and smoke = 0." in page.text


def test_correlated_estimates_are_named():
    def note(data):
        return plain(next(each for each in document(data, **XY).blocks() if isinstance(each, Table)).note)

    far = LINE.assign(x=X + 20)
    covariance = ols("y ~ x", far).fit().cov_params().to_numpy()
    assert f"Intercept and Slope (r = −{-covariance[0, 1] / np.sqrt(covariance.diagonal().prod()):.2f})" in note(far)
    assert note(LINE.assign(x=X - 15)) == ""


def test_names_are_written_as_a_person_would():
    data = LINE.rename(columns={"y": "stack.loss", "x": "Acid.Conc."}).assign(Drug=["Drug", "Control"] * 15)
    config = {"x": ["`Acid.Conc.`", "Drug"], "y": "`stack.loss`", "sections": "full"}
    page = report(data, **config)
    assert "Stack loss was regressed on Acid Conc. and Drug." in page.text
    assert ".." not in page.text
    assert page.column("parameters", 0) == ["Intercept", "Acid Conc.", "Drug"]
    assert document(LINE.rename(columns={"y": "pH"}), x="x", y="pH").title == "pH against x"


def test_a_title_names_the_columns_and_not_their_logarithms():
    page = document(dataset("budworm"), x="log2(dose)", y="dead", model={"family": "binomial", "trials": "total"})
    assert page.title == "Dead (proportion) against dose"


def test_a_column_over_decades_has_no_common_power():
    assert aligned_as_given([10, 1000, 1e7]) == ["10", "1000", "1 × 10⁷"]


@pytest.mark.parametrize(("values", "is_flush"), [((624, 0.055), True), ((62.4, 0.55), False)])
def test_unlike_numbers_stand_flush(values, is_flush):
    (column,) = pieces_of(Table("t", "", ["x"], [[as_given(each)] for each in values]))[0].columns
    assert any(column.paddings) != is_flush


def test_two_phases_have_a_logarithmic_y_alone_and_lead_with_half_lives():
    t = np.geomspace(0.05, 24, 16)
    y = (40 * np.exp(-t / 0.5) + 6 * np.exp(-t / 5)) * RANDOM.normal(1, 0.03, 16)
    result = reportgen.analyze({"model": "decay2", "weights": "1/fitted^2", "sections": "full"}, x=t, y=y)
    page = Printed(result)
    assert (page.panels["fit"][0].x.scale, page.panels["fit"][0].y.scale) == ("linear", "log")
    assert [line.split(" = ")[0] for line in str(result).splitlines()[:2]] == ["Fast half-life", "Slow half-life"]
    residuals, normal, _ = page.panels["diagnostics"]
    assert residuals.x.base == 10
    assert marks(normal, Band)[0].sets_limits


def test_a_batchs_plot_marks_a_wild_member_and_the_accepted_value(tmp_path):
    for at in range(6):
        scaled = LINE.assign(y=(LINE.y + RANDOM.normal(0, 0.5, 30)) * (100 if at == 3 else 1))
        scaled.to_csv(tmp_path / f"bench{at}.csv", index=False)
    (tmp_path / "bench6.csv").write_text("a,y\n1,2\n2,4\n3,7\n")
    config = tmp_path / "class.yaml"
    config.write_text("data: bench*.csv\nx: x\ny: y\nderived: {k: {formula: slope, accepted: 2}}\n")
    page = Printed(reportgen.analyze(config))
    panel = page.panels["estimates"][0]
    ((edge,), (text,)), (accepted,) = ((each := marks(panel, Notes)[0]).x, each.texts), marks(panel, Rule)
    assert (2 < edge < 2.2, float(text), accepted.at) == (True, pytest.approx(200, 0.02), 2)
    assert 'could not be built. class.yaml, line 2, x: There is no column "x"' in page.text


def test_a_markdown_table_keeps_its_right_alignment():
    page = document(LINE, **XY, text={"method": "| a | b |\n|---|--:|\n| one | 2 g |\n"})
    table = next(each for each in page.blocks() if isinstance(each, Table))
    assert [each.is_numeric for each in pieces_of(table)[0].columns] == [False, True]


def test_python_takes_arrays_and_formats_an_estimate():
    expected = ols("y ~ x", LINE).fit().params.x
    for result in (reportgen.analyze(x=X, y=list(LINE.y)), reportgen.analyze({"x": X, "y": LINE.y.rename("V (mV)")})):
        assert f"{result['slope']:.3f}" == f"{expected:.3f}"
    assert result["intercept"].unit == "mV"
    assert "χ² = " in str(reportgen.analyze({"columns": {"y": {"uncertainty": 0.5}}}, x=X, y=LINE.y.to_numpy()))
    with pytest.raises(reportgen.ReportError, match="no data too"):
        reportgen.analyze({"x": X, "y": "y"}, LINE)


def test_a_test_allows_for_the_error_that_all_points_share():
    fit, keys = ols("y ~ x", LINE).fit(), {"tests": [{"parameter": "slope", "value": 2.1}], "predict": [5]}
    result = reportgen.analyze(XY | keys | {"columns": {"y": {"systematic": "5%"}}}, LINE)
    expected = (fit.params.x - 2.1) / np.hypot(fit.bse.x, 0.05 * fit.params.x)
    assert result.to_dict()["tests"][0]["statistic"] == pytest.approx(expected, 1e-5)
    assert "Slope is consistent with 2.1" in str(result)
    assert "These leave out the uncertainty that all points share, from y." in result._repr_html_().replace(
        "&lt;i&gt;y&lt;/i&gt;", "y"
    )


def test_a_tolerance_is_systematic_even_beside_readings():
    readings = [0.501, 0.499, 0.502, 0.498]
    keys = {"constants": {"D": {"readings": readings, "half_width": 0.02}}, "derived": {"E": "slope*D"}}
    (found,) = reportgen.analyze(XY | keys | {"columns": {"y": {"systematic": "1%"}}}, LINE).to_dict()["derived"]
    fit = ols("y ~ x", LINE).fit()
    assert found["se_systematic"] == pytest.approx(fit.params.x * np.hypot(0.02 / 3**0.5, 0.005), 1e-5)
    assert found["se_statistical"] == pytest.approx(
        np.hypot(0.5 * fit.bse.x, fit.params.x * np.std(readings, ddof=1) / 2)
    )


def test_an_ordinal_level_has_no_unit():
    data = LINE.assign(G=["none", "1st", "2nd"] * 10)
    assert report(data, x="G", y="y").column("means", 0) == ["1st", "2nd", "none"]


def test_residuals_stand_under_their_points_on_a_links_scale():
    data = LINE.assign(z=RANDOM.normal(0, 1, 30), y=RANDOM.poisson(np.exp(1 + X / 15)))
    (panel,) = report(data, x=["x", "z"], y="y", model={"family": "poisson"}).panels["fit"]
    np.testing.assert_allclose(marks(panel.strip, Dots)[0].x, marks(panel, Dots)[0].x)


def test_a_difference_says_that_it_leaves_out_a_systematic_error():
    page = document(LINE.assign(G=["a", "b"] * 15), x="G", y="y", columns={"y": {"systematic": "20%"}})
    assert "leave out the uncertainty that all points share" in page.sections[0].blocks[0].note
