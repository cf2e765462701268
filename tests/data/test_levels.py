"""Categories: letter case, and numbers that must not become levels. Words in an unknown's row."""

import pandas as pd
import pytest

import reportgen
from reportgen import ReportError

X = [1, 2, 3, 4, 5, 6, 7, 8]
Y = [2.1, 3.9, 6.2, 7.8, 10.1, 12.2, 13.9, 16.3]


def analyse(levels, **keys):
    return reportgen.analyze({"x": "x", "y": "y"} | keys, {"x": X, "y": Y, "g": levels.split(",")})


MIXED = "Control,control,Control,CONTROL,High dose,High Dose,High dose,High dose"


def test_case_is_ignored_in_words_wherever_levels_are_used():
    names = [
        each["name"]
        for each in analyse(MIXED, x="g", columns={"g": {"reference": "high DOSE"}}).to_dict()["parameters"]
    ]
    assert names == ["intercept", "g[Control]"]
    assert [each["fit"]["n"] for each in analyse(MIXED, group="g").to_dict()["groups"]["fits"]] == [4, 4]
    assert list(analyse(MIXED, by="g").members) == ["Control", "High dose"]
    result = analyse(MIXED, where='g == "control"')
    assert result.to_dict()["fit"]["n"] == 4
    assert "“control” counts as “Control”" in repr(result)


@pytest.mark.parametrize("pair", ["Aa,aa", "ADE2,ade2", "AABB,aabb", "AaBb,aabb", "site A,site a", "No,no"])
@pytest.mark.parametrize("use", ["x", "group", "by", "where"])
def test_case_that_may_be_meant_is_refused_until_the_config_says(pair, use):
    levels, keys = ",".join([pair] * 4), {use: f'g == "{pair.split(",")[0]}"' if use == "where" else "g"}
    with pytest.raises(ReportError, match="case: keep"):
        analyse(levels, **keys)
    if use == "where":
        sizes = [
            analyse(levels, columns={"g": {"case": rule}}, **keys).to_dict()["fit"]["n"] for rule in ("keep", "ignore")
        ]
        assert sizes == [4, 8]


def test_doubtful_case_elsewhere_in_the_column_is_no_obstacle():
    assert analyse("std,std,std,std,std,std,S1,s1", where='g == "std"').to_dict()["fit"]["n"] == 6


def test_numbers_that_cannot_be_read_are_no_category_unless_asked():
    levels = "1-2 wk,1-2 wk,1-2 wk,2-3 wk,2-3 wk,2-3 wk,none yet,none yet"
    with pytest.raises(ReportError, match=r"line 1.*1-2 wk.*type: category"):
        analyse(levels, x="g")
    assert analyse(levels, x="g", columns={"g": {"type": "category"}}).to_dict()["fit"]["df"] == 5
    frame = pd.DataFrame({"g": pd.Categorical(levels.split(",")), "y": Y})
    assert reportgen.analyze({"x": "g", "y": "y"}, frame).to_dict()["fit"]["df"] == 5


def test_too_few_rows_names_the_columns_of_text():
    with pytest.raises(ReportError, match=r"Too few rows.*Read as text: g"):
        analyse("a,b,c,d,e,f,h,i", x="g")


def test_units_on_cells_are_converted_to_the_declared_one_across_a_stack():
    data = {"x": [1, 2, 3], "a": ["100 nM", "1 µM", "900 nM"], "b": ["2 µM", "3 µM", "4 µM"]}
    config = {"data": {"stack": {"y": ["a", "b"]}}, "x": "x", "y": "y", "columns": {"y": {"unit": "mM"}}}
    assert reportgen.analyze(config, data).to_dict()["correlation"]["mean_y"] == pytest.approx(0.011 / 6)


def test_a_word_in_an_unknowns_row_is_flagged_and_printed():
    data = {
        "name": [*["std"] * 8, "A", "B", "B", "C"],
        "x": [*X, None, None, None, None],
        "y": [*map(str, Y), "OVRFLW", "9", "n.d.", "9"],
    }
    config = {"x": "x", "y": "y", "calibration": {"unknowns": {"where": 'name != "std"', "name": "name"}}}
    result = reportgen.analyze(config | {"limits": "flagged_unknowns == 2"}, data)
    found = [(each["flag"], each["unread"], each["readings"]) for each in result.to_dict()["calibration"]["unknowns"]]
    assert found == [("no_reading", ["OVRFLW"], 0), ("no_reading", ["n.d."], 1), (None, [], 1)]
    assert result.status == "passed"
    assert "“OVRFLW”" in repr(result)
