"""What a supervisor would otherwise correct by hand."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import reportgen
from reportgen.document.inline import plain
from reportgen.document.nodes import Table, Verdicts
from reportgen.document.rounding import Rounder, aligned_as_given, as_given, at_distance
from reportgen.writers.table_layout import pieces_of
from tests.printed import report

RNG = np.random.default_rng(17)
X = np.linspace(160, 190, 30)
LINE = pd.DataFrame({"x (cm)": X, "y (kg)": 1.5 * X - 185 + RNG.normal(0, 3, 30), "tutor": ["no", "yes"] * 15})
XY = {"x": "x", "y": "y"}
CELLS = pd.DataFrame({"kind": ["WT", "mutant"] * 12, "salt (mM)": np.repeat([10, 2, 1], 8), "y": RNG.normal(20, 1, 24)})


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, "× (L + r)"),
        ({"x": "1/x"}, "1/(L + r) from"),
        ({"x": "x^2"}, "(L + r)² from"),
        ({"x": "500 - x"}, "500 − (L + r) from"),
        ({"model": {"degree": 2}}, "× (L + r)²"),
        ({"model": "power"}, "× (L + r)^("),
    ],
)
def test_a_label_that_is_arithmetic_is_bracketed(keys, expected):
    assert expected in report(LINE, **XY | keys, columns={"x": {"label": "$L + r$"}}).text


def test_an_estimate_does_not_contradict_the_equation_above_it():
    finer = 0
    for seed in range(6):
        page = report(LINE.assign(**{"y (kg)": X - 300 + np.random.default_rng(seed).normal(0, 35, 30)}), **XY)
        in_equation, beside = (
            float(each) for each in re.match(r"y = −?([\d.]+) .*Intercept = −?(\d+)", page.text).groups()
        )
        assert abs(in_equation - beside) <= 0.5
        finer += beside != float(page.tables["parameters"][0][1].lstrip("−"))
    assert finer


def test_a_limit_has_its_units():
    result = reportgen.analyze(XY | {"limits": ["abs(intercept + 185) < 50", "slope^2 > 1"]}, LINE)
    first, second = next(each for each in result._printable.document().blocks() if isinstance(each, Verdicts)).findings
    assert (plain(first.name), plain(second.name)) == ("|Intercept + 185 kg| < 50 kg", "Slope² > 1")
    assert plain(second.text).startswith("The result is Slope = 1.") and " kg/cm." in plain(second.text)


def test_with_no_contrasts_categories_are_answered_with_their_means():
    page = report(CELLS, x=["kind", "salt", "kind*salt"], y="y", columns={"salt": {"type": "category"}}, contrasts=[])
    cells = CELLS.groupby(["kind", "salt (mM)"])["y"]
    for (kind, salt), mean in cells.mean().items():
        page.says(f"Fitted y ({kind}, salt = {salt} mM) = # ± #", mean, np.sqrt(cells.var().mean() / 4))
    assert "y by salt and kind." in page.text


def test_many_means_give_way_to_the_tests_of_the_terms():
    many = CELLS.assign(plot=list("abcdefghijkl") * 2, y=CELLS["y"] + 30 * (np.arange(24) % 12 == 0))
    assert report(many, x="plot", y="y", contrasts=[]).text.startswith("y varies with plot (p < 0.0001)")


def test_a_legend_names_its_variable_if_the_levels_do_not():
    labels = {mark.label for mark in report(LINE, **XY, group="tutor").panels["fit"][0].marks}
    assert labels - {""} == {"tutor = no", "tutor = yes"}


def test_a_fit_with_a_derived_value_is_a_measurement():
    keys = XY | {"derived": {"half_life": "1/slope", "fast": "2*slope"}}
    assert "APA" not in report(LINE, **keys).text and "APA" in report(LINE, **keys, sections="full").text
    assert [each.split(" (")[0] for each in report(LINE, **keys, language="de").column("derived", 0)] == [
        "Halbwertszeit",
        "Fast",
    ]


def test_zeros_that_are_not_significant_are_not_printed():
    assert (at_distance(1.65e6, 9e5), as_given(1.65e6)) == ("1.65 × 10⁶", "1650000")
    assert Rounder("pdg").pair(1652345, 23000) == "(1.652 ± 0.023) × 10⁶"
    assert aligned_as_given([0.0042531, 1.3065, 0.25]) == ["0.0042531", "1.3065", "0.25000"]
    assert aligned_as_given([9.8, 12.0]) == ["9.8", "12.0"]


def test_a_table_shrinks_a_little_before_it_is_split_and_a_piece_has_no_empty_rows():
    def table(columns):
        return Table(
            "", "", ["name", *["heading" * 2] * columns], [["a", *["1"] * columns], ["b", "1", *[""] * (columns - 1)]]
        )

    (whole,) = pieces_of(table(7))
    assert 0.85 <= whole.scale < 1
    assert [each.length for each in pieces_of(table(9))] == [2, 1]


def test_the_data_table_has_the_column_behind_a_computed_one():
    page = report(LINE, x="z", y="y", columns={"z": {"formula": "1/x"}})
    assert [row[1].value for row in page.tables["rows"]] == pytest.approx(X)


def test_points_set_aside_are_not_called_fitted():
    spoiled = LINE.assign(**{"y (kg)": LINE["y (kg)"] + 90 * (np.arange(30) == 7)})
    text = report(spoiled, **XY, model={"method": "robust"}).text
    assert "Of the 30 points, the fit sets aside 1." in text and "are fitted" not in text


def test_a_bare_name_offers_those_of_the_groups():
    with pytest.raises(KeyError, match=r'Ask for "slope\[no\]" or "slope\[yes\]"\.'):
        reportgen.analyze(XY | {"group": "tutor"}, LINE)["slope"]


def test_long_tick_labels_do_not_overlap_on_narrow_axes():
    canvas = FigureCanvasAgg(Figure(figsize=(5, 3)))
    ax = reportgen.analyze({"x": "1/(x + 140)", "y": "y"}, LINE).plot(ax=canvas.figure.add_subplot())
    canvas.draw()
    boxes = [each.get_window_extent() for each in ax.get_xticklabels()]
    assert len(boxes) > 2 and all(left.x1 + 5 < right.x0 for left, right in pairwise(boxes))


def test_a_method_s_name_takes_no_capital_within_a_sentence():
    assert (
        "; weighted Deming regression;" in report(LINE, **XY, model={"method": "weighted_deming"}, sections="full").text
    )


def test_a_shared_parameter_stands_once_in_the_table():
    x = np.tile([1.0, 2, 4, 8, 16, 32], 2)
    y = 10 * x / (np.repeat([2, 6], 6) + x) + np.random.default_rng(1).normal(0, 0.1, 12)
    data = pd.DataFrame({"x": x, "y": y, "g": np.repeat(["A", "B"], 6)})
    rows = report(data, **XY, group="g", model={"type": "michaelis_menten", "shared": "Vmax"}).tables["parameters"]
    assert [(row[0], plain(row[1])) for row in rows] == [("All groups", "Vmax"), ("A", "Km"), ("B", "Km")]


def test_a_budget_leaves_out_a_value_with_one_source():
    rows = report(
        LINE, **XY, derived={"k": "intercept/slope", "m": "c*k"}, constants={"c": {"value": 2, "uncertainty": 0.1}}
    ).tables["contributions"]
    assert sorted((plain(row[0]), plain(row[1])) for row in rows) == [("m", "The fit"), ("m", "c")]
    assert sum(row[3].value for row in rows) == pytest.approx(100)


def test_a_folded_table_counts_the_room_that_lines_up_its_decimals():
    rows = [aligned_as_given([value]) for value in (448.1, 0.021)]
    assert pieces_of(Table("t", "", ["x"], rows))[0].columns[0].width == len("448.021") + 3
