"""A Result's figures on matplotlib Axes, and as files."""

import io
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from effort import some
from matplotlib import dates
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose
from PIL import Image
from specimens import COLUMNS, SPECIMENS

import reportgen
from reportgen import ReportError

ROOT = Path(__file__).parents[1]
X, Y = COLUMNS["x (s)"], COLUMNS["y (m)"]


@pytest.fixture(autouse=True)
def close_figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def analysed(data=COLUMNS, **keys):
    return reportgen.analyze({"x": "x", "y": "y"} | keys, data)


def dots(ax):
    return next(line for line in ax.lines if line.get_linestyle() == "None").get_xydata().T


def test_the_fit_is_in_data_coordinates_over_its_residuals():
    settings = dict(matplotlib.rcParams)
    ax, line = analysed().plot(), np.polyfit(X, Y, 1)
    _, strip = ax.figure.axes
    assert_allclose(dots(ax), [X, Y])
    assert_allclose(ax.lines[0].get_ydata(), np.polyval(line, ax.lines[0].get_xdata()))
    assert_allclose(dots(strip), [X, Y - np.polyval(line, X)])
    assert ax.get_ylim()[0] < Y.min() < Y.max() < ax.get_ylim()[1]
    ax.set(xlim=(0, 50), xlabel="Time")
    assert (strip.get_xlim(), strip.get_xlabel()) == ((0, 50), "Time")
    assert dict(matplotlib.rcParams) == settings


def test_scales_and_limits_are_real():
    ax = analysed(x="log10(x)", y="log(y)", figure={"y": {"min": 1, "max": 100}}).plot()
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert_allclose(dots(ax), [X, Y])
    assert_allclose(ax.get_ylim(), (1, 100))
    assert_allclose(dots(analysed(x="day").plot())[0], dates.date2num(pd.to_datetime(COLUMNS["day"])))
    doses = analysed(x="dose", y="effect", model="logistic4").plot()
    assert (doses.get_xscale(), doses.get_xlim()[0] < 0 == dots(doses)[0].min()) == ("symlog", True)


def test_a_given_axes_keeps_its_place_and_what_it_had():
    figure, (ax, _) = plt.subplots(1, 2)
    place = ax.get_position().bounds
    ax.plot([0, 40], [0, 80], label="Theory")
    assert analysed(group="site").plot(ax=ax) is ax
    assert (len(figure.axes), ax.get_position().bounds, plt.get_fignums()) == (2, place, [figure.number])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["Theory", "north", "south", "west"]
    assert ax.get_xlim()[1] > 40


def test_several_panels_take_as_many_axes():
    result = analysed()
    axes = result.plot("diagnostics")
    fitted = np.polyval(np.polyfit(X, Y, 1), X)
    assert_allclose(dots(axes[0]), [fitted, Y - fitted], atol=1e-5)
    with pytest.raises(ReportError, match=f"takes {len(axes)} Axes"):
        result.plot("diagnostics", ax=axes[0])
    with pytest.raises(ReportError, match="figures are: fit, "):
        result.plot("residuals")
    main, strip = plt.subplots(2)[1]
    assert result.plot(ax=[main, strip]) is main
    assert_allclose(dots(strip), [X, Y - fitted])


def test_users_text_is_no_formula():
    names = ["_a", "$b$", r"$\c{$"]
    ax = analysed(COLUMNS | {"g": names * 12}, group="g", columns={"y": {"label": "$V_{max}$ in US$"}}).plot()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file := io.StringIO(), format="svg")
    assert all(f"{name}</text>" in file.getvalue() for name in names)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x (s)", r"${\mathit{V}}$${}_{\mathit{max}}$ in US\$ (m)")


def test_a_well_is_at_its_column_and_row():
    ax = reportgen.analyze(ROOT / "configs" / "elisa.yaml").plot("plate")
    to_data = ax.collections[0].get_transform() - ax.transData
    wells = [path.vertices[:4].mean(axis=0) for each in ax.collections for path in each.get_paths()][:96]
    assert set(map(tuple, to_data.transform(wells).round(6))) == {(a, b) for a in range(1, 13) for b in range(1, 9)}


@pytest.mark.parametrize(
    "name",
    some(
        ["many-rows", "constant", "mm-multiple", "passing-bablok", "two-risks", "formula"],
        ["many-rows", "constant", "mm-multiple"],
    ),
)
def test_every_figure_shows_its_marks(name):
    result = reportgen.analyze(*SPECIMENS[name])
    for figure in result._charts:
        axes = np.ravel(result.plot(figure))
        axes[0].figure.canvas.draw()
        for ax in axes:
            points = np.vstack([each.get_xydata() for each in ax.lines if each.get_transform() == ax.transData])
            assert any(ax.viewLim.contains(*each) for each in points), figure


def test_a_saved_figure_is_the_reports(tmp_path):
    result, folder = analysed(), analysed(sections="full").save(tmp_path / "all.figures")
    for path, keys, name in [
        ("fit.png", {}, "fit.png"),
        ("diagnostics.svg", {}, "diagnostics.svg"),
        ("mine.png", {}, "fit.png"),
        ("mine.png", {"figure": "diagnostics"}, "diagnostics.png"),
    ]:
        assert result.save(tmp_path / path, **keys).read_bytes() == (folder / name).read_bytes()
    Image.new("RGB", (2, 2)).save(tmp_path / "photo.png")
    with pytest.raises(ReportError, match="would be overwritten"):
        result.save(tmp_path / "photo.png")


def test_numbers_need_no_matplotlib_and_a_file_no_pyplot(tmp_path):
    script = f"""
import sys, reportgen
result = reportgen.analyze({str(ROOT / "configs" / "cherry.yaml")!r})
result["slope"], result.predict(10), result.rows()
assert "matplotlib" not in sys.modules
result.save({str(tmp_path / "fit.png")!r})
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_manuals_code_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs" / "python.md").read_text("utf-8").partition("## `analyze(")[0]
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
    assert Image.open("two-fits.png").size == Image.open(ROOT / "docs" / "two-fits.png").size
