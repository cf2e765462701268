"""What a report of a measurement leaves out, and what names its sections use."""

import numpy as np
import pandas as pd
import pytest
from printed import Printed

import reportgen
from reportgen.document.inline import plain
from reportgen.document.nodes import Code, Table

X = np.arange(1.0, 13)
LINE = pd.DataFrame({"x": X, "y": 2 * X + np.random.default_rng(3).normal(0, 0.3, 12)})
BARS = {"columns": {"y": {"uncertainty": 0.3}}}


def analysed(data, **config):
    return reportgen.analyze({"x": "x", "y": "y", **config}, data)


def blocks(result, kind):
    return [each for each in result._printable.document().blocks() if isinstance(each, kind)]


def test_five_points_are_printed_with_their_error_bars_and_nothing_more():
    page = Printed(analysed(LINE[:5], columns={"y": {"uncertainty": "10%"}}))
    assert list(page.panels) == ["fit"]
    assert not {"columns", "diagnostic-tests", "influential"} & {*page.tables}
    assert [row[-1].value for row in page.tables["rows"]] == pytest.approx(0.1 * LINE.y[:5])
    assert "APA" not in page.text


def test_a_measurement_has_one_row_of_plots_unless_it_asks_for_more():
    short = Printed(analysed(LINE, **BARS))
    assert (list(short.panels), "influential" in short.tables) == (["fit", "diagnostics"], False)
    asked = Printed(analysed(LINE[:6], **BARS, diagnostics={"panels": [1, 2, 3, 4, 5, 6]}))
    assert list(asked.panels) == ["fit", "diagnostics", "influence"]


def test_a_point_that_pulls_a_measurement_is_listed():
    page = Printed(analysed(pd.concat([LINE, pd.DataFrame({"x": [200], "y": [380]})]), **BARS))
    assert page.column("influential", 0)[0] == "13"


@pytest.mark.parametrize(
    ("size", "keys", "test", "is_listed"),
    [
        (12, {}, "Durbin", False),
        (12, {"order": "x"}, "Durbin", True),
        (7, {}, "Shapiro", False),
        (8, {}, "Shapiro", True),
    ],
)
def test_only_tests_that_can_tell_are_listed(size, keys, test, is_listed):
    assert (test in str(Printed(analysed(LINE[:size], **keys)).column("diagnostic-tests", 0))) == is_listed


@pytest.mark.parametrize(("sections", "expected"), [("brief", []), ("standard", [True]), ("full", [False])])
def test_the_config_is_printed_only_in_a_full_report(sections, expected):
    assert [each.is_for_screen for each in blocks(analysed(LINE, sections=sections), Code)] == expected


def test_derived_values_have_labels_and_keep_their_keys():
    derived = {"half_life": "log(2)/slope^2", "x0": {"x_at": 5}}
    page = Printed(analysed(LINE.assign(g=["a", "b"] * 6), group="g", derived=derived))
    assert page.column("derived", 0) == ["Half-life (a)", "x₀ (a)", "Half-life (b)", "x₀ (b)"]
    assert page.column("derived", 1)[:2] == ["ln(2)/Slope²", "where the fit equals 5"]
    assert [cell.key for cell in page.tables["derived"][0][:2]] == ["half_life[a]", "log(2)/slope^2"]


def test_an_index_names_a_result_as_its_members_do():
    dose = 10 ** np.linspace(-2, 2, 12)
    rising = 100 * dose / (1 + dose) + np.random.default_rng(1).normal(0, 1, 12)
    data = pd.DataFrame({"x": [*dose, *dose], "y": [*rising, *(100 - rising)], "drug": np.repeat(["a", "b"], 12)})
    (table,) = blocks(analysed(data, by="drug", model="logistic4", limits=["ec50 < 5"]), Table)
    assert "EC₅₀ or IC₅₀" in map(plain, table.header)


def test_samples_without_names_go_by_their_lines():
    data = pd.concat([LINE, pd.DataFrame({"x": [np.nan], "y": [9.0]})])
    result = analysed(data, calibration={"unknowns": {"where": "y == 9"}})
    assert result.to_dict()["calibration"]["unknowns"][0]["name"] == "line 13"
    assert Printed(result).column("unknowns", 0) == ["Line 13"]
